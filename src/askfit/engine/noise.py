"""What is assumed of y's errors. Each kind of noise weighs the rows, and prices a misfit.

`rss` is always the sum of squares of the weighted residuals, and `variance` is their variance.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

ROUNDING = 1e-13  # a residual below this share of y is the arithmetic's own


@dataclass(frozen=True, eq=False)
class Noise:
    """Gaussian errors of one unknown size. The other kinds change how the rows are weighed."""

    y: np.ndarray  # (rows,) as measured
    has_sigmas: ClassVar[bool] = False  # True where the weights say how large the errors are

    @cached_property
    def weights(self) -> np.ndarray:
        """(rows,). They make each residual a pure number: a share of y's spread, or of a sigma."""
        return np.full(len(self.y), 1 / self.y_spread)

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        """The same noise on some of the rows, with y counted in multiples of `y_unit`."""
        return replace(self, y=self.y[rows] / y_unit)

    @cached_property
    def y_spread(self) -> float:
        """The standard deviation of y, or its size if it is constant."""
        size = float(np.abs(self.y).max()) or 1.0
        spread = float((self.y / size).std())
        return size * (spread if spread > ROUNDING else 1)

    @cached_property
    def perfect_variance(self) -> float:
        """What the rounding of the arithmetic leaves. A fit that reaches it is perfect."""
        level = float(np.mean((self.y * self.weights) ** 2))
        return ROUNDING**2 * (level + float((100 * self.y_spread * self.weights.min()) ** 2))

    @cached_property
    def perfect_rss(self) -> float:
        """The same, summed over the rows."""
        return self.perfect_variance * len(self.y)

    def variance(self, rss: float, n_constants: int) -> float:
        """Of the weighted residuals. A fit earns nothing by lying closer than any sigmas say."""
        spare = max(len(self.y) - n_constants, 1)
        return max(rss / spare, self.perfect_variance, float(self.has_sigmas))

    def nats(self, rss: float, variance: float) -> float:
        """Minus the log-likelihood, up to a constant that is the same for every kind of noise."""
        return (len(self.y) * math.log(variance) + rss / variance) / 2 - self._log_weights

    def typical_error(self, variance: float) -> float:
        """The standard deviation to expect of one more measurement, in y's units."""
        return math.sqrt(variance) / float(np.median(self.weights))

    @cached_property
    def _log_weights(self) -> float:
        return float(np.log(self.weights).sum())


@dataclass(frozen=True, eq=False)
class GivenNoise(Noise):
    """Gaussian errors whose sizes the user knows."""

    sigma: np.ndarray  # (rows,) standard deviations, in y's units
    has_sigmas: ClassVar[bool] = True

    @cached_property
    def weights(self) -> np.ndarray:
        return 1 / self.sigma

    def of_rows(self, rows: np.ndarray | slice, y_unit: float = 1.0) -> Self:
        return replace(self, y=self.y[rows] / y_unit, sigma=self.sigma[rows] / y_unit)


@dataclass(frozen=True, eq=False)
class RelativeNoise(GivenNoise):
    """Gaussian errors that are a fixed share of y."""

    share: float
