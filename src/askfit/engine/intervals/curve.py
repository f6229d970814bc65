"""A fitted curve with its bands. It needs no data, so it is all that a saved fit has to hold."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from askfit.engine.dataset import Column
from askfit.engine.intervals.jumps import place_jumps
from askfit.engine.intervals.profile import t_factor
from askfit.engine.intervals.sigmas import scatter_of
from askfit.engine.model import LEVEL, Model
from askfit.engine.noise import CountNoise, Scatter
from askfit.errors import InputError
from askfit.expr.program import Functions, evaluate, with_slopes
from askfit.expr.tree import Node
from askfit.seeds import random_stream

KINDS = ("confidence", "prediction")  # of the curve itself, and of a new measurement
HALVINGS = 20
ENVELOPE_DRAWS = 150
CHUNK = 2000  # points at once


class Member(NamedTuple):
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
        y, slopes = with_slopes(self.template, X, self.values)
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
    members: tuple[Member, ...] = ()
    dof: float = 0  # of the noise's variance: infinite if that is known
    scatter: Scatter = Scatter(math.nan)  # noqa: RUF009
    ends: np.ndarray | None = None  # (2, variables): the data's extremes

    @classmethod
    def of(cls, model: Model, members: tuple[Member, ...] = ()) -> Self:
        """Return the model's curve. With no `members`, the bands are those of its formula alone."""
        free, data = model.unrounded or model, model.data
        members = (
            with_jumps(free, members or (Member.of(free),)) if free.dof_of_variance > 0 else ()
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


def with_jumps(model: Model, members: tuple[Member, ...]) -> tuple[Member, ...]:
    """Replace the members that jump by the model, with each jump at the ends of each likely gap."""
    jumping = [any(n.op in ("step", "sign") for n in m.template.walk()) for m in members]
    if not any(jumping) or not (jumps := place_jumps(model)):
        return members
    own = Member.of(model)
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
