"""Reading x off a curve of one variable."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from askfit.engine.intervals.curve import Curve
from askfit.errors import InputError

GRID_POINTS = 2001
FARTHEST = 1e6  # widths of the data, to which a curve is followed beyond them
NO_RANGE = np.concatenate([-np.geomspace(1e12, 1e-12, 2401), [0], np.geomspace(1e-12, 1e12, 2401)])

Function = Callable[[np.ndarray], np.ndarray]


class Reading(NamedTuple):
    """An x at which the curve has some y. An open end is infinite, and an unknown one NaN."""

    x: float
    stderr: float
    low: float
    high: float


@np.errstate(all="ignore")
def read_off(curve: Curve, y: float, level: float, kind: str) -> list[Reading]:
    """Each solution within the data's range. With none, any just beyond, before the curve turns.

    A solution's interval is the stretch of x around it whose band holds y.
    """
    if len(curve.x_columns) > 1:
        raise InputError("An x can be read off a curve of one variable only.")

    def miss(x: np.ndarray) -> np.ndarray:
        return curve(x[:, None]) - y

    if curve.ends is None:  # an old fit does not say where its data were
        return [Reading(x, np.nan, np.nan, np.nan) for x in _roots(miss, NO_RANGE)]
    low, high = curve.ends[:, 0]
    width = (high - low) or 1.0
    shares = np.concatenate([np.linspace(0, 1, GRID_POINTS), np.geomspace(1e-12, 1, GRID_POINTS)])
    roots = _roots(miss, np.unique(low + (high - low) * shares))
    outward = width * np.append(0, np.geomspace(1e-9, FARTHEST, GRID_POINTS))
    for path in () if roots else (low - outward, high + outward):
        roots += _roots(miss, _while_monotonic(miss, path))
    return [
        _with_interval(curve, x, y, outward, partial(curve.predict, level=level, kind=kind))
        for x in roots
    ]


def _roots(function: Function, grid: np.ndarray) -> list[float]:
    values = function(grid)
    signs = np.sign(values)
    # A stretch on which it is level at zero is one solution.
    roots = grid[(signs == 0) & (np.append(1, signs[:-1]) != 0)].tolist()
    for left in np.flatnonzero(signs[:-1] * signs[1:] < 0):
        root = _crossing(partial(_has_left, function, signs[left]), *grid[left : left + 2])
        if abs(function(np.array([root]))[0]) <= 1e-4 * abs(values[left + 1] - values[left]):
            roots.append(root)  # and not a pole or a jump
    return sorted(roots)


def _has_left(function: Function, side: float, x: np.ndarray) -> np.ndarray:
    return function(x) * side <= 0


def _crossing(is_past: Function, before: float, past: float) -> float:
    for _ in range(8):
        grid = np.linspace(before, past, 65)
        first = int(np.append(is_past(grid[1:-1]), True).argmax())
        before, past = grid[first : first + 2]
    return float(past)


def _while_monotonic(function: Function, path: np.ndarray) -> np.ndarray:
    steps = np.sign(np.diff(function(path)))
    direction = steps[np.abs(steps).argmax()]
    return path[: int(np.append(~(steps * direction >= 0), True).argmax()) + 1]


def _with_interval(
    curve: Curve,
    x: float,
    y: float,
    outward: np.ndarray,
    band: Callable[[np.ndarray], tuple[np.ndarray, ...]],
) -> Reading:
    if not curve.members:
        return Reading(x, np.nan, np.nan, np.nan)

    def is_outside(points: np.ndarray) -> np.ndarray:
        *_, low, high = band(points[:, None])
        return ~((low <= y) & (y <= high))

    ends = []
    for side in (-1, 1):
        path = x + side * outward[::4]
        left = int(is_outside(path[1:]).argmax())
        is_open = not is_outside(path[left + 1 : left + 2])[0]
        ends.append(side * np.inf if is_open else _crossing(is_outside, *path[left : left + 2]))
    step = 1e-6 * (abs(x) or outward[-1] / FARTHEST)
    slope = np.diff(curve(x + np.array([[-step], [step]])))[0] / (2 * step)
    return Reading(x, float(band(np.array([[x]]))[1][0] / abs(slope)), *ends)
