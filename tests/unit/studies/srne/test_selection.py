"""These tests cover the choice of survivors. A network is a row of (CE, MSE, generation born)."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from askfit.studies.srne.evolution.population import select

# There are few distinct losses, so that ties and large fronts are common.
losses = st.integers(0, 6).map(float)
populations = st.lists(st.tuples(losses, losses, st.integers(0, 3)), min_size=2, max_size=30)


def run(rows, keep, seed=0, always=False):
    ce, mse, born = map(np.array, zip(*rows, strict=True))
    survivors, pareto = select(ce, mse, born, keep, np.random.default_rng(seed), always)
    return survivors.tolist(), pareto


@given(populations, st.integers(0, 99))
def test_pareto_selection_ends_and_never_prefers_a_dominated_network(rows, seed):
    survivors, pareto = run(rows, len(rows) // 2, seed)
    assert pareto and len(set(survivors)) == len(rows) // 2
    points = [row[:2] for row in rows]
    dominated = [any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points) for p in points]
    if any(dominated[index] for index in survivors):
        front = {point for point, beaten in zip(points, dominated, strict=True) if not beaten}
        assert front <= {points[index] for index in survivors}


def test_a_front_too_large_to_keep_is_cut_by_ce():
    assert run([(30 - i, i, 0) for i in range(30)], 15) == (list(range(15, 30)), True)


def test_on_a_tie_the_younger_stays():
    assert run([(1, 1, 4), (1, 1, 9), (1, 1, 2)], 1) == ([1], True)


def test_one_invalid_network_switches_selection_to_ce():
    rows = [(1, 5, 0), (2, 6, 0), (3, 0, 0), (4, 7, 0)]
    assert run(rows, 2) == ([0, 2], True)
    assert run([*rows[:3], (4, np.inf, 0)], 2) == ([0, 1], False)


def test_always_pareto_takes_an_invalid_network_for_the_worst_by_mse():
    rows = [(1, 5, 0), (2, 6, 0), (3, 0, 0), (4, np.inf, 0)]
    assert run(rows, 2, always=True) == ([0, 2], True)


def test_it_has_not_run_where_mse_has_no_two_to_compare():
    assert run([(1, 5, 0), (2, np.inf, 0), (3, np.inf, 0)], 2, always=True)[1] is False
