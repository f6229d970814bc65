"""A small computer algebra for sums of products, which `simplification.py` searches with.

A `Sum` is an expression in the user's units, as nested tuples. `Algebra.normal` puts one in a
normal form, and `rewrites` yields the equal sums that are one rule away from it.

As in an expression, a power is taken of its base's absolute value, and `odd` says whether the
base's sign multiplies it. So (a*b)**p equals a**p * b**p whatever the signs are, and no rule needs
to assume anything about them.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from askfit.search.multivariate.compiled import edits, layout
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.expressions import LogScaler

TOLERANCE = 1e-8  # Numbers that agree so closely are taken to be equal, as they are in exact data.
ODD_FUNCTIONS = ("sin", "tanh", "asin", "atan")


class Base(NamedTuple):
    """A variable, a sum in brackets, or a function of a sum."""

    name: str  # It is "var", "bracket", or the name of the function.
    inner: tuple["Product", ...] = ()
    column: int = 0  # A variable stands for this column of X.


class Power(NamedTuple):
    """The value |base|**exponent, times the base's sign if `odd` is set."""

    base: Base
    exponent: float = 1.0
    odd: bool = True


class Product(NamedTuple):
    """A weight times powers."""

    weight: float
    powers: tuple[Power, ...] = ()


Sum = tuple[Product, ...]


def from_expression(expression: Expression, scaler: LogScaler) -> Sum:
    """Convert an expression to the user's units. Variables are still counted from their origins."""
    parents = [edits.parent_of(expression, index) for index in range(len(expression))]

    def children(parent: int) -> list[int]:
        return [index for index, its_parent in enumerate(parents) if its_parent == parent]

    def product(index: int) -> Product:
        _, depth, weight, odd, _, exponents = expression[index].item()
        weight *= math.exp(-exponents @ scaler.centres) * (1 if depth else scaler.y_unit)
        powers = [
            Power(Base("var", column=column), float(exponents[i]), bool(odd >> i & 1))
            for i, column in enumerate(scaler.columns.tolist())
        ]
        return Product(weight, (*powers, *map(power, children(index))))

    def power(index: int) -> Power:
        kind, _, exponent, odd, _, _ = expression[index].item()
        inner = tuple(map(product, children(index)))
        if kind == layout.ONE_PLUS:
            inner = (Product(1.0), *inner)
        elif kind == layout.EXP_MINUS_ONE:
            inner = Product(1.0, (Power(Base("exp", inner)),)), Product(-1.0)
        return Power(Base(layout.FUNCTION_NAMES.get(kind, "bracket"), inner), exponent, bool(odd))

    return tuple(map(product, children(edits.ROOT)))


def times(first: Product, second: Product) -> Product:
    """Multiply two products. The result is not in normal form."""
    return Product(first.weight * second.weight, first.powers + second.powers)


def scaled(terms: Iterable[Product], by: Product) -> Sum:
    """Multiply each term by a product."""
    return tuple(times(term, by) for term in terms)


def raised(product: Product, exponent: float, odd: bool) -> Product:
    """Return |product|**exponent, times the product's sign if `odd` is set."""
    weight = abs(product.weight) ** exponent * (-1 if odd and product.weight < 0 else 1)
    powers = (Power(p.base, p.exponent * exponent, odd and p.odd) for p in product.powers)
    return Product(weight, tuple(powers))


def in_brackets(terms: Sum, exponent: float = 1.0, odd: bool = True) -> Product:
    """Return a power of a sum as one product."""
    return Product(1.0, (Power(Base("bracket", terms), exponent, odd),))


@lru_cache(maxsize=1 << 14)
def signature(base: Base) -> str:
    """Return a key that is equal for bases that agree to seven digits. Variables sort first."""
    inner = "+".join(f"{term.weight:.7g}*{_powers_signature(term)}" for term in base.inner)
    return f"{base.name}({inner})" if base.inner else f"{base.column:03}"


def _powers_signature(product: Product) -> str:
    return "*".join(f"{signature(b)}^{e:.7g}{'o' if odd else ''}" for b, e, odd in product.powers)


class Algebra:
    """Normalises sums for one table, whose rows say which bases never change sign."""

    def __init__(self, X: np.ndarray) -> None:
        """`X` is (rows, all columns), counted from the origins."""
        self._X = X
        self._values: dict[str, np.ndarray] = {}
        self._signs: dict[Base, int] = {}
        self._normal: dict[Product, Sum] = {}

    def sign(self, base: Base) -> int:
        """Return 1 if the base is never negative on the data, -1 if never positive, or else 0."""
        if base not in self._signs:
            values = self._evaluate(base)
            self._signs[base] = 1 if not (values < 0).any() else 0 if (values > 0).any() else -1
        return self._signs[base]

    def normal(self, terms: Sum) -> Sum:
        """Merge like parts, open needless brackets, reduce phases, and sort everything."""
        merged: dict[str, Product] = {}
        for term in terms:
            if term not in self._normal:
                self._normal[term] = self._normal_product(term)
            for part in self._normal[term]:
                if earlier := merged.get(key := _powers_signature(part)):
                    total = earlier.weight + part.weight  # It becomes 0 if the two nearly cancel.
                    part = Product(total * (abs(total) > TOLERANCE * abs(part.weight)), part.powers)
                merged[key] = part
        nonzero = (merged[key] for key in sorted(merged) if merged[key].weight)
        return tuple(Product(_rounded_to(weight, 1), powers) for weight, powers in nonzero)

    def _normal_product(self, product: Product) -> Sum:
        """Return one product's normal form, which is a sum if its only bracket can be opened."""
        weight, pending = product.weight, list(product.powers)
        merged: dict[str, Power] = {}
        exponent: Sum = ()  # This is the argument of the one merged exponential.
        while pending:
            base, power, odd = pending.pop()
            inner = self.normal(base.inner)
            if base.name == "exp":
                exponent += scaled(inner, Product(power))
            elif base.name == "bracket" and len(inner) == 1:
                only = raised(inner[0], power, odd)
                weight, pending = weight * only.weight, [*pending, *only.powers]
            elif base.name != "var" and not any(term.powers for term in inner):  # It is constant.
                value = float(self._evaluate(base._replace(inner=inner or (Product(0),)))[0])
                weight *= raised(Product(value), power, odd).weight
            else:
                base, is_negated = _normal_argument(base._replace(inner=inner))
                weight *= -1 if is_negated and odd else 1
                _, earlier, was_odd = merged.get(signature(base), Power(base, 0, False))
                merged[signature(base)] = Power(base, earlier + power, odd != was_odd)
        exponent = self.normal(exponent)
        weight *= math.exp(sum(term.weight for term in exponent if not term.powers))
        if varying := tuple(term for term in exponent if term.powers):
            merged["exp"] = Power(Base("exp", varying), 1, False)
        powers = []
        for base, power, odd in (merged[key] for key in sorted(merged)):
            sign, power = self.sign(base), _rounded_to(power, round(2 * power) / 2)
            weight *= -1 if odd and sign < 0 else 1  # A sign that never changes joins the weight.
            if power or (odd and not sign):
                powers.append(Power(base, power, odd and not sign))
        if len(powers) == 1 and self.can_expand(powers[0]) and abs(_rounded_to(weight, 1)) == 1:
            return self.normal(self.expand(Product(weight), powers[0]))
        return (Product(weight, tuple(powers)),)

    def can_expand(self, power: Power) -> bool:
        """Tell whether the power is a plain sum in brackets, which can be multiplied out."""
        is_bracket = power.base.name == "bracket" and power.exponent == 1
        return is_bracket and (power.odd or self.sign(power.base) != 0)

    def expand(self, rest: Product, power: Power) -> Sum:
        """Multiply out `rest` times a bracket for which `can_expand` holds."""
        sign = 1 if power.odd else self.sign(power.base)
        return scaled(power.base.inner, times(rest, Product(sign)))

    def _evaluate(self, base: Base) -> np.ndarray:
        if base.name == "var":
            return self._X[:, base.column]
        if (key := signature(base)) not in self._values:
            total = np.zeros(len(self._X))
            for weight, powers in base.inner:
                product = np.full(len(total), weight, float)
                for inner, exponent, odd in powers:
                    values = self._evaluate(inner)
                    product *= np.abs(values) ** exponent * (np.sign(values) if odd else 1)
                total += product
            if base.name != "bracket":
                total = getattr(np, base.name)(np.abs(total) if base.name == "log" else total)
            self._values[key] = total
        return self._values[key]


def _rounded_to(number: float, size: float) -> float:
    """Give the number the absolute value of `size`, if it is within TOLERANCE of that."""
    return math.copysign(size, number) if abs(abs(number) - abs(size)) <= TOLERANCE else number


def _normal_argument(base: Base) -> tuple[Base, bool]:
    """Give an odd or even function a positive first term, and a wave a phase within pi/4.

    It also tells whether the new base is the negative of the old one.
    """
    if base.name not in (*ODD_FUNCTIONS, "cos"):
        return base, False
    name, inner, is_negated = base.name, base.inner, False
    if next(term for term in inner if term.powers).weight < 0:
        inner, is_negated = scaled(inner, Product(-1)), name != "cos"
    if name in ("sin", "cos") and not inner[0].powers:
        quarters = round(inner[0].weight / (math.pi / 2))
        phase = inner[0].weight - quarters * math.pi / 2
        quarters += name == "cos"  # cos(u) is sin(u + pi/2).
        name, is_negated = "cos" if quarters % 2 else "sin", is_negated != (quarters % 4 > 1)
        inner = (Product(phase), *inner[1:]) if abs(phase) > TOLERANCE else inner[1:]
    return Base(name, inner), is_negated


def rewrites(terms: Sum, algebra: Algebra) -> Iterator[Sum]:
    """Yield the equal sums that one rule gives, applied at any depth. None is in normal form."""
    yield from _factorisations(terms)
    yield from _perfect_squares(terms, algebra)
    yield from _completed_squares(terms, algebra)
    for index, term in enumerate(terms):
        for new in _product_rewrites(term, algebra):
            yield (*terms[:index], *new, *terms[index + 1 :])


def _product_rewrites(product: Product, algebra: Algebra) -> Iterator[Sum]:
    """Expand a bracket, move a factor out of one or into one, or rewrite within a base."""
    for index, power in enumerate(product.powers):
        (base, exponent, odd), others = power, product.powers[:index] + product.powers[index + 1 :]
        rest = Product(product.weight, others)
        if algebra.can_expand(power):
            yield algebra.expand(rest, power)
        for part in _possible_factors(base.inner) if base.name == "bracket" else ():
            yield (times(rest, _factored_out(part, base.inner, exponent, odd)),)
        if base.name == "bracket" and exponent and (odd or algebra.sign(base) > 0):
            # What multiplies the bracket moves inside it, one factor at a time.
            for part in [Product(abs(rest.weight)), *(Product(1, (other,)) for other in others)]:
                inverse = raised(part, -1 / exponent, odd=True)
                yield (times(rest, _factored_out(inverse, base.inner, exponent, odd)),)
        if base.name == "log" and len(base.inner) == 1 and exponent == 1:
            yield from _log_rewrites(rest, power)
        for inner in rewrites(base.inner, algebra):
            yield (times(rest, Product(1, (Power(base._replace(inner=inner), exponent, odd),))),)


def _factored_out(part: Product, terms: Sum, exponent: float = 1, odd: bool = True) -> Product:
    """Rewrite terms**exponent as part**exponent * (terms/part)**exponent."""
    inside = scaled(terms, raised(part, -1, odd=True))
    return times(raised(part, exponent, odd), in_brackets(inside, exponent, odd))


def _possible_factors(terms: Sum) -> Iterator[Product]:
    """Yield what may be factored out of a sum: -1, its common factor, or any of its parts."""
    yield Product(-1)
    yield _common_factor(terms)
    for term in terms:
        yield from (term, Product(term.weight))
    for power in dict.fromkeys(power for term in terms for power in term.powers):
        yield Product(1, (power,))


def _common_factor(terms: Sum) -> Product:
    """Return the lowest power of each base, which leaves no denominator when it is factored out."""
    by_term = [{signature(power.base): power for power in term.powers} for term in terms]
    bases = {key: power.base for powers in by_term for key, power in powers.items()}
    lowest = (
        min((term.get(key, Power(base, 0, False)) for term in by_term), key=lambda p: p.exponent)
        for key, base in bases.items()
    )
    return Product(1, tuple(lowest))


def _factorisations(terms: Sum) -> Iterator[Sum]:
    """Put a bracket around all the terms, or around those that share a base or a weight."""
    groups: dict[str, list[int]] = {"all": list(range(len(terms)))}
    for index, term in enumerate(terms):
        for key in [f"{abs(term.weight):.7g}", *(signature(power.base) for power in term.powers)]:
            groups.setdefault(key, []).append(index)
    for indices in dict.fromkeys(tuple(group) for group in groups.values() if len(group) > 1):
        chosen = tuple(terms[index] for index in indices)
        rest = tuple(term for index, term in enumerate(terms) if index not in indices)
        common = _common_factor(chosen)
        in_all = [p for p in common.powers if all(_has_base(term, p.base) for term in chosen)]
        for powers in dict.fromkeys([common.powers, tuple(in_all)]):
            for weight in (1, chosen[0].weight):
                yield (*rest, _factored_out(Product(weight, powers), chosen))


def _has_base(term: Product, base: Base) -> bool:
    return signature(base) in [signature(power.base) for power in term.powers]


def _perfect_squares(terms: Sum, algebra: Algebra) -> Iterator[Sum]:
    """Rewrite a**2 + 2*a*b + b**2 as a**2 * (1 + b/a)**2, where the weights match exactly."""
    for first, last in combinations(terms if len(terms) > 2 else (), 2):
        for middle in terms if first.weight * last.weight > 0 else ():
            size = 2 * math.sqrt(abs(first.weight)) * math.sqrt(abs(last.weight))
            if middle in (first, last) or not math.isclose(abs(middle.weight), size, rel_tol=1e-7):
                continue
            ratio = times(times(middle, Product(0.5)), raised(first, -1, odd=True))
            difference = times(first, times(ratio, ratio)), times(last, Product(-1))
            if not algebra.normal(difference):
                rest = tuple(term for term in terms if term not in (first, middle, last))
                yield (*rest, times(first, in_brackets((Product(1), ratio), 2, odd=False)))


def _completed_squares(terms: Sum, algebra: Algebra) -> Iterator[Sum]:
    """Rewrite a*x**2 + b*x as a*(x + m)**2 - a*m**2, for each x whose range holds -m."""
    alone = {term.powers[0][:2]: term for term in terms if len(term.powers) == 1}
    rest, is_changed = list(terms), False
    for (base, exponent), line in alone.items():
        if base.name == "var" and exponent == 1 and (square := alone.get((base, 2))):
            shift = line.weight / (2 * square.weight)
            bracket = in_brackets((Product(shift), Product(1, line.powers)), 2, odd=False)
            # Beside a product with another variable, m would look like a centre but not be one.
            is_alone = sum(_has_base(term, base) for term in terms) == 2
            if is_alone and not square.powers[0].odd and not algebra.sign(bracket.powers[0].base):
                rest = [term for term in rest if term not in (line, square)]
                rest += [times(Product(square.weight), bracket), Product(-square.weight * shift**2)]
                is_changed = True
    if is_changed:
        yield tuple(rest)


def _log_rewrites(rest: Product, power: Power) -> Iterator[Sum]:
    """Rewrite a*log(u**p) as a*p*log(u), and as log(u**(a*p))."""
    (only,) = power.base.inner
    for by in {*(part.exponent for part in only.powers), 1 / rest.weight} - {0, 1}:
        log = power._replace(base=Base("log", (raised(only, 1 / by, odd=False),)))
        if by > 0 or power.odd:
            yield (times(rest, Product(by, (log,))),)
