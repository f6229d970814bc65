"""Power laws on the rows of one objective, and the selection of sparse sums from them.

`forward_selection` and `sparse_sum` give the local searches their first sums, as in sparse
regression. A `Dictionary` also holds the ingredients from which the compiled moves draw new parts.
"""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import layout
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.compiled.layout import MAX_VARIABLES, Objective
from askfit.search.multivariate.compiled.moves import KINDS
from askfit.search.multivariate.compiled.screening import Ingredients

COLLINEAR, EXACT = 1e-22, 1e-24  # These are fractions of a term's, and of y's, sum of squares.


class PowerLaws(NamedTuple):
    """A block of power laws, each with a weight of 1."""

    exponents: np.ndarray  # (entries, MAX_VARIABLES) whole numbers
    values: np.ndarray  # (entries, rows)


class Dictionary:
    """Evaluates power laws on the rows of one objective."""

    def __init__(self, objective: Objective, centres: np.ndarray, kinds: list[int]) -> None:
        """`centres` are those of the `LogScaler`. `kinds` are the factors that are allowed."""
        self.objective, self.centres, self.variables = objective, centres, len(objective.logs)
        self.kinds, self.spent = kinds, 0.0
        each = np.eye(MAX_VARIABLES)[: self.variables]
        inputs = np.array([self.evaluate(each).values, self.evaluate(-each).values])
        drawn = [kind for kind in KINDS if kind in kinds] or [layout.ONE_PLUS]
        self.ingredients = Ingredients(inputs, centres, np.array(drawn))

    def evaluate(self, exponents: np.ndarray) -> PowerLaws:
        """Return the power laws with these whole exponents, (entries, MAX_VARIABLES)."""
        objective, used = self.objective, exponents[:, : self.variables]
        values = np.exp(used @ objective.logs)
        if objective.negative_bits:
            values *= 1 - 2 * ((used % 2 @ (objective.signs < 0)).astype(int) & 1)
        if objective.zero_bits:
            values[(used > 0) @ (objective.signs == 0)] = 0
            values[(used < 0) @ (objective.signs == 0)] = np.inf
        return PowerLaws(exponents, values)

    def monomials(self, degree: int) -> PowerLaws:
        """Return every monomial up to this total degree, including the constant."""
        each = [expressions.NO_POWERS, *np.eye(MAX_VARIABLES)[: self.variables]]
        products = combinations_with_replacement(each, degree)
        return self.evaluate(np.array([sum(product) for product in products]))


def forward_selection(
    columns: np.ndarray, y: np.ndarray, start: list[int], size: int, banned: int = -1
) -> list[int]:
    """Extend the indices `start` to so many of the `columns`, (terms, rows), which have unit norms.

    Each step adds the column that lowers the RSS most. It ends early at an exact fit.
    """
    chosen, floor = list[int](), EXACT * (y @ y)
    columns = np.where(np.arange(len(columns))[:, None] == banned, 0, columns)
    while len(chosen) < size and y @ y > floor:
        squares = np.einsum("ij,ij->i", columns, columns)
        gains = (columns @ y) ** 2 / np.where(squares > COLLINEAR, squares, np.inf)
        is_given = len(chosen) < len(start)  # A given column counts even if it explains nothing.
        index = start[len(chosen)] if is_given else int(gains.argmax())
        if not (squares[index] > COLLINEAR if is_given else gains[index]):
            break
        unit = columns[index] / math.sqrt(squares[index])
        columns -= (columns @ unit)[:, None] * unit
        y = y - (y @ unit) * unit
        chosen.append(index)
    return chosen


def sparse_sum(
    laws: PowerLaws, target: np.ndarray, weights: np.ndarray, max_terms: int
) -> Expression | None:
    """Return the sum of at most `max_terms` of these power laws that fits `target` best.

    It uses backward elimination, since forward selection often goes astray, and a BIC in which a
    term costs twice as much as usual. `target` and `weights` are (rows,). The result is None if any
    power law is not finite, or is zero on every row.
    """
    columns, y = laws.values * weights, target * weights
    norms, rows = np.linalg.norm(columns, axis=1), len(target)
    if not (np.isfinite(norms).all() and norms.all() and np.isfinite(y).all()):
        return None
    columns = columns / norms[:, None]
    covariance = np.linalg.inv(columns @ columns.T + 1e-13 * np.eye(len(columns)))
    values = covariance @ (columns @ y)
    values += covariance @ (columns @ (y - values @ columns))  # This refines the last digits.
    rss = float(np.sum((y - values @ columns) ** 2) + 1e-16 * (y @ y))
    kept, best_bic, best = np.ones(len(values), bool), math.inf, values
    for size in range(len(values), 0, -1):
        bic = rows * math.log(rss) + 2 * size * math.log(rows) if size <= max_terms else math.inf
        if bic < best_bic:
            best_bic, best = bic, values * kept
        increases = np.where(kept, values**2 / covariance.diagonal().clip(1e-300), np.inf)
        pivot = covariance[weakest := increases.argmin()]
        values = values - pivot * values[weakest] / pivot[weakest]
        covariance = covariance - np.outer(pivot, pivot) / pivot[weakest]
        kept[weakest], rss = False, rss + increases[weakest]
    terms = [expressions.term(best[i] / norms[i], laws.exponents[i]) for i in np.flatnonzero(best)]
    return expressions.join(terms) if terms and best_bic < math.inf else None
