"""Cross-entropy for form, and a policy gradient on a bounded numeric reward for function."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from askfit.expr.program import Functions
from askfit.expr.tree import Node
from askfit.nets.decoding.grammar import PrefixGrammar
from askfit.nets.decoding.stepwise import decode, top_k, until_end
from askfit.nets.device import mixed_precision
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.packing import pack
from askfit.nets.equations.pointnet import as_points
from askfit.studies.common.regress.supervised import cross_entropy, token_losses
from askfit.studies.srne.equations import read_prefix, to_prefix
from askfit.studies.srne.settings import Repair, SrneCorpus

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
