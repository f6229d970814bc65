"""Test the search on simulated tables that have the faults of real measurements.

Each condition is one arm of the experiment:

- `equal` has Gaussian noise of 1% to 4% of the curve's standard deviation.
- `typo` is the same table with one y multiplied by ten, and `wild` has outliers in 10% of its rows.
- `relative` and `poisson` have noise that grows with y.
- `peak` adds a narrow peak, which is signal and must not be excluded as outliers.
- `no_law` is pure noise, in which no formula should be found.
- `repeats` has replicates at 6 or 10 values of x.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from askfit.dataset import Dataset
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.progress import Progress
from askfit.search.univariate.proposer import Proposer
from askfit.seeds import random_stream

ROWS = 30
# This maps the key of each true form to its curve, for x from 0 to 1. The random number u, also
# from 0 to 1, varies the curve's shape. Each curve's values span about a decade or more. In a key,
# pow(x) is x to a fitted power.
LAWS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "C*x+C": lambda x, u: x + 0.02 + 0.05 * u,
    "C*x**2+C": lambda x, u: x**2 + 0.03 + 0.05 * u,
    "C*pow(x)": lambda x, u: x ** (1.2 + 0.2 * u),
    "C*exp(C*x)": lambda x, u: np.exp(-(2.6 + 2 * u) * x),
    "C*exp(C*x)+C": lambda x, u: np.exp(-(4 + 3 * u) * x) + 0.05,
    "C*x*(C*x+C)**-1": lambda x, u: x / (0.3 + 0.3 * u + x),
    "C*(C*x+C)**-1": lambda x, u: 1 / (x + 0.04 + 0.04 * u),
    "C*logistic(C*x+C)": lambda x, u: 1 / (1 + np.exp(-(7 + 3 * u) * (x - 0.5))),
    "C*gauss(C*x+C)+C": lambda x, u: np.exp(-(((x - 0.4 - 0.2 * u) / 0.2) ** 2)) + 0.06,
    "C*sin(C*x+C)+C": lambda x, u: np.sin((7 + 5 * u) * x + 1) + 1.15,
}


class Case(NamedTuple):
    """A `Case` is a simulated table, with the truth about how it was made."""

    data: Dataset
    form: str  # It is the key of the true form.
    outliers: set[int]  # These are the corrupted rows, counted from 1.


def evaluate_robustness(
    condition: str, cases: int, proposer: Proposer, effort: float, seed: int
) -> pd.DataFrame:
    """Search `cases` tables, and score the form, the excluded rows and the selected error model.

    The search is never told the error model. Only the condition `wild` is fitted with `robust`.
    """
    options = Options(effort=effort, proposer=proposer, robust=condition == "wild")
    true_errors = condition if condition in ("relative", "poisson") else "equal"
    rows, progress = [], Progress("case", cases)
    for case in range(cases):
        data, form, outliers = draw_case(condition, case, seed)
        started = time.process_time()
        result = fit(data, options)
        scores = {
            "true_form": result.chosen.form == form,
            "wrongly_set_aside": bool(set(result.set_aside) - outliers),
            "wild_kept": bool(outliers - set(result.set_aside)),
            "right_errors": result.data.noise.kind == true_errors,
            "formula_claimed": result.chosen.tree.has_variable,
            "misfit_noted": any(note.code in ("pattern", "lack_of_fit") for note in result.notes),
            "seconds": time.process_time() - started,
        }
        # The summary resamples by `equation`, and here every table is its own unit.
        rows.append({"case": case, "equation": case, "predicted": result.chosen.text()} | scores)
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(arm=condition, test_set="real_noise", points=ROWS, seed=0)


def draw_case(condition: str, case: int, seed: int) -> Case:
    """Simulate one table. Cases take the laws in turn, and every other round has uneven x.

    The seed does not depend on the condition, so `typo` and `wild` corrupt the tables of `equal`.
    """
    rng, form = random_stream(seed, "law", case), list(LAWS)[case % len(LAWS)]
    x = np.linspace(0.02, 1, ROWS)
    if condition == "repeats":
        levels = rng.choice([6, 10])
        x = np.linspace(0.02, 1, levels).repeat(ROWS // levels)
    elif condition != "peak" and case // len(LAWS) % 2:
        x[1:-1] = np.sort(rng.uniform(0.02, 1, ROWS - 2))
    curve = LAWS[form](x, rng.random())
    curve *= 10 ** rng.uniform(2, 3.7) / curve.max()  # A peak of 100 to 5,000 suits counts too.
    sd, draws = rng.uniform(0.01, 0.04) * curve.std(), rng.standard_normal(ROWS)
    y, outliers = curve + sd * draws, np.empty(0, int)
    match condition:
        case "typo":
            outliers = rng.choice(ROWS, 1)
            y[outliers] *= 10
        case "wild":
            outliers = rng.choice(ROWS, ROWS // 10, replace=False)
            signs = rng.choice([-1, 1], len(outliers))
            y[outliers] += signs * rng.uniform(0.2, 1.5, len(outliers)) * np.ptp(y)
        case "relative":
            y = curve * (1 + rng.uniform(0.02, 0.1) * draws)
        case "poisson":
            y = rng.poisson(curve).astype(float)
        case "peak":
            y += sd * _narrow_peak(rng)
        case "no_law":  # Half of these are Gaussian, a quarter uniform, and a quarter skewed.
            noises = [draws, draws, rng.uniform(-2, 2, ROWS), rng.gamma(3, size=ROWS)]
            y = 50 + sd * noises[case % len(noises)]
    x_unit = 10 ** rng.uniform(-1, 2)
    return Case(Dataset.of(x * x_unit, y), form, set((outliers + 1).tolist()))


def _narrow_peak(rng: np.random.Generator) -> np.ndarray:
    """Draw a Gaussian or Lorentzian peak of shape (ROWS,), in standard deviations of the noise.

    It lifts three to five rows by more than four standard deviations.
    """
    while True:
        u = (np.arange(ROWS) - rng.uniform(3, ROWS - 4)) / rng.uniform(0.6, 1.5)
        peak = 10 ** rng.uniform(1, 2) * (np.exp(-(u**2)) if rng.random() < 0.7 else 1 / (1 + u**2))
        if 3 <= (peak > 4).sum() <= 5:
            return peak
