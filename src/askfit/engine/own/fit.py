"""Fitting the user's own formula, with or without starting values."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.notes import has_pattern
from askfit.engine.finish.polish import Polished
from askfit.engine.finish.tidy import without_idle_digits
from askfit.engine.model import Constant, Model
from askfit.engine.own.formula import SLIPS, OwnFormula
from askfit.engine.own.knowledge import Knowledge
from askfit.engine.own.origin import counted_from, origins_in, with_best_origin
from askfit.engine.own.starts import StartFinder
from askfit.engine.ranges import Bounds, clamped, limits_of, unclamped
from askfit.engine.result import FitResult, Note
from askfit.engine.search.scaling import origins_to_try
from askfit.engine.weighing import SAMPLE_ROWS, Weigher
from askfit.engine.wild import ROBUST
from askfit.errors import InputError
from askfit.expr.readable import readable
from askfit.expr.tree import Node, number, shared_in, with_shared

ROWS_FOR_STARTS = 500
REFIT_EFFORT = 0.02
SLIGHTLY_WORSE = 1.001  # beyond this, it is a different optimum
FAR_WORSE = 2  # a start whose fit has this many times the least sum of squares is given up

NOTES = {
    "start_replaced": "Your start led to a much worse fit, so this one is from other starts.",
    "start_kept": "This is the fit nearest your start. Without it, a closer one is found.",
    "e_fitted": "e was fitted, like any other name. For Euler's number, write exp(...).",
    "function_fitted": "{0} was fitted as a constant. For the function, write {0}(...).",
    "at_bound": "{0} is at its bound, and the data would take it further. Quote its interval, "
    "since a standard error knows of no bound.",
    "shifted": "Counted from zero, a constant would be too large to hold or too sensitive to fit. "
    "So {0}, and the constants are those of the formula as it is printed.",
    "relative": "Errors were taken to be equal, but the scatter grows with y. "
    "Try --errors relative.",
    "poisson": "Errors were taken to be equal, but y scatters as counts do. Try --errors poisson.",
}


@dataclass
class OwnFitter:
    """The fit of one formula, as `weighing.py` drives it. Its fits' templates are `clamped`."""

    formula: OwnFormula
    known: Knowledge = field(default_factory=Knowledge)
    effort: float = 1.0
    seed: int = 0
    like: Polished | None = None  # a fit to like data, whose origin is kept and which wins a tie
    codes: list[str] = field(default_factory=list)  # of the notes on the last search

    @cached_property
    def bounds(self) -> Bounds:
        """Of the constants that are fitted."""
        names, known = enumerate(self.formula.names), self.known
        return {i: known.limits(n) for i, n in names if n in known.bounds and n not in known.fixed}

    @cached_property
    def template(self) -> Node:
        """With numbers for the fixed constants."""
        fixed = self.known.fixed.items()
        numbers = {self.formula.names.index(name): number(value) for name, value in fixed}
        return with_shared(self.formula.template, numbers)

    def search(self, data: Dataset, share: float = 1, earlier: Polished | None = None) -> Polished:
        """The fit nearest the user's start, unless other starts do much better."""
        template, start = self.template, self.known.start
        self.check_rows(data)
        given = np.array([start.get(name, np.nan) for name in self.formula.names], np.float64)
        effort, self.codes, origin = share * self.effort, [], origins_to_try(data.X)[-1]
        if self.like:
            template, origin = unclamped(self.like.template, self.bounds), 0 * origin
        best = self._from_many_starts(template, given, data, effort)
        if origin.any():
            shifted = counted_from(template, origin)
            moved = self._from_many_starts(shifted, given * np.nan, data, effort)
            best = self._inside(with_best_origin(best, moved, origin))
        if self.like and (near := self.extend(self.like, data)).rss <= (1 + 1e-6) * best.rss:
            best = near
        if earlier:
            best = min(best, self.extend(earlier, data), key=lambda fit: fit.rss)
        if start:
            own = self._from_start(template, given, data)
            if origin.any():
                moved = self._from_start(counted_from(template, origin), given, data)
                own = self._inside(with_best_origin(own, moved, origin))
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

    def check_rows(self, data: Dataset) -> None:
        """Refuses fewer than there are constants to fit."""
        if (size := len(shared_in(self.template))) > len(data):
            raise InputError(
                f"The formula has {size} constants, and {len(data)} points cannot fix them."
            )

    def from_values(self, values: np.ndarray, data: Dataset) -> Polished:
        """One descent from these: (constants,)."""
        return self._inside(Polished.of(clamped(self.template, self.bounds), values, data))

    def refit(self, earlier: Polished, data: Dataset) -> Polished | None:
        """From where it was, and from a few fresh starts: wild rows may have led it astray."""
        if len(data) <= len(earlier.used):
            return None
        template = unclamped(earlier.template, self.bounds)
        fresh = self._from_many_starts(template, earlier.values * np.nan, data, REFIT_EFFORT)
        best = min(self.extend(earlier, data), fresh, key=lambda fit: fit.rss)
        return best if math.isfinite(best.rss) else None

    def extend(self, earlier: Polished, data: Dataset) -> Polished:
        """One descent from where it was."""
        return self._inside(Polished.of(earlier.template, earlier.values, data))

    def nats(self, found: Polished) -> float:
        """Of the residuals alone, since the formula is always the same."""
        noise = found.data.noise
        return noise.nats(found.rss, noise.variance(found.rss, len(found.used)))

    def at(self, found: Polished, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its values and slopes."""
        return found.at(X)

    def model(self, fit: Polished) -> Model:
        """In the user's names, and with every digit. Only its text is rounded."""
        names, fixed = self.formula.names, self.known.fixed
        values = self._clipped(
            np.array([fixed.get(n, v) for n, v in zip(names, fit.values, strict=True)])
        )
        plain = unclamped(fit.template, self.bounds)
        fit = Polished.at_values(plain, values, fit.data) if self.bounds or fixed else fit
        template = self.formula.template
        if plain != self.template:
            template = counted_from(template, origins_in(plain, self.template, fit.data.variables))
        constants = tuple(
            Constant(
                name, float(values[i]), 0.0 if name in fixed else fit.stderr(i), fixed=name in fixed
            )
            for i, name in enumerate(names)
        )
        tree, shown = (
            readable(with_shared(template, dict(enumerate(map(number, numbers)))))
            for numbers in (values, without_idle_digits(fit))
        )
        covariance = fit.covariance(list(range(len(names))))
        return Model(
            tree, template, constants, covariance, fit.data, shown=shown, bounds=self.bounds
        )

    def _from_start(self, template: Node, given: np.ndarray, data: Dataset) -> Polished:
        finder = self._finder(template, data, self.bounds)
        return self._inside(
            Polished.of(clamped(template, self.bounds), finder.complete(given), data)
        )

    def _from_many_starts(
        self, template: Node, given: np.ndarray, data: Dataset, effort: float
    ) -> Polished:
        """First with no bounds, which spares the linear constants their starts."""
        values = self._finder(template, data, {}).search(given, effort)
        if (values != self._clipped(values)).any():
            values = self._finder(template, data, self.bounds).search(self._clipped(values), effort)
        return self._inside(Polished.of(clamped(template, self.bounds), values, data))

    def _finder(self, template: Node, data: Dataset, bounds: Bounds) -> StartFinder:
        size, few = len(self.formula.names), data.thinned(ROWS_FOR_STARTS)
        return StartFinder(template, size, few, self.seed, bounds)

    def _inside(self, fit: Polished) -> Polished:
        return fit.within(self.bounds).with_jumps_centred()

    def _clipped(self, values: np.ndarray) -> np.ndarray:
        return values.clip(*limits_of(self.bounds, len(values)))


def fit_own_formula(
    fitter: OwnFitter, data: Dataset, errors: str | None, robust: bool
) -> FitResult:
    """Errors are equal and no row is set aside unless the user says so."""
    advice = []
    if errors in (None, "equal") and not robust:
        best = fitter.search(data)
    else:
        kind = None if data.noise.has_sigmas else errors or "equal"
        best, _, data, kept, *_ = Weigher(fitter, kind, ROBUST if robust else None)(data)
        best, wild = best.reweighed().within(fitter.bounds), data[~kept]
    codes = list(fitter.codes)
    if not robust:
        far = Weigher(fitter, errors, ROBUST).far_rows(best, best.data)
        # Rows that are far off under equal errors may be usual under others.
        advice = [] if errors else _advice_on_errors(fitter, best, far)
        wild = best.data[far & (not advice)]
    elif not errors:
        advice = _advice_on_errors(fitter, best, np.zeros(len(best.data), bool))
    model = fitter.model(best)
    notes = [Note(code, NOTES[code]) for code in codes] + notes_on_constants(fitter, model)
    return FitResult(best.data, model, (model,), notes=(*notes, *advice), wild=wild)


def notes_on_constants(fitter: OwnFitter, model: Model) -> list[Note]:
    """On names that may be slips, on bounds that were met, and on a shifted x."""
    names = fitter.formula.names
    notes = [Note("e_fitted", NOTES["e_fitted"])] * ("e" in names)
    for name in sorted(set(names) & set(SLIPS)):
        notes.append(Note("function_fitted", NOTES["function_fitted"].format(name)))
    for index, ends in model.bounds.items():
        if (constant := model.constants[index]).value in ends:
            notes.append(Note("at_bound", NOTES["at_bound"].format(constant.name)))
    origins = origins_in(model.template, fitter.formula.template, model.data.variables)
    pairs = zip(model.data.x_columns, origins, strict=True)
    if shifts := [f"{x.in_formula} was shifted by {by:.15g}" for x, by in pairs if by]:
        notes.append(Note("shifted", NOTES["shifted"].format(" and ".join(shifts))))
    return notes


def _advice_on_errors(fitter: OwnFitter, fit: Polished, far: np.ndarray) -> list[Note]:
    """Other errors must do better than equal ones do without the `far` rows."""
    sample, weigher = fit.data.thinned(SAMPLE_ROWS), Weigher(fitter)
    kept = ~np.isin(sample.lines, fit.data.lines[far])
    now = weigher.weighed(fitter.extend(fit, sample[kept]), sample, kept)
    best = min(weigher.other_errors(now), key=lambda other: other.nats, default=now)
    # What a wrong formula leaves can grow with y too, but it is no noise.
    is_noise = np.abs(now.curve - sample.y).max() > 1e-8 * sample.noise.y_spread
    if not (best.nats < now.nats and is_noise) or has_pattern(best.residuals.scores, sample.X):
        return []
    return [Note("other_errors", NOTES[best.errors])]
