"""This module chooses where to measure next by query by committee.

The committee is a set of formulas that fit the data so far: the best candidates of a short search,
or the user's own. A point is valuable where their predictions disagree, because it then tells which
is right. A batch is chosen greedily, and its points are kept apart from each other.

While there are too few points to compare formulas, they are spread over the range instead. In
several variables, a Gaussian process does that spreading, and also keeps the later points apart.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.design.box import Box
from askfit.design.variance import PosteriorVariance
from askfit.expr.program import evaluate_with_jacobian
from askfit.fit.fitting import search
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.solve.covariance import Covariance

UNIVARIATE_EFFORT, MULTIVARIATE_EFFORT = 0.4, 0.2  # The committee's search gets this effort.
COMMITTEE_SIZE = 16
TEMPERATURE = 2.0  # It flattens the members' weights, which are overconfident on a few points.
MAX_ROWS = 2000  # A member's uncertainty is estimated from a sample of this many rows.
MIN_CANDIDATES = 241  # The number is odd, so that the middle of a range is a candidate point.
MIN_REPORTED_WEIGHT = 0.02  # A member under this fraction of the best's weight is not reported.
MAX_DISTANCE = 0.25  # A candidate gains nothing from a larger `Box.distances`.

# It takes X, and returns a formula's values, (points,), and its Jacobian, (points, constants).
Evaluator = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Suggestions(NamedTuple):
    """These are the points to measure, the most useful first, and the curves behind the choice."""

    X: np.ndarray  # (points, variables)
    reasons: list[str]  # Each point has a clause that says why it was chosen.
    grid: np.ndarray = np.empty((0, 1))  # (candidates, variables) the points that were considered
    curves: np.ndarray = np.empty((0, 0))  # (formulas, candidates) the predictions there
    errors: str = "equal"  # the error model that was assumed
    outliers: Dataset | None = None  # the rows that were excluded


def min_points(variables: int) -> int:
    """Return the number of distinct points that a committee needs. Any formula would fit fewer."""
    return 2 * variables + 2


def fill_space(box: Box, taken: np.ndarray, count: int, failures: int = 0) -> Suggestions:
    """Return `count` points that cover what those in `taken` have left of the box.

    In several variables, they avoid the last `failures` points of `taken`, which gave no y.
    """
    reasons = ["there are too few points to compare formulas, so this covers the range"] * count
    if not len(taken) and len(box.ranges) == 1 and not box.ranges[0].settings:
        return Suggestions(box.candidates(count), reasons)
    box = box.compressed()
    grid = _candidate_grid(box, count)
    if len(box.ranges) > 1:
        return Suggestions(
            grid[PosteriorVariance(box, grid, taken, failures).choose(count)], reasons
        )
    for _ in range(count):
        taken = np.vstack([taken, grid[box.distances(grid, taken).argmax()]])
    return Suggestions(taken[-count:], reasons)


@np.errstate(all="ignore")
def query_by_committee(
    data: Dataset, box: Box, taken: np.ndarray, count: int, options: Options
) -> Suggestions:
    """Search for formulas that fit `data`, and return the `count` points that best test them.

    `taken` is (rows, variables), and holds the points of `data` and then those that gave no y.
    A candidate's score is the information that it would give about which member is right and about
    the members' constants, times how far it is from the points taken. In several variables, the
    measure of that is the standard deviation of a Gaussian process.
    """
    failures = len(taken) - len(data)
    if data.distinct < min_points(data.variables):
        return fill_space(box, taken, count, failures)
    effort = UNIVARIATE_EFFORT if data.variables == 1 else MULTIVARIATE_EFFORT
    selection, box = search(data, replace(options, effort=effort)), box.compressed()
    ranked, grid = selection.found[:COMMITTEE_SIZE], _candidate_grid(box, count)
    sample = selection.data[selection.kept].thinned(MAX_ROWS)
    members = [_Member(candidate.at, candidate.n_free, sample, grid) for candidate in ranked]
    weights = np.exp((ranked[0].nats - np.array([one.nats for one in ranked])) / TEMPERATURE)
    weights = weights / weights.sum()
    curves, sds = np.array([m.curve for m in members]), np.array([m.noise_sd for m in members])
    disagreement = _disagreement(curves, weights, sds, sample.noise.y_spread)
    # Distances in angle allow points to crowd at the ends, so a batch has a plain repulsion too.
    reasons, fractions, repulsion = [], box.shares(grid), np.ones(len(grid))
    process = PosteriorVariance(box, grid, taken, failures) if data.variables > 1 else None
    for _ in range(count):
        nats = disagreement + weights @ np.array([m.information_gain() for m in members]) + 1e-9
        if process:
            distances = np.sqrt(process.scores.clip(1e-30))
        else:
            distances = box.distances(grid, taken).clip(1e-6, MAX_DISTANCE)
        best = int((nats * distances * repulsion).argmax())
        repulsion *= _separation(fractions, best, count) ** 2
        if not repulsion.any():  # Every setting has been chosen once, so they may be repeated.
            repulsion += 1
        taken = np.vstack([taken, grid[best]])
        reasons.append(_reason(curves[:, best], weights, sds[0, best]))
        for member in members:
            member.condition_on(best)
        if process:
            process.condition_on(best)
    reported = curves[weights > MIN_REPORTED_WEIGHT * weights[0]]
    outliers = selection.data[~selection.kept]
    return Suggestions(taken[-count:], reasons, grid, reported, sample.noise.kind, outliers)


@np.errstate(all="ignore")
def discriminating_design(models: Sequence[Model], box: Box, count: int) -> Suggestions:
    """Return the `count` points that best tell the user's fitted formulas apart.

    Their differences are measured against the noise, and against what refitting could make up.
    """
    grid, noise, members = _candidate_grid(box, count), models[0].data.noise, []
    for model in models:
        evaluator = partial(evaluate_with_jacobian, model.template, constants=model.values)
        members.append(_Member(evaluator, len(model.data) - model.dof, model.data, grid))
    curves, weights = np.array([m.curve for m in members]), np.full(len(models), 1 / len(models))
    noise_sd = np.min([m.noise_sd for m in members], axis=0)  # A wrong formula overstates it.
    chosen, fractions, repulsion = [], box.shares(grid), np.ones(len(grid))
    for _ in range(count):
        # The noise is inflated where a member's constants leave its curve uncertain.
        sds = noise_sd * np.array([np.exp(m.information_gain()) for m in members]) ** 0.5
        scores = np.expm1(2 * _disagreement(curves, weights, sds, 10 * noise.y_spread))
        chosen.append(best := int((scores * repulsion).argmax()))
        repulsion *= 0.1 + 0.9 * _separation(fractions, best, count)  # Replicates stay possible.
        for member in members:
            member.condition_on(best)
    reasons = [f"the formulas differ here, {_describe_range(curves[:, i])}" for i in chosen]
    return Suggestions(grid[chosen], reasons, grid, curves, noise.kind)


class _Member:
    """A member of the committee is one formula, linearised at the candidate points in `grid`."""

    def __init__(self, at: Evaluator, n_constants: int, data: Dataset, grid: np.ndarray) -> None:
        noise, (y, jacobian), (fitted, data_jacobian) = data.noise, at(grid), at(data.X)
        rss = float(np.sum(((fitted - data.y) * noise.weights) ** 2))
        variance = noise.variance(rss, n_constants)
        self.curve = np.where(np.isfinite(y), y, np.nan)  # (candidates,)
        self.noise_sd = noise.scatter(variance).at(np.nan_to_num(self.curve), grid)
        self._max_variance = (noise.y_spread / self.noise_sd) ** 2
        covariance = Covariance.of(data_jacobian.T * noise.weights / math.sqrt(variance))
        # A row's squared length is the curve's variance at that candidate, over the noise's.
        self._factor = (jacobian / self.noise_sd[:, None]).clip(-1e100, 1e100) @ covariance.factor

    def information_gain(self) -> np.ndarray:
        """Return the nats, (candidates,), that a measurement would give about the constants."""
        return np.log1p(np.minimum((self._factor**2).sum(axis=1), self._max_variance)) / 2

    def condition_on(self, candidate: int) -> None:
        """Shrink the constants' covariance as a measurement at this candidate would."""
        row = self._factor[candidate]
        if (size := row @ row) > 0:  # This is the rank-one update of a covariance's square root.
            self._factor -= np.outer(self._factor @ row, row) * (1 - (1 + size) ** -0.5) / size


def _candidate_grid(box: Box, count: int) -> np.ndarray:
    """Return enough candidate points, (candidates, variables), to choose `count` from."""
    return box.candidates(max(MIN_CANDIDATES, 4 * count + 1))


def _separation(fractions: np.ndarray, chosen: int, count: int) -> np.ndarray:
    """Return factors that rise from 0 at a chosen point to 1 at half the spacing of a batch."""
    return (2 * count * np.linalg.norm(fractions - fractions[chosen], axis=1)).clip(0, 1)


def _disagreement(
    curves: np.ndarray, weights: np.ndarray, sds: np.ndarray, max_difference: float
) -> np.ndarray:
    """Return roughly the nats, (candidates,), that a point would give about which member is right.

    `curves` and `sds` are (members, candidates). Differences are capped, or else poles would
    attract every query.
    """
    differences = np.fmin(np.abs(curves[:, None] - curves), max_difference)
    nats = np.log1p((differences / np.hypot(sds[:, None], sds)) ** 2) / 2
    return np.einsum("i,j,ijn->n", weights, weights, np.nan_to_num(nats))


def _reason(predicted: np.ndarray, weights: np.ndarray, noise_sd: float) -> str:
    """Return a clause on why a point was chosen, from the members' predictions there."""
    is_finite = np.isfinite(predicted)
    if not is_finite.any():
        return "the formulas that fit so far have no value here"
    values, masses = predicted[is_finite], weights[is_finite] + 1e-300
    low, high = np.quantile(values, [0.1, 0.9], weights=masses, method="inverted_cdf")
    tolerance = 2 * noise_sd + 1e-9 * abs(high)
    if high - low <= tolerance:
        if np.ptp(predicted[weights > MIN_REPORTED_WEIGHT * weights[0]]) <= tolerance:
            return "the formulas that fit agree here, so a point tests them and refines them"
        return "a less likely formula also fits, and differs from the others here"
    return f"the likeliest formulas disagree here, {_describe_range(np.array([low, high]))}"


def _describe_range(values: np.ndarray) -> str:
    """Return "from LOW to HIGH", with enough digits for the two to differ."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    digits = 3 + int(math.log10(max(abs(high) / (high - low), 1))) if high > low else 6
    return f"from {low:.{digits}g} to {high:.{digits}g}"
