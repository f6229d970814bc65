"""Fitting a nest's constants with the engine's one solver."""

from typing import Any, NamedTuple

import numpy as np

from askfit.compiling import entry
from askfit.engine.several.compiled.layout import Goal
from askfit.engine.several.compiled.program import MOST_DEPTH, Draft, read, write
from askfit.solve.marquardt import fit_from_starts
from askfit.solve.separable import NO_WEIGHT

TOLERANCE, EXACT = 1e-3, 1e-27
# Budgets are in nominal nanoseconds: of a call, and in each evaluation of an instruction on a
# row, and of a pair of constants on a row.
CALL_COST, INSTRUCTION_COST, PAIR_COST, OVERHEAD_ROWS = 8000, 0.55, 0.035, 40


class Fit(NamedTuple):
    """A nest at its best constants. Those are in the nest itself."""

    rss: float
    cost: float
    constants: np.ndarray
    slots: np.ndarray  # these two as in `Draft`
    marks: np.ndarray
    jacobian: np.ndarray  # (constants, rows), weighted
    trace: np.ndarray  # (2, instructions, rows): their values, and the loss's slopes by them


@entry
def fit_nest(nest: np.ndarray, plain_goal: Any, iterations: int, to_beat: float) -> Fit:
    """Changes the nest in place. The goal is a plain tuple, which is quicker to pass in."""
    goal = Goal(*plain_goal)
    (variables, rows), nodes = goal.logs.shape, len(nest)
    most_constants, most_instructions = nodes * (variables + 1), nodes * (4 * variables + 14) + 4
    draft = Draft(
        np.empty(most_instructions, np.int8),
        np.empty(most_instructions),
        np.empty(most_constants),
        np.empty((most_constants, 2), np.int64),
        np.empty((variables + 1 + nodes, rows)),
        np.empty((nodes + 1, 2), np.int64),
        np.empty(3, np.int64),
        np.empty((2, MOST_DEPTH), np.int64),
    )
    write(nest, goal, draft)
    length, size, parts = draft.sizes[0], draft.sizes[1], np.empty((1, 4), np.int64)
    parts[0, 0], parts[0, 1], parts[0, 2], parts[0, 3] = 0, length, 0, NO_WEIGHT
    start = np.empty((1, size))
    for i in range(size):
        start[0, i] = draft.constants[i]
    never = size < 0  # False, but a literal would have the solver compiled a second time
    descent = iterations, TOLERANCE, never, 1e-4, 5.0, 0.5, 0.3, to_beat
    program, data = (draft.code[:length], draft.operand[:length], parts), goal.target
    constants, rss, jacobian, _, evaluations, trace = fit_from_starts(
        *program, draft.X, data, goal.weights, start, size - size, EXACT, descent
    )
    read(nest, draft.slots, constants, goal.loss)
    each = (INSTRUCTION_COST * length + PAIR_COST * size**2) * (rows + OVERHEAD_ROWS)
    cost = CALL_COST + (evaluations + 2) * each
    return Fit(rss, cost, constants, draft.slots[:size], draft.marks, jacobian, trace)
