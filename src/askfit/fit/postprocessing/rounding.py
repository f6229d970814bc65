"""Rounding a formula's constants, as far as the data allow.

A constant is replaced with a simple number, such as 2, 1/2 or 2*pi, if the data agree with that
number and are precise enough that the agreement is unlikely to be chance. In noisy data, fewer
numbers count as simple, and `simple_numbers.py` decides. The other constants only lose the digits
that make no difference to the fit. Standard errors stay those of the unrounded fit.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain

import numpy as np

from askfit.expr.program import value_of
from askfit.expr.readable import folded, readable
from askfit.expr.tree import MINUS_ONE, ONE, ZERO, Node, number, shared, with_shared
from askfit.fit.model import Constant, Model
from askfit.fit.postprocessing.refit import RefittedFormula, with_free_exponents, with_numbers
from askfit.fit.postprocessing.simple_numbers import MAX_Z_SCORE, fraction_tree, round_under_noise

# A standard error may be at most this fraction of the spacing between simple numbers of one kind.
# Laws mostly have simple exponents, but a measured 9.8 must not become 10 by chance.
EXPONENT_PRECISION, CONSTANT_PRECISION = 0.12, 1e-4
NEARLY_EXACT = (
    1e-3  # With more scatter than this fraction of y's spread, only exponents round here.
)
DROPPED_DIGITS_CHI2 = 0.01  # Dropping digits may raise chi-squared by about this much.
MIN_DIGITS, MAX_DIGITS = 3, 17


def rounded_model(fit: RefittedFormula, extra_length: float) -> Model:
    """Return the fit as a model with rounded constants, which are named c1, c2, and so on.

    `extra_length` is the nats by which its description is longer than the chosen model's. The model
    keeps the fit from before any rounding, since its uncertainty is that fit's.
    """
    final, rounded = _with_simple_numbers(fit)
    final, in_doubt = (final, {}) if fit.is_exact else round_under_noise(final)
    rounded |= in_doubt
    numbers = dict(enumerate(map(number, drop_insignificant_digits(final)))) | rounded
    tree = readable(with_shared(fit.template, numbers))
    free, exponents = (fit, {}) if fit.is_exact else with_free_exponents(fit)
    numbers, rounded = numbers | exponents, rounded | exponents
    # A weight of 1 or an offset of 0 is not listed as a constant, unless it is uncertain.
    uncertain = set() if fit.is_exact else _exponents_in(free.template) | {*map(shared, in_doubt)}
    listed = [
        index
        for index in sorted(free.used, key=lambda index: index in exponents)
        if numbers[index] not in (ZERO, ONE, MINUS_ONE) or shared(index) in uncertain
    ]
    constants = tuple(
        Constant(f"c{i + 1}", value_of(numbers[index]), free.stderr(index), index in rounded)
        for i, index in enumerate(listed)
    )
    renumbered = {index: shared(i) for i, index in enumerate(listed)}
    template = readable(with_shared(free.template, numbers | renumbered))
    model = Model(tree, template, constants, free.covariance(listed), fit.data, extra_length)
    if not rounded:
        return model
    order = [*listed, *(index for index in free.used if index not in listed)]
    return replace(model, unrounded=_unrounded_model(free, order), form_exponents=len(exponents))


def shrunk_model(fit: RefittedFormula, values: np.ndarray, extra_length: float) -> Model:
    """Return a model that has these `values`, (constants,), and the uncertainty of `fit`.

    A constant of 0 is dropped from the formula, but the uncertainty does not take it to be known.
    """
    if fit.dof > 0:
        values = drop_insignificant_digits(
            RefittedFormula.at_values(fit.template, values, fit.data)
        )
    listed, dropped = np.flatnonzero(values).tolist(), np.flatnonzero(values == 0).tolist()
    leaves = {index: shared(i) for i, index in enumerate(listed)} | dict.fromkeys(dropped, ZERO)
    template = readable(folded(with_shared(fit.template, leaves)))
    tree = readable(with_numbers(template, values[listed]))
    constants = tuple(
        Constant(f"c{i + 1}", float(values[index]), fit.stderr(index))
        for i, index in enumerate(listed)
    )
    model = Model(tree, template, constants, fit.covariance(listed), fit.data, extra_length)
    return replace(model, unrounded=_unrounded_model(fit, listed + dropped))


def _unrounded_model(fit: RefittedFormula, order: list[int]) -> Model:
    """Return the fit as a model with every digit, whose constants are those of these indices."""
    template = with_shared(fit.template, {index: shared(i) for i, index in enumerate(order)})
    tree = with_numbers(fit.template, fit.values)
    constants = tuple(Constant(f"c{i}", float(fit.values[i]), fit.stderr(i)) for i in order)
    return Model(tree, template, constants, fit.covariance(order), fit.data)


def _exponents_in(template: Node) -> set[Node]:
    return {node.args[1] for node in template.walk() if node.op == "pow"}


def _with_simple_numbers(fit: RefittedFormula) -> tuple[RefittedFormula, dict[int, Node]]:
    """Fix constants at simple numbers one by one, exponents first, and refit the rest each time.

    It returns the last fit, and the simple numbers by the index of their constants.
    """
    exponents, noise = _exponents_in(fit.template), fit.data.noise
    offsets = {arg for node in fit.template.walk() if node.op == "add" for arg in node.args}
    fixed: dict[int, Node] = {}
    for index in sorted(fit.used, key=lambda index: shared(index) not in exponents):
        is_exponent = shared(index) in exponents
        variance = max(_variance(fit), 1.0) if noise.has_sigmas else _variance(fit)
        scatter = math.sqrt(variance) / noise.weights.min() / noise.y_spread
        if scatter > NEARLY_EXACT and not is_exponent:
            continue
        error = fit.stderr(index, math.sqrt(variance))
        precision = EXPONENT_PRECISION if is_exponent else CONSTANT_PRECISION
        zero = [(number(0), math.inf)] if shared(index) in offsets else []  # An offset may vanish.
        for simple, spacing in chain(zero, _simple_numbers(float(fit.values[index]), is_exponent)):
            if error > precision * spacing:
                continue
            values = fit.values.copy()
            values[index] = value_of(simple)
            if abs(values[index] - fit.values[index]) > MAX_Z_SCORE * error:
                continue
            template = with_shared(fit.template, {index: simple})
            trial = RefittedFormula.of(template, values, fit.data)
            if trial.rss <= fit.rss + MAX_Z_SCORE**2 * variance:
                fit, fixed[index] = trial, simple
                break
    return fit, fixed


def drop_insignificant_digits(fit: RefittedFormula) -> np.ndarray:
    """Return the values, (constants,), without the digits that make no difference to the fit."""
    values = fit.values.copy()
    allowed = math.sqrt(DROPPED_DIGITS_CHI2 * _variance(fit)) / max(len(fit.used), 1)
    for index, derivatives in zip(fit.used, fit.jacobian[fit.used], strict=True):
        step, digits = 2 * allowed / np.hypot.reduce(derivatives), MAX_DIGITS
        if index in fit.jumps:  # A jump has no derivative, but must stay well inside its gap.
            step = fit.jumps[index] / 20
        if 0 < step < math.inf and 0 < abs(values[index]) < math.inf:
            digits = 1 + math.floor(math.log10(abs(values[index]))) - math.floor(math.log10(step))
        values[index] = float(f"{values[index]:.{min(max(digits, MIN_DIGITS), MAX_DIGITS)}g}")
    return values


def _variance(fit: RefittedFormula) -> float:
    """Return the residual variance, but no less than that of floating-point rounding."""
    return float(np.fmax(fit.variance, fit.data.noise.perfect_variance))


def _simple_numbers(value: float, is_exponent: bool) -> Iterator[tuple[Node, float]]:
    """Yield the nearest number of each kind, simplest first, with the spacing of that kind.

    The kinds are short decimals, small fractions, and fractions times or over pi. An exponent first
    tries halves, and then thirds and quarters.
    """
    if value == 0 or not math.isfinite(value):
        return
    if is_exponent:
        yield fraction_tree(Fraction(round(2 * value), 2)), 1 / 2
        yield fraction_tree(Fraction(value).limit_denominator(4)), 1 / 12
        # The other kinds are held to the precision of any other constant.
        for simple, spacing in _simple_numbers(value, is_exponent=False):
            yield simple, spacing * CONSTANT_PRECISION / EXPONENT_PRECISION
        return
    for digits in range(1, 9):
        spacing = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
        yield number(float(f"{value:.{digits}g}")), spacing
        if digits == 2 and 0.01 < abs(value) < 100:
            ratio = Fraction(value).limit_denominator(12)
            if 1000 % ratio.denominator:  # No short decimal equals it.
                yield fraction_tree(ratio), 1 / 50
            yield fraction_tree(Fraction(value / math.pi).limit_denominator(6), 1), math.pi / 50
            yield fraction_tree(Fraction(value * math.pi).limit_denominator(8), -1), 1 / 200
