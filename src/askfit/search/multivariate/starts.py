"""Whole expressions that linear least squares can propose: long sums, and peaks on a baseline.

A sum of many unlike terms is hard to grow one move at a time, since a wrong term can imitate two
right ones. So its terms are chosen together, by subset selection from a library, as in sparse
identification of dynamics. A peak's logarithm or reciprocal is a quadratic, once the baseline is
taken away.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import edits, layout
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.compiled.layout import BRACKET, EXP, MAX_VARIABLES, Objective
from askfit.search.multivariate.dictionary import COLLINEAR, EXACT, Dictionary, forward_selection
from askfit.search.multivariate.expressions import NO_POWERS

MAX_LIBRARY = 700  # The kinds of term are added in order, for as long as they fit in this.
MAX_SUM_TERMS, GROWN_TERMS = 10, 40  # A sum is grown to the second size before it is pruned.
ROUNDS = 5  # It is grown and pruned so many times, from different starts.
SUM_TERM_NATS = 6.0  # Each term costs this, besides what the BIC charges.
VALUE_COST, STEP_COST = 1.0, 40_000  # A step costs this much of the budget, and so does a value.
# Each function of a single variable has a weight inside it, in the user's units, and a power.
UNARY = [(layout.SIN, 1, 1), (layout.COS, 1, 1), (EXP, -1, 1), (EXP, 1, 1), (layout.LOG, 1, 1)]
UNARY += [(layout.TANH, 1, 1), (layout.ONE_PLUS, 1, -1)]
WAVES = (layout.SIN, layout.COS)
FUNCTIONS: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    layout.ONE_PLUS: lambda u: 1 + u,
    layout.EXP: np.exp,
    layout.SIN: np.sin,
    layout.COS: np.cos,
    layout.TANH: np.tanh,
    layout.LOG: lambda u: np.log(np.abs(u)),
}
MAX_ANGLE = 100.0  # A variable that reaches further is no argument of a function as it stands.
MAX_PAIRED = 200  # The last round starts from the best of all pairs of so many terms.

MAX_PEAK_VARIABLES = 4
BASELINE_QUANTILES = (0.0, 0.25)  # A baseline is tried at these, from below and from above.
PEAK_FRACTION = 0.1  # Only the rows above this fraction of a peak's height shape its first guess.


class _Term(NamedTuple):
    """This is an entry of the library: a power law, perhaps times one factor."""

    values: np.ndarray  # (rows,)
    exponents: np.ndarray = NO_POWERS
    factor: Expression | None = None

    def weighted(self, weight: float) -> Expression:
        term = expressions.term(weight, self.exponents)
        return term if self.factor is None else edits.insert(term, 0, self.factor)


@np.errstate(all="ignore")
def sums_and_peaks(dictionary: Dictionary, objective: Objective) -> list[Expression]:
    """Return expressions for the target of `objective`, which is on the dictionary's rows."""
    return [*_best_sum(dictionary, objective), *_peaks(dictionary, objective)]


def _library(dictionary: Dictionary) -> list[_Term]:
    """Return simple power laws and functions, and products of the two, the likeliest first."""
    each, objective = np.eye(MAX_VARIABLES)[: dictionary.variables], dictionary.objective
    units, scaled = np.exp(dictionary.centres), dictionary.evaluate(each).values
    usable = [i for i, x in enumerate(scaled) if np.abs(x).max() * units[i] < MAX_ANGLE]

    def laws(exponents: Sequence[np.ndarray]) -> list[_Term]:
        block = dictionary.evaluate(np.reshape(exponents, (-1, MAX_VARIABLES)))
        return list(map(_Term, block.values, block.exponents))

    def function(kind: int, weights: dict[int, float], power: int = 1) -> _Term:
        inner = [expressions.term(weight * units[i], each[i]) for i, weight in weights.items()]
        argument = sum(weight * units[i] * scaled[i] for i, weight in weights.items())
        factor = edits.factor(kind, power, expressions.join(inner))
        return _Term(FUNCTIONS[kind](np.asarray(argument)) ** power, factor=factor)

    def times_each_variable(terms: list[_Term]) -> list[_Term]:
        return [
            _Term(t.values * x, e, t.factor)
            for t in terms
            for x, e in zip(scaled, each, strict=True)
        ]

    is_positive = (objective.signs > 0).all(axis=1)
    kinds = dictionary.kinds
    unary = [function(kind, {i: w}, p) for kind, w, p in UNARY if kind in kinds for i in usable]
    angles = product([kind for kind in WAVES if kind in kinds], combinations(usable, 2), (1, -1))
    waves = [function(kind, {i: 1, j: sign}) for kind, (i, j), sign in angles]
    cubic = dictionary.monomials(3).exponents
    quadratic, is_cubic = dictionary.monomials(2).exponents, cubic.sum(axis=1) == 3
    families = [
        laws([*quadratic, *-each]) + laws([*each[is_positive] / 2]),
        unary,
        laws([a - b for a, b in product(each, each) if (a != b).any()]),
        laws(list(cubic[is_cubic])),
        waves,
        times_each_variable(unary),
        times_each_variable(waves),
    ]
    terms: list[_Term] = []
    for family in families:
        terms += family if len(terms) + len(family) <= MAX_LIBRARY else []
    return [term for term in terms if 0 < np.abs(term.values).max() < 1e100]


def _best_sum(dictionary: Dictionary, objective: Objective) -> Iterator[Expression]:
    """Yield the sum of library terms that has the shortest rough description, if one is found."""
    terms, y = _library(dictionary), objective.target * objective.weights
    columns = np.array([term.values for term in terms]) * objective.weights
    norms, rows = np.linalg.norm(columns, axis=1), len(y)
    columns /= norms[:, None]
    if not (np.isfinite(columns).all() and y.any()):
        return
    shortest, best, start, banned = math.inf, list[int](), list[int](), -1
    for turn in range(ROUNDS):
        if turn == ROUNDS - 1:
            start, banned = _best_pair(columns[:MAX_PAIRED], y), -1
        grown = forward_selection(columns, y, start, min(GROWN_TERMS, rows // 3), banned)
        dictionary.spent += len(grown) * (2 * STEP_COST + VALUE_COST * columns.size)
        for subset, rss in _pruned(columns, y, grown):
            length = rows * math.log(rss + EXACT * (y @ y)) / 2
            length += len(subset) * (math.log(rows) / 2 + SUM_TERM_NATS)
            if length < shortest:  # A longer sum than may be returned can still lead to the law.
                shortest, best, is_exact = length, subset, rss < EXACT * (y @ y)
        if not best or (is_exact and len(best) <= MAX_SUM_TERMS):
            break
        banned = best[turn % len(best)]
        start = [index for index in best if index != banned][: MAX_SUM_TERMS - 2]
    if 0 < len(best) <= MAX_SUM_TERMS:
        weights = np.linalg.lstsq(columns[best].T, y)[0] / norms[best]
        yield expressions.join(terms[i].weighted(w) for i, w in zip(best, weights, strict=True))


def _best_pair(columns: np.ndarray, y: np.ndarray) -> list[int]:
    """Return the first column, which is the constant, and the two that fit `y` best beside it.

    Over a narrow range many terms look alike, and adding one at a time then picks the wrong ones.
    """
    others = columns - np.outer(columns @ columns[0], columns[0])
    others /= np.linalg.norm(others, axis=1, keepdims=True).clip(math.sqrt(COLLINEAR))
    cosines, projections = others @ others.T, others @ y
    sines = np.where(1 - cosines**2 > COLLINEAR, 1 - cosines**2, np.inf)  # They are squared.
    gains = projections[:, None] ** 2 + (projections - cosines * projections[:, None]) ** 2 / sines
    return list(dict.fromkeys([0, *divmod(int(gains.argmax()), len(columns))]))


def _pruned(
    columns: np.ndarray, y: np.ndarray, chosen: list[int]
) -> Iterator[tuple[list[int], float]]:
    """Yield ever shorter subsets of `chosen` by backward elimination, each with its RSS."""
    triangle: Any = np.linalg.qr(np.vstack([columns[chosen], y]).T, mode="r")
    while chosen:
        yield chosen, float(triangle[-1, -1] ** 2)
        inverse = np.linalg.inv(triangle[:-1, :-1])
        weakest = int(((inverse @ triangle[:-1, -1]) ** 2 / (inverse**2).sum(axis=1)).argmin())
        chosen = chosen[:weakest] + chosen[weakest + 1 :]
        triangle = np.linalg.qr(np.delete(triangle, weakest, axis=1), mode="r")


def _peaks(dictionary: Dictionary, objective: Objective) -> Iterator[Expression]:
    """Yield the best first guess of a Gaussian and of a Lorentzian peak or dip, on a baseline."""
    y, laws = objective.target, dictionary.monomials(2)
    if dictionary.variables > MAX_PEAK_VARIABLES:
        return
    shapes = [(EXP, 1, np.log, np.exp), (BRACKET, -1, np.reciprocal, np.reciprocal)]
    for kind, power, to_quadratic, from_quadratic in shapes[EXP not in dictionary.kinds :]:
        guesses = []
        for sign, quantile in product((1, -1), BASELINE_QUANTILES):
            heights = sign * y - (baseline := np.quantile(sign * y, quantile))
            rows = heights > PEAK_FRACTION * heights.max()
            if rows.sum() < len(laws.values) + 2:
                continue
            weights = heights[rows] ** (1 if kind == EXP else 2)  # They undo the transform's slope.
            design = (laws.values[:, rows] * weights).T
            values = np.linalg.lstsq(design, to_quadratic(heights[rows]) * weights)[0]
            residuals = (heights - from_quadratic(values @ laws.values)) * objective.weights
            guesses.append((np.nan_to_num(np.std(residuals), nan=math.inf), sign, baseline, values))
        if guesses:
            _, sign, baseline, values = min(guesses, key=lambda guess: guess[0])
            # The constant of a quadratic in an exponential would repeat the peak's height.
            terms = [*map(expressions.term, values, laws.exponents)][kind == EXP :]
            factor = edits.factor(kind, power, expressions.join(terms))
            height = sign * (float(np.exp(values[0])) if kind == EXP else 1)
            peak = edits.insert(expressions.term(height), 0, factor)
            yield expressions.join([peak, expressions.term(sign * baseline)])
