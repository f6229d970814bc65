"""Tree edit distance between formulas."""

from functools import lru_cache

from apted import APTED
from apted.helpers import Tree

from askfit.expr.tree import Node
from askfit.studies.common.metrics.simplify import simplified

NEGLIGIBLE = 1e-6


@lru_cache(maxsize=1 << 16)
def tree_edit_distance(truth: Node, predicted: Node | None) -> int:
    """Unit-cost edits between the simplified trees. No prediction costs the truth's size."""
    if predicted is None:
        return simplified(_as_meant(truth)).size
    return int(APTED(_labelled(truth), _labelled(predicted)).compute_edit_distance())


def _labelled(tree: Node) -> Tree:
    def convert(node: Node) -> Tree:
        return Tree((node.op, node.value), *map(convert, node.args))

    return convert(simplified(_as_meant(tree)))


def _as_meant(node: Node) -> Node:
    """No edit is charged for a protected logarithm, or for a constant that was fitted to zero."""
    value = 0.0 if abs(node.value) < NEGLIGIBLE else node.value
    return Node(node.op.replace("softlog", "log"), tuple(map(_as_meant, node.args)), value)
