"""These tests drive the error-model selector with a weighted straight line in place of a search."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest

from askfit.dataset import Column, Dataset
from askfit.error_models import ERROR_MODELS
from askfit.fit.outliers import ROBUST, SINGLE_OUTLIER
from askfit.fit.selection import SAMPLE_ROWS, ErrorModelSelector

X = np.linspace(1, 100, 100)
SEEDS = range(20)


class Line(NamedTuple):
    constants: np.ndarray
    nats: float


class LineFitter:
    """This is the simplest `Fitter`: it fits a + b*x by weighted linear least squares."""

    def search(self, data, effort_fraction=1, earlier=None):
        weights = data.noise.weights
        design, y = np.vander(data.x, 2) * weights[:, None], data.y * weights
        constants = np.linalg.lstsq(design, y)[0]
        rss = np.sum((y - design @ constants) ** 2)
        return Line(constants, data.noise.nats(rss, data.noise.variance(rss, 2)))

    def refit(self, earlier, data):
        return self.search(data)

    extend = refit

    def nats(self, line):
        return line.nats

    def at(self, line, X):
        jacobian = np.vander(X[:, 0], 2)
        return jacobian @ line.constants, jacobian


def select(y, x=X, sigma=None, name="y", **settings):
    data = Dataset.of(x, y, sigma, y_column=Column(name))
    return ErrorModelSelector(LineFitter(), **settings)(data)


def excluded(selection):
    return np.flatnonzero(~selection.kept).tolist()


def measure(errors, seed=0, x=X):
    """Return measurements of the line 10*x + 5, with errors of this kind."""
    rng, line = np.random.default_rng(seed), 10 * x + 5
    if errors == "poisson":
        return rng.poisson(line).astype(float)
    if errors == "lognormal":
        return rng.lognormal(np.log(line), 0.7)
    sd = {"equal": 2, "relative": 0.05 * line, "combined": np.hypot(10, 0.05 * line)}[errors]
    return line + sd * rng.standard_normal(len(x))


@pytest.mark.parametrize("is_parametric", [False, True])
@pytest.mark.parametrize("errors", ERROR_MODELS)
def test_the_true_error_model_is_selected_and_no_row_is_excluded(errors, is_parametric):
    x = np.geomspace(0.1, 100, 100)
    selections = [
        select(measure(errors, seed, x), x, is_parametric=is_parametric) for seed in SEEDS
    ]
    assert Counter(selection.errors for selection in selections)[errors] >= len(SEEDS) - 1
    assert sum(bool(excluded(selection)) for selection in selections) <= 1


@pytest.mark.parametrize("truth", ERROR_MODELS)
@pytest.mark.parametrize("stated", ERROR_MODELS)
def test_a_stated_error_model_is_kept_whatever_the_data_show(stated, truth):
    selection = select(measure(truth), errors=stated)
    assert selection.errors == selection.data.noise.kind == stated


def test_given_sigmas_are_kept_whatever_the_data_show():
    selection = select(measure("relative"), sigma=np.full(len(X), 30.0))
    assert selection.errors == "given" and (selection.data.noise.sigma == 30).all()


def test_relative_weights_come_from_the_curve_and_not_from_the_measured_y():
    y = (10 * X + 5) * np.random.default_rng(0).gamma(25, 1 / 25, len(X))
    selection = select(y, errors="relative")
    assert selection.data.noise.sizes == pytest.approx(selection.curve, rel=0.05)
    assert selection.data.noise.sizes != pytest.approx(y, rel=0.2)


@pytest.mark.parametrize("dispersion", [0.3, 4])
def test_whole_numbers_whose_variance_is_not_their_mean_are_not_counts(dispersion):
    line = 10 * X + 5
    y = np.round(line + np.sqrt(dispersion * line) * np.random.default_rng(0).standard_normal(100))
    assert y.min() >= 0 and select(y).errors != "poisson"


def test_counts_must_be_whole_numbers_without_a_physical_unit():
    y = measure("poisson")
    assert select(y, name="colonies (cfu)").errors == "poisson"
    assert select(y, name="length (mm)").errors != "poisson"
    assert select(y + 0.5).errors != "poisson"


def test_a_y_that_varies_little_keeps_equal_errors():
    x = np.linspace(100, 250, 100)
    assert {select(measure("relative", seed, x), x).errors for seed in SEEDS} == {"equal"}


def test_a_y_that_changes_sign_does_not_get_relative_errors():
    x = np.linspace(-100, 100, 100)
    assert select(measure("relative", x=x), x).errors == "combined"


def test_five_rows_and_exact_rows_keep_equal_errors():
    x = np.geomspace(1, 1e4, 5)
    assert {select(measure("relative", seed, x), x).errors for seed in SEEDS} == {"equal"}
    assert select(10 * X + 5).errors == "equal"


def test_lack_of_fit_of_a_fixed_formula_is_not_taken_for_relative_errors():
    x = np.geomspace(1, 100, 60)
    y = 10 * x**1.1 + 0.01 * np.random.default_rng(0).standard_normal(60)
    assert select(y, x).errors != "equal"  # A search would go on to find a better formula.
    assert select(y, x, is_parametric=True).errors == "equal"


@pytest.mark.parametrize("rows", [30, 4 * SAMPLE_ROWS])
@pytest.mark.parametrize("errors", ["equal", "relative", "poisson"])
def test_a_lone_outlier_is_excluded_and_does_not_change_the_error_model(errors, rows):
    x = np.linspace(1, 100, rows)
    y = measure(errors, x=x)
    y[21] *= 3
    selection = select(y, x)
    assert (selection.errors, excluded(selection)) == (errors, [21])
    assert selection.found.constants[0] == pytest.approx(10, rel=0.03)
    assert excluded(select(y, x, outlier_rule=None)) == []


def test_a_large_residual_that_relative_errors_explain_is_not_an_outlier():
    x = np.append(np.linspace(1, 10, 39), 100)
    y = measure("relative", x=x)
    y[-1] = 1.1 * (10 * x[-1] + 5)
    selection = select(y, x)
    assert (selection.errors, excluded(selection)) == ("relative", [])


def test_only_the_robust_rule_excludes_many_outliers():
    y, rows = measure("equal"), list(range(3, 100, 7))
    y[rows] += 60
    assert excluded(select(y, outlier_rule=ROBUST)) == rows
    assert len(excluded(select(y))) <= SINGLE_OUTLIER.max_excluded(len(y)) < len(rows)


def test_a_fixed_formula_keeps_a_row_that_lies_far_beyond_the_others():
    x = np.append(np.linspace(1, 10, 19), 60)
    y = measure("equal", x=x) - 200 * (x == 60)
    assert excluded(select(y, x, errors="equal")) == [19]
    assert excluded(select(y, x, errors="equal", is_parametric=True)) == []
