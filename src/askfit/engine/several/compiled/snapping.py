"""Relax, then snap: fitting every exponent turns a search among whole numbers into a descent."""

import numpy as np

from askfit.compiling import inner
from askfit.engine.several.compiled.fitting import Fit
from askfit.engine.several.compiled.layout import EXP, LOG_LOSS, TERM, Goal
from askfit.engine.several.compiled.length import exponent_nats
from askfit.engine.several.compiled.program import POWER, WEIGHT, read
from askfit.solve.vectors import dots, scale, subtract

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
