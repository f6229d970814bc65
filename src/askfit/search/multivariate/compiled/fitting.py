"""Fitting a nest's constants with the engine's one solver.

The signs of a nest, which no descent can change.

Relax, then snap: fitting every exponent turns a search among whole numbers into a descent.

All the fits that follow one move, with no Python between them.
"""

from typing import Any, NamedTuple

import numpy as np

from askfit.compiling import entry, inner
from askfit.search.multivariate.compiled.layout import (
    EXP,
    LOG_LOSS,
    TERM,
    Goal,
    exponent_nats,
    nest_nats,
)
from askfit.search.multivariate.compiled.program import (
    MAX_DEPTH,
    POWER,
    WEIGHT,
    Draft,
    read,
    write,
)
from askfit.solve.least_squares import fit_from_starts
from askfit.solve.separable import NO_WEIGHT
from askfit.solve.vectors import dots, scale, subtract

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
        np.empty((2, MAX_DEPTH), np.int64),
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


MAX_BITS = 10


@inner
def mend_signs(nest: np.ndarray, fit: Fit, goal: Goal, room: np.ndarray) -> int:
    """Multiply the nest by the signs that agree best with the target. Returns the rows left wrong.

    The choice is among the signs of the variables, and of a lone term's factors. Rows vote by
    their pattern of signs, and a Walsh-Hadamard transform counts the votes for every product at
    once. `room` is scratch space for 2**MAX_BITS + MAX_BITS + rows whole numbers.
    """
    values, (variables, rows) = fit.trace[0], goal.logs.shape
    whole, wrong, outer_terms = values[fit.marks[len(nest), 0]], 0, 0
    for row in range(rows):
        wrong += whole[row] * goal.sides[row] < 0
    if not wrong:
        return 0
    for node in nest:
        outer_terms += node["depth"] == 0
    owners, patterns, votes, bits = room, room[MAX_BITS:], room[MAX_BITS + rows :], 0
    for row in range(rows):
        patterns[row] = 0
    for owner in range(variables + len(nest) * (outer_terms == 1)):  # variables, then nodes
        place = owner - variables
        if bits == MAX_BITS or (place >= 0 and nest[place]["depth"] != 1):
            continue
        signs, negatives = goal.signs[owner] if place < 0 else values[fit.marks[place, 1]], 0
        for row in range(rows):
            patterns[row] |= (signs[row] < 0) << bits
            negatives += signs[row] < 0
        owners[bits] = owner
        bits += negatives > 0
    for pattern in range(1 << bits):
        votes[pattern] = 0
    for row in range(rows):
        agreement = whole[row] * goal.sides[row]
        votes[patterns[row]] += 1 if agreement > 0 else -1 if agreement < 0 else 0
    for bit in range(bits):
        for pattern in range(1 << bits):
            if pattern >> bit & 1:
                without, having = votes[pattern ^ 1 << bit], votes[pattern]
                votes[pattern ^ 1 << bit], votes[pattern] = without + having, without - having
    best = 0
    for pattern in range(1 << bits):
        best = pattern if abs(votes[pattern]) > abs(votes[best]) else best
    mended = (abs(votes[best]) - votes[0]) // 2
    if mended <= (0 if goal.loss == LOG_LOSS else rows // 8):  # the other losses saw the signs
        return wrong
    for place in range(len(nest)):
        node = nest[place]
        if node["depth"] == 0 and votes[best] < 0:
            node["value"] *= -1
        for bit in range(bits):
            if best >> bit & 1 and node["depth"] == 0 and owners[bit] < variables:
                node["odd"] ^= 1 << owners[bit]
            elif best >> bit & 1 and owners[bit] == variables + place:
                node["odd"] ^= 1
    return wrong - mended


@inner
def follow_exponents(nest: np.ndarray, signed: int, variables: int) -> bool:
    """Give each whole exponent the sign that it implies. Returns whether any changed."""
    changed = False
    for node in nest:
        for variable in range(variables if node["kind"] == TERM else 0):
            exponent = node["exponents"][variable]
            if exponent % 1 == 0 and (node["odd"] >> variable & 1) != (exponent % 2 == 1):
                node["odd"] ^= 1 << variable
                changed |= signed >> variable & 1 == 1
    return changed


FREE_NATS = 6.0  # what the search charges for an exponent that is not snapped
NEARNESS_NATS = 4.0  # of those that pay, the nearer goes first
RIDGE = 1e-12


@inner
def relax(nest: np.ndarray, goal: Goal) -> bool:
    """Free all the exponents, unless the rows are too few to fix so many."""
    variables, rows = goal.logs.shape
    size = 0
    for node in nest:
        size += variables + 1 if node["kind"] == TERM else 1
    if size > 0.7 * rows:
        return False
    for node in nest:
        node["free"] = (1 << variables) - 1 if node["kind"] == TERM else node["kind"] != EXP
        for variable in range(variables if node["kind"] == TERM else 0):
            if goal.zeroed >> variable & 1 and not node["exponents"][variable]:
                node["free"] ^= 1 << variable  # no slope leads from 0**0 to 0**0.1
    return True


@inner
def snap(nest: np.ndarray, fit: Fit, goal: Goal, evidence: float, room: np.ndarray) -> None:
    """Round exponents to halves one by one, while that shortens the description.

    The covariance says what each rounding costs, and how the other constants make up for it, so
    nothing is refitted. `evidence` is the number of rows that the misfit counts as, and `room` is
    scratch space of (constants + 2, constants).
    """
    size, values, slots = len(fit.constants), fit.constants, fit.slots
    covariance, before, rss = room[:size], room[size], fit.rss + 1e-23 * len(goal.target)
    _invert(fit.jacobian, room)
    for i in range(size):
        before[i] = values[i]
    while True:
        best, least, chosen, worse = -1, np.inf, 0.0, 0.0
        for i in range(size):
            if slots[i, 1] == WEIGHT or not covariance[i, i] > 0:
                continue
            for tidy in (np.rint(values[i]), np.rint(2 * values[i]) / 2, 0.0):
                gap = abs(values[i] - tidy)
                if not gap <= 1.01 or (tidy == 0 and slots[i, 1] == POWER):
                    continue
                added = gap**2 / covariance[i, i]
                nats = evidence / 2 * np.log1p(added / rss) + exponent_nats(tidy) - FREE_NATS
                if nats < 0 and nats + NEARNESS_NATS * gap < least:
                    best, least, chosen, worse = i, nats + NEARNESS_NATS * gap, tidy + 0.0, added
        if best < 0:
            break
        pivot, rss = covariance[best], rss + worse
        subtract(values, (values[best] - chosen) / pivot[best], pivot)
        for i in range(size):
            if i != best and covariance[i, i]:
                subtract(covariance[i], covariance[i, best] / pivot[best], pivot)
                covariance[i, best] = 0.0
        values[best], pivot[best] = chosen, 0.0
        nest[slots[best, 0]]["free"] ^= 1 << max(slots[best, 1], 0)
    for i in range(size):  # so far from the fit, the covariance is a poor guide to a weight
        if slots[i, 1] == WEIGHT and goal.loss == LOG_LOSS:
            values[i] = min(max(values[i], before[i] - 3), before[i] + 3)
        elif slots[i, 1] == WEIGHT and not values[i] / before[i] > 0.05:
            values[i] = 0.05 * before[i]
    read(nest, slots, values, goal.loss)


@inner
def _invert(jacobian: np.ndarray, room: np.ndarray) -> None:
    """The inverse of J J' into the first rows of `room`, by Gauss and Jordan's sweeps."""
    size = len(jacobian)
    units, order = room[size], room[size + 1].view(np.int64)
    for i in range(size):
        order[i] = i
        dots(jacobian[i], jacobian, order[: i + 1], room[i])
        units[i] = 1 / np.sqrt(room[i, i] + 1e-200)
        for j in range(i):
            room[j, i] = room[i, j] = room[i, j] * units[i] * units[j]
        room[i, i] = 1 + RIDGE
    for i in range(size):
        pivot, room[i, i] = max(room[i, i], RIDGE), 1.0
        scale(room[i], 1 / pivot)
        for j in range(size):
            if j != i:
                times, room[j, i] = room[j, i], 0.0
                subtract(room[j], times, room[i])
    for i in range(size):
        for j in range(size):
            room[i, j] *= units[i] * units[j]


TERM_NATS = 3.0
PROMISING = 0.7  # a fit with less of the sum to beat has its exponents relaxed in any case
FLOOR, FLOOR_IF_WRONG = 1e-23, 1e-6  # of the mean square; no fit is exact while a sign is wrong

# The steps of `refine`.
MEND_SIGNS, AS_IT_IS, WARM_UP, RELAXED, FURTHER, SNAPPED, NATURAL_SIGNS, DONE = range(8)
_ITERATIONS = (0, 20, 4, 30, 40, 12, 6)


@entry
def refine(
    nest: np.ndarray,
    plain_goal: Any,
    step: int,
    to_beat: float,
    evidence: float,
    evidence_for_snapping: float,
) -> tuple[float, float, float]:
    """Fit the nest from this step on, and leave it at its shortest description.

    It is fitted as it is, or if that is promising or the first step says so, with every exponent
    relaxed, and again after those are snapped. Returns its nats, its sum of squares and the cost.
    The misfit counts as `evidence` rows. Fits that will not get under `to_beat` are given up.
    """
    goal, trial = Goal(*plain_goal), np.empty(len(nest), nest.dtype)
    (variables, rows), least, rss, cost = goal.logs.shape, np.inf, np.inf, 0.0
    votes = np.empty((1 << MAX_BITS) + MAX_BITS + rows, np.int64)
    for place in range(len(nest)):
        trial[place] = nest[place]
    while step != DONE:
        if step == RELAXED and not relax(trial, goal):
            if least < np.inf:
                break
            step = SNAPPED
        fit: Fit = fit_nest(trial, plain_goal, _ITERATIONS[step], to_beat)
        cost += fit.cost
        if fit.rss == np.inf:
            break
        is_result, wrong = step == AS_IT_IS or step >= SNAPPED, 0
        if step == MEND_SIGNS or (is_result and goal.loss == LOG_LOSS):
            wrong = mend_signs(trial, fit, goal, votes)
        if is_result:
            nats = evidence / 2 * np.log(fit.rss / rows + (FLOOR_IF_WRONG if wrong else FLOOR))
            nats += nest_nats(trial, goal.signed, TERM_NATS, FREE_NATS)
            nats += 3 * np.log1p(wrong) + wrong * evidence / rows
            if nats < least:
                least, rss = nats, fit.rss + (FLOOR_IF_WRONG * rows if wrong else 0.0)
                for place in range(len(nest)):
                    nest[place] = trial[place]

        if step == MEND_SIGNS:
            step = AS_IT_IS
        elif step == AS_IT_IS:
            step = RELAXED if 1e3 * FLOOR * rows < fit.rss < PROMISING * to_beat else DONE
        elif step == WARM_UP:
            step = RELAXED
        elif step == RELAXED and fit.rss < 0.1 * to_beat:
            step = FURTHER
        elif step == RELAXED and fit.rss > to_beat:
            step = DONE
        elif RELAXED <= step <= FURTHER:
            size = len(fit.constants)
            snap(trial, fit, goal, evidence_for_snapping, np.empty((size + 2, size)))
            step, cost = SNAPPED, cost + size**3 + 100 * size**2
        elif step == SNAPPED and follow_exponents(trial, goal.signed, variables):
            step = NATURAL_SIGNS
        else:
            step = DONE
    return least, rss, cost
