"""Tables with the faults of real measurements, and what the engine makes of them."""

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
# Each law's key, and the law on x from 0 to 1, given a share that sets how sharply it bends.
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
    """A table, with the truth about it."""

    data: Dataset
    form: str
    wild: set[int]  # the lines of the rows that were spoiled


def draw_case(condition: str, case: int, seed: int) -> Case:
    """The law's values span a decade or more, and equal noise is 1% to 4% of their spread.

    `typo` and `wild` are the tables of `equal`, spoiled. The other conditions are `relative`,
    `poisson`, `peak`, `no_law` and `repeats`.
    """
    rng, form = random_stream(seed, "law", case), list(LAWS)[case % len(LAWS)]
    x = np.linspace(0.02, 1, ROWS)
    if condition == "repeats":
        x = np.linspace(0.02, 1, levels := rng.choice([6, 10])).repeat(ROWS // levels)
    elif condition != "peak" and case // len(LAWS) % 2:
        x[1:-1] = np.sort(rng.uniform(0.02, 1, ROWS - 2))
    curve = LAWS[form](x, rng.random())
    curve *= 10 ** rng.uniform(2, 3.7) / curve.max()  # as many as counts would be
    sd, draws = rng.uniform(0.01, 0.04) * curve.std(), rng.standard_normal(ROWS)
    y, wild = curve + sd * draws, np.empty(0, int)
    match condition:
        case "typo":
            y[wild := rng.choice(ROWS, 1)] *= 10
        case "wild":
            wild = rng.choice(ROWS, ROWS // 10, replace=False)
            y[wild] += rng.choice([-1, 1], len(wild)) * rng.uniform(0.2, 1.5, len(wild)) * np.ptp(y)
        case "relative":
            y = curve * (1 + rng.uniform(0.02, 0.1) * draws)
        case "poisson":
            y = rng.poisson(curve).astype(float)
        case "peak":
            y += sd * _narrow_peak(rng)
        case "no_law":
            y = (
                50
                + sd * [draws, draws, rng.uniform(-2, 2, ROWS), rng.gamma(3, size=ROWS)][case % 4]
            )
    return Case(Dataset.of(x * 10 ** rng.uniform(-1, 2), y), form, set((wild + 1).tolist()))


def _narrow_peak(rng: np.random.Generator) -> np.ndarray:
    """In standard deviations of the noise. Three to five rows stand more than four above it."""
    while True:
        u = (np.arange(ROWS) - rng.uniform(3, ROWS - 4)) / rng.uniform(0.6, 1.5)
        peak = 10 ** rng.uniform(1, 2) * (np.exp(-(u**2)) if rng.random() < 0.7 else 1 / (1 + u**2))
        if 3 <= (peak > 4).sum() <= 5:
            return peak


def evaluate_real_noise(
    condition: str, cases: int, proposer: Proposer, effort: float, seed: int
) -> pd.DataFrame:
    """One row a table. Only `wild` is fitted with `robust`, and none is told its noise."""
    options, rows = Options(effort=effort, proposer=proposer, robust=condition == "wild"), []
    progress, errors = (
        Progress("case", cases),
        condition if condition in ("relative", "poisson") else "equal",
    )
    for case in range(cases):
        data, form, wild = draw_case(condition, case, seed)
        started, result = time.process_time(), fit(data, options)
        scores = {
            "true_form": result.chosen.form == form,
            "wrongly_set_aside": bool(set(result.set_aside) - wild),
            "wild_kept": bool(wild - set(result.set_aside)),
            "right_errors": result.data.noise.kind == errors,
            "formula_claimed": result.chosen.tree.has_variable,
            "misfit_noted": any(note.code in ("pattern", "lack_of_fit") for note in result.notes),
            "seconds": time.process_time() - started,
        }
        rows.append({"case": case, "equation": case, "predicted": result.chosen.text()} | scores)
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(arm=condition, test_set="real_noise", points=ROWS, seed=0)
