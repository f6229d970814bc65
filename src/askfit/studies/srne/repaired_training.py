"""This module trains the repaired method, which is askfit's own approach to SRNE's task.

The method keeps the paper's tokens and test sets, and replaces evolution by two things:

- It learns from a large stream of equations, which are measured at fresh x in every step. The
  stream has more long equations than the paper's corpus, and one canonical expression for each
  function.
- Its loss has both of the paper's objectives. Cross-entropy teaches the symbolic form, and a policy
  gradient (REINFORCE) on a bounded numeric reward teaches the function.

An ablation is the same training with one setting changed.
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
    OPERATOR_PROBABILITY,
    OPERATOR_WORDS,
    VARIABLE_PROBABILITY,
    VOCABULARY,
    equivalent_to_any,
    probe_values,
    read_prefix,
    to_prefix,
)
from askfit.studies.srne.settings import Repair, SrneCorpus, Stream

log = logging.getLogger(__name__)

# These are the networks that the setting `encoder` can name.
NETWORK_CLASSES: dict[str, type[EquationNet]] = {"curve": CurveNet, "pointnet": EquationNet}

PAIRS_PER_EPOCH = 100_000  # Every step draws fresh data, so an epoch is only a unit of training.
MAX_VALIDATION_ROWS = 1000  # A tenth of the stream is held out for validation, up to this many.
ROWS_PER_BLANK = 64  # One row in this many has no data, which teaches the network its own prior.
HALF_REWARD_ERROR = 0.1  # This RMS error, in standard deviations of y, earns half the reward.
MIN_DRAWS_PER_SIZE = 2000  # Larger trees are built from smaller ones, and need enough to pick from.


def train_repaired(
    settings: Repair, corpus: SrneCorpus, withheld: Sequence[Node], run: Run
) -> tuple[EquationNet, pd.DataFrame]:
    """Train a new network, and return it with its loss curve.

    The network sees no function of `withheld`. The epochs are divided by `settings.step_cost`, so
    that ablations whose steps differ in cost get the same compute.
    """
    stream = draw_stream(settings, corpus.x_limit, withheld, run.seed)
    rng = random_stream(run.seed, "validation")
    stream = [stream[index] for index in rng.permutation(len(stream))]
    validation_rows = min(MAX_VALIDATION_ROWS, len(stream) // 10)
    stream, held_out = stream[validation_rows:], stream[:validation_rows]
    log.info("The stream has %d equations, %d of them distinct", len(stream), len(set(stream)))
    x = rng.uniform(-corpus.x_limit, corpus.x_limit, (validation_rows, corpus.points, 1))
    validation = Corpus.of(list(map(to_prefix, held_out)), list(map(to_text, held_out)), x)

    shape = _network_shape(settings, corpus)
    network = run.new(NETWORK_CLASSES[settings.encoder], shape, VOCABULARY)
    objective = DualObjective(network, stream, corpus, settings)
    budget = settings.model_copy(update={"epochs": settings.epochs / settings.step_cost})
    return network, train_and_check(objective, Supervised(network, validation), budget, run)


def _network_shape(settings: Repair, corpus: SrneCorpus) -> CurveNetwork:
    return CurveNetwork(
        **settings.model_dump(include=set(CurveNetwork.model_fields)),
        context=corpus.max_tokens + 1,
        x_limit=corpus.x_limit,
        dropout=0,
        batch_norm=False,
        layer_norm=True,
    )


class DualObjective:
    """The training loss is cross-entropy plus `settings.numeric_weight` times a numeric loss."""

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
        """Draw `len(rows)` equations from the stream, measure them at fresh x, and return the loss.

        The values of `rows` are not used. The draws come from torch's global generator, which the
        training loop seeds in each step.
        """
        network, settings, batch_size = self.network, self.settings, len(rows)
        drawn = torch.randint(len(self.stream), (batch_size,)).numpy()
        uniform = torch.rand(batch_size, self.corpus.points, 1, dtype=torch.float64).numpy()
        x = (2 * uniform - 1) * self.corpus.x_limit
        y = self.functions[drawn](x)
        with mixed_precision(network.device):
            summary = network.encode(as_points(x, y))
            # The last rows of the batch lose their data, and the first get the numeric loss too.
            blank = torch.arange(batch_size - max(batch_size // ROWS_PER_BLANK, 1), batch_size)
            summary = summary.index_fill(1, blank.to(network.device), 0)
            packed = pack([self.tokens(row) for row in drawn.tolist()], network.device)
            loss = cross_entropy(network, summary, packed)[0]
            if not settings.numeric_weight:
                return loss
            first = slice(settings.numeric_rows)
            numeric = self.numeric_loss(summary[:, first], x[first], y[first])
            return loss + settings.numeric_weight * numeric

    def numeric_loss(self, summary: Tensor, x: np.ndarray, y: np.ndarray) -> Tensor:
        """Sample equations for each row, and return minus their mean reward.

        The result's gradient is the REINFORCE estimate. `summary` is the encoded points,
        (1, rows, width). `x` is (rows, points, 1) and `y` is (rows, points).
        """
        network, samples = self.network, self.settings.numeric_samples
        summary = summary.repeat_interleave(samples, dim=1)
        sampler = top_k(len(network.vocabulary))  # It samples from the whole distribution.
        written = decode(network, summary, sampler, allowed=self.grammar.allowed)[0]
        sequences = [until_end(row) for row in written.tolist()]
        trees = [read_prefix(network.vocabulary.decode(tokens)) for tokens in sequences]
        predicted = Functions.of(list(filter(None, trees)))(x.repeat(samples, axis=0))
        reward = rewards(y.repeat(samples, axis=0), predicted).reshape(-1, samples)
        # The baseline is leave-one-out: the mean reward of the other samples for the same points.
        advantage = (reward - reward.mean(axis=1, keepdims=True)) * samples / (samples - 1)

        # The log-probabilities ignore the grammar's mask. That matters little once cross-entropy
        # has taught the network the grammar.
        packed = pack(sequences, network.device)
        weights = torch.from_numpy(advantage).flatten().float().to(network.device)
        negative_log_p = token_losses(network, summary, packed)[0]
        surrogate = (negative_log_p * weights[packed.owner.flatten()]).sum() / len(sequences)
        # The surrogate gives the gradient, and cancels out of the value.
        return surrogate - surrogate.detach() - float(reward.mean())


@np.errstate(all="ignore")
def rewards(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return each prediction's reward, from 1 for a perfect fit to 0 for an undefined equation.

    Both arguments are (..., points), and the result is (...). Points with no finite y are ignored.
    """
    defined = np.isfinite(y)
    error = np.sqrt(np.mean((y - predicted) ** 2, axis=-1, where=defined))
    scale = HALF_REWARD_ERROR * np.std(y, axis=-1, where=defined) + 1e-9  # y may be constant.
    return np.nan_to_num(1 / (1 + error / scale))


def draw_stream(
    settings: Stream, x_limit: float, withheld: Sequence[Node], seed: int
) -> list[Node]:
    """Return the training equations, with repeats, so that likelier ones are seen more often.

    Trees follow the distribution of `corpus.draw_equation`, except that the probability of each
    size is raised to `settings.length_power`. A power below 1 makes long equations more common.
    Those would be slow to find by rejection, so trees are built bottom-up, one size after another,
    from subtrees that were drawn before.

    No equation is equivalent to one of `withheld`, or has a subtree equivalent to a benchmark.
    """
    rng = random_stream(seed, "stream")
    sizes = np.arange(2, settings.longest + 1)
    size_weights = _size_probabilities(settings.longest)[sizes] ** settings.length_power
    quotas = np.ceil(settings.equations * size_weights / size_weights.sum()).astype(int)

    canonicaliser = _Canonicaliser(x_limit, enabled=settings.canonical)
    # x is repeated, so that a uniform pick among the leaves gives it the right probability.
    numbers = [leaf for leaf in LEAVES.values() if leaf != X]
    copies_of_x = round(len(numbers) * VARIABLE_PROBABILITY / (1 - VARIABLE_PROBABILITY))
    by_size = {1: [X] * copies_of_x + numbers}
    canonicaliser.rewrite(by_size[1])  # The leaves become the canonical forms of their functions.
    # For each size, this is the probability that a node grows into a defined tree of that size.
    probability = {1: 1 - OPERATOR_PROBABILITY}
    equations: list[Node] = []
    for size, quota in zip(sizes.tolist(), quotas.tolist(), strict=True):
        roots = list(_roots(size))
        weights = np.array([np.prod([probability[part] for part in parts]) for _, parts in roots])
        counts = rng.multinomial(max(quota, MIN_DRAWS_PER_SIZE), weights / weights.sum())
        trees = []
        for (word, parts), count in zip(roots, counts, strict=True):
            pools = [by_size[part] for part in parts]
            for picks in rng.integers(list(map(len, pools)), size=(count, len(pools))).tolist():
                trees.append(apply(word, *(pool[i] for pool, i in zip(pools, picks, strict=True))))
        by_size[size] = canonicaliser.rewrite([trees[i] for i in rng.permutation(len(trees))])
        defined = len(by_size[size]) / len(trees)  # This fraction is defined on the whole range.
        probability[size] = weights.sum() * defined * OPERATOR_PROBABILITY / len(OPERATOR_WORDS)
        equations += by_size[size][: round(quota * defined)]

    distinct = list(dict.fromkeys(equations))
    usable = np.abs(probe_values(Functions.of(distinct), x_limit)).max(axis=1) <= MAX_Y
    usable &= ~equivalent_to_any(distinct, withheld, x_limit)
    usable &= ~_contains_benchmark(distinct, x_limit)
    kept = {tree for tree in compress(distinct, usable) if tree.has_variable}
    return [tree for tree in equations if tree in kept]


def _contains_benchmark(trees: Sequence[Node], x_limit: float) -> np.ndarray:
    """Return a mask of the trees that are equivalent to a benchmark, or have a subtree that is.

    A subtree counts because it too would teach the network how to write that benchmark.
    """
    subtrees = list({subtree for tree in trees for subtree in tree.walk()})
    excluded = set(compress(subtrees, equivalent_to_any(subtrees, BENCHMARKS, x_limit)))
    return np.array([not excluded.isdisjoint(tree.walk()) for tree in trees])


def _roots(size: int) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yield each root operator that a tree of this size can have, with its arguments' sizes."""
    for word in OPERATOR_WORDS:
        if OPERATORS[word].arity == 1:
            yield word, (size - 1,)
        else:
            yield from ((word, (left, size - 1 - left)) for left in range(1, size - 1))


def _size_probabilities(longest: int) -> np.ndarray:
    """Return the probability that the generator grows a node to each size from 0 to `longest`."""
    probabilities = np.zeros(longest + 1)
    probabilities[1] = 1 - OPERATOR_PROBABILITY
    for size in range(2, longest + 1):
        total = sum(probabilities[list(parts)].prod() for _, parts in _roots(size))
        probabilities[size] = total * OPERATOR_PROBABILITY / len(OPERATOR_WORDS)
    return probabilities


class _Canonicaliser:
    """It replaces equivalent expressions by a single one, so that a function has one target.

    Expressions are equivalent if their values at the probe points are equal in float32. The first
    one met stands for them all, and it is a shortest one because the smaller trees come first.
    """

    def __init__(self, x_limit: float, enabled: bool) -> None:
        self.x_limit, self.enabled = x_limit, enabled
        self.by_values: dict[bytes, Node] = {}

    @np.errstate(over="ignore")
    def rewrite(self, trees: list[Node]) -> list[Node]:
        """Drop the trees that are undefined at a probe point and, if enabled, replace the rest."""
        trees = [_sort_operands(tree) for tree in trees] if self.enabled else trees
        distinct = sorted(set(trees), key=_preference)
        values = probe_values(Functions.of(distinct), self.x_limit).astype(np.float32)
        defined = np.all(np.isfinite(values), axis=1)
        canonical = {
            tree: self.by_values.setdefault(row.tobytes(), tree) if self.enabled else tree
            for tree, row in compress(zip(distinct, values, strict=True), defined)
        }
        return [canonical[tree] for tree in trees if tree in canonical]


def _preference(tree: Node) -> tuple[int, bool, Node]:
    """Return a sort key that puts smaller trees first, and x**2 before x*x."""
    return tree.size, tree.op != "pow", tree


def _sort_operands(tree: Node) -> Node:
    """Order the root's terms or factors from smallest to largest. Subtrees are already sorted."""
    if tree.op not in ("add", "mul"):
        return tree
    operands = sorted(_operands(tree, tree.op), key=_preference, reverse=True)
    return reduce(lambda rest, operand: apply(tree.op, operand, rest), operands)


def _operands(tree: Node, op: str) -> list[Node]:
    """Flatten a chain of the associative operator `op` into the list of its operands."""
    return [part for arg in tree.args for part in _operands(arg, op)] if tree.op == op else [tree]
