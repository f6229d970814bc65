"""The blind moves of the local search, which edit an expression at random.

Each returns an edited copy, which the caller fits, or no nodes where it does not apply. The
probabilities are tuning values, which set how often each variant is tried.
"""

import numpy as np
from numpy.random import Generator

from askfit.compiling import allocating
from askfit.search.multivariate.compiled.chance import (
    below,
    chance,
    choice,
    uniform,
    weighted_index,
)
from askfit.search.multivariate.compiled.edits import (
    ROOT,
    Expression,
    constant,
    copy,
    factor,
    imply_signs,
    insert,
    parent_of,
    remove,
    subtree,
)
from askfit.search.multivariate.compiled.layout import EXP, MAX_VARIABLES, ONE_PLUS, TERM
from askfit.search.multivariate.compiled.moves import POWERS, is_allowed, random_factor, random_term
from askfit.search.multivariate.compiled.screening import Ingredients

DROP_PART, CHANGE_FACTOR, CHANGE_TERM, FACTOR_OUT, POWER_TO_EXPONENTIAL = range(4, 9)
EXPONENTIAL_ORDERS = np.array([1.0, 1, -1, -1, 2])


@allocating
def mutate(
    move: int, parent: Expression, negative_bits: int, ingredients: Ingredients, rng: Generator
) -> Expression:
    """Apply one of the five mutations. `negative_bits` is that of the `Objective`."""
    if move == DROP_PART:
        return remove(parent, below(len(parent), rng))
    if move == CHANGE_FACTOR:
        return _change_factor(parent, ingredients.kinds, rng)
    if move == CHANGE_TERM:
        return _change_term(parent, ingredients.inputs.shape[1], negative_bits != 0, rng)
    if move == FACTOR_OUT:
        return _factor_out(parent, rng)
    return _power_to_exponential(parent, rng) if is_allowed(EXP, ingredients) else parent[:0]


@allocating
def _change_factor(parent: Expression, kinds: np.ndarray, rng: Generator) -> Expression:
    """Give a random factor another function or another power, or toggle whether its sign counts."""
    child, index, draw = copy(parent), random_factor(parent, rng), uniform(rng)
    if index == ROOT:
        return parent[:0]
    node, power = child[index], parent[index]["value"]
    if draw < 0.15:
        node["odd"] ^= 1
        return child
    if draw < 0.55:
        node["kind"] = ONE_PLUS if chance(0.2, rng) else choice(kinds, rng)
        power = power if chance(0.5, rng) else -1.0 if power < 0 else 1.0
    else:
        power = choice(POWERS, rng)
        for inside in range(len(child) if node["kind"] == ONE_PLUS and chance(0.6, rng) else 0):
            if parent_of(child, inside) == index:  # The factor stays the same to first order.
                child[inside]["value"] *= node["value"] / power
    power = 1.0 if node["kind"] == EXP else np.rint(2 * power) / 2 or 1.0
    node["value"], node["odd"], node["free"] = power, power % 2 == 1, 0
    return child


@allocating
def _change_term(parent: Expression, variables: int, has_signs: bool, rng: Generator) -> Expression:
    """Change a random term's signs or exponents, or round the exponents of every term."""
    child, index, draw = copy(parent), random_term(parent, rng), uniform(rng)
    node = child[index]
    if draw < 0.25:
        node["value"] *= -1
    elif draw < 0.5 and has_signs:
        imply_signs(child, index)
        node["odd"] ^= below(2, rng) << below(variables, rng)
        node["value"] *= -1 if chance(0.5, rng) else 1
    elif draw < 0.8:
        size = 2 if chance(0.25, rng) else 1
        for _ in range(1 + below(2, rng)):
            variable = below(variables, rng)
            node["exponents"][variable] += -size if chance(0.5, rng) else size
            node["odd"] ^= size % 2 << variable
    else:
        for each in range(len(child)):
            node = child[each]
            node["free"] *= node["kind"] != TERM
            for variable in range(variables):  # Adding 0.0 turns -0.0 into 0.0.
                node["exponents"][variable] = np.rint(node["exponents"][variable]) + 0.0
    return child


@allocating
def _factor_out(parent: Expression, rng: Generator) -> Expression:
    """Rewrite a + b + c as a*(1 + b/a + c/a), whose bracket can then take a power.

    The term a is chosen at random, and must be a plain power law.
    """
    index = random_term(parent, rng)
    while parent[index]["depth"]:
        index = random_term(parent, rng)
    rest, common, head = remove(parent, index), subtree(parent, index), parent[index]
    if not len(rest) or len(common) > 1:
        return parent[:0]
    for each in range(len(rest)):
        node = rest[each]
        if node["depth"] == 0:
            node["value"] /= head["value"]
            node["odd"] ^= head["odd"]
            node["free"] |= head["free"]
            for variable in range(MAX_VARIABLES):
                node["exponents"][variable] -= head["exponents"][variable]
    return insert(common, 0, factor(ONE_PLUS, 1.0, rest))


@allocating
def _power_to_exponential(parent: Expression, rng: Generator) -> Expression:
    """Replace x**p with exp(p*(x**n - 1)/n), which has the same value and slope at x = 1.

    The order n is 1, -1 or 2. Large exponents are chosen most often.
    """
    squares = np.empty(len(parent) * MAX_VARIABLES)
    for slot in range(len(squares)):
        squares[slot] = parent[slot // MAX_VARIABLES]["exponents"][slot % MAX_VARIABLES] ** 2
    index, variable = divmod(weighted_index(squares, rng), MAX_VARIABLES)
    exponent, order = parent[index]["exponents"][variable], choice(EXPONENTIAL_ORDERS, rng)
    if not exponent:
        return parent[:0]
    u = constant(exponent / order)
    u[0]["exponents"][variable] = order
    imply_signs(u, 0)
    child = insert(parent, index, factor(EXP, 1.0, u))
    node = child[index]
    node["value"] *= np.exp(-exponent / order)
    node["exponents"][variable] = 0
    node["odd"] &= ~(1 << variable)
    node["free"] &= ~(1 << variable)
    return child
