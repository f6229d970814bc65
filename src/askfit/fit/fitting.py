"""A whole fit, from a table to its result. The command line and the Python API both call `fit`.

A table passes through four steps:

1. The error model is selected, and with it any outliers to exclude (`selection.py`).
2. A formula is searched for (`askfit.search`), or the user's is fitted (`parametric`). The first
   step drives this one, since it compares error models by the fits that they lead to.
   Errors in x (`orthogonal.py`) depend on the curve's slope, so a first fit ignores them.
   Proportions are searched in their log odds (`proportions.py`).
3. The best candidates are refitted on every row, and their constants rounded (`postprocessing`).
4. The result gets its intervals (`intervals`), and notes on what to beware of.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from askfit.dataset import Dataset
from askfit.error_models import CURVE_DEPENDENT
from askfit.fit.intervals.uncertainty import with_intervals
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.fit.orthogonal import with_x_errors
from askfit.fit.outliers import ROBUST, SINGLE_OUTLIER, OutlierRule
from askfit.fit.parametric.fitter import ParametricFitter, origins_in
from askfit.fit.parametric.formula import LIKELY_TYPOS
from askfit.fit.parametric.naming import name_law
from askfit.fit.postprocessing.approximation import only_approximates, shortest_approximations
from askfit.fit.postprocessing.candidates import build_result, fit_without_search, rerank
from askfit.fit.postprocessing.notes import notes_on_fit, notes_on_inputs
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.postprocessing.ridge import RIDGE_KEY, with_ridge
from askfit.fit.proportions import search_proportions
from askfit.fit.result import FitResult, Note
from askfit.fit.selection import ErrorModelSelector, Fitter, Selection
from askfit.search.interface import Candidate, SearchConfig
from askfit.search.univariate.proposer import load_proposer
from askfit.search.univariate.searcher import UnivariateSearcher

# These are the texts of the notes on how a fit was made, by code.
NOTES = {
    "approximate": "No exact law was found, although the data have hardly any noise. This formula "
    "only approximates them, so do not use it beyond their range. More --effort may find the law.",
    "ridge": "No law was found that describes the data better than a linear model does. Its slopes "
    "are shrunk toward zero by ridge regression, but their intervals are those of least squares.",
    "start_replaced": "Your starting values led to a much worse fit, so other ones were used.",
    "start_kept": "This is the fit nearest your starting values. Other values give a better one.",
    "unconventional": "The constants are not in their usual order, such as top above bottom, "
    "because no fit with that order comes as close.",
    "e_fitted": "e was fitted, like any other name. For Euler's number, write exp(...).",
    "function_fitted": "{0} was fitted as a constant. For the function, write {0}(...).",
    "at_bound": "{0} is at its bound, and the data would take it further. Quote its interval, "
    "since a standard error does not allow for the bound.",
    "shifted": "Without a shift of the input, a constant would overflow or be too sensitive to "
    "fit. So {0}, and the constants are those of the formula as it is printed.",
}


@np.errstate(all="ignore")
def fit(data: Dataset, options: Options) -> FitResult:
    """Fit the user's formula if there is one, or else search for the shortest description."""
    data = options.applied_to(data)
    if options.formula:
        fitter = ParametricFitter(options.formula, options.known, options.effort, options.seed)
        result = fit_parametric(fitter, data, options)
    elif data.distinct == 1 or len(data) == 2:
        result = fit_without_search(data.with_errors(options.errors or data.noise.kind, data.y))
    else:
        result = _result_of_search(search(data, options), options)
    return with_notes(result.with_models(with_intervals), options)


def _result_of_search(selection: Selection[Sequence[Candidate]], options: Options) -> FitResult:
    """Choose the formula to report. Where no law was found, it is one that serves in its place."""
    ranked, data = selection.found, selection.data[selection.kept]
    is_approximate = data.noise.kind != "binomial" and only_approximates(ranked, data)
    if data.variables > 1 and data.noise.kind != "binomial":
        ranked = with_ridge(ranked, data)
        is_approximate &= ranked[0] is selection.found[0]
        ranked = shortest_approximations(ranked) if is_approximate else ranked
    result = build_result(ranked, data, options.banned)
    is_ridge = result.chosen.form == RIDGE_KEY
    notes = [_note("approximate")] * is_approximate + [_note("ridge")] * is_ridge
    law = None if result.chosen.is_separated else name_law(result.chosen)
    return replace(result, outliers=selection.data[~selection.kept], law=law, notes=tuple(notes))


def search(data: Dataset, options: Options) -> Selection[Sequence[Candidate]]:
    """Return the candidates, best first, with the error model and the rows that were selected.

    The search is run again whenever another error model, or excluding an outlier, shortens the
    description.
    """
    outlier_rule = ROBUST if options.robust else SINGLE_OUTLIER
    if data.noise.kind == "binomial":
        return search_proportions(data, partial(_searcher_for, options=options), outlier_rule)
    searcher = _searcher_for(data, options)
    selection = ErrorModelSelector(searcher, options.errors, outlier_rule)(data)
    if data.x_sigma is not None:
        pilot = rerank(selection.found.candidates, selection.data[selection.kept])[0]
        dof = len(data) - pilot.n_free
        data = with_x_errors(selection.data, *pilot.to_formula(data.X), dof, moves_rows=False)
        selection = ErrorModelSelector(_searcher_for(data, options), None, outlier_rule)(data)
    ranked = rerank(selection.found.candidates, selection.data[selection.kept])
    return selection._replace(found=ranked)


def _searcher_for(data: Dataset, options: Options) -> Fitter[Any]:
    """Return the search that suits the number of variables. Either one finds a `Ranking`."""
    config = SearchConfig(
        effort=options.effort,
        seed=options.seed,
        banned=options.banned,
        threads=options.threads,
        report_progress=options.report,
    )
    if data.variables > 1:
        # Importing this search would take a twentieth of a whole fit in one variable.
        from askfit.search.multivariate.searcher import MultivariateSearcher, columns_to_search

        columns = columns_to_search(data, options.seed)
        return MultivariateSearcher(config, data.ends, columns, bool(options.errors))
    proposer = options.proposer or load_proposer()
    return UnivariateSearcher(config, data.ends, proposer, options.sources)


def fit_parametric(fitter: ParametricFitter, data: Dataset, options: Options) -> FitResult:
    """Fit the user's formula. The result has no intervals yet.

    The error model is selected and a lone outlier is excluded, as in a search. If the user has
    stated the error model, every row is fitted under it.
    """
    errors, rule = options.error_model, outlier_rule_of(options)
    if data.x_sigma is None:
        best, kept = _select_and_fit(fitter, data, errors, rule)
    else:
        pilot, _ = _select_and_fit(fitter, replace(data, x_sigma=None), errors, None)
        data = replace(data, noise=pilot.data.noise) if pilot.data.original is None else data
        data = with_x_errors(data, pilot.template, pilot.values, pilot.dof, moves_rows=False)
        best, kept = _select_and_fit(fitter, data, None, rule)
        best = best.reweighed().within(fitter.bounds)
    outliers = data[~kept]
    if kept.all():  # Outliers are reported even if they are not excluded.
        # Any number of rows may be reported, but each must be as far out as a single outlier.
        reported = ROBUST._replace(nats=SINGLE_OUTLIER.nats)
        selector = ErrorModelSelector(fitter, outlier_rule=reported, is_parametric=True)
        rows = best.data
        if data.subjects is not None and rows.noise.kind == "equal":  # They seldom are, in truth.
            rows = rows.with_errors("combined", best.at(rows.X)[0], max(best.dof, 1))
        outliers = best.data[selector.far_rows(best, rows)]
    model = fitter.model(best)
    notes = [*map(_note, fitter.codes), *notes_on_constants(fitter, model)]
    return FitResult(best.data, model, (model,), notes=tuple(notes), outliers=outliers)


def outlier_rule_of(options: Options) -> OutlierRule | None:
    """Return the rule for excluding outliers from a parametric fit, or None to keep every row."""
    if options.robust:
        return ROBUST
    return None if options.is_stated or options.keeps_all_rows else SINGLE_OUTLIER


def _select_and_fit(
    fitter: ParametricFitter, data: Dataset, errors: str | None, rule: OutlierRule | None
) -> tuple[RefittedFormula, np.ndarray]:
    """Return the fit under the selected error model, and a mask, (rows,), of the rows it keeps."""
    first = None if (errors or data.noise.kind) in CURVE_DEPENDENT else fitter.search(data)
    if first and not rule and (errors or data.noise.has_sigmas):  # There is nothing to select.
        return first, np.ones(len(data), bool)
    first_codes = list(fitter.codes)  # Each later fit overwrites these codes of the fitter's notes.
    selection = ErrorModelSelector(fitter, errors, rule, is_parametric=True)(data, first)
    if first and selection.errors == data.noise.kind and selection.kept.all():
        fitter.codes = first_codes  # The first fit stands, and so do the notes on it.
        return first, selection.kept
    return selection.found.reweighed().within(fitter.bounds), selection.kept


def notes_on_constants(fitter: ParametricFitter, model: Model) -> list[Note]:
    """Return notes on names that may be mistakes, on constants at a bound, and on a shifted x."""
    names = fitter.formula.names
    notes = [_note("e_fitted")] if "e" in names else []
    notes += [_note("function_fitted", name) for name in sorted(set(names) & LIKELY_TYPOS)]
    for index, ends in model.bounds.items():
        if (constant := model.constants[index]).value in ends:
            notes.append(_note("at_bound", constant.name))
    origins = origins_in(model.template, fitter.formula.template, model.data.variables)
    pairs = zip(model.data.x_columns, origins, strict=True)
    if shifts := [f"{x.in_formula} was shifted by {by:.15g}" for x, by in pairs if by]:
        notes.append(_note("shifted", " and ".join(shifts)))
    return notes


def _note(code: str, subject: str = "") -> Note:
    return Note(code, NOTES[code].format(subject))


def with_notes(result: FitResult, options: Options, on_inputs: bool = True) -> FitResult:
    """Add the notes on the result's outliers, residuals, error model and, if asked, its inputs."""
    searched = not options.formula
    notes = [*result.notes, *notes_on_fit(result, searched)]
    if on_inputs and result.data.variables > 1:  # These come first, as they may explain the others.
        notes = [*notes_on_inputs(result.chosen, searched), *notes]
    return replace(result, notes=tuple(notes))
