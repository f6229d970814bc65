"""This module fits the constants of a skeleton, such as `C*sin(C*x1)+C`, to measured points.

It has three optimisers, because each paper prescribes its own: one run of SciPy's BFGS for
SymbolicGPT, multi-start BFGS for NeSymReS, and multi-start Levenberg-Marquardt for everything else.
The multi-start BFGS is compiled together with the expression kernel, since SciPy would take seconds
for the 320 runs of one test case.

The fitting functions take x as (points, variables) and y as (points,), and ignore the points whose
y is not finite.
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
from askfit.solve.separable import NO_WEIGHT, WEIGHT, separate

START_RANGE = 2.0  # Uniform initial guesses lie within plus or minus this.
EXACT_FIT_TOLERANCE = 1e-24  # Below this ratio of RSS to the sum of y^2, only rounding remains.

# These settings give textbook Levenberg-Marquardt, which treats linear and nonlinear constants
# alike. The published scores depend on them.
LM_SEARCH = SolverSettings(
    max_iterations=100,
    tolerance=1e-6,
    projecting=False,
    first_damping=1e-2,
    backoff=2.0,
    memory=1.0,
    foresight=0.0,
)
LM_POLISH = LM_SEARCH._replace(max_iterations=400, tolerance=1e-10)

BFGS_MAX_STEPS = 100
BFGS_TOLERANCE = 1e-9  # A run ends when a step lowers the RSS by less than this fraction.
MAX_BACKTRACKS = 20
BACKTRACK_FACTOR = 0.3  # The line search shortens a rejected step by this factor.
ARMIJO_FRACTION = 1e-4  # A step must achieve this fraction of the decrease that its slope predicts.

_separate_cached = lru_cache(maxsize=1 << 14)(separate)


class Fit(NamedTuple):
    """A fit holds a skeleton, its fitted constants and the loss that they reach."""

    skeleton: Node
    constants: np.ndarray  # (constants,) has the value of each `C`, from left to right.
    error: float  # This is the residual sum of squares (RSS), except from `fit_bfgs`.


@np.errstate(all="ignore")
def fit_bfgs(skeleton: Node, x: np.ndarray, y: np.ndarray) -> Fit:
    """Fit as SymbolicGPT does: run BFGS once from all ones, on mean((y - f)^2 / |y + 1e-5|)."""
    x, y = _finite_points(x, y)
    guess = np.ones(compile_tree(skeleton).n_constants)
    function = Functions.of([skeleton], guess[None])
    weights = 1 / np.abs(y + 1e-5) / len(y)

    def loss(constants: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss and its gradient."""
        predicted, _, jacobian = replace(function, constants=constants[None]).with_derivatives(x)
        residuals = predicted[0] - y
        return float(weights @ residuals**2), 2 * (weights * residuals) @ jacobian[0]

    constants = minimize(loss, guess, jac=True, method="BFGS").x if len(guess) else guess
    return Fit(skeleton, constants, loss(constants)[0])


def fit_least_squares(
    skeleton: Node, x: np.ndarray, y: np.ndarray, starts: np.ndarray, polish: bool = True
) -> Fit:
    """Run Levenberg-Marquardt from each initial guess in `starts`, (guesses, constants).

    The remaining guesses are skipped once a fit is exact, and a skeleton that is linear in its
    constants needs only the first. With `polish`, the best fit is refined to a tighter tolerance.
    """
    x, y = _finite_points(x, y)
    formula, data, exact_rss = _separate_cached(skeleton), (x, y, np.ones(len(y))), _exact_rss(y)
    is_linear = formula.n_constants == np.count_nonzero(formula.parts[:, WEIGHT] != NO_WEIGHT)
    best = solve(formula, data, starts[:1], LM_SEARCH, good_enough=exact_rss)
    for guess in starts[1:]:
        if is_linear or not best.rss > exact_rss:
            break
        solution = solve(formula, data, guess[None], LM_SEARCH, good_enough=exact_rss)
        best = solution if solution.rss < best.rss else best
    if polish and exact_rss < best.rss < np.inf:
        solution = solve(formula, data, best.constants[None], LM_POLISH, good_enough=exact_rss)
        best = solution if solution.rss < best.rss else best
    return Fit(skeleton, best.constants, best.rss)


def fit_random_starts(
    skeleton: Node, x: np.ndarray, y: np.ndarray, starts: int, rng: np.random.Generator
) -> Fit:
    """Run Levenberg-Marquardt from `starts` initial guesses, which are drawn uniformly."""
    shape = (starts, compile_tree(skeleton).n_constants)
    return fit_least_squares(skeleton, x, y, rng.uniform(-START_RANGE, START_RANGE, shape))


def fit_bfgs_restarts(
    skeleton: Node, x: np.ndarray, y: np.ndarray, starts: int, rng: np.random.Generator
) -> Fit:
    """Fit as NeSymReS does: run BFGS on the RSS from `starts` standard normal initial guesses."""
    x, y = _finite_points(x, y)
    code, operand, n_constants = compile_tree(skeleton)
    guesses = rng.standard_normal((starts, n_constants))
    constants, rss = minimise_from_starts(code, operand, guesses, x.T.copy(), y, _exact_rss(y))
    return Fit(skeleton, constants, rss)


def best_fit(
    skeletons: Iterable[Node],
    x: np.ndarray,
    y: np.ndarray,
    starts: int,
    rng: np.random.Generator,
    method: Callable[..., Fit] = fit_random_starts,
) -> Fit | None:
    """Fit each skeleton with `method`, and return the best fit, or None if no fit is finite.

    Among exact fits, the one with the fewest constants wins, and then the one that came first.
    """
    best, exact_rss = None, _exact_rss(y)
    for skeleton in sorted(skeletons, key=lambda tree: compile_tree(tree).n_constants):
        fit = method(skeleton, x, y, starts, rng)
        if fit.error < (best.error if best else np.inf):
            best = fit
        if fit.error <= exact_rss:
            break
    return best


def _finite_points(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the points whose y is finite, as contiguous float64 arrays."""
    finite = np.isfinite(y)
    return np.array(x[finite], np.float64, order="C"), np.array(y[finite], np.float64)


@np.errstate(over="ignore")
def _exact_rss(y: np.ndarray) -> float:
    """Return the RSS at or below which a fit to y counts as exact."""
    return EXACT_FIT_TOLERANCE * float(np.sum(y[np.isfinite(y)] ** 2))


@entry
def minimise_from_starts(
    code: np.ndarray,
    operand: np.ndarray,
    guesses: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    good_enough: float,
) -> tuple[np.ndarray, float]:
    """Run BFGS from each initial guess, and return the best constants and their RSS.

    `code` and `operand` are the compiled skeleton, `guesses` is (guesses, constants), and x is
    (variables, points). The search stops as soon as the RSS is at most `good_enough`.
    """
    size = guesses.shape[1]
    # For each instruction and point, these hold its value and the output's derivative by it.
    values, adjoints = np.empty((len(code), len(y))), np.zeros((len(code), len(y)))
    constant_nodes = np.flatnonzero(code == CONST)
    gradient, gradient_change = np.zeros(size), np.zeros(size)
    direction, trial = np.zeros(size), np.zeros(size)
    best, best_rss = guesses[0].copy(), np.inf
    for guess in guesses:
        constants, inverse_hessian, length = guess.copy(), np.eye(size), 0.0
        rss = _rss(code, operand, constants, x, y, values)
        for step in range(BFGS_MAX_STEPS):
            if not good_enough < rss < np.inf:
                break
            backward(code, operand, values, adjoints, ())
            for i in range(size):
                total = 0.0
                for p in range(len(y)):
                    total += 2 * adjoints[constant_nodes[i], p] * (values[-1, p] - y[p])
                gradient_change[i], gradient[i] = total - gradient[i], total
            if step:
                _update_inverse_hessian(inverse_hessian, direction, length, gradient_change, trial)
            # The step goes along -direction, and this is the derivative of the RSS along it.
            slope = -_multiply(inverse_hessian, gradient, direction)

            # Backtrack until Armijo's condition holds. The first step is at most one unit long.
            length = 1.0 if step else min(1.0, 1 / np.sqrt(-slope))
            decrease = 0.0
            for _ in range(MAX_BACKTRACKS):
                for i in range(size):
                    trial[i] = constants[i] - length * direction[i]
                trial_rss = _rss(code, operand, trial, x, y, values)
                if trial_rss < rss + ARMIJO_FRACTION * length * slope:
                    decrease, rss = rss - trial_rss, trial_rss
                    constants, trial = trial, constants
                    break
                length *= BACKTRACK_FACTOR
            if decrease <= BFGS_TOLERANCE * rss:
                break
        if rss < best_rss:
            best, best_rss = constants.copy(), rss
        if best_rss <= good_enough:
            break
    return best, best_rss


@inner
def _rss(
    code: np.ndarray,
    operand: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    values: np.ndarray,
) -> float:
    """Evaluate the program into `values`, (instructions, points), and return its RSS."""
    forward(code, operand, constants, x, values, ())
    total = 0.0
    for p in range(len(y)):
        total += (y[p] - values[-1, p]) ** 2
    return total


@inner
def _multiply(matrix: np.ndarray, vector: np.ndarray, product: np.ndarray) -> float:
    """Fill `product` with Mv, and return the quadratic form v'Mv."""
    quadratic_form = 0.0
    for i in range(len(vector)):
        product[i] = 0.0
        for j in range(len(vector)):
            product[i] += matrix[i, j] * vector[j]
        quadratic_form += vector[i] * product[i]
    return quadratic_form


@inner
def _update_inverse_hessian(
    inverse_hessian: np.ndarray,
    direction: np.ndarray,
    length: float,
    gradient_change: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Apply the BFGS update in place, after a step of -length * direction."""
    curvature = 0.0
    for i in range(len(direction)):
        curvature -= length * direction[i] * gradient_change[i]
    if curvature > 0:  # Otherwise the matrix would not stay positive definite.
        factor = 1 + _multiply(inverse_hessian, gradient_change, scratch) / curvature
        for i in range(len(direction)):
            for j in range(len(direction)):
                step_i, step_j = -length * direction[i], -length * direction[j]
                cross_terms = scratch[i] * step_j + step_i * scratch[j]
                inverse_hessian[i, j] += (factor * step_i * step_j - cross_terms) / curvature
