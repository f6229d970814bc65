"""Vector operations for compiled code, like level 1 of BLAS.

NumPy's operations would allocate temporary arrays, and are slow to compile. These work in place on
one-dimensional arrays, check no lengths, and cannot be called from Python.
"""

import numpy as np

from askfit.compiling import inner, inner_sum


@inner_sum
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Return the inner product of two vectors of equal length."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@inner_sum
def dots(vector: np.ndarray, matrix: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Set `out[i]` to the inner product of `vector` and `matrix[rows[i]]`, for every i.

    Four products are computed in each pass over `vector`, so that it is read less often. If fewer
    than four remain, the last one is repeated.
    """
    last = len(rows) - 1
    for i in range(0, len(rows), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        first, second = matrix[rows[i]], matrix[rows[j]]
        third, fourth = matrix[rows[k]], matrix[rows[m]]
        a, b, c, d = 0.0, 0.0, 0.0, 0.0
        for p in range(len(vector)):
            a, b = a + vector[p] * first[p], b + vector[p] * second[p]
            c, d = c + vector[p] * third[p], d + vector[p] * fourth[p]
        out[i], out[j], out[k], out[m] = a, b, c, d


@inner_sum
def l1_norm(vector: np.ndarray) -> float:
    """Return the L1 norm, which does not overflow where a sum of squares would."""
    total = 0.0
    for i in range(len(vector)):
        total += abs(vector[i])
    return total


@inner
def fill(vector: np.ndarray, value: float) -> None:
    """Set every element of `vector` to `value`."""
    for i in range(len(vector)):
        vector[i] = value


@inner
def assign(vector: np.ndarray, source: np.ndarray) -> None:
    """Copy `source` into `vector`."""
    for i in range(len(vector)):
        vector[i] = source[i]


@inner
def multiply(vector: np.ndarray, factors: np.ndarray) -> None:
    """Multiply `vector` by `factors` in place, element by element."""
    for i in range(len(vector)):
        vector[i] *= factors[i]


@inner
def scale(vector: np.ndarray, factor: float) -> None:
    """Multiply `vector` by `factor` in place."""
    for i in range(len(vector)):
        vector[i] *= factor


@inner
def subtract(vector: np.ndarray, factor: float, direction: np.ndarray) -> None:
    """Subtract `factor * direction` from `vector` in place."""
    for i in range(len(vector)):
        vector[i] -= factor * direction[i]


@inner
def remove_component(vector: np.ndarray, direction: np.ndarray) -> float:
    """Make `vector` orthogonal to the unit vector `direction`, as in a step of Gram-Schmidt.

    Returns the signed length of the component that was removed.
    """
    component = dot(direction, vector)
    subtract(vector, component, direction)
    return component
