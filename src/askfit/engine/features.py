"""What the network sees of a table. Nothing here changes with the units of x or y."""

import numpy as np
from numba import njit

MOST_POINTS = 64  # a longer table is averaged down to this many
GRID = 32
ORDERS = 4  # of divided differences
DEGREES = 14  # of orthogonal polynomials
FEATURES = GRID * (ORDERS + 4) + 7 * DEGREES + 6


def table_features(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(FEATURES,) for at least two distinct x, in any order."""
    distinct, group = np.unique(x, return_inverse=True)
    if len(distinct) > MOST_POINTS:
        group = group * MOST_POINTS // len(distinct)
    x, y = (np.bincount(group, column) / np.bincount(group) for column in (x, y))
    return curve_features(x[None], y[None], np.array([len(x)]))[0]


@njit(cache=True, error_model="numpy")
def curve_features(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Row r has counts[r] points, sorted by x. Returns (rows, FEATURES)."""
    features = np.zeros((len(x), FEATURES), np.float32)
    for row in range(len(x)):
        _describe(x[row, : counts[row]], y[row, : counts[row]], features[row])
        for place in range(FEATURES):
            value = features[row, place]
            features[row, place] = min(max(value, -8), 8) if np.isfinite(value) else 0
    return features


@njit(error_model="numpy")
def _describe(x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    half = (x[-1] - x[0]) / 2
    u = (x - x[0]) / half - 1
    mean, spread, median = y.mean(), y.std(), np.median(y)
    # A pole would flatten everything else on the scale of the standard deviation.
    usual = np.median(np.abs(y - median)) + 1e-6 * spread
    _local_shape(u, (y - median) / usual, (y - mean) / spread, y / (abs(median) + usual), out)
    rest = out[GRID * (ORDERS + 4) :]
    basis = _polynomials(u)
    _expansion(basis, y, rest[:DEGREES], rest[DEGREES:])
    _expansion(basis, np.log(np.abs(y)), rest[2 * DEGREES :], rest[3 * DEGREES :])
    _expansion(basis, 1 / y, rest[4 * DEGREES :], rest[5 * DEGREES :])
    _expansion(basis, y * x, np.empty(DEGREES, np.float32), rest[6 * DEGREES :])
    rest[-6], rest[-5] = _squashed(4 * (x[0] / half + 1)), _squashed(20 * x[0] / half) / 2
    rest[-4], rest[-3] = _squashed(mean / spread), np.log(spread / usual) / 2
    rest[-2], rest[-1] = np.log(len(x) / 20), (mean - median) / spread


@njit(error_model="numpy", inline="always")
def _squashed(value: float) -> float:
    return np.sign(value) * np.log(1 + abs(value))


@njit(error_model="numpy")
def _local_shape(
    u: np.ndarray, robust: np.ndarray, standard: np.ndarray, plain: np.ndarray, out: np.ndarray
) -> None:
    """At each node: y on three scales, the gap to a point, and the nearest divided differences."""
    n = len(u)
    differences = np.zeros((ORDERS + 1, n))
    differences[0] = robust
    for order in range(1, ORDERS + 1):
        for p in range(n - order):
            rise = differences[order - 1, p + 1] - differences[order - 1, p]
            differences[order, p] = rise / (u[p + order] - u[p])
    left = 0
    for node in range(GRID):
        at = 2 * node / (GRID - 1) - 1
        while left < n - 2 and u[left + 1] < at:
            left += 1
        share = (at - u[left]) / (u[left + 1] - u[left])
        cell = out[node * (ORDERS + 4) :]
        cell[0] = _squashed(robust[left] + share * (robust[left + 1] - robust[left]))
        cell[1] = standard[left] + share * (standard[left + 1] - standard[left])
        cell[2] = _squashed(4 * (plain[left] + share * (plain[left + 1] - plain[left]))) / 2
        cell[3] = 8 * min(at - u[left], u[left + 1] - at)
        for order in range(1, min(ORDERS + 1, n)):
            first = min(
                max(left + int(share > 0.5 or order % 2) - (order + 1) // 2, 0), n - order - 1
            )
            cell[3 + order] = _squashed(3 * differences[order, first]) / (1 + order / 2)


@njit(error_model="numpy", fastmath={"reassoc", "contract"})
def _polynomials(u: np.ndarray) -> np.ndarray:
    """(degrees, points), orthonormal on these very points."""
    basis = np.empty((min(DEGREES + 1, len(u)), len(u)))
    basis[0] = 1 / np.sqrt(len(u))
    for degree in range(1, len(basis)):
        for p in range(len(u)):
            basis[degree, p] = basis[degree - 1, p] * u[p]
        for lower in range(degree):
            _remove(basis[lower], basis[degree])
        basis[degree] /= _norm(basis[degree])
    return basis


@njit(error_model="numpy")
def _expansion(basis: np.ndarray, y: np.ndarray, shares: np.ndarray, left: np.ndarray) -> None:
    """Each degree's share of what lower ones left, and the log of what it leaves.

    How fast that falls, and where it stops, tell smoothness, symmetry and noise.
    """
    rest = y.copy()
    _remove(basis[0], rest)
    whole = before = _norm(rest)
    for degree in range(1, len(basis) - 1):
        along = _remove(basis[degree], rest)
        shares[degree - 1] = 2 * along / (before + 1e-10 * whole)
        before = _norm(rest)
        left[degree - 1] = np.log(before / whole + 1e-10) / 5


@njit(error_model="numpy", fastmath={"reassoc", "contract"})
def _remove(direction: np.ndarray, vector: np.ndarray) -> float:
    along = 0.0
    for p in range(len(vector)):
        along += direction[p] * vector[p]
    for p in range(len(vector)):
        vector[p] -= along * direction[p]
    return along


@njit(error_model="numpy", fastmath={"reassoc", "contract"})
def _norm(vector: np.ndarray) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return np.sqrt(total)
