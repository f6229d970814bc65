"""Ranking a search's candidates again, allowing for errors that drift.

The search takes the errors to be independent, so it would describe a drift by adding waves. Here
each leading candidate may instead describe its residuals as correlated noise.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.candidates import Found
from askfit.engine.intervals.posterior import ErrorPosterior, LinearFit
from askfit.engine.noise import MIN_RELATIVE
from askfit.engine.outliers import VERY_SMOOTH, Residuals
from askfit.engine.search.scoring import best_of_each_size
from askfit.solve.covariance import Covariance

# Correlation costs this much if the leader's own residuals show it, and more if they do not: its
# further terms may well be real then.
SHOWN_NATS, UNSHOWN_NATS = 2.0, 10.0
MIN_ROWS = 12
MAX_FAR_BELOW = 0.05  # Errors do not explain a curve that is far below this fraction of the rows.
LEADERS, SHORT_NATS = 16, 10  # Each constant counts this much more when short forms are picked.


@np.errstate(all="ignore")
def allowing_for_correlation(ranked: Sequence[Found], data: Dataset) -> Sequence[Found]:
    """Return the ranking, in which correlated errors may have shortened some descriptions."""
    leader = ranked[0]
    if data.noise.is_stated or leader.is_perfect or len(data) < MIN_ROWS:
        return ranked
    data = data[np.isin(data.lines, leader.data.lines)]
    gains = {id(leader): correlation_evidence(leader.at, data)}
    if gains[id(leader)] == -math.inf:
        return ranked
    cost = SHOWN_NATS if gains[id(leader)] > SHOWN_NATS else UNSHOWN_NATS

    def shortened(found: Found) -> float:
        return found.nats - max(gains.get(id(found), 0) - cost, 0)

    shorter = [found for found in best_of_each_size(ranked) if found.n_free < leader.n_free]
    gains |= {id(found): correlation_evidence(found.at, data) for found in shorter}
    if all(shortened(found) == found.nats for found in [leader, *shorter]):
        return ranked
    short = sorted(ranked, key=lambda found: found.nats + SHORT_NATS * found.n_free)[:LEADERS]
    for found in [*ranked[:LEADERS], *short]:
        if id(found) not in gains:
            gains[id(found)] = correlation_evidence(found.at, data)
    return sorted((found._replace(nats=shortened(found)) for found in ranked), key=lambda f: f.nats)


def correlation_evidence(
    at: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], data: Dataset
) -> float:
    """Return the log Bayes factor for correlated errors. Smooth residuals are no errors at all.

    `at` gives a fit's values and its Jacobian at X.
    """
    curve, jacobian = at(data.X)
    is_far_below = np.abs(curve) < MIN_RELATIVE * np.abs(data.y)  # Such rows are weighted by y.
    if data.noise.kind == "relative" and is_far_below.mean() > MAX_FAR_BELOW:
        return -math.inf
    # Weights from y, or from a better curve, would give away the values that are to be explained.
    # A poor curve's own weights describe the rows worse, and the evidence must pay for that.
    given, data = data, data.with_errors(data.noise.kind, curve)
    cost = max(_independent_nats(data, curve) - _independent_nats(given, curve), 0)
    weighted = jacobian * data.noise.weights[:, None]
    fit = LinearFit(data, curve, weighted @ Covariance.of(weighted.T).factor)
    if fit.dof < 2 or not np.isfinite(curve).all():
        return -math.inf
    if Residuals.of(data, np.ones(len(data), bool), curve, jacobian).are_systematic(VERY_SMOOTH):
        return -math.inf
    return float(np.nan_to_num(ErrorPosterior([fit], varies_weights=False).log_bayes_factor - cost))


def _independent_nats(data: Dataset, curve: np.ndarray) -> float:
    weights = data.noise.weights
    rss = np.sum(((data.y - curve) * weights) ** 2)
    return float(len(data) * np.log(rss) / 2 - np.log(weights).sum())
