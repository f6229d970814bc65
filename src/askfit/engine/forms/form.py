"""Forms: formulas as sums of products, in which every term has its own weight.

For example, C*exp(C*x)*sin(C*x+C)+C has two terms, and the first has two factors. Each C is a
constant of its own, and this text is the form's key.

Such a formula keeps its form when x or y changes units, and has few other spellings. Each carries
values for its constants, so that a changed form can start from its parent's. NaN means unknown.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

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
