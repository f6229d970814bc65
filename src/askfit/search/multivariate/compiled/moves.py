"""The moves that grow an expression by a term or a factor.

Each adds what a screening says would lower the RSS most. It returns an edited copy, which the
caller fits, or no nodes if no entry explains anything. The probabilities are tuning values, which
set how often each variant is tried.
"""

import numpy as np
from numpy.random import Generator

from askfit.compiling import allocating, inner_once
from askfit.expr import elementary
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.chance import below, chance, choice
from askfit.search.multivariate.compiled.edits import (
    ROOT,
    Expression,
    constant,
    count_terms,
    factor,
    imply_signs,
    insert,
    parent_of,
    subtree,
)
from askfit.search.multivariate.compiled.layout import EXP, LOG_LOSS, MAX_VARIABLES, ONE_PLUS, TERM
from askfit.search.multivariate.compiled.screening import (
    Ingredients,
    Linearization,
    best_factor,
    best_power_law,
    power_law_values,
)
from askfit.solve.vectors import assign, multiply

# Functions and powers are drawn from these, so each is as likely as it is frequent here.
KINDS = [layout.SIN, layout.COS] * 13 + [EXP] * 10 + [layout.EXP_MINUS_ONE] * 4
KINDS += [layout.TANH, layout.LOG] * 3 + [layout.LOG, layout.ASIN, layout.ASIN, layout.ATAN]
POWERS = np.array([1, 1, 1, -1, -1, -1, 0.5, -0.5, -0.5, 2, -2])
SERIES_POWERS = np.array([1.0, 1, 1, -1, -1, 2, -2])
# Each (kind, order, coefficient) says that f(u)/u, or cos(u), is near 1 + coefficient * u**order.
SERIES = (
    (layout.SIN, 2, -1 / 6),
    (layout.TANH, 2, -1 / 3),
    (layout.ATAN, 2, -1 / 3),
    (layout.ASIN, 2, 1 / 6),
    (layout.COS, 2, -1 / 2),
    (layout.EXP_MINUS_ONE, 1, 1 / 2),
)
ADD_TERM, ADD_CORRECTION, ADD_FACTOR, ADD_SERIES = range(4)


@allocating
def grow(
    move: int, parent: Expression, linear: Linearization, ingredients: Ingredients, rng: Generator
) -> Expression:
    """Apply one of the four moves to a fitted expression, whose linearization is `linear`."""
    if move == ADD_FACTOR:
        return _add_factor(parent, linear, ingredients, rng)
    if move == ADD_SERIES:
        return _add_series(parent, linear, ingredients, rng)
    if move == ADD_TERM:
        index, new, effect = _start_term(parent, linear, ingredients, rng)
        power = 1.0
    else:  # A term is multiplied by (1 + a new term) to some power.
        index, power = random_term(parent, rng), choice(POWERS, rng)
        new, effect = constant(1 / power), _product(linear.effects[index], linear.values[index])
    may_shrink = move == ADD_CORRECTION or linear.loss == LOG_LOSS
    new = _complete_term(new, effect, may_shrink, parent, linear, ingredients, rng)
    if not len(new):
        return new
    return insert(parent, index, new if move == ADD_TERM else factor(ONE_PLUS, power, new))


@allocating
def _start_term(
    parent: Expression, linear: Linearization, ingredients: Ingredients, rng: Generator
) -> tuple[int, Expression, np.ndarray]:
    """Begin a new term in any sum. It may be a variation on a sibling, and share its factors.

    It returns the sum's factor or ROOT, the term, and the term's effect on the prediction, (rows,).
    """
    n_sums = len(parent) - count_terms(parent) + 1
    inside = ROOT if chance(0.3 + 0.7 / n_sums, rng) else random_factor(parent, rng)
    new, exponents = constant(1.0), np.zeros(MAX_VARIABLES)
    effect = np.empty(linear.effects.shape[1])
    sibling, is_variation = random_term(parent, rng), chance(0.65, rng)
    while parent_of(parent, sibling) != inside:
        sibling = random_term(parent, rng)
    for variable in range(MAX_VARIABLES if is_variation else 0):
        exponents[variable] = np.rint(parent[sibling]["exponents"][variable]) + 0.0
        new[0]["exponents"][variable] = exponents[variable]
    power_law_values(exponents, ingredients.inputs, effect)
    multiply(effect, linear.effects[inside])
    for index in range(len(parent) if is_variation and chance(0.5, rng) else 0):
        if parent_of(parent, index) == sibling:
            node = parent[index]
            _times_power(effect, linear.values[index], node["value"], node["odd"] != 0)
            new = insert(new, 0, subtree(parent, index))
    return inside, new, effect


@allocating
def _complete_term(
    new: Expression,
    effect: np.ndarray,
    may_shrink: bool,
    parent: Expression,
    linear: Linearization,
    ingredients: Ingredients,
    rng: Generator,
) -> Expression:
    """Multiply the term `new` by the best power law, and sometimes by a function too.

    `effect`, (rows,), is that of `new` as it stands, and is overwritten. With `may_shrink`, a term
    that is too large for the linearization to hold may be scaled down.
    """
    if count_terms(parent) < len(parent) and chance(0.12, rng):  # A factor is used again.
        index = random_factor(parent, rng)
        is_plain = parent[index]["kind"] == EXP or chance(0.6, rng)
        new, power = insert(new, 0, subtree(parent, index)), 1 if is_plain else choice(POWERS, rng)
        new[1]["value"], new[1]["odd"], new[1]["free"] = power, power % 2 == 1, 0
        _times_power(effect, linear.values[index], power, power % 2 == 1)
    if chance(0.35, rng):  # A new factor and the power law are chosen alternately.
        is_wave = is_allowed(layout.COS, ingredients) and chance(0.4, rng)
        kind = layout.COS if is_wave else choice(ingredients.kinds, rng)
        with_factor, terms, follows_law = effect, new, chance(0.4, rng)
        for _ in range(1 + below(2, rng)):
            with_law = effect
            if follows_law:
                law = best_power_law(with_factor, linear, ingredients, rng)
                with_law = _product(effect, law.values)
            best = best_factor(kind, False, with_law, parent, linear, ingredients, rng)
            with_factor, terms, follows_law = _product(effect, best.values), best.terms, True
        new, effect = insert(new, 0, factor(kind, 1.0, terms)), with_factor
    law = best_power_law(effect, linear, ingredients, rng)
    if not law.gain:
        return new[:0]
    excess = 1.0  # If it shrinks, its effect on any row is limited to 0.9.
    for row in range(len(effect) if may_shrink and chance(0.5, rng) else 0):
        excess = max(excess, abs(law.weight * effect[row] * law.values[row]) / 0.9)
    new[0]["value"] *= law.weight / excess
    for variable in range(MAX_VARIABLES):
        new[0]["exponents"][variable] += law.terms[0]["exponents"][variable]
    imply_signs(new, 0)
    return new


@allocating
def _add_factor(
    parent: Expression, linear: Linearization, ingredients: Ingredients, rng: Generator
) -> Expression:
    """Multiply a term by a function of a power law."""
    index = 0 if chance(0.4, rng) else random_term(parent, rng)
    kind = ONE_PLUS if chance(0.35, rng) else choice(ingredients.kinds, rng)
    effect = _product(linear.effects[index], linear.values[index])
    if kind == EXP:  # To first order, exp(u) adds u times the term.
        law = best_power_law(effect, linear, ingredients, rng)
        law.terms[0]["value"] = law.weight
        return insert(parent, index, factor(EXP, 1.0, law.terms)) if law.gain else parent[:0]
    # A factor is screened by its values, or else by its log, whose weight is then its power.
    is_outer = parent[index]["depth"] == 0
    by_log = chance(0.4 if linear.loss != LOG_LOSS else 1.0 if is_outer else 0.5, rng)
    best = best_factor(kind, by_log, effect, parent, linear, ingredients, rng)
    if not best.gain:
        return parent[:0]
    power, size = 1.0, abs(best.weight)
    if by_log:
        power = 0.5 if size < 0.7 and kind == ONE_PLUS else min(max(np.rint(size), 1.0), 4.0)
        power = -power if best.weight < 0 else power
    grown = insert(parent, index, factor(kind, power, best.terms))
    # The weight is divided by the factor's geometric mean, so that the term keeps its size.
    mean_log = 0.0
    for row in range(len(effect)):
        mean_log += elementary.log(abs(best.values[row]) + 1e-30) / len(effect)
    grown[index]["value"] *= np.exp(-power * mean_log) * (1 if by_log or best.weight > 0 else -1)
    return grown


@allocating
def _add_series(
    parent: Expression, linear: Linearization, ingredients: Ingredients, rng: Generator
) -> Expression:
    """Multiply a term by a power of f(u)/u, such as tanh(u)/u, or of cos(u).

    For small u these are near 1, so u is chosen to match the best small correction to the term.
    """
    index, power = random_term(parent, rng), choice(SERIES_POWERS, rng)
    effect = _product(linear.effects[index], linear.values[index])
    law = best_power_law(effect, linear, ingredients, rng)
    kind, order, size, n_matching = TERM, 1, 0.0, 0
    for its_kind, its_order, coefficient in SERIES:
        its_size = law.weight / (coefficient * power)
        if is_allowed(its_kind, ingredients) and (its_order == 1 or its_size > 0):
            n_matching += 1
            if chance(1 / n_matching, rng):  # In the end, each that matches is equally likely.
                kind, order, size = its_kind, its_order, its_size
    if not law.gain or not n_matching:
        return parent[:0]
    u = law.terms[0]
    u["value"], u["odd"] = np.sqrt(size) if order == 2 else size, 0
    for variable in range(MAX_VARIABLES):
        u["exponents"][variable] /= order
        u["odd"] |= (u["exponents"][variable] % 2 == 1) << variable
    grown = insert(parent, index, factor(kind, power, law.terms))
    if kind != layout.COS:  # The term is divided by u**power.
        term = grown[index]
        term["value"] /= u["value"] ** power
        term["odd"] ^= u["odd"] if power % 2 else 0
        for variable in range(MAX_VARIABLES):
            term["exponents"][variable] -= power * u["exponents"][variable]
    return grown


@inner_once
def random_term(expression: Expression, rng: Generator) -> int:
    """Return the index of a random term, at any depth."""
    while True:
        index = below(len(expression), rng)
        if expression[index]["kind"] == TERM:
            return index


@inner_once
def random_factor(expression: Expression, rng: Generator) -> int:
    """Return the index of a random factor, or ROOT if the expression has none."""
    chosen, count = ROOT, 0
    for index in range(len(expression)):
        if expression[index]["kind"] != TERM:
            count += 1
            chosen = index if chance(1 / count, rng) else chosen
    return chosen


@inner_once
def is_allowed(kind: int, ingredients: Ingredients) -> bool:
    """Tell whether a move may bring in this kind of function."""
    count = 0
    for index in range(len(ingredients.kinds)):
        count += ingredients.kinds[index] == kind
    return count > 0


@allocating
def _product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    product = np.empty(len(first))
    assign(product, first)
    multiply(product, second)
    return product


@inner_once
def _times_power(effect: np.ndarray, values: np.ndarray, power: float, is_odd: bool) -> None:
    """Multiply `effect` by a factor that has these `values` before its power."""
    for row in range(len(effect)):
        size = elementary.exp(power * elementary.log(abs(values[row])))
        effect[row] *= -size if is_odd and values[row] < 0 else size
