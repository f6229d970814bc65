"""A whole fit, from a table to its result. The command line and Python both come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.candidates import choose, finish_search, fit_without_search
from askfit.engine.finish.notes import notes_on
from askfit.engine.own.fit import fit_own_formula
from askfit.engine.own.formula import OwnFormula
from askfit.engine.result import FitResult
from askfit.engine.search.proposals.proposer import Proposer, load_proposer
from askfit.engine.search.proposals.source import Source
from askfit.engine.search.ranking import rank_forms
from askfit.engine.search.relative import fits_relative_noise_better, with_fitted_share
from askfit.errors import InputError

MOST_EFFORT = 100


@dataclass(frozen=True)
class Options:
    """All that steers a fit, besides the data."""

    formula: OwnFormula | None = None  # the user's own, which is fitted in place of a search
    start: Mapping[str, float] | None = None  # values for any of its constants, by name
    effort: float = 1.0  # multiplies the budget, which counts evaluations and never seconds
    seed: int = 0
    proposer: Proposer | None = None  # the library of forms; by default the one that is shipped
    sources: Sequence[Source] | None = None  # of forms to try; by default `usual_sources`


@np.errstate(all="ignore")
def fit(data: Dataset, options: Options) -> FitResult:
    """The formula that describes the data most briefly, or else the user's own, with notes."""
    _check(data, options)
    if options.formula:
        result = fit_own_formula(options.formula, data, options.start, options.effort, options.seed)
    elif data.distinct == 1 or len(data) == 2:
        result = fit_without_search(data)
    else:
        proposer = options.proposer or load_proposer()
        effort, seed, sources = options.effort, options.seed, options.sources
        # Try many forms, fit each one's constants, and rank them by description length.
        ranked = rank_forms(data, proposer, effort, seed, sources)
        # If the scatter grows with y, search again with the large y weighing less.
        if fits_relative_noise_better(data, ranked, proposer):
            ranked = rank_forms(data.with_relative_noise(), proposer, effort / 2, seed, sources)
            best, model = choose(ranked, data.with_relative_noise())
            data = with_fitted_share(data, model.predict(data.X), best.n_free)
        # Put the best few in the user's units, refit them on every row, and tidy their numbers.
        result = finish_search(ranked, data)
    return replace(result, notes=(*result.notes, *notes_on(result, searched=not options.formula)))


def _check(data: Dataset, options: Options) -> None:
    if not isinstance(options.effort, Real) or not 0 < float(options.effort) <= MOST_EFFORT:
        raise InputError(f"The effort should be above 0, and at most {MOST_EFFORT}.")
    if len(data) < 2:
        raise InputError(f"A fit needs at least 2 points, not {len(data)}.")
    if not options.formula and options.start is not None and len(options.start):
        raise InputError("Starting values need a formula of your own.")
