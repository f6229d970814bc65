"""This module trains the networks that map points to equations, and checks that they have learned.

The objective is the teacher-forced cross-entropy of the equation's tokens. After training, and
before other jobs build on it, a network must beat some simple baselines on validation data. No
check uses a test set.

A network may hold several sets of weights that are evaluated together. These are its `members`.
"""

import logging
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from askfit.errors import AskfitError
from askfit.nets.device import mixed_precision
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.nets.settings import Training
from askfit.nets.tokens import END, PADDING, START, Packed, pack, tokenize
from askfit.nets.training import Objective, Run, train
from askfit.seeds import derangement
from askfit.studies.common.data.corpus import Corpus

log = logging.getLogger(__name__)

MIN_GAIN = 0.01  # A loss must be lower than its baseline's by this fraction.
MIN_STEPS = 20  # A shorter training only shows that the code runs, and is not checked.
MIN_TRAINING_ROWS = 10_000  # The stricter checks need this many rows, with repeats counted,
MIN_VALIDATION_ROWS = 100  # and this many rows of validation data.


def token_losses(network: EquationNet, summary: Tensor, packed: Packed) -> Tensor:
    """Run the decoder, and return each token's loss in nats, (members, rows * length).

    `summary` is the network's encoding of the points. `packed` may hold several sequences in one
    row, and the loss is zero at its padding.
    """
    return label_losses(network(summary, packed), packed)


def label_losses(logits: Tensor, packed: Packed) -> Tensor:
    """Return each label's cross-entropy in nats, (members, rows * length).

    The first axis of `logits` is the members, and the last is the vocabulary.
    """
    labels = packed.labels.flatten().repeat(len(logits))
    losses = functional.cross_entropy(logits.float().flatten(0, -2), labels, reduction="none")
    return losses.view(len(logits), -1)


def cross_entropy(network: EquationNet, summary: Tensor, packed: Packed) -> Tensor:
    """Return each member's mean loss per token, (members,). The end token counts too."""
    return token_losses(network, summary, packed).sum(dim=1) / (packed.labels != PADDING).sum()


class Supervised:
    """This objective is a network's cross-entropy on a corpus, whose points stay on its device."""

    def __init__(
        self, network: EquationNet, corpus: Corpus, texts: list[str] | None = None
    ) -> None:
        """Tokenize the corpus's targets, or `texts` if the network uses another notation."""
        self.network = network
        self.points = as_points(corpus.x, corpus.y).to(network.device)
        self.sequences = tokenize(network.vocabulary, texts or corpus.target.tolist())
        self.mean_length = np.mean([len(sequence) + 1 for sequence in self.sequences])

    def __len__(self) -> int:
        return len(self.sequences)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        """Return the differentiable loss on these rows, in nats per token."""
        with mixed_precision(self.network.device):
            return cross_entropy(self.network, *self._batch(rows))[0]

    def mean_loss(self, batch_size: int) -> float:
        """Return the loss on the whole corpus, in nats per token."""
        return float(self.case_losses(batch_size).mean())

    token_loss = mean_loss  # `TokenData` requires this name.

    @torch.no_grad()
    def case_losses(self, batch_size: int = 256) -> np.ndarray:
        """Return each case's total loss divided by the mean sequence length, (cases,).

        The mean of the result is therefore the corpus's loss per token.
        """
        totals = []
        for start in range(0, len(self), batch_size):
            summary, packed = self._batch(np.arange(len(self))[start : start + batch_size])
            losses = token_losses(self.network, summary, packed)[0]
            totals.append(np.bincount(packed.owner.flatten().cpu(), losses.cpu()))
        return np.concatenate(totals) / self.mean_length

    def _batch(self, rows: np.ndarray) -> tuple[Tensor, Packed]:
        """Return the encoded points and the packed target tokens of these rows."""
        device = self.network.device
        points = self.points[torch.from_numpy(rows).to(device, non_blocking=True)]
        return self.network.encode(points), pack([self.sequences[row] for row in rows], device)


class NotLearnedError(AskfitError):
    """A network has failed a check. `cause` is a clause that says which."""

    def __init__(self, cause: str) -> None:
        self.cause = cause
        super().__init__(
            f"The network has not learned: {cause}. No checkpoint is written, so no job will build "
            "on it. Try another learning_rate, more warm_up_steps or more epochs. To keep such "
            "networks, set compute.require_learning to false."
        )


class Budget(NamedTuple):
    """A budget records how much a network was trained and validated, and so which checks apply."""

    steps: int  # This counts the optimiser's steps.
    batch_size: int
    validation_rows: int

    @classmethod
    def of(cls, curve: pd.DataFrame, batch_size: int, validation_rows: int) -> Self:
        """Read the number of steps from the loss curve that `train` returned."""
        return cls(int(curve["step"].max()), batch_size, validation_rows)

    @property
    def should_beat_chance(self) -> bool:
        """Return whether training was long enough for the network to beat random guessing."""
        return self.steps >= MIN_STEPS

    @property
    def should_be_useful(self) -> bool:
        """Return whether there was enough training and validation data for the stricter checks."""
        return (
            self.should_beat_chance
            and self.steps * self.batch_size >= MIN_TRAINING_ROWS
            and self.validation_rows >= MIN_VALIDATION_ROWS
        )


class TokenData(Protocol):
    """This is the validation data that the checks need: sets of points, and their target tokens."""

    points: Tensor  # (rows, points, 2) holds x and y.

    @property
    def sequences(self) -> list[list[int]]:
        """Return the target tokens of each row."""

    def token_loss(self, batch_size: int) -> float:
        """Return the cross-entropy over all the rows, in nats per token."""


def train_and_check(
    learn: Objective, check: Supervised, settings: Training, run: Run, must_use_points: bool = True
) -> pd.DataFrame:
    """Train a network in place, check that it has learned, and return its loss curve.

    `learn` is the training objective, and `check` is the same network's loss on validation data.
    """
    network = check.network
    curve = train(network, learn, check, settings, run.seed, run.resume)
    if run.require_learning:
        budget = Budget.of(curve, settings.batch_size, len(check))
        check_equation_network(check, len(network.vocabulary), budget, must_use_points)
    return curve


def check_equation_network(
    validation: TokenData, vocabulary_size: int, budget: Budget, must_use_points: bool = True
) -> None:
    """Raise a NotLearnedError if the network's cross-entropy does not beat its baselines.

    The baselines are uniform guessing, a bigram model of the tokens, and, with `must_use_points`,
    the network itself when it is given another function's points. Fine-tuning skips the last one,
    since a design whose points are uninformative is a result and not a fault.
    """
    if not budget.should_beat_chance:
        return
    loss = validation.token_loss(budget.batch_size)
    require_gain(loss, math.log(vocabulary_size), "guessing every token at random")
    if not budget.should_be_useful:
        return
    bigram = bigram_loss(validation.sequences, vocabulary_size)
    require_gain(loss, bigram, "predicting each token from the previous one alone")
    if must_use_points:
        true_points = validation.points
        validation.points = true_points[derangement(len(true_points), "learning check")]
        shuffled_loss = validation.token_loss(budget.batch_size)
        validation.points = true_points
        require_gain(loss, shuffled_loss, "giving it another function's points")


def bigram_loss(sequences: Sequence[Sequence[int]], vocabulary_size: int) -> float:
    """Return the leave-one-out loss of an add-one bigram model, in nats per token."""
    pairs = [pair for tokens in sequences for pair in pairwise([START, *tokens, END])]
    previous, following = np.array(pairs).T
    counts = np.zeros((vocabulary_size, vocabulary_size))
    np.add.at(counts, (previous, following), 1)
    # Leaving a pair out cancels the one that smoothing adds to its count.
    totals = counts.sum(axis=1)[previous] - 1 + vocabulary_size
    return float(-np.log(counts[previous, following] / totals).mean())


def require_gain(loss: float, baseline: float, description: str) -> None:
    """Raise a NotLearnedError unless `loss` is clearly below the `baseline` that is described."""
    comparison = f"its validation loss is {loss:.3f}, and {description} gives {baseline:.3f}"
    if not loss < (1 - MIN_GAIN) * baseline:
        raise NotLearnedError(comparison)
    log.info("The network passes a check: %s", comparison)
