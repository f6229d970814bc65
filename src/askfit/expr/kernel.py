"""The one numeric kernel: a forward pass for values and a backward pass for all derivatives.

A program is a tree in postfix order. Instruction i's last argument is instruction i - 1, and
`operand[i]` is the rest: a binary operator's first argument, a number's value, or the index of a
variable or a constant. Arithmetic is unprotected, so a pole gives inf or NaN, never an exception.
"""

import math

import numpy as np

from askfit.compiling import entry_without_allocation, inner
from askfit.expr import elementary
from askfit.expr import operators as op

# The number of points, or () to read it from the arrays. A tuple's length is part of its type, so
# Numba can unroll the loops.
Count = tuple[int, ...]


@inner
def _power(base: float, exponent: float) -> float:
    if 0 <= exponent <= 8 and exponent == int(exponent):  # far cheaper than the general case
        product = 1.0
        for _ in range(int(exponent)):
            product *= base
        return product
    return base**exponent


@inner
def _wave(angles: np.ndarray, is_cosine: bool, found: np.ndarray) -> None:
    large = 0
    for p in range(len(angles)):
        found[p] = elementary.wave(angles[p], 0.5 * is_cosine)
        large += abs(angles[p]) > elementary.LARGEST_ANGLE
    for p in range(len(angles) if large else 0):
        if abs(angles[p]) > elementary.LARGEST_ANGLE:
            found[p] = np.cos(angles[p]) if is_cosine else np.sin(angles[p])


@inner
def _rarer_value(kind: int, u: float) -> float:
    if kind == op.TANH:
        return np.tanh(u)
    if kind == op.ATAN:
        return np.arctan(u)
    if kind == op.TAN:
        return np.tan(u)
    if kind == op.ASIN or kind == op.ACOS:
        return np.arcsin(u) if kind == op.ASIN else np.arccos(u)
    if kind == op.SINH or kind == op.COSH:
        return np.sinh(u) if kind == op.SINH else np.cosh(u)
    if kind == op.SIGN or kind == op.STEP:
        if u == 0:
            return 0.0 if kind == op.SIGN else 1.0
        return 1.0 if u > 0 else u if u != u else -1.0 if kind == op.SIGN else 0.0
    return math.erf(u) if kind == op.ERF else math.erfc(u)


@inner
def _rarer_slope(kind: int, u: float, value: float) -> float:
    if kind == op.TAN or kind == op.TANH:
        return 1 + value * value if kind == op.TAN else 1 - value * value
    if kind == op.ATAN:
        return 1 / (1 + u * u)
    if kind == op.ASIN or kind == op.ACOS:
        return (1 if kind == op.ASIN else -1) / np.sqrt(1 - u * u)
    if kind == op.SINH or kind == op.COSH:
        return np.cosh(u) if kind == op.SINH else np.sinh(u)
    if kind == op.SIGN or kind == op.STEP:
        return 0.0
    return (2 if kind == op.ERF else -2) / np.sqrt(np.pi) * np.exp(-u * u)


@inner
def forward(
    code: np.ndarray,
    operand: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    value: np.ndarray,
    count: Count,
) -> None:
    """Fill value[i, p] for each instruction i, at the points x: (variables, points)."""
    points = range(len(count) or x.shape[1])
    for i in range(len(code)):
        kind, j = code[i], i - 1
        k = 0 if kind == op.NUM else int(operand[i])
        if kind == op.VAR:
            for p in points:
                value[i, p] = x[k, p]
        elif kind == op.NUM or kind == op.CONST:
            fixed = operand[i] if kind == op.NUM else constants[k]
            for p in points:
                value[i, p] = fixed
        elif kind == op.ADD:
            for p in points:
                value[i, p] = value[k, p] + value[j, p]
        elif kind == op.SUB:
            for p in points:
                value[i, p] = value[k, p] - value[j, p]
        elif kind == op.MUL:
            for p in points:
                value[i, p] = value[k, p] * value[j, p]
        elif kind == op.DIV:
            for p in points:
                value[i, p] = value[k, p] / value[j, p]
        elif kind == op.POW:
            for p in points:
                value[i, p] = _power(value[k, p], value[j, p])
        elif kind == op.NEG:
            for p in points:
                value[i, p] = -value[j, p]
        elif kind == op.SIN or kind == op.COS:
            _wave(value[j], kind == op.COS, value[i])
        elif kind == op.EXP:
            for p in points:
                value[i, p] = elementary.exp(value[j, p])
        elif kind == op.LOG:
            for p in points:
                value[i, p] = elementary.log(value[j, p])
        elif kind == op.SOFTLOG:
            for p in points:
                value[i, p] = 0.5 * elementary.log(value[j, p] ** 2 + op.SOFTLOG_EPSILON)
        elif kind == op.ABS:
            for p in points:
                value[i, p] = abs(value[j, p])
        elif kind == op.SQRT:
            for p in points:
                value[i, p] = np.sqrt(value[j, p])
        elif kind == op.WITH_SIGN:
            for p in points:
                value[i, p] = value[j, p] * math.copysign(1.0, value[k, p])
        elif kind == op.ASINH:
            for p in points:
                value[i, p] = elementary.asinh(value[j, p])
        elif kind == op.MIN or kind == op.MAX:
            for p in points:
                first, second = value[k, p], value[j, p]
                takes_first = first < second if kind == op.MIN else first > second
                value[i, p] = first if takes_first or first != first else second
        else:
            for p in points:
                value[i, p] = _rarer_value(kind, value[j, p])


@inner
def backward(
    code: np.ndarray, operand: np.ndarray, value: np.ndarray, slope: np.ndarray, count: Count
) -> None:
    """Fill slope[i, p], the derivative of the result by instruction i, after `forward`."""
    points = range(len(count) or value.shape[1])
    for p in points:
        slope[len(code) - 1, p] = 1.0
    for i in range(len(code) - 1, 0, -1):
        kind, j = code[i], i - 1
        if kind <= op.CONST:
            continue
        k = int(operand[i])
        if kind == op.ADD or kind == op.SUB:
            sign = 1.0 if kind == op.ADD else -1.0
            for p in points:
                slope[k, p] = slope[i, p]
                slope[j, p] = slope[i, p] * sign
        elif kind == op.MUL:
            for p in points:
                slope[k, p] = slope[i, p] * value[j, p]
                slope[j, p] = slope[i, p] * value[k, p]
        elif kind == op.DIV:
            for p in points:
                slope[k, p] = slope[i, p] / value[j, p]
                slope[j, p] = -slope[k, p] * value[i, p]
        elif kind == op.POW:
            for p in points:
                base, exponent = value[k, p], value[j, p]
                slope[k, p] = slope[i, p] * exponent * _power(base, exponent - 1) if exponent else 0
                if code[j] != op.NUM:
                    slope[j, p] = slope[i, p] * value[i, p] * np.log(base) if value[i, p] else 0
        elif kind == op.NEG:
            for p in points:
                slope[j, p] = -slope[i, p]
        elif kind == op.SIN or kind == op.COS:
            _wave(value[j], kind == op.SIN, slope[j])
            for p in points:
                slope[j, p] *= slope[i, p] if kind == op.SIN else -slope[i, p]
        elif kind == op.EXP:
            for p in points:
                slope[j, p] = slope[i, p] * value[i, p]
        elif kind == op.LOG:
            for p in points:
                slope[j, p] = slope[i, p] / value[j, p]
        elif kind == op.SOFTLOG:
            for p in points:
                slope[j, p] = slope[i, p] * value[j, p] / (value[j, p] ** 2 + op.SOFTLOG_EPSILON)
        elif kind == op.ABS:
            for p in points:
                slope[j, p] = slope[i, p] * np.sign(value[j, p])
        elif kind == op.SQRT:
            for p in points:
                slope[j, p] = slope[i, p] / (2 * value[i, p])
        elif kind == op.WITH_SIGN:
            for p in points:
                slope[j, p] = slope[i, p] * math.copysign(1.0, value[k, p])
        elif kind == op.ASINH:
            for p in points:
                slope[j, p] = slope[i, p] / np.sqrt(1 + value[j, p] * value[j, p])
        elif kind == op.MIN or kind == op.MAX:
            for p in points:
                took_first = value[i, p] == value[k, p]
                slope[k, p] = slope[i, p] if took_first else 0.0
                slope[j, p] = 0.0 if took_first else slope[i, p]
        else:
            for p in points:
                slope[j, p] = slope[i, p] * _rarer_slope(kind, value[j, p], value[i, p])


@entry_without_allocation
def evaluate_batch(
    code: np.ndarray,
    operand: np.ndarray,
    bounds: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    scratch: np.ndarray,
    y: np.ndarray,
    by_x: np.ndarray,
    by_constant: np.ndarray,
    count: Count,
) -> None:
    """Fill y, and add to those derivatives that have rows. `Functions` gives the shapes.

    Row r runs instructions bounds[r, 0] to bounds[r, 1]. x is (rows, variables, points), and
    `scratch` is (2, longest program, points).
    """
    points, value, slope = len(count) or x.shape[2], scratch[0], scratch[1]
    want_by_x, want_by_constant = len(by_x) > 0, len(by_constant) > 0
    for row in range(len(x)):
        start, stop = bounds[row, 0], bounds[row, 1]
        program, operands = code[start:stop], operand[start:stop]
        forward(program, operands, constants[row], x[row], value, count)
        for p in range(points):
            y[row, p] = value[len(program) - 1, p]
        if want_by_x or want_by_constant:
            backward(program, operands, value, slope, count)
            for i in range(len(program)):
                if want_by_x and program[i] == op.VAR:
                    for p in range(points):
                        by_x[row, p, int(operands[i])] += slope[i, p]
                elif want_by_constant and program[i] == op.CONST:
                    for p in range(points):
                        by_constant[row, p, int(operands[i])] += slope[i, p]
