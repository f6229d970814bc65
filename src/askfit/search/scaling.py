"""The search's own units, in which each x reaches 1 and y has a spread of 1."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from askfit.dataset import Dataset

FAR_WIDTHS = 2  # an x this far from zero is also searched from an origin near its values


class Scaling(NamedTuple):
    """The search sees (X - origins) / x_units, and y / y_unit. `finish/units.py` goes back."""

    origins: np.ndarray  # (variables,)
    x_units: np.ndarray  # (variables,)
    y_unit: float

    @classmethod
    def of(cls, data: Dataset, origins: np.ndarray, ends: np.ndarray | None = None) -> Self:
        """The scaling that suits these data, with X counted from `origins`.

        `ends`: (2, variables) are X's extremes, if `data` is only a part of the table.
        """
        reach = np.abs((data.X if ends is None else ends) - origins).max(axis=0)
        return cls(origins, np.where(reach > 0, reach, 1.0), data.noise.y_spread)

    def scaled_x(self, X: np.ndarray) -> np.ndarray:
        """(rows, variables) in the search's units."""
        return (X - self.origins) / self.x_units

    def scaled(self, data: Dataset) -> Dataset:
        """The whole table in the search's units."""
        noise = data.noise.of_rows(slice(None), self.y_unit)
        return replace(data, X=self.scaled_x(data.X), noise=noise)


def origins_to_try(X: np.ndarray) -> list[np.ndarray]:
    """Zero, and if any variable lies far off, as years do, one more with all such ones moved."""
    moved = np.array([_round_origin(float(x.min()), float(x.max())) for x in X.T])
    return [np.zeros(len(moved)), *([moved] if moved.any() else [])]


def _round_origin(low: float, high: float) -> float:
    """The roundest number within the range or just before it, or 0 if that is near enough."""
    if high == low or max(low, -high) <= FAR_WIDTHS * (high - low):
        return 0.0
    low, digits = low - (high - low) / 4, -math.ceil(math.log10(max(-low, high)))
    while (origin := round(math.ceil(low * 10.0**digits) / 10.0**digits, digits)) > high:
        digits += 1
    return origin
