"""A user's table with its fit, or with where to measure next. Names are drawn as plain text."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import save, styled
from askfit.engine.dataset import Column, Dataset
from askfit.engine.noise import GivenNoise
from askfit.engine.result import FitResult
from askfit.engine.suggest.box import Box
from askfit.engine.suggest.committee import Advice

DPI = 150
MOST_DRAWN, MOST_LABELLED = 5000, 6
FIT, DATA, FAINT, WILD = "#D55E00", "#222222", "#56B4E9", "#CC79A7"


@styled
def plot_fit(result: FitResult, path: Path) -> None:
    """Draw the data with the chosen formula and its rivals, above the residuals."""
    figure, chosen, data = Figure((6.4, 4.6)), result.chosen, result.data
    above, below = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    grid = np.linspace(data.X[0], data.X[-1], 2001)
    _draw_points(above, data, data.y, label="Data")
    above.plot(
        grid, _broken_at_poles(chosen.predict(grid), data.y), color=FIT, label="Fit", zorder=3
    )
    for place, rival in enumerate(result.rivals):
        curve, label = _broken_at_poles(rival.predict(grid), data.y), None if place else "Rivals"
        above.plot(grid, curve, "--", color=FAINT, linewidth=1, label=label)
    _mark_wild(above, result.wild, "Set aside" if result.set_aside else "Far from the fit")
    above.legend(frameon=True)
    title = f"{data.y_column.in_formula} = {chosen.text()}"
    above.set_title(textwrap.fill(title, 75, max_lines=4), parse_math=False)
    above.set_ylabel(_label(data.y_column), parse_math=False)
    _draw_points(below, data, chosen.residuals)
    below.axhline(0, color=FIT, linewidth=1)
    below.set_ylabel("Residual")
    below.set_xlabel(_label(*data.x_columns), parse_math=False)
    save(figure, [path], DPI)


@styled
def plot_advice(data: Dataset, advice: Advice, box: Box, path: Path) -> None:
    """Draw the data, the formulas that fit it so far, and where to measure next."""
    figure = Figure((6.4, 3.8))
    axes = figure.subplots()
    if knee := box.suited_to(data.X).knee:
        if box.low > 0 and (data.X > 0).all():
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=knee)
    axes.axvspan(box.low.item(), box.high.item(), color="#F4F4F4", zorder=0)
    _draw_points(axes, data, data.y, label="Data")
    for place, curve in enumerate(advice.curves):
        label = None if place else "Formulas that fit"
        axes.plot(advice.grid, _broken_at_poles(curve, data.y), color=FAINT, lw=1, label=label)
    for place, (x,) in enumerate(advice.X):
        axes.axvline(x, color=FIT, linestyle="--", label=None if place else "Measure next")
    _mark_wild(axes, advice.wild, "Set aside")
    axes.legend(frameon=True)
    axes.set_xlabel(_label(*data.x_columns), parse_math=False)
    axes.set_ylabel(_label(data.y_column), parse_math=False)
    save(figure, [path], DPI)


def _mark_wild(axes: Axes, wild: Dataset | None, label: str) -> None:
    """One far off the scale is drawn at its edge, or it would flatten the picture."""
    if wild is not None and len(wild):
        low, high = axes.get_ylim()
        shown = wild.y.clip(low - (high - low) / 8, high + (high - low) / 8)
        axes.plot(wild.x, shown, "o", color=WILD, markerfacecolor="none", ms=9, label=label)
        for row in range(len(wild) if len(wild) <= MOST_LABELLED else 0):
            text = f"{wild.line_word} {wild.lines[row]}"
            text += f": {wild.y[row]:g}, off the scale" * bool(shown[row] != wild.y[row])
            side = -1 if wild.x[row] > np.mean(axes.get_xlim()) else 1
            place: dict[str, Any] = {"xytext": (8 * side, 0), "ha": "left" if side > 0 else "right"}
            axes.annotate(
                text,
                (wild.x[row], shown[row]),
                textcoords="offset points",
                va="center",
                fontsize=8,
                **place,
            )


def _label(column: Column) -> str:
    return f"{column.name} ({column.unit})" if column.unit else column.name


def _draw_points(axes: Axes, data: Dataset, y: np.ndarray, label: str | None = None) -> None:
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_DRAWN]
    if label and len(y) > MOST_DRAWN:
        label += f" ({MOST_DRAWN:,} of {len(y):,})"
    errors = data.noise.sigma[rows] if isinstance(data.noise, GivenNoise) else None
    size = 4 if len(y) < 200 else 1.5
    axes.errorbar(data.x[rows], y[rows], errors, fmt="o", ms=size, lw=0.8, color=DATA, label=label)


def _broken_at_poles(curve: np.ndarray, y: np.ndarray) -> np.ndarray:
    """What lies far from the data is left out, or it would flatten the picture."""
    room = float(np.ptp(y)) or float(np.abs(y).max()) or 1.0
    return np.where((curve > y.min() - room) & (curve < y.max() + room), curve, np.nan)
