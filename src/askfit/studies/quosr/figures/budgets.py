"""Accuracy against the number of measurements: QUOSR's Figure 3, and the same under noise."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import METRIC_LABELS, interval_of, sample_size, where
from askfit.studies.common.figures.style import shared_legend
from askfit.studies.quosr.arms import in_order, look


@styled
def plot_by_points(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Figure 3: each design's scores against its number of points."""
    rows = where(summary, protocol="paper", test_set="generated", subset="all", versus=None)
    rows = rows[rows["arm"].isin(designs)]
    figure = Figure(figsize=(10, 4.4))
    for axes, metric in zip(figure.subplots(1, 2), ("solved", "r2"), strict=True):
        _curves(axes, where(rows, metric=metric))
        axes.set(ylabel=METRIC_LABELS[metric])
    shared_legend(figure, f"Lines are 95% intervals, {sample_size(rows['n'].max())}.", columns=6)
    figure.suptitle("SymbolicGPT on fewer points, paper protocol (QUOSR, Figure 3)")
    return figure


@styled
def plot_under_noise(summary: pd.DataFrame) -> Figure:
    """Above, the sweep. Below, the one condition that has every case and seed, paired."""
    rows = where(summary, subset="all", metric="r2")
    sweep = where(rows, test_set="sweep", versus=None)
    sweep = sweep[[not look(arm).control for arm in sweep["arm"]]]
    figure = Figure(figsize=(11, 7.5))
    layout = figure.add_gridspec(2, 1, height_ratios=[3, 2])
    levels = sorted(set(sweep["noise"]))
    panels = layout[0].subgridspec(1, len(levels)).subplots(sharey=True, squeeze=False)[0]
    for axes, noise in zip(panels, levels, strict=True):
        _curves(axes, where(sweep, noise=noise))
        axes.set(title=f"{100 * noise:g}% noise, {sample_size(sweep['n'].max())}")
    panels[0].set(ylabel="Mean $R^2$ beyond the measured range")

    focus = where(rows, test_set="generated")
    focus = where(focus, points=where(focus, arm="uniform")["points"].max()).dropna(subset="versus")
    swept = {*sweep["arm"], *(sweep["arm"] + "_misled")}  # `quosr_room` has the other arms
    focus = focus[focus["arm"].isin(swept) & focus["versus"].isin(swept)]
    pairs = [
        (a, v) for v in in_order(focus["versus"]) for a in in_order(where(focus, versus=v)["arm"])
    ]
    axes = figure.add_subplot(layout[1])
    for place, (arm, versus) in enumerate(pairs):
        value, low, high = interval_of(focus, arm=arm, versus=versus)
        axes.hlines(place, low, high, color=look(arm).colour)
        axes.plot(value, place, look(arm).marker, color=look(arm).colour)
    axes.set_yticks(
        range(len(pairs)), [f"{look(a).label} \N{MINUS SIGN} {look(v).label}" for a, v in pairs]
    )
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.invert_yaxis()
    first = focus.iloc[0]
    condition = (
        f"{first['points']:g} points, {100 * first['noise']:g}% noise, {sample_size(first['n'])}"
    )
    axes.set(xlabel="Paired difference in $R^2$", title=condition)
    note = "Lines are 95% intervals. A misled policy hears another function's answers."
    shared_legend(figure, note, columns=7)
    figure.suptitle("Few, noisy measurements: one regressor, ranked by description length")
    return figure


def _curves(axes: Axes, rows: pd.DataFrame) -> None:
    arms = in_order(rows["arm"])
    for place, arm in enumerate(arms):
        own, (label, colour, marker, _) = where(rows, arm=arm).sort_values("points"), look(arm)
        x = own["points"] + 0.18 * (place - (len(arms) - 1) / 2)  # apart, so that intervals show
        axes.vlines(x, own["low"], own["high"], color=colour, linewidth=0.7, alpha=0.6)
        axes.plot(x, own["value"], color=colour, marker=marker, ms=4, linewidth=1.1, label=label)
    axes.set(xlabel="Measurements", xticks=sorted(set(rows["points"])))
