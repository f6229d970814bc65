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


def test_a_smaller_random_budget_is_the_start_of_a_larger_one():
    few, many = (run("uniform", points, noise=0.05)[1] for points in (6, 30))
    assert np.array_equal(few, many[:, :6])


def test_noise_is_a_share_of_the_spread_and_the_same_for_every_design():
    errors = [
        y - FUNCTIONS(x) for x, y in (run(name, 10, noise=0.05) for name in ("grid", "normal"))
    ]
    np.testing.assert_allclose(*errors, atol=1e-9)
    assert errors[0][0::4].std() == pytest.approx(0.05 * 4 / 12**0.5, rel=0.05)
    assert not errors[0][3::4].any()


@pytest.mark.parametrize("misled", [False, True])
def test_a_design_hears_the_noisy_answers_unless_it_is_misled(misled):
    heard = []

    def listening(ask, rows, points, limit, seed):
        x = np.full((rows, points, 1), 1.5)
        heard.extend(ask(x[:, [step]]) for step in range(points))
        return x

    _, y = run(listening, noise=0.01, misled=misled)
    assert np.array_equal(np.hstack(heard), y) != misled
    np.testing.assert_allclose(y[:4].mean(axis=1), [1.5, 225, 1 / 1.5, 5], rtol=0.15)


def test_distinct_x_counts_points_that_are_apart():
    x = np.array([[-3, -3, -3, -3], [1, 0, 0.01, 2], [0, 0.015, 0.03, 0.045]])
    assert distinct_x(x).tolist() == [1, 3, 2]
