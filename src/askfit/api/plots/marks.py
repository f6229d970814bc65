"""This module draws what the plots have in common: points, curves and outliers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from askfit.dataset import Dataset

DPI = 200
MAX_DRAWN_POINTS = 5000  # A random sample is drawn of a longer table.
MAX_LABELLED_OUTLIERS = 6  # With more outliers, none is labelled.

# The hues are those of the Okabe-Ito palette, which colour-blind readers can tell apart.
FIT_COLOUR, ALTERNATIVE_COLOUR, OUTLIER_COLOUR = "#D55E00", "#56B4E9", "#CC79A7"
DATA_COLOUR, GUIDE_COLOUR, UNSELECTED_COLOUR = "#222222", "#888888", "#C4C4C4"
GROUP_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222"]
GROUP_MARKERS = "os^Dv<>Ph"


def given_sigmas(data: Dataset) -> np.ndarray | None:
    """Return the standard errors of y, (rows,), if the user gave them."""
    return 1 / data.noise.weights if data.noise.kind == "given" else None


def draw_points(
    axes: Axes,
    x: np.ndarray,
    y: np.ndarray,
    y_errors: np.ndarray | None = None,
    x_errors: np.ndarray | None = None,
    **style: Any,
) -> None:
    """Draw y against x, with any error bars. All the arrays are (rows,)."""
    rows = np.random.default_rng(0).permutation(len(y))[:MAX_DRAWN_POINTS]
    if style.get("label") and len(y) > MAX_DRAWN_POINTS:
        style["label"] += f" ({MAX_DRAWN_POINTS:,} of {len(y):,})"
    yerr, xerr = (None if errors is None else errors[rows] for errors in (y_errors, x_errors))
    style = {"fmt": "o", "ms": marker_size(len(y)), "lw": 0.8, "color": DATA_COLOUR, **style}
    axes.errorbar(x[rows], y[rows], yerr, xerr, **style)


def marker_size(points: int) -> float:
    """Return the size of a marker, which shrinks as a panel fills up."""
    return float(np.clip(32 / np.sqrt(points + 1), 1.3, 4))


def draw_curve(axes: Axes, x: np.ndarray, y: np.ndarray, data_y: np.ndarray, **style: Any) -> None:
    """Draw the curve y(x), without the parts far from `data_y`, which would flatten the picture."""
    low, high = -np.inf, np.inf
    if len(data_y):
        margin = float(np.ptp(data_y)) or float(np.abs(data_y).max()) or 1.0
        low, high = data_y.min() - margin, data_y.max() + margin
    axes.plot(x, np.where((y > low) & (y < high), y, np.nan), **style)


def mark_outliers(axes: Axes, x: np.ndarray, y: np.ndarray, outliers: Dataset, label: str) -> None:
    """Circle the outliers at these x and y, and write their line numbers if they are few.

    An outlier far off the scale is drawn at its edge, or it would flatten the picture.
    """
    low, high = axes.get_ylim()
    margin = (high - low) / 3
    drawn = y.clip(low - margin if axes.get_yscale() == "linear" else low / 3, high + margin)
    axes.plot(x, drawn, "o", color=OUTLIER_COLOUR, markerfacecolor="none", ms=9, label=label)
    axes.plot(x, drawn, ".", color=OUTLIER_COLOUR, ms=5)
    for row in range(len(outliers) if len(outliers) <= MAX_LABELLED_OUTLIERS else 0):
        text = f"{outliers.line_word} {outliers.lines[row]}"
        if drawn[row] != y[row]:
            text += f": {outliers.y[row]:g}, off the scale"
        # The text goes on the side that faces the middle of the axes.
        offset, alignment = (-8, "right") if x[row] > np.mean(axes.get_xlim()) else (8, "left")
        style: dict[str, Any] = {"textcoords": "offset points", "va": "center", "fontsize": 8}
        axes.annotate(text, (x[row], drawn[row]), xytext=(offset, 0), ha=alignment, **style)
