"""Bounds on a formula's constants. They are written into its tree, so the solver needs none."""

import math
from collections.abc import Mapping

import numpy as np

from askfit.expr.tree import Node, apply, number, shared, with_shared

Bounds = Mapping[int, tuple[float, float]]  # by a constant's index. An open end is infinite


def clamped(template: Node, bounds: Bounds) -> Node:
    """With each bounded constant held between its ends. Beyond them, it has no slope."""
    leaves = {}
    for index, (low, high) in bounds.items():
        leaf = apply("max", shared(index), number(low)) if low > -math.inf else shared(index)
        leaves[index] = apply("min", leaf, number(high)) if high < math.inf else leaf
    return with_shared(template, leaves)


def unclamped(template: Node, bounds: Bounds) -> Node:
    """The inverse of `clamped`."""
    plain = {clamped(shared(index), bounds): shared(index) for index in bounds}

    def undo(node: Node) -> Node:
        return plain.get(node) or node._replace(args=tuple(map(undo, node.args)))

    return undo(template)


def limits_of(bounds: Bounds, size: int) -> np.ndarray:
    """(2, constants): the lowest and the highest value of each."""
    ends = [bounds.get(index, (-math.inf, math.inf)) for index in range(size)]
    return np.array(ends).reshape(size, 2).T
