"""Multivariate local search with restarts.

Each restart fits a transform of y (such as y, 1/y, y**2 or log y) under one loss. All results are
converted back, and ranked by their description length on the original y.

Some laws are too many moves from any start. So between restarts, the search also tries the direct
methods of `starts.py`, `transforms.py`, `differences.py` and `curves.py`.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, cycle, product
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.search.interface import SearchConfig, shortest_first
from askfit.search.multivariate import expressions, starts
from askfit.search.multivariate.compiled import fitting, layout
from askfit.search.multivariate.compiled.layout import BRACKET, EXP, ONE_PLUS, Objective
from askfit.search.multivariate.curves import (
    UNSUPPORTED_OPERATORS,
    power_law_times_curves,
    separate_variable,
)
from askfit.search.multivariate.dictionary import Dictionary, sparse_sum
from askfit.search.multivariate.differences import find_differences
from askfit.search.multivariate.expressions import Expression, LogScaler, with_log_loss
from askfit.search.multivariate.local_search import MAX_TERMS, LocalSearch
from askfit.search.multivariate.scoring import ExpressionCandidate, Scorer
from askfit.search.multivariate.transforms import scaled_transform, transforms_of


class Budget(NamedTuple):
    """The limits of one search, in nominal nanoseconds."""

    without_progress: float  # It ends after so much without progress, unless the law is missing.
    total: float


class Restart(NamedTuple):
    """What one local search is fitted to."""

    transform: str  # It is a name from `transforms_of`, or "inverse" for an inverse function.
    # It is "log", "equal" for equal weights, "noise" for those of the leading error model, a key of
    # ASINH_SCALES, or "best" to go on from the best candidates so far.
    loss: str


# An asinh loss is relative where |value| exceeds the best power law divided by this scale.
ASINH_SCALES = {"tight": 1.0, "loose": 0.2}
LOG_Y, FROM_BEST = Restart("y", "log"), Restart("y", "best")
# A search runs the first three of SCHEDULE, then ONE_OFF_RESTARTS, and then SCHEDULE in a cycle.
SCHEDULE = [LOG_Y, Restart("y", "tight"), Restart("1/y", "tight"), LOG_Y, Restart("y**2", "loose")]
SCHEDULE += [FROM_BEST, Restart("y", "equal"), LOG_Y, Restart("y", "loose")]
SCHEDULE += [Restart("1/y**2", "loose"), Restart("y", "noise"), Restart("inverse", "log"), LOG_Y]
SCHEDULE += [Restart("1/y", "loose"), Restart("log", "equal"), FROM_BEST]
ONE_OFF_RESTARTS = [Restart("log", "equal"), *(Restart(f, "log") for f in ("exp", "sin", "cos"))]

SAMPLE_ROWS = 96  # Most local searches see only this many rows. The scorers see them all.
MIN_EFFECTIVE_ROWS = 6  # A restart counts its residuals as one to three times so many rows.
# The first restarts end after so many moves without progress. That grows as this power of the turn.
PATIENCE, PATIENCE_GROWTH = 40, 0.6
TERM_LIMITS = (3, 4, 4, 5, 6, 8, 14)  # A restart draws one. Short expressions are quick and common.
SCORED_PER_RESTART = 2
PROGRESS_NATS = 3.0  # A restart counts as progress if it shortens the best description this much.
# After a perfect fit, each node of it earns this fraction of `Budget.without_progress` for finding
# a shorter one.
AFTER_PERFECT_FRACTION = 0.04
# The law is still missing if the best fit has so many constants, which only clean data support, or
# if the residuals of nearest neighbours agree in sign by so many standard errors.
MANY_CONSTANTS, AGREEMENT_Z_SCORE = 9, 3.5

# The first sums are selected from polynomials of these degrees, with at most so many monomials.
DEGREES, MAX_MONOMIALS = (2, 3, 4), 70
MONOMIAL_COST = 60_000  # Each monomial costs this much of the budget.
WHOLE_TOLERANCE = 0.15  # So near a whole exponent, a variable may multiply the whole sum.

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
        kinds = [kind for kind, name in layout.FUNCTION_NAMES.items() if name not in config.banned]
        kinds += [ONE_PLUS, BRACKET, layout.EXP_MINUS_ONE] if EXP in kinds else [ONE_PLUS, BRACKET]
        data, on_all_rows = tables[0], self.scorers[0].objective
        self._rows = np.sort(self.rng.sample(range(len(data)), len(data))[:SAMPLE_ROWS])
        X, y = data.X[self._rows], data.y[self._rows]
        self._on_sample = scaler.objective(X, y, np.ones(len(y)))
        self._transforms = transforms_of(data.y, scaler, on_all_rows.signs, kinds)
        self._dictionary = Dictionary(self._on_sample, scaler.centres, kinds, config.seed)
        self._full_dictionary = Dictionary(on_all_rows, scaler.centres, kinds, config.seed + 1)
        self._spent_searching = 0.0
        self._separations_tried: set[tuple[float, ...]] = set()
        self._shortest_by_transform: dict[str, float] = {}

    @property
    def spent(self) -> float:
        """Return the budget that has been spent so far."""
        on_dictionaries = self._dictionary.spent + self._full_dictionary.spent
        return self._spent_searching + on_dictionaries + sum(s.spent for s in self.scorers)

    @property
    def leader(self) -> Scorer:
        """Return the scorer whose error model gives the shortest description."""
        return min(self.scorers, key=lambda s: s.best.description_length if s.best else math.inf)

    def score(self, expression: Expression) -> float:
        """Score an expression for y under each error model, and return its shortest description.

        The leader also prunes it, and the other scorers are then given the leader's best.
        """
        candidates = [scorer.score(expression) for scorer in self.scorers]
        leader = self.leader
        leader.score_and_prune(expression)
        for scorer in self.scorers:
            if leader.best and leader.best.key not in scorer.candidates:
                scorer.score(leader.best.expression)
        return min((c.description_length for c in candidates if c), default=math.inf)

    def run(self, budget: Budget, only_best: bool = False) -> None:
        """Restart until the budget ends, or until soon after a perfect fit.

        With `only_best`, every local search goes on from the candidates already scored.
        """
        schedule: Iterator[Restart] = cycle([FROM_BEST])
        if not only_best:
            self._score_initial_expressions()
            schedule = chain(SCHEDULE[:3], ONE_OFF_RESTARTS, cycle(SCHEDULE))
        progress_at, shortest, limit = 0.0, math.inf, budget.total
        for turn, restart in enumerate(schedule, start=1):
            if not (best := self.leader.best):
                return
            if best.description_length < shortest - PROGRESS_NATS:
                progress_at, shortest = self.spent, best.description_length
            missing = self._law_is_missing(best)
            if turn in UNIVARIATE_TURNS and not only_best and (missing or not best.is_perfect):
                self._try_univariate_search(best)
            if not only_best and (missing or not best.is_perfect):
                self._try_direct_methods(turn, best, missing, budget)
            if self._is_solved(best) and not (missing and best.n_free_exponents):
                if len(best.expression) == 1:
                    return
                excess = len(best.expression) - 1 + 4 * best.n_free_exponents
                allowance = excess * AFTER_PERFECT_FRACTION * budget.without_progress
                limit = min(budget.total, progress_at + allowance)
                restart = FROM_BEST if turn % 2 else restart
            elif missing and restart == FROM_BEST and not only_best and self.rng.random() < 0.7:
                continue  # Refining an approximation seldom leads to the law.
            end = limit if missing else min(limit, progress_at + budget.without_progress)
            if self.spent >= end:
                return
            self.config.report_progress(self.spent / end)
            patience = PATIENCE * max(turn - len(ONE_OFF_RESTARTS), 1) ** PATIENCE_GROWTH
            self._restart(restart, patience, limit)

    def score_shorter(self) -> None:
        """If the best formula is long and not exact, score shorter versions of it."""
        best = (leader := self.leader).best
        if best and best.n_free > MIN_CONSTANTS_TO_DOUBT + 1 and not self._is_solved(best):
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
            objective = self._objective(name, "log")
            search = LocalSearch(objective, self._dictionary, effective_rows=20, rng=self.rng)
            search.add(self._power_law(objective), fitting.RELAXED)
            self._score_results(search, name)
        for name in ("y", "1/y", "y**2", "1/y**2", "log", "exp"):
            if name in self._transforms and not (self.leader.best and self.leader.best.is_perfect):
                self._score_polynomials(name)

    def _score_polynomials(self, name: str) -> None:
        """Score sparse polynomials for a transform, under relative and perhaps equal weights.

        They are also tried times the variables that look like plain factors, as x is in
        x/(a**2 + a*b + b**2).
        """
        dictionary, target = self._full_dictionary, self._transforms[name].values
        rows, variables = len(target), len(self.scaler.columns)
        objective = dictionary.objective._replace(target=target, target_signs=np.sign(target))
        exponents = self._power_law(with_log_loss(objective))["exponents"][0]
        whole = exponents.round()
        common = whole * (np.abs(exponents - whole) < WHOLE_TOLERANCE) * (np.abs(whole) <= 2)
        limit = min(rows / 2, MAX_MONOMIALS)
        degrees = [n for n in DEGREES if math.comb(variables + n, n) <= limit]
        all_weights = [1 / np.maximum(np.abs(target), 0.1 * np.median(np.abs(target)) + 1e-200)]
        if name in ("y", "log"):
            all_weights.append(np.full(rows, 1 / np.abs(target).max()))
        multipliers = {(0.0,) * len(whole), (*common,)}
        for weights in all_weights:
            weighted = objective._replace(weights=weights)
            search = LocalSearch(weighted, dictionary, effective_rows=rows / 2, rng=self.rng)
            for degree, multiplier in product({*degrees[:1], *degrees[-1:]}, multipliers):
                laws = dictionary.evaluate(dictionary.monomials(degree).exponents + multiplier)
                search.spent += MONOMIAL_COST * len(laws.values)
                if (polynomial := sparse_sum(laws, target, weights, MAX_TERMS)) is not None:
                    search.add_fixed(polynomial)
            if name == "y":
                search.add_by_forward_selection(dictionary.monomials(3))
            self._score_results(search, name)

    def _restart(self, restart: Restart, patience: float, limit: float) -> None:
        """Run one local search, within a `limit` on the total spent, and score its results."""
        name = self._choose_inverse() if restart.transform == "inverse" else restart.transform
        effective_rows = MIN_EFFECTIVE_ROWS * 3 ** self.rng.random()
        if name not in self._transforms:
            return
        if restart == FROM_BEST:
            search, patience = self._search_from_best(), patience / 3
        else:
            objective, max_terms = self._objective(name, restart.loss), self.rng.choice(TERM_LIMITS)
            search = LocalSearch(objective, self._dictionary, effective_rows, self.rng, max_terms)
            law = self._power_law(self._objective(name, "log"))
            search.add_fixed(expressions.copy(law))
            search.add(law, fitting.RELAXED)
            if restart.loss in ("equal", "noise"):
                search.add_by_forward_selection(self._dictionary.monomials(2))
        search.run(patience, budget=limit - self.spent)
        self._score_results(search, name)

    def _search_from_best(self) -> LocalSearch:
        """Set up a local search from the leader's best candidate of each size.

        It uses all the rows and the leader's own weights, so that small terms can show.
        """
        scorer = self.leader
        effective_rows = len(scorer.data) ** self.rng.uniform(0.6, 0.95)
        search = LocalSearch(scorer.objective, self._full_dictionary, effective_rows, self.rng)
        longest_first = sorted(scorer.candidates.values(), key=lambda c: -c.description_length)
        for candidate in {c.n_free: c for c in longest_first}.values():
            search.add_fixed(expressions.copy(candidate.expression))
        if search.is_exact:  # Only a shorter expression is worth having, so larger ones go.
            max_size = expressions.count_terms(search.ranked()[0].expression)
            search.pool = {size: kept for size, kept in search.pool.items() if size <= max_size}
            search.is_exact = False
        return search

    def _score_results(self, search: LocalSearch, name: str) -> None:
        """Charge for a local search of the transform `name`, and score its best few on y."""
        self._spent_searching += search.spent
        shortest = self._shortest_by_transform
        for member in search.ranked()[:SCORED_PER_RESTART]:
            length = self.score(self._transforms[name].invert(member.expression))
            shortest[name] = min(length, shortest.get(name, math.inf))

    def _choose_inverse(self) -> str:
        """Choose among the transforms that SCHEDULE lacks, mostly the one that has done best."""
        names = [f for f in ("exp", "sin", "cos", "tan") if f in self._shortest_by_transform]
        if names and self.rng.random() < 0.3:
            return self.rng.choice(names)
        return min(names, key=self._shortest_by_transform.__getitem__, default="")

    def _objective(self, name: str, loss: str) -> Objective:
        """Return the objective for the transform `name` under this loss, on the sample of rows."""
        target = self._transforms[name].values[self._rows]
        plain = self._on_sample._replace(target=target, target_signs=np.sign(target))
        if loss == "noise":
            return plain._replace(weights=self.leader.objective.weights[self._rows])
        if loss == "equal":
            return plain._replace(weights=plain.weights / (np.abs(target).max() or 1.0))
        logarithmic = with_log_loss(plain)
        if loss == "log":
            return logarithmic
        fit = fitting.fit_expression(self._power_law(logarithmic), logarithmic[:], 0, math.inf)
        sizes = np.abs(fit.trace[0, fit.outputs[-1, 0]])
        sizes = np.where((sizes > 0) & (sizes < math.inf), sizes, 1.0)
        return expressions.with_asinh_loss(plain, ASINH_SCALES[loss] / sizes)

    def _power_law(self, objective: Objective) -> Expression:
        """Fit a power law with free exponents, and its signs, to an objective with a log loss."""
        law, variables = expressions.term(1), len(objective.logs)
        for variable, signs in enumerate(objective.signs):
            # A variable that has zeros can be a factor only if the target is zero wherever it is.
            is_factor = not objective.target_signs[signs == 0].any()
            law["exponents"][0, variable] = is_factor and (signs == 0).any()
            law["free"] |= (is_factor and variables < len(objective.target) - 1) << variable
        _, _, cost = fitting.refine(law, objective[:], fitting.DIRECT, 0.0, 1.0, 1.0)
        self._spent_searching += cost
        return law

    def _try_direct_methods(
        self, turn: int, best: ExpressionCandidate, missing: bool, budget: Budget
    ) -> None:
        """Try those that are due at this turn. The dearer ones wait until the best is in doubt."""
        if turn == STARTS_TURN:
            dictionary, objective = self._full_dictionary, self.leader.objective
            for expression in starts.sums_and_peaks(dictionary, objective):
                self.score(expression)
        if not missing and best.n_free < MIN_CONSTANTS_TO_DOUBT:
            return
        z = self._transforms["y"].values
        if turn == SCALED_TURN and (scaled := scaled_transform(z, self._rows, self._dictionary)):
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
