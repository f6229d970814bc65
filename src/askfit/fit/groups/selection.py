"""The choices that all the groups of a table must share: one error model, and one form.

Both are made by the total description length of the groups, each with its own constants.
`select_common_errors` chooses the error model for a given formula. If there is no formula,
`find_common_form` searches the largest groups, and tries their best forms on the others.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.error_models import ERROR_MODELS
from askfit.errors import InputError
from askfit.expr.readable import readable
from askfit.fit.fitting import search
from askfit.fit.options import Options
from askfit.fit.outliers import OutlierRule
from askfit.fit.parametric.fitter import ParametricFitter
from askfit.fit.parametric.formula import UserFormula
from askfit.fit.parametric.naming import name_law
from askfit.fit.postprocessing.candidates import CORRELATION_NATS, correlation_evidence
from askfit.fit.postprocessing.poles import has_unseen_pole
from askfit.fit.postprocessing.refit import RefittedFormula, with_free_exponents
from askfit.fit.selection import (
    ERROR_MODEL_PRIOR_NATS,
    ErrorModelSelector,
    Selection,
    could_be_counts,
    with_initial_weights,
)
from askfit.search.interface import Candidate, best_of_each_size

MAX_SCORED_GROUPS = 30  # Either choice is scored on this many of the largest groups.
SELECTION_EFFORT = 0.2  # A group's fit gets this fraction of the effort while errors are selected.
SEARCHED_GROUPS = 4  # A formula is searched for in at most this many groups.
MIN_POINTS = 4  # A group needs this many distinct x to be searched.
FORMS_PER_GROUP = 6  # A search offers this many best forms, and the best of this many sizes.
SCORED_ROWS = 256  # A form is scored on at most this many rows of each group.
CONSTANT_NATS = 1.5  # Each constant of each group costs this, besides what the BIC charges.


class CommonForm(NamedTuple):
    """The form that suits all the groups, and what was learned while searching for it."""

    formula: UserFormula  # Its constants are c1, c2, ..., or those of the named law that it is.
    like: RefittedFormula  # This is its fit to one group, which guides the fits to the others.
    errors: str  # Most of the searched groups selected this error model.
    outlier_lines: np.ndarray  # The searches excluded the rows with these line numbers.
    form_nats: float  # This much of the description length states the form.


def select_common_errors(
    fitter: ParametricFitter, parts: Sequence[Dataset], outlier_rule: OutlierRule | None
) -> str:
    """Return the error model under which the groups' descriptions are shortest in total.

    `parts` has a table for each group. A group that cannot tell an error model from equal errors
    counts the same under both.
    """
    selector = ErrorModelSelector(fitter, None, outlier_rule, is_parametric=True)
    savings: dict[str, float] = dict.fromkeys(ERROR_MODELS, 0.0)
    n_groups: Counter[str] = Counter()  # It counts the groups that each error model could fit.
    for part in _largest(parts):
        with suppress(InputError):  # A group that cannot be fitted is reported later.
            chosen = selector(part, fitter.search(part, SELECTION_EFFORT))
            others = [o for o in selector.other_errors(chosen) if (o.kept == chosen.kept).all()]
            # An error model's prior is paid once for all the groups, below.
            raw = {s.errors: s.nats - ERROR_MODEL_PRIOR_NATS[s.errors] for s in [chosen, *others]}
            lengths = {errors: length for errors, length in raw.items() if length < math.inf}
            n_groups.update(lengths.keys())
            for errors, length in lengths.items():
                savings[errors] += lengths.get("equal", length) - length
    costs = dict(ERROR_MODEL_PRIOR_NATS)
    # Each group fits its own ratio of constant to relative noise, and is charged one nat for it.
    costs["combined"] += n_groups["combined"]
    # Poisson errors need counts in every group, and must fit more than half of the groups.
    if not all(map(could_be_counts, parts)) or 2 * n_groups["poisson"] <= n_groups["equal"]:
        del savings["poisson"]
    if min(part.y.min() for part in parts) <= 0:
        del savings["lognormal"]
    return max(savings, key=lambda errors: savings[errors] - costs[errors])


def find_common_form(parts: Sequence[Dataset], options: Options) -> CommonForm:
    """Return the form that describes all the groups most briefly. `parts` has a table for each."""
    searched = sorted(parts, key=lambda part: -part.distinct)[:SEARCHED_GROUPS]
    if not (searched := [part for part in searched if part.distinct >= MIN_POINTS]):
        raise InputError(f"A search needs a group with {MIN_POINTS} different x. Give a formula.")
    selections = [search(part, options) for part in searched]
    errors = Counter(selection.data.noise.name for selection in selections).most_common(1)[0][0]
    if errors == "lognormal" and min(part.y.min() for part in parts) <= 0:
        errors = "combined"
    outliers = np.concatenate([s.data.lines[~s.kept] for s in selections])
    # A group with far fewer rows than the others must not hold the form down to its few constants.
    parts = _largest(parts)
    parts = [part for part in parts if len(part) >= max(MIN_POINTS, len(parts[0]) / 3)]
    parts = [part[~np.isin(part.lines, outliers)].thinned(SCORED_ROWS) for part in parts]
    parts = [with_initial_weights(part, errors) for part in parts]
    # The forms get credit for correlated errors only if the groups' own best fits show those.
    evidence = [correlation_evidence(s.found[0].at, s.data[s.kept]) for s in selections]
    is_correlated = not options.is_stated and bool(np.median(evidence) > CORRELATION_NATS)
    scored = [
        (structure + _length_of_groups(fit, parts, options.seed, is_correlated), fit, structure)
        for fit, structure in _best_forms(selections)
        if not any(node.op in options.banned for node in fit.template.walk())
        and not has_unseen_pole(ParametricFitter(_as_formula(fit)).model(fit).tree, fit.data)
    ]
    _, best, structure = min(scored, key=lambda entry: entry[0])
    if not best.is_exact:  # Its fixed exponents may only be rounded ones.
        best, _ = with_free_exponents(best, first_powers=False)
    formula = _as_formula(best)
    if law := name_law(ParametricFitter(formula).model(best)):
        formula = UserFormula(law.model.template, tuple(law.model.names), law.name)
        best = RefittedFormula.of(formula.template, law.model.values, best.data)
    return CommonForm(formula, best, errors, outliers, structure)


def _largest(parts: Sequence[Dataset]) -> list[Dataset]:
    return sorted(parts, key=lambda part: -len(part))[:MAX_SCORED_GROUPS]


def _best_forms(
    selections: Sequence[Selection[Sequence[Candidate]]],
) -> Iterator[tuple[RefittedFormula, float]]:
    """Yield each search's best forms once, refitted to its group, with their structure's nats."""
    seen = set()
    for selection in selections:
        ranked, data = selection.found, selection.data
        for candidate in [*ranked[:FORMS_PER_GROUP], *best_of_each_size(ranked)[:FORMS_PER_GROUP]]:
            if candidate.key in seen:
                continue
            with suppress(ArithmeticError, ValueError):  # A constant overflows in the user's units.
                template, values = candidate.to_formula(data.X, patience=5)
                fit = RefittedFormula.of(readable(template), values, data[selection.kept])
                seen.add(candidate.key)
                yield fit, candidate.structure_length


def _as_formula(fit: RefittedFormula) -> UserFormula:
    return UserFormula(fit.template, tuple(f"c{i + 1}" for i in range(len(fit.values))), "search")


def _length_of_groups(
    reference: RefittedFormula, parts: Sequence[Dataset], seed: int, is_correlated: bool
) -> float:
    """Refit a form to each group, and return the nats of all their constants and residuals."""
    fitter, length = ParametricFitter(_as_formula(reference), seed=seed), 0.0
    for part in parts:
        if not (fit := fitter.refit(replace(reference, data=part), part)):
            return math.inf
        if part.noise.kind in ("binomial", "lognormal") or part.x_sigma is not None:
            fit = fit.reweighed()
            part = fit.data
            length += part.noise.likelihood_correction(fit.at(part.X)[0])
        length += part.noise.nats(fit.rss, part.noise.variance(fit.rss, len(fit.used)))
        if is_correlated:
            length -= max(correlation_evidence(fit.at, part), 0)
        length += len(fit.used) * (math.log(len(part)) / 2 + CONSTANT_NATS)
    return length
