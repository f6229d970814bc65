"""SRNE's equations: their prefix tokens, their random generator and the five benchmarks."""

import numpy as np

from askfit.expr.operators import OPERATORS
from askfit.expr.parser import parse
from askfit.expr.prefix import PrefixNotation
from askfit.expr.text import to_text
from askfit.expr.tree import Node, X, apply, number
from askfit.nets.equations.vocabulary import Vocabulary

OPERATOR_WORDS = ("add", "mul", "pow", "sin", "cos", "exp", "log")
LEAVES = {"x": X, "2": number(2), "3": number(3), "4": number(4)}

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
# The paper's unseen set leaves out equation 6, which its networks were pretrained on.
UNSEEN = [to_text(tree) for place, tree in enumerate(BENCHMARKS, start=3) if place != 6]

_NOTATION = PrefixNotation(OPERATOR_WORDS, LEAVES)
VOCABULARY = Vocabulary(_NOTATION.words, separator=" ")
to_prefix, read_prefix = _NOTATION.write, _NOTATION.read


def draw_equation(rng: np.random.Generator) -> Node:
    """The root is an operator. Growth dies out, as a node has 0.43 children on average."""
    word = OPERATOR_WORDS[rng.integers(len(OPERATOR_WORDS))]
    return apply(word, *(_draw_node(rng) for _ in range(OPERATORS[word].arity)))


def _draw_node(rng: np.random.Generator) -> Node:
    if rng.random() < OPERATOR_CHANCE:
        return draw_equation(rng)
    return X if rng.random() < VARIABLE_CHANCE else number(float(rng.integers(2, 5)))
