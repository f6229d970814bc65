"""Each move of the multivariate local search, on a small case with a known answer.

A move is random, so each test collects what it proposes under many seeds.
"""

import numpy as np
import pytest
from numba import njit

from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import edits, layout, moves, mutations
from askfit.search.multivariate.compiled.fitting import fit_expression
from askfit.search.multivariate.compiled.layout import EXP, ONE_PLUS, SIN, TANH
from askfit.search.multivariate.compiled.screening import linearize
from askfit.search.multivariate.dictionary import Dictionary, forward_selection
from askfit.search.multivariate.expressions import LogScaler, structure_key
from askfit.search.multivariate.local_search import LocalSearch

pytestmark = pytest.mark.xdist_group("moves")  # The process that compiles them runs them all.

X = np.random.default_rng(0).uniform(0.5, 2, (40, 2))
X1, X2 = X.T
SCALER = LogScaler(np.arange(2), np.zeros(2), np.zeros(layout.MAX_VARIABLES), 1.0)
GROWTH_MOVES = [moves.ADD_TERM, moves.ADD_CORRECTION, moves.ADD_FACTOR, moves.ADD_SERIES]
ALL_KINDS = [ONE_PLUS, *moves.KINDS]


def law(weight, first=0, second=0):
    return expressions.term(weight, np.pad([float(first), second], (0, layout.MAX_VARIABLES - 2)))


def times(term, kind, power, *inner):
    return edits.insert(term, 0, edits.factor(kind, power, expressions.join(inner)))


def objective_for(y, points=X):
    return SCALER.objective(points, y, np.ones(len(points)))


def values(expression, points=X):
    objective = objective_for(np.zeros(len(points)), points)
    return fit_expression(edits.copy(expression), objective[:], 0, np.inf).trace[0, -1]


@njit
def compiled_growth(move, parent, fit, objective, ingredients, rng):
    return moves.grow(move, parent, linearize(parent, fit, objective), ingredients, rng)


def grown(move, parent, y, kinds=ALL_KINDS, seeds=60):
    """Fit the parent to y, and return what the move then proposes under each seed, or None."""
    objective, generators = objective_for(y), map(np.random.default_rng, range(seeds))
    fit, before = fit_expression(parent, objective[:], 50, np.inf), parent.tobytes()
    ingredients = Dictionary(objective, SCALER.centres, kinds).ingredients
    children = [compiled_growth(move, parent, fit, objective, ingredients, g) for g in generators]
    assert parent.tobytes() == before
    return [child if len(child) else None for child in children]


def mutated(move, parent, points=X, seeds=100, kinds=ALL_KINDS):
    objective, before = objective_for(np.ones(len(points)), points), parent.tobytes()
    given = objective.negative_bits, Dictionary(objective, SCALER.centres, kinds).ingredients
    generators = map(np.random.default_rng, range(seeds))
    children = [mutations.mutate(move, parent, *given, rng) for rng in generators]
    assert parent.tobytes() == before
    return [child if len(child) else None for child in children]


def keys(children):
    return {structure_key(child) for child in children if child is not None}


def first_like(expected, children):
    key = structure_key(expected)
    assert key in keys(children)
    return next(child for child in children if child is not None and structure_key(child) == key)


def test_add_term_proposes_the_missing_term_with_its_weight():
    children = grown(moves.ADD_TERM, law(2, 1), 2 * X1 + 0.3 * X2**2)
    child = first_like(expressions.join([law(2, 1), law(0.3, 0, 2)]), children)
    assert child["value"][child["exponents"][:, 1] == 2] == pytest.approx([0.3])


def test_add_term_reaches_into_a_function():
    parent, y = times(law(1), SIN, 1, law(1, 1)), np.sin(X1 + 0.05 * X2)
    expected = times(law(1), SIN, 1, law(1, 1), law(0.05, 0, 1))
    assert structure_key(expected) in keys(grown(moves.ADD_TERM, parent, y))


def test_add_correction_proposes_a_denominator_with_its_weight():
    children = grown(moves.ADD_CORRECTION, law(1, 1), X1 / (1 + 0.01 * X2))
    child = first_like(times(law(1, 1), ONE_PLUS, -1, law(0.01, 0, 1)), children)
    assert child["value"][2] == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize(
    "expected",
    [times(law(1, 1), SIN, 1, law(2, 0, 1)), times(law(1, 1), EXP, 1, law(-0.05, 0, 1))],
    ids=["sin", "exp"],
)
def test_add_factor_proposes_the_missing_function(expected):
    y = values(expected)
    child = first_like(expected, grown(moves.ADD_FACTOR, law(1, 1), y, seeds=200))
    assert fit_expression(child, objective_for(y)[:], 50, np.inf).rss < 1e-12


def test_add_series_recognises_the_first_correction_of_a_function():
    children = grown(moves.ADD_SERIES, law(1, 1, 1), X1 * np.tanh(0.1 * X2) / 0.1, [TANH])
    child = first_like(times(law(10, 1), TANH, 1, law(0.1, 0, 1)), children)
    assert child["value"][2] == pytest.approx(0.1, rel=0.05)
    np.testing.assert_allclose(values(child), X1 * np.tanh(0.1 * X2) / 0.1, rtol=0.02)


def test_add_series_declines_if_no_allowed_function_has_a_series():
    children = grown(moves.ADD_SERIES, law(1, 1, 1), X1 * np.tanh(0.1 * X2), [EXP])
    assert all(child is None for child in children)


def test_forward_selection_takes_the_power_laws_that_explain_y():
    objective = objective_for(5 - 3 * X1 * X2)
    dictionary = Dictionary(objective, SCALER.centres, ALL_KINDS)
    search = LocalSearch(objective, dictionary, effective_rows=20, seed=0)
    search.add_by_forward_selection(dictionary.monomials(2))
    (best,) = search.ranked(1)
    assert structure_key(best) == structure_key(expressions.join([law(5), law(-3, 1, 1)]))
    assert best["value"] == pytest.approx([5, -3])


@pytest.mark.parametrize("move", GROWTH_MOVES)
def test_a_growth_move_declines_when_no_residual_is_left(move):
    assert all(child is None for child in grown(move, law(1), np.ones(len(X))))


@pytest.mark.parametrize("move", GROWTH_MOVES)
def test_a_growth_move_uses_only_the_allowed_functions(move):
    children = grown(move, law(1, 1), X1 * np.sin(2 * X2), [ONE_PLUS, TANH])
    used = {kind for child in children if child is not None for kind in child["kind"].tolist()}
    assert TANH in used and used <= {layout.TERM, ONE_PLUS, TANH}


def test_drop_part_removes_a_term_or_a_factor_and_leaves_no_empty_function():
    wave = times(law(2, 1), SIN, 1, law(3, 0, 1))
    children = mutated(mutations.DROP_PART, expressions.join([wave, law(5)]))
    assert keys(children) == keys([wave, law(5), expressions.join([law(2, 1), law(5)])])


def test_change_factor_changes_the_function_the_power_or_the_sign_but_not_the_terms():
    parent = times(law(2, 1), SIN, 1, law(3, 0, 1))
    children = mutated(mutations.CHANGE_FACTOR, parent)
    variants = {(child[1]["kind"], child[1]["value"], child[1]["odd"]) for child in children}
    assert {(layout.COS, 1, 1), (SIN, -1, 1), (SIN, 0.5, 0), (SIN, 1, 0)} <= variants
    assert all((child[[0, 2]] == parent[[0, 2]]).all() for child in children)


def test_change_factor_can_keep_a_correction_the_same_to_first_order():
    parent = times(law(1), ONE_PLUS, 1, law(1e-4, 1))
    roots = [
        child for child in mutated(mutations.CHANGE_FACTOR, parent) if child[1]["value"] == -0.5
    ]
    assert any(np.allclose(values(child), values(parent), rtol=1e-6) for child in roots)


def test_change_term_flips_the_sign_or_steps_the_exponents_with_their_signs():
    points = X - 1.25
    curves = [
        values(child, points) for child in mutated(mutations.CHANGE_TERM, law(2, 1), points, 300)
    ]
    x1, x2 = points.T
    for expected in (-2 * x1, 2 * x1**2, 2 * x1 * x2, 2 * x1 / x2, 2 * x1 * np.sign(x2)):
        assert any(np.allclose(curve, expected) for curve in curves)


def test_change_term_rounds_and_fixes_free_exponents():
    parent = law(2, 1.2, -0.1)
    parent["free"] = 0b11
    fixed = [child for child in mutated(mutations.CHANGE_TERM, parent) if not child[0]["free"]]
    assert fixed and all(np.allclose(values(child), 2 * X1) for child in fixed)


def test_factor_out_keeps_the_values_whatever_the_signs():
    parent, points = expressions.join([law(2, 1), law(-3, 0, 2), law(0.5, 1, 1)]), X - 1.25
    children = mutated(mutations.FACTOR_OUT, parent, points, seeds=20)
    assert len(keys(children)) == 3
    for child in children:
        assert child["depth"].tolist() == [0, 1, 2, 2] and child[1]["kind"] == ONE_PLUS
        np.testing.assert_allclose(values(child, points), values(parent, points))


def test_power_to_exponential_keeps_the_value_and_the_slope_where_x_is_one():
    near_one = np.array([[1, 3.0], [1.0001, 3.0]])
    children = mutated(mutations.POWER_TO_EXPONENTIAL, law(2, 3), seeds=20)
    assert {child[2]["exponents"][0] for child in children} == {1, -1, 2}
    for child in children:
        assert child[1]["kind"] == EXP and not child[0]["exponents"].any()
        np.testing.assert_allclose(values(child, near_one), 2 * near_one[:, 0] ** 3, rtol=1e-6)


@pytest.mark.parametrize(
    ("move", "parent"),
    [
        (mutations.DROP_PART, law(2, 1)),
        (mutations.CHANGE_FACTOR, expressions.join([law(2, 1), law(3)])),
        (mutations.FACTOR_OUT, law(2, 1)),
        (mutations.FACTOR_OUT, expressions.join([times(law(2), SIN, 1, law(1, 1))] * 2)),
        (mutations.POWER_TO_EXPONENTIAL, law(2)),
    ],
    ids=["one term", "no factor", "no sum", "no plain term", "no power"],
)
def test_a_mutation_declines_where_it_does_not_apply(move, parent):
    assert all(child is None for child in mutated(move, parent, seeds=10))


@pytest.mark.parametrize("move", [mutations.CHANGE_FACTOR, mutations.POWER_TO_EXPONENTIAL])
def test_a_mutation_uses_only_the_allowed_functions(move):
    children = mutated(move, times(law(2, 1), TANH, 1, law(3, 0, 1)), kinds=[ONE_PLUS, TANH])
    used = {kind for child in children if child is not None for kind in child["kind"].tolist()}
    assert used <= {layout.TERM, ONE_PLUS, TANH}


def test_forward_selection_goes_on_from_a_given_column_that_explains_nothing():
    columns = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1]]) / 2
    assert forward_selection(columns, 3 * columns[2] + columns[1], [0], size=3) == [0, 2, 1]
