"""Designs that choose every x before seeing any y. Each returns x as (rows, points).

Measuring functions under a design, which learns of them only through noisy answers.

How well a set of points covers its range.
"""

from collections.abc import Callable

import numpy as np

from askfit.expr.program import Functions
from askfit.seeds import derangement, random_stream

FixedDesign = Callable[[np.random.Generator, int, int, float], np.ndarray]

DESIGNS: dict[str, FixedDesign] = {}


def design(function: FixedDesign) -> FixedDesign:
    """Makes the function's name valid in `quosr.designs`."""
    DESIGNS[function.__name__] = function
    return function


# Random designs draw point by point, so that a smaller budget gets the start of a larger one.
@design
def uniform(rng: np.random.Generator, rows: int, points: int, limit: float) -> np.ndarray:
    """Independent draws from the whole range."""
    return rng.uniform(-limit, limit, (points, rows)).T


@design
def normal(rng: np.random.Generator, rows: int, points: int, limit: float) -> np.ndarray:
    """Standard normal draws, clipped to the range."""
    return rng.standard_normal((points, rows)).T.clip(-limit, limit)


@design
def grid(rng: np.random.Generator, rows: int, points: int, limit: float) -> np.ndarray:
    """Even steps, with both ends."""
    return np.tile(limit * _even_steps(points), (rows, 1))


@design
def chebyshev(rng: np.random.Generator, rows: int, points: int, limit: float) -> np.ndarray:
    """The extrema, which include both ends."""
    return np.tile(limit * np.sin(np.pi / 2 * _even_steps(points)), (rows, 1))


def _even_steps(points: int) -> np.ndarray:
    """From -1 to 1, with a middle of exactly 0: a pole there is masked, not answered with 1e16."""
    return (2 * np.arange(points) - (points - 1)) / (points - 1)


SPREAD_POINTS = 100  # an even number, so that the grid misses the common pole at zero


class Instrument:
    """Noise is Gaussian, as a share of each function's standard deviation on a fixed grid.

    The noise of the k-th measurement depends only on the seed, so every design meets the same.
    """

    def __init__(self, functions: Functions, x_limit: float, noise: np.ndarray) -> None:
        """`noise`: (rows, most points), in units of the spread."""
        self._functions, self._used = functions, 0
        self._errors = noise * spread(functions, x_limit)[:, None] if noise.any() else noise

    def __call__(self, x: np.ndarray) -> np.ndarray:
        errors = self._errors[:, self._used : self._used + x.shape[1]]
        self._used += x.shape[1]
        return self._functions(x) + errors


Measure = Callable[[np.ndarray], np.ndarray]  # x (rows, points, 1) to y (rows, points)
Design = Callable[
    [Measure, int, int, float, int], np.ndarray
]  # (ask, rows, points, limit, seed) to x


def fixed_design(name: str) -> Design:
    """The function of `designs.py` with this name, as a design that never asks."""

    def choose(ask: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        return DESIGNS[name](random_stream(seed, name), rows, points, limit)[..., None]

    return choose


def run_experiment(
    design: Design,
    functions: Functions,
    points: int,
    x_limit: float,
    seed: int,
    noise: float = 0.0,
    misled: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """x and y. A `misled` design hears another row's answers, but y is still the row's own."""
    rows = len(functions)
    errors = noise * random_stream(seed, "noise").standard_normal((points, rows)).T
    heard = functions[derangement(rows, seed, "misled")] if misled else functions
    x = design(Instrument(heard, x_limit, errors), rows, points, x_limit, seed)
    return x, Instrument(functions, x_limit, errors)(x)


@np.errstate(all="ignore")
def spread(functions: Functions, x_limit: float) -> np.ndarray:
    """(functions,) standard deviations over an even grid within plus or minus `x_limit`."""
    y = functions(np.linspace(-x_limit, x_limit, SPREAD_POINTS)[:, None])
    return np.nan_to_num(np.ma.masked_invalid(y).std(axis=1).filled(0), posinf=0)


SAME_X = 0.02


def distinct_x(x: np.ndarray) -> np.ndarray:
    """For each row of x: (rows, points), the most points that lie at least `SAME_X` apart."""
    count, last = np.zeros(len(x), int), np.full(len(x), -np.inf)
    for column in np.sort(x, axis=1).T:
        new = column - last >= SAME_X
        count += new
        last = np.where(new, column, last)
    return count
