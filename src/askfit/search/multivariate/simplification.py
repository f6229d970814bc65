"""Writing a fitted expression as a textbook would.

The search finds x1*(1 + x2/x1) as readily as x1 + x2. `simplify` runs a best-first search through
the rewrites of `algebra.py` for the equal sum with the lowest `complexity`, and `TreeBuilder`
turns that sum into an ordinary expression tree.
"""

import heapq
import math
from contextlib import suppress
from functools import partial, reduce

import numpy as np

from askfit.expr.program import evaluate
from askfit.expr.tree import ONE, Node, apply, number, shared, variable
from askfit.search.multivariate.algebra import (
    Algebra,
    Base,
    Power,
    Product,
    Sum,
    from_expression,
    rewrites,
    scaled,
    signature,
)
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.expressions import LogScaler

SIGN_ROWS = 20_000  # Signs are checked on at most this many rows.
# Complexity is counted in operations.
CONSTANT_COST = 1.5  # This keeps out the rewrites that have a redundant constant.
SIGN_COST = 2.0  # An `abs` or a `sign` costs this.
# A textbook would rather spend an operation than have any of these:
INNER_FRACTION_COST = 0.55  # a division within brackets, which costs double if its numerator is 1;
PARTIAL_BRACKET_COST = 1.2  # a bracket in one term of a sum, as in Horner's scheme;
NO_PIVOT_COST = 1.1  # a power of a bracket, none of whose weights is 1;
CANCELLING_COST = (
    0.7  # a variable beside a root that it would cancel in, as in c/sqrt(c**2 - v**2).
)


def simplify(
    expression: Expression,
    scaler: LogScaler,
    X: np.ndarray,
    predictions: tuple[np.ndarray, np.ndarray],
    patience: int,
) -> tuple[Node, np.ndarray]:
    """Return the simplest template found, in the user's units, and the values of its constants.

    `X`, (rows, all columns), is the user's table. `predictions` holds some rows of X and the
    expression's values there, which a rewrite must reproduce. The search ends after `patience` sums
    in a row have led to no simpler one.
    """
    origins = np.zeros(X.shape[1])
    origins[scaler.columns] = scaler.origins
    algebra = Algebra(X[:: len(X) // SIGN_ROWS + 1] - origins)
    check_X, expected = predictions

    def build(terms: Sum) -> tuple[Node, np.ndarray]:
        builder = TreeBuilder(algebra, origins)
        return builder.tree(terms), np.array(builder.values)

    def keeps_values(terms: Sum) -> bool:
        """Catch a division by a variable that has zeros, or a weight that underflows."""
        tree, values = build(terms)
        tolerance = 1e-5 * np.abs(expected) + 1e-7 * np.median(np.abs(expected))
        return bool((np.abs(evaluate(tree, check_X, values) - expected) <= tolerance).all())

    best = algebra.normal(from_expression(expression, scaler))
    lowest, seen, failures = complexity(best, algebra), {best}, 0
    queue = [(lowest, 0, best)]
    while queue and failures < patience:
        cost, _, terms = heapq.heappop(queue)
        with suppress(ArithmeticError):  # A weight is out of range.
            if cost < lowest - 1e-9 and keeps_values(terms):
                best, lowest, failures = terms, cost, 0
            for other in map(algebra.normal, rewrites(terms, algebra)):
                if other not in seen:
                    seen.add(other)
                    heapq.heappush(queue, (complexity(other, algebra), len(seen), other))
        failures += 1
    return build(best)


def complexity(terms: Sum, algebra: Algebra, is_inner: bool = False) -> float:
    """Count roughly the operations that the sum is written with, plus penalties for poor style."""
    total = len(terms) - 1 + 0.5 * all(term.weight < 0 for term in terms)  # A leading minus counts.
    for weight, powers in terms:
        has_weight, divisors = abs(weight) != 1, sum(power.exponent < 0 for power in powers)
        total += CONSTANT_COST * has_weight
        if is_inner and divisors:
            total += INNER_FRACTION_COST * (1 + (divisors == len(powers) and not has_weight))
        total += len(powers) - 1 + (has_weight or divisors == len(powers))
        total += any(abs(power.exponent) == 0.5 for power in powers)  # All roots share one sqrt.
        for base, exponent, odd in powers:
            total += (abs(exponent) not in (0.5, 1)) + CONSTANT_COST * (exponent % 0.5 != 0)
            total += 0.5 * (exponent % 1 != 0 and abs(exponent) != 0.5)
            total += base.name not in ("var", "bracket")
            total += complexity(base.inner, algebra, is_inner=True) if base.inner else 0
            sign = algebra.sign(base)
            total += SIGN_COST * (not sign and not _is_ordinary(Power(base, exponent, odd)))
            if base.name == "bracket":
                is_partial = exponent == 1 and len(terms) > 1
                total += 0.3 * (sign < 0) + PARTIAL_BRACKET_COST * is_partial
                has_pivot = any(abs(term.weight) == 1 for term in base.inner)
                total += NO_PIVOT_COST * (exponent != 1 and not has_pivot)
                total += CANCELLING_COST * _count_cancelling(base.inner, exponent, powers)
    return total


def _count_cancelling(inner: Sum, exponent: float, beside: tuple[Power, ...]) -> int:
    """Count the terms of a root that would turn into 1 if a variable beside it moved inside."""
    alone = [term.powers[0] for term in inner if len(term.powers) == 1 and exponent % 1]
    outer = {(power.base, power.exponent) for power in beside if power.base.name == "var"}
    return sum((power.base, -exponent * power.exponent) in outer for power in alone)


def _is_ordinary(power: Power) -> bool:
    """Tell whether it is a whole power with its implied sign, which needs no `abs` or `sign`."""
    return power.exponent % 1 == 0 and power.odd == (power.exponent % 2 == 1)


class TreeBuilder:
    """Builds the template of one sum, and collects the values of its constants in `values`."""

    def __init__(self, algebra: Algebra, origins: np.ndarray) -> None:
        """`origins` has an entry for every column of X."""
        self.algebra, self.origins = algebra, origins
        self.values: list[float] = []
        self._bases: dict[str, Node] = {}  # A base that occurs twice shares its constants.

    def tree(self, terms: Sum) -> Node:
        """Build a sum. Positive terms come first, and a number comes last unless it is 1."""
        signed = [self._with_ordinary_signs(term) for term in terms] or [Product(0.0)]
        signed.sort(key=lambda t: (t.weight < 0, not t.powers and t.weight != 1, bool(t.powers)))
        return reduce(partial(apply, "add"), map(self._product, signed))

    def _with_ordinary_signs(self, term: Product) -> Product:
        """Adjust the weight so that |u|**3 can be written as -u**3 where u is never positive."""
        flips = sum(self.algebra.sign(p.base) < 0 and p.exponent % 2 == 1 for p in term.powers)
        return Product(term.weight * (-1) ** flips, term.powers)

    def _constant(self, value: float) -> Node:
        if not math.isfinite(value):
            raise OverflowError
        self.values.append(value)
        return shared(len(self.values) - 1)

    def _product(self, term: Product) -> Node:
        """Build a product as one fraction, with all its square roots under one sqrt."""
        weight = number(term.weight) if abs(term.weight) == 1 else self._constant(term.weight)
        roots = [power for power in term.powers if abs(power.exponent) == 0.5]
        signs = [apply("sign", self._base(power.base)) for power in roots if power.odd]
        others = [power for power in term.powers if power not in roots]
        above = [weight, *signs, *(self._power(p) for p in others if p.exponent >= 0)]
        if any(power.exponent > 0 for power in roots):
            over = [self._absolute(power.base) for power in roots if power.exponent > 0]
            under = [self._absolute(power.base) for power in roots if power.exponent < 0]
            above, roots = [*above, apply("sqrt", _fraction(over, under))], []
        below = [self._power(power) for power in others if power.exponent < 0]
        if roots:
            below.append(apply("sqrt", _fraction([self._absolute(p.base) for p in roots], [])))
        return _fraction(above[1:] if weight == ONE and len(above) > 1 else above, below)

    def _power(self, power: Power) -> Node:
        """Build a power with the absolute value of its exponent. The caller divides if need be."""
        base, exponent, odd = power.base, abs(power.exponent), power.odd
        is_plain = exponent % 1 == 0 and (self.algebra.sign(base) or _is_ordinary(power))
        tree = self._base(base) if is_plain else self._absolute(base) if exponent else ONE
        if exponent % 0.5:
            tree = apply("pow", tree, self._constant(exponent))
        elif exponent % 1:
            tree = apply("pow", tree, apply("div", number(2 * exponent), number(2)))
        elif exponent > 1:
            tree = apply("pow", tree, number(exponent))
        return apply("mul", tree, apply("sign", self._base(base))) if odd and not is_plain else tree

    def _absolute(self, base: Base) -> Node:
        """Build |base|, with an `abs` only if the base has both signs on the data."""
        if (sign := self.algebra.sign(base)) < 0 and base.name == "bracket":
            return self.tree(scaled(base.inner, Product(-1)))
        return self._base(base) if sign > 0 else apply("neg" if sign else "abs", self._base(base))

    def _base(self, base: Base) -> Node:
        if (key := signature(base)) not in self._bases:
            self._bases[key] = self._new_base(base)
        return self._bases[key]

    def _new_base(self, base: Base) -> Node:
        if base.name == "var":
            x, origin = variable(base.column), self.origins[base.column]
            return apply("sub", x, number(origin)) if origin else x
        if base.name == "log":
            return apply("log", self._absolute(Base("bracket", base.inner)))
        if base.name == "exp" and len(base.inner) == 1:  # exp(a*log(u)) is written as u**a.
            weight, powers = self._with_ordinary_signs(base.inner[0])
            for log in powers:
                is_log = log.base.name == "log" and log.exponent == 1
                if is_log and (log.odd or self.algebra.sign(log.base)):
                    exponent = self._product(Product(weight, tuple(p for p in powers if p != log)))
                    return apply("pow", self._absolute(Base("bracket", log.base.inner)), exponent)
        inner = self.tree(base.inner)
        return inner if base.name == "bracket" else apply(base.name, inner)


def _fraction(above: list[Node], below: list[Node]) -> Node:
    numerator = reduce(partial(apply, "mul"), above)
    return apply("div", numerator, reduce(partial(apply, "mul"), below)) if below else numerator
