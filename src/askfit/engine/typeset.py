"""A formula as a SymPy expression, and as LaTeX."""

import sympy

from askfit.engine.formula import Formula, with_exact_exponents
from askfit.expr.symbolic import MAX_EXACT_INTEGER, TO_SYMPY
from askfit.expr.tree import Node

_ESCAPES = {letter: "\\" + letter for letter in "{}$&#%_"}
_ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}


def as_sympy(formula: Formula, x_name: str = "x") -> sympy.Expr:
    return _converted(with_exact_exponents(formula.tree), sympy.Symbol(x_name))


def as_latex(formula: Formula, x_name: str = "x") -> str:
    x = sympy.Symbol("x")
    with sympy.evaluate(False):  # or k*(x - m) would be multiplied out
        expression = _converted(formula.tree, x)
    return sympy.latex(expression, symbol_names={x: latex_name(x_name)}, order="none")


def latex_name(name: str) -> str:
    """A column's name stays text, whatever it holds."""
    if len(name) == 1 and name.isascii() and name.isalpha():
        return name
    return r"\text{" + name.translate(str.maketrans(_ESCAPES)) + "}"


def _converted(node: Node, x: sympy.Symbol) -> sympy.Expr:
    if node.op in ("var", "pi"):
        return x if node.op == "var" else sympy.pi
    if node.op != "num":
        return TO_SYMPY[node.op](*(_converted(arg, x) for arg in node.args))
    small = abs(node.value) <= MAX_EXACT_INTEGER
    whole = isinstance(node.value, int) or (small and node.value.is_integer())
    return sympy.Integer(int(node.value)) if whole else sympy.Float(repr(node.value))
