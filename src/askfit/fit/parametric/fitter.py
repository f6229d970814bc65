"""The user's formula on an x far from zero, such as years or Unix times.

There b*exp(-k*x) needs a b that no start would guess. So the formula is fitted from an origin among
the data, and its constants are then followed as that origin moves back to zero.

Fitting the user's own formula, with or without starting values.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.expr.program import evaluate
from askfit.expr.readable import readable
from askfit.expr.tree import Node, apply, number, shared_in, with_leaves, with_shared
from askfit.fit.model import Bounds, Constant, Model, clamped, limits_of, unclamped
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.parametric.initial_guesses import StartFinder
from askfit.fit.parametric.laws import conventional
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.postprocessing.rounding import drop_insignificant_digits
from askfit.search.scaling import origins_to_try
from askfit.solve.covariance import precision_nats

FIRST_MOVE = 0.02  # of the data's width
GROWTH = 2.0  # of the distance moved, at each step
SAME_CURVE = 1e-10  # the share of y's variance by which two spellings of one curve may differ
ROWS = 50  # on which the constants are followed


def counted_from(template: Node, origins: np.ndarray) -> Node:
    """With x - origin in place of each variable."""

    def moved(leaf: Node) -> Node:
        origin = origins[int(leaf.value)] if leaf.op == "var" else 0
        return apply("sub", leaf, number(origin)) if origin else leaf

    return with_leaves(template, moved)


def origins_in(moved: Node, template: Node, variables: int) -> np.ndarray:
    """(variables,) from which `moved` is the template `counted_from`."""
    origins, waiting = np.zeros(variables), [(moved, template)]
    while waiting:
        new, old = waiting.pop()
        if old.op == "var" and new != old:
            origins[int(old.value)] = new.args[1].value
        waiting += zip(new.args, old.args, strict=False)
    return origins


@np.errstate(all="ignore")
def with_best_origin(
    direct: RefittedFormula, moved: RefittedFormula, origins: np.ndarray
) -> RefittedFormula:
    """The formula as it was written wherever that can be had, and otherwise `moved`.

    If moving the origin makes it another function, as for a power law, only `direct` will do.
    """
    data = direct.data
    if not moved.rss * (1 + 1e-6) + data.noise.perfect_rss < direct.rss:
        return direct
    X = data.thinned(ROWS).X
    curve = Dataset.of(X, evaluate(moved.template, X, moved.values))
    # Shares of the way back to zero, and the constants there.
    first = FIRST_MOVE * float((np.ptp(X, axis=0) / np.abs(origins))[origins != 0].min())
    path = [(0.0, moved.values)]
    while (done := path[-1][0]) < 1:
        share = min(first * len(path) if len(path) < 3 else done * GROWTH, 1)
        template = counted_from(direct.template, origins * (1 - share))
        fit = RefittedFormula.of(template, _foreseen(path, share), curve)
        if not fit.rss < SAME_CURVE * len(X):
            return direct if len(path) < 3 else moved
        path.append((share, fit.values))
    return RefittedFormula.of(direct.template, path[-1][1], data).with_jumps_centred()


def _foreseen(path: list[tuple[float, np.ndarray]], share: float) -> np.ndarray:
    """A place or a phase moves evenly, and the weight of an exponential by even factors."""
    if len(path) < 3:
        return path[-1][1]
    (s0, v0), (s1, v1), (s2, v2) = path[-3:]

    def onward(a: np.ndarray, b: np.ndarray, times: float) -> np.ndarray:
        return np.array([b + (b - a) * times, b * (b / a) ** times])

    misses = np.nan_to_num(np.abs(onward(v0, v1, (s2 - s1) / (s1 - s0)) - v2), nan=math.inf)
    return np.choose(misses.argmin(axis=0), onward(v1, v2, (share - s2) / (s2 - s1)))


ROWS_FOR_STARTS = 500
REFIT_EFFORT = 0.02
SLIGHTLY_WORSE = 1.001  # beyond this, it is a different optimum
PRIOR_WIDTH = 1e3  # It is a multiple of a constant's size.
CONVENTION_CHI2 = 4  # A fit may be this much worse for the sake of its constants' usual meaning.
FAR_WORSE = 2  # a start whose fit has this many times the least sum of squares is given up


@dataclass
class ParametricFitter:
    """The fit of one formula, as `selection.py` drives it. Its fits' templates are `clamped`."""

    formula: UserFormula
    known: Constraints = field(default_factory=Constraints)
    effort: float = 1.0
    seed: int = 0
    like: RefittedFormula | None = (
        None  # a fit to like data, whose origin is kept and which wins a tie
    )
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

    def search(
        self, data: Dataset, share: float = 1, earlier: RefittedFormula | None = None
    ) -> RefittedFormula:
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

    def conventional(self, fit: RefittedFormula) -> RefittedFormula:
        """Return the same curve with constants that follow any conventions of its law."""
        values = dict(zip(self.formula.names, fit.values.tolist(), strict=True)) | {
            **self.known.fixed
        }
        changed = conventional(self.formula.label, values, self.known.start)
        if changed == values or any(changed[name] != v for name, v in self.known.fixed.items()):
            return fit
        other = self._inside(
            RefittedFormula.of(fit.template, np.array([*changed.values()]), fit.data)
        )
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

    def from_values(self, values: np.ndarray, data: Dataset) -> RefittedFormula:
        """One descent from these: (constants,)."""
        return self._inside(RefittedFormula.of(clamped(self.template, self.bounds), values, data))

    def refit(self, earlier: RefittedFormula, data: Dataset) -> RefittedFormula | None:
        """From where it was, and from a few fresh starts: outliers may have led it astray."""
        if len(data) <= len(earlier.used):
            return None
        template = unclamped(earlier.template, self.bounds)
        fresh = self._from_many_starts(template, earlier.values * np.nan, data, REFIT_EFFORT)
        near = self.extend(earlier, data)  # It wins a tie, so that like terms keep their order.
        best = fresh if fresh.rss * SLIGHTLY_WORSE < near.rss else near
        return best if math.isfinite(best.rss) else None

    def extend(self, earlier: RefittedFormula, data: Dataset) -> RefittedFormula:
        """One descent from where it was."""
        return self._inside(RefittedFormula.of(earlier.template, earlier.values, data))

    def nats(self, found: RefittedFormula) -> float:
        """Return minus the restricted log-likelihood, which compares this formula's fits.

        The plain likelihood would favour weights that let the constants fit a few rows exactly.
        """
        noise, values = found.data.noise, np.abs(found.values[found.used])
        variance = noise.variance(found.rss, len(found.used))
        # The priors are so wide that only a constant which the data leave open feels them.
        widths = PRIOR_WIDTH * self._sizes.setdefault(found.template, np.where(values, values, 1))
        jacobian = np.ascontiguousarray(found.jacobian[found.used])
        return noise.nats(found.rss, variance) + precision_nats(jacobian, widths, variance)

    def at(self, found: RefittedFormula, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its values and slopes."""
        return found.at(X)

    def model(self, fit: RefittedFormula) -> Model:
        """In the user's names, and with every digit. Only its text is rounded."""
        names, fixed = self.formula.names, self.known.fixed
        values = self._clipped(
            np.array([fixed.get(n, v) for n, v in zip(names, fit.values, strict=True)])
        )
        plain = unclamped(fit.template, self.bounds)
        fit = RefittedFormula.at_values(plain, values, fit.data) if self.bounds or fixed else fit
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
            for numbers in (values, drop_insignificant_digits(fit))
        )
        covariance = fit.covariance(list(range(len(names))))
        return Model(
            tree, template, constants, covariance, fit.data, shown=shown, bounds=self.bounds
        )

    def _from_start(self, template: Node, given: np.ndarray, data: Dataset) -> RefittedFormula:
        finder = self._finder(template, data, self.bounds)
        return self._inside(
            RefittedFormula.of(clamped(template, self.bounds), finder.complete(given), data)
        )

    def _from_many_starts(
        self, template: Node, given: np.ndarray, data: Dataset, effort: float
    ) -> RefittedFormula:
        """First with no bounds, which spares the linear constants their starts."""
        values = self._finder(template, data, {}).search(given, effort)
        if (values != self._clipped(values)).any():
            values = self._finder(template, data, self.bounds).search(self._clipped(values), effort)
        return self._inside(RefittedFormula.of(clamped(template, self.bounds), values, data))

    def _finder(self, template: Node, data: Dataset, bounds: Bounds) -> StartFinder:
        size, few = len(self.formula.names), data.thinned(ROWS_FOR_STARTS)
        return StartFinder(template, size, few, self.seed, bounds)

    def _inside(self, fit: RefittedFormula) -> RefittedFormula:
        return fit.within(self.bounds).with_jumps_centred()

    def _clipped(self, values: np.ndarray) -> np.ndarray:
        return values.clip(*limits_of(self.bounds, len(values)))
