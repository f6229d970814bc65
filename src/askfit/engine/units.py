"""A candidate rewritten in the user's units, with no redundant constant."""

import math

import numpy as np

from askfit.engine.forms import HOMOGENEOUS, Factor, Form, Term, gain, is_bracket, scaled
from askfit.engine.frame import Candidate
from askfit.engine.notation import KINDS, sum_tree
from askfit.engine.starts import CENTRED, X_TERM
from askfit.expr.program import evaluate
from askfit.expr.tree import Node, X, apply, number, shared, with_leaves

LOGS = ("log", "logsq")
ODD, EVEN = ("sin", "tanh", "atan"), ("cos", "gauss", *LOGS)
REACH = 3  # abs is kept if its argument changes sign within this many widths of the data


@np.errstate(all="ignore")
def in_user_units(candidate: Candidate, x: np.ndarray) -> tuple[Node, np.ndarray]:
    """A tree with shared constants, and their values. `x` is sorted."""
    frame = candidate.frame
    rewriter = _Rewriter(frame.x_unit, frame.origin, x)
    tree = rewriter.tree(scaled(rewriter.rescaled(candidate.form), frame.y_unit))
    values: list[float] = []

    def numbered(leaf: Node) -> Node:
        if leaf.op != "const":
            return leaf
        values.append(leaf.value)
        return shared(len(values) - 1)

    return with_leaves(tree, numbered), np.array(values)


class _Rewriter:
    """Its trees hold each constant's value in the `const` leaf itself."""

    def __init__(self, x_unit: float, origin: float, x: np.ndarray) -> None:
        self.x_unit, self.origin = np.float64(x_unit), origin
        self.x = apply("sub", X, number(origin)) if origin else X
        self.measured = np.linspace(x[0], x[-1], 101)[:, None]
        low, high = x[0] - REACH * np.ptp(x), x[-1] + REACH * np.ptp(x)
        around = np.linspace(
            max(low, 0) if x[0] >= 0 else low, min(high, 0) if x[-1] <= 0 else high, 701
        )
        self.around = np.concatenate([around[:, None], self.measured])

    def rescaled(self, form: Form) -> Form:
        terms = [self._rescaled_term(term) for term in form]
        for place, term in enumerate(terms):
            terms[place] = self._with_plain_logs(term, terms)
        return tuple(terms)

    def _rescaled_term(self, term: Term) -> Term:
        factors, by, has_bracket = [], np.float64(1), False
        for factor in term.factors:
            inner, size = self.rescaled(factor.inner), 1.0
            if not inner:
                by *= self.x_unit**-factor.power
            elif is_bracket(factor) and not has_bracket:
                has_bracket = True
            elif factor.kind in HOMOGENEOUS:
                size = self._pivot(inner)
                by *= gain(factor, size)
            elif factor.kind in ODD + EVEN:
                size = self._sign(inner) if factor.kind in LOGS else _leading_sign(inner)
                by *= size**factor.power if factor.kind in ODD else 1
            inner = _divided(inner, size)
            if factor.kind == "sin" and not inner[-1].factors:
                inner = (*inner[:-1], Term((), math.remainder(inner[-1].weight or 0, math.tau)))
            factors.append(factor._replace(inner=inner))
        return scaled((Term(tuple(factors), term.weight),), float(by))[0]

    def _with_plain_logs(self, term: Term, terms: list[Term]) -> Term:
        """a*log(b*x) + c is a*log(x) + d. Changes the term that takes up the difference."""
        for index, factor in enumerate(term.factors):
            rest = term.factors[:index] + term.factors[index + 1 :]
            partner = next((i for i, other in enumerate(terms) if other.factors == rest), None)
            if factor.kind not in LOGS or factor.power != 1:
                continue
            if partner is None or term.weight is None:
                continue
            size = self._pivot(factor.inner)
            shift = term.weight * math.log(abs(size)) * (2 if factor.kind == "logsq" else 1)
            terms[partner] = Term(rest, (terms[partner].weight or 0) + shift)
            own = factor.own and abs(factor.own / size)
            plain = factor._replace(inner=_divided(factor.inner, size), own=own)
            return Term((*rest[:index], plain, *rest[index:]), term.weight)
        return term

    def _pivot(self, inner: Form) -> float:
        """What to divide by, so that x + K or 1 + K*exp(u) is left, mostly above zero."""
        polynomial = not any(factor.inner for term in inner for factor in term.factors)
        term = inner[0] if polynomial else inner[-1]
        return abs(term.weight or 1.0) * self._sign(inner)

    def _sign(self, inner: Form) -> float:
        values = _evaluate(self.tree(inner), self.measured)
        if (values >= 0).all() or (values <= 0).all():
            return -1.0 if values.sum() < 0 else 1.0
        return _leading_sign(inner)

    def tree(self, form: Form) -> Node:
        ordered = (
            term._replace(factors=tuple(sorted(self._one_power(term.factors), key=_place)))
            for term in form
        )
        return sum_tree(tuple(ordered), _constant, self._base)

    def _one_power(self, factors: tuple[Factor, ...]) -> tuple[Factor, ...]:
        """x*sqrt(x) is x**(3/2) where x is never negative. Such an x factor holds its halves."""
        if not factors or factors[0].inner or self.origin or self.measured[0, 0] < 0:
            return factors
        for place, factor in enumerate(factors):
            if factor.kind in ("sqrt", "pow") and [t.factors for t in factor.inner] == [X_TERM]:
                whole, rest = factors[0].power, factors[1:place] + factors[place + 1 :]
                if factor.own is not None:
                    return (factor._replace(own=factor.own + whole), *rest)
                return (Factor("x", own=2 * whole + factor.power), *rest)
        return factors

    def _base(self, factor: Factor) -> Node:
        if not factor.inner:
            halves = factor.own
            return apply("pow", X, apply("div", number(halves), number(2))) if halves else self.x
        inner = self.tree(factor.inner)
        affine = [term.factors for term in factor.inner] == [X_TERM, ()]
        slope, level = (factor.inner[0].weight or 1.0, factor.inner[-1].weight or 0.0)
        if affine and (factor.kind in CENTRED or self.origin):
            centre = apply("sub", X, _constant(self.origin - level / slope))
            inner = apply("mul", _constant(slope), centre)
        tree = KINDS[factor.kind](inner, _constant(factor.own or 0.0))
        if tree.args[:1] == (apply("abs", inner),) and (_evaluate(inner, self.around) >= 0).all():
            return tree._replace(args=(inner, *tree.args[1:]))
        return tree


def _place(factor: Factor) -> tuple[bool, bool]:
    """Waves follow their envelopes, and factors below the line come last."""
    return factor.power < 0 or factor.kind == "logistic", factor.kind in ("sin", "cos")


def _leading_sign(inner: Form) -> float:
    return math.copysign(1, inner[0].weight or 1.0)


def _divided(form: Form, size: float) -> Form:
    """By true division, which leaves a pivot at exactly 1."""
    return tuple(
        scaled((term,), 1 / size)[0]
        if term.weight is None
        else Term(term.factors, term.weight / size)
        for term in form
    )


def _constant(value: float) -> Node:
    return number(value) if abs(value) == 1 else Node("const", value=value)


def _evaluate(tree: Node, x: np.ndarray) -> np.ndarray:
    return evaluate(with_leaves(tree, lambda n: number(n.value) if n.op == "const" else n), x)
