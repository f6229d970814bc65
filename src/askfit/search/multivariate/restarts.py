"""Multivariate local search with restarts.

Each restart fits a transform of y (such as y, 1/y, y**2 or log y) under one loss. All results are
converted back, and ranked by their description length on the original y.

Some laws are too many moves from any start. So between restarts, the search also tries the direct
methods of `starts.py`, `transforms.py`, `differences.py` and `curves.py`.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.search.interface import SearchConfig, shortest_first
from askfit.search.multivariate import expressions, starts
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.curves import (
    UNSUPPORTED_OPERATORS,
    power_law_times_curves,
    separate_variable,
)
from askfit.search.multivariate.differences import find_differences
from askfit.search.multivariate.expressions import LogScaler
from askfit.search.multivariate.local_search import LocalSearch
from askfit.search.multivariate.lookahead import Lookahead
from askfit.search.multivariate.scoring import ExpressionCandidate, Scorer
from askfit.search.multivariate.setups import Restart, Setups
from askfit.search.multivariate.transforms import scaled_transform
from askfit.seeds import derive_seed


class Budget(NamedTuple):
    """The limits of one search, in nominal nanoseconds."""

    without_progress: float  # It ends after so much without progress, unless the law is missing.
    total: float


LOG_Y, FROM_BEST = Restart("y", "log"), Restart("y", "best")
# A search runs the first three of SCHEDULE, then ONE_OFF_RESTARTS, and then SCHEDULE in a cycle.
SCHEDULE = [LOG_Y, Restart("y", "tight"), Restart("1/y", "tight"), LOG_Y, Restart("y**2", "loose")]
SCHEDULE += [FROM_BEST, Restart("y", "equal"), LOG_Y, Restart("y", "loose")]
SCHEDULE += [Restart("1/y**2", "loose"), Restart("y", "noise"), Restart("inverse", "log"), LOG_Y]
SCHEDULE += [Restart("1/y", "loose"), Restart("log", "equal"), FROM_BEST]
ONE_OFF_RESTARTS = [Restart("log", "equal"), *(Restart(f, "log") for f in ("exp", "sin", "cos"))]

# The first restarts end after so many moves without progress. That grows as this power of the turn.
PATIENCE, PATIENCE_GROWTH = 40, 0.6
SCORED_PER_RESTART = 2
PROGRESS_NATS = 3.0  # A restart counts as progress if it shortens the best description this much.
# The more nodes and free exponents the best fit has, the likelier is a shorter one. So each adds a
# fraction of `Budget.without_progress` to the time that is spent seeking it: the first after a
# perfect fit, and the second after a fit that leaves only noise, which always gets the third.
PERFECT_FRACTION_PER_NODE, NOISY_FRACTION_PER_NODE, NOISY_FRACTION = 0.02, 0.08, 0.15
# Residuals that look like noise may still not be, if there are fewer rows than this or if they are
# larger than this fraction of y's spread.
MIN_ROWS_TO_SEE_MISFIT, MAX_NOISE = 96, 0.5
NODES_PER_EXPONENT = 4  # A free exponent counts as so many nodes there.
# The law is still missing if the best fit has so many constants, which only clean data support, or
# if the residuals of nearest neighbours agree in sign by so many standard errors.
MANY_CONSTANTS, AGREEMENT_Z_SCORE = 9, 3.5

UNIVARIATE_TURNS = (9, 15, 30)  # The univariate search is asked before these restarts.
UNIVARIATE_EFFORT, UNIVARIATE_COST = 0.12, 0.25e9  # It gets this effort, and is charged this much.

# These are tried before the restarts of these numbers: sums and peaks, a scaled inverse function,
# and a search in the differences of variables, which gets this fraction of the whole budget.
STARTS_TURN, SCALED_TURN, DIFFERENCE_TURNS, DIFFERENCE_SHARE = 8, 11, (12, 28), 0.2
SCALED_LOSSES = ("log", "tight", "equal", "loose")
MIN_CONSTANTS_TO_DOUBT = 5  # A best fit with so many constants may only approximate a law.


class RestartSearch:
    """A sequence of local searches in one set of units, and the scorers that rank their results."""

    def __init__(self, tables: Sequence[Dataset], scaler: LogScaler, config: SearchConfig) -> None:
        """`tables` hold the same rows under each error model that is to be scored."""
        self.scaler, self.config, self.rng = scaler, config, random.Random(config.seed)
        self.scorers = [Scorer(data, scaler) for data in tables]
        self._setups = Setups(self.scorers[0], config)
        self._transforms = self._setups.transforms
        self._spent_searching = 0.0
        self._separations_tried: set[tuple[float, ...]] = set()
        self._shortest_by_transform: dict[str, float] = {}

    @property
    def spent(self) -> float:
        """Return the budget that has been spent so far."""
        on_dictionaries = self._setups.on_sample.spent + self._setups.on_all_rows.spent
        return self._spent_searching + on_dictionaries + sum(s.spent for s in self.scorers)

    @property
    def leader(self) -> Scorer:
        """Return the scorer whose error model gives the shortest description."""
        return min(self.scorers, key=lambda scorer: scorer.shortest)

    def score(self, expression: Expression) -> float:
        """Score an expression for y under each error model, and return its shortest description.

        The leader also prunes it, and the other scorers are then given the leader's best.
        """
        candidates = [scorer.score(expression) for scorer in self.scorers]
        leader = self.leader
        leader.prune(candidates[self.scorers.index(leader)])
        for scorer in self.scorers:
            if leader.best and leader.best.key not in scorer.candidates:
                scorer.score(leader.best.expression)
        return min((c.description_length for c in candidates if c), default=math.inf)

    def run(self, budget: Budget, only_best: bool = False) -> None:
        """Restart until the budget ends, or until soon after a perfect fit.

        With `only_best`, every local search goes on from the candidates already scored.
        """
        threads = 1 if only_best else self.config.threads
        with Lookahead(partial(self._independent_restart, budget=budget), threads) as lookahead:
            if not only_best:
                lookahead.advance(1)
                self._score_initial_expressions()
            self._take_turns(budget, only_best, lookahead)

    def _take_turns(self, budget: Budget, only_best: bool, lookahead: Lookahead) -> None:
        """Run the restarts in the order of the schedule, and decide when to stop."""
        progress_at, shortest, limit = 0.0, math.inf, budget.total
        for turn in count(1):
            if not (best := self.leader.best):
                return
            if best.description_length < shortest - PROGRESS_NATS:
                progress_at, shortest = self.spent, best.description_length
            missing, restart = self._law_is_missing(best), FROM_BEST if only_best else _at(turn)
            if not only_best and (missing or not best.is_perfect):
                lookahead.advance(turn)
                if turn in UNIVARIATE_TURNS:
                    self._try_univariate_search(best)
                self._try_direct_methods(turn, best, missing, budget)
            excess = len(best.expression) - 1 + NODES_PER_EXPONENT * best.n_free_exponents
            if self._is_solved(best) and not (missing and best.n_free_exponents):
                if len(best.expression) == 1:
                    return
                allowance = excess * PERFECT_FRACTION_PER_NODE * budget.without_progress
                limit = min(budget.total, progress_at + allowance)
                restart = FROM_BEST if turn % 2 else restart
            elif missing and restart == FROM_BEST and not only_best and self.rng.random() < 0.7:
                continue  # Refining an approximation seldom leads to the law.
            fraction = min(NOISY_FRACTION + NOISY_FRACTION_PER_NODE * excess, 1)
            if len(best.data) < MIN_ROWS_TO_SEE_MISFIT or best.relative_residual > MAX_NOISE:
                fraction = 1
            end = limit if missing else min(limit, progress_at + fraction * budget.without_progress)
            if self.spent >= end:
                return
            self.config.report_progress(self.spent / end)
            if not restart.is_independent:
                self._restart(restart, _patience_at(turn), limit)
            elif search := lookahead.result(turn):
                self._score_results(search, restart.transform)

    def score_shorter(self) -> None:
        """If the best formula is long, and may only approximate a law, score shorter versions."""
        best = (leader := self.leader).best
        if not best or best.n_free <= MIN_CONSTANTS_TO_DOUBT + 1:
            return
        if not self._is_solved(best) or best.n_free_exponents:
            leader.score_shorter(best)

    def _law_is_missing(self, best: ExpressionCandidate) -> bool:
        """Tell whether the best candidate plainly only approximates a law, even if perfectly."""
        if best.is_perfect or best.n_free >= MANY_CONSTANTS:
            return best.n_free >= MANY_CONSTANTS or best.n_free_exponents > 2
        # Noise is independent between a row and its nearest neighbour, but a misfit is not. Mutual
        # neighbours count twice, which makes the sum's variance about 1.6 times the rows.
        residuals = (best.data.y - best.at(best.data.X)[0]) * best.data.noise.weights
        signs = np.sign(residuals - np.median(residuals))
        return bool(signs @ signs[self._nearest] > AGREEMENT_Z_SCORE * math.sqrt(1.6 * len(signs)))

    @cached_property
    def _nearest(self) -> np.ndarray:
        """Return the index of each row's nearest neighbour, (rows,), by rank in each variable."""
        ranks = self.scorers[0].data.X[:, self.scaler.columns].argsort(axis=0).argsort(axis=0)
        squares = (ranks**2).sum(axis=1) - 2.0 * ranks @ ranks.T
        np.fill_diagonal(squares, np.inf)
        return squares.argmin(axis=1)

    def _is_solved(self, best: ExpressionCandidate) -> bool:
        """Tell whether the fit is perfect on every row, with three degrees of freedom left."""
        if len(best.data) - best.n_free < 3 or not best.is_perfect:
            return False
        if best.data.noise.has_sigmas or len(self.scorers) == 1:
            return True
        # Under equal errors, a fit can be perfect and still be far off at the smallest y.
        sizes, residuals = np.abs(best.data.y), np.abs(best.at(best.data.X)[0] - best.data.y)
        return bool((residuals <= 1e-7 * np.maximum(sizes, 1e-3 * np.median(sizes))).all())

    def _score_initial_expressions(self) -> None:
        """Score a constant, a power law for each transform, and then sparse polynomials."""
        self.score(expressions.term(float(np.mean(self._transforms["y"].values)) or 1.0))
        for name in self._transforms:
            if self.leader.best and self._is_solved(self.leader.best):
                return
            self._score_results(self._setups.power_law(name), name)
        for name in ("y", "1/y", "y**2", "1/y**2", "log", "exp"):
            if name in self._transforms and not (self.leader.best and self.leader.best.is_perfect):
                for search in self._setups.polynomials(name):
                    self._score_results(search, name)

    def _independent_restart(self, turn: int, budget: Budget) -> LocalSearch | None:
        """Set up this turn's local search, unless it needs the results of earlier turns."""
        restart = _at(turn)
        if not restart.is_independent or restart.transform not in self._transforms:
            return None
        search = self._setups.restart(restart, derive_seed(self.config.seed, "restart", turn))
        return search.limit(budget.without_progress, _patience_at(turn))

    def _restart(self, restart: Restart, patience: float, limit: float) -> None:
        """Run one local search, within a `limit` on the total spent, and score its results."""
        name = self._choose_inverse() if restart.transform == "inverse" else restart.transform
        if name not in self._transforms:
            return
        seed = self.rng.getrandbits(32)
        if restart == FROM_BEST:
            search, patience = self._setups.from_best(self.leader, seed), patience / 3
        else:
            search = self._setups.restart(Restart(name, restart.loss), seed, self.leader)
        search.limit(limit - self.spent, patience).run()
        self._score_results(search, name)

    def _score_results(self, search: LocalSearch, name: str) -> None:
        """Charge for a local search of the transform `name`, and score its best few on y."""
        self._spent_searching += search.spent
        shortest = self._shortest_by_transform
        for expression in search.ranked(SCORED_PER_RESTART):
            length = self.score(self._transforms[name].invert(expression))
            shortest[name] = min(length, shortest.get(name, math.inf))

    def _choose_inverse(self) -> str:
        """Choose among the transforms that SCHEDULE lacks, mostly the one that has done best."""
        names = [f for f in ("exp", "sin", "cos", "tan") if f in self._shortest_by_transform]
        if names and self.rng.random() < 0.3:
            return self.rng.choice(names)
        return min(names, key=self._shortest_by_transform.__getitem__, default="")

    def _try_direct_methods(
        self, turn: int, best: ExpressionCandidate, missing: bool, budget: Budget
    ) -> None:
        """Try those that are due at this turn. The dearer ones wait until the best is in doubt."""
        if turn == STARTS_TURN:
            dictionary, objective = self._setups.on_all_rows, self.leader.objective
            for expression in starts.sums_and_peaks(dictionary, objective):
                self.score(expression)
        if not missing and best.n_free < MIN_CONSTANTS_TO_DOUBT:
            return
        z, setups = self._transforms["y"].values, self._setups
        if turn == SCALED_TURN and (scaled := scaled_transform(z, setups.rows, setups.on_sample)):
            self._transforms["scaled"] = scaled
            for loss in SCALED_LOSSES:
                if self.leader.best and not self.leader.best.is_perfect:
                    self._restart(Restart("scaled", loss), 2 * PATIENCE, budget.total)
        if turn in DIFFERENCE_TURNS and (differences := find_differences(best)):
            tables = [differences.table(scorer.data) for scorer in self.scorers]
            X, columns = tables[0].X, np.arange(tables[0].variables)
            scaler = LogScaler.of(X, tables[0].y, columns, np.zeros(len(columns)))
            quiet = replace(self.config, report_progress=lambda fraction: None)
            search = RestartSearch(tables, scaler, quiet)
            search.run(Budget(budget.without_progress / 2, DIFFERENCE_SHARE * budget.total))
            self._spent_searching += search.spent
            for candidate in shortest_first(search.leader.candidates.values())[:SCORED_PER_RESTART]:
                self.score(differences.restored(candidate.expression, scaler))

    def _try_univariate_search(self, best: ExpressionCandidate) -> None:
        """Search for the curve, if `best` is a power law times a curve in a way not yet tried."""
        if len(self.scaler.columns) < 2 or not (separation := separate_variable(best)):
            return
        variable, exponents = separation
        if (key := (variable, *exponents.round(2))) not in self._separations_tried:
            self._separations_tried.add(key)
            self._spent_searching += UNIVARIATE_COST
            banned, seed = {*self.config.banned, *UNSUPPORTED_OPERATORS}, self.rng.getrandbits(32)
            config = SearchConfig(effort=UNIVARIATE_EFFORT, seed=seed, banned=banned)
            for expression in power_law_times_curves(best, variable, exponents, config):
                self.score(expression)


def _at(turn: int) -> Restart:
    """Return the restart that the schedule has at this turn, which counts from 1."""
    opening = [*SCHEDULE[:3], *ONE_OFF_RESTARTS]
    if turn <= len(opening):
        return opening[turn - 1]
    return SCHEDULE[(turn - len(opening) - 1) % len(SCHEDULE)]


def _patience_at(turn: int) -> float:
    """Return how many moves without progress end the restart of this turn."""
    return float(PATIENCE * max(turn - len(ONE_OFF_RESTARTS), 1) ** PATIENCE_GROWTH)
