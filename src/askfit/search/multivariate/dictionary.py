"""The dictionary of building blocks for the moves: power laws, and functions of power laws.

As in sparse regression, a move screens many entries against the residuals and takes the best. There
are too many entries to list, so they are drawn at random in blocks, with their values on the rows.
Blocks are kept and reused, since screening one costs less than computing it.

`sparse_sum` selects from a full polynomial basis, to give the search its first sums.
"""

import math
import random
from collections.abc import Callable
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES, Objective
from askfit.search.multivariate.expressions import Expression

BLOCK_SIZE, MAX_BLOCKS = 64, 150
FRESH_BLOCKS = 3  # With n blocks kept, a new one is drawn with probability 3 / (n + 3).
BLOCK_COST, VALUE_COST = 150_000, 25  # A block costs this much of the budget, and so does a value.
# These are the probabilities that a power law, or a wave's angle, has 1, 2, 3, ... variables.
VARIABLES_IN_TERM, VARIABLES_IN_ANGLE = (0.2, 0.35, 0.23, 0.14, 0.08), (0.5, 0.3, 0.17, 0.03)
# In the user's units, an angle is often multiplied by one of these. Repeats are drawn more often.
ANGLE_FACTORS = (1, 1, 1, 1, 0.5, 0.5, 2, math.tau, math.pi, 1 / math.tau)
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


class PowerLaws(NamedTuple):
    """A block of power laws, each with a weight of 1."""

    exponents: np.ndarray  # (entries, MAX_VARIABLES) whole numbers
    values: np.ndarray  # (entries, rows)


class Factors(NamedTuple):
    """A block of factors, which apply one function to different sums of one or two power laws."""

    kind: int
    exponents: np.ndarray  # (2, entries, MAX_VARIABLES)
    weights: np.ndarray  # (2, entries), with a 0 where there is no second term
    values: np.ndarray  # (entries, rows)
    logs: np.ndarray  # (entries, rows) the logs of the absolute values

    def as_factor(self, index: int, power: float) -> Expression:
        """Return one entry, raised to a power, for insertion into a term."""
        pairs = zip(self.weights[:, index].tolist(), self.exponents[:, index], strict=True)
        terms = [expressions.term(weight, exponents) for weight, exponents in pairs if weight]
        return expressions.factor(self.kind, power, expressions.join(terms))


class Dictionary:
    """Draws and caches blocks of entries for the rows of one objective."""

    def __init__(
        self, objective: Objective, centres: np.ndarray, kinds: list[int], seed: int
    ) -> None:
        """`centres` are those of the `LogScaler`. `kinds` are the factors that are allowed."""
        self.objective, self.centres, self.variables = objective, centres, len(objective.logs)
        self.kinds, self.spent = kinds, 0.0
        self._rng, self._uniform = np.random.default_rng(seed), random.Random(seed).random
        self._power_laws: list[PowerLaws] = []
        self._factors: dict[int, list[Factors]] = {kind: [] for kind in FUNCTIONS}
        each = np.eye(MAX_VARIABLES)[: self.variables]
        ones = [*each, *-each]
        pairs = [a + b for a, b in combinations(ones, 2) if (a + b).any()]
        pairs += [2 * pair for pair in pairs if pair.sum() == 0]  # These are squared ratios.
        self._steps = self.evaluate(np.array([0 * each[0], *ones, *2 * each, *-2 * each]))
        self._double_steps = self.evaluate(self._rng.permutation(pairs or ones))

    def evaluate(self, exponents: np.ndarray) -> PowerLaws:
        """Return the power laws with these whole exponents, (entries, MAX_VARIABLES)."""
        objective, used = self.objective, exponents[:, : self.variables]
        values = np.exp(used @ objective.logs)
        if objective.negative_bits:
            values *= 1 - 2 * ((used % 2 @ (objective.signs < 0)).astype(int) & 1)
        if objective.zero_bits:
            values[(used > 0) @ (objective.signs == 0)] = 0
            values[(used < 0) @ (objective.signs == 0)] = np.inf
        return PowerLaws(exponents, values)

    def monomials(self, degree: int) -> PowerLaws:
        """Return every monomial up to this total degree, including the constant."""
        each = [expressions.NO_POWERS, *np.eye(MAX_VARIABLES)[: self.variables]]
        products = combinations_with_replacement(each, degree)
        return self.evaluate(np.array([sum(product) for product in products]))

    def power_laws(self) -> PowerLaws:
        """Return a random block of power laws."""
        if self._draws_anew(self._power_laws):
            self._power_laws.append(self.evaluate(self._random_exponents(is_angle=False)))
            return self._power_laws[-1]
        return self._power_laws[int(self._uniform() * len(self._power_laws))]

    def steps(self, double: bool) -> PowerLaws:
        """Return the multipliers that change one exponent, or a block of those that change two."""
        if not double:
            return self._steps
        first = int(self._uniform() * max(len(self._double_steps.values) - BLOCK_SIZE + 1, 1))
        return PowerLaws(*(array[first : first + BLOCK_SIZE] for array in self._double_steps))

    def factors(self, kind: int) -> Factors:
        """Return a random block of factors of this kind."""
        if self._draws_anew(kept := self._factors[kind]):
            exponents = self._random_exponents(is_angle=kind in (*WAVES, layout.LOG))
            kept.append(self._random_factors(kind, exponents))
            return kept[-1]
        return kept[int(self._uniform() * len(kept))]

    def factors_of(self, kind: int, exponents: np.ndarray) -> Factors:
        """Return a small block of factors of these few power laws, (laws, MAX_VARIABLES)."""
        self.spent += BLOCK_COST
        return self._random_factors(kind, exponents[np.arange(BLOCK_SIZE // 3) % len(exponents)])

    def _draws_anew(self, kept: list[PowerLaws] | list[Factors]) -> bool:
        """Decide at random whether to draw a new block, and if so charge for it."""
        if len(kept) >= MAX_BLOCKS or self._uniform() * (len(kept) + FRESH_BLOCKS) > FRESH_BLOCKS:
            return False
        self.spent += BLOCK_COST + VALUE_COST * BLOCK_SIZE * len(self.objective.target)
        return True

    def _random_exponents(self, is_angle: bool) -> np.ndarray:
        """Draw exponents from -2 to 2, (BLOCK_SIZE, MAX_VARIABLES), for a few variables each.

        Angles have fewer variables, fewer divisions and fewer squares than other power laws.
        """
        rng, shape = self._rng, (BLOCK_SIZE, self.variables)
        cumulative = np.cumsum(VARIABLES_IN_ANGLE if is_angle else VARIABLES_IN_TERM)
        counts = cumulative.searchsorted(rng.random((BLOCK_SIZE, 1))) + 1
        ranks = rng.random(shape).argsort()  # The `counts` variables of lowest rank are used.
        p_divide = np.where(ranks, 0.35, 0.05) if is_angle else 0.5
        p_square = 0.06 if is_angle else 0.15
        sizes = 1 + (rng.random(shape) < p_square)
        if not is_angle:  # A quarter of the power laws are squared as a whole.
            sizes = np.maximum(sizes, 1 + (rng.random((BLOCK_SIZE, 1)) < 0.25))
        exponents = np.zeros((BLOCK_SIZE, MAX_VARIABLES))
        exponents[:, : shape[1]] = (ranks < counts) * np.where(rng.random(shape) < p_divide, -1, 1)
        exponents[:, : shape[1]] *= sizes
        return exponents

    def _random_factors(self, kind: int, exponents: np.ndarray) -> Factors:
        """Apply a function to each of these power laws, with a random weight that suits it."""
        count, is_wave = len(exponents), kind in WAVES
        u_natural, u_size, u_variant, u_sign, u_second_sign = self._rng.random((5, count))
        first = self.evaluate(exponents).values
        # A law often has no constant inside a function, so the natural weight is the one that is 1
        # in the user's units. It is used only within a factor of 100 of 1 in the scaled units.
        natural = np.exp((exponents @ self.centres).clip(-300, 300))
        is_natural = (u_natural < (0.65 if is_wave else 0.35)) & (np.abs(np.log(natural)) < 4.6)
        if is_wave:
            natural *= np.take(ANGLE_FACTORS, (u_size * len(ANGLE_FACTORS)).astype(int))
        log_uniform = np.exp(3.5 * u_size - 1.5 if is_wave else 5 * u_size - 3)
        weights = np.array([np.where(is_natural, natural, log_uniform), np.zeros(count)])
        if kind in (layout.ASIN, layout.ONE_PLUS):  # The argument must, or may, stay within 1.
            bounded = (0.5 + 0.49 * u_size) / np.abs(first).max(axis=1).clip(1e-100, 1e100)
            weights[0] = np.where((u_variant < 0.25) | (kind == layout.ASIN), bounded, weights[0])
        if kind in (layout.ONE_PLUS, layout.EXP, layout.EXP_MINUS_ONE):
            weights[0] *= np.where(u_sign < 0.5, -1, 1)
        both = np.array([exponents, 0 * exponents])
        if is_wave:  # Some get a phase, and some are of a sum or a difference of two angles.
            weights[1] = np.where(~is_natural & (u_variant < 0.5), math.pi * (u_sign - 0.5), 0)
            paired = is_natural & (u_variant < 0.35)
            both[1, paired] = other = np.roll(exponents, 1, axis=0)[paired]
            weights[1, paired] = np.exp(other @ self.centres) * np.sign(u_second_sign[paired] - 0.7)
            weights[0, paired] = np.exp(exponents[paired] @ self.centres)  # It has no angle factor.
            weights[1, (both[0] == both[1]).all(axis=1)] = 0
        inner = weights[0, :, None] * first
        inner += weights[1, :, None] * self.evaluate(both[1]).values if is_wave else 0
        values = FUNCTIONS[kind](inner)
        return Factors(kind, both, weights, values, np.log(np.abs(values) + 1e-30))


def sparse_sum(
    laws: PowerLaws, target: np.ndarray, weights: np.ndarray, max_terms: int
) -> Expression | None:
    """Return the sum of at most `max_terms` of these power laws that fits `target` best.

    It uses backward elimination, since forward selection often goes astray, and a BIC in which a
    term costs twice as much as usual. `target` and `weights` are (rows,). The result is None if any
    power law is not finite, or is zero on every row.
    """
    columns, y = laws.values * weights, target * weights
    norms, rows = np.linalg.norm(columns, axis=1), len(target)
    if not (np.isfinite(norms).all() and norms.all() and np.isfinite(y).all()):
        return None
    columns = columns / norms[:, None]
    covariance = np.linalg.inv(columns @ columns.T + 1e-13 * np.eye(len(columns)))
    values = covariance @ (columns @ y)
    values += covariance @ (columns @ (y - values @ columns))  # This refines the last digits.
    rss = float(np.sum((y - values @ columns) ** 2) + 1e-16 * (y @ y))
    kept, best_bic, best = np.ones(len(values), bool), math.inf, values
    for size in range(len(values), 0, -1):
        bic = rows * math.log(rss) + 2 * size * math.log(rows) if size <= max_terms else math.inf
        if bic < best_bic:
            best_bic, best = bic, values * kept
        increases = np.where(kept, values**2 / covariance.diagonal().clip(1e-300), np.inf)
        pivot = covariance[weakest := increases.argmin()]
        values = values - pivot * values[weakest] / pivot[weakest]
        covariance = covariance - np.outer(pivot, pivot) / pivot[weakest]
        kept[weakest], rss = False, rss + increases[weakest]
    terms = [expressions.term(best[i] / norms[i], laws.exponents[i]) for i in np.flatnonzero(best)]
    return expressions.join(terms) if terms and best_bic < math.inf else None
