"""This module defines experimental designs, which choose where functions are measured.

A fixed design chooses every x before it sees any y. An adaptive design, such as a query network,
may use the responses so far. `run_experiment` runs either kind on many functions at once, and lets
it observe them only through noisy measurements.

To add a fixed design, write a function here and decorate it with `@design`. Each such function has
a digest of its own (see `pipeline.digest`), so adding or editing one reruns only its own jobs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from askfit.expr.program import Functions
from askfit.seeds import derangement, random_stream

SPREAD_POINTS = 100  # The number is even, so that the grid misses the common pole at zero.
MIN_SEPARATION = 0.02  # Two x that are closer than this do not count as distinct.

# This maps x, (rows, points, 1), to the measured y, (rows, points). Each row is one function.
Measure = Callable[[np.ndarray], np.ndarray]
# This maps (measure, rows, points, limit, seed) to x, (rows, points, 1), with |x| <= limit.
Design = Callable[[Measure, int, int, float, int], np.ndarray]
# This maps (rng, rows, points, limit) to x, (rows, points), with |x| <= limit.
FixedDesign = Callable[[np.random.Generator, int, int, float], np.ndarray]

DESIGNS: dict[str, FixedDesign] = {}


def design(function: FixedDesign) -> FixedDesign:
    """Register a fixed design, which makes its name valid in the config's `quosr.designs`."""
    DESIGNS[function.__name__] = function
    return function


# The random designs draw point by point, so that a smaller budget gets a prefix of a larger one.
@design
def uniform(rng: np.random.Generator, rows: int, points: int, limit: float) -> np.ndarray:
    """Draw each x uniformly from the whole range."""
    return rng.uniform(-limit, limit, (points, rows)).T


@design
def normal(rng: np.random.Generator, rows: int, points: int, limit: float) -> np.ndarray:
    """Draw each x from the standard normal distribution, and clip it to the range."""
    return rng.standard_normal((points, rows)).T.clip(-limit, limit)


@design
def grid(rng: np.random.Generator, rows: int, points: int, limit: float) -> np.ndarray:
    """Return evenly spaced points that include both ends of the range."""
    return np.tile(limit * _even_steps(points), (rows, 1))


@design
def chebyshev(rng: np.random.Generator, rows: int, points: int, limit: float) -> np.ndarray:
    """Return the extrema of a Chebyshev polynomial, which include both ends of the range."""
    return np.tile(limit * np.sin(np.pi / 2 * _even_steps(points)), (rows, 1))


def _even_steps(points: int) -> np.ndarray:
    """Return evenly spaced points from -1 to 1.

    A middle point is exactly 0, so that a pole there gives infinity, which is masked, and not 1e16.
    """
    return (2 * np.arange(points) - (points - 1)) / (points - 1)


def fixed_design(name: str) -> Design:
    """Return the registered fixed design with this name, as a `Design`."""

    def choose(measure: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        return DESIGNS[name](random_stream(seed, name), rows, points, limit)[..., None]

    return choose


class Instrument:
    """An instrument measures functions with additive noise, and counts the measurements.

    The noise of the k-th measurement is fixed in advance, so every design gets the same noise.
    """

    def __init__(self, functions: Functions, x_limit: float, noise: np.ndarray) -> None:
        """Take the `noise`, (rows, max points), in units of each function's `spread`."""
        self._functions, self._measured = functions, 0
        self._noise = noise * spread(functions, x_limit)[:, None] if noise.any() else noise

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Measure the next points, x of shape (rows, points, 1), and return y, (rows, points)."""
        noise = self._noise[:, self._measured : self._measured + x.shape[1]]
        self._measured += x.shape[1]
        return self._functions(x) + noise


def run_experiment(
    design: Design,
    functions: Functions,
    points: int,
    x_limit: float,
    seed: int,
    noise: float = 0.0,
    shuffled_responses: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Measure each function under a design, and return x, (rows, points, 1), and y, (rows, points).

    `noise` is the standard deviation of the Gaussian noise, as a fraction of the function's spread.

    `shuffled_responses` runs the shuffled-response control: the design observes another row's
    function while it chooses x, but the returned y still come from the row's true function. A
    design that scores as well under this control gains nothing by adapting.
    """
    rows = len(functions)
    draws = noise * random_stream(seed, "noise").standard_normal((points, rows)).T
    observed = functions[derangement(rows, seed, "misled")] if shuffled_responses else functions
    x = design(Instrument(observed, x_limit, draws), rows, points, x_limit, seed)
    return x, Instrument(functions, x_limit, draws)(x)


@np.errstate(all="ignore")
def spread(functions: Functions, x_limit: float) -> np.ndarray:
    """Return each function's standard deviation within plus or minus `x_limit`, (functions,).

    It is taken over the finite values on an even grid, and is 0 where it cannot be computed.
    """
    y = functions(np.linspace(-x_limit, x_limit, SPREAD_POINTS)[:, None])
    return np.nan_to_num(np.ma.masked_invalid(y).std(axis=1).filled(0), posinf=0)


def distinct_x(x: np.ndarray) -> np.ndarray:
    """Count the most points in each row of x, (rows, points), that are `MIN_SEPARATION` apart.

    A low count shows that a design has collapsed onto a few x.
    """
    count, last_counted = np.zeros(len(x), int), np.full(len(x), -np.inf)
    for column in np.sort(x, axis=1).T:
        is_distinct = column - last_counted >= MIN_SEPARATION
        count += is_distinct
        last_counted = np.where(is_distinct, column, last_counted)
    return count


def checked_points(returned: Any, n: int, bounds: np.ndarray) -> np.ndarray:
    """Return a design's answer as (n, variables), or raise a ValueError that says what is wrong.

    `bounds` is (variables, 2). With one variable, the answer may also have the shape (n,).
    """
    points, shape = np.asarray(returned, np.float64), (n, len(bounds))
    if points.shape != shape and (points.shape != (n,) or len(bounds) > 1):
        raise ValueError(f"the design returned shape {points.shape}, and not {shape}")
    for column, (low, high) in zip(points.reshape(shape).T, bounds, strict=True):
        if not (is_inside := (low <= column) & (column <= high)).all():
            raise ValueError(f"the point {column[~is_inside][0]} is outside [{low:g}, {high:g}]")
    return points.reshape(shape)
