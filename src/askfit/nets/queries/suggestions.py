"""Apply a trained query policy to a user's measurements, to suggest where to measure next.

This is the part of `askfit suggest --strategy quosr` that needs torch. It accepts the checkpoint of
a `QueryNet`, a `PointerNet` or an `ErrorPolicy`, and converts the user's range to the network's.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from askfit.arrays import load_arrays
from askfit.errors import InputError
from askfit.nets.layers import Y_CLIP
from askfit.nets.queries.error_policy import ErrorPolicy
from askfit.nets.queries.policies import PLACES, PointerNet
from askfit.nets.queries.query_net import QueryNet
from askfit.seeds import random_stream

TYPICAL_Y_SPREAD = 1.5  # A typical function that a `QueryNet` is trained on has this spread in y.
POLICIES: dict[str, type[QueryNet | PointerNet | ErrorPolicy]] = {
    PointerNet.kind: PointerNet,
    ErrorPolicy.kind: ErrorPolicy,
}


def next_points(path: Path, x: np.ndarray, y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return the next `count` points of the policy in `path`, with shape (count, variables).

    `x` holds the points measured so far, with shape (rows, variables). Both it and the result are
    fractions of each variable's range, from 0 to 1. `y` has shape (rows,), is scaled to a spread of
    1, and is NaN where a measurement failed. The caller's torch random state is left as it was.
    """
    network = _load_policy(path, path.stat().st_mtime_ns if path.exists() else 0)
    if isinstance(network, ErrorPolicy):
        return network.next_points(x, y, count)
    if (variables := getattr(network, "variables", 1)) != x.shape[1]:
        raise InputError(
            f"The network in {path} is for {variables} input{'s' * (variables > 1)}, and the data "
            f"have {x.shape[1]}."
        )
    if np.isfinite(y).any():
        y = y - np.nanmean(y)
    if isinstance(network, PointerNet):
        return pointer_queries(network, 2 * x[:, 0] - 1, y, count)[:, None] / 2 + 0.5
    x, y = (2 * x - 1) * network.x_limit, TYPICAL_Y_SPREAD * y
    return (quosr_queries(network, x, y, count, seed) / network.x_limit + 1) / 2


@torch.no_grad()
def quosr_queries(
    network: QueryNet, x: np.ndarray, y: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Return the network's next `count` points, (count, variables), all in its own units.

    `x` is (rows, variables), and `y` is (rows,). Points whose y is not finite are left out.
    """
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if not len(y):  # QUOSR starts from uniformly random points.
        return (2 * random_stream(seed).random((count, x.shape[1])) - 1) * network.x_limit
    # The oracle first returns the user's responses. The new points have none yet, so it then
    # returns NaN, which the network ignores.
    responses = iter([torch.from_numpy(y.clip(-Y_CLIP, Y_CLIP)).float()[None]])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        trace = network.inquire(
            lambda at: next(responses, torch.full(at.shape[:2], torch.nan)),
            torch.from_numpy(x).float()[None],
            len(y) + count,
        )
    return trace.x[0, len(y) :].double().numpy()


@lru_cache(maxsize=4)
def _load_policy(path: Path, modified: int) -> QueryNet | PointerNet | ErrorPolicy:
    """Load any kind of policy. The `modified` time is only part of the cache key."""
    _, header = load_arrays(path, "checkpoint")
    with torch.random.fork_rng(devices=[]):
        return POLICIES.get(header.get("network", ""), QueryNet).load(path, torch.device("cpu"))


@torch.no_grad()
def pointer_queries(network: PointerNet, x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """Return the policy's next `count` positions in [-1, 1], given x and y of shape (rows,).

    The policy needs each response before it chooses the next point. Responses that are pending or
    failed are therefore filled in by linear interpolation. A position that was already suggested,
    or where a measurement failed, is chosen again only after all the others.
    """
    positions, times_used = np.linspace(-1, 1, PLACES), np.zeros(PLACES)
    np.add.at(times_used, np.abs(positions[:, None] - x[np.isnan(y)]).argmin(axis=0), 1)
    valid = np.flatnonzero(np.isfinite(y))[x[np.isfinite(y)].argsort()]  # in order of x
    interpolated = np.interp(positions, x[valid], y[valid]) if len(valid) else np.zeros(PLACES)
    y = np.where(np.isnan(y), np.interp(x, positions, interpolated), y)
    for _ in range(count):
        if len(x) < 2:  # Prefer the lower end, unless the only point is in the lower half.
            score = positions if len(x) and x[0] < 0 else -positions
        else:
            score = network(torch.from_numpy(x).float()[None], torch.from_numpy(y)[None])[0].numpy()
        best = np.lexsort((-score, times_used))[0]
        times_used[best] += 1
        x, y = np.append(x, positions[best]), np.append(y, interpolated[best])
    return x[-count:]
