"""Forms from text, and forms as expression trees."""

import re
from collections.abc import Callable, Set
from functools import lru_cache, partial, reduce

from askfit.engine.forms.form import Factor, Form, Term, normal_form
from askfit.expr.parser import Dialect, FormulaError, parse
from askfit.expr.tree import ONE, ZERO, C, Node, apply, number, variable

# Each kind of factor, from its inner sum and its parameter. `abs` lets a fit cross zero; it is
# printed wherever the data need it.
KINDS: dict[str, Callable[[Node, Node], Node]] = {
    "group": lambda u, c: u,
    "exp": lambda u, c: apply("exp", u),
    "sin": lambda u, c: apply("sin", u),
    "cos": lambda u, c: apply("cos", u),
    "tanh": lambda u, c: apply("tanh", u),
    "atan": lambda u, c: apply("atan", u),
    "abs": lambda u, c: apply("abs", u),
    "log": lambda u, c: apply("log", apply("abs", u)),
    "sqrt": lambda u, c: apply("sqrt", apply("abs", u)),
    "pow": lambda u, c: apply("pow", apply("abs", u), c),
    "logsq": lambda u, c: apply("log", apply("add", _square(u), _square(c))),
    "gauss": lambda u, c: apply("exp", apply("neg", _square(u))),
    "rise": lambda u, c: apply("sub", ONE, apply("exp", u)),
    "logistic": lambda u, c: apply("div", ONE, apply("add", ONE, apply("exp", u))),
    "lorentz": lambda u, c: apply("div", ONE, apply("add", ONE, _square(u))),
    "ramp": lambda u, c: apply("max", ZERO, u),
    "clip": lambda u, c: apply("min", ONE, apply("max", ZERO, u)),
    "step": lambda u, c: apply("step", u),
}


def kinds_with(operators: Set[str]) -> list[str]:
    """The kinds of factor that are written with any of these. An inner abs is often not printed."""
    inner = operators - {"abs"}
    trees = {kind: write(ONE, ONE).walk() for kind, write in KINDS.items()}
    return [kind for kind in KINDS if kind in operators or any(n.op in inner for n in trees[kind])]


def _square(u: Node) -> Node:
    return apply("pow", u, number(2))


def to_tree(form: Form) -> Node:
    """A tree with a `C` for each constant, in the order of `form_values`."""
    return sum_tree(form, lambda weight: C, _base_tree)


def _base_tree(factor: Factor) -> Node:
    return (
        KINDS[factor.kind](to_tree(factor.inner), C) if factor.inner else variable(factor.variable)
    )


def sum_tree(form: Form, constant: Callable[[float], Node], base: Callable[[Factor], Node]) -> Node:
    """`constant` writes a weight, and `base` a factor without its whole power."""
    return reduce(partial(apply, "add"), (_term_tree(term, constant, base) for term in form))


def _term_tree(
    term: Term, constant: Callable[[float], Node], base: Callable[[Factor], Node]
) -> Node:
    tree = None if term.weight is None else constant(term.weight)
    for factor in term.factors:
        part, power = base(factor), abs(factor.power)
        part = part if power == 1 else apply("pow", part, number(power))
        if factor.power < 0:
            tree = apply("div", tree or ONE, part)
        else:
            tree = apply("mul", tree, part) if tree else part
    return tree or ONE


def _leaf(name: str) -> Node:
    if name != "C" and not re.fullmatch(r"x\d?", name):
        raise FormulaError(f"it may have no {name}")
    return C if name == "C" else variable(Factor(name).variable)


# `pow(u)` is |u| to a fitted power, and so has one argument here.
_KEYS = Dialect(
    _leaf, {kind: kind for kind in KINDS} | {"pow": "to_fitted_power", "softlog": "log"}
)


@lru_cache(maxsize=1 << 15)
def read_form(text: str) -> Form:
    """From a key, or other text in x, `C`, the functions of KINDS and whole powers.

    Every term gets a weight whose value is unknown, so signs and other numbers say nothing:
    `exp(-2*x)` is `C*exp(C*x)`. `pow(u)` and `u**C` are |u| to a fitted power.
    """
    try:
        return normal_form(_from_tree(parse(text, _KEYS)))
    except FormulaError as error:
        raise FormulaError(f"{text} is not a form: {error}.") from None


def _from_tree(tree: Node) -> Form:
    sums = [_from_tree(arg) for arg in tree.args]
    match tree:
        case Node("add" | "sub"):
            return sums[0] + sums[1]
        case Node("neg"):
            return sums[0]
        case Node("const" | "num"):
            factors = []
        case Node("var", value=index):
            factors = [Factor(f"x{int(index) + 1}" if index else "x")]
        case Node("mul" | "div" as op):
            factors = _factors(sums[0], 1) + _factors(sums[1], 1 if op == "mul" else -1)
        case Node("to_fitted_power") | Node("pow", (_, Node("const"))):
            factors = [Factor("pow", sums[0])]
        case Node("pow", (_, Node("num", value=power))) if power == int(power):
            factors = _factors(sums[0], int(power))
        case Node(kind) if kind in KINDS and len(sums) == 1:
            factors = [Factor(kind, sums[0])]
        case _:
            hint = "whole powers only; write pow(u) or sqrt(u)" if tree.op == "pow" else None
            raise FormulaError(f"it may have {hint or f'no {tree.op}'}")
    return (Term(tuple(factors)),)


def _factors(form: Form, power: int) -> list[Factor]:
    """Of the form to a whole power. A plain product needs no brackets, which saves normalising."""
    if len(form) > 1 or any(factor.kind == "group" for factor in form[0].factors):
        return [Factor("group", form, power)]
    return [Factor(kind, inner, own_power * power) for kind, inner, own_power, _ in form[0].factors]
