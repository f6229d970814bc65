"""Selecting one error model for all the groups.

Searching for one form that suits every group.
"""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.expr.readable import readable
from askfit.fit.fitting import search
from askfit.fit.options import Options
from askfit.fit.outliers import OutlierRule
from askfit.fit.parametric.fitter import ParametricFitter
from askfit.fit.parametric.formula import UserFormula
from askfit.fit.parametric.naming import name_law
from askfit.fit.postprocessing.candidates import SHOWN_NATS, correlation_evidence, written
from askfit.fit.postprocessing.poles import has_unseen_pole
from askfit.fit.postprocessing.refit import RefittedFormula, with_free_exponents
from askfit.fit.selection import (
    ERROR_MODEL_PRIOR_NATS,
    ErrorModelSelector,
    could_be_counts,
    with_initial_weights,
)
from askfit.search.univariate.scoring import best_of_each_size

MAX_GROUPS = 30  # The largest groups decide.
EFFORT = 0.2


def select_common_errors(
    fitter: ParametricFitter, parts: Sequence[Dataset], strictness: OutlierRule | None
) -> str:
    """Return the error model under which the groups' descriptions are shortest in total.

    A group that cannot tell an error model from equal errors counts the same under both.
    """
    selector = ErrorModelSelector(fitter, None, strictness, is_parametric=True)
    savings: dict[str, float] = dict.fromkeys(["equal", "relative", "combined", "poisson"], 0.0)
    offered: Counter[str] = Counter()
    for part in sorted(parts, key=lambda part: -len(part))[:MAX_GROUPS]:
        with suppress(InputError):  # The group is reported when it is fitted.
            chosen = selector(part, fitter.search(part, EFFORT))
            others = [o for o in selector.other_errors(chosen) if (o.kept == chosen.kept).all()]
            nats = {
                one.errors: one.nats - ERROR_MODEL_PRIOR_NATS[one.errors]
                for one in [chosen, *others]
            }
            nats = {errors: value for errors, value in nats.items() if value < float("inf")}
            offered.update(nats.keys())
            for errors, value in nats.items():
                savings[errors] += nats.get("equal", value) - value
    # Each group fits the two parts of combined errors for itself, and pays for that.
    costs = ERROR_MODEL_PRIOR_NATS | {
        "combined": ERROR_MODEL_PRIOR_NATS["combined"] + offered["combined"]
    }
    if not all(map(could_be_counts, parts)) or 2 * offered["poisson"] <= offered["equal"]:
        del savings["poisson"]
    return max(savings, key=lambda errors: savings[errors] - costs[errors])


SEARCHED_GROUPS, MIN_POINTS = 4, 4  # the largest groups are searched
OFFERED = 6  # forms from each, besides the best of each size
CONSTANT_NATS = 1.5  # for each constant in each group, besides the usual BIC
MAX_SCORED_GROUPS = 30  # The forms are scored on the largest groups.
ROWS = 256  # of each group


class CommonForm(NamedTuple):
    """As a formula in c1, c2, ..., or in the constants of the law that it is."""

    formula: UserFormula
    like: RefittedFormula  # its fit to one of the groups
    errors: str
    outlier_lines: np.ndarray  # The searches excluded these.
    form_nats: float


def find_common_form(parts: Sequence[Dataset], options: Options) -> CommonForm:
    """Each group offers its best forms. The shortest description of all the groups wins."""
    largest = sorted(parts, key=lambda part: -part.distinct)[:SEARCHED_GROUPS]
    if not (largest := [part for part in largest if part.distinct >= MIN_POINTS]):
        raise InputError(f"A search needs a group with {MIN_POINTS} different x. Give a formula.")
    found = [search(part, options) for part in largest]
    errors = Counter(weighed.errors for weighed in found).most_common(1)[0][0]
    outliers = np.concatenate([weighed.data.lines[~weighed.kept] for weighed in found])
    # A group with far fewer rows than the others must not hold the form down to its few constants.
    parts = sorted(parts, key=lambda part: -len(part))[:MAX_SCORED_GROUPS]
    parts = [part for part in parts if len(part) >= max(MIN_POINTS, len(parts[0]) / 3)]
    parts = [part[~np.isin(part.lines, outliers)].thinned(ROWS) for part in parts]
    parts = [with_initial_weights(part, errors) for part in parts]
    offers = {}
    for ranked, _, data, kept, *_ in found:
        for one in [*ranked[:OFFERED], *best_of_each_size(ranked)[:OFFERED]]:
            with suppress(ArithmeticError, ValueError):  # a constant overflows in the user's units
                if one.key not in offers:
                    template, values = written(one, data.X, patience=5)
                    like = RefittedFormula.of(readable(template), values, data[kept])
                    offers[one.key] = like, one.form_nats
    # The forms get credit for correlated errors only if the groups' own best fits show those.
    evidence = [correlation_evidence(one.found[0].at, one.data[one.kept]) for one in found]
    drifts = not options.is_stated and np.median(evidence) > SHOWN_NATS
    priced = [
        (nats + _nats_of_groups(like, parts, options.seed, bool(drifts)), like, nats)
        for like, nats in offers.values()
        if not any(node.op in options.banned for node in like.template.walk())
        and not has_unseen_pole(ParametricFitter(_numbered(like)).model(like).tree, like.data)
    ]
    _, like, form_nats = min(priced, key=lambda offer: offer[0])
    if like.rss > 1e4 * like.data.noise.perfect_rss:  # Its exponents may be rounded ones.
        like = with_free_exponents(like, first_powers=False)[0]
    formula = _numbered(like)
    if law := name_law(ParametricFitter(formula).model(like)):
        formula = UserFormula(law.model.template, tuple(law.model.names), law.name)
        like = RefittedFormula.of(formula.template, law.model.values, like.data)
    return CommonForm(formula, like, errors, outliers, form_nats)


def _numbered(fit: RefittedFormula) -> UserFormula:
    return UserFormula(fit.template, tuple(f"c{i + 1}" for i in range(len(fit.values))), "search")


def _nats_of_groups(
    like: RefittedFormula, parts: Sequence[Dataset], seed: int, drifts: bool
) -> float:
    fitter, nats = ParametricFitter(_numbered(like), seed=seed), 0.0
    for part in parts:
        if not (fit := fitter.refit(replace(like, data=part), part)):
            return math.inf
        nats += part.noise.nats(fit.rss, part.noise.variance(fit.rss, len(fit.used)))
        nats -= max(correlation_evidence(fit.at, part), 0) if drifts else 0
        nats += len(fit.used) * (math.log(len(part)) / 2 + CONSTANT_NATS)
    return nats
