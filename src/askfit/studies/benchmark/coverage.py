"""Tables from named laws with random constants, for which the truth is known.

How often the constants' intervals, and the bands, hold the truth.

How intervals and the test between groups behave when the user says nothing of the errors.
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

# The range of each constant, for x from 0.2 to 10. Every curve stays above zero.
CONSTANTS: dict[str, list[tuple[float, float]]] = {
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
LOW, HIGH = 0.2, 10.0


class Truth(NamedTuple):
    """A law at its true constants."""

    formula: UserFormula
    values: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return evaluate(self.formula.template, x[:, None], self.values)


def draw_truth(case: int, rng: np.random.Generator) -> Truth:
    """The laws take turns."""
    name = list(CONSTANTS)[case % len(CONSTANTS)]
    return Truth(find_law(name, 1).read(), rng.uniform(*np.transpose(CONSTANTS[name])))


def as_counts(truth: Truth, x: np.ndarray, rng: np.random.Generator) -> Truth:
    """Scaled by its linear constants, so that the largest count is 30 to 3,000."""
    weights = separate(truth.formula.template).parts[:, WEIGHT]
    values = truth.values.copy()
    values[weights] *= 10 ** rng.uniform(1.5, 3.5) / truth(x).max()
    return truth._replace(values=values)


def draw_x(points: int, rng: np.random.Generator) -> np.ndarray:
    """Evenly spaced, and in half of the tables with each moved within its own step."""
    x = np.linspace(LOW, HIGH, points)
    x[1:-1] += (x[1] - x[0]) * rng.uniform(-0.5, 0.5, points - 2) * rng.integers(2)
    return x


SIZES = (8, 12, 20, 50)
BAND_POINTS, BAND_NOISE = 25, 0.03  # the noise as a share of the curve's spread
BEYOND = 0.4  # of the range
INSIDE = np.linspace(LOW, HIGH, 50)
OUTSIDE = HIGH + (HIGH - LOW) * np.linspace(BEYOND / 20, BEYOND, 20)
START_EFFORT = 0.0003


def _given(truth: Truth, errors: str | None) -> Options:
    """Return options that state the errors, or trust the sigmas, and start at the truth."""
    start = dict(zip(truth.formula.names, truth.values.tolist(), strict=True))
    return Options(
        truth.formula, Constraints(start), START_EFFORT, errors=errors, absolute_sigma=not errors
    )


def evaluate_intervals(errors: str, tables: int, seed: int) -> pd.DataFrame:
    """One row a table, with the share of its constants that are covered. The sizes take turns."""
    rows, progress = [], Progress("table", tables)
    for case in range(tables):
        rng, points = random_stream(seed, errors, case), SIZES[case // len(CONSTANTS) % len(SIZES)]
        truth, x = draw_truth(case, rng), draw_x(points, rng)
        if errors == "poisson":
            truth = as_counts(truth, x, rng)
        curve, draws, sigma = truth(x), rng.standard_normal(points), None
        match errors:
            case "equal":
                y = curve + rng.uniform(0.02, 0.1) * curve.std() * draws
            case "given":
                sigma = rng.uniform(0.02, 0.1) * curve.std() * rng.uniform(0.5, 2, points)
                y = curve + sigma * draws
            case "relative":
                y = curve * (1 + rng.uniform(0.02, 0.1) * draws)
            case _:
                y = rng.poisson(curve).astype(float)
        model = fit(
            Dataset.of(x, y, sigma), _given(truth, None if errors == "given" else errors)
        ).chosen
        value, error, low, high = np.array(
            [(c.value, c.stderr, c.low, c.high) for c in model.constants]
        ).T
        covered = (low <= truth.values) & (truth.values <= high)
        linear = np.abs(value - truth.values) <= t_factor(model.dof_of_variance) * error
        scores = {"covered": covered.mean(), "covered_if_linear": linear.mean()}
        rows.append({"case": case, "equation": case, "points": points} | scores)
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(arm=errors, test_set="intervals", seed=0)


def evaluate_bands(tables: int, proposer: Proposer, effort: float, seed: int) -> pd.DataFrame:
    """One row a table and band: `averaged`, that of the `best_alone`, and of the `true_formula`."""
    rows: list[dict[str, Any]] = []
    progress = Progress("table", tables)
    for case in range(tables):
        rng = random_stream(seed, "bands", case)
        truth, x = draw_truth(case, rng), draw_x(BAND_POINTS, rng)
        y = truth(x) + BAND_NOISE * truth(x).std() * rng.standard_normal(BAND_POINTS)
        data, started = Dataset.of(x, y), time.process_time()
        result = fit(data, Options(effort=effort, proposer=proposer))
        searched = time.process_time()
        result.with_models(with_intervals).curve.predict(INSIDE[:, None])
        # The fit's own intervals are in `searched`, and were just made again to time them.
        added = (time.process_time() - searched) / (searched - started)
        curves = {"true_formula": fit(data, _given(truth, "equal")).curve, "averaged": result.curve}
        bands = {
            arm: _band(c, truth)
            for arm, c in (curves | {"best_alone": Curve.of(result.chosen)}).items()
        }
        for arm, band in bands.items():
            band |= {"width_ratio": band["width"] / bands["true_formula"]["width"]}
            rows.append({"arm": arm, "case": case, "equation": case, "time_added": added} | band)
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(test_set="bands", points=BAND_POINTS, noise=BAND_NOISE, seed=0)


def _band(curve: Curve, truth: Truth) -> dict[str, float]:
    x = np.append(INSIDE, OUTSIDE)
    *_, low, high = curve.predict(x[:, None])
    covered, inside = (low <= truth(x)) & (truth(x) <= high), len(INSIDE)
    width = float(np.nanmean((high - low)[:inside]))
    return {
        "covered": covered[:inside].mean(),
        "covered_beyond": covered[inside:].mean(),
        "width": width,
    }


DEFAULTS_SIZES = (8, 12, 20, 50)
ROUNDED_EXPONENT = "rounded_exponent"  # This arm is searched for. The others are given their law.
LAW_EFFORT = 0.03  # It only sets how many initial guesses are tried, and these laws need few.
Scores = dict[str, float]


class Condition(NamedTuple):
    """A kind of noise, and the numbers of rows that its tables have in turn."""

    errors: str
    sizes: tuple[int, ...] = DEFAULTS_SIZES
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


def evaluate_defaults(arm: str, tables: int, effort: float, seed: int) -> pd.DataFrame:
    """Return one row of scores for each table. `arm` is a condition, or ROUNDED_EXPONENT.

    `effort` is that of the search, which gets two fifths as many tables since it is slow.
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
    """Fit one table with its law, and then two independent tables of that law as groups."""
    truth = draw_truth(case, rng)
    x = draw_x(condition.sizes[case // len(CONSTANTS) % len(condition.sizes)], rng)
    truth = as_counts(truth, x, rng) if condition.errors == "poisson" else truth
    measure, sigma = _instrument(condition, truth(x), rng)
    data, options = Dataset.of(x, measure(), sigma), Options(truth.formula, effort=LAW_EFFORT)
    result = fit(data, options)
    stated = replace(options, errors="equal" if sigma is None else None)
    plain = fit(data, replace(stated, absolute_sigma=sigma is not None)).chosen
    twice = (
        np.tile(x, 2),
        np.append(data.y, measure()),
        None if sigma is None else np.tile(sigma, 2),
    )
    groups = fit_groups(Dataset.of(*twice, groups=np.repeat(["a", "b"], len(x))), options)
    assert groups.difference
    with np.errstate(invalid="ignore"):
        ratios = np.nan_to_num(np.diff(_ends(result.chosen)) / np.diff(_ends(plain)), nan=1)
    return {
        "covered": _covered(result.chosen, truth),
        "covered_if_plain": _covered(plain, truth),
        "width_ratio": float(np.median(ratios)),
        "warned": float(bool(warnings_among(result.notes))),
        "groups_differ": float(groups.difference.p < SIGNIFICANCE),
    }


def _instrument(
    condition: Condition, curve: np.ndarray, rng: np.random.Generator
) -> tuple[Callable[[], np.ndarray], np.ndarray | None]:
    """Return a function that measures the curve anew at each call, and any sigmas to be given."""
    if condition.errors == "poisson":
        return lambda: rng.poisson(curve).astype(float), None
    level, rho = rng.uniform(0.02, 0.1), condition.correlation
    sd = {
        "equal": level * curve.std() * np.ones(len(curve)),
        "relative": level * curve,
        "combined": level * np.hypot(curve, rng.uniform(0.05, 0.4) * curve.max()),
        "half_sigmas": level * curve.std() * rng.uniform(0.5, 2, len(curve)),
    }[condition.errors]

    def measure() -> np.ndarray:
        innovations = rng.standard_normal(len(curve))
        innovations[1:] *= np.sqrt(1 - rho**2)  # The process is then stationary from its start.
        return np.asarray(curve + sd * lfilter([1], [1, -rho], innovations))

    return measure, sd / 2 if condition.errors == "half_sigmas" else None


def _ends(model: Model) -> np.ndarray:
    return np.array([(constant.low, constant.high) for constant in model.constants]).reshape(-1, 2)


def _covered(model: Model, truth: Truth) -> float:
    low, high = _ends(model).T
    return float(np.mean((low <= truth.values) & (truth.values <= high)))


def _score_power_law(case: int, effort: float, rng: np.random.Generator) -> Scores:
    """Search for a*x**n with n near a half. A form with no such term covers nothing."""
    truth = np.array([rng.uniform(1, 5), 0.5 + rng.uniform(-0.05, 0.05)])
    x = draw_x(DEFAULTS_SIZES[1:][case % len(DEFAULTS_SIZES[1:])], rng)
    curve = truth[0] * x ** truth[1]
    y = curve + rng.uniform(0.02, 0.1) * curve.std() * rng.standard_normal(len(x))
    model = fit(Dataset.of(x, y), Options(effort=effort)).chosen
    exponents = [n.args[1] for n in model.template.walk() if n.op == "pow" and n.args[0] == X]
    is_power_law = sum(node == X for node in model.template.walk()) == len(exponents) == 1
    low, high = np.full((2, 2), np.nan)
    if is_power_law and exponents[0].op == "shared":
        low, high = _ends(model)[[0, int(exponents[0].value)]].T
    return {
        "covered": float(np.mean((low <= truth) & (truth <= high))),
        "is_power_law": float(is_power_law),
        "rounded": float(any(constant.tidied for constant in model.constants)),
    }
