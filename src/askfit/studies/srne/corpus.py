"""This module generates SRNE's datasets: random equations in x, with points measured on them.

An equation is an expression tree, which the networks write as prefix tokens, such as `add x sin x`.
The paper does not publish its generator, so this one is made to match the statistics of its data.

The paper's five benchmark equations are kept out of every generated set. Different expressions can
be the same function, so equations are compared by their values at fixed probe points.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from askfit.expr.operators import OPERATORS
from askfit.expr.parser import parse
from askfit.expr.program import Functions, evaluate
from askfit.expr.text import PrefixNotation, to_text
from askfit.expr.tree import Node, X, apply, number
from askfit.nets.tokens import Vocabulary
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.srne.settings import SrneCorpus

OPERATOR_WORDS = ("add", "mul", "pow", "sin", "cos", "exp", "log")
LEAVES = {"x": X, "2": number(2), "3": number(3), "4": number(4)}

_NOTATION = PrefixNotation(OPERATOR_WORDS, LEAVES)
VOCABULARY = Vocabulary(_NOTATION.words, separator=" ")
# `read_prefix` returns None unless its text is exactly one complete tree.
to_prefix, read_prefix = _NOTATION.write, _NOTATION.read

OPERATOR_PROBABILITY = 0.3  # that a node below the root is an operator
VARIABLE_PROBABILITY = 0.75  # that a leaf is x and not a number
MAX_Y = 1000  # An equation is drawn again if any |y| is larger.
SCORING_POINTS = 200  # Each test case has this many more x, over twice the measured range.

# These are the paper's equations 3 to 7.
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
UNSEEN = [to_text(tree) for label, tree in enumerate(BENCHMARKS, start=3) if label != 6]

# Functions are compared at these 24 points, scaled to the measured range.
_PROBE_POINTS = random_stream("probe").uniform(-1, 1, (24, 1))

Pair = tuple[Node, np.ndarray]  # an equation and the x at which it is measured, (points, 1)


def generate(
    settings: SrneCorpus, seed: int, split: str, count: int, shard: int = 0, evolution: int = 0
) -> Corpus:
    """Return the `count` rows of the dataset named `split`, or one shard of them for `train`.

    Three splits are special:

    - `train` is divided into `settings.shards` shards, and has no points for scoring.
    - `benchmark` has `count` samples of each benchmark equation, each at its own x.
    - `novel` has no function of the training set, of the validation set, or of the first
      `evolution` rows of the split `evolution`.
    """
    if split == "benchmark":
        pairs = [
            (tree, _draw_x(random_stream(seed, split, equation, sample), settings))
            for equation, tree in enumerate(BENCHMARKS)
            for sample in range(count)
        ]
    else:
        excluded = list(BENCHMARKS)
        if split == "novel":
            sizes = {"train": settings.train, "validation": settings.validation}
            for other_split, size in (sizes | {"evolution": evolution}).items():
                seen = _draw_pairs(settings, seed, other_split, range(size), BENCHMARKS)
                excluded += [tree for tree, _ in seen]
        shards = settings.shards if split == "train" else 1
        indices = np.array_split(np.arange(count), shards)[shard].tolist()
        pairs = _draw_pairs(settings, seed, split, indices, excluded)
    scoring_points = 0 if split == "train" else SCORING_POINTS
    rng, limit = random_stream(seed, split, "scoring"), 2 * settings.x_limit
    return _as_corpus(pairs, x_score=rng.uniform(-limit, limit, (len(pairs), scoring_points, 1)))


def generate_fresh_cases(settings: SrneCorpus, seed: int, count: int, withheld: Corpus) -> Corpus:
    """Return `count` further rows for evolution to select on, with no function of `withheld`."""
    excluded = [*BENCHMARKS, *map(parse, withheld.form)]
    return _as_corpus(_draw_pairs(settings, seed, "fresh", range(count), excluded))


def _draw_pairs(
    settings: SrneCorpus, seed: int, split: str, indices: Iterable[int], excluded: Sequence[Node]
) -> list[Pair]:
    """Draw the rows with these indices by rejection sampling.

    Each row has a random stream of its own, so it does not depend on how the rows are sharded.
    """
    is_excluded = _equivalence_test(excluded, settings.x_limit)

    def draw(rng: np.random.Generator) -> Pair:
        while True:
            tree, x = draw_equation(rng), _draw_x(rng, settings)
            usable = tree.has_variable and tree.size <= settings.max_tokens
            # The bound on y also rejects NaN.
            if usable and (np.abs(evaluate(tree, x)) <= MAX_Y).all() and not is_excluded(tree):
                return tree, x

    return [draw(random_stream(seed, split, index)) for index in indices]


def draw_equation(rng: np.random.Generator) -> Node:
    """Draw a random tree whose root is an operator.

    The recursion ends with probability 1, since a node below the root has 0.43 children on average.
    """
    word = OPERATOR_WORDS[rng.integers(len(OPERATOR_WORDS))]
    return apply(word, *(_draw_node(rng) for _ in range(OPERATORS[word].arity)))


def _draw_node(rng: np.random.Generator) -> Node:
    if rng.random() < OPERATOR_PROBABILITY:
        return draw_equation(rng)
    return X if rng.random() < VARIABLE_PROBABILITY else number(float(rng.integers(2, 5)))


def _draw_x(rng: np.random.Generator, settings: SrneCorpus) -> np.ndarray:
    return rng.uniform(-settings.x_limit, settings.x_limit, (settings.points, 1))


def _as_corpus(pairs: list[Pair], x_score: np.ndarray | None = None) -> Corpus:
    trees, x = zip(*pairs, strict=True)
    return Corpus.of([*map(to_prefix, trees)], [*map(to_text, trees)], np.stack(x), x_score=x_score)


def probe_values(functions: Functions, x_limit: float) -> np.ndarray:
    """Evaluate functions at the fixed probe points within ±`x_limit`: (functions, points)."""
    return functions(_PROBE_POINTS * x_limit)


def matching_rows(values: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `values` that equal some row of `references`.

    Both come from `probe_values`. Two rows are equal if they agree at every point where both are
    defined, and there is at least one such point.
    """
    matches = np.zeros(len(values), bool)
    first_point = values[:, 0].copy()
    for reference in references:
        # One point rules out nearly every row, so only the others are compared in full.
        rows = np.flatnonzero(_agree(first_point, reference[0]))
        comparable = (np.isfinite(values[rows]) & np.isfinite(reference)).any(axis=1)
        matches[rows] |= comparable & _agree(values[rows], reference).all(axis=1)
    return matches


def equivalent_to_any(trees: Sequence[Node], others: Iterable[Node], x_limit: float) -> np.ndarray:
    """Return a mask of the `trees` that are the same function as one of `others`."""
    references = probe_values(Functions.of(list(set(others))), x_limit)
    return matching_rows(probe_values(Functions.of(trees), x_limit), references)


def _equivalence_test(others: Iterable[Node], x_limit: float) -> Callable[[Node], bool]:
    """Return a cached test of whether one tree is the same function as one of `others`."""
    references = probe_values(Functions.of(list(set(others))), x_limit)

    @lru_cache(maxsize=1 << 16)
    def is_equivalent(tree: Node) -> bool:
        return bool(matching_rows(references, probe_values(Functions.of([tree]), x_limit)).any())

    return is_equivalent


@np.errstate(invalid="ignore", over="ignore")
def _agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return, for each element, whether the two are close or either is undefined."""
    defined = np.isfinite(first) & np.isfinite(second)
    return ~defined | np.isclose(first, second, rtol=1e-6, atol=1e-9)
