"""Where a formula is infinite or has no value among its data, and whether the data show that."""

import math
from collections.abc import Iterator

import numpy as np

from askfit.dataset import Dataset
from askfit.expr.program import evaluate, value_of
from askfit.expr.tree import Node, apply
from askfit.fit.outliers import MAX_NEIGHBOUR_ROWS, nearest_neighbours

GRID_POINTS = 2001
MAX_POLES = 3
MAX_ROWS = 2000
BEND_SCORE = 2.5  # Rows bend toward a pole if they do so by this many standard errors.
NEAREST_ROWS, EXTREME_QUANTILE = 3, 0.85  # In several variables, so many must have so extreme a y.


@np.errstate(all="ignore")
def has_unseen_pole(tree: Node, data: Dataset) -> bool:
    """Return whether the formula is infinite or undefined between rows that show no such thing.

    A formula that fits exactly, with rows to spare, is taken to be the law wherever its poles are.
    """
    if not any(
        node.op in ("div", "log", "pow", "tan", "sqrt", "asin", "acos") for node in tree.walk()
    ):
        return False
    rows = data.thinned(MAX_ROWS)
    residuals = (rows.y - evaluate(tree, rows.X)) * rows.noise.weights
    if residuals @ residuals <= 1e4 * rows.noise.perfect_rss or rows.distinct < 2:
        return False
    if data.variables > 1:
        return _has_unseen_pole_in_several(tree, rows)
    grid = np.linspace(rows.x[0], rows.x[-1], GRID_POINTS)[:, None]
    if np.isnan(evaluate(tree, grid)).sum() > 1:  # A single point may be a removable 0/0.
        return True
    sd = math.sqrt(np.mean(residuals**2))
    return not all(_heads_for(pole, tree, data, sd) for pole in find_poles(tree, rows).values())


def _heads_for(pole: float, tree: Node, data: Dataset, sd: float) -> bool:
    """Return whether the rows head for the pole, plainly or on top of a trend.

    `sd` is the standard deviation of the formula's weighted residuals.
    """
    x, first, counts = np.unique(data.x, return_index=True, return_counts=True)
    y, right = np.add.reduceat(data.y, first) / counts, int(x.searchsorted(pole))
    if not 0 < right < len(x):
        return True
    errors = sd / data.noise.weights[first] / np.sqrt(counts)
    near = pole + np.array([[x[right - 1] - pole], [x[right] - pole]]) * 1e-6
    signs = np.sign(evaluate(tree, near) - y[[right - 1, right]])
    sides = [np.arange(right - 1, -1, -1)[:4], np.arange(right, len(x))[:4]]
    rising, bending = [], []
    for rows, sign in zip(sides, signs, strict=True):
        steps = np.abs(np.diff(x[rows]))
        slopes = -sign * np.diff(y[rows]) / steps
        if len(slopes):
            rising.append(slopes[0] > max(slopes[1:2].max(initial=0), 0))
        if len(slopes) > 1:
            # A trend cancels in the change of slope, which a pole makes ever larger toward itself.
            bends, noise = -np.diff(slopes), errors[rows].max() * math.sqrt(6) / steps[:2].min()
            bending.append(bends[0] > max(BEND_SCORE * noise, 1.5 * np.abs(bends[1:]).sum()))
    jumps_the_right_way = signs[0] == signs[1] or signs[0] * (y[right - 1] - y[right]) > 0
    return (any(rising) and all(rising) and jumps_the_right_way) or (any(bending) and all(bending))


def _has_unseen_pole_in_several(tree: Node, data: Dataset) -> bool:
    # A law's domain need not be convex, so only the points between nearest neighbours are tried.
    X = data.thinned(MAX_NEIGHBOUR_ROWS).X
    if np.isnan(evaluate(tree, (X + X[nearest_neighbours(X)]) / 2)).any():
        return True
    linear = np.column_stack([np.ones(len(data)), data.X / np.abs(data.X).max(axis=0).clip(1e-300)])
    beside_trend = data.y - linear @ np.linalg.lstsq(linear, data.y)[0]
    distances = np.abs([y - np.median(y) for y in (data.y, beside_trend)])
    for under in crossed_singularities(tree, data):
        nearest = np.abs(evaluate(under, data.X)).argsort()[:NEAREST_ROWS]
        usual = np.quantile(distances, EXTREME_QUANTILE, axis=1)
        if (np.median(distances[:, nearest], axis=1) < usual).all():
            return True
    return False


def crossed_singularities(tree: Node, data: Dataset) -> Iterator[Node]:
    """Yield each denominator or argument of a log, but for a lone input, that has both signs."""
    for under in {part: None for node in tree.walk() for part in singular_parts(node)}:
        if under.op != "var" and np.ptp(np.sign(evaluate(under, data.X))) == 2:
            yield under


@np.errstate(all="ignore")
def find_poles(tree: Node, data: Dataset) -> dict[float, float]:
    """Find the zeros of denominators and logs' arguments near which the formula keeps growing.

    Each is returned under its own value rounded for people.
    """
    grid, found = np.linspace(data.x[0], data.x[-1], GRID_POINTS), {}
    nearby = (grid[1] - grid[0]) * np.outer([1, -1], [1e-2, 1e-5, 1e-8]).reshape(-1, 1)
    for under in (part for node in tree.walk() for part in singular_parts(node)):
        for left in np.flatnonzero(_changes_sign(under, grid))[: 4 * MAX_POLES]:
            near = evaluate(tree, (root := _root(under, grid[left], grid[left + 1])) + nearby)
            # A log grows by equal steps, and a pole faster. A root, however steep, settles.
            first, second = np.abs(np.diff(near.reshape(2, 3))).T
            keeps_growing = (first > 0.01 * data.noise.y_spread) & ~(second < 0.9 * first)
            if keeps_growing.any() or np.isinf(near).any():
                found[round(root, 6 - math.floor(math.log10(grid[-1] - grid[0]))) + 0.0] = root
    return dict(sorted(found.items())[:MAX_POLES])


def singular_parts(node: Node) -> Iterator[Node]:
    """Expressions that change sign where the node may be infinite."""
    if node.op == "tan":
        yield apply("cos", *node.args)
    elif node.op in ("div", "log") or (node.op == "pow" and not _is_positive(node.args[1])):
        waiting = [node.args[0 if node.op == "pow" else -1]]
        while waiting:
            part = waiting.pop()
            if part.op in ("abs", "sqrt", "pow", "mul"):
                waiting += part.args[: 1 + (part.op == "mul")]
            elif part.has_variable:
                yield part


def _is_positive(node: Node) -> bool:
    return not node.has_variable and value_of(node) > 0


def _changes_sign(tree: Node, grid: np.ndarray) -> np.ndarray:
    values = evaluate(tree, grid[:, None])
    return values[:-1] * np.sign(values[1:]) <= 0


def _root(tree: Node, low: float, high: float) -> float:
    for _ in range(6):
        grid = np.linspace(low, high, 201)
        low, high = grid[_changes_sign(tree, grid).argmax() :][:2]
    return float(low + high) / 2
