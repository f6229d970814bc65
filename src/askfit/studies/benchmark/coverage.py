"""Measure the coverage of askfit's 95% intervals: how often they contain the true value.

Every table is simulated from a named law with random constants, so the truth is known. There are
three Monte Carlo experiments:

- `evaluate_intervals` checks the intervals of constants, given the law and the error model.
- `evaluate_bands` checks the confidence band of a curve, when the formula has to be searched for.
- `evaluate_defaults` checks the intervals, and the test for a difference between groups, when the
  law is given but nothing is said about the errors.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from askfit.dataset import Dataset
from askfit.expr.program import evaluate
from askfit.expr.tree import X
from askfit.fit.fitting import fit
from askfit.fit.groups.fitting import fit_groups
from askfit.fit.groups.result import SIGNIFICANCE
from askfit.fit.intervals.curve import Curve
from askfit.fit.intervals.profile import t_factor
from askfit.fit.intervals.uncertainty import with_intervals
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.parametric.laws import find_law
from askfit.fit.result import warnings_among
from askfit.progress import Progress
from askfit.search.univariate.proposer import Proposer
from askfit.seeds import random_stream
from askfit.solve.separable import WEIGHT, separate

X_LOW, X_HIGH = 0.2, 10.0
# Each constant of each law is drawn uniformly from its range. Every curve then stays above zero.
CONSTANT_RANGES: dict[str, list[tuple[float, float]]] = {
    "linear": [(0.5, 3), (2, 10)],
    "quadratic": [(0.1, 0.5), (-1, 1), (4, 10)],
    "power": [(1, 5), (0.3, 1.8)],
    "logarithmic": [(1, 2), (4, 8)],
    "decay": [(5, 20), (0.1, 0.4)],
    "decay-to-plateau": [(5, 20), (0.3, 0.9), (1, 4)],
    "association": [(5, 20), (0.2, 0.8)],
    "logistic": [(5, 20), (0.6, 1.2), (3.5, 6)],
    "gompertz": [(5, 20), (2, 4), (0.3, 0.7)],
    "michaelis-menten": [(5, 20), (0.8, 6)],
    "hill": [(5, 20), (1.5, 2.5), (2, 4)],
    "gaussian-baseline": [(5, 20), (3.5, 6.5), (1.2, 2), (1, 4)],
    "lorentzian": [(5, 20), (3.5, 6.5), (1.2, 2.5)],
    "sine": [(1, 3), (6, 10), (-1, 1), (4, 8)],
}
TABLE_SIZES = (8, 12, 20, 50)  # These are numbers of rows.
NOISE_RANGE = (0.02, 0.1)  # It is a fraction of the curve's standard deviation, or else of y.

BAND_POINTS = 25
BAND_NOISE = 0.03  # It is a fraction of the curve's standard deviation.
EXTRAPOLATION = 0.4  # Bands are also checked beyond the data, by this fraction of their range.
X_INSIDE = np.linspace(X_LOW, X_HIGH, 50)
X_BEYOND = X_HIGH + (X_HIGH - X_LOW) * np.linspace(EXTRAPOLATION / 20, EXTRAPOLATION, 20)

# When the formula is given, the effort only sets how many initial guesses are tried.
EFFORT_FROM_TRUTH = 0.0003  # A fit that starts at the true constants needs hardly any others.
LAW_EFFORT = 0.03  # These laws need few.
ROUNDED_EXPONENT = "rounded_exponent"  # This arm is searched for. The others are given their law.

Scores = dict[str, float]


class Condition(NamedTuple):
    """A `Condition` describes the noise in one arm of `evaluate_defaults`."""

    errors: str  # It names an error model, or is `half_sigmas` for sigmas that are understated.
    sizes: tuple[int, ...] = TABLE_SIZES  # The tables have these numbers of rows in turn.
    correlation: float = 0.0  # It is the AR(1) coefficient along x.


CONDITIONS = {
    "equal": Condition("equal"),
    "relative": Condition("relative"),
    "poisson": Condition("poisson"),
    "combined": Condition("combined"),
    "ar05_20": Condition("equal", (20,), 0.5),
    "ar08_20": Condition("equal", (20,), 0.8),
    "ar05_100": Condition("equal", (100,), 0.5),
    "ar08_100": Condition("equal", (100,), 0.8),
    "half_sigmas": Condition("half_sigmas", (8,)),
}


class Truth(NamedTuple):
    """A `Truth` is a law together with the true values of its constants."""

    formula: UserFormula
    values: np.ndarray  # (constants,), in the order of `formula.names`

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return the noise-free y at `x`. Both have the shape (points,)."""
        return evaluate(self.formula.template, x[:, None], self.values)


def evaluate_intervals(errors: str, tables: int, seed: int) -> pd.DataFrame:
    """Return one row for each table, with the fraction of its constants that are covered.

    `errors` is `equal`, `relative`, `poisson`, or `given` for a known sigma in each row. `covered`
    scores the profile-likelihood intervals, and `covered_if_linear` scores Wald intervals.
    """
    rows, progress = [], Progress("table", tables)
    for case in range(tables):
        rng, points = random_stream(seed, errors, case), _table_size(case, TABLE_SIZES)
        truth, x = _draw_truth(case, rng), _draw_x(points, rng)
        if errors == "poisson":
            truth = _scale_to_counts(truth, x, rng)
        curve, draws, sigma = truth(x), rng.standard_normal(points), None
        match errors:
            case "equal":
                y = curve + rng.uniform(*NOISE_RANGE) * curve.std() * draws
            case "given":
                sigma = rng.uniform(*NOISE_RANGE) * curve.std() * rng.uniform(0.5, 2, points)
                y = curve + sigma * draws
            case "relative":
                y = curve * (1 + rng.uniform(*NOISE_RANGE) * draws)
            case _:
                y = rng.poisson(curve).astype(float)
        options = _informed_options(truth, None if errors == "given" else errors)
        model = fit(Dataset.of(x, y, sigma), options).chosen
        value, stderr = np.array([(c.value, c.stderr) for c in model.constants]).T
        linear = np.abs(value - truth.values) <= t_factor(model.dof_of_variance) * stderr
        scores = {"covered": _fraction_covered(model, truth), "covered_if_linear": linear.mean()}
        rows.append({"case": case, "equation": case, "points": points} | scores)
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(arm=errors, test_set="intervals", seed=0)


def _informed_options(truth: Truth, errors: str | None) -> Options:
    """Return options that start at the truth, and state the error model or trust the sigmas."""
    start = Constraints(dict(zip(truth.formula.names, truth.values.tolist(), strict=True)))
    return Options(
        truth.formula, start, effort=EFFORT_FROM_TRUTH, errors=errors, absolute_sigma=not errors
    )


def evaluate_bands(tables: int, proposer: Proposer, effort: float, seed: int) -> pd.DataFrame:
    """Return one row for each table and kind of confidence band.

    The arm `averaged` is askfit's band, which averages over the best formulas. `best_alone` is the
    band of the chosen formula, and `true_formula` is that of a fit to the true law. `time_added` is
    the CPU time of the intervals and the band, as a fraction of the fit's.
    """
    rows: list[dict[str, Any]] = []
    progress = Progress("table", tables)
    for case in range(tables):
        rng = random_stream(seed, "bands", case)
        truth, x = _draw_truth(case, rng), _draw_x(BAND_POINTS, rng)
        y = truth(x) + BAND_NOISE * truth(x).std() * rng.standard_normal(BAND_POINTS)
        data, started = Dataset.of(x, y), time.process_time()
        result = fit(data, Options(effort=effort, proposer=proposer))
        searched = time.process_time()
        # The fit has already computed its intervals. They are computed again only to be timed.
        result.with_models(with_intervals).curve.predict(X_INSIDE[:, None])
        added = (time.process_time() - searched) / (searched - started)
        bands = {
            "true_formula": _score_band(fit(data, _informed_options(truth, "equal")).curve, truth),
            "averaged": _score_band(result.curve, truth),
            "best_alone": _score_band(Curve.of(result.chosen), truth),
        }
        for arm, band in bands.items():
            band["width_ratio"] = band["width"] / bands["true_formula"]["width"]
            rows.append({"arm": arm, "case": case, "equation": case, "time_added": added} | band)
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(test_set="bands", points=BAND_POINTS, noise=BAND_NOISE, seed=0)


def _score_band(curve: Curve, truth: Truth) -> Scores:
    """Return a band's coverage within and beyond the data, and its mean width within them."""
    x, inside = np.append(X_INSIDE, X_BEYOND), len(X_INSIDE)
    *_, low, high = curve.predict(x[:, None])
    covered = (low <= truth(x)) & (truth(x) <= high)
    return {
        "covered": covered[:inside].mean(),
        "covered_beyond": covered[inside:].mean(),
        "width": float(np.nanmean((high - low)[:inside])),
    }


def evaluate_defaults(arm: str, tables: int, effort: float, seed: int) -> pd.DataFrame:
    """Return one row of scores for each table, fitted with no information about its errors.

    `arm` is a key of `CONDITIONS`, or `ROUNDED_EXPONENT`. Only the latter runs a search, at
    `effort`. It gets two fifths as many tables, because searching is slow.
    """
    tables = max(2 * tables // 5, 2) if arm == ROUNDED_EXPONENT else tables
    rows, progress = [], Progress("table", tables)
    for case in range(tables):
        rng = random_stream(seed, arm, case)
        if arm == ROUNDED_EXPONENT:
            scores = _score_power_law(case, effort, rng)
        else:
            scores = _score_law(CONDITIONS[arm], case, rng)
        rows.append({"case": case, "equation": case} | scores)
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(arm=arm, test_set="defaults", seed=0)


def _score_law(condition: Condition, case: int, rng: np.random.Generator) -> Scores:
    """Fit one table with its law, and then fit it and an independent copy as two groups.

    The default fit is compared with plain least squares, which assumes equal errors or trusts the
    sigmas. The groups have the same constants, so `groups_differ` is a false positive.
    """
    truth = _draw_truth(case, rng)
    x = _draw_x(_table_size(case, condition.sizes), rng)
    if condition.errors == "poisson":
        truth = _scale_to_counts(truth, x, rng)
    measure, sigma = _instrument(condition, truth(x), rng)
    data, options = Dataset.of(x, measure(), sigma), Options(truth.formula, effort=LAW_EFFORT)
    result = fit(data, options)
    if sigma is None:
        plain = fit(data, replace(options, errors="equal")).chosen
    else:
        plain = fit(data, replace(options, absolute_sigma=True)).chosen
    both_y, labels = np.append(data.y, measure()), np.repeat(["a", "b"], len(x))
    both_sigma = None if sigma is None else np.tile(sigma, 2)
    groups = fit_groups(Dataset.of(np.tile(x, 2), both_y, both_sigma, groups=labels), options)
    assert groups.difference
    with np.errstate(invalid="ignore"):  # Two unbounded intervals count as equally wide.
        ratios = np.diff(_interval_ends(result.chosen)) / np.diff(_interval_ends(plain))
    return {
        "covered": _fraction_covered(result.chosen, truth),
        "covered_if_plain": _fraction_covered(plain, truth),
        "width_ratio": float(np.median(np.nan_to_num(ratios, nan=1))),
        "warned": float(bool(warnings_among(result.notes))),
        "groups_differ": float(groups.difference.p < SIGNIFICANCE),
    }


def _instrument(
    condition: Condition, curve: np.ndarray, rng: np.random.Generator
) -> tuple[Callable[[], np.ndarray], np.ndarray | None]:
    """Return a function that measures the curve with fresh noise, and any sigmas for the fit."""
    if condition.errors == "poisson":
        return lambda: rng.poisson(curve).astype(float), None
    level, rho = rng.uniform(*NOISE_RANGE), condition.correlation
    sd = {
        "equal": level * curve.std() * np.ones(len(curve)),
        "relative": level * curve,
        "combined": level * np.hypot(curve, rng.uniform(0.05, 0.4) * curve.max()),
        "half_sigmas": level * curve.std() * rng.uniform(0.5, 2, len(curve)),
    }[condition.errors]

    def measure() -> np.ndarray:
        innovations = rng.standard_normal(len(curve))
        innovations[1:] *= np.sqrt(1 - rho**2)  # The AR(1) process is then stationary throughout.
        return np.asarray(curve + sd * lfilter([1], [1, -rho], innovations))

    return measure, sd / 2 if condition.errors == "half_sigmas" else None


def _score_power_law(case: int, effort: float, rng: np.random.Generator) -> Scores:
    """Search a table of a*x**n with n near 1/2, where rounding n could hide its uncertainty.

    If the chosen formula is not a power law with an interval for n, it covers neither constant.
    """
    truth, sizes = np.array([rng.uniform(1, 5), 0.5 + rng.uniform(-0.05, 0.05)]), TABLE_SIZES[1:]
    x = _draw_x(sizes[case % len(sizes)], rng)
    curve = truth[0] * x ** truth[1]
    y = curve + rng.uniform(*NOISE_RANGE) * curve.std() * rng.standard_normal(len(x))
    model = fit(Dataset.of(x, y), Options(effort=effort)).chosen
    exponents = [n.args[1] for n in model.template.walk() if n.op == "pow" and n.args[0] == X]
    is_power_law = sum(node == X for node in model.template.walk()) == len(exponents) == 1
    low, high = np.full((2, 2), np.nan)
    if is_power_law and exponents[0].op == "shared":
        low, high = _interval_ends(model)[[0, int(exponents[0].value)]].T
    return {
        "covered": float(np.mean((low <= truth) & (truth <= high))),
        "is_power_law": float(is_power_law),
        "rounded": float(any(constant.tidied for constant in model.constants)),
    }


def _draw_truth(case: int, rng: np.random.Generator) -> Truth:
    """Draw the constants of one law. Successive cases take the laws in turn."""
    name = list(CONSTANT_RANGES)[case % len(CONSTANT_RANGES)]
    return Truth(find_law(name, 1).read(), rng.uniform(*np.transpose(CONSTANT_RANGES[name])))


def _table_size(case: int, sizes: tuple[int, ...]) -> int:
    """Return a case's number of rows, which moves on to the next size after each round of laws."""
    return sizes[case // len(CONSTANT_RANGES) % len(sizes)]


def _scale_to_counts(truth: Truth, x: np.ndarray, rng: np.random.Generator) -> Truth:
    """Scale the law's linear constants so that its largest value is about 30 to 3,000 counts."""
    linear_constants = separate(truth.formula.template).parts[:, WEIGHT]
    values = truth.values.copy()
    values[linear_constants] *= 10 ** rng.uniform(1.5, 3.5) / truth(x).max()
    return truth._replace(values=values)


def _draw_x(points: int, rng: np.random.Generator) -> np.ndarray:
    """Return evenly spaced x. In half of the tables, the inner ones are jittered by half a step."""
    x = np.linspace(X_LOW, X_HIGH, points)
    x[1:-1] += (x[1] - x[0]) * rng.uniform(-0.5, 0.5, points - 2) * rng.integers(2)
    return x


def _interval_ends(model: Model) -> np.ndarray:
    """Return the low and high end of each constant's interval, with the shape (constants, 2)."""
    return np.array([(constant.low, constant.high) for constant in model.constants]).reshape(-1, 2)


def _fraction_covered(model: Model, truth: Truth) -> float:
    low, high = _interval_ends(model).T
    return float(np.mean((low <= truth.values) & (truth.values <= high)))
