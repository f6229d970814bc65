"""Where one may measure."""

import math
from typing import NamedTuple

import numpy as np


class Box(NamedTuple):
    """A range for each variable. Points within it are X: (points, variables)."""

    low: np.ndarray  # (variables,)
    high: np.ndarray  # (variables,)

    def shares(self, X: np.ndarray) -> np.ndarray:
        """How far along each range the points lie, from 0 to 1."""
        return (X - self.low) / (self.high - self.low)

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The points at these shares, with as few digits as a dial has, yet kept apart."""
        widths = self.high - self.low
        steps = max(len(shares) ** 2 / 2, 500)
        digits = [math.ceil(math.log10(steps / width)) for width in widths]
        X = np.array([list(map(round, x, digits)) for x in (self.low + widths * shares).tolist()])
        X = np.where(shares == 0, self.low, np.where(shares > 1 - 1e-12, self.high, X + 0.0))
        return X.clip(self.low, self.high)

    def nodes(self, count: int) -> np.ndarray:
        """Points of one variable that crowd toward the ends, as Chebyshev's do.

        They are even in angle, as seen from a half circle above the range.
        """
        shares = np.sin(np.linspace(0, np.pi / 2, count)) ** 2 if count > 1 else np.array([0.5])
        return self.at(shares[:, None])

    def gaps(self, nodes: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """(nodes,) angles to the nearest point taken, as shares of that half circle."""
        inside = taken[((taken >= self.low) & (taken <= self.high)).all(axis=1)]
        angles, wanted = np.sort(self._angles(inside)), self._angles(nodes)
        edges = np.concatenate([[-np.inf], angles, [np.inf]])
        right = edges.searchsorted(wanted)
        return np.minimum(edges[right] - wanted, wanted - edges[right - 1]).clip(0, 1)

    def _angles(self, X: np.ndarray) -> np.ndarray:
        return np.arcsin(np.sqrt(self.shares(X).squeeze(axis=1))) / (np.pi / 2)
