"""A formula as a SymPy expression."""

import sympy

from askfit.engine.formula import Formula
from askfit.engine.readable import with_exact_exponents
from askfit.expr.symbolic import MAX_EXACT_INTEGER, TO_SYMPY
from askfit.expr.tree import Node


def as_sympy(formula: Formula, x_name: str = "x") -> sympy.Expr:
    return _converted(with_exact_exponents(formula.tree), sympy.Symbol(x_name))


def _converted(node: Node, x: sympy.Symbol) -> sympy.Expr:
    if node.op in ("var", "pi"):
        return x if node.op == "var" else sympy.pi
    if node.op != "num":
        return TO_SYMPY[node.op](*(_converted(arg, x) for arg in node.args))
    small = abs(node.value) <= MAX_EXACT_INTEGER
    whole = isinstance(node.value, int) or (small and node.value.is_integer())
    return sympy.Integer(int(node.value)) if whole else sympy.Float(repr(node.value))
