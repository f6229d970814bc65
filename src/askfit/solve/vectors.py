"""Arithmetic on vectors, in place, for compiled code. NumPy's own would allocate."""

import numpy as np

from askfit.compiling import inner, inner_sum


@inner_sum
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """The inner product of two vectors of one length."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@inner_sum
def dots(vector: np.ndarray, matrix: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """found[i] = vector @ matrix[rows[i]]. Four at a time read the vector only once."""
    last = len(rows) - 1
    for i in range(0, len(rows), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        first, second, third = matrix[rows[i]], matrix[rows[j]], matrix[rows[k]]
        fourth, a, b, c, d = matrix[rows[m]], 0.0, 0.0, 0.0, 0.0
        for p in range(len(vector)):
            a, b = a + vector[p] * first[p], b + vector[p] * second[p]
            c, d = c + vector[p] * third[p], d + vector[p] * fourth[p]
        found[i], found[j], found[k], found[m] = a, b, c, d


@inner_sum
def magnitude(vector: np.ndarray) -> float:
    """The sum of absolute values, which does not overflow where the squares would."""
    total = 0.0
    for i in range(len(vector)):
        total += abs(vector[i])
    return total


@inner
def fill(vector: np.ndarray, value: float) -> None:
    """vector[:] = value"""
    for i in range(len(vector)):
        vector[i] = value


@inner
def scale(vector: np.ndarray, by: float) -> None:
    """vector *= by"""
    for i in range(len(vector)):
        vector[i] *= by


@inner
def subtract(vector: np.ndarray, times: float, direction: np.ndarray) -> None:
    """vector -= times * direction"""
    for i in range(len(vector)):
        vector[i] -= times * direction[i]


@inner
def remove_component(vector: np.ndarray, direction: np.ndarray) -> float:
    """Take out of `vector` what lies along a unit `direction`, and return how much that was."""
    along = dot(direction, vector)
    subtract(vector, along, direction)
    return along
