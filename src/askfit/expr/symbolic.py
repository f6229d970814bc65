"""The one bridge from trees to SymPy, which is kept out of hot loops."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import sympy

from askfit.expr.operators import FUNCTIONS, SOFTLOG_EPSILON
from askfit.expr.tree import Node

MAX_EXACT_INTEGER = 64  # larger numbers become floats, whose powers cost SymPy no time

TO_SYMPY: dict[str, Callable[..., Any]] = {
    **{name: getattr(sympy, name) for name in FUNCTIONS if hasattr(sympy, name)},
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "pow", "neg")},
    "div": operator.truediv,
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "step": lambda u: sympy.Heaviside(u, 1),
    "softlog": lambda u: sympy.log(u**2 + SOFTLOG_EPSILON) / 2,
}


def symbol(index: int) -> sympy.Symbol:
    """The real symbol x1 for variable 0, and so on."""
    return sympy.Symbol(f"x{index + 1}", real=True)


def to_sympy(tree: Node, x_names: Sequence[str] = (), integers: bool = False) -> sympy.Expr:
    """The tree in symbols with these names, or else in x1, x2, ... Each `C` becomes c0, c1, ...

    Small whole exponents become integers. With `integers`, so does every small whole number.
    """
    constants = sympy.numbered_symbols("c", real=True)

    def convert(node: Node, exact: bool) -> sympy.Expr:
        match node.op:
            case "var":
                index = int(node.value)
                return sympy.Symbol(x_names[index]) if x_names else symbol(index)
            case "pi":
                return sympy.pi
            case "const":
                return next(constants)
            case "num":
                small = abs(node.value) <= MAX_EXACT_INTEGER and node.value % 1 == 0
                if isinstance(node.value, int) or (exact and small):
                    return sympy.Integer(int(node.value))
                return sympy.Float(repr(node.value) if integers else node.value)
        args = (
            convert(arg, integers or (node.op, place) == ("pow", 1))
            for place, arg in enumerate(node.args)
        )
        return TO_SYMPY[node.op](*args)

    return convert(tree, integers)
