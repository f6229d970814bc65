"""Convert expression trees to SymPy.

SymPy is slow to import and to run, so askfit uses it only to expand, simplify and print
expressions, and never in a hot loop. The conversion builds SymPy objects directly and evaluates no
text.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import sympy

from askfit.expr.operators import FUNCTIONS, SOFTLOG_EPSILON
from askfit.expr.tree import Node

# Larger numbers become floats, because SymPy can spend a long time on exact powers.
MAX_EXACT_INTEGER = 64

# This maps each operator to the function that builds it from SymPy arguments.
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
    """Return the real-valued symbol of a variable: x1 for index 0, x2 for index 1, and so on."""
    return sympy.Symbol(f"x{index + 1}", real=True)


def to_sympy(tree: Node, x_names: Sequence[str] = (), integers: bool = False) -> sympy.Expr:
    """Return the tree as a SymPy expression. The tree must not contain shared constants.

    The variables are named by `x_names`, or else x1, x2, ... The occurrences of `C` become c0, c1,
    and so on. Small whole exponents become exact integers. With `integers`, so does every small
    whole number, and other numbers keep the digits of their shortest decimal form.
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
                is_small_integer = abs(node.value) <= MAX_EXACT_INTEGER and node.value % 1 == 0
                if isinstance(node.value, int) or (exact and is_small_integer):
                    return sympy.Integer(int(node.value))
                return sympy.Float(repr(node.value) if integers else node.value)
            case "pow":
                base, exponent = node.args
                return convert(base, exact=integers) ** convert(exponent, exact=True)
        return TO_SYMPY[node.op](*(convert(arg, exact=integers) for arg in node.args))

    return convert(tree, exact=integers)
