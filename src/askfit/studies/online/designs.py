"""The designs that need no training.

A design is a function `f(x, y, bounds, n, rng)` that returns the next `n` points, as a researcher's
own is. `x` is (rows, variables), `y` is (rows,), and `bounds` is (variables, 2). A fixed design is
asked once for a whole budget, and an adaptive one for a few points at a time.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from askfit.api.experiments import History, committee_batch_size
from askfit.api.suggestions import Suggester, as_box
from askfit.design.committee import fill_space
from askfit.fit.options import Options

Chooser = Callable[[np.ndarray, np.ndarray, np.ndarray, int, Generator], np.ndarray]

CANDIDATES = 2000  # A Gaussian process chooses among so many random points, and a grid of 3 levels.
NUGGET = 1e-3  # It takes the noise to have this fraction of the signal's variance.


class Design(NamedTuple):
    """A design chooses points, and says how many at a time."""

    choose: Chooser
    # This maps the numbers of points so far and of variables to the size of the next batch. A fixed
    # design has None.
    batch_size: Callable[[int, int], int] | None = None


def _fixed(fractions: Callable[[int, int, Generator], np.ndarray]) -> Design:
    """Make a design of a function that gives so many points in a unit box of so many variables."""

    def choose(
        x: np.ndarray, y: np.ndarray, bounds: np.ndarray, n: int, rng: Generator
    ) -> np.ndarray:
        return from_fractions(fractions(n, len(bounds), rng), bounds)

    return Design(choose)


def from_fractions(fractions: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the points that lie these fractions, (points, variables), along each range."""
    low, high = bounds.T
    return (low + fractions * (high - low)).clip(low, high)


def _uniform(n: int, variables: int, rng: Generator) -> np.ndarray:
    return rng.random((n, variables))


def _latin_hypercube(n: int, variables: int, rng: Generator) -> np.ndarray:
    return qmc.LatinHypercube(variables, seed=rng).random(n)


def _arcsine_hypercube(n: int, variables: int, rng: Generator) -> np.ndarray:
    """Stretch a Latin hypercube to the box's faces, and crowd it there as Chebyshev nodes do."""
    ranks = qmc.LatinHypercube(variables, optimization="random-cd", seed=rng).random(n).argsort(0)
    return np.sin(ranks.argsort(axis=0) / (n - 1) * np.pi / 2) ** 2


def _maximin(n: int, variables: int, rng: Generator) -> np.ndarray:
    """Put each point as far as possible from the earlier ones."""
    box, points = as_box([(0, 1)] * variables), np.empty((0, variables))
    candidates = box.candidates(CANDIDATES // 8)
    for _ in range(n):
        points = np.vstack([points, candidates[box.distances(candidates, points).argmax()]])
    return points


def _greatest_variance(length: float, n: int, variables: int, rng: Generator) -> np.ndarray:
    """Put each point where a Gaussian process with this length scale is least certain."""
    grid = list(product([0, 0.5, 1], repeat=variables))
    points = np.vstack([rng.uniform(-0.15, 1.15, (CANDIDATES, variables)).clip(0, 1), grid])
    variances, factors, chosen = np.ones(len(points)), np.empty((0, len(points))), []
    for _ in range(n):
        chosen.append(best := int(variances.argmax()))
        prior = np.exp(-cdist(points[[best]], points, "sqeuclidean")[0] / (2 * length**2))
        factor = (prior - factors[:, best] @ factors) / np.sqrt(variances[best] + NUGGET)
        variances, factors = variances - factor**2, np.vstack([factors, factor])
    return points[chosen]


def _additive_process(
    x: np.ndarray, y: np.ndarray, bounds: np.ndarray, n: int, rng: Generator
) -> np.ndarray:
    """Choose every point as the committee chooses its first ones."""
    return fill_space(as_box(bounds), x, n).X


def as_discover(strategy: str, model: Path | None = None) -> Chooser:
    """Return the function that chooses as `askfit.discover` does, and takes as long."""

    def choose(
        x: np.ndarray, y: np.ndarray, bounds: np.ndarray, n: int, rng: Generator
    ) -> np.ndarray:
        suggester = Suggester(
            as_box(bounds), strategy, model, Options(seed=int(rng.integers(2**31)))
        )
        return suggester.suggest(History(x, y).data, n, failed=x[~np.isfinite(y)]).X

    return choose


# The arm `best_fixed` is whichever of these recovers the most validation laws.
FIXED_CANDIDATES = {
    "latin_hypercube": _fixed(_latin_hypercube),
    "arcsine_hypercube": _fixed(_arcsine_hypercube),
    "maximin": _fixed(_maximin),
    "gaussian_process_short": _fixed(partial(_greatest_variance, 0.5)),
    "gaussian_process_long": _fixed(partial(_greatest_variance, 1.0)),
    "gaussian_process_additive": Design(_additive_process),
}
DESIGNS = FIXED_CANDIDATES | {
    "uniform": _fixed(_uniform),
    "committee": Design(as_discover("committee"), committee_batch_size),
}
