"""Tabulate and draw the validation and test scores of a finished sweep against the swept value."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.pipeline.comparison import ARMS, COLOURS, MARKERS, main_rows
from askfit.pipeline.sweep import SweepRun
from askfit.studies.common.claims import where
from askfit.studies.common.figures import set_title
from askfit.studies.common.statistics import estimate
from askfit.studies.srne.arms import PARETO

COLUMNS = ["key", "setting", "run", "study", "arm", "test_set", "metric", "value", "low", "high"]
# Each study has a row of panels. Each title maps to the test set and the metric that it shows.
PANELS = {
    "quosr": {
        "Validation: SymbolicGPT's CE": ("validation", "ce"),
        "Test: fraction solved, generated": ("generated", "solved"),
        "Test: mean $R^2$, generated": ("generated", "r2"),
    },
    "srne": {
        "Validation: CE": ("validation", "ce"),
        "Test: CE, held_out": ("held_out", "ce"),
        "Test: fraction exact, held_out": ("held_out", "exact"),
    },
}
LOG_AXIS_RATIO = 10  # Positive values that span this factor get a logarithmic axis.


def tabulate_sweep(runs: Sequence[SweepRun]) -> pd.DataFrame:
    """Return each run's validation loss and main test scores, with a row for each arm."""
    tables = []
    for run in runs:
        for study in run.studies:
            labels = {"key": run.key, "setting": str(run.value), "run": run.folder.name}
            summary = pd.read_csv(run.folder / f"tables/{study}_summary.csv")
            rows = main_rows(where(summary, versus=None).assign(study=study, **labels))
            rows = rows[rows["subset"].isna() | (rows["subset"] == "all")]
            rows = rows[~rows["arm"].isin(["leaky", PARETO.initial])]
            losses = pd.DataFrame(_validation_losses(run.folder, study, set(rows["arm"])))
            validation = losses.assign(study=study, test_set="validation", metric="ce", **labels)
            tables += [validation, rows]
    return pd.concat(tables, ignore_index=True)[COLUMNS]


def _validation_losses(folder: Path, study: str, arms: set[str]) -> Iterator[dict[str, Any]]:
    """Yield the validation loss of the networks that each arm scores, with an interval over seeds.

    Training keeps its best checkpoint. Evolution keeps its last, and only the longest trials count.
    """
    curves = folder / "tables/curves" / {"quosr": "symbolicgpt", "srne": "srne"}[study]
    for arm in sorted(arms):
        runs = list(
            map(pd.read_csv, sorted([*curves.glob(f"{arm}/*.csv"), *curves.glob(f"{arm}.csv")]))
        )
        losses = [
            run["validation_ce"].iloc[-1] if "generation" in run else run["validation_loss"].min()
            for run in runs
            if len(run) == max(map(len, runs))
        ]
        if losses:
            yield {"arm": arm} | estimate(np.array(losses)[:, None, None])._asdict()


@styled
def plot_sweep(table: pd.DataFrame, preset: str) -> Figure:
    """Draw a row of panels for each swept key and study, from the table of `tabulate_sweep`."""
    groups = list(table.groupby(["key", "study"], sort=False))
    figure = Figure(figsize=(12, 0.8 + 3.2 * len(groups)))
    grid = figure.subplots(len(groups), 3, squeeze=False)
    for panels, ((key, study), rows) in zip(grid, groups, strict=True):
        arms = ARMS[str(study)]
        styles = list(zip(arms.in_order(rows["arm"]), cycle(COLOURS), cycle(MARKERS)))
        for axes, (title, (test_set, metric)) in zip(
            panels, PANELS[str(study)].items(), strict=True
        ):
            positions = _set_x_axis(axes, list(rows["setting"].unique()))
            for arm, colour, marker in styles:
                own = where(rows, arm=arm, test_set=test_set, metric=metric)
                if len(own := own.assign(x=own["setting"].map(positions)).sort_values("x")):
                    label = arms.style_of(arm).label
                    axes.vlines(own["x"], own["low"], own["high"], colour, linewidth=1)
                    axes.plot(own["x"], own["value"], marker=marker, color=colour, label=label)
            axes.set_title(title, fontsize=9)
            axes.set_xlabel(str(key))
        panels[-1].legend(fontsize=7, loc="center left", bbox_to_anchor=(1, 0.5))
    note = "Choose a value by the left panel, since the best of several test scores is flattered."
    set_title(figure, f"A sweep of the preset {preset}, with 95% intervals", note)
    return figure


def _set_x_axis(axes: Axes, settings: list[str]) -> dict[str, float]:
    """Mark each setting on the x axis, and return its position. Only numbers are drawn to scale."""
    positions = pd.to_numeric(pd.Series(settings), errors="coerce").to_numpy(float)
    if np.isnan(positions).any():
        positions = np.arange(len(settings), dtype=float)
    elif 0 < LOG_AXIS_RATIO * positions.min() <= positions.max():
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(positions, settings, parse_math=False)
    return dict(zip(settings, positions, strict=True))
