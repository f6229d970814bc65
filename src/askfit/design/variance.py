"""This module spreads points in several variables by the variance of a Gaussian process.

The process stands for what most laws have in common: a trend and a smooth curve in each input, with
weak interactions. Its posterior variance depends only on where one has measured, and not on y.
Measuring where it is greatest gives every input its two ends and some levels between them.
"""

import numpy as np

from askfit.design.box import Box

# These are the variances of the trend, of the interactions and of the noise, over that of a curve.
TREND, INTERACTIONS, NOISE = 9.0, 0.05, 1e-3
CURVE_LENGTH, INTERACTION_LENGTH = 0.4, 0.8  # These length scales are fractions of a range.
MAX_MEASURED = 300  # The process is conditioned on a sample of this many measured points.
# These factors put a candidate last if it was tried, and next to last if it is likely to fail.
REPLICATE_FACTOR, FAILURE_FACTOR = 1e-16, 1e-8


class PosteriorVariance:
    """This is the process's variance at each candidate point, given the points measured so far."""

    def __init__(self, box: Box, candidates: np.ndarray, tried: np.ndarray, failures: int) -> None:
        """Both arrays are (points, variables). The last `failures` points tried gave no y."""
        self._candidates = box.shares(candidates)
        self._priorities = np.where(
            likely_to_fail(box, candidates, tried, failures), FAILURE_FACTOR, 1
        )
        self._priorities[box.distances(candidates, tried) < 1e-6] = REPLICATE_FACTOR
        low, high = box.ends
        inside = tried[((tried >= low) & (tried <= high)).all(axis=1)]
        known = box.shares(inside[:: len(inside) // MAX_MEASURED + 1])
        root = np.linalg.cholesky(_kernel(known, known) + NOISE * np.eye(len(known)))
        self._factors = np.linalg.solve(root, _kernel(known, self._candidates))
        centred = self._candidates - 0.5
        prior = TREND * (1 + (centred**2).sum(axis=1)) + len(box.ranges) + INTERACTIONS
        self._variances = prior - (self._factors**2).sum(axis=0)

    @property
    def scores(self) -> np.ndarray:
        """Return the variances, (candidates,), made tiny where a point would be wasted."""
        return self._variances * self._priorities

    def condition_on(self, candidate: int) -> None:
        """Shrink the variances as a measurement at this candidate would."""
        prior = _kernel(self._candidates[[candidate]], self._candidates)[0]
        covariances = prior - self._factors[:, candidate] @ self._factors
        factor = covariances / np.sqrt(self._variances[candidate] + NOISE)
        self._factors = np.vstack([self._factors, factor])
        self._variances = self._variances - factor**2
        self._priorities[candidate] = REPLICATE_FACTOR

    def choose(self, count: int) -> list[int]:
        """Return so many candidates, each with the best score after those before it."""
        chosen = []
        for _ in range(count):
            chosen.append(best := int(self.scores.argmax()))
            self.condition_on(best)
        return chosen


def likely_to_fail(box: Box, points: np.ndarray, tried: np.ndarray, failures: int) -> np.ndarray:
    """Return a mask of the points whose nearest neighbour in `tried` is a failure."""
    if not 0 < failures < len(tried):
        return np.zeros(len(points), bool)
    return box.distances(points, tried[-failures:]) < box.distances(points, tried[:-failures])


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the prior covariances, (first, second), of points that are given as fractions."""
    trend, squares = 1 + (first - 0.5) @ (second - 0.5).T, (first[:, None] - second) ** 2
    curves = np.exp(-squares / (2 * CURVE_LENGTH**2)).sum(axis=2)
    interactions = np.exp(-squares.sum(axis=2) / (2 * INTERACTION_LENGTH**2))
    return TREND * trend + curves + INTERACTIONS * interactions
