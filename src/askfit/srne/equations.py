"""SRNE's equations: their prefix tokens, their random generator and the five benchmarks."""

from collections.abc import Iterator

import numpy as np

from askfit.expr.infix import parse
from askfit.expr.operators import OPERATORS
from askfit.expr.tree import Node, X, apply, number

OPERATOR_WORDS = ("add", "mul", "pow", "sin", "cos", "exp", "log")
LEAVES = {"x": X, "2": number(2), "3": number(3), "4": number(4)}
WORDS = (*OPERATOR_WORDS, *LEAVES)

OPERATOR_CHANCE = 0.3
VARIABLE_CHANCE = 0.75

# The paper's equations 3 to 7.
BENCHMARKS = tuple(
    parse(text)
    for text in [
        "x1**3 + x1**2 + x1",
        "x1**4 + x1**3 + x1**2 + x1",
        "sin(x1) + sin(x1 + x1**2)",
        "sin(x1 * exp(x1))",
        "x1 + log(x1**4)",
    ]
)

_LEAF_WORDS = {leaf: word for word, leaf in LEAVES.items()}


def to_prefix(tree: Node) -> str:
    return " ".join(_LEAF_WORDS.get(node, node.op) for node in tree.walk())


def read_prefix(text: str) -> Node | None:
    """None unless the words make exactly one complete tree."""
    words = iter(text.split())
    tree = _read_node(words)
    return None if next(words, None) else tree


def _read_node(words: Iterator[str]) -> Node | None:
    word = next(words, "")
    if word not in OPERATOR_WORDS:
        return LEAVES.get(word)
    args = [_read_node(words) for _ in range(OPERATORS[word].arity)]
    return apply(word, *filter(None, args)) if all(args) else None


def draw_equation(rng: np.random.Generator) -> Node:
    """The root is an operator. Growth dies out, as a node has 0.43 children on average."""
    word = OPERATOR_WORDS[rng.integers(len(OPERATOR_WORDS))]
    return apply(word, *(_draw_node(rng) for _ in range(OPERATORS[word].arity)))


def _draw_node(rng: np.random.Generator) -> Node:
    if rng.random() < OPERATOR_CHANCE:
        return draw_equation(rng)
    return X if rng.random() < VARIABLE_CHANCE else number(float(rng.integers(2, 5)))
