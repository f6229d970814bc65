"""This module draws the panels of a fit: its curves along one input, residuals, and predictions.

A `Series` is one group of a fit, or all of a fit that has no groups. With several inputs, a panel
varies one and holds the others. Its rows are then moved to where the others are held, each keeping
its residual, so that it shows the data as partial residuals.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from askfit.api.fitted import Fit
from askfit.api.plots.axes import spread_along
from askfit.api.plots.marks import (
    ALTERNATIVE_COLOUR,
    DATA_COLOUR,
    FIT_COLOUR,
    GROUP_COLOURS,
    GUIDE_COLOUR,
    UNSELECTED_COLOUR,
    draw_curve,
    draw_points,
    given_sigmas,
    mark_outliers,
)
from askfit.dataset import Dataset
from askfit.error_models import CURVE_DEPENDENT
from askfit.expr.program import evaluate
from askfit.fit.intervals.curve import Prediction
from askfit.fit.intervals.saved import parse_formula, read_template

GRID_POINTS = 2001  # A curve is evaluated at this many x.
BAND_STEP = 5  # A band costs more, so it is evaluated at every fifth of them.
BAND_MARGIN = 0.2  # The y axis may grow by this fraction on each side, to show a band.
MAX_RUNNERS_UP = 4  # This many of the formulas that lost a comparison are drawn.
MAX_SUBJECT_LINES = 100  # With more subjects, the lines that join their rows would hide the curve.
MAX_UNSELECTED_SPANS = 2  # Rows that were not fitted may extend the y axis by this many spans.


@dataclass(frozen=True)
class Series:
    """A series is one curve with its rows, and the style that they are drawn in."""

    fit: Fit  # It has no groups.
    name: str = ""  # the label in a legend
    colour: str = FIT_COLOUR
    point_colour: str = DATA_COLOUR
    marker: str = "o"
    marker_size: float = 4

    @cached_property
    def table(self) -> Dataset:
        """Return the rows that were selected. A fit that was read from a file has none."""
        empty = Dataset.of(np.empty((0, len(self.fit.x_columns))), np.empty(0))
        return empty if self.fit.data is None else self.fit.data

    @cached_property
    def rows(self) -> Dataset:
        """Return the rows that were fitted."""
        return self.table[~np.isin(self.table.lines, self.fit.record.get("set_aside", []))]

    @cached_property
    def outliers(self) -> Dataset:
        """Return the outliers, whether or not they were excluded."""
        return self.table[np.isin(self.table.lines, self.fit.record.get("outliers", []))]

    @cached_property
    def unselected(self) -> Dataset:
        """Return the rows that the user's condition left out."""
        return self.table[np.arange(0)] if self.table.unselected is None else self.table.unselected

    @property
    def style(self) -> dict[str, Any]:
        """Return the style of the points. Those of later groups are open, so as to hide none."""
        style = {"color": self.point_colour, "fmt": self.marker, "ms": self.marker_size}
        return style | {"mfc": "none"} if self.name and self.marker != "o" else style

    def y_when_held(self, rows: Dataset, index: int, held: np.ndarray) -> np.ndarray:
        """Return y, (rows,), as it would be with the inputs other than `index` at `held`."""
        if rows.variables == 1:
            return rows.y
        curve, errors = self.fit.curve, self.fit.record.get("errors")
        there, here = curve(_varying(rows.X[:, index], index, held)), curve(rows.X)
        return (
            rows.y * there / here if errors in ("relative", "lognormal") else rows.y + there - here
        )

    def draw_rows(self, axes: Axes, x_of: Any, y_of: Any, x_errors: np.ndarray | None) -> None:
        """Draw the fitted rows, and in grey the others. The functions take a `Dataset`."""
        rows, others = self.rows, self.unselected
        if len(others):
            style: dict[str, Any] = {**self.style, "color": UNSELECTED_COLOUR, "zorder": 1}
            draw_points(axes, x_of(others), y_of(others), label="Not fitted", **style)
        if len(rows):
            # A label starts with a space, since a legend would omit one that starts with "_".
            style = self.style | {"label": f" {self.name}" if self.name else "Data"}
            draw_points(axes, x_of(rows), y_of(rows), given_sigmas(rows), x_errors, **style)

    def draw_outliers(self, axes: Axes, x_of: Any, y_of: Any) -> None:
        """Circle the outliers. The limits of the axes must be settled."""
        if len(rows := self.outliers):
            label = (
                "Outliers (excluded)" if len(self.rows) < len(self.table) else "Outliers (included)"
            )
            mark_outliers(axes, x_of(rows), y_of(rows), rows, label)


def _varying(x: np.ndarray, index: int, held: np.ndarray) -> np.ndarray:
    """Return (points, variables) with x as the input `index`, and the others at `held`."""
    return np.where(np.arange(len(held)) == index, x[:, None], held)


@np.errstate(all="ignore")
def draw_along_input(
    axes: Axes, series: Sequence[Series], index: int, held: np.ndarray, bands: Sequence[str]
) -> None:
    """Draw the rows, the curves and these kinds of band along one input. The scales must be set."""
    grids, shown = [], []
    for one in series:
        curve, x_sigma = one.fit.curve, one.rows.x_sigma
        assert curve.ends is not None
        grids.append(grid := spread_along(axes, curve.ends[:, index], GRID_POINTS))
        shown.append(y := one.y_when_held(one.rows, index, held))
        x_errors = x_sigma[:, index] if x_sigma is not None and x_sigma[:, index].any() else None
        one.draw_rows(axes, *_coordinates(one, index, held), x_errors)
        fitted, label = curve(_varying(grid, index, held)), None if one.name else "Fit"
        draw_curve(axes, grid, fitted, y[np.isfinite(y)], color=one.colour, label=label, zorder=3)
        if len(held) == 1:
            _join_subjects(axes, one)
            _draw_peaks(axes, one, grid, is_alone=len(series) == 1)
            _draw_alternatives(axes, one, grid)
    axes.margins(y=0.08)
    _limit_to_fitted(axes, np.concatenate(shown), any(len(one.unselected) for one in series))
    for one in series if len(held) == 1 else ():
        one.draw_outliers(axes, *_coordinates(one, index, held))
    scale = axes.yaxis.get_transform()
    view = np.ravel(scale.transform(np.array(axes.get_ylim())))
    widest = np.ravel(scale.inverted().transform(view + np.diff(view) * [-1, 1] * BAND_MARGIN))
    for one, grid in zip(series, grids, strict=True):
        for kind in bands if one.fit.curve.members else ():
            x = grid[::BAND_STEP]
            _draw_band(
                axes,
                one,
                x,
                one.fit.curve.predict(_varying(x, index, held), kind=kind),
                kind,
                widest,
            )


def _coordinates(one: Series, index: int, held: np.ndarray) -> tuple[Any, Any]:
    return lambda rows: rows.X[:, index], lambda rows: one.y_when_held(rows, index, held)


def _limit_to_fitted(axes: Axes, y: np.ndarray, has_unselected: bool) -> None:
    """Keep rows that were left out from flattening the picture. `y` is that of the others."""
    if has_unselected and axes.get_yscale() == "linear" and (span := np.nanmax(y) - np.nanmin(y)):
        (low, high), margin = axes.get_ylim(), MAX_UNSELECTED_SPANS * span
        axes.set_ylim(max(low, np.nanmin(y) - margin), min(high, np.nanmax(y) + margin))


def _draw_band(
    axes: Axes, one: Series, x: np.ndarray, band: Prediction, kind: str, widest: np.ndarray
) -> None:
    """Draw a band, and let the y axis grow for it, but not beyond the limits `widest`."""
    (low, high), scale = axes.get_ylim(), axes.yaxis.get_transform()
    ends = np.array([band.low, band.high])
    # An end that is infinite, or below zero on a log axis, would not be drawn at all.
    positions = np.ravel(scale.transform(widest))
    far = np.ravel(scale.inverted().transform(positions + np.diff(positions) * [-8, 8]))
    style: dict[str, Any] = {"alpha": 0.1 if kind == "prediction" else 0.25, "lw": 0}
    axes.fill_between(x, *ends.clip(*far), color=one.colour, **style)
    colour = GUIDE_COLOUR if one.name else one.colour
    axes.fill_between([], [], color=colour, label=f"95% {kind} band", **style)
    reached = np.append(ends[np.isfinite(ends)], [low, high]).clip(*widest)
    axes.set_ylim(reached.min(), reached.max())


def _join_subjects(axes: Axes, one: Series) -> None:
    """Join the rows of each subject by a faint line, unless a subject has replicates."""
    rows = one.rows
    if rows.subjects is None or len(labels := set(rows.subjects)) > MAX_SUBJECT_LINES:
        return
    lines = [np.column_stack([rows.x, rows.y])[rows.subjects == label] for label in sorted(labels)]
    if all(np.diff(line[:, 0]).all() for line in lines):
        axes.add_collection(LineCollection(lines, colors=one.point_colour, lw=0.5, alpha=0.25))


def _draw_peaks(axes: Axes, one: Series, x: np.ndarray, is_alone: bool) -> None:
    """Draw the baseline of a spectrum, and each peak on it."""
    record = one.fit.record
    if not (record.get("peaks") and (template := read_template(record, 1))):
        return
    values = np.array([constant["value"] for constant in record["constants"]])
    is_height = np.array(
        [constant["name"].startswith("height") for constant in record["constants"]]
    )
    baseline = evaluate(template, x[:, None], np.where(is_height, 0, values))
    axes.plot(x, baseline, color=GUIDE_COLOUR, lw=1, ls="--", label="Baseline", zorder=1)
    colours = cycle([c for c in GROUP_COLOURS if c != FIT_COLOUR] if is_alone else [one.colour])
    for number, index in enumerate(np.flatnonzero(is_height), start=1):
        others = is_height & (np.arange(len(values)) != index)
        y, colour = evaluate(template, x[:, None], np.where(others, 0, values)), next(colours)
        label = f"Peak {number}" if is_alone and is_height.sum() < len(GROUP_COLOURS) else None
        axes.fill_between(x, baseline, y, color=colour, alpha=0.25, lw=0, label=label, zorder=0)
        is_visible = np.abs(y - baseline) > 0.005 * abs(values[index])
        axes.plot(x, np.where(is_visible, y, np.nan), color=colour, lw=0.7, zorder=1)


def _draw_alternatives(axes: Axes, one: Series, x: np.ndarray) -> None:
    """Draw the formulas that fit equally well, and those that lost a comparison."""
    record, style = one.fit.record, {"ls": "--", "color": ALTERNATIVE_COLOUR, "lw": 1}
    for model in [*record.get("rivals", []), *record.get("ranking", [])[1 : MAX_RUNNERS_UP + 1]]:
        y = evaluate(parse_formula(model["formula"], 1, 0), x[:, None])
        draw_curve(axes, x, y, one.rows.y, label="Alternative formulas", **style)


@np.errstate(all="ignore")
def draw_residuals(axes: Axes, series: Sequence[Series], index: int) -> None:
    """Draw the residuals against one input.

    If the errors grow with the curve, each residual is divided by its standard deviation.
    Otherwise the residuals at the largest y would hide the rest.
    """
    for one in series:
        rows, record = one.rows, one.fit.record
        fitted, errors = one.fit.curve(rows.X), record["errors"]
        residuals, is_scaled = rows.y - fitted, errors in CURVE_DEPENDENT
        if rows.x_sigma is not None and one.fit.curve.members:  # Its scatter counts both errors.
            residuals, is_scaled = residuals / one.fit.curve.scatter.at(fitted, rows.X), True
        elif is_scaled:
            dof = max(len(rows) - record["size"], 1)
            residuals = rows.with_errors(errors, fitted, dof).noise.residuals(fitted)
        bars = None if is_scaled else given_sigmas(rows)
        draw_points(axes, rows.X[:, index], residuals, bars, **one.style)
        axes.set_ylabel("Residual / SD" if is_scaled else "Residual")
    axes.axhline(0, color=GUIDE_COLOUR, linewidth=1, zorder=1)
    axes.margins(y=0.12)


@np.errstate(all="ignore")
def draw_measured_against_predicted(axes: Axes, series: Sequence[Series]) -> None:
    """Draw each row's y against the formula's value there, with the diagonal."""
    coordinates = [(lambda rows, f=one.fit.curve: f(rows.X), lambda rows: rows.y) for one in series]
    for one, (x_of, y_of) in zip(series, coordinates, strict=True):
        one.draw_rows(axes, x_of, y_of, None)
    y = np.concatenate([one.rows.y for one in series])
    axes.plot([y.min(), y.max()], [y.min(), y.max()], color=GUIDE_COLOUR, lw=1, zorder=1)
    for one, (x_of, y_of) in zip(series, coordinates, strict=True):
        one.draw_outliers(axes, x_of, y_of)
