"""A user's table with its fit, or with where to measure next. Names are drawn as plain text."""

import textwrap
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.engine.committee import Advice
from askfit.figures.style import look, styled
from askfit.sheets.measurements import Measurements

Curve = Callable[[np.ndarray], np.ndarray]

MOST_DRAWN = 5000
FIT, DATA, FAINT = look("engine").colour, "#222222", "#56B4E9"


@styled
def plot_fit(table: Measurements, chosen: Curve, rivals: Sequence[Curve], title: str) -> Figure:
    figure = Figure((6.4, 4.6))
    above, below = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    grid = np.linspace(table.x.min(), table.x.max(), 2001)
    _draw_points(above, table, table.y, label="Data")
    above.plot(grid, _broken_at_poles(chosen(grid), table.y), color=FIT, label="Fit", zorder=3)
    for place, rival in enumerate(rivals):
        curve, label = _broken_at_poles(rival(grid), table.y), None if place else "Rivals"
        above.plot(grid, curve, "--", color=FAINT, linewidth=1, label=label)
    above.legend()
    above.set_title(textwrap.fill(title, 75, max_lines=4), parse_math=False)
    above.set_ylabel(table.y_name, parse_math=False)
    _draw_points(below, table, table.y - chosen(table.x))
    below.axhline(0, color=FIT, linewidth=1)
    below.set_ylabel("Residual")
    below.set_xlabel(table.x_name, parse_math=False)
    return figure


@styled
def plot_advice(table: Measurements, advice: Advice, bounds: tuple[float, float]) -> Figure:
    figure = Figure((6.4, 3.8))
    axes = figure.subplots()
    axes.axvspan(*bounds, color="#F4F4F4", zorder=0)
    _draw_points(axes, table, table.y, label="Data")
    for place, curve in enumerate(advice.curves):
        label = None if place else "Formulas that fit"
        axes.plot(advice.grid, _broken_at_poles(curve, table.y), color=FAINT, lw=1, label=label)
    for place, (x, _) in enumerate(advice.suggestions):
        axes.axvline(x, color=FIT, linestyle="--", label=None if place else "Measure next")
    axes.legend()
    axes.set_xlabel(table.x_name, parse_math=False)
    axes.set_ylabel(table.y_name, parse_math=False)
    return figure


def _draw_points(axes: Axes, table: Measurements, y: np.ndarray, label: str | None = None) -> None:
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_DRAWN]
    if label and len(y) > MOST_DRAWN:
        label += f" ({MOST_DRAWN:,} of {len(y):,})"
    errors = None if table.sigma is None else table.sigma[rows]
    size = 4 if len(y) < 200 else 1.5
    axes.errorbar(table.x[rows], y[rows], errors, fmt="o", ms=size, lw=0.8, color=DATA, label=label)


def _broken_at_poles(curve: np.ndarray, y: np.ndarray) -> np.ndarray:
    """What lies far from the data is left out, or it would flatten the picture."""
    room = float(np.ptp(y)) or float(np.abs(y).max()) or 1.0
    return np.where((curve > y.min() - room) & (curve < y.max() + room), curve, np.nan)
