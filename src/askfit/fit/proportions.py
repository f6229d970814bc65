"""This module searches for the probability of success, when y counts successes out of trials.

A probability must stay between 0 and 1, so the search is for its log odds u, and the formula is
1/(1 + exp(-u)). As in a generalised linear model, each round searches a working response whose
weights come from the best formula so far. Every formula that a round offers is then refitted to the
counts themselves, and ranked by its binomial likelihood.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from askfit.dataset import Dataset
from askfit.error_models import BinomialNoise, GivenNoise
from askfit.errors import InputError
from askfit.expr.readable import readable
from askfit.expr.tree import ONE, Node, apply
from askfit.fit.outliers import OutlierRule
from askfit.fit.parametric.fitter import ParametricFitter
from askfit.fit.parametric.formula import UserFormula
from askfit.fit.postprocessing.candidates import rerank
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.selection import SAMPLE_ROWS, ErrorModelSelector, Fitter, Selection
from askfit.search.interface import NO_FIT_MESSAGE, Candidate, best_of_each_size, shortest_first

ROUND_EFFORT = 0.5  # Each search gets this fraction of the effort.
OFFERED = 12  # A search offers this many best formulas, and the best of this many sizes.
CONSTANT_NATS = 1.0  # Each constant costs this, besides what the BIC charges.
DISPERSION_NATS = 3.0  # Overdispersion costs this times its logarithm, as a large one is rare.
MIN_INFORMATION = 1e-3  # A row whose log odds have less precision is left out of a search.
SCORED_ROWS = 5000  # The formulas are ranked on at most this many rows.


@dataclass(eq=False, slots=True)
class ProbabilityCandidate(Candidate):
    """This is a formula for the probability, in the user's units."""

    fit: RefittedFormula

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities, (rows,), and their Jacobian, (rows, constants)."""
        return self.fit.at(X)

    def to_formula(self, X: np.ndarray, patience: int = 0) -> tuple[Node, np.ndarray]:
        """Return the template and the values of its constants."""
        return self.fit.template, self.fit.values


def search_proportions(
    data: Dataset, searcher_for: Callable[[Dataset], Fitter[Any]], outlier_rule: OutlierRule
) -> Selection[Sequence[Candidate]]:
    """Return the formulas for the probability, best first, with the rows that they keep."""
    found: dict[str, ProbabilityCandidate] = {}

    def search_round(rows: Dataset, scored: Dataset, curve: np.ndarray | None) -> Candidate:
        working = _log_odds(rows, curve)
        if working.distinct > 2:
            searcher = searcher_for(working)
            ranking = searcher.search(working.thinned(SAMPLE_ROWS), ROUND_EFFORT, None)
            ranked = searcher.extend(ranking, working).candidates
            found.update({c.key: c for c in _refitted(ranked, working, scored)})
        if not found:
            raise InputError(NO_FIT_MESSAGE)
        return shortest_first(found.values())[0]

    sample = data.thinned(SCORED_ROWS)
    best = search_round(sample, sample, None)
    # At a dose of zero the log odds may be infinite, which only a search without it can find.
    is_certain = (sample.X == 0).any(axis=1) & np.isin(sample.y, (0, 1))
    if is_certain.any() and sample.X.min() == 0 and not is_certain.all():
        best = search_round(sample[~is_certain], sample, None)
    best = search_round(sample, sample, best.at(sample.X)[0])

    template, values = best.to_formula(data.X)
    fitter = ParametricFitter(UserFormula(template, tuple(map(str, range(len(values))))))
    selector = ErrorModelSelector(fitter, None, outlier_rule, is_parametric=True)
    selection: Selection[Any] = selector(data, RefittedFormula.of(template, values, data))
    kept, candidates = selection.data[selection.kept], list(found.values())
    if not selection.kept.all():
        rows = kept.thinned(SCORED_ROWS)
        refits = (_scored(c.fit.template, c.fit.values, c, rows) for c in candidates)
        candidates = [c for c in refits if c] or candidates
    return selection._replace(found=rerank(shortest_first(candidates), kept))


def _log_odds(data: Dataset, curve: np.ndarray | None) -> Dataset:
    """Return the working response for the log odds, linearised at the probabilities `curve`.

    With None, it holds the empirical log odds.
    """
    assert isinstance(data.noise, BinomialNoise)
    trials = data.noise.trials
    p = (data.y * trials + 0.5) / (trials + 1) if curve is None else curve.clip(1e-12, 1 - 1e-12)
    log_odds = logit(p) if curve is None else logit(p) + (data.y - p) / (p * (1 - p))
    information = trials * p * (1 - p)
    return replace(data, noise=GivenNoise(log_odds, information**-0.5))[
        information > MIN_INFORMATION
    ]


def _refitted(
    ranked: Sequence[Candidate], working: Dataset, data: Dataset
) -> Iterator[ProbabilityCandidate]:
    """Yield the best formulas for the log odds as probabilities, fitted to the counts in `data`."""
    for candidate in dict.fromkeys([*ranked[:OFFERED], *best_of_each_size(ranked)[:OFFERED]]):
        with suppress(ArithmeticError, ValueError):  # A constant overflows in the user's units.
            log_odds, values = candidate.to_formula(working.X, patience=5)
            odds_against = apply("exp", apply("neg", log_odds))
            template = readable(apply("div", ONE, apply("add", ONE, odds_against)))
            if scored := _scored(template, values, candidate, data):
                yield scored


def _scored(
    template: Node, values: np.ndarray, origin: Candidate, data: Dataset
) -> ProbabilityCandidate | None:
    """Fit the probability by maximum likelihood, and give it a description length.

    `origin` is the candidate that the form comes from. The result is None if no fit is finite.
    """
    fit = RefittedFormula.at_values(template, values, data).reweighed()
    noise, size = fit.data.noise, len(fit.used)
    assert isinstance(noise, BinomialNoise)
    deviance = float(np.sum(noise.residuals(curve := fit.at(data.X)[0]) ** 2))
    is_impossible = np.isin(curve, (0, 1)) & (curve != data.y)  # A control that responds can be.
    if is_impossible.any() or not math.isfinite(deviance + fit.rss):
        return None
    dispersion = 1.0 if noise.is_binary else max(deviance / max(fit.dof, 1), 1.0)
    length = origin.structure_length + deviance / dispersion / 2
    length += (len(data) / 2 + DISPERSION_NATS) * math.log(dispersion)
    length += size * (math.log(noise.trials.sum() / dispersion) / 2 + CONSTANT_NATS)
    return ProbabilityCandidate(
        length, origin.structure_length, origin.key, size, deviance, fit.data, fit
    )
