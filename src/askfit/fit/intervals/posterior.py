"""This module widens a fit's covariance to allow for errors that are correlated or unequal.

Least squares takes the errors to be independent, with the weights of one error model. The residuals
seldom prove either. So the fit is linearised and solved again by generalised least squares, under
a grid of *error structures*. The solutions are averaged with their priors and their restricted
(REML) likelihoods. The fitted constants stay as they are, and only their uncertainty grows.

An error structure pairs a variance function (equal, relative, combined, or a trend along x) with a
correlation. For a correlation, the rows are put in order, along an input or as in the file, and
gathered into clusters of replicates or neighbours. The clusters' means follow an AR(1) process, and
may scatter more than the rows within a cluster would explain. With one row to a cluster, this is
plain AR(1). A long series whose residuals are strongly correlated may also follow an AR(2) process.

`ErrorPosterior` is the entry point. The classes above it describe the correlations and the fits.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from askfit.dataset import Dataset
from askfit.error_models import ROUNDING, noise_for
from askfit.fit.intervals.profile import t_factor
from askfit.fit.model import CONFIDENCE_LEVEL

# These define the grid of correlations.
FILE_ORDER = -1  # In place of an input's index, this stands for the order of the file's rows.
BY_SUBJECT = -2  # This stands for clusters that are subjects, which have no order.
MAX_INPUTS = 10  # Only this many inputs are tried as orderings.
MIN_SERIES_ROWS = 5  # A shorter series says nothing of its correlation.
MIN_SORTED_STEPS = 8  # Fewer steps of y in one direction may be chance.
AR1_STEP = 0.1  # The AR(1) coefficients are spaced by this in their inverse hyperbolic tangent.
BLOCK_GROWTH, MIN_BLOCKS = 4, 6  # Blocks of 4, 16, ... neighbours are tried while 6 of them fit.
# AR(2) is tried, with these partial autocorrelations at lag 2, on a series of so many rows whose
# residuals have at least this autocorrelation at lag 1.
AR2_PARTIALS, MIN_AR2_ROWS, MIN_AR2_CORRELATION = (
    (-0.75, -0.6, -0.45, -0.3, -0.15, 0.2, 0.4),
    40,
    0.4,
)
CLUSTER_COEFFICIENTS = (0.0, 0.5, 0.8)  # These correlations between clusters are tried.

# These define the variance functions. A crossover of combined errors is a fraction of the largest
# |curve|. A trend is the change in the log of the errors' size across the range of x.
CROSSOVERS = (1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 64)
TRENDS = (-4, -2, 2, 4)
MAX_WEIGHT_RATIO = 1e3  # A variance function may change a row's weight by this factor at most.
MAX_WORK = 1e6  # Beyond this many rows times constants squared, only the fitted weights are used.

# These are prior odds against independent, equal errors. They were set on validation tables.
RELATIVE_ODDS, COMBINED_ODDS, TREND_ODDS = 0.4, 0.7, 0.1
ALONG_X_ODDS, OTHER_ORDER_ODDS = 1.0, 0.5
# With fewer degrees of freedom the data can hardly rule correlation out, so its odds fall in
# proportion. Otherwise every small table would get wide intervals.
FULL_ODDS_DOF = 80
# The cautious prior multiplies those odds by up to MAX_CAUTION. It leaves them alone below
# SMALL_DOF, where tests have little power as it is.
MAX_CAUTION, SMALL_DOF = 5, 12
# Any correlation but AR(1) along a single input counts only where its Bayes factor exceeds this.
# Shuffling a file's rows then seldom changes a result.
MIN_BAYES_FACTOR = 3.0

CLEAR_NATS = 4.0  # From this log Bayes factor on, the errors are clearly correlated.
MIN_PROBABILITY = 1e-4  # Less probable structures are ignored when a covariance is widened.
BISECTIONS = 30


class Ordering(NamedTuple):
    """An ordering puts the rows in sequence, and gathers them into clusters.

    Rows at the same position, such as replicates, always share a cluster.
    """

    along: int  # It is an input's index, FILE_ORDER or BY_SUBJECT.
    block: int = 1  # Each cluster holds this many successive positions.

    def clusters(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's cluster, (rows,), and each cluster's group, (clusters,).

        Clusters are numbered in order, one group after another. Groups are independent.
        """
        if self.along == BY_SUBJECT:
            subjects, clusters = np.unique(np.asarray(data.subjects), return_inverse=True)
            return clusters, np.arange(len(subjects))
        groups = np.zeros(len(data), int)
        if data.groups is not None:
            groups = np.unique(data.groups, return_inverse=True)[1]
        values = data.lines if self.along == FILE_ORDER else data.measured_X[:, self.along]
        order = np.lexsort([values, groups])
        starts_group = np.diff(groups[order], prepend=-1) != 0
        positions = np.cumsum(starts_group | (np.diff(values[order], prepend=np.nan) != 0))
        within_group = positions - np.maximum.accumulate(positions * starts_group)
        starts_cluster = starts_group | (np.diff(within_group // self.block, prepend=-1) != 0)
        clusters = np.empty(len(data), int)
        clusters[order] = np.cumsum(starts_cluster) - 1
        return clusters, groups[order][starts_cluster]


class CorrelationGrid(NamedTuple):
    """The grid holds the correlation structures that are tried on one ordering."""

    ordering: Ordering
    coefficients: np.ndarray  # (grid,) the correlation between neighbouring clusters
    inflations: np.ndarray  # (grid,) the variance of a cluster's mean, over that under independence
    partials: np.ndarray | None = None  # (grid,) for AR(2), the partial autocorrelation at lag 2

    @property
    def is_ar1_along_x(self) -> bool:
        """Return whether the structures are plain AR(1) along the first input."""
        is_ar1 = self.partials is None and bool((self.inflations == 1).all())
        return self.ordering == Ordering(0) and is_ar1

    def log_prior(self, is_cautious: bool) -> np.ndarray:
        """Return the logs, (grid,), of prior probabilities that sum to 1.

        AR(1) gets Jeffreys's prior. The cautious prior is uniform over the grid's coefficients,
        which lie closer together near 1.
        """
        prior = np.sqrt((1 if is_cautious else 1 - self.coefficients**2) / self.inflations)
        return np.log(prior / prior.sum())

    def whiten(self, data: Dataset, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Z' inv(R) Z, (functions, grid, k, k), and log(det(R)), (grid,).

        R is the errors' correlation matrix, which is never formed. `columns` is Z, (functions,
        rows, k), and is already weighted by each of the variance functions.
        """
        clusters, groups = self.ordering.clusters(data)
        counts = np.bincount(clusters)
        in_order = columns[:, clusters.argsort(kind="stable")]
        # The means are scaled to have a variance of 1 under independence.
        means = np.add.reduceat(in_order, counts.cumsum() - counts, axis=1) / counts[:, None] ** 0.5
        linked = np.flatnonzero(np.diff(groups) == 0)  # These have a successor in their group.
        before, after = means[:, linked], means[:, linked + 1]
        between, lagged = _cross_products(means), _cross_products(before, after)
        # Each link adds ((after - rho*before)**2 / (1 - rho**2) - after**2) to the sum of squares.
        rho = self.coefficients[:, None, None]
        ends = _cross_products(before) + _cross_products(after)
        links = (rho**2 * ends - rho * (lagged + lagged.swapaxes(-1, -2))) / (1 - rho**2)
        within = _cross_products(columns) - between
        log_determinant = len(linked) * np.log1p(-(self.coefficients**2))
        if self.partials is not None:
            twice = np.intersect1d(linked, linked - 1)  # These have two successors.
            links = links + self._second_lag(np.stack([means[:, twice + lag] for lag in range(3)]))
            log_determinant += len(twice) * np.log1p(-(self.partials**2))
        log_determinant += len(counts) * np.log(self.inflations)
        return within + (between + links) / self.inflations[:, None, None], log_determinant

    def _second_lag(self, triples: np.ndarray) -> np.ndarray:
        """Return what AR(2) adds to the sums of squares of AR(1), (functions, grid, k, k).

        `triples` is (3, functions, rows, k), and holds each three successive rows in order.
        """
        rho, partial = self.coefficients, np.asarray(self.partials)
        # These give the prediction errors of the last row, from one row before it and from two.
        from_one = np.array([0 * rho, -rho, 1 + 0 * rho])
        from_two = np.array([-partial, rho * (partial - 1), 1 + 0 * rho]) / np.sqrt(1 - partial**2)
        forms = (from_two[:, None] * from_two - from_one[:, None] * from_one) / (1 - rho**2)
        products = triples.swapaxes(2, 3)[:, None] @ triples
        return np.einsum("ijg,ijfab->fgab", forms, products)


def _cross_products(left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
    """Return left' right, or left' left, as (functions, 1, k, k), from (functions, rows, k)."""
    return (left.swapaxes(1, 2) @ (left if right is None else right))[:, None]


def _correlation_grids(tables: Sequence[Dataset], inputs: int) -> Iterator[CorrelationGrid]:
    """Yield a grid for each distinct ordering that these tables have, along the inputs first."""
    longest = max(tables, key=len)
    if longest.subjects is not None:
        yield _cluster_grid(Ordering(BY_SUBJECT), len(longest) / len(set(longest.subjects)))
        return
    seen: list[np.ndarray] = []
    in_file = [] if _is_sorted_by_y(longest) else [FILE_ORDER]
    for along in [*range(min(inputs, MAX_INPUTS)), *in_file]:
        clusters, groups = Ordering(along).clusters(longest)
        if any(_is_same_order(clusters, other) for other in seen) and len(tables) == 1:
            continue
        seen.append(clusters)
        length, cluster_rows = int(np.bincount(groups).max()), len(longest) / len(groups)
        if cluster_rows > 1.2 and length > 1:  # There are more than a few replicates.
            yield _cluster_grid(Ordering(along), cluster_rows)
        elif length >= MIN_SERIES_ROWS:
            # The strongest correlation that is tried decays over the length of the series.
            steps = np.arange(AR1_STEP, math.atanh(1 - 1 / length) + AR1_STEP / 2, AR1_STEP)
            yield CorrelationGrid(Ordering(along), np.tanh(steps), np.ones(len(steps)))
        block = BLOCK_GROWTH
        while length >= MIN_BLOCKS * block and (inputs == 1 or along == FILE_ORDER):
            yield _cluster_grid(Ordering(along, block), cluster_rows * block)
            block *= BLOCK_GROWTH


def _is_sorted_by_y(data: Dataset) -> bool:
    """Return whether the file was sorted by y, as a whole or among replicates.

    Its order then says nothing of when the rows were measured, but would look like a correlation.
    """
    order = np.argsort(data.lines)
    X, steps = data.measured.X[order], np.diff(data.measured.y[order])
    is_linked = np.ones(len(steps), bool)
    if data.groups is not None:
        is_linked = data.groups[order][1:] == data.groups[order][:-1]
    parts = steps[is_linked], steps[is_linked & (X[1:] == X[:-1]).all(axis=1)]
    return any(len(part) >= MIN_SORTED_STEPS and part.min() * part.max() >= 0 for part in parts)


def _is_same_order(clusters: np.ndarray, other: np.ndarray) -> bool:
    """Return whether two orderings are the same, forwards or backwards."""
    return np.array_equal(clusters, other) or np.array_equal(clusters, other.max() - other)


def _cluster_grid(ordering: Ordering, cluster_rows: float) -> CorrelationGrid:
    """Return a grid whose inflations rise geometrically, to about 100 times a cluster's rows."""
    inflations = 2 ** np.arange(0.5, math.log2(cluster_rows) + 7, 0.75)
    coefficients, inflations = np.meshgrid(CLUSTER_COEFFICIENTS, inflations)
    return CorrelationGrid(ordering, coefficients.ravel(), inflations.ravel())


class LinearFit(NamedTuple):
    """This is a fit linearised at its optimum, on rows that share one residual variance."""

    data: Dataset  # It has the weights of the fit.
    curve: np.ndarray  # (rows,) the fitted values
    basis: np.ndarray  # (rows, directions) orthonormal columns that span the weighted Jacobian

    @property
    def dof(self) -> int:
        """Return the number of rows less the number of directions."""
        return len(self.data) - self.basis.shape[1]

    @property
    def columns(self) -> np.ndarray:
        """Return the basis with the weighted residuals as a last column, (rows, directions + 1)."""
        residuals = (self.data.y - self.curve) * self.data.noise.weights
        # A bound may hold a constant off its optimum. That says nothing of the errors.
        return np.column_stack([self.basis, residuals - self.basis @ (residuals @ self.basis)])


class Solutions(NamedTuple):
    """These solve one fit under every error structure, in the coordinates of its basis."""

    shifts: np.ndarray  # (structures, directions) from the fit to generalised least squares
    covariances: np.ndarray  # (structures, directions, directions) for a residual variance of 1
    rss: np.ndarray  # (structures,) of the whitened residuals

    @classmethod
    def of(cls, products: np.ndarray) -> Self:
        """Regress the last column on the others, given their cross-products, (structures, k, k)."""
        normal, right, total = products[:, :-1, :-1], products[:, :-1, -1], products[:, -1, -1]
        ridge = 1e-11 * (normal + 1e-200) * np.eye(normal.shape[-1])
        inverse = np.linalg.inv(normal + ridge)
        shifts = (inverse @ right[..., None])[..., 0]
        return cls(shifts, inverse, np.fmax(total - (shifts * right).sum(axis=1), 1e-12 * total))


class _VarianceFunctions(NamedTuple):
    """These are the alternative weights that are tried. Each list has an entry for each fit."""

    odds: np.ndarray  # (functions,) their prior odds
    ratios: list[np.ndarray]  # (functions, rows) their weights over the fit's, with a median of 1
    units: list[np.ndarray]  # (functions,) what those ratios were divided by


@dataclass(frozen=True)
class ErrorPosterior:
    """This is the posterior over error structures, one of which all the `fits` are taken to share.

    Each fit needs a degree of freedom, and residuals that are not all zero. Structures are numbered
    by variance function first and by correlation second, with independence as correlation 0.
    """

    fits: Sequence[LinearFit]
    varies_weights: bool = True  # With False, each fit's weights are its only variance function.
    is_cautious: bool = False  # The prior then expects correlation more often, and stronger.

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Return the posterior probabilities, (structures,)."""
        return np.exp(self._log_weights - logsumexp(self._log_weights)).ravel()

    @property
    def log_bayes_factor(self) -> float:
        """Return the evidence for correlated errors against independent ones, in nats.

        It includes the prior odds of each kind of correlation.
        """
        if not self._grids:
            return -np.inf
        return float(logsumexp(self._log_weights[:, 1:]) - logsumexp(self._log_weights[:, 0]))

    @property
    def likeliest_ordering(self) -> Ordering:
        """Return the ordering along which the errors are most probably correlated."""
        by_correlation = logsumexp(self._log_weights, axis=0)[1:]
        orderings = [grid.ordering for grid in self._grids for _ in grid.coefficients]
        return orderings[int(by_correlation.argmax())]

    def solutions(self, index: int) -> Solutions:
        """Return the generalised least-squares solutions of fit number `index`."""
        return self._solved[index][0]

    def variances(self, index: int) -> np.ndarray:
        """Return one fit's residual variances, (structures,). Sigmas are never scaled down."""
        fit = self.fits[index]
        return np.maximum(self.solutions(index).rss / fit.dof, float(fit.data.noise.is_known))

    def variance_units(self, index: int) -> np.ndarray:
        """Return factors, (structures,), that bring one fit's variances to units common to all."""
        squares = self._variance_functions.units[index] ** 2
        return np.repeat(squares, len(self.probabilities) // len(squares))

    def whiten(self, index: int, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Z' inv(V) Z, (structures, k, k), and log(det(V)), (structures,).

        V is the errors' covariance under each structure. `columns` is Z, (rows, k), on the rows of
        fit number `index` and with its weights.
        """
        data, ratios = self.fits[index].data, self._variance_functions.ratios[index]
        weighted = ratios[:, :, None] * columns
        independent = _cross_products(weighted), np.zeros(1)
        pieces = [independent, *(grid.whiten(data, weighted) for grid in self._grids)]
        products = np.concatenate([piece[0] for piece in pieces], axis=1)
        of_correlations = np.concatenate([piece[1] for piece in pieces])
        log_determinant = of_correlations - 2 * np.log(ratios).sum(axis=1, keepdims=True)
        return products.reshape(-1, *products.shape[2:]), log_determinant.ravel()

    def widening(self, index: int, variance: float, dof: float) -> np.ndarray:
        """Return the matrix, (directions, directions), that widens one fit's covariance factor.

        `variance` and `dof` are those of its least-squares intervals. Along each principal
        direction, the widened 95% interval holds 95% of the posterior. It is never narrower than
        the least-squares one.
        """
        kept, solutions = self.probabilities > MIN_PROBABILITY, self.solutions(index)
        weights = self.probabilities[kept] / self.probabilities[kept].sum()
        # A normal distribution with the same 95% interval stands in for each Student's t.
        z, t = ndtri((1 + CONFIDENCE_LEVEL) / 2), t_factor(dof)
        scales = self.variances(index)[kept] / variance
        covariances = solutions.covariances[kept] * scales[:, None, None]
        shifts = solutions.shifts[kept] / np.sqrt(variance) * z / t
        moments = np.tensordot(weights, covariances, 1) + (weights * shifts.T) @ shifts
        directions = np.linalg.eigh(moments)[1]
        sds = np.sqrt(((covariances @ directions) * directions).sum(axis=1))
        offsets = np.abs(shifts @ directions)
        # Bisection finds each direction's half-width, in least-squares standard errors.
        low, high = np.full(len(moments), z), np.maximum((offsets + z * sds).max(axis=0), z)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            coverage = weights @ (ndtr((middle - offsets) / sds) - ndtr((-middle - offsets) / sds))
            low, high = np.where(coverage < CONFIDENCE_LEVEL, [middle, high], [low, middle])
        return directions * high / z

    @property
    def _inputs(self) -> int:
        return self.fits[0].data.inputs

    @cached_property
    def _grids(self) -> list[CorrelationGrid]:
        grids = list(_correlation_grids([fit.data for fit in self.fits], self._inputs))
        longest = max(self.fits, key=lambda fit: len(fit.data))
        is_series = grids and grids[0].is_ar1_along_x and self._inputs == 1
        if is_series and len(longest.data) >= MIN_AR2_ROWS:
            residuals = longest.columns[:, -1]
            if residuals[1:] @ residuals[:-1] > MIN_AR2_CORRELATION * (residuals @ residuals):
                rho, partials = map(np.ravel, np.meshgrid(grids[0].coefficients, AR2_PARTIALS))
                grids.append(CorrelationGrid(Ordering(0), rho, np.ones(len(rho)), partials))
        return grids

    @cached_property
    def _variance_functions(self) -> _VarianceFunctions:
        """Build the equal, relative, combined and trend weights, in that order, for each fit."""
        noise = self.fits[0].data.noise
        work = max(len(fit.data) * fit.basis.shape[1] ** 2 for fit in self.fits)
        has_own_weights = noise.is_known or noise.kind in ("given", "lognormal")
        if has_own_weights or work > MAX_WORK or not self.varies_weights:
            ratios = [np.ones((1, len(fit.data))) for fit in self.fits]
            is_equal = noise.kind == "equal"  # Equal weights are in units of each fit's spread.
            units = [1 / f.data.noise.weights[:1] if is_equal else np.ones(1) for f in self.fits]
            return _VarianceFunctions(np.ones(1), ratios, units)
        largest = max(float(np.abs(fit.curve).max()) for fit in self.fits) or 1.0
        trends = TRENDS if self._inputs == 1 else ()
        # Combined errors are tried at the likeliest crossover, and at each of the fixed ones.
        odds = [1, RELATIVE_ODDS, *[COMBINED_ODDS / len(CROSSOVERS)] * (len(CROSSOVERS) + 1)]
        odds += [TREND_ODDS / len(TRENDS)] * len(trends)
        all_ratios, units = [], []
        for data, curve, _ in self.fits:
            x = data.X[:, 0] / (np.ptp(data.X[:, 0]) or 1.0)
            # Given no dof, `noise_for` makes each sigma ROUNDING times its size. That is undone.
            noises = (noise_for(curve, kind, data.noise) for kind in ("relative", "combined"))
            weights = [np.ones(len(data)), *(ROUNDING * largest * one.weights for one in noises)]
            weights += [1 / np.hypot(crossover, curve / largest) for crossover in CROSSOVERS]
            weights += [np.exp(trend * (x.min() - x)) for trend in trends]
            ratios = np.array(weights) / data.noise.weights
            units.append(np.median(ratios, axis=1))
            ratios /= units[-1][:, None]
            all_ratios.append(ratios.clip(1 / MAX_WEIGHT_RATIO, MAX_WEIGHT_RATIO))
        return _VarianceFunctions(np.array(odds), all_ratios, units)

    @cached_property
    def _solved(self) -> list[tuple[Solutions, np.ndarray]]:
        """Solve each fit, and pair that with its restricted log-likelihoods, (structures,).

        The residual variance is integrated out of them.
        """
        solved = []
        for index, fit in enumerate(self.fits):
            products, log_determinant = self.whiten(index, fit.columns)
            solutions = Solutions.of(products)
            log_volume = np.linalg.slogdet(solutions.covariances)[1]
            log_likelihood = (log_volume - log_determinant - fit.dof * np.log(solutions.rss)) / 2
            solved.append((solutions, log_likelihood))
        return solved

    @cached_property
    def _log_weights(self) -> np.ndarray:
        """Return the log of prior times likelihood, (variance functions, 1 + correlations)."""
        odds = self._variance_functions.odds
        total = np.sum([log_likelihood for _, log_likelihood in self._solved], axis=0)
        evidence = np.nan_to_num(total, nan=-np.inf).reshape(len(odds), -1) + np.log(odds)[:, None]
        edges = np.cumsum([1, *(len(grid.coefficients) for grid in self._grids)])
        independent, *correlated = np.split(evidence, edges[:-1], axis=1)
        pairs = zip(correlated, self._grids, strict=True)
        correlated = [block + grid.log_prior(self.is_cautious) for block, grid in pairs]
        # Independence, and AR(1) along a single input, take part whatever their evidence.
        always = [independent]
        if correlated and self._inputs == 1 and self._grids[0].is_ar1_along_x:
            dof = sum(fit.dof for fit in self.fits)
            prior_odds = ALONG_X_ODDS * min(dof / FULL_ODDS_DOF, 1)
            if self.is_cautious:
                prior_odds *= min(max(dof / SMALL_DOF, 1) ** 2, MAX_CAUTION)
            always.append(correlated.pop(0) + np.log(prior_odds))
        # Any other grid keeps only the part of its Bayes factor that exceeds MIN_BAYES_FACTOR.
        baseline = logsumexp(np.hstack(always))
        others = []
        for block in correlated:
            excess = 1 - MIN_BAYES_FACTOR * np.exp(min(baseline - logsumexp(block), 0))
            others.append(block + np.log(max(excess, 1e-300) * OTHER_ORDER_ODDS))
        return np.hstack([*always, *others])
