"""Short numbers for a formula's constants, where the data allow them."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain

import numpy as np

from askfit.engine.estimate import Estimate
from askfit.expr.program import evaluate
from askfit.expr.tree import PI, Node, apply, number, shared, with_leaves

AGREEMENT = 3  # standard errors between a constant and the tidy number that replaces it
# The most that a standard error may be, as a share of the gap between tidy numbers of that kind.
# Laws mostly have simple exponents, but a measured 9.8 must not become 10 by chance.
EXPONENT_SHARPNESS, SHARPNESS = 0.12, 1e-4
NEARLY_EXACT = 1e-3  # with more scatter than this share of y's spread, only exponents are tidied
ROUNDING_COST = 0.01  # of chi-squared, for dropping the digits that mean nothing


def tidied(estimate: Estimate) -> tuple[Estimate, dict[int, Node]]:
    """Refitted with tidy numbers for some of its constants, and those numbers by index."""
    exponents = {node.args[1] for node in estimate.template.walk() if node.op == "pow"}
    sums = [node for node in estimate.template.walk() if node.op == "add"]
    offsets = {arg for node in sums for arg in node.args}
    fixed: dict[int, Node] = {}
    for index in sorted(estimate.used, key=lambda index: shared(index) not in exponents):
        variance = _variance(estimate) if estimate.points.sigma is None else 1.0
        scatter = math.sqrt(variance) / estimate.points.weights.min() / estimate.points.y_unit
        if scatter > NEARLY_EXACT and shared(index) not in exponents:
            continue
        error = estimate.unit_errors[index] * math.sqrt(variance)
        sharpness = EXPONENT_SHARPNESS if shared(index) in exponents else SHARPNESS
        zero = [(number(0), math.inf)] * (shared(index) in offsets)
        others = _tidy_numbers(float(estimate.values[index]), shared(index) in exponents)
        for tidy, gap in chain(zero, others):
            if error > sharpness * gap:
                continue
            values = estimate.values.copy()
            values[index] = evaluate(tidy, np.zeros((1, 1)))[0]
            if abs(values[index] - estimate.values[index]) > AGREEMENT * error:
                continue
            template = substituted(estimate.template, {index: tidy})
            trial = Estimate.polished(template, values, estimate.points)
            if trial.error <= estimate.error + AGREEMENT**2 * variance:
                estimate, fixed[index] = trial, tidy
                break
    return estimate, fixed


def rounded(estimate: Estimate) -> np.ndarray:
    """The constants without the digits that make no difference to the fit."""
    values = estimate.values.copy()
    allowed = math.sqrt(ROUNDING_COST * _variance(estimate)) / max(len(estimate.used), 1)
    for index, slopes in zip(estimate.used, estimate.slopes, strict=True):
        step, digits = 2 * allowed / np.hypot.reduce(slopes), 17
        if 0 < step < math.inf and values[index]:
            digits = 1 + math.floor(math.log10(abs(values[index]))) - math.floor(math.log10(step))
        values[index] = float(f"{values[index]:.{min(max(digits, 3), 17)}g}")
    return values


def substituted(template: Node, numbers: dict[int, Node]) -> Node:
    leaves = {shared(index): value for index, value in numbers.items()}
    return with_leaves(template, lambda leaf: leaves.get(leaf, leaf))


def _variance(estimate: Estimate) -> float:
    return float(np.fmax(estimate.scatter, estimate.points.floor))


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


def _fraction(value: Fraction) -> Node:
    if value.denominator == 1:
        return number(value.numerator)
    return apply("div", number(value.numerator), number(value.denominator))
