"""This module re-implements the training and decoding of Symformer, a baseline of Table 1.

Symformer (Vastl et al., arXiv:2205.15764) writes an equation together with its constants. A
constant is split into a power of ten and a mantissa between -1 and 1. The exponent is a token, such
as `e1`, and the mantissa is the output of a regression head. The network itself is `SymformerNet`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.expr.tree import Node
from askfit.nets.device import mixed_precision
from askfit.nets.equations.decoding import TokenSampler, sequences_that_fit
from askfit.nets.equations.equation_net import Cache
from askfit.nets.equations.set_transformer import SymformerNet
from askfit.nets.layers import as_points
from askfit.nets.settings import SymformerNetwork, Training
from askfit.nets.tokens import END, PADDING, PREFIX, START, Vocabulary, pack, tokenize
from askfit.nets.training import Run, mean_over_batches, train
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import Budget, check_equation_network, label_losses

EXPONENTS = range(-10, 11)
# The exponents come last and in order, so every token from `FIRST_EXPONENT_TOKEN` on is one.
VOCABULARY = Vocabulary((*PREFIX.vocabulary.words, *(f"e{e}" for e in EXPONENTS)), " ")
(CONSTANT_TOKEN,) = VOCABULARY.encode("C")  # In a skeleton, this stands for any constant.
(ZERO_EXPONENT_TOKEN,) = VOCABULARY.encode("e0")
FIRST_EXPONENT_TOKEN = ZERO_EXPONENT_TOKEN + EXPONENTS[0]


class Equation(NamedTuple):
    """A decoded equation is a skeleton and the values of its constants, in prefix order."""

    skeleton: Node
    constants: np.ndarray


@np.errstate(divide="ignore")
def split_constants(constants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each constant's exponent token and mantissa: -1.7 becomes `e1` and -0.17."""
    exponents = np.ceil(np.log10(np.abs(constants))).clip(EXPONENTS[0], EXPONENTS[-1])
    return ZERO_EXPONENT_TOKEN + exponents.astype(int), constants / 10.0**exponents


class SymformerObjective:
    """Symformer's loss is the tokens' cross-entropy plus the mantissas' mean squared error."""

    def __init__(self, network: SymformerNet, corpus: Corpus) -> None:
        self.network, self.constants = network, corpus.constants
        self.points = as_points(corpus.x, corpus.y).to(network.device)
        self.skeletons = tokenize(VOCABULARY, [PREFIX.write(text) for text in corpus.target])

    def __len__(self) -> int:
        return len(self.skeletons)

    @property
    def sequences(self) -> list[list[int]]:
        """Return each row's tokens, with an exponent in place of each constant."""
        return self._targets(np.arange(len(self)))[0]

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        """Return the loss on the corpus's rows with these indices."""
        cross_entropy, mantissa_error = self._losses(rows)
        return cross_entropy + mantissa_error

    def mean_loss(self, batch_size: int) -> float:
        """Return the mean loss over the whole corpus."""
        return mean_over_batches(self, batch_size)

    @torch.no_grad()
    def token_loss(self, batch_size: int) -> float:
        """Return the mean cross-entropy, without the mantissas' error."""
        batches = np.array_split(np.arange(len(self)), max(len(self) // batch_size, 1))
        return float(np.mean([self._losses(rows)[0].item() for rows in batches]))

    def _targets(self, rows: np.ndarray) -> tuple[list[list[int]], np.ndarray]:
        """Return the rows' token sequences, and their mantissas: (rows, longest sequence + 2).

        Mantissa k goes with input token k, where token 0 is the start token. It is 0 unless that
        token is an exponent.
        """
        sequences = [np.array(self.skeletons[row]) for row in rows]
        mantissas = np.zeros((len(rows), max(map(len, sequences)) + 2), np.float32)
        for row, tokens, row_mantissas in zip(rows, sequences, mantissas, strict=True):
            slots = np.flatnonzero(tokens == CONSTANT_TOKEN)
            constants = self.constants[row, : len(slots)]
            tokens[slots], row_mantissas[slots + 1] = split_constants(constants)
        return [tokens.tolist() for tokens in sequences], mantissas

    def _losses(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return the cross-entropy in nats a token, and the mean squared error of a mantissa."""
        network, device = self.network, self.network.device
        sequences, mantissa_table = self._targets(rows)
        packed = pack(sequences, device)
        mantissas = torch.from_numpy(mantissa_table).to(device, non_blocking=True)
        # As with the tokens, the target at each position is the input of the next.
        given = mantissas[packed.owner, packed.positions]
        target = mantissas[packed.owner, packed.positions + 1]
        points = self.points[torch.from_numpy(rows).to(device, non_blocking=True)]
        with mixed_precision(device):
            summary, inputs = network.encode(points), network.embed(packed.tokens, given)
            logits, predicted = network.predict(network.states(summary, packed, inputs[None]))
        ce = label_losses(logits, packed).sum() / (packed.labels != PADDING).sum()
        is_constant = packed.labels >= FIRST_EXPONENT_TOKEN
        return ce, ((predicted[0].float() - target) ** 2 * is_constant).sum() / is_constant.sum()


def train_symformer(
    training: Corpus, validation: Corpus, shape: SymformerNetwork, settings: Training, run: Run
) -> tuple[SymformerNet, pd.DataFrame]:
    """Train a new Symformer, and return it with its loss curve."""
    network = run.new(SymformerNet, shape, VOCABULARY)
    objective, validator = (SymformerObjective(network, rows) for rows in (training, validation))
    curve = train(network, objective, validator, settings, run.seed, run.resume)
    if run.require_learning:
        budget = Budget.of(curve, settings.batch_size, len(validator))
        check_equation_network(validator, len(VOCABULARY), budget)
    return network, curve


def decode_equations(
    network: SymformerNet, points: Tensor, count: int, sampler: TokenSampler
) -> Iterator[Equation]:
    """Decode `count` sequences for one case, and yield those that are well-formed equations.

    `points` is (points, variables + 1). The sequences are decoded in batches that fit in memory.
    """
    batch_size = sequences_that_fit(network, count)
    for first in range(0, count, batch_size):
        yield from _decode_batch(network, points, min(batch_size, count - first), sampler)


@torch.no_grad()
def _decode_batch(
    network: SymformerNet, points: Tensor, count: int, sampler: TokenSampler
) -> Iterator[Equation]:
    """Decode `count` sequences side by side. Each leaves the batch when it ends."""
    summary = network.encode(points[None])
    tokens = torch.full((count, 1), START, device=network.device)
    mantissas = torch.zeros(count, 1, device=network.device)
    cache: Cache = []
    while len(tokens) and tokens.shape[1] <= network.shape.context:
        summaries = summary.expand(-1, len(tokens), *summary.shape[2:])
        inputs = network.embed(tokens[:, -1], mantissas[:, -1])
        states, cache = network.next_states(summaries, inputs[None], cache)
        logits, predicted = network.predict(states[0])
        next_tokens = sampler(logits)
        next_mantissas = predicted * (next_tokens >= FIRST_EXPONENT_TOKEN)
        active = next_tokens != END
        finished = zip(tokens[~active, 1:].cpu(), mantissas[~active, 1:].cpu(), strict=True)
        for row_tokens, row_mantissas in finished:
            if equation := _parse_sequence(row_tokens.numpy(), row_mantissas.numpy()):
                yield equation
        tokens = torch.cat([tokens, next_tokens[:, None]], dim=1)[active]
        mantissas = torch.cat([mantissas, next_mantissas[:, None]], dim=1)[active]
        cache = [past[:, active] for past in cache]


def _parse_sequence(tokens: np.ndarray, mantissas: np.ndarray) -> Equation | None:
    """Return the equation, or None if it is malformed or has a `C` that was given no value."""
    is_constant = tokens >= FIRST_EXPONENT_TOKEN
    text = VOCABULARY.decode(np.where(is_constant, CONSTANT_TOKEN, tokens).tolist())
    skeleton = PREFIX.read(text)
    if not skeleton or CONSTANT_TOKEN in tokens:
        return None
    exponents = tokens[is_constant] - ZERO_EXPONENT_TOKEN
    return Equation(skeleton, mantissas[is_constant] * 10.0**exponents)
