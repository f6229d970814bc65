"""The uncertainty of fitted constants, in the linear approximation around the optimum.

Everything here starts from the weighted Jacobian J that the solver returns, with shape
(constants, rows). `Covariance` gives standard errors and detects constants that the data do not
identify. `precision_nats` gives the constants' part of a formula's description length.
"""

from typing import NamedTuple, Self

import numpy as np

from askfit.compiling import entry
from askfit.solve.vectors import dot, fill, remove_component, scale

# A direction is undetermined if its singular value is at most this fraction of the largest one.
RANK_TOLERANCE = 1e-11
# A constant is undetermined if it has a larger component than this in such a direction.
MAX_NULL_COMPONENT = 1e-3
MIN_SCALE = 1e-300  # A row of the Jacobian that is no larger than this counts as zero.


class Covariance(NamedTuple):
    """This is the inverse of J @ J.T, kept in factored form so that J may be rank-deficient.

    It is the covariance of the constants if the weighted residuals have a variance of 1.
    """

    factor: np.ndarray  # (constants, rank); the covariance is factor @ factor.T
    determined: np.ndarray  # (constants,) False where other constants can compensate for this one
    # (constants, undetermined directions). Each is scaled as if its singular value were at the
    # tolerance. A function of the constants that changes along one of them is undetermined too.
    slack: np.ndarray

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, jacobian: np.ndarray) -> Self:
        """Compute the covariance by a singular value decomposition of the weighted Jacobian.

        Each constant's row is first scaled to a largest entry of 1, so that the rank does not
        depend on units. If the Jacobian is not finite, no constant is determined.
        """
        size = len(jacobian)
        if not size or not np.isfinite(jacobian).all():
            return cls(np.zeros((size, 0)), np.zeros(size, bool), np.zeros((size, 0)))
        scales = np.abs(jacobian).max(axis=1, keepdims=True).clip(MIN_SCALE)
        # Rows of zeros make the matrix at least as tall as wide, so that no direction is missing.
        padded = np.concatenate([(jacobian / scales).T, np.zeros((size, size))])
        _, singular_values, directions = np.linalg.svd(padded, full_matrices=False)
        threshold = RANK_TOLERANCE * singular_values[0]
        kept = singular_values > threshold
        return cls(
            factor=directions[kept].T / singular_values[kept] / scales,
            determined=(np.abs(directions[~kept]) <= MAX_NULL_COMPONENT).all(axis=0),
            slack=directions[~kept].T / (threshold or 1.0) / scales * (scales > MIN_SCALE),
        )

    @property
    def matrix(self) -> np.ndarray:
        """Return the (constants, constants) matrix, with NaN for undetermined constants."""
        both_determined = np.outer(self.determined, self.determined)
        return np.where(both_determined, self.factor @ self.factor.T, np.nan)

    @property
    def standard_errors(self) -> np.ndarray:
        """Return each constant's standard error, which is infinite if it is undetermined."""
        return np.where(self.determined, np.hypot.reduce(self.factor, axis=1, initial=0), np.inf)


@entry
def precision_nats(jacobian: np.ndarray, prior_widths: np.ndarray, variance: float) -> float:
    """Return the nats needed to state the constants as precisely as the data determine them.

    This is minus the log of the Occam factor in Laplace's approximation: half the log-determinant
    of the prior covariance over the posterior covariance. A redundant constant adds almost nothing.

    `prior_widths` has shape (constants,) and holds the standard deviations of the Gaussian prior.
    `variance` is that of the weighted residuals.
    """
    # With A = J * prior_widths / sqrt(variance), the result is log(det(A @ A.T + I)) / 2. That is
    # the sum of the log norms in Gram-Schmidt on the rows of [A, I], which avoids a LAPACK call.
    size, rows = jacobian.shape
    augmented, nats = np.empty((size, rows + size)), 0.0
    for i in range(size):
        fill(augmented[i], 0.0)
        for row in range(rows):
            augmented[i, row] = jacobian[i, row] * prior_widths[i] / np.sqrt(variance)
        augmented[i, rows + i] = 1
        for j in range(i):
            remove_component(augmented[i], augmented[j])
        norm = np.sqrt(dot(augmented[i], augmented[i]))
        scale(augmented[i], 1 / norm)
        nats += np.log(norm)
    return nats
