"""Teacher-forced cross-entropy: the objective of every data-to-equation network."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from askfit.nets.device import mixed_precision
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.packing import PADDING, Packed, pack
from askfit.nets.equations.pointnet import as_points
from askfit.nets.equations.vocabulary import tokenize
from askfit.studies.common.data.corpus import Corpus


def token_losses(network: EquationNet, summary: Tensor, packed: Packed) -> Tensor:
    """(members, rows * length), zero at padding."""
    return label_losses(network(summary, packed), packed)


def label_losses(logits: Tensor, packed: Packed) -> Tensor:
    """Nats for each label: (members, rows * length), from logits that end in the vocabulary."""
    labels = packed.labels.flatten().repeat(len(logits))
    losses = functional.cross_entropy(logits.float().flatten(0, -2), labels, reduction="none")
    return losses.view(len(logits), -1)


def cross_entropy(network: EquationNet, summary: Tensor, packed: Packed) -> Tensor:
    """Each member's mean over real tokens, the end token included: (members,)."""
    return token_losses(network, summary, packed).sum(dim=1) / (packed.labels != PADDING).sum()


class Supervised:
    """A network's loss on a corpus, whose points stay on the network's device."""

    def __init__(
        self, network: EquationNet, corpus: Corpus, texts: list[str] | None = None
    ) -> None:
        """`texts` replaces the corpus's targets where a vocabulary spells them differently."""
        self.network = network
        self.points = as_points(corpus.x, corpus.y).to(network.device)
        self.sequences = tokenize(network.vocabulary, texts or corpus.target.tolist())
        self.mean_length = np.mean([len(sequence) + 1 for sequence in self.sequences])

    def __len__(self) -> int:
        return len(self.sequences)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        with mixed_precision(self.network.device):
            return cross_entropy(self.network, *self._batch(rows))[0]

    def mean_loss(self, batch_size: int) -> float:
        return float(self.case_losses(batch_size).mean())

    token_loss = mean_loss

    @torch.no_grad()
    def case_losses(self, batch_size: int = 256) -> np.ndarray:
        """Each case's total over the mean length, so that their mean is the loss per token."""
        totals = []
        for start in range(0, len(self), batch_size):
            summary, packed = self._batch(np.arange(len(self))[start : start + batch_size])
            losses = token_losses(self.network, summary, packed)[0]
            totals.append(np.bincount(packed.owner.flatten().cpu(), losses.cpu()))
        return np.concatenate(totals) / self.mean_length

    def _batch(self, rows: np.ndarray) -> tuple[Tensor, Packed]:
        device = self.network.device
        points = self.points[torch.from_numpy(rows).to(device, non_blocking=True)]
        return self.network.encode(points), pack([self.sequences[row] for row in rows], device)
