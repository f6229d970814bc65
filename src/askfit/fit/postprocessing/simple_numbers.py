"""Rounding constants in noisy data, where the description is shorter with a simple number.

Laws are full of ones, halves and multiples of pi. So a constant's prior is a broad distribution
with a spike at each such number, and it is rounded if a spike is more probable than all the rest.
By the Savage-Dickey ratio, that needs an estimate which is both near the spike and precise: a
measured 1.02 +/- 0.01 may become 1, but 9.8 never becomes 10.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from askfit.expr.program import value_of
from askfit.expr.tree import PI, ZERO, Node, apply, number, shared, with_shared
from askfit.fit.postprocessing.refit import RefittedFormula

# Each pair has the prior odds of a number, and of its reciprocal, against all that are not simple.
_RATIONAL = [(0.07, "2"), (0.02, "3 4"), (0.008, "3/2 4/3 6 8")]
_TIMES_PI = [(0.01, "2 4"), (0.005, "1 8"), (0.003, "1/2 4/3")]
ODDS_OF_ONE, ODDS_OF_NO_PHASE = 0.5, 2.0
LOG_RANGE = 5.0  # The logarithm of any other constant is taken to be uniform over this range.
# In one variable most constants have units, and are simple only by chance, so the odds are lower.
UNIVARIATE_FACTOR = 0.03
MAX_Z_SCORE = 3.0  # A simple number lies within this many standard errors of the fitted value.
# A constant is left alone if its relative error exceeds the first number, or the second times the
# prior odds. A false 2*pi misleads more than a missed one does.
MAX_RELATIVE_ERROR, ERROR_PER_ODDS = 0.08, 0.4
# A constant within this fraction of a simple number, times its odds, is not there by chance. It is
# rounded whatever its error, unless the RSS grows by more than this factor, since such small errors
# come from rounded inputs or from numerical methods, and are far from Gaussian.
NO_COINCIDENCE, MAX_RSS_GROWTH = 1e-5, 1.25
MAX_CONSTANTS = 12  # A longer formula is an approximation, and not a law.


def fraction_tree(value: Fraction, pi_power: int = 0) -> Node:
    """Return the fraction, times pi to the power -1, 0 or 1, as a textbook writes it."""
    above, below = number(value.numerator), number(value.denominator)
    if pi_power:
        above, below = (
            (apply("mul", above, PI), below) if pi_power > 0 else (above, apply("mul", below, PI))
        )
    return apply("div", above, below) if pi_power or value.denominator > 1 else above


def _spikes() -> Iterator[tuple[Node, float]]:
    for sign in (1, -1):
        yield number(sign), ODDS_OF_ONE
        for pi_power, table in enumerate([_RATIONAL, _TIMES_PI]):
            for odds, texts in table:
                for value in map(Fraction, texts.split()):
                    yield fraction_tree(sign * value, pi_power), odds
                    yield fraction_tree(sign / value, -pi_power), odds


SPIKES = dict(_spikes())
_VALUES, _ODDS = np.array([(value_of(tree), odds) for tree, odds in SPIKES.items()]).T


def round_under_noise(fit: RefittedFormula) -> tuple[RefittedFormula, dict[int, Node]]:
    """Round the constant that gains most, refit the others, and repeat while there is a gain.

    It returns the last fit, and the simple numbers by the index of their constants. Exponents are
    left alone.
    """
    nodes, fixed = list(fit.template.walk()), {}
    exponents = {node.args[1] for node in nodes if node.op == "pow"}
    angles = [node.args[0] for node in nodes if node.op in ("sin", "cos")]
    phases = {part for angle in angles if angle.op in ("add", "sub") for part in angle.args}
    pending = [i for i in fit.used if shared(i) not in exponents and i not in fit.jumps]
    variance = fit.data.noise.variance(fit.rss, len(fit.used))
    while pending and fit.dof > 0 and len(fit.used) <= MAX_CONSTANTS:
        offers = {i: _best_spike(fit, i, variance, shared(i) in phases) for i in pending}
        index = max(pending, key=lambda i: offers[i][0])
        log_odds, z_score, simple = offers[index]
        if log_odds <= 0:
            break
        pending.remove(index)
        values = np.where(np.arange(len(fit.values)) == index, value_of(simple), fit.values)
        trial = RefittedFormula.of(with_shared(fit.template, {index: simple}), values, fit.data)
        # The true rise in chi-squared takes the place of the linearised one.
        is_close = (trial.rss - fit.rss) / variance < min(2 * log_odds + z_score**2, MAX_Z_SCORE**2)
        if is_close or (log_odds == math.inf and trial.rss < MAX_RSS_GROWTH * fit.rss):
            fit, fixed[index] = trial, simple
    return fit, fixed


@np.errstate(all="ignore")
def _best_spike(
    fit: RefittedFormula, index: int, variance: float, is_phase: bool
) -> tuple[float, float, Node]:
    """Return the posterior log odds of a constant's likeliest simple number, its z, and itself."""
    value, error = fit.values[index], np.float64(fit.stderr(index, math.sqrt(variance)))
    factor = UNIVARIATE_FACTOR if fit.data.variables == 1 else 1
    trees, values, odds, widths = list(SPIKES), _VALUES, factor * _ODDS, LOG_RANGE * np.abs(_VALUES)
    is_near = np.abs(value / values - 1) < NO_COINCIDENCE * odds
    if is_near.any() and not fit.data.noise.is_known:
        return math.inf, 0.0, trees[int(is_near.argmax())]
    if is_phase:
        trees, values, odds, widths = (
            [ZERO],
            np.zeros(1),
            np.full(1, factor * ODDS_OF_NO_PHASE),
            np.ones(1),
        )
    z_scores = np.abs(value - values) / error
    log_odds = np.log(odds * widths / (error * math.sqrt(math.tau))) - z_scores**2 / 2
    allowed = np.minimum(ERROR_PER_ODDS * odds, MAX_RELATIVE_ERROR)
    is_precise = error <= allowed * np.where(values, np.abs(values), 1)
    log_odds = np.where(is_precise & (z_scores < MAX_Z_SCORE), log_odds, -np.inf)
    best = int(log_odds.argmax())
    # It must also beat the other simple numbers nearby.
    rest = np.exp(np.delete(log_odds, best)).sum()
    return float(log_odds[best] - np.log1p(rest)), float(z_scores[best]), trees[best]
