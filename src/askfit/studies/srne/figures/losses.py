"""SRNE's Figures 2 to 4: validity and the two losses over the generations."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from askfit.api.style import styled
from askfit.studies.common.figures.rows import where
from askfit.studies.common.figures.style import look, shared_legend

EARLY_GENERATIONS = 50


@styled
def plot_validity(history: pd.DataFrame) -> Figure:
    """Figure 2: invalid networks over the generations."""
    history = where(history, arm="srne")
    figure = Figure(figsize=(9, 4))
    spans = {
        "The first generations": history[history["generation"] <= EARLY_GENERATIONS],
        "The whole run": history,
    }
    for axes, (title, rows) in zip(figure.subplots(1, 2, sharey=True), spans.items(), strict=True):
        _curve(axes, rows, "invalid", "Networks with an invalid equation", color="black", ls="--")
        label = "Trials that have had a generation with none"
        _curve(axes, rows, "pareto_ever", label, color=look("srne").colour)
        axes.set(xlabel="Generation", ylabel="Share", ylim=(-0.03, 1.03), title=title)
    shared_legend(figure, f"{history['n'].max()} trials, with 95% intervals")
    figure.suptitle("Valid equations, without which MSE selects nothing (SRNE, Figure 2)")
    return figure


@styled
def plot_symbolic_loss(history: pd.DataFrame) -> Figure:
    """Figure 3: the champion's cross-entropy over the generations."""
    figure = Figure(figsize=(9, 4))
    panels = {"ce": "On the equations that select it", "validation_ce": "On the validation set"}
    for axes, (metric, title) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for arm, line in {"srne": "-", "ce_only": ":"}.items():
            label, colour, *_ = look(arm)
            _curve(axes, where(history, arm=arm), metric, label, color=colour, ls=line)
        axes.set(xlabel="Generation", ylabel="CE of the best network (nats a token)", title=title)
    shared_legend(figure, f"Mean of {history['n'].max()} trials, with 95% interval")
    figure.suptitle("Symbolic loss (SRNE, Figure 3)")
    return figure


@styled
def plot_numeric_loss(history: pd.DataFrame) -> Figure:
    """Figure 4: the lowest MSE, and how often Pareto selection has run."""
    history = where(history, arm="srne")
    figure = Figure(figsize=(6.5, 5.2))
    loss, selection = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    label = f"Median of {history['n'].max()} trials, with 95% interval"
    _curve(loss, history, "mse", label, color=look("srne").colour)
    loss.set(ylabel="Lowest MSE in the population")
    loss.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
    mse = history[history["metric"] == "mse"]
    if (mse["low"] > 0).all() and np.isfinite(mse["value"]).any():
        loss.set_yscale("log")
        loss.yaxis.set_major_formatter("{x:g}")
        loss.yaxis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 0.5)))
    if np.isinf(mse["high"]).any():
        figure.supxlabel("A gap means that every network of a trial was invalid.", fontsize=8)

    _curve(
        selection,
        history,
        "pareto",
        "Generations so far with Pareto selection",
        color=look("srne").colour,
    )
    selection.set(xlabel="Generation", ylabel="Share", ylim=(-0.03, 1.03))
    selection.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    figure.suptitle("Numeric loss (SRNE, Figure 4)")
    return figure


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
