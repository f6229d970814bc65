"""The moves of the univariate local search: the forms that are a small edit away from a given one.

A neighbour keeps its parent's fitted values, so that its fit starts close to the parent's. Any new
constant is left unknown, for the search to guess. Neighbours are not yet in normal form.
"""

from collections.abc import Iterator
from functools import partial

from askfit.search.univariate.forms import UNKNOWN, Factor, Form, Term, read_form, with_values


def _terms(text: str) -> list[Term]:
    return [read_form(part)[0] for part in text.split()]


X = Factor("x")
# These terms may be added to the outer sum. The commonest may also replace a term.
COMMON_TERMS = _terms("sin(x+C) exp(x) log(x+C) 1/(x+C)")
NEW_TERMS = COMMON_TERMS + _terms(
    "gauss(x+C) 1/x log(x) sin(x) cos(x) x**C logistic(x+C) step(x+C) ramp(x+C)"
)
NEW_INNER_TERMS = _terms("sin(x+C) exp(x) log(x+C) 1/x")  # These may be added to an inner sum.
NEW_FACTORS = _terms("exp(x) sin(x+C) 1/(x+C) log(x+C) sin(x) cos(x)")  # These multiply a term.
COMPOUND_TERMS = _terms(  # Each of these would take several of the other moves to build.
    "x*sin(x+C) x*log(x+C) x*exp(x) exp(x)*sin(x+C) sin(x**2+x+C) log(x**2+x+C) exp(sin(x+C)) "
    "sin(sin(x+C)) sin(exp(x)) sin(1/(x+C)) sin(log(x+C)) log(x+C)*sin(x+C)"
)
WRAPPERS = ("exp", "sin", "cos", "log")  # These functions may be applied to a part of a form.
POLYNOMIAL_DEGREES = (2, 5)
# Each kind of factor may be swapped for these, which have a similar shape over some range.
SWAPS = {
    "sin": ["cos", "tanh"],
    "cos": ["sin", "gauss"],
    "exp": ["rise", "logistic", "cos"],
    "log": ["logsq", "pow", "sqrt"],
    "logsq": ["log"],
    "pow": ["sqrt", "log", "abs"],
    "sqrt": ["pow", "log"],
    "abs": ["pow", "ramp"],
    "group": ["pow"],
    "gauss": ["cos", "lorentz"],
    "lorentz": ["gauss"],
    "clip": ["ramp", "step"],
    "ramp": ["abs"],
    "logistic": ["tanh", "atan"],
    "tanh": ["logistic", "atan", "sin"],
    "atan": ["tanh"],
    "rise": ["exp", "tanh"],
}


def simpler(form: Form) -> Iterator[Form]:
    """Yield the form with one term, factor or constant fewer, or with one function swapped."""
    return _edits(form, grow=False)


def larger(form: Form) -> Iterator[Form]:
    """Yield the form with one more term or factor, a higher power, or a function around a part."""
    for term in [*NEW_TERMS, *map(_without_values, form)]:
        yield (*form, term)
    yield from _edits(form, grow=True)
    for kind in WRAPPERS:
        yield (Term((Factor(kind, tuple(map(_without_values, form))),)), Term())


def plus_polynomials(form: Form) -> Iterator[Form]:
    """Yield the form plus a whole polynomial. Added one at a time, none of its powers might pay."""
    for degree in POLYNOMIAL_DEGREES:
        yield (*form, *(Term((X._replace(power=power),), 0.0) for power in range(degree + 1)))


def distant(form: Form) -> Iterator[Form]:
    """Yield forms that are two or three edits away, where each edit alone would gain little."""
    yield from plus_polynomials(form)
    for term in COMPOUND_TERMS:
        yield (*form, term)
    for index, term in enumerate(form):
        rest = form[:index] + form[index + 1 :]
        if any(factor.inner for factor in term.factors):
            yield from ((*rest, new) for new in [*COMMON_TERMS, *COMPOUND_TERMS])
        if term.factors:
            for power in (2, 3, 4):
                yield (*rest, term._replace(factors=(*term.factors, X._replace(power=power))))


def with_smoothed_logs(form: Form) -> Form:
    """Replace each log|u| with log(u**2 + width**2), which covers SymbolicGPT's protected log."""
    return tuple(
        term._replace(
            factors=tuple(
                Factor("logsq" if kind == "log" else kind, with_smoothed_logs(inner), power, value)
                for kind, inner, power, value in term.factors
            )
        )
        for term in form
    )


def _edits(form: Form, grow: bool, outer: bool = True) -> Iterator[Form]:
    """Yield the form with one edit at any depth. `outer` is False within a function."""
    yield from _longer_sums(form, outer) if grow else _shorter_sums(form)
    for position, term in enumerate(form):
        edited = [*(_larger_terms(term, outer) if grow else _simpler_terms(term))]
        for index, factor in enumerate(term.factors):
            if factor.inner:
                sums = _edits(factor.inner, grow, outer=False)
                edited += [_with_factor(term, index, factor._replace(inner=s)) for s in sums]
        for new in edited:
            yield (*form[:position], new, *form[position + 1 :])


def _shorter_sums(form: Form) -> Iterator[Form]:
    if len(form) > 1:
        yield from (form[:index] + form[index + 1 :] for index in range(len(form)))


def _longer_sums(form: Form, outer: bool) -> Iterator[Form]:
    """Add a missing power of x with a weight of 0, so that the fit starts as well as its parent."""
    present = {
        term.factors[0].power if term.factors else 0
        for term in form
        if not any(factor.inner for factor in term.factors)
    }
    for power in sorted(set(range(max(present | {1}) + 2)) - present):
        yield (*form, Term((X._replace(power=power),), 0.0))
    if not outer:
        yield from ((*form, term) for term in NEW_INNER_TERMS)


def _simpler_terms(term: Term) -> Iterator[Term]:
    for index, factor in enumerate(term.factors):
        edited = partial(_with_factor, term, index)
        yield edited(factor._replace(power=0))
        if abs(factor.power) > 1:
            yield edited(factor._replace(power=factor.power - (1 if factor.power > 0 else -1)))
        if factor.kind == "pow" and factor.parameter is not None and abs(factor.parameter) < 9:
            yield edited(Factor("group", factor.inner, round(factor.parameter)))
        if factor.kind in ("gauss", "logistic"):  # Far from its centre, either is an exponential.
            yield edited(_without_values(Term((factor._replace(kind="exp"),))).factors[0])
        if factor.kind == "sin" and not factor.inner[-1].factors:  # The phase is dropped.
            yield edited(Factor("cos", factor.inner[:-1], factor.power))
        for kind in SWAPS.get(factor.kind, []):
            yield edited(_swapped(factor, kind))
        if factor.inner and factor.kind != "group":  # The function is dropped.
            yield edited(factor._replace(kind="group", parameter=None))


def _swapped(factor: Factor, kind: str) -> Factor:
    """Return the factor with another function, and with an exponent that keeps it similar."""
    if kind == "pow" and factor.kind != "log":
        return Factor(kind, factor.inner, 1, factor.power * (0.5 if factor.kind == "sqrt" else 1))
    if factor.kind == "pow" and kind == "sqrt":
        return Factor(kind, factor.inner, -1 if (factor.parameter or 0) < 0 else 1)
    return Factor(kind, factor.inner, factor.power)


def _larger_terms(term: Term, outer: bool) -> Iterator[Term]:
    if not term.factors:
        return
    for factors in [(X,), (X._replace(power=-1),), *(t.factors for t in NEW_FACTORS if outer)]:
        yield term._replace(factors=term.factors + factors)
    for index, factor in enumerate(term.factors):
        edited = partial(_with_factor, term, index)
        if factor.inner:  # A function gets a higher power, or is inverted.
            yield edited(factor._replace(power=factor.power + (1 if factor.power > 0 else -1)))
            yield edited(_without_values(Term((factor._replace(power=-factor.power),))).factors[0])
        else:  # A power of x gets a fitted exponent, or a fitted shift.
            yield edited(Factor("pow", (Term((X,), 1.0),), 1, float(factor.power)))
            yield edited(Factor("group", (Term((X,), 1.0), Term((), 0.0)), factor.power))
        if not outer or not factor.inner:
            for kind in WRAPPERS:
                yield edited(Factor(kind, (Term((factor,)),)))


def _with_factor(term: Term, index: int, factor: Factor) -> Term:
    return Term((*term.factors[:index], factor, *term.factors[index + 1 :]), term.weight)


def _without_values(term: Term) -> Term:
    return with_values((term,), iter([UNKNOWN] * len(term.values)))[0]
