"""Wild rows: those that lie far from the curve which the other rows follow."""

import math
from typing import NamedTuple, Self

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.solve.covariance import Covariance

SUSPECT_SCORE = 3.5  # robust standard deviations, beyond which a row is tested by leaving it out
SUSPECT_LEVERAGE = 0.8  # so is a row that decides this share of the curve's value there
RUN, RUN_SCORE = 3, 2.0  # so many neighbours that all stray to one side are a feature
SPIKE_STEPS = 3  # and one that sticks out by so many of the usual steps between neighbours
SHOULDER_SCORE, SHOULDER_SHARE = 2.5, 0.1  # a neighbour so far along makes a row not lone
CHANCE_RUNS = 0.05  # where wild rows are many, a run must be so long that chance gives only so few
FEWEST_SPARE = 3  # rows that must be left, beyond the constants


class Strictness(NamedTuple):
    """When rows may be set aside."""

    nats: float  # that leaving one out must gain, beyond the log of the number of rows
    share: float  # the most, of all the rows
    at_least: int  # but so many may go from any table of 15 rows
    lone_only: bool

    def most(self, rows: int) -> int:
        """The number that may go."""
        return max(int(self.share * rows), min(self.at_least, rows // 15 + 1))


# Gaussian noise alone passes these in about one table of 500, and one of 200.
LONE, ROBUST = Strictness(4.6, 0.05, 2, lone_only=True), Strictness(3.7, 0.3, 2, lone_only=False)


class Residuals(NamedTuple):
    """Every row's distance from a curve that was fitted to the kept ones. All are (rows,)."""

    scores: np.ndarray  # weighted, and corrected for how much each row drew the curve to itself
    leverage: np.ndarray
    kept: np.ndarray
    places: np.ndarray | None  # with one variable, each row's place among the distinct x
    spare: int  # kept rows less constants
    least_variance: float  # what rounding, or the sigmas, account for

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, data: Dataset, kept: np.ndarray, curve: np.ndarray, slopes: np.ndarray) -> Self:
        """`curve`: (rows,) and its `slopes` by the constants: (rows, constants) cover all rows."""
        weights, own = data.noise.weights, data.noise.of_rows(kept)
        slopes = (slopes * weights[:, None]).clip(-1e100, 1e100)
        factor = Covariance.of(slopes[kept].T).factor
        leverage = ((slopes @ factor) ** 2).sum(axis=1)
        spread = np.sqrt(np.where(kept, (1 - leverage).clip(1e-9), 1 + leverage))
        scores = np.nan_to_num(data.noise.misses(curve) / spread, nan=1e100).clip(-1e100, 1e100)
        # Equal weights depend on the rows, so the floors are brought to those of all the rows.
        least = max(
            own.perfect_variance * 1e4,
            own.rounding_variance,
            own.kind != "relative" and own.has_sigmas,
        )
        least *= (weights[kept][0] / own.weights[0]) ** 2
        places = np.unique(data.x, return_inverse=True)[1] if data.variables == 1 else None
        return cls(scores, leverage, kept, places, int(kept.sum()) - factor.shape[1], least)

    @property
    def robust_scores(self) -> np.ndarray:
        """In standard deviations, as the median distance gives them."""
        scores = self.scores - np.median(self.scores)  # wild rows on one side shift the curve
        usual = 1.4826 * float(np.median(np.abs(scores)))
        return scores / max(usual, math.sqrt(self.least_variance))

    def farthest(self, count: int) -> np.ndarray:
        """A mask of so many rows. Many wild ones bend the curve until none seems far off."""
        return _highest(np.abs(self.robust_scores), 0, count)

    def suspects(self, most: int) -> list[np.ndarray]:
        """Masks of kept rows worth leaving out: those far off, those fitted alone, and both."""
        return [self.far(most), self.far(most) | self._alone(most), self.far(1), self._alone(1)]

    def far(self, most: int) -> np.ndarray:
        """A mask of the kept rows that lie far off, up to so many."""
        return _highest(np.abs(self.robust_scores) * self.kept, SUSPECT_SCORE, most)

    def _alone(self, most: int) -> np.ndarray:
        return _highest(self.leverage * self.kept, SUSPECT_LEVERAGE, most)

    def wild(self, strictness: Strictness) -> np.ndarray:
        """Those of the rows left out that deserve it."""
        if self.spare < FEWEST_SPARE:
            return np.zeros(len(self.kept), bool)
        squares = self.scores[self.kept] ** 2 @ (1 - self.leverage[self.kept]).clip(0)
        variance = max(squares / self.spare, self.least_variance)
        nats = (self.spare - 0.5) / 2 * np.log1p(self.scores**2 / variance / self.spare)
        far = ~self.kept & (nats > math.log(len(nats)) + strictness.nats)
        if self.places is None or not far.any():
            return far
        # Where both neighbours have constants of their own, the formula sees a feature already.
        alone = np.pad(self.kept & (self.leverage > SUSPECT_LEVERAGE), 1)
        far &= ~(alone[:-2] & alone[2:]) & ~self._in_runs(self.places)
        return far & ~self._has_shoulder(self.places) if strictness.lone_only else far

    def _has_shoulder(self, places: np.ndarray) -> np.ndarray:
        """Whether the rows at a neighbouring x go part of the way with it."""
        scores = self.robust_scores
        means = np.pad(np.bincount(places, scores) / np.bincount(places), 1)
        beside = np.maximum(means[places] * np.sign(scores), means[places + 2] * np.sign(scores))
        is_single = np.bincount(places)[places] == 1  # a repeat is judged by its fellows
        return is_single & (beside > np.maximum(SHOULDER_SCORE, SHOULDER_SHARE * np.abs(scores)))

    def _in_runs(self, places: np.ndarray) -> np.ndarray:
        """Rows at neighbouring x that stray to one side. Most of the repeats at an x must."""
        scores = self.robust_scores
        votes = np.bincount(places, np.sign(scores) * (np.abs(scores) > RUN_SCORE))
        sides = np.sign(votes) * (np.abs(votes) > np.bincount(places) / 2)
        runs = np.concatenate([[0], np.cumsum(np.diff(sides) != 0)])
        lengths = (np.bincount(runs)[runs] * np.abs(sides))[places]
        lone = np.mean((lengths < RUN) & (np.abs(scores) > SUSPECT_SCORE))
        return (lengths >= RUN) & (len(sides) * lone**lengths < CHANCE_RUNS)


def _highest(values: np.ndarray, least: float, most: int) -> np.ndarray:
    mask = np.zeros(len(values), bool)
    mask[np.argsort(-values, kind="stable")[:most]] = True
    return mask & (values > least)


def spikes(y: np.ndarray, most: int) -> list[np.ndarray]:
    """Masks of rows that stick out from both neighbours. They are suspects whatever was fitted."""
    lower, upper = np.minimum(y[:-2], y[2:]), np.maximum(y[:-2], y[2:])
    beyond = np.pad(np.abs(y[1:-1] - y[1:-1].clip(lower, upper)), 1)
    least = SPIKE_STEPS * float(np.median(np.abs(np.diff(y))))
    # A spike's neighbour can stick out the other way, though by less.
    beyond *= beyond >= np.maximum(np.roll(beyond, 1), np.roll(beyond, -1))
    return [_highest(beyond, least, most), _highest(beyond, least, 1)]
