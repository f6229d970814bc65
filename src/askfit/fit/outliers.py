"""Outliers: rows that lie far from the curve which the other rows follow."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from askfit.dataset import Dataset
from askfit.solve.covariance import Covariance

SUSPECT_SCORE = (
    3.5  # A row beyond this many robust standard deviations is tested by leaving it out.
)
SUSPECT_LEVERAGE = 0.8  # So is a row that decides this fraction of the curve's value there.
RUN, RUN_SCORE = 3, 2.0  # This many neighbours that all stray to one side are a feature.
SPIKE_STEPS = 3  # A spike sticks out by this many of the usual steps between neighbours.
SHOULDER_SCORE, SHOULDER_FRACTION = 2.5, 0.1  # A row is not lone if a neighbour goes this far too.
CHANCE_RUNS = 0.05  # Among many outliers, a run must be so long that chance gives only this many.
MIN_DOF = 3  # This many rows must be left, beyond the constants.
# Residuals are systematic if the scatter among neighbouring rows is under this fraction of them.
FAIRLY_SMOOTH = 0.2
VERY_SMOOTH = 0.07  # Even errors that drift are rougher than this.
# In several variables they are so if their median is under this fraction of a Gaussian's.
HEAVY_TAILS = 0.6
MAX_NEIGHBOUR_ROWS = 300
GROSS = 10  # An outlier there must then lie this many times as far off as any other row.
MAD_TO_SD = 1.4826


class OutlierRule(NamedTuple):
    """A rule for when rows may be excluded."""

    nats: float  # Leaving a row out must gain this much, beyond the log of the number of rows.
    fraction: float  # At most this fraction of the rows may go,
    at_least: int  # but this many may go from any table of 15 rows.
    lone_only: bool

    def max_excluded(self, rows: int) -> int:
        """Return the number of rows that may be excluded from so many."""
        return max(int(self.fraction * rows), min(self.at_least, rows // 15 + 1))


# Gaussian noise alone passes these in about one table of 500, and one of 200.
LONE, ROBUST = OutlierRule(4.6, 0.05, 2, lone_only=True), OutlierRule(3.7, 0.3, 2, lone_only=False)


class Residuals(NamedTuple):
    """Every row's distance from a curve that was fitted to the kept ones. Arrays are (rows,)."""

    data: Dataset
    curve: np.ndarray
    scores: np.ndarray  # They are weighted, and corrected for each row's leverage.
    leverage: np.ndarray
    kept: np.ndarray
    dof: int  # the kept rows less the constants
    least_variance: float  # Rounding, or the sigmas, account for this much.

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, data: Dataset, kept: np.ndarray, curve: np.ndarray, jacobian: np.ndarray) -> Self:
        """`curve` is (rows,) and `jacobian` is (rows, constants). Both cover all the rows."""
        weights, own = data.noise.weights, data.noise.of_rows(kept)
        jacobian = (jacobian * weights[:, None]).clip(-1e100, 1e100)
        factor = Covariance.of(jacobian[kept].T).factor
        leverage = ((jacobian @ factor) ** 2).sum(axis=1)
        spread = np.sqrt(np.where(kept, (1 - leverage).clip(1e-9), 1 + leverage))
        scores = np.nan_to_num(data.noise.residuals(curve) / spread, nan=1e100).clip(-1e100, 1e100)
        least = max(own.perfect_variance * 1e4, own.rounding_variance, float(own.is_known))
        # Equal weights depend on the rows, so the floor is brought to the weights of all the rows.
        least *= (weights[kept][0] / own.weights[0]) ** 2
        return cls(data, curve, scores, leverage, kept, int(kept.sum()) - factor.shape[1], least)

    @property
    def robust_scores(self) -> np.ndarray:
        """The scores in standard deviations, which are estimated from the median distance."""
        scores = self.scores - np.median(self.scores)  # Outliers on one side shift the curve.
        usual = MAD_TO_SD * float(np.median(np.abs(scores)))
        return scores / max(usual, math.sqrt(self.least_variance))

    @property
    def variance(self) -> float:
        """The variance of the kept rows' scores."""
        squares = self.scores[self.kept] ** 2 @ (1 - self.leverage[self.kept]).clip(0)
        return float(squares / max(self.dof, 1))

    def are_systematic(self, smooth: float = FAIRLY_SMOOTH) -> bool:
        """Return whether what the formula leaves of the kept rows is its own fault, not noise."""
        if self.variance <= 2 * self.least_variance:
            return False
        data, sd = self.data[self.kept], math.sqrt(self.variance)
        if data.variables > 1:
            scores = self.scores[self.kept]
            has_heavy_tails = MAD_TO_SD * np.median(np.abs(scores)) < HEAVY_TAILS * sd
            return bool(has_heavy_tails or _neighbours_agree(data.X, scores, smooth))
        weights, residuals = self.data.noise.weights[self.kept], data.y - self.curve[self.kept]
        scatter = min(_local_scatter(data.x, values, weights) for values in (data.y, residuals))
        return scatter < smooth * sd

    def farthest(self, count: int) -> np.ndarray:
        """Return a mask of so many rows. Many outliers bend the curve until none seems far off."""
        return _highest(np.abs(self.robust_scores), 0, count)

    def suspects(self, most: int) -> list[np.ndarray]:
        """Return masks of kept rows worth leaving out: far off, of high leverage, and both."""
        return [self.far(most), self.far(most) | self.alone(most), self.far(1), self.alone(1)]

    def far(self, most: int) -> np.ndarray:
        """Return a mask of up to `most` kept rows that lie far off."""
        return _highest(np.abs(self.robust_scores) * self.kept, SUSPECT_SCORE, most)

    def alone(self, most: int) -> np.ndarray:
        """Return a mask of up to `most` kept rows that nearly decide the curve by themselves."""
        return _highest(self.leverage * self.kept, SUSPECT_LEVERAGE, most)

    def outliers(self, strictness: OutlierRule, unless_systematic: bool = False) -> np.ndarray:
        """Return a mask of the rows that were left out and deserve it.

        Where the formula misses the other rows too, a lone outlier must be a gross one.
        `unless_systematic` asks the same of many outliers.
        """
        if self.dof < MIN_DOF:
            return np.zeros(len(self.kept), bool)
        variance = max(self.variance, self.least_variance)
        nats = (self.dof - 0.5) / 2 * np.log1p(self.scores**2 / variance / self.dof)
        far = ~self.kept & (nats > math.log(len(nats)) + strictness.nats)
        if not far.any():
            return far
        if (strictness.lone_only or unless_systematic) and self.are_systematic():
            far &= self._is_gross()
        if self.data.variables > 1:
            return far
        places = np.unique(self.data.x, return_inverse=True)[1]
        # Where both neighbours have constants of their own, the formula sees a feature already.
        alone = np.pad(self.kept & (self.leverage > SUSPECT_LEVERAGE), 1)
        far &= ~(alone[:-2] & alone[2:]) & ~self._in_runs(places)
        return far & ~self._has_shoulder(places) if strictness.lone_only else far

    def _is_gross(self) -> np.ndarray:
        """Mark the rows that no fault of the formula could explain."""
        if self.data.variables > 1:
            return np.abs(self.scores) > GROSS * np.abs(self.scores[self.kept]).max()
        return spikes(self.data.y, len(self.kept))[0]

    def _has_shoulder(self, places: np.ndarray) -> np.ndarray:
        """Mark the rows with which those at a neighbouring x go part of the way."""
        scores = self.robust_scores
        means = np.pad(np.bincount(places, scores) / np.bincount(places), 1)
        beside = np.maximum(means[places] * np.sign(scores), means[places + 2] * np.sign(scores))
        is_single = np.bincount(places)[places] == 1  # A replicate is judged by the others.
        least = SHOULDER_SCORE * (1 + 40 / self.dof**2)  # Few rows give a poor standard deviation.
        return is_single & (beside > np.maximum(least, SHOULDER_FRACTION * np.abs(scores)))

    def _in_runs(self, places: np.ndarray) -> np.ndarray:
        """Mark runs of neighbouring x at which most of the replicates stray to one side."""
        scores = self.robust_scores
        votes = np.bincount(places, np.sign(scores) * (np.abs(scores) > RUN_SCORE))
        sides = np.sign(votes) * (np.abs(votes) > np.bincount(places) / 2)
        runs = np.concatenate([[0], np.cumsum(np.diff(sides) != 0)])
        lengths = (np.bincount(runs)[runs] * np.abs(sides))[places]
        lone = np.mean((lengths < RUN) & (np.abs(scores) > SUSPECT_SCORE))
        return (lengths >= RUN) & (len(sides) * lone**lengths < CHANCE_RUNS)


@np.errstate(all="ignore")
def _local_scatter(x: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
    """Estimate the weighted errors' standard deviation with no formula.

    Replicates give it directly. Otherwise it comes from fourth divided differences, which remove
    a cubic from each five neighbouring rows.
    """
    points, point_of = np.unique(x, return_inverse=True)
    if (replicates := len(x) - len(points)) >= MIN_DOF:
        masses = (weights / weights.max()) ** 2
        means = np.bincount(point_of, masses * values) / np.bincount(point_of, masses)
        return math.sqrt(np.sum(((values - means[point_of]) * weights) ** 2) / replicates)
    if replicates or len(x) < 7:
        return math.inf
    at, windows, sigmas = (sliding_window_view(a, 5) for a in (x / np.ptp(x), values, 1 / weights))
    coefficients = 1 / np.prod(at[:, :, None] - at[:, None, :] + np.eye(5), axis=2)
    differences = (coefficients * windows).sum(axis=1)
    sds = np.hypot.reduce(coefficients * sigmas, axis=1)
    return MAD_TO_SD * float(np.median(np.abs(differences / sds)))


def nearest_neighbours(X: np.ndarray) -> np.ndarray:
    """Return (rows,) the index of each row's nearest other row, with each input scaled alike."""
    points = X / np.ptp(X, axis=0).clip(1e-300)
    distances = ((points[:, None] - points) ** 2).sum(axis=2)
    np.fill_diagonal(distances, np.inf)
    return distances.argmin(axis=1)


def _neighbours_agree(X: np.ndarray, scores: np.ndarray, smooth: float) -> bool:
    """Return whether rows differ far less from their nearest neighbours than noise would."""
    rows = slice(None, None, len(X) // MAX_NEIGHBOUR_ROWS + 1)
    scores = scores[rows]
    differences = np.median(np.abs(scores - scores[nearest_neighbours(X[rows])])) / math.sqrt(2)
    # Neighbours lie farther apart than they do along one variable, so they agree less closely.
    return bool(differences < 2.5 * smooth * np.median(np.abs(scores)))


def _highest(values: np.ndarray, least: float, most: int) -> np.ndarray:
    mask = np.zeros(len(values), bool)
    mask[np.argsort(-values, kind="stable")[:most]] = True
    return mask & (values > least)


def spikes(y: np.ndarray, most: int) -> list[np.ndarray]:
    """Return masks of up to `most` rows, and of one row, that stick out from both neighbours."""
    lower, upper = np.minimum(y[:-2], y[2:]), np.maximum(y[:-2], y[2:])
    beyond = np.pad(np.abs(y[1:-1] - y[1:-1].clip(lower, upper)), 1)
    least = SPIKE_STEPS * float(np.median(np.abs(np.diff(y))))
    # A spike's neighbour can stick out the other way, though by less.
    beyond *= beyond >= np.maximum(np.roll(beyond, 1), np.roll(beyond, -1))
    return [_highest(beyond, least, most), _highest(beyond, least, 1)]
