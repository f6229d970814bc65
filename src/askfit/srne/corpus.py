"""SRNE's sets of data and equation pairs. No benchmark, in any spelling, is in a generated set."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from askfit.data.corpus import Corpus
from askfit.expr.infix import to_text
from askfit.expr.program import Functions, evaluate
from askfit.expr.tree import Node
from askfit.seeds import random_stream
from askfit.settings.srne import SrneCorpus
from askfit.srne.equations import BENCHMARKS, draw_equation, to_prefix

MAX_Y = 1000
SCORING_POINTS = 200  # over twice the measured range

_PROBE = random_stream("probe").uniform(-1, 1, (24, 1))

Pair = tuple[Node, np.ndarray]


def equal_to_any(trees: Iterable[Node], x_limit: float) -> Callable[[Node], bool]:
    """Tests if a tree is the same function as one of `trees`, wherever both are defined."""
    x = _PROBE * x_limit
    known = Functions.of(list(set(trees)))(x)

    @lru_cache(maxsize=1 << 16)
    @np.errstate(invalid="ignore", over="ignore")
    def test(tree: Node) -> bool:
        y = evaluate(tree, x)
        shared = np.isfinite(known) & np.isfinite(y)
        agree = np.isclose(known, y, rtol=1e-6, atol=1e-9) | ~shared
        return bool((agree.all(axis=1) & shared.any(axis=1)).any())

    return test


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
    return Corpus.of(
        target=[to_prefix(tree) for tree, _ in pairs],
        form=[to_text(tree) for tree, _ in pairs],
        x=np.stack([x for _, x in pairs]),
        x_score=fresh.uniform(
            -2 * settings.x_limit, 2 * settings.x_limit, (len(pairs), scoring, 1)
        ),
    )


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
