"""A sum of products as an expression tree, and how long that is.

The shortest of a nest's equal spellings, by a best-first search among them.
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
    from_nest,
    rewritten,
    scaled,
    signature,
)
from askfit.search.multivariate.scoring import Verdict

CONSTANT_COST = 1.5  # in operations. It keeps out spellings that have a constant to spare
SIGN_COST = 2.0  # of an abs or a sign
# A textbook would sooner spend an operation than have these:
INNER_FRACTION_COST = 0.55  # a division within brackets; twice this if only 1 stands above it
PARTIAL_BRACKET_COST = 1.2  # a bracket in a term of a sum, as in Horner's scheme
NO_PIVOT_COST = 1.1  # a bracket under a line or a root, none of whose weights is 1


def cost(terms: Sum, algebra: Algebra, is_inner: bool = False) -> float:
    """Roughly the operations that it is written with."""
    total = len(terms) - 1 + 0.5 * all(term.weight < 0 for term in terms)
    for weight, powers in terms:
        has_weight, below = abs(weight) != 1, sum(power.exponent < 0 for power in powers)
        total += CONSTANT_COST * has_weight
        if is_inner and below:
            total += INNER_FRACTION_COST * (1 + (below == len(powers) and not has_weight))
        total += len(powers) - 1 + (has_weight or below == len(powers))
        total += any(abs(power.exponent) == 0.5 for power in powers)
        for base, exponent, odd in powers:
            total += (abs(exponent) not in (0.5, 1)) + CONSTANT_COST * (exponent % 0.5 != 0)
            total += 0.5 * (exponent % 1 != 0 and abs(exponent) != 0.5)
            total += base.name not in ("var", "bracket")
            total += cost(base.inner, algebra, is_inner=True) if base.inner else 0
            side = algebra.side(base)
            total += SIGN_COST * (not side and not _is_plain(Power(base, exponent, odd)))
            if base.name == "bracket":
                total += 0.3 * (side < 0) + PARTIAL_BRACKET_COST * (exponent == 1 < len(terms))
                has_pivot = any(abs(term.weight) == 1 for term in base.inner)
                total += NO_PIVOT_COST * (exponent < 1 and not has_pivot)
    return total


def _is_plain(power: Power) -> bool:
    return power.exponent % 1 == 0 and power.odd == (power.exponent % 2 == 1)


class Writer:
    """Numbers the constants as it goes. `origins` are those of all the columns."""

    def __init__(self, algebra: Algebra, origins: np.ndarray) -> None:
        self.algebra, self.origins = algebra, origins
        self.values: list[float] = []
        self._written: dict[str, Node] = {}  # a base that stands twice has the same constants

    def tree(self, terms: Sum) -> Node:
        """Positive terms come first, and a number last unless it is 1."""
        signed = [self._with_plain_signs(term) for term in terms] or [Product(0.0)]
        signed.sort(key=lambda t: (t.weight < 0, not t.powers and t.weight != 1, bool(t.powers)))
        return reduce(partial(apply, "add"), map(self._product, signed))

    def _with_plain_signs(self, term: Product) -> Product:
        """|u|**3 is -u**3 where u is never positive."""
        flips = sum(self.algebra.side(p.base) < 0 and p.exponent % 2 == 1 for p in term.powers)
        return Product(term.weight * (-1) ** flips, term.powers)

    def _constant(self, value: float) -> Node:
        if not math.isfinite(value):
            raise OverflowError
        self.values.append(value)
        return shared(len(self.values) - 1)

    def _product(self, term: Product) -> Node:
        weight = number(term.weight) if abs(term.weight) == 1 else self._constant(term.weight)
        roots = [power for power in term.powers if abs(power.exponent) == 0.5]
        signs = [apply("sign", self._base(power.base)) for power in roots if power.odd]
        others = [power for power in term.powers if power not in roots]
        above = [weight, *signs, *(self._power(p) for p in others if p.exponent >= 0)]
        if any(power.exponent > 0 for power in roots):
            over = [self._size(power.base) for power in roots if power.exponent > 0]
            under = [self._size(power.base) for power in roots if power.exponent < 0]
            above, roots = [*above, apply("sqrt", _fraction(over, under))], []
        below = [self._power(power) for power in others if power.exponent < 0]
        if roots:
            below.append(apply("sqrt", _fraction([self._size(p.base) for p in roots], [])))
        return _fraction(above[1:] if weight == ONE and len(above) > 1 else above, below)

    def _power(self, power: Power) -> Node:
        """Without its exponent's sign."""
        base, exponent, odd = power.base, abs(power.exponent), power.odd
        is_plain = exponent % 1 == 0 and (self.algebra.side(base) or _is_plain(power))
        tree = self._base(base) if is_plain else self._size(base) if exponent else ONE
        if exponent % 0.5:
            tree = apply("pow", tree, self._constant(exponent))
        elif exponent % 1:
            tree = apply("pow", tree, apply("div", number(2 * exponent), number(2)))
        elif exponent > 1:
            tree = apply("pow", tree, number(exponent))
        return apply("mul", tree, apply("sign", self._base(base))) if odd and not is_plain else tree

    def _size(self, base: Base) -> Node:
        if (side := self.algebra.side(base)) < 0 and base.name == "bracket":
            return self.tree(scaled(base.inner, Product(-1)))
        return self._base(base) if side > 0 else apply("neg" if side else "abs", self._base(base))

    def _base(self, base: Base) -> Node:
        if (key := signature(base)) not in self._written:
            self._written[key] = self._new_base(base)
        return self._written[key]

    def _new_base(self, base: Base) -> Node:
        if base.name == "var":
            x, origin = variable(base.column), self.origins[base.column]
            return apply("sub", x, number(origin)) if origin else x
        if base.name == "log":
            return apply("log", self._size(Base("bracket", base.inner)))
        if base.name == "exp" and len(base.inner) == 1:  # exp(a*log(u)) is u**a
            weight, powers = self._with_plain_signs(base.inner[0])
            for log in (
                p
                for p in powers
                if p.base.name == "log" and p.exponent == 1 and (p.odd or self.algebra.side(p.base))
            ):
                exponent = self._product(Product(weight, tuple(p for p in powers if p != log)))
                return apply("pow", self._size(Base("bracket", log.base.inner)), exponent)
        inner = self.tree(base.inner)
        return inner if base.name == "bracket" else apply(base.name, inner)


def _fraction(above: list[Node], below: list[Node]) -> Node:
    top = reduce(partial(apply, "mul"), above)
    return apply("div", top, reduce(partial(apply, "mul"), below)) if below else top


ROWS = 20_000  # that signs are judged on


@np.errstate(all="ignore")
def spelled(verdict: Verdict, X: np.ndarray, patience: int) -> tuple[Node, np.ndarray]:
    """A tree with shared constants in the user's units, and their values.

    `X` is the user's. The search ends after `patience` spellings in a row led to no shorter one.
    """
    frame, origins = verdict.frame, np.zeros(X.shape[1])
    origins[frame.columns] = frame.origins
    algebra = Algebra(X[:: len(X) // ROWS + 1] - origins)
    few = verdict.data.X
    wanted = verdict.at(few)[0]

    def written(terms: Sum) -> tuple[Node, np.ndarray]:
        writer = Writer(algebra, origins)
        return writer.tree(terms), np.array(writer.values)

    def is_same(terms: Sum) -> bool:
        """A division by a variable that has zeros is not, nor is a weight that underflows."""
        tree, values = written(terms)
        found, least = evaluate(tree, few, values), 1e-7 * np.median(np.abs(wanted))
        return bool((np.abs(found - wanted) <= 1e-5 * np.abs(wanted) + least).all())

    best = algebra.normal(from_nest(verdict.nest, frame))
    least, seen, idle = cost(best, algebra), {best}, 0
    waiting = [(least, 0, best)]
    while waiting and idle < patience:
        length, _, terms = heapq.heappop(waiting)
        with suppress(ArithmeticError):  # a weight out of range
            if length < least - 1e-9 and is_same(terms):
                best, least, idle = terms, length, 0
            for other in map(algebra.normal, rewritten(terms, algebra)):
                if other not in seen:
                    seen.add(other)
                    heapq.heappush(waiting, (cost(other, algebra), len(seen), other))
        idle += 1
    return written(best)
