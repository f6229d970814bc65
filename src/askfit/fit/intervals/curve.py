"""The scatter of a new measurement, where the user gave each row's sigma.

A fitted curve with its bands. It needs no data, so it is all that a saved fit has to hold.

Reading x off a curve of one variable.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from askfit.dataset import Column
from askfit.error_models import CountNoise, Scatter
from askfit.errors import InputError
from askfit.expr.program import Functions, evaluate, evaluate_with_jacobian
from askfit.expr.tree import Node
from askfit.fit.intervals.profile import t_factor
from askfit.fit.intervals.uncertainty import place_jumps
from askfit.fit.model import LEVEL, Model
from askfit.seeds import random_stream

MAX_KNOTS = 50


def scatter_of(model: Model, variance: float) -> Scatter:
    """Return the scatter of a new measurement about the curve, given the residual variance.

    Sigmas that were given are interpolated along x. With several inputs, they are interpolated
    along whichever input explains them best, or along the curve.
    """
    data, scatter = model.data, model.data.noise.scatter(variance)
    sigmas = np.median(data.noise.weights) / data.noise.weights
    if data.noise.kind != "given" or not np.ptp(sigmas):
        return scatter
    positions: dict[int | None, np.ndarray] = dict(enumerate(data.X.T[: data.inputs]))
    knots = MAX_KNOTS
    if data.inputs > 1:
        positions[None], knots = data.y - model.residuals, min(len(data) // 5 + 1, MAX_KNOTS)
    tables = {along: _binned(position, sigmas, knots) for along, position in positions.items()}
    along = min(tables, key=lambda a: np.std(np.log(np.interp(positions[a], *tables[a]) / sigmas)))
    places, factors = (tuple(column.tolist()) for column in tables[along])
    return scatter._replace(along=along, knots=places, factors=factors)


def _binned(position: np.ndarray, sigmas: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean position and the root-mean-square sigma in up to so many bins."""
    levels, ranks = np.unique(position, return_inverse=True)
    bin_of = ranks * min(bins, len(levels)) // len(levels)
    counts = np.bincount(bin_of)
    return np.bincount(bin_of, position) / counts, np.sqrt(np.bincount(bin_of, sigmas**2) / counts)


KINDS = ("confidence", "prediction")  # of the curve itself, and of a new measurement
HALVINGS = 20
ENVELOPE_DRAWS = 150
CHUNK = 2000  # points at once


class WeightedModel(NamedTuple):
    """One of the formulas that a band averages over."""

    template: Node  # with shared constants
    values: np.ndarray  # (constants,)
    factor: np.ndarray  # (constants, directions); times its transpose, their covariance
    weight: float = 1.0
    limits: np.ndarray | None = None  # (2, constants) their bounds, if there are any

    @classmethod
    def of(cls, model: Model) -> Self:
        """Return the model's own formula. A fixed constant has no error."""
        slack = np.nan_to_num(model.unit_covariance.slack, True, 0, 0, 0)
        factor = model.plain_factor if model.widened_factor is None else model.widened_factor
        factor = np.hstack([factor, slack[:, slack.any(axis=0)] * math.sqrt(model.variance)])
        limits = model.limits if model.bounds else None
        return cls(model.template, model.values, factor, limits=limits)

    def envelope(self, X: np.ndarray, reach: float) -> np.ndarray:
        """Return (2, points): the lowest and highest y of nearby constants within their bounds.

        `reach` is the band's half-width in standard errors. The draws go about twice as far.
        """
        unlimited = np.array([[-np.inf], [np.inf]]).repeat(len(X), axis=1)
        if self.limits is None:
            return unlimited
        draws = random_stream(0).standard_normal((ENVELOPE_DRAWS, self.factor.shape[1]))
        steps = 0.7 * reach * np.vstack([draws, -draws]) @ self.factor.T
        allowed = (self.values + steps).clip(*self.limits)
        if (allowed == self.values + steps).all():
            return unlimited
        curves = Functions.of([self.template] * len(allowed), allowed)(X)
        return np.array([np.fmin.reduce(curves), np.fmax.reduce(curves)])

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its values and their standard errors, both (points,)."""
        y, slopes = evaluate_with_jacobian(self.template, X, self.values)
        return y, np.hypot.reduce(slopes @ self.factor, axis=1, initial=0)


class Prediction(NamedTuple):
    """All are (points,). What is not known is NaN."""

    y: np.ndarray
    stderr: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class Curve:
    """`tree` gives y. The bands are those of the `members`, and with none there are none."""

    tree: Node
    x_columns: tuple[Column, ...]
    y_column: Column
    members: tuple[WeightedModel, ...] = ()
    dof: float = 0  # of the noise's variance: infinite if that is known
    scatter: Scatter = Scatter(math.nan)  # noqa: RUF009
    ends: np.ndarray | None = None  # (2, variables): the data's extremes

    @classmethod
    def of(cls, model: Model, members: tuple[WeightedModel, ...] = ()) -> Self:
        """Return the model's curve. With no `members`, the bands are those of its formula alone."""
        free, data = model.unrounded or model, model.data
        members = (
            with_jumps(free, members or (WeightedModel.of(free),))
            if free.dof_of_variance > 0
            else ()
        )
        columns = data.x_columns, data.y_column
        scatter = scatter_of(free, free.variance)
        return cls(model.tree, *columns, members, free.dof_of_variance, scatter, data.ends)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """y: (points,) at X: (points, variables)."""
        return evaluate(self.tree, X)

    @np.errstate(all="ignore")
    def predict(self, X: np.ndarray, level: float = LEVEL, kind: str = "confidence") -> Prediction:
        """y with its standard error and its interval, at X: (points, variables)."""
        if not isinstance(level, Real) or not 0 < level < 1:
            raise InputError(f"The level should be between 0 and 1, such as 0.95, not {level!r}.")
        if kind not in KINDS:
            raise InputError(f"The kind is {' or '.join(KINDS)}, not {kind!r}.")
        if not self.members:
            return Prediction(self(X), *np.full((3, len(X)), np.nan))
        chunks = np.array_split(X, len(X) // CHUNK + 1)
        return Prediction(*np.hstack([self._mixture(rows, level, kind) for rows in chunks]))

    def _mixture(self, X: np.ndarray, level: float, kind: str) -> np.ndarray:
        y, (means, errors) = self(X), np.stack([member.at(X) for member in self.members], axis=1)
        scatter = self.scatter.at(means, X) if kind == "prediction" else np.zeros_like(means)
        errors = np.hypot(errors, scatter)
        known = np.isfinite(means + errors) & np.isfinite(y)  # (members, points)
        weights = known * np.array([member.weight for member in self.members])[:, None]
        weights, means, errors = weights / weights.sum(axis=0), *np.where(known, [means, errors], 0)
        stderr = np.hypot.reduce(np.sqrt(weights) * np.hypot(errors, means - y), axis=0)
        # Each member is taken for a normal distribution whose interval is that of Student's t.
        z, factor = ndtri((1 + level) / 2), t_factor(self.dof, level)
        low, high = (
            side * _quantile(side * means, errors * factor / z, weights, z) for side in (-1, 1)
        )
        lowest, highest = np.stack([member.envelope(X, factor) for member in self.members], axis=1)
        low = np.maximum(low, np.fmin.reduce(lowest - factor * scatter))
        high = np.minimum(high, np.fmax.reduce(highest + factor * scatter))
        if kind == "prediction" and self.scatter.power == CountNoise.power:
            low = low.clip(0)
        return np.array([y, stderr, np.minimum(low, y), np.maximum(high, y)])


def with_jumps(model: Model, members: tuple[WeightedModel, ...]) -> tuple[WeightedModel, ...]:
    """Replace the members that jump by the model, with each jump at the ends of each likely gap."""
    jumping = [any(n.op in ("step", "sign") for n in m.template.walk()) for m in members]
    if not any(jumping) or not (jumps := place_jumps(model)):
        return members
    own = WeightedModel.of(model)
    weight = sum(m.weight for m, does in zip(members, jumping, strict=True) if does) / len(jumps)
    found = [member for member, does in zip(members, jumping, strict=True) if not does]
    for index, placements in jumps.items():
        for low, high, values, probability in placements:
            for place in (low + 1e-6 * (high - low), high - 1e-6 * (high - low)):
                moved = np.where(np.arange(len(values)) == index, place, values)
                found.append(own._replace(values=moved, weight=weight * probability / 2))
    return tuple(found)


def _quantile(means: np.ndarray, sds: np.ndarray, weights: np.ndarray, z: float) -> np.ndarray:
    """Of a mixture of normal distributions, at the level that is `z` for each. By bisection."""
    own = np.where(weights > 0, means + z * sds, np.nan)
    if len(own) == 1:
        return own[0]
    # Between the members' own quantiles first, since one of them may be wildly far off.
    shares = (weights * ndtr((own[:, None] - means) / sds.clip(1e-300))).sum(axis=1)
    is_above = shares >= ndtr(z)
    below = np.fmax.reduce(np.where(is_above, np.nan, own), axis=0)
    above = np.fmin.reduce(np.where(is_above, own, np.nan), axis=0)
    below, above = np.fmin(below, above), np.fmax(below, above)
    for _ in range(HALVINGS):
        middle = (below + above) / 2
        is_above = (weights * ndtr((middle - means) / sds.clip(1e-300))).sum(axis=0) >= ndtr(z)
        below, above = np.where(is_above, below, middle), np.where(is_above, middle, above)
    return (below + above) / 2


GRID_POINTS = 2001
FARTHEST = 1e6  # widths of the data, to which a curve is followed beyond them
NO_RANGE = np.concatenate([-np.geomspace(1e12, 1e-12, 2401), [0], np.geomspace(1e-12, 1e12, 2401)])

Function = Callable[[np.ndarray], np.ndarray]


class InversePrediction(NamedTuple):
    """An x at which the curve has some y. An open end is infinite, and an unknown one NaN."""

    x: float
    stderr: float
    low: float
    high: float


@np.errstate(all="ignore")
def predict_inverse(curve: Curve, y: float, level: float, kind: str) -> list[InversePrediction]:
    """Each solution within the data's range. With none, any just beyond, before the curve turns.

    A solution's interval is the stretch of x around it whose band holds y.
    """
    if len(curve.x_columns) > 1:
        raise InputError("An x can be read off a curve of one variable only.")

    def miss(x: np.ndarray) -> np.ndarray:
        return curve(x[:, None]) - y

    if curve.ends is None:  # an old fit does not say where its data were
        return [InversePrediction(x, np.nan, np.nan, np.nan) for x in _roots(miss, NO_RANGE)]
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
) -> InversePrediction:
    if not curve.members:
        return InversePrediction(x, np.nan, np.nan, np.nan)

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
    return InversePrediction(x, float(band(np.array([[x]]))[1][0] / abs(slope)), *ends)
