"""These tests cover the Mann-Whitney U tests and the Pareto front."""

import numpy as np
import pytest

from askfit.studies.common.metrics import non_dominated
from askfit.studies.common.statistics import rank_tests


def test_a_worked_family_of_tests():
    low, high, tied = np.arange(4.0), np.array([5, 6, 7, np.inf]), np.ones(4)
    table = rank_tests([({}, low, high), ({}, high, low), ({}, tied, tied)])
    assert table["u"].tolist() == [0, 16, 8]
    assert table["effect"].tolist() == [-1, 1, 0]
    # 2 of the 70 ways to split eight ranks are as extreme.
    assert table["p"].tolist() == pytest.approx([2 / 70, 2 / 70, 1])
    assert table["p_bonferroni"].tolist() == pytest.approx([6 / 70, 6 / 70, 1])


def test_a_pareto_front_keeps_ties_and_the_best_of_the_infinite():
    first, second = np.array([1, 2, 2, 3, 0, 0.5]), np.array([5, 1, 1, 1, np.inf, np.inf])
    assert non_dominated(first, second).tolist() == [True, True, True, False, True, False]
