"""Pareto fronts of two losses."""

import numpy as np


def non_dominated(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A mask of the points that no other beats on one loss while matching it on the other."""
    no_worse = (first[:, None] <= first) & (second[:, None] <= second)
    return (no_worse & ~no_worse.T).sum(axis=0) == 0
