"""Which networks survive a generation (the paper's section 3.3.4)."""

import numpy as np


def select(
    ce: np.ndarray,
    mse: np.ndarray,
    born: np.ndarray,
    keep: int,
    rng: np.random.Generator,
    always_pareto: bool = False,
) -> tuple[np.ndarray, bool]:
    """The survivors' indices in ascending order, and whether MSE could choose between any two.

    The paper runs Pareto selection only when every MSE is finite, and otherwise the lowest by CE
    survive. With `always_pareto`, an infinite MSE is just the worst there is.
    """
    by_ce = np.lexsort((-born, mse, ce))
    pareto = always_pareto or bool(np.isfinite(mse).all())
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
    return np.sort(by_ce[alive[by_ce]][:keep]), pareto and bool(np.isfinite(mse).sum() >= 2)


def _beats(ce: np.ndarray, mse: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """[i, j]: i dominates j, or ties with it and is the younger."""
    no_worse = (ce[:, None] <= ce) & (mse[:, None] <= mse)
    return no_worse & (rank[:, None] < rank)
