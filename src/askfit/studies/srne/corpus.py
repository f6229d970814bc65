"""SRNE's sets of data and equation pairs. No benchmark, in any spelling, is in a generated set."""

from collections.abc import Iterable, Sequence

import numpy as np

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.expr.text import to_text
from askfit.expr.tree import Node
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.srne.equations import BENCHMARKS, draw_equation, to_prefix
from askfit.studies.srne.overlap import equal_to_any
from askfit.studies.srne.settings import SrneCorpus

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
