"""Trees as text."""

from collections.abc import Mapping

from askfit.expr.operators import FUNCTIONS
from askfit.expr.tree import Node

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
