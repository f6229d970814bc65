"""The other spellings of a sum that are one step away."""

import math
from collections.abc import Iterator
from itertools import combinations

from askfit.engine.several.spelling.algebra import (
    Algebra,
    Base,
    Power,
    Product,
    Sum,
    in_brackets,
    raised,
    scaled,
    signature,
    times,
)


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
