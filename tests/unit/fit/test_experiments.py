"""Counts out of a total, repeated measures, errors in x and lognormal errors, beside references."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import least_squares

from askfit import SymbolicRegressor
from askfit.errors import InputError

LOGISTIC = "1/(1 + exp(-(a + b*x)))"


def fit(x, y, settings, **columns):
    return SymbolicRegressor(effort=0.05, **settings).fit(x, y, **columns)


def column(model, field, names="ab"):
    return np.array([getattr(model.params_[name], field) for name in names])


def counts(spread=0.0, rows=24):
    rng = np.random.default_rng(1)
    x, trials = np.linspace(-2, 3, rows), rng.integers(20, 60, rows)
    log_odds = 1.2 * x - 0.5 + spread * rng.standard_normal(rows)
    return x, rng.binomial(trials, 1 / (1 + np.exp(-log_odds))), trials


def glm(x, y, trials):
    family = sm.families.Binomial()
    return sm.GLM(np.column_stack([y, trials - y]), sm.add_constant(x), family=family).fit()


def test_counts_agree_with_a_binomial_glm():
    x, y, trials = counts()
    model = fit(x, y, {"formula": LOGISTIC, "absolute_sigma": True}, trials=trials)
    reference = glm(x, y, trials)
    assert model.errors_ == "binomial"
    np.testing.assert_allclose(column(model, "value"), reference.params, rtol=1e-4)
    np.testing.assert_allclose(column(model, "stderr"), reference.bse, rtol=1e-3)


def test_overdispersed_counts_agree_with_a_quasi_binomial_glm():
    x, y, trials = counts(spread=0.7)
    model, reference = fit(x, y, {"formula": LOGISTIC}, trials=trials), glm(x, y, trials)
    dispersion = reference.pearson_chi2 / reference.df_resid
    assert dispersion > 2
    np.testing.assert_allclose(column(model, "value"), reference.params, rtol=1e-4)
    np.testing.assert_allclose(column(model, "stderr"), reference.bse * dispersion**0.5, rtol=0.25)


def test_single_trials_give_the_fit_of_their_totals():
    x, y, trials = counts(rows=6)
    outcomes = np.concatenate([np.arange(n) < k for k, n in zip(y, trials, strict=True)])
    model = fit(np.repeat(x, trials), outcomes, {"formula": LOGISTIC}, trials=1)
    reference = glm(x, y, trials)
    np.testing.assert_allclose(column(model, "value"), reference.params, rtol=1e-4)
    np.testing.assert_allclose(column(model, "stderr"), reference.bse, rtol=0.02)


def test_a_search_on_counts_finds_a_probability():
    x, y, trials = counts()
    model, grid = fit(x, y, {}, trials=trials), np.linspace(-20, 20, 41)
    np.testing.assert_allclose(model.predict(x), glm(x, y, trials).fittedvalues, atol=0.04)
    low, high = model.interval(grid)
    assert ((low >= 0) & (low <= model.predict(grid)) & (high <= 1)).all()


@pytest.mark.parametrize(
    ("y", "trials"),
    [([1, 2, 3, 11], 10), ([-1, 2, 3, 4], 10), ([0.5, 2.5, 5, 9], 10), ([0, 1, 2, 3], 0)],
)
def test_what_cannot_be_a_count_is_refused(y, trials):
    with pytest.raises(InputError, match="trials"):
        fit([1, 2, 3, 4], y, {"formula": LOGISTIC}, trials=trials)


def growth(subjects=8):
    rng, times = np.random.default_rng(2), np.arange(7.0)
    a, b = rng.normal(5, 1.5, (subjects, 1)), rng.normal(2, 0.4, (subjects, 1))
    y = rng.normal(a + b * times, 0.3)
    lines = np.polyfit(times, y.T, 1)[::-1]  # Each subject's own intercept and slope.
    return np.tile(times, subjects), y.ravel(), np.repeat(np.arange(subjects), 7), lines


def test_subjects_measured_alike_give_the_t_interval_of_their_own_lines():
    x, y, subject, lines = growth()
    model = fit(x, y, {"formula": "a + b*x", "errors": "equal"}, subject=subject)
    low, high = stats.ttest_1samp(lines, 0, axis=1).confidence_interval()
    np.testing.assert_allclose(column(model, "stderr"), stats.sem(lines, axis=1), rtol=1e-6)
    np.testing.assert_allclose([column(model, "low"), column(model, "high")], [low, high], 1e-4)


def test_copies_of_a_subjects_rows_add_no_information():
    x, y, subject, _ = growth()
    once = fit(x, y, {"formula": "a + b*x"}, subject=subject)
    often = fit(*np.tile([x, y], 5), {"formula": "a + b*x"}, subject=np.tile(subject, 5))
    np.testing.assert_allclose(column(often, "stderr"), column(once, "stderr"), rtol=0.05)


def test_groups_of_subjects_are_compared_by_a_t_test_on_their_slopes():
    x, y, subject, lines = growth()
    settings = {"formula": "a + b*x", "errors": "equal", "derive": "d=b[True]-b[False]"}
    model = fit(x, y, settings, subject=subject, groups=subject < 4)
    test, found = stats.ttest_ind(*np.split(lines[1], 2)), model.params_["d"]
    assert found.value / found.stderr == pytest.approx(test.statistic, rel=1e-3)
    assert (
        stats.t.ppf(0.975, 6) <= (found.high - found.value) / found.stderr < stats.t.ppf(0.975, 3)
    )
    assert not model.difference_["differ"]


def test_a_search_does_not_take_subjects_for_structure():
    x, y, subject, lines = growth()
    model = fit(x, y, {}, subject=subject)
    assert len(model.constants_) <= 2 and "from 8 subjects" in model.summary()
    assert model.predict([6], return_std=True)[1] > 0.8 * stats.sem(lines[0] + 6 * lines[1])


def test_one_subject_is_refused():
    x, y, subject, _ = growth()
    with pytest.raises(InputError, match="subject"):
        fit(x, y, {"formula": "a + b*x"}, subject=0 * subject)


@pytest.mark.parametrize("formula", ["a + b*x", "a*exp(b*x)"])
def test_errors_in_x_agree_with_a_fit_of_every_true_x(formula):
    def curve(x, a, b):
        return a + b * x if formula == "a + b*x" else a * np.exp(b * x)

    rng = np.random.default_rng(3)
    true_x, x_sigma, sigma = np.linspace(0, 8, 20), *rng.uniform(0.1, 0.5, (2, 20))
    x, y = rng.normal(true_x, x_sigma), rng.normal(curve(true_x, 9, -0.4), sigma)
    reference = least_squares(
        lambda p: np.append((curve(p[2:], *p[:2]) - y) / sigma, (p[2:] - x) / x_sigma),
        [9, -0.4, *x],
    )
    errors = np.diag(np.linalg.inv(reference.jac.T @ reference.jac))[:2] ** 0.5
    model = fit(x, y, {"formula": formula, "absolute_sigma": True}, sigma=sigma, x_sigma=x_sigma)
    np.testing.assert_allclose(column(model, "value"), reference.x[:2], rtol=1e-3)
    np.testing.assert_allclose(column(model, "stderr"), errors, rtol=0.01)
    np.testing.assert_array_equal(model.x_, np.sort(x))


@pytest.mark.parametrize("settings", [{"formula": "a + b*x"}, {}])
def test_errors_in_x_do_not_flatten_a_line(settings):
    rng = np.random.default_rng(4)
    true_x = rng.uniform(0, 10, 300)
    x, y = rng.normal(true_x, 1.5), rng.normal(1 + 2 * true_x, 0.5)
    assert np.polyfit(x, y, 1)[0] < 1.7
    ends = fit(x, y, settings, sigma=0.5, x_sigma=1.5).predict([2, 8])
    assert np.diff(ends)[0] / 6 == pytest.approx(2, abs=0.15)


def scattered():
    x = np.geomspace(0.1, 100, 30)
    return x, np.random.default_rng(5).lognormal(np.log(3 * x**0.75), 0.7)


def test_lognormal_errors_agree_with_least_squares_on_logarithms():
    (x, y), points = scattered(), np.array([0.5, 40])
    model = fit(x, y, {"formula": "exp(a)*x^b", "errors": "lognormal"})
    reference = sm.OLS(np.log(y), sm.add_constant(np.log(x))).fit()
    np.testing.assert_allclose(column(model, "value"), reference.params, rtol=1e-4)
    np.testing.assert_allclose(column(model, "stderr"), reference.bse, rtol=1e-3)
    band = reference.get_prediction(sm.add_constant(np.log(points))).conf_int(obs=True)
    np.testing.assert_allclose(model.interval(points, kind="prediction"), np.exp(band.T), 0.01)


@pytest.mark.parametrize("settings", [{"law": "power"}, {}])
def test_scatter_by_factors_is_recognised(settings):
    model = fit(*scattered(), settings)
    assert model.errors_ == "lognormal"
    assert model.predict([10])[0] == pytest.approx(3 * 10**0.75, rel=0.3)


def test_lognormal_errors_need_a_positive_y():
    with pytest.raises(InputError, match="above zero"):
        fit([1, 2, 3, 4], [0, 2, 3, 5], {"law": "power", "errors": "lognormal"})


@pytest.mark.parametrize("kind", ["trials", "x_sigma", "lognormal"])
def test_each_group_is_fitted_as_it_would_be_alone(kind):
    x, y, trials = counts()
    settings = {"formula": LOGISTIC if kind == "trials" else "exp(a + b*x)", "errors": "equal"}
    columns = {"trials": {"trials": trials}, "x_sigma": {"x_sigma": np.full(24, 0.2)}}.get(kind, {})
    settings["errors"] = {"trials": None, "x_sigma": "equal"}.get(kind, kind)
    y, is_odd = y if kind == "trials" else y + 1, np.arange(24) % 2 == 1
    together = fit(x, y, settings, groups=is_odd, **columns).group(True)
    alone = fit(x[is_odd], y[is_odd], settings, **{k: v[is_odd] for k, v in columns.items()})
    np.testing.assert_allclose(column(together, "value"), column(alone, "value"), rtol=1e-3)
    np.testing.assert_allclose(column(together, "stderr"), column(alone, "stderr"), rtol=0.25)


def test_errors_in_x_do_not_make_replicates_look_correlated():
    rng, x = np.random.default_rng(0), np.repeat(np.arange(1, 9.0), 6)
    y = 1 + 2 * rng.normal(x, 0.2) + rng.normal(0, 0.3, 48)
    model, plain = (fit(x, y, {"formula": "a + b*x"}, x_sigma=size) for size in (0.2, None))
    np.testing.assert_allclose(column(model, "stderr"), column(plain, "stderr"), rtol=0.25)
    assert not model.notes_


def test_a_death_among_the_controls_needs_a_formula_with_a_background():
    dose, dead = np.array([0, 1, 2, 4, 8, 16, 32]), [2, 2, 4, 9, 14, 18, 20]
    with pytest.raises(InputError, match=r"On row 1, y is 0\.1 where the formula can only be 0"):
        fit(dose, dead, {"law": "2pl"}, trials=20)
    assert len(fit(dose, dead, {"law": "2pl"}, trials=20, where="x > 0").x_) == 6
    for settings in {"law": "4pl"}, {}:
        model = fit(dose, dead, settings, trials=20)
        assert 0.02 < model.predict([0])[0] < 0.2 and not len(model.set_aside_)


def test_a_lognormal_reading_where_the_formula_is_zero_is_refused():
    x = np.arange(10.0)
    y = np.append(0.3, 2 * x[1:] * np.exp(0.2 * np.sin(5 * x[1:])))
    with pytest.raises(InputError, match="lognormal errors rule out"):
        fit(x, y, {"formula": "a*x", "errors": "lognormal"})


def test_a_probability_that_touches_its_ends_keeps_its_band():
    model = fit(np.arange(1, 7), [0, 0, 3, 7, 10, 10], {"formula": "a + b*x"}, trials=10)
    assert np.diff(model.interval([3]), axis=0) > 0.1 and model.params_["b"].stderr > 0.01


@pytest.mark.parametrize("y", [[0, 0, 0, 10, 10, 10], [0, 0, 4, 10, 10, 10]])
def test_separated_counts_give_no_slope_and_no_band(y):
    model = fit(np.arange(1, 7), y, {"formula": LOGISTIC}, trials=10)
    assert "jump between none and all" in " ".join(model.notes_)
    assert not model.params_["b"].high < np.inf and np.isnan(model.interval([3])).all()


def test_percentages_are_not_taken_for_counts():
    y = pd.Series([10, 25, 50, 75, 90], name="dead (%)")
    model = fit([1, 2, 3, 4, 5], y, {"formula": LOGISTIC}, trials=200)
    assert model.predict([3])[0] == pytest.approx(0.5)
    with pytest.raises(ValueError, match="y/trials"):
        model.score([1, 2, 3, 4, 5], y)


def test_subjects_that_scatter_by_factors_get_a_band_that_narrows_with_the_curve():
    rng, times = np.random.default_rng(0), np.linspace(0.5, 12, 8)
    y = 100 * np.exp(-0.4 * times + rng.normal(0, 0.3, (8, 1)) + rng.normal(0, 0.2, (8, 8)))
    subject = np.repeat(np.arange(8), 8)
    model = fit(np.tile(times, 8), y.ravel(), {"law": "decay"}, subject=subject)
    low, high = model.interval([12], kind="prediction")
    assert -0.5 < low < 0.5 and 1.3 < high < 2.5 and not model.notes_
