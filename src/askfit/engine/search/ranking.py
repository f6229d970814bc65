"""One whole search: from each origin of X, on a sample of the rows and then on more of them."""

import math
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.search.loop import CONSTANT_PENALTIES, Search
from askfit.engine.search.proposals.basics import basic_forms
from askfit.engine.search.proposals.proposer import Proposer
from askfit.engine.search.proposals.ratios import promising_ratios
from askfit.engine.search.proposals.shapes import corners_and_knees, overlapping_peaks
from askfit.engine.search.proposals.source import Source
from askfit.engine.search.scaling import Scaling, origins_to_try
from askfit.engine.search.scoring import Candidate, Scorer, best_of_each_size, shortest_first
from askfit.errors import InputError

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
