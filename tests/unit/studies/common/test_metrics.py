"""These tests cover the numeric metrics of a prediction."""

import numpy as np
import pytest

from askfit.studies.common import metrics

Y = np.array([3.0, 4.0])


def test_worked_example():
    predicted = Y + np.array([0.1, -0.3])
    assert metrics.mse(Y, predicted) == pytest.approx(0.05)
    assert metrics.nmse(Y, predicted) == pytest.approx(0.01, rel=1e-4)
    assert metrics.r2(Y, predicted) == pytest.approx(0.8)


def test_solved_is_a_threshold_on_the_mean():
    edge = np.sqrt(5 * np.exp(-10))
    assert metrics.solved(Y, Y + 0.99 * edge)
    assert not metrics.solved(Y, Y + 1.01 * edge)


def test_r2_is_clipped_but_its_loss_is_not():
    assert metrics.r2(Y, Y + 10) == 0
    assert metrics.one_minus_r2(Y, Y + 10) == pytest.approx(400)


def test_a_constant_target_scores_by_whether_it_is_solved():
    y = np.array([2.0, 2.0 + 4e-16])
    assert metrics.r2(y, y + 1e-6) == 1
    assert metrics.r2(y, y + 1) == 0


def test_undefined_truth_is_skipped_but_an_undefined_prediction_fails():
    y, gap = np.array([1.0, 2.0, 3.0]), np.array([1.0, 2.0, np.nan])
    assert metrics.solved(gap, y) and metrics.exact(gap, y, spread=1)
    assert (metrics.solved(y, gap), metrics.r2(y, gap), metrics.mse(y, gap)) == (False, 0, np.inf)
    assert not metrics.exact(y * np.nan, y, spread=1)


def test_huge_values_do_not_overflow_into_a_good_score():
    y = np.array([1e200, 3e200])
    assert not metrics.solved(y, y * 2)
    assert metrics.r2(y, y * 1.01) == pytest.approx(0.9995)


def test_exact_is_relative_to_the_spread():
    assert metrics.exact(Y, Y + 1e-6, spread=2)
    assert not metrics.exact(Y, Y + 1e-6, spread=0.5)


@pytest.mark.parametrize(("wrong", "close"), [(1, True), (2, False)])
def test_isclose_tolerates_one_point_in_thirty(wrong, close):
    y = np.arange(1.0, 31)
    assert metrics.isclose(y, y * np.where(y <= wrong, 2, 1.04)) == close
