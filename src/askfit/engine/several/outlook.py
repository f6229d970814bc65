"""What a fitted nest leaves unexplained, and how a change at each of its nodes would tell."""

import numpy as np

from askfit.engine.several import nests
from askfit.engine.several.compiled.fitting import fit_nest
from askfit.engine.several.compiled.layout import EXP, TERM, Goal
from askfit.engine.several.compiled.screening import best_column, orthonormalise
from askfit.engine.several.nests import Nest

SCREEN_COST, PRODUCT_COST = 4000, 0.1  # in the budget's units: of a call, and of one product


class Outlook:
    """If `relaxed`, candidates get no credit for what other exponents could explain."""

    def __init__(self, nest: Nest, goal: Goal, relaxed: bool) -> None:
        self.nest, self.holders, kinds = nest, nests.holders(nest), nest["kind"].tolist()
        self.terms = [place for place, kind in enumerate(kinds) if kind == TERM]
        self.factors = [place for place, kind in enumerate(kinds) if kind != TERM]
        loose = nests.copied(nest)
        if relaxed and len(nest) * len(goal.logs) < len(goal.target) / 2:
            everything = (1 << len(goal.logs)) - 1 & ~goal.zeroed
            loose["free"] |= [everything if kind == TERM else kind != EXP for kind in kinds]
        fit = fit_nest(loose, goal[:], 0, np.inf)
        values, slopes = fit.trace
        columns = np.vstack([fit.jacobian, (goal.target - values[-1]) * goal.weights])
        self.basis = columns[: orthonormalise(columns) + 1]
        # (nodes + 1, rows): the weighted loss's slope by each term, and by each factor's sum
        self._slopes = slopes[fit.marks[:, 0]] * goal.weights
        self._values = values[[fit.marks[i, int(kind != TERM)] for i, kind in enumerate(kinds)]]
        self.spent = 40_000 + fit.cost + PRODUCT_COST * columns.size * len(columns)

    def by_sum(self, holder: int) -> np.ndarray:
        """(rows,) the effect of adding 1 to the sum in this factor, or to the outer one."""
        return self._slopes[holder]

    def by_term(self, place: int) -> np.ndarray:
        """(rows,) the effect of adding a term to itself."""
        return self._slopes[place] * self._values[place]

    def factor_values(self, place: int, power: float, odd: bool) -> np.ndarray:
        """(rows,) a factor's function, to this power."""
        values = self._values[place]
        return np.abs(values) ** power * (np.sign(values) if odd else 1)

    def best(self, candidates: np.ndarray, carrier: np.ndarray) -> tuple[int, float, float]:
        """See `best_column`."""
        self.spent += SCREEN_COST + PRODUCT_COST * candidates.size * (len(self.basis) + 8)
        found: tuple[int, float, float] = best_column(candidates, carrier, self.basis)
        return found
