"""These tests check what a whole fit concludes when the user states no error model."""

import json
import warnings

import numpy as np
import pytest
from scipy.signal import lfilter

import askfit
from askfit.dataset import Column, Dataset
from askfit.expr.program import evaluate
from askfit.fit.comparing import compare
from askfit.fit.fitting import fit
from askfit.fit.groups.fitting import fit_groups
from askfit.fit.intervals.posterior import FILE_ORDER, CorrelationGrid, Ordering
from askfit.fit.intervals.saved import curve_from_json
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, read_user_formula
from askfit.fit.parametric.laws import find_law
from askfit.fit.postprocessing.candidates import correlation_evidence
from askfit.fit.postprocessing.poles import has_unseen_pole
from askfit.fit.result import warnings_among

X = np.linspace(0.5, 20, 60)
DECAY = 900 * np.exp(-0.25 * X)


def draws(count, seed=0, correlation=0.0):
    innovations = np.random.default_rng(seed).standard_normal(count)
    innovations[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], innovations)


def options(text, **changes):
    formula = read_user_formula(text) if "*" in text else find_law(text, 1).read()
    return Options(formula, effort=0.05, **changes)


def fitted(text, x, y, sigma=None, **changes):
    return fit(Dataset.of(x, y, sigma), options(text, **changes))


def searched(x, y):
    return fit(Dataset.of(x, y), Options(effort=0.3))


def codes(result):
    return {note.code for note in result.notes}


def saved(result):
    return curve_from_json(json.loads(json.dumps(result.to_json(), allow_nan=False)))


def grouped(x, ys):
    labels = np.repeat([f"g{number}" for number in range(len(ys))], len(x))
    return Dataset.of(np.tile(x, len(ys)), np.concatenate(ys), groups=labels)


NOISY = {
    "equal": lambda seed: DECAY + 3 * draws(60, seed),
    "relative": lambda seed: DECAY * (1 + 0.05 * draws(60, seed)),
    "combined": lambda seed: DECAY + np.hypot(5, 0.1 * DECAY) * draws(60, seed),
    "poisson": lambda seed: np.random.default_rng(seed).poisson(DECAY).astype(float),
}


@pytest.mark.parametrize("errors", NOISY)
def test_a_formula_groups_and_a_comparison_select_the_error_model_and_say_so(errors):
    data, expected = Dataset.of(X, NOISY[errors](1)), {f"{errors}_noise"} - {"equal_noise"}
    formulas = [find_law(name, 1).read() for name in ("linear", "decay")]
    ranking = compare(fit, data, Options(effort=0.05), formulas, with_search=False)
    groups = fit_groups(grouped(X, [NOISY[errors](1), NOISY[errors](2)]), options("decay"))
    for result in (fit(data, options("decay")), ranking[0].result, groups):
        assert (result.data.noise.kind, codes(result)) == (errors, expected)
    assert ranking[1].result.data.noise.kind == errors


def test_a_blank_reading_does_not_take_all_the_weight():
    x = np.linspace(0, 100, 41)
    y = np.where(x, 3 * x + 0.5 + np.hypot(2, 0.2 * x) * draws(41), 0.0)
    intercept = fitted("linear", x, y).chosen.constants[1]
    assert intercept.low < 0.5 < intercept.high and intercept.stderr > 0.5


@pytest.mark.parametrize("column", [Column("length (mm)"), Column("d_mm"), Column("h", "cm")])
def test_whole_numbers_with_a_unit_are_not_counts(column):
    data = Dataset.of(X, NOISY["poisson"](1), y_column=column)
    assert fit(data, options("decay")).data.noise.kind != "poisson"


def test_whole_numbers_that_scatter_less_than_counts_are_not_counts():
    y = np.round(20 + 9 * X + 0.2 * np.sqrt(20 + 9 * X) * draws(60))
    assert fitted("linear", X, y).data.noise.kind != "poisson"


@pytest.mark.parametrize("ordering", [Ordering(0), Ordering(FILE_ORDER), Ordering(FILE_ORDER, 4)])
def test_whitening_agrees_with_the_dense_covariance(ordering):
    rng = np.random.default_rng(0)
    labels = np.repeat(["a", "b"], 12)
    data = Dataset.of(rng.integers(7, size=24).astype(float), draws(24), groups=labels)
    clusters, groups = ordering.clusters(data)
    members = np.eye(len(groups))[clusters] / np.sqrt(np.bincount(clusters))
    lags = np.abs(np.subtract.outer(*[np.arange(len(groups))] * 2))
    between = 3 * 0.6**lags * np.equal.outer(groups, groups)
    dense = np.eye(24) + members @ (between - np.eye(len(groups))) @ members.T
    columns = rng.standard_normal((24, 3))
    grid = CorrelationGrid(ordering, np.array([0.6]), np.array([3.0]))
    products, log_determinant = grid.whiten(data, columns[None])
    np.testing.assert_allclose(products[0, 0], columns.T @ np.linalg.solve(dense, columns))
    assert log_determinant[0] == pytest.approx(np.linalg.slogdet(dense)[1])


def test_whitening_agrees_with_the_dense_covariance_of_ar2():
    rho, partial, correlations = 0.8, -0.3, [1, 0.8]
    while len(correlations) < 12:
        correlations.append(rho * (1 - partial) * correlations[-1] + partial * correlations[-2])
    dense = np.array(correlations)[np.abs(np.subtract.outer(*[np.arange(12)] * 2))]
    columns = np.random.default_rng(0).standard_normal((12, 3))
    grid = CorrelationGrid(Ordering(0), np.array([rho]), np.ones(1), np.array([partial]))
    products, log_determinant = grid.whiten(Dataset.of(np.arange(12.0), draws(12)), columns[None])
    np.testing.assert_allclose(products[0, 0], columns.T @ np.linalg.solve(dense, columns))
    assert log_determinant[0] == pytest.approx(np.linalg.slogdet(dense)[1])


@pytest.mark.parametrize("shuffled", [False, True])
def test_correlated_errors_widen_the_intervals_and_the_band_as_theory_says(shuffled):
    x = np.linspace(0, 10, 400)
    order = np.random.default_rng(0).permutation(400) if shuffled else np.arange(400)
    x, y = x[order], (2 * x + 1 + draws(400, 1, 0.8))[order]
    result, plain = fitted("linear", x, y), fitted("linear", x, y, errors="equal")
    growth = result.chosen.constants[0].stderr / plain.chosen.constants[0].stderr
    assert 2 < growth < 4  # The square root of (1 + 0.8)/(1 - 0.8) is 3.
    bands = [saved(one).predict(np.array([[5.0]])).stderr[0] for one in (result, plain)]
    assert 2 < bands[0] / bands[1] < 4
    assert "pattern" in codes(result) and "badly" not in " ".join(n.text for n in result.notes)


@pytest.mark.parametrize("within_replicates", [False, True])
def test_sorting_a_file_by_y_does_not_widen_the_intervals(within_replicates):
    x = np.repeat(np.arange(6.0), 15)
    y = 0.3 * x + draws(90)
    order = np.lexsort([y, x * within_replicates])
    fits = fitted("linear", x[order], y[order]), fitted("linear", x, y)
    errors = [result.chosen.constants[0].stderr for result in fits]
    assert errors[0] == pytest.approx(errors[1], rel=0.1)


def test_subjects_that_follow_each_other_in_the_file_widen_the_intervals():
    x = np.tile(np.arange(8.0), 12)
    y = 2 * x + np.repeat(3 * draws(12), 8) + 0.5 * draws(96, 1)
    result = fitted("linear", x, y)
    mean = result.curve.predict(np.array([[3.5]])).stderr[0]
    assert mean > 0.7 * np.std(3 * draws(12), ddof=1) / np.sqrt(12)
    assert "in the order of the rows" in result.notes[0].text


def test_independent_errors_cost_little_width_and_raise_no_warning():
    ratios, warned = [], 0
    for seed in range(40):
        x, y = X[::3], 2 * X[::3] + 7 + draws(20, seed)
        result, plain = fitted("linear", x, y), fitted("linear", x, y, errors="equal")
        ratios.append(result.chosen.constants[0].stderr / plain.chosen.constants[0].stderr)
        warned += bool(warnings_among(result.notes))
    assert np.median(ratios) < 1.15 and warned <= 1


@pytest.mark.parametrize("seed", range(3))
def test_the_search_does_not_describe_a_drift_with_waves(seed):
    x = np.linspace(0, 10, 120)
    assert searched(x, 3 * x + 10 + draws(120, seed, 0.9)).chosen.size <= 2


@pytest.mark.parametrize(
    ("measure", "x", "groups"),
    [
        (lambda x, seed: 2 * x + 3 + draws(len(x), seed, 0.8), X, 2),
        (lambda x, seed: (2 * x + 1) * (1 + 0.05 * draws(len(x), seed)), X[::3], 2),
        (lambda x, seed: 2 * x + 3 + draws(len(x), seed), X[::12], 12),
    ],
    ids=["correlated", "relative", "many small"],
)
def test_identical_groups_seldom_differ_and_shifted_ones_do(measure, x, groups):
    differ = 0
    for table in range(20):
        ys = [measure(x, table * groups + group) for group in range(groups)]
        differ += fit_groups(grouped(x, ys), options("linear")).difference.p < 0.05
    assert differ <= 3
    ys[0] = 1.5 * ys[0]
    assert fit_groups(grouped(x, ys), options("linear")).difference.p < 0.01


def test_replicates_belong_to_one_group_when_constants_are_shared():
    x = np.repeat([1.0, 2, 4, 8, 16], 4)
    ys = [top * x / (3 + x) + 0.1 * draws(20, top) for top in (5, 9)]
    assert not fit_groups(grouped(x, ys), options("michaelis-menten"), ["Km"]).notes
    assert "lack_of_fit" in codes(fit_groups(grouped(x, ys), options("linear"), ["slope"]))


def test_sigmas_are_scaled_up_but_never_down_unless_they_are_absolute():
    y, sigma = 2 * X + draws(60, 1), np.ones(60)
    plain = fitted("linear", X, y, errors="equal").chosen.constants[0].stderr

    def error(factor, **changes):
        return fitted("linear", X, y, factor * sigma, **changes).chosen.constants[0].stderr

    assert plain <= error(0.2) < 1.15 * plain
    assert error(5) >= error(5, absolute_sigma=True) > 4 * plain
    assert error(0.2, absolute_sigma=True) == pytest.approx(error(5, absolute_sigma=True) / 25)
    assert "scaled up by" in fitted("linear", X, y, 0.2 * sigma).notes[0].text


def test_prediction_intervals_follow_the_sigmas():
    sigma = 0.1 + 0.1 * X
    result = fitted("linear", X, 2 * X + 0.7 * sigma * draws(60), sigma)
    band = saved(result).predict(np.array([[4.0], [19.0]]), kind="prediction")
    assert band.stderr == pytest.approx([0.5, 2.0], rel=0.05)


@pytest.mark.parametrize("exponent", [0.51, 1.015, 2.03])
def test_a_rounded_exponent_narrows_no_interval(exponent):
    x = np.linspace(2, 12, 20)
    y = 3 * x**exponent + 0.03 * np.std(3 * x**exponent) * draws(20, 2)
    weight, power = searched(x, y).chosen.constants
    free = fitted("power", x, y).chosen.constants
    assert power.tidied and power.value == round(2 * exponent) / 2
    assert [weight.free_value, power.free_value] == pytest.approx([c.value for c in free], 1e-4)
    for ours, theirs in zip((weight, power), free, strict=True):
        assert ours.stderr == pytest.approx(theirs.stderr, 1e-2)
        assert ours.low <= theirs.low + 0.01 * ours.stderr and ours.low <= ours.value <= ours.high


@pytest.mark.parametrize("formula", ["a+b*step(x-c)", None])
def test_a_band_spans_both_levels_where_a_jump_may_lie(formula):
    x = np.arange(0.0, 48, 2)
    y = 1 + 6 * (x > 21) + 0.1 * draws(24)
    band = saved(fitted(formula, x, y) if formula else searched(x, y))
    _, _, low, high = band.predict(np.array([[19.0], [20.2], [21.8], [23.0]]))
    assert (low < [1, 1, 1, 7]).all() and (high > [1, 7, 7, 7]).all()
    assert (high - low)[[0, 3]].max() < 1


def test_the_position_of_a_faint_jump_is_uncertain_beyond_its_gap():
    y = 1.0 * (X > 10) + draws(60)
    position = fitted("a+b*step(x-c)", X, y).chosen.constants[2]
    assert position.low < 10 < position.high and position.high - position.low > 4 * (X[1] - X[0])


def test_a_band_respects_bounds():
    y = DECAY + 30 * draws(60, 3)
    far, constraints = np.array([[80.0]]), Constraints(bounds={"plateau": (0, None)})
    assert fitted("decay-to-plateau", X, y).curve.predict(far).low < -5
    bounded = saved(fitted("decay-to-plateau", X, y, known=constraints)).predict(far)
    assert bounded.low >= 0 and bounded.high > 5


@pytest.mark.parametrize(
    ("law", "values"),
    [
        ("4pl", [0.5, 8, 6, -2]),
        ("5pl", [0.5, 8, 6, -2, 1.5]),
        ("boltzmann", [1, 7, 9, -2]),
        ("bateman", [5, 0.1, 1.2]),
        ("sine", [2, 7, -2.5, 1]),
        ("lorentzian", [4, 9, 2]),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_laws_constants_mean_what_their_names_say(law, values, seed):
    y = evaluate(find_law(law, 1).read().template, X[:, None], np.array(values, float))
    result = fitted(law, X, y + 0.005 * draws(60, seed), seed=seed)
    assert result.chosen.values == pytest.approx(values, 0.1)


@pytest.mark.parametrize(
    ("text", "truth", "is_unseen"),
    [
        ("x + 0.02/(x - 10.2)", lambda x: x, True),
        ("x + 0.05*log(abs(x - 10.2))", lambda x: x, True),
        ("x + 0.01*sqrt((x - 10.1)*(x - 10.3))", lambda x: x, True),
        ("x + 9/(x - 10.2)", lambda x: x + 9 / (x - 10.2), False),
        ("3*x + 0.2/(x - 10.2)", lambda x: 3 * x + 0.2 / (x - 10.2), False),
        ("5*x + log(abs(x - 10.2))", lambda x: 5 * x + np.log(np.abs(x - 10.2)), False),
        ("x*exp(1e-6/(x - 10.2)**2)", lambda x: x, True),
        ("x + 9/(x - 25)", lambda x: x, False),
    ],
)
def test_only_a_pole_that_the_data_show_is_allowed(text, truth, is_unseen):
    data = Dataset.of(X, truth(X) + 0.01 * draws(60))
    assert has_unseen_pole(read_user_formula(text).template, data) == is_unseen


def test_the_search_finds_a_pole_that_the_data_show():
    result = searched(X, 9 / (X - 10.2) + 0.05 * draws(60))
    assert result.chosen.size == 2 and "pole" in codes(result)


@pytest.mark.parametrize(
    ("formula", "y"),
    [
        ("decay", 5 * np.exp(-0.2 * X) + 20 * np.exp(-4 * X)),
        ("linear", 2 * X + np.exp(8 * (X - 20))),
        ("linear", X + 0.01 / (20.02 - X)),
    ],
)
def test_exact_rows_that_a_wrong_formula_misses_are_not_outliers(formula, y):
    result = fitted(formula, X[::-3], y[::-3])
    assert not len(result.outliers)


def test_exact_rows_of_several_variables_are_not_outliers():
    points = np.random.default_rng(0).uniform(0.3, 3, (60, 2))
    y = points.sum(axis=1) + points.prod(axis=1) ** -2
    formula = read_user_formula("p*x1 + q*x2 + c", ["x1", "x2"])
    assert not len(fit(Dataset.of(points, y), Options(formula)).outliers)


def test_a_row_far_beyond_the_others_is_named_but_kept():
    x = np.array([1.0, 2, 3, 4, 5, 6, 7, 30])
    result = fitted("linear", x, 100 * x / (100 + x) + 0.05 * draws(8))
    assert not result.set_aside and warnings_among(result.notes)


def test_plain_least_squares_names_a_gross_outlier():
    x = np.arange(1.0, 13)
    result = fitted("linear", x, 2 * x + 0.1 * draws(12) + 3 * (x == 5), errors="equal")
    assert result.outliers.lines.tolist() == [5] and not result.set_aside


@pytest.mark.parametrize(
    ("law", "y"), [("linear", np.exp(2 * np.arange(6.0))), ("quadratic", X**4 + 5)]
)
def test_a_wrong_formula_is_not_excused_by_relative_errors(law, y):
    assert fitted(law, X[: len(y)], y).data.noise.kind == "equal"


def test_a_peak_of_counts_with_empty_tails_has_poisson_errors():
    x = np.arange(60.0)
    for seed in range(12):
        y = np.random.default_rng(seed).poisson(50 * np.exp(-((x - 30) ** 2) / 50))
        assert fitted("gaussian", x, y.astype(float)).data.noise.kind == "poisson"


def test_each_group_has_an_interval_for_its_own_jump_when_a_level_is_shared():
    ys = [1 + 4 * (position < X) + 0.1 * draws(60, position) for position in (6, 13)]
    result = fit_groups(grouped(X, ys), options("a+b*step(x-c)"), ["a"])
    assert not result.notes
    for group, position in zip(result.groups, (6, 13), strict=True):
        assert (
            position - 0.5 < group.model.constants[2].low < position < group.model.constants[2].high
        )


def test_a_tiny_group_does_not_change_the_test_between_the_others():
    ys = [2 * X + draws(60, seed, 0.8) for seed in range(3)]
    data = grouped(X, ys)
    with_tiny = data[~data.in_group("g2") | np.isin(data.x, X[[0, 30, 59]])]
    tests = [
        fit_groups(one, options("linear")).difference for one in (grouped(X, ys[:2]), with_tiny)
    ]
    assert tests[1].p == pytest.approx(tests[0].p, 1e-3)
    assert "not_tested" in codes(fit_groups(with_tiny, options("linear")))


def test_a_note_that_several_groups_share_is_given_once_and_names_them():
    curved = [2 * X + 0.02 * X**2 + 0.1 * draws(60, seed) for seed in range(3)]
    ys = [curved[0], 2 * X + 0.1 * draws(60, 5), *curved[1:]]
    result = fit_groups(grouped(X, ys), options("linear", errors="equal"))
    (note,) = result.notes
    subject, _, text = note.text.partition(": ")
    assert (note.code, subject) == ("pattern", "In groups g0, g2 and g3")
    # `askfit predict --group` repeats only the warnings that concern its group.
    saved_warnings = [group["warnings"] for group in result.to_json()["groups"]]
    assert saved_warnings[:2] == [[f"In group g0: {text}"], []]


def test_a_search_for_groups_does_not_describe_a_drift_with_waves():
    x = np.linspace(0, 10, 120)
    data = grouped(x, [3 * x + 10 + draws(120, seed, 0.9) for seed in (1, 2)])
    assert fit_groups(data, Options(effort=0.2)).groups[0].model.size == 2


def test_relative_errors_do_not_pass_for_correlated_ones():
    points = np.random.default_rng(0).uniform(1, 3, (256, 2))
    y = points[:, 0] * np.exp(-points[:, 1]) * (1 + 0.01 * draws(256))
    data = Dataset.of(points, y).with_errors("relative", Dataset.of(points, y).y)

    def at(X):
        curve = X[:, 0] * np.exp(-X[:, 1])
        return curve, curve[:, None]

    assert correlation_evidence(at, data) < 2


def test_a_typo_in_a_short_table_is_not_explained_by_relative_errors():
    x = np.arange(1.0, 13)
    y = 2 * x + 1 + np.array([0.4, -0.5, 0.1, -0.1, -0.1, 0, -0.4, 0, 6, 0.65, 0, -0.1])
    result = fitted("linear", x, y)
    assert (result.set_aside, result.data.noise.kind) == ([9], "equal")


def test_a_y_that_spans_decades_is_fitted_in_every_decade():
    x = np.linspace(280, 620, 18)
    y = np.array([float(f"{v:.3g}") for v in 4e7 * np.exp(-7300 / x) * (x / 300) ** -0.8])
    assert searched(x, y).chosen.predict(x[:, None]) == pytest.approx(y, 0.1)


def test_a_formula_that_fits_far_worse_is_not_listed_as_an_alternative():
    for seed in range(8):
        x = np.arange(1.0, 6)
        result = searched(x, x + 0.7 * draws(5, seed))
        assert all(rival.misfit <= 1.6 * result.chosen.misfit for rival in result.rivals)


def test_a_faint_but_real_trend_is_not_called_a_bad_fit():
    assert codes(fitted("linear", X, 0.1 * X + draws(60))) == {"weak"}
    assert "poor_fit" in codes(fitted("linear", X, np.sin(X) + 0.1 * draws(60)))


def test_a_reason_to_doubt_a_fit_is_a_warning_in_python():
    with pytest.warns(askfit.FitWarning, match="pattern"):
        askfit.SymbolicRegressor(law="linear").fit(X, X**2)
    with warnings.catch_warnings(action="error"):
        model = askfit.SymbolicRegressor(law="decay", effort=0.05).fit(X, NOISY["relative"](1))
    assert model.errors_ == "relative" and model.notes_
