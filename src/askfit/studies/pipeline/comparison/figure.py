"""Runs side by side, on each study's headline scores."""

from textwrap import shorten

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import METRIC_LABELS, where
from askfit.studies.common.figures.style import shared_legend
from askfit.studies.quosr import arms as quosr_arms
from askfit.studies.srne import arms as srne_arms

ARMS = {"quosr": quosr_arms, "srne": srne_arms}
PANELS = {
    "quosr": {
        f"{METRIC_LABELS[metric]}\ngenerated, SymbolicGPT, paper protocol": {
            "metric": metric,
            "test_set": "generated",
            "subset": "all",
        }
        for metric in ("solved", "r2", "skeleton_match")
    },
    "srne": {
        "CE\nevolution": {"metric": "ce", "test_set": "evolution"},
        "Share exact\nheld_out": {"metric": "exact", "test_set": "held_out"},
        "Mean tree edit distance\nbenchmark": {"metric": "ted", "test_set": "benchmark"},
    },
}
COLOURS = ["#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
MARKERS = "os^DvPX<>"


@styled
def plot_runs(table: pd.DataFrame) -> Figure:
    """Each run's headline scores by arm, from runs.csv."""
    rows = _headline_rows(where(table, versus=None, versus_run=None))
    runs = list(rows["run"].unique())
    studies = [study for study in PANELS if study in set(rows["study"])]
    heights = [
        1.2 + (0.1 + 0.1 * len(runs)) * where(rows, study=s)["arm"].nunique() for s in studies
    ]
    figure = Figure(figsize=(11, 0.8 + 0.2 * len(runs) + sum(heights)))
    grid = figure.subplots(len(studies), 3, squeeze=False, sharey="row", height_ratios=heights)
    for panels, study in zip(grid, studies, strict=True):
        own, table_of_arms = where(rows, study=study), ARMS[study]
        labels = {arm: table_of_arms.look(arm).label for arm in table_of_arms.in_order(own["arm"])}
        for axes, (title, pick) in zip(panels, PANELS[study].items(), strict=True):
            _draw_panel(axes, where(own, **pick), labels, runs)
            axes.set_title(title, fontsize=9)
    note = "Lines are each run's own 95% intervals. runs.csv has the paired differences."
    shared_legend(figure, note, columns=1)
    figure.suptitle("Runs side by side")
    return figure


def _headline_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each run, arm, test set and metric: at all its points and its last generation."""
    main = rows["regressor"].isin(["symbolicgpt", "srne", "pysr"])
    main &= rows["protocol"].isin(["paper", "greedy", "search"])
    rows = rows[main | rows["regressor"].isna()]
    for column in ("points", "generation"):
        last = rows.groupby(["study", "run", "arm"])[column].transform("max")
        rows = rows[last.isna() | (rows[column] == last)]
    return rows


def _draw_panel(axes: Axes, rows: pd.DataFrame, labels: dict[str, str], runs: list[str]) -> None:
    arms = list(labels)
    for row in rows.fillna({"changes": ""}).to_dict("records"):
        place = runs.index(row["run"])
        y = arms.index(row["arm"]) + 0.7 * ((place + 0.5) / len(runs) - 0.5)
        colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
        changes = shorten(row["changes"], 110, placeholder=" ...").replace("$", r"\$")
        label = row["run"] + f" ({changes})" * bool(changes)
        axes.hlines(y, row["low"], row["high"], colour, linewidth=1)
        axes.plot(row["value"], y, marker, color=colour, markersize=5, label=label)
    axes.set_yticks(range(len(arms)), labels.values())
    axes.set_ylim(len(arms) - 0.5, -0.5)
