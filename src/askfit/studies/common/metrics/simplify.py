"""Equations multiplied out by SymPy, which is never handed unbounded work."""

import math
from functools import lru_cache

import sympy

from askfit.expr.program import value_of
from askfit.expr.symbolic import MAX_EXACT_INTEGER, TO_SYMPY, to_sympy
from askfit.expr.tree import Node, apply, number, variable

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
