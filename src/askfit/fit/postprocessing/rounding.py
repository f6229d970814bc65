"""Short numbers for a formula's constants, where the data allow them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain

import numpy as np

from askfit.expr.program import value_of
from askfit.expr.readable import readable
from askfit.expr.tree import (
    MINUS_ONE,
    ONE,
    PI,
    ZERO,
    Node,
    apply,
    number,
    shared,
    with_shared,
)
from askfit.fit.model import Constant, Model
from askfit.fit.postprocessing.refit import RefittedFormula, with_free_exponents

AGREEMENT = 3  # standard errors between a constant and the tidy number that replaces it
# The most that a standard error may be, as a share of the gap between tidy numbers of that kind.
# Laws mostly have simple exponents, but a measured 9.8 must not become 10 by chance.
EXPONENT_SHARPNESS, SHARPNESS = 0.12, 1e-4
NEARLY_EXACT = 1e-3  # with more scatter than this share of y's spread, only exponents are tidied
ROUNDING_COST = 0.01  # of chi-squared, for dropping the digits that mean nothing


def tidy_model(fit: RefittedFormula, nats: float) -> Model:
    """Return the fit as a model whose constants c1, c2, ... are rounded, or have no idle digits.

    The model keeps the fit from before any rounding, since its uncertainty is that fit's.
    """
    final, rounded = _with_tidy_numbers(fit)
    numbers = dict(enumerate(map(number, drop_insignificant_digits(final)))) | rounded
    tree = readable(with_shared(fit.template, numbers))
    is_exact = fit.rss <= 1e4 * fit.data.noise.perfect_rss
    free, exponents = (fit, {}) if is_exact else with_free_exponents(fit)
    numbers, rounded = numbers | exponents, rounded | exponents
    # A weight of 1 or an offset of 0 vanishes from the formula. An exponent that is in doubt stays.
    in_doubt = set() if is_exact else _exponents_in(free.template)
    listed = [
        index
        for index in sorted(free.used, key=lambda index: index in exponents)
        if numbers[index] not in (ZERO, ONE, MINUS_ONE) or shared(index) in in_doubt
    ]
    constants = tuple(
        Constant(f"c{place + 1}", value_of(numbers[index]), free.stderr(index), index in rounded)
        for place, index in enumerate(listed)
    )
    names = {index: shared(place) for place, index in enumerate(listed)}
    template = readable(with_shared(free.template, numbers | names))
    model = Model(tree, template, constants, free.covariance(listed), fit.data, nats)
    if not rounded:
        return model
    order = [*listed, *(index for index in free.used if index not in listed)]
    return replace(model, unrounded=_in_order(free, order), form_exponents=len(exponents))


def _in_order(fit: RefittedFormula, order: list[int]) -> Model:
    """Return the fit as a model with every digit, whose constants are those of these indices."""
    template = with_shared(fit.template, {index: shared(i) for i, index in enumerate(order)})
    tree = with_shared(fit.template, dict(enumerate(map(number, fit.values))))
    constants = tuple(Constant(f"c{i}", float(fit.values[i]), fit.stderr(i)) for i in order)
    return Model(tree, template, constants, fit.covariance(order), fit.data)


def _exponents_in(template: Node) -> set[Node]:
    return {node.args[1] for node in template.walk() if node.op == "pow"}


def _with_tidy_numbers(fit: RefittedFormula) -> tuple[RefittedFormula, dict[int, Node]]:
    """Refitted with tidy numbers for some of its constants, and those numbers by index."""
    exponents = _exponents_in(fit.template)
    sums = [node for node in fit.template.walk() if node.op == "add"]
    offsets = {arg for node in sums for arg in node.args}
    fixed: dict[int, Node] = {}
    noise = fit.data.noise
    for index in sorted(fit.used, key=lambda index: shared(index) not in exponents):
        variance = max(_variance(fit), 1.0) if noise.has_sigmas else _variance(fit)
        scatter = math.sqrt(variance) / noise.weights.min() / noise.y_spread
        if scatter > NEARLY_EXACT and shared(index) not in exponents:
            continue
        error = fit.stderr(index, math.sqrt(variance))
        sharpness = EXPONENT_SHARPNESS if shared(index) in exponents else SHARPNESS
        zero = [(number(0), math.inf)] * (shared(index) in offsets)
        others = _tidy_numbers(float(fit.values[index]), shared(index) in exponents)
        for tidy, gap in chain(zero, others):
            if error > sharpness * gap:
                continue
            values = fit.values.copy()
            values[index] = value_of(tidy)
            if abs(values[index] - fit.values[index]) > AGREEMENT * error:
                continue
            template = with_shared(fit.template, {index: tidy})
            trial = RefittedFormula.of(template, values, fit.data)
            if trial.rss <= fit.rss + AGREEMENT**2 * variance:
                fit, fixed[index] = trial, tidy
                break
    return fit, fixed


def drop_insignificant_digits(fit: RefittedFormula) -> np.ndarray:
    """The constants without the digits that make no difference to the fit."""
    values = fit.values.copy()
    allowed = math.sqrt(ROUNDING_COST * _variance(fit)) / max(len(fit.used), 1)
    for index, slopes in zip(fit.used, fit.jacobian[fit.used], strict=True):
        step, digits = 2 * allowed / np.hypot.reduce(slopes), 17
        step = fit.jumps[index] / 20 if index in fit.jumps else step
        if 0 < step < math.inf and 0 < abs(values[index]) < math.inf:
            digits = 1 + math.floor(math.log10(abs(values[index]))) - math.floor(math.log10(step))
        values[index] = float(f"{values[index]:.{min(max(digits, 3), 17)}g}")
    return values


def _variance(fit: RefittedFormula) -> float:
    return float(np.fmax(fit.variance, fit.data.noise.perfect_variance))


def _tidy_numbers(value: float, is_exponent: bool) -> Iterator[tuple[Node, float]]:
    """The nearest number of each kind, simplest first, with the gap between numbers of its kind."""
    if value == 0 or not math.isfinite(value):
        return
    if is_exponent:
        yield _fraction(Fraction(round(2 * value), 2)), 1 / 2
        yield _fraction(Fraction(value).limit_denominator(4)), 1 / 12
        for tidy, gap in _tidy_numbers(value, is_exponent=False):
            yield tidy, gap * SHARPNESS / EXPONENT_SHARPNESS
        return
    for digits in range(1, 9):
        gap = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
        yield number(float(f"{value:.{digits}g}")), gap
        if digits == 2 and 0.01 < abs(value) < 100:
            if 1000 % (ratio := Fraction(value).limit_denominator(12)).denominator:
                yield _fraction(ratio), 1 / 50  # one that no short decimal equals
            turns = Fraction(value / math.pi).limit_denominator(6)
            times = apply("mul", number(turns.numerator), PI)
            yield apply("div", times, number(turns.denominator)), math.pi / 50
            per_pi = Fraction(value * math.pi).limit_denominator(8)
            times = apply("mul", number(per_pi.denominator), PI)
            yield apply("div", number(per_pi.numerator), times), 1 / 200


def _fraction(value: Fraction) -> Node:
    if value.denominator == 1:
        return number(value.numerator)
    return apply("div", number(value.numerator), number(value.denominator))
