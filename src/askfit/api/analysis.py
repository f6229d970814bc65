"""This module runs the whole analysis of one table, for `SymbolicRegressor` and for `askfit fit`.

`analyse` turns the user's `Settings` into the right kind of fit: of one formula, of several to be
compared, of peaks or by a search, and to all rows or to each group. It imports no scikit-learn, so
that the command line starts quickly.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from askfit.api.fitted import Fit
from askfit.api.inputs import as_strings, read_formulas
from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.fit.comparing import RankedFit, Result, compare
from askfit.fit.fitting import fit
from askfit.fit.groups.fitting import fit_groups
from askfit.fit.groups.result import GroupedResult
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.parametric.peak_search import choose_peaks
from askfit.fit.parametric.peaks import Peaks, check_peaks
from askfit.fit.result import FitResult, Note
from askfit.fit.selection import check_errors, with_initial_weights
from askfit.search.univariate.proposer import load_proposer

PROBABILITY_LAWS = ("log-logistic", "logit", "probit")
PLATEAUS = ("top", "bottom", "L")  # In a law for proportions, these constants lie from 0 to 1.

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Settings:
    """These are the arguments of `SymbolicRegressor`, which describes them."""

    formula: Names = None
    start: Mapping[str, float] | None = None
    effort: float = 1.0
    model: str | Path | None = None
    random_state: int | None = 0
    errors: str | None = None
    robust: bool = False
    law: Names = None
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None
    fix: Mapping[str, float] | None = None
    without: Names = None
    derive: Names = None
    absolute_sigma: bool = False
    shared: Names = None
    search: bool = False
    peaks: int | None = None
    shape: str | None = None
    baseline: str | None = None
    n_jobs: int | None = None

    def options(self) -> Options:
        """Return the options of a fit, without a formula."""
        given = {"start": self.start, "fixed": self.fix, "bounds": self.bounds}
        constraints: dict[str, Any] = {k: value for k, value in given.items() if value is not None}
        return Options(
            known=Constraints(**constraints),
            effort=self.effort,
            seed=self.random_state or 0,
            jobs=1 if self.n_jobs is None else self.n_jobs,
            errors=self.errors,
            absolute_sigma=self.absolute_sigma,
            robust=self.robust,
            without=_split_names(self.without),
        )


def analyse(
    data: Dataset,
    settings: Settings,
    other_columns: Sequence[str] = (),
    report: Callable[[float], None] = lambda fraction: None,
    averages_bands: bool = True,
) -> tuple[Fit, InputError | None]:
    """Fit the table. Also return the error, if a derived quantity does not suit the best formula.

    The user could not know which formula would win, so that error should not cost them the fit.
    `other_columns` names the columns of their file that are not fitted, and `report` receives a
    search's progress. Without `averages_bands`, the bands are those of the chosen formula alone.
    """
    options, shared = replace(settings.options(), report=report), _split_names(settings.shared)
    if shared and data.groups is None:
        raise InputError("--shared ties constants across groups, so it needs --by, or groups.")
    formulas = read_formulas(as_strings(settings.formula), as_strings(settings.law), data)
    is_probability = formulas and all(formula.label in PROBABILITY_LAWS for formula in formulas)
    if is_probability and data.y.max(initial=0) > 2:
        raise InputError(
            f"The law {formulas[0].label} runs from 0 to 1, but y reaches {data.y.max():g}. If y "
            "counts successes, give their trials with --trials. Otherwise try the law 4pl."
        )
    peaks = None
    if settings.peaks is not None or settings.shape or settings.baseline:
        peaks, formula = _peak_model(data, settings)
        formulas = [formula]
        options = _with_default_bounds(options, peaks.bounds(data), formulas)
    elif data.noise.kind == "binomial" and not settings.formula:
        options = _with_default_bounds(options, dict.fromkeys(PLATEAUS, (0, 1)), formulas)
    if settings.model and (settings.search or not formulas):
        options = replace(options, proposer=load_proposer(Path(settings.model)))

    fit_one: Any = fit if data.groups is None else partial(fit_groups, shared=shared)
    ranking: list[RankedFit] = []
    if len(formulas) > 1 or (formulas and settings.search):
        ranking = compare(fit_one, data, options, formulas, settings.search)
        result = ranking[0].result
    else:
        result = fit_one(data, replace(options, formula=formulas[0] if formulas else None))
    if peaks and ranking and ranking[0].name != peaks.title:
        peaks = None

    areas, derive_error = peaks.areas if peaks else [], None
    try:
        result = result.deriving([*areas, *as_strings(settings.derive)])
    except InputError as error:
        if formulas and not ranking:
            raise
        result, derive_error = result.deriving(areas), error
    typed = [formula for formula in formulas if formula.label in as_strings(settings.formula)]
    notes = [*_on_name_clashes(typed, [data.y_column.name, *other_columns]), *result.notes]
    notes += [*_on_subjects(data, ranking), *(_on_peaks(peaks, settings, result) if peaks else ())]
    result = replace(result, notes=tuple(notes))
    if isinstance(result, FitResult) and not averages_bands:
        result = replace(result, members=tuple)
    record = result.to_json() | {"ranking": [entry.to_json() for entry in ranking]}
    record["peaks"] = peaks and peaks.to_json()
    if isinstance(result, GroupedResult):
        fitted = Fit(record, {group.name: group.curve for group in result.groups}, data)
    else:
        fitted = Fit(record, {"": result.curve}, data)
    _refuse_impossible_rows(fitted, data)
    return fitted, derive_error


@np.errstate(all="ignore")
def _refuse_impossible_rows(fit: Fit, data: Dataset) -> None:
    """Raise InputError if the formula makes the y that was measured at an x of zero impossible."""
    errors, curve = fit.record["errors"], np.full(len(data), np.nan)
    for label in fit.curves if errors in ("binomial", "lognormal") else ():
        rows = data.in_group(label) if label else slice(None)
        curve[rows] = fit.curves[label](data.X[rows])
    is_certain = (curve == 0) | ((curve == 1) & (errors == "binomial"))
    rows = is_certain & (data.y != curve) & (data.X == 0).any(axis=1)
    if rows.any():
        row = int(rows.argmax())
        raise InputError(
            f"On {data.line_word} {data.lines[row]}, y is {data.y[row]:.3g} where the formula can "
            f"only be {curve[row]:g}, which {errors} errors rule out. Give the formula a constant "
            "for such a background, as the law 4pl has, or leave out x = 0 with --where."
        )


def _split_names(names: Names) -> list[str]:
    return re.findall(r"[^\s,;]+", " ".join(as_strings(names)))


def _peak_model(data: Dataset, settings: Settings) -> tuple[Peaks, UserFormula]:
    """Check the settings of a spectrum, and choose those that the user left open."""
    if settings.peaks is None:
        raise InputError("A shape and a baseline belong to peaks, so give the number of peaks.")
    if settings.formula or settings.law:
        raise InputError("Give either peaks, or a formula or a law.")
    spectrum = data
    if data.groups is not None and len(data):  # The group with the most rows decides.
        labels, counts = np.unique(data.groups, return_counts=True)
        spectrum = data[data.in_group(labels[counts.argmax()])]
    shape, baseline = (name and str(name).lower() for name in (settings.shape, settings.baseline))
    check_peaks(spectrum, settings.peaks, shape, baseline)
    check_errors(data, settings.errors)
    spectrum = with_initial_weights(spectrum, settings.errors or data.noise.kind)
    return choose_peaks(spectrum, data, settings.peaks, shape, baseline)


def _with_default_bounds(
    options: Options, bounds: Mapping[str, Any], formulas: Sequence[UserFormula]
) -> Options:
    """Add these bounds on any constant of the formulas that the user has not bounded or fixed."""
    known, names = options.known, [name for formula in formulas for name in formula.names]
    if not names:
        return options
    known.check([*dict.fromkeys(names)])
    bounds = {name: bounds[name] for name in bounds if name in names and name not in known.fixed}
    return replace(options, known=replace(known, bounds={**bounds, **known.bounds}))


def _on_name_clashes(formulas: Sequence[UserFormula], columns: Sequence[str]) -> Iterator[Note]:
    """Yield a note for each constant that has a column's name, and may be meant as an input."""
    names_without_units = {re.sub(r"\s*[(\[].*", "", column).casefold() for column in columns}
    for name in dict.fromkeys(name for formula in formulas for name in formula.names):
        if name.casefold() in names_without_units:
            text = f"{name} is also a column, but it was fitted as one constant for all the rows."
            yield Note("column_fitted", f"{text} To make it an input, add --x.")


def _on_subjects(data: Dataset, ranking: Sequence[RankedFit]) -> Iterator[Note]:
    """Yield notes on how the subjects were counted."""
    if data.subjects is None:
        return
    pairs = set() if data.groups is None else {*zip(data.groups, data.subjects, strict=True)}
    if len(pairs) > len(set(data.subjects)):
        text = "Some subjects appear in several groups, and each was counted once."
        yield Note("subjects", f"{text} If they are different subjects, label them differently.")
    if ranking:
        text = "The AICc counts rows and not subjects, so the ranking may favour extra constants."
        yield Note("ranked_rows", text)


def _on_peaks(peaks: Peaks, settings: Settings, result: Result) -> Iterator[Note]:
    """Yield notes on what was chosen for the user, and on peaks that the data do not need."""
    if chosen := [name for name in ("shape", "baseline") if not getattr(settings, name)]:
        text = f"The {' and the '.join(chosen)} came from the data, but the intervals take"
        yield Note("peaks", f"{text} the model as given: {peaks.title}.")
    constants = (result.chosen if isinstance(result, FitResult) else result.joint).constants
    heights = [c for c in constants if c.name.startswith("height") and not c.fixed]
    if names := [c.name for c in heights if not (c.low > 0 or c.high < 0)]:
        text = f"The data do not tell {', '.join(names)} from zero, so they may have fewer peaks."
        yield Note("spare_peaks", text)
    elif peaks.has_spare:
        yield Note("spare_peaks", "One peak only fits the noise, so the data may have fewer peaks.")
