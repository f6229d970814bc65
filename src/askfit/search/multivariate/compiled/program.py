"""Translating an expression into a postfix program for the evaluation kernel.

The program ends with the loss's log or asinh, so the solver sees an ordinary least-squares problem.
The kernel takes an instruction's last argument from the instruction just before it. For a binary
operator, the operand is the index of the instruction that holds the first argument.
"""

from typing import NamedTuple

import numpy as np

from askfit.compiling import inner, inner_once
from askfit.expr import elementary
from askfit.expr import operators as op
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.layout import LOG_LOSS, PLAIN_LOSS, TERM, Objective

WEIGHT, POWER = -1, -2  # These stand in `Program.slots` for a term's weight and a factor's power.
TINY = 1e-280  # Adding this keeps the log of a zero finite.
MAX_DEPTH = 24
NONE = -1  # This stands for no instruction, or no operator.
# These are the kernel's operators for the kinds of node, in the order of `layout`.
_OPERATORS = (NONE, NONE, NONE, op.EXP, op.EXP, op.SIN, op.COS, op.TANH, op.LOG)
_OPERATORS += (op.ASIN, op.ACOS, op.ATAN)  # type: ignore[assignment]


class Program(NamedTuple):
    """The buffers that a program is written into. They are longer than the program needs."""

    code: np.ndarray  # (instructions,) the operators
    operand: np.ndarray  # (instructions,)
    constants: np.ndarray  # (constants,) their initial values
    slots: np.ndarray  # (constants, 2) each constant's node, and its variable or WEIGHT or POWER
    X: np.ndarray  # (columns, rows) the variables' logs, the loss's scale, each term's fixed part
    # (nodes + 1, 2) the instructions that compute each node. Column 0 has a term's value, or a
    # factor's inner sum, and column 1 has a factor's function. The last row is the whole sum's.
    outputs: np.ndarray
    sizes: np.ndarray  # (3,) the numbers of instructions, constants and columns written so far
    stack: np.ndarray  # (2, MAX_DEPTH) each open sum's or product's latest result, and its node


@inner
def write(expression: np.ndarray, objective: Objective, program: Program) -> None:
    """Write the expression and its loss. Under a log loss, a weight is fitted as log|weight|."""
    variables, rows = objective.logs.shape
    for row in range(rows):
        program.X[variables, row] = objective.scale[row]
    for variable in range(variables):
        for row in range(rows):
            program.X[variable, row] = objective.logs[variable, row]
    program.sizes[0], program.sizes[1], program.sizes[2] = 0, 0, variables + 1
    results, nodes, level = program.stack[0], program.stack[1], 0  # Level 0 is the outer sum.
    results[0] = NONE
    for index in range(len(expression) + 1):
        while level > (expression[index]["depth"] if index < len(expression) else 0):
            level -= 1
            results[level] = _close(expression, nodes[level + 1], results[level], program)
        if index < len(expression):
            level += 1
            nodes[level], results[level] = index, NONE
            if expression[index]["kind"] == TERM:
                results[level] = _power_law(expression, index, objective, program)
    program.outputs[len(expression), 0] = results[0]
    if objective.loss == LOG_LOSS:
        _log_abs(program)
    elif objective.loss != PLAIN_LOSS:
        _emit(program, op.MUL, _emit(program, op.VAR, variables) - 1)
        _emit(program, op.ASINH, 0)


@inner
def store(expression: np.ndarray, slots: np.ndarray, constants: np.ndarray, loss: int) -> None:
    """Copy a program's constants back into the expression that it was written from."""
    for i in range(len(constants)):
        node, variable = expression[slots[i, 0]], slots[i, 1]
        if variable >= 0:
            node["exponents"][variable] = constants[i]
        elif variable == WEIGHT and loss == LOG_LOSS:
            node["value"] = np.exp(constants[i]) * (-1 if node["value"] < 0 else 1)
        else:
            node["value"] = constants[i]


@inner_once
def _emit(program: Program, code: int, operand: float) -> int:
    """Append an instruction, and return its index."""
    at = program.sizes[0]
    program.code[at], program.operand[at], program.sizes[0] = code, operand, at + 1
    return at


@inner_once
def _constant(program: Program, index: int, variable: int, value: float) -> int:
    """Append a fitted constant that belongs to the node at `index`, and return its instruction.

    An exponent is multiplied by its variable's log, and added to the last result.
    """
    at = program.sizes[1]
    program.slots[at, 0], program.slots[at, 1], program.constants[at] = index, variable, value
    program.sizes[1] += 1
    if variable >= 0:
        return _emit(program, op.PLUS_SLOPE, at * op.SLOPE_VARIABLES + variable)
    return _emit(program, op.CONST, at)


@inner
def _log_abs(program: Program) -> int:
    """Append log(|u| + TINY) of the last result u."""
    size = _emit(program, op.ABS, 0)
    _emit(program, op.NUM, TINY)
    _emit(program, op.ADD, size)
    return _emit(program, op.LOG, 0)


@inner
def _power_law(expression: np.ndarray, index: int, objective: Objective, program: Program) -> int:
    """Append a term without its factors: weight * exp(sum of free exponent * log) * fixed part."""
    term, column, last = expression[index], program.sizes[2], np.int64(NONE)
    program.sizes[2] += 1
    _fixed_part(expression, index, objective, program.X[column])
    if objective.loss == LOG_LOSS:
        last = _constant(program, index, WEIGHT, np.log(abs(term["value"]) + TINY))
    elif term["free"]:
        last = _emit(program, op.NUM, 0)
    for variable in range(len(objective.logs)):
        if term["free"] >> variable & 1:
            _constant(program, index, variable, term["exponents"][variable])
    if last != NONE:
        last = _emit(program, op.EXP, 0)
    fixed = _emit(program, op.VAR, column)
    last = fixed if last == NONE else _emit(program, op.MUL, last)
    if objective.loss != LOG_LOSS:
        _constant(program, index, WEIGHT, term["value"])
        last = _emit(program, op.MUL, last)
    return last


@inner
def _fixed_part(expression: np.ndarray, index: int, objective: Objective, out: np.ndarray) -> None:
    """Fill `out`, (rows,), with what no constant changes: a term's signs, zeros, fixed powers."""
    term, rows = expression[index], range(len(out))
    for row in rows:
        out[row] = 0.0
    for variable in range(len(objective.logs)):
        exponent = term["exponents"][variable]
        if exponent and not term["free"] >> variable & 1:
            for row in rows:
                out[row] += exponent * objective.logs[variable, row]
    sign = -1.0 if objective.loss == LOG_LOSS and term["value"] < 0 else 1.0
    for row in rows:
        out[row] = sign * elementary.exp(out[row])
    for variable in range(len(objective.logs)):
        signs, exponent = objective.signs[variable], term["exponents"][variable]
        if (term["odd"] & objective.negative_bits) >> variable & 1:
            for row in rows:
                out[row] = -out[row] if signs[row] < 0 else out[row]
        if exponent and objective.zero_bits >> variable & 1:
            for row in rows:
                out[row] *= 1.0 if signs[row] else 0.0 if exponent > 0 else np.inf


@inner
def _close(expression: np.ndarray, index: int, earlier: int, program: Program) -> int:
    """Finish a node whose descendants are written, and join it to the `earlier` sum or product."""
    node = expression[index]
    kind, power, last = node["kind"], node["value"], program.sizes[0] - 1
    program.outputs[index, 0] = last
    if kind == TERM:
        return last if earlier == NONE else _emit(program, op.ADD, earlier)
    if kind == layout.LOG:
        last = _log_abs(program)
    elif _OPERATORS[kind] != NONE:
        last = _emit(program, _OPERATORS[kind], 0)
    if kind == layout.ONE_PLUS or kind == layout.EXP_MINUS_ONE:
        _emit(program, op.NUM, 1.0 if kind == layout.ONE_PLUS else -1.0)
        last = _emit(program, op.ADD, last)
    program.outputs[index, 1] = last
    # The commonest powers have instructions of their own. Any other is exp(power * log|u|).
    if not node["free"] and (abs(power) == 1 or (abs(power) == 0.5 and not node["odd"])):
        if not node["odd"]:
            _emit(program, op.ABS, 0)
        if abs(power) == 0.5:
            _emit(program, op.SQRT, 0)
        return _emit(program, op.MUL if power > 0 else op.DIV, earlier)
    logarithm = _log_abs(program)
    if node["free"]:
        _constant(program, index, POWER, power)
    else:
        _emit(program, op.NUM, power)
    _emit(program, op.MUL, logarithm)
    _emit(program, op.EXP, 0)
    if node["odd"]:
        _emit(program, op.WITH_SIGN, last)
    return _emit(program, op.MUL, earlier)
