"""This module reads x off a fitted curve, as in calibration with a standard curve.

`predict_inverse` solves for one input, with any others held. A solution's interval is the range of
x around it whose band contains y, as in Fieller's method. `pool_readings` prepares a curve for the
mean of replicate readings of one sample.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from askfit.errors import InputError
from askfit.fit.intervals.curve import Curve, Prediction

ROOT_GRID_POINTS = 2001  # Inverse prediction looks for changes of sign on grids of this size.
MAX_EXTRAPOLATION = 1e6  # It follows a curve this many widths of the data beyond them.
# It uses this grid for a saved fit that does not say where its data were.
WIDE_GRID = np.concatenate([-np.geomspace(1e12, 1e-12, 2401), [0], np.geomspace(1e-12, 1e12, 2401)])

Function = Callable[[np.ndarray], np.ndarray]


class InversePrediction(NamedTuple):
    """The curve has the requested y at this x. An open end is infinite, and an unknown one NaN."""

    x: float
    stderr: float
    low: float
    high: float


def pool_readings(curve: Curve, readings: np.ndarray, X: np.ndarray) -> Curve:
    """Return the curve whose prediction band is for the mean of `readings`.

    The sample lies near `X`, (1, variables). If the size of the errors was estimated, the readings'
    own scatter is pooled with the residuals.
    """
    scatter, count, mean = curve.scatter, len(readings), mean_reading(curve, readings)
    if not curve.members:
        return curve
    deviations = (
        np.log(readings / mean) * mean if curve.scatter.family == "lognormal" else readings - mean
    )
    sd, growth = float(scatter.at(np.array([mean]), X)[0]), 1.0
    if curve.dof < math.inf and sd > 0:
        growth = math.sqrt((curve.dof + np.sum((deviations / sd) ** 2)) / (curve.dof + count - 1))
    members = tuple(member._replace(factor=growth * member.factor) for member in curve.members)
    shrink = growth / math.sqrt(count)
    scatter = scatter._replace(sd=scatter.sd * shrink, constant=scatter.constant * shrink)
    return replace(curve, members=members, scatter=scatter, dof=curve.dof + count - 1)


def mean_reading(curve: Curve, readings: np.ndarray) -> float:
    """Return the mean of replicate readings, on the scale on which their errors are Gaussian."""
    if curve.scatter.family != "lognormal":
        return float(readings.mean())
    if readings.min() <= 0:
        raise InputError("The fit has lognormal errors, so every reading must be above zero.")
    return float(np.exp(np.log(readings).mean()))


@np.errstate(all="ignore")
def predict_inverse(
    curve: Curve, y: float, level: float, kind: str, held: np.ndarray | None = None
) -> list[InversePrediction]:
    """Return each x within the range of the data at which the curve equals `y`.

    If there is none, the curve is followed outward on each side for as long as it is monotonic.
    With several inputs, `held` is (variables,), and has NaN for the one to solve for.
    """
    held = np.array([np.nan]) if held is None else held

    def points(x: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(held), x[:, None], held)

    def residual(x: np.ndarray) -> np.ndarray:
        return curve(points(x)) - y

    def band(x: np.ndarray) -> Prediction:
        return curve.predict(points(x), level, kind)

    if curve.ends is None:  # A saved fit without a band does not say where its data were.
        return [InversePrediction(x, np.nan, np.nan, np.nan) for x in _roots(residual, WIDE_GRID)]
    low, high = curve.ends[:, np.isnan(held).argmax()]
    # The grid is both linear and logarithmic, since x may span decades.
    fractions = [np.linspace(0, 1, ROOT_GRID_POINTS), np.geomspace(1e-12, 1, ROOT_GRID_POINTS)]
    roots = _roots(residual, np.unique(low + (high - low) * np.concatenate(fractions)))
    width = (high - low) or 1.0
    distances = width * np.append(0, np.geomspace(1e-9, MAX_EXTRAPOLATION, ROOT_GRID_POINTS))
    if not roots:
        for path in (low - distances, high + distances):
            roots += _roots(residual, _monotonic_part(residual, path))
    if not curve.members:
        return [InversePrediction(x, np.nan, np.nan, np.nan) for x in roots]
    return [_with_interval(x, y, distances, band) for x in roots]


def _with_interval(
    x: float, y: float, distances: np.ndarray, band: Callable[[np.ndarray], Prediction]
) -> InversePrediction:
    """Return the solution `x` with its interval, whose ends are sought at these `distances`."""

    def is_outside(points: np.ndarray) -> np.ndarray:
        prediction = band(points)
        return ~((prediction.low <= y) & (y <= prediction.high))

    ends = []
    for side in (-1, 1):
        path = x + side * distances[::4]
        last = int(is_outside(path[1:]).argmax())  # This is the last point inside the band.
        is_open = not is_outside(path[last + 1 : last + 2])[0]
        ends.append(side * np.inf if is_open else _boundary(is_outside, *path[last : last + 2]))
    # The standard error is that of y over the curve's slope, by a central difference.
    step = 1e-6 * (abs(x) or distances[-1] / MAX_EXTRAPOLATION)
    slope = np.diff(band(x + np.array([-step, step])).y)[0] / (2 * step)
    return InversePrediction(x, float(band(np.array([x])).stderr[0] / abs(slope)), *ends)


def _roots(function: Function, grid: np.ndarray) -> list[float]:
    """Return the function's roots in ascending order, from its changes of sign on the grid."""
    values = function(grid)
    signs = np.sign(values)
    # A stretch on which the function stays at zero counts as one root.
    roots = grid[(signs == 0) & (np.append(1, signs[:-1]) != 0)].tolist()
    for left in np.flatnonzero(signs[:-1] * signs[1:] < 0):
        root = _boundary(partial(_has_changed_sign, function, signs[left]), *grid[left : left + 2])
        # The sign also changes at a pole or a jump, but the function is not small there.
        if abs(function(np.array([root]))[0]) <= 1e-4 * abs(values[left + 1] - values[left]):
            roots.append(root)
    return sorted(roots)


def _has_changed_sign(function: Function, sign: float, x: np.ndarray) -> np.ndarray:
    return function(x) * sign <= 0


def _boundary(is_past: Function, before: float, past: float) -> float:
    """Return the first x from `before` to `past` at which `is_past` holds, to 48 bits."""
    for _ in range(8):  # Each round narrows the bracket 64-fold, in one vectorised call.
        grid = np.linspace(before, past, 65)
        first = int(np.append(is_past(grid[1:-1]), True).argmax())
        before, past = grid[first : first + 2]
    return float(past)


def _monotonic_part(function: Function, path: np.ndarray) -> np.ndarray:
    """Return the start of the path, up to where the function turns or has no value."""
    steps = np.sign(np.diff(function(path)))
    direction = steps[np.abs(steps).argmax()]
    return path[: int(np.append(~(steps * direction >= 0), True).argmax()) + 1]
