"""Whether errors are proportional to y, as they often are when y spans decades.

Equal weights would then spend constants on the noise of the few largest points.
"""

import math

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.noise import ROUNDING
from askfit.engine.search.loop import Search
from askfit.engine.search.proposals.proposer import Proposer
from askfit.engine.search.scoring import Candidate, Scorer

LEAST_SPAN = 5  # the largest y over the smallest
FEWEST_ROWS = 6
SHORT_NATS = 10  # added for each constant, to rank the short candidates first
LEAST_SIZE = 0.25  # of the measured y, for a row where the fit nearly vanishes
CANDIDATES_REFITTED = 60  # of the best candidates, and as many of the best short ones
# Equal errors are the default by this much at the least span. Few instruments keep them over
# decades, so the margin shrinks by the log of any wider span.
EVIDENCE_NATS = 5.0


def fits_relative_noise_better(data: Dataset, ranked: list[Candidate], proposer: Proposer) -> bool:
    """`ranked` is from a search with equal errors. Its best are refitted with relative ones."""
    sizes, best = data.y * np.sign(data.y[0]), ranked[0]
    if data.noise.has_sigmas or len(data) < FEWEST_ROWS or best.is_perfect:
        return False
    if not 0 < LEAST_SPAN * sizes.min() < sizes.max():
        return False
    seen = data.thinned(len(best.data)).with_relative_noise()
    search = Search(Scorer(seen, best.scaling.origins, proposer.log_prior), seed=0)
    alike = [candidate for candidate in ranked if candidate.data is best.data]
    short = sorted(alike, key=lambda c: c.nats + SHORT_NATS * c.n_free)
    search.refit(alike[:CANDIDATES_REFITTED] + short[:CANDIDATES_REFITTED])
    margin = max(EVIDENCE_NATS - math.log(sizes.max() / sizes.min() / LEAST_SPAN), 0)
    return search.best is not None and search.best.nats + margin < best.nats


def with_fitted_share(data: Dataset, fitted: np.ndarray, n_constants: int) -> Dataset:
    """Errors as a share of the `fitted` y. By the measured y, low readings would weigh more."""
    sizes = np.maximum(np.abs(fitted), LEAST_SIZE * np.abs(data.y))
    variance = np.sum(((data.y - fitted) / sizes) ** 2) / max(len(data) - n_constants, 1)
    return data.with_relative_noise(max(math.sqrt(variance), ROUNDING), sizes)
