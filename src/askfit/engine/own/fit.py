"""Fitting the user's own formula, with or without starting values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.notes import has_pattern
from askfit.engine.finish.polish import Polished
from askfit.engine.model import Constant, Model
from askfit.engine.own.formula import SLIPS, OwnFormula
from askfit.engine.own.origin import counted_from, with_best_origin
from askfit.engine.own.starts import StartFinder
from askfit.engine.result import FitResult, Note
from askfit.engine.search.scaling import origins_to_try
from askfit.engine.weighing import SAMPLE_ROWS, Weigher
from askfit.engine.wild import ROBUST
from askfit.errors import InputError
from askfit.expr.readable import readable
from askfit.expr.tree import Node, number, with_shared

ROWS_FOR_STARTS = 500
REFIT_EFFORT = 0.02
SLIGHTLY_WORSE = 1.001  # beyond this, it is a different optimum
FAR_WORSE = 2  # a start whose fit has this many times the least sum of squares is given up

NOTES = {
    "start_replaced": "Your start led to a much worse fit, so this one is from other starts.",
    "start_kept": "This is the fit nearest your start. Without it, a closer one is found.",
    "e_fitted": "e was fitted, like any other name. For Euler's number, write exp(...).",
    "function_fitted": "{0} was fitted as a constant. For the function, write {0}(...).",
    "shifted": "Counted from zero, a constant would be too large to hold or too sensitive to fit. "
    "So {0}, and the constants are those of the formula as it is printed.",
    "relative": "Errors were taken to be equal, but the scatter grows with y. "
    "Try --errors relative.",
    "poisson": "Errors were taken to be equal, but y scatters as counts do. Try --errors poisson.",
}


@dataclass
class OwnFitter:
    """The fit of one formula, as `weighing.py` drives it. `start` has values for any constants."""

    formula: OwnFormula
    start: Mapping[str, float] | None
    effort: float
    seed: int
    codes: list[str] = field(default_factory=list)  # of the notes on the last search

    def search(self, data: Dataset, share: float = 1, earlier: Polished | None = None) -> Polished:
        """The fit nearest the user's start, unless other starts do much better."""
        (template, names), start = self.formula, {} if self.start is None else self.start
        _check(names, data, start)
        given = np.array([start.get(name, np.nan) for name in names], np.float64)
        effort, self.codes = share * self.effort, []
        best = self._from_many_starts(template, given, data, effort)
        if (origin := origins_to_try(data.X)[-1]).any():
            moved = self._from_many_starts(
                counted_from(template, origin), given * np.nan, data, effort
            )
            best = with_best_origin(best, moved, origin)
        if earlier:
            best = min(best, self.extend(earlier, data), key=lambda fit: fit.rss)
        if start:
            own = self._from_start(template, given, data)
            if origin.any():
                moved = self._from_start(counted_from(template, origin), given, data)
                own = with_best_origin(own, moved, origin)
            if own.rss > FAR_WORSE * best.rss + data.noise.perfect_rss:
                self.codes.append("start_replaced")
            else:  # ties go to the start, which may be what tells two like terms apart
                is_worse = own.rss > SLIGHTLY_WORSE * best.rss + data.noise.perfect_rss
                self.codes, best = ["start_kept"] * is_worse, own
        if not math.isfinite(best.rss):
            raise InputError(
                "The formula has no finite value at some x, for any constants that were tried. "
                "Check it for a root or a log of a negative number, or give starting values."
            )
        return best

    def refit(self, earlier: Polished, data: Dataset) -> Polished | None:
        """From where it was, and from a few fresh starts: wild rows may have led it astray."""
        if len(data) <= len(earlier.values):
            return None
        fresh = self._from_many_starts(
            earlier.template, earlier.values * np.nan, data, REFIT_EFFORT
        )
        best = min(self.extend(earlier, data), fresh, key=lambda fit: fit.rss)
        return best if math.isfinite(best.rss) else None

    def extend(self, earlier: Polished, data: Dataset) -> Polished:
        """One descent from where it was."""
        return Polished.of(earlier.template, earlier.values, data).with_jumps_centred()

    def nats(self, found: Polished) -> float:
        """Of the residuals alone, since the formula is always the same."""
        noise = found.data.noise
        return noise.nats(found.rss, noise.variance(found.rss, len(found.used)))

    def at(self, found: Polished, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its values and slopes."""
        return found.at(X)

    def _from_start(self, template: Node, given: np.ndarray, data: Dataset) -> Polished:
        finder = StartFinder(template, len(given), data.thinned(ROWS_FOR_STARTS), self.seed)
        return Polished.of(template, finder.complete(given), data).with_jumps_centred()

    def _from_many_starts(
        self, template: Node, given: np.ndarray, data: Dataset, effort: float
    ) -> Polished:
        finder = StartFinder(template, len(given), data.thinned(ROWS_FOR_STARTS), self.seed)
        return Polished.of(template, finder.search(given, effort), data).with_jumps_centred()


def fit_own_formula(
    fitter: OwnFitter, data: Dataset, errors: str | None, robust: bool
) -> FitResult:
    """Errors are equal and no row is set aside unless the user says so. Every digit is kept."""
    (template, names), advice = fitter.formula, []
    if errors in (None, "equal") and not robust:
        best = fitter.search(data)
    else:
        kind = None if data.noise.has_sigmas else errors or "equal"
        best, _, data, kept, *_ = Weigher(fitter, kind, ROBUST if robust else None)(data)
        best, wild = best.reweighed(), data[~kept]
    codes = list(fitter.codes)
    if not robust:
        far = Weigher(fitter, errors, ROBUST).far_rows(best, best.data)
        # Rows that are far off under equal errors may be usual under others.
        advice = [] if errors else _advice_on_errors(fitter, best, far)
        wild = best.data[far & (not advice)]
    elif not errors:
        advice = _advice_on_errors(fitter, best, np.zeros(len(best.data), bool))
    tree = readable(with_shared(best.template, dict(enumerate(map(number, best.values)))))
    constants = map(Constant, names, best.values.tolist(), map(best.stderr, best.used))
    model = Model(tree, best.template, tuple(constants), best.covariance(best.used), best.data)
    notes = [Note(code, NOTES[code]) for code in codes + ["e_fitted"] * ("e" in names)]
    for name in set(names) & set(SLIPS):
        notes.append(Note("function_fitted", NOTES["function_fitted"].format(name)))
    if best.template != template:
        origins = zip(data.x_columns, origins_to_try(data.X)[-1], strict=True)
        shifts = [f"{x.in_formula} was shifted by {by:.15g}" for x, by in origins if by]
        notes.append(Note("shifted", NOTES["shifted"].format(" and ".join(shifts))))
    return FitResult(best.data, model, (model,), notes=(*notes, *advice), wild=wild)


def _advice_on_errors(fitter: OwnFitter, fit: Polished, far: np.ndarray) -> list[Note]:
    """Other errors must do better than equal ones do without the `far` rows."""
    sample, weigher = fit.data.thinned(SAMPLE_ROWS), Weigher(fitter)
    kept = ~np.isin(sample.lines, fit.data.lines[far])
    now = weigher.weighed(fitter.extend(fit, sample[kept]), sample, kept)
    best = min(weigher.other_errors(now), key=lambda other: other.nats, default=now)
    # What a wrong formula leaves can grow with y too, but it is no noise.
    if not best.nats < now.nats or has_pattern(best.residuals.scores, sample.X):
        return []
    return [Note("other_errors", NOTES[best.errors])]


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
