"""The equations that `repaired` learns from: the paper's generator, drawn at every length."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import compress

import numpy as np

from askfit.expr.operators import OPERATORS
from askfit.expr.program import Functions
from askfit.expr.tree import Node, X, apply
from askfit.seeds import random_stream
from askfit.studies.srne.corpus import MAX_Y
from askfit.studies.srne.equations import (
    BENCHMARKS,
    LEAVES,
    OPERATOR_CHANCE,
    OPERATOR_WORDS,
    VARIABLE_CHANCE,
)
from askfit.studies.srne.overlap import among, probe
from askfit.studies.srne.settings import Stream

FEWEST_DRAWS = 2000  # of each size, as parts for the larger ones


def draw_stream(
    settings: Stream, x_limit: float, withheld: Sequence[Node], seed: int
) -> list[Node]:
    """Equations with repeats. In any spelling, none is one of `withheld` or has a benchmark."""
    rng = random_stream(seed, "stream")
    sizes = np.arange(2, settings.longest + 1)
    shares = _size_chances(settings.longest)[sizes] ** settings.length_power
    wanted = np.ceil(settings.equations * shares / shares.sum()).astype(int)

    speller = _Speller(x_limit, settings.canonical)
    numbers = [leaf for leaf in LEAVES.values() if leaf != X]
    drawn = {1: [X] * round(len(numbers) * VARIABLE_CHANCE / (1 - VARIABLE_CHANCE)) + numbers}
    speller.spell(drawn[1])
    chances = {1: 1 - OPERATOR_CHANCE}  # that a node is a defined tree of this size
    equations: list[Node] = []
    for size, count in zip(sizes.tolist(), wanted.tolist(), strict=True):
        ways = list(_ways(size))
        weights = np.array([np.prod([chances[part] for part in parts]) for _, parts in ways])
        counts = rng.multinomial(max(count, FEWEST_DRAWS), weights / weights.sum())
        trees = [
            apply(word, *(drawn[part][pick] for part, pick in zip(parts, picks, strict=True)))
            for (word, parts), n in zip(ways, counts, strict=True)
            for picks in rng.integers([len(drawn[p]) for p in parts], size=(n, len(parts))).tolist()
        ]
        drawn[size] = speller.spell([trees[index] for index in rng.permutation(len(trees))])
        defined = len(drawn[size]) / len(trees)
        chances[size] = weights.sum() * defined * OPERATOR_CHANCE / len(OPERATOR_WORDS)
        equations += drawn[size][: round(count * defined)]

    distinct = list(dict.fromkeys(equations))
    usable = np.abs(probe(Functions.of(distinct), x_limit)).max(axis=1) <= MAX_Y
    usable &= ~among(distinct, withheld, x_limit) & ~_has_a_benchmark(distinct, x_limit)
    kept = {tree for tree, use in zip(distinct, usable, strict=True) if use and tree.has_variable}
    return [tree for tree in equations if tree in kept]


def _has_a_benchmark(trees: Sequence[Node], x_limit: float) -> np.ndarray:
    """As the whole tree or as a part, which would teach its spelling too."""
    parts = list({part for tree in trees for part in tree.walk()})
    banned = set(compress(parts, among(parts, BENCHMARKS, x_limit)))
    return np.array([not banned.isdisjoint(tree.walk()) for tree in trees])


def _ways(size: int) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each root that a tree of this size can have, with the sizes of its arguments."""
    for word in OPERATOR_WORDS:
        if OPERATORS[word].arity == 1:
            yield word, (size - 1,)
        else:
            yield from ((word, (left, size - 1 - left)) for left in range(1, size - 1))


def _size_chances(longest: int) -> np.ndarray:
    """How often the paper's generator grows a node to each size."""
    chances = np.array([0, 1 - OPERATOR_CHANCE, *[0] * (longest - 1)])
    for size in range(2, longest + 1):
        total = sum(chances[list(parts)].prod() for _, parts in _ways(size))
        chances[size] = total * OPERATOR_CHANCE / len(OPERATOR_WORDS)
    return chances


class _Speller:
    """Gives each function one spelling: the shortest that has been met, in a fixed order."""

    def __init__(self, x_limit: float, canonical: bool) -> None:
        self.x_limit, self.canonical = x_limit, canonical
        self.spellings: dict[bytes, Node] = {}

    @np.errstate(over="ignore")
    def spell(self, trees: list[Node]) -> list[Node]:
        """Trees that are not defined on the whole range are dropped."""
        trees = [_ordered(tree) for tree in trees] if self.canonical else trees
        distinct = sorted(set(trees), key=_rank)
        values = probe(Functions.of(distinct), self.x_limit).astype(np.float32)
        defined = np.isfinite(values).prod(axis=1)
        spelled = {
            tree: self.spellings.setdefault(row.tobytes(), tree) if self.canonical else tree
            for tree, row in compress(zip(distinct, values, strict=True), defined)
        }
        return [spelled[tree] for tree in trees if tree in spelled]


def _rank(tree: Node) -> tuple[int, bool, Node]:
    return tree.size, tree.op != "pow", tree  # x**2 rather than x*x


def _ordered(tree: Node) -> Node:
    """Terms and factors from the smallest to the largest. The arguments are in order already."""
    if tree.op not in ("add", "mul"):
        return tree
    parts = sorted(_operands(tree, tree.op), key=_rank, reverse=True)
    return reduce(lambda rest, part: apply(tree.op, part, rest), parts)


def _operands(tree: Node, op: str) -> list[Node]:
    return [part for arg in tree.args for part in _operands(arg, op)] if tree.op == op else [tree]
