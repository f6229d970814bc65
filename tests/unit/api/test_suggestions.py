"""These tests cover `suggest` and `discover`."""

import numpy as np
import pytest

import askfit
from askfit import discover, suggest
from askfit.search.univariate.proposer import SHIPPED

STRATEGIES = ["committee", "quosr"]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("rows", [0, 1, 3, 4, 12])
def test_any_table_gets_new_points_in_range_reproducibly(strategy, rows):
    x = np.linspace(2e-9, 7e-9, rows)
    chosen = suggest(x, np.sqrt(x), (1e-9, 9e-9), 3, strategy=strategy)
    assert len(set(chosen)) == 3 and chosen.min() >= 1e-9 and chosen.max() <= 9e-9
    assert suggest(x, np.sqrt(x), (1e-9, 9e-9), 3, strategy=strategy).tolist() == chosen.tolist()


def test_an_empty_table_gets_both_ends_and_the_middle():
    assert suggest([], [], (0.1, 0.7)).tolist() == [0.1, 0.4, 0.7]


def test_the_committee_looks_where_nothing_is_known_and_spreads_its_batch():
    x = np.linspace(0, 2, 8)
    y = x / (x + 3) + 0.003 * np.random.default_rng(0).standard_normal(8)
    chosen = suggest(x, y, (0, 10), 3)
    assert chosen.min() > 2 and np.diff(np.sort(chosen)).min() > 0.5


def test_the_committee_follows_a_peak_in_y():
    x, noise = np.linspace(0, 10, 13), 0.01 * np.random.default_rng(0).standard_normal(13)
    for centre in (2.9, 7.1):
        (chosen,) = suggest(x, np.exp(-(((x - centre) / 0.5) ** 2)) + noise, (0, 10), 1)
        assert abs(chosen - centre) < 1


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_discover_spends_its_budget_exactly(strategy):
    queries = []

    def instrument(x):
        queries.append(x)
        return 2 * np.log(x) + 1 if x > 0 else np.nan

    model = discover(instrument, (0, 5), 10, strategy=strategy)
    assert len(queries) == 10 and sorted(x for x in queries if x) == model.x_.tolist()
    assert model.predict([20.0])[0] == pytest.approx(2 * np.log(20) + 1)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"bounds": (3, 1)}, "lower first"),
        ({"bounds": (0, np.inf)}, "finite"),
        ({"n": 0}, "whole number"),
        ({"n": 10**9}, "to 1000"),
        ({"strategy": "best"}, "committee or quosr"),
    ],
)
def test_bad_requests_are_refused(changes, words):
    with pytest.raises(ValueError, match=words):
        suggest([], [], **{"bounds": (0, 1)} | changes)


def test_the_shipped_policy_closes_in_on_a_step():
    queries = []
    askfit.discover(
        lambda x: queries.append(x) or np.tanh((x - 63) / 1.5), (0, 100), 10, strategy="quosr"
    )
    assert queries[:2] == [0, 100] and sum(abs(x - 63) < 5 for x in queries) >= 3


@pytest.mark.parametrize("x", [[], [3], [0, 10]])
def test_a_batch_covers_the_range_until_y_changes(x):
    queries = suggest(x, np.ones(len(x)), (0, 10), 8, strategy="quosr")
    assert np.diff(np.sort([0, *x, *queries, 10])).max() < 2.5


def test_the_papers_network_can_still_be_its_model():
    model = SHIPPED.with_name("policy.safetensors")
    for x in [], [1, 2, 3]:
        queries = askfit.suggest(x, x, (0, 9), 4, strategy="quosr", model=model)
        assert len(set(queries)) == 4 and queries.min() >= 0 and queries.max() <= 9


@pytest.mark.parametrize("K", [0.02, 3, 200])
def test_michaelis_menten_gets_its_d_optimal_points(K):
    x = np.linspace(0.1, 1, 6) * min(5 * K, 50)
    for data, start in [((x, 7 * x / (K + x)), None), (([], []), {"Km": K})]:
        points = suggest(*data, (0, 50), 2, law="michaelis-menten", start=start)
        assert sorted(points) == pytest.approx([K * 50 / (2 * K + 50), 50], 0.01)


def test_a_decay_gets_its_d_optimal_points():
    x = np.linspace(0.5, 3, 6)
    points = suggest(x, 5 * np.exp(-0.4 * x), (0, 20), 4, formula="A*exp(-k*x)")
    assert sorted(points[:2]) == pytest.approx([0, 2.5], 0.01) and set(points[2:]) <= set(
        points[:2]
    )


def test_a_derived_quantity_gets_the_points_that_determine_it():
    x = np.linspace(0, 4, 9)
    y = 2 * x + 1 + 0.01 * np.cos(9 * x)
    assert suggest(x, y, (0, 10), 2, formula="a*x+b", derive="far=10*a+b").tolist() == [10, 10]


def test_two_formulas_are_told_apart_where_they_differ():
    x = np.linspace(0.2, 2, 8)
    y = x / (3 + x) + 0.002 * np.cos(9 * x)
    assert suggest(x, y, (0, 30), 1, law=["mm", "association"])[0] > 15


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("rows", [0, 6])
def test_only_allowed_settings_are_suggested(strategy, rows):
    x, allowed = np.arange(1.0, rows + 1), [1, 2, 5, 10]
    assert set(suggest(x, x**2, None, 6, allowed=allowed, strategy=strategy)) <= set(allowed)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_discover_in_a_box(strategy):
    model = discover(lambda T, P: 2 * T / P, [(1, 5), (1, 3)], 10, strategy=strategy)
    assert model.formula_ == "2*x1/x2" and model.x_.shape == (10, 2)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("rows", [0, 1, 3, 14])
def test_a_batch_in_several_variables_is_new_distinct_and_allowed(strategy, rows):
    bounds, allowed = [(-2, 2), (1e-9, 5e-9), None], [None, None, [1, 2, 5]]
    x = suggest([], [], bounds, 14, allowed=allowed)[:rows]
    chosen = suggest(x, x.prod(axis=1), bounds, 5, allowed=allowed, strategy=strategy)
    assert len(np.unique([*x, *chosen], axis=0)) == rows + 5 and set(chosen[:, 2]) <= {1, 2, 5}
    assert (chosen[:, :2] >= [-2, 1e-9]).all() and (chosen[:, :2] <= [2, 5e-9]).all()


def test_the_first_points_give_each_variable_its_ends_and_levels_between():
    for levels in suggest([], [], [(1, 9)] * 4, 12).T:
        assert levels.min() < 1.1 and levels.max() > 8.9
        assert np.histogram(levels, [1.5, 4, 8])[0].all()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_setting_is_repeated_while_others_are_untried(strategy):
    levels, x = [1, 1.1, 1.2, 10], np.empty((0, 2))
    for _ in range(4):
        y = x.sum(axis=1)
        x = np.vstack([x, suggest(x, y, None, 4, allowed=[levels] * 2, strategy=strategy)])
    assert len(np.unique(x, axis=0)) == 16


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_region_in_which_measurements_fail_is_avoided(strategy):
    queries = []

    def instrument(*x):
        queries.append(x)
        return x[0] / x[1] if x[0] > 2 else np.nan

    model = discover(instrument, [(1, 5), (1, 3)], 24, strategy=strategy)
    assert len(set(queries)) == 24 and len(model.y_) >= 16 and model.formula_ == "x1/x2"


def test_the_policy_in_several_variables_reads_y_but_not_its_units():
    bounds = [(0.5, 6)] * 3
    x = suggest([], [], bounds, 12)
    first, second = 2 + np.sin(x[:, :2].T)
    points = [suggest(x, y, bounds, 4, strategy="quosr") for y in (first, -1e30 * first, second)]
    assert points[0].tolist() == points[1].tolist() != points[2].tolist()


def test_a_network_for_one_variable_is_refused_for_two():
    model = SHIPPED.with_name("adaptive.safetensors")
    with pytest.raises(ValueError, match="is for 1 input, and the data have 2"):
        suggest([[1, 2]], [3], [(0, 9)] * 2, strategy="quosr", model=model)


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_discover_loses_no_measurement(error):
    queries = []

    def instrument(x):
        if len(queries) == 5:
            raise error
        queries.append(x)
        return x**2

    with pytest.raises(error) as caught:
        discover(instrument, (0, 4), 9)
    assert caught.value.x_.tolist() == queries and "earlier=" in caught.value.__notes__[0]
    model = discover(lambda x: x**2, (0, 4), 2, earlier=(caught.value.x_, caught.value.y_))
    assert len(model.x_) == 7 and set(queries) < set(model.x_) and model.formula_ == "x**2"
