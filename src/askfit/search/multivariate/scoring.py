"""Pricing nests by their description length, on all the rows and under one kind of noise."""

import math
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.search.multivariate import expressions as nests
from askfit.search.multivariate.compiled import fitting as refining
from askfit.search.multivariate.compiled.fitting import Fit, fit_nest
from askfit.search.multivariate.compiled.layout import nest_nats
from askfit.search.multivariate.compiled.program import WEIGHT
from askfit.search.multivariate.expressions import Frame, Nest
from askfit.solve.covariance import Covariance, precision_nats

TERM_NATS, FREE_NATS = 4.5, 4.0  # besides their digits, which cost what the data fix of them
WEIGHT_WIDTH, EXPONENT_WIDTH = 3.0, 1.5  # of the priors: in multiples of a weight's size; as it is
ORIGIN_NATS = 4.0  # for each variable that is not counted from zero
NOTHING_NATS = 2.5  # a constant's head start, since of so many nests one fits noise
# Laws often have a weight of 1, 2 or a half in the user's units. The prior's share for each:
PLAIN_LOGS, PLAIN_SHARES = np.log([1, 2, 0.5]), np.array([0.3, 0.04, 0.04])
ITERATIONS = 20
WORTH_PRUNING = 0.3  # nats a row, by which a nest may be behind the best
MAX_PRUNED, CLEAN = 8, 1e-3  # constants; and a miss as a share of y
VERDICT_COST = 250_000  # Python's share, in the budget's units
CHUNK = 10_000  # rows evaluated at once


class Verdict(NamedTuple):
    """A nest with its fitted constants. It stands where a `Candidate` does with one variable."""

    nats: float  # with y in the user's units
    key: str
    nest: Nest
    n_free: int
    rss: float  # weighted
    data: Dataset
    frame: Frame
    form_nats: float  # the part of `nats` that writes the nest down

    @property
    def is_perfect(self) -> bool:
        """Whether it fits to the rounding of the arithmetic."""
        return self.rss <= self.data.noise.perfect_rss

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """y: (rows,) and its slopes by the constants: (rows, constants), in the user's units."""
        values, slopes = [], []
        for rows in np.array_split(X, len(X) // CHUNK + 1):
            goal = self.frame.goal(rows, np.zeros(len(rows)), np.ones(len(rows)))
            fit = fit_nest(nests.copied(self.nest), goal[:], 0, math.inf)
            values.append(fit.trace[0, -1].copy())
            slopes.append(fit.jacobian.T)
        unit = self.frame.y_unit
        return np.concatenate(values) * unit, np.concatenate(slopes) * unit


class Judge:
    """Keeps the best fit of each nest that it is shown."""

    def __init__(self, data: Dataset, frame: Frame) -> None:
        self.data, self.frame, weights = data, frame, data.noise.weights
        # Residuals are made shares of y's spread, or of y, whatever the size of any sigmas.
        self._unit = float(np.sqrt(np.mean((data.y * weights) ** 2))) or 1.0
        self.goal = frame.goal(data.X, data.y / frame.y_unit, weights * frame.y_unit / self._unit)
        self.verdicts: dict[str, Verdict] = {}
        self.best: Verdict | None = None
        self.spent = 0.0
        self._pruned: dict[str, float] = {}  # the nats that each had then

    def hear(self, nest: Nest) -> Verdict | None:
        """Fit it and price it. None if it has too many constants, or no finite value."""
        nest, noise = nests.copied(nest), self.data.noise
        fit = fit_nest(nest, self.goal[:], ITERATIONS, math.inf)
        self.spent += VERDICT_COST + fit.cost
        size, rss = len(fit.constants), fit.rss * self._unit**2
        if not rss < math.inf or size > min(self.data.distinct, max(len(self.data) - 2, 1)):
            return None
        variance, is_weight = noise.variance(rss, size), fit.slots[:, 1] == WEIGHT
        widths = np.where(is_weight, WEIGHT_WIDTH * np.abs(fit.constants), EXPONENT_WIDTH)
        nats = noise.nats(rss, variance) + ORIGIN_NATS * np.count_nonzero(self.frame.origins)
        nats += precision_nats(fit.jacobian, widths, variance / self._unit**2)
        nats += (own := nest_nats(nest, self.goal.signed, TERM_NATS, FREE_NATS))
        nats += self._choice_nats(nest) - self._plain_weights_nats(nest, fit, variance)
        if not nats < math.inf:
            return None
        nest["odd"] &= np.where(nest["kind"], 1, self.goal.signed)
        verdict = Verdict(nats, nests.key_of(nest), nest, size, rss, self.data, self.frame, own)
        if nats < self.verdicts.setdefault(verdict.key, verdict).nats:
            self.verdicts[verdict.key] = verdict
        if self.best is None or nats < self.best.nats:
            self.best = verdict
        return verdict

    def hear_and_prune(self, nest: Nest) -> None:
        """If it comes near the best, go on to drop its parts for as long as that pays."""
        now = self.hear(nest)
        while now and self.best and now.nats < self.best.nats + WORTH_PRUNING * len(self.data) + 10:
            if now.n_free > MAX_PRUNED and not now.is_perfect and self._is_clean(now):
                return  # it only approximates the law, and pruning it would take the whole budget
            if now.nats > self._pruned.get(now.key, math.inf) - 1:
                return
            self._pruned[now.key] = now.nats
            shorter = (nests.without(now.nest, place) for place in reversed(range(len(now.nest))))
            others = (self._relaxed(n) for n in (*shorter, nests.copied(now.nest)) if n is not None)
            to_beat = now.nats - 0.01
            now = next((other for other in others if other and other.nats < to_beat), None)

    def _is_clean(self, verdict: Verdict) -> bool:
        return verdict.rss < (CLEAN * self._unit) ** 2 * len(self.data)

    def _relaxed(self, nest: Nest) -> Verdict | None:
        """With its exponents fitted anew, since they may have made up for what is gone."""
        assert self.best
        if (plain := self.hear(nest)) and plain is self.best:
            return plain
        rows, rss = len(self.data), self.best.rss + self.data.noise.perfect_rss
        to_beat = rss * math.exp(40 / rows) * 1.5 / self._unit**2
        # As it is, it gives up sooner if far off; but so an exact one would too.
        to_beat = max(to_beat, 1e-6 * rows * self.best.is_perfect)
        nats, _, cost = refining.refine(
            nest, self.goal[:], refining.WARM_UP, to_beat, rows, rows / 2
        )
        self.spent += cost
        return self.hear(nest) if nats < math.inf else None

    def _plain_weights_nats(self, nest: Nest, fit: Fit, variance: float) -> float:
        """What such weights save, by Savage and Dickey's ratio of densities at them."""
        is_weight = fit.slots[:, 1] == WEIGHT
        terms, errors = nest[fit.slots[is_weight, 0]], Covariance.of(fit.jacobian).standard_errors
        sizes = np.abs(terms["value"])
        errors = (errors[is_weight] * math.sqrt(variance) / self._unit / sizes)[:, None]
        logs = np.log(sizes) - terms["exponents"] @ self.frame.centres
        logs += math.log(self.frame.y_unit) * (terms["depth"] == 0)
        ratios = WEIGHT_WIDTH / errors * np.exp(-(((logs[:, None] - PLAIN_LOGS) / errors) ** 2) / 2)
        odds = 1 - PLAIN_SHARES.sum() + np.nan_to_num(ratios) @ PLAIN_SHARES * (terms["free"] == 0)
        return float(np.log(odds).sum())

    def _choice_nats(self, nest: Nest) -> float:
        """Naming the variables that it has, among all the columns."""
        used = np.count_nonzero(nest["exponents"].any(axis=0))
        if len(nest) == 1 and not used and not nest[0]["odd"] & self.goal.signed:
            return -NOTHING_NATS
        return used * math.log(self.data.variables) / 2
