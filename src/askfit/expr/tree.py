"""Expression trees."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Node(NamedTuple):
    op: str
    args: tuple["Node", ...] = ()
    value: float = 0.0  # a number's value, or a variable's index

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
    return Node("var", value=index)


def number(value: float) -> Node:
    return Node("num", value=float(value))


def apply(op: str, *args: Node) -> Node:
    return Node(op, args)


def with_constants(tree: Node, values: Iterable[float]) -> Node:
    """Numbers in place of the free constants, from left to right."""
    values = iter(values)
    if tree.op == "const":
        return number(next(values))
    return tree._replace(args=tuple(with_constants(arg, values) for arg in tree.args))


X = variable(0)
C = Node("const")  # a free constant; each occurrence is its own, numbered left to right
