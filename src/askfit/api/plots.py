"""What the plots are made of.

A fit, or a fit for each group.

Where to measure next.
"""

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
from askfit.fit.intervals.curve import Curve
from askfit.fit.model import Model

DPI = 150
MAX_DRAWN, MAX_LABELLED, GRID_POINTS, BAND_STEP = 5000, 6, 2001, 5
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
    rows = np.random.default_rng(0).permutation(len(y))[:MAX_DRAWN]
    if "label" in style and len(y) > MAX_DRAWN:
        style["label"] += f" ({MAX_DRAWN:,} of {len(y):,})"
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
    for row in range(len(wild) if len(wild) <= MAX_LABELLED else 0):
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


COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222"]
MARKERS, GUIDE = "os^Dv<>Ph", "#888888"
PANELS_ACROSS, MAX_INPUTS = 4, 12
MAX_NAMED_GROUPS = 30  # With more groups, a legend and bands would hide the data.


@styled
def plot_fit(
    result: Result, path: Path, log: str | None = None, others: Sequence[Model] = ()
) -> None:
    """`log` names the log axes, or is "none". `others` are formulas that it beat."""
    if isinstance(result, GroupedResult):
        groups, title = result.groups, result.groups[0].model.text(with_numbers=False)
    else:
        groups, title = (Group("", result.chosen, result.curve),), result.chosen.text()
    y, fitted = (
        np.concatenate(part)
        for part in zip(*((g.model.data.y, g.curve(g.model.data.X)) for g in groups), strict=True)
    )
    log_y = wants_log_y(y, fitted, log)
    if result.data.variables > 1:
        figure, main = _in_several(result, groups, log, log_y)
        figure.suptitle(title_of(result.data, title, 95), parse_math=False)
        outlier_x = result.outliers and groups[0].curve(result.outliers.X)
    else:
        rivals = () if isinstance(result, GroupedResult) else (*result.rivals, *others[:4])
        figure, main = _in_one(result, groups, rivals, log, log_y)
        main.set_title(title_of(result.data, title), parse_math=False)
        outlier_x = result.outliers and result.outliers.x
    if result.outliers:
        label = "Set aside" if result.set_aside else "Far from the fit"
        mark_outliers(main, np.asarray(outlier_x), result.outliers, label)
    if len(groups) <= MAX_NAMED_GROUPS:
        add_legend(main)
    save(figure, [path], DPI)


def _looks(groups: Sequence[Group]) -> list[tuple[Group, dict[str, Any], str]]:
    """Each group with its points' style and its curve's colour."""
    if len(groups) == 1:
        return [(groups[0], {"color": DATA, "fmt": "o"}, FIT)]
    return [
        (g, {"color": c, "fmt": m}, c) for g, c, m in zip(groups, cycle(COLOURS), cycle(MARKERS))
    ]


def _in_one(
    result: Result, groups: Sequence[Group], rivals: Sequence[Model], log: str | None, log_y: bool
) -> tuple[Figure, Axes]:
    """The data with each curve and its bands, above the residuals."""
    figure, data = Figure((6.4, 4.6)), result.data
    is_named = len(groups) <= MAX_NAMED_GROUPS
    above, below = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    grid = grid_along(above, data.x, log)
    if log_y:
        set_log_scale(above, "y", data.y)
    for (name, model, curve, _), style, colour in _looks(groups):
        draw_points(
            above, model.data.x, model.data.y, model.data, label=f" {name or 'Data'}", **style
        )
        label = None if name else " Fit"
        draw_curve(above, grid, curve(grid[:, None]), data.y, color=colour, label=label, zorder=3)
        _draw_residuals(below, model.data.x, model, style)
    for place, rival in enumerate(rivals):
        look = {"ls": "--", "color": FAINT, "lw": 1, "label": None if place else " Rivals"}
        draw_curve(above, grid, rival.predict(grid[:, None]), data.y, **look)
    above.margins(y=0.1)
    for place, (group, _, colour) in enumerate(_looks(groups) if is_named else ()):
        for kind in ("confidence", "prediction"):
            label = None if place else f" 95% {kind} band"
            draw_band(above, grid, grid[:, None], group.curve, kind, color=colour, label=label)
    above.set_ylabel(label_of(data.y_column), parse_math=False)
    below.set_xlabel(label_of(*data.x_columns), parse_math=False)
    return figure, above


def _in_several(
    result: Result, groups: Sequence[Group], log: str | None, log_y: bool
) -> tuple[Figure, Axes]:
    """Measured against predicted; and for each input the curve along it, above the residuals."""
    data, unused = result.data, groups[0].model.unused
    is_named = len(groups) <= MAX_NAMED_GROUPS
    inputs = sorted(range(data.variables), key=lambda i: data.x_columns[i].name in unused)
    inputs = sorted(inputs[:MAX_INPUTS])
    across = min(len(inputs) + 1, PANELS_ACROSS)
    down = len(inputs) // across + 1
    figure = Figure((3.1 * across, 0.5 + 3.5 * down))
    cells = figure.add_gridspec(2 * down, across, height_ratios=[2.2, 1] * down)
    main, y_label = figure.add_subplot(cells[:2, 0]), label_of(data.y_column)
    for which in "xy" * log_y:
        set_log_scale(main, which, data.y)
    for (name, model, curve, _), style, _ in _looks(groups):
        draw_points(
            main, curve(model.data.X), model.data.y, model.data, label=f" {name or 'Data'}", **style
        )
    main.plot(ends := [data.y.min(), data.y.max()], ends, color=GUIDE, lw=1, zorder=1)
    main.set_xlabel(f"Predicted {y_label}", parse_math=False)
    main.set_ylabel(f"Measured {y_label}", parse_math=False)
    usual = np.quantile(data.X, 0.5, axis=0, method="lower")
    # At zero, a factor would hide what the others do.
    usual = np.where(usual == 0, np.quantile(data.X, 0.8, axis=0, method="higher"), usual)
    for place, index in enumerate(inputs, start=1):
        row, column = divmod(place, across)
        above = figure.add_subplot(cells[2 * row, column])
        below = figure.add_subplot(cells[2 * row + 1, column], sharex=above)
        grid = grid_along(above, data.X[:, index], log)
        X = np.where(np.arange(data.variables) == index, grid[:, None], usual)
        if log_y:
            set_log_scale(above, "y", data.y)
        for (_, model, curve, _), style, colour in _looks(groups):
            draw_curve(above, grid, curve(X), data.y, color=colour)
            _draw_residuals(below, model.data.X[:, index], model, style)
        above.margins(y=0.15)
        for group, _, colour in _looks(groups) if is_named else ():
            for kind in ("confidence", "prediction"):
                draw_band(above, grid, X, group.curve, kind, color=colour)
        others = [
            f"{c.name} = {x:.3g}"
            for i, (c, x) in enumerate(zip(data.x_columns, usual, strict=True))
            if i != index and c.name not in unused
        ]
        held = f"At {', '.join(others)}" if 0 < len(others) < 4 else "Others at middling values"
        above.set_title(held, fontsize=8, parse_math=False)
        above.set_ylabel(y_label, parse_math=False)
        above.tick_params(labelbottom=False)
        below.set_xlabel(label_of(data.x_columns[index]), parse_math=False)
    return figure, main


def _draw_residuals(axes: Axes, x: np.ndarray, model: Model, style: dict[str, Any]) -> None:
    """Where errors follow the curve, in units of those, or the largest y would hide the rest."""
    if model.data.noise.kind in CURVE_DEPENDENT:
        draw_points(axes, x, model.residuals * model.data.noise.weights, **style)
        axes.set_ylabel("Residual / SD")
    else:
        draw_points(axes, x, model.residuals, model.data, **style)
        axes.set_ylabel("Residual")
    axes.axhline(0, color=GUIDE, linewidth=1)


RANGE_COLOUR = "#F4F4F4"
MAX_PAIRS, ADVICE_PANELS_ACROSS = 6, 3


@styled
def plot_advice(data: Dataset, advice: Suggestions, box: Box, path: Path) -> None:
    """The data and the next points: with the formulas that fit, or for each pair of inputs."""
    draw = _advice_in_one if data.variables == 1 else _in_pairs
    save(draw(data, advice, box.suited_to(data.X)), [path], DPI)


def _advice_in_one(data: Dataset, advice: Suggestions, box: Box) -> Figure:
    figure = Figure((6.4, 3.8))
    axes, (span,) = figure.subplots(), box.ranges
    _set_scale(axes, "x", span, data, 0)
    axes.axvspan(span.low, span.high, color=RANGE_COLOUR, zorder=0)
    draw_points(axes, data.x, data.y, data, label="Data")
    for place, curve in enumerate(advice.curves):
        label = None if place else "Formulas that fit"
        draw_curve(axes, advice.grid, curve, data.y, color=FAINT, lw=1, label=label)
    for place, (x,) in enumerate(advice.X):
        axes.axvline(x, color=FIT, linestyle="--", label=None if place else "Measure next")
    if advice.outliers:
        mark_outliers(axes, advice.outliers.x, advice.outliers, "Set aside")
    add_legend(axes)
    axes.set_xlabel(label_of(*data.x_columns), parse_math=False)
    axes.set_ylabel(label_of(data.y_column), parse_math=False)
    return figure


def _in_pairs(data: Dataset, advice: Suggestions, box: Box) -> Figure:
    """With many inputs, each is shown once, beside its neighbour."""
    pairs = list(combinations(range(data.variables), 2))
    if len(pairs) > MAX_PAIRS:
        pairs = [(i, (i + 1) % data.variables) for i in range(0, data.variables, 2)]
    across = min(len(pairs), ADVICE_PANELS_ACROSS)
    down = -(-len(pairs) // across)
    figure = Figure((0.8 + 3.4 * across, 0.4 + 3.2 * down))
    for place, pair in enumerate(pairs, start=1):
        axes = figure.add_subplot(down, across, place)
        first, second = (box.ranges[index] for index in pair)
        for which, index in zip("xy", pair, strict=True):
            _set_scale(axes, which, box.ranges[index], data, index)
            getattr(axes, f"set_{which}label")(label_of(data.x_columns[index]), parse_math=False)
        axes.fill_between(first[:2], second.low, second.high, color=RANGE_COLOUR, zorder=0)
        draw_points(axes, *data.X[:, pair].T, label="Data")
        axes.plot(*advice.X[:, pair].T, "*", color=FIT, ms=11, label="Measure next")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _set_scale(axes: Axes, which: str, span: Range, data: Dataset, index: int) -> None:
    set_scale = getattr(axes, f"set_{which}scale")
    if span.knee and span.low > 0 and (data.X[:, index] > 0).all():
        set_scale("log")
    elif span.knee:
        set_scale("symlog", linthresh=span.knee)
