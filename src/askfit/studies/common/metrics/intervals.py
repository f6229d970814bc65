"""95% bootstrap intervals that resample both seeds and equations."""

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from askfit.seeds import random_stream

RESAMPLES = 2000
CELLS_AT_ONCE = 100_000  # resamples times values, which then fit in the CPU's cache

Statistic = Literal["mean", "median"]


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def estimate(values: np.ndarray, statistic: Statistic = "mean") -> Estimate:
    """values: (seeds, equations, samples). An equation's samples are resampled together."""
    value = values.mean() if statistic == "mean" else np.median(values)
    return _bounded(value, _resampled(values, statistic, "first"))


def difference(first: np.ndarray, second: np.ndarray, same_seeds: bool = False) -> Estimate:
    """The difference of two means over the same equations.

    With `same_seeds`, seed k of one side shares its random draws with seed k of the other, so the
    two are resampled together. Both sides must then have the same seeds.
    """
    if first.shape[1:] != second.shape[1:] or (same_seeds and len(first) != len(second)):
        raise ValueError(f"Cannot pair {first.shape} with {second.shape}")
    side = "first" if same_seeds else "second"
    draws = _resampled(first, "mean", "first") - _resampled(second, "mean", side)
    return _bounded(first.mean() - second.mean(), draws)


def _resampled(values: np.ndarray, statistic: Statistic, side: str) -> np.ndarray:
    n_seeds, n_equations, n_samples = values.shape
    seeds, equations = _counts(n_seeds, side), _counts(n_equations, "equations")
    if statistic == "mean":
        return ((seeds @ values.mean(axis=2)) * equations).sum(axis=1) / (n_seeds * n_equations)
    order = np.argsort(values, axis=None)
    seed, equation, _ = np.unravel_index(order, (n_seeds, n_equations, n_samples))
    middle, at_once = [], max(CELLS_AT_ONCE // values.size, 1)
    for first in range(0, RESAMPLES, at_once):
        some = slice(first, first + at_once)
        ranks = np.cumsum(seeds[some, seed] * equations[some, equation], axis=1)
        halves = [(2 * ranks < size).sum(axis=1) for size in (values.size, values.size + 1)]
        middle.append(np.stack(halves, axis=1))
    return values.ravel()[order][np.concatenate(middle)].mean(axis=1)


@lru_cache(maxsize=32)
def _counts(items: int, name: str) -> np.ndarray:
    """(resamples, items): how often each item is drawn. The same name gives the same draws."""
    return random_stream("bootstrap", name).multinomial(items, np.ones(items) / items, RESAMPLES)


def _bounded(value: float, draws: np.ndarray) -> Estimate:
    # Without interpolation, an infinite draw gives an infinite bound rather than NaN.
    low, high = np.quantile(draws, [0.025, 0.975], method="inverted_cdf")
    return Estimate(float(value), float(low), float(high))
