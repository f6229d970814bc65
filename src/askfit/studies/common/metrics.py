"""This module has the numeric metrics that compare a prediction with the true y.

Each metric takes y and the prediction as (points,) arrays, and leaves out the points where y is not
finite. A prediction that is not finite at any other point is a failure and gets the worst score,
except under `isclose`, where only that point fails. `non_dominated` finds the Pareto front of two
losses.
"""

import numpy as np

EPSILON = 1e-5  # SymbolicGPT adds this to y before it takes the norm.
SOLVED_NMSE = np.exp(-10)  # SymbolicGPT counts a case as solved below this NMSE.
EXACT_TOLERANCE = 1e-6  # This is a fraction of the function's spread.
ROUNDING_TOLERANCE = 1e-9  # Relative differences below this are float64 rounding error.


@np.errstate(over="ignore")
def mse(y: np.ndarray, predicted: np.ndarray) -> float:
    """Return the mean squared error, in the units of y squared."""
    if not _is_scorable(y, predicted):
        return np.inf
    finite = np.isfinite(y)
    return float(np.mean((y[finite] - predicted[finite]) ** 2))


def nmse(y: np.ndarray, predicted: np.ndarray) -> float:
    """Return the MSE divided by the Euclidean norm of y, which is QUOSR's MSE_N and SRNE's NMSE."""
    error = mse(y, predicted)
    if error in (0, np.inf):
        return error
    # A plain sum of squares would overflow where hypot does not.
    norm = float(np.hypot.reduce(y[np.isfinite(y)] + EPSILON, initial=0.0))
    return error / max(norm, EPSILON)


def solved(y: np.ndarray, predicted: np.ndarray) -> bool:
    """Return whether the natural log of the NMSE is below -10, which is SymbolicGPT's criterion."""
    return bool(nmse(y, predicted) < SOLVED_NMSE)


@np.errstate(over="ignore")
def one_minus_r2(y: np.ndarray, predicted: np.ndarray) -> float:
    """Return the fraction of the variance of y that is unexplained, which may exceed 1.

    A constant y has no variance to explain, so the result is 0 if it is solved and 1 otherwise.
    """
    if not _is_scorable(y, predicted):
        return np.inf
    finite = np.isfinite(y)
    scale = np.abs(y[finite]).max() or 1.0
    scaled_y, scaled_prediction = y[finite] / scale, predicted[finite] / scale
    if np.ptp(scaled_y) <= ROUNDING_TOLERANCE:
        return 0.0 if solved(y, predicted) else 1.0
    return float(np.mean((scaled_y - scaled_prediction) ** 2) / np.var(scaled_y))


def r2(y: np.ndarray, predicted: np.ndarray) -> float:
    """Return the coefficient of determination, R^2, clipped at 0."""
    return max(0.0, 1 - one_minus_r2(y, predicted))


def exact(y: np.ndarray, predicted: np.ndarray, spread: float) -> bool:
    """Return whether every residual is within a millionth of `spread`, plus rounding error."""
    finite = np.isfinite(y)
    return _is_scorable(y, predicted) and np.allclose(
        predicted[finite], y[finite], rtol=ROUNDING_TOLERANCE, atol=EXACT_TOLERANCE * spread
    )


def isclose(y: np.ndarray, predicted: np.ndarray) -> bool:
    """Return whether over 95% of the points lie within 5% of y plus 0.001, as NeSymReS requires."""
    finite = np.isfinite(y)
    close = np.isclose(predicted[finite], y[finite], rtol=0.05, atol=0.001)
    return bool(finite.any() and close.mean() > 0.95)


def non_dominated(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a mask of the Pareto front of two losses. All three arrays are (candidates,).

    A candidate is dominated if another is better on one loss and no worse on the other.
    """
    no_worse = (first[:, None] <= first) & (second[:, None] <= second)
    dominates = no_worse & ~no_worse.T
    return dominates.sum(axis=0) == 0


def _is_scorable(y: np.ndarray, predicted: np.ndarray) -> bool:
    """Return whether y is finite somewhere, and the prediction is finite wherever y is."""
    finite = np.isfinite(y)
    return bool(finite.any() and np.isfinite(predicted[finite]).all())
