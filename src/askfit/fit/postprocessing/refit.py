"""The final least-squares fit of a formula: on every row, in the user's units, to full precision.

Both a search and a parametric fit end in a `RefittedFormula`, which also gives the covariance of
the constants. `with_free_exponents` refits one with its fixed exponents as further constants. A
search prefers sqrt(x) to x**0.53 where the data allow both, but that is a rounding, so the
intervals must not take the half to be exact.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from askfit.dataset import Dataset
from askfit.error_models import CURVE_DEPENDENT
from askfit.expr.program import evaluate, evaluate_with_jacobian, value_of
from askfit.expr.tree import ONE, Node, apply, number, shared, shared_in, with_shared
from askfit.fit.model import Bounds, find_jumps, gap_at, gaps_near, limits_of
from askfit.fit.orthogonal import with_x_errors
from askfit.solve.covariance import Covariance
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import separate

THOROUGH = SolverSettings(max_iterations=500, tolerance=1e-14)
QUICK = SolverSettings(max_iterations=30, tolerance=1e-9)
QUICK_FROM_ROWS = 5000  # A table this long gets the QUICK settings.
MAX_REWEIGHTINGS, MAX_HALVINGS, MAX_JUMP_MOVES, MAX_BOUND_ROUNDS = 30, 8, 12, 10
EXACT_RSS_FACTOR = 1e4  # A fit is exact within this multiple of the RSS of floating-point rounding.
HALF = apply("div", ONE, number(2))


@dataclass(frozen=True)
class RefittedFormula:
    """A formula at its least-squares constants, before any of them is rounded or named."""

    template: Node  # The leaf shared(i) stands for values[i].
    values: np.ndarray  # (constants,), including any that rounding has removed from the template
    rss: float  # This is the sum of squares of the weighted residuals.
    jacobian: np.ndarray  # (constants, rows), weighted
    data: Dataset

    @classmethod
    def of(cls, template: Node, start: np.ndarray, data: Dataset) -> Self:
        """Fit the template from the initial guess `start`, (constants,)."""
        settings = QUICK if len(data) >= QUICK_FROM_ROWS else THOROUGH
        solution = solve(separate(template), data.weighted, start[None], settings)
        return cls(template, solution.constants, solution.rss, solution.jacobian, data)

    @classmethod
    def at_values(cls, template: Node, values: np.ndarray, data: Dataset) -> Self:
        """Evaluate the template at `values`, (constants,), without fitting it."""
        y, jacobian = evaluate_with_jacobian(template, data.X, values)
        rss = float(np.sum(((y - data.y) * data.noise.weights) ** 2))
        return cls(template, values, rss, jacobian.T * data.noise.weights, data)

    def within(self, bounds: Bounds) -> Self:
        """Put constants that overshot back on their bounds, and refit while that helps.

        The template must be `clamped`. A constant beyond its bound then has no derivative, but one
        that is on the bound may move back inside.
        """
        fit, limits = self, limits_of(bounds, len(self.values))
        for _ in range(MAX_BOUND_ROUNDS if bounds else 0):
            before, fit = fit.rss, self.of(fit.template, fit.values.clip(*limits), fit.data)
            if not fit.rss < before * (1 - 1e-12):
                break
        return fit

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, (rows,), and the unweighted Jacobian, (rows, constants), at X."""
        return evaluate_with_jacobian(self.template, X, self.values)

    def reweighed(self) -> Self:
        """Refit by iteratively reweighted least squares, if the errors depend on the curve.

        Errors in x do so too, through its slope.
        """
        fit, kind, has_x_errors = self, self.data.noise.kind, self.data.x_sigma is not None
        for _ in range(MAX_REWEIGHTINGS if kind in CURVE_DEPENDENT or has_x_errors else 0):
            before = fit.data
            if has_x_errors:
                data = with_x_errors(before, fit.template, fit.values, fit.dof)
            else:
                curve = evaluate(fit.template, before.X, fit.values)
                data = before.with_errors(kind, curve, max(fit.dof, 1))
            fit = self.of(fit.template, fit.values, data)._without_overshoot(fit.values)
            is_settled = np.allclose(before.noise.weights, data.noise.weights, rtol=1e-6, atol=0)
            if is_settled and np.allclose(before.X, data.X, 0, 1e-7 * np.ptp(data.X, axis=0)):
                break
        return fit

    def _without_overshoot(self, earlier: np.ndarray) -> Self:
        """Step back toward the `earlier` constants for as long as those have the lower deviance."""

        def deviance(values: np.ndarray) -> float:
            curve = evaluate(self.template, self.data.X, values)
            return float(np.sum(self.data.noise.residuals(curve) ** 2))

        if self.data.noise.kind not in ("binomial", "lognormal"):
            return self
        allowed = deviance(earlier) * (1 + 1e-6)
        for fraction in 0.5 ** np.arange(MAX_HALVINGS):
            if deviance(values := earlier + fraction * (self.values - earlier)) <= allowed:
                return self if fraction == 1 else self.at_values(self.template, values, self.data)
        return self

    def with_jumps_centred(self) -> Self:
        """Move each jump to the middle of the best nearby gap between rows.

        A jump's position has no derivative, so the solver alone cannot move it.
        """
        fit = self
        for _ in range(MAX_JUMP_MOVES if self.jumps else 0):
            before = fit.rss
            for index, flips in find_jumps(fit.template, fit.values, fit.data.X).items():
                positions = gaps_near(flips, fit.values[index])
                guesses = np.tile(fit.values, (len(positions), 1))
                guesses[:, index] = positions
                best = solve(separate(fit.template), fit.data.weighted, guesses, QUICK).constants
                fit = self.of(fit.template, best, fit.data)
            if not fit.rss < before * (1 - 1e-9):
                break
        return fit

    @cached_property
    def jumps(self) -> dict[int, float]:
        """Map the index of each constant that places a jump to the width of the gap it is in."""
        flips = find_jumps(self.template, self.values, self.data.X)
        return {index: gap_at(flips[index], self.values[index]) for index in flips}

    @cached_property
    def used(self) -> list[int]:
        """Return the indices of the constants that the template has."""
        return shared_in(self.template)

    @property
    def dof(self) -> int:
        """Return the residual degrees of freedom."""
        return len(self.data) - len(self.used)

    @property
    def is_exact(self) -> bool:
        """Tell whether the residuals are little more than floating-point rounding."""
        return self.rss <= EXACT_RSS_FACTOR * self.data.noise.perfect_rss

    @property
    def variance(self) -> float:
        """Return the variance of the weighted residuals, or NaN with no degree of freedom."""
        return self.rss / self.dof if self.dof > 0 else np.nan

    @cached_property
    def unit_covariance(self) -> Covariance:
        """Return the covariance of the `used` constants for a residual variance of 1."""
        return Covariance.of(self.jacobian[self.used])

    @np.errstate(all="ignore")
    def covariance(self, indices: list[int]) -> np.ndarray:
        """Return the covariance, (indices, indices), with zeros for a constant that is not used."""
        matrix = np.zeros((len(self.values), len(self.values)))
        matrix[np.ix_(self.used, self.used)] = self.unit_covariance.matrix * self._residual_sd**2
        for index in self.jumps:
            matrix[index], matrix[:, index] = 0, 0
            matrix[index, index] = self.stderr(index) ** 2
        return matrix[np.ix_(indices, indices)]

    def stderr(self, index: int, scale: float | None = None) -> float:
        """Return one constant's standard error, which is infinite if others can make up for it.

        If given, `scale` replaces the estimated standard deviation of the weighted residuals.
        """
        if index in self.jumps:
            return self.jumps[index] / math.sqrt(12)  # The jump is uniform over its gap.
        unit_error = self.unit_covariance.standard_errors[self.used.index(index)]
        return float(unit_error * (self._residual_sd if scale is None else scale))

    @property
    def _residual_sd(self) -> float:
        return math.sqrt(self.data.noise.variance_for_intervals(self.rss, self.dof))


def with_numbers(template: Node, values: np.ndarray) -> Node:
    """Return the template with `values`, (constants,), in place of its constants."""
    return with_shared(template, dict(enumerate(map(number, values))))


@np.errstate(all="ignore")
def with_free_exponents(
    fit: RefittedFormula, first_powers: bool = True
) -> tuple[RefittedFormula, dict[int, Node]]:
    """Refit with fixed exponents as further constants. Also return their fixed values, by index.

    A fractional exponent is freed wherever it stands, and a whole one if its base is an input that
    has no other power, which leaves polynomials alone. With `first_powers`, so is an unwritten 1
    in a pure power law. The fit is returned as it is if the data cannot determine them.
    """
    uses = Counter(node for node in fit.template.walk() if node.op == "var")
    outer = list(_outside_functions(fit.template))
    is_power_law = first_powers and _is_power_law(fit.template)
    exponents: dict[int, Node] = {}

    def freed(node: Node, is_base: bool = False) -> Node:
        if node.op == "sqrt":
            base, exponent = node.args[0], HALF
        elif node.op == "pow":
            base, exponent = node.args
        elif node.op == "var" and is_power_law and not is_base:
            base, exponent = node, ONE
        else:
            return node._replace(args=tuple(freed(arg, is_base) for arg in node.args))
        is_fixed = not (exponent.has_variable or shared_in(exponent))
        is_only_power = uses[base] == 1 or (uses[base] and outer.count(base) == 1 and node in outer)
        could_differ = is_fixed and (is_only_power or value_of(exponent) % 1 != 0)
        if could_differ and base.has_variable and evaluate(base, fit.data.X, fit.values).min() >= 0:
            exponents[index := len(fit.values) + len(exponents)] = exponent
            return apply("pow", freed(base, is_base=True), shared(index))
        return node._replace(args=tuple(freed(arg, is_base=True) for arg in node.args))

    template = freed(fit.template)
    if not exponents or fit.dof <= len(exponents):
        return fit, {}
    guess = np.append(fit.values, [*map(value_of, exponents.values())])
    free = RefittedFormula.of(template, guess, fit.data)
    is_determined = free.rss <= fit.rss * (1 + 1e-9) and free.unit_covariance.determined.all()
    return (free, exponents) if is_determined else (fit, {})


def _outside_functions(node: Node) -> Iterator[Node]:
    """Yield the nodes that are not inside any function, other than a power or a root."""
    yield node
    if node.op in ("add", "sub", "mul", "div", "neg", "sqrt", "pow"):
        for arg in node.args:
            yield from _outside_functions(arg)


def _is_power_law(node: Node) -> bool:
    if node.op == "pow" and node.args[1].has_variable:
        return False
    if node.op in ("mul", "div", "neg", "sqrt", "pow"):
        return all(map(_is_power_law, node.args))
    return not node.args
