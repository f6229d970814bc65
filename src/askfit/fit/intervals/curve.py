"""A `Curve` is a fitted formula with its confidence and prediction bands.

It needs no data, so it is all that a saved fit has to hold. The band of one formula comes from the
delta method. After a search the formula itself is uncertain, so the band is that of a mixture of
plausible formulas (Bayesian model averaging).

`predict_inverse` reads x off a curve of one variable, as in calibration with a standard curve.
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
from askfit.fit.intervals.uncertainty import jump_posteriors
from askfit.fit.model import CONFIDENCE_LEVEL, Model, has_jump
from askfit.seeds import random_stream

BAND_KINDS = ("confidence", "prediction")  # They bound the curve itself, and a new measurement.
CHUNK_POINTS = 2000  # A band is computed for this many points at a time, to limit memory.
BISECTIONS = 20
ENVELOPE_DRAWS = 150  # This many pairs of draws show how bounds on the constants limit a band.
MAX_KNOTS = 50  # The user's sigmas are summarised at no more than this many positions.

ROOT_GRID_POINTS = 2001  # Inverse prediction looks for changes of sign on grids of this size.
MAX_EXTRAPOLATION = 1e6  # It follows a curve this many widths of the data beyond them.
# It uses this grid for a saved fit that does not say where its data were.
WIDE_GRID = np.concatenate([-np.geomspace(1e12, 1e-12, 2401), [0], np.geomspace(1e-12, 1e12, 2401)])

Function = Callable[[np.ndarray], np.ndarray]


class Prediction(NamedTuple):
    """These are y, its standard error and its interval. All are (points,), and NaN if unknown."""

    y: np.ndarray
    stderr: np.ndarray
    low: np.ndarray
    high: np.ndarray


class WeightedModel(NamedTuple):
    """This is one member of the mixture that gives a band: a formula with Gaussian constants."""

    template: Node  # the formula, with shared(i) for values[i]
    values: np.ndarray  # (constants,)
    factor: np.ndarray  # (constants, directions) Their covariance is factor @ factor.T.
    weight: float = 1.0  # The weights of a mixture need not sum to 1.
    limits: np.ndarray | None = None  # (2, constants) their bounds, if there are any

    @classmethod
    def of(cls, model: Model) -> Self:
        """Return the member for a model's formula. A fixed constant has no error.

        Directions that the data leave undetermined get a huge variance. The band is then wide
        wherever the curve depends on them.
        """
        slack = np.nan_to_num(model.unit_covariance.slack, nan=0, posinf=0, neginf=0)
        factor = model.plain_factor if model.widened_factor is None else model.widened_factor
        factor = np.hstack([factor, slack[:, slack.any(axis=0)] * math.sqrt(model.variance)])
        limits = model.limits if model.bounds else None
        return cls(model.template, model.values, factor, limits=limits)

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return y and its standard error, both (points,), at `X`, (points, variables)."""
        y, jacobian = evaluate_with_jacobian(self.template, X, self.values)
        return y, np.hypot.reduce(jacobian @ self.factor, axis=1, initial=0)

    def envelope(self, X: np.ndarray, half_width: float) -> np.ndarray:
        """Return the lowest and highest y, (2, points), that nearby constants within bounds give.

        `half_width` is the band's, in standard errors. The constants are drawn from up to about
        twice as far. The envelope is infinite if no draw meets a bound.
        """
        unlimited = np.array([[-np.inf], [np.inf]]).repeat(len(X), axis=1)
        if self.limits is None:
            return unlimited
        draws = random_stream(0).standard_normal((ENVELOPE_DRAWS, self.factor.shape[1]))
        steps = 0.7 * half_width * np.vstack([draws, -draws]) @ self.factor.T
        allowed = (self.values + steps).clip(*self.limits)
        if (allowed == self.values + steps).all():
            return unlimited
        curves = Functions.of([self.template] * len(allowed), allowed)(X)
        return np.array([np.fmin.reduce(curves), np.fmax.reduce(curves)])


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve predicts y from its `tree`, and the bands around y from its `members`."""

    tree: Node  # the chosen formula, with numbers
    x_columns: tuple[Column, ...]
    y_column: Column
    members: tuple[WeightedModel, ...] = ()  # With none, there are no bands.
    dof: float = 0  # The residual variance has these degrees of freedom, or inf if it is known.
    scatter: Scatter = Scatter(math.nan)  # noqa: RUF009
    ends: np.ndarray | None = None  # (2, variables) the minimum and the maximum of the data

    @classmethod
    def of(cls, model: Model, members: tuple[WeightedModel, ...] = ()) -> Self:
        """Return the model's curve. With no `members`, the bands are those of its formula alone."""
        unrounded, data = model.unrounded or model, model.data
        dof, scatter = unrounded.dof_of_variance, scatter_of(unrounded, unrounded.variance)
        if dof > 0:
            members = with_uncertain_jumps(unrounded, members or (WeightedModel.of(unrounded),))
        else:
            members = ()
        return cls(model.tree, data.x_columns, data.y_column, members, dof, scatter, data.ends)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Return y, (points,), at `X`, (points, variables)."""
        return evaluate(self.tree, X)

    @np.errstate(all="ignore")
    def predict(
        self, X: np.ndarray, level: float = CONFIDENCE_LEVEL, kind: str = "confidence"
    ) -> Prediction:
        """Return y with its standard error and its interval, at `X`, (points, variables).

        A "confidence" interval is for the curve, and a "prediction" interval for a new measurement.
        """
        if not isinstance(level, Real) or not 0 < level < 1:
            raise InputError(f"The level should be between 0 and 1, such as 0.95, not {level!r}.")
        if kind not in BAND_KINDS:
            raise InputError(f"The kind should be {' or '.join(BAND_KINDS)}, not {kind!r}.")
        if not self.members:
            return Prediction(self(X), *np.full((3, len(X)), np.nan))
        chunks = np.array_split(X, len(X) // CHUNK_POINTS + 1)
        return Prediction(*np.hstack([self._band(chunk, level, kind) for chunk in chunks]))

    def _band(self, X: np.ndarray, level: float, kind: str) -> np.ndarray:
        """Return the fields of a `Prediction`, (4, points), from the mixture of the members."""
        y = self(X)
        means, sds = np.stack([member.at(X) for member in self.members], axis=1)
        scatter = self.scatter.at(means, X) if kind == "prediction" else np.zeros_like(means)
        sds = np.hypot(sds, scatter)
        is_finite = np.isfinite(means + sds) & np.isfinite(y)  # (members, points)
        weights = is_finite * np.array([member.weight for member in self.members])[:, None]
        weights = weights / weights.sum(axis=0)
        means, sds = np.where(is_finite, [means, sds], 0)
        stderr = np.hypot.reduce(np.sqrt(weights) * np.hypot(sds, means - y), axis=0)
        # A normal distribution with the same interval stands in for each member's Student's t.
        z, t = ndtri((1 + level) / 2), t_factor(self.dof, level)
        low = -_mixture_quantile(-means, sds * t / z, weights, z)
        high = _mixture_quantile(means, sds * t / z, weights, z)
        # The band may not go where the bounds on the constants forbid the curve to go.
        lowest, highest = np.stack([member.envelope(X, t) for member in self.members], axis=1)
        low = np.maximum(low, np.fmin.reduce(lowest - t * scatter))
        high = np.minimum(high, np.fmax.reduce(highest + t * scatter))
        if kind == "prediction" and self.scatter.power == CountNoise.power:
            low = low.clip(0)
        return np.array([y, stderr, np.minimum(low, y), np.maximum(high, y)])


def _mixture_quantile(
    means: np.ndarray, sds: np.ndarray, weights: np.ndarray, z: float
) -> np.ndarray:
    """Return the quantile at the probability Phi(z), (points,), of a mixture of Gaussians.

    The arrays are (members, points). The quantile is found by bisection.
    """
    quantiles = np.where(weights > 0, means + z * sds, np.nan)
    if len(quantiles) == 1:
        return quantiles[0]
    # The bracket is the nearest pair of the members' quantiles, since some may be very far off.
    cdf = (weights * ndtr((quantiles[:, None] - means) / sds.clip(1e-300))).sum(axis=1)
    is_above = cdf >= ndtr(z)
    below = np.fmax.reduce(np.where(is_above, np.nan, quantiles), axis=0)
    above = np.fmin.reduce(np.where(is_above, quantiles, np.nan), axis=0)
    below, above = np.fmin(below, above), np.fmax(below, above)
    for _ in range(BISECTIONS):
        middle = (below + above) / 2
        is_above = (weights * ndtr((middle - means) / sds.clip(1e-300))).sum(axis=0) >= ndtr(z)
        below, above = np.where(is_above, below, middle), np.where(is_above, middle, above)
    return (below + above) / 2


def with_uncertain_jumps(
    model: Model, members: tuple[WeightedModel, ...]
) -> tuple[WeightedModel, ...]:
    """Return members whose band spans both levels wherever a jump of the model may lie.

    The members that have a jump are replaced by copies of the model. Each copy has a jump just
    inside one end of one of its probable gaps.
    """
    jumping = [member for member in members if has_jump(member.template)]
    if not jumping or not (posteriors := jump_posteriors(model)):
        return members
    base, weight = WeightedModel.of(model), sum(m.weight for m in jumping) / len(posteriors)
    mixture = [member for member in members if not has_jump(member.template)]
    for index, gaps in posteriors.items():
        for gap in gaps:
            margin = 1e-6 * (gap.high - gap.low)
            for position in (gap.low + margin, gap.high - margin):
                values = np.where(np.arange(len(gap.values)) == index, position, gap.values)
                mixture.append(base._replace(values=values, weight=weight * gap.probability / 2))
    return tuple(mixture)


def scatter_of(model: Model, variance: float) -> Scatter:
    """Return the scatter of a new measurement about the curve, given the residual variance.

    Sigmas that the user gave are interpolated along x. With several inputs, they are interpolated
    along whichever input explains them best, or along the curve.
    """
    data, scatter = model.data, model.data.noise.scatter(variance)
    sigmas = np.median(data.noise.weights) / data.noise.weights  # relative to a typical row's
    if data.noise.kind != "given" or not np.ptp(sigmas):
        return scatter
    positions: dict[int | None, np.ndarray] = dict(enumerate(data.X.T[: data.inputs]))
    bins = MAX_KNOTS
    if data.inputs > 1:  # Bins of about 5 rows keep every input from fitting the sigmas exactly.
        positions[None], bins = data.y - model.residuals, min(len(data) // 5 + 1, MAX_KNOTS)
    tables = {along: _binned(position, sigmas, bins) for along, position in positions.items()}
    along = min(tables, key=lambda a: np.std(np.log(np.interp(positions[a], *tables[a]) / sigmas)))
    knots, factors = (tuple(column.tolist()) for column in tables[along])
    return scatter._replace(along=along, knots=knots, factors=factors)


def _binned(position: np.ndarray, sigmas: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean position and the root-mean-square sigma in each of up to `bins` bins."""
    levels, ranks = np.unique(position, return_inverse=True)
    bin_of = ranks * min(bins, len(levels)) // len(levels)
    counts = np.bincount(bin_of)
    return np.bincount(bin_of, position) / counts, np.sqrt(np.bincount(bin_of, sigmas**2) / counts)


class InversePrediction(NamedTuple):
    """The curve has the requested y at this x. An open end is infinite, and an unknown one NaN."""

    x: float
    stderr: float
    low: float
    high: float


@np.errstate(all="ignore")
def predict_inverse(curve: Curve, y: float, level: float, kind: str) -> list[InversePrediction]:
    """Return each x within the range of the data at which the curve equals `y`.

    If there is none, the curve is followed outward on each side for as long as it is monotonic.
    A solution's interval is the range of x around it whose band contains y, as in Fieller's method.
    """
    if len(curve.x_columns) > 1:
        raise InputError("An x can be read off a curve of one variable only.")

    def residual(x: np.ndarray) -> np.ndarray:
        return curve(x[:, None]) - y

    if curve.ends is None:  # A saved fit without a band does not say where its data were.
        return [InversePrediction(x, np.nan, np.nan, np.nan) for x in _roots(residual, WIDE_GRID)]
    low, high = curve.ends[:, 0]
    # The grid is both linear and logarithmic, since x may span decades.
    fractions = [np.linspace(0, 1, ROOT_GRID_POINTS), np.geomspace(1e-12, 1, ROOT_GRID_POINTS)]
    roots = _roots(residual, np.unique(low + (high - low) * np.concatenate(fractions)))
    width = (high - low) or 1.0
    distances = width * np.append(0, np.geomspace(1e-9, MAX_EXTRAPOLATION, ROOT_GRID_POINTS))
    if not roots:
        for path in (low - distances, high + distances):
            roots += _roots(residual, _monotonic_part(residual, path))
    band = partial(curve.predict, level=level, kind=kind)
    return [_with_interval(curve, x, y, distances, band) for x in roots]


def _with_interval(
    curve: Curve, x: float, y: float, distances: np.ndarray, band: Callable[..., Prediction]
) -> InversePrediction:
    """Return the solution `x` with its interval, whose ends are sought at these `distances`."""
    if not curve.members:
        return InversePrediction(x, np.nan, np.nan, np.nan)

    def is_outside(points: np.ndarray) -> np.ndarray:
        prediction = band(points[:, None])
        return ~((prediction.low <= y) & (y <= prediction.high))

    ends = []
    for side in (-1, 1):
        path = x + side * distances[::4]
        last = int(is_outside(path[1:]).argmax())  # This is the last point inside the band.
        is_open = not is_outside(path[last + 1 : last + 2])[0]
        ends.append(side * np.inf if is_open else _boundary(is_outside, *path[last : last + 2]))
    # The standard error is that of y over the curve's slope, by a central difference.
    step = 1e-6 * (abs(x) or distances[-1] / MAX_EXTRAPOLATION)
    slope = np.diff(curve(x + np.array([[-step], [step]])))[0] / (2 * step)
    return InversePrediction(x, float(band(np.array([[x]])).stderr[0] / abs(slope)), *ends)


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
