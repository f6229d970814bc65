"""Intervals from the profile likelihood (Bates and Watts), for a constant or a function of them.

A value is in the interval if, with the quantity held there and all else refitted, the fit is not
significantly worse. For a straight line that is the usual value +/- t standard errors. For a rate
or a half-saturation constant from few points it is lopsided, and may be open on one side.

Quantities that follow from the constants, such as half_life=log(2)/k.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from askfit.error_models import noise_about
from askfit.errors import InputError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, FormulaError, parse
from askfit.expr.program import evaluate, evaluate_with_jacobian
from askfit.expr.tree import PI, Node, apply, number, shared, shared_in, variable, with_shared
from askfit.fit.model import LEVEL, Constant, Model, clamped
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import separate

MAX_ROWS, MAX_CONSTANTS = 3000, 40  # beyond these the linearised interval is used
NEARLY_EXACT = 1e-5  # and also where the error is under this share of the value
# Of the row that holds the quantity, beside a hold that would end the interval there. A soft one
# is easier to fit, and the next is tried if the data pull the quantity far back.
STIFFNESSES = (30, 1e3, 3e4)
COUNT_REWEIGHINGS = 3
MAX_STEPS, FARTHEST = 30, 1e6  # in standard errors; an interval that goes on beyond that is open
DESCENT = SolverSettings(max_iterations=60, tolerance=1e-7)


class Block(NamedTuple):
    """Constants that have a residual variance of their own, as a group's may."""

    places: Sequence[int]
    dof: float


class _Point(NamedTuple):
    """On a profile. `score` is the root of the chi-squared that it adds."""

    distance: float
    score: float
    constants: np.ndarray


def t_factor(dof: float, level: float = LEVEL) -> float:
    """The standard errors on each side of an interval. NaN with no degree of freedom."""
    return float(stdtrit(min(dof, 1e9), (1 + level) / 2)) if dof > 0 else math.nan


@np.errstate(all="ignore")
def estimate(
    model: Model, name: str, quantity: Node, profiled: bool = True, blocks: Sequence[Block] = ()
) -> Constant:
    """A function of the model's constants, with its standard error and its interval.

    If constants were rounded, both are those of the free fit, and the interval holds both values.
    """
    values, own = model.values, shared_in(quantity)
    (value,), (slopes,) = evaluate_with_jacobian(quantity, np.zeros((1, 0)), values)
    if model.unrounded:
        free = estimate(model.unrounded, name, quantity, profiled)
        low, high = float(np.minimum(free.low, value)), float(np.maximum(free.high, value))
        return free._replace(value=float(value), low=low, high=high, free_value=free.value)
    error = math.sqrt(max(slopes[own] @ model.covariance[np.ix_(own, own)] @ slopes[own], 0))
    if not math.isfinite(error + value):
        return Constant(name, float(value), math.inf)
    dof = _pooled_dof(model, slopes, blocks) if blocks else model.dof_of_variance
    factor = t_factor(dof)
    low, high = value - factor * error, value + factor * error
    is_smooth = not any(node.op in ("step", "sign") for node in model.template.walk())
    is_small = len(model.data) <= MAX_ROWS and len(values) <= MAX_CONSTANTS
    if profiled and is_smooth and is_small and error * factor > NEARLY_EXACT * abs(value):
        # The profile is that of independent errors. It goes as much farther as the error has grown.
        plain_error = float(np.hypot.reduce(slopes[own] @ model.plain_factor[own], initial=0))
        growth = error / plain_error if error > (1 + 1e-6) * plain_error > 0 else 1.0
        low, high = _Profile(model, quantity, error / growth).ends(factor * growth)
    if quantity.op == "shared":
        least, most = model.bounds.get(int(quantity.value), (-math.inf, math.inf))
        low, high = max(low, least), min(high, most)
    ends = float(np.minimum(low, value)), float(np.maximum(high, value))
    return Constant(name, float(value), error, low=ends[0], high=ends[1])


def _pooled_dof(model: Model, slopes: np.ndarray, blocks: Sequence[Block]) -> float:
    """By Welch and Satterthwaite."""
    blocks = [block for block in blocks if any(slopes[place] for place in block.places)]
    parts = np.array(
        [slopes[p] @ np.nan_to_num(model.covariance[np.ix_(p, p)]) @ slopes[p] for p, _ in blocks]
    )
    dofs = np.array([block.dof for block in blocks])[parts > 0]
    return float(1 / np.sum((parts[parts > 0] / parts.sum()) ** 2 / dofs))


class _Profile:
    """The quantity is held by one more row, which "measures" it far better than the data do."""

    def __init__(self, model: Model, quantity: Node, error: float) -> None:
        X, y, weights = model.data.weighted
        held = {place: number(c.value) for place, c in enumerate(model.constants) if c.fixed}
        curve, self.quantity = (
            clamped(with_shared(tree, held), model.bounds) for tree in (model.template, quantity)
        )
        is_data, is_last = variable(X.shape[1]), variable(X.shape[1] + 1)
        both = apply("add", apply("mul", curve, is_data), apply("mul", self.quantity, is_last))
        last = np.arange(len(y) + 1) == len(y)
        self.formula, self.error = separate(both), error
        self.X = np.column_stack([np.vstack([X, X[len(X) // 2]]), ~last, last])
        self.y, self.weights = np.append(y, 0.0), np.append(weights, 0.0)
        self.limits, self.curve, self.noise = model.limits, curve, model.data.noise
        self.centre, self.least, self.start = self._held_at(0.0, 0.0, model.values)
        variance = model.variance if model.data.noise.has_sigmas else self.least / model.dof
        self.scale = math.sqrt(variance)

    def ends(self, factor: float) -> tuple[float, float]:
        """Where the profile's score reaches `factor`, on each side."""
        low, high = (self._reach(side, factor) for side in (-1, 1))
        return self.centre - low, self.centre + high

    def _held_at(
        self, target: float, weight: float, start: np.ndarray
    ) -> tuple[float, float, np.ndarray]:
        """The quantity's value, the data's sum of squares or deviance, and the constants."""
        self.y[-1], self.weights[-1] = target, weight
        rows, constants = (self.X, self.y, self.weights), start.clip(*self.limits)
        is_counts = self.noise.kind == "poisson"
        for _ in range(COUNT_REWEIGHINGS if is_counts else 1):
            constants, rss, *_ = solve(self.formula, rows, constants[None], DESCENT)
            if is_counts and rss < math.inf:  # few counts are far from Gaussian
                curve = evaluate(self.curve, self.X[:-1], constants)
                self.weights[:-1] = noise_about(curve, "poisson", self.noise).weights
        value = float(evaluate(self.quantity, np.zeros((1, 0)), constants)[0])
        if is_counts and rss < math.inf:
            return value, float(np.sum(self.noise.residuals(curve) ** 2)), constants
        return value, rss - (weight * (value - target)) ** 2, constants

    def _walk(self, side: int, distance: float, inside: _Point, factor: float) -> _Point:
        target, constants = self.centre + side * distance, inside.constants
        for stiffness in STIFFNESSES:
            weight = stiffness * self.scale * factor / distance
            value, rss, constants = self._held_at(target, weight, constants)
            if not abs(value - target) > 0.1 * abs(distance - inside.distance):
                break
        if not math.isfinite(rss):
            return _Point(distance, math.inf, constants)
        score = math.sqrt(max(rss - self.least, 0)) / self.scale
        return _Point(side * (value - self.centre), score, constants)

    def _reach(self, side: int, factor: float) -> float:
        """How far the profile goes to this side, before its score is `factor`."""
        inside, outside, distance = _Point(0.0, 0.0, self.start), None, factor * self.error
        # A step across zero could jump a pole, and land where the fit is good again.
        stops = [share * -side * self.centre for share in (0.7, 0.97) if side * self.centre < 0]
        for _ in range(MAX_STEPS):
            if stops and distance > stops[0]:
                distance = stops.pop(0)
            point = self._walk(side, distance, inside, factor)
            if abs(point.score - factor) < 0.003 * factor:
                return point.distance * factor / point.score
            shortfall = distance - point.distance  # the data pull it back a little
            if point.score > factor:
                outside = point
            elif shortfall > 0.05 * distance and point.distance < 1.001 * inside.distance:
                return inside.distance  # it can go no further, as at a bound
            else:
                inside = point
            if outside:
                share = (factor - inside.score) / (outside.score - inside.score)
                share = min(max(share, 0.05), 0.98) if outside.score < 3 * factor else 0.4
                distance = inside.distance + share * (outside.distance - inside.distance)
                distance += min(max(shortfall, 0), 0.02 * distance)
            elif inside.distance > FARTHEST * self.error:
                return math.inf
            else:
                leap = (factor / max(inside.score, 1e-9)) ** 1.3
                distance *= min(max(leap, 1.005), 5) * (
                    2 if distance > 3 * factor * self.error else 1
                )
        return (inside.distance + outside.distance) / 2 if outside else math.inf


class Quantity(NamedTuple):
    """A named function of a model's constants."""

    name: str
    tree: Node  # with shared constants


def read_quantities(texts: Sequence[str], constants: Sequence[str]) -> list[Quantity]:
    """Each is NAME=FORMULA, and may use those before it. A group's constant is like Vm[treated]."""
    known = {"pi": PI} | {name: shared(place) for place, name in enumerate(constants)}
    # The parser knows no square brackets, so such a name gets a stand-in.
    stand_ins = {name: f"_constant_{i}" for i, name in enumerate(constants) if "[" in name}
    known |= {stand_in: known[name] for name, stand_in in stand_ins.items()}

    def unknown(name: str) -> FormulaError:
        return FormulaError(f"{name} is not a constant ({', '.join(constants) or 'there is none'})")

    def leaf(name: str) -> Node:
        if name not in known:
            raise unknown(name)
        return known[name]

    quantities = []
    for text in texts:
        name, equals, formula = (part.strip() for part in _split(str(text)))
        if not (name and equals and formula):
            raise InputError(f'Write a derived quantity as in "half_life=log(2)/k", not {text!r}.')
        if name in known:
            raise InputError(f"The name {name} is taken. Give the derived quantity another.")
        for own in [own for own in stand_ins if own in formula]:
            formula = re.sub(rf"(?<!\w){re.escape(own)}", stand_ins[own], formula)
        try:
            if left := re.search(r"\w+\[.*?\]", formula):
                raise unknown(left[0])
            known[name] = parse(formula, Dialect(leaf, COMMON_FUNCTIONS))
        except FormulaError as error:
            raise InputError(f"Cannot derive {name}: {error}.") from None
        quantities.append(Quantity(name, known[name]))
        if "[" in name:
            stand_ins[name] = f"_derived_{len(quantities)}"
            known[stand_ins[name]] = known[name]
    return quantities


def _split(text: str) -> tuple[str, ...]:
    """At the first = outside square brackets, since a group's label may hold one."""
    found = re.fullmatch(r"((?:[^=\[]|\[.*?\])*)(=)(.*)", text, re.DOTALL)
    return found.groups() if found else (text, "", "")


def mentions_any(texts: Sequence[str], constants: Sequence[str]) -> bool:
    """Whether any of these quantities has one of these constants."""
    return not {*constants}.isdisjoint(re.findall(r"\w+", " ".join(map(str, texts))))
