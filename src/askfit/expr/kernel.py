"""The compiled interpreter that evaluates expressions, with reverse-mode differentiation.

`forward` computes the value of every instruction of a program. `backward` then computes the
derivative of the result with respect to every instruction, which is called its adjoint. Python code
does not call this module directly, but uses `askfit.expr.program`.

A program is a tree in postfix order, held in two arrays. `code[i]` is the opcode of instruction i,
whose last argument is always instruction i - 1. The meaning of `operand[i]` depends on the opcode:

    binary operator     the index of the instruction that is its first argument
    VAR or CONST        the index of the variable or of the constant
    NUM                 the number itself
    PLUS_SLOPE          the indices of a constant and of a variable, as `operators.py` says

In the loops, i is an instruction, j = i - 1, k is the operand as an index, and p is a data point.
Arithmetic is unprotected: a pole gives inf or NaN, and never raises. No index is checked.
"""

import math

import numpy as np

from askfit.compiling import entry_without_allocation, inner
from askfit.expr import elementary
from askfit.expr import operators as op

# The length of this tuple is the number of points, and its items are ignored. A tuple's length is
# part of its type, so Numba can unroll the loops. Pass () to take the number from the arrays.
StaticCount = tuple[int, ...]

MAX_MULTIPLIED_POWER = 8  # Whole powers up to this are computed by repeated multiplication.


@inner
def forward(
    code: np.ndarray,
    operand: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    value: np.ndarray,
    static_count: StaticCount,
) -> None:
    """Run a program, and write the value of instruction i at point p to `value[i, p]`.

    `x` has shape (variables, points), and `value` has shape (instructions, points). The value of
    the whole expression is that of the last instruction.
    """
    points = range(len(static_count) or x.shape[1])
    for i in range(len(code)):
        kind, j = code[i], i - 1
        k = 0 if kind == op.NUM else int(operand[i])
        if kind == op.VAR:
            for p in points:
                value[i, p] = x[k, p]
        elif kind == op.NUM or kind == op.CONST:
            scalar = operand[i] if kind == op.NUM else constants[k]
            for p in points:
                value[i, p] = scalar
        elif kind == op.PLUS_SLOPE:
            slope, variable = constants[k // op.SLOPE_VARIABLES], k % op.SLOPE_VARIABLES
            for p in points:
                value[i, p] = value[j, p] + slope * x[variable, p]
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
            _sin_or_cos(value[j], kind == op.COS, value[i])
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
                # A NaN in either argument gives NaN.
                value[i, p] = first if takes_first or first != first else second
        else:
            for p in points:
                value[i, p] = _rare_function(kind, value[j, p])


@inner
def backward(
    code: np.ndarray,
    operand: np.ndarray,
    value: np.ndarray,
    adjoint: np.ndarray,
    static_count: StaticCount,
) -> None:
    """Write the derivative of the result with respect to instruction i to `adjoint[i, p]`.

    `value` must come from `forward`. Both arrays have shape (instructions, points). A program is a
    tree, so each instruction has one parent and its adjoint is assigned only once.
    """
    points = range(len(static_count) or value.shape[1])
    for p in points:
        adjoint[len(code) - 1, p] = 1.0
    for i in range(len(code) - 1, 0, -1):
        kind, j = code[i], i - 1
        if kind <= op.CONST:  # A leaf has no arguments.
            continue
        k = int(operand[i])
        if kind == op.ADD or kind == op.SUB:
            sign = 1.0 if kind == op.ADD else -1.0
            for p in points:
                adjoint[k, p] = adjoint[i, p]
                adjoint[j, p] = adjoint[i, p] * sign
        elif kind == op.PLUS_SLOPE:
            for p in points:
                adjoint[j, p] = adjoint[i, p]
        elif kind == op.MUL:
            for p in points:
                adjoint[k, p] = adjoint[i, p] * value[j, p]
                adjoint[j, p] = adjoint[i, p] * value[k, p]
        elif kind == op.DIV:
            for p in points:
                adjoint[k, p] = adjoint[i, p] / value[j, p]
                adjoint[j, p] = -adjoint[k, p] * value[i, p]
        elif kind == op.POW:
            for p in points:
                base, exponent = value[k, p], value[j, p]
                outer = adjoint[i, p]
                # The conditions avoid 0 * inf at a base of zero.
                adjoint[k, p] = outer * exponent * _power(base, exponent - 1) if exponent else 0
                if code[j] != op.NUM:
                    adjoint[j, p] = outer * value[i, p] * np.log(base) if value[i, p] else 0
        elif kind == op.NEG:
            for p in points:
                adjoint[j, p] = -adjoint[i, p]
        elif kind == op.SIN or kind == op.COS:
            _sin_or_cos(value[j], kind == op.SIN, adjoint[j])
            for p in points:
                adjoint[j, p] *= adjoint[i, p] if kind == op.SIN else -adjoint[i, p]
        elif kind == op.EXP:
            for p in points:
                adjoint[j, p] = adjoint[i, p] * value[i, p]
        elif kind == op.LOG:
            for p in points:
                adjoint[j, p] = adjoint[i, p] / value[j, p]
        elif kind == op.SOFTLOG:
            for p in points:
                u = value[j, p]
                adjoint[j, p] = adjoint[i, p] * u / (u**2 + op.SOFTLOG_EPSILON)
        elif kind == op.ABS:
            for p in points:
                adjoint[j, p] = adjoint[i, p] * np.sign(value[j, p])
        elif kind == op.SQRT:
            for p in points:
                adjoint[j, p] = adjoint[i, p] / (2 * value[i, p])
        elif kind == op.WITH_SIGN:
            for p in points:
                adjoint[j, p] = adjoint[i, p] * math.copysign(1.0, value[k, p])
        elif kind == op.ASINH:
            for p in points:
                adjoint[j, p] = adjoint[i, p] / np.sqrt(1 + value[j, p] * value[j, p])
        elif kind == op.MIN or kind == op.MAX:
            for p in points:
                took_first = value[i, p] == value[k, p]
                adjoint[k, p] = adjoint[i, p] if took_first else 0.0
                adjoint[j, p] = 0.0 if took_first else adjoint[i, p]
        else:
            for p in points:
                adjoint[j, p] = adjoint[i, p] * _rare_derivative(kind, value[j, p], value[i, p])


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
    static_count: StaticCount,
) -> None:
    """Evaluate one program for each row, and write the values and derivatives in place.

    Row r runs the instructions from `bounds[r, 0]` up to `bounds[r, 1]`. The arrays' shapes are:

        constants     (rows, constants)
        x             (rows, variables, points)
        scratch       (2, instructions of the longest program, points)
        y             (rows, points)
        by_x          (rows, points, variables)
        by_constant   (rows, points, constants)

    The derivatives are added to `by_x` and `by_constant`, so those must start as zeros. To skip one
    of them, pass an array with no rows.
    """
    points, value, adjoint = len(static_count) or x.shape[2], scratch[0], scratch[1]
    want_by_x, want_by_constant = len(by_x) > 0, len(by_constant) > 0
    for row in range(len(x)):
        start, stop = bounds[row, 0], bounds[row, 1]
        program, operands = code[start:stop], operand[start:stop]
        forward(program, operands, constants[row], x[row], value, static_count)
        for p in range(points):
            y[row, p] = value[len(program) - 1, p]
        if want_by_x or want_by_constant:
            backward(program, operands, value, adjoint, static_count)
            for i in range(len(program)):
                if want_by_x and program[i] == op.VAR:
                    for p in range(points):
                        by_x[row, p, int(operands[i])] += adjoint[i, p]
                elif want_by_constant and program[i] == op.CONST:
                    for p in range(points):
                        by_constant[row, p, int(operands[i])] += adjoint[i, p]


@inner
def _power(base: float, exponent: float) -> float:
    """Return base**exponent. For small whole exponents, multiplying is far cheaper than `pow`."""
    if 0 <= exponent <= MAX_MULTIPLIED_POWER and exponent == int(exponent):
        product = 1.0
        for _ in range(int(exponent)):
            product *= base
        return product
    return base**exponent


@inner
def _sin_or_cos(angles: np.ndarray, is_cosine: bool, out: np.ndarray) -> None:
    """Write the sine or cosine of each angle to `out`. The C library redoes any large angles."""
    n_large = 0
    for p in range(len(angles)):
        out[p] = elementary.shifted_sin(angles[p], 0.5 * is_cosine)
        n_large += abs(angles[p]) > elementary.MAX_ANGLE
    for p in range(len(angles) if n_large else 0):
        if abs(angles[p]) > elementary.MAX_ANGLE:
            out[p] = np.cos(angles[p]) if is_cosine else np.sin(angles[p])


@inner
def _rare_function(kind: int, u: float) -> float:
    """Return f(u) for a function that is too rare to have its own loop in `forward`."""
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
        if u < 0:
            return -1.0 if kind == op.SIGN else 0.0
        return 1.0 if u > 0 else u  # NaN stays NaN.
    return math.erf(u) if kind == op.ERF else math.erfc(u)


@inner
def _rare_derivative(kind: int, u: float, value: float) -> float:
    """Return f'(u) for a function of `_rare_function`, given its `value` f(u)."""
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
