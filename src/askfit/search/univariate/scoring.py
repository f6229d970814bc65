"""Description length: the nats that it takes to send a form and its constants.

A nat is 1.44 bits. One nat fewer makes a formula e times as probable. `Noise` prices the residuals.

Fitting one form to the scaled data, and pricing it by its description length.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from askfit.compiling import entry
from askfit.dataset import Dataset
from askfit.expr.program import evaluate_with_jacobian
from askfit.search.scaling import Scaling
from askfit.search.univariate.forms import (
    LOG_SHARES,
    Form,
    Term,
    redundant_constants,
    to_tree,
    with_values,
)
from askfit.solve.covariance import precision_nats
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import WEIGHT, Separable, joined, separate
from askfit.solve.vectors import dot, fill

LIBRARY_SHARE = 0.75  # of the prior; the rest goes to every form that the grammar can write
TERM_NATS, X_NATS, POWER_NATS, FUNCTION_NATS = 1.3, 0.5, 0.5, 2.3
RARE_NATS = {"logsq": 3.0, "abs": 2.0, "atan": 1.5, "tanh": 1.0, "rise": 1.0, "sqrt": 0.5}
RARE_NATS |= {"ramp": 1.0, "step": 1.0, "clip": 1.5}
ORIGIN_NATS = 4.0  # for each variable that is not counted from zero
POLE_NATS = 2.0  # for each pole among the points
INNER_SIZE = 2.0  # of a constant inside a function, where x reaches 1


def form_nats(form: Form, key: str, log_prior: Mapping[str, float]) -> float:
    """`log_prior` has the library's shares. The network, which saw the data, has no say."""
    anywhere = math.log(1 - LIBRARY_SHARE) - _grammar_nats(form)
    # A rounded logarithm is a variant of the plain one.
    if (log_share := log_prior.get(key.replace("logsq", "log"), LOG_SHARES.get(key))) is None:
        return -anywhere
    drawn = math.log(LIBRARY_SHARE) + log_share - key.count("logsq") * RARE_NATS["logsq"]
    return -max(anywhere, drawn) - math.log1p(math.exp(-abs(anywhere - drawn)))


def _grammar_nats(form: Form) -> float:
    nats = TERM_NATS * len(form)
    for term in form:
        for kind, inner, power, _ in term.factors:
            nats += (
                FUNCTION_NATS + RARE_NATS.get(kind, 0) + _grammar_nats(inner) if inner else X_NATS
            )
            nats += POWER_NATS * abs(power - 1)
    return nats


@entry
def constant_nats(
    jacobian: np.ndarray,
    constants: np.ndarray,
    parts: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    variance: float,
) -> float:
    """Each constant's size, and its digits to the precision that the data fix.

    The arguments are those of a `Solution`, its `Separable` and its `Noise`, in the search's units.
    """
    widths, curve, nats = np.empty(len(constants)), np.empty(len(y)), 0.0
    fill(widths, INNER_SIZE)
    for part in range(len(parts)):
        weight, mean, mean_y = parts[part, WEIGHT], 0.0, 0.0
        for row in range(len(y)):
            curve[row] = jacobian[weight, row] / weights[row]
            mean, mean_y = mean + curve[row] / len(y), mean_y + y[row] / len(y)
        size = abs(curve[0])
        for row in range(len(y)):
            curve[row] -= mean
        # An outer weight is expected to give its term about the spread of y, or else its level.
        spread = math.sqrt(dot(curve, curve) / len(y))
        widths[weight] = 1 / (spread if spread > 1e-9 * size else size / math.hypot(1, mean_y))
    for i in range(len(constants)):
        reach = math.hypot(widths[i], constants[i])
        nats, widths[i] = nats + math.log(reach / widths[i]), reach
    return nats + precision_nats(jacobian, widths, variance)


DESCENT = SolverSettings(max_iterations=60, tolerance=1e-4)
MAX_CONSTANTS = 14
# Budgets are in the nominal nanoseconds of `Separable.cost`. To those a fit adds Python's time,
# and each instruction the time of so many more rows.
CALL_COST, OVERHEAD_ROWS = 130_000, 12
# Of thousands of forms, one fits pure noise by chance. So a constant has this head start.
NOTHING_NATS, ROWS_FOR_CHANCE = 2.5, 16
MAX_COMPILED = 20_000

Sized = TypeVar("Sized", bound=Any)  # anything that has `n_free`

_compiled: dict[str, Separable] = {}  # by the key of a term


class Candidate(NamedTuple):
    """A form with its fitted constants, in the search's units."""

    nats: float  # its description length: the fewer, the better
    key: str
    started_from: Form
    constants: np.ndarray  # fitted, in the order of `form_values`
    n_free: int  # constants that are not redundant
    rss: float  # weighted
    data: Dataset  # scaled, and perhaps thinned
    scaling: Scaling
    form_nats: float  # the part of `nats` that names the form

    @property
    def is_perfect(self) -> bool:
        """Whether it fits to the rounding of the arithmetic."""
        return self.rss <= self.data.noise.perfect_rss

    @property
    def form(self) -> Form:
        """With the fitted values."""
        return with_values(self.started_from, iter(self.constants.tolist()))

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """y: (rows,) and its slopes by the constants: (rows, constants), in the user's units."""
        y, slopes = evaluate_with_jacobian(
            to_tree(self.started_from), self.scaling.scaled_x(X), self.constants
        )
        return y * self.scaling.y_unit, slopes * self.scaling.y_unit


class _Prepared(NamedTuple):
    """What every fit of one form shares."""

    formula: Separable
    n_free: int
    form_nats: float


class Scorer:
    """Scores forms on one table in one scaling, and keeps count of what that has cost."""

    def __init__(self, data: Dataset, scaling: Scaling, log_prior: Mapping[str, float]) -> None:
        """`data` is in the user's units. `log_prior` has each library form's share, by key."""
        self.scaling, self.log_prior = scaling, log_prior
        self.data = self.scaling.scaled(data)
        # One row must be left over to judge by, except that two x may have their line.
        self.most_constants = min(MAX_CONSTANTS, self.data.distinct, max(len(data) - 1, 2))
        self.spent = 0.0
        self._origin_nats = ORIGIN_NATS * np.count_nonzero(scaling.origins)
        self._prepared: dict[str, _Prepared] = {}

    def score(
        self, form: Form, key: str, starts: np.ndarray, scouts: int, most_constants: int
    ) -> Candidate | None:
        """Fit it as `solve` does, and price it. None for too many constants, or no finite fit."""
        if key not in self._prepared:
            self._prepared[key] = _Prepared(
                joined(list(map(_compiled_term, form))),
                starts.shape[1] - redundant_constants(form),
                self._form_nats(form, key),
            )
        formula, n_free, form_nats = self._prepared[key]
        if n_free > most_constants:
            return None
        data, noise = self.data, self.data.noise
        constants, rss, jacobian, poles, evaluations = solve(
            formula, data.weighted, starts, DESCENT, scouts, noise.perfect_rss
        )
        self.spent += CALL_COST + evaluations * formula.cost * (len(noise.y) + OVERHEAD_ROWS)
        if rss == math.inf:
            return None
        variance = noise.variance(rss, n_free)
        nats = form_nats + constant_nats(
            jacobian, constants, formula.parts, noise.y, noise.weights, variance
        )
        nats += noise.nats(rss, variance) + POLE_NATS * poles
        found = Candidate(nats, key, form, constants, n_free, rss, data, self.scaling, form_nats)
        return found if nats < math.inf else None

    def _form_nats(self, form: Form, key: str) -> float:
        nats = self._origin_nats + form_nats(form, key, self.log_prior)
        nats += key.count("step") * math.log(self.data.distinct)  # no slope prices a jump's place
        return nats - (key == "C") * NOTHING_NATS * min(len(self.data) / ROWS_FOR_CHANCE, 1)


def shortest_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    """In order of description length."""
    return sorted(candidates, key=lambda candidate: candidate.nats)


def best_of_each_size(ranked: Sequence[Sized]) -> list[Sized]:
    """The first with each number of free constants, from the fewest to the most."""
    best = {candidate.n_free: candidate for candidate in reversed(ranked)}
    return [best[size] for size in sorted(best)]


def _compiled_term(term: Term) -> Separable:
    if (formula := _compiled.get(term.key)) is None:
        if len(_compiled) > MAX_COMPILED:
            _compiled.clear()
        formula = _compiled[term.key] = separate(to_tree((term,)))
    return formula
