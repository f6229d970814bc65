"""A trained policy's next x for a user's table."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from askfit.arrays import load_arrays
from askfit.nets.queries.policies import PLACES, PointerNet
from askfit.nets.queries.query_net import QueryNet
from askfit.seeds import random_stream

Y_SPREAD = 1.5  # of a typical training function


@lru_cache(maxsize=4)
def _load(path: Path, modified: int) -> QueryNet | PointerNet:
    is_pointer = load_arrays(path, "checkpoint")[1].get("network") == "pointer"
    return (PointerNet if is_pointer else QueryNet).load(path, torch.device("cpu"))


@torch.no_grad()
def next_points(path: Path, shares: np.ndarray, y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The next (count, variables) after `shares`: (rows, variables), all as shares of the range.

    `y`: (rows,) has a spread of 1, and is NaN where a measurement failed.
    """
    with torch.random.fork_rng(devices=[]):
        network = _load(path, path.stat().st_mtime_ns if path.exists() else 0)
        if isinstance(network, PointerNet):
            return _point(network, 2 * shares[:, 0] - 1, y, count)[:, None] / 2 + 0.5
        shares, y = shares[np.isfinite(y)], y[np.isfinite(y)]
        if not len(y):  # the paper's starts from random points
            return random_stream(seed).random((count, shares.shape[1]))
        torch.manual_seed(seed)
        first_x = torch.from_numpy((2 * shares - 1) * network.x_limit).float()[None]
        answers = iter([torch.from_numpy(Y_SPREAD * y).float()[None]])
        # The new points have no answers yet, and the network ignores a point that has none.
        inquiry = network.inquire(
            lambda x: next(answers, torch.full(x.shape[:2], torch.nan)), first_x, len(y) + count
        )
    return (inquiry.x[0, len(y) :].double().numpy() / network.x_limit + 1) / 2


def _point(network: PointerNet, x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """It asks one at a time. So each further point assumes a straight line through those so far."""
    places, times_asked = np.linspace(-1, 1, PLACES), np.zeros(PLACES)
    np.add.at(times_asked, np.abs(places[:, None] - x[np.isnan(y)]).argmin(axis=0), 1)
    known = np.flatnonzero(np.isfinite(y))[x[np.isfinite(y)].argsort()]
    line = np.interp(places, x[known], y[known]) if len(known) else np.zeros(PLACES)
    y = np.where(np.isnan(y), np.interp(x, places, line), y)
    for _ in range(count):
        if len(x) < 2:
            worth = -places * (-1 if len(x) and x[0] < 0 else 1)  # an end
        else:
            worth = network(torch.from_numpy(x).float()[None], torch.from_numpy(y)[None])[0].numpy()
        best = np.lexsort((-worth, times_asked))[0]
        times_asked[best] += 1
        x, y = np.append(x, places[best]), np.append(y, line[best])
    return x[-count:]
