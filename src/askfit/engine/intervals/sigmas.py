"""The scatter of a new measurement, where the user gave each row's sigma."""

import numpy as np

from askfit.engine.model import Model
from askfit.engine.noise import Scatter

MAX_KNOTS = 50


def scatter_of(model: Model, variance: float) -> Scatter:
    """Return the scatter of a new measurement about the curve, given the residual variance.

    Sigmas that were given are interpolated along x. With several inputs, they are interpolated
    along whichever input explains them best, or along the curve.
    """
    data, scatter = model.data, model.data.noise.scatter(variance)
    sigmas = np.median(data.noise.weights) / data.noise.weights
    if data.noise.kind != "given" or not np.ptp(sigmas):
        return scatter
    positions: dict[int | None, np.ndarray] = dict(enumerate(data.X.T[: data.inputs]))
    knots = MAX_KNOTS
    if data.inputs > 1:
        positions[None], knots = data.y - model.residuals, min(len(data) // 5 + 1, MAX_KNOTS)
    tables = {along: _binned(position, sigmas, knots) for along, position in positions.items()}
    along = min(tables, key=lambda a: np.std(np.log(np.interp(positions[a], *tables[a]) / sigmas)))
    places, factors = (tuple(column.tolist()) for column in tables[along])
    return scatter._replace(along=along, knots=places, factors=factors)


def _binned(position: np.ndarray, sigmas: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean position and the root-mean-square sigma in up to so many bins."""
    levels, ranks = np.unique(position, return_inverse=True)
    bin_of = ranks * min(bins, len(levels)) // len(levels)
    counts = np.bincount(bin_of)
    return np.bincount(bin_of, position) / counts, np.sqrt(np.bincount(bin_of, sigmas**2) / counts)
