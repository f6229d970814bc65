"""What the network sees of a table. Nothing here changes with the units of x or y.

Tables come in batches: (tables, points), sorted by x, with `known` true for each one's first few.
"""

import numpy as np

MOST_POINTS = 64  # a longer table is averaged down to this many
GRID = 32
ORDERS = 4  # of divided differences
DEGREES = 14  # of orthogonal polynomials
FEATURES = GRID * (ORDERS + 4) + 7 * DEGREES + 6


def table_features(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(FEATURES,) for one table with at least two distinct x, in any order."""
    distinct, group = np.unique(x, return_inverse=True)
    if len(distinct) > MOST_POINTS:
        group = group * MOST_POINTS // len(distinct)
    x, y = (np.bincount(group, column) / np.bincount(group) for column in (x, y))
    return curve_features(x[None], y[None], np.array([len(x)]))[0]


@np.errstate(all="ignore")
def curve_features(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(tables, FEATURES), where table t has counts[t] points."""
    counts = counts[:, None]
    known, low = np.arange(x.shape[1]) < counts, x[:, :1]
    half = (np.take_along_axis(x, counts - 1, axis=1) - low) / 2
    u = np.where(known, (x - low) / half - 1, np.inf)  # from -1 to 1
    mean, spread = (f(y, axis=1, keepdims=True, where=known) for f in (np.mean, np.std))
    median = _median(y, known)
    # A pole would flatten everything else on the scale of the standard deviation.
    usual = _median(np.abs(y - median), known) + 1e-6 * spread
    scales = np.stack([(y - median) / usual, (y - mean) / spread, y / (np.abs(median) + usual)])
    shares, left = _expansions(u, np.stack([y, np.log(np.abs(y)), 1 / y, y * x], axis=1), known)
    parts = [_local_shape(u, scales, counts)]
    parts += [shares[0], left[0], shares[1], left[1], shares[2], left[2], left[3]]
    parts += [_squashed(4 * (low / half + 1)), _squashed(20 * low / half) / 2]
    parts += [_squashed(mean / spread), np.log(spread / usual) / 2]
    parts += [np.log(counts / 20), (mean - median) / spread]
    features = np.concatenate(parts, axis=1, dtype=np.float32)
    return np.where(np.isfinite(features), features.clip(-8, 8), 0)


def _median(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    middle = (known.sum(axis=1, keepdims=True) - np.arange(2)) // 2
    ordered = np.sort(np.where(known, values, np.inf))
    return np.take_along_axis(ordered, middle, axis=1).mean(axis=1, keepdims=True)


def _squashed(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values))


def _local_shape(u: np.ndarray, scales: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """At each node: y on three scales, the gap to a point, and the nearest divided differences."""
    table, nodes = np.arange(len(u))[:, None], 2 * np.arange(GRID) / (GRID - 1) - 1
    left = np.minimum((u[:, 1:, None] < nodes).sum(axis=1), counts - 2)  # (tables, nodes)
    below, above = u[table, left], u[table, left + 1]
    share = (nodes - below) / (above - below)
    first, second = scales[:, table, left], scales[:, table, left + 1]
    robust, standard, plain = first + share * (second - first)
    cells = [_squashed(robust), standard, _squashed(4 * plain) / 2]
    cells.append(8 * np.minimum(nodes - below, above - nodes))
    differences = scales[0]
    for order in range(1, ORDERS + 1):
        differences = (np.roll(differences, -1, 1) - differences) / (np.roll(u, -order, 1) - u)
        nearest = left + ((share > 0.5) | order % 2) - (order + 1) // 2
        chosen = differences[table, np.minimum(nearest, counts - order - 1).clip(0)]
        cells.append(np.where(order < counts, _squashed(3 * chosen) / (1 + order / 2), 0))
    return np.stack(cells, axis=2).reshape(len(u), -1)


def _expansions(u: np.ndarray, curves: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each degree's share of what lower ones left of a curve, and the log of what it leaves.

    How fast that falls, and where it stops, tell smoothness, symmetry and noise. `curves` is
    (tables, curves, points), and the result (2, curves, tables, DEGREES).
    """
    u, rest, counts = np.where(known, u, 0), np.where(known[:, None], curves, 0), known.sum(axis=1)
    basis = np.zeros((len(u), DEGREES, u.shape[1]))  # polynomials, orthonormal on these very points
    along, norms = np.empty((2, DEGREES, *curves.shape[:2]))
    for degree in range(DEGREES):
        new = (basis[:, degree - 1] * u if degree else 1.0 * known)[:, None]
        new -= new @ basis[:, :degree].mT @ basis[:, :degree]
        basis[:, degree, None] = new = new / np.sqrt(np.vecdot(new, new))[..., None]
        along[degree] = np.vecdot(rest, new)
        rest -= along[degree, ..., None] * new
        norms[degree] = np.sqrt(np.vecdot(rest, rest))
    found = [
        2 * along[1:] / (norms[:-1] + 1e-10 * norms[0]),
        np.log(norms[1:] / norms[0] + 1e-10) / 5,
    ]
    padded = np.pad(np.transpose(found, (0, 3, 2, 1)), [(0, 0)] * 3 + [(0, 1)])
    return np.where(np.arange(1, DEGREES + 1) < np.minimum(counts - 1, DEGREES)[:, None], padded, 0)
