"""askfit's own query policy in several variables: its training on laws, and its use as a design.

The policy measures a batch of laws with noise. After each point it predicts where its Gaussian
process is furthest from the law, and the law itself supplies the label.
"""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from askfit.api.suggestions import as_box
from askfit.expr.program import evaluate
from askfit.nets.queries.error_policy import ErrorPolicy, candidate_positions
from askfit.nets.training import Run, mean_over_batches, train
from askfit.studies.benchmark.multivariate import Law
from askfit.studies.online.designs import Design, as_discover
from askfit.studies.online.laws import bounds_of
from askfit.studies.quosr.settings import Adaptive

RANDOM_START_FRACTION = 0.25  # These laws begin with random points, as a user's table may.


class ErrorPrediction:
    """This objective is the policy's cross-entropy with the candidates' shares of the error."""

    def __init__(self, policy: ErrorPolicy, laws: Sequence[Law], points: int, noise: float) -> None:
        """The `laws` must be positive, as the generated ones are."""
        self.policy, self.laws, self.points, self.noise = policy, laws, points, noise

    def __len__(self) -> int:
        return len(self.laws)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        """Run the policy on these laws, and return its mean loss over their steps."""
        laws = sorted((self.laws[row] for row in rows), key=_variables)
        return torch.cat([self._losses(list(same)) for _, same in groupby(laws, _variables)]).mean()

    def mean_loss(self, batch_size: int) -> float:
        """Return the loss on all the laws, averaged over batches of about this size."""
        return mean_over_batches(self, batch_size)

    def _losses(self, laws: list[Law]) -> Tensor:
        """Return the loss of each law, (laws,). They all have the same number of variables."""
        positions, sets = candidate_positions(_variables(laws[0])), np.arange(len(laws))[:, None]
        log_y = np.log([_at(law, positions) for law in laws])
        # Seeding from torch's generator makes these draws repeat when training is resumed.
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        errors = rng.normal(0, self.noise, (len(laws), self.points))
        random_steps = rng.integers(self.points, size=len(laws))
        random_steps[rng.random(len(laws)) >= RANDOM_START_FRACTION] = 0
        chosen, losses = rng.integers(len(positions), size=sets.shape), []
        for step in range(1, self.points):
            logits, means = self.policy(positions[chosen], log_y[sets, chosen] + errors[:, :step])
            labels = functional.normalize(torch.from_numpy((means - log_y) ** 2), p=1)
            losses.append(functional.cross_entropy(logits, labels, reduction="none"))
            best = logits.scatter(1, torch.from_numpy(chosen), -torch.inf).argmax(dim=1).numpy()
            best = np.where(step < random_steps, rng.integers(len(positions), size=len(laws)), best)
            chosen = np.column_stack([chosen, best])
        return torch.stack(losses).mean(dim=0)


def train_error_policy(
    training: Sequence[Law],
    validation: Sequence[Law],
    points: int,
    noise: float,
    settings: Adaptive,
    run: Run,
) -> tuple[ErrorPolicy, pd.DataFrame]:
    """Train the policy of the arm `learned` on the CPU, and return it with its loss curve."""
    policy = run.new(ErrorPolicy, settings.hidden)
    objective, held_out = (
        ErrorPrediction(policy, laws, points, noise) for laws in (training, validation)
    )
    return policy, train(policy, objective, held_out, settings, run.seed, run.resume)


def policy_design(checkpoint: Path) -> Design:
    """Return the design that asks this policy for one point at a time."""
    return Design(as_discover("quosr", checkpoint), lambda done, variables: 1)


def _variables(law: Law) -> int:
    return len(law.sampling)


def _at(law: Law, positions: np.ndarray) -> np.ndarray:
    """Return the law's values at these positions, on the scales that `askfit.suggest` uses."""
    return evaluate(law.tree, as_box(bounds_of(law)).compressed().at(positions))
