"""Ratios of polynomials, started from the linear problem P(x) - y*Q(x) = 0.

Random starts seldom put several poles in their places at once.
"""

import math
from itertools import product

import numpy as np

from askfit.engine.forms import Factor, Form, Term
from askfit.engine.points import Points

TOP_DEGREES, BOTTOM_DEGREES = range(7), range(2, 5)
KEPT = 4


@np.errstate(all="ignore")
def promising_ratios(points: Points, most_constants: int) -> list[Form]:
    """The few with the best Bayesian information criterion, with their values."""
    powers = np.vander(points.x, TOP_DEGREES.stop, increasing=True)
    y, weights = points.y, points.weights / points.weights.max()
    scored = []
    for top, bottom in product(TOP_DEGREES, BOTTOM_DEGREES):
        if (size := top + bottom + 1) > min(most_constants, len(points) - 3):
            continue
        above, below = powers[:, : top + 1], powers[:, : bottom + 1]
        system = np.column_stack([above, -y[:, None] * below]) * weights[:, None]
        solution = np.linalg.svd(system, full_matrices=False)[2][-1]
        p, q = solution[: top + 1], solution[top + 1 :]
        error = float(np.sum(((above @ p / (below @ q) - y) * points.weights) ** 2))
        if math.isfinite(error):
            score = len(y) * math.log(points.variance(error, size)) + 2 * size * math.log(len(y))
            factors = Factor("group", _polynomial(p)), Factor("group", _polynomial(q), -1)
            scored.append((score, (Term(factors, 1.0),)))
    return [form for _, form in sorted(scored, key=lambda pair: pair[0])[:KEPT]]


def _polynomial(weights: np.ndarray) -> Form:
    return tuple(Term((Factor("x", power=k),), w) for k, w in enumerate(weights.tolist()))
