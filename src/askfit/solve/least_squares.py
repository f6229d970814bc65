"""The one Levenberg-Marquardt loop, with Nielsen's update of the damping.

The way in to the solver, from Python.
"""

from typing import NamedTuple

import numpy as np

from askfit.compiling import entry, inner, inner_sum
from askfit.errors import InputError
from askfit.solve.separable import WEIGHT, Problem, Separable, count_poles, differentiate, evaluate
from askfit.solve.vectors import dot, dots, fill, magnitude, remove_component, scale

SCOUTING_ITERATIONS, SCOUTING_TOLERANCE = 12, 1e-2
MAX_DAMPING, MIN_DAMPING = 1e10, 1e-14
TRIAL_STEPS, HOPEFUL_STEPS = 5, 12  # before a descent may give up, and those that it looks ahead


class SolverSettings(NamedTuple):
    """How long one descent goes on, and how boldly."""

    max_iterations: int
    tolerance: float  # it ends when a step gains less than this share of the sum of squares
    projecting: bool = True  # solve for the linear constants at every step, or only at the start
    first_damping: float = 1e-3
    backoff: float = 4.0  # multiplies the damping when a step fails after one that gained
    memory: float = 0.5  # the share of a constant's curvature that still damps the next step
    foresight: float = 0.01  # of the tolerance: a step that promises less ends it untried
    to_beat: float = np.inf  # it gives up when, at its pace, it would not get under this sum


class Scratch(NamedTuple):
    """A descent's arrays. Those of `free` length belong to the constants that it moves."""

    free: np.ndarray  # their indices
    slope: np.ndarray  # (instructions, rows)
    jacobian: np.ndarray  # (constants, rows)
    trial: np.ndarray  # (constants,)
    matrices: np.ndarray  # (2, free, free)
    vectors: np.ndarray  # (4, free)


@entry
def fit_from_starts(
    code: np.ndarray,
    operand: np.ndarray,
    parts: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    scouts: int,
    good_enough: float,
    settings: tuple[int, float, bool, float, float, float, float, float],
) -> tuple[np.ndarray, float, np.ndarray, int, int, np.ndarray]:
    """See `least_squares.solve`, which calls this with X transposed. It overwrites `starts`.

    Last comes each instruction's value and slope at the solution: (2, instructions, rows).
    """
    rows, size, n_constants = len(y), len(parts), starts.shape[1]
    trace, basis = np.empty((2, len(code), rows)), np.empty((size, rows))
    value, slope, jacobian = trace[0], trace[1], np.empty((n_constants, rows))
    triangle, residual = np.empty((size, size + 1)), np.empty(rows)
    problem = Problem(code, operand, parts, X, y, weights, value, basis, triangle, residual)
    final = SolverSettings(*settings)  # a plain tuple is quicker to pass in
    free, n_moved = np.empty(n_constants, np.int64), 0
    for constant in range(n_constants):
        is_linear = False
        for part in range(size):
            is_linear |= parts[part, WEIGHT] == constant
        free[n_moved] = constant
        n_moved += not (is_linear and final.projecting)
    matrices, vectors = np.empty((2, n_moved, n_moved)), np.empty((4, n_moved))
    scratch = Scratch(free[:n_moved], slope, jacobian, np.empty(n_constants), matrices, vectors)

    project = n_moved >= 0  # True, but a literal would have `evaluate` compiled a second time
    rss_of_start = np.empty(len(starts) if n_moved else 1)
    for start in range(len(rss_of_start)):
        rss_of_start[start] = evaluate(problem, starts[start], project)
    best, evaluations = _smallest(rss_of_start), len(rss_of_start)
    rss = float(rss_of_start[best])
    scouting = SolverSettings(SCOUTING_ITERATIONS, SCOUTING_TOLERANCE, *settings[2:])
    for _ in range(scouts if n_moved else 0):
        start = _smallest(rss_of_start)
        if rss_of_start[start] == np.inf or rss <= good_enough:
            break
        rss_of_start[start] = np.inf
        reached, used = _descend(problem, starts[start], scratch, scouting, good_enough)
        evaluations += used
        if reached <= rss:
            best, rss = start, reached
    if n_moved and rss < np.inf:
        target = good_enough * 1e-8 if scouts else good_enough  # well past what ended the scouting
        rss, used = _descend(problem, starts[best], scratch, final, target)
        evaluations += used
    evaluate(problem, starts[best], not project)
    differentiate(problem, starts[best], slope, jacobian)
    return starts[best], rss, jacobian, count_poles(code, value), evaluations, trace


@inner
def _descend(
    problem: Problem,
    constants: np.ndarray,
    scratch: Scratch,
    descent: SolverSettings,
    good_enough: float,
) -> tuple[float, int]:
    """Improve `constants` in place. Returns the sum of squares, and the evaluations made."""
    free, slope, jacobian, trial, matrices, vectors = scratch
    curvature, gradient, step = matrices[0], vectors[0], vectors[1]
    stiffness, unit = vectors[2], vectors[3]  # each constant's share of the damping, and its scale
    fill(stiffness, 0.0)
    fill(unit, 0.0)
    for i in range(len(constants)):
        trial[i] = constants[i]
    rss = evaluate(problem, constants, descent.projecting)
    damping, growth, moved, evaluations = descent.first_damping, 2.0, True, 1
    for iteration in range(descent.max_iterations):
        if not good_enough < rss < np.inf or damping > MAX_DAMPING:
            break
        if moved:
            evaluations += 1
            differentiate(problem, constants, slope, jacobian)
            for i in range(len(free)):
                column = jacobian[free[i]]
                unit[i] = unit[i] or 1 / (magnitude(column) or 1.0)
                scale(column, unit[i])
                # The floor holds still a constant that the linear ones make redundant.
                floor = 1e-10 * dot(column, column) + 1e-100
                for part in range(len(problem.basis) if descent.projecting else 0):
                    remove_component(column, problem.basis[part])  # Kaufman's Jacobian
                gradient[i] = dot(column, problem.residual)
                dots(column, jacobian, free[: i + 1], curvature[i])
                stiffness[i] = max(descent.memory * stiffness[i], max(curvature[i, i], floor))
        _solve_damped(curvature, stiffness, damping, gradient, matrices[1], step)
        promised = 0.0
        for i in range(len(free)):
            trial[free[i]] = constants[free[i]] + step[i] * unit[i]
            promised += step[i] * (gradient[i] + damping * stiffness[i] * step[i])
        if promised < descent.foresight * descent.tolerance * rss and damping < 1:
            break
        evaluations += 1
        reached = evaluate(problem, trial, descent.projecting)
        moved = reached < rss
        if moved:
            gain, rss = rss - reached, reached
            for i in range(len(constants)):
                constants[i] = trial[i]
            if gain < descent.tolerance * rss and damping < 1:
                break
            hoped = rss * (rss / (rss + gain)) ** HOPEFUL_STEPS
            if iteration >= TRIAL_STEPS and hoped > descent.to_beat:
                break
            damping = max(damping * max(0.1, 1 - (2 * gain / promised - 1) ** 3), MIN_DAMPING)
            growth = descent.backoff
        else:
            damping *= growth
            growth *= 2
    return rss, evaluations


@inner_sum
def _solve_damped(
    curvature: np.ndarray,
    stiffness: np.ndarray,
    damping: float,
    gradient: np.ndarray,
    factor: np.ndarray,
    step: np.ndarray,
) -> None:
    """Cholesky by hand: LAPACK's call costs more than these few rows. Failure leaves NaN."""
    size = len(step)
    for i in range(size):
        for j in range(i + 1):
            total = curvature[i, j] + (damping * stiffness[i] if i == j else 0.0)
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = np.sqrt(total) if i == j else total / factor[j, j]
        total = gradient[i]
        for k in range(i):
            total -= factor[i, k] * step[k]
        step[i] = total / factor[i, i]
    for i in range(size - 1, -1, -1):
        total = step[i]
        for k in range(i + 1, size):
            total -= factor[k, i] * step[k]
        step[i] = total / factor[i, i]


@inner
def _smallest(values: np.ndarray) -> int:
    best = 0
    for i in range(len(values)):
        if values[i] < values[best]:
            best = i
    return best


# X: (rows, variables), y: (rows,), and what each residual is multiplied by: (rows,). All float64.
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


class Solution(NamedTuple):
    """The best constants that were reached."""

    constants: np.ndarray  # (constants,)
    rss: float  # the weighted sum of squares; infinite if no start gave finite values
    jacobian: np.ndarray  # (constants, rows), weighted
    poles: int  # between neighbouring rows, which means something if they are sorted by x
    evaluations: int  # of the formula or its slopes on all the rows


def solve(
    formula: Separable,
    rows: Rows,
    starts: np.ndarray,
    descent: SolverSettings,
    scouts: int = 0,
    good_enough: float = 0.0,
) -> Solution:
    """Fit the formula's constants from `starts`: (starts, constants).

    The `scouts` starts that fit best as they are each get a short descent, until one reaches a sum
    of squares of `good_enough`. The best of all then gets the whole `descent`.
    """
    starts = np.array(starts, np.float64, order="C")
    if starts.shape[1] < formula.n_constants or not len(starts):  # compiled code checks no index
        raise ValueError(f"Need starts of {formula.n_constants} constants, not {starts.shape}")
    if formula.n_variables > rows[0].shape[1]:
        raise InputError(
            f"A formula needs {formula.n_variables} variables, and the data have fewer."
        )
    given = np.ascontiguousarray(rows[0].T), *rows[1:], starts, scouts, good_enough, descent[:]
    constants, rss, jacobian, poles, evaluations, _ = fit_from_starts(*formula[:3], *given)
    return Solution(constants, rss, jacobian, poles, evaluations)
