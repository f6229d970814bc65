"""What adapting gains: on the ordinary corpus, and on `features`."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import sample_size, where
from askfit.studies.quosr.arms import in_order, look

NOTE = "Paired 95% intervals. A misled design hears another function's answers while it chooses."
FOLLOWED = ["query", "query_slope", "query_adaptive_pooled", "query_adaptive", "bayes"]


@styled
def plot_room(summary: pd.DataFrame) -> Figure:
    """Each design that adapts, beside the best fixed one and beside itself when misled."""
    rows = where(summary, test_set="generated", subset="all", metric="r2")
    rows = rows[rows["arm"].isin(where(rows, versus="best_fixed")["arm"])]
    budgets = sorted(set(rows["points"]))
    asking = [arm for arm, own in rows.groupby("arm") if set(own["points"]) == set(budgets)]
    figure = Figure(figsize=(11, 2.4 + 0.5 * len(asking)))
    panels = figure.subplots(2, len(budgets), sharex="row", sharey=True, squeeze=False)
    for points, column in zip(budgets, panels.T, strict=True):
        _draw_gains(column, where(rows, points=points), in_order(map(str, asking)))
        column[0].set(title=f"{points:g} points")
    figure.supxlabel(NOTE, fontsize=9)
    figure.suptitle(f"The room for adapting on the ordinary corpus: {_condition(rows)}")
    return figure


@styled
def plot_features(summary: pd.DataFrame) -> Figure:
    """The same on `features`, from the paper's recipe to the Bayesian design."""
    rows = where(summary, subset="all", metric="r2")
    arms = in_order(where(rows, versus="best_fixed")["arm"])
    figure = Figure(figsize=(10, 1.6 + 0.35 * len(arms)))
    _draw_gains(figure.subplots(1, 2, sharey=True), rows, arms)
    fixed = where(rows, arm="best_fixed", versus=None)["value"].item()
    figure.supxlabel(f"The best fixed design's mean $R^2$ is {fixed:.3f}.\n{NOTE}", fontsize=9)
    points = rows["points"].max()
    figure.suptitle(f"A sharp feature at an unknown place: {points:g} points, {_condition(rows)}")
    return figure


@styled
def plot_closing_in(table: pd.DataFrame) -> Figure:
    """The adaptive policy's questions on one case of each family, and how near all designs come."""
    curves = where(table, kind="curve")
    figure = Figure(figsize=(12, 5.2))
    layout = figure.add_gridspec(1, 2, width_ratios=[2.6, 1])
    left, right = (figure.add_subfigure(layout[side]) for side in range(2))
    panels = left.subplots(2, curves["family"].nunique(), sharex=True, squeeze=False)
    colour = look("query_adaptive").colour
    for (family, curve), (shape, order) in zip(
        curves.groupby("family", sort=False), panels.T, strict=True
    ):
        points = where(table, kind="point", family=family)
        shape.plot(curve["x"], curve["y"], color="#999999")
        shape.plot(points["x"], points["y"], "o", color=colour, markersize=4)
        shape.set(title=str(family).capitalize())
        order.plot(points["x"], points["step"], "o-", color=colour, markersize=4, linewidth=0.7)
        order.set(xlabel="x", yticks=points["step"][1::2], ylim=(len(points) + 0.7, 0.3))
    panels[0, 0].set(ylabel="y")
    panels[1, 0].set(ylabel="Question")
    axes = right.subplots()
    for arm in in_order(set(table["arm"]) & set(FOLLOWED)):
        rows, (label, colour, marker, _) = where(table, kind="distance", arm=arm), look(arm)
        axes.plot(rows["step"], rows["y"], color=colour, marker=marker, ms=4, label=label)
    axes.set(xlabel="Question", ylabel="Median distance from the feature", yscale="log")
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, fontsize=8)
    figure.suptitle("The adaptive policy closes in, on the first test case of each family")
    return figure


def _condition(rows: pd.DataFrame) -> str:
    return f"{100 * rows['noise'].max():g}% noise, {sample_size(rows['n'].max())}"


def _draw_gains(panels: list[Axes], rows: pd.DataFrame, arms: list[str]) -> None:
    labels = ["$R^2$ minus the best fixed design's", "$R^2$ minus its own, misled"]
    for place, arm in enumerate(arms):
        _, colour, marker, _ = look(arm)
        for axes, versus in zip(panels, ["best_fixed", f"{arm}_misled"], strict=True):
            gain = where(rows, arm=arm, versus=versus)
            axes.hlines([place] * len(gain), gain["low"], gain["high"], color=colour)
            axes.plot(gain["value"], [place] * len(gain), marker, color=colour)
    for axes, label in zip(panels, labels, strict=True):
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.locator_params(axis="x", nbins=5)
        axes.set_yticks(range(len(arms)), [look(arm).label for arm in arms])
        axes.set(xlabel=label, ylim=(len(arms) - 0.4, -0.6))
