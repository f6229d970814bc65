"""When two skeletons are the same: `C*x1*C*exp(C*x1)+C` and `C+C*exp(C*x1)*x1` are.

Equations multiplied out by SymPy, which is never handed unbounded work.

Tree edit distance between formulas.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import sympy
from apted import APTED
from apted.helpers import Tree

from askfit.expr.program import value_of
from askfit.expr.symbolic import MAX_EXACT_INTEGER, TO_SYMPY, to_sympy
from askfit.expr.tree import C, Node, apply, number, variable


@lru_cache(maxsize=1 << 16)
def canonical_skeleton(node: Node) -> Node:
    """Terms and factors in one order, signs dropped, and redundant constants merged.

    Sums and products take any number of arguments here: the result is only for comparing.
    """
    if not node.has_variable:
        return C
    if node.op in ("add", "sub"):
        return _sum(node)
    if node.op in ("mul", "div", "neg") or _is_whole_power(node):
        return _product(node)
    node = node._replace(args=tuple(canonical_skeleton(arg) for arg in node.args))
    return node if node.has_variable else C  # the variable may have cancelled


def _is_whole_power(node: Node) -> bool:
    return node.op == "pow" and node.args[1].op == "num" and node.args[1].value.is_integer()


def _has_own_constants(node: Node) -> bool:
    """Two copies of such a node are two different functions, so they never merge."""
    return C in node.walk()


def _terms(node: Node) -> Iterator[Node]:
    if node.op in ("add", "sub"):
        for arg in node.args:
            yield from _terms(arg)
    else:
        yield canonical_skeleton(node)


def _sum(node: Node) -> Node:
    terms: list[Node] = []
    for term in _terms(node):
        factors = term.args if term.op == "mul" else (term,)
        distinct = any(_has_own_constants(factor) for factor in factors if factor != C)
        if distinct or term not in terms:
            terms.append(term)
    return _join("add", terms)


def _factors(node: Node, power: int) -> Iterator[tuple[Node, int]]:
    if node.op in ("mul", "div", "neg"):
        for place, arg in enumerate(node.args):
            yield from _factors(arg, -power if node.op == "div" and place == 1 else power)
    elif _is_whole_power(node):
        yield from _factors(node.args[0], power * int(node.args[1].value))
    else:
        yield canonical_skeleton(node), power


def _product(node: Node) -> Node:
    scaled = False
    powers: list[tuple[Node, int]] = []
    merged: Counter[Node] = Counter()
    for factor, power in _factors(node, 1):
        if factor == C:
            scaled = True
        elif _has_own_constants(factor):
            powers.append((factor, power))
        else:
            merged[factor] += power
    factors = [
        factor if power == 1 else apply("pow", factor, number(power))
        for factor, power in [*powers, *merged.items()]
        if power
    ]
    return _join("mul", [C, *factors] if scaled or not factors else factors)


def _join(op: str, parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else apply(op, *sorted(parts))


MAX_EXPANDED_TERMS = 200
SIGNIFICANT_DIGITS = 6


@lru_cache(maxsize=1 << 16)
def simplified(tree: Node) -> Node:
    """A tree with no free constants, multiplied out and in one fixed order.

    Sums and products take any number of arguments here, so the result is for comparing forms,
    not for evaluating. A tree too large to expand safely is only put in order.
    """
    tree = _fold_numbers(tree)
    if _expanded_terms(tree) <= MAX_EXPANDED_TERMS:
        expanded = sympy.expand(to_sympy(tree), power_base=False, power_exp=False, log=False)
        tree = _from_sympy(expanded) or tree
    return _ordered(tree)


def _fold_numbers(node: Node) -> Node:
    if node.has_variable:
        return node._replace(args=tuple(_fold_numbers(arg) for arg in node.args))
    return _rounded(value_of(node))


def _rounded(value: float) -> Node:
    # NaN equals nothing, not even itself, so infinity stands for all that is not finite.
    return number(float(f"{value:.{SIGNIFICANT_DIGITS}g}") if math.isfinite(value) else math.inf)


def _expanded_terms(node: Node) -> float:
    """An upper bound on the terms of the expansion; infinite if any part has too many."""
    terms = [_expanded_terms(arg) for arg in node.args]
    if max(terms, default=0) > MAX_EXPANDED_TERMS or not math.isfinite(node.value):
        return math.inf
    match node.op:
        case "add" | "sub":
            return sum(terms)
        case "pow" if node.args[1].op == "num":
            power = math.ceil(abs(node.args[1].value))
            too_high = power > MAX_EXACT_INTEGER
            return math.inf if too_high else math.comb(int(terms[0]) + power - 1, power)
    # A function may cancel, as in log(exp(u)), so it counts as its argument.
    return math.prod(terms)


def _from_sympy(expression: sympy.Expr) -> Node | None:
    """None for what a tree cannot say, such as a complex number."""
    if expression.is_Symbol:
        return variable(int(expression.name[1:]) - 1)
    if expression.is_number:
        return _rounded(float(expression)) if expression.is_real else None
    name = expression.func.__name__.lower()
    args = [_from_sympy(arg) for arg in expression.args]
    known = [arg for arg in args if arg is not None]
    return apply(name, *known) if name in TO_SYMPY and len(known) == len(args) else None


def _ordered(node: Node) -> Node:
    args = [_ordered(arg) for arg in node.args]
    if node.op == "pow" and args[1] == number(1):
        return args[0]
    if node.op not in ("add", "mul"):
        return node._replace(args=tuple(args))
    neutral = number(node.op == "mul")
    flat = [part for arg in args for part in (arg.args if arg.op == node.op else [arg])]
    kept = sorted(part for part in flat if part != neutral) or [neutral]
    return kept[0] if len(kept) == 1 else apply(node.op, *kept)


NEGLIGIBLE = 1e-6


@lru_cache(maxsize=1 << 16)
def tree_edit_distance(truth: Node, predicted: Node | None) -> int:
    """Unit-cost edits between the simplified trees. No prediction costs the truth's size."""
    if predicted is None:
        return simplified(_as_meant(truth)).size
    return int(APTED(_labelled(truth), _labelled(predicted)).compute_edit_distance())


def _labelled(tree: Node) -> Tree:
    def convert(node: Node) -> Tree:
        return Tree((node.op, node.value), *map(convert, node.args))

    return convert(simplified(_as_meant(tree)))


def _as_meant(node: Node) -> Node:
    """No edit is charged for a protected logarithm, or for a constant that was fitted to zero."""
    value = 0.0 if abs(node.value) < NEGLIGIBLE else node.value
    return Node(node.op.replace("softlog", "log"), tuple(map(_as_meant, node.args)), value)
