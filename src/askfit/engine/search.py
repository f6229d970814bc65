"""Fit the forms that the network expects, and climb from the best to their neighbours."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from askfit.engine import moves
from askfit.engine.forms import Form, key, normal, values
from askfit.engine.frame import Candidate, Frame
from askfit.engine.notation import read_form
from askfit.engine.ratios import promising_ratios
from askfit.engine.starts import Starts, strongest_frequencies
from askfit.seeds import random_stream

ALWAYS = ["C", "C*x", "C*x+C", "C*x**2+C*x+C", "C*pow(x)", "C*exp(C*x)", "C*exp(C*x)+C"]
DRAWS, DESCENTS = 48, 4  # at each try of a proposed form
NEIGHBOUR_DRAWS, NEIGHBOUR_DESCENTS = 24, 3
RETRY_POWER = 1.5  # a form's claim on another try falls as this power of the tries made
PROPOSAL_SHARE = 0.55  # of the budget; local search has the rest
OPENING_SHARE = 0.2  # goes to proposals before the first climb
AFTER_PERFECT = 0.02  # the share spent on looking for a shorter form that is perfect too
# Nats added for each constant when a parent is chosen, in turn. Without them, the search of clean
# data would only refine ever longer approximations.
THRIFT = (0.0, 6.0, 2.0, 15.0)
PERIODOGRAM_POINTS = 1000  # it holds a number for each point and frequency
MOST_PROPOSALS = 4000
NEIGHBOUR_COST = 60_000  # of writing one down, as in `Separable`


class Search:
    def __init__(self, frame: Frame, seed: int) -> None:
        self.frame, self.rng = frame, random_stream(seed, "search")
        self.found: dict[str, Candidate] = {}
        self.best: Candidate | None = None
        self._visits: Counter[str] = Counter()
        self._leaders: dict[int, Candidate] = {}  # the closest fit with each number of constants
        self._expanded: dict[tuple[str, bool], float] = {}
        points = frame.points.thinned(PERIODOGRAM_POINTS)
        self._starts = Starts(points.x, self.rng, strongest_frequencies(points.x, points.y))

    @property
    def perfect(self) -> bool:
        best = self.best
        return best is not None and best.is_perfect and len(self.frame.points) - best.free >= 2

    def run(self, log_chances: np.ndarray, budget: float) -> None:
        """`log_chances` are those of the library's forms."""
        frame, keys = self.frame, self.frame.proposer.keys
        likeliest = np.argsort(-log_chances, kind="stable")[:MOST_PROPOSALS]
        queue = [(-float(log_chances[i]), 1, keys[i]) for i in likeliest]
        for text in ALWAYS:
            self._try_afresh(read_form(text))
        for form in [] if self.perfect else promising_ratios(frame.points, frame.most_constants):
            self._try_inherited(form)
        proposing, climbs, limit = 0.0, 0, budget
        while frame.spent < limit:
            if self.perfect:
                limit = min(limit, frame.spent + AFTER_PERFECT * budget)
            before = frame.spent
            if queue and proposing <= max(PROPOSAL_SHARE * before, OPENING_SHARE * budget):
                self._propose(queue)
                proposing += frame.spent - before
            else:
                self.climb(THRIFT[climbs % len(THRIFT)], limit)
                climbs += 1
            frame.spent += NEIGHBOUR_COST
        self.prune()

    def _propose(self, queue: list[tuple[float, int, str]]) -> None:
        surprise, tries, text = heapq.heappop(queue)
        form = read_form(text)
        fitted = self._try_afresh(form)
        if fitted and "log" in text and fitted.error < 30 * self._least_error(fitted.free):
            self._try_inherited(moves.rounded_logs(fitted.form))
        if "(C" in text or "pow" in text:  # a linear form needs one try only
            later = surprise + RETRY_POWER * math.log1p(1 / tries)
            heapq.heappush(queue, (later, tries + 1, text))

    def _least_error(self, free: int) -> float:
        return min(c.error for c in self._leaders.values() if c.free <= free)

    def climb(self, thrift: float, limit: float) -> None:
        """Try the neighbours of the best candidate that has not had its turn."""
        waiting = [c for c in self.found.values() if self._is_due(c, grow=True)]
        if not waiting:
            return
        parent = min(waiting, key=lambda candidate: candidate.nats + thrift * candidate.free)
        self._expand(parent, grow=False)
        self._try_nudged(parent)
        self._expand(parent, grow=True, limit=limit)

    def prune(self) -> None:
        """Simplify the best candidate for as long as that shortens it."""
        while self.best and self._is_due(self.best, grow=False):
            self._expand(self.best, grow=False)

    def adopt(self, candidates: Iterable[Candidate]) -> None:
        """Refit candidates that were found on fewer points, in the same units."""
        for candidate in candidates:
            self._try(candidate.shape, candidate.text, candidate.constants[None], 1)

    def _is_due(self, candidate: Candidate, grow: bool) -> bool:
        return candidate.nats < self._expanded.get((candidate.text, grow), math.inf) - 3

    def _expand(self, parent: Candidate, grow: bool, limit: float = math.inf) -> None:
        if not self._is_due(parent, grow):
            return
        self._expanded[parent.text, grow] = parent.nats
        for neighbour in (moves.richer if grow else moves.simpler)(parent.form):
            if self.frame.spent > limit or (grow and self.perfect):
                break
            self._try_inherited(neighbour)

    def _try_afresh(self, form: Form) -> Candidate | None:
        starts = np.concatenate([self._starts.draw(term, DRAWS) for term in form], axis=1)
        return self._try(form, key(form), starts, DESCENTS)

    def _try_inherited(self, form: Form) -> None:
        self.frame.spent += NEIGHBOUR_COST
        form = normal(form)
        text = key(form)
        self._visits[text] += 1
        if self._visits[text] > 3:
            return
        known = [values((term,)) for term in form]
        starts, first = np.array([[value for some in known for value in some]]), 0
        for term, some in zip(form, known, strict=True):
            if not math.isfinite(sum(some[term.weight is not None :])):
                if len(starts) == 1:
                    starts = starts.repeat(NEIGHBOUR_DRAWS, axis=0)
                own = starts[:, first : first + len(some)]
                np.copyto(own, self._starts.draw(term, len(own)), where=~np.isfinite(own))
            first += len(some)
        self._try(form, text, starts, NEIGHBOUR_DESCENTS)

    def _try_nudged(self, parent: Candidate) -> None:
        """Draw one term afresh and keep the rest, which mends a misplaced peak or pole."""
        first = 0
        for term in parent.shape:
            drawn = self._starts.draw(term, DRAWS)
            if drawn.shape[1] > 1:
                starts = np.tile(self.found[parent.text].constants, (len(drawn), 1))
                starts[:, first : first + drawn.shape[1]] = drawn
                self._try(parent.shape, parent.text, starts, DESCENTS)
            first += drawn.shape[1]

    def _try(self, form: Form, text: str, starts: np.ndarray, descents: int) -> Candidate | None:
        # Against a perfect fit, each further constant costs more than any form could save.
        most = self.best.free if self.best and self.perfect else self.frame.most_constants
        fitted = self.frame.fit(form, text, starts, descents, most)
        if fitted is None:
            return None
        free = fitted.free
        if text not in self.found or fitted.nats < self.found[text].nats:
            self.found[text] = fitted
        if free not in self._leaders or fitted.error < self._leaders[free].error:
            self._leaders[free] = fitted
        if self.best is None or fitted.nats < self.best.nats:
            self.best = fitted
        return fitted
