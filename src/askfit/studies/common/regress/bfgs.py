"""BFGS compiled with the expression kernel. SciPy's would take seconds for one case's 320 runs."""

import numpy as np

from askfit.compiling import entry, inner
from askfit.expr.kernel import backward, forward
from askfit.expr.operators import CONST

MAX_STEPS = 100
MAX_SHRINKS = 20
STALLED = 1e-9  # a step that gains a smaller share of the error ends the descent


@entry
def minimise_from_starts(
    code: np.ndarray,
    operand: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    good_enough: float,
) -> tuple[np.ndarray, float]:
    """The constants with the least sum of squares, and that sum. x: (variables, points)."""
    size = starts.shape[1]
    value, slope = np.empty((len(code), len(y))), np.zeros((len(code), len(y)))
    leaves = np.flatnonzero(code == CONST)
    gradient, change = np.zeros(size), np.zeros(size)
    direction, trial = np.zeros(size), np.zeros(size)
    best, least = starts[0].copy(), np.inf
    for start in starts:
        constants, inverse, length = start.copy(), np.eye(size), 0.0
        error = _squared_error(code, operand, constants, x, y, value)
        for step in range(MAX_STEPS):
            if not good_enough < error < np.inf:
                break
            backward(code, operand, value, slope, ())
            for i in range(size):
                total = 0.0
                for p in range(len(y)):
                    total += 2 * slope[leaves[i], p] * (value[-1, p] - y[p])
                change[i], gradient[i] = total - gradient[i], total
            if step:
                _update_inverse(inverse, direction, length, change, trial)
            promised = -_multiply(inverse, gradient, direction)

            # Back off until the error falls enough. The first step is at most one unit long.
            length = 1.0 if step else min(1.0, 1 / np.sqrt(-promised))
            gain = 0.0
            for _ in range(MAX_SHRINKS):
                for i in range(size):
                    trial[i] = constants[i] - length * direction[i]
                tried = _squared_error(code, operand, trial, x, y, value)
                if tried < error + 1e-4 * length * promised:
                    gain, error = error - tried, tried
                    constants, trial = trial, constants
                    break
                length *= 0.3
            if gain <= STALLED * error:
                break
        if error < least:
            best, least = constants.copy(), error
        if least <= good_enough:
            break
    return best, least


@inner
def _squared_error(
    code: np.ndarray,
    operand: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    value: np.ndarray,
) -> float:
    forward(code, operand, constants, x, value, ())
    total = 0.0
    for p in range(len(y)):
        total += (y[p] - value[-1, p]) ** 2
    return total


@inner
def _multiply(matrix: np.ndarray, vector: np.ndarray, product: np.ndarray) -> float:
    """Fill `product` with Mv, and return v'Mv."""
    form = 0.0
    for i in range(len(vector)):
        product[i] = 0.0
        for j in range(len(vector)):
            product[i] += matrix[i, j] * vector[j]
        form += vector[i] * product[i]
    return form


@inner
def _update_inverse(
    inverse: np.ndarray,
    direction: np.ndarray,
    length: float,
    change: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """After a step of -length * direction, which moved the gradient by `change`."""
    curvature = 0.0
    for i in range(len(change)):
        curvature -= length * direction[i] * change[i]
    if curvature > 0:  # otherwise the update would not stay positive definite
        stretch = 1 + _multiply(inverse, change, scratch) / curvature
        for i in range(len(change)):
            for j in range(len(change)):
                first, second = -length * direction[i], -length * direction[j]
                crossed = scratch[i] * second + first * scratch[j]
                inverse[i, j] += (stretch * first * second - crossed) / curvature
