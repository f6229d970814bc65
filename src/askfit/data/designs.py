"""Designs that choose every x before seeing any y."""

from collections.abc import Callable

import numpy as np

Shape = tuple[int, int, int]  # rows, points, variables

SAME_X = 0.02


def uniform(rng: np.random.Generator, shape: Shape, limit: float) -> np.ndarray:
    return rng.uniform(-limit, limit, shape)


def normal(rng: np.random.Generator, shape: Shape, limit: float) -> np.ndarray:
    return rng.standard_normal(shape).clip(-limit, limit)


DESIGNS: dict[str, Callable[[np.random.Generator, Shape, float], np.ndarray]] = {
    "uniform": uniform,
    "normal": normal,
}


def distinct_x(x: np.ndarray) -> np.ndarray:
    """For each row of x: (rows, points), the most points that lie at least `SAME_X` apart."""
    count, last = np.zeros(len(x), int), np.full(len(x), -np.inf)
    for column in np.sort(x, axis=1).T:
        new = column - last >= SAME_X
        count += new
        last = np.where(new, column, last)
    return count
