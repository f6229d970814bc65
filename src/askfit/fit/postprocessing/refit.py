"""The last fit of a formula: on every row, in the user's units, to full precision.

Freeing the exponents that a searched form has fixed.

The search prefers sqrt(x) to x**0.53 where the data allow both. That is a rounding, so intervals
must not take the half as exact.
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
from askfit.expr.tree import ONE, Node, apply, number, shared, shared_in
from askfit.fit.model import Bounds, find_jumps, gap_at, gaps_near, limits_of
from askfit.solve.covariance import Covariance
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import separate

THOROUGH = SolverSettings(max_iterations=500, tolerance=1e-14)
QUICK = SolverSettings(max_iterations=30, tolerance=1e-9)
QUICK_FROM_ROWS = 5000
MAX_REWEIGHINGS, MAX_JUMP_MOVES, MAX_RELEASES = 30, 12, 10


@dataclass(frozen=True)
class RefittedFormula:
    """A formula at its least-squares constants, before any is rounded or named."""

    template: Node  # with shared constants
    values: np.ndarray  # (constants,), of which the template may have lost some to tidying
    rss: float  # weighted
    jacobian: np.ndarray  # (constants, rows), weighted
    data: Dataset

    @classmethod
    def of(cls, template: Node, start: np.ndarray, data: Dataset) -> Self:
        """One descent from `start`: (constants,)."""
        descent = QUICK if len(data) >= QUICK_FROM_ROWS else THOROUGH
        return cls(
            template, *solve(separate(template), data.weighted, start[None], descent)[:3], data
        )

    @classmethod
    def at_values(cls, template: Node, values: np.ndarray, data: Dataset) -> Self:
        """With no descent."""
        y, slopes = evaluate_with_jacobian(template, data.X, values)
        rss = float(np.sum(((y - data.y) * data.noise.weights) ** 2))
        return cls(template, values, rss, slopes.T * data.noise.weights, data)

    def within(self, bounds: Bounds) -> Self:
        """For a `clamped` template. What overshot is put on its bound, and may then return."""
        fit, limits = self, limits_of(bounds, len(self.values))
        for _ in range(MAX_RELEASES if bounds else 0):
            before, fit = fit.rss, self.of(fit.template, fit.values.clip(*limits), fit.data)
            if not fit.rss < before * (1 - 1e-12):
                break
        return fit

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """y: (rows,) and its slopes by the constants: (rows, constants)."""
        return evaluate_with_jacobian(self.template, X, self.values)

    def reweighed(self) -> Self:
        """Refitted, until errors that follow the curve are those of this very curve."""
        fit, kind = self, self.data.noise.kind
        for _ in range(MAX_REWEIGHINGS if kind in CURVE_DEPENDENT else 0):
            curve, spare = (
                evaluate(fit.template, fit.data.X, fit.values),
                len(fit.data) - len(fit.used),
            )
            before, data = fit.data.noise.weights, fit.data.with_errors(kind, curve, max(spare, 1))
            fit = self.of(fit.template, fit.values, data)
            if np.allclose(before, data.noise.weights, rtol=1e-6, atol=0):
                break
        return fit

    def with_jumps_centred(self) -> Self:
        """No slope moves a jump. So each tries the gaps nearby, and sits midway in the best."""
        fit = self
        for _ in range(MAX_JUMP_MOVES if self.jumps else 0):
            before = fit.rss
            for index, flips in find_jumps(fit.template, fit.values, fit.data.X).items():
                starts = np.tile(
                    fit.values, (len(places := gaps_near(flips, fit.values[index])), 1)
                )
                starts[:, index] = places
                best = solve(separate(fit.template), fit.data.weighted, starts, QUICK).constants
                fit = self.of(fit.template, best, fit.data)
            if not fit.rss < before * (1 - 1e-9):
                break
        return fit

    @cached_property
    def jumps(self) -> dict[int, float]:
        """For each constant that places a jump, how far it can move before a row changes sides."""
        flips = find_jumps(self.template, self.values, self.data.X)
        return {index: gap_at(flips[index], self.values[index]) for index in flips}

    @cached_property
    def used(self) -> list[int]:
        """The indices of the constants that the template has."""
        return shared_in(self.template)

    @property
    def variance(self) -> float:
        """Of the weighted residuals. NaN when no row is left over."""
        spare = len(self.data) - len(self.used)
        return self.rss / spare if spare > 0 else np.nan

    @cached_property
    def unit_covariance(self) -> Covariance:
        """Of the constants that are used, if that variance were 1."""
        return Covariance.of(self.jacobian[self.used])

    @np.errstate(all="ignore")
    def covariance(self, indices: list[int]) -> np.ndarray:
        """(indices, indices), and 0 for a constant that is no longer used."""
        matrix = np.zeros((len(self.values), len(self.values)))
        matrix[np.ix_(self.used, self.used)] = self.unit_covariance.matrix * self._scale**2
        for index in self.jumps:
            matrix[index], matrix[:, index] = 0, 0
            matrix[index, index] = self.stderr(index) ** 2
        return matrix[np.ix_(indices, indices)]

    def stderr(self, index: int, scale: float | None = None) -> float:
        """One constant's standard error: infinite if others can make up for it.

        `scale` is the weighted residuals' standard deviation, in place of the estimate.
        """
        if index in self.jumps:
            return self.jumps[index] / math.sqrt(12)  # anywhere in its gap
        unit_error = self.unit_covariance.standard_errors[self.used.index(index)]
        return float(unit_error * (self._scale if scale is None else scale))

    @property
    def _scale(self) -> float:
        dof = len(self.data) - len(self.used)
        return math.sqrt(self.data.noise.variance_for_intervals(self.rss, dof))


HALF = apply("div", ONE, number(2))


@np.errstate(all="ignore")
def with_free_exponents(
    fit: RefittedFormula, first_powers: bool = True
) -> tuple[RefittedFormula, dict[int, Node]]:
    """Refit with the form's exponents as further constants. Also return their values, by index.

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
        is_lone = uses[base] == 1 or (uses[base] and outer.count(base) == 1 and node in outer)
        could_differ = is_fixed and (is_lone or value_of(exponent) % 1 != 0)
        if could_differ and base.has_variable and evaluate(base, fit.data.X, fit.values).min() >= 0:
            exponents[index := len(fit.values) + len(exponents)] = exponent
            return apply("pow", freed(base, is_base=True), shared(index))
        return node._replace(args=tuple(freed(arg, is_base=True) for arg in node.args))

    template = freed(fit.template)
    if not exponents or len(fit.data) <= len(fit.used) + len(exponents):
        return fit, {}
    free = RefittedFormula.of(
        template, np.append(fit.values, [*map(value_of, exponents.values())]), fit.data
    )
    is_sound = free.rss <= fit.rss * (1 + 1e-9) and free.unit_covariance.determined.all()
    return (free, exponents) if is_sound else (fit, {})


def _outside_functions(node: Node) -> Iterator[Node]:
    yield node
    if node.op in ("add", "sub", "mul", "div", "neg", "sqrt", "pow"):
        for arg in node.args:
            yield from _outside_functions(arg)


def _is_power_law(node: Node) -> bool:
    if node.op in ("mul", "div", "neg", "sqrt", "pow"):
        return all(map(_is_power_law, node.args)) and not (
            node.op == "pow" and node.args[1].has_variable
        )
    return not node.args
