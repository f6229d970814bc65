"""These tests check intervals, bands, bounds and groups against SciPy and textbook formulas."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.expr.program import evaluate
from askfit.fit.comparing import compare
from askfit.fit.fitting import fit
from askfit.fit.groups.fitting import fit_groups
from askfit.fit.intervals.curve import Curve
from askfit.fit.intervals.inverse import predict_inverse
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, read_user_formula
from askfit.fit.parametric.laws import LAWS, find_law

X = np.array([0.3, 0.6, 1, 1.5, 2.5, 4, 6, 9])
DRAWS = np.random.default_rng(3).standard_normal((2, 8))
Y = 10 * X / (4 + X) + 0.4 * DRAWS[0]
TIGHT = {"xtol": 1e-14, "ftol": 1e-14}


def saturation(x, V, K):
    return V * x / (K + x)


def options(text="V*x/(K+x)", **constraints):
    return Options(read_user_formula(text), Constraints(**constraints), effort=0.02, errors="equal")


def fitted(text="V*x/(K+x)", y=Y, sigma=None, **constraints):
    stated = {} if sigma is None else {"errors": None, "absolute_sigma": True}
    return fit(Dataset.of(X, y, sigma), replace(options(text, **constraints), **stated))


@pytest.mark.parametrize("sigma", [None, 0.2 + 0.05 * X])
def test_constants_covariance_and_bands_are_scipys(sigma):
    result, has_sigmas = fitted(sigma=sigma), sigma is not None
    values, covariance = optimize.curve_fit(
        saturation, X, Y, sigma=sigma, absolute_sigma=has_sigmas, **TIGHT
    )
    np.testing.assert_allclose(result.chosen.values, values, 1e-6)
    np.testing.assert_allclose(result.chosen.covariance, covariance, 1e-4)
    x, (V, K) = np.array([0.1, 5, 30]), values
    gradient = np.array([x / (K + x), -V * x / (K + x) ** 2])
    stderr = np.sqrt(np.einsum("ip,ij,jp->p", gradient, covariance, gradient))
    factor = (stats.norm() if has_sigmas else stats.t(6)).ppf(0.95)
    band = result.curve.predict(x[:, None], 0.9)
    np.testing.assert_allclose(
        [band.stderr, band.high - band.y, band.y - band.low],
        np.outer([1, factor, factor], stderr),
        1e-4,
    )
    noise = np.interp(x, X, sigma) if has_sigmas else np.sqrt(result.chosen.rss / 6)
    new = result.curve.predict(x[:, None], kind="prediction")
    np.testing.assert_allclose(new.stderr, np.hypot(stderr, noise), 1e-4)


def test_goodness_of_fit_follows_the_textbook_formulas():
    result = fitted()
    rss, record = result.chosen.rss, result.to_json()
    assert record["r2"] == pytest.approx(1 - rss / (8 * Y.var())) and record["dof"] == 6
    assert record["residual_sd"] == pytest.approx(np.sqrt(rss / 6))
    assert record["aicc"] == pytest.approx(8 * np.log(rss / 8) + 6 + 24 / 4)


def test_an_interval_ends_where_the_profile_does():
    result = fitted().deriving(["efficiency=V/K", "twice=2*efficiency"])
    limit = result.chosen.rss * (1 + stats.t(6).ppf(0.975) ** 2 / 6)

    def min_rss(curve):
        return 2 * optimize.least_squares(lambda v: curve(v[0]) - Y, [5.0], **TIGHT).cost

    K, (ratio, twice) = result.chosen.constants[1], result.derived
    assert K.high - K.value > 1.3 * (K.value - K.low)
    for end in (K.low, K.high):
        assert min_rss(lambda V, end=end: saturation(X, V, end)) == pytest.approx(limit, 1e-3)
    for end in (ratio.low, ratio.high):
        assert min_rss(lambda K, end=end: saturation(X, end * K, K)) == pytest.approx(limit, 1e-3)
    assert (twice.stderr, twice.high) == pytest.approx((2 * ratio.stderr, 2 * ratio.high), 1e-3)


def test_a_lines_interval_is_students():
    slope, expected = fitted("a*x+b").chosen.constants[0], stats.linregress(X, Y)
    half = stats.t(6).ppf(0.975) * expected.stderr
    assert (slope.low, slope.high) == pytest.approx(
        (expected.slope - half, expected.slope + half), 1e-5
    )


def test_data_that_never_level_off_leave_an_interval_open():
    record = fitted(y=10 * X / (25 + X) + 0.08 * DRAWS[0]).to_json()["constants"][1]
    assert record["high"] is None and 0 < record["low"] < record["value"]


@pytest.mark.parametrize(
    "bounds", [{"K": (None, 2)}, {"V": (13, 20)}, {"V": (0, None), "K": (7, 9)}]
)
def test_bounds_give_scipys_fit(bounds):
    result = fitted(bounds=bounds)
    limits = np.array([Constraints(bounds=bounds).limits(name) for name in "VK"]).T
    values, _ = optimize.curve_fit(
        saturation, X, Y, np.clip([10, 4], *limits), bounds=limits, **TIGHT
    )
    np.testing.assert_allclose(result.chosen.values, values, 1e-5)
    assert "at_bound" in [note.code for note in result.notes]
    for constant, low, high in zip(result.chosen.constants, *limits, strict=True):
        assert low <= constant.low < constant.high <= high


def test_a_fixed_constant_is_as_if_it_were_typed():
    fixed, typed = fitted("V*x**n/(K+x**n)", fixed={"n": 1}), fitted()
    assert fixed.chosen.dof == 6 and fixed.chosen.constants[1][1:3] == (1, 0)
    for ours, theirs in zip(fixed.chosen.constants[::2], typed.chosen.constants, strict=True):
        assert ours[1:-1] == pytest.approx(theirs[1:-1], 1e-3)


@pytest.mark.parametrize(
    ("constraints", "words"),
    [
        ({"bounds": {"K": (3, 1)}}, "below its upper"),
        ({"bounds": {"Q": (0, 1)}}, "no constant Q"),
        ({"bounds": {"K": 3}}, "two numbers"),
        ({"bounds": {"K": (0, 1)}, "fixed": {"K": 2}}, "outside its bounds"),
    ],
)
def test_impossible_constraints_are_refused(constraints, words):
    with pytest.raises(InputError, match=words):
        fitted(**constraints)


def test_inverse_prediction_on_a_line_gives_fiellers_interval():
    curve = fitted("a*x+b").curve
    (solution,) = predict_inverse(curve, 4.0, 0.95, "prediction")
    line, t = stats.linregress(X, Y), stats.t(6).ppf(0.975)
    for x in (solution.low, solution.high):
        sd = line.stderr * np.sqrt(8 * X.var() * (1 + 1 / 8) + (x - X.mean()) ** 2)
        assert abs(line.intercept + line.slope * x - 4) == pytest.approx(t * sd, 1e-6)
    assert solution.x == pytest.approx((4 - line.intercept) / line.slope)


def test_a_curve_is_not_followed_through_its_pole_and_a_peak_has_two_sides():
    assert predict_inverse(fitted().curve, 50, 0.95, "confidence") == []
    peak = fitted("a*exp(-(x-m)**2/w)", 5 * np.exp(-((X - 3) ** 2) / 4) + 0.01 * DRAWS[0]).curve
    assert [r.x for r in predict_inverse(peak, 5 / np.e, 0.95, "confidence")] == pytest.approx(
        [1, 5], 0.02
    )


def test_a_searched_band_widens_beyond_the_data_where_formulas_disagree():
    result = fit(Dataset.of(X, 10 * X / (4 + X) + 0.1 * DRAWS[0]), Options(effort=0.5))
    points = np.array([[3.0], [30]])
    near, far = result.curve.predict(points).stderr / Curve.of(result.chosen).predict(points).stderr
    assert near < 2 < far


def test_a_rounded_exponent_keeps_its_error():
    x = np.linspace(1, 9, 20)
    result = fit(
        Dataset.of(x, x ** (1 / 3) + 0.002 * np.random.default_rng(0).standard_normal(20)),
        Options(effort=0.3),
    )
    exponent = result.chosen.constants[-1]
    assert exponent.tidied and exponent.high - exponent.low > 4 * exponent.stderr
    assert result.chosen.covariance[-1, -1] == pytest.approx(exponent.stderr**2)


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.name)
def test_every_law_fits_its_own_curve_without_starting_values(law):
    formula, rng = law.read(), np.random.default_rng(0)
    values = np.array([2.9, 1.3, 0.7, 1.9, 1.1][: len(formula.names)])
    points = rng.uniform(0.1, 6, (40, len(law.inputs)))
    data = Dataset.of(points, evaluate(formula.template, points, values))
    assert fit(data, Options(formula, effort=0.2)).goodness.r2 > 1 - 1e-9


def test_a_searched_law_is_named_and_its_constants_can_be_derived_from():
    x = np.linspace(0, 10, 20)
    y = 7 * np.exp(-0.4 * x) + 0.01 * np.random.default_rng(0).standard_normal(20)
    result = fit(Dataset.of(x, y), Options(effort=0.2)).deriving(["half_life=log(2)/k"])
    assert (result.law.name, result.law.model.names) == ("decay", ["A", "k"])
    assert result.derived[0].value == pytest.approx(np.log(2) / 0.4, 0.01)
    with pytest.raises(InputError, match="Did you mean michaelis-menten"):
        find_law("Michaelis Mentin", 1)


def test_a_ban_holds_in_one_variable():
    x = np.linspace(0, 6, 20)
    result = fit(Dataset.of(x, np.exp(-x) + np.sin(x)), Options(effort=0.1, without=["exp", "COS"]))
    assert not {n.op for m in result.candidates for n in m.tree.walk()} & {"exp", "sin", "cos"}


def test_formulas_and_the_search_are_ranked_by_aicc():
    data, formulas = Dataset.of(X, Y), [read_user_formula("a*x"), find_law("mm", 1).read()]
    ranking = compare(fit, data, Options(effort=0.1), formulas, with_search=True)
    assert ranking[0].name == "michaelis-menten"
    assert sum(entry.weight for entry in ranking) == pytest.approx(1)
    (line,) = (entry for entry in ranking if entry.name == "a*x")
    assert 2 * line.nats == pytest.approx(fitted("a*x").goodness.aicc - fitted().goodness.aicc)


Y2 = 6 * X / (4 + X) + 0.1 * DRAWS[1]
BOTH = Dataset.of(np.r_[X, X], np.r_[Y, Y2], groups=np.array(["a"] * 8 + ["b c"] * 8, object))


def test_a_shared_fit_is_scipys():
    result = fit_groups(BOTH, options(), ["K"]).deriving(["ratio=V[b c]/V[a]"])

    def both(_, Va, Vb, K):
        return np.r_[saturation(X, Va, K), saturation(X, Vb, K)]

    values, covariance = optimize.curve_fit(both, None, np.r_[Y, Y2], [9, 6, 4], **TIGHT)
    assert result.joint.names == ["V[a]", "V[b c]", "K"]
    np.testing.assert_allclose(result.joint.values, values, 1e-6)
    np.testing.assert_allclose(result.joint.covariance, covariance, 1e-4)
    assert result.derived[0].value == pytest.approx(values[1] / values[0], 1e-6)
    gradient = np.array([0, 1 / 2, -values[1] / (4 * values[2])])  # of the second curve, at x = K
    stderr = result.groups[1].curve.predict(values[None, 2:]).stderr
    assert stderr == pytest.approx(np.sqrt(gradient @ covariance @ gradient), 1e-4)
    pooled, rss = fit(replace(BOTH, groups=None), options()).chosen.rss, result.joint.rss
    assert result.difference.p == pytest.approx(
        stats.f(1, 13).sf((pooled - rss) / (rss / 13)), 1e-4
    )


def test_with_nothing_shared_each_group_is_its_own_fit():
    result = fit_groups(BOTH, options()).deriving(["again=K[b c]"])
    alone = fitted(y=Y2).chosen.constants[1]
    assert result.joint.constants[3][1:-1] == pytest.approx(alone[1:-1], 1e-3)
    assert result.derived[0][1:-1] == pytest.approx(alone[1:-1], 1e-3)


def test_groups_that_are_alike_are_not_said_to_differ():
    same = Dataset.of(np.r_[X, X], np.r_[Y, Y + 0.1 * DRAWS[1]], groups=np.repeat(["a", "b"], 8))
    assert fit_groups(same, options()).difference.p > 0.5


def test_a_small_noisy_group_does_not_seem_to_differ_from_a_large_quiet_one():
    x, groups = np.r_[np.linspace(0, 5, 30), np.linspace(0, 5, 6)], np.repeat(["a", "b"], [30, 6])
    draws = np.random.default_rng(0).standard_normal((30, 36)) * np.repeat([0.2, 1], [30, 6])
    fits = (fit_groups(Dataset.of(x, x + d, groups=groups), options("a*x+b")) for d in draws)
    assert sum(one.difference.p < 0.05 for one in fits) <= 4


def test_an_interval_from_weak_data_ends_where_the_profile_does():
    x = np.linspace(0.2, 2, 8)
    checked = 0
    for draws in np.random.default_rng(0).standard_normal((8, 8)):
        y = saturation(x, 10, 6) + 0.2 * draws
        model = fit(Dataset.of(x, y), options(bounds={"K": (0, None)})).chosen
        shape = x / (model.constants[1].low + x)
        rss = y @ y - (y @ shape) ** 2 / (shape @ shape)
        if model.values[1] < 100:
            assert rss == pytest.approx(model.rss * (1 + stats.t(6).ppf(0.975) ** 2 / 6), 0.01)
            checked += 1
    assert checked >= 4


def test_few_counts_get_the_interval_of_their_deviance():
    data = Dataset.of(np.arange(5.0), np.array([1.0, 0, 2, 0, 1]))
    result = fit(data, replace(options("a+0*x"), errors="poisson"))
    (mean,) = result.chosen.constants
    for end in (mean.low, mean.high):
        assert 2 * (4 * np.log(0.8 / end) - 4 + 5 * end) == pytest.approx(3.84, 0.01)
    assert result.curve.predict(np.ones((1, 1)), kind="prediction").low == 0


def test_a_band_is_unbounded_where_the_data_say_nothing_but_not_for_a_redundant_constant():
    x = np.repeat([1.0, 2], 4)
    curve = fit(Dataset.of(x, x + 0.1 * DRAWS[0]), options("a*x**2+b*x+c")).curve
    at_data, beyond = curve.predict(np.array([[2.0], [5]])).stderr
    assert at_data < 0.2 and beyond > 1e6
    assert fitted("a*b*x").curve.predict(X[:, None]).stderr == pytest.approx(
        fitted("a*x").curve.predict(X[:, None]).stderr * np.sqrt(7 / 6), 1e-3
    )
