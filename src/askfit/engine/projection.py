"""Levenberg-Marquardt by variable projection (Golub and Pereyra; Kaufman's Jacobian).

Every trial solves for the linear constants exactly, so only the others need a start, and a
descent reaches the optimum from much farther away.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from askfit.expr import kernel
from askfit.expr.kernel import backward, forward
from askfit.expr.operators import ABS, CONST, DIV, LOG
from askfit.regress import marquardt
from askfit.regress.marquardt import solve_damped

SOURCE_DIGEST = hashlib.sha256(
    kernel.SOURCE_DIGEST.encode() + Path(marquardt.__file__).read_bytes()
).hexdigest()
SCOUTING = (12, 1e-2)
DEPENDENT = 1e-12  # a part with less than this share outside the earlier parts is left out

Program = tuple[np.ndarray, np.ndarray, np.ndarray]  # a `Separable`'s code, operand and parts
Data = tuple[np.ndarray, np.ndarray, np.ndarray]  # x (points, 1), y, and each residual's weight
Patience = tuple[int, float]  # the most steps, and the share of the error that a step must gain
# Instructions' values, an orthonormal basis of the parts, its triangle, and the residuals
Space = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def _cached(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba names its cache after the function. A default argument would slow every call."""
    function.__qualname__ += SOURCE_DIGEST[:8]
    return njit(cache=True, error_model="numpy")(function)


@_cached
def fit_separable(
    code: np.ndarray,
    operand: np.ndarray,
    parts: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    descents: int,
    steps: int,
    tolerance: float,
    good_enough: float,
) -> tuple[np.ndarray, float, int]:
    """Scout from the starts that fit best as they are, and finish the best of those descents.

    Returns the constants, their weighted sum of squares, and how many evaluations that took.
    """
    program, data = (code, operand, parts), (x, y, weights)  # tuples would be slow to pass in
    finishing = steps, tolerance
    points, size = len(data[1]), len(parts)
    value, basis = np.empty((len(code), points)), np.empty((size, points))
    space = value, basis, np.empty((size, size + 1)), np.empty(points)
    linear = np.zeros(starts.shape[1] + 1, np.bool_)  # the last place takes NO_WEIGHT
    for part in range(size):
        linear[parts[part, 3]] = True
    free = np.flatnonzero(~linear[:-1])
    tried = starts[: len(starts) if len(free) else 1].copy()
    errors = np.empty(len(tried))
    for row in range(len(tried)):
        errors[row] = _project(program, data, tried[row], space)
    best, least, spent = tried[errors.argmin()], errors.min(), len(tried)
    if len(free) == 0:
        return best, least, spent
    for _ in range(min(descents, len(tried))):
        row = int(errors.argmin())
        if errors[row] == np.inf or least <= good_enough:
            break
        errors[row] = np.inf
        error, used = _descend(program, data, tried[row], free, space, SCOUTING, good_enough)
        spent += used
        if error <= least:
            best, least = tried[row], error
    if least < np.inf:
        least, used = _descend(program, data, best, free, space, finishing, good_enough * 1e-8)
        spent += used
    return best, least, spent


@njit(error_model="numpy", _nrt=False)
def _project(program: Program, data: Data, constants: np.ndarray, space: Space) -> float:
    """Set the linear constants to their best values, by Gram-Schmidt. Returns the error."""
    code, operand, parts = program
    x, y, weights = data
    value, basis, triangle, residual = space
    size = len(parts)
    for p in range(len(y)):
        residual[p] = y[p] * weights[p]
    for part in range(size):
        start, stop, first = parts[part, 0], parts[part, 1], parts[part, 2]
        forward(code[start:stop], operand[start:stop], constants[first:], x, value[start:stop])
        for p in range(len(y)):
            basis[part, p] = value[stop - 1, p] * weights[p]
        if parts[part, 3] < 0:
            _subtract(1.0, basis[part], residual)
            _scale(0.0, basis[part])
    for part in range(size):
        column = basis[part]
        magnitude = _magnitude(column)
        if not magnitude < np.inf:
            return np.inf
        _scale(1 / max(magnitude, 1e-300), column)  # or its square could overflow
        for earlier in range(part):
            triangle[earlier, part] = _remove(basis[earlier], column) * magnitude
        norm = np.sqrt(_dot(column, column))
        _scale(1 / norm if norm > DEPENDENT else 0.0, column)
        triangle[part, part] = norm * magnitude if norm > DEPENDENT else np.inf
        triangle[part, size] = _remove(column, residual)
    for part in range(size - 1, -1, -1):
        for later in range(part + 1, size):
            triangle[part, size] -= triangle[part, later] * triangle[later, size]
        triangle[part, size] /= triangle[part, part]
        if parts[part, 3] >= 0:
            constants[parts[part, 3]] = triangle[part, size]
    error = _dot(residual, residual)
    return error if error < np.inf else np.inf


@njit(error_model="numpy")
def _descend(
    program: Program,
    data: Data,
    constants: np.ndarray,
    free: np.ndarray,
    space: Space,
    patience: Patience,
    good_enough: float,
) -> tuple[float, int]:
    """Improve `constants` in place."""
    value, basis, _, residual = space
    size = len(free)
    slope, slopes = np.zeros_like(value), np.empty((len(constants), len(residual)))
    curvature, factor = np.empty((size, size)), np.empty((size, size))
    gradient, step, scale, unit = np.empty(size), np.empty(size), np.zeros(size), np.zeros(size)
    trial, error = constants.copy(), _project(program, data, constants, space)
    damping, growth, moved, spent = 1e-3, 2.0, True, 1
    for _ in range(patience[0]):
        if not good_enough < error < np.inf or damping > 1e10:
            break
        if moved:
            spent += 1
            _inner_slopes(program, data[2], constants, value, slope, slopes)
            for i in range(size):
                column = slopes[free[i]]
                unit[i] = unit[i] or 1 / (_magnitude(column) or 1.0)
                _scale(unit[i], column)
                # The floor holds still a constant that the linear ones make redundant.
                floor = 1e-10 * _dot(column, column) + 1e-100
                for part in range(len(basis)):
                    _remove(basis[part], column)
                gradient[i] = _dot(column, residual)
                for j in range(i + 1):
                    curvature[i, j] = _dot(column, slopes[free[j]])
                scale[i] = max(0.5 * scale[i], curvature[i, i], floor)
        solve_damped(curvature, scale, damping, gradient, factor, step)
        promised = 0.0
        for i in range(size):
            trial[free[i]] = constants[free[i]] + step[i] * unit[i]
            promised += step[i] * (gradient[i] + damping * scale[i] * step[i])
        if promised < 0.01 * patience[1] * error and damping < 1:
            break
        spent += 1
        reached = _project(program, data, trial, space)
        moved = reached < error
        if moved:
            gain, error = error - reached, reached
            for i in range(len(constants)):
                constants[i] = trial[i]
            if gain < patience[1] * error and damping < 1:
                break
            damping = max(damping * max(0.1, 1 - (2 * gain / promised - 1) ** 3), 1e-14)
            growth = 4.0
        else:
            damping *= growth
            growth *= 2
    return error, spent


@njit(error_model="numpy", _nrt=False)
def _inner_slopes(
    program: Program,
    weights: np.ndarray,
    constants: np.ndarray,
    value: np.ndarray,
    slope: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Fill slopes[constant, point] for the constants inside the parts, from their values."""
    code, operand, parts = program
    for i in range(len(slopes)):
        for p in range(len(weights)):
            slopes[i, p] = 0.0
    for part in range(len(parts)):
        start, stop, first = parts[part, 0], parts[part, 1], parts[part, 2]
        outer = constants[parts[part, 3]] if parts[part, 3] >= 0 else 1.0
        backward(code[start:stop], operand[start:stop], value[start:stop], slope[start:stop])
        for i in range(start, stop):
            if code[i] == CONST:
                row = first + int(operand[i])
                for p in range(len(weights)):
                    change = outer * slope[i, p] * weights[p]
                    # Infinity times zero, as at the foot of a root or far out on a sigmoid
                    slopes[row, p] += change if abs(change) < np.inf else 0.0


@_cached
def jacobian(
    code: np.ndarray,
    operand: np.ndarray,
    parts: np.ndarray,
    x: np.ndarray,
    weights: np.ndarray,
    constants: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Weighted slopes (constants, points), and how many poles lie between the sorted points."""
    value, slopes = np.empty((len(code), len(x))), np.empty((len(constants), len(x)))
    poles = 0
    for start, stop, first, _ in parts:
        forward(code[start:stop], operand[start:stop], constants[first:], x, value[start:stop])
        for i in range(start + 1, stop):
            if code[i] == DIV or code[i] == LOG:
                under = i - 2 if code[i - 1] == ABS else i - 1
                for p in range(1, len(x)):
                    poles += value[under, p] * value[under, p - 1] < 0
    _inner_slopes((code, operand, parts), weights, constants, value, np.zeros_like(value), slopes)
    for _, stop, _, weight in parts:
        for p in range(len(x) if weight >= 0 else 0):
            slopes[weight, p] = value[stop - 1, p] * weights[p]
    return slopes, poles


@njit(error_model="numpy", _nrt=False, fastmath={"reassoc", "contract"})
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for p in range(len(first)):
        total += first[p] * second[p]
    return total


@njit(error_model="numpy", _nrt=False, fastmath={"reassoc"})
def _magnitude(vector: np.ndarray) -> float:
    total = 0.0
    for p in range(len(vector)):
        total += abs(vector[p])
    return total


@njit(error_model="numpy", _nrt=False)
def _scale(by: float, vector: np.ndarray) -> None:
    for p in range(len(vector)):
        vector[p] *= by


@njit(error_model="numpy", _nrt=False)
def _subtract(times: float, direction: np.ndarray, vector: np.ndarray) -> None:
    for p in range(len(vector)):
        vector[p] -= times * direction[p]


@njit(error_model="numpy", _nrt=False)
def _remove(direction: np.ndarray, vector: np.ndarray) -> float:
    along = _dot(direction, vector)
    _subtract(along, direction, vector)
    return along
