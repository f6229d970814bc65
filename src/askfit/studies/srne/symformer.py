"""A re-implementation of Symformer: a constant is an exponent token and a regressed mantissa."""

from collections.abc import Iterator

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
VOCABULARY = Vocabulary((*PREFIX.vocabulary.words, *(f"e{e}" for e in EXPONENTS)), " ")
(CONSTANT,), (UNIT,) = VOCABULARY.encode("C"), VOCABULARY.encode("e0")
FIRST_EXPONENT = UNIT + EXPONENTS[0]


@np.errstate(divide="ignore")
def split_constants(constants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tokens and mantissas: 0.17 is `e0` and 0.17, and -1.7 is `e1` and -0.17."""
    exponents = np.ceil(np.log10(np.abs(constants))).clip(EXPONENTS[0], EXPONENTS[-1])
    return UNIT + exponents.astype(int), constants / 10.0**exponents


class TokensAndMantissas:
    """Cross-entropy over the tokens, plus the mean squared error of the constants' mantissas."""

    def __init__(self, network: SymformerNet, corpus: Corpus) -> None:
        self.network, self.constants = network, corpus.constants
        self.points = as_points(corpus.x, corpus.y).to(network.device)
        self.skeletons = tokenize(VOCABULARY, [PREFIX.write(text) for text in corpus.target])

    def __len__(self) -> int:
        return len(self.skeletons)

    @property
    def sequences(self) -> list[list[int]]:
        """Each row's tokens, with an exponent in place of each constant."""
        return self._targets(np.arange(len(self)))[0]

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        cross_entropy, mantissa_error = self._losses(rows)
        return cross_entropy + mantissa_error

    def mean_loss(self, batch_size: int) -> float:
        return mean_over_batches(self, batch_size)

    @torch.no_grad()
    def token_loss(self, batch_size: int) -> float:
        """Return the mean cross-entropy, without the mantissas' error."""
        batches = np.array_split(np.arange(len(self)), max(len(self) // batch_size, 1))
        return float(np.mean([self._losses(rows)[0].item() for rows in batches]))

    def _targets(self, rows: np.ndarray) -> tuple[list[list[int]], np.ndarray]:
        sequences = [np.array(self.skeletons[row]) for row in rows]
        # Column k goes with the k-th input token, of which the first is the start token.
        columns = np.zeros((len(rows), max(map(len, sequences)) + 2), np.float32)
        for row, tokens, own in zip(rows, sequences, columns, strict=True):
            places = np.flatnonzero(tokens == CONSTANT)
            tokens[places], own[places + 1] = split_constants(self.constants[row, : len(places)])
        return [tokens.tolist() for tokens in sequences], columns

    def _losses(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        network, device = self.network, self.network.device
        sequences, columns = self._targets(rows)
        packed = pack(sequences, device)
        mantissas = torch.from_numpy(columns).to(device, non_blocking=True)
        given, wanted = (mantissas[packed.owner, packed.positions + shift] for shift in (0, 1))
        points = self.points[torch.from_numpy(rows).to(device, non_blocking=True)]
        with mixed_precision(device):
            summary, inputs = network.encode(points), network.embed(packed.tokens, given)
            logits, guessed = network.predict(network.states(summary, packed, inputs[None]))
        ce = label_losses(logits, packed).sum() / (packed.labels != PADDING).sum()
        constant = packed.labels >= FIRST_EXPONENT
        return ce, ((guessed[0].float() - wanted) ** 2 * constant).sum() / constant.sum()


def train_symformer(
    training: Corpus, validation: Corpus, shape: SymformerNetwork, settings: Training, run: Run
) -> tuple[SymformerNet, pd.DataFrame]:
    """The trained network and its loss curve."""
    network = run.new(SymformerNet, shape, VOCABULARY)
    learn, check = (TokensAndMantissas(network, rows) for rows in (training, validation))
    curve = train(network, learn, check, settings, run.seed, run.resume)
    if run.require_learning:
        budget = Budget.of(curve, settings.batch_size, len(check))
        check_equation_network(check, len(VOCABULARY), budget)
    return network, curve


def write_equations(
    network: SymformerNet, points: Tensor, count: int, choose: TokenSampler
) -> Iterator[tuple[Node, np.ndarray]]:
    """Skeletons with their constants, for one set of points. Malformed ones are left out."""
    at_once = sequences_that_fit(network, count)
    for first in range(0, count, at_once):
        yield from _write_together(network, points, min(at_once, count - first), choose)


@torch.no_grad()
def _write_together(
    network: SymformerNet, points: Tensor, count: int, choose: TokenSampler
) -> Iterator[tuple[Node, np.ndarray]]:
    summary = network.encode(points[None])
    tokens = torch.full((count, 1), START, device=network.device)
    mantissas = torch.zeros(count, 1, device=network.device)
    cache: Cache = []
    while len(tokens) and tokens.shape[1] <= network.shape.context:
        each = summary.expand(-1, len(tokens), *summary.shape[2:])
        inputs = network.embed(tokens[:, -1], mantissas[:, -1])
        states, cache = network.next_states(each, inputs[None], cache)
        logits, guessed = network.predict(states[0])
        chosen = choose(logits)
        going = chosen != END
        for row, own in zip(tokens[~going, 1:].cpu(), mantissas[~going, 1:].cpu(), strict=True):
            yield from _read(row.numpy(), own.numpy())
        tokens = torch.cat([tokens, chosen[:, None]], dim=1)[going]
        mantissas = torch.cat([mantissas, (guessed * (chosen >= FIRST_EXPONENT))[:, None]], 1)[
            going
        ]
        cache = [past[:, going] for past in cache]


def _read(tokens: np.ndarray, mantissas: np.ndarray) -> Iterator[tuple[Node, np.ndarray]]:
    constant = tokens >= FIRST_EXPONENT
    skeleton = PREFIX.read(VOCABULARY.decode(np.where(constant, CONSTANT, tokens).tolist()))
    if skeleton and CONSTANT not in tokens:
        yield skeleton, mantissas[constant] * 10.0 ** (tokens[constant] - UNIT)
