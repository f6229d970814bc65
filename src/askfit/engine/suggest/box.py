"""Where one may measure."""

import math
from typing import NamedTuple, Self

import numpy as np

DECADES, LOG_MEDIAN = 100, 0.2  # the span of x, and the most that its median is of its largest
WIDE_RANGE = 1000  # with no points to go by


class Box(NamedTuple):
    """A range for each variable. Points within it are X: (points, variables)."""

    low: np.ndarray  # (variables,)
    high: np.ndarray  # (variables,)
    # On a log scale, distances are those of log(x - low + knee), so that `low` may be zero.
    knee: float | None = None

    def suited_to(self, X: np.ndarray) -> Self:
        """On a log scale if the points so far are spread over decades, as a dilution series is."""
        low, high, x = self.low.item(), self.high.item(), np.unique(X[X > 0])
        if low < 0 or (X < 0).any() or not (len(x) or low):
            return self
        if len(x) < 3:
            return self._replace(knee=low) if 0 < low * WIDE_RANGE <= high else self
        # Even steps have their median near half of the largest.
        is_spread = x[-1] >= DECADES * x[0] and np.median(x) < LOG_MEDIAN * x[-1]
        return self._replace(knee=low or float(x[0])) if is_spread else self

    def shares(self, X: np.ndarray) -> np.ndarray:
        """How far along each range the points lie, from 0 to 1."""
        if self.knee:
            above, width = (X - self.low) / self.knee, (self.high - self.low) / self.knee
            return np.log((1 + above).clip(1e-300)) / np.log1p(width)
        return (X - self.low) / (self.high - self.low)

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The points at these shares, with as few digits as a dial has, yet kept apart."""
        widths = self.high - self.low
        steps = max(len(shares) ** 2 / 2, 500)
        X, scales = self.low + widths * shares, np.broadcast_to(widths, shares.shape)
        if self.knee:
            X = self.low + self.knee * np.expm1(shares * (logs := np.log1p(widths / self.knee)))
            scales = (X - self.low + self.knee) * logs
        digits = np.ceil(math.log10(steps) - np.log10(scales)).astype(int).tolist()
        X = np.array([list(map(round, *point)) for point in zip(X.tolist(), digits, strict=True)])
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
        return np.arcsin(np.sqrt(self.shares(X).squeeze(axis=1).clip(0, 1))) / (np.pi / 2)
