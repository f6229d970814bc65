"""Levenberg-Marquardt, compiled together with the expression kernel."""

import numpy as np
from numba import njit

from askfit.expr.kernel import SOURCE_DIGEST, backward, residual_sum, squared_error
from askfit.expr.operators import CONST

# The most evaluations, and the share of the error that a step must gain for a descent to go on.
SEARCH, POLISH = (100, 1e-6), (400, 1e-10)


@njit(cache=True, error_model="numpy")
def fit_from_starts(
    code: np.ndarray,
    operand: np.ndarray,
    linear: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    good_enough: float,
    polish: bool,
    source: str = SOURCE_DIGEST,
) -> tuple[np.ndarray, float]:
    """The best constants and their sum of squares. Stops at the first start that is good enough."""
    best, least = starts[0].copy(), np.inf
    for start in starts:
        constants, error = _descend(code, operand, linear, start, x, y, good_enough, SEARCH)
        if error < least:
            best, least = constants, error
        if least <= good_enough:
            break
    if polish and good_enough < least < np.inf:
        constants, error = _descend(code, operand, linear, best, x, y, good_enough, POLISH)
        if error < least:
            best, least = constants, error
    return best, least


@njit(error_model="numpy")
def _descend(
    code: np.ndarray,
    operand: np.ndarray,
    linear: np.ndarray,
    start: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    good_enough: float,
    patience: tuple[int, float],
) -> tuple[np.ndarray, float]:
    size = len(start)
    value, slope = np.empty((len(code), len(y))), np.zeros((len(code), len(y)))
    leaves = np.flatnonzero(code == CONST)  # in the order of the constants
    curvature, factor = np.empty((size, size)), np.empty((size, size))
    gradient, step, scale = np.empty(size), np.empty(size), np.zeros(size)
    constants, trial = start.copy(), start.copy()
    error = squared_error(code, operand, constants, x, y, value)
    if linear.any() and error < np.inf:
        # First solve for the linear constants alone, or the others would bend to make up for them.
        backward(code, operand, value, slope)
        _normal_equations(slope, leaves, value[-1], y, curvature, gradient)
        for i in range(size):
            scale[i] = (curvature[i, i] + 1e-30) * (1e-10 if linear[i] else 1e20)
        solve_damped(curvature, scale, 1.0, gradient, factor, step)
        scale[:] = 0
        if np.isfinite(step).all():
            constants += step
            error = squared_error(code, operand, constants, x, y, value)
    damping, growth, moved = 1e-2, 2.0, True
    for _ in range(patience[0]):
        if not good_enough < error < np.inf or damping > 1e12:
            break
        if moved:
            backward(code, operand, value, slope)
            _normal_equations(slope, leaves, value[-1], y, curvature, gradient)
            for i in range(size):
                # The largest curvature so far keeps a constant from running off a plateau.
                scale[i] = max(scale[i], curvature[i, i], 1e-30)
        solve_damped(curvature, scale, damping, gradient, factor, step)
        promised = 0.0
        for i in range(size):
            trial[i] = constants[i] + step[i]
            promised += step[i] * (gradient[i] + damping * scale[i] * step[i])
        gain = error - squared_error(code, operand, trial, x, y, value)
        moved = gain > 0  # false for NaN too
        if moved:
            constants, trial = trial, constants
            stalled = gain < patience[1] * error and damping < 1
            error = residual_sum(value[-1], y)
            if stalled:
                break
            damping = max(damping * max(0.1, 1 - (2 * gain / promised - 1) ** 3), 1e-15)
            growth = 2.0
        else:
            damping *= growth
            growth *= 2
    return constants, error


@njit(error_model="numpy", fastmath={"reassoc", "contract"})
def _normal_equations(
    slope: np.ndarray,
    leaves: np.ndarray,
    predicted: np.ndarray,
    y: np.ndarray,
    curvature: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Fill the lower triangle of J'J, and J'r."""
    for i, leaf in enumerate(leaves):
        total = 0.0
        for p in range(len(y)):
            total += slope[leaf, p] * (y[p] - predicted[p])
        gradient[i] = total
        for j in range(i + 1):
            total = 0.0
            for p in range(len(y)):
                total += slope[leaf, p] * slope[leaves[j], p]
            curvature[i, j] = total


@njit(error_model="numpy")
def solve_damped(
    curvature: np.ndarray,
    scale: np.ndarray,
    damping: float,
    gradient: np.ndarray,
    factor: np.ndarray,
    step: np.ndarray,
) -> None:
    """Cholesky by hand: LAPACK's call costs more than these few rows. Failure leaves NaN."""
    size = len(step)
    for i in range(size):
        for j in range(i + 1):
            total = curvature[i, j] + (damping * scale[i] if i == j else 0.0)
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = np.sqrt(total) if i == j else total / factor[j, j]
        total = gradient[i]
        for k in range(i):
            total -= factor[i, k] * step[k]
        step[i] = total / factor[i, i]
    for i in range(size - 1, -1, -1):
        total = step[i]
        for k in range(i + 1, size):
            total -= factor[k, i] * step[k]
        step[i] = total / factor[i, i]
