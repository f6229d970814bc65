"""This module ranks several user-specified formulas, and optionally the search's result, by AICc.

Information criteria can be compared only on the same data. So one fit first selects the error model
and the outliers, and every formula is then fitted to the same rows under that error model. A
searched formula also pays the description length of its form, since it was picked from many.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.fit.fitting import outlier_rule_of
from askfit.fit.groups.result import GroupedResult, name_groups, without_groups
from askfit.fit.model import finite
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.result import FitResult, Note

SEARCH = "search"  # The search's result has this name in a ranking.
MAX_FORMULAS = 40

Result = FitResult | GroupedResult
Fit = Callable[[Dataset, Options], Result]  # It is `fit`, or `fit_groups`.


class RankedFit(NamedTuple):
    """This is one formula's entry in a ranking."""

    name: str  # a law's name, the formula as it was typed, or SEARCH
    result: Result
    nats: float  # half its AICc plus the description length of a searched form, less the best's
    weight: float  # The Akaike weights of a ranking sum to 1.

    def to_json(self) -> dict[str, Any]:
        """Return the entry as JSON values."""
        record = self.result.to_json()
        keys = "formula", "template", "template_text", "constants", "rss", "aicc"
        fit = {key: record.get(key) for key in keys}
        return {"name": self.name, **fit, "nats": finite(self.nats), "weight": self.weight}


def compare(
    fit: Fit, data: Dataset, options: Options, formulas: Sequence[UserFormula], with_search: bool
) -> list[RankedFit]:
    """Fit each formula with `fit`, and return them ranked with the best first.

    The search selects the error model and the outliers if it takes part. Otherwise the formula with
    the smallest median residual does. A formula that cannot be fitted is left out, and the best
    result gets a note on that.
    """
    if len(formulas) > MAX_FORMULAS:
        raise InputError(f"At most {MAX_FORMULAS} formulas can be compared.")
    options.known.check([*dict.fromkeys(name for formula in formulas for name in formula.names)])
    results: dict[str, Result] = {}
    parametric = replace(options, without=()) if with_search else options
    rows, reference = data, None
    if with_search:
        reference = results[SEARCH] = fit(data, replace(options, formula=None, known=Constraints()))
    elif outlier_rule_of(options):
        trial_fits, _ = _fit_each(fit, data, parametric, formulas)
        reference = min(trial_fits.values(), key=_median_residual)
    if reference:
        rows = data[~np.isin(data.lines, reference.set_aside)]
        parametric = replace(parametric, selected_errors=reference.data.noise.name)
    parametric = replace(parametric, robust=False, keeps_all_rows=True)
    fitted, notes = _fit_each(fit, rows, parametric, formulas)
    if reference and reference.set_aside:
        notes += [note for note in reference.notes if note.code == "set_aside"]
        fitted = {name: replace(fitted[name], outliers=reference.outliers) for name in fitted}
    results = fitted | results
    grouped = [result for result in results.values() if isinstance(result, GroupedResult)]
    if len({result.left_out for result in grouped}) > 1:
        return _compare_on_common_groups(grouped, fit, data, options, formulas, with_search)
    nats = {name: result.goodness.aicc / 2 + result.form_nats for name, result in results.items()}
    if (lowest := min(nats.values())) == math.inf:
        raise InputError(f"{len(rows)} points are too few to compare these formulas.")
    total = sum(math.exp(lowest - value) for value in nats.values())
    best, *others = (
        RankedFit(name, results[name], nats[name] - lowest, math.exp(lowest - nats[name]) / total)
        for name in sorted(nats, key=nats.__getitem__)
    )
    all_notes = tuple(dict.fromkeys([*notes, *best.result.notes]))
    return [best._replace(result=replace(best.result, notes=all_notes)), *others]


def _compare_on_common_groups(
    results: Sequence[GroupedResult],
    fit: Fit,
    data: Dataset,
    options: Options,
    formulas: Sequence[UserFormula],
    with_search: bool,
) -> list[RankedFit]:
    """Compare again without the groups that any formula left out, so that the rows are the same."""
    labels = tuple(dict.fromkeys(label for result in results for label in result.left_out))
    text = f"Not every formula can be fitted to {name_groups(labels)}, which the ranking omits."
    rest = without_groups(data, labels)
    if len(set(np.asarray(rest.groups))) < 2:
        raise InputError(f"{text} That leaves too few groups, so fit the formulas one at a time.")
    best, *others = compare(fit, rest, options, formulas, with_search)
    result = best.result
    assert isinstance(result, GroupedResult)
    notes, left_out = (Note("not_fitted", text), *result.notes), (*labels, *result.left_out)
    return [best._replace(result=replace(result, notes=notes, left_out=left_out)), *others]


def _fit_each(
    fit: Fit, data: Dataset, options: Options, formulas: Sequence[UserFormula]
) -> tuple[dict[str, Result], list[Note]]:
    """Return the results by the formulas' labels, and a note for each formula that failed."""
    results, notes = {}, []
    for formula in formulas:
        try:
            constraints = options.known.restricted_to(formula.names)
            results[formula.label] = fit(data, replace(options, formula=formula, known=constraints))
        except InputError as error:
            notes.append(Note("not_fitted", f"{formula.label} could not be fitted. {error}"))
    if not results:
        raise InputError(notes[0].text)
    return results, notes


def _median_residual(result: Result) -> float:
    """Return the median absolute residual. An excluded row counts as infinitely far off."""
    model = result.chosen if isinstance(result, FitResult) else result.joint
    excluded = np.full(len(result.set_aside), np.inf)
    return float(np.median(np.append(np.abs(model.measured_residuals), excluded)))
