"""This module fits a user's formula without starting values, by multistart least squares.

Random initial guesses work only if they have the right order of magnitude. Dimensional analysis
gives that: in A*exp(-k*x), A has the unit of y and k that of 1/x, so they are drawn from the scales
of the data. Constants that enter linearly need no guess, since the solver finds them directly by
variable projection.
"""

import math

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.tree import Node, shared_in
from askfit.fit.model import Bounds, clamped, has_jump, limits_of
from askfit.search.univariate.initial_guesses import strongest_frequencies
from askfit.seeds import random_stream
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import WEIGHT, separate

BUDGET = 1e9  # This is the work at effort 1: evaluations times rows times `Separable.cost`.
MIN_ROUNDS, MAX_ROUNDS = 6, 300  # On a small table these end the search before the budget does.
DRAWS, TRIAL_FITS = 64, 4  # Each round draws this many guesses, and briefly fits the best few.
SOLVER = SolverSettings(max_iterations=100, tolerance=1e-6)


class MultiStart:
    """This fits one formula to one dataset from many random initial guesses.

    In its methods, `given` is (constants,). It holds the user's guesses, and NaN for the others.
    """

    def __init__(
        self, template: Node, constants: int, data: Dataset, seed: int, bounds: Bounds | None = None
    ) -> None:
        self.formula, self.data = separate(clamped(template, bounds or {})), data
        self.limits = limits_of(bounds or {}, constants)
        self.rng, self.work_done = random_stream(seed, "guesses"), 0.0
        self.powers = unit_powers(template, constants, data.variables)
        linear = self.formula.parts[:, WEIGHT]  # These constants multiply whole terms.
        self.nonlinear = np.setdiff1d(np.array(shared_in(template), int), linear)
        self.widths = [float(np.ptp(x)) or abs(float(x[0])) or 1.0 for x in data.X.T]
        operators = {node.op for node in template.walk()}
        # With these probabilities, a constant in y's unit is set to a measured y, and one in x's
        # unit to a position among the data. A plateau or a threshold elsewhere has no gradient.
        has_plateau = bool(operators & {"min", "max"})
        self.p_level = 0.6 if has_plateau else 0.0
        self.p_position = 0.8 if has_plateau or has_jump(template) else 0.4
        self.has_wave = bool(operators & {"sin", "cos"})
        y, self.frequencies = data.y / data.noise.y_spread, []
        for x, width in zip(data.X.T, self.widths, strict=True):
            order, is_periodic = x.argsort(kind="stable"), self.has_wave and np.ptp(x) > 0
            frequencies = strongest_frequencies(x[order], y[order]) if is_periodic else [1 / width]
            self.frequencies.append(np.array(frequencies))

    def complete(self, given: np.ndarray) -> np.ndarray:
        """Return a full initial guess. Missing nonlinear constants are found by one large round."""
        if np.isfinite(given[self.nonlinear]).all():
            return np.nan_to_num(given, nan=1)
        guesses = np.where(np.isnan(given), self._draw(16 * DRAWS), given)
        return self._fit(guesses, 4 * TRIAL_FITS)[0]

    def search(self, given: np.ndarray, effort: float) -> np.ndarray:
        """Return the best constants that are found, (constants,).

        Rounds of fresh guesses alternate with rounds that redraw a few constants of the best fit.
        """
        fits = [self._fit(self.complete(given)[None], trial_fits=1)]
        rounds = min(max(round(effort * MAX_ROUNDS), MIN_ROUNDS), MAX_ROUNDS)
        for turn in range(rounds if len(self.nonlinear) else 0):
            best, best_rss = min(fits, key=lambda fit: fit[1])
            if self.work_done > effort * BUDGET or best_rss <= self.data.noise.perfect_rss:
                break
            guesses = self._draw(DRAWS)
            if turn % 2 and len(self.nonlinear) > 1 and best_rss < math.inf:
                redrawn = self.rng.choice(self.nonlinear, self.rng.integers(1, 4))
                guesses = np.where(np.isin(np.arange(len(best)), redrawn), guesses, best)
            fits.append(self._fit(guesses, TRIAL_FITS))
        tied_rss = min(rss for _, rss in fits) * (1 + 1e-5) + self.data.noise.perfect_rss
        return min((values for values, rss in fits if rss <= tied_rss), key=self._tie_breaker)

    @np.errstate(all="ignore")
    def _tie_breaker(self, values: np.ndarray) -> tuple[int, float]:
        """Return a key that puts the most natural of several equally good fits first.

        That has the fewest negative constants, as for w in (x/w)**2. Then it has the constants
        nearest their expected sizes, which rejects a wave's aliases and a phase of many turns.
        """
        expected = self.powers @ np.log([*self.widths, self.data.noise.y_spread])
        distances = np.maximum(np.abs(np.log(np.abs(values)) - expected), 1)[self.nonlinear]
        return int(np.sum(values[self.nonlinear] < 0)), float(distances.sum().round(2))

    def _fit(self, guesses: np.ndarray, trial_fits: int) -> tuple[np.ndarray, float]:
        """Fit from the best of `guesses`, (guesses, constants). Return the constants and RSS."""
        solution = solve(self.formula, self.data.weighted, guesses, SOLVER, trial_fits)
        self.work_done += solution.evaluations * self.formula.cost * len(self.data)
        return solution.constants.clip(*self.limits), solution.rss

    @np.errstate(all="ignore")
    def _draw(self, count: int) -> np.ndarray:
        """Draw initial guesses, (count, constants), of the sizes that their units suggest."""
        rng, X, y = self.rng, self.data.X, self.data.y
        shape = count, len(self.powers)
        x_powers, y_power = self.powers[:, :-1], self.powers[:, -1]
        lengths = [self._draw_lengths(i, shape) ** power for i, power in enumerate(x_powers.T)]
        height = rng.choice([self.data.noise.y_spread, np.abs(y).max() or 1], shape)
        sign = rng.choice([1, -1], shape, p=[0.75, 0.25])
        lognormal = np.exp(rng.normal(0, 1.3, shape))
        # The lengths already vary, so only a constant without a unit of x gets the random factor.
        factor = np.where(np.abs(x_powers).max(axis=1) > 0.01, 1, lognormal)
        guesses = sign * np.prod(lengths, axis=0) * height**y_power * factor
        # Each mask marks the constants whose unit is exactly that of one input, or that of y.
        *x_masks, in_y_unit = np.isclose(self.powers, np.eye(X.shape[1] + 1)[:, None]).all(axis=2)
        for x, in_x_unit in zip(X.T, x_masks, strict=True):
            is_position = in_x_unit & (rng.random(shape) < self.p_position)
            guesses = np.where(is_position, sign * rng.uniform(x.min(), x.max(), shape), guesses)
        is_level = in_y_unit & (rng.random(shape) < self.p_level)
        guesses = np.where(is_level, rng.choice(y, shape), guesses)
        # A formula need not be consistent in its units, so a tenth of the draws ignore them.
        return self._within_bounds(np.where(rng.random(shape) < 0.1, sign * lognormal**3, guesses))

    def _draw_lengths(self, index: int, shape: tuple[int, int]) -> np.ndarray:
        """Draw length scales along one input, from its width, magnitude or strongest periods."""
        rng = self.rng
        # The first kind spans 1% to 2.7 times the width, and the second 0.14 to 12 times max |x|.
        lengths = [
            self.widths[index] * np.exp(rng.uniform(-4.5, 1, shape)),
            np.abs(self.data.X[:, index]).max() * np.exp(rng.uniform(-2, 2.5, shape)),
            rng.choice([1, math.tau], shape) / rng.choice(self.frequencies[index], shape),
        ]
        probabilities = [0.3, 0.2, 0.5] if self.has_wave else [0.6, 0.4, 0]
        return np.choose(rng.choice(3, shape, p=probabilities), lengths)

    def _within_bounds(self, guesses: np.ndarray) -> np.ndarray:
        """Redraw a guess that is out of bounds between them, or reflect it if there is only one."""
        clipped = guesses.clip(*self.limits)
        if np.array_equal(clipped, guesses):
            return guesses
        low, high = self.limits
        uniform = low + (high - low) * self.rng.random(guesses.shape)
        return np.where(np.isfinite(uniform) & (clipped != guesses), uniform, 2 * clipped - guesses)


def unit_powers(template: Node, constants: int, variables: int = 1) -> np.ndarray:
    """Return each constant's powers of the units of X and of y, (constants, variables + 1).

    A node's unit is linear in the constants' unknown powers and in those of X. The terms of a sum
    must agree, a function's argument has no unit, and the whole formula has y's. These equations
    are solved by least squares, since a formula may not satisfy them all.
    """
    equations: list[np.ndarray] = []  # Each is a unit that must vanish.
    unitless = np.zeros(constants + variables)

    def unit(node: Node) -> np.ndarray:
        if node.op in ("shared", "var"):
            offset = constants if node.op == "var" else 0
            return np.eye(len(unitless))[offset + int(node.value)]
        units = [unit(arg) for arg in node.args]
        match node.op:
            case "sign" | "step":
                return unitless
            case "add" | "sub" | "min" | "max":
                equations.append(units[0] - units[1])
                return units[0]
            case "mul" | "div":
                return units[0] + units[1] * (1 if node.op == "mul" else -1)
            case "neg" | "abs" | "sqrt":
                return units[0] * (0.5 if node.op == "sqrt" else 1)
            case "pow" if node.args[1].op == "num":
                return units[0] * node.args[1].value
        equations.extend(units[-1:])  # A function's argument, or an exponent, has no unit.
        # A free power keeps the unit of its base, so that K**n + x**n gives K the unit of x.
        return units[0] if node.op == "pow" else unitless

    whole = unit(template)
    system = np.array([*equations, whole])
    # The last column is y's unit, which only the last equation, that of the whole formula, has.
    targets = np.column_stack([-system[:, constants:], np.arange(len(system)) == len(equations)])
    return np.linalg.lstsq(system[:, :constants], targets)[0] if constants else targets[:0]
