"""This module draws the QUOSR study's figures that the paper does not have.

They show every arm, protocol and test set that a run includes, and the experiments of the extras.
The arguments are as in `figures`.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.catalogue import ArmStyle
from askfit.studies.common.claims import METRIC_LABELS, full_budget, sample_size, sets_in, where
from askfit.studies.common.figures import set_title, shared_legend, split_figure
from askfit.studies.quosr.arms import arm_named, control_of, in_order, style_of
from askfit.studies.quosr.figures import (
    TRUTH_COLOUR,
    describe_sample,
    draw_lines,
    draw_truth,
    label_of,
    rows_by_points,
    skeleton_title,
)
from askfit.studies.quosr.paper import SCORES, describe_query

# Each series of dots has a style, and the column values that select its rows.
Series = Mapping[ArmStyle, Mapping[str, str | None]]

SYMBOLICGPT: Series = {
    ArmStyle("SymbolicGPT, the paper's protocol", "#000000"): {"protocol": "paper"},
    ArmStyle("SymbolicGPT, tuned protocol", "#E69F00", "s"): {"protocol": "tuned"},
}
REGRESSORS: Series = {
    **SYMBOLICGPT,
    ArmStyle("NeSymReS", "#56B4E9", "^"): {"regressor": "nesymres"},
    ArmStyle("Formulas from a file", "#CC79A7", "D"): {"regressor": None},
}
CONTROL_REGRESSORS: Series = {
    **SYMBOLICGPT,
    ArmStyle("The commonest skeletons, with no network", "#888888", "v"): {
        "regressor": "commonest"
    },
    ArmStyle("The true skeleton, as a ceiling", "#009E73", "D"): {"regressor": "true_skeleton"},
}
SUBSETS: Series = {
    ArmStyle("All functions", "#000000"): {"subset": "all"},
    ArmStyle("Skeleton seen in training", "#009E73", "s"): {"subset": "seen"},
    ArmStyle("Skeleton not seen", "#CC79A7", "^"): {"subset": "unseen"},
}
SERIES_SPREAD = 0.6  # An arm's dots are spread over this fraction of the distance between arms.

OWN_CONTROL = "misled"  # As a baseline, this stands for each arm's shuffled-response control.
GAIN_LABELS = {
    "uniform": "$R^2$ minus Uniform's",
    "best_fixed": "$R^2$ minus the best fixed design's",
    OWN_CONTROL: "$R^2$ minus that with responses shuffled",
}
INTERVALS_NOTE = "Lines are 95% intervals."
CONTROL_NOTE = "With responses shuffled, a design observes another function while it chooses x."
GAINS_NOTE = f"Lines are paired 95% intervals.\n{CONTROL_NOTE}"
# The figure `quosr_closing_in` shows the distance from the feature for these arms.
LOCALISATION_ARMS = ["query", "query_slope", "query_adaptive_pooled", "query_adaptive", "bayes"]


@styled
def plot_all_arms(summary: pd.DataFrame, scale: str, departures: list[str], seeds: int) -> Figure:
    """Draw the scores of every arm, under every regressor and protocol, on every test set."""
    rows = where(full_budget(summary), versus=None)
    figure = _dot_panels(rows, "metric", METRIC_LABELS, REGRESSORS, departures, seeds)
    title = "Every arm, regressor and test set of the QUOSR study"
    set_title(figure, title, describe_query(departures), scale)
    return figure


@styled
def plot_controls(
    summary: pd.DataFrame, scale: str, departures: list[str], seeds: int, ablations: Sequence[str]
) -> Figure:
    """Draw the extras' designs, and SymbolicGPT between a floor and a ceiling with no network."""
    rows = where(full_budget(summary), versus=None).dropna(subset="regressor")
    rows = rows[~rows["arm"].isin(ablations)]
    labels = {metric: METRIC_LABELS[metric] for metric in SCORES}
    figure = _dot_panels(rows, "metric", labels, CONTROL_REGRESSORS, departures, seeds)
    note = "With inputs shuffled, the network reads another function's points."
    set_title(figure, "Further designs and controls", note, describe_query(departures), scale)
    return figure


@styled
def plot_differences(
    summary: pd.DataFrame, scale: str, departures: list[str], seeds: int, ablations: Sequence[str]
) -> Figure:
    """Draw each arm's paired difference in R^2 from Uniform, for seen and unseen skeletons.

    Paired intervals are much narrower than the intervals of the separate arms.
    """
    rows = where(summary, regressor="symbolicgpt", metric="r2", versus="uniform")
    rows = where(rows[~rows["arm"].isin(ablations)], points=rows["points"].max())
    gain = GAIN_LABELS["uniform"]
    labels = {"paper": f"{gain}, the paper's protocol", "tuned": f"{gain}, tuned protocol"}
    figure = _dot_panels(rows, "protocol", labels, SUBSETS, departures, seeds)
    for axes in figure.axes:
        axes.axvline(0, color="grey", linewidth=0.8, zorder=0)
    title = "SymbolicGPT on each arm's points, paired with Uniform"
    set_title(figure, title, describe_query(departures), scale)
    return figure


def _dot_panels(
    rows: pd.DataFrame,
    column: str,
    labels: Mapping[str, str],
    series: Series,
    departures: list[str],
    seeds: int,
) -> Figure:
    """Draw a panel for each test set and each value of `column` in `labels`, with a row an arm."""
    by_set = [where(rows, test_set=test_set) for test_set in sets_in(rows)]
    heights = [0.7 + 0.24 * shown["arm"].nunique() for shown in by_set]
    figure = Figure(figsize=(9, 1.6 + sum(heights)))
    grid = figure.subplots(
        len(by_set), len(labels), sharex="col", sharey="row", squeeze=False, height_ratios=heights
    )
    for panels, shown in zip(grid, by_set, strict=True):
        arms = in_order(shown["arm"])
        for axes, (name, label) in zip(panels, labels.items(), strict=True):
            _draw_dots(axes, shown[shown[column] == name], arms, series)
            _label_rows(axes, arms, departures)
            axes.set_xlabel(label)
            axes.tick_params(labelbottom=True)
        panels[0].set_title(f"On {describe_sample(shown, seeds)}", loc="left", fontsize=9)
    shared_legend(figure, INTERVALS_NOTE, columns=3 if len(series) == 3 else 2)
    return figure


def _draw_dots(axes: Axes, rows: pd.DataFrame, arms: list[str], series: Series) -> None:
    """Draw the values and intervals of each series, in the row of their arm."""
    selected = {style: where(rows, **selection) for style, selection in series.items()}
    selected = {style: dots for style, dots in selected.items() if len(dots)}
    for position, (style, dots) in enumerate(selected.items()):
        y = dots["arm"].map(arms.index) + SERIES_SPREAD * ((position + 0.5) / len(selected) - 0.5)
        axes.hlines(y, dots["low"], dots["high"], color=style.colour, linewidth=1)
        axes.plot(dots["value"], y, style.marker, color=style.colour, ms=3.5, label=style.label)


def _label_rows(axes: Axes, arms: list[str], departures: list[str]) -> None:
    """Name the arms from top to bottom on the y axis, and shade every other row."""
    axes.set_yticks(range(len(arms)), [label_of(arm, departures) for arm in arms])
    axes.set_ylim(len(arms) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=5)
    for row in range(0, len(arms), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F2F2F2", linewidth=0, zorder=-1)


@styled
def plot_by_step(
    summary: pd.DataFrame, variance: pd.DataFrame, scale: str, departures: list[str], seeds: int
) -> Figure:
    """Draw what Figures 3 and 7 show, for every design."""
    rows, figure = rows_by_points(summary), Figure(figsize=(10, 4.3))
    *panels, last = figure.subplots(1, 3)
    for axes, metric in zip(panels, SCORES, strict=True):
        draw_lines(axes, where(rows, metric=metric), "points", departures)
        axes.set(xlabel="Number of data points", ylabel=METRIC_LABELS[metric])
    draw_lines(last, where(variance, metric="change"), "step", departures)
    last.set(xlabel="Query step", ylabel=r"Change in the latent $\ln \sigma^2$")
    shared_legend(figure, "Whiskers are 95% intervals.")
    title = "SymbolicGPT's scores and the query networks' latent variance, for every design"
    sample = f"Measured on {describe_sample(rows, seeds)}."
    set_title(figure, title, sample, describe_query(departures), scale)
    return figure


@styled
def plot_queries(table: pd.DataFrame, query_scale: str, departures: list[str]) -> Figure:
    """Draw the density of each design's x, and where it measures a few example functions."""
    density, cases = where(table, kind="density"), table["case"].dropna().unique()
    designs = in_order(density["design"])
    figure = Figure(figsize=(9, 6.4))
    top, bottom = split_figure(figure, heights=[1, 1])

    axes = top.subplots()
    for design in designs:
        if design not in ("grid", "chebyshev"):  # A histogram of fixed nodes shows only its bins.
            rows, (_, colour, marker, _) = where(density, design=design), style_of(design)
            label = label_of(design, departures)
            axes.plot(rows["x"], rows["y"], color=colour, marker=marker, ms=3.5, lw=1, label=label)
    axes.set(xlabel="x", ylabel="Density", ylim=(0, None))
    if density["y"].max() > 1:  # A design that has collapsed would flatten all the others.
        axes.set_yscale("symlog", linthresh=0.5, linscale=2)
        ticks = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 1, 2, 5]
        axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set(ylabel="Density (logarithmic above 0.5)", ylim=(0, 6))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))

    layout = bottom.add_gridspec(2, max(len(cases), 1), height_ratios=[7, len(designs)])
    for column, case in enumerate(cases):
        rows, curve = where(table, case=case), bottom.add_subplot(layout[0, column])
        draw_truth(curve, rows)
        curve.set_title(skeleton_title(rows, 26), fontsize=8)
        curve.set_ylabel("" if column else "y")
        curve.tick_params(labelbottom=False)
        marks = bottom.add_subplot(layout[1, column], sharex=curve)
        for position, design in enumerate(designs):
            x, colour = where(rows, kind="point", design=design)["x"], style_of(design).colour
            marks.scatter(x, np.full(len(x), position), 30, colour, marker="|", linewidth=0.8)
        _label_rows(marks, designs, departures)
        marks.set_xlabel("x")
        marks.tick_params(labelleft=not column)
    title = "Where each design measures: all generated test functions (above), and single ones"
    set_title(figure, title, describe_query(departures), query_scale)
    return figure


@styled
def plot_under_noise(summary: pd.DataFrame, query_scale: str, departures: list[str]) -> Figure:
    """Draw R^2 against the number of points at each noise level, and paired differences below.

    The differences are those of the one condition that has every case and seed.
    """
    rows = where(summary, subset="all", metric="r2")
    sweep, focus = where(rows, test_set="sweep", versus=None), where(rows, test_set="generated")
    focus = where(focus, points=where(focus, arm="uniform")["points"].max())
    figure = Figure(figsize=(10, 7))
    top, bottom = split_figure(figure, heights=[4, 3])
    levels = sorted(set(sweep["noise"]))
    panels = top.subplots(1, len(levels), sharey=True, squeeze=False)[0]
    for axes, noise in zip(panels, levels, strict=True):
        draw_lines(axes, where(sweep, noise=noise), "points", departures)
        axes.set_title(_condition_label(where(sweep, noise=noise)), fontsize=9)
        axes.set_xlabel("Number of data points")
    panels[0].set_ylabel(METRIC_LABELS["r2"])

    panels = bottom.subplots(1, len(GAIN_LABELS), sharey=True)
    _draw_gains(panels, GAIN_LABELS, focus, in_order(sweep["arm"]), departures)
    condition = f"{focus['points'].max():g} points, {_condition_label(focus)}"
    bottom.suptitle(f"Paired differences at {condition}", fontsize=9)
    shared_legend(figure, f"{INTERVALS_NOTE} {CONTROL_NOTE}")
    title = "Few, noisy points of generated test functions, fitted with a library of skeletons"
    set_title(figure, title, describe_query(departures), query_scale)
    return figure


@styled
def plot_gain_from_adapting(
    summary: pd.DataFrame, query_scale: str, departures: list[str]
) -> Figure:
    """Draw the gain from adapting on the generated test set, at each number of points.

    Each adaptive design is paired with the best fixed design and with its shuffled-response
    control.
    """
    rows = where(summary, test_set="generated", subset="all", metric="r2")
    rows = rows[rows["arm"].isin(where(rows, versus="best_fixed")["arm"])]
    budgets = sorted(set(rows["points"]))
    is_adaptive = rows["versus"] == rows["arm"].map(_control_name)
    counts = rows.loc[is_adaptive, "arm"].value_counts()
    arms = in_order(counts.index[counts == len(budgets)])
    figure = Figure(figsize=(10.5, 2.8 + 0.45 * len(arms)))
    panels = figure.subplots(2, len(budgets), sharex="row", sharey=True, squeeze=False)
    for points, column in zip(budgets, panels.T, strict=True):
        shown = where(rows, points=points)
        _draw_gains(column, ["best_fixed", OWN_CONTROL], shown, arms, departures)
        column[0].set_title(f"{points:g} points", fontsize=9)
    figure.supxlabel(GAINS_NOTE, fontsize=9)
    title = f"The gain from adapting on generated test functions: {_condition_label(rows)}"
    set_title(figure, title, describe_query(departures), query_scale)
    return figure


@styled
def plot_features(summary: pd.DataFrame, query_scale: str, departures: list[str]) -> Figure:
    """Draw the gain from adapting on `features`, from the paper's recipe to the Bayesian design."""
    rows = where(summary, subset="all", metric="r2")
    arms = in_order(where(rows, versus="best_fixed")["arm"])
    figure = Figure(figsize=(8.5, 2 + 0.26 * len(arms)))
    panels = figure.subplots(1, 2, sharey=True)
    _draw_gains(panels, ["best_fixed", OWN_CONTROL], rows, arms, departures)
    fixed = where(rows, arm="best_fixed", versus=None)["value"].item()
    figure.supxlabel(f"The best fixed design's mean $R^2$ is {fixed:.3f}. {GAINS_NOTE}", fontsize=9)
    condition = f"{rows['points'].max():g} points, {_condition_label(rows)}"
    title = f"Curves with a sharp feature at an unknown x: {condition}"
    set_title(figure, title, describe_query(departures), query_scale)
    return figure


def _condition_label(rows: pd.DataFrame) -> str:
    """Describe the noise level and the sample size of these rows, for a title."""
    return f"{100 * rows['noise'].max():g}% noise, {sample_size(rows['n'].max())}"


def _control_name(arm: str) -> str:
    return control_of(arm_named(arm), "misled").name


def _draw_gains(
    panels: Iterable[Axes],
    baselines: Iterable[str],
    rows: pd.DataFrame,
    arms: list[str],
    departures: list[str],
) -> None:
    """Draw a panel for each baseline, with the gain over it of each arm that is paired with it."""
    for axes, baseline in zip(panels, baselines, strict=True):
        for position, arm in enumerate(arms):
            style = style_of(arm)
            versus = _control_name(arm) if baseline == OWN_CONTROL else baseline
            gain = where(rows, arm=arm, versus=versus)
            axes.hlines([position] * len(gain), gain["low"], gain["high"], color=style.colour)
            axes.plot(gain["value"], [position] * len(gain), style.marker, c=style.colour, ms=5)
        axes.axvline(0, color="grey", linewidth=0.8, zorder=0)
        axes.set_xlabel(GAIN_LABELS[baseline])
        _label_rows(axes, arms, departures)


@styled
def plot_closing_in(table: pd.DataFrame, query_scale: str, departures: list[str]) -> Figure:
    """Draw the adaptive policy's queries on one case of each family of `features`.

    A further panel shows how near each design's queries come to the feature.
    """
    curves = where(table, kind="curve")
    figure = Figure(figsize=(10.5, 5))
    left, right = split_figure(figure, widths=[2.4, 1])
    panels = left.subplots(2, curves["family"].nunique(), sharex=True, squeeze=False)
    colour = style_of("query_adaptive").colour
    for (family, curve), (shape, order) in zip(
        curves.groupby("family", sort=False), panels.T, strict=True
    ):
        points = where(table, kind="point", family=family)
        shape.plot(curve["x"], curve["y"], color=TRUTH_COLOUR)
        shape.plot(points["x"], points["y"], "o", color=colour, markersize=4)
        shape.set_title(str(family).capitalize(), fontsize=9)
        order.plot(points["x"], points["step"], "o-", color=colour, markersize=4, linewidth=0.7)
        order.set(xlabel="x", yticks=points["step"][1::2], ylim=(len(points) + 0.7, 0.3))
    panels[0, 0].set(ylabel="y")
    panels[1, 0].set(ylabel="Query number")
    axes = right.subplots()
    for arm in in_order(set(table["arm"]) & set(LOCALISATION_ARMS)):
        rows, (_, colour, marker, _) = where(table, kind="distance", arm=arm), style_of(arm)
        label = label_of(arm, departures)
        axes.plot(rows["step"], rows["y"], color=colour, marker=marker, ms=4, lw=1.1, label=label)
    axes.set(xlabel="Query number", ylabel="Median distance from the feature", yscale="log")
    axes.set_title("All test curves", fontsize=9)
    axes.locator_params(axis="x", integer=True)
    shared_legend(figure, "", columns=len(LOCALISATION_ARMS))
    title = "Where the adaptive policy queries the first test curve of each family"
    set_title(figure, title, describe_query(departures), query_scale)
    return figure
