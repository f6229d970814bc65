"""A posterior over curves, and the greedy Bayesian design that follows from it.

The function is taken to be a + b * (one of many known curves) plus Gaussian noise. The offset a,
the scale b and the noise's size are integrated out, so y's units do not matter.

The arm `best_fixed`: of several fixed designs, the one that scores best on validation data.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from askfit.expr.program import Functions
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Design, Measure

CANDIDATES = 121  # evenly spaced places where the design may ask
DRAWS = 128  # from the posterior, to judge those places
MISMATCH = 1e-3  # the share of y's variance that even the best of the known curves may miss
GOAL_POINTS = 15  # on each side of the measured range
ROWS_AT_ONCE = 32
LARGEST = 1e9  # values are clipped to this, so that their squares fit single precision
TINY = 1e-30


class Prior:
    """Equally likely curves, each scaled to a mean of 0 and a spread of 1 within the range."""

    def __init__(
        self, functions: Functions, x_limit: float, x_goal: np.ndarray, noise: float
    ) -> None:
        """`x_goal`: (points,) is where predictions count. `noise` is a share of the spread."""
        self.functions, self.ridge = functions, max(noise**2, MISMATCH**2)
        # Shifted a little, to miss the common pole at zero.
        self.candidates = np.linspace(-x_limit, x_limit, CANDIDATES) * (1 - 1e-4) + 1e-4 * x_limit
        inside = self._values(self.candidates)
        self._centre, self._spread = inside.mean(axis=1), inside.std(axis=1) + 1e-9
        self.curves, self.goals = (self.at(x).T.copy() for x in (self.candidates, x_goal))

    def at(self, x: np.ndarray) -> np.ndarray:
        """(points,) to (points, curves)."""
        unit = (self._values(x).T - self._centre) / self._spread
        return unit.clip(-LARGEST, LARGEST).astype(np.float32)

    def _values(self, x: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.functions(x[:, None])).clip(-LARGEST, LARGEST)


def corpus_prior(
    training: Corpus, x_limit: float, score_limit: float, noise: float, curves: int
) -> Prior:
    """From a sample of training's functions, for predictions beyond the measured range."""
    rows = random_stream("curves").permutation(len(training))[:curves]
    side = np.linspace(x_limit, score_limit, GOAL_POINTS)
    return Prior(training.functions[rows], x_limit, np.concatenate([-side, side]), noise)


class Posterior:
    """Of several experiments at once. It keeps each curve's running regression on their y."""

    def __init__(self, prior: Prior, rows: int) -> None:
        self.prior = prior
        self.count, self.mean_y, self.yy = np.zeros((3, rows, 1), np.float32)
        # The curve's mean at the measured x, and sums of products about the means.
        self.mean_c, self.cc, self.cy = np.zeros((3, rows, len(prior.curves)), np.float32)
        self.gaps = np.full((rows, CANDIDATES), np.inf)  # to the nearest measured x

    def add(self, x: np.ndarray, y: np.ndarray, values: np.ndarray) -> None:
        """One measurement each: (rows,), with the curves' `values` there: (rows, curves)."""
        known = np.isfinite(y)[:, None]
        self.count += known
        share = known / self.count.clip(1)
        dy = np.nan_to_num(y).clip(-LARGEST, LARGEST).astype(np.float32)[:, None] - self.mean_y
        dc, weight = values - self.mean_c, known * (1 - share)
        self.mean_y += share * dy
        self.mean_c += share * dc
        self.yy += weight * dy**2
        self.cc += weight * dc**2
        self.cy += weight * dy * dc
        self.gaps = np.minimum(self.gaps, abs(self.prior.candidates - x[:, None]))

    def add_candidates(self, chosen: np.ndarray, y: np.ndarray) -> None:
        """The same at (rows,) indices of the prior's candidates, which needs no evaluating."""
        self.add(self.prior.candidates[chosen], y, self.prior.curves[:, chosen].T)

    def mean(self) -> np.ndarray:
        """The expected curve: (rows, goal points)."""
        weights, scale, _ = self._fit()
        offset = self.mean_y - (weights * scale * self.mean_c).sum(axis=1, keepdims=True)
        return offset + (weights * scale) @ self.prior.goals

    def worth(self, rng: np.random.Generator) -> np.ndarray:
        """(rows, candidates): the variance of the goal that a measurement there would explain."""
        answers, goals, noise = self._draw(rng)
        # Both are squashed, as R^2 is clipped: one wild curve must not decide.
        unit = np.median(goals.std(axis=2), axis=1)[:, None, None] + TINY
        goals = np.tanh((goals - np.median(goals.mean(axis=2), axis=1)[:, None, None]) / unit / 3)
        unit = np.median(answers.std(axis=2), axis=1)[:, None, None] + TINY
        answers, noise = np.copysign(np.log(1 + abs(answers) / unit), answers), noise / unit[:, 0]
        answers, goals = (v - v.mean(axis=1, keepdims=True) for v in (answers, goals))
        covariance = answers.transpose(0, 2, 1) @ goals / DRAWS
        explained = (covariance**2).mean(axis=2) / (answers.var(axis=1) + noise**2 + TINY)
        return explained + 1e-9 * self.gaps  # where nothing is in doubt, fill the widest gap

    def _fit(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each curve's probability, best scale and noise variance, all (rows, curves)."""
        spare, size = (self.count - 1).clip(1), self.cc + self.prior.ridge
        scale = self.cy / size
        squares = (self.yy - scale * self.cy).clip(0) + MISMATCH * self.yy + TINY
        nats = (np.log(size) + spare * np.log(squares)) / 2
        weights = np.exp((nats.min(axis=1, keepdims=True) - nats).clip(-50))
        return weights / weights.sum(axis=1, keepdims=True), scale, squares / spare

    def _draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Curves less mean y: (rows, draws, candidates) and (..., goal points). And the noise."""
        weights, scale, variance = self._fit()
        shares = (np.arange(DRAWS) + 0.5) / DRAWS
        drawn = np.stack([row.searchsorted(shares * row[-1]) for row in weights.cumsum(axis=1)])
        scale, variance, cc, mean = (
            np.take_along_axis(v, drawn, 1)[..., None]
            for v in (scale, variance, self.cc, self.mean_c)
        )
        jitter = rng.standard_normal((2, *scale.shape), np.float32)
        scale = scale + jitter[0] * np.sqrt(variance / (cc + self.prior.ridge))
        offset = jitter[1] * np.sqrt(variance / self.count.clip(1)[..., None]) - scale * mean
        answers, goals = (offset + scale * v[drawn] for v in (self.prior.curves, self.prior.goals))
        return answers, goals, np.sqrt(np.median(variance, axis=1))


class BayesDesign:
    """Measures both ends, and then always where one more answer is worth most."""

    def __init__(self, prior: Prior) -> None:
        self.prior = prior

    def __call__(self, ask: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        rng, chosen = random_stream(seed, "bayes"), np.zeros((points, rows), int)
        chosen[1] = CANDIDATES - 1
        parts = np.array_split(np.arange(rows), -(-rows // ROWS_AT_ONCE))
        beliefs = [(part, Posterior(self.prior, len(part))) for part in parts]
        for step in range(points):
            for part, belief in beliefs if step >= 2 else ():
                chosen[step, part] = belief.worth(rng).argmax(axis=1)
            y = ask(self.prior.candidates[chosen[step], None, None])[:, 0]
            for part, belief in beliefs:
                belief.add_candidates(chosen[step, part], y[part])
        return self.prior.candidates[chosen.T, None]


def expected_curves(prior: Prior, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The regressor: from x: (rows, points, 1) and y, to the posterior mean at the goal points."""
    means = []
    for start in range(0, len(y), ROWS_AT_ONCE):
        own_x, own_y = x[start : start + ROWS_AT_ONCE, :, 0], y[start : start + ROWS_AT_ONCE]
        belief = Posterior(prior, len(own_y))
        for at, answers in zip(own_x.T, own_y.T, strict=True):
            places, which = np.unique(at, return_inverse=True)
            belief.add(at, answers, prior.at(places)[which])
        means.append(belief.mean())
    return np.concatenate(means)


class Spacing(NamedTuple):
    """A fixed design, for any number of points."""

    bend: float  # 0 is evenly spaced, and 1 is Chebyshev's extrema
    shift: float  # of the inner points, in spacings; it misses a pole at 0, and breaks symmetry
    reach: float  # the share of the range between its ends

    def design(self, ask: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        steps = np.arange(points, dtype=float)
        steps[1:-1] += self.shift
        even = 2 * steps / (points - 1) - 1
        x = (1 - self.bend) * even + self.bend * np.sin(np.pi / 2 * even)
        return np.tile(limit * self.reach * x, (rows, 1))[..., None]


SPACINGS = [
    *(Spacing(bend, shift, 1) for bend in (0, 0.5, 1) for shift in (0, 0.25)),
    *(Spacing(0, 0, reach) for reach in (0.9, 0.8)),
]


def rank_spacings(score: Callable[[Design], pd.DataFrame]) -> pd.DataFrame:
    """Each spacing's mean `r2` at each number of `points`, from `score`'s row a validation case."""
    cases = pd.concat(score(spacing.design).assign(**spacing._asdict()) for spacing in SPACINGS)
    means = cases.groupby(["points", *Spacing._fields], as_index=False)[["r2"]].mean()
    return means.sort_values(["points", "r2"], ascending=[True, False])


def best_fixed(ranking: pd.DataFrame) -> Design:
    """The design that uses the winner for its number of points."""
    best = ranking.loc[ranking.groupby("points")["r2"].idxmax()].set_index("points")

    def choose(ask: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        spacing = Spacing(*(best[field][points] for field in Spacing._fields))
        return spacing.design(ask, rows, points, limit, seed)

    return choose
