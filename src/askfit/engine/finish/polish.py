"""The last fit of a formula: on every row, in the user's units, to full precision."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.expr.tree import Node, shared_in
from askfit.solve.covariance import Covariance
from askfit.solve.least_squares import solve
from askfit.solve.marquardt import Descent
from askfit.solve.separable import separate

THOROUGH = Descent(max_iterations=500, tolerance=1e-14)
QUICK = Descent(max_iterations=30, tolerance=1e-9)
QUICK_FROM_ROWS = 5000


@dataclass(frozen=True)
class Polished:
    """A formula at its least-squares constants, before any is rounded or named."""

    template: Node  # with shared constants
    values: np.ndarray  # (constants,), of which the template may have lost some to tidying
    rss: float  # weighted
    jacobian: np.ndarray  # (constants, rows), weighted
    data: Dataset

    @classmethod
    def of(cls, template: Node, start: np.ndarray, data: Dataset) -> Self:
        """One descent from `start`: (constants,)."""
        descent = QUICK if len(data) >= QUICK_FROM_ROWS else THOROUGH
        return cls(
            template, *solve(separate(template), data.weighted, start[None], descent)[:3], data
        )

    @cached_property
    def used(self) -> list[int]:
        """The indices of the constants that the template has."""
        return shared_in(self.template)

    @property
    def variance(self) -> float:
        """Of the weighted residuals. NaN when no row is left over."""
        spare = len(self.data) - len(self.used)
        return self.rss / spare if spare > 0 else np.nan

    @cached_property
    def unit_covariance(self) -> Covariance:
        """Of the constants that are used, if that variance were 1."""
        return Covariance.of(self.jacobian[self.used])

    def covariance(self, indices: list[int]) -> np.ndarray:
        """(indices, indices), and 0 for a constant that is no longer used."""
        matrix = np.zeros((len(self.values), len(self.values)))
        matrix[np.ix_(self.used, self.used)] = self.unit_covariance.matrix * self._scale**2
        return matrix[np.ix_(indices, indices)]

    def stderr(self, index: int, scale: float | None = None) -> float:
        """One constant's standard error: infinite if others can make up for it.

        `scale` is the weighted residuals' standard deviation, in place of the estimate.
        """
        unit_error = self.unit_covariance.standard_errors[self.used.index(index)]
        return float(unit_error * (self._scale if scale is None else scale))

    @property
    def _scale(self) -> float:
        return 1.0 if self.data.noise.has_sigmas else math.sqrt(self.variance)
