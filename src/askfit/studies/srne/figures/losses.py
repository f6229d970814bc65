"""SRNE's Figures 2 to 4: validity and the two losses over the generations."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from askfit.api.style import styled
from askfit.studies.common.figures.rows import where
from askfit.studies.common.figures.style import shared_legend
from askfit.studies.srne.arms import LITERAL, PARETO, in_order, look, readings_in

EARLY_GENERATIONS = 50
LONG = f"{PARETO.arm}_long"  # its trials that go on beyond the controls
SUBTITLES = {PARETO: "One founder, always Pareto", LITERAL: "Literal: mixed founders"}


@styled
def plot_validity(history: pd.DataFrame) -> Figure:
    """Figure 2: invalid networks over the generations, in a row for each reading."""
    readings = readings_in(history)
    figure = Figure(figsize=(9, 1.2 + 2.6 * len(readings)))
    panels = figure.subplots(len(readings), 2, sharey=True, squeeze=False)
    for reading, (early, whole) in zip(readings, panels, strict=True):
        own = where(history, arm=reading.arm)
        for axes, rows in {early: own[own["generation"] <= EARLY_GENERATIONS], whole: own}.items():
            label = "Networks with an invalid equation"
            _curve(axes, rows, "invalid", label, color="black", ls="--")
            label = "Trials in which Pareto selection has run"
            _curve(axes, rows, "pareto_ever", label, color=look(PARETO.arm).colour)
            axes.set(xlabel="Generation", ylabel="Share", ylim=(-0.03, 1.03))
        early.set(title=f"{SUBTITLES[reading]}, {own['n'].max()} trials")
        whole.set(title="The whole run")
    shared_legend(figure, "Bands are 95% intervals")
    figure.suptitle("Valid equations, without which MSE selects nothing (SRNE, Figure 2)")
    return figure


@styled
def plot_symbolic_loss(history: pd.DataFrame) -> Figure:
    """Figure 3: the champion's cross-entropy over the generations, in a row for each reading."""
    readings = readings_in(history)
    figure = Figure(figsize=(9, 1.2 + 2.8 * len(readings)))
    panels = figure.subplots(len(readings), 2, squeeze=False)
    titles = {"ce": "On the equations that select it", "validation_ce": "On the validation set"}
    for reading, row in zip(readings, panels, strict=True):
        lines = {reading.arm: "-", reading.ce_control: ":"}
        if reading == readings[-1]:  # The literal arm's trials are as long as these.
            lines[LONG] = "-"
        for axes, (metric, title) in zip(row, titles.items(), strict=True):
            for arm, line in lines.items():
                _arm_curve(axes, history, arm, metric, ls=line)
            axes.set(xlabel="Generation", ylabel="Champion's CE (nats a token)", title=title)
    shared_legend(figure, "Means over the trials, with 95% intervals", columns=3)
    figure.suptitle("Symbolic loss (SRNE, Figure 3)")
    return figure


@styled
def plot_numeric_loss(history: pd.DataFrame) -> Figure:
    """Figure 4: the lowest MSE, and how often Pareto selection has run."""
    history = history[history["arm"].isin([PARETO.arm, LONG, LITERAL.arm])]
    figure = Figure(figsize=(7.5, 5.6))
    loss, selection = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    for arm in in_order(history["arm"]):
        _arm_curve(loss, history, arm, "mse")
        _arm_curve(selection, history, arm, "pareto")
    loss.set(ylabel="Lowest MSE in the population")
    mse = where(history, metric="mse")
    if (mse["low"] > 0).all() and np.isfinite(mse["value"]).any():
        loss.set_yscale("log")
        medians = mse["value"][np.isfinite(mse["value"])]
        loss.set_ylim(medians.min() / 1.5, medians.max() * 2)  # a founder's band can reach 1e18
        loss.yaxis.set_major_formatter("{x:g}")
        loss.yaxis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 0.5)))
    selection.set(xlabel="Generation", ylim=(-0.05, 1.05))
    selection.set(ylabel="Share so far with\nPareto selection")
    if (history["arm"] == LONG).any():
        selection.set_xscale("symlog", linthresh=10)
        selection.set_xlim(left=0)
    beyond = mse["high"].between(loss.get_ylim()[1], np.inf, inclusive="neither")
    note = "Medians above and means below, with 95% intervals."
    note += " The axis cuts a band off." * bool(beyond.any())
    gaps = "\nA gap means that every network of a trial was invalid."
    shared_legend(figure, note + gaps * bool(np.isinf(mse["high"]).any()), columns=2)
    figure.suptitle("Numeric loss (SRNE, Figure 4)")
    return figure


def _arm_curve(axes: Axes, history: pd.DataFrame, arm: str, metric: str, **style: Any) -> None:
    if len(rows := where(history, arm=arm)):
        label = f"{look(arm).label} ({rows['n'].max()} trials)"
        _curve(axes, rows, metric, label, color=look(arm).colour, **style)


class _PlainLogFormatter(LogFormatter):
    """Labels the ticks that matplotlib would, as 0.3 rather than 3e-01."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"


def _curve(axes: Axes, history: pd.DataFrame, metric: str, label: str, **style: Any) -> None:
    rows = history[history["metric"] == metric].replace(np.inf, np.nan)
    axes.plot(rows["generation"], rows["value"], label=label, linewidth=1.2, **style)
    axes.fill_between(
        rows["generation"], rows["low"], rows["high"], color=style["color"], alpha=0.18, linewidth=0
    )
