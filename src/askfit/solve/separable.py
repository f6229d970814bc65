"""A formula split into parts, each multiplied by one constant that least squares solves for.

Residuals and slopes of a separable formula, with its linear constants solved for.

This is variable projection (Golub and Pereyra). Only the other constants then need a start, and a
descent reaches the optimum from much farther away.
"""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from askfit.compiling import inner
from askfit.expr.kernel import backward, forward
from askfit.expr.operators import ABS, CONST, DIV, LOG, OPERATORS, VAR
from askfit.expr.program import compile_tree
from askfit.expr.tree import ONE, C, Node, apply, shared, shared_in, with_leaves
from askfit.solve.vectors import dot, fill, magnitude, remove_component, scale, subtract

WEIGHT, NO_WEIGHT = 3, -1  # a column of `Separable.parts`, and what it has for none

# Roughly the nanoseconds that an operator takes on one point. Budgets count these, never seconds.
_COSTS = np.full(len(OPERATORS), 20.0)
for _name in ("var", "num", "const", "add", "sub", "mul", "div", "neg", "abs", "sqrt"):
    _COSTS[OPERATORS[_name].code] = 1
_COSTS[[OPERATORS[name].code for name in ("sign", "step", "min", "max")]] = 3
_COSTS[[OPERATORS[name].code for name in ("exp", "log", "pow")]] = 9


class Separable(NamedTuple):
    """The programs of a formula's parts, end to end. The formula is their weighted sum."""

    code: np.ndarray
    operand: np.ndarray
    # (parts, 4): where a part's program starts and stops, the constant that it counts from, and
    # the constant that multiplies it, or NO_WEIGHT
    parts: np.ndarray
    n_constants: int
    n_variables: int
    cost: float  # of evaluating it at one point, in nominal nanoseconds


def separate(tree: Node) -> Separable:
    """Any tree will do: one with no linear constant is a single part with no weight."""
    index = count()
    tree = with_leaves(tree, lambda leaf: shared(next(index)) if leaf == C else leaf)
    uses = shared_in(tree)
    linear = set(uses)
    while True:
        parts = _split(tree, linear)
        inside = {index for _, part in parts for index in shared_in(part)}
        if not (both := inside & {weight for weight, _ in parts}):
            break
        linear -= both
    grouped: dict[int, list[Node]] = {}
    for weight, part in parts:
        grouped.setdefault(weight, []).append(part)
    programs = [compile_tree(reduce(partial(apply, "add"), sum_)) for sum_ in grouped.values()]
    edges = np.cumsum([0, *(len(program.code) for program in programs)])
    code = np.concatenate([program.code for program in programs])
    operand = np.concatenate([program.operand for program in programs])
    return Separable(
        code,
        operand,
        np.column_stack([edges[:-1], edges[1:], 0 * edges[1:], list(grouped)]),
        max(uses, default=-1) + 1,
        int(operand[code == VAR].max(initial=-1)) + 1,
        float(_COSTS[code].sum()) + 2 * len(programs) ** 2,
    )


def _split(node: Node, linear: set[int]) -> list[tuple[int, Node]]:
    """(weight, part) pairs whose weighted sum is the node."""
    if node.op == "shared" and int(node.value) in linear:
        return [(int(node.value), ONE)]
    if node.op not in ("add", "sub", "neg", "mul", "div"):
        return [(NO_WEIGHT, node)]
    first, last = node.args[0], node.args[-1]
    left = _split(first, linear)
    if node.op in ("add", "sub", "neg"):
        right = _split(last, linear)
        if node.op != "add":
            right = [(weight, apply("neg", part)) for weight, part in right]
        return right if node.op == "neg" else left + right
    if _has_weights(left):
        return [
            (weight, last if (node.op, part) == ("mul", ONE) else apply(node.op, part, last))
            for weight, part in left
        ]
    if node.op == "mul" and _has_weights(right := _split(last, linear)):
        return [(weight, apply("mul", first, part)) for weight, part in right]
    return [(NO_WEIGHT, node)]


def _has_weights(parts: list[tuple[int, Node]]) -> bool:
    return any(weight != NO_WEIGHT for weight, _ in parts)


def joined(terms: Sequence[Separable]) -> Separable:
    """The sum of formulas whose parts all have weights. Their constants follow one another."""
    if len(terms) == 1:
        return terms[0]
    length = constants = 0
    parts = []
    for term in terms:
        parts.append(term.parts + np.array([length, length, constants, constants]))
        length, constants = length + len(term.code), constants + term.n_constants
    return Separable(
        np.concatenate([term.code for term in terms]),
        np.concatenate([term.operand for term in terms]),
        np.concatenate(parts),
        constants,
        max(term.n_variables for term in terms),
        sum(term.cost for term in terms) + len(terms) ** 2,
    )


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
