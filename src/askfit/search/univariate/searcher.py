"""The search's loop: fit the forms that are proposed, and climb to the best ones' neighbours.

One whole search: from each origin of X, on a sample of the rows and then on more of them.
"""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.search.scaling import Scaling, origins_to_try
from askfit.search.univariate import neighbours
from askfit.search.univariate.forms import Form, form_key, kinds_with, normal_form, read_form
from askfit.search.univariate.initial_guesses import InitialGuesses, strongest_frequencies
from askfit.search.univariate.proposals import (
    CERTAIN,
    Source,
    basic_forms,
    corners_and_knees,
    overlapping_peaks,
    promising_ratios,
    with_starts,
)
from askfit.search.univariate.proposer import Proposer
from askfit.search.univariate.scoring import Candidate, Scorer, best_of_each_size, shortest_first
from askfit.seeds import random_stream

DRAWS, SCOUTS = 48, 4  # the starts drawn at each try of a proposed form, and those that descend
NEIGHBOUR_DRAWS, NEIGHBOUR_SCOUTS = 24, 3
MAX_VISITS = 3  # to one form as a neighbour
RETRY_POWER = 1.5  # a form's claim on another try falls as this power of the tries made
PROPOSAL_SHARE = 0.55  # of the budget; climbing has the rest
OPENING_SHARE = 0.2  # goes to proposals before the first climb
AFTER_PERFECT = 0.02  # the share spent on looking for a shorter form that is perfect too
# Nats added for each constant when a parent is chosen, in turn. Without them, the search of clean
# data would only refine ever longer approximations.
CONSTANT_PENALTIES = (0.0, 6.0, 2.0, 15.0)
WORTH_ANOTHER_TURN = 3  # nats that a parent must have gained since its last
PERIODOGRAM_ROWS = 1000  # it holds a number for each row and frequency
NEIGHBOUR_COST = 60_000  # of writing one down, and of each turn of the loop, in the budget's units
NEARLY_BEST = 30  # within this factor of the least RSS at its size, a log is also tried rounded

SHORT_PENALTIES, KEYS_A_TURN = (10.0, 25.0, 4.0, 16.0), 40  # of `persist`

Report = Callable[[float], None]  # is told the share of the budget that is spent
Queue = list[tuple[float, int, str]]  # a heap of surprise, the number of its next try, and key


class Search:
    """The forms found so far on one scorer's data."""

    def __init__(self, scorer: Scorer, seed: int, banned: Set[str] = frozenset()) -> None:
        self.scorer, self._banned = scorer, [f"{kind}(" for kind in kinds_with(banned)]
        self.found: dict[str, Candidate] = {}  # the best fit of each form, by its key
        self.best: Candidate | None = None
        self.has_perfect_fit = False  # with two rows to spare
        self._visits: Counter[str] = Counter()
        self._least_rss: dict[int, float] = {}  # by the number of free constants
        self._expanded_at: dict[tuple[str, bool], float] = {}  # nats, by key and whether it grew
        self._leapt_from: set[str] = set()
        self._seed = seed

    @cached_property
    def _starts(self) -> InitialGuesses:
        few = self.scorer.data.thinned(PERIODOGRAM_ROWS)
        frequencies = strongest_frequencies(few.x, few.y)
        return InitialGuesses(few.X, random_stream(self._seed, "search"), frequencies)

    def run(
        self,
        sources: Iterable[Source],
        budget: float,
        later: Sequence[Source] = (),
        report: Report = lambda share: None,
    ) -> None:
        """Take turns between proposals and climbs, until the budget ends or a fit is perfect.

        The `later` sources are asked before the first climb, which easy data never reach.
        """
        scorer, queue = self.scorer, self._try_certain(sources)
        on_proposals, climbs, limit = 0.0, 0, budget
        while scorer.spent < limit:
            if self.has_perfect_fit:
                limit = min(limit, scorer.spent + AFTER_PERFECT * budget)
            report((before := scorer.spent) / limit)
            if queue and on_proposals <= max(PROPOSAL_SHARE * before, OPENING_SHARE * budget):
                self._try_likeliest(queue)
                on_proposals += scorer.spent - before
            elif later and not self.has_perfect_fit:
                queue, later = sorted([*queue, *self._try_certain(later)]), ()
            else:
                self.climb(CONSTANT_PENALTIES[climbs % len(CONSTANT_PENALTIES)], limit)
                climbs += 1
            scorer.spent += NEIGHBOUR_COST
        self.simplify_best()

    def persist(self, sources: Sequence[Source], budget: float, report: Report) -> None:
        """For clean data that the best form only approximates. It adds the moves that cost more.

        As in the search of several variables, the short forms get most of the turns.
        """
        scorer, start = self.scorer, self.scorer.spent
        waiting = [(p.surprise, p.key) for source in sources for p in source(scorer.data)]
        keys = iter([key for surprise, key in sorted(waiting) if surprise > CERTAIN])
        for turn in count():
            if self.has_perfect_fit or scorer.spent > start + budget:
                break
            report((scorer.spent - start) / budget)
            for key in islice(keys, KEYS_A_TURN):
                for form in neighbours.on_polynomials(read_form(key)):
                    self._try_from_own_values(form)
            penalty = SHORT_PENALTIES[turn % len(SHORT_PENALTIES)]
            if due := [c for c in self.found.values() if c.key not in self._leapt_from]:
                parent = min(due, key=lambda c: c.nats + penalty * c.n_free)
                self._leapt_from.add(parent.key)
                self._expand(parent, grow=False)
                for form in neighbours.farther(parent.form):
                    self._try_from_own_values(form)
            self.climb(penalty, start + budget)
            scorer.spent += NEIGHBOUR_COST
        self.simplify_best()

    def climb(self, constant_penalty: float, limit: float) -> None:
        """Try the neighbours of the best candidate that has not had its turn."""
        if waiting := [c for c in self.found.values() if self._is_due(c, grow=True)]:
            parent = min(waiting, key=lambda c: c.nats + constant_penalty * c.n_free)
            self._expand(parent, grow=False)
            self._redraw_each_term(parent)
            self._expand(parent, grow=True, limit=limit)

    def simplify_best(self) -> None:
        """Move to simpler neighbours for as long as that shortens the description."""
        while self.best and self._is_due(self.best, grow=False):
            self._expand(self.best, grow=False)

    def refit(self, candidates: Iterable[Candidate]) -> None:
        """Take over candidates that were found on other rows or weights, from the same origins."""
        for candidate in candidates:
            self._try(candidate.started_from, candidate.key, candidate.constants[None], scouts=1)

    def _try_certain(self, sources: Iterable[Source]) -> Queue:
        """Try the CERTAIN proposals, and queue the others for their turn."""
        queue: Queue = []
        for source in sources:
            needs_more = not self.has_perfect_fit
            for key, surprise, start in source(self.scorer.data):
                if self._is_banned(key):
                    continue
                if surprise > CERTAIN:
                    queue.append((surprise, 1, key))
                elif needs_more and len(start):
                    form, starts = with_starts(key, start)
                    self._try(form, key, starts, SCOUTS)
                elif needs_more:
                    self._try_from_draws(read_form(key))
        return sorted(queue, key=lambda waiting: waiting[0])

    def _try_likeliest(self, queue: Queue) -> None:
        surprise, tries, key = heapq.heappop(queue)
        fitted = self._try_from_draws(read_form(key))
        if fitted and "log" in key:
            least = min(rss for n_free, rss in self._least_rss.items() if n_free <= fitted.n_free)
            if fitted.rss < NEARLY_BEST * least:
                self._try_from_own_values(neighbours.rounded_logs(fitted.form))
        if "(C" in key or "pow" in key:  # it has inner constants, so other starts may do better
            heapq.heappush(queue, (surprise + RETRY_POWER * math.log1p(1 / tries), tries + 1, key))

    def _is_banned(self, key: str) -> bool:
        return bool(self._banned) and any(call in key for call in self._banned)

    def _is_due(self, candidate: Candidate, grow: bool) -> bool:
        last_turn = self._expanded_at.get((candidate.key, grow), math.inf)
        return candidate.nats < last_turn - WORTH_ANOTHER_TURN

    def _expand(self, parent: Candidate, grow: bool, limit: float = math.inf) -> None:
        if not self._is_due(parent, grow):
            return
        self._expanded_at[parent.key, grow] = parent.nats
        for neighbour in (neighbours.richer if grow else neighbours.simpler)(parent.form):
            if self.scorer.spent > limit or (grow and self.has_perfect_fit):
                break
            self._try_from_own_values(neighbour)

    def _try_from_draws(self, form: Form) -> Candidate | None:
        starts = np.concatenate([self._starts.draw(term, DRAWS) for term in form], axis=1)
        return self._try(form, form_key(form), starts, SCOUTS)

    def _try_from_own_values(self, form: Form) -> None:
        """Only the values that are unknown are drawn."""
        self.scorer.spent += NEIGHBOUR_COST
        key = form_key(form := normal_form(form))
        self._visits[key] += 1
        if self._visits[key] > MAX_VISITS or self._is_banned(key):
            return
        known = [term.values for term in form]
        starts, first = np.array([[value for some in known for value in some]]), 0
        for term, some in zip(form, known, strict=True):
            if not math.isfinite(sum(some[term.weight is not None :])):
                if len(starts) == 1:
                    starts = starts.repeat(NEIGHBOUR_DRAWS, axis=0)
                own = starts[:, first : first + len(some)]
                np.copyto(own, self._starts.draw(term, len(own)), where=~np.isfinite(own))
            first += len(some)
        self._try(form, key, starts, NEIGHBOUR_SCOUTS)

    def _redraw_each_term(self, parent: Candidate) -> None:
        """Draw one term's constants afresh and keep the rest, to mend a misplaced peak or pole."""
        first = 0
        for term in parent.started_from:
            drawn = self._starts.draw(term, DRAWS)
            if drawn.shape[1] > 1:
                starts = np.tile(self.found[parent.key].constants, (len(drawn), 1))
                starts[:, first : first + drawn.shape[1]] = drawn
                self._try(parent.started_from, parent.key, starts, SCOUTS)
            first += drawn.shape[1]

    def _try(self, form: Form, key: str, starts: np.ndarray, scouts: int) -> Candidate | None:
        # Against a perfect fit, each further constant costs more than any form could save.
        most = (
            self.best.n_free if self.best and self.has_perfect_fit else self.scorer.most_constants
        )
        if not (fitted := self.scorer.score(form, key, starts, scouts, most)):
            return None
        n_free = fitted.n_free
        self._least_rss[n_free] = min(fitted.rss, self._least_rss.get(n_free, math.inf))
        if key not in self.found or fitted.nats < self.found[key].nats:
            self.found[key] = fitted
        if self.best is None or fitted.nats < self.best.nats:
            self.best = fitted
            self.has_perfect_fit = fitted.is_perfect and len(fitted.data) - n_free >= 2
        return fitted


USUAL_ROWS, FEW_ROWS = 30, 16
BUDGET = 0.9e9  # at effort 1 and the usual rows, in the nominal nanoseconds of `Separable.cost`
LARGER_SAMPLES = (2000, 20_000)  # of a long table
REFITTED, SHORT_NATS = 24, 10  # candidates; and what each constant adds, to find the short ones
# So many constants that fit unrounded data so closely only approximate a law. It then goes on for
# so many times its budget, and as long again with farther moves.
NEAR_MISS_CONSTANTS, NEAR_MISS, PERSISTENCE = 8, 1e-2, 4
LATER_SOURCES = (corners_and_knees, overlapping_peaks)

Ranking = list[Candidate]


def usual_sources(library: Source) -> list[Source]:
    """The sources of forms that a search has unless it is given others."""
    return [basic_forms, promising_ratios, library]


@dataclass(frozen=True)
class Searcher:
    """The search, as `selection.py` drives it.

    It finds a ranking: every form that was tried, with its best constants, shortest description
    first. A form is a kind of formula, such as C*exp(C*x)+C. `effort` multiplies its budget.
    """

    ends: np.ndarray  # (2, variables): the table's extremes, so that all its parts share x's units
    proposer: Proposer
    sources: Sequence[Source] | None = None  # in place of `usual_sources`
    effort: float = 1.0
    seed: int = 0
    banned: Set[str] = frozenset()  # operators
    report: Callable[[float], None] = lambda share: None  # is told the share that is spent

    def search(self, data: Dataset, share: float = 1, earlier: Ranking | None = None) -> Ranking:
        """`data` needs two distinct x, and should have a few hundred rows at most."""
        sources = (
            usual_sources(self.proposer.likeliest_forms) if self.sources is None else self.sources
        )
        all_origins = origins_to_try(self.ends)
        found: Ranking = []
        budget = share * self._budget(len(data)) / math.sqrt(len(all_origins))
        for origins in all_origins:
            search = self._begin(data, origins)
            search.refit(_most_promising(earlier or [], origins))
            search.run(sources, budget, LATER_SOURCES if sources else (), self.report)
            if sources and not origins.any() and _is_near_miss(search):
                search.run(sources, (1 + PERSISTENCE) * budget, (), self.report)
                search.persist(sources, PERSISTENCE * budget, self.report)
            found += search.found.values()
        if not found:
            raise InputError("No formula can be fitted. Rescale x, y or the sigmas toward 1.")
        return shortest_first(found)

    def refit(self, earlier: Ranking, data: Dataset) -> Ranking | None:
        """The most promising candidates, and whatever is simpler than the best of them."""
        origins = earlier[0].scaling.origins
        search = self._begin(data, origins)
        search.refit(earlier[:1])
        if not search.has_perfect_fit:
            search.refit(_most_promising(earlier, origins)[1:])
        search.simplify_best()
        return shortest_first(search.found.values()) or None

    def extend(self, earlier: Ranking, data: Dataset) -> Ranking:
        """The best go on to each larger sample in turn, and climb a little further on each."""
        all_origins, found = origins_to_try(self.ends), []
        budget = self._budget(len(earlier[0].data)) / math.sqrt(len(all_origins)) / 2
        for origins in {c.scaling.origins.tobytes(): c.scaling.origins for c in earlier}.values():
            ranked = earlier
            for size in sorted({min(size, len(data)) for size in LARGER_SAMPLES}):
                search = self._begin(data.thinned(size), origins)
                search.refit(_most_promising(ranked, origins, short=0))
                for penalty in CONSTANT_PENALTIES:
                    if search.scorer.spent < budget and not search.has_perfect_fit:
                        search.climb(penalty, budget)
                search.simplify_best()
                ranked = shortest_first(search.found.values())
            found += ranked
        return shortest_first(found) or earlier

    def nats(self, found: Ranking) -> float:
        """The best one's, with y in the user's units."""
        return found[0].nats + len(found[0].data) * math.log(found[0].scaling.y_unit)

    def at(self, found: Ranking, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best one's values and slopes."""
        return found[0].at(X)

    def _begin(self, data: Dataset, origins: np.ndarray) -> Search:
        scaling = Scaling.of(data, origins, self.ends)
        return Search(Scorer(data, scaling, self.proposer.log_prior), self.seed, self.banned)

    def _budget(self, rows: int) -> float:
        """More rows make each fit dearer, and very few cannot support many forms."""
        size = math.sqrt(max(rows / USUAL_ROWS, 1)) * min(rows / FEW_ROWS, 1) ** 2
        return self.effort * BUDGET * size


def _is_near_miss(search: Search) -> bool:
    best, data = search.best, search.scorer.data
    if not best or best.is_perfect or data.noise.step or data.noise.has_sigmas:
        return False
    return best.n_free >= NEAR_MISS_CONSTANTS and best.rss < NEAR_MISS**2 * len(data)


def _most_promising(ranked: Ranking, origins: np.ndarray, short: int = REFITTED) -> Ranking:
    """Of those from these origins: the best, the best of each size, and the best short ones."""
    alike = [
        c for c in ranked if c.scaling.origins is origins or (c.scaling.origins == origins).all()
    ]
    by_size = sorted(alike, key=lambda c: c.nats + SHORT_NATS * c.n_free)[:short]
    chosen = [*alike[:REFITTED], *best_of_each_size(alike), *by_size]
    return list({candidate.key: candidate for candidate in chosen}.values())
