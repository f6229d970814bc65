"""Choosing a power law or a factor to add to an expression, without fitting any.

A `Linearization` of the fitted expression predicts how much a new column would lower the RSS, as in
orthogonal least squares. There are too many power laws and factors to list, so a screening draws
some at random, and takes the best. The probabilities in the draws are tuning values.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from askfit.compiling import allocating, inner_once
from askfit.expr import elementary
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.chance import below, chance, choice, uniform
from askfit.search.multivariate.compiled.edits import Expression, constant, imply_signs, insert
from askfit.search.multivariate.compiled.fitting import Fit
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES, TERM, Objective
from askfit.solve.vectors import assign, dot, dots, fill, multiply, remove_component, scale

COLLINEAR = 1e-9  # A column with a smaller fraction of its square outside a basis adds nothing.
# A screening draws one of these numbers of entries. Screening few keeps the moves varied.
LAW_DRAWS, FACTOR_DRAWS = np.array([64, 64, 64, 192]), np.array([64, 64, 128, 256])
DOUBLE_STEP_DRAWS, OWN_LAW_DRAWS = 48, 20
STEPS = np.array([1.0, -1.0, 2.0, -2.0])  # A step changes one exponent by so much.
MAX_EXPONENT = 12  # A larger exponent is screened as if it were this.
# These are the probabilities that a power law, or a wave's angle, has 1, 2, 3, ... variables.
VARIABLES_IN_TERM, VARIABLES_IN_ANGLE = (0.2, 0.35, 0.23, 0.14, 1.0), (0.5, 0.3, 0.17, 1.0, 1.0)
# In the user's units, an angle is often multiplied by one of these.
ANGLE_FACTORS = np.array([1, 1, 1, 1, 0.5, 0.5, 2, math.tau, math.pi, 1 / math.tau])


class Ingredients(NamedTuple):
    """New terms and factors are made of these."""

    inputs: np.ndarray  # (2, variables, rows) each variable in the scaler's units, and its inverse
    centres: np.ndarray  # (MAX_VARIABLES,) those of the `LogScaler`
    kinds: np.ndarray  # The functions that are allowed are drawn from these.


class Linearization(NamedTuple):
    """A fitted expression's residuals, and their first-order response to a change at each node."""

    # (rank + 1, rows) an orthonormal basis of the Jacobian, and the residuals' part outside it
    basis: np.ndarray
    # (nodes + 1, rows) the weighted prediction's derivative by each term, by each factor's inner
    # sum, and last by the outer sum
    effects: np.ndarray
    values: np.ndarray  # (nodes, rows) each term's values, and each factor's before its power
    loss: int


class Screened(NamedTuple):
    """This is the best entry of a screening."""

    terms: Expression  # It is a power law with a weight of 1, or the sum inside a factor.
    values: np.ndarray  # (rows,)
    gain: float  # The RSS is predicted to fall by this much. It is 0 if no entry explains anything.
    weight: float  # That takes this multiple of the entry.


@allocating
def linearize(expression: Expression, fit: Fit, objective: Objective) -> Linearization:
    """Linearize at this fit. An entry gets no credit for what the fit's constants could explain."""
    nodes, (size, rows) = len(expression), fit.jacobian.shape
    effects, values = np.empty((nodes + 1, rows)), np.empty((nodes, rows))
    for index in range(nodes + 1):
        assign(effects[index], fit.trace[1, fit.outputs[index, 0]])
        multiply(effects[index], objective.weights)
    for index in range(nodes):
        column = 0 if expression[index]["kind"] == TERM else 1
        assign(values[index], fit.trace[0, fit.outputs[index, column]])
    basis = np.empty((size + 1, rows))
    for row in range(rows):
        basis[size, row] = (objective.target[row] - fit.trace[0, -1, row]) * objective.weights[row]
    for i in range(size):
        assign(basis[i], fit.jacobian[i])
    return Linearization(basis[: _orthonormalise(basis) + 1], effects, values, objective.loss)


@inner_once
def _orthonormalise(columns: np.ndarray) -> int:
    """Turn a Jacobian and the residuals into a `Linearization`'s basis, and return its rank."""
    rank = 0
    for i in range(len(columns)):
        column, before = columns[rank], dot(columns[i], columns[i])
        assign(column, columns[i])
        for j in range(rank):
            remove_component(column, columns[j])
        remaining = dot(column, column)
        if i < len(columns) - 1 and remaining > 1e-12 * before + 1e-200:
            scale(column, 1 / np.sqrt(remaining))
            rank += 1
    return rank


@allocating
def best_power_law(
    effect: np.ndarray, linear: Linearization, ingredients: Ingredients, rng: Generator
) -> Screened:
    """Take the best of some random power laws, and then try a few changes to its exponents.

    An entry changes the prediction by its values times `effect`, (rows,).
    """
    inputs, basis, variables = ingredients.inputs, linear.basis, ingredients.inputs.shape[1]
    values, along, order = np.empty(len(effect)), np.empty(len(basis)), _indices(len(basis))
    start, trial, best = np.zeros(MAX_VARIABLES), np.zeros(MAX_VARIABLES), np.zeros(MAX_VARIABLES)
    best_gain, best_weight = 0.0, 0.0
    for turn in range(1 + below(4, rng)):
        # Every turn tries each single step from its start, or some random draws, or both.
        steps = 0 if turn == 2 or (turn == 0 and chance(0.5, rng)) else len(STEPS) * variables + 1
        draws = choice(LAW_DRAWS, rng) if turn == 0 else DOUBLE_STEP_DRAWS if turn == 2 else 0
        assign(start, best)
        for index in range(steps + min(draws, 5**variables)):
            assign(trial, start)
            if 0 < index < steps:
                trial[index % variables] += STEPS[(index - 1) // variables]
            elif index >= steps and turn == 0:
                _draw_exponents(trial, variables, False, rng)
            elif index >= steps:
                _step_twice(trial, variables, rng)
            power_law_values(trial, inputs, values)
            gain, weight = _screen(values, effect, basis, order, along)
            if gain > 1.001 * best_gain:
                best_gain, best_weight = gain, weight
                assign(best, trial)
    power_law_values(best, inputs, values)
    return Screened(_term(1.0, best), values, best_gain, best_weight)


@allocating
def best_factor(
    kind: int,
    by_log: bool,
    effect: np.ndarray,
    expression: Expression,
    linear: Linearization,
    ingredients: Ingredients,
    rng: Generator,
) -> Screened:
    """Take the best of some random factors of this kind, each of one or two terms.

    They are screened by their values or, if `by_log`, by the logs of their absolute values.
    """
    basis, variables, rows = linear.basis, ingredients.inputs.shape[1], len(effect)
    along, order = np.empty(len(basis)), _indices(len(basis))
    values, column, best_values = np.empty(rows), np.empty(rows), np.zeros(rows)
    exponents, weights = np.zeros((2, MAX_VARIABLES)), np.zeros(2)
    terms, best_gain, best_weight = constant(1.0), 0.0, 0.0
    own = OWN_LAW_DRAWS if chance(0.1, rng) else 0
    for index in range(own + choice(FACTOR_DRAWS, rng)):
        if index < own:  # The expression's own power laws are tried as arguments.
            node = expression[below(len(expression), rng)]
            for variable in range(variables):
                exponents[0, variable] = np.rint(node["exponents"][variable]) + 0.0
        else:
            is_angle = kind == layout.SIN or kind == layout.COS or kind == layout.LOG
            _draw_exponents(exponents[0], variables, is_angle, rng)
        _draw_argument(kind, exponents, weights, ingredients, rng, values, column)
        _apply_function(kind, values)
        assign(column, values)
        for row in range(rows if by_log else 0):
            column[row] = elementary.log(abs(values[row]) + 1e-30)
        gain, weight = _screen(column, effect, basis, order, along)
        if gain > best_gain:
            terms, best_gain, best_weight = _term(weights[0], exponents[0]), gain, weight
            if weights[1]:
                terms = insert(terms, -1, _term(weights[1], exponents[1]))
            assign(best_values, values)
    return Screened(terms, best_values, best_gain, best_weight)


@inner_once
def power_law_values(exponents: np.ndarray, inputs: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, (rows,), with the power law that has these whole exponents."""
    fill(out, 1.0)
    for variable in range(inputs.shape[1]):
        exponent = exponents[variable]
        for _ in range(int(min(abs(exponent), MAX_EXPONENT))):
            multiply(out, inputs[1 if exponent < 0 else 0, variable])


@inner_once
def _screen(
    column: np.ndarray, effect: np.ndarray, basis: np.ndarray, order: np.ndarray, along: np.ndarray
) -> tuple[float, float]:
    """Return the fall in RSS from the best multiple of `column` times `effect`, and that multiple.

    It overwrites `column` and `along`. `order` counts the rows of `basis`.
    """
    for row in range(len(column)):
        product = column[row] * effect[row]
        column[row] = product if abs(product) < np.inf else 0.0
    dots(column, basis, order, along)
    square, rank = dot(column, column), len(basis) - 1
    outside = square
    for i in range(rank):
        outside -= along[i] * along[i]
    if not COLLINEAR * square + 1e-200 < outside < np.inf:
        return 0.0, 0.0
    return along[rank] * along[rank] / outside, along[rank] / outside


@inner_once
def _draw_exponents(exponents: np.ndarray, variables: int, is_angle: bool, rng: Generator) -> None:
    """Fill `exponents` with numbers from -2 to 2 for a few variables, and zeros for the others.

    Angles have fewer variables, fewer divisions and fewer squares than other power laws.
    """
    fill(exponents, 0.0)
    probabilities = VARIABLES_IN_ANGLE if is_angle else VARIABLES_IN_TERM
    remaining, is_squared = uniform(rng), not is_angle and chance(0.25, rng)
    for rank in range(variables):
        variable = below(variables, rng)
        while exponents[variable]:
            variable = below(variables, rng)
        size = 2 if is_squared or chance(0.06 if is_angle else 0.15, rng) else 1
        divides = chance(0.5 if not is_angle else 0.35 if rank else 0.05, rng)
        exponents[variable] = -size if divides else size
        remaining -= probabilities[rank]
        if remaining < 0:
            return


@inner_once
def _step_twice(exponents: np.ndarray, variables: int, rng: Generator) -> None:
    """Multiply a power law by a product or a ratio of two variables, or by a squared ratio."""
    first, second = STEPS[below(2, rng)], STEPS[below(2, rng)]
    size = 2 if first != second and chance(0.5, rng) else 1
    exponents[below(variables, rng)] += size * first
    exponents[below(variables, rng)] += size * second


@inner_once
def _draw_argument(
    kind: int,
    exponents: np.ndarray,
    weights: np.ndarray,
    ingredients: Ingredients,
    rng: Generator,
    values: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Make the power law `exponents[0]` into a random argument that suits this kind of function.

    This sets `weights`, (2,), `exponents[1]`, and the argument's `values`, (rows,). The second
    weight is 0 if there is no second term.
    """
    is_wave = kind == layout.SIN or kind == layout.COS
    power_law_values(exponents[0], ingredients.inputs, values)
    fill(exponents[1], 0.0)
    # A law often has no constant inside a function, so the natural weight is the one that is 1 in
    # the user's units. It is used only within a factor of 100 of 1 in the scaler's units.
    log_natural, size = dot(exponents[0], ingredients.centres), uniform(rng)
    is_natural = abs(log_natural) < 4.6 and chance(0.65 if is_wave else 0.35, rng)
    log_weight = log_natural if is_natural else 3.5 * size - 1.5 if is_wave else 5 * size - 3
    first, second = np.exp(log_weight), 0.0
    if kind == layout.ASIN or (kind == layout.ONE_PLUS and chance(0.25, rng)):
        largest = 1e-100  # The argument must, or may, stay within 1.
        for row in range(len(values)):
            largest = max(largest, abs(values[row]))
        first = (0.5 + 0.49 * size) / min(largest, 1e100)
    if kind == layout.ONE_PLUS or kind == layout.EXP or kind == layout.EXP_MINUS_ONE:
        first *= STEPS[below(2, rng)]
    elif is_wave and is_natural and chance(0.35, rng):  # It is a sum or a difference of angles.
        _draw_exponents(exponents[1], ingredients.inputs.shape[1], True, rng)
        second = np.exp(min(dot(exponents[1], ingredients.centres), 300.0))
        second *= -1 if chance(0.7, rng) else 1
        second *= abs(second) != first  # An angle is not paired with itself.
    elif is_wave and is_natural:
        first *= choice(ANGLE_FACTORS, rng)
    elif is_wave and chance(0.5, rng):  # It has a phase.
        second = math.pi * (uniform(rng) - 0.5)
    elif kind == layout.LOG and chance(0.5, rng):  # It is log(1 + u), which vanishes with u.
        second = 1.0
    weights[0], weights[1] = first, second
    scale(values, first)
    if second:
        power_law_values(exponents[1], ingredients.inputs, scratch)
        for row in range(len(values)):
            values[row] += second * scratch[row]


@inner_once
def _apply_function(kind: int, u: np.ndarray) -> None:
    """Replace each u with this kind of factor's function of it, well enough for a screening."""
    rows = range(len(u))
    if kind == layout.SIN or kind == layout.COS:
        half_turns = 0.5 if kind == layout.COS else 0.0
        for row in rows:
            u[row] = elementary.shifted_sin(u[row], half_turns)
    elif kind == layout.EXP or kind == layout.EXP_MINUS_ONE:
        offset = 0.0 if kind == layout.EXP else 1.0
        for row in rows:
            u[row] = elementary.exp(u[row]) - offset
    elif kind == layout.TANH:
        for row in rows:
            u[row] = 1 - 2 / (elementary.exp(2 * u[row]) + 1)
    elif kind == layout.LOG:
        for row in rows:
            u[row] = elementary.log(abs(u[row]))
    elif kind == layout.ONE_PLUS:
        for row in rows:
            u[row] += 1
    else:
        for row in rows:
            u[row] = np.arcsin(u[row]) if kind == layout.ASIN else np.arctan(u[row])


@allocating
def _term(weight: float, exponents: np.ndarray) -> Expression:
    """Build the power law with these whole exponents."""
    term = constant(weight)
    for variable in range(MAX_VARIABLES):
        term[0]["exponents"][variable] = exponents[variable]
    imply_signs(term, 0)
    return term


@allocating
def _indices(count: int) -> np.ndarray:
    indices = np.empty(count, np.int64)
    for index in range(count):
        indices[index] = index
    return indices
