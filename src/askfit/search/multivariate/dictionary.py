"""Candidates for a move, with their values on the rows: power laws, and functions of them.

They are drawn in blocks, which are kept, since screening one costs less than computing it.

Sparse polynomials, by dropping terms from a full one. Adding them often goes astray.
"""

import math
import random
from collections.abc import Callable
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from askfit.search.multivariate import expressions as nests
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES, Goal
from askfit.search.multivariate.expressions import Nest

BLOCK, FRESH_BLOCKS, MAX_BLOCKS = 64, 3, 150  # with n blocks kept, 3 in n + 3 are drawn anew
BLOCK_COST, VALUE_COST = 150_000, 25  # in the budget's units
# The chances of one variable, two and so on, in a power law and in the angle of a wave.
VARIABLES_IN_TERM, VARIABLES_IN_ANGLE = (0.2, 0.35, 0.23, 0.14, 0.08), (0.5, 0.3, 0.17, 0.03)
# What an angle is often multiplied by, in its own units.
TURNS = (1, 1, 1, 1, 0.5, 0.5, 2, math.tau, math.pi, 1 / math.tau)
WAVES = (layout.SIN, layout.COS)
FUNCTIONS: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    layout.ONE_PLUS: lambda u: 1 + u,
    layout.EXP: np.exp,
    layout.EXP_MINUS_ONE: np.expm1,
    layout.SIN: np.sin,
    layout.COS: np.cos,
    layout.TANH: np.tanh,
    layout.LOG: lambda u: np.log(np.abs(u)),
    layout.ASIN: np.arcsin,
    layout.ATAN: np.arctan,
}


class Powers(NamedTuple):
    """Power laws with a weight of 1."""

    exponents: np.ndarray  # (candidates, MAX_VARIABLES), whole numbers
    values: np.ndarray  # (candidates, rows)


class Bends(NamedTuple):
    """One function, of many sums of one or two terms."""

    kind: int
    exponents: np.ndarray  # (2, candidates, MAX_VARIABLES)
    weights: np.ndarray  # (2, candidates); the second is 0 where there is no such term
    values: np.ndarray  # (candidates, rows)
    logs: np.ndarray  # of their sizes

    def as_factor(self, index: int, power: float) -> Nest:
        """One of them, for a nest."""
        pairs = zip(self.weights[:, index].tolist(), self.exponents[:, index], strict=True)
        terms = [nests.term(weight, exponents) for weight, exponents in pairs if weight]
        return nests.factor(self.kind, power, nests.joined(terms))


class Dictionary:
    """For one set of rows. `centres` are the frame's, and `kinds` the factors that are allowed."""

    def __init__(self, goal: Goal, centres: np.ndarray, kinds: list[int], seed: int) -> None:
        self.goal, self.centres, self.variables = goal, centres, len(goal.logs)
        self.kinds, self.spent = kinds, 0.0
        self._rng, self._chance = np.random.default_rng(seed), random.Random(seed).random
        self._powers: list[Powers] = []
        self._bends: dict[int, list[Bends]] = {kind: [] for kind in FUNCTIONS}
        each = np.eye(MAX_VARIABLES)[: self.variables]
        ones = [*each, *-each]
        pairs = [a + b for a, b in combinations(ones, 2) if (a + b).any()]
        pairs += [2 * pair for pair in pairs if pair.sum() == 0]
        self._steps = self.with_values(np.array([0 * each[0], *ones, *2 * each, *-2 * each]))
        self._double_steps = self.with_values(self._rng.permutation(pairs or ones))

    def with_values(self, exponents: np.ndarray) -> Powers:
        """Power laws with these whole exponents, and the signs that those imply."""
        goal, own = self.goal, exponents[:, : self.variables]
        values = np.exp(own @ goal.logs)
        if goal.signed:
            values *= 1 - 2 * ((own % 2 @ (goal.signs < 0)).astype(int) & 1)
        if goal.zeroed:
            values[(own > 0) @ (goal.signs == 0)] = 0
            values[(own < 0) @ (goal.signs == 0)] = np.inf
        return Powers(exponents, values)

    def polynomial(self, degree: int) -> Powers:
        """Every product of so many variables or fewer."""
        each = [nests.NO_POWERS, *np.eye(MAX_VARIABLES)[: self.variables]]
        products = combinations_with_replacement(each, degree)
        return self.with_values(np.array([sum(product) for product in products]))

    def powers(self) -> Powers:
        """A block of power laws."""
        if self._wants_more(self._powers):
            self._powers.append(self.with_values(self._exponents(is_angle=False)))
            return self._powers[-1]
        return self._powers[int(self._chance() * len(self._powers))]

    def steps(self, double: bool) -> Powers:
        """Changes to one exponent, or a block of changes to two."""
        if not double:
            return self._steps
        first = int(self._chance() * max(len(self._double_steps.values) - BLOCK + 1, 1))
        return Powers(*(array[first : first + BLOCK] for array in self._double_steps))

    def bends(self, kind: int) -> Bends:
        """A block of this function of power laws."""
        if self._wants_more(kept := self._bends[kind]):
            kept.append(self._bends_of(kind, self._exponents(kind in (*WAVES, layout.LOG))))
            return kept[-1]
        return kept[int(self._chance() * len(kept))]

    def bends_like(self, kind: int, exponents: np.ndarray) -> Bends:
        """The same, of these few power laws: (laws, MAX_VARIABLES)."""
        self.spent += BLOCK_COST
        return self._bends_of(kind, exponents[np.arange(BLOCK // 3) % len(exponents)])

    def _wants_more(self, kept: list[Powers] | list[Bends]) -> bool:
        if len(kept) >= MAX_BLOCKS or self._chance() * (len(kept) + FRESH_BLOCKS) > FRESH_BLOCKS:
            return False
        self.spent += BLOCK_COST + VALUE_COST * BLOCK * len(self.goal.target)
        return True

    def _exponents(self, is_angle: bool) -> np.ndarray:
        rng, shape = self._rng, (BLOCK, self.variables)
        chances = np.cumsum(VARIABLES_IN_ANGLE if is_angle else VARIABLES_IN_TERM)
        counts = chances.searchsorted(rng.random((BLOCK, 1))) + 1
        ranks = rng.random(shape).argsort()
        below = np.where(ranks, 0.35, 0.05) if is_angle else 0.5  # the chance of dividing by it
        sizes = 1 + (rng.random(shape) < (0.06 if is_angle else 0.15))
        if not is_angle:
            sizes = np.maximum(sizes, 1 + (rng.random((BLOCK, 1)) < 0.25))
        exponents = np.zeros((BLOCK, MAX_VARIABLES))
        exponents[:, : shape[1]] = (ranks < counts) * np.where(rng.random(shape) < below, -1, 1)
        exponents[:, : shape[1]] *= sizes
        return exponents

    def _bends_of(self, kind: int, exponents: np.ndarray) -> Bends:
        rng, count, is_wave = self._rng, len(exponents), kind in WAVES
        draws = rng.random((5, count))
        first = self.with_values(exponents).values
        # Laws often have no constant there, so the weight is that of the user's units.
        natural = np.exp((exponents @ self.centres).clip(-300, 300))
        is_natural = (draws[0] < (0.65 if is_wave else 0.35)) & (np.abs(np.log(natural)) < 4.6)
        natural *= np.take(TURNS, (draws[1] * len(TURNS)).astype(int)) if is_wave else 1
        drawn = np.exp(3.5 * draws[1] - 1.5 if is_wave else 5 * draws[1] - 3)
        weights = np.array([np.where(is_natural, natural, drawn), np.zeros(count)])
        if kind in (layout.ASIN, layout.ONE_PLUS):  # it stays within 1
            inside = (0.5 + 0.49 * draws[1]) / np.abs(first).max(axis=1).clip(1e-100, 1e100)
            weights[0] = np.where((draws[2] < 0.25) | (kind == layout.ASIN), inside, weights[0])
        if kind in (layout.ONE_PLUS, layout.EXP, layout.EXP_MINUS_ONE):
            weights[0] *= np.where(draws[3] < 0.5, -1, 1)
        both = np.array([exponents, 0 * exponents])
        if is_wave:  # some have a phase, and some are of a sum or a difference of two angles
            weights[1] = np.where(~is_natural & (draws[2] < 0.5), math.pi * (draws[3] - 0.5), 0)
            paired = is_natural & (draws[2] < 0.35)
            both[1, paired] = other = np.roll(exponents, 1, axis=0)[paired]
            weights[1, paired] = np.exp(other @ self.centres) * np.sign(draws[4, paired] - 0.7)
            weights[0, paired] = np.exp(exponents[paired] @ self.centres)  # not times a turn
            weights[1, (both[0] == both[1]).all(axis=1)] = 0
        inner = weights[0, :, None] * first
        inner += weights[1, :, None] * self.with_values(both[1]).values if is_wave else 0
        values = FUNCTIONS[kind](inner)
        return Bends(kind, both, weights, values, np.log(np.abs(values) + 1e-30))


COLUMN_COST = 60_000  # of each power law, in the budget's units


def sparse_sum(powers: Powers, target: np.ndarray, weights: np.ndarray, most: int) -> Nest | None:
    """The sum of at most so many of these power laws that has the shortest description, by BIC."""
    columns, wanted = powers.values * weights, target * weights
    norms, rows = np.linalg.norm(columns, axis=1), len(target)
    if not (np.isfinite(norms).all() and norms.all() and np.isfinite(wanted).all()):
        return None
    columns = columns / norms[:, None]
    covariance = np.linalg.inv(columns @ columns.T + 1e-13 * np.eye(len(columns)))
    values = covariance @ (columns @ wanted)
    values += covariance @ (columns @ (wanted - values @ columns))  # once more, for the last digits
    rss = float(np.sum((wanted - values @ columns) ** 2) + 1e-16 * (wanted @ wanted))
    kept, least, best = np.ones(len(values), bool), math.inf, values
    for size in range(len(values), 0, -1):
        if size <= most and (nats := rows * math.log(rss) + 2 * size * math.log(rows)) < least:
            least, best = nats, values * kept
        rises = np.where(kept, values**2 / covariance.diagonal().clip(1e-300), np.inf)
        pivot = covariance[weakest := rises.argmin()]
        values = values - pivot * values[weakest] / pivot[weakest]
        covariance = covariance - np.outer(pivot, pivot) / pivot[weakest]
        kept[weakest], rss = False, rss + rises[weakest]
    terms = [nests.term(best[i] / norms[i], powers.exponents[i]) for i in np.flatnonzero(best)]
    return nests.joined(terms) if terms and least < math.inf else None
