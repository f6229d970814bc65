from itertools import product

import numpy as np
import pytest

from askfit.dataset import Dataset
from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.fit.parametric.formula import read_user_formula
from askfit.search.multivariate import expressions as nests
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.fitting import fit_nest
from askfit.search.multivariate.expressions import Frame, under_asinh, under_log
from askfit.search.multivariate.scoring import Judge
from askfit.search.multivariate.searcher import columns_to_search
from askfit.search.multivariate.simplification import spelled


def table(law, variables, rows=100, low=1, high=4, noise=0.0):
    rng = np.random.default_rng(1)
    X = rng.uniform(low, high, (rows, variables))
    return Dataset.of(X, evaluate(parse(law), X) * (1 + noise * rng.standard_normal(rows)))


def search(data, effort=0.3, **options):
    return fit(data, Options(effort=effort, **options))


def codes(result):
    return {note.code: note.text for note in result.notes}


def power_law(weight, *exponents, odd=None):
    return nests.term(weight, np.pad(np.array(exponents, float), (0, 10 - len(exponents))), odd)


def times(term, kind, power, *inner):
    return nests.inserted(term, 0, nests.factor(kind, power, nests.joined(inner)))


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
    found = search(Dataset.of(X, y + 0.02 * np.random.default_rng(0).standard_normal(30)), 1).chosen
    assert len(found.constants) == 3
    assert found.predict(np.array([[20.0, 15]])) == pytest.approx(240 / 27.5, 0.01)


def test_noise_in_proportion_a_typo_and_a_column_that_does_not_matter():
    data = table("3*x1*x3**2", 3, rows=40, high=9, noise=0.02)
    y = data.y.copy()
    y[17] *= 10
    result = search(Dataset.of(data.X, y))
    assert result.chosen.text(with_numbers=False) == "c1*x1**c2*x3**c3"
    assert result.chosen.values[1:].tolist() == [1, 2]
    assert result.set_aside == [18] and result.data.noise.kind == "relative"
    assert "x2" in codes(result)["unused"] and result.chosen.constants[0].low < 3.02


def test_many_wild_rows_with_robust():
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
    found = search(table("x2*exp(-3*exp(-0.5*x1))", 2, high=9), 1).chosen
    assert found.text() == "x2*exp(-3*exp(-0.5*x1))"


def test_of_many_columns_those_that_matter_are_searched():
    data = table("x7*x30/x44 + sin(2*x12)", 50, rows=200, noise=0.01)
    assert {6, 11, 29, 43} <= set(columns_to_search(data, 0))


def test_the_order_of_the_rows_changes_nothing():
    data = table("x1/(1 + x2)", 2, rows=30, noise=0.05)
    again = Dataset.of(data.X[::-1], data.y[::-1])
    assert search(data, 0.1).chosen.to_json() == search(again, 0.1).chosen.to_json()


def test_a_ban_holds():
    data = table("x1*sin(x2)", 2, rows=30, noise=0.02)
    assert "sin" in search(data).chosen.text()
    texts = " ".join(model.text() for model in search(data, 0.1, without=["sin"]).candidates)
    assert "sin" not in texts and "cos" not in texts


def test_ones_own_formula_needs_no_start():
    rng = np.random.default_rng(0)
    T, t = rng.uniform(400, 600, 40), rng.uniform(1, 64, 40)
    y = 2.6 - 5e-7 * t * np.exp(0.02 * T) + 1e-4 * rng.standard_normal(40)
    own = read_user_formula("a - b*t*exp(c*T)", ["T", "t"])
    found = fit(Dataset.of(np.c_[T, t], y), Options(own)).chosen
    assert found.values == pytest.approx([2.6, 5e-7, 0.02], 0.01)


NESTS = {
    "x1 + x2": times(power_law(1, 1), layout.ONE_PLUS, 1, power_law(1, -1, 1)),
    "x1*cos(x2)": times(
        power_law(1, 1), layout.SIN, 1, power_law(-1, 0, 1), power_law(4.5 * np.pi)
    ),
    "sqrt(x1**2 + x2**2)": times(power_law(1, 1, odd=0), layout.ONE_PLUS, 0.5, power_law(1, -2, 2)),
    "abs(x1)*x2": power_law(1, 1, 1, odd=2),
}


@pytest.mark.parametrize("text", NESTS)
def test_spelling(text):
    data = table(text, 2, low=-3)
    frame = Frame(np.arange(2), np.zeros(2), np.zeros(10), 1.0)
    template, values = spelled(Judge(data, frame).hear(NESTS[text]), data.X, 20)
    assert template == parse(text) and not len(values)


@pytest.mark.parametrize("loss", ["plain", "log", "asinh"])
def test_a_nests_jacobian_is_its_slope(loss):
    data = table("x1*x2", 2, rows=12, low=-3)
    goal = Frame.of(data.X, data.y, np.arange(2), np.zeros(2)).goal(data.X, data.y, np.ones(12))
    goal = {"plain": goal, "log": under_log(goal), "asinh": under_asinh(goal, goal.scale)}[loss]
    inner = times(power_law(0.3, 0, 1), layout.EXP_MINUS_ONE, 1, power_law(0.2, 1))
    nest = nests.joined([times(power_law(2, 1), layout.SIN, 3, inner), power_law(0.7, 1, 1)])
    nest["free"][[0, 1]] = 3, 1
    fitted = fit_nest(nest, goal[:], 0, np.inf)
    for slopes, (place, variable) in zip(fitted.jacobian, fitted.slots, strict=True):
        moved = nests.copied(nest)
        if variable >= 0:
            moved["exponents"][place, variable] += 1e-7
        else:
            moved["value"][place] += 1e-7 * (
                nest["value"][place] if (loss, variable) == ("log", -1) else 1
            )
        change = fit_nest(moved, goal[:], 0, np.inf).trace[0, -1] - fitted.trace[0, -1]
        np.testing.assert_allclose(change / 1e-7, slopes, rtol=1e-4, atol=1e-5)


def test_a_y_that_is_mostly_zero_is_no_trouble():
    data = table("x2*max(0, x1 - 3)", 2, rows=40, noise=0.01)
    assert search(data, 0.5).goodness.r2 > 0.9
