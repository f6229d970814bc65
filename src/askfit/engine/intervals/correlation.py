"""Ways in which errors may be correlated, and generalised least squares under each of them.

Rows are put in order, along an input or as in the file, and gathered into clusters: replicates, or
blocks of neighbours. The clusters' means follow an AR(1) process, and may scatter more than the
rows within a cluster would explain. With one row to a cluster, this is plain AR(1).
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from askfit.engine.dataset import Dataset

FILE_ORDER = -1  # This stands where an input's index would.
STEP = 0.1  # The AR(1) coefficients are spaced by this in their inverse hyperbolic tangent.
MIN_ROWS = 5  # A shorter series says nothing of its correlation.
BLOCK_GROWTH, MIN_BLOCKS = 4, 6
CLUSTER_COEFFICIENTS = (0.0, 0.5, 0.8)
MAX_INPUTS = 10


class Ordering(NamedTuple):
    """An order of the rows, in which each cluster holds `block` successive positions."""

    along: int  # It is an input's index, or FILE_ORDER.
    block: int = 1

    def clusters(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's cluster, (rows,), and each cluster's group, (clusters,).

        Clusters are numbered in order, one group after another. Groups are independent.
        """
        groups = group_numbers(data)
        values = data.lines if self.along == FILE_ORDER else data.X[:, self.along]
        order = np.lexsort([values, groups])
        starts_group = np.diff(groups[order], prepend=-1) != 0
        positions = np.cumsum(starts_group | (np.diff(values[order], prepend=np.nan) != 0))
        within_group = positions - np.maximum.accumulate(positions * starts_group)
        starts = starts_group | (np.diff(within_group // self.block, prepend=-1) != 0)
        clusters = np.empty(len(data), int)
        clusters[order] = np.cumsum(starts) - 1
        return clusters, groups[order][starts]


class Correlations(NamedTuple):
    """A grid of correlation structures on one ordering. Arrays are (grid,)."""

    ordering: Ordering
    coefficients: np.ndarray  # the correlation between neighbouring clusters
    inflations: np.ndarray  # the variance of a cluster's mean, over that under independence

    def log_prior(self, is_cautious: bool) -> np.ndarray:
        """Return (grid,) the log of prior probabilities that sum to 1.

        AR(1) gets Jeffreys's prior. A cautious one is even over the grid, which is finer near 1.
        """
        prior = np.sqrt((1 if is_cautious else 1 - self.coefficients**2) / self.inflations)
        return np.log(prior / prior.sum())

    @property
    def is_ar1_along_x(self) -> bool:
        """Whether it is plain AR(1) along the first input."""
        return self.ordering == Ordering(0) and bool((self.inflations == 1).all())

    def whiten(self, data: Dataset, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Z' inv(R) Z: (variances, grid, k, k), and log det R: (grid,).

        R is the errors' correlation matrix. `columns` is Z: (variances, rows, k), which is already
        weighted by each of several variance functions.
        """
        clusters, groups = self.ordering.clusters(data)
        counts = np.bincount(clusters)
        in_order = columns[:, clusters.argsort(kind="stable")]
        means = np.add.reduceat(in_order, counts.cumsum() - counts, axis=1) / counts[:, None] ** 0.5
        linked = np.flatnonzero(np.diff(groups) == 0)
        before, after = means[:, linked], means[:, linked + 1]
        between, lagged = cross_products(means), cross_products(before, after)
        # Each link adds ((after - rho*before)**2 / (1 - rho**2) - after**2) to the sum of squares.
        rho = self.coefficients[:, None, None]
        ends = cross_products(before) + cross_products(after)
        links = (rho**2 * ends - rho * (lagged + lagged.swapaxes(-1, -2))) / (1 - rho**2)
        within = cross_products(columns) - between
        log_determinant = len(linked) * np.log1p(-(self.coefficients**2))
        log_determinant += len(counts) * np.log(self.inflations)
        return within + (between + links) / self.inflations[:, None, None], log_determinant


def cross_products(left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
    """Return left' right as (variances, 1, k, k), from arrays of (variances, rows, k)."""
    return (left.swapaxes(1, 2) @ (left if right is None else right))[:, None]


def group_numbers(data: Dataset) -> np.ndarray:
    """Return (rows,) the number of each row's group, which is 0 in a table without groups."""
    if data.groups is None:
        return np.zeros(len(data), int)
    return np.unique(data.groups, return_inverse=True)[1]


def possible_correlations(parts: Sequence[Dataset], inputs: int) -> Iterator[Correlations]:
    """Yield a grid for each distinct ordering that these tables have, along the inputs first."""
    longest = max(parts, key=len)
    seen: list[np.ndarray] = []
    for along in [*range(min(inputs, MAX_INPUTS)), FILE_ORDER]:
        clusters, groups = Ordering(along).clusters(longest)
        if any(_is_same_order(clusters, other) for other in seen) and len(parts) == 1:
            continue
        seen.append(clusters)
        length, size = int(np.bincount(groups).max()), len(longest) / len(groups)
        if size > 1.2 and length > 1:
            yield _on_clusters(Ordering(along), size)
        elif length >= MIN_ROWS:
            steps = np.arange(STEP, math.atanh(1 - 1 / length) + STEP / 2, STEP)
            yield Correlations(Ordering(along), np.tanh(steps), np.ones(len(steps)))
        block = BLOCK_GROWTH
        while length >= MIN_BLOCKS * block and (inputs == 1 or along == FILE_ORDER):
            yield _on_clusters(Ordering(along, block), size * block)
            block *= BLOCK_GROWTH


def _is_same_order(clusters: np.ndarray, other: np.ndarray) -> bool:
    return np.array_equal(clusters, other) or np.array_equal(clusters, other.max() - other)


def _on_clusters(ordering: Ordering, size: float) -> Correlations:
    inflations = 2 ** np.arange(0.5, math.log2(size) + 7, 0.75)
    coefficients, inflations = np.meshgrid(CLUSTER_COEFFICIENTS, inflations)
    return Correlations(ordering, coefficients.ravel(), inflations.ravel())
