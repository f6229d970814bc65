"""How intervals and the test between groups behave when the user says nothing of the errors."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from askfit.engine.dataset import Dataset
from askfit.engine.fitting import fit
from askfit.engine.groups.difference import SIGNIFICANCE
from askfit.engine.groups.fit import fit_groups
from askfit.engine.model import Model
from askfit.engine.options import Options
from askfit.engine.result import warnings_among
from askfit.expr.tree import X
from askfit.progress import Progress
from askfit.seeds import random_stream
from askfit.studies.engine.intervals.cases import CONSTANTS, Truth, as_counts, draw_truth, draw_x

SIZES = (8, 12, 20, 50)
ROUNDED_EXPONENT = "rounded_exponent"  # This arm is searched for. The others are given their law.
LAW_EFFORT = 0.03  # It only sets how many initial guesses are tried, and these laws need few.
Scores = dict[str, float]


class Condition(NamedTuple):
    """A kind of noise, and the numbers of rows that its tables have in turn."""

    errors: str
    sizes: tuple[int, ...] = SIZES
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
    x = draw_x(SIZES[1:][case % len(SIZES[1:])], rng)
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
