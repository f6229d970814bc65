"""The equations that `repaired` learns from: the paper's generator, drawn at every length.

Cross-entropy for form, and a policy gradient on a bounded numeric reward for function.

Training `repaired`, or one of its ablations.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import compress

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.expr.operators import OPERATORS
from askfit.expr.program import Functions
from askfit.expr.text import to_text
from askfit.expr.tree import Node, X, apply
from askfit.nets.device import mixed_precision
from askfit.nets.equations.beam_search import PrefixGrammar
from askfit.nets.equations.curve_net import CurveNet
from askfit.nets.equations.decoding import decode, top_k, until_end
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.nets.settings import CurveNetwork
from askfit.nets.tokens import pack
from askfit.nets.training import Run
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import (
    Supervised,
    cross_entropy,
    token_losses,
    train_and_check,
)
from askfit.studies.srne.corpus import (
    BENCHMARKS,
    LEAVES,
    MAX_Y,
    OPERATOR_CHANCE,
    OPERATOR_WORDS,
    VARIABLE_CHANCE,
    VOCABULARY,
    among,
    probe,
    read_prefix,
    to_prefix,
)
from askfit.studies.srne.settings import Repair, SrneCorpus, Stream

MIN_DRAWS = 2000  # of each size, as parts for the larger ones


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
        counts = rng.multinomial(max(count, MIN_DRAWS), weights / weights.sum())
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


PAIRS_PER_EPOCH = 100_000
BLANK_EVERY = 64  # one row in so many has no data, which teaches the network its own prior
HALF_REWARD_ERROR = 0.1  # the RMS error, over y's spread, that earns half the reward


@np.errstate(all="ignore")
def rewards(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """(..., points) to (...): 1 for a perfect fit, and 0 for an equation that is not defined."""
    known = np.isfinite(y)
    error = np.sqrt(np.mean((y - predicted) ** 2, axis=-1, where=known))
    scale = HALF_REWARD_ERROR * np.std(y, axis=-1, where=known) + 1e-9
    return np.nan_to_num(1 / (1 + error / scale))


class FormAndFunction:
    """Each step draws equations from the stream, and measures them at fresh x."""

    def __init__(
        self, network: EquationNet, stream: Sequence[Node], corpus: SrneCorpus, settings: Repair
    ) -> None:
        self.network, self.stream, self.corpus, self.settings = network, stream, corpus, settings
        self.functions = Functions.of(stream)
        self.grammar = PrefixGrammar(network)
        encode = network.vocabulary.encode
        self.tokens = lru_cache(maxsize=1 << 20)(lambda row: encode(to_prefix(self.stream[row])))

    def __len__(self) -> int:
        return PAIRS_PER_EPOCH

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        """Only the number of `rows` counts. The draws come from torch, which each step seeds."""
        network, settings = self.network, self.settings
        drawn = torch.randint(len(self.stream), (len(rows),)).numpy()
        unit = torch.rand(len(rows), self.corpus.points, 1, dtype=torch.float64).numpy()
        x = (2 * unit - 1) * self.corpus.x_limit
        y = self.functions[drawn](x)
        with mixed_precision(network.device):
            summary = network.encode(as_points(x, y))
            blank = torch.arange(len(rows) - max(len(rows) // BLANK_EVERY, 1), len(rows))
            summary = summary.index_fill(1, blank.to(network.device), 0)
            packed = pack([self.tokens(row) for row in drawn.tolist()], network.device)
            loss = cross_entropy(network, summary, packed)[0]
            if not settings.numeric_weight:
                return loss
            some = slice(settings.numeric_rows)
            numeric = self.numeric_loss(summary[:, some], x[some], y[some])
            return loss + settings.numeric_weight * numeric

    def numeric_loss(self, summary: Tensor, x: np.ndarray, y: np.ndarray) -> Tensor:
        """Minus the mean reward of sampled equations, with REINFORCE's gradient."""
        network, samples = self.network, self.settings.numeric_samples
        summary = summary.repeat_interleave(samples, dim=1)
        sample = top_k(len(network.vocabulary))
        written = decode(network, summary, sample, allowed=self.grammar.allowed)[0]
        sequences = [until_end(row) for row in written.tolist()]
        trees = [read_prefix(network.vocabulary.decode(tokens)) for tokens in sequences]
        predicted = Functions.of(list(filter(None, trees)))(x.repeat(samples, axis=0))
        reward = rewards(y.repeat(samples, axis=0), predicted).reshape(-1, samples)
        # Each sample is judged against the others for the same points.
        advantage = (reward - reward.mean(axis=1, keepdims=True)) * samples / (samples - 1)

        # The surprise is unmasked, which is nearly the same once CE has taught the grammar.
        packed = pack(sequences, network.device)
        weights = torch.from_numpy(advantage).flatten().float().to(network.device)
        surprise = token_losses(network, summary, packed)[0]
        surrogate = (surprise * weights[packed.owner.flatten()]).sum() / len(sequences)
        return surrogate - surrogate.detach() - float(reward.mean())


log = logging.getLogger(__name__)

NETWORKS: dict[str, type[EquationNet]] = {"curve": CurveNet, "pointnet": EquationNet}
MAX_VALIDATION_ROWS = 1000


def train_repaired(
    settings: Repair, corpus: SrneCorpus, withheld: Sequence[Node], run: Run
) -> tuple[EquationNet, pd.DataFrame]:
    """The network and its loss curve. No function of `withheld` is in its stream."""
    stream = draw_stream(settings, corpus.x_limit, withheld, run.seed)
    rng = random_stream(run.seed, "validation")
    stream = [stream[index] for index in rng.permutation(len(stream))]
    spare = min(MAX_VALIDATION_ROWS, len(stream) // 10)
    stream, aside = stream[spare:], stream[:spare]
    log.info("The stream has %d equations, %d of them distinct", len(stream), len(set(stream)))
    x = rng.uniform(-corpus.x_limit, corpus.x_limit, (spare, corpus.points, 1))
    validation = Corpus.of(list(map(to_prefix, aside)), list(map(to_text, aside)), x)

    network = run.new(NETWORKS[settings.encoder], _shape(settings, corpus), VOCABULARY)
    learn = FormAndFunction(network, stream, corpus, settings)
    budget = settings.model_copy(update={"epochs": settings.epochs / settings.step_cost})
    return network, train_and_check(learn, Supervised(network, validation), budget, run)


def _shape(settings: Repair, corpus: SrneCorpus) -> CurveNetwork:
    return CurveNetwork(
        **settings.model_dump(include=set(CurveNetwork.model_fields)),
        context=corpus.max_tokens + 1,
        x_limit=corpus.x_limit,
        dropout=0,
        batch_norm=False,
        layer_norm=True,
    )
