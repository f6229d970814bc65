"""Which networks survive a generation (the paper's section 3.3.4)."""

import numpy as np


def select(
    ce: np.ndarray, mse: np.ndarray, born: np.ndarray, keep: int, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """The survivors' indices in ascending order, and whether Pareto selection ran.

    It runs only when every network's MSE is finite. Otherwise the lowest by CE survive.
    """
    by_ce = np.lexsort((-born, mse, ce))
    pareto = bool(np.isfinite(mse).all())
    alive = np.ones(len(ce), bool)
    if pareto:
        beats = _beats(ce, mse, rank=by_ce.argsort())
        # The paper draws pairs until one has a loser, which never ends once none has. Drawing
        # among the pairs that have one is the same process, and shows when to stop.
        while alive.sum() > keep:
            _, losers = np.nonzero(beats & alive[:, None] & alive)
            if not len(losers):
                break
            alive[rng.choice(losers)] = False
    return np.sort(by_ce[alive[by_ce]][:keep]), pareto


def _beats(ce: np.ndarray, mse: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """[i, j]: i dominates j, or ties with it and is the younger."""
    no_worse = (ce[:, None] <= ce) & (mse[:, None] <= mse)
    return no_worse & (rank[:, None] < rank)
