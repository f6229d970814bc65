"""This module spreads points in several variables by the variance of a Gaussian process.

The process stands for what most laws have in common: a trend and a smooth curve in each input, with
weak interactions. Its posterior variance depends only on where one has measured, and not on y.
Measuring where it is greatest gives every input its two ends and some levels between them.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

from askfit.design.box import Box

# These are the variances of the trend, of the interactions and of the noise, over that of a curve.
TREND, INTERACTIONS, NOISE = 9.0, 0.05, 1e-3
CURVE_LENGTH, INTERACTION_LENGTH = 0.4, 0.8  # These length scales are fractions of a range.
MAX_MEASURED = 300  # The process is conditioned on a sample of this many measured points.
REPLICATE_FACTOR = 1e-9  # A point that was measured ranks behind every point that was not.


class PosteriorVariance:
    """This is the process's variance at each candidate point, given the points measured so far."""

    def __init__(self, box: Box, candidates: np.ndarray, measured: np.ndarray) -> None:
        """Both arrays are (points, variables), in the user's units."""
        self._candidates = box.shares(candidates)
        self._is_new = box.distances(candidates, measured) > 1e-6
        low, high = box.ends
        inside = measured[((measured >= low) & (measured <= high)).all(axis=1)]
        known = box.shares(inside[:: len(inside) // MAX_MEASURED + 1])
        root = cholesky(_kernel(known, known) + NOISE * np.eye(len(known)), lower=True)
        self._factors = solve_triangular(root, _kernel(known, self._candidates), lower=True)
        centred = self._candidates - 0.5
        prior = TREND * (1 + (centred**2).sum(axis=1)) + len(box.ranges) + INTERACTIONS
        self._variances = prior - (self._factors**2).sum(axis=0)

    @property
    def scores(self) -> np.ndarray:
        """Return the variances, (candidates,), made tiny where a point would be a replicate."""
        return self._variances * np.where(self._is_new, 1, REPLICATE_FACTOR)

    def condition_on(self, candidate: int) -> None:
        """Shrink the variances as a measurement at this candidate would."""
        prior = _kernel(self._candidates[[candidate]], self._candidates)[0]
        covariances = prior - self._factors[:, candidate] @ self._factors
        factor = covariances / np.sqrt(self._variances[candidate] + NOISE)
        self._factors = np.vstack([self._factors, factor])
        self._variances = self._variances - factor**2
        self._is_new[candidate] = False


def greatest_variance(
    box: Box, candidates: np.ndarray, measured: np.ndarray, count: int
) -> np.ndarray:
    """Return `count` candidates, each where the process is least certain after those before."""
    variance, chosen = PosteriorVariance(box, candidates, measured), []
    for _ in range(count):
        chosen.append(best := int(variance.scores.argmax()))
        variance.condition_on(best)
    return candidates[chosen]


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the prior covariances, (first, second), of points that are given as fractions."""
    trend = 1 + (first - 0.5) @ (second - 0.5).T
    curves = np.exp(-((first[:, None] - second) ** 2) / (2 * CURVE_LENGTH**2)).sum(axis=2)
    interactions = np.exp(-cdist(first, second, "sqeuclidean") / (2 * INTERACTION_LENGTH**2))
    return TREND * trend + curves + INTERACTIONS * interactions
