"""BFGS compiled with the expression kernel. SciPy's would take seconds for one case's 320 runs.

Fitting a skeleton's constants to points.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from askfit.compiling import entry, inner
from askfit.expr.kernel import backward, forward
from askfit.expr.operators import CONST
from askfit.expr.program import Functions, compile_tree
from askfit.expr.tree import Node
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import NO_WEIGHT, separate

MAX_STEPS = 100
MAX_SHRINKS = 20
STALLED = 1e-9  # a step that gains a smaller share of the error ends the descent


@entry
def minimise_from_starts(
    code: np.ndarray,
    operand: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    good_enough: float,
) -> tuple[np.ndarray, float]:
    """The constants with the least sum of squares, and that sum. x: (variables, points)."""
    size = starts.shape[1]
    value, slope = np.empty((len(code), len(y))), np.zeros((len(code), len(y)))
    leaves = np.flatnonzero(code == CONST)
    gradient, change = np.zeros(size), np.zeros(size)
    direction, trial = np.zeros(size), np.zeros(size)
    best, least = starts[0].copy(), np.inf
    for start in starts:
        constants, inverse, length = start.copy(), np.eye(size), 0.0
        error = _squared_error(code, operand, constants, x, y, value)
        for step in range(MAX_STEPS):
            if not good_enough < error < np.inf:
                break
            backward(code, operand, value, slope, ())
            for i in range(size):
                total = 0.0
                for p in range(len(y)):
                    total += 2 * slope[leaves[i], p] * (value[-1, p] - y[p])
                change[i], gradient[i] = total - gradient[i], total
            if step:
                _update_inverse(inverse, direction, length, change, trial)
            promised = -_multiply(inverse, gradient, direction)

            # Back off until the error falls enough. The first step is at most one unit long.
            length = 1.0 if step else min(1.0, 1 / np.sqrt(-promised))
            gain = 0.0
            for _ in range(MAX_SHRINKS):
                for i in range(size):
                    trial[i] = constants[i] - length * direction[i]
                tried = _squared_error(code, operand, trial, x, y, value)
                if tried < error + 1e-4 * length * promised:
                    gain, error = error - tried, tried
                    constants, trial = trial, constants
                    break
                length *= 0.3
            if gain <= STALLED * error:
                break
        if error < least:
            best, least = constants.copy(), error
        if least <= good_enough:
            break
    return best, least


@inner
def _squared_error(
    code: np.ndarray,
    operand: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    value: np.ndarray,
) -> float:
    forward(code, operand, constants, x, value, ())
    total = 0.0
    for p in range(len(y)):
        total += (y[p] - value[-1, p]) ** 2
    return total


@inner
def _multiply(matrix: np.ndarray, vector: np.ndarray, product: np.ndarray) -> float:
    """Fill `product` with Mv, and return v'Mv."""
    form = 0.0
    for i in range(len(vector)):
        product[i] = 0.0
        for j in range(len(vector)):
            product[i] += matrix[i, j] * vector[j]
        form += vector[i] * product[i]
    return form


@inner
def _update_inverse(
    inverse: np.ndarray,
    direction: np.ndarray,
    length: float,
    change: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """After a step of -length * direction, which moved the gradient by `change`."""
    curvature = 0.0
    for i in range(len(change)):
        curvature -= length * direction[i] * change[i]
    if curvature > 0:  # otherwise the update would not stay positive definite
        stretch = 1 + _multiply(inverse, change, scratch) / curvature
        for i in range(len(change)):
            for j in range(len(change)):
                first, second = -length * direction[i], -length * direction[j]
                crossed = scratch[i] * second + first * scratch[j]
                inverse[i, j] += (stretch * first * second - crossed) / curvature


PERFECT = 1e-24  # squared error over squared y at which fits differ only by rounding
START_RANGE = 2.0  # random starts lie within plus or minus this
# The textbook method, in which every constant moves by the same steps. Published scores rest on it.
SEARCH = SolverSettings(
    max_iterations=100,
    tolerance=1e-6,
    projecting=False,
    first_damping=1e-2,
    backoff=2.0,
    memory=1.0,
    foresight=0.0,
)
POLISH = SEARCH._replace(max_iterations=400, tolerance=1e-10)

_separated = lru_cache(maxsize=1 << 14)(separate)


class Fit(NamedTuple):
    """A skeleton, the value of each `C` from left to right, and the loss that they reach."""

    skeleton: Node
    constants: np.ndarray
    error: float


@np.errstate(all="ignore")
def fit_bfgs(skeleton: Node, x: np.ndarray, y: np.ndarray) -> Fit:
    """SymbolicGPT's way: one BFGS run from all ones, on the mean of (y - f)^2 / |y + 1e-5|."""
    x, y = _known_points(x, y)
    start = np.ones(compile_tree(skeleton).n_constants)
    function = Functions.of([skeleton], start[None])
    weights = 1 / np.abs(y + 1e-5) / len(y)

    def loss(constants: np.ndarray) -> tuple[float, np.ndarray]:
        predicted, _, slopes = replace(function, constants=constants[None]).with_derivatives(x)
        residuals = predicted[0] - y
        return float(weights @ residuals**2), 2 * (weights * residuals) @ slopes[0]

    constants = minimize(loss, start, jac=True, method="BFGS").x if len(start) else start
    return Fit(skeleton, constants, loss(constants)[0])


def fit_least_squares(
    skeleton: Node, x: np.ndarray, y: np.ndarray, starts: np.ndarray, polish: bool = True
) -> Fit:
    """Levenberg-Marquardt from each row of `starts`, and for longer from the best if `polish`.

    The error is the sum of squares.
    """
    x, y = _known_points(x, y)
    formula, rows, perfect = _separated(skeleton), (x, y, np.ones(len(y))), _perfect(y)
    is_linear = formula.n_constants == np.count_nonzero(formula.parts[:, 3] != NO_WEIGHT)
    best = solve(formula, rows, starts[:1], SEARCH, good_enough=perfect)
    for start in [] if is_linear else starts[1:]:
        if best.rss > perfect:
            found = solve(formula, rows, start[None], SEARCH, good_enough=perfect)
            best = found if found.rss < best.rss else best
    if polish and perfect < best.rss < np.inf:
        found = solve(formula, rows, best.constants[None], POLISH, good_enough=perfect)
        best = found if found.rss < best.rss else best
    return Fit(skeleton, best.constants, best.rss)


def fit_random_starts(
    skeleton: Node, x: np.ndarray, y: np.ndarray, starts: int, rng: np.random.Generator
) -> Fit:
    """Least squares from this many uniform starts. x: (points, variables), y: (points,)."""
    size = compile_tree(skeleton).n_constants
    return fit_least_squares(skeleton, x, y, rng.uniform(-START_RANGE, START_RANGE, (starts, size)))


def fit_bfgs_restarts(
    skeleton: Node, x: np.ndarray, y: np.ndarray, starts: int, rng: np.random.Generator
) -> Fit:
    """NeSymReS's way: BFGS on the sum of squares, from standard normal starts."""
    x, y = _known_points(x, y)
    code, operand, size = compile_tree(skeleton)
    guesses = rng.standard_normal((starts, size))
    return Fit(skeleton, *minimise_from_starts(code, operand, guesses, x.T.copy(), y, _perfect(y)))


def best_fit(
    skeletons: Iterable[Node],
    x: np.ndarray,
    y: np.ndarray,
    starts: int,
    rng: np.random.Generator,
    method: Callable[..., Fit] = fit_random_starts,
) -> Fit | None:
    """The best fit wins. Among perfect fits, the fewest constants win, then the first given."""
    best, perfect = None, _perfect(y)
    for skeleton in sorted(skeletons, key=lambda tree: compile_tree(tree).n_constants):
        fit = method(skeleton, x, y, starts, rng)
        if fit.error < (best.error if best else np.inf):
            best = fit
        if fit.error <= perfect:
            break
    return best


def _known_points(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = np.isfinite(y)
    return np.array(x[known], np.float64, order="C"), np.array(y[known], np.float64)


@np.errstate(over="ignore")
def _perfect(y: np.ndarray) -> float:
    return PERFECT * float(np.sum(y[np.isfinite(y)] ** 2))
