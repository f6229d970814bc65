"""This module decides which rows are outliers: far from the curve that the other rows follow.

`Residuals` holds every row's distance from a fitted curve. It names suspects, which `selection`
leaves out of a refit. It then tests each row that was left out by its externally studentized
residual, against a threshold that rises with the number of rows as a Bonferroni correction does.

A large residual may also be the formula's fault, as at a narrow peak that it lacks. So a row is
kept if its neighbours deviate with it. Where all the residuals are systematic, only a gross error
counts.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from askfit.dataset import Dataset
from askfit.error_models import EXACT_MARGIN
from askfit.solve.covariance import Covariance

MAD_TO_SD = 1.4826  # For a Gaussian, this times the median absolute deviation is its SD.
MIN_DOF = 3  # The test needs this many more kept rows than there are constants.

# A row is a suspect if it passes any of these.
SUSPECT_SCORE = 3.5  # robust standard deviations from the curve
SUSPECT_LEVERAGE = 0.8  # the fraction of the curve's value there that the row itself decides
SPIKE_STEPS = 3  # its distance beyond both neighbours, in median steps between neighbours

# A run is a feature of the data, and not a set of outliers. It is at least MIN_RUN neighbouring x
# whose robust scores all exceed RUN_SCORE on the same side.
MIN_RUN, RUN_SCORE = 3, 2.0
MAX_CHANCE_RUNS = 0.05  # Among many outliers, a run must be so long that chance gives fewer.
# A row has a shoulder if a neighbour reaches both this robust score and this fraction of its own.
SHOULDER_SCORE, SHOULDER_FRACTION = 2.5, 0.1

# Residuals are systematic if the scatter among neighbouring rows is under this fraction of them.
FAIRLY_SMOOTH = 0.2
VERY_SMOOTH = 0.07  # Even autocorrelated errors are rougher than this.
# Multivariate residuals are also systematic if their median is under this fraction of a Gaussian's.
HEAVY_TAILS = 0.6
GROSS_FACTOR = 10  # A multivariate outlier must then lie this many times as far off as any other.
SUBJECT_FACTOR = 3  # Subjects differ, so among repeated measures this factor is always needed.
MAX_NEIGHBOUR_ROWS = 300  # Nearest neighbours take quadratic time, so they are found in a sample.


class OutlierRule(NamedTuple):
    """A rule says how far off a row must lie to be excluded, and how many rows may be."""

    nats: float  # Excluding a row must gain this much, beyond the log of the number of rows.
    max_fraction: float  # At most this fraction of the rows may be excluded,
    small_table_allowance: int  # or this many if that is more, but only one of under 15 rows.
    lone_only: bool  # A row is kept if its neighbours, or a poor formula, could explain it.

    def max_excluded(self, rows: int) -> int:
        """Return the number of rows that may be excluded from a table of this length."""
        return max(int(self.max_fraction * rows), min(self.small_table_allowance, rows // 15 + 1))


# The default rule excludes a row of Gaussian noise in about one table of 500.
SINGLE_OUTLIER = OutlierRule(nats=4.6, max_fraction=0.05, small_table_allowance=2, lone_only=True)
# The rule of --robust does so in about one table of 200.
ROBUST = OutlierRule(nats=3.7, max_fraction=0.3, small_table_allowance=2, lone_only=False)


class Residuals(NamedTuple):
    """These are the residuals of all the rows, from a curve that was fitted to the kept ones.

    All arrays are (rows,), and so are the masks that the methods return.
    """

    data: Dataset
    curve: np.ndarray  # the fitted values
    scores: np.ndarray  # the weighted residuals, corrected for leverage to have equal variances
    leverage: np.ndarray  # It can exceed 1 for a row that was left out.
    kept: np.ndarray  # It is False for a row that was left out of the fit.
    dof: int  # the number of kept rows, less the number of constants that they determine
    min_variance: float  # Rounding, or the sigmas, account for this much of the scores' variance.

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, data: Dataset, kept: np.ndarray, curve: np.ndarray, jacobian: np.ndarray) -> Self:
        """Compute the residuals from `curve` and its unweighted Jacobian, (rows, constants).

        Both cover all the rows, including those that are not `kept`.
        """
        weights, noise = data.noise.weights, data.noise.of_rows(kept)
        jacobian = (jacobian * weights[:, None]).clip(-1e100, 1e100)
        factor = Covariance.of(jacobian[kept].T).factor
        leverage = ((jacobian @ factor) ** 2).sum(axis=1)
        # A kept row pulls the curve toward itself. For the others, the curve's own error adds.
        spread = np.sqrt(np.where(kept, (1 - leverage).clip(1e-9), 1 + leverage))
        scores = np.nan_to_num(data.noise.residuals(curve) / spread, nan=1e100).clip(-1e100, 1e100)
        exact_variance = noise.perfect_variance * EXACT_MARGIN
        floor = max(exact_variance, noise.rounding_variance, float(noise.is_known))
        # Equal weights depend on the rows, so the floor is brought to the weights of all the rows.
        floor *= (weights[kept][0] / noise.weights[0]) ** 2
        return cls(data, curve, scores, leverage, kept, int(kept.sum()) - factor.shape[1], floor)

    @property
    def robust_scores(self) -> np.ndarray:
        """Return the scores in standard deviations, as the median absolute deviation gives them."""
        scores = self.scores - np.median(self.scores)  # Outliers on one side shift the curve.
        sd = MAD_TO_SD * float(np.median(np.abs(scores)))
        return scores / max(sd, math.sqrt(self.min_variance))

    @property
    def variance(self) -> float:
        """Return the residual variance of the kept rows."""
        rss = self.scores[self.kept] ** 2 @ (1 - self.leverage[self.kept]).clip(0)
        return float(rss / max(self.dof, 1))

    def are_systematic(self, smooth: float = FAIRLY_SMOOTH) -> bool:
        """Return whether the kept rows' residuals are the formula's fault, and not noise.

        They are if neighbouring rows scatter by less than the fraction `smooth` of them.
        """
        if self.variance <= 2 * self.min_variance:
            return False
        data, sd = self.data[self.kept], math.sqrt(self.variance)
        if data.variables > 1:
            scores = self.scores[self.kept]
            has_heavy_tails = MAD_TO_SD * np.median(np.abs(scores)) < HEAVY_TAILS * sd
            return bool(has_heavy_tails or _neighbours_agree(data.measured_X, scores, smooth))
        weights, residuals = self.data.noise.weights[self.kept], data.y - self.curve[self.kept]
        scatter = min(_local_scatter(data.x, values, weights) for values in (data.y, residuals))
        return scatter < smooth * sd

    def suspects(self, max_rows: int) -> list[np.ndarray]:
        """Return masks of kept rows that are worth leaving out together in a refit."""
        distant, influential = self.distant(max_rows), self.influential(max_rows)
        return [distant, distant | influential, self.distant(1), self.influential(1)]

    def distant(self, max_rows: int) -> np.ndarray:
        """Return a mask of up to `max_rows` kept rows that lie far from the curve."""
        return _largest(np.abs(self.robust_scores) * self.kept, max_rows, above=SUSPECT_SCORE)

    def influential(self, max_rows: int) -> np.ndarray:
        """Return a mask of up to `max_rows` kept rows whose leverage could hide their error."""
        return _largest(self.leverage * self.kept, max_rows, above=SUSPECT_LEVERAGE)

    def farthest(self, count: int) -> np.ndarray:
        """Return a mask of the `count` farthest rows, however near they are.

        This counters masking, in which many outliers bend the curve until none seems far off.
        """
        return _largest(np.abs(self.robust_scores), count, above=0)

    def outliers(self, rule: OutlierRule, unless_systematic: bool = False) -> np.ndarray:
        """Return a mask of those rows that were left out which the rule finds to be outliers.

        Where the other residuals are systematic, a rule for lone outliers accepts only gross
        errors. With `unless_systematic`, so does any rule.
        """
        if self.dof < MIN_DOF:
            return np.zeros(len(self.kept), bool)
        variance = max(self.variance, self.min_variance)
        # This is about z**2/2, for the normal deviate z that is as rare as the row's Student's t.
        nats = (self.dof - 0.5) / 2 * np.log1p(self.scores**2 / variance / self.dof)
        outliers = ~self.kept & (nats > math.log(len(nats)) + rule.nats)
        if self.data.subjects is not None and rule is not ROBUST:
            outliers &= np.abs(self.scores) > SUBJECT_FACTOR * np.abs(self.scores[self.kept]).max()
        if not outliers.any():
            return outliers
        if (rule.lone_only or unless_systematic) and self.are_systematic():
            outliers &= self._is_gross()
        if self.data.variables > 1:
            return outliers
        x_rank = np.unique(self.data.x, return_inverse=True)[1]
        # If the formula spends constants on both of a row's neighbours, it has a feature there.
        influential = np.pad(self.kept & (self.leverage > SUSPECT_LEVERAGE), 1)
        outliers &= ~(influential[:-2] & influential[2:]) & ~self._in_runs(x_rank)
        return outliers & ~self._has_shoulder(x_rank) if rule.lone_only else outliers

    def _is_gross(self) -> np.ndarray:
        """Return a mask of the rows that no fault of the formula could explain."""
        if self.data.variables > 1:
            return np.abs(self.scores) > GROSS_FACTOR * np.abs(self.scores[self.kept]).max()
        return spikes(self.data.y, len(self.kept))

    def _has_shoulder(self, x_rank: np.ndarray) -> np.ndarray:
        """Return a mask of the rows beside which a neighbouring x deviates in the same direction.

        `x_rank` numbers each row's x among the distinct values, in ascending order.
        """
        scores = self.robust_scores
        means = np.pad(np.bincount(x_rank, scores) / np.bincount(x_rank), 1)
        shoulder = np.maximum(means[x_rank] * np.sign(scores), means[x_rank + 2] * np.sign(scores))
        is_single = np.bincount(x_rank)[x_rank] == 1  # A replicate is tested against its fellows.
        min_score = SHOULDER_SCORE * (1 + 40 / self.dof**2)  # Few rows estimate the SD poorly.
        return is_single & (shoulder > np.maximum(min_score, SHOULDER_FRACTION * np.abs(scores)))

    def _in_runs(self, x_rank: np.ndarray) -> np.ndarray:
        """Return a mask of the runs of neighbouring x at which most rows deviate to one side."""
        scores = self.robust_scores
        votes = np.bincount(x_rank, np.sign(scores) * (np.abs(scores) > RUN_SCORE))
        sides = np.sign(votes) * (np.abs(votes) > np.bincount(x_rank) / 2)  # -1, 0 or 1 for each x
        run_of_x = np.concatenate([[0], np.cumsum(np.diff(sides) != 0)])
        lengths = (np.bincount(run_of_x)[run_of_x] * np.abs(sides))[x_rank]
        outlier_rate = np.mean((lengths < MIN_RUN) & (np.abs(scores) > SUSPECT_SCORE))
        return (lengths >= MIN_RUN) & (len(sides) * outlier_rate**lengths < MAX_CHANCE_RUNS)


def spikes(y: np.ndarray, max_rows: int) -> np.ndarray:
    """Return a mask of up to `max_rows` rows whose y sticks out from both of its neighbours.

    `y` is (rows,), in order of x. This needs no fit, so no outlier can hide by bending the curve.
    """
    lower, upper = np.minimum(y[:-2], y[2:]), np.maximum(y[:-2], y[2:])
    heights = np.pad(np.abs(y[1:-1] - y[1:-1].clip(lower, upper)), 1)
    # A spike's neighbour can stick out the other way, though by less.
    heights *= heights >= np.maximum(np.roll(heights, 1), np.roll(heights, -1))
    return _largest(heights, max_rows, above=SPIKE_STEPS * float(np.median(np.abs(np.diff(y)))))


def nearest_neighbours(X: np.ndarray) -> np.ndarray:
    """Return the index of each row's nearest other row, (rows,). Inputs are scaled by range."""
    points = X / np.ptp(X, axis=0).clip(1e-300)
    distances = np.sum([(column[:, None] - column) ** 2 for column in points.T], axis=0)
    np.fill_diagonal(distances, np.inf)
    return distances.argmin(axis=1)


def _neighbours_agree(X: np.ndarray, scores: np.ndarray, smooth: float) -> bool:
    """Return whether scores differ far less from their nearest neighbours' than noise would."""
    rows = slice(None, None, len(X) // MAX_NEIGHBOUR_ROWS + 1)
    scores = scores[rows]
    differences = np.median(np.abs(scores - scores[nearest_neighbours(X[rows])])) / math.sqrt(2)
    # Neighbours lie farther apart than they do along one variable, so the threshold is looser.
    return bool(differences < 2.5 * smooth * np.median(np.abs(scores)))


@np.errstate(all="ignore")
def _local_scatter(x: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
    """Estimate the weighted errors' standard deviation without a formula, or return infinity.

    Replicates give it directly. Otherwise it comes from fourth divided differences, which remove
    a cubic from each five neighbouring rows.
    """
    distinct, x_rank = np.unique(x, return_inverse=True)
    if (replicates := len(x) - len(distinct)) >= MIN_DOF:
        precisions = (weights / weights.max()) ** 2
        means = np.bincount(x_rank, precisions * values) / np.bincount(x_rank, precisions)
        return math.sqrt(np.sum(((values - means[x_rank]) * weights) ** 2) / replicates)
    if replicates or len(x) < 7:  # Differences need distinct x, and a median needs three windows.
        return math.inf
    xs, windows, sigmas = (sliding_window_view(a, 5) for a in (x / np.ptp(x), values, 1 / weights))
    coefficients = 1 / np.prod(xs[:, :, None] - xs[:, None, :] + np.eye(5), axis=2)
    differences = (coefficients * windows).sum(axis=1)
    sds = np.hypot.reduce(coefficients * sigmas, axis=1)
    return MAD_TO_SD * float(np.median(np.abs(differences / sds)))


def _largest(values: np.ndarray, count: int, above: float) -> np.ndarray:
    """Return a mask of those of the `count` largest values that exceed `above`."""
    mask = np.zeros(len(values), bool)
    mask[np.argsort(-values, kind="stable")[:count]] = True
    return mask & (values > above)
