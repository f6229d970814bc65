"""A form's neighbours. They keep its values, and leave new constants unknown."""

from collections.abc import Iterator
from functools import partial

from askfit.search.univariate.forms import UNKNOWN, Factor, Form, Term, read_form, with_values

X = Factor("x")


def _terms(text: str) -> list[Term]:
    return [read_form(part)[0] for part in text.split()]


# Terms worth adding to the outer sum, and to an inner one; and factors worth multiplying by.
NEW_TERMS = _terms(
    "sin(x+C) exp(x) log(x+C) 1/(x+C) gauss(x+C) 1/x log(x) sin(x) cos(x) x**C logistic(x+C) "
    "step(x+C) ramp(x+C)"
)
NEW_INNER_TERMS = _terms("sin(x+C) exp(x) log(x+C) 1/x")
NEW_FACTORS = _terms("exp(x) sin(x+C) 1/(x+C) log(x+C) sin(x) cos(x)")
FARTHER_TERMS = _terms(
    "x*sin(x+C) x*log(x+C) x*exp(x) exp(x)*sin(x+C) sin(x**2+x+C) log(x**2+x+C) exp(sin(x+C)) "
    "sin(sin(x+C)) sin(exp(x)) sin(1/(x+C)) sin(log(x+C)) log(x+C)*sin(x+C)"
)
WRAPPERS = ("exp", "sin", "cos", "log")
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
    """With a term, a factor or a constant fewer, or a like function in place of one."""
    return _everywhere(form, grow=False)


def richer(form: Form) -> Iterator[Form]:
    """With a term or a factor more, a higher power, or a function wrapped around a part."""
    for term in [*NEW_TERMS, *map(_unknown, form)]:
        yield (*form, term)
    yield from _everywhere(form, grow=True)
    for kind in WRAPPERS:
        yield (Term((Factor(kind, tuple(map(_unknown, form))),)), Term())


def on_polynomials(form: Form) -> Iterator[Form]:
    """With all the powers of x up to some degree added. One at a time, none of them might pay."""
    for degree in (2, 5):
        yield (*form, *(Term((X._replace(power=power),), 0.0) for power in range(degree + 1)))


def farther(form: Form) -> Iterator[Form]:
    """Two or three steps away, where each step alone would gain little."""
    yield from on_polynomials(form)
    for term in FARTHER_TERMS:
        yield (*form, term)
    for place, term in enumerate(form):
        rest = form[:place] + form[place + 1 :]
        for new in [*NEW_TERMS[:4], *FARTHER_TERMS] if any(f.inner for f in term.factors) else ():
            yield (*rest, new)
        for power in (2, 3, 4) if term.factors else ():
            yield (*rest, term._replace(factors=(*term.factors, X._replace(power=power))))


def rounded_logs(form: Form) -> Form:
    """With log(u**2 + width**2) for each log|u|, which covers SymbolicGPT's rounded log."""
    return tuple(
        term._replace(
            factors=tuple(
                Factor("logsq" if kind == "log" else kind, rounded_logs(inner), power, parameter)
                for kind, inner, power, parameter in term.factors
            )
        )
        for term in form
    )


def _everywhere(form: Form, grow: bool, outer: bool = True) -> Iterator[Form]:
    yield from _longer_sums(form, outer) if grow else _shorter_sums(form)
    for place, term in enumerate(form):
        changes = [*(_richer_terms(term, outer) if grow else _simpler_terms(term))]
        for index, factor in enumerate(term.factors):
            if factor.inner:
                inners = _everywhere(factor.inner, grow, outer=False)
                changes += [_with(term, index, factor._replace(inner=inner)) for inner in inners]
        for changed in changes:
            yield (*form[:place], changed, *form[place + 1 :])


def _shorter_sums(form: Form) -> Iterator[Form]:
    for place in range(len(form) if len(form) > 1 else 0):
        yield form[:place] + form[place + 1 :]


def _longer_sums(form: Form, outer: bool) -> Iterator[Form]:
    """Powers of x join at zero, so that the form starts as good as its parent."""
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
        change = partial(_with, term, index)
        yield change(factor._replace(power=0))
        if abs(factor.power) > 1:
            yield change(factor._replace(power=factor.power - (1 if factor.power > 0 else -1)))
        if factor.kind == "pow" and factor.parameter is not None and abs(factor.parameter) < 9:
            yield change(Factor("group", factor.inner, round(factor.parameter)))
        if factor.kind in ("gauss", "logistic"):  # far from its centre, either is an exponential
            yield change(_unknown(Term((factor._replace(kind="exp"),))).factors[0])
        if factor.kind == "sin" and not factor.inner[-1].factors:
            yield change(Factor("cos", factor.inner[:-1], factor.power))
        for kind in SWAPS.get(factor.kind, []):
            yield change(_swapped(factor, kind))
        if factor.inner and factor.kind != "group":
            yield change(factor._replace(kind="group", parameter=None))


def _swapped(factor: Factor, kind: str) -> Factor:
    if kind == "pow" and factor.kind != "log":
        return Factor(kind, factor.inner, 1, factor.power * (0.5 if factor.kind == "sqrt" else 1))
    if factor.kind == "pow" and kind == "sqrt":
        return Factor(kind, factor.inner, -1 if (factor.parameter or 0) < 0 else 1)
    return Factor(kind, factor.inner, factor.power)


def _richer_terms(term: Term, outer: bool) -> Iterator[Term]:
    if not term.factors:
        return
    for factors in [(X,), (X._replace(power=-1),), *(t.factors for t in NEW_FACTORS if outer)]:
        yield term._replace(factors=term.factors + factors)
    for index, factor in enumerate(term.factors):
        change = partial(_with, term, index)
        if factor.inner:
            yield change(factor._replace(power=factor.power + (1 if factor.power > 0 else -1)))
            yield change(_unknown(Term((factor._replace(power=-factor.power),))).factors[0])
        else:
            yield change(Factor("pow", (Term((X,), 1.0),), 1, float(factor.power)))
            yield change(Factor("group", (Term((X,), 1.0), Term((), 0.0)), factor.power))
        if not outer or not factor.inner:
            for kind in WRAPPERS:
                yield change(Factor(kind, (Term((factor,)),)))


def _with(term: Term, index: int, factor: Factor) -> Term:
    return Term((*term.factors[:index], factor, *term.factors[index + 1 :]), term.weight)


def _unknown(term: Term) -> Term:
    return with_values((term,), iter([UNKNOWN] * len(term.values)))[0]
