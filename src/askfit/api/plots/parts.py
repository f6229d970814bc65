"""What the plots are made of."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from askfit.engine.dataset import Column, Dataset
from askfit.engine.intervals.curve import Curve
from askfit.engine.noise import GivenNoise
from askfit.engine.suggest.box import Range, spans_decades

DPI = 150
MOST_DRAWN, MOST_LABELLED, GRID_POINTS, BAND_STEP = 5000, 6, 2001, 5
FIT, DATA, FAINT, WILD = "#D55E00", "#222222", "#56B4E9", "#CC79A7"


def label_of(column: Column) -> str:
    """For an axis."""
    return f"{column.name} ({column.unit})" if column.unit else column.name


def title_of(data: Dataset, formula: str, width: int = 75) -> str:
    """The equation, on a few lines."""
    return textwrap.fill(f"{data.y_column.in_formula} = {formula}", width, max_lines=4)


def set_log_scale(axes: Axes, which: str, values: np.ndarray) -> None:
    """Of the axis "x" or "y". It is linear near zero if the values reach that."""
    set_scale, sizes = getattr(axes, f"set_{which}scale"), np.abs(values[values != 0])
    if (values > 0).all():
        set_scale("log")
    elif len(sizes):
        set_scale(
            "symlog",
            linthresh=sizes.min() if (values >= 0).all() else np.quantile(sizes, 0.1),
            linscale=0.5,
        )


def grid_along(axes: Axes, x: np.ndarray, log: str | None) -> np.ndarray:
    """Sets the x axis, and returns points that are evenly spread along it."""
    if not ("x" in log if log else (x >= 0).all() and spans_decades(x)):
        return np.linspace(x.min(), x.max(), GRID_POINTS)
    set_log_scale(axes, "x", x)
    knee = float(np.abs(x[x != 0]).min(initial=np.abs(x).max() or 1))
    return Range(x.min(), x.max(), knee=knee).at(np.linspace(0, 1, GRID_POINTS), steps=1e7)


def wants_log_y(y: np.ndarray, fitted: np.ndarray, log: str | None) -> bool:
    """Unasked, only if the smallest y are more than noise."""
    if log:
        return "y" in log
    return bool(
        (y > 0).all() and spans_decades(y) and np.quantile(np.abs(fitted / y - 1), 0.9) < 0.5
    )


def draw_points(
    axes: Axes, x: np.ndarray, y: np.ndarray, data: Dataset | None = None, **style: Any
) -> None:
    """With the error bars of `data`, if its sigmas were given."""
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_DRAWN]
    if "label" in style and len(y) > MOST_DRAWN:
        style["label"] += f" ({MOST_DRAWN:,} of {len(y):,})"
    noise = data and data.noise
    errors = noise.sigma[rows] if isinstance(noise, GivenNoise) else None
    style = {"fmt": "o", "ms": 4 if len(y) < 200 else 1.5, "lw": 0.8, "color": DATA} | style
    axes.errorbar(x[rows], y[rows], errors, **style)


def draw_curve(axes: Axes, x: np.ndarray, curve: np.ndarray, y: np.ndarray, **style: Any) -> None:
    """What lies far from the data `y` is left out, or it would flatten the picture."""
    low, high = _room(y)
    axes.plot(x, np.where((curve > low) & (curve < high), curve, np.nan), **style)


def draw_band(
    axes: Axes, x: np.ndarray, X: np.ndarray, curve: Curve, kind: str, **style: Any
) -> None:
    """At X: (points, variables). It does not widen the axes, so draw it last."""
    if curve.members:
        limits, (*_, low, high) = axes.get_ylim(), curve.predict(X[::BAND_STEP], kind=kind)
        style["alpha"] = 0.3 if kind == "confidence" else 0.1
        axes.fill_between(x[::BAND_STEP], low.clip(*limits), high.clip(*limits), lw=0, **style)
        axes.set_ylim(limits)


def mark_outliers(axes: Axes, x: np.ndarray, wild: Dataset, label: str) -> None:
    """One far off the scale is drawn at its edge, or it would flatten the picture."""
    low, high = axes.get_ylim()
    is_linear = axes.get_yscale() == "linear"
    shown = wild.y.clip(low - (high - low) / 8 * is_linear, high + (high - low) / 8)
    axes.plot(x, shown, "o", color=WILD, markerfacecolor="none", ms=9, label=label)
    for row in range(len(wild) if len(wild) <= MOST_LABELLED else 0):
        text = f"{wild.line_word} {wild.lines[row]}"
        text += f": {wild.y[row]:g}, off the scale" * bool(shown[row] != wild.y[row])
        side = -1 if x[row] > np.mean(axes.get_xlim()) else 1
        place: dict[str, Any] = {"xytext": (8 * side, 0), "ha": "left" if side > 0 else "right"}
        style: dict[str, Any] = {"textcoords": "offset points", "va": "center", "fontsize": 8}
        axes.annotate(text, (x[row], shown[row]), **style, **place)


def add_legend(axes: Axes) -> None:
    """Its labels stay text."""
    for text in axes.legend(frameon=True, fontsize=8).get_texts():
        text.set_parse_math(False)


def _room(y: np.ndarray) -> tuple[float, float]:
    if not len(y):
        return -np.inf, np.inf
    room = float(np.ptp(y)) or float(np.abs(y).max()) or 1.0
    return y.min() - room, y.max() + room
