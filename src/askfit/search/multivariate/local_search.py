"""One local search, as Python sees it: its first expressions, its run and its results.

The moves and the loop are compiled (see `compiled/pool.py`). They need no Python, so several
searches can run on threads at once.
"""

import math
from typing import Self

import numpy as np

from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import fitting, pool
from askfit.search.multivariate.compiled.edits import Expression, copy, count_terms
from askfit.search.multivariate.compiled.layout import NODE, Objective
from askfit.search.multivariate.compiled.pool import KEPT_PER_SIZE, MAX_NODES, MAX_TERMS, Pool
from askfit.search.multivariate.dictionary import Dictionary, PowerLaws, forward_selection

ADDITION_COST = 80_000  # Python's part of adding an expression costs this much of the budget.
# Forward selection ends after so many terms have each left more than this fraction of the RSS.
MAX_WEAK_TERMS, WEAK_RSS_FRACTION = 3, 0.8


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
        seed: int,
        max_terms: int = MAX_TERMS,
    ) -> None:
        self.objective, self._ingredients = objective, dictionary.ingredients
        self._rng, slots = np.random.default_rng(seed), MAX_TERMS * KEPT_PER_SIZE
        nodes, members = np.zeros((slots, MAX_NODES), NODE), np.zeros(slots, pool.MEMBER)
        self._pool = Pool(nodes, members, np.zeros(1, pool.STATE))
        self._state = state = self._pool.state[0]
        members["length"] = state["shortest"] = math.inf
        state["max_terms"] = min(max_terms, max(len(objective.target) // 3, 2))
        state["effective_rows"] = effective_rows

    @property
    def spent(self) -> float:
        """Return the budget that has been spent so far."""
        return float(self._state["spent"])

    def charge(self, cost: float) -> None:
        """Count work that was done elsewhere for this search."""
        self._state["spent"] += cost

    def ranked(self, count: int) -> list[Expression]:
        """Return up to so many of the pool's expressions, with the shortest description first."""
        members = self._pool.members
        slots = np.argsort(members["length"], kind="stable")[:count]
        return [self._pool.expressions[s, :n] for s in slots if (n := members["nodes"][s])]

    def add(self, expression: Expression, step: int, to_beat: float = math.inf) -> None:
        """Fit a copy of the expression, and keep it if it is among the best of its size.

        `step` and `to_beat` are those of `refine`.
        """
        self.charge(ADDITION_COST)
        if pool.has_room_for(expression, self._state["max_terms"]):
            expression, rows = copy(expression), float(self._state["effective_rows"])
            rounding_rows = pool.rounding_rows(rows, self._rng)
            fitted = fitting.refine(
                expression, self.objective[:], step, to_beat, rows, rounding_rows
            )
            pool.keep(self._pool[:], expression, fitted, len(self.objective.target))

    def add_fixed(self, expression: Expression) -> None:
        """Add the expression without relaxing any exponent that is fixed."""
        self.add(expression, fitting.DIRECT, to_beat=0.0)

    def add_by_forward_selection(self, laws: PowerLaws) -> None:
        """Add ever longer sums of these power laws, of which the first is the constant."""
        objective, previous_rss, weak_terms = self.objective, math.inf, 0
        columns, y = laws.values * objective.weights, objective.target * objective.weights
        norms = np.linalg.norm(columns, axis=1)
        usable = np.flatnonzero((norms > 0) & (norms < math.inf))
        columns, norms = columns[usable] / norms[usable, None], norms[usable]
        if not len(usable) or not np.isfinite(y).all():
            return
        chosen = forward_selection(columns, y, [0], int(self._state["max_terms"]))
        for size in range(1, len(chosen) + 1):
            weights = np.linalg.lstsq(columns[subset := chosen[:size]].T, y)[0]
            terms = map(expressions.term, weights / norms[subset], laws.exponents[usable[subset]])
            self.add_fixed(expressions.join(terms))
            self.charge(ADDITION_COST + columns.size)
            rss = float(np.sum((y - weights @ columns[subset]) ** 2))
            weak_terms, previous_rss = weak_terms + (rss > WEAK_RSS_FRACTION * previous_rss), rss
            if weak_terms == MAX_WEAK_TERMS or self._state["is_exact"]:
                return

    def aim_below_exact_fit(self) -> None:
        """If the pool has an exact fit, drop all that is larger, and seek a shorter one."""
        if self._state["is_exact"]:
            larger = self._pool.members[count_terms(self.ranked(1)[0]) * KEPT_PER_SIZE :]
            larger["nodes"], larger["length"], self._state["is_exact"] = 0, math.inf, False

    def limit(self, budget: float, patience: float) -> Self:
        """Let it spend this much, and make so many moves in a row without progress.

        Another thread may call this during a run, to stop it.
        """
        self._state["budget"], self._state["patience"] = budget, patience
        return self

    def run(self) -> None:
        """Make moves until a fit is exact, or until a limit is reached."""
        pool.run(self._pool[:], self.objective[:], self._ingredients[:], self._rng)
