"""Training the improved policy on the very score that it is judged by."""

import re

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.expr.program import Functions, evaluate
from askfit.nets.queries.answers import as_oracle
from askfit.nets.queries.policy_net import PolicyNet
from askfit.nets.training import Run, train
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.experiment import Instrument, run_experiment
from askfit.studies.common.metrics import errors
from askfit.studies.quosr.evaluation.library import Library
from askfit.studies.quosr.settings import Improved, QuosrCorpus

SCORING_POINTS = 15  # on each side of the measured range


class Reward:
    """A policy gradient on the library's R^2 beyond the measured range.

    Each function is measured twice, with the same noise and opposite jitter, and the policy moves
    toward the better of the two. The loss has that gradient, and the value 1 - R^2.
    """

    def __init__(
        self,
        policy: PolicyNet,
        functions: Functions,
        library: Library,
        score_limit: float,
        condition: tuple[int, float],
        exploration: float,
    ) -> None:
        self.policy, self.functions, self.library = policy, functions, library
        (self.points, self.noise), self.exploration = condition, exploration
        side = np.linspace(policy.x_limit, score_limit, SCORING_POINTS)
        self.x_score = np.concatenate([-side, side])[:, None]

    def __len__(self) -> int:
        return len(self.functions)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        functions, limit = self.functions[np.tile(rows, 2)], self.policy.x_limit
        noise, jitter = torch.randn(2, len(rows), self.points)
        noise, jitter = self.noise * noise.repeat(2, 1), torch.cat([jitter, -jitter])
        ask = Instrument(functions, limit, noise.numpy())
        plan = self.policy.inquire(as_oracle(ask), self.exploration * jitter)
        x = plan.x.double().numpy()
        r2 = self._r2(functions, x, Instrument(functions, limit, noise.numpy())(x))
        advantage = torch.from_numpy(r2 - np.roll(r2, len(rows))).float() / 2
        ascent = (advantage[:, None] * jitter * plan.shifts).sum(dim=1).mean() / self.exploration
        return 1 - r2.mean() - (ascent - ascent.detach())

    def mean_loss(self, batch_size: int) -> float:
        design, limit = self.policy.design, self.policy.x_limit
        x, y = run_experiment(design, self.functions, self.points, limit, 0, self.noise)
        return 1 - float(self._r2(self.functions, x, y).mean())

    def _r2(self, functions: Functions, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        fits, truths = map(self.library.shortest, x, y), functions(self.x_score)
        return np.array(
            [
                errors.r2(truth, evaluate(fit.skeleton, self.x_score, fit.constants)) if fit else 0
                for fit, truth in zip(fits, truths, strict=True)
            ],
            float,
        )


def train_policy(
    training: Corpus,
    validation: Corpus,
    library: Library,
    corpus: QuosrCorpus,
    condition: tuple[int, float],
    settings: Improved,
    run: Run,
) -> tuple[PolicyNet, pd.DataFrame]:
    """`condition` is the number of points and the noise. The fits need `device` to be the CPU."""
    policy = run.new(PolicyNet, settings.hidden, corpus.x_limit)
    # Any design recovers a line or a parabola, so those rows would teach nothing.
    curved = np.flatnonzero([bool(re.search(r"[(/3-6]", form)) for form in training.form])
    learn, check = (
        Reward(policy, functions, library, corpus.score_limit, condition, settings.exploration)
        for functions in (training.functions[curved], validation.functions[: settings.validation])
    )
    return policy, train(policy, learn, check, settings, run.seed, run.resume)
