"""Numeric errors of one prediction.

Points where the truth is undefined are left out. A prediction that is not finite at any other
point is a failure, and gets the worst score.

Pareto fronts of two losses.
"""

import numpy as np

EPSILON = 1e-5
SOLVED_BELOW = np.exp(-10)
EXACT_WITHIN = 1e-6
ROUNDING = 1e-9  # relative differences below this are float64 noise


def _defined(y: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    known = np.isfinite(y)
    usable = known.any() and np.isfinite(predicted[known]).all()
    return (y[known], predicted[known]) if usable else None


def _norm(values: np.ndarray) -> float:
    return float(np.hypot.reduce(values, initial=0.0))  # the plain sum of squares would overflow


@np.errstate(over="ignore")
def mse(y: np.ndarray, predicted: np.ndarray) -> float:
    """The mean squared error, in y's units squared."""
    pair = _defined(y, predicted)
    return np.inf if pair is None else float(np.mean((pair[0] - pair[1]) ** 2))


def nmse(y: np.ndarray, predicted: np.ndarray) -> float:
    """The mean squared error over the norm of y: QUOSR's MSE_N and SRNE's NMSE."""
    error = mse(y, predicted)
    if error in (0, np.inf):
        return error
    return error / max(_norm(y[np.isfinite(y)] + EPSILON), EPSILON)


def solved(y: np.ndarray, predicted: np.ndarray) -> bool:
    """SymbolicGPT's measure: the natural log of the NMSE is under -10."""
    return bool(nmse(y, predicted) < SOLVED_BELOW)


@np.errstate(over="ignore")
def one_minus_r2(y: np.ndarray, predicted: np.ndarray) -> float:
    """A constant y has no variance to explain: it scores 0 when solved, and otherwise 1."""
    pair = _defined(y, predicted)
    if pair is None:
        return np.inf
    scale = np.abs(pair[0]).max() or 1.0
    truth, guess = pair[0] / scale, pair[1] / scale
    if np.ptp(truth) <= ROUNDING:
        return 0.0 if solved(y, predicted) else 1.0
    return float(np.mean((truth - guess) ** 2) / np.var(truth))


def r2(y: np.ndarray, predicted: np.ndarray) -> float:
    """R squared, clipped at 0."""
    return max(0.0, 1 - one_minus_r2(y, predicted))


def exact(y: np.ndarray, predicted: np.ndarray, spread: float) -> bool:
    """Whether every point is within a millionth of `spread`, or within rounding."""
    pair = _defined(y, predicted)
    return pair is not None and np.allclose(pair[1], pair[0], ROUNDING, EXACT_WITHIN * spread)


def isclose(y: np.ndarray, predicted: np.ndarray) -> bool:
    """NeSymReS's measure: over 95% of the points lie within 5% of the truth, plus 0.001."""
    known = np.isfinite(y)
    close = np.isclose(predicted[known], y[known], rtol=0.05, atol=0.001)
    return bool(known.any() and close.mean() > 0.95)


def non_dominated(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A mask of the points that no other beats on one loss while matching it on the other."""
    no_worse = (first[:, None] <= first) & (second[:, None] <= second)
    return (no_worse & ~no_worse.T).sum(axis=0) == 0
