"""Write expression trees as text, in infix or in prefix notation.

`to_text` writes ordinary infix text such as `x1+sin(x1)`, which `askfit.expr.parser` reads back.
`PrefixNotation` writes and reads Polish notation such as `add x sin x`, which networks generate.
"""

from collections.abc import Iterator, Mapping, Sequence

from askfit.expr.operators import FUNCTIONS, OPERATORS
from askfit.expr.tree import Node, apply

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}
_PRECEDENCE = {"add": 1, "sub": 1, "mul": 2, "div": 2, "neg": 3, "pow": 4}
_ATOM_PRECEDENCE = 5  # Leaves and function calls never need brackets.


def to_text(node: Node, names: Mapping[Node, str] | None = None) -> str:
    """Return the tree as infix text, with only the brackets that preserve its structure.

    Without `names`, the text is in the corpus dialect of `parse`. With `names`, which maps leaves
    to their labels, the text is meant for display and has spaces around + and -. Shared constants
    can be written only if `names` labels them.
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
        case "Heaviside":  # Only `readable.for_sympy` produces this node.
            return f"Heaviside({to_text(node.args[0], names)}, 1)"
    level = _PRECEDENCE[node.op]
    # Powers associate to the right, and the other operators to the left.
    left, right = (level + 1, level) if node.op == "pow" else (level, level + 1)
    symbol = f" {_SYMBOLS[node.op]} " if names and node.op in ("add", "sub") else _SYMBOLS[node.op]
    return _bracket(node.args[0], left, names) + symbol + _bracket(node.args[1], right, names)


def _bracket(node: Node, min_level: int, names: Mapping[Node, str] | None) -> str:
    """Return the text of an argument, in brackets if its precedence is below `min_level`."""
    text = to_text(node, names)
    is_negative = node.op == "num" and text.startswith("-")
    level = _PRECEDENCE.get("neg" if is_negative else node.op, _ATOM_PRECEDENCE)
    return text if level >= min_level else f"({text})"


class PrefixNotation:
    """This notation writes a tree as space-separated words in prefix order, and reads it back.

    `operators` names the allowed operators, and `leaves` maps a word to each allowed leaf. The
    attribute `words` lists all of them.
    """

    def __init__(self, operators: Sequence[str], leaves: Mapping[str, Node]) -> None:
        self.words = (*operators, *leaves)
        self._operators, self._leaves = operators, leaves
        self._leaf_words = {leaf: word for word, leaf in leaves.items()}

    def write(self, tree: Node) -> str:
        """Return the tree's words in prefix order, separated by spaces."""
        return " ".join(self._leaf_words.get(node, node.op) for node in tree.walk())

    def read(self, text: str) -> Node | None:
        """Return the tree that `text` describes, or None unless it is exactly one complete tree."""
        words = iter(text.split())
        tree = self._read_node(words)
        return None if next(words, None) else tree

    def _read_node(self, words: Iterator[str]) -> Node | None:
        """Consume the words of one subtree. Returns None if a word is unknown or missing."""
        word = next(words, "")
        if word not in self._operators:
            return self._leaves.get(word)
        args = [self._read_node(words) for _ in range(OPERATORS[word].arity)]
        return apply(word, *filter(None, args)) if all(args) else None
