"""Trees as text.

Trees as words in prefix order, such as `add x sin x`.
"""

from collections.abc import Iterator, Mapping, Sequence

from askfit.expr.operators import FUNCTIONS, OPERATORS
from askfit.expr.tree import Node, apply

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}
_PRECEDENCE = {"add": 1, "sub": 1, "mul": 2, "div": 2, "neg": 3, "pow": 4}
_ATOM = 5


def to_text(node: Node, names: Mapping[Node, str] | None = None) -> str:
    """Text that `parse` turns back into the same tree.

    With `names` for its leaves, it is for people instead, and has spaces around + and -.
    """
    if names and not node.args and node in names:
        return names[node]
    match node.op:
        case "pi":
            return "pi"
        case "var":
            return f"x{int(node.value) + 1}"
        case "num":
            return repr(node.value).removesuffix(".0")
        case "const":
            return "C"
        case "neg":
            return "-" + _bracket(node.args[0], _PRECEDENCE["neg"], names)
        case op if op in FUNCTIONS:
            return f"{op}({', '.join(to_text(arg, names) for arg in node.args)})"
        case "Heaviside":  # see `for_sympy`
            return f"Heaviside({to_text(node.args[0], names)}, 1)"
    level = _PRECEDENCE[node.op]
    # Powers group from the right, the rest from the left.
    left, right = (level + 1, level) if node.op == "pow" else (level, level + 1)
    symbol = f" {_SYMBOLS[node.op]} " if names and level == 1 else _SYMBOLS[node.op]
    return _bracket(node.args[0], left, names) + symbol + _bracket(node.args[1], right, names)


def _bracket(node: Node, needed: int, names: Mapping[Node, str] | None) -> str:
    text = to_text(node, names)
    negative = node.op == "num" and text.startswith("-")
    level = _PRECEDENCE.get("neg" if negative else node.op, _ATOM)
    return text if level >= needed else f"({text})"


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
