"""Trees as words in prefix order, such as `add x sin x`."""

from collections.abc import Iterator, Mapping, Sequence

from askfit.expr.operators import OPERATORS
from askfit.expr.tree import Node, apply


class PrefixNotation:
    """Reads and writes trees made of these operators and of these named leaves."""

    def __init__(self, operators: Sequence[str], leaves: Mapping[str, Node]) -> None:
        self.words = (*operators, *leaves)
        self._operators, self._leaves = operators, leaves
        self._leaf_words = {leaf: word for word, leaf in leaves.items()}

    def write(self, tree: Node) -> str:
        return " ".join(self._leaf_words.get(node, node.op) for node in tree.walk())

    def read(self, text: str) -> Node | None:
        """None unless the words make exactly one complete tree."""
        words = iter(text.split())
        tree = self._read_node(words)
        return None if next(words, None) else tree

    def _read_node(self, words: Iterator[str]) -> Node | None:
        word = next(words, "")
        if word not in self._operators:
            return self._leaves.get(word)
        args = [self._read_node(words) for _ in range(OPERATORS[word].arity)]
        return apply(word, *filter(None, args)) if all(args) else None
