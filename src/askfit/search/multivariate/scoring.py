"""Fitting an expression to y itself, and scoring the fit by its description length.

The local searches work on samples of the rows, on transforms of y and under various losses, so
their scores cannot be compared. A `Scorer` puts their results on one scale: it refits each to all
the rows of its table, under one error model. The description length adds up the structure, the
digits of the constants (by Laplace's approximation), and the residuals.
"""

import math
from dataclasses import dataclass

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.tree import Node
from askfit.search.interface import CONSTANT_MODEL_BONUS_NATS, ORIGIN_NATS, Candidate
from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import edits
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.compiled.fitting import WARM_UP, fit_expression, refine
from askfit.search.multivariate.compiled.layout import structure_length
from askfit.search.multivariate.compiled.priors import prior_widths, spike_saving
from askfit.search.multivariate.expressions import LogScaler
from askfit.search.multivariate.simplification import simplify
from askfit.solve.covariance import precision_nats

# A term and a free exponent cost this much, besides the digits that the data determine.
TERM_NATS, EXPONENT_NATS = 4.5, 4.0
# An expression is pruned if it is behind the best by less than so many nats a row, plus so many.
PRUNING_NATS_PER_ROW, PRUNING_NATS = 0.3, 10
# With more constants than this, and residuals between these fractions of y, an expression only
# approximates the law. Pruning it would take the whole budget. A closer one may hold the law
# itself, beside needless terms that keep its fit from converging.
MAX_PRUNED_CONSTANTS, NEARLY_EXACT_RESIDUAL, CLEAN_RESIDUAL = 8, 1e-7, 1e-3
ITERATIONS = 20
SAME_RSS = 1e-5  # Two fits of one structure are the same if their RSS agree to this fraction.
SCORING_COST = 250_000  # Python's part of one score costs this much of the budget.
CHUNK_ROWS = 10_000  # So many rows are evaluated at once.


@dataclass(eq=False, slots=True)
class ExpressionCandidate(Candidate):
    """A candidate of the multivariate search. Its data and its scores are in the user's units."""

    expression: Expression  # It holds the fitted constants, in the scaler's units.
    scaler: LogScaler

    @property
    def n_free_exponents(self) -> int:
        """Count the exponents that are fitted, because they could not be rounded."""
        return sum(free.bit_count() for free in self.expression["free"].tolist())

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, (rows,), and the Jacobian, (rows, constants), in the user's units."""
        values, jacobians = [], []
        for rows in np.array_split(X, len(X) // CHUNK_ROWS + 1):
            objective = self.scaler.objective(rows, np.zeros(len(rows)), np.ones(len(rows)))
            fit = fit_expression(edits.copy(self.expression), objective[:], 0, math.inf)
            values.append(fit.trace[0, -1].copy())
            jacobians.append(fit.jacobian.T)
        unit = self.scaler.y_unit
        return np.concatenate(values) * unit, np.concatenate(jacobians) * unit

    @np.errstate(all="ignore")
    def to_formula(self, X: np.ndarray, patience: int = 0) -> tuple[Node, np.ndarray]:
        """Convert the formula to the user's units, and simplify it."""
        predictions = self.data.X, self.at(self.data.X)[0]
        return simplify(self.expression, self.scaler, X, predictions, patience)


class Scorer:
    """Scores expressions on one table under one error model, and keeps the best fit of each."""

    def __init__(self, data: Dataset, scaler: LogScaler) -> None:
        self.data, self.scaler, weights = data, scaler, data.noise.weights
        # The solver sees residuals relative to the weighted y, whatever the size of any sigmas.
        self._unit = float(np.sqrt(np.mean((data.y * weights) ** 2))) or 1.0
        target, weights = data.y / scaler.y_unit, weights * scaler.y_unit / self._unit
        self.objective = scaler.objective(data.X, target, weights)
        self.candidates: dict[str, ExpressionCandidate] = {}  # They are indexed by their keys.
        self.best: ExpressionCandidate | None = None
        # This is the best one's length by the exact likelihood, which compares error models.
        self.shortest = math.inf
        self.spent = 0.0
        self._pruned_at: dict[str, float] = {}  # This maps a key to its length when last pruned.

    def score(self, expression: Expression) -> ExpressionCandidate | None:
        """Fit a copy of the expression, and record it as a candidate.

        The result is None if it has too many constants for the rows, or no finite fit.
        """
        expression, data, noise = edits.copy(expression), self.data, self.data.noise
        fit = fit_expression(expression, self.objective[:], ITERATIONS, math.inf)
        self.spent += SCORING_COST + fit.cost
        n_free, rss = len(fit.constants), fit.rss * self._unit**2
        if not rss < math.inf or n_free > min(data.distinct, max(len(data) - 2, 1)):
            return None
        variance, negative_bits = noise.variance(rss, n_free), self.objective.negative_bits
        # The sign of a variable that is never negative must not make two keys differ.
        expression["odd"] &= np.where(expression["kind"], 1, negative_bits)
        key, scaler = expressions.structure_key(expression), self.scaler
        if (known := self.candidates.get(key)) and math.isclose(rss, known.rss, rel_tol=SAME_RSS):
            return known
        widths, scaled_variance = prior_widths(fit.constants, fit.slots), variance / self._unit**2
        structure = structure_length(expression, negative_bits, TERM_NATS, EXPONENT_NATS)
        length = noise.nats(rss, variance) + ORIGIN_NATS * np.count_nonzero(self.scaler.origins)
        length += precision_nats(fit.jacobian, widths, scaled_variance)
        length += structure
        length += self._variables_length(expression) - spike_saving(
            expression, fit.slots, fit.jacobian, scaled_variance, scaler.centres, scaler.y_unit
        )
        if not length < math.inf:
            return None
        new = ExpressionCandidate(length, structure, key, n_free, rss, data, expression, scaler)
        if length < self.candidates.setdefault(key, new).description_length:
            self.candidates[key] = new
        if self.best is None or length < self.best.description_length:
            curve = fit.trace[0, -1] * scaler.y_unit
            self.best, self.shortest = new, length + noise.likelihood_correction(curve)
        return new

    def prune(self, current: ExpressionCandidate | None) -> None:
        """If this candidate is near the best, drop its parts for as long as that pays."""
        while current and self._is_worth_pruning(current):
            self._pruned_at[current.key] = current.description_length
            current = self._first_improvement(current)

    def score_shorter(self, candidate: ExpressionCandidate) -> None:
        """Score ever shorter versions of the candidate, each without the part that fits least.

        They are longer descriptions, but one may be the best short approximation.
        """
        while True:
            whole = candidate.expression
            parts = (edits.remove(whole, index) for index in range(len(whole)))
            shorter = [c for part in parts if len(part) and (c := self.score(part))]
            if not shorter:
                return
            candidate = min(shorter, key=lambda other: other.description_length)

    def _is_worth_pruning(self, candidate: ExpressionCandidate) -> bool:
        assert self.best
        length, rows = candidate.description_length, len(self.data)
        if length >= self.best.description_length + PRUNING_NATS_PER_ROW * rows + PRUNING_NATS:
            return False
        is_long = candidate.n_free > MAX_PRUNED_CONSTANTS and not candidate.is_perfect
        residual = math.sqrt(candidate.rss / rows) / self._unit
        if is_long and NEARLY_EXACT_RESIDUAL < residual < CLEAN_RESIDUAL:
            return False
        return length <= self._pruned_at.get(candidate.key, math.inf) - 1  # It has gained since.

    def _first_improvement(self, candidate: ExpressionCandidate) -> ExpressionCandidate | None:
        """Try dropping each part, and then none. Return the first result that is shorter."""
        whole = candidate.expression
        shorter = [edits.remove(whole, index) for index in reversed(range(len(whole)))]
        for expression in [*shorter, edits.copy(whole)]:
            other = self._score_relaxed(expression) if len(expression) else None
            if other and other.description_length < candidate.description_length - 0.01:
                return other
        return None

    def _score_relaxed(self, expression: Expression) -> ExpressionCandidate | None:
        """Score it with its exponents fitted anew, since they may have made up for a lost part."""
        assert self.best
        earlier_best = self.best
        if (unrelaxed := self.score(expression)) is self.best and unrelaxed is not earlier_best:
            return unrelaxed
        rows, best_rss = float(len(self.data)), self.best.rss + self.data.noise.perfect_rss
        to_beat = best_rss * math.exp(40 / rows) * 1.5 / self._unit**2  # It allows 20 nats and 50%.
        if self.best.is_perfect:  # Against an RSS of zero, even an exact fit would be given up.
            to_beat = max(to_beat, 1e-6 * rows)
        length, _, cost = refine(expression, self.objective[:], WARM_UP, to_beat, rows, rows / 2)
        self.spent += cost
        return self.score(expression) if length < math.inf else None

    def _variables_length(self, expression: Expression) -> float:
        """Return the nats that name the variables used, or the bonus of a constant formula."""
        used = np.count_nonzero(expression["exponents"].any(axis=0))
        has_sign = expression[0]["odd"] & self.objective.negative_bits
        if len(expression) == 1 and not used and not has_sign:
            return -CONSTANT_MODEL_BONUS_NATS
        return used * math.log(self.data.variables) / 2
