"""Several formulas of the user's, and perhaps the search, ranked on one scale."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.fit.fitting import outlier_rule_of
from askfit.fit.groups.result import GroupedResult, without_groups
from askfit.fit.model import Model, finite
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.result import FitResult, Note

Result = FitResult | GroupedResult
Fit = Callable[[Dataset, Options], Result]
SEARCH = "search"
MAX_FORMULAS = 40


class RankedFit(NamedTuple):
    """A formula's place in a ranking."""

    name: str  # a law's, the text as typed, or SEARCH
    result: Result
    nats: float  # half its AICc, with what it cost to find its form, above the best's
    weight: float  # Akaike's: its share of the support

    @property
    def model(self) -> Model:
        """With the formula's own variables."""
        result = self.result
        return result.chosen if isinstance(result, FitResult) else result.groups[0].model

    def to_json(self) -> dict[str, Any]:
        """Plain values."""
        record = self.result.to_json()
        own = {key: record.get(key) for key in ("formula", "template", "constants", "rss", "aicc")}
        return {"name": self.name, **own, "nats": finite(self.nats), "weight": self.weight}


def compare(
    fit: Fit, data: Dataset, options: Options, formulas: Sequence[UserFormula], with_search: bool
) -> list[RankedFit]:
    """The best first. All are fitted to the same rows, under the same kind of noise.

    The search selects those if it takes part, and otherwise the formula that fits closest does.
    A formula that cannot be fitted is left out, with a note on the best.
    """
    if len(formulas) > MAX_FORMULAS:
        raise InputError(f"At most {MAX_FORMULAS} formulas can be compared.")
    options.known.check([*dict.fromkeys(name for formula in formulas for name in formula.names)])
    results: dict[str, Result] = {}
    everything = data
    own, first = replace(options, without=() if with_search else options.without), None
    if with_search:
        first = results[SEARCH] = fit(data, replace(options, formula=None, known=Constraints()))
    elif outlier_rule_of(options):
        first = min(_fit_each(fit, data, own, formulas)[0].values(), key=_usual_miss)
    if first:
        data = data[~np.isin(data.lines, first.set_aside)]
        own = replace(own, selected_errors=first.data.noise.kind)
    fitted, notes = _fit_each(fit, data, replace(own, robust=False, keeps_all_rows=True), formulas)
    if first and first.set_aside:
        notes += [note for note in first.notes if note.code == "set_aside"]
        fitted = {name: replace(result, outliers=first.outliers) for name, result in fitted.items()}
    results = fitted | results
    grouped = [result for result in results.values() if isinstance(result, GroupedResult)]
    if len({result.left_out for result in grouped}) > 1:
        return _on_common_groups(grouped, fit, everything, options, formulas, with_search)
    nats = {name: result.goodness.aicc / 2 + result.form_nats for name, result in results.items()}
    if (least := min(nats.values())) == math.inf:
        raise InputError(f"{len(data)} points are too few to compare these formulas.")
    total = sum(math.exp(least - value) for value in nats.values())
    ranked = [
        RankedFit(name, results[name], nats[name] - least, math.exp(least - nats[name]) / total)
        for name in sorted(nats, key=nats.__getitem__)
    ]
    best = ranked[0].result
    all_notes = tuple(dict.fromkeys([*notes, *best.notes]))
    return [ranked[0]._replace(result=replace(best, notes=all_notes)), *ranked[1:]]


def _on_common_groups(
    results: Sequence[GroupedResult],
    fit: Fit,
    data: Dataset,
    options: Options,
    formulas: Sequence[UserFormula],
    with_search: bool,
) -> list[RankedFit]:
    """Compare again without the groups that any formula left out, so that the rows are the same."""
    labels = tuple(dict.fromkeys(label for result in results for label in result.left_out))
    text = f"Left out {', '.join(labels)}, to which not all of the formulas can be fitted."
    if len(set(np.asarray((rest := without_groups(data, labels)).groups))) < 2:
        raise InputError(f"{text} That leaves too few groups, so fit the formulas one at a time.")
    best, *others = compare(fit, rest, options, formulas, with_search)
    result = best.result
    assert isinstance(result, GroupedResult)
    notes, left_out = (Note("not_fitted", text), *result.notes), (*labels, *result.left_out)
    return [best._replace(result=replace(result, notes=notes, left_out=left_out)), *others]


def _fit_each(
    fit: Fit, data: Dataset, options: Options, formulas: Sequence[UserFormula]
) -> tuple[dict[str, Result], list[Note]]:
    results, notes = {}, []
    for formula in formulas:
        try:
            known = options.known.about(formula.names)
            results[formula.label] = fit(data, replace(options, formula=formula, known=known))
        except InputError as error:
            notes.append(Note("not_fitted", f"{formula.label} could not be fitted. {error}"))
    if not results:
        raise InputError(notes[0].text)
    return results, notes


def _usual_miss(result: Result) -> float:
    model = result.chosen if isinstance(result, FitResult) else result.joint
    wild = np.full(len(result.set_aside), np.inf)
    return float(np.median(np.append(np.abs(model.residuals), wild)))
