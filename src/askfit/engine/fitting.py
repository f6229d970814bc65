"""A whole fit, from a table to its result. The command line and Python both come through here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.averaging import plausible_members
from askfit.engine.finish.candidates import (
    Found,
    finish_search,
    fit_without_search,
    without_unseen_poles,
)
from askfit.engine.finish.correlated import allowing_for_correlation
from askfit.engine.finish.inputs import notes_on_inputs
from askfit.engine.finish.notes import notes_on
from askfit.engine.intervals.uncertainty import with_intervals
from askfit.engine.options import Options
from askfit.engine.outliers import LONE, ROBUST
from askfit.engine.own.fit import ParametricFitter
from askfit.engine.own.naming import name_law
from askfit.engine.parametric import fit_parametric
from askfit.engine.result import FitResult, Note
from askfit.engine.search.proposals.proposer import load_proposer
from askfit.engine.search.ranking import Searcher
from askfit.engine.selection import ErrorModelSelector, Fitter, Selection
from askfit.engine.several.columns import columns_to_search
from askfit.engine.several.searcher import SeveralSearcher


@np.errstate(all="ignore")
def fit(data: Dataset, options: Options) -> FitResult:
    """The formula that describes the data most briefly, or else the user's own, with notes."""
    data = options.applied_to(data)
    if options.formula:
        fitter = ParametricFitter(options.formula, options.known, options.effort, options.seed)
        result = fit_parametric(fitter, data, options)
    elif data.distinct == 1 or len(data) == 2:
        result = fit_without_search(data.with_errors(options.errors or data.noise.kind, data.y))
    else:
        # Try many forms, fit each one's constants, and rank them by description length. If another
        # error model, or excluding an outlier, shortens that, search again under it.
        selection = search(data, options)
        ranked, rows = selection.found, selection.data[selection.kept]
        # Put the best few in the user's units, refit them on every row, and round their numbers.
        result = finish_search(ranked, rows, options.banned)
        result = replace(
            result,
            outliers=selection.data[~selection.kept],
            members=partial(plausible_members, ranked, result.chosen),
            law=name_law(result.chosen),
        )
    return with_notes(result.with_models(with_intervals), options)


def search(data: Dataset, options: Options) -> Selection[Sequence[Found]]:
    """Return the ranking of forms, with the error model and the rows that were selected."""
    steering = options.effort, options.seed, options.banned, options.report
    strictness = ROBUST if options.robust else LONE
    searcher: Fitter[Any]
    if data.variables > 1:
        columns = columns_to_search(data.thinned(2000), options.seed)
        searcher = SeveralSearcher(columns, data.ends, bool(options.errors), *steering)
    else:
        proposer = options.proposer or load_proposer()
        searcher = Searcher(data.ends, proposer, options.sources, *steering)
    selector: ErrorModelSelector[Any] = ErrorModelSelector(searcher, options.errors, strictness)
    selection = selector(data)
    ranked = selection.found.ranked if data.variables > 1 else selection.found
    rows = selection.data[selection.kept]
    ranked = allowing_for_correlation(without_unseen_poles(ranked, rows), rows)
    return selection._replace(found=without_unseen_poles(ranked, rows))


def with_notes(result: FitResult, options: Options, on_inputs: bool = True) -> FitResult:
    """Return the result with the notes that its rows, errors and residuals call for."""
    searched = not options.formula
    notes = [*result.notes, *notes_on(result, searched)]
    if (
        on_inputs and result.data.variables > 1
    ):  # They come first, since they may explain the others.
        notes = [*starmap(Note, notes_on_inputs(result.chosen, searched)), *notes]
    return replace(result, notes=tuple(notes))
