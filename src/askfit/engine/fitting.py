"""A whole fit, from a table to its result. The command line and Python both come through here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.averaging import plausible_members
from askfit.engine.finish.candidates import Found, finish_search, fit_without_search
from askfit.engine.finish.inputs import notes_on_inputs
from askfit.engine.finish.notes import notes_on
from askfit.engine.intervals.profile import with_intervals
from askfit.engine.options import Options
from askfit.engine.own.fit import OwnFitter, fit_own_formula
from askfit.engine.own.naming import name_law
from askfit.engine.result import FitResult, Note
from askfit.engine.search.proposals.proposer import load_proposer
from askfit.engine.search.ranking import Searcher
from askfit.engine.several.columns import columns_to_search
from askfit.engine.several.searcher import SeveralSearcher
from askfit.engine.weighing import Weighed, Weigher
from askfit.engine.wild import LONE, ROBUST


@np.errstate(all="ignore")
def fit(data: Dataset, options: Options) -> FitResult:
    """The formula that describes the data most briefly, or else the user's own, with notes."""
    options.check(data)
    if options.formula:
        fitter = OwnFitter(options.formula, options.known, options.effort, options.seed)
        result = fit_own_formula(fitter, data, options.errors, options.robust)
    elif data.distinct == 1 or len(data) == 2:
        result = fit_without_search(data.with_errors(options.errors or data.noise.kind, data.y))
    else:
        # Try many forms, fit each one's constants, and rank them by description length. If another
        # kind of noise, or setting a wild row aside, shortens that, search again under it.
        ranked, _, data, kept, *_ = search(data, options)
        # Put the best few in the user's units, refit them on every row, and tidy their numbers.
        result = finish_search(ranked, data[kept], options.banned)
        members = partial(plausible_members, ranked, result.chosen)
        result = replace(result, wild=data[~kept], members=members, law=name_law(result.chosen))
    return concluded(result, options)


def search(data: Dataset, options: Options) -> Weighed[Sequence[Found]]:
    """The ranking of forms, under the noise and on the rows that suit the data best."""
    steering = options.effort, options.seed, options.banned, options.report
    weigher = partial(Weigher, errors=options.errors, strictness=ROBUST if options.robust else LONE)
    if data.variables > 1:
        columns = columns_to_search(data.thinned(2000), options.seed)
        found = weigher(SeveralSearcher(columns, data.ends, bool(options.errors), *steering))(data)
        return Weighed(found.found.ranked, *found[1:])
    proposer = options.proposer or load_proposer()
    one = weigher(Searcher(data.ends, proposer, options.sources, *steering))(data)
    return Weighed(one.found, *one[1:])


def concluded(result: FitResult, options: Options, with_inputs: bool = True) -> FitResult:
    """With the constants' intervals, and with notes."""
    result = result.with_models(lambda model, is_main: with_intervals(model, profiled=is_main))
    searched = not options.formula
    notes = [*result.notes, *notes_on(result, searched, errors_chosen=bool(options.errors))]
    if with_inputs and result.data.variables > 1:  # first, since they may explain the others
        notes = [*starmap(Note, notes_on_inputs(result.chosen, searched)), *notes]
    return replace(result, notes=tuple(notes))
