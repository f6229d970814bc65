"""Ways in which errors may be correlated, and generalised least squares under each of them.

Rows are put in order, along an input or as in the file, and gathered into clusters: replicates, or
blocks of neighbours. The clusters' means follow an AR(1) process, and may scatter more than the
rows within a cluster would explain. With one row to a cluster, this is plain AR(1).

The posterior probability of each error structure, and the standard errors that allow for it.

Least squares takes the errors to be independent, with the weights of one error model. The residuals
seldom prove either. So the fit is linearised, solved again under a grid of variance functions and
correlations, and the results are averaged with their restricted (REML) likelihoods. The fitted
constants stay as they are. Only their uncertainty grows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri, stdtrit

from askfit.dataset import Dataset
from askfit.error_models import ROUNDING, noise_about
from askfit.fit.model import LEVEL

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


# These are prior odds against independent, equal errors. They were set on validation tables.
ALONG_X_ODDS, OTHER_ORDER_ODDS = 1.0, 0.5
# With fewer degrees of freedom the data can hardly rule correlation out, and its odds fall in step.
# Otherwise every small table would pay for it.
FULL_ODDS_DOF = 80
# Caution multiplies those odds by up to this. It spares small tables, whose tests are weak.
MAX_CAUTION, SMALL_DOF = 5, 12
RELATIVE_ODDS, COMBINED_ODDS, TREND_ODDS = 0.4, 0.7, 0.1
CROSSOVERS = (
    1 / 2,
    1 / 4,
    1 / 8,
    1 / 16,
    1 / 64,
)  # These are fractions of the curve's largest size.
TRENDS = (-4, -2, 2, 4)  # The log of the errors' size changes by this much across the range of x.
# Any structure but AR(1) along a lone x counts only where its Bayes factor exceeds this. Shuffling
# a file's rows then seldom changes a result.
MIN_BAYES_FACTOR = 3.0
CLEAR_NATS = 4.0  # From this log Bayes factor on, the errors are clearly correlated.
MAX_WEIGHT_RATIO = 1e3  # A variance function may change a row's weight by this factor at most.
MAX_WORK = 1e6  # Beyond this many rows times constants squared, only the fitted weights are used.
NEGLIGIBLE = 1e-4
BISECTIONS = 30


class LinearFit(NamedTuple):
    """A fit near its optimum, on rows that share one residual variance."""

    data: Dataset  # It has the weights of the fit.
    curve: np.ndarray  # (rows,)
    basis: np.ndarray  # (rows, directions) orthonormal columns that span the weighted Jacobian

    @property
    def dof(self) -> int:
        """The number of rows less the number of directions."""
        return len(self.data) - self.basis.shape[1]

    @property
    def columns(self) -> np.ndarray:
        """The basis, with the weighted residuals as its last column."""
        residuals = (self.data.y - self.curve) * self.data.noise.weights
        # A bound may hold a constant off its optimum. That says nothing of the errors.
        return np.column_stack([self.basis, residuals - self.basis @ (residuals @ self.basis)])


class Solutions(NamedTuple):
    """One fit under every error structure, in the coordinates of its basis."""

    shifts: np.ndarray  # (structures, directions) from the fit to generalised least squares
    covariances: np.ndarray  # (structures, directions, directions) for a variance of 1
    rss: np.ndarray  # (structures,) of the whitened residuals
    log_likelihood: np.ndarray  # (structures,) restricted, with the variance integrated out


class _VarianceFunctions(NamedTuple):
    odds: np.ndarray  # (functions,) their prior odds
    ratios: list[np.ndarray]  # for each fit, (functions, rows) their weights over the fit's own
    units: list[np.ndarray]  # for each fit, (functions,) what those ratios were divided by


def solve_whitened(products: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regress the last column on the others, from cross-products of (structures, k, k).

    Returns the coefficients, the inverse of the others' cross-products, and the RSS.
    """
    normal, right, total = products[:, :-1, :-1], products[:, :-1, -1], products[:, -1, -1]
    inverse = np.linalg.inv(normal + 1e-11 * (normal + 1e-200) * np.eye(normal.shape[-1]))
    coefficients = (inverse @ right[..., None])[..., 0]
    return coefficients, inverse, np.fmax(total - (coefficients * right).sum(axis=1), 1e-12 * total)


@dataclass(frozen=True)
class ErrorPosterior:
    """The posterior over error structures, which all of the `fits` are taken to share.

    Each fit needs residuals that are not all zero, and a degree of freedom.
    """

    fits: Sequence[LinearFit]
    varies_weights: bool = True
    is_cautious: bool = False  # The prior then expects correlation more, and stronger.

    @property
    def inputs(self) -> int:
        """The number of measured inputs."""
        return self.fits[0].data.inputs

    @cached_property
    def solutions(self) -> list[Solutions]:
        """The solutions of each fit."""
        found = []
        for index, fit in enumerate(self.fits):
            products, log_determinant = self.whiten(index, fit.columns)
            shifts, covariances, rss = solve_whitened(products)
            log_volume = np.linalg.slogdet(covariances)[1]
            likelihood = (log_volume - log_determinant - fit.dof * np.log(rss)) / 2
            found.append(Solutions(shifts, covariances, rss, likelihood))
        return found

    def whiten(self, index: int, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each structure's cross-products of `columns`, and its covariance's log det.

        `columns` is (rows, k), on the rows of fit number `index` and with its weights.
        """
        data, ratios = self.fits[index].data, self._variance_functions.ratios[index]
        weighted = ratios[:, :, None] * columns
        pieces = [(cross_products(weighted), np.zeros(1))]
        pieces += [grid.whiten(data, weighted) for grid in self._correlations]
        products = np.concatenate([piece[0] for piece in pieces], axis=1)
        correlated = np.concatenate([piece[1] for piece in pieces])
        log_determinant = correlated - 2 * np.log(ratios).sum(axis=1, keepdims=True)
        return products.reshape(-1, *products.shape[2:]), log_determinant.ravel()

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(structures,) the posterior probabilities."""
        return np.exp(self._log_weights - logsumexp(self._log_weights)).ravel()

    @property
    def log_bayes_factor(self) -> float:
        """The evidence for correlated errors against independent ones, in nats."""
        if not self._correlations:
            return -np.inf
        return float(logsumexp(self._log_weights[:, 1:]) - logsumexp(self._log_weights[:, 0]))

    @property
    def likeliest_ordering(self) -> Ordering:
        """The order in which the errors are most probably correlated."""
        by_correlation = logsumexp(self._log_weights, axis=0)[1:]
        orderings = [grid.ordering for grid in self._correlations for _ in grid.coefficients]
        return orderings[int(by_correlation.argmax())]

    def variances(self, index: int) -> np.ndarray:
        """Return (structures,) the residual variance of one fit. Sigmas are never scaled down."""
        fit = self.fits[index]
        return np.maximum(self.solutions[index].rss / fit.dof, float(fit.data.noise.is_known))

    def scale(self, index: int) -> np.ndarray:
        """Return (structures,) factors that bring one fit's variances to units common to all."""
        squares = self._variance_functions.units[index] ** 2
        return np.repeat(squares, len(self.probabilities) // len(squares))

    def widening(self, index: int, variance: float, dof: float) -> np.ndarray:
        """Return the matrix that widens the square root of one fit's covariance.

        `variance` and `dof` are those of its plain intervals. Along each principal direction, the
        widened 95% interval holds 95% of the posterior. It is never narrower than the plain one.
        """
        kept, solutions = self.probabilities > NEGLIGIBLE, self.solutions[index]
        weights = self.probabilities[kept] / self.probabilities[kept].sum()
        # A normal distribution with the same 95% interval stands in for each Student's t.
        z, t = ndtri((1 + LEVEL) / 2), stdtrit(min(dof, 1e9), (1 + LEVEL) / 2)
        scales = self.variances(index)[kept] / variance
        covariances = solutions.covariances[kept] * scales[:, None, None]
        shifts = solutions.shifts[kept] / np.sqrt(variance) * z / t
        moments = np.tensordot(weights, covariances, 1) + (weights * shifts.T) @ shifts
        directions = np.linalg.eigh(moments)[1]
        sds = np.sqrt(((covariances @ directions) * directions).sum(axis=1))
        offsets = np.abs(shifts @ directions)
        low, high = np.full(len(moments), z), np.maximum((offsets + z * sds).max(axis=0), z)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            held = weights @ (ndtr((middle - offsets) / sds) - ndtr((-middle - offsets) / sds))
            low, high = np.where(held < LEVEL, [middle, high], [low, middle])
        return directions * high / z

    @cached_property
    def _correlations(self) -> list[Correlations]:
        return list(possible_correlations([fit.data for fit in self.fits], self.inputs))

    @cached_property
    def _variance_functions(self) -> _VarianceFunctions:
        noise = self.fits[0].data.noise
        work = max(len(fit.data) * fit.basis.shape[1] ** 2 for fit in self.fits)
        if noise.is_known or work > MAX_WORK or not self.varies_weights:
            ratios = [np.ones((1, len(fit.data))) for fit in self.fits]
            is_in_y_units = not noise.is_known and noise.kind == "equal"
            units = [
                1 / f.data.noise.weights[:1] if is_in_y_units else np.ones(1) for f in self.fits
            ]
            return _VarianceFunctions(np.ones(1), ratios, units)
        largest = max(float(np.abs(fit.curve).max()) for fit in self.fits) or 1.0
        trends = TRENDS if self.inputs == 1 else ()
        odds = [1, RELATIVE_ODDS, *[COMBINED_ODDS / len(CROSSOVERS)] * (len(CROSSOVERS) + 1)]
        odds += [TREND_ODDS / len(TRENDS)] * len(trends)
        all_ratios, units = [], []
        for data, curve, _ in self.fits:
            x = data.X[:, 0] / (np.ptp(data.X[:, 0]) or 1.0)
            fitted = (noise_about(curve, kind, data.noise) for kind in ("relative", "combined"))
            weights = [np.ones(len(data)), *(ROUNDING * largest * one.weights for one in fitted)]
            weights += [1 / np.hypot(crossover, curve / largest) for crossover in CROSSOVERS]
            weights += [np.exp(trend * (x.min() - x)) for trend in trends]
            ratios = np.array(weights) / data.noise.weights
            units.append(np.median(ratios, axis=1))
            ratios /= units[-1][:, None]
            all_ratios.append(ratios.clip(1 / MAX_WEIGHT_RATIO, MAX_WEIGHT_RATIO))
        return _VarianceFunctions(np.array(odds), all_ratios, units)

    @cached_property
    def _log_weights(self) -> np.ndarray:
        """(variance functions, 1 + correlations) the log of prior times likelihood."""
        odds = self._variance_functions.odds
        likelihood = np.sum([solutions.log_likelihood for solutions in self.solutions], axis=0)
        evidence = np.nan_to_num(likelihood, nan=-np.inf).reshape(len(odds), -1)
        evidence = evidence + np.log(odds)[:, None]
        edges = np.cumsum([1, *(len(grid.coefficients) for grid in self._correlations)])
        independent, *grids = np.split(evidence, edges[:-1], axis=1)
        grids = [
            grid + one.log_prior(self.is_cautious)
            for grid, one in zip(grids, self._correlations, strict=True)
        ]
        usual = [independent]
        if grids and self.inputs == 1 and self._correlations[0].is_ar1_along_x:
            dof = sum(fit.dof for fit in self.fits)
            prior_odds = ALONG_X_ODDS * min(dof / FULL_ODDS_DOF, 1)
            if self.is_cautious:
                prior_odds *= min(max(dof / SMALL_DOF, 1) ** 2, MAX_CAUTION)
            usual.append(grids.pop(0) + np.log(prior_odds))
        baseline = logsumexp(np.hstack(usual))
        others = []
        for grid in grids:
            excess = 1 - MIN_BAYES_FACTOR * np.exp(min(baseline - logsumexp(grid), 0))
            others.append(grid + np.log(max(excess, 1e-300) * OTHER_ORDER_ODDS))
        return np.hstack([*usual, *others])
