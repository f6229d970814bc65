"""This module lays out the figure of a fit.

One input gets the curves above their residuals. Several get measured against predicted y, and then
such a pair of panels for each input. More than four groups get a panel each.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like, to_hex
from matplotlib.figure import Figure, FigureBase

from askfit.api.fitted import Fit
from askfit.api.plots.axes import add_legend, axis_label, set_log_scale, suits_log_axis, title_style
from askfit.api.plots.marks import (
    DATA_COLOUR,
    DPI,
    FIT_COLOUR,
    GROUP_COLOURS,
    GROUP_MARKERS,
    marker_size,
)
from askfit.api.plots.panels import (
    Series,
    draw_along_input,
    draw_measured_against_predicted,
    draw_residuals,
)
from askfit.api.style import save, styled
from askfit.design.box import spans_decades
from askfit.error_models import FROM_COLUMNS
from askfit.errors import InputError

LOG_CHOICES = ("x", "y", "xy", "none")
# Up to the first number of groups share a panel. Beyond the second they do so again, unnamed.
MAX_OVERLAID, MAX_GROUP_PANELS = 4, 100
LEGEND_COLUMN_INCHES = 1.45
MAX_INPUT_PANELS, INPUT_PANELS_ACROSS = 12, 4
MAX_SPAN_RATIO = 8  # The groups' panels share an axis unless it would dwarf one by this factor.


def save_plot(fit: Fit, path: Path, log: str | None) -> None:
    """Draw the whole figure, and save it at `path`."""
    layout = _Layout(fit, log)
    save(layout.fill(styled(Figure)(layout.size)), [path], DPI)


def plot_fit(fit: Fit, target: Any, log: str | None, colour: Any = None, label: str = "") -> Any:
    """Draw on Axes, on a figure, or with None on a new pyplot figure, and return that."""
    earlier = len(target.containers) if isinstance(target, Axes) else 0  # Each fit adds its points.
    if colour is None and (label or earlier):
        colour = GROUP_COLOURS[(earlier if label else earlier - 1) % len(GROUP_COLOURS)]
    if colour is not None and not is_color_like(colour):
        raise InputError(f"Matplotlib has no colour {colour!r}.")
    layout = _Layout(fit, log, colour and to_hex(colour), str(label))
    if isinstance(target, Axes):
        layout.draw_panel(target, layout.series)
        if layout.has_legend:
            add_legend(target)
        if not (label or earlier):
            layout.set_title(target)
        return target
    if target is None:
        from matplotlib import pyplot  # The command line needs no backend, so this is not on top.

        target = styled(pyplot.figure)(figsize=layout.size)
    if not isinstance(target, FigureBase):
        raise InputError(f"A plot is drawn on Axes or on a Figure, not on {type(target).__name__}.")
    return layout.fill(target)


@dataclass(frozen=True)
class _Layout:
    """This decides the panels and the scales. `log` is one of LOG_CHOICES, or None to decide."""

    fit: Fit
    log: str | None
    colour: str | None = None  # This and the label are for a fit without groups.
    label: str = ""

    def __post_init__(self) -> None:
        if self.log not in (None, *LOG_CHOICES):
            raise InputError(f"log should be one of {', '.join(LOG_CHOICES)}, not {self.log!r}.")
        if any(curve.ends is None for curve in self.fit.curves.values()):
            raise InputError("This fit was saved without the range of its data. Fit it again.")

    @cached_property
    def series(self) -> list[Series]:
        fit, size = self.fit, marker_size(self.fit.record.get("points", 0))
        by, groups = fit.record.get("by"), []
        for label, colour, marker in zip(fit.labels, cycle(GROUP_COLOURS), cycle(GROUP_MARKERS)):
            name = f"{by} {label}" if by and label[0].isdigit() else label  # "2" says little.
            groups.append(Series(fit.group(label), name, colour, colour, marker, size))
        colours = [self.colour] * 2 if self.colour else [FIT_COLOUR, DATA_COLOUR]
        return groups or [Series(fit, self.label, colours[0], colours[1], marker_size=size)]

    @cached_property
    def inputs(self) -> list[int]:
        """Return the inputs that get a panel. Those that the formula lacks are left out first."""
        columns, unused = self.fit.x_columns, self.fit.record.get("unused", [])
        ranked = sorted(range(len(columns)), key=lambda index: columns[index].name in unused)
        return sorted(ranked[:MAX_INPUT_PANELS])

    @property
    def has_data(self) -> bool:
        return self.fit.data is not None

    @property
    def has_legend(self) -> bool:
        return len(self.series) <= len(GROUP_COLOURS)

    @property
    def has_group_panels(self) -> bool:
        return MAX_OVERLAID < len(self.series) <= MAX_GROUP_PANELS

    @property
    def grid(self) -> tuple[int, int]:
        """Return the numbers of rows and of columns of panels. Residuals do not count."""
        count, across = len(self.inputs) + self.has_data, INPUT_PANELS_ACROSS
        if self.has_group_panels:
            count, across = len(self.series), math.ceil(math.sqrt(len(self.series)))
        elif len(self.inputs) == 1:
            return 1, 1
        return math.ceil(count / across), min(count, across)

    @property
    def size(self) -> tuple[float, float]:
        """Return the figure's width and height in inches."""
        down, across = self.grid
        if self.has_group_panels:
            return 2.0 + 1.8 * across, 1.3 + 1.55 * down
        if len(self.inputs) == 1:
            return 6.0, 4.9 if self.has_data else 4.0
        return 3.0 * across, 1.0 + 3.3 * down

    @cached_property
    def X(self) -> np.ndarray:
        """Return the inputs of all the rows that are drawn, or else the ends of the curves."""
        parts = [
            (s.table.X, s.unselected.X) if self.has_data else (s.fit.curve.ends,)
            for s in self.series
        ]
        return np.vstack([X for part in parts for X in part])  # type: ignore[misc]

    @cached_property
    def held(self) -> np.ndarray:
        """Return each input's median, unless that is zero: a zero factor would hide the others."""
        if not self.has_data:
            return self.X.mean(axis=0)
        X = np.vstack([one.rows.X for one in self.series])
        median = np.quantile(X, 0.5, axis=0, method="lower")
        return np.where(median == 0, np.quantile(X, 0.8, axis=0, method="higher"), median)

    @cached_property
    def log_y(self) -> np.ndarray | None:
        """Return the values that a logarithmic y axis must show, or None for a linear axis.

        It suits a positive y that spans decades, unless its smallest values are only noise.
        """
        series, errors = self.series, self.fit.record.get("errors")
        y = fitted = np.concatenate(
            [s.fit.curve(s.rows.X if self.has_data else self.X) for s in series]
        )
        y = np.concatenate([one.rows.y for one in series]) if self.has_data else y[np.isfinite(y)]
        is_wide = len(y) and y.min() > 0 and spans_decades(y) and errors != "binomial"
        if is_wide and errors not in ("relative", "lognormal") and self.has_data:
            is_wide = (
                np.quantile(np.abs(fitted / y - 1), 0.9) < 0.5 and not self.fit.record["peaks"]
            )
        is_log = "y" in self.log if self.log else is_wide
        others = np.concatenate([one.unselected.y for one in series])
        return np.append(y, others[others >= 0]) if is_log else None

    @styled
    def fill(self, figure: Any) -> Any:
        """Draw all the panels on this figure, and return it."""
        if self.has_group_panels:
            self._fill_with_groups(figure)
        elif len(self.inputs) > 1:
            self._fill_with_inputs(figure)
        elif self.has_data:
            above, below = figure.subplots(2, sharex=True, height_ratios=[3, 1])
            self.draw_panel(above, self.series)
            self._draw_residuals(above, below, 0)
        else:
            self.draw_panel(figure.subplots(), self.series)
        self.set_title(figure)
        if self.has_legend or self.has_group_panels:
            columns = min(int(self.size[0] / LEGEND_COLUMN_INCHES), 6)
            # The label of the x axis that all the groups' panels share takes the room below them.
            place = "outside right center" if self.has_group_panels else "outside lower center"
            add_legend(
                figure, figure.axes, loc=place, ncols=1 if self.has_group_panels else columns
            )
        return figure

    def set_title(self, owner: Any) -> None:
        """Typeset the formula above the axes or the figure. Groups share only its template."""
        record, y_name = self.fit.record, self.fit.y_column.in_formula
        keys = ["template_latex"] if self.fit.labels else ["latex", "template_latex"]
        equations = [record[key] for key in keys if record.get(key)]
        text = f"{y_name} = {record['template_text' if self.fit.labels else 'text']}"
        if record.get("peaks"):
            equations, text = [], record["peaks"]["title"]
        title, style = title_style(equations, text, 0.95 * owner.bbox.width / owner.figure.dpi)
        if isinstance(owner, Axes):
            owner.set_title(title, pad=14 if "frac" in title else None, **style)
        else:
            owner.suptitle(title, **style)

    def draw_panel(self, axes: Axes, series: list[Series]) -> None:
        """Draw the curves of one input, or for several inputs measured against predicted y."""
        if len(self.inputs) == 1 or not self.has_data:
            self._draw_input(axes, series, self.inputs[0])
            return
        for axis in "xy" if self.log_y is not None else "":
            set_log_scale(axes, axis, self.log_y)  # type: ignore[arg-type]
        draw_measured_against_predicted(axes, series)
        axes.set_xlabel(f"Predicted {axis_label(self.fit.y_column)}", parse_math=False)
        axes.set_ylabel(f"Measured {axis_label(self.fit.y_column)}", parse_math=False)

    def _draw_input(self, axes: Axes, series: list[Series], index: int) -> None:
        record, x = self.fit.record, self.X[:, index]
        is_wide = suits_log_axis(x) if self.has_data else 0 < 100 * x.min() <= x.max()
        if "x" in self.log if self.log else is_wide:
            set_log_scale(axes, "x", x)
        if self.log_y is not None:
            set_log_scale(axes, "y", self.log_y)
        bands = ["confidence"] if len(series) <= len(GROUP_COLOURS) else []
        # The scatter differs from row to row under these errors, and a spectrum is crowded.
        is_plain = record.get("errors") not in FROM_COLUMNS and not record.get("x_errors")
        if len(series) == 1 and is_plain and not self.label and not record.get("peaks"):
            bands.append("prediction")
        draw_along_input(axes, series, index, self.held, bands)
        axes.set_xlabel(axis_label(self.fit.x_columns[index]), parse_math=False)
        axes.set_ylabel(axis_label(self.fit.y_column), parse_math=False)

    def _draw_residuals(self, above: Axes, below: Axes, index: int) -> None:
        draw_residuals(below, self.series, index)
        below.set_xlabel(above.get_xlabel(), parse_math=False)
        above.set_xlabel("")
        above.tick_params(labelbottom=False)

    def _fill_with_inputs(self, figure: Any) -> None:
        (down, across), columns = self.grid, self.fit.x_columns
        cells = figure.add_gridspec(2 * down, across, height_ratios=[2.2, 1] * down)
        if self.has_data:
            self.draw_panel(figure.add_subplot(cells[:2, 0]), self.series)
        panels = []
        for panel, index in enumerate(self.inputs, start=self.has_data):
            row, column = 2 * (panel // across), panel % across
            above = figure.add_subplot(cells[row : row + (1 if self.has_data else 2), column])
            self._draw_input(above, self.series, index)
            panels.append(above)
            if self.has_data:
                below = figure.add_subplot(cells[row + 1, column], sharex=above)
                self._draw_residuals(above, below, index)
            unused = [columns[index].name, *self.fit.record.get("unused", [])]
            held = zip(columns, self.held, strict=True)
            values = [f"{other.name} = {x:.3g}" for other, x in held if other.name not in unused]
            where = ", ".join(values) if 0 < len(values) < 4 else "typical values of the others"
            above.set_title(f"Adjusted to {where}", fontsize=8, parse_math=False)
        limits = np.array([axes.get_ylim() for axes in panels])
        for axes in panels:  # On one scale, the inputs' effects can be compared.
            axes.set_ylim(limits.min(), limits.max())

    def _fill_with_groups(self, figure: Any) -> None:
        (down, across), panels = self.grid, []
        for number, one in enumerate(self.series, start=1):
            panels.append(axes := figure.add_subplot(down, across, number))
            self.draw_panel(
                axes, [Series(one.fit, marker_size=0.8 * marker_size(3 * len(one.rows)))]
            )
            axes.set_title(one.name, fontsize=9, parse_math=False)
            labels = axes.get_xlabel(), axes.get_ylabel()
            axes.set(xlabel="", ylabel="")
        for axis, is_outer in [
            ("x", lambda n: n + across >= len(panels)),
            ("y", lambda n: not n % across),
        ]:
            limits = np.array([getattr(axes, f"get_{axis}lim")() for axes in panels])
            positions = getattr(panels[0], f"{axis}axis").get_transform().transform(limits.ravel())
            if np.ptp(positions) < MAX_SPAN_RATIO * np.ptp(positions.reshape(-1, 2), axis=1).min():
                for number, axes in enumerate(panels):
                    getattr(axes, f"set_{axis}lim")(limits.min(), limits.max())
                    side = "labelbottom" if axis == "x" else "labelleft"
                    axes.tick_params(**{side: is_outer(number)})
        figure.supxlabel(labels[0], fontsize=9, parse_math=False)
        figure.supylabel(labels[1], fontsize=9, parse_math=False)
