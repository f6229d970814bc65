"""Designs that choose every x before seeing any y. Each returns x as (rows, points)."""

from collections.abc import Callable

import numpy as np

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
