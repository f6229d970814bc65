"""One climb: from a few starts, move after move, until nothing better comes."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from askfit.search.multivariate import expressions as nests
from askfit.search.multivariate import moves as altering
from askfit.search.multivariate.compiled import fitting as refining
from askfit.search.multivariate.compiled.layout import LOG_LOSS, TERM, Goal
from askfit.search.multivariate.dictionary import Dictionary, Powers
from askfit.search.multivariate.expressions import Nest
from askfit.search.multivariate.moves import Grower, Outlook

MAX_TERMS, MAX_NODES = 14, 21
KEPT_OF_EACH_SIZE = 6
SAME_RSS = 2e-3  # nests of one size that agree so closely are taken for the same
PROGRESS_NATS = 2.0
EXACT = 1e-20  # of the mean square
MOVE_COST = 70_000  # Python's share of a move, in the budget's units
RELAXED_SHARE = 0.6
# Each move's share of the turns.
GROWING = {Grower.new_term: 0.28, Grower.new_correction: 0.17, Grower.new_factor: 0.25}
GROWING |= {Grower.new_series: 0.06}
ALTERING = {altering.drop_part: 0.1, altering.change_factor: 0.05}
ALTERING |= {altering.change_term: 0.06, altering.factor_out: 0.03}
ALTERING |= {altering.power_to_exponential: 0.04}
_MOVES: list[Callable[..., Nest | None]] = [*GROWING, *ALTERING]
_SHARES = [*accumulate([*GROWING.values(), *ALTERING.values()])]


@dataclass(eq=False)
class Member:
    """A nest in a climb's pool."""

    nest: Nest
    nats: float
    rss: float
    visits: int = 0
    outlooks: dict[bool, Outlook] = field(default_factory=dict)  # by whether they are relaxed


class Climb:
    """Keeps the best few nests of each size, and makes its moves from those.

    They are ranked as if there were only `evidence` rows. By all of them, ever longer
    approximations would crowd out the short nests that lead to the law.
    """

    def __init__(
        self,
        goal: Goal,
        dictionary: Dictionary,
        evidence: float,
        rng: random.Random,
        most_terms: int = MAX_TERMS,
    ) -> None:
        self.goal, self.evidence, self.rng = goal, evidence, rng
        self.grower = Grower(dictionary, rng, goal.loss)
        self.pool: dict[int, list[Member]] = {}  # by the number of terms
        self.spent, self.moves, self.least_nats = 0.0, 0, math.inf
        self.is_exact = False
        self._last_progress, self._most_terms = 0, min(most_terms, max(len(goal.target) // 3, 2))

    def best(self) -> list[Member]:
        """The whole pool, shortest description first."""
        return sorted((m for members in self.pool.values() for m in members), key=_nats)

    def offer(self, nest: Nest, step: int, to_beat: float = math.inf) -> Member | None:
        """Refine it from this step on, and keep it if it is among the best of its size."""
        size = nests.count_terms(nest)
        if size > self._most_terms or len(nest) > min(MAX_NODES, 2 * self._most_terms):
            return None
        snapping = self.evidence * (0.3 if self.rng.random() < 0.4 else 1)
        nats, rss, cost = refining.refine(
            nest, self.goal[:], step, to_beat, self.evidence, snapping
        )
        self.spent += cost
        if not nats < math.inf:
            return None
        new, members = Member(nest, nats, rss), self.pool.setdefault(size, [])
        self.is_exact |= rss < EXACT * len(self.goal.target)
        if twins := [member for member in members if abs(member.rss - rss) < SAME_RSS * rss]:
            if nats < twins[0].nats - 0.3:
                members[members.index(twins[0])] = new
        else:
            members[:] = sorted([*members, new], key=_nats)[:KEPT_OF_EACH_SIZE]
        if nats < self.least_nats - PROGRESS_NATS:
            self._last_progress = self.moves
        self.least_nats = min(self.least_nats, nats)
        return new

    def add_greedily(self, powers: Powers) -> None:
        """Start from sums of these power laws, adding the best one at a time."""
        member, idle = self.offer(nests.term(1), refining.AS_IT_IS, 0), 0
        while member and idle < 3 and not self.is_exact:
            grown = self.grower.best_of(view := Outlook(member.nest, self.goal, False), powers)
            self.spent, before = self.spent + view.spent, member.rss
            member = None if grown is None else self.offer(grown, refining.AS_IT_IS, 0)
            idle += member is not None and member.rss > 0.8 * before

    def moving(self, patience: float) -> Iterator[None]:
        """Make a move at each turn, until so many have brought no progress."""
        while self.pool and not self.is_exact:
            if self.moves - self._last_progress > patience or self.moves > 6 * patience:
                return
            self._move(self._parent())
            yield

    def _parent(self) -> Member:
        """Mostly of a small size. Within that, a short one that has had few turns, by chance."""
        rng, sizes = self.rng, self.pool.keys()
        most = max(sizes) if rng.random() < 0.3 else 1 + int(rng.random() ** 2 * max(sizes))
        allowed = [m for size in sizes if size <= max(most, min(sizes)) for m in self.pool[size]]
        shortest = min([member.nats for member in allowed])
        chances = [math.exp((shortest - m.nats) / 4) / (1 + m.visits) for m in allowed]
        return rng.choices(allowed, chances)[0]

    def _move(self, parent: Member) -> None:
        rng, goal = self.rng, self.goal
        (move,), relaxed = rng.choices(_MOVES, cum_weights=_SHARES), rng.random() < RELAXED_SHARE
        parent.visits, self.moves = parent.visits + 1, self.moves + 1
        self.spent += MOVE_COST
        if move in GROWING:
            if relaxed not in parent.outlooks:
                parent.outlooks[relaxed] = Outlook(parent.nest, goal, relaxed)
            nest = move(self.grower, view := parent.outlooks[relaxed])
            self.spent, view.spent = self.spent + view.spent, 0.0
        else:
            nest = move(parent.nest, goal, rng)
        if nest is None or not np.isfinite(nest["value"]).all():
            return
        if move in ALTERING and not {*nest["kind"]} <= {
            TERM,
            *self.grower.dictionary.kinds,
        }:
            return
        step = refining.AS_IT_IS
        if relaxed:
            step = refining.WARM_UP if rng.random() < 0.3 else refining.RELAXED
        if move is Grower.new_factor and goal.loss != LOG_LOSS and goal.signed:
            step = refining.MEND_SIGNS
        self.offer(nest, step, parent.rss * (1 if move in GROWING else 4))


def _nats(member: Member) -> float:
    return member.nats
