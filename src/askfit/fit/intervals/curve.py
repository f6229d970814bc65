"""A `Curve` is a fitted formula with its confidence and prediction bands.

It needs no data, so it is all that a saved fit has to hold. The band of one formula comes from the
delta method. After a search the formula itself is uncertain, so the band is that of a mixture of
plausible formulas (Bayesian model averaging).

With lognormal errors the band is symmetric in log(y). For a logistic curve of proportions, it is
symmetric in their log odds.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from askfit.dataset import Column
from askfit.error_models import CountNoise, Scatter
from askfit.errors import InputError
from askfit.expr.program import Functions, evaluate, evaluate_with_jacobian
from askfit.expr.tree import ONE, Node
from askfit.fit.intervals.profile import t_factor
from askfit.fit.intervals.uncertainty import jump_posteriors
from askfit.fit.model import CONFIDENCE_LEVEL, Model, has_jump
from askfit.seeds import random_stream

BAND_KINDS = ("confidence", "prediction")  # They bound the curve itself, and a new measurement.
CHUNK_POINTS = 2000  # A band is computed for this many points at a time, to limit memory.
BISECTIONS = 20
ENVELOPE_DRAWS = 150  # This many pairs of draws show how bounds on the constants limit a band.
RESIDUALS_PER_KNOT = 25  # The scatter of repeated measures is estimated from so many rows.
MAX_KNOTS = 50  # The user's sigmas are summarised at no more than this many positions.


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
        if dof > 0 and not model.is_separated:
            members = with_uncertain_jumps(unrounded, members or (WeightedModel.of(unrounded),))
        else:
            members = ()
        ends = data.measured.ends
        return cls(model.tree, data.x_columns, data.y_column, members, dof, scatter, ends)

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
        curve_sds, sds = sds, np.hypot(sds, scatter)
        is_finite = np.isfinite(means + sds) & np.isfinite(y)  # (members, points)
        weights = is_finite * np.array([member.weight for member in self.members])[:, None]
        weights = weights / weights.sum(axis=0)
        means, sds = np.where(is_finite, [means, sds], 0)
        stderr = np.hypot.reduce(np.sqrt(weights) * np.hypot(sds, means - y), axis=0)
        # A normal distribution with the same interval stands in for each member's Student's t.
        z, t = ndtri((1 + level) / 2), t_factor(self.dof, level)
        low, high = _mixture_interval(means, sds * t / z, weights, z)
        if self.scatter.family == "lognormal":
            logs = np.where(is_finite, [np.log(means), sds / means], 0)
            ends = np.exp(_mixture_interval(logs[0], logs[1] * t / z, weights, z))
            low, high = np.where(np.isfinite(logs).all(axis=(0, 1)), ends, [low.clip(0), high])
        elif self.scatter.family == "binomial" and kind == "confidence" and _is_logistic(self.tree):
            odds = np.where(is_finite, [logit(means), curve_sds / (means * (1 - means))], 0)
            ends = expit(_mixture_interval(odds[0], odds[1] * t / z, weights, z))
            low, high = np.where(np.isfinite(odds).all(axis=(0, 1)), ends, [low, high])
        # The band may not go where the bounds on the constants forbid the curve to go.
        lowest, highest = np.stack([member.envelope(X, t) for member in self.members], axis=1)
        margin = t * scatter
        if self.scatter.family == "lognormal":  # It then reaches farther up than down.
            margin = np.fmax(margin, means * np.expm1(margin / means))
        low = np.maximum(low, np.fmin.reduce(lowest - margin))
        high = np.minimum(high, np.fmax.reduce(highest + margin))
        if self.scatter.family == "binomial":
            low, high = low.clip(0, 1), high.clip(0, 1)
        if kind == "prediction" and self.scatter.power == CountNoise.power:
            low = low.clip(0)
        return np.array([y, stderr, np.minimum(low, y), np.maximum(high, y)])


def _is_logistic(tree: Node) -> bool:
    """Return whether the formula is 1/(1 + u), whose log odds are -log(u)."""
    return tree.op == "div" and tree.args[0] == ONE and ONE in tree.args[1].args


def _mixture_interval(
    means: np.ndarray, sds: np.ndarray, weights: np.ndarray, z: float
) -> np.ndarray:
    """Return both ends, (2, points), of the central interval of a mixture of Gaussians."""
    return np.array([sign * _mixture_quantile(sign * means, sds, weights, z) for sign in (-1, 1)])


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
    along whichever input explains them best, or along the curve. Subjects may drift apart along x,
    so for repeated measures the residuals stand in for sigmas, unless they grow with the curve.
    """
    data, scatter = model.data, model.data.noise.scatter(variance)
    sigmas = np.median(data.noise.weights) / data.noise.weights  # relative to a typical row's
    bins = MAX_KNOTS
    if data.subjects is not None and data.noise.kind == "equal" and 0 < model.misfit < math.inf:
        sigmas, bins = np.abs(model.residuals), min(len(data) // RESIDUALS_PER_KNOT + 1, bins)
        sigmas = (sigmas / math.sqrt(np.mean(sigmas**2))).clip(1e-3)
        combined = data.with_errors("combined", data.y - model.residuals, max(model.dof, 1)).noise
        # It must gain more than the bins, which are charged one nat each.
        along_x = np.interp(data.X[:, 0], *_binned(data.X[:, 0], sigmas, bins))
        if _nats(sigmas, 1 / combined.weights) + 2 < _nats(sigmas, along_x) + bins:
            return combined.scatter(variance / model.variance)
    elif data.noise.kind != "given" or not np.ptp(sigmas):
        return scatter
    positions: dict[int | None, np.ndarray] = dict(enumerate(data.X.T[: data.inputs]))
    if data.inputs > 1:  # Bins of about 5 rows keep every input from fitting the sigmas exactly.
        positions[None], bins = data.y - model.residuals, min(len(data) // 5 + 1, bins)
    tables = {along: _binned(position, sigmas, bins) for along, position in positions.items()}
    along = min(tables, key=lambda a: np.std(np.log(np.interp(positions[a], *tables[a]) / sigmas)))
    knots, factors = (tuple(column.tolist()) for column in tables[along])
    return scatter._replace(along=along, knots=knots, factors=factors)


def _nats(residuals: np.ndarray, sizes: np.ndarray) -> float:
    """Return minus the log-likelihood of residuals whose SDs are a multiple of `sizes`."""
    return float(len(sizes) * np.log(np.mean((residuals / sizes) ** 2)) / 2 + np.log(sizes).sum())


def _binned(position: np.ndarray, sigmas: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean position and the root-mean-square sigma in each of up to `bins` bins."""
    levels, ranks = np.unique(position, return_inverse=True)
    bin_of = ranks * min(bins, len(levels)) // len(levels)
    counts = np.bincount(bin_of)
    return np.bincount(bin_of, position) / counts, np.sqrt(np.bincount(bin_of, sigmas**2) / counts)
