"""Sparse polynomials, by dropping terms from a full one. Adding them often goes astray."""

import math

import numpy as np

from askfit.engine.several import nests
from askfit.engine.several.dictionary import Powers
from askfit.engine.several.nests import Nest

COLUMN_COST = 60_000  # of each power law, in the budget's units


def sparse_sum(powers: Powers, target: np.ndarray, weights: np.ndarray, most: int) -> Nest | None:
    """The sum of at most so many of these power laws that has the shortest description, by BIC."""
    columns, wanted = powers.values * weights, target * weights
    norms, rows = np.linalg.norm(columns, axis=1), len(target)
    if not (np.isfinite(norms).all() and norms.all() and np.isfinite(wanted).all()):
        return None
    columns = columns / norms[:, None]
    covariance = np.linalg.inv(columns @ columns.T + 1e-13 * np.eye(len(columns)))
    values = covariance @ (columns @ wanted)
    values += covariance @ (columns @ (wanted - values @ columns))  # once more, for the last digits
    rss = float(np.sum((wanted - values @ columns) ** 2) + 1e-16 * (wanted @ wanted))
    kept, least, best = np.ones(len(values), bool), math.inf, values
    for size in range(len(values), 0, -1):
        if size <= most and (nats := rows * math.log(rss) + 2 * size * math.log(rows)) < least:
            least, best = nats, values * kept
        rises = np.where(kept, values**2 / covariance.diagonal().clip(1e-300), np.inf)
        pivot = covariance[weakest := rises.argmin()]
        values = values - pivot * values[weakest] / pivot[weakest]
        covariance = covariance - np.outer(pivot, pivot) / pivot[weakest]
        kept[weakest], rss = False, rss + rises[weakest]
    terms = [nests.term(best[i] / norms[i], powers.exponents[i]) for i in np.flatnonzero(best)]
    return nests.joined(terms) if terms and least < math.inf else None
