"""Whether errors are proportional to y, as they often are when y spans decades.

Equal weights would then spend constants on the noise of the few largest points.
"""

import math

import numpy as np

from askfit.engine.frame import Candidate, Frame
from askfit.engine.points import ROUNDING, Points
from askfit.engine.search import Search

LEAST_SPAN, FEWEST_POINTS = 5, 6  # the largest y over the smallest; rows
REFITTED = 60
# Equal errors are the default by this much at the least span. Few instruments keep them over
# decades, so the margin shrinks by the log of any wider span.
EVIDENCE_NATS = 5.0


def has_proportional_errors(points: Points, ranked: list[Candidate]) -> bool:
    """`ranked` is from a search with equal weights."""
    sizes, best = points.y * np.sign(points.y[0]), ranked[0]
    if points.sigma is not None or len(points) < FEWEST_POINTS or best.is_perfect:
        return False
    if not 0 < LEAST_SPAN * sizes.min() < sizes.max():
        return False
    seen = points.thinned(len(best.frame.points)).proportional()
    search = Search(frame := Frame(seen, best.frame.origin, best.frame.proposer), 0)
    alike = [candidate for candidate in ranked if candidate.frame is best.frame]
    search.adopt(alike[:REFITTED] + sorted(alike, key=lambda c: c.nats + 10 * c.free)[:REFITTED])
    if search.best is None:
        return False
    margin = max(EVIDENCE_NATS - math.log(sizes.max() / sizes.min() / LEAST_SPAN), 0)
    # Weighted residuals are in units of their sigmas, which must be paid for.
    return search.best.nats - np.log(frame.points.weights).sum() + margin < best.nats


def with_proportional_sigmas(points: Points, fitted: np.ndarray, free: int) -> tuple[Points, float]:
    """The sigmas are a share of the fitted y. By the measured y, low readings would weigh more."""
    sizes = np.maximum(np.abs(fitted), np.abs(points.y) / 4)
    variance = np.sum(((points.y - fitted) / sizes) ** 2) / max(len(points) - free, 1)
    share = max(math.sqrt(variance), ROUNDING)
    return Points(points.x, points.y, share * sizes), share
