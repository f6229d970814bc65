"""Setting up the local searches: what each is fitted to, under which loss, and from which start."""

import math
import random
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from askfit.search.interface import SearchConfig
from askfit.search.multivariate import expressions
from askfit.search.multivariate.compiled import edits, fitting, layout
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.compiled.layout import BRACKET, EXP, ONE_PLUS, Objective
from askfit.search.multivariate.compiled.pool import MAX_TERMS
from askfit.search.multivariate.dictionary import Dictionary, sparse_sum
from askfit.search.multivariate.expressions import with_log_loss
from askfit.search.multivariate.local_search import LocalSearch
from askfit.search.multivariate.scoring import Scorer
from askfit.search.multivariate.transforms import transforms_of

# An asinh loss is relative where |value| exceeds the best power law divided by this scale.
ASINH_SCALES = {"tight": 1.0, "loose": 0.2}
SAMPLE_ROWS = 96  # Most local searches see only this many rows. The scorers see them all.
MIN_EFFECTIVE_ROWS = 6  # A restart counts its residuals as one to three times so many rows.
TERM_LIMITS = (3, 4, 4, 5, 6, 8, 14)  # A restart draws one. Short expressions are quick and common.

# The first sums are selected from polynomials of these degrees, with at most so many monomials.
DEGREES, MAX_MONOMIALS = (2, 3, 4), 70
MONOMIAL_COST = 60_000  # Each monomial costs this much of the budget.
WHOLE_TOLERANCE = 0.15  # So near a whole exponent, a variable may multiply the whole sum.


class Restart(NamedTuple):
    """What one local search is fitted to."""

    transform: str  # It is a name from `transforms_of`, or "inverse" for an inverse function.
    # It is "log", "equal" for equal weights, "noise" for those of the leading error model, a key of
    # ASINH_SCALES, or "best" to go on from the best candidates so far.
    loss: str

    @property
    def is_independent(self) -> bool:
        """Tell whether it can be set up without the results of earlier restarts."""
        return self.transform != "inverse" and self.loss not in ("noise", "best")


class Setups:
    """The transforms of one table's y, and the local searches that can be set up for them."""

    def __init__(self, scorer: Scorer, config: SearchConfig) -> None:
        data, scaler, self._seed = scorer.data, scorer.scaler, config.seed
        kinds = [kind for kind, name in layout.FUNCTION_NAMES.items() if name not in config.banned]
        kinds += [ONE_PLUS, BRACKET, layout.EXP_MINUS_ONE] if EXP in kinds else [ONE_PLUS, BRACKET]
        self.rows = np.sort(np.random.default_rng(config.seed).permutation(len(data))[:SAMPLE_ROWS])
        on_sample = scaler.objective(data.X[self.rows], data.y[self.rows], np.ones(len(self.rows)))
        self.transforms = transforms_of(data.y, scaler, scorer.objective.signs, kinds)
        self.on_sample = Dictionary(on_sample, scaler.centres, kinds)
        self.on_all_rows = Dictionary(scorer.objective, scaler.centres, kinds)

    def power_law(self, name: str) -> LocalSearch:
        """Return a search that holds the best power law for the transform `name`."""
        objective = self._objective(name, "log")
        search = LocalSearch(objective, self.on_sample, effective_rows=20, seed=self._seed)
        search.add(_power_law(objective), fitting.RELAXED)
        return search

    def polynomials(self, name: str) -> Iterator[LocalSearch]:
        """Yield searches that hold sparse polynomials, under relative and perhaps equal weights.

        They are also tried times the variables that look like plain factors, as x is in
        x/(a**2 + a*b + b**2).
        """
        dictionary, target = self.on_all_rows, self.transforms[name].values
        rows, variables = len(target), dictionary.variables
        objective = dictionary.objective._replace(target=target, target_signs=np.sign(target))
        exponents = _power_law(with_log_loss(objective))["exponents"][0]
        whole = exponents.round()
        common = whole * (np.abs(exponents - whole) < WHOLE_TOLERANCE) * (np.abs(whole) <= 2)
        limit = min(rows / 2, MAX_MONOMIALS)
        degrees = [n for n in DEGREES if math.comb(variables + n, n) <= limit]
        all_weights = [1 / np.maximum(np.abs(target), 0.1 * np.median(np.abs(target)) + 1e-200)]
        if name in ("y", "log"):
            all_weights.append(np.full(rows, 1 / np.abs(target).max()))
        multipliers = {(0.0,) * len(whole), (*common,)}
        for weights in all_weights:
            search = LocalSearch(
                objective._replace(weights=weights), dictionary, rows / 2, self._seed
            )
            for degree, multiplier in product({*degrees[:1], *degrees[-1:]}, multipliers):
                laws = dictionary.evaluate(dictionary.monomials(degree).exponents + multiplier)
                search.charge(MONOMIAL_COST * len(laws.values))
                if (polynomial := sparse_sum(laws, target, weights, MAX_TERMS)) is not None:
                    search.add_fixed(polynomial)
            if name == "y":
                search.add_by_forward_selection(dictionary.monomials(3))
            yield search

    def restart(self, restart: Restart, seed: int, leader: Scorer | None = None) -> LocalSearch:
        """Set up a search from a power law. The loss "noise" has the `leader`'s weights."""
        rng, objective = random.Random(seed), self._objective(*restart)
        if leader and restart.loss == "noise":
            objective = objective._replace(weights=leader.objective.weights[self.rows])
        effective_rows, max_terms = MIN_EFFECTIVE_ROWS * 3 ** rng.random(), rng.choice(TERM_LIMITS)
        search = LocalSearch(objective, self.on_sample, effective_rows, seed, max_terms)
        law = _power_law(self._objective(restart.transform, "log"))
        search.add_fixed(law)
        search.add(law, fitting.RELAXED)
        if restart.loss in ("equal", "noise"):
            search.add_by_forward_selection(self.on_sample.monomials(2))
        return search

    def from_best(self, leader: Scorer, seed: int) -> LocalSearch:
        """Set up a search from the leader's best candidate of each size.

        It uses all the rows and the leader's own weights, so that small terms can show.
        """
        effective_rows = len(leader.data) ** random.Random(seed).uniform(0.6, 0.95)
        search = LocalSearch(leader.objective, self.on_all_rows, effective_rows, seed)
        longest_first = sorted(leader.candidates.values(), key=lambda c: -c.description_length)
        for candidate in {c.n_free: c for c in longest_first}.values():
            search.add_fixed(candidate.expression)
        search.aim_below_exact_fit()
        return search

    def _objective(self, name: str, loss: str) -> Objective:
        """Return the objective for the transform `name` under this loss, on the sample of rows."""
        target = self.transforms[name].values[self.rows]
        plain = self.on_sample.objective._replace(target=target, target_signs=np.sign(target))
        if loss in ("equal", "noise"):
            return plain._replace(weights=plain.weights / (np.abs(target).max() or 1.0))
        logarithmic = with_log_loss(plain)
        if loss == "log":
            return logarithmic
        fit = fitting.fit_expression(_power_law(logarithmic), logarithmic[:], 0, math.inf)
        sizes = np.abs(fit.trace[0, fit.outputs[-1, 0]])
        sizes = np.where((sizes > 0) & (sizes < math.inf), sizes, 1.0)
        return expressions.with_asinh_loss(plain, ASINH_SCALES[loss] / sizes)


def _power_law(objective: Objective) -> Expression:
    """Fit a power law with free exponents, and its signs, to an objective with a log loss."""
    law, variables = edits.constant(1), len(objective.logs)
    for variable, signs in enumerate(objective.signs):
        # A variable that has zeros can be a factor only if the target is zero wherever it is.
        is_factor = not objective.target_signs[signs == 0].any()
        law["exponents"][0, variable] = is_factor and (signs == 0).any()
        law["free"] |= (is_factor and variables < len(objective.target) - 1) << variable
    fitting.refine(law, objective[:], fitting.DIRECT, 0.0, 1.0, 1.0)
    return law
