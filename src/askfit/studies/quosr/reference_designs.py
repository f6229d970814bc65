"""This module has the two reference designs against which the query policies are measured.

The arm `bayes` is a greedy Bayesian design, which estimates how much adapting can gain. Its model
is y = a + b * c(x) + Gaussian noise, where c is one of many curves that were drawn in advance. The
offset a, the scale b and the noise level are integrated out, so the units of y do not matter. The
posterior mean of this model is also the regressor for the test set `features`.

The arm `best_fixed` is the one among several fixed designs that scores best on validation data.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from askfit.expr.program import Functions
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Design, Measure

CANDIDATES = 121  # The Bayesian design chooses among this many evenly spaced x.
POSTERIOR_DRAWS = 128  # It estimates their utility from this many draws.
MODEL_ERROR = 1e-3  # Even the best curve may leave this fraction of y's variance unexplained.
EXTRAPOLATION_POINTS = 15  # There are this many on each side of the measured range.
ROWS_PER_BATCH = 32  # This bounds memory, since a posterior holds (rows, curves) arrays.
MAX_VALUE = 1e9  # Values are clipped to this size, so that their squares fit single precision.
MIN_LOG_WEIGHT = -50  # A curve's log probability, relative to the best curve's, is at least this.
TIE_BREAK = 1e-9  # This weighs the distance to the nearest measured x in a candidate's utility.
TINY = 1e-30  # This prevents a division by zero, or the logarithm of zero.


class Prior:
    """The prior is a set of equally likely curves, standardised over the measured range.

    `candidates`, (candidates,), are the x at which the design may measure. `at_candidates`,
    (curves, candidates), and `at_targets`, (curves, targets), are the standardised curves.
    """

    def __init__(
        self, functions: Functions, x_limit: float, x_targets: np.ndarray, noise: float
    ) -> None:
        """Tabulate the curves. `x_targets`, (targets,), are the x at which predictions count.

        `noise` is a fraction of a curve's standard deviation. It sets the ridge penalty on b.
        """
        self.functions, self.ridge = functions, max(noise**2, MODEL_ERROR**2)
        # The candidates are shifted a little, to miss the common pole at zero.
        self.candidates = np.linspace(-x_limit, x_limit, CANDIDATES) * (1 - 1e-4) + 1e-4 * x_limit
        values = self._evaluate(self.candidates)
        self._mean, self._sd = values.mean(axis=1), values.std(axis=1) + 1e-9
        self.at_candidates = self.at(self.candidates).T.copy()
        self.at_targets = self.at(x_targets).T.copy()

    def at(self, x: np.ndarray) -> np.ndarray:
        """Return the standardised curves at x, (points,), as (points, curves)."""
        standardised = (self._evaluate(x).T - self._mean) / self._sd
        return standardised.clip(-MAX_VALUE, MAX_VALUE).astype(np.float32)

    def _evaluate(self, x: np.ndarray) -> np.ndarray:
        """Return the raw curves at x as (curves, points), made finite."""
        return np.nan_to_num(self.functions(x[:, None])).clip(-MAX_VALUE, MAX_VALUE)


def extrapolation_points(x_limit: float, score_limit: float) -> np.ndarray:
    """Return evenly spaced x from `x_limit` to `score_limit` on both sides of zero, (points,)."""
    side = np.linspace(x_limit, score_limit, EXTRAPOLATION_POINTS)
    return np.concatenate([-side, side])


def corpus_prior(
    training: Corpus, x_limit: float, score_limit: float, noise: float, curves: int
) -> Prior:
    """Return a prior of `curves` random training functions, for predicting beyond the range."""
    rows = random_stream("curves").permutation(len(training))[:curves]
    x_targets = extrapolation_points(x_limit, score_limit)
    return Prior(training.functions[rows], x_limit, x_targets, noise)


class Posterior:
    """This is the posterior over the prior's curves, for `rows` independent experiments at once.

    It keeps the sufficient statistics of a linear regression of y on each curve c, and updates them
    with Welford's algorithm. `yy`, `cc` and `cy` are sums of products about the means `mean_y` and
    `mean_c`. Those that involve a curve are (rows, curves), and the others are (rows, 1).
    """

    def __init__(self, prior: Prior, rows: int) -> None:
        self.prior = prior
        self.count, self.mean_y, self.yy = np.zeros((3, rows, 1), np.float32)
        self.mean_c, self.cc, self.cy = np.zeros((3, rows, len(prior.at_candidates)), np.float32)
        # This is the distance from each candidate to the nearest measured x.
        self.gaps = np.full((rows, CANDIDATES), np.inf)

    def update(self, x: np.ndarray, y: np.ndarray, curve_values: np.ndarray) -> None:
        """Add one measurement to each row. A y that is not finite tells nothing about the curves.

        x and y are (rows,), and `curve_values`, (rows, curves), are the curves at that x.
        """
        finite = np.isfinite(y)[:, None]
        self.count += finite
        rate = finite / self.count.clip(1)
        dy = np.nan_to_num(y).clip(-MAX_VALUE, MAX_VALUE).astype(np.float32)[:, None] - self.mean_y
        dc, weight = curve_values - self.mean_c, finite * (1 - rate)
        self.mean_y += rate * dy
        self.mean_c += rate * dc
        self.yy += weight * dy**2
        self.cc += weight * dc**2
        self.cy += weight * dy * dc
        self.gaps = np.minimum(self.gaps, abs(self.prior.candidates - x[:, None]))

    def update_at_candidates(self, chosen: np.ndarray, y: np.ndarray) -> None:
        """Add a measurement at each row's `chosen` candidate, where the curves are tabulated."""
        self.update(self.prior.candidates[chosen], y, self.prior.at_candidates[:, chosen].T)

    def mean(self) -> np.ndarray:
        """Return the posterior mean at the prior's targets, (rows, targets)."""
        weights, scale, _ = self._regressions()
        offset = self.mean_y - (weights * scale * self.mean_c).sum(axis=1, keepdims=True)
        return offset + (weights * scale) @ self.prior.at_targets

    def utility(self, rng: np.random.Generator) -> np.ndarray:
        """Return the utility of measuring each candidate next, (rows, candidates).

        It is the posterior variance at the targets that the response would explain linearly,
        averaged over the targets. Where nothing is uncertain, the widest gap has the most utility.
        """
        responses, targets, noise = self._draw(rng)
        # Both are compressed, just as R^2 is clipped, so that one extreme curve cannot decide.
        unit = np.median(targets.std(axis=2), axis=1)[:, None, None] + TINY
        centre = np.median(targets.mean(axis=2), axis=1)[:, None, None]
        targets = np.tanh((targets - centre) / unit / 3)
        unit = np.median(responses.std(axis=2), axis=1)[:, None, None] + TINY
        responses = np.copysign(np.log(1 + abs(responses) / unit), responses)
        noise = noise / unit[:, 0]
        responses, targets = (v - v.mean(axis=1, keepdims=True) for v in (responses, targets))
        covariance = responses.transpose(0, 2, 1) @ targets / POSTERIOR_DRAWS
        explained = (covariance**2).mean(axis=2) / (responses.var(axis=1) + noise**2 + TINY)
        return explained + TIE_BREAK * self.gaps

    def _regressions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each curve's probability, best scale b and noise variance, all (rows, curves)."""
        dof, precision = (self.count - 1).clip(1), self.cc + self.prior.ridge
        scale = self.cy / precision
        rss = (self.yy - scale * self.cy).clip(0) + MODEL_ERROR * self.yy + TINY
        # This is minus the log of the marginal likelihood, up to a constant.
        cost = (np.log(precision) + dof * np.log(rss)) / 2
        weights = np.exp((cost.min(axis=1, keepdims=True) - cost).clip(MIN_LOG_WEIGHT))
        return weights / weights.sum(axis=1, keepdims=True), scale, rss / dof

    def _draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Draw functions from the posterior, with the mean of the measured y subtracted.

        Return their values at the candidates, (rows, draws, candidates), their values at the
        targets, (rows, draws, targets), and the standard deviation of the noise, (rows, 1).
        """
        weights, scale, variance = self._regressions()
        # Systematic resampling picks the curves at evenly spaced quantiles, from a random start.
        # Each row needs its own start. The first posteriors are the same in all rows, so one sample
        # would otherwise decide the third x for every case and seed, and no interval would show it.
        quantiles = (np.arange(POSTERIOR_DRAWS) + rng.random((len(weights), 1))) / POSTERIOR_DRAWS
        cdfs = weights.cumsum(axis=1, dtype=float)
        drawn = np.stack([c.searchsorted(q * c[-1]) for c, q in zip(cdfs, quantiles, strict=True)])
        scale, variance, cc, mean_c = (
            np.take_along_axis(statistic, drawn, 1)[..., None]
            for statistic in (scale, variance, self.cc, self.mean_c)
        )
        z_scale, z_offset = rng.standard_normal((2, *scale.shape), np.float32)
        scale = scale + z_scale * np.sqrt(variance / (cc + self.prior.ridge))
        offset = z_offset * np.sqrt(variance / self.count.clip(1)[..., None]) - scale * mean_c
        responses = offset + scale * self.prior.at_candidates[drawn]
        targets = offset + scale * self.prior.at_targets[drawn]
        return responses, targets, np.sqrt(np.median(variance, axis=1))


class BayesDesign:
    """This design measures both ends of the range, and then always the x of highest utility."""

    def __init__(self, prior: Prior) -> None:
        self.prior = prior

    def __call__(
        self, measure: Measure, rows: int, points: int, limit: float, seed: int
    ) -> np.ndarray:
        """Return x, (rows, points, 1), in the order measured. The prior sets the range."""
        rng, chosen = random_stream(seed, "bayes"), np.zeros((points, rows), int)
        chosen[1] = CANDIDATES - 1
        batches = np.array_split(np.arange(rows), math.ceil(rows / ROWS_PER_BATCH))
        posteriors = [(batch, Posterior(self.prior, len(batch))) for batch in batches]
        for step in range(points):
            if step >= 2:
                for batch, posterior in posteriors:
                    chosen[step, batch] = posterior.utility(rng).argmax(axis=1)
            y = measure(self.prior.candidates[chosen[step], None, None])[:, 0]
            for batch, posterior in posteriors:
                posterior.update_at_candidates(chosen[step, batch], y[batch])
        return self.prior.candidates[chosen.T, None]


def posterior_means(prior: Prior, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the posterior mean at the prior's targets, (rows, targets).

    x is (rows, points, 1), and y is (rows, points).
    """
    means = []
    for start in range(0, len(y), ROWS_PER_BATCH):
        batch = slice(start, start + ROWS_PER_BATCH)
        posterior = Posterior(prior, len(y[batch]))
        for step_x, step_y in zip(x[batch, :, 0].T, y[batch].T, strict=True):
            unique_x, inverse = np.unique(step_x, return_inverse=True)
            posterior.update(step_x, step_y, prior.at(unique_x)[inverse])
        means.append(posterior.mean())
    return np.concatenate(means)


class Spacing(NamedTuple):
    """These three parameters define a fixed design for any number of points."""

    bend: float  # It blends even spacing, at 0, with Chebyshev's extrema, at 1.
    shift: float  # The inner points move by this many spacings, off a pole at 0 and off symmetry.
    reach: float  # The design spans this fraction of the range.

    def design(
        self, measure: Measure, rows: int, points: int, limit: float, seed: int
    ) -> np.ndarray:
        """Return x, (rows, points, 1), which is the same for every row."""
        steps = np.arange(points, dtype=float)
        steps[1:-1] += self.shift
        even = 2 * steps / (points - 1) - 1
        x = (1 - self.bend) * even + self.bend * np.sin(np.pi / 2 * even)
        return np.tile(limit * self.reach * x, (rows, 1))[..., None]


# The arm `best_fixed` chooses among these.
SPACINGS = [
    *(Spacing(bend, shift, reach=1) for bend in (0, 0.5, 1) for shift in (0, 0.25)),
    *(Spacing(bend=0, shift=0, reach=reach) for reach in (0.9, 0.8)),
]


def rank_spacings(score: Callable[[Design], pd.DataFrame]) -> pd.DataFrame:
    """Return each spacing's mean `r2` at each number of `points`, with the best first.

    `score` evaluates a design, and returns those two columns for each validation case.
    """
    cases = pd.concat(score(spacing.design).assign(**spacing._asdict()) for spacing in SPACINGS)
    means = cases.groupby(["points", *Spacing._fields], as_index=False)[["r2"]].mean()
    return means.sort_values(["points", "r2"], ascending=[True, False])


def best_fixed(ranking: pd.DataFrame) -> Design:
    """Return the design that uses the best spacing in `ranking` for each number of points."""
    best = ranking.loc[ranking.groupby("points")["r2"].idxmax()].set_index("points")

    def choose(measure: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        spacing = Spacing(**{field: best[field][points] for field in Spacing._fields})
        return spacing.design(measure, rows, points, limit, seed)

    return choose
