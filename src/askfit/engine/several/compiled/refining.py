"""All the fits that follow one move, with no Python between them."""

from typing import Any

import numpy as np

from askfit.compiling import entry
from askfit.engine.several.compiled.fitting import Fit, fit_nest
from askfit.engine.several.compiled.layout import LOG_LOSS, Goal
from askfit.engine.several.compiled.length import nest_nats
from askfit.engine.several.compiled.signs import MOST_BITS, follow_exponents, mend_signs
from askfit.engine.several.compiled.snapping import FREE_NATS, relax, snap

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
    votes = np.empty((1 << MOST_BITS) + MOST_BITS + rows, np.int64)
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
