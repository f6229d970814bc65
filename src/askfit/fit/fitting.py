"""A parametric fit from start to finish: the error model, the outliers, and the notes on both.

A whole fit, from a table to its result. The command line and Python both come through here.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from askfit.dataset import Dataset
from askfit.fit.intervals.uncertainty import with_intervals
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.fit.outliers import LONE, ROBUST, OutlierRule
from askfit.fit.parametric.fitter import ParametricFitter, origins_in
from askfit.fit.parametric.formula import SLIPS
from askfit.fit.parametric.naming import name_law
from askfit.fit.postprocessing.candidates import (
    Found,
    allowing_for_correlation,
    finish_search,
    fit_without_search,
    plausible_members,
    without_unseen_poles,
)
from askfit.fit.postprocessing.notes import notes_on, notes_on_inputs
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.result import FitResult, Note
from askfit.fit.selection import ErrorModelSelector, Fitter, Selection
from askfit.search.multivariate.searcher import SeveralSearcher, columns_to_search
from askfit.search.univariate.proposer import load_proposer
from askfit.search.univariate.searcher import Searcher

NOTES = {
    "start_replaced": "Your start led to a much worse fit, so this one is from other starts.",
    "start_kept": "This is the fit nearest your start. Without it, a closer one is found.",
    "unconventional": "The constants are not in their usual order, such as top above bottom, "
    "because no fit with that order comes as close.",
    "e_fitted": "e was fitted, like any other name. For Euler's number, write exp(...).",
    "function_fitted": "{0} was fitted as a constant. For the function, write {0}(...).",
    "at_bound": "{0} is at its bound, and the data would take it further. Quote its interval, "
    "since a standard error knows of no bound.",
    "shifted": "Counted from zero, a constant would be too large to hold or too sensitive to fit. "
    "So {0}, and the constants are those of the formula as it is printed.",
}


def fit_parametric(fitter: ParametricFitter, data: Dataset, options: Options) -> FitResult:
    """Fit the user's formula. The result has no intervals yet.

    The error model is selected and a lone outlier is excluded, as in a search. If the user has
    stated the error model, every row is fitted under it.
    """
    best, kept = _select(fitter, data, options)
    outliers = data[~kept]
    if kept.all():  # Rows that lie far off are named even if they stay.
        strictness = ROBUST._replace(nats=LONE.nats)
        selector = ErrorModelSelector(fitter, strictness=strictness, is_parametric=True)
        outliers = best.data[selector.far_rows(best, best.data)]
    model = fitter.model(best)
    notes = [Note(code, NOTES[code]) for code in fitter.codes] + notes_on_constants(fitter, model)
    return FitResult(best.data, model, (model,), notes=tuple(notes), outliers=outliers)


def outlier_rule_of(options: Options) -> OutlierRule | None:
    """Return the rule for excluding outliers from a parametric fit, or None to keep every row."""
    if options.robust:
        return ROBUST
    return None if options.is_stated or options.keeps_all_rows else LONE


def _select(
    fitter: ParametricFitter, data: Dataset, options: Options
) -> tuple[RefittedFormula, np.ndarray]:
    """Return the fit under the selected error model, and a mask of the rows that it keeps."""
    errors, strictness = options.error_model, outlier_rule_of(options)
    first = fitter.search(data) if errors in (None, "equal") else None
    if first and not strictness and (errors or data.noise.has_sigmas):
        return first, np.ones(len(data), bool)
    codes = list(fitter.codes)
    selection = ErrorModelSelector(fitter, errors, strictness, is_parametric=True)(data, first)
    if first and selection.errors == data.noise.kind and selection.kept.all():
        fitter.codes = codes
        return first, selection.kept
    return selection.found.reweighed().within(fitter.bounds), selection.kept


def notes_on_constants(fitter: ParametricFitter, model: Model) -> list[Note]:
    """On names that may be slips, on bounds that were met, and on a shifted x."""
    names = fitter.formula.names
    notes = [Note("e_fitted", NOTES["e_fitted"])] * ("e" in names)
    for name in sorted(set(names) & set(SLIPS)):
        notes.append(Note("function_fitted", NOTES["function_fitted"].format(name)))
    for index, ends in model.bounds.items():
        if (constant := model.constants[index]).value in ends:
            notes.append(Note("at_bound", NOTES["at_bound"].format(constant.name)))
    origins = origins_in(model.template, fitter.formula.template, model.data.variables)
    pairs = zip(model.data.x_columns, origins, strict=True)
    if shifts := [f"{x.in_formula} was shifted by {by:.15g}" for x, by in pairs if by]:
        notes.append(Note("shifted", NOTES["shifted"].format(" and ".join(shifts))))
    return notes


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
