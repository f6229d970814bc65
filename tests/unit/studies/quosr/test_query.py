"""These tests cover QUOSR's query network and its contrastive training."""

import numpy as np
import pytest
import torch
from torch.distributions import Independent, Normal, kl_divergence

from askfit.expr.program import Functions
from askfit.nets.queries.oracle import as_oracle, differentiable_oracle
from askfit.nets.queries.query_net import QueryNet
from askfit.nets.training import Run, make_optimizer, optimizer_step
from askfit.studies.common.data.designs import distinct_x, fixed_design, run_experiment
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.query_training import (
    Contrastive,
    info_nce,
    pairwise_cosine,
    pairwise_kl,
    query_design,
    repulsion,
    train_query_net,
)
from support.configs import load_config
from support.networks import CPU

FIRST_X = torch.tensor([[[0.0], [1.0], [-2.0]]])
ARMS = ["query", *load_config("paper").quosr.variants]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def corpus(paper):
    return held_out_rows(paper.quosr.corpus, 0, "test", 128)


def test_pairwise_kl_matches_torch():
    def gaussians(beliefs):
        return Independent(Normal(beliefs[..., :5], (beliefs[..., 5:] / 2).exp()), 1)

    first, second = torch.randn(11, 10, dtype=torch.float64).split([7, 4])
    expected = kl_divergence(gaussians(first[:, None]), gaussians(second[None]))
    torch.testing.assert_close(pairwise_kl(first, second), expected)


def test_cosine_compares_means_and_standard_deviations():
    beliefs = torch.tensor([[3, np.log(16)], [0, 0]])
    assert pairwise_cosine(beliefs, beliefs)[0].tolist() == pytest.approx([1, 0.8])


@pytest.mark.parametrize(("similarity", "temperature"), [("kl", 1), ("cosine", 0.01)])
def test_info_nce_rewards_pairs_that_agree(similarity, temperature):
    def loss(beliefs, expressions=None):
        return info_nce(beliefs, expressions, similarity, temperature).item()

    distinct = (3 * torch.randn(8, 12)).clamp(-3, 3)
    pairs = distinct.repeat_interleave(2, dim=0)
    assert loss(pairs) < 0.1 < 1 < loss(pairs.roll(1, dims=0))
    assert loss(distinct, distinct) < 0.1 < 1 < loss(distinct, distinct.roll(1, dims=0))
    assert loss(torch.zeros(16, 6)) == pytest.approx(np.log(15), abs=1e-4)


def test_repulsion_counts_close_neighbours():
    assert repulsion(torch.zeros(1, 30, 1), 0.25) == 29
    assert repulsion(10 * torch.arange(30.0).view(1, 30, 1), 0.25) == 0


@pytest.mark.parametrize("arm", ARMS)
def test_a_rollout_stays_in_range_and_masks_a_pole(tiny, arm):
    oracle = differentiable_oracle(Functions.of(["1/x1"]), slope_clip=5)
    network = QueryNet(tiny.quosr.query_of(arm), x_limit=3)
    x, beliefs = network.inquire(oracle, FIRST_X, 30)
    assert x.shape == (1, 30, 1) and len(beliefs) == (28 if arm.endswith("_qbp") else 10)
    assert torch.equal(x[:, :3], FIRST_X) and x.abs().max() <= 3
    torch.testing.assert_close(beliefs[0], network.inquire(oracle, FIRST_X[:, 1:], 2).beliefs[0])
    beliefs[-1].sum().backward()
    assert all(p.grad.isfinite().all() for p in network.query.parameters())


@pytest.mark.parametrize("arm", ["query_mean", "query_max"])
def test_intersections_follow_equations_16_and_17(tiny, arm):
    network, oracle = QueryNet(tiny.quosr.query_of(arm), 3), as_oracle(Functions.of(["x1"]))
    alone = torch.cat([network.inquire(oracle, x, 1).beliefs[0] for x in FIRST_X.split(1, dim=1)])
    combine = torch.mean if arm == "query_mean" else torch.amax
    expected = torch.cat([combine(alone[:, :4], 0), combine(alone[:, 4:].exp(), 0).log()])
    torch.testing.assert_close(network.inquire(oracle, FIRST_X, 3).beliefs[0][0], expected)


@pytest.mark.parametrize("arm", ARMS)
def test_a_belief_built_step_by_step_is_that_of_all_its_points_at_once(tiny, arm):
    network, oracle = QueryNet(tiny.quosr.query_of(arm), 3), as_oracle(Functions.of(["1/x1"]))
    x, beliefs = network.inquire(oracle, FIRST_X, 30)
    torch.testing.assert_close(beliefs[-1], network.inquire(oracle, x, 30).beliefs[0])


def test_an_expression_is_encoded_with_its_own_constants_alone(tiny, corpus):
    read = QueryNet(tiny.quosr.query_of("query_expr"), 3).read_expressions
    forms, constants = corpus.form[:12], corpus.constants[:12]
    apart = torch.cat([read(forms[[row]], constants[[row]]) for row in range(12)])
    torch.testing.assert_close(read(forms, constants), apart)
    for row, form in enumerate(forms):
        last_flipped = np.where(np.arange(constants.shape[1]) == form.count("C") - 1, -1, 1)
        assert not torch.equal(read(forms[[row]], constants[[row]] * last_flipped)[0], apart[row])


def test_only_the_differentiable_oracle_passes_a_clipped_gradient():
    x, square = FIRST_X.clone().requires_grad_(), Functions.of(["x1**2"])
    assert not as_oracle(square)(x).requires_grad
    differentiable_oracle(square, slope_clip=3)(x).sum().backward()
    assert x.grad.flatten().tolist() == [0, 2, -3]


def test_queries_start_from_the_uniform_design_and_survive_a_checkpoint(tiny, corpus, tmp_path):
    network = QueryNet(tiny.quosr.query, 3)
    network.save(tmp_path / "q", {})
    designs = (
        *map(query_design, [network, QueryNet.load(tmp_path / "q", CPU)]),
        fixed_design("uniform"),
    )
    original, loaded, uniform = (run_experiment(d, corpus.functions, 8, 3, 0)[0] for d in designs)
    assert original.shape == uniform.shape and np.array_equal(original, loaded)
    np.testing.assert_allclose(original[:, :3], uniform[:, :3], rtol=1e-6)


def test_the_repulsion_penalty_keeps_queries_apart_where_they_would_collapse(tiny, corpus):
    def mean_distinct_x(weight):
        changes = {"repulsion": weight, "epochs": 20, "learning_rate": 0.01, "hidden": 32}
        settings = tiny.quosr.query.model_copy(update=changes)
        network, _ = train_query_net(corpus, corpus[:16], tiny.quosr.corpus, settings, Run(0, CPU))
        return distinct_x(
            run_experiment(query_design(network), corpus.functions, 30, 3, 0)[0][..., 0]
        ).mean()

    assert mean_distinct_x(0) < 15 < 22 < mean_distinct_x(0.3)


@pytest.mark.parametrize("arm", ARMS)
def test_a_paper_size_training_step_reaches_every_weight_matrix(paper, corpus, arm):
    settings = paper.quosr.query_of(arm)
    network = QueryNet(settings, x_limit=3)
    loss = Contrastive(network, corpus).batch_loss(np.arange(8))
    assert optimizer_step(
        network, make_optimizer(network, settings), loss, settings.clip
    ).isfinite()
    assert all(p.grad.any() for p in network.parameters() if p.dim() == 2)


def test_every_ablation_has_the_repulsion_penalty_and_the_printed_method_has_not(paper):
    quosr = paper.quosr
    assert {quosr.query_of(arm).repulsion for arm in quosr.ablations} == {quosr.query.repulsion}
    assert quosr.query_of("query_as_printed").repulsion == 0 < quosr.query.repulsion
