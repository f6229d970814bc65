"""Fitting the user's own formula, with or without starting values."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.polish import Polished
from askfit.engine.finish.tidy import without_idle_digits
from askfit.engine.model import Constant, Model
from askfit.engine.own.conventions import conventional
from askfit.engine.own.formula import OwnFormula
from askfit.engine.own.knowledge import Knowledge
from askfit.engine.own.origin import counted_from, origins_in, with_best_origin
from askfit.engine.own.starts import StartFinder
from askfit.engine.ranges import Bounds, clamped, limits_of, unclamped
from askfit.engine.search.scaling import origins_to_try
from askfit.errors import InputError
from askfit.expr.readable import readable
from askfit.expr.tree import Node, number, shared_in, with_shared
from askfit.solve.covariance import precision_nats

ROWS_FOR_STARTS = 500
REFIT_EFFORT = 0.02
SLIGHTLY_WORSE = 1.001  # beyond this, it is a different optimum
PRIOR_WIDTH = 1e3  # It is a multiple of a constant's size.
CONVENTION_CHI2 = 4  # A fit may be this much worse for the sake of its constants' usual meaning.
FAR_WORSE = 2  # a start whose fit has this many times the least sum of squares is given up


@dataclass
class ParametricFitter:
    """The fit of one formula, as `selection.py` drives it. Its fits' templates are `clamped`."""

    formula: OwnFormula
    known: Knowledge = field(default_factory=Knowledge)
    effort: float = 1.0
    seed: int = 0
    like: Polished | None = None  # a fit to like data, whose origin is kept and which wins a tie
    codes: list[str] = field(default_factory=list)  # of the notes on the last search
    _sizes: dict[Node, np.ndarray] = field(default_factory=dict, init=False)  # at the first fit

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
        if earlier and (near := self.extend(earlier, data)).rss <= (1 + 1e-6) * best.rss:
            best = near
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
        return self.conventional(best)

    def conventional(self, fit: Polished) -> Polished:
        """Return the same curve with constants that follow any conventions of its law."""
        values = dict(zip(self.formula.names, fit.values.tolist(), strict=True)) | {
            **self.known.fixed
        }
        changed = conventional(self.formula.label, values, self.known.start)
        if changed == values or any(changed[name] != v for name, v in self.known.fixed.items()):
            return fit
        other = self._inside(Polished.of(fit.template, np.array([*changed.values()]), fit.data))
        allowed = (
            CONVENTION_CHI2 * float(np.fmax(fit.variance, 0)) + 1e4 * fit.data.noise.perfect_rss
        )
        if other.rss <= fit.rss + allowed:
            return other
        self.codes += ["unconventional"] * (not self.bounds)
        return fit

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
        """From where it was, and from a few fresh starts: outliers may have led it astray."""
        if len(data) <= len(earlier.used):
            return None
        template = unclamped(earlier.template, self.bounds)
        fresh = self._from_many_starts(template, earlier.values * np.nan, data, REFIT_EFFORT)
        near = self.extend(earlier, data)  # It wins a tie, so that like terms keep their order.
        best = fresh if fresh.rss * SLIGHTLY_WORSE < near.rss else near
        return best if math.isfinite(best.rss) else None

    def extend(self, earlier: Polished, data: Dataset) -> Polished:
        """One descent from where it was."""
        return self._inside(Polished.of(earlier.template, earlier.values, data))

    def nats(self, found: Polished) -> float:
        """Return minus the restricted log-likelihood, which compares this formula's fits.

        The plain likelihood would favour weights that let the constants fit a few rows exactly.
        """
        noise, values = found.data.noise, np.abs(found.values[found.used])
        variance = noise.variance(found.rss, len(found.used))
        # The priors are so wide that only a constant which the data leave open feels them.
        widths = PRIOR_WIDTH * self._sizes.setdefault(found.template, np.where(values, values, 1))
        jacobian = np.ascontiguousarray(found.jacobian[found.used])
        return noise.nats(found.rss, variance) + precision_nats(jacobian, widths, variance)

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
