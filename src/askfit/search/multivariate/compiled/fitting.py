"""Fitting an expression's weights, exponents and signs.

`fit_expression` is one Levenberg-Marquardt fit. `refine` runs all the fits that follow one move of
the local search, with no Python between them. It finds whole and half-integer exponents by
continuous relaxation: it frees every exponent, fits, rounds them, and fits again. Signs have no
derivative, so a vote among the rows chooses them.
"""

from typing import Any, NamedTuple

import numpy as np

from askfit.compiling import entry, entry_without_gil, inner
from askfit.search.multivariate.compiled.layout import (
    EXP,
    LOG_LOSS,
    TERM,
    Objective,
    exponent_length,
    structure_length,
)
from askfit.search.multivariate.compiled.program import (
    MAX_DEPTH,
    POWER,
    WEIGHT,
    Program,
    store,
    write,
)
from askfit.solve.least_squares import fit_from_starts
from askfit.solve.separable import NO_WEIGHT
from askfit.solve.vectors import dots, scale, subtract

# These are fields of `SolverSettings`, which explains them.
TOLERANCE, FIRST_DAMPING, BACKOFF, MEMORY, FORESIGHT = 1e-3, 1e-4, 5.0, 0.5, 0.3
EXACT_RSS = 1e-27  # A fit ends at once when it gets below this.
# Budgets are in nominal nanoseconds. A fit costs CALL_COST. Each evaluation adds, for every row and
# for OVERHEAD_ROWS more, a cost for each instruction and one for each pair of constants.
CALL_COST, INSTRUCTION_COST, PAIR_COST, OVERHEAD_ROWS = 8000, 0.55, 0.035, 40

# The local search ranks by a rough description length, in which a term and an exponent that is not
# rounded cost these amounts, digits included. `scoring.py` has the exact one.
TERM_NATS, EXPONENT_NATS = 3.0, 6.0
# One of these is added to the mean squared residual. No fit is exact while a sign is wrong.
MSE_FLOOR, WRONG_SIGN_MSE_FLOOR = 1e-23, 1e-6
PROMISING_FRACTION = 0.7  # A fit below this fraction of the RSS to beat is always relaxed.
MAX_CONSTANTS_PER_ROW = 0.7  # With more constants than this, the exponents are not relaxed.
DISTANCE_NATS = 4.0  # Among the roundings that pay, this favours the one that moves least.
MAX_SIGN_BITS = 10  # At most so many signs take part in a vote.
RIDGE = 1e-12  # It keeps the covariance finite where constants are redundant.

# These are the steps of `refine`, and the solver's iterations in each.
FIX_SIGNS, DIRECT, WARM_UP, RELAXED, CONVERGE, ROUNDED, IMPLIED_SIGNS, DONE = range(8)
_ITERATIONS = (0, 20, 4, 30, 40, 12, 6)


class Fit(NamedTuple):
    """The result of one least-squares fit of an expression."""

    rss: float  # This is the weighted sum of squares. It is infinite if the fit failed.
    cost: float  # This much of the budget was spent.
    constants: np.ndarray  # (constants,)
    slots: np.ndarray  # `Program` explains this field and the next.
    outputs: np.ndarray
    jacobian: np.ndarray  # (constants, rows), weighted
    # (2, instructions, rows) each instruction's value, and the last one's derivative by it
    trace: np.ndarray


@entry
def fit_expression(expression: np.ndarray, fields: Any, iterations: int, to_beat: float) -> Fit:
    """Fit the weights and the free exponents, and store them in the expression.

    `fields` is `objective[:]`, since a plain tuple is quicker to pass to compiled code. The fit is
    given up if its RSS will not get below `to_beat`. With no iterations it only evaluates.
    """
    objective = Objective(*fields)
    (variables, rows), nodes = objective.logs.shape, len(expression)
    max_constants, max_instructions = nodes * (variables + 1), nodes * (variables + 14) + 4
    program = Program(
        code=np.empty(max_instructions, np.int8),
        operand=np.empty(max_instructions),
        constants=np.empty(max_constants),
        slots=np.empty((max_constants, 2), np.int64),
        X=np.empty((variables + 1 + nodes, rows)),
        outputs=np.empty((nodes + 1, 2), np.int64),
        sizes=np.empty(3, np.int64),
        stack=np.empty((2, MAX_DEPTH), np.int64),
    )
    write(expression, objective, program)
    length, size = program.sizes[0], program.sizes[1]
    parts = np.empty((1, 4), np.int64)  # The solver sees one part, with no linear weight.
    parts[0, 0], parts[0, 1], parts[0, 2], parts[0, 3] = 0, length, 0, NO_WEIGHT
    guess = np.empty((1, size))
    for i in range(size):
        guess[0, i] = program.constants[i]
    # These are False and 0, but literals would have the solver compiled a second time.
    projecting, trial_fits = size < 0, size - size
    settings = iterations, TOLERANCE, projecting, FIRST_DAMPING, BACKOFF, MEMORY, FORESIGHT, to_beat
    code, operand = program.code[:length], program.operand[:length]
    y, weights = objective.target, objective.weights
    constants, rss, jacobian, _, evaluations, trace = fit_from_starts(
        code, operand, parts, program.X, y, weights, guess, trial_fits, EXACT_RSS, settings
    )
    store(expression, program.slots, constants, objective.loss)
    evaluation_cost = (INSTRUCTION_COST * length + PAIR_COST * size**2) * (rows + OVERHEAD_ROWS)
    cost = CALL_COST + (evaluations + 2) * evaluation_cost
    return Fit(rss, cost, constants, program.slots[:size], program.outputs, jacobian, trace)


@entry_without_gil
def refine(
    expression: np.ndarray,
    fields: Any,
    step: int,
    to_beat: float,
    effective_rows: float,
    rounding_rows: float,
) -> tuple[float, float, float]:
    """Fit the expression from `step` on, and leave it at the shortest description reached.

    The usual paths through the steps are:

        [FIX_SIGNS ->] DIRECT, and on to RELAXED only if that fit is promising
        [WARM_UP ->] RELAXED [-> CONVERGE] -> ROUNDED [-> IMPLIED_SIGNS]

    DIRECT and WARM_UP leave fixed exponents as they are. `fields` is `objective[:]`. Fits whose RSS
    will not get below `to_beat` are given up. The residuals count as `effective_rows` rows in the
    description length, and as `rounding_rows` rows when exponents are rounded.

    It returns the description length (infinite if no fit counted), the RSS and the budget spent.
    """
    objective, trial = Objective(*fields), np.empty(len(expression), expression.dtype)
    (variables, rows), shortest, rss, cost = objective.logs.shape, np.inf, np.inf, 0.0
    scratch = np.empty((1 << MAX_SIGN_BITS) + MAX_SIGN_BITS + rows, np.int64)
    for index in range(len(expression)):
        trial[index] = expression[index]
    while step != DONE:
        if step == RELAXED and not _relax_exponents(trial, objective):
            if shortest < np.inf:
                break
            step = ROUNDED
        fit: Fit = fit_expression(trial, fields, _ITERATIONS[step], to_beat)
        cost += fit.cost
        if fit.rss == np.inf:
            break
        is_result, wrong_signs = step == DIRECT or step >= ROUNDED, 0
        if step == FIX_SIGNS or (is_result and objective.loss == LOG_LOSS):
            wrong_signs = _fix_signs(trial, fit, objective, scratch)
        if is_result:
            floor = WRONG_SIGN_MSE_FLOOR if wrong_signs else MSE_FLOOR
            length = effective_rows / 2 * np.log(fit.rss / rows + floor)
            length += structure_length(trial, objective.negative_bits, TERM_NATS, EXPONENT_NATS)
            length += 3 * np.log1p(wrong_signs) + wrong_signs * effective_rows / rows
            if length < shortest:
                shortest, rss = length, fit.rss + (floor * rows if wrong_signs else 0.0)
                for index in range(len(expression)):
                    expression[index] = trial[index]

        if step == FIX_SIGNS:
            step = DIRECT
        elif step == DIRECT:
            is_exact = fit.rss <= 1e3 * MSE_FLOOR * rows
            step = RELAXED if not is_exact and fit.rss < PROMISING_FRACTION * to_beat else DONE
        elif step == WARM_UP:
            step = RELAXED
        elif step == RELAXED and fit.rss < 0.1 * to_beat:
            step = CONVERGE
        elif step == RELAXED and fit.rss > to_beat:
            step = DONE
        elif RELAXED <= step <= CONVERGE:
            size = len(fit.constants)
            _round_exponents(trial, fit, objective, rounding_rows, np.empty((size + 2, size)))
            step, cost = ROUNDED, cost + size**3 + 100 * size**2
        elif step == ROUNDED and _imply_signs(trial, objective.negative_bits, variables):
            step = IMPLIED_SIGNS
        else:
            step = DONE
    return shortest, rss, cost


@inner
def _relax_exponents(expression: np.ndarray, objective: Objective) -> bool:
    """Free all the exponents, or return False if the rows are too few to determine so many."""
    variables, rows = objective.logs.shape
    size = 0
    for node in expression:
        size += variables + 1 if node["kind"] == TERM else 1
    if size > MAX_CONSTANTS_PER_ROW * rows:
        return False
    for node in expression:
        node["free"] = (1 << variables) - 1 if node["kind"] == TERM else node["kind"] != EXP
        for variable in range(variables if node["kind"] == TERM else 0):
            if objective.zero_bits >> variable & 1 and not node["exponents"][variable]:
                node["free"] ^= 1 << variable  # No derivative leads from 0**0 to 0**0.1.
    return True


@inner
def _round_exponents(
    expression: np.ndarray, fit: Fit, objective: Objective, n_rows: float, scratch: np.ndarray
) -> None:
    """Round exponents to multiples of a half, one by one, while that shortens the description.

    The covariance says how much each rounding adds to the RSS, and how the other constants make up
    for it, so nothing is refitted. The residuals count as `n_rows` rows. `scratch` is
    (constants + 2, constants).
    """
    size, values, slots = len(fit.constants), fit.constants, fit.slots
    covariance, fitted = scratch[:size], scratch[size]
    rss = fit.rss + MSE_FLOOR * len(objective.target)
    _invert_gram_matrix(fit.jacobian, scratch)
    for i in range(size):
        fitted[i] = values[i]
    while True:
        best, best_priority, best_value, best_increase = -1, np.inf, 0.0, 0.0
        for i in range(size):
            if slots[i, 1] == WEIGHT or not covariance[i, i] > 0:
                continue
            for rounded in (np.rint(values[i]), np.rint(2 * values[i]) / 2, 0.0):
                gap = abs(values[i] - rounded)
                if not gap <= 1.01 or (rounded == 0 and slots[i, 1] == POWER):
                    continue
                increase = gap**2 / covariance[i, i]
                change = n_rows / 2 * np.log1p(increase / rss) + exponent_length(rounded)
                change -= EXPONENT_NATS
                if change < 0 and change + DISTANCE_NATS * gap < best_priority:
                    best, best_priority = i, change + DISTANCE_NATS * gap
                    best_value, best_increase = rounded + 0.0, increase  # -0.0 becomes 0.0.
        if best < 0:
            break
        # The constants and their covariance are conditioned on the rounded value.
        pivot, rss = covariance[best], rss + best_increase
        subtract(values, (values[best] - best_value) / pivot[best], pivot)
        for i in range(size):
            if i != best and covariance[i, i]:
                subtract(covariance[i], covariance[i, best] / pivot[best], pivot)
                covariance[i, best] = 0.0
        values[best], pivot[best] = best_value, 0.0
        expression[slots[best, 0]]["free"] ^= 1 << max(slots[best, 1], 0)
    # Far from the fit, the covariance is a poor guide to a weight. So a weight may shrink only
    # twentyfold, and its log may change only by 3.
    for i in range(size):
        if slots[i, 1] == WEIGHT and objective.loss == LOG_LOSS:
            values[i] = min(max(values[i], fitted[i] - 3), fitted[i] + 3)
        elif slots[i, 1] == WEIGHT and not values[i] / fitted[i] > 0.05:
            values[i] = 0.05 * fitted[i]
    store(expression, slots, values, objective.loss)


@inner
def _invert_gram_matrix(jacobian: np.ndarray, out: np.ndarray) -> None:
    """Put the inverse of J J' in the first rows of `out`, by Gauss-Jordan elimination.

    `out` is (constants + 2, constants). Its last two rows are overwritten as scratch space.
    """
    size = len(jacobian)
    units, order = out[size], out[size + 1].view(np.int64)
    for i in range(size):
        order[i] = i
        dots(jacobian[i], jacobian, order[: i + 1], out[i])
        units[i] = 1 / np.sqrt(out[i, i] + 1e-200)
        for j in range(i):
            out[j, i] = out[i, j] = out[i, j] * units[i] * units[j]
        out[i, i] = 1 + RIDGE
    for i in range(size):
        pivot, out[i, i] = max(out[i, i], RIDGE), 1.0
        scale(out[i], 1 / pivot)
        for j in range(size):
            if j != i:
                multiple, out[j, i] = out[j, i], 0.0
                subtract(out[j], multiple, out[i])
    for i in range(size):
        for j in range(size):
            out[i, j] *= units[i] * units[j]


@inner
def _fix_signs(expression: np.ndarray, fit: Fit, objective: Objective, scratch: np.ndarray) -> int:
    """Multiply the expression by the product of signs that agrees best with the target's signs.

    The choice is among the signs of the variables, and of the factors of a lone outer term. Each
    row votes under its pattern of signs, and a Walsh-Hadamard transform counts the votes for every
    product at once. `scratch` holds 2**MAX_SIGN_BITS + MAX_SIGN_BITS + rows integers.

    It returns the number of rows whose sign is still wrong.
    """
    values, (variables, rows) = fit.trace[0], objective.logs.shape
    predicted, wrong, outer_terms = values[fit.outputs[len(expression), 0]], 0, 0
    for row in range(rows):
        wrong += predicted[row] * objective.target_signs[row] < 0
    if not wrong:
        return 0
    for node in expression:
        outer_terms += node["depth"] == 0
    # Each source of a sign that is ever negative gets a bit. Variables come first, and then nodes.
    sources, patterns, votes = scratch, scratch[MAX_SIGN_BITS:], scratch[MAX_SIGN_BITS + rows :]
    bits = 0
    for row in range(rows):
        patterns[row] = 0
    for source in range(variables + len(expression) * (outer_terms == 1)):
        index = source - variables
        if bits == MAX_SIGN_BITS or (index >= 0 and expression[index]["depth"] != 1):
            continue
        signs = objective.signs[source] if index < 0 else values[fit.outputs[index, 1]]
        negatives = 0
        for row in range(rows):
            patterns[row] |= (signs[row] < 0) << bits
            negatives += signs[row] < 0
        sources[bits] = source
        bits += negatives > 0
    for pattern in range(1 << bits):
        votes[pattern] = 0
    for row in range(rows):
        agreement = predicted[row] * objective.target_signs[row]
        votes[patterns[row]] += 1 if agreement > 0 else -1 if agreement < 0 else 0
    for bit in range(bits):
        for pattern in range(1 << bits):
            if pattern >> bit & 1:
                unset, is_set = votes[pattern ^ 1 << bit], votes[pattern]
                votes[pattern ^ 1 << bit], votes[pattern] = unset + is_set, unset - is_set
    best = 0
    for pattern in range(1 << bits):
        best = pattern if abs(votes[pattern]) > abs(votes[best]) else best
    corrected = (abs(votes[best]) - votes[0]) // 2
    # A loss other than the log has seen the signs, so only a large gain overrules its fit.
    if corrected <= (0 if objective.loss == LOG_LOSS else rows // 8):
        return wrong
    for index in range(len(expression)):
        node = expression[index]
        if node["depth"] == 0 and votes[best] < 0:
            node["value"] *= -1
        for bit in range(bits):
            if best >> bit & 1 and node["depth"] == 0 and sources[bit] < variables:
                node["odd"] ^= 1 << sources[bit]
            elif best >> bit & 1 and sources[bit] == variables + index:
                node["odd"] ^= 1
    return wrong - corrected


@inner
def _imply_signs(expression: np.ndarray, negative_bits: int, variables: int) -> bool:
    """Give each whole exponent the sign that it implies, and tell whether any value changed."""
    changed = False
    for node in expression:
        for variable in range(variables if node["kind"] == TERM else 0):
            exponent = node["exponents"][variable]
            if exponent % 1 == 0 and (node["odd"] >> variable & 1) != (exponent % 2 == 1):
                node["odd"] ^= 1 << variable
                changed |= negative_bits >> variable & 1 == 1
    return changed
