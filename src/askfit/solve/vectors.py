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
