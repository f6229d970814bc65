"""The expression tree, and functions that build trees and substitute their leaves.

A leaf is an input variable, a fixed number, or a constant that is to be fitted. Such a constant is
written in one of two ways. Every occurrence of `C` is a separate constant, as in the skeleton
`C*sin(C*x1)`. By contrast, `shared(i)` is constant number i wherever it occurs.

For example, `apply("mul", C, apply("sin", X))` is the tree of `C*sin(x1)`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple


class Node(NamedTuple):
    """A node is a leaf, or an operator with its arguments. Nodes are immutable and hashable."""

    op: str  # a key of `OPERATORS`
    args: tuple["Node", ...] = ()  # the child nodes; a leaf has none
    value: float = 0.0  # a number's value, or the index of a variable or a shared constant

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all nodes below it, in prefix order."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += node.args[::-1]

    @property
    def size(self) -> int:
        """Return the number of nodes in the tree."""
        return sum(1 for _ in self.walk())

    @property
    def has_variable(self) -> bool:
        """Return whether the tree contains an input variable."""
        return any(node.op == "var" for node in self.walk())


def variable(index: int) -> Node:
    """Return the leaf for column `index` of the inputs, counted from 0."""
    return Node("var", value=index)


def number(value: float) -> Node:
    """Return the leaf for a fixed number, which fitting does not change."""
    return Node("num", value=float(value))


def shared(index: int) -> Node:
    """Return the leaf for fitted constant number `index`, which may occur in several places.

    A tree must not contain both shared constants and `C`.
    """
    return Node("shared", (), index)


X = variable(0)
ZERO, ONE, MINUS_ONE = number(0), number(1), number(-1)
PI = Node("pi", value=math.pi)
C = Node("const")  # Each occurrence is a separate fitted constant, numbered from left to right.


def apply(op: str, *args: Node) -> Node:
    """Return the node that applies the operator `op` to `args`, as in `apply("add", X, ONE)`."""
    return Node(op, args)


def with_leaves(tree: Node, change: Callable[[Node], Node]) -> Node:
    """Return the tree with each leaf replaced by `change(leaf)`, called from left to right."""
    if not tree.args:
        return change(tree)
    return Node(tree.op, tuple([with_leaves(arg, change) for arg in tree.args]), tree.value)


def with_constants(tree: Node, values: Iterable[float]) -> Node:
    """Return the tree with each `C` replaced by the next of `values`, from left to right."""
    values = iter(values)
    return with_leaves(tree, lambda leaf: number(next(values)) if leaf == C else leaf)


def with_shared(tree: Node, leaves: Mapping[int, Node]) -> Node:
    """Return the tree with `shared(i)` replaced by `leaves[i]`, for each i in `leaves`."""
    replacements = {shared(index): leaf for index, leaf in leaves.items()}
    return with_leaves(tree, lambda leaf: replacements.get(leaf, leaf))


def shared_in(tree: Node) -> list[int]:
    """Return the indices of the tree's shared constants, in ascending order."""
    return sorted({int(node.value) for node in tree.walk() if node.op == "shared"})
