"""Moves that need no screening. Each gives None where it does not apply."""

import random

import numpy as np

from askfit.engine.several import nests
from askfit.engine.several.compiled.layout import EXP, MOST_VARIABLES, ONE_PLUS, TERM, Goal
from askfit.engine.several.growing import KINDS, POWERS
from askfit.engine.several.nests import Nest


def drop_part(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """Without a term or a factor."""
    return nests.without(nest, rng.randrange(len(nest)))


def change_factor(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """With another function, another power, or a sign that does or does not count."""
    if not len(factors := nest["kind"].nonzero()[0]):
        return None
    nest, place, draw = nests.copied(nest), int(rng.choice(factors.tolist())), rng.random()
    node = nest[place]
    if draw < 0.15:
        node["odd"] ^= 1
        return nest
    if draw < 0.55:
        node["kind"] = ONE_PLUS if rng.random() < 0.2 else rng.choice(KINDS)
        node["value"] = np.sign(node["value"]) if rng.random() < 0.5 else node["value"]
    else:
        power, inside = rng.choice(POWERS), nests.part_at(nest, place)
        if node["kind"] == ONE_PLUS and rng.random() < 0.6:  # the same to first order
            inside["value"][inside["depth"] == node["depth"] + 1] *= node["value"] / power
        node["value"] = power
    node["value"] = 1 if node["kind"] == EXP else round(2 * node["value"]) / 2 or 1
    node["odd"], node["free"] = node["value"] % 2 == 1, 0
    return nest


def change_term(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """With other signs or other exponents."""
    nest, draw, variables = nests.copied(nest), rng.random(), len(goal.logs)
    node = nest[rng.choice((nest["kind"] == TERM).nonzero()[0].tolist())]
    if draw < 0.25:
        node["value"] *= -1
    elif draw < 0.5 and goal.signed:
        node["odd"] = nests.implied_signs(node["exponents"].round())
        node["odd"] ^= rng.randrange(2) << rng.randrange(variables)
        node["value"] *= rng.choice([1, -1])
    elif draw < 0.8:
        size = rng.choice([1, 1, 1, 2])
        for variable in rng.choices(range(variables), k=rng.choice([1, 2])):
            node["exponents"][variable] += rng.choice([size, -size])
            node["odd"] ^= size % 2 << variable
    else:
        nest["exponents"] = nest["exponents"].round() + 0.0
        nest["free"][nest["kind"] == TERM] = 0
    return nest


def factor_out(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """a + b + c as a*(1 + b/a + c/a), whose bracket can then take a power."""
    outer = (nest["depth"] == 0).nonzero()[0].tolist()
    place = rng.choice(outer)
    rest = nests.without(nest, place)
    if rest is None or len(first := nests.part_at(nest, place)) > 1:
        return None
    is_outer, head = rest["depth"] == 0, first[0]
    rest["value"][is_outer] /= head["value"]
    rest["exponents"][is_outer] -= head["exponents"]
    rest["odd"][is_outer] ^= head["odd"]
    rest["free"][is_outer] |= head["free"]
    return nests.inserted(first, 0, nests.factor(ONE_PLUS, 1, rest))


def power_to_exponential(nest: Nest, goal: Goal, rng: random.Random) -> Nest | None:
    """x**e as exp(e*x), or as exp(-e/x), which has the same slope where x is 1."""
    places, variables = nest["exponents"].nonzero()
    if not len(places):
        return None
    exponents = nest["exponents"][places, variables]
    (choice,) = rng.choices(range(len(places)), (exponents**2).tolist())
    place, variable, order = places[choice], variables[choice], rng.choice([1, 1, -1, -1, 2])
    inner = nests.term(exponents[choice] / order, order * np.eye(MOST_VARIABLES)[variable])
    grown = nests.inserted(nest, place, nests.factor(EXP, 1, inner))
    node = grown[place]
    node["value"] *= np.exp(-inner[0]["value"])
    node["exponents"][variable] = 0
    node["odd"], node["free"] = (node[key] & ~(1 << variable) for key in ("odd", "free"))
    return grown
