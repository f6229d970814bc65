"""These tests run whole fits on tables with outliers, unequal errors, rounding and replicates."""

import numpy as np
import pytest
from scipy.optimize import minimize

from askfit import SymbolicRegressor
from askfit.dataset import Dataset
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.fit.parametric.formula import read_user_formula

X = np.linspace(1, 30, 30)
DRAWS = np.random.default_rng(4).standard_normal(30)
DECAY = 500 * np.exp(-0.15 * X)


def fitted(y, x=X, formula=None, **options):
    formula = formula and read_user_formula(formula)
    return fit(Dataset.of(x, y), Options(formula, effort=0.3, **options))


def codes(result):
    return {note.code for note in result.notes}


@pytest.mark.parametrize("row", [0, 11, 29])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_typo_is_excluded_and_adds_no_term(row, noise):
    y = 2 * X + 7 + noise * DRAWS
    y[row] *= 10
    result = fitted(y)
    assert (result.chosen.form, result.set_aside) == ("C*x+C", [row + 1])
    assert f"row {row + 1} " in result.notes[0].text and len(result.data) == 29


def test_a_typo_is_found_among_thousands_of_rows():
    x = np.linspace(1, 30, 5000)
    y = 2 * x + 7 + np.random.default_rng(0).normal(0, 0.2, 5000)
    y[1234] *= 10
    assert fitted(y, x).set_aside == [1235]


@pytest.mark.parametrize("robust", [False, True])
def test_a_peak_of_three_points_is_kept(robust):
    result = fitted(5 + 9 * np.exp(-(((X - 14) / 0.9) ** 2)) + 0.2 * DRAWS, robust=robust)
    assert not result.set_aside and result.chosen.predict(np.array([[14.0]])) > 12


@pytest.mark.parametrize("formula", [None, "a*exp(-k*x)"])
def test_a_robust_fit_is_that_of_the_other_rows(formula):
    y, outliers = DECAY + 4 * DRAWS, [3, 9, 17, 18, 25]
    clean = fitted(np.delete(y, outliers), np.delete(X, outliers), formula)
    y[outliers] += [300, -90, 150, -200, 70]
    result = fitted(y, formula=formula, robust=True)
    assert result.set_aside == [row + 1 for row in outliers]
    np.testing.assert_allclose(
        result.chosen.predict(X[:, None]), clean.chosen.predict(X[:, None]), 1e-3
    )


def test_a_formula_excludes_a_lone_outlier_unless_the_errors_are_stated():
    y = DECAY + 4 * DRAWS + 200 * (X == 20)
    assert fitted(y, formula="a*exp(-k*x)").set_aside == [20]
    stated = fitted(y, formula="a*exp(-k*x)", errors="equal")
    assert len(stated.data) == 30
    assert "row 20 " in stated.notes[0].text and "--robust" in stated.notes[0].text
    assert not fitted(DECAY + DRAWS, formula="a*exp(-k*x)").notes


@pytest.mark.parametrize(
    ("errors", "y"),
    [
        ("equal", DECAY + DRAWS),
        ("relative", DECAY * (1 + 0.05 * DRAWS)),
        ("poisson", np.random.default_rng(0).poisson(DECAY).astype(float)),
    ],
)
def test_the_search_selects_the_true_error_model_unless_one_is_stated(errors, y):
    result = fitted(y)
    assert (result.to_json()["errors"], result.chosen.form) == (errors, "C*exp(C*x)")
    assert (f"{errors}_noise" in codes(result)) == (errors != "equal")
    assert fitted(y, errors="equal").data.noise.kind == "equal"


def test_a_zero_does_not_switch_relative_errors_off():
    x = np.append(0, np.geomspace(0.1, 200, 29))
    result = fitted(0.7 * x**1.8 * (1 + 0.04 * DRAWS), x)
    assert (result.data.noise.kind, result.chosen.form) == ("relative", "C*pow(x)")
    assert len(result.data) == 30


@pytest.mark.parametrize(
    ("errors", "deviance"),
    [("poisson", lambda y, f: f - y * np.log(f)), ("relative", lambda y, f: y / f + np.log(f))],
)
def test_reweighting_reaches_the_maximum_of_the_likelihood(errors, deviance):
    y = np.random.default_rng(1).poisson(DECAY / 8) + 2.0 * (errors == "relative")
    constants = fitted(y, formula="a*exp(-k*x)", errors=errors).chosen.constants
    best = minimize(
        lambda c: deviance(y, np.exp(c[0] - c[1] * X)).sum(),
        [4, 0.1],
        method="Nelder-Mead",
        tol=1e-12,
    ).x
    assert [c.value for c in constants] == pytest.approx([np.exp(best[0]), best[1]], rel=1e-5)
    assert errors == "relative" or (y == 0).any()


@pytest.mark.parametrize(
    ("options", "sigma", "message"),
    [
        ({"errors": "poisson"}, None, "row 2 has a y below zero"),
        ({"errors": "equal"}, np.ones(3), "not both"),
        ({"errors": "huge"}, None, "equal, relative, combined, poisson or lognormal"),
    ],
)
def test_impossible_errors_are_refused(options, sigma, message):
    with pytest.raises(ValueError, match=message):
        fit(Dataset.of(X[:3], np.array([1.0, -1, 2]), sigma), Options(**options))


@pytest.mark.parametrize("step", [1, 0.5, 0.1])
def test_the_search_does_not_fit_the_steps_that_rounding_leaves(step):
    x = np.arange(120.0)
    result = fitted(step * np.round(0.17 * x + 40.3), x)
    assert result.chosen.form == "C*x+C" and not codes(result) - {"rivals"}


def test_replicates_show_lack_of_fit_in_place_of_a_pattern():
    x = np.repeat(np.arange(1.0, 7), 5)
    assert not fitted(3 * x + 0.3 * DRAWS, x, "a*x+b").notes
    assert codes(fitted(3 * x + 0.2 * x**2 + 0.3 * DRAWS, x, "a*x+b")) == {"lack_of_fit"}


def test_pure_noise_gives_a_constant():
    result = fitted(np.random.default_rng(5).gamma(2, size=30))
    assert (result.chosen.form, result.data.noise.kind) == ("C", "equal")
    assert "constant" in codes(result)


@pytest.mark.parametrize("formula", [None, "a*x+b"])
@pytest.mark.parametrize(("levels", "count"), [(1000, 200), (1000, 100), (10, 40)])
def test_many_outliers_on_one_side_are_all_excluded(formula, levels, count):
    rng = np.random.default_rng(0)
    x = np.linspace(1, 10, levels).repeat(1000 // levels)
    y, rows = 2 * x + 1 + rng.normal(0, 0.1, 1000), rng.choice(1000, count, replace=False)
    y[rows] += 30
    assert fitted(y, x, formula, robust=True).set_aside == sorted(rows + 1)


def test_a_typo_among_six_rows_is_excluded():
    assert fitted(np.array([3, 5, 7, 90, 11, 13.0]), X[:6]).set_aside == [4]


@pytest.mark.parametrize("seed", [0, 3, 4])
def test_low_counts_get_poisson_errors_and_have_no_outliers(seed):
    x = np.linspace(0, 10, 40)
    result = fitted(np.random.default_rng(seed).poisson(5 * np.exp(-x / 2)).astype(float), x)
    assert (result.set_aside, result.data.noise.kind) == ([], "poisson")


def test_a_peak_with_one_clear_shoulder_is_not_an_outlier():
    y = 2 * X + 7 + 0.2 * DRAWS
    y[13:16] += [0.2, 4, 1]
    assert not fitted(y).set_aside


def test_a_blank_where_the_curve_must_vanish_does_not_favour_an_offset():
    x = np.array([0, 0.5, 1, 2, 4, 8, 16, 32, 64, 128])
    y = 10 * x / (15 + x) * np.random.default_rng(0).normal(1, 0.05, 10)
    y[0] = 0.05
    model = SymbolicRegressor(formula=["V*x/(K+x)", "V*x/(K+x)+b"], errors="relative").fit(x, y)
    assert set(model.params_) == {"V", "K"}
