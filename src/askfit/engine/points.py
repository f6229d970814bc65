"""Measurements, sorted by x."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from askfit.engine.projection import Data

ROUNDING = 1e-13  # a residual below this share of y is the arithmetic's own


@dataclass(frozen=True)
class Points:
    x: np.ndarray
    y: np.ndarray
    sigma: np.ndarray | None = None  # of each y, where known

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, sigma: np.ndarray | None = None) -> Self:
        """The order of the rows makes no difference to any result."""
        order = np.lexsort([y, x] if sigma is None else [sigma, y, x])
        return cls(x[order], y[order], None if sigma is None else sigma[order])

    def __len__(self) -> int:
        return len(self.x)

    def thinned(self, most: int) -> Self:
        if len(self) <= most:
            return self
        # One row from each of equal stretches. Even steps could fall in time with a wave.
        edges = np.linspace(0, len(self), most + 1).astype(int)
        rows = np.random.default_rng(0).integers(edges[:-1], edges[1:])
        rows[[0, -1]] = 0, len(self) - 1
        return type(self)(
            self.x[rows], self.y[rows], None if self.sigma is None else self.sigma[rows]
        )

    def proportional(self) -> Self:
        """With sigmas in proportion to y, and too small to limit any fit."""
        return type(self)(self.x, self.y, ROUNDING * np.abs(self.y))

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(np.diff(self.x))) + 1

    @cached_property
    def y_unit(self) -> float:
        """The standard deviation of y, or else its size."""
        size = float(np.abs(self.y).max()) or 1.0
        spread = float((self.y / size).std())
        return size * (spread if spread > ROUNDING else 1)

    @cached_property
    def weights(self) -> np.ndarray:
        """They make each residual a pure number: a share of its sigma, or of y's spread."""
        return np.full(len(self), 1 / self.y_unit) if self.sigma is None else 1 / self.sigma

    @cached_property
    def data(self) -> Data:
        return np.array(self.x[:, None], order="C"), np.array(self.y), self.weights

    @cached_property
    def floor(self) -> float:
        """The variance of weighted residuals below which a fit counts as perfect."""
        level = float(np.mean((self.y * self.weights) ** 2))
        return ROUNDING**2 * (level + (100 * self.y_unit * self.weights.min()) ** 2)

    def variance(self, error: float, constants: int) -> float:
        """Of the weighted residuals. A fit earns nothing by lying closer than the sigmas."""
        least = self.floor if self.sigma is None else max(self.floor, 1.0)
        return max(error / max(len(self) - constants, 1), least)
