"""Starting values for the user's own formula."""

import math

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.tree import Node, shared_in
from askfit.fit.model import Bounds, clamped, limits_of
from askfit.search.univariate.initial_guesses import strongest_frequencies
from askfit.seeds import random_stream
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import WEIGHT, separate

BUDGET = 1e9  # at effort 1, in the units of `Separable.cost`
MIN_ROUNDS, MAX_ROUNDS = 6, 300  # On a small table these end the search before the budget does.
DRAWS, SCOUTS = 64, 4  # the starts drawn in each round, and those that descend
DESCENT = SolverSettings(max_iterations=100, tolerance=1e-6)


class StartFinder:
    """Draws starts of the size that each constant's units suggest, and descends from the best."""

    def __init__(
        self, template: Node, constants: int, data: Dataset, seed: int, bounds: Bounds | None = None
    ) -> None:
        self.formula, self.data = separate(clamped(template, bounds or {})), data
        self.limits, self.unknown = limits_of(bounds or {}, constants), np.full(constants, np.nan)
        self.rng, self.spent = random_stream(seed, "guesses"), 0.0
        self.powers = unit_powers(template, constants, data.variables)
        self.inner = np.setdiff1d(np.array(shared_in(template), int), self.formula.parts[:, WEIGHT])
        self.widths = [float(np.ptp(x)) or abs(float(x[0])) or 1.0 for x in data.X.T]
        # Under min and max, a level far from the data would have no slope to follow.
        self.levels = 0.6 * any(node.op in ("min", "max") for node in template.walk())
        self.places = (
            0.8 if self.levels or {"step", "sign"} & {n.op for n in template.walk()} else 0.4
        )
        self.waves = any(node.op in ("sin", "cos") for node in template.walk())
        y, self.frequencies = data.y / data.noise.y_spread, []
        for x, width in zip(data.X.T, self.widths, strict=True):
            order, shows = x.argsort(kind="stable"), self.waves and np.ptp(x) > 0
            found = strongest_frequencies(x[order], y[order]) if shows else [1 / width]
            self.frequencies.append(np.array(found))

    def complete(self, given: np.ndarray) -> np.ndarray:
        """`given`: (constants,), with the best values found in place of each NaN."""
        if np.isfinite(given[self.inner]).all():
            return np.nan_to_num(given, nan=1)
        return self._fit(np.where(np.isnan(given), self._draw(16 * DRAWS), given), 4 * SCOUTS)[0]

    def search(self, given: np.ndarray, effort: float) -> np.ndarray:
        """The best constants found. Fresh starts take turns with changes to the best so far."""
        fits = [self._fit(self.complete(given)[None], 1)]
        rounds = min(max(round(effort * MAX_ROUNDS), MIN_ROUNDS), MAX_ROUNDS)
        for turn in range(rounds if len(self.inner) else 0):
            best, least = min(fits, key=lambda fit: fit[1])
            if self.spent > effort * BUDGET or least <= self.data.noise.perfect_rss:
                break
            starts = self._draw(DRAWS)
            if turn % 2 and len(self.inner) > 1 and least < math.inf:
                redrawn = self.rng.choice(self.inner, self.rng.integers(1, 4))
                starts = np.where(np.isin(np.arange(len(best)), redrawn), starts, best)
            fits.append(self._fit(starts, SCOUTS))
        # Of fits that differ only in signs, as in (x/w)**2, the more positive reads better.
        least = min(rss for _, rss in fits) * (1 + 1e-5) + self.data.noise.perfect_rss
        ties = [values for values, rss in fits if rss <= least]
        return min(ties, key=lambda values: (np.sum(values[self.inner] < 0), self._oddness(values)))

    @np.errstate(all="ignore")
    def _oddness(self, values: np.ndarray) -> float:
        """Tells a wave from its aliases, and a phase from itself plus many turns."""
        usual = self.powers @ np.log([*self.widths, self.data.noise.y_spread])
        return float(
            np.maximum(np.abs(np.log(np.abs(values)) - usual), 1)[self.inner].sum().round(2)
        )

    def _fit(self, starts: np.ndarray, scouts: int) -> tuple[np.ndarray, float]:
        found = solve(self.formula, self.data.weighted, starts, DESCENT, scouts)
        self.spent += found.evaluations * self.formula.cost * len(self.data)
        return found.constants.clip(*self.limits), found.rss

    @np.errstate(all="ignore")
    def _draw(self, count: int) -> np.ndarray:
        rng, (X, y, _) = self.rng, self.data.weighted
        shape = count, len(self.powers)
        by_x, by_y = self.powers[:, :-1], self.powers[:, -1]
        size = np.prod([self._lengths(i, shape) ** power for i, power in enumerate(by_x.T)], axis=0)
        height = rng.choice([self.data.noise.y_spread, np.abs(y).max() or 1], shape)
        sign = rng.choice([1, -1], shape, p=[0.75, 0.25])
        plain = np.exp(rng.normal(0, 1.3, shape))
        drawn = sign * size * height**by_y * np.where(np.abs(by_x).max(axis=1) > 0.01, 1, plain)
        *as_x, as_y = np.isclose(self.powers, np.eye(X.shape[1] + 1)[:, None]).all(axis=2)
        for x, has_its_unit in zip(X.T, as_x, strict=True):
            is_place = has_its_unit & (rng.random(shape) < self.places)
            drawn = np.where(is_place, sign * rng.uniform(x.min(), x.max(), shape), drawn)
        is_level = as_y & (rng.random(shape) < self.levels)
        drawn = np.where(is_level, rng.choice(y, shape), drawn)
        # A formula need not be consistent in its units.
        return self._within_bounds(np.where(rng.random(shape) < 0.1, sign * plain**3, drawn))

    def _within_bounds(self, drawn: np.ndarray) -> np.ndarray:
        """A draw that lies outside is drawn anew between two ends, or mirrored in a lone one."""
        if (inside := drawn.clip(*self.limits)).tolist() == drawn.tolist():
            return drawn
        low, high = self.limits
        between = low + (high - low) * self.rng.random(drawn.shape)
        return np.where(np.isfinite(between) & (inside != drawn), between, 2 * inside - drawn)

    def _lengths(self, index: int, shape: tuple[int, int]) -> np.ndarray:
        """Along one variable: parts of its width, its size, or its strongest wavelengths."""
        rng = self.rng
        lengths = [
            self.widths[index] * np.exp(rng.uniform(-4.5, 1, shape)),
            np.abs(self.data.X[:, index]).max() * np.exp(rng.uniform(-2, 2.5, shape)),
            rng.choice([1, math.tau], shape) / rng.choice(self.frequencies[index], shape),
        ]
        chances = [0.3, 0.2, 0.5] if self.waves else [0.6, 0.4, 0]
        return np.choose(rng.choice(3, shape, p=chances), lengths)


def unit_powers(template: Node, constants: int, variables: int = 1) -> np.ndarray:
    """(constants, variables + 1): each constant's powers of the units of X, and of y.

    A node's unit is linear in the constants' unknown powers and in those of X. Terms of a sum
    agree, a function's argument has none, and the whole has y's.
    """
    equations: list[np.ndarray] = []
    nothing = np.zeros(constants + variables)

    def unit(node: Node) -> np.ndarray:
        if node.op in ("shared", "var"):
            return np.eye(len(nothing))[int(node.value) + constants * (node.op == "var")]
        units = [unit(arg) for arg in node.args]
        match node.op:
            case "sign" | "step":
                return nothing
            case "add" | "sub" | "min" | "max":
                equations.append(units[0] - units[1])
                return units[0]
            case "mul" | "div":
                return units[0] + units[1] * (1 if node.op == "mul" else -1)
            case "neg" | "abs" | "sqrt":
                return units[0] * (0.5 if node.op == "sqrt" else 1)
            case "pow" if node.args[1].op == "num":
                return units[0] * node.args[1].value
        equations.extend(units[-1:])  # of a power, only the exponent
        return units[0] if node.op == "pow" else nothing  # so that K**n + x**n gives K that of x

    whole = unit(template)
    system = np.array([*equations, whole])
    wanted = np.column_stack([-system[:, constants:], np.arange(len(system)) == len(equations)])
    return np.linalg.lstsq(system[:, :constants], wanted)[0] if constants else wanted[:0]
