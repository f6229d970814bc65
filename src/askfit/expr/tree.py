"""Expression trees."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple


class Node(NamedTuple):
    """An operator with its arguments, or a leaf. It is immutable, so trees can be keys."""

    op: str  # a key of `OPERATORS`
    args: tuple["Node", ...] = ()
    value: float = 0.0  # a number's value, or the index of a variable or a shared constant

    def walk(self) -> Iterator["Node"]:
        """Every node in prefix order."""
        yield self
        for arg in self.args:
            yield from arg.walk()

    @property
    def size(self) -> int:
        return sum(1 for _ in self.walk())

    @property
    def has_variable(self) -> bool:
        return any(node.op == "var" for node in self.walk())


def variable(index: int) -> Node:
    """The column of X with this index."""
    return Node("var", value=index)


def number(value: float) -> Node:
    """A fixed number, which no fit changes."""
    return Node("num", value=float(value))


def shared(index: int) -> Node:
    """A free constant that may stand in several places. A tree has these or `C`, never both."""
    return Node("shared", value=index)


def apply(op: str, *args: Node) -> Node:
    """The operator `op` on these arguments, as in apply("add", X, ONE)."""
    return Node(op, args)


def with_leaves(tree: Node, change: Callable[[Node], Node]) -> Node:
    """Each leaf changed, from left to right."""
    if not tree.args:
        return change(tree)
    return tree._replace(args=tuple(with_leaves(arg, change) for arg in tree.args))


def with_constants(tree: Node, values: Iterable[float]) -> Node:
    """Numbers in place of the free constants, from left to right."""
    values = iter(values)
    return with_leaves(tree, lambda leaf: number(next(values)) if leaf == C else leaf)


def with_shared(tree: Node, leaves: Mapping[int, Node]) -> Node:
    """`leaves[i]` in place of each `shared(i)` that it has."""
    by_node = {shared(index): leaf for index, leaf in leaves.items()}
    return with_leaves(tree, lambda leaf: by_node.get(leaf, leaf))


def shared_in(tree: Node) -> list[int]:
    """The indices of the tree's shared constants, in ascending order."""
    return sorted({int(node.value) for node in tree.walk() if node.op == "shared"})


X = variable(0)
ZERO, ONE, MINUS_ONE = number(0), number(1), number(-1)
PI = Node("pi", value=math.pi)
C = Node("const")  # a free constant; each occurrence is its own, numbered left to right
