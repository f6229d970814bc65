"""Residuals and slopes of a separable formula, with its linear constants solved for.

This is variable projection (Golub and Pereyra). Only the other constants then need a start, and a
descent reaches the optimum from much farther away.
"""

from typing import NamedTuple

import numpy as np

from askfit.compiling import inner
from askfit.expr.kernel import backward, forward
from askfit.expr.operators import ABS, CONST, DIV, LOG
from askfit.solve.separable import WEIGHT
from askfit.solve.vectors import dot, fill, magnitude, remove_component, scale, subtract

DEPENDENT = 1e-12  # a part with less than this share outside the earlier parts is left out


class Problem(NamedTuple):
    """A `Separable` formula with the rows that it is fitted to, and the arrays to work in."""

    code: np.ndarray
    operand: np.ndarray
    parts: np.ndarray
    X: np.ndarray  # (variables, rows)
    y: np.ndarray  # (rows,)
    weights: np.ndarray  # (rows,) of the residuals
    value: np.ndarray  # (instructions, rows)
    basis: np.ndarray  # (parts, rows): the weighted parts, made orthonormal
    triangle: np.ndarray  # (parts, parts + 1): the parts and y in that basis
    residual: np.ndarray  # (rows,) weighted


@inner
def evaluate(problem: Problem, constants: np.ndarray, project: bool) -> float:
    """The weighted sum of squares, or infinity. `project` first sets the linear constants."""
    code, operand, parts, X, y, weights, value, basis, triangle, residual = problem
    size = len(parts)
    for row in range(len(y)):
        residual[row] = y[row] * weights[row]
    for part in range(size):
        start, stop, first = parts[part, 0], parts[part, 1], parts[part, 2]
        weight = parts[part, WEIGHT]
        forward(code[start:stop], operand[start:stop], constants[first:], X, value[start:stop], ())
        for row in range(len(y)):
            basis[part, row] = value[stop - 1, row] * weights[row]
        if weight < 0 or not project:
            subtract(residual, 1.0 if weight < 0 else constants[weight], basis[part])
            fill(basis[part], 0.0)
    for part in range(size if project else 0):  # Gram-Schmidt
        column = basis[part]
        length = magnitude(column)
        if not length < np.inf:
            return np.inf
        scale(column, 1 / max(length, 1e-300))  # or its square could overflow
        for earlier in range(part):
            triangle[earlier, part] = remove_component(column, basis[earlier]) * length
        norm = np.sqrt(dot(column, column))
        scale(column, 1 / norm if norm > DEPENDENT else 0.0)
        triangle[part, part] = norm * length if norm > DEPENDENT else np.inf
        triangle[part, size] = remove_component(residual, column)
    for part in range(size - 1 if project else -1, -1, -1):  # back-substitution
        for later in range(part + 1, size):
            triangle[part, size] -= triangle[part, later] * triangle[later, size]
        triangle[part, size] /= triangle[part, part]
        if parts[part, WEIGHT] >= 0:
            constants[parts[part, WEIGHT]] = triangle[part, size]
    rss = dot(residual, residual)
    return rss if rss < np.inf else np.inf


@inner
def differentiate(
    problem: Problem, constants: np.ndarray, slope: np.ndarray, jacobian: np.ndarray
) -> None:
    """After `evaluate`, fill the weighted jacobian[constant, row]. `slope` is scratch space."""
    code, operand, parts, _, _, weights, value, _, _, _ = problem
    for constant in range(len(jacobian)):
        fill(jacobian[constant], 0.0)
    for part in range(len(parts)):
        start, stop, first = parts[part, 0], parts[part, 1], parts[part, 2]
        weight = parts[part, WEIGHT]
        outer = constants[weight] if weight >= 0 else 1.0
        backward(code[start:stop], operand[start:stop], value[start:stop], slope[start:stop], ())
        for i in range(start, stop):
            if code[i] == CONST:
                constant = first + int(operand[i])
                for row in range(len(weights)):
                    change = outer * slope[i, row] * weights[row]
                    # Infinity times zero, as at the foot of a root or far out on a sigmoid
                    jacobian[constant, row] += change if abs(change) < np.inf else 0.0
        for row in range(len(weights) if weight >= 0 else 0):
            jacobian[weight, row] = value[stop - 1, row] * weights[row]


@inner
def count_poles(code: np.ndarray, value: np.ndarray) -> int:
    """After `evaluate`: the changes of sign, from row to row, under a division or a logarithm."""
    poles = 0
    for i in range(1, len(code)):
        if code[i] == DIV or code[i] == LOG:
            under = i - 2 if code[i - 1] == ABS else i - 1
            for row in range(1, value.shape[1]):
                poles += value[under, row] * value[under, row - 1] < 0
    return poles
