"""How often the constants' intervals, and the bands, hold the truth."""

import time
from typing import Any

import numpy as np
import pandas as pd

from askfit.engine.dataset import Dataset
from askfit.engine.fitting import fit
from askfit.engine.intervals.curve import Curve
from askfit.engine.intervals.profile import t_factor
from askfit.engine.intervals.uncertainty import with_intervals
from askfit.engine.options import Options
from askfit.engine.own.knowledge import Knowledge
from askfit.engine.search.proposals.proposer import Proposer
from askfit.progress import Progress
from askfit.seeds import random_stream
from askfit.studies.engine.intervals.cases import (
    CONSTANTS,
    HIGH,
    LOW,
    Truth,
    as_counts,
    draw_truth,
    draw_x,
)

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
        truth.formula, Knowledge(start), START_EFFORT, errors=errors, absolute_sigma=not errors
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
