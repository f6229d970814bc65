"""What to report when the search has missed the law of data that have hardly any noise.

The residuals are then the formula's own error, and not noise. Each further term lowers them, so the
shortest description belongs to a very long formula that means nothing. A short approximation is
more use, provided that the report calls it one.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.program import evaluate
from askfit.fit.outliers import Residuals
from askfit.fit.postprocessing.candidates import CHOSEN_PATIENCE
from askfit.search.interface import Candidate
from askfit.seeds import random_stream

MIN_CONSTANTS = 7  # A formula with fewer is short as it is.
NOISE_FREE_RESIDUAL = 5e-3  # An approximation is closer than this fraction of y's spread.
# Few measurements are as precise as this, so a formula that is may have so many spare constants,
# without which it still comes this close.
TINY_RESIDUAL, SPARE_CONSTANTS, CLOSE_RESIDUAL = 1e-6, 3, 1e-3
# A law's last constant lowers the residuals by more than this factor. An approximation's does not.
LAST_TERM_GAIN = 30.0
# With more than so many exponents that are not simple numbers, it takes this larger factor.
MAX_FREE_EXPONENTS, LAST_TERM_GAIN_WITH_FREE_EXPONENTS = 2, 1e6
# Approximations are ranked as if there were so many rows, and as if none were closer than
# NOISE_FREE_RESIDUAL. Each constant costs so many nats, besides the structure.
EFFECTIVE_ROWS, CONSTANT_NATS = 24, 2.0
MAX_ROWS = 1000  # So many rows are examined for a pattern.
PROBES = 1000  # An approximation must be finite at so many points in the box of the data,
MAX_EXCURSION = 5.0  # and within this many ranges of y from the measured values.


@np.errstate(all="ignore")
def only_approximates(ranked: Sequence[Candidate], data: Dataset) -> bool:
    """Return whether a long formula follows the data closely, and yet is plainly not their law."""
    best = ranked[0]
    if best.n_free < MIN_CONSTANTS or (residual := best.relative_residual) > NOISE_FREE_RESIDUAL:
        return False
    if best.is_perfect and _simplifies_to_short_formula(best):
        return False

    def closest(max_constants: float) -> float:
        shorter = (other for other in ranked if other.n_free <= max_constants)
        return min((other.relative_residual for other in shorter), default=math.inf)

    has_simple_exponents = best.n_free_exponents <= MAX_FREE_EXPONENTS
    gain = LAST_TERM_GAIN if has_simple_exponents else LAST_TERM_GAIN_WITH_FREE_EXPONENTS
    if closest(best.n_free - 1) > gain * residual:
        return False
    # Its further terms may follow some tiny error, such as that of a finite difference.
    if residual < TINY_RESIDUAL and closest(best.n_free - SPARE_CONSTANTS) < CLOSE_RESIDUAL:
        return True
    data = data.thinned(MAX_ROWS)
    return Residuals.of(data, np.ones(len(data), bool), *best.at(data.X)).are_systematic()


@np.errstate(all="ignore")
def shortest_approximations(ranked: Sequence[Candidate]) -> list[Candidate]:
    """Rank the candidates again, so that the first is short, close and finite over the box."""

    def length(candidate: Candidate) -> float:
        residual = math.hypot(candidate.relative_residual, NOISE_FREE_RESIDUAL)
        constants = CONSTANT_NATS * candidate.n_free
        return candidate.structure_length + constants + EFFECTIVE_ROWS * math.log(residual)

    ranked = sorted(ranked, key=length)
    first = next((index for index, other in enumerate(ranked) if _stays_near(other)), 0)
    return [replace(other, description_length=length(other)) for other in ranked[first:]]


def _simplifies_to_short_formula(candidate: Candidate) -> bool:
    """Tell whether few constants remain, as when the search has a squared difference expanded."""
    with suppress(ArithmeticError, ValueError):  # A constant overflows in the user's units.
        return len(candidate.to_formula(candidate.data.X, CHOSEN_PATIENCE)[1]) < MIN_CONSTANTS
    return False


def _stays_near(candidate: Candidate) -> bool:
    data = candidate.data
    X = random_stream(0).uniform(data.ends[0], data.ends[1], (PROBES, data.variables))
    with suppress(ArithmeticError, ValueError):  # A constant overflows in the user's units.
        template, values = candidate.to_formula(data.X)
        distances = np.abs(evaluate(template, X, values) - np.median(data.y))
        return bool((distances <= MAX_EXCURSION * np.ptp(data.y)).all())
    return False
