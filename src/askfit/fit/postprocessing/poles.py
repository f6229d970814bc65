"""Finding where a formula is infinite or undefined among its data, and whether the data show that.

A search can hide a narrow pole between two rows, where it costs the fit nothing but would ruin a
prediction. A pole that the neighbouring rows plainly rise toward is taken to be real. Any other is
called unseen, and its formula is passed over.
"""

import math
from collections.abc import Iterator

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.program import evaluate, value_of
from askfit.expr.tree import Node, apply
from askfit.fit.outliers import MAX_NEIGHBOUR_ROWS, nearest_neighbours
from askfit.fit.postprocessing.refit import EXACT_RSS_FACTOR

PARTIAL_OPERATORS = ("div", "log", "pow", "tan", "sqrt", "asin", "acos")  # These can be undefined.
GRID_POINTS = 2001  # A formula in one variable is examined at this many evenly spaced x.
MAX_POLES = 3
MAX_ROWS = 2000
CURVATURE_Z_SCORE = 2.5  # Rows bend toward a pole if they do so by this many standard errors.
# With two or more variables, the three rows nearest a pole must have a y beyond this quantile.
NEAREST_ROWS, EXTREME_QUANTILE = 3, 0.85


@np.errstate(all="ignore")
def has_unseen_pole(tree: Node, data: Dataset) -> bool:
    """Tell whether the formula is infinite or undefined between rows that show no such thing.

    A formula that fits exactly is taken to be the law, wherever its poles are.
    """
    if not any(node.op in PARTIAL_OPERATORS for node in tree.walk()):
        return False
    data = data[np.lexsort(data.X.T[::-1])] if data.x_sigma is not None else data
    rows = data.thinned(MAX_ROWS)
    residuals = (rows.y - evaluate(tree, rows.X)) * rows.noise.weights
    if residuals @ residuals <= EXACT_RSS_FACTOR * rows.noise.perfect_rss or rows.distinct < 2:
        return False
    if data.variables > 1:
        return _has_unseen_multivariate_pole(tree, rows)
    grid = np.linspace(rows.x[0], rows.x[-1], GRID_POINTS)[:, None]
    if np.isnan(evaluate(tree, grid)).sum() > 1:  # A single point may be a removable 0/0.
        return True
    sd = math.sqrt(np.mean(residuals**2))
    return not all(_rows_show(pole, tree, data, sd) for pole in find_poles(tree, rows).values())


def _rows_show(pole: float, tree: Node, data: Dataset, sd: float) -> bool:
    """Tell whether the rows on each side head for the pole, plainly or on top of a trend.

    `sd` is the standard deviation of the formula's weighted residuals.
    """
    x, first, counts = np.unique(data.x, return_index=True, return_counts=True)
    y, right = np.add.reduceat(data.y, first) / counts, int(x.searchsorted(pole))
    if not 0 < right < len(x):
        return True
    errors = sd / data.noise.weights[first] / np.sqrt(counts)
    near = pole + np.array([[x[right - 1] - pole], [x[right] - pole]]) * 1e-6
    signs = np.sign(evaluate(tree, near) - y[[right - 1, right]])  # Each side runs up or down.
    sides = [
        np.arange(right - 1, -1, -1)[:4],
        np.arange(right, len(x))[:4],
    ]  # The nearest is first.
    rising, bending = [], []
    for rows, sign in zip(sides, signs, strict=True):
        steps = np.abs(np.diff(x[rows]))
        slopes = -sign * np.diff(y[rows]) / steps  # They are positive toward the pole's infinity.
        if len(slopes):
            rising.append(slopes[0] > max(slopes[1:2].max(initial=0), 0))
        if len(slopes) > 1:
            # A trend cancels in the change of slope, which a pole makes ever larger toward itself.
            bends, noise = -np.diff(slopes), errors[rows].max() * math.sqrt(6) / steps[:2].min()
            bending.append(bends[0] > max(CURVATURE_Z_SCORE * noise, 1.5 * np.abs(bends[1:]).sum()))
    jumps_the_right_way = signs[0] == signs[1] or signs[0] * (y[right - 1] - y[right]) > 0
    return (any(rising) and all(rising) and jumps_the_right_way) or (any(bending) and all(bending))


def _has_unseen_multivariate_pole(tree: Node, data: Dataset) -> bool:
    """Look for undefined values between rows, and for poles whose nearest rows have a usual y."""
    # A law's domain need not be convex, so only the points between nearest neighbours are tried.
    X = data.thinned(MAX_NEIGHBOUR_ROWS).X
    if np.isnan(evaluate(tree, (X + X[nearest_neighbours(X)]) / 2)).any():
        return True
    linear = np.column_stack([np.ones(len(data)), data.X / np.abs(data.X).max(axis=0).clip(1e-300)])
    detrended = data.y - linear @ np.linalg.lstsq(linear, data.y)[0]
    distances = np.abs([y - np.median(y) for y in (data.y, detrended)])
    for part in crossed_singularities(tree, data):
        nearest = np.abs(evaluate(part, data.X)).argsort()[:NEAREST_ROWS]
        extreme = np.quantile(distances, EXTREME_QUANTILE, axis=1)
        if (np.median(distances[:, nearest], axis=1) < extreme).all():
            return True
    return False


def crossed_singularities(tree: Node, data: Dataset) -> Iterator[Node]:
    """Yield each denominator or argument of a log that has both signs, unless it is one input."""
    for part in dict.fromkeys(part for node in tree.walk() for part in _singular_parts(node)):
        if part.op != "var" and np.ptp(np.sign(evaluate(part, data.X))) == 2:
            yield part


@np.errstate(all="ignore")
def find_poles(tree: Node, data: Dataset) -> dict[float, float]:
    """Find the first MAX_POLES poles of a formula in one variable, within the data's range.

    A pole is a zero of a denominator, or of a log's argument, near which the formula keeps growing.
    The result maps each pole's x, rounded for display, to its exact value.
    """
    grid, poles = np.linspace(data.x[0], data.x[-1], GRID_POINTS), {}
    offsets = (grid[1] - grid[0]) * np.outer([1, -1], [1e-2, 1e-5, 1e-8]).reshape(-1, 1)
    for part in (part for node in tree.walk() for part in _singular_parts(node)):
        for left in np.flatnonzero(_changes_sign(part, grid))[: 4 * MAX_POLES]:
            root = _root(part, grid[left], grid[left + 1])
            near = evaluate(tree, root + offsets)
            # A log grows by equal steps, and a pole faster. A root, however steep, settles.
            first, second = np.abs(np.diff(near.reshape(2, 3))).T
            keeps_growing = (first > 0.01 * data.noise.y_spread) & ~(second < 0.9 * first)
            if keeps_growing.any() or np.isinf(near).any():
                poles[round(root, 6 - math.floor(math.log10(grid[-1] - grid[0]))) + 0.0] = root
    return dict(sorted(poles.items())[:MAX_POLES])


def _singular_parts(node: Node) -> Iterator[Node]:
    """Yield the expressions that change sign where the node may be infinite."""
    if node.op == "tan":
        yield apply("cos", *node.args)
    elif node.op in ("div", "log") or (node.op == "pow" and not _is_positive(node.args[1])):
        pending = [node.args[0 if node.op == "pow" else -1]]
        while pending:
            part = pending.pop()
            if part.op in ("abs", "sqrt", "pow", "mul"):  # These are zero where an argument is.
                pending += part.args if part.op == "mul" else part.args[:1]
            elif part.has_variable:
                yield part


def _is_positive(node: Node) -> bool:
    return not node.has_variable and value_of(node) > 0


def _changes_sign(tree: Node, grid: np.ndarray) -> np.ndarray:
    """Return a mask, (points - 1,), of the grid's intervals over which the tree changes sign."""
    values = evaluate(tree, grid[:, None])
    return values[:-1] * np.sign(values[1:]) <= 0


def _root(tree: Node, low: float, high: float) -> float:
    """Narrow an interval with a sign change on ever finer grids, and return its middle."""
    for _ in range(6):
        grid = np.linspace(low, high, 201)
        low, high = grid[_changes_sign(tree, grid).argmax() :][:2]
    return float(low + high) / 2
