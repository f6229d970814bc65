"""The one numeric kernel: a forward pass for values and a backward pass for all derivatives.

A program is a tree in postfix order. Instruction i's last argument is instruction i - 1, and
`operand[i]` is the rest: a binary operator's first argument, a number's value, or the index of a
variable or a constant. Arithmetic is unprotected, so a pole gives inf or NaN, never an exception.
"""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numba import njit

from askfit.expr import operators
from askfit.expr.operators import (
    ABS,
    ACOS,
    ADD,
    ASIN,
    ATAN,
    CONST,
    COS,
    COSH,
    DIV,
    EXP,
    LOG,
    MUL,
    NEG,
    NUM,
    POW,
    SIN,
    SINH,
    SOFTLOG,
    SOFTLOG_EPSILON,
    SQRT,
    SUB,
    TAN,
    TANH,
    VAR,
)

# Numba's cache notices edits only to a function's own file. A cached function takes this digest
# as a default argument, which Numba makes part of the cache key.
SOURCE_DIGEST = hashlib.sha256(
    Path(__file__).read_bytes() + Path(operators.__file__).read_bytes()
).hexdigest()


# The number of points, or () to read it from the arrays. A tuple's length is part of its type, so
# Numba can unroll the loops.
Count = tuple[int, ...]


@njit(error_model="numpy", inline="always")
def _power(base: float, exponent: float) -> float:
    if 0 <= exponent <= 8 and exponent == int(exponent):  # far cheaper than the general case
        product = 1.0
        for _ in range(int(exponent)):
            product *= base
        return product
    return base**exponent


@njit(error_model="numpy")
def _rarer_value(op: int, u: float) -> float:
    if op == TANH:
        return np.tanh(u)
    if op == ATAN:
        return np.arctan(u)
    if op == TAN:
        return np.tan(u)
    if op in (ASIN, ACOS):
        return np.arcsin(u) if op == ASIN else np.arccos(u)
    if op in (SINH, COSH):
        return np.sinh(u) if op == SINH else np.cosh(u)
    return math.erf(u)


@njit(error_model="numpy")
def _rarer_slope(op: int, u: float, value: float) -> float:
    if op in (TAN, TANH):
        return 1 + value * value if op == TAN else 1 - value * value
    if op == ATAN:
        return 1 / (1 + u * u)
    if op in (ASIN, ACOS):
        return (1 if op == ASIN else -1) / np.sqrt(1 - u * u)
    if op in (SINH, COSH):
        return np.cosh(u) if op == SINH else np.sinh(u)
    return 2 / np.sqrt(np.pi) * np.exp(-u * u)


@njit(error_model="numpy", _nrt=False)
def forward(
    code: np.ndarray,
    operand: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    value: np.ndarray,
    count: Count = (),
) -> None:
    """Fill value[i, p] for each instruction i, at the points x: (points, variables)."""
    points = range(len(count) or x.shape[0])
    for i in range(len(code)):
        op, j = code[i], i - 1
        k = 0 if op == NUM else int(operand[i])
        if op == VAR:
            for p in points:
                value[i, p] = x[p, k]
        elif op in (NUM, CONST):
            fixed = operand[i] if op == NUM else constants[k]
            for p in points:
                value[i, p] = fixed
        elif op == ADD:
            for p in points:
                value[i, p] = value[k, p] + value[j, p]
        elif op == SUB:
            for p in points:
                value[i, p] = value[k, p] - value[j, p]
        elif op == MUL:
            for p in points:
                value[i, p] = value[k, p] * value[j, p]
        elif op == DIV:
            for p in points:
                value[i, p] = value[k, p] / value[j, p]
        elif op == POW:
            for p in points:
                value[i, p] = _power(value[k, p], value[j, p])
        elif op == NEG:
            for p in points:
                value[i, p] = -value[j, p]
        elif op == SIN:
            for p in points:
                value[i, p] = np.sin(value[j, p])
        elif op == COS:
            for p in points:
                value[i, p] = np.cos(value[j, p])
        elif op == EXP:
            for p in points:
                value[i, p] = np.exp(value[j, p])
        elif op == LOG:
            for p in points:
                value[i, p] = np.log(value[j, p])
        elif op == SOFTLOG:
            for p in points:
                value[i, p] = 0.5 * np.log(value[j, p] ** 2 + SOFTLOG_EPSILON)
        elif op == ABS:
            for p in points:
                value[i, p] = abs(value[j, p])
        elif op == SQRT:
            for p in points:
                value[i, p] = np.sqrt(value[j, p])
        else:
            for p in points:
                value[i, p] = _rarer_value(op, value[j, p])


@njit(error_model="numpy", _nrt=False)
def backward(
    code: np.ndarray, operand: np.ndarray, value: np.ndarray, slope: np.ndarray, count: Count = ()
) -> None:
    """Fill slope[i, p], the derivative of the result by instruction i, after `forward`."""
    points = range(len(count) or value.shape[1])
    for p in points:
        slope[len(code) - 1, p] = 1.0
    for i in range(len(code) - 1, 0, -1):
        op, j = code[i], i - 1
        if op <= CONST:
            continue
        k = int(operand[i])
        if op in (ADD, SUB):
            sign = 1.0 if op == ADD else -1.0
            for p in points:
                slope[k, p] = slope[i, p]
                slope[j, p] = slope[i, p] * sign
        elif op == MUL:
            for p in points:
                slope[k, p] = slope[i, p] * value[j, p]
                slope[j, p] = slope[i, p] * value[k, p]
        elif op == DIV:
            for p in points:
                slope[k, p] = slope[i, p] / value[j, p]
                slope[j, p] = -slope[k, p] * value[i, p]
        elif op == POW:
            for p in points:
                base, exponent = value[k, p], value[j, p]
                slope[k, p] = slope[i, p] * exponent * _power(base, exponent - 1) if exponent else 0
                if code[j] != NUM:
                    slope[j, p] = slope[i, p] * value[i, p] * np.log(base) if value[i, p] else 0
        elif op == NEG:
            for p in points:
                slope[j, p] = -slope[i, p]
        elif op == SIN:
            for p in points:
                slope[j, p] = slope[i, p] * np.cos(value[j, p])
        elif op == COS:
            for p in points:
                slope[j, p] = -slope[i, p] * np.sin(value[j, p])
        elif op == EXP:
            for p in points:
                slope[j, p] = slope[i, p] * value[i, p]
        elif op == LOG:
            for p in points:
                slope[j, p] = slope[i, p] / value[j, p]
        elif op == SOFTLOG:
            for p in points:
                slope[j, p] = slope[i, p] * value[j, p] / (value[j, p] ** 2 + SOFTLOG_EPSILON)
        elif op == ABS:
            for p in points:
                slope[j, p] = slope[i, p] * np.sign(value[j, p])
        elif op == SQRT:
            for p in points:
                slope[j, p] = slope[i, p] / (2 * value[i, p])
        else:
            for p in points:
                slope[j, p] = slope[i, p] * _rarer_slope(op, value[j, p], value[i, p])


@njit(error_model="numpy")
def squared_error(
    code: np.ndarray,
    operand: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    value: np.ndarray,
) -> float:
    forward(code, operand, constants, x, value)
    return residual_sum(value[-1], y)


@njit(error_model="numpy")
def residual_sum(predicted: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for p in range(len(y)):
        total += (y[p] - predicted[p]) ** 2
    return total


def _batch_evaluator(source: str) -> Callable[..., tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """A closure is in the cache key too. A default argument would slow a query step by a fifth."""

    @njit(cache=True, error_model="numpy")
    def evaluate_batch(
        code: np.ndarray,
        operand: np.ndarray,
        bounds: np.ndarray,
        constants: np.ndarray,
        x: np.ndarray,
        want_by_x: bool,
        want_by_constant: bool,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Row r runs instructions bounds[r, 0] to bounds[r, 1]. Returns y, dy/dx and dy/dc."""
        assert source
        rows, points, variables = x.shape
        longest = (bounds[:, 1] - bounds[:, 0]).max() if rows else 0
        value, slope = np.empty((longest, points)), np.zeros((longest, points))
        y = np.empty((rows, points))
        by_x = np.zeros((rows if want_by_x else 0, points, variables))
        by_constant = np.zeros((rows if want_by_constant else 0, points, constants.shape[1]))
        arrays = code, operand, bounds, constants, x, value, slope, y, by_x, by_constant
        if points == 3:  # a query step, where setting up each loop costs more than running it
            _run_rows(*arrays, (0, 0, 0))
        else:
            _run_rows(*arrays, ())
        return y, by_x, by_constant

    return evaluate_batch


evaluate_batch = _batch_evaluator(SOURCE_DIGEST)


@njit(error_model="numpy", _nrt=False)
def _run_rows(
    code: np.ndarray,
    operand: np.ndarray,
    bounds: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    value: np.ndarray,
    slope: np.ndarray,
    y: np.ndarray,
    by_x: np.ndarray,
    by_constant: np.ndarray,
    count: Count,
) -> None:
    """Apart from all allocation, so that `_nrt=False` can spare each row its reference counting."""
    points = len(count) or x.shape[1]
    want_by_x, want_by_constant = len(by_x) > 0, len(by_constant) > 0
    for row in range(len(x)):
        start, stop = bounds[row, 0], bounds[row, 1]
        ops, operands = code[start:stop], operand[start:stop]
        forward(ops, operands, constants[row], x[row], value, count)
        for p in range(points):
            y[row, p] = value[len(ops) - 1, p]
        if want_by_x or want_by_constant:
            backward(ops, operands, value, slope, count)
            for i in range(len(ops)):
                if want_by_x and ops[i] == VAR:
                    for p in range(points):
                        by_x[row, p, int(operands[i])] += slope[i, p]
                elif want_by_constant and ops[i] == CONST:
                    for p in range(points):
                        by_constant[row, p, int(operands[i])] += slope[i, p]
