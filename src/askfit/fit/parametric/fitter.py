"""`ParametricFitter` fits a user-specified formula, with or without starting values.

It runs multistart least squares, prefers the optimum nearest any starting values that the user
gave, and respects bounds and fixed constants. `askfit.fit.selection` drives it as it does a search.

An x that lies far from zero, such as years or Unix times, needs care: b*exp(-k*x) has a b that
no guess would reach. So the formula is also fitted with x counted from an origin among the data.
The functions at the end then follow its constants by continuation, as that origin moves back to 0.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from askfit.dataset import Dataset
from askfit.error_models import EXACT_MARGIN, BinomialNoise
from askfit.errors import InputError
from askfit.expr.program import evaluate
from askfit.expr.readable import folded
from askfit.expr.tree import Node, apply, number, shared_in, with_leaves, with_shared
from askfit.fit.model import Bounds, Constant, Model, clamped, limits_of, unclamped, with_values
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.parametric.initial_guesses import MultiStart
from askfit.fit.parametric.laws import apply_conventions
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.postprocessing.rounding import drop_insignificant_digits
from askfit.search.interface import origins_to_try
from askfit.solve.covariance import precision_nats

MULTISTART_ROWS = 500  # Initial guesses are tried on a sample of this many rows.
REFIT_EFFORT = 0.02  # A refit spends this effort on fresh guesses.
# These are ratios of two fits' RSS.
TIED = 1 + 1e-6
OTHER_OPTIMUM = 1.001  # Beyond this, the two are different optima.
FAR_WORSE = 2  # Beyond this, the fit from the user's starting values is given up.
CONVENTION_CHI2 = 4  # Chi-squared may rise by this much so that a law's conventions are met.
PRIOR_WIDTH = 1e3  # A constant's prior is this many times as wide as its first fitted value.

# Continuation first moves the origin by this fraction of the data's width, twice. Each later step
# multiplies the distance moved by STEP_GROWTH.
FIRST_STEP, STEP_GROWTH = 0.02, 2.0
CONTINUATION_ROWS = 50
SAME_CURVE = 1e-10  # A step must keep the curve to within this fraction of its variance.


@dataclass
class ParametricFitter:
    """This is the `Fitter` for one formula. Its fits' templates are `clamped` to the bounds."""

    formula: UserFormula
    known: Constraints = field(default_factory=Constraints)
    effort: float = 1.0
    seed: int = 0
    # This is a fit to similar data, such as another group. Its origin is kept, and it wins a tie.
    like: RefittedFormula | None = None
    codes: list[str] = field(default_factory=list)  # The last search calls for these notes.
    _first_sizes: dict[Node, np.ndarray] = field(default_factory=dict, init=False)  # by template

    @cached_property
    def bounds(self) -> Bounds:
        """Return the bounds of the constants that are fitted, by their indices."""
        bounded = self.known.bounds.keys() - self.known.fixed.keys()
        return {i: self.known.limits(n) for i, n in enumerate(self.formula.names) if n in bounded}

    @cached_property
    def template(self) -> Node:
        """Return the formula's template with numbers in place of the fixed constants."""
        fixed = self.known.fixed.items()
        numbers = {self.formula.names.index(name): number(value) for name, value in fixed}
        return with_shared(self.formula.template, numbers)

    def search(
        self, data: Dataset, effort_fraction: float = 1, earlier: RefittedFormula | None = None
    ) -> RefittedFormula:
        """Return the fit nearest the user's starting values, unless others do much better.

        Raise InputError if there are too few rows, or if no constants give finite values.
        """
        self.check_rows(data)
        self.codes = []
        if self.formula.guess:
            guess = self.formula.guess(data, self.known, effort_fraction * self.effort)
            fits = [self.extend(previous, data) for previous in (self.like, earlier) if previous]
            return min([*fits, self.from_values(self._clipped(guess), data)], key=lambda f: f.rss)
        template, origins = self.template, origins_to_try(data.X)[-1]
        if self.like:  # Its template already has any shift of the origin.
            template, origins = unclamped(self.like.template, self.bounds), np.zeros_like(origins)
        given = np.array([self.known.start.get(n, np.nan) for n in self.formula.names], np.float64)
        effort, shifted = effort_fraction * self.effort, _with_origins(template, origins)
        best = self._from_many_guesses(template, given, data, effort)
        if origins.any():
            shifted_fit = self._from_many_guesses(shifted, given * np.nan, data, effort)
            best = self._polished(_best_of_origins(best, shifted_fit, origins))
        for previous in (self.like, earlier):
            if previous and (nearby := self.extend(previous, data)).rss <= TIED * best.rss:
                best = nearby
        if self.known.start:
            nearby = self._from_guess(template, given, data)
            if origins.any():
                shifted_fit = self._from_guess(shifted, given, data)
                nearby = self._polished(_best_of_origins(nearby, shifted_fit, origins))
            if nearby.rss > FAR_WORSE * best.rss + data.noise.perfect_rss:
                self.codes.append("start_replaced")
            else:  # The user's values win a tie, since they may tell two similar terms apart.
                if nearby.rss > OTHER_OPTIMUM * best.rss + data.noise.perfect_rss:
                    self.codes.append("start_kept")
                best = nearby
        if not math.isfinite(best.rss):
            raise InputError(
                "The formula has no finite value at some x, for any constants that were tried. "
                "Check it for a root or a log of a negative number, or give starting values."
            )
        return self.with_conventions(best)

    def refit(self, earlier: RefittedFormula, data: Dataset) -> RefittedFormula | None:
        """Refit to other rows or weights, or return None if no fit is finite or has a spare row.

        A few fresh guesses are tried too, since outliers may have led the earlier fit astray.
        """
        if len(data) <= len(earlier.used):
            return None
        best = self.extend(earlier, data)  # It wins a tie, so similar terms keep their order.
        if not self.formula.guess:
            template, no_guess = unclamped(earlier.template, self.bounds), earlier.values * np.nan
            fresh = self._from_many_guesses(template, no_guess, data, REFIT_EFFORT)
            best = fresh if fresh.rss * OTHER_OPTIMUM < best.rss else best
        return best if math.isfinite(best.rss) else None

    def extend(self, earlier: RefittedFormula, data: Dataset) -> RefittedFormula:
        """Fit `data` once, from the constants of the earlier fit."""
        return self._fit_once(earlier.template, earlier.values, data)

    def from_values(self, values: np.ndarray, data: Dataset) -> RefittedFormula:
        """Fit `data` once, from the initial guess `values`, (constants,)."""
        return self._fit_once(clamped(self.template, self.bounds), values, data)

    def nats(self, fit: RefittedFormula) -> float:
        """Return the negative restricted log-likelihood, which compares this formula's fits.

        The plain likelihood would favour weights that let the constants fit a few rows exactly.
        """
        noise, sizes = fit.data.noise, np.abs(fit.values[fit.used])
        variance = noise.variance(fit.rss, len(fit.used))
        # All fits share one prior. It is so wide that it affects only an undetermined constant.
        widths = PRIOR_WIDTH * self._first_sizes.setdefault(fit.template, np.where(sizes, sizes, 1))
        jacobian = np.ascontiguousarray(fit.jacobian[fit.used])
        return noise.nats(fit.rss, variance) + precision_nats(jacobian, widths, variance)

    def at(self, fit: RefittedFormula, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the fit's values, (rows,), and its Jacobian, (rows, constants)."""
        return fit.at(X)

    def check_rows(self, data: Dataset) -> None:
        """Raise InputError if there are fewer rows than constants to fit."""
        if (size := len(shared_in(self.template))) > len(data):
            raise InputError(f"{len(data)} points cannot determine the formula's {size} constants.")

    def with_conventions(self, fit: RefittedFormula) -> RefittedFormula:
        """Return the same curve with constants that follow any conventions of its law.

        The fit stays as it is if that would change a fixed constant, or fit clearly worse.
        """
        fixed = self.known.fixed
        values = dict(zip(self.formula.names, fit.values.tolist(), strict=True)) | {**fixed}
        changed = apply_conventions(self.formula.label, values, self.known.start)
        if changed == values or any(changed[name] != value for name, value in fixed.items()):
            return fit
        other = self._fit_once(fit.template, np.array([*changed.values()]), fit.data)
        rounding = EXACT_MARGIN * fit.data.noise.perfect_rss
        if other.rss <= fit.rss + (CONVENTION_CHI2 * float(np.fmax(fit.variance, 0)) + rounding):
            return other
        if not self.bounds:  # The user's bounds may be what rules the usual order out.
            self.codes.append("unconventional")
        return fit

    def model(self, fit: RefittedFormula) -> Model:
        """Return the fit as a model in the user's names. Only its printed text is rounded."""
        names, fixed = self.formula.names, self.known.fixed
        values = np.array([fixed.get(n, v) for n, v in zip(names, fit.values, strict=True)])
        values, plain = self._clipped(values), unclamped(fit.template, self.bounds)
        data = fit.data
        if isinstance(data.noise, BinomialNoise):  # Reweighting only nears a plateau of 0 or 1.
            for ends in limits_of(self.bounds, len(values)):
                values = np.where(np.isin(ends, (0, 1)) & (abs(values - ends) < 1e-5), ends, values)
            data = replace(data, noise=data.noise.for_intervals(evaluate(plain, data.X, values)))
        # The standard errors come from the Jacobian without clamps.
        if self.bounds or fixed or data is not fit.data:
            fit = RefittedFormula.at_values(plain, values, data)
        template = self.formula.template
        if plain != self.template:  # The origin could not be moved back to zero.
            template = _with_origins(template, origins_in(plain, self.template, fit.data.variables))
        constants = tuple(
            Constant(n, float(values[i]), 0.0 if n in fixed else fit.stderr(i), fixed=n in fixed)
            for i, n in enumerate(names)
        )
        tree = folded(with_values(template, values))
        shown = folded(with_values(template, drop_insignificant_digits(fit)))
        covariance = fit.covariance(list(range(len(names))))
        return Model(
            tree, template, constants, covariance, fit.data, shown=shown, bounds=self.bounds
        )

    def _from_guess(self, template: Node, given: np.ndarray, data: Dataset) -> RefittedFormula:
        """Fit from the user's starting values, `given`, in which NaN marks a missing one."""
        guess = self._multistart(template, data, self.bounds).complete(given)
        return self._fit_once(clamped(template, self.bounds), guess, data)

    def _from_many_guesses(
        self, template: Node, given: np.ndarray, data: Dataset, effort: float
    ) -> RefittedFormula:
        """Fit by multistart. Bounds are ignored at first, so linear constants need no guesses."""
        values = self._multistart(template, data, {}).search(given, effort)
        if (values != (clipped := self._clipped(values))).any():
            values = self._multistart(template, data, self.bounds).search(clipped, effort)
        return self._fit_once(clamped(template, self.bounds), values, data)

    def _multistart(self, template: Node, data: Dataset, bounds: Bounds) -> MultiStart:
        sample = data.thinned(MULTISTART_ROWS)
        return MultiStart(template, len(self.formula.names), sample, self.seed, bounds)

    def _fit_once(self, template: Node, guess: np.ndarray, data: Dataset) -> RefittedFormula:
        return self._polished(RefittedFormula.of(template, guess, data))

    def _polished(self, fit: RefittedFormula) -> RefittedFormula:
        """Bring the constants within their bounds, and centre each jump in its best gap."""
        return fit.within(self.bounds).with_jumps_centred()

    def _clipped(self, values: np.ndarray) -> np.ndarray:
        return values.clip(*limits_of(self.bounds, len(values)))


def _with_origins(template: Node, origins: np.ndarray) -> Node:
    """Return the template with x - origin in place of each variable. `origins` is (variables,)."""

    def shifted(leaf: Node) -> Node:
        origin = origins[int(leaf.value)] if leaf.op == "var" else 0
        return apply("sub", leaf, number(origin)) if origin else leaf

    return with_leaves(template, shifted)


def origins_in(shifted: Node, template: Node, variables: int) -> np.ndarray:
    """Return the origins, (variables,), that turn `template` into `shifted`."""
    origins, pairs = np.zeros(variables), [(shifted, template)]
    while pairs:
        new, old = pairs.pop()
        if old.op == "var" and new != old:
            origins[int(old.value)] = new.args[1].value
        pairs += zip(new.args, old.args, strict=False)
    return origins


@np.errstate(all="ignore")
def _best_of_origins(
    direct: RefittedFormula, shifted: RefittedFormula, origins: np.ndarray
) -> RefittedFormula:
    """Choose between a fit of the formula as written and a fit with x counted from `origins`.

    If the shifted fit is better, its curve is rewritten for an origin of zero. Where that fails at
    once, the shift made it another function, as for a power law, and only `direct` will do. Where
    it fails later, as when a constant overflows, the shifted fit is returned.
    """
    data = direct.data
    if not shifted.rss * TIED + data.noise.perfect_rss < direct.rss:
        return direct
    X = data.thinned(CONTINUATION_ROWS).X
    curve = Dataset.of(X, evaluate(shifted.template, X, shifted.values))
    first_step = FIRST_STEP * float((np.ptp(X, axis=0) / np.abs(origins))[origins != 0].min())
    path = [(0.0, shifted.values)]  # Each entry has a fraction of the way to zero, and constants.
    while (done := path[-1][0]) < 1:
        fraction = min(first_step * len(path) if len(path) < 3 else done * STEP_GROWTH, 1)
        template = _with_origins(direct.template, origins * (1 - fraction))
        fit = RefittedFormula.of(template, _extrapolated(path, fraction), curve)
        if not fit.rss < SAME_CURVE * len(X):
            return direct if len(path) < 3 else shifted
        path.append((fraction, fit.values))
    return RefittedFormula.of(direct.template, path[-1][1], data).with_jumps_centred()


def _extrapolated(path: list[tuple[float, np.ndarray]], fraction: float) -> np.ndarray:
    """Predict the constants at the next fraction of the continuation.

    A position or a phase changes linearly, and the weight of an exponential geometrically. Each
    constant gets whichever of the two would have predicted its last step better.
    """
    if len(path) < 3:
        return path[-1][1]
    (s0, v0), (s1, v1), (s2, v2) = path[-3:]

    def onward(before: np.ndarray, after: np.ndarray, steps: float) -> np.ndarray:
        return np.array([after + (after - before) * steps, after * (after / before) ** steps])

    errors = np.nan_to_num(np.abs(onward(v0, v1, (s2 - s1) / (s1 - s0)) - v2), nan=math.inf)
    return np.choose(errors.argmin(axis=0), onward(v1, v2, (fraction - s2) / (s2 - s1)))
