"""Fit the constants of a formula by multi-start Levenberg-Marquardt.

`solve` is the interface for Python. It ranks the initial guesses by their residual sum of squares
(RSS), gives the most promising ones a short trial fit, and runs a full fit from the best result.
The work is done in `fit_from_starts`, which compiled code can also call directly.

The iteration uses Marquardt's diagonal scaling and Nielsen's update of the damping. By default the
linear constants are eliminated by variable projection (see `askfit.solve.separable`), with
Kaufman's approximation of the projected Jacobian.
"""

from typing import NamedTuple

import numpy as np

from askfit.compiling import entry, inner, inner_sum
from askfit.errors import InputError
from askfit.solve.separable import WEIGHT, Problem, Separable, count_poles, differentiate, evaluate
from askfit.solve.vectors import dot, dots, fill, l1_norm, remove_component, scale

TRIAL_ITERATIONS, TRIAL_TOLERANCE = 12, 1e-2  # These replace the caller's settings in a trial fit.
# After trial fits, the full fit aims at this fraction of the RSS that would have ended them.
FINAL_TARGET_FRACTION = 1e-8
MIN_DAMPING, MAX_DAMPING = 1e-14, 1e10  # A fit ends when its damping exceeds the maximum.
# After this many iterations, a fit is abandoned if that many more steps at its current rate of
# progress would not reach `SolverSettings.to_beat`.
MIN_ITERATIONS_TO_ABANDON, EXTRAPOLATED_STEPS = 5, 12

# The data are X (rows, variables), y (rows,) and the residuals' weights (rows,), all as float64.
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


class SolverSettings(NamedTuple):
    """These settings control the damping and the stopping rules of one Levenberg-Marquardt run.

    Compiled callers pass them as a plain tuple, so the order of the fields matters.
    """

    max_iterations: int  # Rejected steps count too.
    tolerance: float  # Stop when a step reduces the RSS by less than this fraction.
    projecting: bool = True  # Solve for the linear constants at every step, not only at the start.
    first_damping: float = 1e-3  # This is the initial damping, relative to the diagonal scaling.
    backoff: float = 4.0  # Multiply the damping by this when a step fails after a successful one.
    memory: float = 0.5  # The diagonal scaling keeps at least this fraction of its previous value.
    # Stop without trying a step whose predicted reduction is below this fraction of the tolerance.
    foresight: float = 0.01
    to_beat: float = np.inf  # Abandon a fit that is converging too slowly to get below this RSS.


class Solution(NamedTuple):
    """A solution holds the best constants that `solve` found."""

    constants: np.ndarray  # (constants,)
    rss: float  # the weighted RSS; infinite if no initial guess gave finite values
    jacobian: np.ndarray  # (constants, rows) the weighted Jacobian at the solution
    poles: int  # poles between adjacent rows, which is meaningful only if they are sorted by x
    evaluations: int  # how often the formula or its Jacobian was evaluated on all rows


class Workspace(NamedTuple):
    """A workspace holds the arrays that `_levenberg_marquardt` needs but cannot allocate itself."""

    free: np.ndarray  # (free,) the indices of the constants that the iteration moves
    adjoint: np.ndarray  # (instructions, rows)
    jacobian: np.ndarray  # (constants, rows)
    proposal: np.ndarray  # (constants,) the constants after the step that is being tried
    matrices: np.ndarray  # (2, free, free)
    vectors: np.ndarray  # (4, free)


def solve(
    formula: Separable,
    rows: Rows,
    initial_guesses: np.ndarray,
    settings: SolverSettings,
    trial_fits: int = 0,
    good_enough: float = 0.0,
) -> Solution:
    """Fit the formula's constants to the data by weighted least squares.

    `initial_guesses` has shape (guesses, constants), and is not modified. The values that it gives
    for linear constants do not matter, because those are solved for.

    Up to `trial_fits` guesses, those with the lowest RSS first, each get a short trial fit. The
    trials end early once one reaches an RSS of `good_enough`. The best result is then fitted with
    the full `settings`. Without trial fits, it is this fit that ends at `good_enough`.
    """
    X, y, weights = rows
    guesses = np.array(initial_guesses, np.float64, order="C")
    # Compiled code checks no index, so the shapes must be checked here.
    if guesses.shape[1] < formula.n_constants or not len(guesses):
        raise ValueError(f"Need guesses for {formula.n_constants} constants, not {guesses.shape}")
    if formula.n_variables > X.shape[1]:
        raise InputError(
            f"A formula needs {formula.n_variables} variables, and the data have fewer."
        )
    constants, rss, jacobian, poles, evaluations, _ = fit_from_starts(
        formula.code,
        formula.operand,
        formula.parts,
        np.ascontiguousarray(X.T),
        y,
        weights,
        guesses,
        trial_fits,
        good_enough,
        settings[:],
    )
    return Solution(constants, rss, jacobian, poles, evaluations)


@entry
def fit_from_starts(
    code: np.ndarray,
    operand: np.ndarray,
    parts: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    guesses: np.ndarray,
    trial_fits: int,
    good_enough: float,
    settings: tuple[int, float, bool, float, float, float, float, float],
) -> tuple[np.ndarray, float, np.ndarray, int, int, np.ndarray]:
    """Do the work of `solve`, with X of shape (variables, rows). This overwrites `guesses`.

    `settings` holds the fields of `SolverSettings` as a plain tuple, which Numba unpacks faster.
    Returns the fields of `Solution`, followed by an array of shape (2, instructions, rows) with the
    value and the adjoint of every instruction at the solution.
    """
    n_rows, n_parts, n_constants = len(y), len(parts), guesses.shape[1]
    trace, basis = np.empty((2, len(code), n_rows)), np.empty((n_parts, n_rows))
    value, adjoint, jacobian = trace[0], trace[1], np.empty((n_constants, n_rows))
    triangle, residual = np.empty((n_parts, n_parts + 1)), np.empty(n_rows)
    problem = Problem(code, operand, parts, X, y, weights, value, basis, triangle, residual)
    full_settings = SolverSettings(*settings)
    trial_settings = SolverSettings(TRIAL_ITERATIONS, TRIAL_TOLERANCE, *settings[2:])

    # The iteration moves every constant that variable projection does not solve for.
    free, n_free = np.empty(n_constants, np.int64), 0
    for constant in range(n_constants):
        is_linear = False
        for part in range(n_parts):
            is_linear |= parts[part, WEIGHT] == constant
        if not (is_linear and full_settings.projecting):
            free[n_free] = constant
            n_free += 1
    matrices, vectors = np.empty((2, n_free, n_free)), np.empty((4, n_free))
    work = Workspace(free[:n_free], adjoint, jacobian, np.empty(n_constants), matrices, vectors)

    # Score the initial guesses. If all constants are linear, the first one gives the solution.
    project = n_free >= 0  # This is True, but a literal would make Numba compile `evaluate` again.
    initial_rss = np.empty(len(guesses) if n_free else 1)
    for i in range(len(initial_rss)):
        initial_rss[i] = evaluate(problem, guesses[i], project)
    best, evaluations = _argmin(initial_rss), len(initial_rss)
    rss = float(initial_rss[best])

    for _ in range(trial_fits if n_free else 0):
        i = _argmin(initial_rss)
        if initial_rss[i] == np.inf or rss <= good_enough:
            break
        initial_rss[i] = np.inf  # This marks the guess as tried.
        new_rss, used = _levenberg_marquardt(problem, guesses[i], work, trial_settings, good_enough)
        evaluations += used
        if new_rss <= rss:
            best, rss = i, new_rss

    if n_free and rss < np.inf and full_settings.max_iterations:
        target_rss = good_enough * FINAL_TARGET_FRACTION if trial_fits else good_enough
        rss, used = _levenberg_marquardt(problem, guesses[best], work, full_settings, target_rss)
        evaluations += used
    # The work arrays may hold a rejected step or another guess, so fill them at the solution.
    evaluate(problem, guesses[best], not project)
    differentiate(problem, guesses[best], adjoint, jacobian)
    return guesses[best], rss, jacobian, count_poles(code, value), evaluations, trace


@inner
def _levenberg_marquardt(
    problem: Problem,
    constants: np.ndarray,
    work: Workspace,
    settings: SolverSettings,
    target_rss: float,
) -> tuple[float, int]:
    """Improve `constants` in place, and return the RSS and the number of evaluations.

    Each step solves (J @ J.T + damping * diag(D)) @ step = J @ residual for the free constants,
    where the diagonal scaling D follows the diagonal of J @ J.T.
    """
    free, jacobian, proposal = work.free, work.jacobian, work.proposal
    hessian, cholesky = work.matrices[0], work.matrices[1]  # The Gauss-Newton Hessian is J @ J.T.
    gradient, step = work.vectors[0], work.vectors[1]  # `gradient` is J @ residual, so downhill.
    # `diagonal` is D. Steps are measured in `unit`, which normalises the first Jacobian's rows.
    diagonal, unit = work.vectors[2], work.vectors[3]
    fill(diagonal, 0.0)
    fill(unit, 0.0)
    for i in range(len(constants)):
        proposal[i] = constants[i]
    rss = evaluate(problem, constants, settings.projecting)
    damping, damping_growth = settings.first_damping, 2.0
    accepted, evaluations = True, 1
    for iteration in range(settings.max_iterations):
        if not target_rss < rss < np.inf or damping > MAX_DAMPING:
            break
        if accepted:  # The constants have moved, so the normal equations must be rebuilt.
            evaluations += 1
            differentiate(problem, constants, work.adjoint, jacobian)
            for i in range(len(free)):
                column = jacobian[free[i]]
                unit[i] = unit[i] or 1 / (l1_norm(column) or 1.0)
                scale(column, unit[i])
                # This floor on D holds still a constant that the linear ones make redundant.
                floor = 1e-10 * dot(column, column) + 1e-100
                for part in range(len(problem.basis) if settings.projecting else 0):
                    remove_component(column, problem.basis[part])  # This is Kaufman's Jacobian.
                gradient[i] = dot(column, problem.residual)
                dots(column, jacobian, free[: i + 1], hessian[i])
                diagonal[i] = max(settings.memory * diagonal[i], max(hessian[i, i], floor))
        _solve_damped(hessian, diagonal, damping, gradient, cholesky, step)
        predicted_gain = 0.0  # The linearised model predicts this reduction of the RSS.
        for i in range(len(free)):
            proposal[free[i]] = constants[free[i]] + step[i] * unit[i]
            predicted_gain += step[i] * (gradient[i] + damping * diagonal[i] * step[i])
        # A small gain is a sign of convergence only if the step was not heavily damped.
        if predicted_gain < settings.foresight * settings.tolerance * rss and damping < 1:
            break
        evaluations += 1
        new_rss = evaluate(problem, proposal, settings.projecting)
        accepted = new_rss < rss
        if accepted:
            gain, rss = rss - new_rss, new_rss
            for i in range(len(constants)):
                constants[i] = proposal[i]
            if gain < settings.tolerance * rss and damping < 1:
                break
            extrapolated_rss = rss * (rss / (rss + gain)) ** EXTRAPOLATED_STEPS
            if iteration >= MIN_ITERATIONS_TO_ABANDON and extrapolated_rss > settings.to_beat:
                break
            # Nielsen's rule: the better the prediction was, the more the damping falls.
            damping = max(damping * max(0.1, 1 - (2 * gain / predicted_gain - 1) ** 3), MIN_DAMPING)
            damping_growth = settings.backoff
        else:
            damping *= damping_growth
            damping_growth *= 2
    return rss, evaluations


@inner_sum
def _solve_damped(
    hessian: np.ndarray,
    diagonal: np.ndarray,
    damping: float,
    gradient: np.ndarray,
    cholesky: np.ndarray,
    step: np.ndarray,
) -> None:
    """Solve (hessian + damping * diag(diagonal)) @ step = gradient, and write the result to `step`.

    Only the lower triangle of `hessian` is read. The Cholesky decomposition is written out, because
    a call to LAPACK costs more than these few rows. If it fails, `step` contains NaN.
    """
    size = len(step)
    # A column's entries do not depend on each other, so the processor can overlap their sums.
    for j in range(size):  # Factorise, and substitute forward.
        pivot, total = hessian[j, j] + damping * diagonal[j], gradient[j]
        for k in range(j):
            pivot -= cholesky[j, k] * cholesky[j, k]
            total -= cholesky[j, k] * step[k]
        cholesky[j, j] = inverse = 1 / np.sqrt(pivot)  # The diagonal holds reciprocals.
        step[j] = total * inverse
        for i in range(j + 1, size):
            total = hessian[i, j]
            for k in range(j):
                total -= cholesky[i, k] * cholesky[j, k]
            cholesky[i, j] = total * inverse
    for i in range(size - 1, -1, -1):  # Substitute backward.
        step[i] *= cholesky[i, i]
        for k in range(i):
            step[k] -= cholesky[i, k] * step[i]


@inner
def _argmin(values: np.ndarray) -> int:
    best = 0
    for i in range(len(values)):
        if values[i] < values[best]:
            best = i
    return best
