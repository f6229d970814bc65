"""Laws that moves alone seldom reach, laws under noise, and tables that have no law."""

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone
from sklearn.linear_model import BayesianRidge

from askfit import SymbolicRegressor, srbench
from askfit.dataset import Dataset
from askfit.expr.parser import COMMON_FUNCTIONS, CORPUS, parse
from askfit.expr.program import evaluate
from askfit.expr.tree import apply
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.studies.benchmark.composite_laws import composite_law
from askfit.studies.benchmark.equality import equality
from askfit.studies.benchmark.srbench import law_tables


def tree(text):
    return parse(text, CORPUS._replace(functions=COMMON_FUNCTIONS))


def table(law, variables, noise=0.0, rows=200):
    rng = np.random.default_rng(1)
    X = rng.uniform(1, 4, (rows, variables))
    y = evaluate(tree(law), X)
    return X, rng.normal(y, noise * np.sqrt(np.mean(y**2)))


@pytest.mark.parametrize(
    ("law", "variables"),
    [
        ("1.3*x1**2 - 0.7*sin(x2) + 2.1*exp(-x3) + 0.6*x1/x3 - 1.2*x2*cos(x1 - x3)", 3),
        ("2.3*exp(-0.8*(x1 - 2.2)**2 - 1.4*(x2 - 2.9)**2) + 0.7", 2),
        ("1.7*x3*asin(x1/(x1 + x2))", 3),
        ("x1*exp(-((x2 - x3)/x4)**2/2)/x4", 4),
        ("3.1*log(1 + x2/1.9)*exp(-3.5/x1)", 2),
    ],
)
def test_a_composite_law_is_found(law, variables):
    model = SymbolicRegressor().fit(*table(law, variables))
    wider = np.random.default_rng(0).uniform(0.7, 5, (50, variables))
    np.testing.assert_allclose(model.predict(wider), evaluate(tree(law), wider), 1e-6, 1e-9)


def test_a_short_sum_is_found_over_a_range_in_which_many_terms_look_alike():
    X = np.random.default_rng(1).random((30, 2))
    assert SymbolicRegressor().fit(X, np.sin(X).sum(axis=1)).formula_ == "sin(x1) + sin(x2)"


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("law", ["x1*x2*cos(x3)", "x1*exp(-x2/x3)"])
def test_the_law_is_printed_under_noise(law, noise):
    X, y = table(law, 3, noise)
    model = SymbolicRegressor(effort=0.3).fit(X, y)
    assert model.sympy() == sympy.sympify(law)
    assert all(c["tidied"] and c["low"] < c["free_value"] < c["high"] for c in model.constants_)
    assert bool(model.constants_) == bool(noise)


def test_a_root_is_written_with_its_dimensionless_ratio():
    X = np.random.default_rng(0).uniform([1, 1, 3], [5, 2, 10], (60, 3))
    law = "x1/sqrt(1 - x2**2/x3**2)"
    assert SymbolicRegressor().fit(X, evaluate(tree(law), X)).sympy() == sympy.sympify(law)


@pytest.mark.parametrize("weight", [9.8, 1.04, 6.2])
def test_a_measured_constant_is_not_rounded(weight):
    model = SymbolicRegressor(effort=0.1).fit(*table(f"{weight}*x1*x2", 2, noise=0.03))
    assert model.params_["c1"].value == pytest.approx(weight, 0.01)
    assert not model.params_["c1"].tidied


def test_many_weak_effects_get_ridge_regression_on_all_the_columns():
    rng = np.random.default_rng(0)
    X, slopes = rng.standard_normal((1060, 14)), rng.normal(0, 0.35, 14)
    y = rng.normal(X @ slopes)
    model, reference = SymbolicRegressor(effort=0.1), BayesianRidge()
    scores = [one.fit(X[:60], y[:60]).score(X[60:], y[60:]) for one in (model, reference)]
    assert scores[0] > scores[1] - 0.03 > 0.2
    assert "ridge regression" in model.summary() and "not need" not in model.summary()


def test_a_linear_law_keeps_its_least_squares_slopes():
    model = SymbolicRegressor(effort=0.1).fit(*table("3.3*x1 - 1.7*x2 + 20", 2, noise=0.08))
    assert "ridge" not in model.summary()


def test_a_sum_of_more_columns_than_the_search_takes_is_found():
    X, y = table(" + ".join(f"{1 + i / 7}*x{i}" for i in range(1, 10)), 9, noise=0.001)
    extra = np.random.default_rng(2).uniform(1, 4, (len(X), 4))
    X, y = np.hstack([X, extra]), y + extra.sum(axis=1)
    model = SymbolicRegressor(effort=0.05).fit(X, y)
    assert model.score(X, y) > 0.999 and not model.notes_


@pytest.mark.parametrize("seed", range(2))
def test_a_missed_law_gives_a_short_approximation_that_says_so(seed):
    X, y = table("erf(x1/x2)*asinh(x1 + x2**2)", 2)
    result = fit(Dataset.of(X, y), Options(effort=0.3, seed=seed))
    assert "approximate" in [note.code for note in result.notes] and not result.set_aside
    assert result.chosen.size <= 8 and result.goodness.r2 > 0.999


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_relative_errors_do_not_make_a_curve_near_zero_look_best(seed):
    X = np.random.default_rng(seed).uniform(1, 3, (256, 4))
    y = evaluate(tree("x1*(cos(x2*x3) + x4*cos(x2*x3)**2)"), X)
    assert SymbolicRegressor(effort=0.05).fit(X, y).score(X, y) > 0


def test_an_exact_law_that_the_search_has_multiplied_out_is_not_called_an_approximation():
    law, rng = "x1/((x2 - x3)**2 + (x4 - x5)**2 + (x6 - x7)**2)", np.random.default_rng(0)
    X = 10 ** rng.random((256, 7)) * rng.choice([-1, 1], (256, 7))
    model = SymbolicRegressor().fit(X, evaluate(tree(law), X))
    assert model.sympy() == sympy.sympify(law) and not model.notes_


def test_an_exact_sum_of_power_laws_with_measured_exponents_is_not_called_an_approximation():
    X = np.random.default_rng(0).uniform(1, 5, (200, 3))
    y = 2 * np.prod(X ** [1.37, 0.62, -0.43], 1) + 0.1 * np.prod(X ** [0.79, 0.21, 0.13], 1)
    model = SymbolicRegressor().fit(X, y)
    assert model.predict(X) == pytest.approx(y, 1e-8) and not model.notes_


def test_an_exact_law_keeps_its_smallest_terms():
    law = "1.1*x1 + 2.2*x2 + 0.7*x3 + 1.3*x1*x2 + 1e-4*x1**2 + 2e-4*x2*x3 + 3e-4*x3**3"
    result = fit(Dataset.of(*table(law, 3)), Options(effort=0.3))
    assert result.chosen.size == 7 and not result.notes


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("3.1*x1*sqrt(1 + x2**2/x1**2)", (True, True)),
        ("x1*sqrt(1.0004 + x2**2/x1**2) + 0.2", (True, True)),
        ("sqrt(x1**2 + x2**2)", (False, True)),
        ("x1*sqrt(1.01 + x2**2/x1**2)", (False, False)),
        ("-x1*sqrt(1 + x2**2/x1**2)", (False, False)),
    ],
)
def test_srbenchs_rule(formula, expected):
    law = "3*x1*sqrt(1 + x2**2/x1**2)" if formula.startswith("3.1") else "x1*sqrt(1 + x2**2/x1**2)"
    assert equality(tree(formula), tree(law), table("x1", 2)[0]) == expected


def test_every_template_of_the_generator_gives_a_law_in_all_its_inputs():
    for case in range(40):
        law = composite_law(case, seed=0)
        X, y = law.draw(20, np.random.default_rng(0))
        assert len({node for node in law.tree.walk() if node.op == "var"}) == X.shape[1] > 1
        assert np.ptp(y) > 0


def test_the_entry_for_srbench_writes_the_formula_in_the_columns_names():
    X, y = table("x1*x2**2", 2, rows=20)
    est = clone(srbench.est).fit(X, y)
    assert srbench.model(est) == "x1*x2**2"
    assert srbench.model(est, pd.DataFrame(X, columns=["x2", "E"])) == "E**2*x2"


@pytest.mark.parametrize("seed", range(3))
def test_noise_in_more_columns_than_rows_gives_no_linear_model(seed):
    rng = np.random.default_rng(seed)
    model = SymbolicRegressor(effort=0.05).fit(rng.normal(size=(20, 45)), rng.normal(size=20))
    assert "ridge" not in model.summary()


def test_ridge_regression_has_honest_bands_and_allows_errors_in_x_and_dummies():
    rng = np.random.default_rng(1)
    X = np.hstack([rng.normal(size=(1050, 16)), np.eye(3)[rng.integers(3, size=1050)]])
    y = rng.normal(X @ rng.normal(0, 0.4, 19))
    model = SymbolicRegressor(effort=0.05).fit(X[:50], y[:50], x_sigma=1e-6)
    low, high = model.interval(X[50:], kind="prediction")
    assert "ridge" in model.summary() and np.mean((low < y[50:]) & (y[50:] < high)) > 0.9
    assert np.isfinite(model.to_frame()["stderr"]).all()


def test_a_gain_that_is_measurably_not_one_is_kept():
    x = np.linspace(1, 10, 200)
    y = np.random.default_rng(0).normal(1.00004 * x, 3e-4)
    assert SymbolicRegressor(effort=0.1).fit(x, y).predict([1e5]) == pytest.approx(100004, abs=1)


def test_a_square_is_completed_only_around_a_centre_among_the_data():
    peak, line = "2*exp(-0.8*(x1 - 2.2)**2)*x2", "1.3 + 20.7*x1 - 12.1*x2 + 0.004*x1**2"
    for law in peak, line:
        assert SymbolicRegressor().fit(*table(law, 2)).sympy() == sympy.sympify(law)


def test_ridge_regression_takes_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(530, 1)) + rng.normal(size=(530, 40))
    y = rng.normal(X.mean(axis=1), 0.4)
    model = SymbolicRegressor(effort=0.05).fit(X[:30], y[:30])
    assert model.score(X[30:], y[30:]) > 0.78 and np.isnan(model.interval(X[:1])).all()


def test_srbenchs_rule_allows_for_points_at_which_the_law_is_zero():
    X = np.random.default_rng(0).integers(1, 5, (100, 3)).astype(float)
    assert all(equality(tree("1.002*x1*(x2 - x3)"), tree("x1*(x2 - x3)"), X))


def test_a_correct_spelling_that_rounding_spoils_passes_by_its_values():
    formula, law = tree("x2 - cos(x1 + 1.5707963267949)"), tree("x2 + sin(x1)")
    assert equality(formula, law, table("x1", 2)[0]) == (False, True)


def test_rounding_does_not_hide_a_large_term_with_a_small_weight():
    (law_table,) = law_tables(None, [], composite=1, rows=20, noise=0, seed=0)
    law = law_table.case.law.tree
    assert law_table.score([law])["symbolic"]
    wrong = apply("add", law, tree("0.0004*x1**9"))
    assert equality(wrong, law, law_table.inside).symbolic
    assert not law_table.score([wrong])["symbolic"]
