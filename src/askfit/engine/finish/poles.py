"""Where a formula is infinite or has no value among its data, and whether the data show that."""

import math
from collections.abc import Iterator

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.expr.program import evaluate, value_of
from askfit.expr.tree import Node, apply
from askfit.seeds import random_stream

GRID_POINTS = 2001
MAX_POLES = 3
MAX_ROWS = 2000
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
    return not all(_rises_to(pole, tree, data) for pole in find_poles(tree, rows))


def _rises_to(pole: float, tree: Node, data: Dataset) -> bool:
    """Return whether the rows on each side head for the pole ever more steeply."""
    x, first, counts = np.unique(data.x, return_index=True, return_counts=True)
    y, right = np.add.reduceat(data.y, first) / counts, int(x.searchsorted(pole))
    if not 0 < right < len(x):
        return True
    near = pole + np.array([[x[right - 1] - pole], [x[right] - pole]]) * 1e-4
    signs = np.sign(evaluate(tree, near) - y[[right - 1, right]])
    if signs[0] != signs[1] and signs[0] * (y[right - 1] - y[right]) <= 0:
        return False
    sides = [np.arange(right - 1, -1, -1)[:3], np.arange(right, len(x))[:3]]
    shown = []
    for rows, sign in zip(sides, signs, strict=True):
        slopes = -sign * np.diff(y[rows]) / np.abs(np.diff(x[rows]))
        if len(slopes):
            shown.append(slopes[0] > 0 and slopes[0] > slopes[1:].max(initial=0))
    return bool(shown) and all(shown)


def _has_unseen_pole_in_several(tree: Node, data: Dataset) -> bool:
    between = (data.X + random_stream(0).permutation(data.X)) / 2
    if np.isnan(evaluate(tree, between)).any():
        return True
    distances = np.abs(data.y - np.median(data.y))
    for under in crossed_singularities(tree, data):
        nearest = np.abs(evaluate(under, data.X)).argsort()[:NEAREST_ROWS]
        if np.median(distances[nearest]) < np.quantile(distances, EXTREME_QUANTILE):
            return True
    return False


def crossed_singularities(tree: Node, data: Dataset) -> Iterator[Node]:
    """Yield each denominator or argument of a log, but for a lone input, that has both signs."""
    for under in {part: None for node in tree.walk() for part in singular_parts(node)}:
        if under.op != "var" and np.ptp(np.sign(evaluate(under, data.X))) == 2:
            yield under


@np.errstate(all="ignore")
def find_poles(tree: Node, data: Dataset) -> list[float]:
    """Return the zeros of denominators and logs' arguments near which the formula keeps growing."""
    grid, found = np.linspace(data.x[0], data.x[-1], GRID_POINTS), set()
    nearby = (grid[1] - grid[0]) * np.outer([1, -1], [1e-2, 1e-5, 1e-8]).reshape(-1, 1)
    for under in (part for node in tree.walk() for part in singular_parts(node)):
        for left in np.flatnonzero(_changes_sign(under, grid))[: 4 * MAX_POLES]:
            near = evaluate(tree, (root := _root(under, grid[left], grid[left + 1])) + nearby)
            # A log grows by equal steps, and a pole faster. A root, however steep, settles.
            first, second = np.abs(np.diff(near.reshape(2, 3))).T
            if ((first > 0.01 * data.noise.y_spread) & ~(second < 0.9 * first)).any():
                found.add(round(root, 6 - math.floor(math.log10(grid[-1] - grid[0]))) + 0.0)
    return sorted(found)[:MAX_POLES]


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
