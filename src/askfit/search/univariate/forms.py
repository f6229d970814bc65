"""Forms: formulas as sums of products, in which every term has its own weight.

For example, C*exp(C*x)*sin(C*x+C)+C has two terms, and the first has two factors. Each C is a
constant of its own, and this text is the form's key.

Such a formula keeps its form when x or y changes units, and has few other spellings. Each carries
values for its constants, so that a changed form can start from its parent's. NaN means unknown.

Forms from text, and forms as expression trees.

Shapes that real measurements have and the library lacks: corners, jumps, knees and peaks.

Random starts seldom find these, so each says how to start from a place among the data.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cached_property, lru_cache, partial, reduce
from itertools import product
from typing import NamedTuple

from askfit.expr.parser import Dialect, FormulaError, parse
from askfit.expr.tree import ONE, ZERO, C, Node, apply, number, variable

UNKNOWN = math.nan


class Factor(NamedTuple):
    """A variable, or a function of a sum, to a whole power."""

    kind: str  # x, x2, x3, ... for a variable, or else one of `trees.KINDS`
    inner: tuple["Term", ...] = ()
    power: int = 1
    parameter: float | None = None  # `pow`'s exponent or `logsq`'s width; see also `_one_power`

    @property
    def variable(self) -> int:
        """The column of X, for a factor that has no inner sum."""
        return int(self.kind[1:] or 1) - 1


class _Product(NamedTuple):
    factors: tuple[Factor, ...] = ()
    weight: float | None = UNKNOWN  # None where another constant does its work


class Term(_Product):
    """A weight times factors. Neighbouring forms share terms, so each caches what it works out."""

    @cached_property
    def key(self) -> str:
        factors = [factor_key(factor) for factor in self.factors]
        return "*".join(factors if self.weight is None else ["C", *factors])

    @cached_property
    def values(self) -> list[float]:
        found = [] if self.weight is None else [self.weight]
        for factor in self.factors:
            found += form_values(factor.inner)
            found += [] if factor.parameter is None else [factor.parameter]
        return found

    @cached_property
    def normal(self) -> "Form":
        return _normal_terms(self)


Form = tuple[Term, ...]  # their sum

WITH_PARAMETER = ("pow", "logsq")
# Scaling the inner sum of these only scales the factor, so one of its weights is not free.
HOMOGENEOUS = ("group", "pow", "sqrt", "abs")
ONE_SIDED = ("ramp", "step")  # the same holds for these, but only of scaling by a positive number


def form_key(form: Form) -> str:
    """The form without its values, as text that `read_form` reads."""
    return "+".join([term.key for term in form])


def factor_key(factor: Factor) -> str:
    """A factor's part of a key."""
    name = "" if factor.kind == "group" else factor.kind
    text = f"{name}({form_key(factor.inner)})" if factor.inner else name
    return text if factor.power == 1 else f"{text}**{factor.power}"


def form_values(form: Form) -> list[float]:
    """Its constants, in the order in which its key has them."""
    return [value for term in form for value in term.values]


def with_values(form: Form, constants: Iterator[float]) -> Form:
    """The form with the next of `constants` as its values: the inverse of `form_values`."""
    terms = []
    for term in form:
        weight = None if term.weight is None else next(constants)
        factors = []
        for kind, inner, power, parameter in term.factors:
            inner = inner and with_values(inner, constants)
            factors.append(
                Factor(kind, inner, power, parameter if parameter is None else next(constants))
            )
        terms.append(Term(tuple(factors), weight))
    return tuple(terms)


def redundant_constants(form: Form) -> int:
    """How many constants others can stand in for, as one of the three in C/(C*x+C)."""
    count = 0
    for term in form:
        count -= any(map(is_bracket, term.factors))
        for factor in term.factors:
            count += factor.kind in HOMOGENEOUS and len(factor.inner) > 1
            count += factor.kind in ONE_SIDED
            count += redundant_constants(factor.inner)
    return count


def is_bracket(factor: Factor) -> bool:
    """A plain sum as a factor, such as a numerator. Its weights stand in for its term's."""
    return factor.kind == "group" and factor.power == 1


def scaled(form: Form, by: float) -> Form:
    """The form multiplied by a number, which its weights take up."""
    return tuple(_scaled_term(term, by) for term in form)


def _scaled_term(term: Term, by: float) -> Term:
    if term.weight is not None:
        return Term(term.factors, term.weight * by)
    for place, factor in enumerate(term.factors):
        if is_bracket(factor):
            bracket = factor._replace(inner=scaled(factor.inner, by))
            return Term((*term.factors[:place], bracket, *term.factors[place + 1 :]), None)
    return Term(term.factors, by)


def gain(factor: Factor, by: float) -> float:
    """What scaling a homogeneous factor's inner sum multiplies the factor by."""
    degree = (
        factor.parameter if factor.parameter is not None else 0.5 if factor.kind == "sqrt" else 1
    )
    try:
        return (by if factor.kind == "group" else abs(by)) ** (degree * factor.power)
    except ArithmeticError:
        return UNKNOWN


def normal_form(form: Form) -> Form:
    """The same function in its one spelling: like parts merged, and everything in order."""
    merged: dict[tuple[int, str, int], Term] = {}
    for place, term in enumerate([part for given in form for part in given.normal]):
        text = term.key
        # Two peaks have one key, but they are different functions.
        name = (len(text), text, place if _has_inner_constants(text) else 0)
        if name in merged:
            term = Term(term.factors, (merged[name].weight or 0) + (term.weight or 0))
        merged[name] = term
    return tuple(merged[name] for name in sorted(merged, reverse=True))


def _has_inner_constants(text: str) -> bool:
    """`text` is the key of a term or of a factor."""
    return "C" in text[1:] or "pow" in text


def _normal_terms(term: Term) -> Form:
    """One term's normal form: powers and exponentials merged, and idle brackets opened."""
    weight = 1.0 if term.weight is None else term.weight
    powers: dict[str, int] = {}  # of each variable
    factors, waiting = [], list(term.factors)
    exponent: Form = ()
    while waiting:
        factor = waiting.pop()
        if not factor.inner or not factor.power:
            powers[factor.kind] = powers.get(factor.kind, 0) + factor.power
            continue
        inner = normal_form(factor.inner)
        if not any(part.factors for part in inner):
            weight = UNKNOWN
        elif factor.kind == "exp":
            exponent += scaled(inner, factor.power)
        elif factor.kind in HOMOGENEOUS and len(inner) == 1:
            (only,) = inner
            weight *= gain(factor, 1.0 if only.weight is None else only.weight)
            if factor.kind == "group":
                waiting += [f._replace(power=f.power * factor.power) for f in only.factors]
            else:
                factors.append(_normal_factor(factor, (Term(only.factors, None),)))
        else:
            factors.append(_normal_factor(factor, inner))
    if exponent:
        weight *= math.exp(min(sum(t.weight or 0 for t in exponent if not t.factors), 700))
        factors.append(Factor("exp", normal_form(tuple(part for part in exponent if part.factors))))
    factors.sort(key=factor_key)
    product = (*[Factor(x, power=n) for x, n in sorted(powers.items()) if n], *factors)
    bracket = next(filter(is_bracket, factors), None)
    if bracket is None:
        return (Term(product, weight),)
    # Factors with no constants are multiplied into the bracket. The others would be repeated.
    plain = tuple(factor for factor in product if not _has_inner_constants(factor_key(factor)))
    kept = [factor for factor in product if factor is not bracket and factor not in plain]
    inner = normal_form(
        tuple(Term(t.factors + plain, t.weight) for t in scaled(bracket.inner, weight))
    )
    if not kept:
        return inner
    return (Term(tuple(sorted([Factor("group", inner), *kept], key=factor_key)), None),)


def _normal_factor(factor: Factor, inner: Form) -> Factor:
    kind, _, power, parameter = factor
    if kind == "cos" and not inner[-1].factors:  # with a free phase, it is a sine
        return Factor("sin", (*inner[:-1], Term((), (inner[-1].weight or 0) + math.pi / 2)), power)
    if kind not in WITH_PARAMETER:
        return Factor(kind, inner, power)
    parameter = UNKNOWN if parameter is None else parameter
    return (
        Factor(kind, inner, 1, parameter * power)
        if kind == "pow"
        else Factor(kind, inner, power, parameter)
    )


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


# From a place p in the search's units, and two free numbers, to a value for each C of the key.
# Outer weights are solved for, so any number will do for them.
Starter = Callable[[float, float, float], Sequence[float]]

# s is the side that is not flat, 1 or -1, and r a rate.
CORNERS: dict[str, Starter] = {
    "C*ramp(C*x+C)+C": lambda p, s, r: [1, s, -s * p, 1],
    "C*ramp(C*x+C)+C*x+C": lambda p, s, r: [1, 1, -p, 1, 1],
    "C*ramp(C*x+C)**2+C": lambda p, s, r: [1, s, -s * p, 1],
    "C*clip(C*x+C)+C": lambda p, s, r: [1, r, -r * p, 1],
    "C*exp(C*ramp(C*x+C))+C": lambda p, s, r: [1, -r, s, -s * p, 1],
    "C*pow(ramp(C*x+C))+C": lambda p, s, r: [1, s, -s * p, 2 / r**0.5, 1],
    "C*(C*ramp(C*x+C)+C)**-1+C": lambda p, s, r: [1, r, s, -s * p, 1, 1],
    "C*step(C*x+C)+C": lambda p, s, r: [1, 1, -p, 1],
    "C*step(C*x+C)+C*x+C": lambda p, s, r: [1, 1, -p, 1, 1],
}
# p is the knee, at which one power law gives way to another, and a and b are exponents.
KNEES: dict[str, Starter] = {
    "C*pow(C*pow(x)+C)": lambda p, a, b: [1, p**-a, a, 1, b],
    "C*pow(C*pow(x)+C)+C": lambda p, a, b: [1, p**-a, a, 1, b, 1],
    "C*pow(C*pow(x)+C)*pow(x)": lambda p, a, b: [1, p**-a, a, 1, b, 1],
    "C*pow(C*x+C)*pow(x)": lambda p, a, b: [1, 1 / p, 1, b, a],
    "C*(C*pow(x)+C)**-1+C": lambda p, a, b: [1, p**-a, a, 1, 1],
    "C*(C*pow(x)+C)**-1*pow(x)": lambda p, a, b: [1, p**-a, a, 1, b],
    "C*pow(x)+C*pow(x)": lambda p, a, b: [1, a, 1, b],
    "C*exp(C*pow(x))*pow(x)": lambda p, a, b: [1, -(p**-a), a, b],
    "C*exp(C*pow(x))+C": lambda p, a, b: [1, -(p**-a), a, 1],
}
PEAKS, MAX_PEAKS = ("gauss", "lorentz"), 4
BASELINES = {"": 0.0, "+C": 0.0, "+C*x+C": 0.5, "+C*x**2+C*x+C": 2.0}  # and each one's extra nats
SHAPE_NATS, FURTHER_PEAK_NATS = 6.5, 1.0  # about as rare as the library's hundredth form


def peaks_key(kind: str, count: int, baseline: str) -> str:
    """The key of so many like peaks on one of BASELINES."""
    return "+".join([f"C*{kind}(C*x+C)"] * count) + baseline


def _log_shares() -> dict[str, float]:
    shares = dict.fromkeys([*CORNERS, *KNEES], -SHAPE_NATS)
    for kind, count, baseline in product(PEAKS, range(MAX_PEAKS), BASELINES):
        nats = SHAPE_NATS + FURTHER_PEAK_NATS * count + BASELINES[baseline]
        shares[peaks_key(kind, count + 1, baseline)] = -nats
    return shares


LOG_SHARES = _log_shares()  # by key, to stand beside the library's
