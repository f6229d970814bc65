"""Where one may measure."""

import math
from typing import NamedTuple, Self

import numpy as np

from askfit.seeds import random_stream

DECADES, LOG_MEDIAN = 100, 0.2  # the span of x, and the most that its median is of its largest
WIDE_RANGE = 1000  # with no points to go by
NODES_IN_SEVERAL = 6  # times as many as in one variable
AT_AN_END = 0.15  # the share of those that lie at each end of each range


def spans_decades(values: np.ndarray) -> bool:
    """Whether those above zero are spread as a dilution series is, and not in even steps."""
    x = np.unique(values[values > 0])
    return bool(len(x) > 2 and x[-1] >= DECADES * x[0] and np.median(x) < LOG_MEDIAN * x[-1])


class Range(NamedTuple):
    """Of one variable. A share says how far along it a point lies, from 0 to 1."""

    low: float
    high: float
    settings: tuple[float, ...] = ()  # in ascending order, if only these can be had
    # On a log scale, distances are those of log(x - low + knee), so that `low` may be zero.
    knee: float = 0.0

    def suited_to(self, x: np.ndarray) -> Self:
        """On a log scale if the points so far, or the settings, are spread over decades."""
        x = np.array(self.settings) if self.settings else x
        if self.low < 0 or (x < 0).any():
            return self
        if len(np.unique(x[x > 0])) < 3:
            return self._replace(knee=self.low) if 0 < self.low * WIDE_RANGE <= self.high else self
        return self._replace(knee=self.low or float(x[x > 0].min())) if spans_decades(x) else self

    def shares(self, x: np.ndarray) -> np.ndarray:
        """Of these points."""
        if self.knee:
            above, width = (x - self.low) / self.knee, (self.high - self.low) / self.knee
            return np.log((1 + above).clip(1e-300)) / math.log1p(width)
        return (x - self.low) / ((self.high - self.low) or 1.0)

    def at(self, shares: np.ndarray, steps: float) -> np.ndarray:
        """The nearest settings, or else points with the few digits of a dial of so many steps."""
        if self.settings:
            own = self.shares(settings := np.array(self.settings))
            return settings[((own[1:] + own[:-1]) / 2).searchsorted(shares)]
        width = self.high - self.low
        x, scales = self.low + width * shares, np.full(len(shares), width)
        if self.knee:
            x = self.low + self.knee * np.expm1(shares * (logs := math.log1p(width / self.knee)))
            scales = (x - self.low + self.knee) * logs
        digits = np.ceil(math.log10(steps) - np.log10(scales)).astype(int).tolist()
        x = np.array(list(map(round, x.tolist(), digits))) + 0.0
        x = np.where(shares == 0, self.low, np.where(shares > 1 - 1e-12, self.high, x))
        return x.clip(self.low, self.high)


class Box(NamedTuple):
    """A range for each variable. Points within it are X: (points, variables)."""

    ranges: tuple[Range, ...]

    @property
    def ends(self) -> np.ndarray:
        """(2, variables)"""
        return np.array([one[:2] for one in self.ranges]).T

    def suited_to(self, X: np.ndarray) -> Self:
        """Each range on the scale that suits these points."""
        return type(self)(tuple(map(Range.suited_to, self.ranges, X.T)))

    def shares(self, X: np.ndarray) -> np.ndarray:
        """How far along each range the points lie."""
        return np.column_stack(list(map(Range.shares, self.ranges, X.T)))

    def at(self, shares: np.ndarray, steps: float | None = None) -> np.ndarray:
        """The points at these shares. Those of one variable get digits enough to differ."""
        steps = steps or (max(len(shares) ** 2 / 2, 500) if len(self.ranges) == 1 else 500)
        return np.column_stack([r.at(s, steps) for r, s in zip(self.ranges, shares.T, strict=True)])

    def nodes(self, count: int) -> np.ndarray:
        """Points that crowd toward the ends, as Chebyshev's do. Several variables get more.

        They are even in angle, as seen from a half circle above each range.
        """
        if len(self.ranges) == 1 and self.ranges[0].settings:
            return np.array(self.ranges[0].settings)[:, None]
        if len(self.ranges) == 1:
            shares = np.sin(np.linspace(0, np.pi / 2, count)) ** 2 if count > 1 else np.array([0.5])
            return self.at(shares[:, None])
        even = np.linspace(-AT_AN_END, 1 + AT_AN_END, NODES_IN_SEVERAL * count).clip(0, 1)
        angles = random_stream("nodes").permuted(np.tile(even, (len(self.ranges), 1)), axis=1).T
        return np.unique(self.at(np.sin(angles * np.pi / 2) ** 2), axis=0)

    def gaps(self, nodes: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """(nodes,) angles to the nearest point taken, as shares of that half circle."""
        low, high = self.ends
        inside = np.unique(taken[((taken >= low) & (taken <= high)).all(axis=1)], axis=0)
        angles, wanted = self._angles(inside), self._angles(nodes)
        if len(self.ranges) > 1:
            angles = angles[:: len(angles) // 2000 + 1]
            squares = (
                (wanted**2).sum(axis=1)[:, None] - 2 * wanted @ angles.T + (angles**2).sum(axis=1)
            )
            return np.sqrt((squares / len(self.ranges)).min(axis=1, initial=1).clip(0))
        edges = np.concatenate([[-np.inf], angles[:, 0], [np.inf]])
        right = edges.searchsorted(wanted := wanted[:, 0])
        return np.minimum(edges[right] - wanted, wanted - edges[right - 1]).clip(0, 1)

    def _angles(self, X: np.ndarray) -> np.ndarray:
        return np.arcsin(np.sqrt(self.shares(X).clip(0, 1))) / (np.pi / 2)
