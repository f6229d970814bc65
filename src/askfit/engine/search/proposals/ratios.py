"""Ratios of polynomials, started from the linear problem P(x) - y*Q(x) = 0.

Random starts seldom put several poles in their places at once.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.forms.form import Factor, Form, Term, form_key, form_values, normal_form
from askfit.engine.search.proposals.source import Proposal

TOP_DEGREES, BOTTOM_DEGREES = range(7), range(2, 5)
RATIOS_PROPOSED = 4


def promising_ratios(data: Dataset) -> Iterator[Proposal]:
    """The best few, with their starts. A constant costs twice what it does in the usual BIC."""
    powers = np.vander(data.x, TOP_DEGREES.stop, increasing=True)
    y, weights = data.y, data.noise.weights / data.noise.weights.max()
    scored = []
    for top, bottom in product(TOP_DEGREES, BOTTOM_DEGREES):
        if (size := top + bottom + 1) > min(data.distinct, len(data) - 3):
            continue
        above, below = powers[:, : top + 1], powers[:, : bottom + 1]
        system = np.column_stack([above, -y[:, None] * below]) * weights[:, None]
        if not np.isfinite(system).all():
            continue
        solution = np.linalg.svd(system, full_matrices=False)[2][-1]
        p, q = solution[: top + 1], solution[top + 1 :]
        rss = float(np.sum(((above @ p / (below @ q) - y) * data.noise.weights) ** 2))
        if math.isfinite(rss):
            score = len(y) * math.log(data.noise.variance(rss, size)) + 2 * size * math.log(len(y))
            scored.append((score, p, q))
    for _, p, q in sorted(scored, key=lambda ratio: ratio[0])[:RATIOS_PROPOSED]:
        factors = Factor("group", _polynomial(p)), Factor("group", _polynomial(q), -1)
        form = normal_form((Term(factors, 1.0),))
        yield Proposal(form_key(form), start=form_values(form))


def _polynomial(weights: np.ndarray) -> Form:
    return tuple(Term((Factor("x", power=k),), w) for k, w in enumerate(weights.tolist()))
