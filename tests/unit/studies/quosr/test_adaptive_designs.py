"""These tests cover the test set `features`, the reference designs and the imitation policy."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

from askfit.expr.program import Functions
from askfit.nets.queries.policies import PointerNet
from askfit.nets.training import Run
from askfit.studies.common.data.designs import fixed_design, run_experiment
from askfit.studies.quosr.features import FAMILIES, FeatureTest, draw_features, feature_locations
from askfit.studies.quosr.policy_training import train_adaptive
from askfit.studies.quosr.reference_designs import (
    SPACINGS,
    BayesDesign,
    Posterior,
    Prior,
    best_fixed,
    posterior_means,
    rank_spacings,
)

CASES = draw_features(48, 12, 3, seed=0)


@cache
def feature_test(points=12):
    return FeatureTest(draw_features(2000, 12, 3, seed=1), 3, points, 0.05)


def test_each_family_changes_fastest_near_its_location():
    x = np.linspace(-3, 3, 1201)
    steepest = x[abs(np.diff(CASES.functions(x[:, None]))).argmax(axis=1)]
    assert abs(steepest - feature_locations(CASES)).max() < 0.12
    assert set(CASES.target) == set(FAMILIES)


def test_the_regressor_recovers_a_known_curve_in_any_units_and_skips_gaps():
    targets = np.linspace(-3, 3, 7)
    prior = Prior(Functions.of(["x1", "x1**2", "sin(x1)"]), 3, targets, noise=0.01)
    x = np.linspace(-2, 2, 6)
    y = np.where(x == -2, np.nan, 5e4 - 3e3 * np.sin(x))
    (predicted,) = posterior_means(prior, x[None, :, None], y[None])
    np.testing.assert_allclose(predicted, 5e4 - 3e3 * np.sin(targets), rtol=1e-3)


def test_the_bayesian_design_gains_only_through_its_responses():
    design = BayesDesign(feature_test().prior)

    def mean_r2(design, **control):
        return feature_test().evaluate(design, CASES, seed=0, **control)["r2"].mean()

    even = mean_r2(fixed_design("grid"))
    assert mean_r2(design) > even + 0.015
    assert mean_r2(design, shuffled_responses=True) < even


def test_one_sample_of_the_posterior_does_not_decide_for_every_case():
    posterior = Posterior(feature_test().prior, rows=2)
    for end, y in [(0, 1.0), (-1, 2.0)]:
        posterior.update_at_candidates(np.full(2, end), np.full(2, y))
    responses, _, _ = posterior._draw(np.random.default_rng(0))
    same_shape = [abs(np.corrcoef(a, b)[0, 1]) > 0.9999 for a, b in zip(*responses, strict=True)]
    assert np.mean(same_shape) < 0.2


def test_the_best_fixed_design_is_the_winner_for_each_number_of_points():
    ranking = rank_spacings(
        lambda design: pd.DataFrame(
            {"points": [5, 9], "r2": [design.__self__ == SPACINGS[i] for i in (3, -1)]}
        )
    )
    for points, winner in {5: SPACINGS[3], 9: SPACINGS[-1]}.items():
        arguments = None, 2, points, 3.0, 0
        np.testing.assert_array_equal(best_fixed(ranking)(*arguments), winner.design(*arguments))


@pytest.mark.parametrize("pooled", [False, True])
def test_the_policy_ignores_the_units_of_y_and_survives_its_checkpoint(tmp_path, pooled):
    torch.manual_seed(0)
    PointerNet(8, pooled).save(tmp_path / "policy", {})
    policy = PointerNet.load(tmp_path / "policy", torch.device("cpu"))
    x, y = torch.from_numpy(CASES.x[:, :7, 0] / 3).float(), torch.from_numpy(CASES.y[:, :7])
    torch.testing.assert_close(policy(x, y), policy(x, 7e3 - 1e5 * y), atol=1e-3, rtol=0)
    assert policy(x, y * torch.nan).isfinite().all()


def test_a_briefly_trained_policy_queries_nearer_the_feature_than_its_control(paper):
    settings = paper.quosr.features.adaptive.model_copy(
        update={"hidden": 32, "epochs": 1, "batch_size": 4, "learning_rate": 0.01}
    )
    run, rows = Run(0, torch.device("cpu")), draw_features(800, 8, 3, seed=2)
    policy, _ = train_adaptive(rows, rows[:16], feature_test(8), settings, False, run)

    def last_distance(**control):
        x, _ = run_experiment(policy.design, CASES.functions, 8, 3, seed=0, noise=0.05, **control)
        return np.median(abs(x[:, -1, 0] - feature_locations(CASES)))

    assert last_distance() < last_distance(shuffled_responses=True) / 2
