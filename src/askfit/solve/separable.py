"""A formula split into parts, each multiplied by one constant that least squares solves for."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from askfit.expr.operators import OPERATORS, VAR
from askfit.expr.program import compile_tree
from askfit.expr.tree import ONE, C, Node, apply, shared, shared_in, with_leaves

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
