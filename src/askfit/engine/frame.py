"""Fitting and judging forms in units where x reaches 1 and y has a spread of 1."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from askfit.engine import description
from askfit.engine.forms import Form, Term, filled, redundant_constants
from askfit.engine.notation import to_tree
from askfit.engine.points import Points
from askfit.engine.projection import fit_separable, jacobian
from askfit.engine.proposer import Proposer
from askfit.engine.separable import Separable, joined, separate

FINISHING = (60, 1e-4)
MOST_CONSTANTS = 14
FAR = 2  # x this many widths from zero is also searched from an origin among the points
ORIGIN_NATS = 4.0
CALL_COST, OVERHEAD_POINTS = 130_000, 12  # what Python and each instruction add, as in `Separable`

_compiled: dict[str, Separable] = {}  # by the key of a term
MOST_COMPILED = 20_000


class Candidate(NamedTuple):
    nats: float
    text: str  # the key
    shape: Form  # whose own values are stale
    constants: np.ndarray
    free: int  # constants that are not redundant
    error: float
    frame: "Frame"

    @property
    def is_perfect(self) -> bool:
        return self.error <= self.frame.points.floor * len(self.frame.points)

    @property
    def form(self) -> Form:
        return filled(self.shape, iter(self.constants.tolist()))


class Frame:
    def __init__(self, measured: Points, origin: float, proposer: Proposer) -> None:
        self.origin, self.proposer = origin, proposer
        self.x_unit, self.y_unit = float(np.abs(measured.x - origin).max()) or 1.0, measured.y_unit
        self.points = self.scaled(measured)
        self.spent = 0.0
        self._prepared: dict[str, tuple[Separable, int, float]] = {}

    def scaled(self, measured: Points) -> Points:
        sigma = None if measured.sigma is None else measured.sigma / self.y_unit
        return Points((measured.x - self.origin) / self.x_unit, measured.y / self.y_unit, sigma)

    @cached_property
    def most_constants(self) -> int:
        """One point must be left over to judge by, except that two x may have their line."""
        return min(MOST_CONSTANTS, self.points.distinct, max(len(self.points) - 1, 2))

    def fit(
        self, form: Form, text: str, starts: np.ndarray, descents: int, most_constants: int
    ) -> Candidate | None:
        if text not in self._prepared:
            free, nats = (
                starts.shape[1] - redundant_constants(form),
                ORIGIN_NATS * bool(self.origin),
            )
            nats += description.form_nats(form, text, self.proposer)
            self._prepared[text] = joined(list(map(_compiled_term, form))), free, nats
        (code, operand, parts, _, cost), free, nats = self._prepared[text]
        if free > most_constants:
            return None
        points, (x, y, weights) = self.points, self.points.data
        constants, error, evaluations = fit_separable(
            code, operand, parts, x, y, weights, starts, descents, *FINISHING, points.floor * len(y)
        )
        self.spent += CALL_COST + evaluations * cost * (len(y) + OVERHEAD_POINTS)
        if error == math.inf:
            return None
        slopes, poles = jacobian(code, operand, parts, x, weights, constants)
        variance = points.variance(error, free)
        nats += description.constant_nats(slopes, constants, parts, y, weights, variance)
        nats += description.residual_nats(error, len(y), variance) + description.POLE_NATS * poles
        return (
            Candidate(nats, text, form, constants, free, error, self) if nats < math.inf else None
        )


def _compiled_term(term: Term) -> Separable:
    if (model := _compiled.get(term.key)) is None:
        if len(_compiled) > MOST_COMPILED:
            _compiled.clear()
        model = _compiled[term.key] = separate(to_tree((term,)))
    return model


def origins(x: np.ndarray) -> list[float]:
    """Zero, and for far-off x such as years, also the roundest number at or just before them."""
    low, high = float(x[0]), float(x[-1])
    if high == low or max(low, -high) <= FAR * (high - low):
        return [0.0]
    low, digits = low - (high - low) / 4, -math.ceil(math.log10(abs(x).max()))
    while (origin := round(math.ceil(low * 10.0**digits) / 10.0**digits, digits)) > high:
        digits += 1
    return [0.0, origin]
