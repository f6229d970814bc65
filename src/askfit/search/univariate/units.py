"""Converting a fitted form from the search's scaled units to a formula in the user's units.

The conversion also removes redundant constants and picks a conventional way to write each part,
such as a/(x + K) for a/(b*x + c), or exp(-(k*(x - m))**2) for a peak.
"""

import math

import numpy as np

from askfit.expr.program import evaluate
from askfit.expr.tree import Node, apply, number, shared, variable, with_leaves
from askfit.search.interface import Scaling
from askfit.search.univariate.forms import (
    CENTRED,
    HOMOGENEOUS,
    KINDS,
    POSITIVELY_HOMOGENEOUS,
    Factor,
    Form,
    Term,
    is_bracket,
    outer_scale,
    scaled,
    sum_tree,
)

LOGS = ("log", "logsq")
ODD, EVEN = ("sin", "tanh", "atan"), ("cos", "gauss", "lorentz", *LOGS)
ABS_MARGIN = 3  # An `abs` is kept if its argument is negative within so many widths of the data.


@np.errstate(all="ignore")
def in_user_units(form: Form, scaling: Scaling, X: np.ndarray) -> tuple[Node, np.ndarray]:
    """Return a template with numbered constants, and their values, (constants,).

    `form` was fitted under `scaling`. `X`, (rows, variables), is in the user's units.
    """
    converter = _Converter(scaling, X)
    tree = converter.tree(scaled(converter.rescaled(form), scaling.y_unit))
    values: list[float] = []

    def numbered(leaf: Node) -> Node:
        if leaf.op != "const":
            return leaf
        values.append(leaf.value)
        return shared(len(values) - 1)

    return with_leaves(tree, numbered), np.array(values)


class _Converter:
    """Rescales forms, and writes them as trees whose `const` leaves hold their own values."""

    def __init__(self, scaling: Scaling, X: np.ndarray) -> None:
        self.origins, self.x_units, self.lows = scaling.origins, scaling.x_units, X.min(axis=0)
        # Signs are checked along the diagonal of the data's box, and along that of a wider box,
        # which does not cross zero unless the data do.
        highs, margin = X.max(axis=0), ABS_MARGIN * np.ptp(X, axis=0)
        low = np.where(self.lows >= 0, np.maximum(self.lows - margin, 0), self.lows - margin)
        high = np.where(highs <= 0, np.minimum(highs + margin, 0), highs + margin)
        off_diagonal = X[:: len(X) // 500 + 1] if X.shape[1] > 1 else X[:0]
        self.measured_X = np.concatenate([np.linspace(self.lows, highs, 101), off_diagonal])
        self.wider_X = np.concatenate([np.linspace(low, high, 701), self.measured_X])

    def rescaled(self, form: Form) -> Form:
        """Return the form in the user's units of x, which is still counted from its origin."""
        terms = [self._rescaled_term(term) for term in form]
        for index, term in enumerate(terms):
            terms[index] = self._with_plain_logs(term, terms)
        return tuple(terms)

    def _rescaled_term(self, term: Term) -> Term:
        """Rescale a term. Whatever can be divided out of an inner sum goes into the weight."""
        factors, multiplier, has_bracket = [], np.float64(1), False
        for factor in term.factors:
            inner, divisor = self.rescaled(factor.inner), 1.0
            if not inner:
                multiplier *= self.x_units[factor.variable] ** -factor.power
            elif is_bracket(factor) and not has_bracket:
                has_bracket = True  # The first bracket's weights stand in for the term's.
            elif factor.kind in HOMOGENEOUS:
                divisor = self._pivot(inner)
                multiplier *= outer_scale(factor, divisor)
            elif factor.kind in POSITIVELY_HOMOGENEOUS:
                divisor = abs(inner[0].weight or 1.0)
                multiplier *= divisor**factor.power if factor.kind == "ramp" else 1
            elif factor.kind in ODD + EVEN:
                divisor = self._sign(inner) if factor.kind in LOGS else _leading_sign(inner)
                multiplier *= divisor**factor.power if factor.kind in ODD else 1
            inner = _divided(inner, divisor)
            if factor.kind == "sin" and not inner[-1].factors:  # The phase is brought within pi.
                inner = (*inner[:-1], Term((), math.remainder(inner[-1].weight or 0, math.tau)))
            factors.append(factor._replace(inner=inner))
        return scaled((Term(tuple(factors), term.weight),), float(multiplier))[0]

    def _with_plain_logs(self, term: Term, terms: list[Term]) -> Term:
        """Rewrite a*log(b*x) + c as a*log(x) + d. The term c is changed in place in `terms`."""
        for index, factor in enumerate(term.factors):
            rest = term.factors[:index] + term.factors[index + 1 :]
            partner = next((i for i, other in enumerate(terms) if other.factors == rest), None)
            if factor.kind not in LOGS or factor.power != 1:
                continue
            if partner is None or term.weight is None:
                continue
            pivot = self._pivot(factor.inner)
            shift = term.weight * math.log(abs(pivot)) * (2 if factor.kind == "logsq" else 1)
            terms[partner] = Term(rest, (terms[partner].weight or 0) + shift)
            width = factor.parameter and abs(factor.parameter / pivot)
            plain = factor._replace(inner=_divided(factor.inner, pivot), parameter=width)
            return Term((*rest[:index], plain, *rest[index:]), term.weight)
        return term

    def _pivot(self, inner: Form) -> float:
        """Return the divisor that leaves a sum like x + K or 1 + K*exp(u), mostly above zero."""
        is_polynomial = not any(factor.inner for term in inner for factor in term.factors)
        term = inner[0] if is_polynomial else inner[-1]
        return abs(term.weight or 1.0) * self._sign(inner)

    def _sign(self, inner: Form) -> float:
        """Return the sum's sign on the data, or that of its first weight if it has both signs."""
        values = _evaluate(self.tree(inner), self.measured_X)
        if (values >= 0).all() or (values <= 0).all():
            return -1.0 if values.sum() < 0 else 1.0
        return _leading_sign(inner)

    def tree(self, form: Form) -> Node:
        """Write a rescaled form as a tree, with each term's factors in their usual order."""
        ordered = (
            term._replace(factors=tuple(sorted(self._merge_powers(term.factors), key=_print_order)))
            for term in form
        )
        return sum_tree(tuple(ordered), _constant, self._base)

    def _merge_powers(self, factors: tuple[Factor, ...]) -> tuple[Factor, ...]:
        """Merge x*sqrt(x) into x**(3/2), or x*x**c into one power, if x is never negative.

        A half-integer power is returned as a factor x whose parameter is twice the exponent.
        """
        if not factors or (x := factors[0]).inner:
            return factors
        if self.origins[x.variable] or self.lows[x.variable] < 0:
            return factors
        for index, factor in enumerate(factors):
            is_of_x = [term.factors for term in factor.inner] == [(Factor(x.kind),)]
            if factor.kind in ("sqrt", "pow") and is_of_x:
                rest = factors[1:index] + factors[index + 1 :]
                if factor.parameter is not None:
                    return (factor._replace(parameter=factor.parameter + x.power), *rest)
                return (Factor(x.kind, parameter=2 * x.power + factor.power), *rest)
        return factors

    def _base(self, factor: Factor) -> Node:
        """Write a factor without its whole power, and without an `abs` that it does not need."""
        if not factor.inner:
            x, origin = variable(factor.variable), self.origins[factor.variable]
            if halves := factor.parameter:
                return apply("pow", x, apply("div", number(halves), number(2)))
            return apply("sub", x, number(origin)) if origin else x
        inner = self.tree(factor.inner)
        match factor.inner:  # The sum slope*x + offset may be written as slope*(x - centre).
            case (((Factor(inner=(), power=1) as only,), slope), ((), offset)):
                if (origin := self.origins[only.variable]) or factor.kind in CENTRED:
                    centre = _constant(origin - (offset or 0.0) / (slope or 1.0))
                    shifted = apply("sub", variable(only.variable), centre)
                    inner = apply("mul", _constant(slope or 1.0), shifted)
        tree = KINDS[factor.kind](inner, _constant(factor.parameter or 0.0))
        if tree.args[:1] == (apply("abs", inner),) and (_evaluate(inner, self.wider_X) >= 0).all():
            return tree._replace(args=(inner, *tree.args[1:]))
        return tree


def _print_order(factor: Factor) -> tuple[bool, bool]:
    """Return a sort key under which waves follow their envelopes, and denominators come last."""
    return factor.power < 0 or factor.kind in ("logistic", "lorentz"), factor.kind in ("sin", "cos")


def _leading_sign(inner: Form) -> float:
    return math.copysign(1, inner[0].weight or 1.0)


def _divided(form: Form, divisor: float) -> Form:
    """Divide the weights. Multiplying by the reciprocal might not leave a pivot at exactly 1."""
    return tuple(
        scaled((term,), 1 / divisor)[0]
        if term.weight is None
        else Term(term.factors, term.weight / divisor)
        for term in form
    )


def _constant(value: float) -> Node:
    """Return a leaf for a fitted constant. A value of 1 or -1 becomes a fixed number instead."""
    return number(value) if abs(value) == 1 else Node("const", value=value)


def _evaluate(tree: Node, X: np.ndarray) -> np.ndarray:
    return evaluate(with_leaves(tree, lambda n: number(n.value) if n.op == "const" else n), X)
