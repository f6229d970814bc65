"""Forms from text, and forms as expression trees."""

import ast
from collections.abc import Callable
from functools import lru_cache, partial, reduce

from askfit.engine.forms import Factor, Form, Term, normal
from askfit.expr.tree import ONE, C, Node, X, apply, number

# Each kind of factor, from its inner sum and its own constant. `abs` lets a fit cross zero; it is
# printed wherever the data need it.
KINDS: dict[str, Callable[[Node, Node], Node]] = {
    "group": lambda u, own: u,
    "exp": lambda u, own: apply("exp", u),
    "sin": lambda u, own: apply("sin", u),
    "cos": lambda u, own: apply("cos", u),
    "tanh": lambda u, own: apply("tanh", u),
    "atan": lambda u, own: apply("atan", u),
    "abs": lambda u, own: apply("abs", u),
    "log": lambda u, own: apply("log", apply("abs", u)),
    "sqrt": lambda u, own: apply("sqrt", apply("abs", u)),
    "pow": lambda u, own: apply("pow", apply("abs", u), own),
    "logsq": lambda u, own: apply("log", apply("add", square(u), square(own))),
    "gauss": lambda u, own: apply("exp", apply("neg", square(u))),
    "rise": lambda u, own: apply("sub", ONE, apply("exp", u)),
    "logistic": lambda u, own: apply("div", ONE, apply("add", ONE, apply("exp", u))),
}


def square(u: Node) -> Node:
    return apply("pow", u, number(2))


def whole_power(base: Node, power: int) -> Node:
    return base if power == 1 else apply("pow", base, number(power))


def to_tree(form: Form) -> Node:
    """Its constants are in the order of `values`."""
    return sum_tree(form, lambda weight: C, _base_tree)


def _base_tree(factor: Factor) -> Node:
    return KINDS[factor.kind](to_tree(factor.inner), C) if factor.inner else X


def sum_tree(form: Form, constant: Callable[[float], Node], base: Callable[[Factor], Node]) -> Node:
    """`constant` writes a weight, and `base` a factor without its whole power."""
    return reduce(partial(apply, "add"), (_term_tree(term, constant, base) for term in form))


def _term_tree(
    term: Term, constant: Callable[[float], Node], base: Callable[[Factor], Node]
) -> Node:
    tree = None if term.weight is None else constant(term.weight)
    for factor in term.factors:
        part = whole_power(base(factor), abs(factor.power))
        if factor.power < 0:
            tree = apply("div", tree or ONE, part)
        else:
            tree = apply("mul", tree, part) if tree else part
    return tree or ONE


@lru_cache(maxsize=1 << 15)
def read_form(text: str) -> Form:
    """From a key, or from infix text in x whose constants are `C`. Every value is unknown."""
    return normal(_read(ast.parse(text, mode="eval").body))


def _read(syntax: ast.expr) -> Form:
    match syntax:
        case ast.Name("x"):
            return (Term((Factor("x"),)),)
        case ast.Name("C") | ast.Constant():
            return (Term(),)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return _read(left) + _read(right)
        case ast.BinOp(left, ast.Mult() | ast.Div() as op, right):
            power = 1 if isinstance(op, ast.Mult) else -1
            return (Term((Factor("group", _read(left)), Factor("group", _read(right), power))),)
        case ast.BinOp(base, ast.Pow(), ast.Name("C")):
            return (Term((Factor("pow", _read(base)),)),)
        case ast.BinOp(base, ast.Pow(), power):
            return (Term((Factor("group", _read(base), int(ast.literal_eval(power))),)),)
        case ast.Call(ast.Name(kind), [inner]) if kind in KINDS:
            return (Term((Factor(kind, _read(inner)),)),)
    raise ValueError(f"{ast.unparse(syntax)} is not a form")
