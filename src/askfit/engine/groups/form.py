"""Searching for one form that suits every group."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.candidates import written
from askfit.engine.finish.correlated import SHOWN_NATS, correlation_evidence
from askfit.engine.finish.exponents import with_free_exponents
from askfit.engine.finish.poles import has_unseen_pole
from askfit.engine.finish.polish import Polished
from askfit.engine.fitting import search
from askfit.engine.options import Options
from askfit.engine.own.fit import ParametricFitter
from askfit.engine.own.formula import OwnFormula
from askfit.engine.own.naming import name_law
from askfit.engine.search.scoring import best_of_each_size
from askfit.engine.selection import with_initial_weights
from askfit.errors import InputError
from askfit.expr.readable import readable

SEARCHED_GROUPS, FEWEST_POINTS = 4, 4  # the largest groups are searched
OFFERED = 6  # forms from each, besides the best of each size
CONSTANT_NATS = 1.5  # for each constant in each group, besides the usual BIC
MAX_SCORED_GROUPS = 30  # The forms are scored on the largest groups.
ROWS = 256  # of each group


class CommonForm(NamedTuple):
    """As a formula in c1, c2, ..., or in the constants of the law that it is."""

    formula: OwnFormula
    like: Polished  # its fit to one of the groups
    errors: str
    outlier_lines: np.ndarray  # The searches excluded these.
    form_nats: float


def find_common_form(parts: Sequence[Dataset], options: Options) -> CommonForm:
    """Each group offers its best forms. The shortest description of all the groups wins."""
    largest = sorted(parts, key=lambda part: -part.distinct)[:SEARCHED_GROUPS]
    if not (largest := [part for part in largest if part.distinct >= FEWEST_POINTS]):
        raise InputError(
            f"A search needs a group with {FEWEST_POINTS} different x. Give a formula."
        )
    found = [search(part, options) for part in largest]
    errors = Counter(weighed.errors for weighed in found).most_common(1)[0][0]
    outliers = np.concatenate([weighed.data.lines[~weighed.kept] for weighed in found])
    # A group with far fewer rows than the others must not hold the form down to its few constants.
    parts = sorted(parts, key=lambda part: -len(part))[:MAX_SCORED_GROUPS]
    parts = [part for part in parts if len(part) >= max(FEWEST_POINTS, len(parts[0]) / 3)]
    parts = [part[~np.isin(part.lines, outliers)].thinned(ROWS) for part in parts]
    parts = [with_initial_weights(part, errors) for part in parts]
    offers = {}
    for ranked, _, data, kept, *_ in found:
        for one in [*ranked[:OFFERED], *best_of_each_size(ranked)[:OFFERED]]:
            with suppress(ArithmeticError, ValueError):  # a constant overflows in the user's units
                if one.key not in offers:
                    template, values = written(one, data.X, patience=5)
                    like = Polished.of(readable(template), values, data[kept])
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
        formula = OwnFormula(law.model.template, tuple(law.model.names), law.name)
        like = Polished.of(formula.template, law.model.values, like.data)
    return CommonForm(formula, like, errors, outliers, form_nats)


def _numbered(fit: Polished) -> OwnFormula:
    return OwnFormula(fit.template, tuple(f"c{i + 1}" for i in range(len(fit.values))), "search")


def _nats_of_groups(like: Polished, parts: Sequence[Dataset], seed: int, drifts: bool) -> float:
    fitter, nats = ParametricFitter(_numbered(like), seed=seed), 0.0
    for part in parts:
        if not (fit := fitter.refit(replace(like, data=part), part)):
            return math.inf
        nats += part.noise.nats(fit.rss, part.noise.variance(fit.rss, len(fit.used)))
        nats -= max(correlation_evidence(fit.at, part), 0) if drifts else 0
        nats += len(fit.used) * (math.log(len(part)) / 2 + CONSTANT_NATS)
    return nats
