"""Linear rescaling of a table, so that a search does not depend on the user's units.

After scaling, the largest |x| of each variable is 1, and y has a standard deviation of 1. A
variable that lies far from zero, as years do, may also be counted from a round number nearby.
"""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from askfit.dataset import Dataset

FAR_WIDTHS = 2  # A variable is far from zero if |x| exceeds this many widths of its range.


class Scaling(NamedTuple):
    """A change of units, from X to (X - origins) / x_units and from y to y / y_unit."""

    origins: np.ndarray  # (variables,)
    x_units: np.ndarray  # (variables,)
    y_unit: float

    @classmethod
    def of(cls, data: Dataset, origins: np.ndarray, ends: np.ndarray | None = None) -> Self:
        """Return the scaling for these data, with X counted from `origins`.

        If `data` is only a part of a table, give the whole table's extremes as `ends`,
        (2, variables), so that all its parts get the same units of x.
        """
        largest = np.abs((data.X if ends is None else ends) - origins).max(axis=0)
        return cls(origins, np.where(largest > 0, largest, 1.0), data.noise.y_spread)

    def scaled_x(self, X: np.ndarray) -> np.ndarray:
        """Convert X, (rows, variables), from the user's units."""
        return (X - self.origins) / self.x_units

    def scaled(self, data: Dataset) -> Dataset:
        """Convert a table and its error model from the user's units."""
        noise = data.noise.of_rows(slice(None), self.y_unit)
        return replace(data, X=self.scaled_x(data.X), noise=noise)


def origins_to_try(X: np.ndarray) -> list[np.ndarray]:
    """Return one or two arrays of origins, each (variables,), to search from.

    The first is all zeros. If any variable lies far from zero, the second moves all such ones.
    """
    zeros = np.zeros(X.shape[1])
    shifted = np.array([_round_origin(float(x.min()), float(x.max())) for x in X.T])
    return [zeros, shifted] if shifted.any() else [zeros]


def _round_origin(low: float, high: float) -> float:
    """Return the roundest number in the range or just below it, or 0 if that is near enough."""
    if high == low or max(low, -high) <= FAR_WIDTHS * (high - low):
        return 0.0
    low, digits = low - (high - low) / 4, -math.ceil(math.log10(max(-low, high)))
    while (origin := round(math.ceil(low * 10.0**digits) / 10.0**digits, digits)) > high:
        digits += 1
    return origin
