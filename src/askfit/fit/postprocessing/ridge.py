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

RIDGE_KEY = "ridge"
RIDGE_NATS = 8.0  # This states that the model is linear, the width of the prior and the intercept.
# Where a formula explains more of the variance than this, a law is likely. Each slope then costs
# as much as a term of the search does.
LAWLIKE_R2, TERM_NATS = 0.9, 4.5
PENALTIES = np.geomspace(1e-14, 30, 100)  # These are fractions of a column's sum of squares.
MIN_Z_SCORE = 0.7  # A slope that is smaller than this many posterior SDs is dropped.
MIN_ROWS = 10


@dataclass(eq=False, slots=True)
class RidgeCandidate(Candidate):
    """This is a sum of some columns with their slopes, and an intercept."""

    columns: np.ndarray  # (slopes,) their indices in X
    values: np.ndarray  # (slopes + 1,) with the intercept last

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


@np.errstate(all="ignore")
def with_ridge(ranked: Sequence[Candidate], data: Dataset) -> Sequence[Candidate]:
    """Put ridge regression first, if its description is shorter than that of the best formula."""
    best, sample = ranked[0], ranked[0].data
    columns = np.flatnonzero(np.ptp(sample.X, axis=0))
    if len(columns) < 2 or len(sample) < MIN_ROWS or best.is_perfect or data.original is not None:
        return ranked
    weights = sample.noise.weights
    spread = (sample.y - np.average(sample.y, weights=(weights / weights.max()) ** 2)) * weights
    is_lawlike = best.rss < (1 - LAWLIKE_R2) * (spread @ spread)
    length = _ridge(sample, columns).nats + RIDGE_NATS + TERM_NATS * len(columns) * is_lawlike
    if not length < best.description_length:
        return ranked
    while len(columns) > 1:
        z_scores = _ridge(data, columns).z_scores
        if z_scores.min() > MIN_Z_SCORE and 2 * len(columns) <= len(data):
            break
        columns = np.delete(columns, z_scores.argmin())
    if _is_linear_in(best, columns):
        return ranked
    values, size = _ridge(data, columns).values, len(columns) + 1
    rss = float(
        np.sum(((sample.y - sample.X[:, columns] @ values[:-1] - values[-1]) * weights) ** 2)
    )
    return [
        RidgeCandidate(length, RIDGE_NATS, RIDGE_KEY, size, rss, sample, columns, values),
        *ranked,
    ]


def _ridge(data: Dataset, columns: np.ndarray) -> _Ridge:
    """Fit standardised columns under the penalty that has the highest marginal likelihood."""
    X, rows, weights = data.X[:, columns], len(data), data.noise.weights
    units, shares = np.abs(X).max(axis=0), (weights / weights.max()) ** 2
    means, mean_y = np.average(X, 0, shares), np.average(data.y, 0, shares)
    units *= (X / units).std(axis=0)
    design, y = (
        (X - means) / units * (weights / weights.max())[:, None],
        (data.y - mean_y) * weights,
    )
    if not (np.isfinite(design).all() and np.isfinite(y @ y)):
        return _Ridge(math.inf, np.zeros(len(columns) + 1), np.zeros(len(columns)))
    left, sizes, right = np.linalg.svd(design, full_matrices=False)
    along, penalties = y @ left, np.mean(sizes**2) * PENALTIES[:, None]
    misfits = np.sum((y - left @ along) ** 2) + (penalties / (sizes**2 + penalties)) @ along**2
    variances = np.array([data.noise.variance(misfit, 1) for misfit in misfits])
    nats = np.array([*map(data.noise.nats, misfits, variances)])
    nats += (np.log1p(sizes**2 / penalties).sum(axis=1) + math.log(rows)) / 2
    best = int(nats.argmin())
    precisions = sizes**2 + penalties[best]
    slopes = (sizes * along / precisions) @ right
    z_scores = np.abs(slopes) / np.sqrt(variances[best] * (1 / precisions) @ right**2)
    slopes /= units * weights.max()
    return _Ridge(float(nats[best]), np.append(slopes, mean_y - means @ slopes), z_scores)


def _is_linear_in(candidate: Candidate, columns: np.ndarray) -> bool:
    """Return whether the candidate is itself a linear model with a slope for each such column."""
    X, y = candidate.data.X, candidate.at(candidate.data.X)[0]
    design = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1)
    slopes, tolerance = np.linalg.lstsq(design, y - y.mean())[0], 1e-8 * np.ptp(y)
    is_linear = np.abs(design @ slopes + y.mean() - y).max() <= tolerance
    return bool(is_linear and (np.abs(slopes[columns]) > tolerance).all())
