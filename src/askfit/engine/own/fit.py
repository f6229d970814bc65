"""Fitting the user's own formula, with or without starting values."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.polish import Polished
from askfit.engine.model import Constant, Model
from askfit.engine.own.formula import OwnFormula
from askfit.engine.own.starts import StartFinder
from askfit.engine.result import FitResult, Note
from askfit.errors import InputError
from askfit.expr.readable import readable
from askfit.expr.tree import number, with_shared

ROWS_FOR_STARTS = 500
SLIGHTLY_WORSE = 1.001  # beyond this, it is a different optimum
FAR_WORSE = 2  # a start whose fit has this many times the least sum of squares is given up

NOTES = {
    "start_replaced": "Your start led to a much worse fit, so this one is from other starts.",
    "start_kept": "This is the fit nearest your start. Without it, a closer one is found.",
    "e_fitted": "e was fitted, like any other name. For Euler's number, write exp(...).",
}


def fit_own_formula(
    formula: OwnFormula, data: Dataset, start: Mapping[str, float] | None, effort: float, seed: int
) -> FitResult:
    """`start` has values for any of the constants. All of them keep every digit."""
    (template, names), start = formula, {} if start is None else start
    _check(names, data, start)
    given = np.array([start.get(name, np.nan) for name in names], np.float64)
    finder = StartFinder(template, len(names), data.thinned(ROWS_FOR_STARTS), seed)
    best, codes = Polished.of(template, finder.search(given, effort), data), []
    if start:
        own, rounding = Polished.of(template, finder.complete(given), data), data.noise.perfect_rss
        if own.rss > FAR_WORSE * best.rss + rounding:
            codes.append("start_replaced")
        else:  # ties go to the start, which may be what tells two like terms apart
            codes += ["start_kept"] * (own.rss > SLIGHTLY_WORSE * best.rss + rounding)
            best = own
    if not math.isfinite(best.rss):
        raise InputError(
            "The formula has no finite value at some x, for any constants that were tried. "
            "Check it for a root or a log of a negative number, or give starting values."
        )
    tree = readable(with_shared(template, dict(enumerate(map(number, best.values)))))
    constants = map(Constant, names, best.values.tolist(), map(best.stderr, best.used))
    model = Model(tree, template, tuple(constants), best.covariance(best.used), data)
    notes = (Note(code, NOTES[code]) for code in codes + ["e_fitted"] * ("e" in names))
    return FitResult(data, model, (model,), notes=tuple(notes))


def _check(names: tuple[str, ...], data: Dataset, start: Mapping[str, float]) -> None:
    if not isinstance(start, Mapping):
        raise InputError('The start should name its constants, as in {"a": 1.5}.')
    for name, value in start.items():
        if name not in names:
            known = ", ".join(names) or "none"
            raise InputError(f"The formula has no constant {name}. Its constants: {known}.")
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"The start of {name} should be a finite number.")
    if len(names) > len(data):
        raise InputError(
            f"The formula has {len(names)} constants, and {len(data)} points cannot fix them."
        )
