"""How well the data fix a fit's constants, from its weighted Jacobian: (constants, rows)."""

from typing import NamedTuple, Self

import numpy as np

from askfit.compiling import entry
from askfit.solve.vectors import dot, fill, remove_component, scale

SINGULAR = 1e-11  # a direction with less of the largest singular value is not determined


class Covariance(NamedTuple):
    """The inverse of J J': the constants' covariance if the weighted residuals have variance 1."""

    factor: np.ndarray  # (constants, determined directions); times its transpose, the covariance
    determined: np.ndarray  # (constants,) False for one that others can make up for
    # (constants, other directions), each as long as if it were only just determined. A function of
    # the constants that changes along one is not determined either.
    slack: np.ndarray

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, jacobian: np.ndarray) -> Self:
        """By singular values, with each constant in units that suit it."""
        size = len(jacobian)
        if not size or not np.isfinite(jacobian).all():
            return cls(np.zeros((size, 0)), np.zeros(size, bool), np.zeros((size, 0)))
        units = np.abs(jacobian).max(axis=1, keepdims=True).clip(1e-300)
        columns = np.pad((jacobian / units).T, [(0, size), (0, 0)])  # at least as tall as wide
        _, singular, directions = np.linalg.svd(columns, full_matrices=False)
        fixed = singular > SINGULAR * singular[0]
        determined = (np.abs(directions[~fixed]) <= 1e-3).all(axis=0)
        slack = directions[~fixed].T / (SINGULAR * singular[0] or 1.0) / units * (units > 1e-300)
        return cls(directions[fixed].T / singular[fixed] / units, determined, slack)

    @property
    def matrix(self) -> np.ndarray:
        """(constants, constants), NaN where not determined."""
        known = np.outer(self.determined, self.determined)
        return np.where(known, self.factor @ self.factor.T, np.nan)

    @property
    def standard_errors(self) -> np.ndarray:
        """(constants,), infinite where not determined."""
        return np.where(self.determined, np.hypot.reduce(self.factor, axis=1, initial=0), np.inf)


@entry
def precision_nats(jacobian: np.ndarray, prior_widths: np.ndarray, variance: float) -> float:
    """What the data teach about the constants, from these prior widths (Laplace's method).

    It is half the log-determinant of the prior's covariance over the posterior's. A constant that
    others make redundant adds nothing. Gram-Schmidt gives it without the cost of a call to LAPACK.
    """
    size, rows = jacobian.shape
    stacked, nats = np.empty((size, rows + size)), 0.0
    for i in range(size):
        fill(stacked[i], 0.0)
        for row in range(rows):
            stacked[i, row] = jacobian[i, row] * prior_widths[i] / np.sqrt(variance)
        stacked[i, rows + i] = 1
        for j in range(i):
            remove_component(stacked[i], stacked[j])
        norm = np.sqrt(dot(stacked[i], stacked[i]))
        scale(stacked[i], 1 / norm)
        nats += np.log(norm)
    return nats
