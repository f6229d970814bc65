"""This module draws the figures that `--plot` writes.

`plot_fit` shows the data, the fitted curves with their bands, and the residuals.
`plot_suggestions` shows the data and the points to measure next. Each has one layout for a single
input and another for several. The functions at the end of the file draw the parts that they share.

Column names and labels come from users' files, so Matplotlib must not parse them as math.
"""

import math
import textwrap
from collections.abc import Sequence
from itertools import combinations, cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import save, styled
from askfit.dataset import Column, Dataset
from askfit.design.box import Box, Range, spans_decades
from askfit.design.committee import Suggestions
from askfit.error_models import CURVE_DEPENDENT, GivenNoise
from askfit.fit.comparing import Result
from askfit.fit.groups.result import Group, GroupedResult
from askfit.fit.model import Model

DPI = 150
GRID_POINTS = 2001  # A curve is evaluated at this many x.
BAND_STEP = 5  # A band costs more, so it is evaluated at every fifth of them.
MAX_DRAWN_POINTS = 5000  # A random sample is drawn of a longer table.
MAX_LABELLED_OUTLIERS = 6  # With more outliers, none is labelled.
MAX_NAMED_GROUPS = 30  # With more groups, a legend and bands would hide the data.
MAX_RUNNERS_UP = 4  # This many of the formulas that lost a comparison are drawn.
MAX_INPUT_PANELS, MAX_PAIR_PANELS = 12, 6  # A panel shows one input, or a pair of inputs.
FIT_PANELS_ACROSS, PAIR_PANELS_ACROSS = 4, 3

# The hues are those of the Okabe-Ito palette, which colour-blind readers can tell apart.
FIT_COLOUR, ALTERNATIVE_COLOUR, OUTLIER_COLOUR = "#D55E00", "#56B4E9", "#CC79A7"
DATA_COLOUR, GUIDE_COLOUR, RANGE_COLOUR = "#222222", "#888888", "#F4F4F4"
GROUP_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222"]
GROUP_MARKERS = "os^Dv<>Ph"


@styled
def plot_fit(
    result: Result, path: Path, log: str | None = None, runners_up: Sequence[Model] = ()
) -> None:
    """Draw a fit, or the fits of all its groups, and save the figure at `path`.

    `log` names the logarithmic axes as "x", "y", "xy" or "none". With None, the data decide.
    `runners_up` are the formulas that this fit beat in a comparison, the best first.
    """
    if isinstance(result, GroupedResult):
        groups, formula = result.groups, result.groups[0].model.text(with_numbers=False)
        alternatives = []
    else:
        groups, formula = (Group("", result.chosen, result.curve),), result.chosen.text()
        alternatives = [*result.rivals, *runners_up[:MAX_RUNNERS_UP]]
    log_y = "y" in log if log else _suits_log_y(groups)
    equation = f"{result.data.y_column.in_formula} = {formula}"
    if result.data.variables > 1:
        figure, main = _draw_multivariate_fit(result.data, groups, log, log_y)
        figure.suptitle(textwrap.fill(equation, width=95, max_lines=4), parse_math=False)
        outlier_x = result.outliers and groups[0].curve(result.outliers.X)
    else:
        figure, main = _draw_univariate_fit(result.data, groups, alternatives, log, log_y)
        main.set_title(textwrap.fill(equation, width=75, max_lines=4), parse_math=False)
        outlier_x = result.outliers and result.outliers.x
    if result.outliers:
        label = "Outliers (excluded)" if result.set_aside else "Outliers (included)"
        _mark_outliers(main, np.asarray(outlier_x), result.outliers, label)
    if len(groups) <= MAX_NAMED_GROUPS:
        _add_legend(main)
    save(figure, [path], DPI)


def _suits_log_y(groups: Sequence[Group]) -> bool:
    """Return whether y is positive and spans decades, and its smallest values are not just noise.

    The last holds if the curve is within 50% of y at nine points in ten.
    """
    y = np.concatenate([group.model.data.y for group in groups])
    if not ((y > 0).all() and spans_decades(y)):
        return False
    fitted = np.concatenate([group.curve(group.model.data.X) for group in groups])
    return bool(np.quantile(np.abs(fitted / y - 1), 0.9) < 0.5)


def _with_styles(groups: Sequence[Group]) -> list[tuple[Group, dict[str, Any], str]]:
    """Return each group with the style of its points and the colour of its curve."""
    if len(groups) == 1:
        return [(groups[0], {"color": DATA_COLOUR, "fmt": "o"}, FIT_COLOUR)]
    styles = zip(groups, cycle(GROUP_COLOURS), cycle(GROUP_MARKERS))
    return [(group, {"color": colour, "fmt": marker}, colour) for group, colour, marker in styles]


def _draw_univariate_fit(
    data: Dataset, groups: Sequence[Group], alternatives: list[Model], log: str | None, log_y: bool
) -> tuple[Figure, Axes]:
    """Draw the data and the curves above the residuals. Return the figure and its upper axes."""
    figure = Figure((6.4, 4.6))
    above, below = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    grid = _set_up_x_axis(above, data.x, log)
    if log_y:
        _set_log_scale(above, "y", data.y)
    # Labels start with a space, because a legend would omit a group whose name starts with "_".
    for group, style, colour in _with_styles(groups):
        rows = group.model.data
        _draw_points(above, rows.x, rows.y, rows, label=f" {group.name or 'Data'}", **style)
        fitted, label = group.curve(grid[:, None]), None if group.name else " Fit"
        _draw_curve(above, grid, fitted, data.y, color=colour, label=label, zorder=3)
        _draw_residuals(below, rows.x, group.model, style)
    for index, model in enumerate(alternatives):
        label = None if index else " Alternative formulas"
        style = {"ls": "--", "color": ALTERNATIVE_COLOUR, "lw": 1, "label": label}
        _draw_curve(above, grid, model.predict(grid[:, None]), data.y, **style)
    above.margins(y=0.1)
    _draw_bands(above, grid, grid[:, None], groups)
    above.set_ylabel(_axis_label(data.y_column), parse_math=False)
    below.set_xlabel(_axis_label(data.x_columns[0]), parse_math=False)
    return figure, above


def _draw_multivariate_fit(
    data: Dataset, groups: Sequence[Group], log: str | None, log_y: bool
) -> tuple[Figure, Axes]:
    """Draw measured against predicted y, and return the figure with those axes.

    Each further panel shows the curve along one input, with the other inputs held at typical
    values, above the residuals against that input.
    """
    unused = groups[0].model.unused
    # If there are too many inputs, those that the formula does not use are left out first.
    inputs = sorted(range(data.variables), key=lambda i: data.x_columns[i].name in unused)
    inputs = sorted(inputs[:MAX_INPUT_PANELS])
    across = min(len(inputs) + 1, FIT_PANELS_ACROSS)
    down = len(inputs) // across + 1
    figure = Figure((3.1 * across, 0.5 + 3.5 * down))
    cells = figure.add_gridspec(2 * down, across, height_ratios=[2.2, 1] * down)
    main, y_label = figure.add_subplot(cells[:2, 0]), _axis_label(data.y_column)
    if log_y:
        _set_log_scale(main, "x", data.y)
        _set_log_scale(main, "y", data.y)
    for group, style, _ in _with_styles(groups):
        rows, label = group.model.data, f" {group.name or 'Data'}"
        _draw_points(main, group.curve(rows.X), rows.y, rows, label=label, **style)
    diagonal = [data.y.min(), data.y.max()]
    main.plot(diagonal, diagonal, color=GUIDE_COLOUR, lw=1, zorder=1)
    main.set_xlabel(f"Predicted {y_label}", parse_math=False)
    main.set_ylabel(f"Measured {y_label}", parse_math=False)
    # An input is held at its median, unless that is zero: a zero factor would hide the others.
    median = np.quantile(data.X, 0.5, axis=0, method="lower")
    typical = np.where(median == 0, np.quantile(data.X, 0.8, axis=0, method="higher"), median)
    for panel, index in enumerate(inputs, start=1):
        row, column = divmod(panel, across)
        above = figure.add_subplot(cells[2 * row, column])
        below = figure.add_subplot(cells[2 * row + 1, column], sharex=above)
        grid = _set_up_x_axis(above, data.X[:, index], log)
        X = np.where(np.arange(data.variables) == index, grid[:, None], typical)
        if log_y:
            _set_log_scale(above, "y", data.y)
        for group, style, colour in _with_styles(groups):
            _draw_curve(above, grid, group.curve(X), data.y, color=colour)
            _draw_residuals(below, group.model.data.X[:, index], group.model, style)
        above.margins(y=0.15)
        _draw_bands(above, grid, X, groups)
        held = [
            f"{other.name} = {typical[i]:.3g}"
            for i, other in enumerate(data.x_columns)
            if i != index and other.name not in unused
        ]
        title = f"At {', '.join(held)}" if 0 < len(held) < 4 else "Other inputs at typical values"
        above.set_title(title, fontsize=8, parse_math=False)
        above.set_ylabel(y_label, parse_math=False)
        above.tick_params(labelbottom=False)
        below.set_xlabel(_axis_label(data.x_columns[index]), parse_math=False)
    return figure, main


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
    _draw_points(axes, data.x, data.y, data, label="Data")
    for index, y in enumerate(suggestions.curves):
        label = None if index else "Formulas that fit"
        _draw_curve(axes, suggestions.grid, y, data.y, color=ALTERNATIVE_COLOUR, lw=1, label=label)
    for index, x in enumerate(suggestions.X[:, 0]):
        axes.axvline(x, color=FIT_COLOUR, linestyle="--", label=None if index else "Measure next")
    if suggestions.outliers:
        _mark_outliers(axes, suggestions.outliers.x, suggestions.outliers, "Outliers (excluded)")
    _add_legend(axes)
    axes.set_xlabel(_axis_label(data.x_columns[0]), parse_math=False)
    axes.set_ylabel(_axis_label(data.y_column), parse_math=False)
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
            getattr(axes, f"set_{axis}label")(_axis_label(data.x_columns[index]), parse_math=False)
        x_ends = first.low, first.high
        axes.fill_between(x_ends, second.low, second.high, color=RANGE_COLOUR, zorder=0)
        _draw_points(axes, *data.X[:, pair].T, label="Data")
        axes.plot(*suggestions.X[:, pair].T, "*", color=FIT_COLOUR, ms=11, label="Measure next")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _axis_label(column: Column) -> str:
    """Return the column's name, with its unit if it has one."""
    return f"{column.name} ({column.unit})" if column.unit else column.name


def _set_log_scale(axes: Axes, axis: str, values: np.ndarray) -> None:
    """Make the axis "x" or "y" logarithmic. It is linear near zero if the values reach zero."""
    set_scale, sizes = getattr(axes, f"set_{axis}scale"), np.abs(values[values != 0])
    if (values > 0).all():
        set_scale("log")
    elif len(sizes):
        threshold = sizes.min() if (values >= 0).all() else np.quantile(sizes, 0.1)
        set_scale("symlog", linthresh=threshold, linscale=0.5)


def _set_scale_of_range(axes: Axes, axis: str, span: Range, values: np.ndarray) -> None:
    """Make the axis "x" or "y" logarithmic if the points in `span` were chosen on a log scale."""
    set_scale = getattr(axes, f"set_{axis}scale")
    if span.knee and span.low > 0 and (values > 0).all():
        set_scale("log")
    elif span.knee:
        set_scale("symlog", linthresh=span.knee)


def _set_up_x_axis(axes: Axes, x: np.ndarray, log: str | None) -> np.ndarray:
    """Choose the scale of the x axis, and return (GRID_POINTS,) values spread evenly along it."""
    is_log = "x" in log if log else (x >= 0).all() and spans_decades(x)
    if not is_log:
        return np.linspace(x.min(), x.max(), GRID_POINTS)
    _set_log_scale(axes, "x", x)
    smallest = float(np.abs(x[x != 0]).min(initial=np.abs(x).max() or 1))
    # `Range.at` rounds its points to `steps` levels, so it gets more than any plot can show.
    return Range(x.min(), x.max(), knee=smallest).at(np.linspace(0, 1, GRID_POINTS), steps=1e7)


def _draw_points(
    axes: Axes, x: np.ndarray, y: np.ndarray, data: Dataset | None = None, **style: Any
) -> None:
    """Draw y against x, with error bars if `data` has sigmas that the user gave."""
    rows = np.random.default_rng(0).permutation(len(y))[:MAX_DRAWN_POINTS]
    if "label" in style and len(y) > MAX_DRAWN_POINTS:
        style["label"] += f" ({MAX_DRAWN_POINTS:,} of {len(y):,})"
    errors = data.noise.sigma[rows] if data and isinstance(data.noise, GivenNoise) else None
    style = {"fmt": "o", "ms": 4 if len(y) < 200 else 1.5, "lw": 0.8, "color": DATA_COLOUR} | style
    axes.errorbar(x[rows], y[rows], errors, **style)


def _draw_curve(axes: Axes, x: np.ndarray, y: np.ndarray, data_y: np.ndarray, **style: Any) -> None:
    """Draw the curve y(x), without the parts far from `data_y`, which would flatten the picture."""
    low, high = -np.inf, np.inf
    if len(data_y):
        margin = float(np.ptp(data_y)) or float(np.abs(data_y).max()) or 1.0
        low, high = data_y.min() - margin, data_y.max() + margin
    axes.plot(x, np.where((y > low) & (y < high), y, np.nan), **style)


def _draw_bands(axes: Axes, x: np.ndarray, X: np.ndarray, groups: Sequence[Group]) -> None:
    """Draw each group's confidence and prediction band, unless the groups are too many.

    The bands are evaluated at X, which is (points, variables), and drawn against x, which is
    (points,). They are clipped to the current limits of the y axis, so draw them last.
    """
    if len(groups) > MAX_NAMED_GROUPS:
        return
    for index, (group, _, colour) in enumerate(_with_styles(groups)):
        if not group.curve.members:  # This fit has no degrees of freedom, and so no bands.
            continue
        for kind, alpha in [("confidence", 0.3), ("prediction", 0.1)]:
            limits, band = axes.get_ylim(), group.curve.predict(X[::BAND_STEP], kind=kind)
            low, high = band.low.clip(*limits), band.high.clip(*limits)
            style: dict[str, Any] = {"color": colour, "alpha": alpha, "lw": 0}
            label = None if index else f" 95% {kind} band"
            axes.fill_between(x[::BAND_STEP], low, high, label=label, **style)
            axes.set_ylim(limits)


def _draw_residuals(axes: Axes, x: np.ndarray, model: Model, style: dict[str, Any]) -> None:
    """Draw the model's residuals against x.

    If the errors grow with the curve, each residual is divided by its standard deviation.
    Otherwise the residuals at the largest y would hide the rest.
    """
    if model.data.noise.kind in CURVE_DEPENDENT:
        _draw_points(axes, x, model.residuals * model.data.noise.weights, **style)
        axes.set_ylabel("Residual / SD")
    else:
        _draw_points(axes, x, model.residuals, model.data, **style)
        axes.set_ylabel("Residual")
    axes.axhline(0, color=GUIDE_COLOUR, linewidth=1)


def _mark_outliers(axes: Axes, x: np.ndarray, outliers: Dataset, label: str) -> None:
    """Circle the outliers at these x, and write their line numbers beside them if they are few.

    An outlier far off the scale is drawn at its edge, or it would flatten the picture.
    """
    low, high = axes.get_ylim()
    margin = (high - low) / 8
    y = outliers.y.clip(low - margin if axes.get_yscale() == "linear" else low, high + margin)
    axes.plot(x, y, "o", color=OUTLIER_COLOUR, markerfacecolor="none", ms=9, label=label)
    for row in range(len(outliers) if len(outliers) <= MAX_LABELLED_OUTLIERS else 0):
        text = f"{outliers.line_word} {outliers.lines[row]}"
        if y[row] != outliers.y[row]:
            text += f": {outliers.y[row]:g}, off the scale"
        # The text goes on the side that faces the middle of the axes.
        offset, alignment = (-8, "right") if x[row] > np.mean(axes.get_xlim()) else (8, "left")
        style: dict[str, Any] = {"textcoords": "offset points", "va": "center", "fontsize": 8}
        axes.annotate(text, (x[row], y[row]), xytext=(offset, 0), ha=alignment, **style)


def _add_legend(axes: Axes) -> None:
    """Add a legend whose labels are not parsed as math."""
    for text in axes.legend(frameon=True, fontsize=8).get_texts():
        text.set_parse_math(False)
