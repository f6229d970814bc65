"""Sums of products in the user's units, which can be rewritten without changing their values.

As in a nest, a power is that of its base's size, and `odd` says whether the base's sign counts. So
(a*b)**p is a**p * b**p whatever the signs, and no rewriting needs to ask about them.

The other spellings of a sum that are one step away.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from askfit.search.multivariate import expressions as nests
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.expressions import Frame, Nest

SAME = 1e-8  # numbers that agree so closely are one, as they are in exact data
ODD_FUNCTIONS = ("sin", "tanh", "asin", "atan")


class Base(NamedTuple):
    """A variable, a sum in brackets, or a function of a sum."""

    name: str  # "var", "bracket", or the function's
    inner: tuple["Product", ...] = ()
    column: int = 0  # of a variable


class Power(NamedTuple):
    """|base|**exponent, times the base's sign if it is `odd`."""

    base: Base
    exponent: float = 1.0
    odd: bool = True


class Product(NamedTuple):
    """A weight times powers."""

    weight: float
    powers: tuple[Power, ...] = ()


Sum = tuple[Product, ...]


def from_nest(nest: Nest, frame: Frame) -> Sum:
    """The same function of the user's variables, less their origins."""
    holders = nests.holders(nest)

    def inside(holder: int) -> list[int]:
        return [place for place, its in enumerate(holders) if its == holder]

    def product(place: int) -> Product:
        _, depth, weight, odd, _, exponents = nest[place].item()
        weight *= math.exp(-exponents @ frame.centres) * (1 if depth else frame.y_unit)
        powers = [
            Power(Base("var", column=column), float(exponents[i]), bool(odd >> i & 1))
            for i, column in enumerate(frame.columns.tolist())
        ]
        return Product(weight, (*powers, *map(power, inside(place))))

    def power(place: int) -> Power:
        kind, _, exponent, odd, _, _ = nest[place].item()
        inner = tuple(map(product, inside(place)))
        if kind == layout.ONE_PLUS:
            inner = (Product(1.0), *inner)
        elif kind == layout.EXP_MINUS_ONE:
            inner = Product(1.0, (Power(Base("exp", inner)),)), Product(-1.0)
        return Power(Base(layout.NAMES.get(kind, "bracket"), inner), exponent, bool(odd))

    return tuple(map(product, inside(nests.OUTSIDE)))


def times(first: Product, second: Product) -> Product:
    """Not yet in normal form."""
    return Product(first.weight * second.weight, first.powers + second.powers)


def scaled(terms: Iterable[Product], by: Product) -> Sum:
    """Each term times `by`."""
    return tuple(times(term, by) for term in terms)


def raised(product: Product, exponent: float, odd: bool) -> Product:
    """|product|**exponent, times its sign if `odd`."""
    weight = abs(product.weight) ** exponent * (-1 if odd and product.weight < 0 else 1)
    powers = (Power(base, own * exponent, odd and is_odd) for base, own, is_odd in product.powers)
    return Product(weight, tuple(powers))


def in_brackets(terms: Sum, exponent: float = 1.0, odd: bool = True) -> Product:
    """A sum as one product."""
    return Product(1.0, (Power(Base("bracket", terms), exponent, odd),))


@lru_cache(maxsize=1 << 14)
def signature(base: Base) -> str:
    """Sorts variables first, and is the same for bases that differ only by rounding."""
    inner = "+".join(f"{term.weight:.7g}*{_signatures(term)}" for term in base.inner)
    return f"{base.name}({inner})" if base.inner else f"{base.column:03}"


def _signatures(product: Product) -> str:
    return "*".join(f"{signature(b)}^{e:.7g}{'o' * odd}" for b, e, odd in product.powers)


class Algebra:
    """Knows the data, and so which bases never change sign. `X` is counted from its origins."""

    def __init__(self, X: np.ndarray) -> None:
        self._X = X
        self._values: dict[str, np.ndarray] = {}
        self._sides: dict[Base, int] = {}
        self._normal: dict[Product, Sum] = {}

    def side(self, base: Base) -> int:
        """1 if it is never negative on the data, -1 if never positive, and otherwise 0."""
        if base not in self._sides:
            values = self._values_of(base)
            self._sides[base] = 1 if not (values < 0).any() else -int(not (values > 0).any())
        return self._sides[base]

    def normal(self, terms: Sum) -> Sum:
        """Like parts merged, idle brackets opened, phases reduced, and everything in order."""
        merged: dict[str, Product] = {}
        for term in terms:
            if term not in self._normal:
                self._normal[term] = self._normal_product(term)
            for part in self._normal[term]:
                if earlier := merged.get(key := _signatures(part)):
                    total = earlier.weight + part.weight
                    part = Product(total * (abs(total) > SAME * abs(part.weight)), part.powers)
                merged[key] = part
        kept = (merged[key] for key in sorted(merged) if merged[key].weight)
        return tuple(Product(_near(weight, 1), powers) for weight, powers in kept)

    def _normal_product(self, product: Product) -> Sum:
        weight, waiting = product.weight, list(product.powers)
        merged: dict[str, Power] = {}
        exponent: Sum = ()  # of the one exponential
        while waiting:
            base, power, odd = waiting.pop()
            inner = self.normal(base.inner)
            if base.name == "exp":
                exponent += scaled(inner, Product(power))
            elif base.name == "bracket" and len(inner) == 1:
                only = raised(inner[0], power, odd)
                weight, waiting = weight * only.weight, [*waiting, *only.powers]
            elif base.name != "var" and not any(term.powers for term in inner):
                level = float(self._values_of(base._replace(inner=inner or (Product(0),)))[0])
                weight *= raised(Product(level), power, odd).weight
            else:
                base, flipped = _turned(base._replace(inner=inner))
                weight *= -1 if flipped and odd else 1
                _, earlier, was_odd = merged.get(signature(base), Power(base, 0, False))
                merged[signature(base)] = Power(base, earlier + power, odd != was_odd)
        exponent = self.normal(exponent)
        weight *= math.exp(sum(term.weight for term in exponent if not term.powers))
        if varying := tuple(term for term in exponent if term.powers):
            merged["exp"] = Power(Base("exp", varying), 1, False)
        powers = []
        for base, power, odd in (merged[key] for key in sorted(merged)):
            side, power = self.side(base), _near(power, round(2 * power) / 2)
            weight *= -1 if odd and side < 0 else 1
            powers += [Power(base, power, odd and not side)] * bool(power or (odd and not side))
        if len(powers) == 1 and self.opens(powers[0]) and abs(_near(weight, 1)) == 1:
            return self.normal(self.opened(Product(weight), powers[0]))
        return (Product(weight, tuple(powers)),)

    def opens(self, power: Power) -> bool:
        """Whether it is a plain sum in brackets, which can be multiplied out."""
        is_bracket = power.base.name == "bracket" and power.exponent == 1
        return is_bracket and (power.odd or self.side(power.base) != 0)

    def opened(self, rest: Product, power: Power) -> Sum:
        """`rest` times a bracket that `opens`, multiplied out."""
        side = 1 if power.odd else self.side(power.base)
        return scaled(power.base.inner, times(rest, Product(side)))

    def _values_of(self, base: Base) -> np.ndarray:
        if base.name == "var":
            return self._X[:, base.column]
        if (key := signature(base)) not in self._values:
            total = np.zeros(len(self._X))
            for weight, powers in base.inner:
                product = np.full(len(total), weight)
                for inner, exponent, odd in powers:
                    values = self._values_of(inner)
                    product *= np.abs(values) ** exponent * (np.sign(values) if odd else 1)
                total += product
            if base.name != "bracket":
                total = getattr(np, base.name)(np.abs(total) if base.name == "log" else total)
            self._values[key] = total
        return self._values[key]


def _near(number: float, size: float) -> float:
    """With this size, if it has it but for rounding."""
    return math.copysign(size, number) if abs(abs(number) - abs(size)) <= SAME else number


def _turned(base: Base) -> tuple[Base, bool]:
    """With a positive first term and a phase within pi/4, and whether that changed its sign."""
    if base.name not in (*ODD_FUNCTIONS, "cos"):
        return base, False
    name, inner, flipped = base.name, base.inner, False
    if next(term for term in inner if term.powers).weight < 0:
        inner, flipped = scaled(inner, Product(-1)), name != "cos"
    if name in ("sin", "cos") and not inner[0].powers:
        turns = round(inner[0].weight / (math.pi / 2))
        phase = inner[0].weight - turns * math.pi / 2
        turns += name == "cos"  # cos(u) is sin(u + pi/2)
        name, flipped = "cos" if turns % 2 else "sin", flipped != (turns % 4 > 1)
        inner = (*[Product(phase)] * (abs(phase) > SAME), *inner[1:])
    return Base(name, inner), flipped


def rewritten(terms: Sum, algebra: Algebra) -> Iterator[Sum]:
    """At every depth. None is in normal form yet."""
    yield from _factored(terms)
    yield from _squares_completed(terms, algebra)
    for place, term in enumerate(terms):
        for new in _of_product(term, algebra):
            yield (*terms[:place], *new, *terms[place + 1 :])


def _of_product(product: Product, algebra: Algebra) -> Iterator[Sum]:
    for place, power in enumerate(product.powers):
        (base, exponent, odd), others = power, product.powers[:place] + product.powers[place + 1 :]
        rest = Product(product.weight, others)
        if algebra.opens(power):
            yield algebra.opened(rest, power)
        for part in _common_parts(base.inner) if base.name == "bracket" else ():
            yield (times(rest, _taken_out(part, base.inner, exponent, odd)),)
        if base.name == "bracket" and exponent and (odd or algebra.side(base) > 0):
            # What stands before it goes inside, one factor at a time.
            for part in [Product(abs(rest.weight)), *(Product(1, (other,)) for other in others)]:
                inside = raised(part, -1 / exponent, odd=True)
                yield (times(rest, _taken_out(inside, base.inner, exponent, odd)),)
        if base.name == "log" and len(base.inner) == 1 and exponent == 1:
            yield from _root_out_of_log(rest, power)
        for inner in rewritten(base.inner, algebra):
            yield (times(rest, Product(1, (Power(base._replace(inner=inner), exponent, odd),))),)


def _taken_out(part: Product, terms: Sum, exponent: float = 1, odd: bool = True) -> Product:
    """terms**exponent as part**exponent * (terms/part)**exponent."""
    inside = scaled(terms, raised(part, -1, odd=True))
    return times(raised(part, exponent, odd), in_brackets(inside, exponent, odd))


def _common_parts(terms: Sum) -> Iterator[Product]:
    """Each term, each weight, each power, and what leaves no denominator."""
    yield Product(-1)
    yield _common_factor(terms)
    for term in terms:
        yield from (term, Product(term.weight))
    for power in dict.fromkeys(power for term in terms for power in term.powers):
        yield Product(1, (power,))


def _common_factor(terms: Sum) -> Product:
    """The lowest power of each base, counting one that a term lacks as 0."""
    owned = [{signature(power.base): power for power in term.powers} for term in terms]
    bases = {key: power.base for powers in owned for key, power in powers.items()}
    lowest = (
        min((powers.get(key, Power(base, 0, False)) for powers in owned), key=lambda p: p.exponent)
        for key, base in bases.items()
    )
    return Product(1, tuple(lowest))


def _factored(terms: Sum) -> Iterator[Sum]:
    """With a bracket around all the terms, or those that share a base or a weight."""
    groups: dict[str, list[int]] = {"all": list(range(len(terms)))}
    for place, term in enumerate(terms):
        for key in [f"{abs(term.weight):.7g}", *(signature(power.base) for power in term.powers)]:
            groups.setdefault(key, []).append(place)
    for places in dict.fromkeys(tuple(group) for group in groups.values() if len(group) > 1):
        chosen = tuple(terms[place] for place in places)
        rest = tuple(term for place, term in enumerate(terms) if place not in places)
        common = _common_factor(chosen)
        shared = [p for p in common.powers if all(_has(term, p.base) for term in chosen)]
        for powers in dict.fromkeys([common.powers, tuple(shared)]):
            for weight in (1, chosen[0].weight):
                yield (*rest, _taken_out(Product(weight, powers), chosen))


def _has(term: Product, base: Base) -> bool:
    return signature(base) in [signature(power.base) for power in term.powers]


def _squares_completed(terms: Sum, algebra: Algebra) -> Iterator[Sum]:
    """a**2 + 2*a*b + b**2 as (a + b)**2, where the weights are exactly those."""
    for first, last in combinations(terms if len(terms) > 2 else (), 2):
        for middle in terms if first.weight * last.weight > 0 else ():
            size = 2 * math.sqrt(abs(first.weight)) * math.sqrt(abs(last.weight))
            if middle in (first, last) or not math.isclose(abs(middle.weight), size, rel_tol=1e-7):
                continue
            ratio = times(times(middle, Product(0.5)), raised(first, -1, odd=True))
            left = algebra.normal((times(first, times(ratio, ratio)), times(last, Product(-1))))
            if not left:
                rest = tuple(term for term in terms if term not in (first, middle, last))
                yield (*rest, times(first, in_brackets((Product(1), ratio), 2, odd=False)))


def _root_out_of_log(rest: Product, power: Power) -> Iterator[Sum]:
    """a*log(u**p) as a*p*log(u), and with `a` inside."""
    (only,) = power.base.inner
    for by in {*(own.exponent for own in only.powers), 1 / rest.weight} - {0, 1}:
        log = power._replace(base=Base("log", (raised(only, 1 / by, odd=False),)))
        if by > 0 or power.odd:
            yield (times(rest, Product(by, (log,))),)
