"""This module gives standard errors and tests for repeated measures, which count subjects.

The rows of one subject may be correlated in any way, and only the subjects are independent. The
covariance is the cluster-robust sandwich estimator of the linearised fit, with the bias correction
of Bell and McCaffrey (CR2). If all subjects are measured alike, that equals the linearised
leave-one-subject-out jackknife. Each quantity gets its own Satterthwaite degrees of freedom, which
then are the number of subjects less one.

Everything is computed in the coordinates of an orthonormal basis of the weighted Jacobian.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc

from askfit.dataset import Dataset
from askfit.fit.model import Model

# A subject with this leverage in some direction decides it alone, and leaves no residual there.
FULL_LEVERAGE = 1 - 1e-8
# A quantity has no standard error unless the residuals show this fraction of its variance.
MIN_VISIBLE_VARIANCE = 0.9


class WaldTest(NamedTuple):
    """This is the outcome of an F test. It is NaN throughout if the subjects are too few."""

    statistic: float
    dof: float  # the degrees of freedom of the denominator
    p: float


def basis_of(model: Model) -> np.ndarray:
    """Return orthonormal columns, (rows, directions), that span the model's weighted Jacobian."""
    return model.jacobian @ model.unit_covariance.factor


class Subjects:
    """This holds each subject's part in a linearised fit, whose `basis` is (rows, directions)."""

    def __init__(self, data: Dataset, basis: np.ndarray) -> None:
        subject_of_row = np.unique(np.asarray(data.subjects), return_inverse=True)[1]
        self.basis = basis
        # A product with this matrix, (subjects, rows), sums over the rows of each subject.
        self.sums = csr_array((np.ones(len(data)), (subject_of_row, np.arange(len(data)))))
        # Both of these are (subjects, directions, directions).
        self.leverages = np.zeros((self.sums.shape[0], basis.shape[1], basis.shape[1]))
        for index, column in enumerate(basis.T):
            self.leverages[:, index] = self.sums @ (basis * column[:, None])
        values, vectors = np.linalg.eigh(self.leverages)
        scales = np.where(values < FULL_LEVERAGE, 1 - values, np.inf) ** -0.5
        self.corrections = (vectors * scales[:, None]) @ vectors.swapaxes(1, 2)

    def factor(self, residuals: np.ndarray) -> np.ndarray:
        """Return F, (directions, directions), so that F F' is the covariance of the coordinates.

        `residuals` is (rows,) and weighted. Its part within the basis is removed first.
        """
        residuals = residuals - self.basis @ (residuals @ self.basis)
        scores = self.sums @ (self.basis * residuals[:, None])
        influences = (self.corrections @ scores[:, :, None])[:, :, 0]
        values, vectors = np.linalg.eigh(influences.T @ influences)
        return vectors * np.sqrt(values.clip(0))

    def dof(self, direction: np.ndarray) -> float:
        """Return the degrees of freedom along a direction, or 0 if one subject alone decides it."""
        if not (length := float(np.hypot.reduce(direction, initial=0))):
            return len(self.leverages) - 1
        corrected = self.corrections @ (direction / length)
        fitted = (self.leverages @ corrected[:, :, None])[:, :, 0]
        totals, absorbed = (corrected * fitted).sum(axis=1), (fitted**2).sum(axis=1)
        # The estimated variance is a quadratic form in the errors. These are its first two moments.
        mean = totals.sum() - absorbed.sum()
        half_variance = totals @ (totals - 2 * absorbed) + np.sum((fitted.T @ fitted) ** 2)
        return float(mean**2 / half_variance) if mean > MIN_VISIBLE_VARIANCE else 0.0

    def test(self, contrasts: np.ndarray, values: np.ndarray, residuals: np.ndarray) -> WaldTest:
        """Test whether the estimated `values`, (contrasts,), could all be zero.

        `contrasts` is (directions, contrasts), with orthonormal columns. The Wald statistic is
        compared with Hotelling's T-squared, on the contrasts' mean degrees of freedom.
        """
        count, dofs = len(values), [self.dof(contrast) for contrast in contrasts.T]
        if min(dofs) == 0 or (dof := float(np.mean(dofs)) - count + 1) < 1 - 1e-9:
            return WaldTest(math.nan, math.nan, math.nan)
        factor = contrasts.T @ self.factor(residuals)
        ridge = 1e-20 * (values @ values + 1e-100) * np.eye(count)  # An exact fit has no variance.
        chi2 = float(values @ np.linalg.solve(factor @ factor.T + ridge, values))
        statistic = abs(chi2) / count * dof / (dof + count - 1)
        return WaldTest(statistic, dof, float(fdtrc(count, dof, statistic)))
