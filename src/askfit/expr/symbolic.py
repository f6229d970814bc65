"""The bridge to SymPy, which is kept out of hot loops and never handed unbounded work."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from askfit.expr.operators import SOFTLOG_EPSILON
from askfit.expr.program import evaluate
from askfit.expr.tree import Node, apply, number, variable

MAX_EXPANDED_TERMS = 200
MAX_EXACT_INTEGER = 64  # larger numbers become floats, whose powers cost SymPy no time
SIGNIFICANT_DIGITS = 6

TO_SYMPY: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "neg": operator.neg,
    "sin": sympy.sin,
    "cos": sympy.cos,
    "exp": sympy.exp,
    "log": sympy.log,
    "abs": sympy.Abs,
    "sqrt": sympy.sqrt,
    "tan": sympy.tan,
    "asin": sympy.asin,
    "acos": sympy.acos,
    "atan": sympy.atan,
    "sinh": sympy.sinh,
    "cosh": sympy.cosh,
    "tanh": sympy.tanh,
    "erf": sympy.erf,
    "softlog": lambda u: sympy.log(u**2 + SOFTLOG_EPSILON) / 2,
}


def symbol(index: int) -> sympy.Symbol:
    return sympy.Symbol(f"x{index + 1}", real=True)


def to_sympy(tree: Node) -> sympy.Expr:
    """Free constants become the symbols c0, c1, ... from left to right."""
    return _to_sympy(tree, sympy.numbered_symbols("c", real=True))


def _to_sympy(node: Node, constants: Iterator[sympy.Symbol], exponent: bool = False) -> sympy.Expr:
    match node.op:
        case "var":
            return symbol(int(node.value))
        case "pi":
            return sympy.pi
        case "const":
            return next(constants)
        case "num":
            whole = exponent and node.value.is_integer() and abs(node.value) <= MAX_EXACT_INTEGER
            return sympy.Integer(int(node.value)) if whole else sympy.Float(node.value)
    args = [
        _to_sympy(arg, constants, exponent=node.op == "pow" and place == 1)
        for place, arg in enumerate(node.args)
    ]
    return TO_SYMPY[node.op](*args)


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
    return _rounded(float(evaluate(node, np.zeros((1, 1)))[0]))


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
