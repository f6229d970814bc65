"""A linear model on all the columns, for tables that have no law behind them.

Many weak effects are each too weak to pay for a term of their own, so the search would leave them
out. Ridge regression gives all the slopes one Gaussian prior, whose width is fitted. Its marginal
likelihood is a description length like any other, so it competes with the search's formulas.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.tree import Node, apply, shared, variable
from askfit.search.interface import Candidate
from askfit.seeds import random_stream

RIDGE_KEY, LINEAR_KEY = "ridge", "linear"
# The first states that the model is linear. The second is added against a constant, so that noise
# is seldom taken for an effect.
RIDGE_NATS, ANY_EFFECT_NATS = 4.5, 3.5
# Where a formula explains more of the variance than this, a law is likely. Each slope then costs
# as much as a term of the search does.
LAWLIKE_R2, TERM_NATS = 0.95, 4.5
PENALTIES = np.geomspace(1e-14, 30, 100)  # These are fractions of a column's sum of squares.
LINEAR_LAW_R2 = 0.99  # A linear model that explains more needs no shrinking.
# A slope that is smaller than so many posterior SDs is dropped, from a ridge fit or from a law.
MIN_Z_SCORE, LAW_Z_SCORE = 0.7, 3.0
MIN_EFFECT = 0.4  # In a ridge fit, its effect must also be under this fraction of the mean one.
COLLINEAR = 1e-8
MIN_ROWS = 10


@dataclass(eq=False, slots=True)
class LinearCandidate(Candidate):
    """This is a sum of some columns with their slopes, and an intercept."""

    columns: np.ndarray  # (slopes,) their indices in X
    values: np.ndarray  # (slopes + 1,) with the intercept last, and 0 for a dropped slope

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, (rows,), and the Jacobian, (rows, constants)."""
        jacobian = np.column_stack([X[:, self.columns], np.ones(len(X))])
        return jacobian @ self.values, jacobian

    def to_formula(self, X: np.ndarray, patience: int = 0) -> tuple[Node, np.ndarray]:
        """Return the template and the values of its constants."""
        terms = [apply("mul", shared(i), variable(x)) for i, x in enumerate(self.columns.tolist())]
        return reduce(partial(apply, "add"), [*terms, shared(len(terms))]), self.values


class _Ridge(NamedTuple):
    nats: float  # minus the log marginal likelihood, on the scale of `Noise.nats`
    values: np.ndarray  # (columns + 1,) with the intercept last
    z_scores: np.ndarray  # (columns,)
    variance: float  # that of the weighted errors


@np.errstate(all="ignore")
def with_ridge(ranked: Sequence[Candidate], data: Dataset) -> Sequence[Candidate]:
    """Put ridge regression first, if its description is shorter than that of the best formula."""
    best, sample = ranked[0], ranked[0].data
    if len(sample) < MIN_ROWS or best.is_perfect or data.noise.kind == "lognormal":
        return ranked
    if len(columns := _independent_columns(sample.X)) < 2:
        return ranked
    weights = sample.noise.weights
    spread = (sample.y - np.average(sample.y, weights=(weights / weights.max()) ** 2)) * weights
    is_lawlike = best.rss < (1 - LAWLIKE_R2) * (spread @ spread)
    whole = _ridge(sample, columns)
    length = whole.nats + RIDGE_NATS + TERM_NATS * len(columns) * is_lawlike
    length += ANY_EFFECT_NATS * (not np.ptp(best.at(sample.X)[0]))
    if not length < best.description_length:
        return ranked
    # So close a fit is a linear law, perhaps of more columns than were searched.
    is_law, kept = whole.variance * len(sample) < (1 - LINEAR_LAW_R2) * (spread @ spread), columns
    is_law &= len(columns) + MIN_ROWS <= len(sample)
    while 1 < len(kept) < len(data) - 1:  # With more columns, every slope looks small.
        fit = _ridge(data, kept)
        effects = np.abs(fit.values[:-1]) * data.X[:, kept].std(axis=0)
        is_small = (fit.z_scores < MIN_Z_SCORE) & (effects < MIN_EFFECT * np.mean(effects))
        if not (may_go := fit.z_scores < LAW_Z_SCORE if is_law else is_small).any():
            break
        kept = np.delete(kept, np.where(may_go, fit.z_scores, np.inf).argmin())
    if _is_linear_in(best, kept):
        return ranked
    columns, key = (kept, LINEAR_KEY) if is_law else (columns, RIDGE_KEY)
    values = np.zeros(len(columns) + 1)
    values[np.append(np.isin(columns, kept), True)] = _ridge(data, kept).values
    residuals = (sample.y - sample.X[:, columns] @ values[:-1] - values[-1]) * weights
    size, rss = len(kept) + 1, float(residuals @ residuals)
    return [LinearCandidate(length, RIDGE_NATS, key, size, rss, sample, columns, values), *ranked]


def _independent_columns(X: np.ndarray) -> np.ndarray:
    """Return the columns that vary, less any that repeat earlier ones, as a last dummy does."""
    varying = np.flatnonzero(np.ptp(X, axis=0))
    if len(varying) >= len(X) - 1:
        return varying
    scaled, kept = (X - X.mean(axis=0))[:, varying] / np.ptp(X[:, varying], axis=0), list[int]()
    for index in range(len(varying)):
        if np.linalg.svd(scaled[:, [*kept, index]], compute_uv=False)[-1] > COLLINEAR:
            kept.append(index)
    return varying[kept]


def _ridge(data: Dataset, columns: np.ndarray) -> _Ridge:
    """Fit standardised columns under the penalty that has the highest marginal likelihood."""
    X, weights = data.X[:, columns], data.noise.weights
    units, shares = np.abs(X).max(axis=0), (weights / weights.max()) ** 2
    means, mean_y = np.average(X, 0, shares), np.average(data.y, 0, shares)
    units *= (X / units).std(axis=0)
    design, y = (
        (X - means) / units * (weights / weights.max())[:, None],
        (data.y - mean_y) * weights,
    )
    if not (np.isfinite(design).all() and np.isfinite(y @ y)):
        return _Ridge(math.inf, np.zeros(len(columns) + 1), np.zeros(len(columns)), math.inf)
    left, sizes, right = np.linalg.svd(design, full_matrices=False)
    along, penalties = y @ left, np.mean(sizes**2) * PENALTIES[:, None]
    misfits = np.sum((y - left @ along) ** 2) + (penalties / (sizes**2 + penalties)) @ along**2
    variances = np.array([data.noise.variance(misfit, 1) for misfit in misfits])
    nats = np.array([*map(data.noise.nats, misfits, variances)])
    nats += np.log1p(sizes**2 / penalties).sum(axis=1) / 2
    nats += np.log1p(y @ y / variances) / 2  # The intercept's prior is as wide as y's spread.
    best = int(nats.argmin())
    precisions = sizes**2 + penalties[best]
    slopes = (sizes * along / precisions) @ right
    z_scores = np.abs(slopes) / np.sqrt(variances[best] * (1 / precisions) @ right**2)
    slopes /= units * weights.max()
    values = np.append(slopes, mean_y - means @ slopes)
    return _Ridge(float(nats[best]), values, z_scores, float(misfits[best]) / len(y))


def _is_linear_in(candidate: Candidate, columns: np.ndarray) -> bool:
    """Return whether the candidate is itself a linear model with a slope for each such column."""
    low, high = candidate.data.ends
    X = random_stream(0).uniform(low, high, (2 * len(low) + 10, len(low)))
    if not np.isfinite(y := candidate.at(X)[0]).all():
        return False
    design = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1)
    slopes, tolerance = np.linalg.lstsq(design, y - y.mean())[0], 1e-8 * np.ptp(y)
    is_linear = np.abs(design @ slopes + y.mean() - y).max() <= tolerance
    return bool(is_linear and (np.abs(slopes[columns]) > tolerance).all())
