"""These tests cover the checks that stop a job whose network has not learned."""

import copy
import logging
import math

import pytest
import torch

from askfit.errors import AskfitError
from askfit.nets.queries.query_net import QueryNet
from askfit.nets.training import Run
from askfit.studies.common.supervised import Budget, Supervised, bigram_loss, check_equation_network
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.query_training import Contrastive, check_query_net, train_query_net
from askfit.studies.srne.corpus import VOCABULARY
from askfit.studies.srne.pretraining import new_network
from support.networks import CPU, SMALL, equations, trained

LONG_TRAINING = Budget(steps=1000, batch_size=64, validation_rows=100)


def check(network, budget=LONG_TRAINING, **options):
    validation = Supervised(network, equations("validation", 100))
    check_equation_network(validation, len(VOCABULARY), budget, **options)


def test_the_bigram_loss_leaves_each_pair_out():
    # Each of the two pairs has been seen twice besides, among four possible tokens.
    assert bigram_loss([[2]] * 3, 4) == pytest.approx(-math.log((2 + 1) / (2 + 4)))


def test_a_trained_network_beats_all_three_baselines(caplog):
    with caplog.at_level(logging.INFO):
        check(trained())
    assert caplog.text.count("passes a check") == 3


def test_an_untrained_network_fails_unless_its_training_was_too_short_to_check():
    untrained = new_network(SMALL.model, Run(0, CPU))
    check(untrained, LONG_TRAINING._replace(steps=3))
    with pytest.raises(AskfitError, match=r"guessing every token at random gives 2\.565"):
        check(untrained)


@torch.no_grad()
def test_a_network_that_cannot_see_its_tokens_fails():
    network = copy.deepcopy(trained())
    network.tokens.weight.zero_()
    network.positions.weight.zero_()
    targets = Supervised(network, equations("validation", 100)).sequences
    counts = torch.tensor([token for tokens in targets for token in [*tokens, 1]]).bincount()
    network.head.weight.zero_()
    network.head.bias.copy_((counts + 0.1).log())
    with pytest.raises(AskfitError, match="from the previous one alone"):
        check(network)


def test_a_network_that_ignores_its_points_fails_unless_it_was_fine_tuned():
    class IgnoresPoints:
        points, sequences = torch.zeros(100, 30, 2), [[2, 3], [3, 2]] * 50

        def token_loss(self, batch_size):
            return 0.5

    check_equation_network(IgnoresPoints(), len(VOCABULARY), LONG_TRAINING, must_use_points=False)
    with pytest.raises(AskfitError, match=r"another function's points gives 0\.500"):
        check_equation_network(IgnoresPoints(), len(VOCABULARY), LONG_TRAINING)


@pytest.fixture(scope="module")
def functions(paper):
    return held_out_rows(paper.quosr.corpus, 0, "validation", 100)


def small_query(paper, arm, **changes):
    return paper.quosr.query_of(arm).model_copy(update={"latent": 8, "hidden": 16} | changes)


@pytest.mark.parametrize(("arm", "fails"), [("query", True), ("query_unguarded", False)])
@torch.no_grad()
def test_collapsed_queries_are_a_fault_only_with_the_penalty(paper, functions, arm, fails):
    torch.manual_seed(0)
    network = QueryNet(small_query(paper, arm), x_limit=3)
    untrained = copy.deepcopy(network)
    network.data[-1].weight[:8] *= 10  # Its beliefs then tell the functions apart.
    network.inversion[-1].bias.fill_(100)  # It always queries at the upper end.
    if fails:
        with pytest.raises(AskfitError, match="its queries have collapsed to"):
            check_query_net(Contrastive(network, functions), untrained, LONG_TRAINING)
    else:
        check_query_net(Contrastive(network, functions), untrained, LONG_TRAINING)


@pytest.mark.parametrize(
    ("changes", "baseline"),
    [({"temperature": 1e6}, "matching its beliefs at random"), ({}, "before training")],
)
def test_a_stalled_query_network_fails_unless_that_is_a_result(
    paper, functions, monkeypatch, caplog, changes, baseline
):
    monkeypatch.setattr(Budget, "should_be_useful", True)
    stalled = {"learning_rate": 1e-12, "epochs": 1, "latent": 64, "hidden": 64} | changes
    data, run = (functions, functions, paper.quosr.corpus), Run(0, CPU, require_learning=True)
    for optimizer in ("adam", "sgd"):
        with pytest.raises(AskfitError, match=baseline):
            train_query_net(*data, small_query(paper, "query", optimizer=optimizer, **stalled), run)
    train_query_net(*data, small_query(paper, "query_as_printed", **stalled), run)
    train_query_net(*data, small_query(paper, "query_mean", **stalled), run, is_ablation=True)
    assert caplog.text.count("It is kept") == 2 and baseline in caplog.text
