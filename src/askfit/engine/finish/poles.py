"""Where a formula of one variable is infinite, within the range of its data."""

import math
from collections.abc import Iterator

import numpy as np

from askfit.engine.model import Model
from askfit.expr.program import evaluate, value_of
from askfit.expr.tree import Node, apply

GRID_POINTS = 2001
MOST_POLES = 3


@np.errstate(all="ignore")
def find_poles(model: Model) -> list[float]:
    """Zeros of a denominator or of a log's argument, near which the formula keeps growing."""
    grid, found = np.linspace(model.data.x[0], model.data.x[-1], GRID_POINTS), set()
    nearby = (grid[1] - grid[0]) * np.outer([1, -1], [1e-2, 1e-5, 1e-8]).reshape(-1, 1)
    for under in (part for node in model.tree.walk() for part in singular_parts(node)):
        for left in np.flatnonzero(_changes_sign(under, grid))[: 4 * MOST_POLES]:
            near = model.predict((root := _root(under, grid[left], grid[left + 1])) + nearby)
            # A log grows by equal steps, and a pole faster. A root, however steep, settles.
            first, second = np.abs(np.diff(near.reshape(2, 3))).T
            if ((first > 0.01 * model.data.noise.y_spread) & ~(second < 0.9 * first)).any():
                found.add(round(root, 6 - math.floor(math.log10(grid[-1] - grid[0]))) + 0.0)
    return sorted(found)[:MOST_POLES]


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
