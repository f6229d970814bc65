"""Building and editing nests, which `compiled/layout.py` describes. An edit makes a new one.

The units of this search: each variable's log about its mean, which copes with any magnitude.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from askfit.search.multivariate.compiled.layout import (
    ASINH_LOSS,
    EXP,
    LOG_LOSS,
    MAX_VARIABLES,
    NODE,
    PLAIN_LOSS,
    TERM,
    Goal,
)
from askfit.search.multivariate.compiled.program import TINY

Nest = np.ndarray  # of NODE
OUTSIDE = -1  # the place of what holds the outer sum
BITS = 1 << np.arange(MAX_VARIABLES)
NO_POWERS = np.zeros(MAX_VARIABLES)
# NumPy copies records field by field, and plain bytes ten times as fast.
_BYTES = np.dtype((np.void, NODE.itemsize))


def term(weight: float, exponents: np.ndarray = NO_POWERS, odd: int | None = None) -> Nest:
    """Unless `odd` says otherwise, its signs are those that its exponents imply."""
    odd = implied_signs(exponents) if odd is None else odd
    return np.array([(TERM, 0, weight, odd, 0, exponents)], NODE)


def factor(kind: int, power: float, inner: Nest) -> Nest:
    """A function of the sum `inner`, to a power."""
    head = np.array([(kind, 0, power, kind != EXP and power % 2 == 1, 0, NO_POWERS)], NODE)
    return inserted(head, 0, inner)


def implied_signs(exponents: np.ndarray) -> int:
    """A bit for each odd exponent."""
    return sum(1 << place for place, power in enumerate(exponents.tolist()) if power % 2 == 1)


def joined(parts: Iterable[Nest]) -> Nest:
    """The parts end to end. Sums are added this way."""
    return np.frombuffer(bytearray(b"".join([part.tobytes() for part in parts])), NODE)


def copied(nest: Nest) -> Nest:
    """To be changed in place."""
    return nest.view(_BYTES).copy().view(NODE)


def inserted(nest: Nest, holder: int, new: Nest) -> Nest:
    """With terms added to the factor at `holder` or OUTSIDE, or a factor to the term there."""
    grown = joined([nest[: holder + 1], new, nest[holder + 1 :]])
    depths = grown["depth"]
    depth = 0 if holder == OUTSIDE else depths[holder] + 1
    depths[holder + 1 : holder + 1 + len(new)] += depth - depths[holder + 1]
    return grown


def part_at(nest: Nest, place: int) -> Nest:
    """A node with all that is inside it."""
    depths, end = nest["depth"].tolist(), place + 1
    while end < len(depths) and depths[end] > depths[place]:
        end += 1
    return nest[place:end]


def holders(nest: Nest) -> list[int]:
    """The place of the node that each is directly inside."""
    found, last_at = [], {-1: OUTSIDE}
    for place, depth in enumerate(nest["depth"].tolist()):
        found.append(last_at[depth - 1])
        last_at[depth] = place
    return found


def without(nest: Nest, place: int) -> Nest | None:
    """Without a node, and without a factor that this leaves empty. None if nothing is left."""
    holder = (every := holders(nest))[place]
    if nest[place]["kind"] == TERM and every.count(holder) == 1:
        return None if holder == OUTSIDE else without(nest, holder)
    return joined([nest[:place], nest[place + len(part_at(nest, place)) :]])


def count_terms(nest: Nest) -> int:
    """At every depth."""
    return nest["kind"].tolist().count(TERM)


def key_of(nest: Nest) -> str:
    """The same for nests that differ only in their constants, or in the order of their parts."""
    texts: dict[int, list[str]] = {}
    for kind, depth, value, odd, free, exponents in reversed(nest.tolist()):
        powers = exponents.tolist() if kind == TERM else [value]
        own = " ".join("C" if free >> i & 1 else f"{power:g}" for i, power in enumerate(powers))
        inner = ",".join(sorted(texts.pop(depth + 1, [])))
        texts.setdefault(depth, []).append(f"{kind}:{own}:{odd}({inner})")
    return ",".join(sorted(texts[0]))


class Frame(NamedTuple):
    """A nest's variable i is (X[:, columns[i]] - origins[i]) / exp(centres[i])."""

    columns: np.ndarray  # (variables,)
    origins: np.ndarray  # (variables,)
    centres: np.ndarray  # (MAX_VARIABLES,), and 0 beyond the variables
    y_unit: float  # the nest's value is y over this

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, columns: np.ndarray, origins: np.ndarray) -> Self:
        """The units are geometric means."""
        centres = np.zeros(MAX_VARIABLES)
        centres[: len(columns)] = [mean_log(x) for x in (X[:, columns] - origins).T]
        return cls(columns, origins, centres, float(np.exp(mean_log(y))))

    def goal(self, X: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Goal:
        """Weighted least squares at the rows X: (rows, all variables)."""
        x = np.ascontiguousarray((X[:, self.columns] - self.origins).T)
        logs = np.log(np.abs(x) + (x == 0)) - self.centres[: len(x), None] * (x != 0)
        signed, zeroed = (int(BITS[: len(x)] @ found.any(axis=1)) for found in (x < 0, x == 0))
        sides, ones = np.sign(target), np.ones(len(target))
        return Goal(logs, np.sign(x), signed, zeroed, PLAIN_LOSS, target, sides, weights, ones)


def mean_log(values: np.ndarray) -> float:
    """Of the sizes of those that are not zero."""
    sizes = np.abs(values[values != 0])
    return float(np.log(sizes).mean()) if len(sizes) else 0.0


def under_log(goal: Goal) -> Goal:
    """Relative misses. A power law is then a plane, and a sign that is wrong is no barrier."""
    sizes = np.abs(goal.target)
    return goal._replace(loss=LOG_LOSS, target=np.log(sizes + TINY), weights=1.0 * (sizes > TINY))


def under_asinh(goal: Goal, scale: np.ndarray) -> Goal:
    """Relative misses for what lies beyond 1/`scale`, and plain ones for what is nearer zero."""
    target = np.arcsinh(goal.target * scale)
    return goal._replace(loss=ASINH_LOSS, target=target, scale=scale, weights=np.ones(len(scale)))
