"""This module draws the SRNE paper's Figures 2 to 6, from the tables that `tables` makes.

Each has the paper's layout, and marks the values that its text gives. `scale` is always a sentence
that names the preset and the size of the networks. CE is cross-entropy, and TED is tree edit
distance. The best individual of a generation is the network with the lowest CE on the equations
that evolution selects on.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.claims import where
from askfit.studies.common.figures import PAPER_COLOUR, mark_paper, set_title, shared_legend
from askfit.studies.srne import paper
from askfit.studies.srne.arms import LONG_TRIALS, PARETO, in_order, style_of

COLOUR = style_of(PARETO.arm).colour
LEAKED = "The paper's value, with the leak"
SELECTING = "The losses are on the equations that evolution selects on."

# In Figure 5, errors are clipped to a range that a logarithmic axis can show. One bad equation can
# give an MSE of 1e16, which would flatten all the others.
MIN_ERROR = 1e-6
OUTLIER_FACTOR = 30  # An MSE above this many times the median is drawn at the top edge.

FAILURE_COLUMNS = 3  # Figure 6 has this many panels in a row.


@styled
def plot_validity(history: pd.DataFrame, scale: str) -> Figure:
    """Draw Figure 2: how soon the networks write valid equations."""
    figure = Figure(figsize=(7.5, 5))
    rows = where(history, arm=PARETO.arm)
    draw_validity(figure.subplots(), rows)
    shared_legend(figure, f"Means over {rows['n'].max()} trials, with 95% intervals", columns=2)
    note = "It needs two valid networks for that, where the paper waits until all 30 are valid."
    set_title(figure, "Valid and invalid equations (SRNE, Figure 2)", scale, paper.DEPARTURE, note)
    return figure


def draw_validity(axes: Axes, history: pd.DataFrame) -> None:
    """Draw one arm's first generations as the paper's Figure 2 does, with the paper's values."""
    rows = history[history["generation"] <= paper.SHOWN_GENERATIONS]
    label = "Trials that have selected on both losses"
    draw_curve(axes, rows, "pareto_ever", label, color="#0072B2")
    draw_curve(axes, rows, "invalid", "Networks with an invalid equation", color="#E69F00")
    for generation, fraction, curve in [
        (0, paper.FIRST_INVALID_FRACTION, "networks"),
        (paper.ALL_VALID_FROM, 0, "networks"),
        (paper.LONGEST_WAIT, 1, "trials"),
    ]:
        mark_paper(axes, generation, fraction, LEAKED)
        place, offset = (generation, fraction), (8, -11 if fraction else 5)
        axes.annotate(curve, place, offset, textcoords="offset points", color=PAPER_COLOUR)
    axes.set(xlabel="Generation", ylabel="Fraction", ylim=(-0.03, 1.03))


@styled
def plot_symbolic_loss(history: pd.DataFrame, scale: str) -> Figure:
    """Draw Figure 3: the best individual's CE over the generations."""
    figure = Figure(figsize=(10, 4.8))
    beside, enlarged = figure.subplots(1, 2)
    for axes in (beside, enlarged):
        _draw_trials(axes, history, "ce", "Best individual's CE (nats a token)")
    mark_paper(beside, [0, paper.GENERATIONS], [paper.FIRST_CE, paper.LAST_CE], LEAKED)
    beside.set(yscale="log", title="Beside the paper's values")
    enlarged.set(title="Enlarged")
    shared_legend(figure, "Means over the trials, with 95% intervals")
    set_title(figure, "Symbolic loss (SRNE, Figure 3)", scale, paper.DEPARTURE, SELECTING)
    return figure


@styled
def plot_numeric_loss(history: pd.DataFrame, scale: str) -> Figure:
    """Draw Figure 4: the population's lowest MSE over the generations."""
    figure = Figure(figsize=(10, 4.8))
    beside, enlarged = figure.subplots(1, 2)
    label = "Lowest MSE in the population"
    _draw_trials(beside, history, "mse", label)
    generations = [paper.LONGEST_WAIT, paper.GENERATIONS]
    mark_paper(beside, generations, [paper.FIRST_MSE, paper.LAST_MSE], LEAKED)
    beside.set(yscale="log", title="Beside the paper's values")
    # An initial network's MSE can be 1e18, which would flatten the rest of a linear axis.
    start = min(paper.SHOWN_GENERATIONS, where(history, arm=PARETO.arm)["generation"].max() // 2)
    _draw_trials(enlarged, history[history["generation"] >= start], "mse", label)
    enlarged.set(title=f"Enlarged, from generation {start} on")
    note = "Medians over the trials, with 95% intervals."
    if np.isinf(where(history, metric="mse")["high"]).any():
        note += " A gap means that every network of a trial was invalid."
    shared_legend(figure, note)
    set_title(figure, "Numeric loss (SRNE, Figure 4)", scale, paper.DEPARTURE, SELECTING)
    return figure


def _draw_trials(axes: Axes, history: pd.DataFrame, metric: str, label: str) -> None:
    """Draw a curve for all the trials, and another for those that go on for longer."""
    for arm in (LONG_TRIALS, PARETO.arm):
        draw_arm_curve(axes, history, arm, metric)
    axes.set(xlabel="Generation", ylabel=label)


def draw_arm_curve(axes: Axes, history: pd.DataFrame, arm: str, metric: str, **style: Any) -> None:
    """Draw an arm's curve in its own colour, if the history has that arm."""
    if len(rows := where(history, arm=arm)):
        label = f"{style_of(arm).label} ({describe_trials(rows['n'].max())})"
        draw_curve(axes, rows, metric, label, color=style_of(arm).colour, **style)


def draw_curve(axes: Axes, history: pd.DataFrame, metric: str, label: str, **style: Any) -> None:
    """Draw one metric over the generations, with its interval as a band. Infinities leave gaps."""
    rows = history[history["metric"] == metric].replace(np.inf, np.nan)
    axes.plot(rows["generation"], rows["value"], label=label, linewidth=1.2, **style)
    axes.fill_between(
        rows["generation"], rows["low"], rows["high"], color=style["color"], alpha=0.18, linewidth=0
    )


@styled
def plot_fronts(fronts: pd.DataFrame, summary: pd.DataFrame, scale: str) -> Figure:
    """Draw Figure 5: the last populations, and their Pareto fronts beside the baselines.

    Trials of different lengths have different rows of panels, with the longest at the top.
    """
    by_length = list(where(fronts, arm=PARETO.arm).groupby("generation"))[::-1]
    figure = Figure(figsize=(10, 2.2 + 3.2 * len(by_length)))
    panels = figure.subplots(len(by_length), 2, squeeze=False)
    baselines = where(summary, test_set="unseen", regressor="reimplementation", versus=None)
    for (generation, rows), (seen, unseen) in zip(by_length, panels, strict=True):
        _draw_populations(seen, rows)
        _draw_with_baselines(unseen, where(rows, role="front"), baselines)
        trials = describe_trials(rows["seed"].nunique())
        seen.set_title(f"(a) {trials} at generation {generation:,}")
        unseen.set_title("(b) Their fronts on the four unseen equations")
    note = (
        "The baselines are re-implemented: filled with search and fitting, hollow without, with "
        "95% intervals.\nIn (b) the front of all trials is picked by these same test scores, which "
        "flatters it."
    )
    shared_legend(figure, note)
    reported = (
        f"With the leak, the paper reaches a CE of {paper.FRONT['ce']:g} and an MSE of "
        f"{paper.FRONT['mse']:g} in (a), far below these axes. In (b), TED stands in for its CE, "
        "which depends on a network's own tokens."
    )
    set_title(figure, "Pareto fronts (SRNE, Figure 5)", scale, paper.DEPARTURE, reported)
    return figure


def describe_trials(count: int) -> str:
    """Return a number of trials in words, such as "1 trial"."""
    return "1 trial" if count == 1 else f"{count} trials"


def _draw_populations(axes: Axes, fronts: pd.DataFrame) -> None:
    """Draw Figure 5(a): the MSE of every network in the last populations against its CE."""
    median = fronts["mse"].where(np.isfinite(fronts["mse"])).clip(MIN_ERROR).median()
    height = _ErrorAxis(axes, fronts["mse"], "MSE", OUTLIER_FACTOR * median)
    dominated = where(fronts, role="dominated")
    ce, mse = dominated["ce"], height(dominated["mse"])
    axes.scatter(ce, mse, s=10, c="#BBBBBB", lw=0, label="Dominated networks")
    for _, front in where(fronts, role="front").sort_values("ce").groupby("seed"):
        ce, mse = front["ce"], height(front["mse"])
        axes.plot(ce, mse, "X-", c=COLOUR, ms=4, mew=0, lw=0.7, label="A trial's front")
    _draw_overall_front(axes, fronts[fronts["meta_front"]], "ce", height(fronts["mse"]))
    axes.set(xlabel="CE on the equations that select (nats a token)")


def _draw_with_baselines(axes: Axes, fronts: pd.DataFrame, baselines: pd.DataFrame) -> None:
    """Draw Figure 5(b): NMSE against TED on the unseen equations, for fronts and baselines."""
    reported = pd.Series([paper.TABLE_1["srne"]["nmse"]], dtype=float)
    errors = pd.concat([fronts["nmse"], where(baselines, metric="nmse")["value"], reported])
    height = _ErrorAxis(axes, errors, f"Median NMSE (at least {MIN_ERROR:g})")
    axes.plot(fronts["ted"], height(fronts["nmse"]), "X", c=COLOUR, ms=4, mew=0)
    _draw_overall_front(axes, fronts[fronts["test_front"]], "ted", height(fronts["nmse"]))
    mark_paper(axes, paper.TABLE_1["srne"]["ted"], MIN_ERROR, LEAKED)
    for arm in in_order(baselines["arm"]):
        label, colour, marker, _ = style_of(arm)
        for protocol, face in {"greedy": "white", "fitted": colour}.items():
            ted, nmse = (
                where(baselines, arm=arm, protocol=protocol, metric=metric).iloc[0]
                for metric in ("ted", "nmse")
            )
            y, low, high = height(nmse[["value", "low", "high"]].astype(float))
            axes.hlines(y, ted["low"], ted["high"], colour, linewidth=0.7)
            axes.vlines(ted["value"], low, high, colour, linewidth=0.7)
            axes.plot(ted["value"], y, marker, color=colour, markerfacecolor=face, label=label)
    axes.set(xlabel="Mean tree edit distance")


def _draw_overall_front(axes: Axes, front: pd.DataFrame, x: str, heights: pd.Series) -> None:
    """Circle and join the networks of `front`, at its column `x` and the matching `heights`."""
    front = front.sort_values(x)
    label = "The front of all trials"
    axes.plot(front[x], heights[front.index], "ko-", ms=10, mfc="none", lw=1, label=label)


class _ErrorAxis:
    """This sets up a logarithmic y axis for errors, and maps errors to heights on it.

    Errors that are infinite or above `limit` are drawn on a labelled line at the top.
    """

    def __init__(self, axes: Axes, errors: pd.Series, label: str, limit: float = np.inf) -> None:
        is_outlier = np.isfinite(errors) & (errors > limit)
        finite = errors[np.isfinite(errors) & ~is_outlier].clip(MIN_ERROR)
        low, high = (finite.min(), finite.max()) if len(finite) else (1, 1)
        # The margin is a factor: 8% of the range on the logarithmic scale, but at least 1.5.
        margin = max((high / low) ** 0.08, 1.5)
        self.top = high * margin**2
        axes.set(yscale="log", ylabel=label, ylim=(low / margin, self.top * margin))
        if finite.empty:  # Any numbers on the axis would be meaningless.
            axes.set_yticks([self.top], ["infinite"])
            axes.minorticks_off()
        elif len(finite) < len(errors):
            axes.axhline(self.top, color="#999999", linewidth=0.6, linestyle=":")
            edge = axes.get_yaxis_transform()
            text = f"{self.top:.3g} or more, up to infinite" if is_outlier.any() else "infinite"
            axes.text(0.99, self.top, text, transform=edge, va="bottom", ha="right", fontsize=8)

    def __call__(self, errors: pd.Series) -> pd.Series:
        """Return the height at which each error is drawn."""
        return errors.clip(MIN_ERROR, self.top)


@styled
def plot_failures(failures: pd.DataFrame, scale: str) -> Figure:
    """Draw Figure 6: the curves of wrong predictions, beside the true ones."""
    figure = Figure(figsize=(10, 6.5))
    title = "Wrong predictions of the evolved networks (SRNE, Figure 6)"
    set_title(figure, title, scale, paper.DEPARTURE)
    if failures.empty:
        figure.text(0.5, 0.5, "No prediction was both valid and wrong.", ha="center")
        return figure
    cases = failures.groupby(["test_set", "target"], sort=False)
    for panel, ((test_set, target), rows) in enumerate(cases, start=1):
        axes = figure.add_subplot(math.ceil(len(cases) / FAILURE_COLUMNS), FAILURE_COLUMNS, panel)
        axes.plot(rows["x"], rows["y"], color="#0072B2", label="Target")
        low, high = axes.get_ylim()
        axes.plot(rows["x"], rows["predicted_y"], "--", color="#E69F00", label="Predicted")
        # The axis spans at most three times the true curve, so a prediction cannot flatten it.
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, 2 * low - high), min(top, 2 * high - low))
        first = rows.iloc[0]
        title = f"{test_set}: {target}\npredicted {first['predicted']!s:.32}, TED {first['ted']}"
        axes.set_title(title.replace("x1", "x").replace("**", "^"), fontsize=9)
        axes.set(xlabel="x", ylabel="y")
    shared_legend(figure, "Each test set's first equations with a valid but wrong prediction")
    return figure
