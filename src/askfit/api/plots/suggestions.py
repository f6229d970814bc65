"""This module draws the data and the points that `askfit suggest` would measure next."""

import math
from itertools import combinations
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.plots.axes import add_legend, axis_label
from askfit.api.plots.marks import (
    ALTERNATIVE_COLOUR,
    DPI,
    FIT_COLOUR,
    draw_curve,
    draw_points,
    given_sigmas,
    mark_outliers,
)
from askfit.api.style import save, styled
from askfit.dataset import Dataset
from askfit.design.box import Box, Range
from askfit.design.committee import Suggestions

MAX_PAIR_PANELS, PAIR_PANELS_ACROSS = 6, 3  # A panel shows a pair of inputs.
RANGE_COLOUR = "#F4F4F4"


@styled
def plot_suggestions(data: Dataset, suggestions: Suggestions, box: Box, path: Path) -> None:
    """Draw the data and the suggested points within the region `box`, and save the figure."""
    draw = _draw_univariate_suggestions if data.variables == 1 else _draw_multivariate_suggestions
    save(draw(data, suggestions, box.suited_to(data.X)), [path], DPI)


def _draw_univariate_suggestions(data: Dataset, suggestions: Suggestions, box: Box) -> Figure:
    """Draw the data, the formulas that fit them, and a vertical line at each suggested x."""
    figure = Figure((6.4, 3.8))
    axes, x_range = figure.subplots(), box.ranges[0]
    _set_scale_of_range(axes, "x", x_range, data.x)
    axes.axvspan(x_range.low, x_range.high, color=RANGE_COLOUR, zorder=0)
    draw_points(axes, data.x, data.y, given_sigmas(data), label="Data")
    for index, y in enumerate(suggestions.curves):
        label = None if index else "Formulas that fit"
        draw_curve(axes, suggestions.grid, y, data.y, color=ALTERNATIVE_COLOUR, lw=1, label=label)
    for index, x in enumerate(suggestions.X[:, 0]):
        axes.axvline(x, color=FIT_COLOUR, linestyle="--", label=None if index else "Measure next")
    if suggestions.outliers:
        outliers = suggestions.outliers.measured
        mark_outliers(axes, outliers.x, outliers.y, outliers, "Outliers (excluded)")
    add_legend(axes)
    axes.set_xlabel(axis_label(data.x_columns[0]), parse_math=False)
    axes.set_ylabel(axis_label(data.y_column), parse_math=False)
    return figure


def _draw_multivariate_suggestions(data: Dataset, suggestions: Suggestions, box: Box) -> Figure:
    """Draw the measured and the suggested points for each pair of inputs.

    If the pairs are too many, each input is paired only with its neighbour.
    """
    pairs = list(combinations(range(data.variables), 2))
    if len(pairs) > MAX_PAIR_PANELS:
        pairs = [(i, (i + 1) % data.variables) for i in range(0, data.variables, 2)]
    across = min(len(pairs), PAIR_PANELS_ACROSS)
    down = math.ceil(len(pairs) / across)
    figure = Figure((0.8 + 3.4 * across, 0.4 + 3.2 * down))
    for panel, pair in enumerate(pairs, start=1):
        axes = figure.add_subplot(down, across, panel)
        first, second = (box.ranges[index] for index in pair)
        for axis, index in zip("xy", pair, strict=True):
            _set_scale_of_range(axes, axis, box.ranges[index], data.X[:, index])
            getattr(axes, f"set_{axis}label")(axis_label(data.x_columns[index]), parse_math=False)
        x_ends = first.low, first.high
        axes.fill_between(x_ends, second.low, second.high, color=RANGE_COLOUR, zorder=0)
        draw_points(axes, *data.X[:, pair].T, label="Data")
        axes.plot(*suggestions.X[:, pair].T, "*", color=FIT_COLOUR, ms=11, label="Measure next")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _set_scale_of_range(axes: Axes, axis: str, span: Range, values: np.ndarray) -> None:
    """Make the axis "x" or "y" logarithmic if the points in `span` were chosen on a log scale."""
    set_scale = getattr(axes, f"set_{axis}scale")
    if span.knee and span.low > 0 and (values > 0).all():
        set_scale("log")
    elif span.knee:
        set_scale("symlog", linthresh=span.knee)
