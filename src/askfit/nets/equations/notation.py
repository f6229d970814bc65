"""The ways in which networks spell a skeleton."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from askfit.expr.parser import FormulaError, parse
from askfit.expr.prefix import PrefixNotation
from askfit.expr.tree import C, Node, X, number
from askfit.nets.equations.vocabulary import Vocabulary


class Notation(NamedTuple):
    """One way to spell skeletons, with the vocabulary that it needs."""

    vocabulary: Vocabulary
    write: Callable[[str], str]  # from a corpus's skeleton to the network's text
    read: Callable[[str], Node | None]  # None if the network's text is not a formula in x1


@lru_cache(maxsize=1 << 16)
def _read_infix(text: str) -> Node | None:
    try:
        tree = parse(text.replace("log", "softlog"))
    except FormulaError:
        return None
    return None if any(node.op == "var" and node.value for node in tree.walk()) else tree


def _write_infix(skeleton: str) -> str:
    return skeleton.replace("softlog", "log")


@lru_cache(maxsize=1 << 16)
def _write_prefix(skeleton: str) -> str:
    return _PREFIX.write(parse(skeleton))


_SYMBOLS = ("C", "x1", "+", "*", "/", "**", "(", ")", "sin(", "cos(", "exp(", "log(", *"23456")
_PREFIX = PrefixNotation(
    ("add", "mul", "div", "pow", "sin", "cos", "exp", "softlog"),
    {"C": C, "x1": X} | {str(power): number(power) for power in range(2, 7)},
)

SYMBOLS = Notation(Vocabulary(_SYMBOLS), _write_infix, _read_infix)
CHARACTERS = Notation(Vocabulary(tuple(sorted(set("".join(_SYMBOLS))))), _write_infix, _read_infix)
PREFIX = Notation(Vocabulary(_PREFIX.words, " "), _write_prefix, lru_cache(1 << 16)(_PREFIX.read))


def notation_of(vocabulary: Vocabulary) -> Notation:
    """The notation that a network with this vocabulary writes."""
    return next(known for known in (SYMBOLS, CHARACTERS, PREFIX) if known.vocabulary == vocabulary)
