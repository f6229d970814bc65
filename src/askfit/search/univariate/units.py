"""A candidate rewritten in the user's units, with no redundant constant."""

import math

import numpy as np

from askfit.expr.program import evaluate
from askfit.expr.tree import Node, apply, number, shared, variable, with_leaves
from askfit.search.scaling import Scaling
from askfit.search.univariate.forms import (
    HOMOGENEOUS,
    KINDS,
    ONE_SIDED,
    Factor,
    Form,
    Term,
    gain,
    is_bracket,
    scaled,
    sum_tree,
)
from askfit.search.univariate.initial_guesses import CENTRED
from askfit.search.univariate.scoring import Candidate

LOGS = ("log", "logsq")
ODD, EVEN = ("sin", "tanh", "atan"), ("cos", "gauss", "lorentz", *LOGS)
REACH = 3  # abs is kept if its argument changes sign within this many widths of the data


@np.errstate(all="ignore")
def in_user_units(candidate: Candidate, X: np.ndarray) -> tuple[Node, np.ndarray]:
    """A tree with shared constants, and their values. `X` is the user's: (rows, variables)."""
    rewriter = _Rewriter(candidate.scaling, X)
    tree = rewriter.tree(scaled(rewriter.rescaled(candidate.form), candidate.scaling.y_unit))
    values: list[float] = []

    def numbered(leaf: Node) -> Node:
        if leaf.op != "const":
            return leaf
        values.append(leaf.value)
        return shared(len(values) - 1)

    return with_leaves(tree, numbered), np.array(values)


class _Rewriter:
    """Its trees hold each constant's value in the `const` leaf itself."""

    def __init__(self, scaling: Scaling, X: np.ndarray) -> None:
        self.origins, self.x_units, self.lows = scaling.origins, scaling.x_units, X.min(axis=0)
        # Signs are judged along the diagonal of the data's box, and of a wider one.
        highs, reach = X.max(axis=0), REACH * np.ptp(X, axis=0)
        low = np.where(self.lows >= 0, np.maximum(self.lows - reach, 0), self.lows - reach)
        high = np.where(highs <= 0, np.minimum(highs + reach, 0), highs + reach)
        off_diagonal = X[:: len(X) // 500 + 1] if X.shape[1] > 1 else X[:0]
        self.measured = np.concatenate([np.linspace(self.lows, highs, 101), off_diagonal])
        self.around = np.concatenate([np.linspace(low, high, 701), self.measured])

    def rescaled(self, form: Form) -> Form:
        terms = [self._rescaled_term(term) for term in form]
        for place, term in enumerate(terms):
            terms[place] = self._with_plain_logs(term, terms)
        return tuple(terms)

    def _rescaled_term(self, term: Term) -> Term:
        """In x's own units. What can be taken out of an inner sum goes into the term's weight."""
        factors, by, has_bracket = [], np.float64(1), False
        for factor in term.factors:
            inner, size = self.rescaled(factor.inner), 1.0
            if not inner:
                by *= self.x_units[factor.variable] ** -factor.power
            elif is_bracket(factor) and not has_bracket:
                has_bracket = True
            elif factor.kind in HOMOGENEOUS:
                size = self._pivot(inner)
                by *= gain(factor, size)
            elif factor.kind in ONE_SIDED:
                size = abs(inner[0].weight or 1.0)
                by *= size**factor.power if factor.kind == "ramp" else 1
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
            own = factor.parameter and abs(factor.parameter / size)
            plain = factor._replace(inner=_divided(factor.inner, size), parameter=own)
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
        if (
            not factors
            or (x := factors[0]).inner
            or self.origins[x.variable]
            or self.lows[x.variable] < 0
        ):
            return factors
        for place, factor in enumerate(factors):
            if factor.kind in ("sqrt", "pow") and [t.factors for t in factor.inner] == [
                (Factor(x.kind),)
            ]:
                whole, rest = x.power, factors[1:place] + factors[place + 1 :]
                if factor.parameter is not None:
                    return (factor._replace(parameter=factor.parameter + whole), *rest)
                return (Factor(x.kind, parameter=2 * whole + factor.power), *rest)
        return factors

    def _base(self, factor: Factor) -> Node:
        if not factor.inner:
            x, origin = variable(factor.variable), self.origins[factor.variable]
            if halves := factor.parameter:
                return apply("pow", x, apply("div", number(halves), number(2)))
            return apply("sub", x, number(origin)) if origin else x
        inner = self.tree(factor.inner)
        match factor.inner:
            case (((Factor(inner=(), power=1) as only,), slope), ((), level)):
                if (origin := self.origins[only.variable]) or factor.kind in CENTRED:
                    centre = _constant(origin - (level or 0.0) / (slope or 1.0))
                    shifted = apply("sub", variable(only.variable), centre)
                    inner = apply("mul", _constant(slope or 1.0), shifted)
        tree = KINDS[factor.kind](inner, _constant(factor.parameter or 0.0))
        if tree.args[:1] == (apply("abs", inner),) and (_evaluate(inner, self.around) >= 0).all():
            return tree._replace(args=(inner, *tree.args[1:]))
        return tree


def _place(factor: Factor) -> tuple[bool, bool]:
    """Waves follow their envelopes, and factors below the line come last."""
    return factor.power < 0 or factor.kind in ("logistic", "lorentz"), factor.kind in ("sin", "cos")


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
