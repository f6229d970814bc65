"""Fitting a form to a table, and scoring the fit by its description length.

The description length has three parts. The form costs minus the log of its prior probability. The
constants cost the digits that the data determine, by Laplace's approximation. The residuals cost
minus their log-likelihood, which the error model computes.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askfit.compiling import entry
from askfit.dataset import Dataset
from askfit.expr.program import evaluate_with_jacobian
from askfit.expr.tree import Node
from askfit.search.interface import CONSTANT_MODEL_BONUS_NATS, ORIGIN_NATS, Candidate, Scaling
from askfit.search.univariate.forms import Form, Term, redundant_constants, to_tree, with_values
from askfit.search.univariate.proposals import SHAPE_LOG_PRIOR
from askfit.search.univariate.units import in_user_units
from askfit.solve.covariance import precision_nats
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import WEIGHT, Separable, joined, separate
from askfit.solve.vectors import dot, fill

# The prior over forms is a mixture. The library has this weight, and a grammar has the rest.
LIBRARY_WEIGHT = 0.75
# The grammar charges for each term, each x, each step of a power away from 1, and each function.
TERM_NATS, X_NATS, POWER_NATS, FUNCTION_NATS = 1.3, 0.5, 0.5, 2.3
RARE_NATS = {"logsq": 3.0, "abs": 2.0, "atan": 1.5, "tanh": 1.0, "rise": 1.0, "sqrt": 0.5}
RARE_NATS |= {"ramp": 1.0, "step": 1.0, "clip": 1.5}  # Rare functions cost this much more.
POLE_NATS = 2.0  # Each pole among the points costs this.
INNER_PRIOR_WIDTH = 2.0  # This is the typical size of a constant inside a function, once scaled.
ROWS_FOR_FULL_BONUS = 16  # With fewer rows, `y = constant` gets only a part of its bonus.

SOLVER = SolverSettings(max_iterations=60, tolerance=1e-4)
MAX_CONSTANTS = 14
# Budgets are in the nominal nanoseconds of `Separable.cost`. Each fit adds CALL_COST for Python's
# time, and each instruction has an overhead that equals OVERHEAD_ROWS more rows.
CALL_COST, OVERHEAD_ROWS = 130_000, 12
MAX_CACHED_TERMS = 20_000

_compiled_terms: dict[str, Separable] = {}  # This cache is indexed by a term's key.


@dataclass(eq=False, slots=True)
class FormCandidate(Candidate):
    """A candidate of the univariate search. Its data, constants and scores are in scaled units."""

    initial_form: Form  # The form holds the values from before the fit.
    constants: np.ndarray  # (constants,) the fitted values, in the order of `form_values`
    scaling: Scaling

    @property
    def form(self) -> Form:
        """Return the form with the fitted values. Few candidates need it, so it is not stored."""
        return with_values(self.initial_form, iter(self.constants.tolist()))

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, (rows,), and the Jacobian, (rows, constants), in the user's units."""
        tree, scaled_x = to_tree(self.initial_form), self.scaling.scaled_x(X)
        y, jacobian = evaluate_with_jacobian(tree, scaled_x, self.constants)
        return y * self.scaling.y_unit, jacobian * self.scaling.y_unit

    def to_formula(self, X: np.ndarray, patience: int = 0) -> tuple[Node, np.ndarray]:
        """Return the formula in the user's units. A normal form needs no `patience`."""
        return in_user_units(self.form, self.scaling, X)


class _PreparedForm(NamedTuple):
    """The parts of a score that are the same for every fit of one form."""

    formula: Separable
    n_free: int
    structure_length: float


class Scorer:
    """Fits and scores forms on one table under one scaling, and counts the budget spent."""

    def __init__(self, data: Dataset, scaling: Scaling, log_prior: Mapping[str, float]) -> None:
        """`data` is in the user's units. `log_prior` gives the library's prior by key."""
        self.scaling, self.log_prior = scaling, log_prior
        self.data = self.scaling.scaled(data)
        # One degree of freedom must remain, except that two points may have their straight line.
        self.max_constants = min(MAX_CONSTANTS, self.data.distinct, max(len(data) - 1, 2))
        self.spent = 0.0
        self._origin_length = ORIGIN_NATS * np.count_nonzero(scaling.origins)
        self._prepared: dict[str, _PreparedForm] = {}

    def score(
        self, form: Form, key: str, guesses: np.ndarray, trial_fits: int, max_constants: int
    ) -> FormCandidate | None:
        """Fit the form from `guesses`, (guesses, constants), and return it as a candidate.

        The best `trial_fits` guesses get a short fit, and the best of those is fitted in full. The
        result is None if the form has too many free constants, or if no fit is finite.
        """
        if key not in self._prepared:
            self._prepared[key] = _PreparedForm(
                formula=joined(list(map(_compiled_term, form))),
                n_free=guesses.shape[1] - redundant_constants(form),
                structure_length=self._structure_length(form, key),
            )
        formula, n_free, structure = self._prepared[key]
        if n_free > max_constants:
            return None
        data, noise = self.data, self.data.noise
        fit = solve(formula, data.weighted, guesses, SOLVER, trial_fits, noise.perfect_rss)
        self.spent += CALL_COST + fit.evaluations * formula.cost * (len(noise.y) + OVERHEAD_ROWS)
        if fit.rss == math.inf:
            return None
        variance = noise.variance(fit.rss, n_free)
        length = structure + constants_length(
            fit.jacobian, fit.constants, formula.parts, noise.y, noise.weights, variance
        )
        length += noise.nats(fit.rss, variance) + POLE_NATS * fit.poles
        if not length < math.inf:
            return None
        return FormCandidate(
            length, structure, key, n_free, fit.rss, data, form, fit.constants, self.scaling
        )

    def _structure_length(self, form: Form, key: str) -> float:
        length = self._origin_length + form_length(form, key, self.log_prior)
        # A jump's position has no derivative, so it is charged as a choice among the distinct x.
        length += key.count("step") * math.log(self.data.distinct)
        if key == "C":
            length -= CONSTANT_MODEL_BONUS_NATS * min(len(self.data) / ROWS_FOR_FULL_BONUS, 1)
        return length


def form_length(form: Form, key: str, log_prior: Mapping[str, float]) -> float:
    """Return minus the log of the form's prior probability, in nats.

    `log_prior` gives the library's frequencies. The network has seen the data, so it has no say.
    """
    by_grammar = math.log(1 - LIBRARY_WEIGHT) - _grammar_length(form)
    # The smoothed logarithm counts as a rare variant of the plain one.
    log_frequency = log_prior.get(key.replace("logsq", "log"), SHAPE_LOG_PRIOR.get(key))
    if log_frequency is None:
        return -by_grammar
    by_library = math.log(LIBRARY_WEIGHT) + log_frequency - key.count("logsq") * RARE_NATS["logsq"]
    return -max(by_grammar, by_library) - math.log1p(math.exp(-abs(by_grammar - by_library)))


def _grammar_length(form: Form) -> float:
    length = TERM_NATS * len(form)
    for term in form:
        for kind, inner, power, _ in term.factors:
            if inner:
                length += FUNCTION_NATS + RARE_NATS.get(kind, 0) + _grammar_length(inner)
            else:
                length += X_NATS
            length += POWER_NATS * abs(power - 1)
    return length


@entry
def constants_length(
    jacobian: np.ndarray,
    constants: np.ndarray,
    parts: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    variance: float,
) -> float:
    """Return the nats that state each constant's magnitude, and the digits that the data determine.

    `jacobian`, (constants, rows), is weighted. `parts` is that of the `Separable` formula, and says
    which constants are outer weights. `y` and `weights` are (rows,). All are in scaled units.
    """
    widths, curve, length = np.empty(len(constants)), np.empty(len(y)), 0.0
    fill(widths, INNER_PRIOR_WIDTH)
    for part in range(len(parts)):
        weight, mean, mean_y = parts[part, WEIGHT], 0.0, 0.0
        for row in range(len(y)):
            curve[row] = jacobian[weight, row] / weights[row]
            mean, mean_y = mean + curve[row] / len(y), mean_y + y[row] / len(y)
        size = abs(curve[0])
        for row in range(len(y)):
            curve[row] -= mean
        # An outer weight is expected to give its term about the spread of y. If the term is
        # constant, it is expected to give it the level of y.
        spread = math.sqrt(dot(curve, curve) / len(y))
        widths[weight] = 1 / (spread if spread > 1e-9 * size else size / math.hypot(1, mean_y))
    for i in range(len(constants)):  # A constant beyond its prior width pays for widening it.
        widened = math.hypot(widths[i], constants[i])
        length, widths[i] = length + math.log(widened / widths[i]), widened
    return length + precision_nats(jacobian, widths, variance)


def _compiled_term(term: Term) -> Separable:
    if (formula := _compiled_terms.get(term.key)) is None:
        if len(_compiled_terms) > MAX_CACHED_TERMS:
            _compiled_terms.clear()
        formula = _compiled_terms[term.key] = separate(to_tree((term,)))
    return formula
