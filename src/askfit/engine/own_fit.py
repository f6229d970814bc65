"""Fitting the user's own formula, with or without starting values."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from askfit.engine.discovery import Findings
from askfit.engine.estimate import Estimate
from askfit.engine.formula import Formula
from askfit.engine.guesses import Guesses
from askfit.engine.own_formula import OwnFormula
from askfit.engine.points import Points
from askfit.errors import InputError

SEARCH_POINTS = 500
FAR_WORSE = 2  # a start whose fit has this many times the least error is given up


def fit_own_formula(
    formula: OwnFormula, points: Points, start: Mapping[str, float], effort: float, seed: int
) -> Findings:
    template, names = formula
    _check(names, points, start)
    given = np.array([start.get(name, np.nan) for name in names], np.float64)
    guesses = Guesses(template, len(names), points.thinned(SEARCH_POINTS), seed)
    best = Estimate.polished(template, guesses.search(given, effort), points)
    notes: list[str] = []
    if start:
        own = Estimate.polished(template, guesses.complete(given), points)
        # Ties go to the start, which may be what tells two like terms apart.
        if own.error > FAR_WORSE * best.error + points.floor * len(points):
            notes.append("Your start led to a much worse fit, so this one is from other starts.")
        else:
            if own.error > 1.001 * best.error + points.floor * len(points):
                notes.append(
                    "This is the fit nearest your start. Without it, a closer one is found."
                )
            best = own
    if not math.isfinite(best.error):
        raise InputError(
            "The formula has no finite value at some x, for any constants that were tried. "
            "Check it for a root or a log of a negative number, or give starting values."
        )
    if "e" in names:
        notes.append("e was fitted, like any other name. For Euler's number, write exp(...).")
    fitted = Formula.as_written(best, names)
    return Findings(points, fitted, (fitted,), notes=tuple(notes))


def _check(names: tuple[str, ...], points: Points, start: Mapping[str, float]) -> None:
    if not isinstance(start, Mapping):
        raise InputError('The start should name its constants, as in {"a": 1.5}.')
    for name, value in start.items():
        if name not in names:
            known = ", ".join(names) or "none"
            raise InputError(f"The formula has no constant {name}. Its constants: {known}.")
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"The start of {name} should be a finite number.")
    if len(names) > len(points):
        raise InputError(
            f"The formula has {len(names)} constants, and {len(points)} points cannot fix them."
        )
