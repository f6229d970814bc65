"""The multivariate search, from a table to its result, and the interface of both searches."""

from itertools import product

import numpy as np
import pytest

from askfit.dataset import Dataset
from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.fit.parametric.formula import read_user_formula
from askfit.search.interface import SearchConfig
from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import edits, layout
from askfit.search.multivariate.compiled.fitting import fit_expression
from askfit.search.multivariate.compiled.program import WEIGHT
from askfit.search.multivariate.expressions import LogScaler, with_asinh_loss, with_log_loss
from askfit.search.multivariate.scoring import Scorer
from askfit.search.multivariate.searcher import MultivariateSearcher, columns_to_search
from askfit.search.univariate.proposer import load_proposer
from askfit.search.univariate.searcher import UnivariateSearcher


def table(law, variables, rows=100, low=1, high=4, noise=0.0):
    rng = np.random.default_rng(1)
    X = rng.uniform(low, high, (rows, variables))
    return Dataset.of(X, evaluate(parse(law), X) * (1 + noise * rng.standard_normal(rows)))


def search(data, effort=0.3, **options):
    return fit(data, Options(effort=effort, **options))


def codes(result):
    return {note.code: note.text for note in result.notes}


def power_law(weight, *exponents, odd=None):
    return expressions.term(
        weight, np.pad(np.array(exponents, float), (0, 10 - len(exponents))), odd
    )


def times(term, kind, power, *inner):
    return edits.insert(term, 0, edits.factor(kind, power, expressions.join(inner)))


@pytest.mark.parametrize(
    ("law", "variables", "low"),
    [
        ("2.5*x1*x2**2/x3", 3, 1),
        ("sqrt(x1*x2/x3)", 3, 1),
        ("x1*x2 + x3*x4", 4, -3),
        ("x1*x2/(x1 + x2)", 2, 1),
        ("x1*sin(x2)", 2, -3),
        ("x1*exp(-0.5*x2/x3)", 3, 1),
        ("sqrt((x1 - x2)**2 + (x3 - x4)**2)", 4, 1),
    ],
)
def test_a_clean_law_comes_back_as_a_textbook_writes_it(law, variables, low):
    assert search(table(law, variables, low=low)).chosen.text() == law


def test_any_magnitude_and_both_signs():
    rng = np.random.default_rng(0)
    X = rng.choice([-1, 1], (60, 3)) * 10 ** rng.uniform(-1, 1, (60, 3)) * [1e-30, 1e25, 1e-9]
    result = search(Dataset.of(X, 7e40 * X[:, 0] * X[:, 1] ** 2 / X[:, 2]))
    assert result.chosen.text() == "7e+40*x1*x2**2/x3" and not result.notes


def test_a_designed_experiment_with_zeros_and_few_levels():
    X = np.array(list(product([0, 0.5, 1, 2, 5, 10], [0, 1, 3, 6, 9])), float)
    y = 12 * X[:, 0] / (1.5 + X[:, 0] + 0.4 * X[:, 1])
    y += 0.02 * np.random.default_rng(0).standard_normal(30)
    chosen = search(Dataset.of(X, y), 1).chosen
    assert len(chosen.constants) == 3
    assert chosen.predict(np.array([[20.0, 15]])) == pytest.approx(240 / 27.5, 0.01)


def test_noise_in_proportion_a_typo_and_a_column_that_does_not_matter():
    data = table("3*x1*x3**2", 3, rows=40, high=9, noise=0.02)
    y = data.y.copy()
    y[17] *= 10
    result = search(Dataset.of(data.X, y))
    assert result.chosen.text(with_numbers=False) == "c1*x1**c2*x3**c3"
    assert result.chosen.values[1:].tolist() == [1, 2]
    assert result.set_aside == [18] and result.data.noise.kind == "relative"
    assert "x2" in codes(result)["unused"] and result.chosen.constants[0].low < 3.02


def test_many_outliers_with_robust():
    data = table("x1 + 2*x2**2", 2, rows=60)
    y = data.y + 0.1 * np.random.default_rng(0).standard_normal(60)
    y[::10] += 15
    assert search(Dataset.of(data.X, y), robust=True).set_aside == list(range(1, 61, 10))


def test_pure_noise_is_a_constant():
    rng = np.random.default_rng(0)
    result = search(Dataset.of(rng.uniform(1, 4, (40, 3)), 5 + rng.standard_normal(40)))
    assert not result.chosen.tree.has_variable


def test_columns_that_move_together_or_never_are_named():
    data = table("x1*x3", 4, rows=40, noise=0.01)
    X = data.X.copy()
    X[:, 1], X[:, 3] = X[:, 0] ** 2, 7
    notes = codes(search(Dataset.of(X, data.y), 0.1))
    assert "x1 and x2 move together" in notes["together"] and "x4" in notes["same_input"]


def test_a_curve_in_one_variable_times_a_power_law():
    chosen = search(table("x2*exp(-3*exp(-0.5*x1))", 2, high=9), 1).chosen
    assert chosen.text() == "x2*exp(-3*exp(-0.5*x1))"


def test_of_many_columns_those_that_matter_are_searched():
    data = table("x7*x30/x44 + sin(2*x12)", 50, rows=200, noise=0.01)
    assert {6, 11, 29, 43} <= set(columns_to_search(data, 0))


def test_the_order_of_the_rows_changes_nothing():
    data = table("x1/(1 + x2)", 2, rows=30, noise=0.05)
    again = Dataset.of(data.X[::-1], data.y[::-1])
    assert search(data, 0.1).chosen.to_json() == search(again, 0.1).chosen.to_json()


def test_a_banned_function_is_not_used():
    data = table("x1*sin(x2)", 2, rows=30, noise=0.02)
    assert "sin" in search(data).chosen.text()
    texts = " ".join(model.text() for model in search(data, 0.1, without=["sin"]).candidates)
    assert "sin" not in texts and "cos" not in texts


def test_a_users_formula_needs_no_initial_guess():
    rng = np.random.default_rng(0)
    T, t = rng.uniform(400, 600, 40), rng.uniform(1, 64, 40)
    y = 2.6 - 5e-7 * t * np.exp(0.02 * T) + 1e-4 * rng.standard_normal(40)
    formula = read_user_formula("a - b*t*exp(c*T)", ["T", "t"])
    chosen = fit(Dataset.of(np.c_[T, t], y), Options(formula)).chosen
    assert chosen.values == pytest.approx([2.6, 5e-7, 0.02], 0.01)


EXPRESSIONS = {
    "x1 + x2": times(power_law(1, 1), layout.ONE_PLUS, 1, power_law(1, -1, 1)),
    "x1*cos(x2)": times(
        power_law(1, 1), layout.SIN, 1, power_law(-1, 0, 1), power_law(4.5 * np.pi)
    ),
    "sqrt(x1**2 + x2**2)": times(power_law(1, 1, odd=0), layout.ONE_PLUS, 0.5, power_law(1, -2, 2)),
    "abs(x1)*x2": power_law(1, 1, 1, odd=2),
}


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_an_expression_is_simplified_to_its_usual_formula(text):
    data = table(text, 2, low=-3)
    scaler = LogScaler(np.arange(2), np.zeros(2), np.zeros(10), 1.0)
    template, values = Scorer(data, scaler).score(EXPRESSIONS[text]).to_formula(data.X, patience=20)
    assert template == parse(text) and not len(values)


@pytest.mark.parametrize("loss", ["plain", "log", "asinh"])
def test_the_jacobian_matches_finite_differences(loss):
    data = table("x1*x2", 2, rows=12, low=-3)
    scaler = LogScaler.of(data.X, data.y, np.arange(2), np.zeros(2))
    objective = scaler.objective(data.X, data.y, np.ones(12))
    if loss == "log":
        objective = with_log_loss(objective)
    elif loss == "asinh":
        objective = with_asinh_loss(objective, objective.scale)
    inner = times(power_law(0.3, 0, 1), layout.EXP_MINUS_ONE, 1, power_law(0.2, 1))
    expression = expressions.join(
        [times(power_law(2, 1), layout.SIN, 3, inner), power_law(0.7, 1, 1)]
    )
    expression["free"][[0, 1]] = 3, 1
    fitted = fit_expression(expression, objective[:], 0, np.inf)
    for derivatives, (index, variable) in zip(fitted.jacobian, fitted.slots, strict=True):
        moved = edits.copy(expression)
        if variable >= 0:
            moved["exponents"][index, variable] += 1e-7
        else:
            is_log_weight = loss == "log" and variable == WEIGHT
            moved["value"][index] += 1e-7 * (expression["value"][index] if is_log_weight else 1)
        change = fit_expression(moved, objective[:], 0, np.inf).trace[0, -1] - fitted.trace[0, -1]
        np.testing.assert_allclose(change / 1e-7, derivatives, rtol=1e-4, atol=1e-5)


def test_a_y_that_is_mostly_zero_is_no_trouble():
    data = table("x2*max(0, x1 - 3)", 2, rows=40, noise=0.01)
    assert search(data, 0.5).goodness.r2 > 0.9


@pytest.mark.parametrize("variables", [1, 2])
def test_both_searches_rank_candidates_that_convert_to_the_users_units(variables):
    data = table(f"300*x1**2 + 40*x{variables}", variables, rows=30, noise=0.01)
    config = SearchConfig(effort=0.05)
    if variables == 1:
        searcher = UnivariateSearcher(config, data.ends, load_proposer())
    else:
        searcher = MultivariateSearcher(config, data.ends, np.arange(variables))
    ranking = searcher.search(data)
    lengths = [candidate.description_length for candidate in ranking.candidates]
    assert len(lengths) > 5 and lengths == sorted(lengths)
    np.testing.assert_allclose(ranking.best.at(data.X)[0], data.y, rtol=0.1)
    for candidate in ranking.candidates[:5]:
        template, values = candidate.to_formula(data.X)
        np.testing.assert_allclose(
            evaluate(template, data.X, values), candidate.at(data.X)[0], 1e-6
        )


def test_pruning_frees_an_exponent_of_the_best_candidate_that_the_data_put_elsewhere():
    data = table("3*x1**2.05*x2", 2, rows=300, noise=0.005)
    scorer = Scorer(data, LogScaler.of(data.X, data.y, np.arange(2), np.zeros(2)))
    with np.errstate(all="ignore"):
        scorer.prune(scorer.score(power_law(1, 2, 1)))
    assert scorer.best.expression["exponents"][0, 0] == pytest.approx(2.05, abs=0.01)
