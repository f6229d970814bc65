"""This module gives profile-likelihood intervals (Bates and Watts) for functions of the constants.

A value is in the interval if the fit is not significantly worse with the quantity held at that
value and everything else refitted. For a straight line, that is the usual estimate +/- t standard
errors. For a rate or a half-saturation constant from few points it is asymmetric, and may be open
on one side.

`estimate` is the entry point. `read_quantities` parses the derived quantities that a user asks for,
such as half_life=log(2)/k.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from askfit.error_models import ROUNDING, LognormalNoise
from askfit.errors import InputError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, FormulaError, parse
from askfit.expr.program import evaluate, evaluate_with_jacobian
from askfit.expr.tree import PI, Node, apply, shared, shared_in, variable
from askfit.fit.intervals.subjects import Subjects, basis_of
from askfit.fit.model import CONFIDENCE_LEVEL, Constant, Model, clamped, has_jump
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import separate

MAX_ROWS, MAX_CONSTANTS = 3000, 40  # A larger fit gets the linearised interval.
NEARLY_EXACT = 1e-5  # So does a quantity whose half-width is under this fraction of its value.
# The penalty that holds a quantity gets these weights in turn, as multiples of the weight that the
# data have at the interval's end. A soft one is easier to fit. The next is tried if the data pull
# the quantity far back.
PENALTY_WEIGHTS = (30, 1e3, 3e4)
TAU_TOLERANCE = 0.003  # An end of the interval is found once tau is within this fraction of t.
# A step across zero could jump a pole, and land where the fit is good again. So the search pauses
# at these fractions of the way from the estimate to zero.
PAUSES_BEFORE_ZERO = (0.7, 0.97)
# Between a point inside the interval and one outside, the next keeps within these fractions of the
# way. On a very steep profile, interpolation is not trusted, and the fraction is fixed.
MIN_FRACTION, MAX_FRACTION, STEEP_FRACTION = 0.05, 0.98, 0.4
# An outward step multiplies the distance by a factor in between. The lower one rises with each
# step, so that a profile which levels off just inside the interval is followed to its end.
MIN_GROWTH, MAX_GROWTH = 1.005, 5
# These errors have a likelihood of their own, and are reweighted so many times at each point.
NON_GAUSSIAN, REWEIGHTINGS = ("poisson", "binomial", "lognormal"), 3
FLAT_TAU = 0.05  # Up to this tau, the data do not object at all.
MAX_STEPS = 30  # The search for each end of an interval takes at most this many.
OPEN_DISTANCE = 1e6  # An interval that goes beyond this many standard errors is open.
OVERFLOW_DISTANCE = 100  # So is one that breaks off beyond this many linearised half-widths.
SOLVER = SolverSettings(max_iterations=60, tolerance=1e-7)
NO_INPUTS = np.zeros((1, 0))  # An expression in the constants alone is evaluated at this X.


class VarianceBlock(NamedTuple):
    """A block is a set of constants, such as one group's, with a residual variance of its own."""

    indices: Sequence[int]
    dof: float  # the degrees of freedom of that variance


def t_factor(dof: float, level: float = CONFIDENCE_LEVEL) -> float:
    """Return an interval's half-width in standard errors, by Student's t. It is NaN for no dof."""
    return float(stdtrit(min(dof, 1e9), (1 + level) / 2)) if dof > 0 else math.nan


@np.errstate(all="ignore")
def estimate(
    model: Model,
    name: str,
    quantity: Node,
    profiled: bool = True,
    blocks: Sequence[VarianceBlock] = (),
) -> Constant:
    """Return the value, standard error and 95% interval of a function of the model's constants.

    The standard error comes from the delta method. If constants were rounded, the error and the
    interval are those of the unrounded fit, and the interval is stretched to hold both values.
    """
    (value,), (gradient,) = evaluate_with_jacobian(quantity, NO_INPUTS, model.values)
    if model.unrounded:
        free = estimate(model.unrounded, name, quantity, profiled)
        low, high = float(np.minimum(free.low, value)), float(np.maximum(free.high, value))
        return free._replace(value=float(value), low=low, high=high, free_value=free.value)
    used = shared_in(quantity)
    variance = gradient[used] @ model.covariance[np.ix_(used, used)] @ gradient[used]
    stderr = math.sqrt(max(variance, 0))
    if not math.isfinite(stderr + value):
        return Constant(name, float(value), math.inf)
    if model.data.subjects is None:
        dof = _satterthwaite_dof(model, gradient, blocks) if blocks else model.dof_of_variance
    else:
        direction = gradient @ model.unit_covariance.factor
        if not (dof := Subjects(model.data, basis_of(model)).dof(direction)):
            return Constant(name, float(value), math.inf)
    t = t_factor(dof)
    low, high = value - t * stderr, value + t * stderr
    is_small = len(model.data) <= MAX_ROWS and len(model.constants) <= MAX_CONSTANTS
    is_uncertain = stderr * t > NEARLY_EXACT * abs(value)
    if profiled and is_small and is_uncertain and not has_jump(model.template):
        # The profile assumes independent errors, as `plain_factor` does. If correlated or unequal
        # errors changed the standard error, the profile is followed that much farther.
        plain_stderr = float(np.hypot.reduce(gradient[used] @ model.plain_factor[used], initial=0))
        is_changed = stderr > (1 + 1e-6) * plain_stderr or model.data.subjects is not None
        widening = stderr / plain_stderr if is_changed and plain_stderr > 0 else 1.0
        low, high = _Profile(model, quantity, stderr / widening).interval(t * widening)
    if quantity.op == "shared":
        lower_bound, upper_bound = model.bounds.get(int(quantity.value), (-math.inf, math.inf))
        low, high = max(low, lower_bound), min(high, upper_bound)
    low, high = float(np.minimum(low, value)), float(np.maximum(high, value))
    return Constant(name, float(value), stderr, low=low, high=high)


def _satterthwaite_dof(
    model: Model, gradient: np.ndarray, blocks: Sequence[VarianceBlock]
) -> float:
    """Return the Welch-Satterthwaite degrees of freedom of a quantity that spans several blocks."""
    blocks = [block for block in blocks if any(gradient[index] for index in block.indices)]
    covariance = model.covariance
    parts = np.array(
        [gradient[i] @ np.nan_to_num(covariance[np.ix_(i, i)]) @ gradient[i] for i, _ in blocks]
    )
    dofs = np.array([block.dof for block in blocks])[parts > 0]
    return float(1 / np.sum((parts[parts > 0] / parts.sum()) ** 2 / dofs))


class _Point(NamedTuple):
    """A point on a profile is the best fit with the quantity held away from its estimate."""

    distance: float  # from the estimate, in the quantity's units
    tau: float  # the square root of the rise in chi-squared, which Bates and Watts call tau
    constants: np.ndarray


class _Profile:
    """This traces the profile likelihood of one quantity, whose linearised error is `stderr`.

    The quantity is held by a quadratic penalty, written as one more row that measures it far more
    precisely than the data do. So the ordinary solver can profile any function of the constants.
    """

    def __init__(self, model: Model, quantity: Node, stderr: float) -> None:
        X, y, weights = model.data.weighted
        if model.data.noise.kind == "binomial":  # This undoes `BinomialNoise.for_intervals`.
            weights = model.data.with_errors("binomial", y - model.residuals).noise.weights
        self.is_separated = model.is_separated
        self.curve = clamped(model.with_fixed_values(model.template), model.bounds)
        self.quantity = clamped(model.with_fixed_values(quantity), model.bounds)
        # Two indicator columns switch the formula between the curve and the quantity.
        on_data = apply("mul", self.curve, variable(X.shape[1]))
        on_penalty = apply("mul", self.quantity, variable(X.shape[1] + 1))
        self.formula = separate(apply("add", on_data, on_penalty))
        is_penalty = np.arange(len(y) + 1) == len(y)
        self.X = np.column_stack([np.vstack([X, X[len(X) // 2]]), ~is_penalty, is_penalty])
        self.y, self.weights = np.append(y, 0.0), np.append(weights, 0.0)
        self.limits, self.data, self.stderr = model.limits, model.data, stderr
        self.centre, self.min_rss, self.optimum = self._fit(0.0, 0.0, model.values)
        has_sigmas = model.data.noise.has_sigmas
        self.sd = math.sqrt(model.variance if has_sigmas else self.min_rss / model.dof)

    def interval(self, t: float) -> tuple[float, float]:
        """Return the values, on each side of the estimate, at which tau reaches `t`."""
        return self.centre - self._half_width(-1, t), self.centre + self._half_width(1, t)

    def _half_width(self, side: int, t: float) -> float:
        """Return the distance to this side, -1 or 1, at which tau is `t`, or else infinity.

        It extrapolates outward until a point lies outside, and then uses regula falsi.
        """
        inside, outside, distance = _Point(0.0, 0.0, self.optimum), None, t * self.stderr
        to_zero = -side * self.centre
        # A step stays a step however steep it gets, but the solver cannot follow it far.
        if self.is_separated and to_zero < 0:
            point = self._point_at(side, -to_zero / 2, inside, t)
            if point.tau < FLAT_TAU and point.distance > -to_zero / 4:
                return math.inf
        stops = [fraction * to_zero for fraction in PAUSES_BEFORE_ZERO if to_zero > 0]
        for step in range(MAX_STEPS):
            if stops and distance > stops[0]:
                distance = stops.pop(0)
            point = self._point_at(side, distance, inside, t)
            if abs(point.tau - t) < TAU_TOLERANCE * t:
                return point.distance * t / point.tau
            shortfall = distance - point.distance  # The data pull the quantity back a little.
            if point.tau > t:
                outside = point
            elif shortfall > 0.05 * distance and point.distance < 1.001 * inside.distance:
                return self._last_distance(inside, t)  # It can go no farther, as at a bound.
            else:
                inside = point
            if outside:
                fraction = (t - inside.tau) / (outside.tau - inside.tau)
                fraction = min(max(fraction, MIN_FRACTION), MAX_FRACTION)
                fraction = fraction if outside.tau < 3 * t else STEEP_FRACTION
                distance = inside.distance + fraction * (outside.distance - inside.distance)
                distance += min(max(shortfall, 0), 0.02 * distance)
            elif inside.distance > OPEN_DISTANCE * self.stderr:
                return math.inf
            else:
                # The exponent overshoots, as the profile may flatten. Far out, the steps double.
                growth = max((t / max(inside.tau, 1e-9)) ** 1.3, MIN_GROWTH ** (1 + step**2 / 2))
                growth = min(growth, MAX_GROWTH)
                distance *= 2 * growth if distance > 3 * t * self.stderr else growth
        if outside and outside.tau > 2 * inside.tau:  # The profile ends at a cliff.
            return self._last_distance(inside, t)
        return (inside.distance + outside.distance) / 2 if outside else math.inf

    def _last_distance(self, inside: _Point, t: float) -> float:
        """Return the distance of a profile's last point, or infinity if an overflow ended it."""
        is_far = inside.distance > OVERFLOW_DISTANCE * t * self.stderr
        return math.inf if is_far else inside.distance

    def _point_at(self, side: int, distance: float, inside: _Point, t: float) -> _Point:
        """Return the profile's point near this distance, refitting from the point `inside`."""
        target, constants = self.centre + side * distance, inside.constants
        for multiple in PENALTY_WEIGHTS:
            value, rss, constants = self._fit(target, multiple * self.sd * t / distance, constants)
            if not abs(value - target) > 0.1 * abs(distance - inside.distance):
                break
        if not math.isfinite(rss):
            return _Point(distance, math.inf, constants)
        tau = math.sqrt(max(rss - self.min_rss, 0)) / self.sd
        return _Point(side * (value - self.centre), tau, constants)

    def _fit(
        self, target: float, weight: float, guess: np.ndarray
    ) -> tuple[float, float, np.ndarray]:
        """Refit with a penalty of this weight on the quantity's distance from `target`.

        Return the quantity's value, the data's RSS, and the constants. Errors that are not Gaussian
        are reweighted, and their deviance replaces the RSS.
        """
        self.y[-1], self.weights[-1] = target, weight
        rows, constants = (self.X, self.y, self.weights), guess.clip(*self.limits)
        noise = self.data.noise
        for _ in range(REWEIGHTINGS if noise.kind in NON_GAUSSIAN else 1):
            solution = solve(self.formula, rows, constants[None], SOLVER)
            constants, rss = solution.constants, solution.rss
            if noise.kind in NON_GAUSSIAN and rss < math.inf:
                curve = evaluate(self.curve, self.X[:-1], constants)
                _, self.y[:-1], self.weights[:-1] = self.data.with_errors(
                    noise.kind, curve
                ).weighted
                if isinstance(noise, LognormalNoise):  # The size of its errors stays as fitted.
                    self.weights[:-1] *= ROUNDING / noise.fraction
        value = float(evaluate(self.quantity, NO_INPUTS, constants)[0])
        if noise.kind in NON_GAUSSIAN and rss < math.inf:
            return value, float(np.sum(noise.residuals(curve) ** 2)), constants
        return value, rss - (weight * (value - target)) ** 2, constants


class Quantity(NamedTuple):
    """A derived quantity is a named function of a model's constants."""

    name: str
    tree: Node  # Its leaves are shared(i) for the model's constants.


def read_quantities(texts: Sequence[str], constants: Sequence[str]) -> list[Quantity]:
    """Parse texts of the form NAME=FORMULA, or raise InputError.

    A formula may use the names in `constants`, and the quantities before it. A group's constant is
    written as in Vm[treated].
    """
    symbols = {"pi": PI} | {name: shared(index) for index, name in enumerate(constants)}
    # The parser does not take square brackets, so such a name is replaced by a placeholder.
    placeholders = {name: f"_constant_{i}" for i, name in enumerate(constants) if "[" in name}
    symbols |= {placeholder: symbols[name] for name, placeholder in placeholders.items()}

    def unknown(name: str) -> FormulaError:
        return FormulaError(f"{name} is not a constant ({', '.join(constants) or 'there is none'})")

    def leaf(name: str) -> Node:
        if name not in symbols:
            raise unknown(name)
        return symbols[name]

    quantities = []
    for text in texts:
        name, formula = _split_definition(str(text))
        if not (name and formula):
            raise InputError(f'Write a derived quantity as in "half_life=log(2)/k", not {text!r}.')
        if name in symbols:
            raise InputError(f"The name {name} is taken. Give the derived quantity another.")
        for bracketed in [bracketed for bracketed in placeholders if bracketed in formula]:
            formula = re.sub(rf"(?<!\w){re.escape(bracketed)}", placeholders[bracketed], formula)
        try:
            if unmatched := re.search(r"\w+\[.*?\]", formula):
                raise unknown(unmatched[0])
            symbols[name] = parse(formula, Dialect(leaf, COMMON_FUNCTIONS))
        except FormulaError as error:
            raise InputError(f"Cannot derive {name}: {error}.") from None
        quantities.append(Quantity(name, symbols[name]))
        if "[" in name:
            placeholders[name] = f"_derived_{len(quantities)}"
            symbols[placeholders[name]] = symbols[name]
    return quantities


def mentions_any(texts: Sequence[str], constants: Sequence[str]) -> bool:
    """Return whether any of these definitions contains the name of one of these constants."""
    return not {*constants}.isdisjoint(re.findall(r"\w+", " ".join(map(str, texts))))


def _split_definition(text: str) -> tuple[str, str]:
    """Split at the first = outside square brackets, since a group's label may contain one."""
    match = re.fullmatch(r"((?:[^=\[]|\[.*?\])*)=(.*)", text, re.DOTALL)
    return (match[1].strip(), match[2].strip()) if match else (text, "")
