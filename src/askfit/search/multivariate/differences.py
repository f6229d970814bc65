"""Finding pairs of variables on which y depends only through their difference or their sum.

Even a wrong formula that fits closely has nearly the law's derivatives. If those by a and by b are
proportional in every row, y is a function of a + r*b. A search with that as one variable is much
easier, as Udrescu and Tegmark observed. Products and ratios need no such help.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from askfit.dataset import Column, Dataset, default_names
from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import edits
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.compiled.layout import BRACKET, MAX_VARIABLES, TERM
from askfit.search.multivariate.expressions import LogScaler
from askfit.search.multivariate.scoring import ExpressionCandidate

STEP = 0.02  # A derivative is taken over this fraction of a variable's range, to each side.
MAX_MISMATCH = 0.12  # Derivatives are proportional if they typically agree to this fraction.
UNIT_TOLERANCE = 0.06  # A ratio r is taken to be 1 or -1 if it is this close to that.


@dataclass(frozen=True)
class Differences:
    """This is a change to fewer variables, some of which are a + r*b."""

    scaler: LogScaler  # that of the original variables
    mixing: np.ndarray  # (new variables, variables) Each row has one or two entries.

    def table(self, data: Dataset) -> Dataset:
        """Return the rows in the new variables, in their old order."""
        X = (data.X[:, self.scaler.columns] - self.scaler.origins) @ self.mixing.T
        columns = tuple(map(Column, default_names(len(self.mixing))))
        return Dataset(X, data.noise, data.lines, columns)

    def restored(self, expression: Expression, scaler: LogScaler) -> Expression:
        """Rewrite an expression in the new variables, whose units are those of `scaler`."""
        each, centres, result = np.eye(MAX_VARIABLES), self.scaler.centres, expression
        for index in np.flatnonzero(expression["kind"] == TERM)[::-1].tolist():
            old, result = expression[index], edits.copy(result)
            result[index] = (TERM, old["depth"], old["value"], 0, 0, expressions.NO_POWERS)
            for new, row in enumerate(self.mixing):
                power, odd, free = (
                    old["exponents"][new],
                    old["odd"] >> new & 1,
                    old["free"] >> new & 1,
                )
                sources = np.flatnonzero(row).tolist()
                weights = row[sources] * np.exp(centres[sources] - scaler.centres[new])
                if len(sources) == 1:
                    node, (source,) = result[index], sources
                    node["value"] *= weights[0] ** power
                    node["exponents"][source] = power
                    node["odd"] |= odd << source
                    node["free"] |= free << source
                elif power:
                    inner = expressions.join(map(expressions.term, weights, each[sources]))
                    bracket = edits.factor(BRACKET, power, inner)
                    bracket[0]["odd"], bracket[0]["free"] = odd, free
                    result = edits.insert(result, index, bracket)
        result["value"][result["depth"] == 0] *= scaler.y_unit / self.scaler.y_unit
        return result


@np.errstate(all="ignore")
def find_differences(best: ExpressionCandidate) -> Differences | None:
    """Return the pairs that the candidate's derivatives show, with no variable in two of them."""
    X, columns = best.data.X, best.scaler.columns
    steps = STEP * np.ptp(X, axis=0) * np.eye(X.shape[1])
    slopes = [(best.at(X + steps[i])[0] - best.at(X - steps[i])[0]) / steps[i, i] for i in columns]
    pairs = []
    for first, second in combinations(range(len(columns)), 2):
        ratios = np.nan_to_num(slopes[second] / slopes[first], nan=math.inf)
        ratio = float(np.median(ratios))
        mismatch = float(np.median(np.abs(ratios / ratio - 1)))
        if mismatch < MAX_MISMATCH:
            is_unit = abs(abs(ratio) - 1) < UNIT_TOLERANCE
            pairs.append((mismatch, first, second, math.copysign(1, ratio) if is_unit else ratio))
    mixing, used = np.eye(len(columns)), set[int]()
    for _, first, second, ratio in sorted(pairs):
        if used.isdisjoint((first, second)):
            used |= {first, second}
            mixing[first, second], mixing[second] = ratio, 0
    return Differences(best.scaler, mixing[mixing.any(axis=1)]) if used else None
