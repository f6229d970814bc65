"""Forms: the representation of formulas in the univariate search.

A form is a formula with a placeholder C for each constant, written as a sum of products in which
every term has its own weight. For example, C*exp(C*x)*sin(C*x+C)+C has two terms, and the first has
two factors. Each C is a separate constant, and this text is the form's key.

A formula keeps its form when x or y changes units, and few other forms are the same function, so
the search seldom fits one function twice. A form also carries a value for each constant, so that an
edited form can be fitted from its parent's values. NaN marks a value that is not yet known.

This module defines forms, puts them in a normal form, and converts them from text and to trees.
"""

import math
import re
from collections.abc import Callable, Iterator, Set
from functools import cached_property, lru_cache, partial, reduce
from typing import NamedTuple

from askfit.expr.parser import Dialect, FormulaError, parse
from askfit.expr.tree import ONE, ZERO, C, Node, apply, number, variable

UNKNOWN = math.nan
MAX_EXP_ARGUMENT = 700  # The exponential of a slightly larger number overflows.

# These build the tree of each kind of factor from its inner sum u and its parameter c. An inner
# `abs` lets a fit cross zero, and is printed only where the data need it.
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
WITH_PARAMETER = ("pow", "logsq")
# Scaling the inner sum of these kinds only scales the factor, so one inner weight is redundant.
HOMOGENEOUS = ("group", "pow", "sqrt", "abs")
POSITIVELY_HOMOGENEOUS = ("ramp", "step")  # The same holds for these, if the scale is positive.
# These kinds have their peak, step or corner where the inner sum is zero.
CENTRED = ("gauss", "lorentz", "logistic", "tanh", "atan", "abs", "ramp", "clip", "step")


class Factor(NamedTuple):
    """A variable, or a function of a sum, raised to a whole power."""

    kind: str  # It is x, x2, x3, ... for a variable, and otherwise a key of KINDS.
    inner: tuple["Term", ...] = ()  # This is the function's argument. A variable has none.
    power: int = 1
    parameter: float | None = None  # This is the exponent of `pow`, or the width of `logsq`.

    @property
    def variable(self) -> int:
        """Return the column of X that the factor stands for, if it has no inner sum."""
        return int(self.kind[1:] or 1) - 1


class _TermFields(NamedTuple):
    factors: tuple[Factor, ...] = ()
    weight: float | None = UNKNOWN  # It is None where another constant sets the term's scale.


class Term(_TermFields):
    """A weight times factors.

    Neighbouring forms share terms, so a term caches its properties. A named tuple cannot do that
    itself, which is why the fields are in a base class.
    """

    @cached_property
    def key(self) -> str:
        """Return the term's part of a form's key."""
        factors = [factor_key(factor) for factor in self.factors]
        return "*".join(factors if self.weight is None else ["C", *factors])

    @cached_property
    def values(self) -> list[float]:
        """Return the values of the term's constants, with its weight first."""
        values = [] if self.weight is None else [self.weight]
        for factor in self.factors:
            values += form_values(factor.inner)
            values += [] if factor.parameter is None else [factor.parameter]
        return values

    @cached_property
    def normal(self) -> "Form":
        """Return the term in normal form, which may be a sum of several terms."""
        return _normalise_term(self)


Form = tuple[Term, ...]  # A form is the sum of these terms.


def form_key(form: Form) -> str:
    """Return the form without its values, as text that `read_form` accepts."""
    return "+".join([term.key for term in form])


def factor_key(factor: Factor) -> str:
    """Return a factor's part of a form's key."""
    name = "" if factor.kind == "group" else factor.kind
    text = f"{name}({form_key(factor.inner)})" if factor.inner else name
    return text if factor.power == 1 else f"{text}**{factor.power}"


def form_values(form: Form) -> list[float]:
    """Return the values of the constants, in the order in which the key has them."""
    return [value for term in form for value in term.values]


def with_values(form: Form, constants: Iterator[float]) -> Form:
    """Return the form with its values taken from `constants`, in the order of `form_values`."""
    terms = []
    for term in form:
        weight = None if term.weight is None else next(constants)
        factors = []
        for kind, inner, power, parameter in term.factors:
            inner = inner and with_values(inner, constants)
            parameter = None if parameter is None else next(constants)
            factors.append(Factor(kind, inner, power, parameter))
        terms.append(Term(tuple(factors), weight))
    return tuple(terms)


def redundant_constants(form: Form) -> int:
    """Count the constants that others can make up for, such as one of the three in C/(C*x+C)."""
    count = 0
    for term in form:
        count -= any(map(is_bracket, term.factors))
        for factor in term.factors:
            count += factor.kind in HOMOGENEOUS and len(factor.inner) > 1
            count += factor.kind in POSITIVELY_HOMOGENEOUS
            count += redundant_constants(factor.inner)
    return count


def is_bracket(factor: Factor) -> bool:
    """Tell whether the factor is a plain sum, such as a numerator. Its term needs no weight."""
    return factor.kind == "group" and factor.power == 1


def scaled(form: Form, by: float) -> Form:
    """Multiply the form by a number, which its weights absorb."""
    return tuple(_scaled_term(term, by) for term in form)


def _scaled_term(term: Term, by: float) -> Term:
    if term.weight is not None:
        return Term(term.factors, term.weight * by)
    for index, factor in enumerate(term.factors):
        if is_bracket(factor):
            bracket = factor._replace(inner=scaled(factor.inner, by))
            return Term((*term.factors[:index], bracket, *term.factors[index + 1 :]), None)
    return Term(term.factors, by)


def outer_scale(factor: Factor, by: float) -> float:
    """Return what a homogeneous factor is multiplied by when its inner sum is scaled `by` this."""
    degree = 0.5 if factor.kind == "sqrt" else 1
    if factor.parameter is not None:
        degree = factor.parameter
    try:
        return (by if factor.kind == "group" else abs(by)) ** (degree * factor.power)
    except ArithmeticError:
        return UNKNOWN


def normal_form(form: Form) -> Form:
    """Return the same function in canonical form, with like parts merged and all parts sorted."""
    merged: dict[tuple[int, str, int], Term] = {}
    for index, term in enumerate([part for given in form for part in given.normal]):
        key = term.key
        # Two peaks have the same key, but they are different functions and must not be merged.
        identity = (len(key), key, index if _has_inner_constants(key) else 0)
        if identity in merged:
            term = Term(term.factors, (merged[identity].weight or 0) + (term.weight or 0))
        merged[identity] = term
    return tuple(merged[identity] for identity in sorted(merged, reverse=True))


def _has_inner_constants(key: str) -> bool:
    """Tell whether the key of a term or a factor has any constant besides a leading weight."""
    return "C" in key[1:] or "pow" in key


def _normalise_term(term: Term) -> Form:
    """Merge a term's powers of each variable and its exponentials, and open needless brackets."""
    weight = 1.0 if term.weight is None else term.weight
    powers: dict[str, int] = {}  # This maps each variable to its total power.
    factors, pending = [], list(term.factors)
    exponent: Form = ()  # This is the argument of the one merged exponential.
    while pending:
        factor = pending.pop()
        if not factor.inner or not factor.power:
            powers[factor.kind] = powers.get(factor.kind, 0) + factor.power
            continue
        inner = normal_form(factor.inner)
        if not any(part.factors for part in inner):  # A function of a constant joins the weight.
            weight = UNKNOWN
        elif factor.kind == "exp":
            exponent += scaled(inner, factor.power)
        elif factor.kind in HOMOGENEOUS and len(inner) == 1:
            (only,) = inner
            weight *= outer_scale(factor, 1.0 if only.weight is None else only.weight)
            if factor.kind == "group":
                pending += [f._replace(power=f.power * factor.power) for f in only.factors]
            else:
                factors.append(_normalise_factor(factor, (Term(only.factors, None),)))
        else:
            factors.append(_normalise_factor(factor, inner))
    if exponent:
        offset = sum(part.weight or 0 for part in exponent if not part.factors)
        weight *= math.exp(min(offset, MAX_EXP_ARGUMENT))
        factors.append(Factor("exp", normal_form(tuple(part for part in exponent if part.factors))))
    factors.sort(key=factor_key)
    product = (*[Factor(x, power=n) for x, n in sorted(powers.items()) if n], *factors)
    bracket = next(filter(is_bracket, factors), None)
    if bracket is None:
        return (Term(product, weight),)
    # Factors with no constants are multiplied into the bracket. That would duplicate the constants
    # of any other factor, so those stay outside.
    plain = tuple(factor for factor in product if not _has_inner_constants(factor_key(factor)))
    outside = [factor for factor in product if factor is not bracket and factor not in plain]
    expanded = tuple(Term(t.factors + plain, t.weight) for t in scaled(bracket.inner, weight))
    inner = normal_form(expanded)
    if not outside:
        return inner
    return (Term(tuple(sorted([Factor("group", inner), *outside], key=factor_key)), None),)


def _normalise_factor(factor: Factor, inner: Form) -> Factor:
    """Return the factor in normal form, given its inner sum in normal form."""
    kind, _, power, parameter = factor
    if kind == "cos" and not inner[-1].factors:  # A cosine with a free phase is a sine.
        return Factor("sin", (*inner[:-1], Term((), (inner[-1].weight or 0) + math.pi / 2)), power)
    if kind not in WITH_PARAMETER:
        return Factor(kind, inner, power)
    parameter = UNKNOWN if parameter is None else parameter
    if kind == "pow":
        return Factor(kind, inner, 1, parameter * power)
    return Factor(kind, inner, power, parameter)


def kinds_using(operators: Set[str]) -> list[str]:
    """Return the kinds of factor that are written with any of these operators.

    An inner `abs` does not count, since it is often not printed.
    """
    inner = operators - {"abs"}
    trees = {kind: build(ONE, ONE).walk() for kind, build in KINDS.items()}
    return [kind for kind in KINDS if kind in operators or any(n.op in inner for n in trees[kind])]


def _square(u: Node) -> Node:
    return apply("pow", u, number(2))


def to_tree(form: Form) -> Node:
    """Return an expression tree with a `C` for each constant, in the order of `form_values`."""
    return sum_tree(form, lambda weight: C, _base_tree)


def _base_tree(factor: Factor) -> Node:
    if not factor.inner:
        return variable(factor.variable)
    return KINDS[factor.kind](to_tree(factor.inner), C)


def sum_tree(form: Form, constant: Callable[[float], Node], base: Callable[[Factor], Node]) -> Node:
    """Build a form's tree. `constant` builds a weight, and `base` a factor without its power."""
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


# In a key, `pow(u)` is |u| to a fitted power, and so has one argument.
_KEY_DIALECT = Dialect(
    _leaf, {kind: kind for kind in KINDS} | {"pow": "to_fitted_power", "softlog": "log"}
)


@lru_cache(maxsize=1 << 15)
def read_form(text: str) -> Form:
    """Parse a key, or other text made of x, `C`, the functions of KINDS and whole powers.

    Every term gets a weight of unknown value, so signs and numbers in the text are ignored:
    `exp(-2*x)` is read as `C*exp(C*x)`. Both `pow(u)` and `u**C` mean |u| to a fitted power.
    """
    try:
        return normal_form(_from_tree(parse(text, _KEY_DIALECT)))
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
        case Node("pow"):
            raise FormulaError("it may have whole powers only; write pow(u) or sqrt(u)")
        case _:
            raise FormulaError(f"it may have no {tree.op}")
    return (Term(tuple(factors)),)


def _factors(form: Form, power: int) -> list[Factor]:
    """Return the factors of form**power. A plain product gets no bracket, to save normalising."""
    if len(form) > 1 or any(factor.kind == "group" for factor in form[0].factors):
        return [Factor("group", form, power)]
    return [Factor(factor.kind, factor.inner, factor.power * power) for factor in form[0].factors]
