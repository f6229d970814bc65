"""These tests cover the fixed designs, the measurement noise and the shuffled-response control."""

import numpy as np
import pytest

from askfit.expr.program import Functions
from askfit.studies.common.data.designs import DESIGNS, distinct_x, fixed_design, run_experiment

FUNCTIONS = Functions.of(["x1", "100*x1**2", "1/x1", "5"] * 200)


def run(design, points=9, **options):
    design = fixed_design(design) if isinstance(design, str) else design
    return run_experiment(design, FUNCTIONS, points, 2.0, 0, **options)


@pytest.mark.parametrize("name", DESIGNS)
def test_designs_reach_the_ends_of_the_range_and_stay_in_it(name):
    x, _ = run(name, 30)
    assert x.shape == (800, 30, 1) and 1.99 < np.abs(x).max() <= 2


def test_fixed_nodes_are_where_they_should_be():
    np.testing.assert_allclose(run("grid", 5)[0][0, :, 0], [-2, -1, 0, 1, 2])
    np.testing.assert_allclose(run("chebyshev", 5)[0][0, :, 0], [-2, -(2**0.5), 0, 2**0.5, 2])
    assert np.isinf(run("chebyshev", 5)[1][2, 2])


def test_a_smaller_random_budget_is_a_prefix_of_a_larger_one():
    few, many = (run("uniform", points, noise=0.05)[1] for points in (6, 30))
    assert np.array_equal(few, many[:, :6])


def test_noise_is_a_fraction_of_the_spread_and_the_same_for_every_design():
    noise = [
        y - FUNCTIONS(x) for x, y in (run(name, 10, noise=0.05) for name in ("grid", "normal"))
    ]
    np.testing.assert_allclose(*noise, atol=1e-9)
    assert noise[0][0::4].std() == pytest.approx(0.05 * 4 / 12**0.5, rel=0.05)
    assert not noise[0][3::4].any()


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_design_observes_the_noisy_responses_unless_they_are_shuffled(shuffled):
    observed = []

    def recording_design(measure, rows, points, limit, seed):
        x = np.full((rows, points, 1), 1.5)
        observed.extend(measure(x[:, [step]]) for step in range(points))
        return x

    _, y = run(recording_design, noise=0.01, shuffled_responses=shuffled)
    assert np.array_equal(np.hstack(observed), y) != shuffled
    np.testing.assert_allclose(y[:4].mean(axis=1), [1.5, 225, 1 / 1.5, 5], rtol=0.15)


def test_distinct_x_counts_points_that_are_apart():
    x = np.array([[-3, -3, -3, -3], [1, 0, 0.01, 2], [0, 0.015, 0.03, 0.045]])
    assert distinct_x(x).tolist() == [1, 3, 2]
