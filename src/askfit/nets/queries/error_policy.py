"""A query policy for several variables, which measures where it expects a regressor to err most.

The regressor is a Gaussian process with a trend and a smooth curve in each variable, fitted to the
logarithm of y. Its own variance ignores y. A small network corrects that variance in view of the
fit, for example toward a variable whose curve bends. The network treats all variables alike and
pools over them, so one set of weights serves any number of them.

All positions are fractions of a range, from 0 to 1. `askfit.studies.online.policy` trains it.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from torch import Tensor, nn

from askfit.nets.layers import mlp
from askfit.nets.queries.policies import SavedPolicy
from askfit.seeds import random_stream

LEVELS = 13  # A candidate point has one of so many evenly spaced values in each variable.
GRID = np.linspace(0, 1, LEVELS)
MAX_CANDIDATES = 256
MAX_POINTS = 400  # In a long batch, the process is fitted to the latest so many points.
END_MARGIN = 3  # Levels are drawn from so far beyond each end and clipped, which favours the ends.
# These are the variances of the trend, of the interactions and of the noise, over that of a curve.
# They repeat those of `design.variance`, because the shipped weights were trained with these.
TREND, INTERACTIONS, NOISE = 9.0, 0.05, 1e-3
CURVE_LENGTH, INTERACTION_LENGTH = 0.4, 0.8
LEVEL_FEATURES, CANDIDATE_FEATURES = 6, 6


class Prediction(NamedTuple):
    """A prediction has one value of each kind for each candidate, in shape (sets, candidates)."""

    logits: Tensor  # They estimate the logarithm of the squared error of `means`, up to a constant.
    means: np.ndarray  # These are the Gaussian process's predictions of the response.


@cache
def candidate_levels(variables: int) -> np.ndarray:
    """Return each candidate's level in each variable, (candidates, variables)."""
    if LEVELS**variables <= MAX_CANDIDATES:
        return np.array(list(product(range(LEVELS), repeat=variables)))
    shape = MAX_CANDIDATES, variables
    levels = random_stream("levels").integers(-END_MARGIN, LEVELS + END_MARGIN, shape)
    return np.unique(levels.clip(0, LEVELS - 1), axis=0)


def candidate_positions(variables: int) -> np.ndarray:
    """Return the points among which the policy chooses, (candidates, variables)."""
    return GRID[candidate_levels(variables)]


@cache
def _level_indicators(variables: int) -> Tensor:
    """Return the candidates' levels in a one-hot code, (candidates, variables * LEVELS)."""
    return torch.eye(LEVELS)[torch.from_numpy(candidate_levels(variables))].flatten(1)


class ErrorPolicy(SavedPolicy):
    """This policy gives each candidate a logit. Untrained, it is the logarithm of the variance."""

    kind = "error_policy"

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.shape = {"hidden": hidden}
        self.read_level = mlp(LEVEL_FEATURES, hidden, hidden)
        self.read_candidate = nn.Linear(CANDIDATE_FEATURES, hidden)
        self.correction = nn.Sequential(nn.ReLU(), mlp(hidden, hidden), nn.ReLU(), mlp(hidden, 1))
        for parameter in self.correction[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: np.ndarray, responses: np.ndarray) -> Prediction:
        """Score the candidates from x, (sets, points, variables), and responses, (sets, points).

        There must be at least one point.
        """
        fit, variables = _fit_process(x, responses), x.shape[2]
        by_level = self.read_level(torch.from_numpy(fit.level_features)).flatten(1, 2)
        hidden = _level_indicators(variables) @ by_level  # This sums over a candidate's levels.
        hidden = hidden + self.read_candidate(torch.from_numpy(fit.candidate_features))
        logits = torch.from_numpy(fit.log_variances) + self.correction(hidden)[..., 0]
        return Prediction(logits, fit.means)

    @torch.no_grad()
    def next_points(self, x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        """Return the next `count` points, (count, variables), given x (rows, variables) and y.

        The process's prediction stands in for a response that is pending, or NaN because the
        measurement failed. A candidate is repeated only after all the others have been used.
        """
        positions, is_finite = candidate_positions(x.shape[1]), np.isfinite(y)
        distances = cdist(x, positions, "chebyshev")
        times_used = (distances < 0.5 / LEVELS).sum(axis=0)
        pending, chosen = list(distances[~is_finite].argmin(axis=1)), list[int]()
        x, responses = x[is_finite].clip(-1, 2), as_responses(y[is_finite])
        while len(chosen) < count:
            logits, means = -positions.sum(axis=1), np.zeros(len(positions))  # A corner is first.
            if len(x):
                prediction = self(x[None], responses[None])
                logits, means = prediction.logits[0].numpy(), prediction.means[0]
            if not pending:
                chosen.append(best := int(np.lexsort((-logits, times_used))[0]))
                times_used[best] += 1
                pending = [best]
            x, responses = np.vstack([x, positions[pending]]), np.append(responses, means[pending])
            x, responses, pending = x[-MAX_POINTS:], responses[-MAX_POINTS:], []
        return positions[chosen]


def as_responses(y: np.ndarray) -> np.ndarray:
    """Return what the process is fitted to: log|y| if y has one sign, and otherwise y, scaled."""
    if (y > 0).all() or (y < 0).all():
        return np.log(np.abs(y))
    return y / (np.abs(y).max() or 1)


class _Fit(NamedTuple):
    """This is the Gaussian process at the candidates, and what the network is told about it."""

    means: np.ndarray  # (sets, candidates)
    log_variances: np.ndarray  # (sets, candidates)
    level_features: np.ndarray  # (sets, variables, LEVELS, LEVEL_FEATURES)
    candidate_features: np.ndarray  # (sets, candidates, CANDIDATE_FEATURES)


def _fit_process(x: np.ndarray, responses: np.ndarray) -> _Fit:
    """Fit the process to each set. It needs no gradient, and NumPy is faster on so small arrays."""
    (_, points, variables), levels = x.shape, candidate_levels(x.shape[2])
    offset, scale = responses.mean(1, keepdims=True), responses.std(1, keepdims=True) + 1e-9
    standardised, columns = ((responses - offset) / scale)[..., None], x.mT[:, :, None]
    additive, interactions = _kernels(columns.mT, columns)
    kernel = TREND + additive.sum(axis=1) + INTERACTIONS * interactions.prod(axis=1)
    precision = np.linalg.inv(kernel + NOISE * np.eye(points))
    weights = precision @ standardised

    # These are (sets, variables, LEVELS, points). Indexing by `each` gathers them for candidates.
    additive, interactions = _kernels(GRID[:, None], columns)
    each = slice(None), np.arange(variables)[:, None], levels.T
    joint = INTERACTIONS * interactions[each].prod(axis=1)
    cross = TREND + additive[each].sum(axis=1) + joint
    prior = TREND * (1 + ((GRID[levels] - 0.5) ** 2).sum(axis=1)) + variables + INTERACTIONS
    log_variances = np.log(prior - np.vecdot(cross @ precision, cross) + NOISE)
    means = (cross @ weights)[..., 0]

    effects = (additive @ weights[:, None])[..., 0]  # (sets, variables, LEVELS)
    bends = _log_size(LEVELS * np.diff(effects, n=2))[..., [0, *range(LEVELS - 2), -1]]
    nearest = np.abs(GRID[:, None] - columns).min(axis=3)
    by_level = [GRID, np.abs(GRID - 0.5), 4 * nearest, bends, bends.mean(2, keepdims=True)]
    by_level += [effects - effects.mean(2, keepdims=True)]
    by_candidate = [log_variances / 4, means.clip(-4, 4), _log_size((joint @ weights)[..., 0])]
    by_candidate += [_log_size(standardised.mT @ weights / points)[..., 0], _log_size(scale)]
    by_candidate += [min(variables / points, 1)]
    features = _stacked(by_level, effects.shape), _stacked(by_candidate, means.shape)
    return _Fit(offset + scale * means, log_variances, *features)


def _kernels(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one variable's trend plus its curve, and its factor of the interactions."""
    squares = (first - second) ** 2 / -2
    additive = TREND * (first - 0.5) * (second - 0.5) + np.exp(squares / CURVE_LENGTH**2)
    return additive, np.exp(squares / INTERACTION_LENGTH**2)


def _log_size(values: np.ndarray) -> np.ndarray:
    """Return the logarithm of the values' size, bounded below and scaled to suit a network."""
    return np.log(np.abs(values) + 0.01) / 2


def _stacked(features: Sequence[ArrayLike], shape: tuple[int, ...]) -> np.ndarray:
    """Broadcast the features to this shape, and stack them along a last axis."""
    stacked = np.empty((*shape, len(features)), np.float32)
    for index, feature in enumerate(features):
        stacked[..., index] = feature
    return stacked
