"""A formula's constants at their least-squares values, and how well the data fix them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from askfit.engine.points import Points
from askfit.engine.projection import fit_separable, jacobian
from askfit.engine.separable import separate
from askfit.expr.tree import Node

POLISHING = (500, 1e-14)
QUICK_POLISHING = (30, 1e-9)
QUICK_FROM = 5000  # points
SINGULAR = 1e-11  # a direction with less of the largest singular value is not determined


@dataclass(frozen=True)
class Estimate:
    template: Node  # with shared constants
    values: np.ndarray
    error: float  # the weighted sum of squares
    points: Points

    @classmethod
    def polished(cls, template: Node, values: np.ndarray, points: Points) -> Self:
        program = separate(template)[:3]
        patience = QUICK_POLISHING if len(points) >= QUICK_FROM else POLISHING
        starts = np.array(values[None], np.float64)
        values, error, _ = fit_separable(*program, *points.data, starts, 0, *patience, 0.0)
        return cls(template, values, error, points)

    @cached_property
    def used(self) -> list[int]:
        return sorted({int(node.value) for node in self.template.walk() if node.op == "shared"})

    @cached_property
    def slopes(self) -> np.ndarray:
        """(used constants, points), weighted."""
        x, _, weights = self.points.data
        return jacobian(*separate(self.template)[:3], x, weights, self.values)[0][self.used]

    @property
    def scatter(self) -> float:
        """The variance of the weighted residuals. NaN when no point is left over."""
        spare = len(self.points) - len(self.used)
        return self.error / spare if spare > 0 else np.nan

    @cached_property
    @np.errstate(all="ignore")
    def unit_errors(self) -> np.ndarray:
        """Each constant's standard error if the weighted residuals had a variance of 1.

        It is infinite for a constant that others can make up for.
        """
        errors = np.full(len(self.values), np.inf)
        if not self.used or not np.isfinite(self.slopes).all():
            return errors
        sizes = np.abs(self.slopes).max(axis=1).clip(1e-300)
        columns = np.pad((self.slopes / sizes[:, None]).T, [(0, len(self.used)), (0, 0)])
        _, singular, directions = np.linalg.svd(columns, full_matrices=False)
        fixed = singular > SINGULAR * singular[0]
        spread = np.linalg.norm(directions[fixed] / singular[fixed, None], axis=0) / sizes
        errors[self.used] = np.where(
            (np.abs(directions[~fixed]) > 1e-3).any(axis=0), np.inf, spread
        )
        return errors

    @np.errstate(invalid="ignore")
    def standard_errors(self) -> np.ndarray:
        """From the sigmas as given, or else from the scatter about the fit."""
        return self.unit_errors * (np.sqrt(self.scatter) if self.points.sigma is None else 1)
