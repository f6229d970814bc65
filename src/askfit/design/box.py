"""A `Box` is the region in which one can measure: a `Range` for each input.

It supplies the candidate points among which a design chooses, and says how far each lies from the
points already measured. Positions within a range are given as fractions from 0 to 1, on a linear
scale or, for a dilution series, a logarithmic one.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from askfit.seeds import random_stream

# Values are taken to be log-spaced if the largest is MIN_LOG_SPAN times the smallest, and their
# median is under the fraction MAX_LOG_MEDIAN of the largest.
MIN_LOG_SPAN, MAX_LOG_MEDIAN = 100, 0.2
MIN_LOG_RANGE = 1000  # With too few points to go by, a range is logarithmic from this ratio on.
COMPRESSED_KNEE = 0.25  # A compressed range's knee is its low end plus this fraction of its width.
MIN_STEPS = 500  # Suggested values are rounded, but resolve at least this many steps of a range.
MULTIVARIATE_FACTOR = 6  # Several inputs get this many times as many candidates as one does.
END_MARGIN = 0.15  # Their fractions overshoot by this and are clipped, so many lie on the faces.
MAX_MEASURED = 2000  # With several inputs, distances are taken to a sample of this many points.


def spans_decades(values: np.ndarray) -> bool:
    """Return whether the positive values are spread as a dilution series is, and not evenly."""
    x = np.unique(values[values > 0])
    is_wide = len(x) > 2 and x[-1] >= MIN_LOG_SPAN * x[0]
    return bool(is_wide and np.median(x) < MAX_LOG_MEDIAN * x[-1])


class Range(NamedTuple):
    """A range holds the values that one input can be set to."""

    low: float
    high: float
    settings: tuple[float, ...] = ()  # If only some values are possible, these are they, ascending.
    # Unless this is 0, the scale is that of log(x - low + knee), which lets `low` be zero.
    knee: float = 0.0

    def suited_to(self, x: np.ndarray) -> Self:
        """Return the range on a log scale if its settings, or else the measured x, span decades."""
        x = np.array(self.settings) if self.settings else x
        if self.low < 0 or (x < 0).any():
            return self
        if len(np.unique(x[x > 0])) < 3:
            is_wide = 0 < self.low * MIN_LOG_RANGE <= self.high
            return self._replace(knee=self.low) if is_wide else self
        return self._replace(knee=self.low or float(x[x > 0].min())) if spans_decades(x) else self

    def compressed(self) -> Self:
        """Return a linear range of positive values on a scale that is close to a square root's.

        Powers and saturations bend most near zero, so that end then gets more of the points.
        """
        if self.knee or self.low < 0 or self.low == self.high:
            return self
        return self._replace(knee=self.low + COMPRESSED_KNEE * (self.high - self.low))

    def fractions(self, x: np.ndarray) -> np.ndarray:
        """Return how far along the range each x lies, from 0 at `low` to 1 at `high`."""
        if self.knee:
            above, width = (x - self.low) / self.knee, (self.high - self.low) / self.knee
            return np.log((1 + above).clip(1e-300)) / math.log1p(width)
        return (x - self.low) / ((self.high - self.low) or 1.0)

    def at(self, fractions: np.ndarray, steps: float) -> np.ndarray:
        """Return the x at these fractions, (points,), or the nearest settings if there are any.

        Each x is rounded to the fewest digits that still divide the range into `steps` steps.
        """
        if self.settings:
            settings = np.array(self.settings)
            positions = self.fractions(settings)
            return settings[((positions[1:] + positions[:-1]) / 2).searchsorted(fractions)]
        width = self.high - self.low
        # The slope is that of x by its fraction, so a step is slope/steps long.
        x, slopes = self.low + width * fractions, np.full(len(fractions), width)
        if self.knee:
            log_width = math.log1p(width / self.knee)
            x = self.low + self.knee * np.expm1(fractions * log_width)
            slopes = (x - self.low + self.knee) * log_width
        digits = np.ceil(math.log10(steps) - np.log10(slopes)).astype(int).tolist()
        x = np.array(list(map(round, x.tolist(), digits))) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
        x = np.where(fractions == 0, self.low, np.where(fractions > 1 - 1e-12, self.high, x))
        return x.clip(self.low, self.high)


class Box(NamedTuple):
    """A box has a range for each input. Arrays of points in it are (points, variables)."""

    ranges: tuple[Range, ...]

    @property
    def ends(self) -> np.ndarray:
        """Return the low and the high end of each range, (2, variables)."""
        return np.array([(span.low, span.high) for span in self.ranges]).T

    def suited_to(self, X: np.ndarray) -> Self:
        """Return the box with each range on the scale, linear or log, that suits these points."""
        return type(self)(tuple(map(Range.suited_to, self.ranges, X.T)))

    def compressed(self) -> Self:
        """Return the box with each range compressed, if it has several. See `Range.compressed`."""
        ranges = tuple(map(Range.compressed, self.ranges))
        return type(self)(ranges) if len(ranges) > 1 else self

    def shares(self, X: np.ndarray) -> np.ndarray:
        """Return how far along each range the points lie, as fractions, (points, variables)."""
        return np.column_stack(list(map(Range.fractions, self.ranges, X.T)))

    def at(self, fractions: np.ndarray) -> np.ndarray:
        """Return the rounded points at these fractions of the ranges, (points, variables)."""
        # Chebyshev nodes lie about 1/points**2 apart at the ends, and need the digits to differ.
        steps = max(len(fractions) ** 2 / 2, MIN_STEPS) if len(self.ranges) == 1 else MIN_STEPS
        pairs = zip(self.ranges, fractions.T, strict=True)
        return np.column_stack([span.at(column, steps) for span, column in pairs])

    def candidates(self, count: int) -> np.ndarray:
        """Return points that crowd toward the ends of each range, as Chebyshev nodes do.

        They are evenly spaced in angle on a half circle above the range. One input gets `count` of
        them, or else its settings. Several inputs get more, in a Latin hypercube.
        """
        if len(self.ranges) == 1 and self.ranges[0].settings:
            return np.array(self.ranges[0].settings)[:, None]
        if len(self.ranges) == 1:
            nodes = np.sin(np.linspace(0, np.pi / 2, count)) ** 2 if count > 1 else np.array([0.5])
            return self.at(nodes[:, None])
        even = np.linspace(-END_MARGIN, 1 + END_MARGIN, MULTIVARIATE_FACTOR * count).clip(0, 1)
        angles = random_stream("nodes").permuted(np.tile(even, (len(self.ranges), 1)), axis=1).T
        points = self.at(np.sin(angles * np.pi / 2) ** 2)
        for span, column, angle in zip(self.ranges, points.T, angles.T, strict=True):
            if span.settings:  # They are drawn by rank, or those that lie close would be missed.
                column[:] = np.take(
                    span.settings, (angle * (len(span.settings) - 1) + 0.5).astype(int)
                )
        return np.unique(points, axis=0)

    def distances(self, candidates: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """Return each candidate's distance to the nearest measured point, (candidates,).

        It is an angle, as a fraction of the half circle. Points outside the box do not count.
        """
        low, high = self.ends
        inside = np.unique(measured[((measured >= low) & (measured <= high)).all(axis=1)], axis=0)
        old, new = self._angles(inside), self._angles(candidates)
        if len(self.ranges) > 1:
            old = old[:: len(old) // MAX_MEASURED + 1]
            squares = (new**2).sum(axis=1)[:, None] - 2 * new @ old.T + (old**2).sum(axis=1)
            return np.sqrt((squares / len(self.ranges)).min(axis=1, initial=1).clip(0))
        edges, new = np.concatenate([[-np.inf], old[:, 0], [np.inf]]), new[:, 0]
        right = edges.searchsorted(new)
        return np.minimum(edges[right] - new, new - edges[right - 1]).clip(0, 1)

    def _angles(self, X: np.ndarray) -> np.ndarray:
        """Return the points' angles on the half circle above each range, from 0 to 1."""
        return np.arcsin(np.sqrt(self.shares(X).clip(0, 1))) / (np.pi / 2)
