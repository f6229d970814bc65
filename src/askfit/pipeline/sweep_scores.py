"""Tabulate and draw the validation and test scores of a finished sweep against the swept value."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.pipeline.comparison import ARMS, COLOURS, MARKERS
from askfit.pipeline.sweep import SweepRun
from askfit.studies.common.claims import at_the_end, full_budget, where
from askfit.studies.common.figures import set_title
from askfit.studies.common.statistics import Estimate, estimate
from askfit.studies.srne.arms import NEURAL_BASELINES, PARETO

SERIES = ["regressor", "protocol", "arm"]  # These identify one line of the figure.
COLUMNS = ["key", "setting", "run", "study", *SERIES, "test_set", "metric", "value", "low", "high"]
# Each study has a row of panels. Each title maps to the test set and the metric that it shows.
PANELS = {
    "quosr": {
        "Validation: CE": ("validation", "ce"),
        "Test: fraction solved, generated": ("generated", "solved"),
        "Test: mean $R^2$, generated": ("generated", "r2"),
        "Test: skeleton match, generated": ("generated", "skeleton_match"),
    },
    "srne": {
        "Validation: CE": ("validation", "ce"),
        "Test: CE, held_out": ("held_out", "ce"),
        "Test: fraction exact, held_out": ("held_out", "exact"),
        "Test: tree edit distance, benchmark": ("benchmark", "ted"),
    },
}
LOG_AXIS_RATIO = 10  # Positive values that span this factor get a logarithmic axis.


def tabulate_sweep(runs: Sequence[SweepRun]) -> pd.DataFrame:
    """Return each run's validation losses and test scores, for every regressor and arm."""
    tables = []
    for run in runs:
        for study in run.studies:
            summary = pd.read_csv(run.folder / f"tables/{study}_summary.csv")
            rows = at_the_end(full_budget(summary) if study == "quosr" else summary)
            rows = rows[~rows["arm"].isin(["leaky", PARETO.initial])].dropna(subset=SERIES)
            losses = [
                series | {"test_set": "validation", "metric": "ce"} | loss._asdict()
                for series in rows[SERIES].drop_duplicates().to_dict("records")
                if (loss := _validation_loss(run.folder, series["regressor"], series["arm"]))
            ]
            labels = {"key": run.key, "setting": str(run.value), "run": run.folder.name}
            tables.append(pd.concat([pd.DataFrame(losses), rows]).assign(study=study, **labels))
    return pd.concat(tables, ignore_index=True)[COLUMNS]


def _validation_loss(folder: Path, regressor: str, arm: str) -> Estimate | None:
    """Return the validation loss of an arm's networks, with an interval over seeds, if it has any.

    Training keeps its best checkpoint. Evolution keeps its last, and only the longest trials count.
    """
    network, arm = (arm, "origin") if arm in NEURAL_BASELINES else (regressor, arm)
    curves = folder / "tables/curves" / network
    paths = sorted([*curves.glob(f"{arm}/[!.]*.csv"), *curves.glob(f"{arm}.csv")])
    runs = list(map(pd.read_csv, paths))
    losses = [
        run["validation_ce"].iloc[-1] if "generation" in run else run["validation_loss"].min()
        for run in runs
        if len(run) == max(map(len, runs))
    ]
    return estimate(np.array(losses)[:, None, None]) if losses else None


@styled
def plot_sweep(table: pd.DataFrame, preset: str) -> Figure:
    """Draw a row of panels for each swept key and study, from the table of `tabulate_sweep`."""
    groups = list(table.groupby(["key", "study"], sort=False))
    figure = Figure(figsize=(15, 0.8 + 3.2 * len(groups)))
    grid = figure.subplots(len(groups), 4, squeeze=False)
    for panels, ((key, study), rows) in zip(grid, groups, strict=True):
        rows, arms = _affected(rows), ARMS[str(study)]
        styles = list(zip(arms.in_order(rows["arm"]), cycle(COLOURS), cycle(MARKERS)))
        for axes, (title, (test_set, metric)) in zip(
            panels, PANELS[str(study)].items(), strict=True
        ):
            positions = _set_x_axis(axes, list(rows["setting"].unique()))
            for arm, colour, marker in styles:
                own = where(rows, arm=arm, test_set=test_set, metric=metric)
                own = own.assign(x=[positions[value] for value in own["setting"]]).sort_values("x")
                label = arms.style_of(arm).label
                axes.vlines(own["x"], own["low"], own["high"], colour, linewidth=1)
                axes.plot(own["x"], own["value"], marker=marker, color=colour, label=label)
            axes.set_title(title, fontsize=9)
            axes.set_xlabel(str(key))
        shown = "{regressor}, {protocol}".format_map(rows.iloc[0])
        panels[-1].legend(title=shown, fontsize=7, loc="center left", bbox_to_anchor=(1, 0.5))
    note = "Choose a value by the left panel, since the best of several test scores is flattered."
    set_title(figure, f"A sweep of the preset {preset}, with 95% intervals", note)
    return figure


def _affected(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the first regressor and protocol whose scores depend on the setting."""
    groups = [group for _, group in rows.groupby(["regressor", "protocol"])]
    groups.sort(key=lambda group: group["regressor"].iloc[0] not in ("symbolicgpt", "srne"))
    for group in groups:
        if group.groupby(["arm", "test_set", "metric"])["value"].nunique().max() > 1:
            return group
    return groups[0]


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
