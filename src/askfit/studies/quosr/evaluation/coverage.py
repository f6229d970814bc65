"""How well a set of points covers its range."""

import numpy as np

SAME_X = 0.02


def distinct_x(x: np.ndarray) -> np.ndarray:
    """For each row of x: (rows, points), the most points that lie at least `SAME_X` apart."""
    count, last = np.zeros(len(x), int), np.full(len(x), -np.inf)
    for column in np.sort(x, axis=1).T:
        new = column - last >= SAME_X
        count += new
        last = np.where(new, column, last)
    return count
