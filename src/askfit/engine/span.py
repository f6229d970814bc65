"""The range of x that can be measured."""

import math

import numpy as np


class Span:
    """The range, as seen from a half circle above it.

    Points that are even in angle crowd toward the ends, as Chebyshev's do.
    """

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def nodes(self, count: int) -> np.ndarray:
        shares = np.sin(np.linspace(0, np.pi / 2, count)) ** 2 if count > 1 else np.array([0.5])
        return self.rounded(self.low + (self.high - self.low) * shares, count)

    def rounded(self, x: np.ndarray, count: int) -> np.ndarray:
        """To the digits that an instrument's dial might have, while `count` nodes stay apart."""
        digits = math.ceil(math.log10(max(count**2 / 2, 500) / (self.high - self.low)))
        short = np.array([round(value, digits) + 0.0 for value in x.tolist()])
        near_end = np.isclose((x - self.low) / (self.high - self.low), 1, rtol=0, atol=1e-12)
        short = np.where(x == self.low, x, np.where(near_end, self.high, short))
        return short.clip(self.low, self.high)

    def gaps(self, nodes: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """Each node's angle to the nearest point taken, as a share of the half circle."""
        inside = taken[(taken >= self.low) & (taken <= self.high)]
        angles, wanted = np.sort(self._angles(inside)), self._angles(nodes)
        edges = np.concatenate([[-np.inf], angles, [np.inf]])
        right = edges.searchsorted(wanted)
        return np.minimum(edges[right] - wanted, wanted - edges[right - 1]).clip(0, 1)

    def _angles(self, x: np.ndarray) -> np.ndarray:
        return np.arcsin(np.sqrt((x - self.low) / (self.high - self.low))) / (np.pi / 2)
