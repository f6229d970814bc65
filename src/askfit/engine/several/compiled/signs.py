"""The signs of a nest, which no descent can change."""

import numpy as np

from askfit.compiling import inner
from askfit.engine.several.compiled.fitting import Fit
from askfit.engine.several.compiled.layout import LOG_LOSS, TERM, Goal

MOST_BITS = 10


@inner
def mend_signs(nest: np.ndarray, fit: Fit, goal: Goal, room: np.ndarray) -> int:
    """Multiply the nest by the signs that agree best with the target. Returns the rows left wrong.

    The choice is among the signs of the variables, and of a lone term's factors. Rows vote by
    their pattern of signs, and a Walsh-Hadamard transform counts the votes for every product at
    once. `room` is scratch space for 2**MOST_BITS + MOST_BITS + rows whole numbers.
    """
    values, (variables, rows) = fit.trace[0], goal.logs.shape
    whole, wrong, outer_terms = values[fit.marks[len(nest), 0]], 0, 0
    for row in range(rows):
        wrong += whole[row] * goal.sides[row] < 0
    if not wrong:
        return 0
    for node in nest:
        outer_terms += node["depth"] == 0
    owners, patterns, votes, bits = room, room[MOST_BITS:], room[MOST_BITS + rows :], 0
    for row in range(rows):
        patterns[row] = 0
    for owner in range(variables + len(nest) * (outer_terms == 1)):  # variables, then nodes
        place = owner - variables
        if bits == MOST_BITS or (place >= 0 and nest[place]["depth"] != 1):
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
