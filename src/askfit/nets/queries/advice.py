"""A trained query network's next x for a user's table."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from askfit.nets.queries.query_net import QueryNet

Y_SPREAD = 1.5  # of a typical training function


@lru_cache(maxsize=4)
def _load(path: Path, modified: int) -> QueryNet:
    return QueryNet.load(path, torch.device("cpu"))


@torch.no_grad()
def next_shares(path: Path, shares: np.ndarray, y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The next (count, variables) after `shares`: (rows, variables), all as shares of the range.

    `y`: (rows,) has a spread of 1.
    """
    with torch.random.fork_rng(devices=[]):
        network = _load(path, path.stat().st_mtime_ns if path.exists() else 0)
        torch.manual_seed(seed)
        first_x = torch.from_numpy((2 * shares - 1) * network.x_limit).float()[None]
        answers = iter([torch.from_numpy(Y_SPREAD * y).float()[None]])
        # The new points have no answers yet, and the network ignores a point that has none.
        inquiry = network.inquire(
            lambda x: next(answers, torch.full(x.shape[:2], torch.nan)), first_x, len(y) + count
        )
    return (inquiry.x[0, len(y) :].double().numpy() / network.x_limit + 1) / 2
