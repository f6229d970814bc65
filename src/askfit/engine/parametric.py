"""A parametric fit from start to finish: the error model, the outliers, and the notes on both."""

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.polish import Polished
from askfit.engine.model import Model
from askfit.engine.options import Options
from askfit.engine.outliers import LONE, ROBUST, Strictness
from askfit.engine.own.fit import ParametricFitter
from askfit.engine.own.formula import SLIPS
from askfit.engine.own.origin import origins_in
from askfit.engine.result import FitResult, Note
from askfit.engine.selection import ErrorModelSelector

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


def strictness_of(options: Options) -> Strictness | None:
    """Return the rule for excluding outliers from a parametric fit, or None to keep every row."""
    if options.robust:
        return ROBUST
    return None if options.is_stated or options.keeps_all_rows else LONE


def _select(
    fitter: ParametricFitter, data: Dataset, options: Options
) -> tuple[Polished, np.ndarray]:
    """Return the fit under the selected error model, and a mask of the rows that it keeps."""
    errors, strictness = options.error_model, strictness_of(options)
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
