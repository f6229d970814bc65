from functools import partial

import numpy as np
import pytest
import torch
from torch.distributions import Independent, Normal, kl_divergence

from askfit.data.designs import distinct_x, uniform
from askfit.expr.program import Functions
from askfit.quosr.corpus import held_out_rows
from askfit.quosr.query_loss import info_nce, pairwise_kl, repulsion
from askfit.quosr.query_net import QueryNet
from askfit.quosr.query_training import Contrastive, answer, query_design, train_query_net
from askfit.regress.training import descend, make_optimizer
from support.networks import CPU

FIRST_X = torch.tensor([[[0.0], [1.0], [-2.0]]])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def corpus(paper):
    return held_out_rows(paper.quosr.corpus, 0, "test", 128)


def test_pairwise_kl_matches_torch():
    beliefs = torch.randn(7, 10, dtype=torch.float64)
    mean, deviation = beliefs[:, :5], (beliefs[:, 5:] / 2).exp()
    rows = Independent(Normal(mean[:, None], deviation[:, None]), 1)
    columns = Independent(Normal(mean[None], deviation[None]), 1)
    torch.testing.assert_close(pairwise_kl(beliefs), kl_divergence(rows, columns))


def test_info_nce_rewards_pairs_that_agree():
    agreeing = (3 * torch.randn(8, 6)).clamp(-3, 3).repeat_interleave(2, dim=0)
    assert info_nce(agreeing, 1) < 0.1 < 1 < info_nce(agreeing.roll(1, dims=0), 1)
    assert info_nce(torch.zeros(16, 6), 1).item() == pytest.approx(np.log(15))


def test_repulsion_counts_close_neighbours():
    assert repulsion(torch.zeros(1, 30, 1), 0.25) == 29
    assert repulsion(10 * torch.arange(30.0).view(1, 30, 1), 0.25) == 0


def test_an_inquiry_stays_in_range_and_survives_a_pole():
    oracle = partial(answer, Functions.of(["1/x1"]), slope_clip=5)
    network = QueryNet(4, 8, x_limit=3)
    x, beliefs = network.inquire(oracle, FIRST_X, 30)
    assert x.shape == (1, 30, 1) and len(beliefs) == 10
    assert torch.equal(x[:, :3], FIRST_X) and x.abs().max() <= 3
    torch.testing.assert_close(beliefs[0], network.inquire(oracle, FIRST_X[:, 1:], 2).beliefs[0])
    beliefs[-1].sum().backward()
    assert all(p.grad.isfinite().all() for p in network.parameters())


def test_answers_pass_a_clipped_slope_only_when_asked():
    x, square = FIRST_X.clone().requires_grad_(), Functions.of(["x1**2"])
    assert not answer(square, x).requires_grad
    answer(square, x, slope_clip=3).sum().backward()
    assert x.grad.flatten().tolist() == [0, 2, -3]


def test_the_guard_keeps_queries_apart_where_they_would_collapse(tiny, corpus):
    def mean_distinct_x(weight):
        changes = {"repulsion": weight, "epochs": 20, "learning_rate": 0.01, "hidden": 32}
        settings = tiny.quosr.query.model_copy(update=changes)
        network, _ = train_query_net(corpus, corpus[:16], tiny.quosr.corpus, settings, 0, CPU)
        first = uniform(np.random.default_rng(0), corpus.x.shape, 3)
        return distinct_x(query_design(network, 3, corpus.functions, first, 0)[..., 0]).mean()

    assert mean_distinct_x(0) < 15 < 22 < mean_distinct_x(0.3)


def test_a_paper_size_training_step_runs(paper, corpus):
    settings = paper.quosr.query
    network = QueryNet(settings.latent, settings.hidden, x_limit=3)
    loss = Contrastive(network, corpus, settings).batch_loss(np.arange(16))
    assert descend(network, make_optimizer(network, settings), loss, settings.clip).isfinite()
    assert all(layer.weight.grad.any() for layer in (network.data[0], network.inversion[0]))
