"""The univariate search: proposed forms are fitted, and the best are improved by local search.

`UnivariateSearcher` is the entry point. It sets the budget, and runs one `FormSearch` for each
origin of x. A `FormSearch` alternates between two steps: it fits the likeliest proposal that is
waiting, or it fits the neighbours of a good candidate.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count, islice

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.expr.program import evaluate
from askfit.search.interface import (
    LARGER_SAMPLES,
    NO_FIT_MESSAGE,
    Ranking,
    Scaling,
    SearchConfig,
    best_of_each_size,
    origins_to_try,
    shortest_first,
)
from askfit.search.univariate import neighbours, proposals
from askfit.search.univariate.forms import (
    Form,
    form_key,
    kinds_using,
    normal_form,
    read_form,
    to_tree,
)
from askfit.search.univariate.initial_guesses import InitialGuesses, strongest_frequencies
from askfit.search.univariate.proposals import IMMEDIATE, Source
from askfit.search.univariate.proposer import Proposer
from askfit.search.univariate.scoring import FormCandidate, Scorer
from askfit.seeds import random_stream

BUDGET = 0.9e9  # It is in nominal nanoseconds, at an effort of 1 and with USUAL_ROWS rows.
USUAL_ROWS, FEW_ROWS = 30, 16  # The budget grows above the first, and shrinks below the second.
STEP_COST = 60_000  # Building a neighbour costs this much of it, and so does each turn of a loop.
PROPOSAL_FRACTION = 0.55  # Proposals get this fraction of the budget, and local search the rest.
OPENING_FRACTION = 0.2  # This fraction goes to proposals before local search begins.
AFTER_PERFECT_FRACTION = 0.02  # After a perfect fit, this fraction goes to finding a shorter one.
# A search may end early if its best fit leaves only noise. It goes on after the last gain of
# PROGRESS_NATS for this fraction of the budget for each constant, since a long form may hide a
# shorter one. It never spends less than MIN_SPENT, which gives the bands their alternatives.
NOISY_FRACTION_PER_CONSTANT, PROGRESS_NATS, MIN_SPENT = 0.1, 1.0, 0.25 * BUDGET
# Residuals count as noise if there are so many, if they lie between these fractions of y's spread,
# and if their autocorrelation is at most this. Larger ones may hide a fast wave.
MIN_NOISY_ROWS, MIN_NOISE, MAX_NOISE, MAX_AUTOCORRELATION = 24, 2e-3, 0.2, 0.25

GUESSES, TRIAL_FITS = 48, 4  # A proposal gets so many guesses, of which the best few are fitted.
NEIGHBOUR_GUESSES, NEIGHBOUR_TRIAL_FITS = 24, 3
MAX_VISITS = 3  # One form is fitted as a neighbour at most this often.
RETRY_POWER = 1.5  # A proposal's priority for another try falls as this power of its tries.
# When a parent is chosen, each constant costs these extra nats in turn. Without them, a search of
# clean data would only refine ever longer approximations.
SIZE_PENALTIES = (0.0, 6.0, 2.0, 15.0)
REVISIT_NATS = 3  # A parent is expanded again once its fit has improved by this much.
PERIODOGRAM_ROWS = 1000  # The periodogram holds a number for each row and frequency.
SMOOTHED_LOG_RSS = 30  # Within this factor of the best RSS at its size, a log is also smoothed.
LATER_SOURCES = (proposals.corners_and_knees, proposals.overlapping_peaks)
MAX_REFITTED = 24  # So many of the best candidates are carried over to other rows or weights.

# If so many constants fit unrounded data to so small a fraction of y's spread, but not perfectly,
# they only approximate a law. The search then goes on for EXTRA_BUDGETS times its budget, and as
# long again with larger moves, under stronger penalties and with so many library forms a turn.
APPROXIMATION_CONSTANTS, APPROXIMATION_RESIDUAL, EXTRA_BUDGETS = 8, 1e-2, 4
STRONG_SIZE_PENALTIES, KEYS_PER_TURN = (10.0, 25.0, 4.0, 16.0), 40

Queue = list[tuple[float, int, str]]  # A heap holds (surprisal, number of the next try, key).
FormRanking = Ranking[FormCandidate]


def usual_sources(library: Source) -> list[Source]:
    """Return the default sources of proposals, given the one that proposes the library."""
    return [proposals.basic_forms, proposals.rational_functions, library]


@dataclass(frozen=True)
class UnivariateSearcher:
    """The search in one variable, with the methods that error-model selection calls."""

    config: SearchConfig
    ends: np.ndarray  # (2, 1) the whole table's extremes, so that its samples share x's units
    proposer: Proposer
    sources: Sequence[Source] | None = None  # If given, these replace `usual_sources`.

    def search(
        self, data: Dataset, share: float = 1, earlier: FormRanking | None = None
    ) -> FormRanking:
        """Search with this fraction of the budget, beginning with any `earlier` candidates.

        `data` needs two distinct x, and should have a few hundred rows at most.
        """
        sources = self.sources
        if sources is None:
            sources = usual_sources(self.proposer.likeliest_forms)
        all_origins = origins_to_try(self.ends)
        candidates: list[FormCandidate] = []
        budget = share * self._budget(len(data)) / math.sqrt(len(all_origins))
        for origins in all_origins:
            search = self._new_search(data, origins)
            search.refit(_most_promising(earlier.candidates if earlier else [], origins))
            search.run(sources, budget, later_sources=LATER_SOURCES if sources else ())
            if sources and not origins.any() and search.only_approximates():
                search.run(sources, (1 + EXTRA_BUDGETS) * budget)
                search.run_with_larger_moves(sources, EXTRA_BUDGETS * budget)
            candidates += search.candidates.values()
        if not candidates:
            raise InputError(NO_FIT_MESSAGE)
        return Ranking(shortest_first(candidates))

    def refit(self, earlier: FormRanking, data: Dataset) -> FormRanking | None:
        """Refit the most promising candidates to `data`, and try to simplify the best of them.

        Each starts from its current constants. The result is None if no fit is finite.
        """
        origins = earlier.best.scaling.origins
        search = self._new_search(data, origins)
        search.refit([earlier.best])
        if not search.has_perfect_fit:
            search.refit(_most_promising(earlier.candidates, origins)[1:])
        search.simplify_best()
        return Ranking(shortest_first(search.candidates.values())) if search.candidates else None

    def extend(self, earlier: FormRanking, data: Dataset) -> FormRanking:
        """Refit the best candidates to ever larger samples, with a short local search on each."""
        n_origins, candidates = len(origins_to_try(self.ends)), []
        budget = self._budget(len(earlier.best.data)) / math.sqrt(n_origins) / 2
        used_origins = {c.scaling.origins.tobytes(): c.scaling.origins for c in earlier.candidates}
        for origins in used_origins.values():
            ranked = earlier.candidates
            for size in sorted({min(size, len(data)) for size in LARGER_SAMPLES}):
                search = self._new_search(data.thinned(size), origins)
                search.refit(_most_promising(ranked, origins, n_small=0))
                for penalty in SIZE_PENALTIES:
                    if search.scorer.spent < budget and not search.has_perfect_fit:
                        search.local_search_step(penalty, budget)
                search.simplify_best()
                ranked = shortest_first(search.candidates.values())
            candidates += ranked
        return Ranking(shortest_first(candidates)) if candidates else earlier

    def nats(self, ranking: FormRanking) -> float:
        """Return the best candidate's description length, with y in the user's units."""
        best = ranking.best
        return best.description_length + len(best.data) * math.log(best.scaling.y_unit)

    def at(self, ranking: FormRanking, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best candidate's values, (rows,), and its Jacobian, (rows, constants)."""
        return ranking.best.at(X)

    def _new_search(self, data: Dataset, origins: np.ndarray) -> "FormSearch":
        scaling = Scaling.of(data, origins, self.ends)
        return FormSearch(Scorer(data, scaling, self.proposer.log_prior), self.config)

    def _budget(self, rows: int) -> float:
        """Scale the budget: more rows make each fit costlier, and very few support few forms."""
        size = math.sqrt(max(rows / USUAL_ROWS, 1)) * min(rows / FEW_ROWS, 1) ** 2
        return self.config.effort * BUDGET * size


def _most_promising(
    ranked: list[FormCandidate], origins: np.ndarray, n_small: int = MAX_REFITTED
) -> list[FormCandidate]:
    """Among those with these origins, pick the best, the best of each size and the best small."""
    eligible = [
        c for c in ranked if c.scaling.origins is origins or (c.scaling.origins == origins).all()
    ]
    small = sorted(eligible, key=FormCandidate.penalised_length)[:n_small]
    chosen = [*eligible[:MAX_REFITTED], *best_of_each_size(eligible), *small]
    return list({candidate.key: candidate for candidate in chosen}.values())


@lru_cache(maxsize=1)
def _is_noise(candidate: FormCandidate) -> bool:
    """Tell whether the residuals look like independent errors of measurement, and not a misfit."""
    data = candidate.data
    residuals = data.y - evaluate(to_tree(candidate.initial_form), data.X, candidate.constants)
    if not MIN_NOISE < residuals.std() / data.noise.y_spread < MAX_NOISE:
        return False
    residuals = residuals * data.noise.weights
    return bool(residuals[1:] @ residuals[:-1] <= MAX_AUTOCORRELATION * (residuals @ residuals))


class FormSearch:
    """The state of one search, on one set of rows under one scaling."""

    def __init__(self, scorer: Scorer, config: SearchConfig) -> None:
        self.scorer, self.config = scorer, config
        self.candidates: dict[str, FormCandidate] = {}  # This maps a key to its form's best fit.
        self.best: FormCandidate | None = None
        self.has_perfect_fit = False  # It counts only if two degrees of freedom remain.
        self._progress_at, self._progress_length = 0.0, math.inf  # These mark the last real gain.
        self._banned_calls = [f"{kind}(" for kind in kinds_using(config.banned)]
        self._visits: Counter[str] = Counter()
        self._best_rss: dict[int, float] = {}  # It is indexed by the number of free constants.
        # This maps (key, whether it grew) to a form's description length when it was expanded.
        self._expanded_at: dict[tuple[str, bool], float] = {}
        self._expanded_far: set[str] = set()  # These keys have had their distant neighbours tried.

    @cached_property
    def _guesses(self) -> InitialGuesses:
        sample = self.scorer.data.thinned(PERIODOGRAM_ROWS)
        frequencies = strongest_frequencies(sample.x, sample.y)
        return InitialGuesses(sample.X, random_stream(self.config.seed, "search"), frequencies)

    def run(
        self, sources: Iterable[Source], budget: float, later_sources: Sequence[Source] = ()
    ) -> None:
        """Alternate proposals and local search, until the budget ends or little is left to find.

        The `later_sources` are called just before local search begins, which easy data never reach.
        """
        scorer, queue = self.scorer, self._collect_proposals(sources)
        on_proposals, steps, limit = 0.0, 0, budget
        while scorer.spent < limit and not self._has_settled(budget):
            if self.has_perfect_fit:
                limit = min(limit, scorer.spent + AFTER_PERFECT_FRACTION * budget)
            before = scorer.spent
            self.config.report_progress(before / limit)
            if queue and on_proposals <= max(PROPOSAL_FRACTION * before, OPENING_FRACTION * budget):
                self._try_likeliest(queue)
                on_proposals += scorer.spent - before
            elif later_sources and not self.has_perfect_fit:
                queue = sorted([*queue, *self._collect_proposals(later_sources)])
                later_sources = ()
            else:
                self.local_search_step(SIZE_PENALTIES[steps % len(SIZE_PENALTIES)], limit)
                steps += 1
            scorer.spent += STEP_COST
        self.simplify_best()

    def _has_settled(self, budget: float) -> bool:
        """Tell whether the best fit leaves only noise, and has long gone unbeaten."""
        best, data = self.best, self.scorer.data
        if not best or len(data) < MIN_NOISY_ROWS:
            return False
        patience = NOISY_FRACTION_PER_CONSTANT * best.n_free * budget
        return self.scorer.spent > max(self._progress_at + patience, MIN_SPENT) and _is_noise(best)

    def only_approximates(self) -> bool:
        """Tell whether the data look exact, and the best form is a long approximation to them."""
        best, data = self.best, self.scorer.data
        if not best or best.is_perfect or data.noise.step or data.noise.has_sigmas:
            return False
        is_close = best.rss < APPROXIMATION_RESIDUAL**2 * len(data)
        return is_close and best.n_free >= APPROXIMATION_CONSTANTS

    def run_with_larger_moves(self, sources: Sequence[Source], budget: float) -> None:
        """Spend a further budget on costlier moves, mostly from forms with few constants.

        Each turn tries some library forms plus polynomials, and one parent's distant neighbours.
        """
        scorer, start = self.scorer, self.scorer.spent
        proposed = [(p.surprisal, p.key) for source in sources for p in source(scorer.data)]
        keys = iter([key for surprisal, key in sorted(proposed) if surprisal > IMMEDIATE])
        for turn in count():
            if self.has_perfect_fit or scorer.spent > start + budget:
                break
            self.config.report_progress((scorer.spent - start) / budget)
            for key in islice(keys, KEYS_PER_TURN):
                for form in neighbours.plus_polynomials(read_form(key)):
                    self._try_neighbour(form)
            penalty = STRONG_SIZE_PENALTIES[turn % len(STRONG_SIZE_PENALTIES)]
            if parents := [c for c in self.candidates.values() if c.key not in self._expanded_far]:
                parent = min(parents, key=lambda c: c.penalised_length(penalty))
                self._expanded_far.add(parent.key)
                self._expand(parent, grow=False)
                for form in neighbours.distant(parent.form):
                    self._try_neighbour(form)
            self.local_search_step(penalty, start + budget)
            scorer.spent += STEP_COST
        self.simplify_best()

    def local_search_step(self, size_penalty: float, limit: float) -> None:
        """Try the neighbours of the best candidate that is due to be expanded.

        Each constant counts `size_penalty` nats against a parent. Larger neighbours are tried only
        until the total spent reaches `limit`.
        """
        if parents := [c for c in self.candidates.values() if self._is_due(c, grow=True)]:
            parent = min(parents, key=lambda c: c.penalised_length(size_penalty))
            self._expand(parent, grow=False)
            self._redraw_each_term(parent)
            self._expand(parent, grow=True, limit=limit)

    def simplify_best(self) -> None:
        """Move to simpler neighbours for as long as that shortens the description."""
        while self.best and self._is_due(self.best, grow=False):
            self._expand(self.best, grow=False)

    def refit(self, candidates: Iterable[FormCandidate]) -> None:
        """Refit candidates that were found on other rows or weights, with the same origins."""
        for earlier in candidates:
            self._try(earlier.initial_form, earlier.key, earlier.constants[None], trial_fits=1)

    def _collect_proposals(self, sources: Iterable[Source]) -> Queue:
        """Try the IMMEDIATE proposals, and return a queue of the others."""
        queue: Queue = []
        for source in sources:
            is_unsolved = not self.has_perfect_fit
            for key, surprisal, guesses in source(self.scorer.data):
                if self._is_banned(key):
                    continue
                if surprisal > IMMEDIATE:
                    queue.append((surprisal, 1, key))
                elif is_unsolved and len(guesses):
                    form, rows = proposals.read_with_guesses(key, guesses)
                    self._try(form, key, rows, TRIAL_FITS)
                elif is_unsolved:
                    self._try_from_random_guesses(read_form(key))
        return sorted(queue, key=lambda entry: entry[0])

    def _try_likeliest(self, queue: Queue) -> None:
        """Fit the first form in the queue, and queue it again if other guesses may do better."""
        surprisal, tries, key = heapq.heappop(queue)
        fitted = self._try_from_random_guesses(read_form(key))
        if fitted and "log" in key:
            best_rss = min(rss for n_free, rss in self._best_rss.items() if n_free <= fitted.n_free)
            if fitted.rss < SMOOTHED_LOG_RSS * best_rss:
                self._try_neighbour(neighbours.with_smoothed_logs(fitted.form))
        if "(C" in key or "pow" in key:  # The form is nonlinear in some constant.
            heapq.heappush(queue, (surprisal + RETRY_POWER * math.log1p(1 / tries), tries + 1, key))

    def _is_banned(self, key: str) -> bool:
        return bool(self._banned_calls) and any(call in key for call in self._banned_calls)

    def _is_due(self, candidate: FormCandidate, grow: bool) -> bool:
        """Tell whether the candidate has not been expanded, or has improved much since it was."""
        previous = self._expanded_at.get((candidate.key, grow), math.inf)
        return candidate.description_length < previous - REVISIT_NATS

    def _expand(self, parent: FormCandidate, grow: bool, limit: float = math.inf) -> None:
        """Try the parent's larger neighbours if `grow` is set, and otherwise its simpler ones."""
        if not self._is_due(parent, grow):
            return
        self._expanded_at[parent.key, grow] = parent.description_length
        for neighbour in (neighbours.larger if grow else neighbours.simpler)(parent.form):
            if self.scorer.spent > limit or (grow and self.has_perfect_fit):
                break
            self._try_neighbour(neighbour)

    def _try_from_random_guesses(self, form: Form) -> FormCandidate | None:
        guesses = np.concatenate([self._guesses.draw(term, GUESSES) for term in form], axis=1)
        return self._try(form, form_key(form), guesses, TRIAL_FITS)

    def _try_neighbour(self, form: Form) -> None:
        """Fit a form from the values that it carries, with random guesses for the unknown ones."""
        self.scorer.spent += STEP_COST
        key = form_key(form := normal_form(form))
        self._visits[key] += 1
        if self._visits[key] > MAX_VISITS or self._is_banned(key):
            return
        guesses, first = np.array([[value for term in form for value in term.values]]), 0
        for term in form:
            inner_values = term.values if term.weight is None else term.values[1:]
            if not math.isfinite(sum(inner_values)):  # An unknown outer weight needs no guess.
                if len(guesses) == 1:
                    guesses = guesses.repeat(NEIGHBOUR_GUESSES, axis=0)
                block = guesses[:, first : first + len(term.values)]
                np.copyto(block, self._guesses.draw(term, len(block)), where=~np.isfinite(block))
            first += len(term.values)
        self._try(form, key, guesses, NEIGHBOUR_TRIAL_FITS)

    def _redraw_each_term(self, parent: FormCandidate) -> None:
        """Guess one term's constants afresh and keep the rest, to move a misplaced peak or pole."""
        first = 0
        for term in parent.initial_form:
            drawn = self._guesses.draw(term, GUESSES)
            if drawn.shape[1] > 1:
                guesses = np.tile(self.candidates[parent.key].constants, (len(drawn), 1))
                guesses[:, first : first + drawn.shape[1]] = drawn
                self._try(parent.initial_form, parent.key, guesses, TRIAL_FITS)
            first += drawn.shape[1]

    def _try(
        self, form: Form, key: str, guesses: np.ndarray, trial_fits: int
    ) -> FormCandidate | None:
        """Fit and score a form, and record the result if it is that form's best so far."""
        max_constants = self.scorer.max_constants
        if self.best and self.has_perfect_fit:  # A further constant then costs more than it saves.
            max_constants = self.best.n_free
        if not (fitted := self.scorer.score(form, key, guesses, trial_fits, max_constants)):
            return None
        n_free, length = fitted.n_free, fitted.description_length
        self._best_rss[n_free] = min(fitted.rss, self._best_rss.get(n_free, math.inf))
        if key not in self.candidates or length < self.candidates[key].description_length:
            self.candidates[key] = fitted
        if self.best is None or length < self.best.description_length:
            self.best = fitted
            if length < self._progress_length - PROGRESS_NATS:
                self._progress_at, self._progress_length = self.scorer.spent, length
            self.has_perfect_fit = fitted.is_perfect and len(fitted.data) - n_free >= 2
        return fitted
