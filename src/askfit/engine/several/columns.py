"""Which of many columns the search is given."""

import math

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.several.compiled.layout import MOST_VARIABLES

MOST_COLUMNS = 50
TREES = 60


def columns_to_search(data: Dataset, seed: int) -> np.ndarray:
    """Those that vary, in order. Of more than the search can take, those that tell most of y.

    First come the columns that pay for themselves in a sum of simple functions, of y or of its
    log, or in products of pairs. Random trees, which assume no such shape, choose the rest.
    """
    varying = np.flatnonzero(np.ptp(data.X, axis=0))
    if len(varying) <= MOST_VARIABLES:
        return varying
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import, and seldom needed

    X, y = data.X[:, varying], data.y
    logs, sizes = np.column_stack([_log(x) for x in X.T]), _log(y)
    ranks = X.argsort(axis=0).argsort(axis=0) / (len(X) - 1) - 0.5
    plain = X / np.abs(X).max(axis=0)
    by_target = [_stepwise(sizes, logs, ranks), _stepwise(y / np.abs(y).max(), plain, ranks)]
    gains = np.maximum(*by_target)
    outputs = np.column_stack([y.argsort().argsort(), sizes.argsort().argsort()])
    forest = ExtraTreesRegressor(TREES, min_samples_leaf=3, random_state=seed % 2**32)
    importances = forest.fit(ranks, outputs).feature_importances_
    return np.sort(varying[np.lexsort([-importances, -gains])[:MOST_VARIABLES]])


def _log(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    return np.log(np.maximum(sizes, sizes[sizes > 0].min(initial=1) / 2))


def _stepwise(target: np.ndarray, plain: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """(columns,) the nats that each gained in a forward selection by the usual BIC."""
    rows, count = plain.shape
    first, second = np.triu_indices(count)
    centred = plain - plain.mean(axis=0)
    features = [plain, ranks**2, np.sin(2 * np.pi * ranks), centred[:, first] * centred[:, second]]
    left, each = np.column_stack(features), np.tile(np.arange(count), 3)
    owners = np.column_stack([np.append(each, first), np.append(each, second)])
    prices = math.log(rows) / 2 + np.log(count) * (0.5 + (owners[:, 0] != owners[:, 1]))
    left, residual, gains = left - left.mean(axis=0), target - target.mean(), np.zeros(count)
    least = 1e-12 * (left**2).sum(axis=0) + 1e-300
    for _ in range(rows // 4):
        explained = (residual @ left) ** 2 / np.maximum((left**2).sum(axis=0), least)
        nats = -rows / 2 * np.log1p(-(explained / (residual @ residual + 1e-20)).clip(0, 1 - 1e-9))
        if (nats - prices)[best := int((nats - prices).argmax())] <= 0:
            break
        gains[owners[best]] += nats[best]
        unit = left[:, best] / np.linalg.norm(left[:, best])
        residual, left = residual - unit * (unit @ residual), left - np.outer(unit, unit @ left)
    return gains
