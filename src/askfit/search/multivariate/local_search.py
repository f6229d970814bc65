"""One stochastic local search over expressions, under one objective.

It keeps a pool of the best few expressions of each size. Each step picks a parent from the pool,
applies a random move from `moves.py`, fits the result, and keeps it if it is among the best of its
size. The search ends at an exact fit, or when many moves in a row have brought no progress.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from operator import attrgetter

import numpy as np

from askfit.search.multivariate import expressions, moves
from askfit.search.multivariate.compiled import fitting
from askfit.search.multivariate.compiled.layout import LOG_LOSS, TERM, Objective
from askfit.search.multivariate.dictionary import Dictionary, PowerLaws
from askfit.search.multivariate.expressions import Expression
from askfit.search.multivariate.moves import Grower, Linearization

MAX_TERMS, MAX_NODES = 14, 21
KEPT_PER_SIZE = 6
# Expressions of one size whose RSS agree to this fraction are taken to be duplicates. A duplicate
# replaces the earlier one only if it is shorter by this many nats.
DUPLICATE_RSS, DUPLICATE_NATS = 2e-3, 0.3
PROGRESS_NATS = 2.0  # A move counts as progress if it shortens the best description by this much.
EXACT_MSE = 1e-20  # A fit is exact if its mean squared residual is below this.
PARENT_TEMPERATURE = 4  # A parent is chosen e times less often for so many more nats.
MOVE_COST = 70_000  # Python's part of a move costs this much of the budget.
RELAXED_FRACTION = 0.6  # After this fraction of the moves, all exponents are relaxed at once.
MUTATION_RSS = 4  # The fit of a mutation is given up only beyond this multiple of its parent's RSS.
# Each move is chosen in proportion to its number.
GROWTH_MOVES = {Grower.add_term: 0.28, Grower.add_correction: 0.17, Grower.add_factor: 0.25}
GROWTH_MOVES |= {Grower.add_series: 0.06}
MUTATIONS = {moves.drop_part: 0.1, moves.change_factor: 0.05, moves.change_term: 0.06}
MUTATIONS |= {moves.factor_out: 0.03, moves.power_to_exponential: 0.04}
_MOVES: list[Callable[..., Expression | None]] = [*GROWTH_MOVES, *MUTATIONS]
_CUMULATIVE_WEIGHTS = [*accumulate([*GROWTH_MOVES.values(), *MUTATIONS.values()])]
_BY_LENGTH = attrgetter("description_length")


@dataclass(eq=False)
class Member:
    """A fitted expression in the pool."""

    expression: Expression
    description_length: float  # This is the rough one that `refine` computes.
    rss: float
    visits: int = 0  # It has been a parent this often.
    # These are computed when first needed, with relaxed exponents (True) or without (False).
    linearizations: dict[bool, Linearization] = field(default_factory=dict)


class LocalSearch:
    """The pool of one local search, and the budget that it has spent.

    Expressions are ranked as if there were only `effective_rows` rows. If all the rows counted,
    ever longer approximations would crowd out the short expressions that lead to the true law.
    """

    def __init__(
        self,
        objective: Objective,
        dictionary: Dictionary,
        effective_rows: float,
        rng: random.Random,
        max_terms: int = MAX_TERMS,
    ) -> None:
        self.objective, self.effective_rows, self.rng = objective, effective_rows, rng
        self.grower = Grower(dictionary, rng, objective.loss)
        self.pool: dict[int, list[Member]] = {}  # It is indexed by the number of terms.
        self.spent, self.is_exact = 0.0, False
        self._n_moves, self._last_progress, self._shortest = 0, 0, math.inf
        self._max_terms = min(max_terms, max(len(objective.target) // 3, 2))

    def ranked(self) -> list[Member]:
        """Return the whole pool, with the shortest description first."""
        return sorted((m for members in self.pool.values() for m in members), key=_BY_LENGTH)

    def add(self, expression: Expression, step: int, to_beat: float = math.inf) -> Member | None:
        """Fit the expression in place, and keep it if it is among the best of its size.

        `step` and `to_beat` are those of `refine`. The result is None if the expression is too
        large, or if its fit failed or was given up.
        """
        size = expressions.count_terms(expression)
        if size > self._max_terms or len(expression) > min(MAX_NODES, 2 * self._max_terms):
            return None
        # At random, the rows count for still less in the rounding, which makes it bolder.
        rounding_rows = self.effective_rows * (0.3 if self.rng.random() < 0.4 else 1)
        length, rss, cost = fitting.refine(
            expression, self.objective[:], step, to_beat, self.effective_rows, rounding_rows
        )
        self.spent += cost
        if not length < math.inf:
            return None
        new, members = Member(expression, length, rss), self.pool.setdefault(size, [])
        self.is_exact |= rss < EXACT_MSE * len(self.objective.target)
        if duplicates := [m for m in members if abs(m.rss - rss) < DUPLICATE_RSS * rss]:
            if length < duplicates[0].description_length - DUPLICATE_NATS:
                members[members.index(duplicates[0])] = new
        else:
            members[:] = sorted([*members, new], key=_BY_LENGTH)[:KEPT_PER_SIZE]
        if length < self._shortest - PROGRESS_NATS:
            self._last_progress = self._n_moves
        self._shortest = min(self._shortest, length)
        return new

    def add_fixed(self, expression: Expression) -> Member | None:
        """Add the expression without relaxing any exponent that is fixed."""
        return self.add(expression, fitting.DIRECT, to_beat=0)

    def add_by_forward_selection(self, laws: PowerLaws) -> None:
        """Add ever longer sums of these power laws, until three terms have each gained little."""
        member, weak_terms = self.add_fixed(expressions.term(1)), 0
        while member and weak_terms < 3 and not self.is_exact:
            linear = Linearization(member.expression, self.objective, relaxed=False)
            grown, previous_rss = self.grower.add_best_of(linear, laws), member.rss
            self.spent += linear.spent
            member = None if grown is None else self.add_fixed(grown)
            weak_terms += member is not None and member.rss > 0.8 * previous_rss

    def run(self, patience: float, budget: float) -> None:
        """Make moves until `patience` of them in a row bring no progress, or the budget ends.

        Even with progress, it makes at most six times `patience` moves.
        """
        while self.pool and not self.is_exact:
            if self._n_moves - self._last_progress > patience or self._n_moves > 6 * patience:
                return
            self._move(self._choose_parent())
            if self.spent > budget:
                return

    def _choose_parent(self) -> Member:
        """Draw a size limit, mostly a small one, and within it favour short, unvisited members."""
        rng, sizes = self.rng, self.pool.keys()
        limit = max(sizes) if rng.random() < 0.3 else 1 + int(rng.random() ** 2 * max(sizes))
        allowed = [m for size in sizes if size <= max(limit, min(sizes)) for m in self.pool[size]]
        shortest = min(map(_BY_LENGTH, allowed))
        weights = [
            math.exp((shortest - m.description_length) / PARENT_TEMPERATURE) / (1 + m.visits)
            for m in allowed
        ]
        return rng.choices(allowed, weights)[0]

    def _move(self, parent: Member) -> None:
        """Apply a random move to the parent, and add the result."""
        rng, objective = self.rng, self.objective
        (move,) = rng.choices(_MOVES, cum_weights=_CUMULATIVE_WEIGHTS)
        relaxed, grows = rng.random() < RELAXED_FRACTION, move in GROWTH_MOVES
        parent.visits += 1
        self._n_moves += 1
        self.spent += MOVE_COST
        if grows:
            if relaxed not in (cache := parent.linearizations):
                cache[relaxed] = Linearization(parent.expression, objective, relaxed)
            child = move(self.grower, linear := cache[relaxed])
            self.spent, linear.spent = self.spent + linear.spent, 0.0
        else:
            child = move(parent.expression, objective, rng)
        if child is None or not np.isfinite(child["value"]).all():
            return
        if not grows and not {*child["kind"]} <= {TERM, *self.grower.dictionary.kinds}:
            return  # The mutation has brought in a banned function.
        step = fitting.DIRECT
        if relaxed:
            step = fitting.WARM_UP if rng.random() < 0.3 else fitting.RELAXED
        if move is Grower.add_factor and objective.loss != LOG_LOSS and objective.negative_bits:
            step = fitting.FIX_SIGNS
        self.add(child, step, to_beat=parent.rss * (1 if grows else MUTATION_RSS))
