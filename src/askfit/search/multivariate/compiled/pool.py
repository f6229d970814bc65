"""The loop of one stochastic local search, and the pool of expressions that it keeps.

The pool holds the best few expressions of each size. Each step picks a parent from it, applies a
random move, fits the result, and keeps that if it is among the best of its size. The search ends at
an exact fit, or when many moves in a row have brought no progress.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from askfit.compiling import allocating, entry, entry_without_gil, inner_once
from askfit.search.multivariate.compiled import fitting
from askfit.search.multivariate.compiled.chance import chance, uniform, weighted_index
from askfit.search.multivariate.compiled.edits import Expression, copy, count_terms
from askfit.search.multivariate.compiled.layout import EXP, LOG_LOSS, TERM, Objective
from askfit.search.multivariate.compiled.moves import ADD_FACTOR, ADD_SERIES, grow
from askfit.search.multivariate.compiled.mutations import mutate
from askfit.search.multivariate.compiled.screening import Ingredients, linearize

MAX_TERMS, MAX_NODES = 14, 21
KEPT_PER_SIZE = 6
# Expressions of one size whose RSS agree to this fraction are taken to be duplicates. A duplicate
# replaces the earlier one only if it is shorter by this many nats.
DUPLICATE_RSS, DUPLICATE_NATS = 2e-3, 0.3
PROGRESS_NATS = 2.0  # A move counts as progress if it shortens the best description by this much.
MAX_PATIENCES = 6  # Even with progress, a search makes at most so many times its patience in moves.
EXACT_MSE = 1e-20  # A fit is exact if its mean squared residual is below this.
PARENT_TEMPERATURE = 4  # A parent is chosen e times less often for so many more nats.
RELAXED_FRACTION = 0.6  # After this fraction of the moves, all exponents are relaxed at once.
MUTATION_RSS = 4  # The fit of a mutation is given up only beyond this multiple of its parent's RSS.
# Each move is chosen in proportion to its weight. `moves.py` and `mutations.py` number them.
MOVE_WEIGHTS = np.array([0.28, 0.17, 0.25, 0.06, 0.1, 0.05, 0.06, 0.03, 0.04])
# A move costs this much of the budget. Its screening adds a cost for each row, and another for
# each row of each vector of the basis.
MOVE_COST, SCREENING_COST, PROJECTION_COST = 5000, 300, 10

# This describes one slot of the pool. An empty slot has no nodes, and an infinite length.
MEMBER = np.dtype([("nodes", np.int64), ("length", float), ("rss", float), ("visits", np.int64)])
STATE = np.dtype(
    [
        ("max_terms", np.int64),
        ("effective_rows", float),  # The residuals count as so many rows in a description length.
        ("budget", float),
        ("patience", float),  # The search ends after so many moves in a row without progress.
        ("spent", float),
        ("moves", np.int64),
        ("last_progress", np.int64),  # This is the latest move that made progress.
        ("shortest", float),
        ("is_exact", np.int64),
    ]
)


class Pool(NamedTuple):
    """A pool has KEPT_PER_SIZE slots for each number of terms, from 1 up to MAX_TERMS."""

    expressions: np.ndarray  # (slots, MAX_NODES) of NODE
    members: np.ndarray  # (slots,) of MEMBER
    state: np.ndarray  # (1,) of STATE


@entry_without_gil
def run(pool_fields: Any, fields: Any, ingredient_fields: Any, rng: Generator) -> None:
    """Make moves until a fit is exact, or the patience or the budget ends.

    The first three arguments are a `Pool`, an `Objective` and `Ingredients`, as plain tuples.
    """
    pool, objective = Pool(*pool_fields), Objective(*fields)
    ingredients, state, rows = Ingredients(*ingredient_fields), pool.state[0], len(objective.target)
    while state["shortest"] < np.inf and not state["is_exact"] and state["spent"] < state["budget"]:
        patience = state["patience"]
        if state["moves"] > min(state["last_progress"] + patience, MAX_PATIENCES * patience):
            return
        slot = _choose_parent(pool.members, rng)
        member = pool.members[slot]
        parent = pool.expressions[slot, : member["nodes"]]
        member["visits"] += 1
        state["moves"] += 1
        state["spent"] += MOVE_COST
        move, relaxed = weighted_index(MOVE_WEIGHTS, rng), chance(RELAXED_FRACTION, rng)
        if move <= ADD_SERIES:
            # No iterations are wanted, but a literal 0 would have the fit compiled a second time.
            freed = _with_free_exponents(parent, objective, relaxed)
            fit = fitting.fit_expression(freed, fields, rows - rows, np.inf)
            linear = linearize(parent, fit, objective)
            child, to_beat = grow(move, parent, linear, ingredients, rng), member["rss"]
            state["spent"] += fit.cost + rows * (
                SCREENING_COST + PROJECTION_COST * len(linear.basis)
            )
        else:
            child = mutate(move, parent, objective.negative_bits, ingredients, rng)
            to_beat = MUTATION_RSS * member["rss"]
        if not has_room_for(child, state["max_terms"]):
            continue
        step = np.int64(fitting.DIRECT)  # A literal would have `refine` compiled a second time.
        if move == ADD_FACTOR and objective.loss != LOG_LOSS and objective.negative_bits:
            step = np.int64(fitting.FIX_SIGNS)
        elif relaxed:
            step = np.int64(fitting.WARM_UP if chance(0.3, rng) else fitting.RELAXED)
        effective_rows = state["effective_rows"]
        fitted = fitting.refine(
            child, fields, step, to_beat, effective_rows, rounding_rows(effective_rows, rng)
        )
        keep(pool_fields, child, fitted, rows)


@entry
def keep(
    pool_fields: Any, expression: Expression, fitted: tuple[float, float, float], rows: int
) -> None:
    """Charge for what `refine` returned, and keep its expression if it is among its size's best."""
    (expressions, members, states), (length, rss, cost) = pool_fields, fitted
    state = states[0]
    state["spent"] += cost
    if not length < np.inf:
        return
    state["is_exact"] |= rss < EXACT_MSE * rows
    if length < state["shortest"] - PROGRESS_NATS:
        state["last_progress"] = state["moves"]
    state["shortest"] = min(state["shortest"], length)
    first = (count_terms(expression) - 1) * KEPT_PER_SIZE
    replaced, margin = first, 0.0
    for slot in range(first, first + KEPT_PER_SIZE):
        if members[slot]["nodes"] and abs(members[slot]["rss"] - rss) < DUPLICATE_RSS * rss:
            replaced, margin = slot, DUPLICATE_NATS
            break
        if members[slot]["length"] > members[replaced]["length"]:
            replaced = slot
    member = members[replaced]
    if length < member["length"] - margin:
        member["nodes"], member["length"] = len(expression), length
        member["rss"], member["visits"] = rss, 0
        for index in range(len(expression)):
            expressions[replaced, index] = expression[index]


@allocating
def has_room_for(expression: Expression, max_terms: int) -> bool:
    """Tell whether there is an expression, whose weights are finite and which is not too large."""
    for index in range(len(expression)):
        if not abs(expression[index]["value"]) < np.inf:
            return False
    is_short = 0 < len(expression) <= min(MAX_NODES, 2 * max_terms)
    return is_short and count_terms(expression) <= max_terms


@inner_once
def rounding_rows(effective_rows: float, rng: Generator) -> float:
    """At random, let the rows count for still less when exponents are rounded, which is bolder."""
    return effective_rows * (0.3 if chance(0.4, rng) else 1.0)


@allocating
def _choose_parent(members: np.ndarray, rng: Generator) -> int:
    """Draw a size limit, mostly a small one, and within it favour short, unvisited members."""
    smallest, largest = MAX_TERMS, 0
    for slot in range(len(members)):
        if members[slot]["nodes"]:
            largest = slot // KEPT_PER_SIZE + 1
            smallest = min(smallest, largest)
    limit = largest if chance(0.3, rng) else 1 + int(uniform(rng) ** 2 * largest)
    weights, shortest = np.empty(max(limit, smallest) * KEPT_PER_SIZE), np.inf
    for slot in range(len(weights)):
        shortest = min(shortest, members[slot]["length"])
    for slot in range(len(weights)):
        excess = (members[slot]["length"] - shortest) / PARENT_TEMPERATURE
        weights[slot] = np.exp(-excess) / (1 + members[slot]["visits"])
    return weighted_index(weights, rng)


@allocating
def _with_free_exponents(expression: Expression, objective: Objective, relaxed: bool) -> Expression:
    """Return a copy. If `relaxed`, and there are rows enough, all its exponents are free."""
    freed, (variables, rows) = copy(expression), objective.logs.shape
    never_zero = (1 << variables) - 1 & ~objective.zero_bits
    for index in range(len(freed) if relaxed and len(freed) * variables < rows / 2 else 0):
        kind = freed[index]["kind"]
        freed[index]["free"] |= never_zero if kind == TERM else int(kind != EXP)
    return freed
