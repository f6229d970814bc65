"""SRNE's equations: their prefix tokens, their random generator and the five benchmarks.

Telling when two equations are one function, so that a test equation is never learned from.

SRNE's sets of data and equation pairs. No benchmark, in any spelling, is in a generated set.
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


_PROBE = random_stream("probe").uniform(-1, 1, (24, 1))


def probe(functions: Functions, x_limit: float) -> np.ndarray:
    """(functions, points): values at points that are always the same."""
    return functions(_PROBE * x_limit)


def equal_rows(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which rows of probed values equal a row of `known`, wherever both are defined."""
    equal = np.zeros(len(values), bool)
    first = values[:, 0].copy()
    for other in known:
        rows = np.flatnonzero(_agree(first, other[0]))  # one point rules nearly all of them out
        comparable = (np.isfinite(values[rows]) & np.isfinite(other)).any(axis=1)
        equal[rows] |= comparable & _agree(values[rows], other).all(axis=1)
    return equal


def among(trees: Sequence[Node], others: Iterable[Node], x_limit: float) -> np.ndarray:
    """Which of `trees` are the same function as one of `others`."""
    known = probe(Functions.of(list(set(others))), x_limit)
    return equal_rows(probe(Functions.of(trees), x_limit), known)


def equal_to_any(others: Iterable[Node], x_limit: float) -> Callable[[Node], bool]:
    """As `among`, for one tree at a time."""
    known = probe(Functions.of(list(set(others))), x_limit)

    @lru_cache(maxsize=1 << 16)
    def test(tree: Node) -> bool:
        return bool(equal_rows(known, probe(Functions.of([tree]), x_limit)).any())

    return test


@np.errstate(invalid="ignore", over="ignore")
def _agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    defined = np.isfinite(first) & np.isfinite(second)
    return ~defined | np.isclose(first, second, rtol=1e-6, atol=1e-9)


MAX_Y = 1000
SCORING_POINTS = 200  # over twice the measured range

Pair = tuple[Node, np.ndarray]


def generate(
    settings: SrneCorpus, seed: int, split: str, count: int, shard: int = 0, evolution: int = 0
) -> Corpus:
    """For `benchmark`, `count` samples of each equation. Only `train` has several shards.

    `novel` avoids the training and validation sets, and the first `evolution` pairs of that set.
    """
    if split == "benchmark":
        pairs = [
            (tree, _draw_x(random_stream(seed, split, equation, sample), settings))
            for equation, tree in enumerate(BENCHMARKS)
            for sample in range(count)
        ]
    else:
        banned = list(BENCHMARKS)
        if split == "novel":
            sizes = {"train": settings.train, "validation": settings.validation}
            for learned, size in (sizes | {"evolution": evolution}).items():
                rows = range(size)
                banned += [
                    tree for tree, _ in _draw_pairs(settings, seed, learned, rows, BENCHMARKS)
                ]
        shards = settings.shards if split == "train" else 1
        indices = np.array_split(np.arange(count), shards)[shard].tolist()
        pairs = _draw_pairs(settings, seed, split, indices, banned)
    scoring = 0 if split == "train" else SCORING_POINTS
    fresh = random_stream(seed, split, "scoring")
    limit = 2 * settings.x_limit
    return _as_corpus(pairs, fresh.uniform(-limit, limit, (len(pairs), scoring, 1)))


def _as_corpus(pairs: list[Pair], x_score: np.ndarray | None = None) -> Corpus:
    trees, x = zip(*pairs, strict=True)
    return Corpus.of([*map(to_prefix, trees)], [*map(to_text, trees)], np.stack(x), x_score=x_score)


def _draw_pairs(
    settings: SrneCorpus, seed: int, split: str, indices: Iterable[int], banned: Sequence[Node]
) -> list[Pair]:
    is_banned = equal_to_any(banned, settings.x_limit)

    def draw(rng: np.random.Generator) -> Pair:
        while True:
            tree, x = draw_equation(rng), _draw_x(rng, settings)
            fits = tree.has_variable and tree.size <= settings.max_tokens
            if fits and (np.abs(evaluate(tree, x)) <= MAX_Y).all() and not is_banned(tree):
                return tree, x

    return [draw(random_stream(seed, split, index)) for index in indices]


def _draw_x(rng: np.random.Generator, settings: SrneCorpus) -> np.ndarray:
    return rng.uniform(-settings.x_limit, settings.x_limit, (settings.points, 1))


def fresh_supply(settings: SrneCorpus, seed: int, count: int, withheld: Corpus) -> Corpus:
    """Further pairs for evolution to select on. None is a function of `withheld`."""
    banned = [*BENCHMARKS, *map(parse, withheld.form)]
    return _as_corpus(_draw_pairs(settings, seed, "fresh", range(count), banned))
