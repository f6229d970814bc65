"""A fit, or a fit for each group."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.plots import parts
from askfit.api.plots.parts import DATA, FAINT, FIT, draw_band, draw_curve, draw_points, label_of
from askfit.api.style import save, styled
from askfit.engine.comparing import Result
from askfit.engine.groups.result import Group, GroupedResult
from askfit.engine.model import Model
from askfit.engine.noise import CURVE_DEPENDENT

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222"]
MARKERS, GUIDE = "os^Dv<>Ph", "#888888"
PANELS_ACROSS, MOST_INPUTS = 4, 12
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
    log_y = parts.wants_log_y(y, fitted, log)
    if result.data.variables > 1:
        figure, main = _in_several(result, groups, log, log_y)
        figure.suptitle(parts.title_of(result.data, title, 95), parse_math=False)
        outlier_x = result.outliers and groups[0].curve(result.outliers.X)
    else:
        rivals = () if isinstance(result, GroupedResult) else (*result.rivals, *others[:4])
        figure, main = _in_one(result, groups, rivals, log, log_y)
        main.set_title(parts.title_of(result.data, title), parse_math=False)
        outlier_x = result.outliers and result.outliers.x
    if result.outliers:
        label = "Set aside" if result.set_aside else "Far from the fit"
        parts.mark_outliers(main, np.asarray(outlier_x), result.outliers, label)
    if len(groups) <= MAX_NAMED_GROUPS:
        parts.add_legend(main)
    save(figure, [path], parts.DPI)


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
    grid = parts.grid_along(above, data.x, log)
    if log_y:
        parts.set_log_scale(above, "y", data.y)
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
    inputs = sorted(inputs[:MOST_INPUTS])
    across = min(len(inputs) + 1, PANELS_ACROSS)
    down = len(inputs) // across + 1
    figure = Figure((3.1 * across, 0.5 + 3.5 * down))
    cells = figure.add_gridspec(2 * down, across, height_ratios=[2.2, 1] * down)
    main, y_label = figure.add_subplot(cells[:2, 0]), label_of(data.y_column)
    for which in "xy" * log_y:
        parts.set_log_scale(main, which, data.y)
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
        grid = parts.grid_along(above, data.X[:, index], log)
        X = np.where(np.arange(data.variables) == index, grid[:, None], usual)
        if log_y:
            parts.set_log_scale(above, "y", data.y)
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
