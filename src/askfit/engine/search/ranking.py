"""One whole search: from each origin of X, on a sample of the rows and then on more of them."""

import math
from collections.abc import Sequence
from itertools import pairwise

from askfit.engine.dataset import Dataset
from askfit.engine.search.loop import CONSTANT_PENALTIES, Search
from askfit.engine.search.proposals.basics import basic_forms
from askfit.engine.search.proposals.proposer import Proposer
from askfit.engine.search.proposals.ratios import promising_ratios
from askfit.engine.search.proposals.source import Source
from askfit.engine.search.scaling import origins_to_try
from askfit.engine.search.scoring import Candidate, Scorer, best_of_each_size, shortest_first
from askfit.errors import InputError

USUAL_ROWS, FEW_ROWS = 30, 16
BUDGET = 0.9e9  # at effort 1 and the usual rows, in the nominal nanoseconds of `Separable.cost`
# The search sees the table thinned to the first size. Its best go on to each larger one in turn.
SAMPLE_SIZES = (256, 2000, 20_000)
REFITTED_ON_MORE_ROWS = 24


def usual_sources(library: Source) -> list[Source]:
    """The sources of forms that a search has unless it is given others."""
    return [basic_forms, promising_ratios, library]


def rank_forms(
    data: Dataset,
    proposer: Proposer,
    effort: float = 1.0,
    seed: int = 0,
    sources: Sequence[Source] | None = None,
) -> list[Candidate]:
    """Every form that was tried, each with its best constants, shortest description first.

    A form is a kind of formula, such as C*exp(C*x)+C. `effort` multiplies the budget
    of evaluations. `data` needs two distinct x.
    """
    sample, all_origins = data.thinned(SAMPLE_SIZES[0]), origins_to_try(data.X)
    # More rows make each fit dearer, and very few cannot support many forms.
    size = math.sqrt(max(len(sample) / USUAL_ROWS, 1)) * min(len(sample) / FEW_ROWS, 1) ** 2
    budget = effort * BUDGET * size / math.sqrt(len(all_origins))
    found: list[Candidate] = []
    for origins in all_origins:
        search = Search(Scorer(sample, origins, proposer.log_prior), seed)
        search.run(usual_sources(proposer.likeliest_forms) if sources is None else sources, budget)
        for fewer, more in pairwise(SAMPLE_SIZES):
            if len(data) > fewer:
                scorer = Scorer(data.thinned(more), origins, proposer.log_prior)
                search = _refit_on_more_rows(search, scorer, budget / 2)
        found += search.found.values()
    if not found:
        raise InputError("No formula can be fitted. Rescale x, y or the sigmas toward 1.")
    return shortest_first(found)


def _refit_on_more_rows(earlier: Search, scorer: Scorer, budget: float) -> Search:
    ranked, search = shortest_first(earlier.found.values()), Search(scorer, seed=0)
    search.refit([*ranked[:REFITTED_ON_MORE_ROWS], *best_of_each_size(ranked)])
    for penalty in CONSTANT_PENALTIES:
        if scorer.spent < budget and not search.has_perfect_fit:
            search.climb(penalty, budget)
    search.simplify_best()
    return search
