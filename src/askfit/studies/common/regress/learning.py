"""Checks that a trained network has learned, made before other jobs build on it.

Each check compares the network with a baseline on validation data. None uses a test set.
"""

import logging
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from torch import Tensor

from askfit.errors import AskfitError
from askfit.nets.equations.vocabulary import END, START
from askfit.nets.settings import Training
from askfit.nets.training import Objective, Run, train
from askfit.seeds import derangement
from askfit.studies.common.regress.supervised import Supervised

log = logging.getLogger(__name__)

MIN_GAIN = 0.01  # A loss must be lower than its baseline's by this fraction.
MIN_STEPS = 20  # A shorter training only shows that the code runs, and is not judged.
MIN_TRAINING_ROWS = 10_000  # The stricter checks need this many rows, with repeats counted,
MIN_VALIDATION_ROWS = 100  # and this many rows of validation data.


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
    """How much a network was trained and validated, which decides what can be expected of it."""

    steps: int
    batch_size: int
    validation_rows: int

    @classmethod
    def of(cls, curve: pd.DataFrame, batch_size: int, validation_rows: int) -> Self:
        """Read the number of steps from the loss curve that `train` returned."""
        return cls(int(curve["step"].max()), batch_size, validation_rows)

    @property
    def should_beat_chance(self) -> bool:
        return self.steps >= MIN_STEPS

    @property
    def should_be_useful(self) -> bool:
        return (
            self.should_beat_chance
            and self.steps * self.batch_size >= MIN_TRAINING_ROWS
            and self.validation_rows >= MIN_VALIDATION_ROWS
        )


class TokenData(Protocol):
    """Sets of points, (rows, points, 2), with the tokens that a network should write for each."""

    points: Tensor

    @property
    def sequences(self) -> list[list[int]]: ...

    def token_loss(self, batch_size: int) -> float: ...


def train_and_check(
    learn: Objective, check: Supervised, settings: Training, run: Run, must_use_points: bool = True
) -> pd.DataFrame:
    """Train the network of `check` in place, check that it has learned, and return its curve."""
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

    The baselines are uniform guessing, a bigram model of the tokens, and the network itself when
    it is given another function's points. Fine-tuning is spared the last one, since a design whose
    points say little is a result and not a fault.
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
        own = validation.points
        validation.points = own[derangement(len(own), "learning check")]
        shuffled = validation.token_loss(budget.batch_size)
        validation.points = own
        require_gain(loss, shuffled, "giving it another function's points")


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
    """Stop the job unless `loss` is clearly below `baseline`, which `description` names."""
    comparison = f"its validation loss is {loss:.3f}, and {description} gives {baseline:.3f}"
    if not loss < (1 - MIN_GAIN) * baseline:
        raise NotLearnedError(comparison)
    log.info("The network passes a check: %s", comparison)
