"""A nest as a program for the kernel, with its loss at the end.

Choosing a move among many without fitting any: by how much of the residual each explains.
"""

from typing import NamedTuple

import numpy as np

from askfit.compiling import entry, inner, inner_once
from askfit.expr import elementary
from askfit.expr import operators as op
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.layout import LOG_LOSS, PLAIN_LOSS, TERM, Goal
from askfit.solve.vectors import dot, dots, remove_component, scale

WEIGHT, POWER = -1, -2  # in `Draft.slots`, in place of a variable
TINY = 1e-280  # keeps the log of a zero finite
MAX_DEPTH = 24
NONE = -1
# The operator of each kind of factor, in the order of `layout`.
_OPERATORS = (NONE, NONE, NONE, op.EXP, op.EXP, op.SIN, op.COS, op.TANH, op.LOG)
_OPERATORS += (op.ASIN, op.ACOS, op.ATAN)  # type: ignore[assignment]


class Draft(NamedTuple):
    """A program that is being written. The arrays have room to spare."""

    code: np.ndarray
    operand: np.ndarray
    constants: np.ndarray
    slots: np.ndarray  # (constants, 2): each one's node, and its variable or WEIGHT or POWER
    X: np.ndarray  # (columns, rows): the logs, the loss's scale, and each term's fixed part
    # (nodes + 1, 2): the instructions with a term's value, or a factor's inner sum and function.
    # Last is the whole nest's.
    marks: np.ndarray
    sizes: np.ndarray  # how many instructions, constants and columns there are so far
    so_far: np.ndarray  # (2, depths): the instruction with each open sum or product, and its node


@inner
def write(nest: np.ndarray, goal: Goal, draft: Draft) -> None:
    """Fill in the draft. Under a log loss, a weight's constant is the log of its size."""
    variables, rows = goal.logs.shape
    for row in range(rows):
        draft.X[variables, row] = goal.scale[row]
    for variable in range(variables):
        for row in range(rows):
            draft.X[variable, row] = goal.logs[variable, row]
    draft.sizes[0], draft.sizes[1], draft.sizes[2] = 0, 0, variables + 1
    results, nodes, level = draft.so_far[0], draft.so_far[1], 0  # level 0 is the outer sum
    results[0] = NONE
    for place in range(len(nest) + 1):
        while level > (nest[place]["depth"] if place < len(nest) else 0):
            level -= 1
            results[level] = _close(nest, nodes[level + 1], results[level], draft)
        if place < len(nest):
            level += 1
            is_term = nest[place]["kind"] == TERM
            nodes[level], results[level] = place, NONE
            if is_term:
                results[level] = _power_law(nest, place, goal, draft)
    draft.marks[len(nest), 0] = results[0]
    if goal.loss == LOG_LOSS:
        _log_of_size(draft)
    elif goal.loss != PLAIN_LOSS:
        _emit(draft, op.MUL, _emit(draft, op.VAR, variables) - 1)
        _emit(draft, op.ASINH, 0)


@inner
def read(nest: np.ndarray, slots: np.ndarray, constants: np.ndarray, loss: int) -> None:
    """Put a program's constants back into its nest."""
    for i in range(len(constants)):
        node, variable = nest[slots[i, 0]], slots[i, 1]
        if variable >= 0:
            node["exponents"][variable] = constants[i]
        elif variable == WEIGHT and loss == LOG_LOSS:
            node["value"] = np.exp(constants[i]) * (-1 if node["value"] < 0 else 1)
        else:
            node["value"] = constants[i]


@inner_once
def _emit(draft: Draft, code: int, operand: float) -> int:
    at = draft.sizes[0]
    draft.code[at], draft.operand[at], draft.sizes[0] = code, operand, at + 1
    return at


@inner_once
def _constant(draft: Draft, place: int, variable: int, value: float) -> int:
    at = draft.sizes[1]
    draft.slots[at, 0], draft.slots[at, 1], draft.constants[at] = place, variable, value
    draft.sizes[1] += 1
    return _emit(draft, op.CONST, at)


@inner
def _log_of_size(draft: Draft) -> int:
    size = _emit(draft, op.ABS, 0)
    _emit(draft, op.NUM, TINY)
    _emit(draft, op.ADD, size)
    return _emit(draft, op.LOG, 0)


@inner
def _power_law(nest: np.ndarray, place: int, goal: Goal, draft: Draft) -> int:
    """A term without its factors: weight * exp(sum of free exponents * logs) * its fixed part."""
    term, column, last = nest[place], draft.sizes[2], np.int64(NONE)
    draft.sizes[2] += 1
    fixed_part(nest, place, goal, draft.X[column])
    if goal.loss == LOG_LOSS:
        last = _constant(draft, place, WEIGHT, np.log(abs(term["value"]) + TINY))
    for variable in range(len(goal.logs)):
        if term["free"] >> variable & 1:
            exponent = _constant(draft, place, variable, term["exponents"][variable])
            _emit(draft, op.VAR, variable)
            product = _emit(draft, op.MUL, exponent)
            last = product if last == NONE else _emit(draft, op.ADD, last)
    if last != NONE:
        last = _emit(draft, op.EXP, 0)
    fixed = _emit(draft, op.VAR, column)
    last = fixed if last == NONE else _emit(draft, op.MUL, last)
    if goal.loss != LOG_LOSS:
        _constant(draft, place, WEIGHT, term["value"])
        last = _emit(draft, op.MUL, last)
    return last


@inner
def fixed_part(nest: np.ndarray, place: int, goal: Goal, column: np.ndarray) -> None:
    """What no constant changes: a term's signs, its zeros, and its powers that are not free."""
    term, rows = nest[place], range(len(column))
    for row in rows:
        column[row] = 0.0
    for variable in range(len(goal.logs)):
        exponent = term["exponents"][variable]
        if exponent and not term["free"] >> variable & 1:
            for row in rows:
                column[row] += exponent * goal.logs[variable, row]
    side = -1.0 if goal.loss == LOG_LOSS and term["value"] < 0 else 1.0
    for row in rows:
        column[row] = side * elementary.exp(column[row])
    for variable in range(len(goal.logs)):
        signs, exponent = goal.signs[variable], term["exponents"][variable]
        if (term["odd"] & goal.signed) >> variable & 1:
            for row in rows:
                column[row] = -column[row] if signs[row] < 0 else column[row]
        if exponent and goal.zeroed >> variable & 1:
            for row in rows:
                column[row] *= 1.0 if signs[row] else 0.0 if exponent > 0 else np.inf


@inner
def _close(nest: np.ndarray, place: int, earlier: int, draft: Draft) -> int:
    """After a node's last instruction, join it to the `earlier` sum or product."""
    node = nest[place]
    kind, power, last = node["kind"], node["value"], draft.sizes[0] - 1
    draft.marks[place, 0] = last
    if kind == TERM:
        return last if earlier == NONE else _emit(draft, op.ADD, earlier)
    if kind == layout.LOG:
        last = _log_of_size(draft)
    elif _OPERATORS[kind] != NONE:
        last = _emit(draft, _OPERATORS[kind], 0)
    if kind == layout.ONE_PLUS or kind == layout.EXP_MINUS_ONE:
        _emit(draft, op.NUM, 1.0 if kind == layout.ONE_PLUS else -1.0)
        last = _emit(draft, op.ADD, last)
    draft.marks[place, 1] = last
    if not node["free"] and (abs(power) == 1 or (abs(power) == 0.5 and not node["odd"])):
        if not node["odd"]:
            _emit(draft, op.ABS, 0)
        if abs(power) == 0.5:
            _emit(draft, op.SQRT, 0)
        return _emit(draft, op.MUL if power > 0 else op.DIV, earlier)
    logarithm = _log_of_size(draft)
    if node["free"]:
        _constant(draft, place, POWER, power)
    else:
        _emit(draft, op.NUM, power)
    _emit(draft, op.MUL, logarithm)
    _emit(draft, op.EXP, 0)
    if node["odd"]:
        _emit(draft, op.WITH_SIGN, last)
    return _emit(draft, op.MUL, earlier)


DEPENDENT = 1e-9  # a column with less of its square outside the basis adds nothing


@entry
def orthonormalise(columns: np.ndarray) -> int:
    """Turn (constants + 1, rows), a Jacobian and then the residual, into a basis, in place.

    Its first so many rows span the Jacobian. Next comes what they leave of the residual.
    """
    size = 0
    for i in range(len(columns)):
        column, before = columns[size], dot(columns[i], columns[i])
        for row in range(len(column)):
            column[row] = columns[i, row]
        for j in range(size):
            remove_component(column, columns[j])
        left = dot(column, column)
        if i < len(columns) - 1 and left > 1e-12 * before + 1e-200:
            scale(column, 1 / np.sqrt(left))
            size += 1
    return size


@entry
def best_column(
    candidates: np.ndarray, carrier: np.ndarray, basis: np.ndarray
) -> tuple[int, float, float]:
    """Of `candidates`: (candidates, rows), each times `carrier`, the one that explains the most.

    `basis` is from `orthonormalise`, so each is judged as if the other constants were refitted.
    Returns its index, the fall in the sum of squares, and its weight.
    """
    size = len(basis) - 1
    column, along, order = np.empty(len(carrier)), np.empty(size + 1), np.empty(size + 1, np.int64)
    for i in range(size + 1):
        order[i] = i
    best, most, weight = 0, 0.0, 0.0
    for index in range(len(candidates)):
        for row in range(len(column)):
            product = candidates[index, row] * carrier[row]
            column[row] = product if abs(product) < np.inf else 0.0
        dots(column, basis, order, along)
        square = dot(column, column)
        outside = square - dot(along[:size], along[:size])
        if outside > DEPENDENT * square + 1e-200 and along[size] ** 2 / outside > most:
            best, most, weight = index, along[size] ** 2 / outside, along[size] / outside
    return best, most, weight
