"""Training the adaptive policy to ask where the Bayesian design would."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from askfit.nets.queries.pointer_net import PLACES, PointerNet
from askfit.nets.training import Run, train
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.experiment import Instrument
from askfit.studies.quosr.bayes import Posterior, Prior
from askfit.studies.quosr.evaluation.features import FeatureTest
from askfit.studies.quosr.settings import Adaptive

TEACHER_CURVES = 4000  # fewer than the regressor's, for speed
TEACHER_GOAL_STEP = 4  # and it aims at every fourth scoring point
RANDOM_START = 0.25  # the share of rows that begin from random points, as a user's table may


class Imitation:
    """The policy measures by itself, and learns what the teacher would think of each place.

    So it also learns to recover from its own mistakes (DAgger: Ross, Gordon and Bagnell, 2011).
    It predicts every place's worth, and not just the best: in doubt, it then makes a safe choice.
    """

    def __init__(self, policy: PointerNet, cases: Corpus, test: FeatureTest) -> None:
        self.policy, self.cases, self.test = policy, cases, test
        known, goal = test.prior.functions[:TEACHER_CURVES], test.x_score[::TEACHER_GOAL_STEP]
        self.prior = Prior(known, test.x_limit, goal, test.noise)

    def __len__(self) -> int:
        return len(self.cases)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        test, count = self.test, len(rows)
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        noise = test.noise * rng.standard_normal((count, test.points))
        ask = Instrument(self.cases.functions[rows], test.x_limit, noise)
        random_steps = rng.integers(test.points, size=count) * (rng.random(count) < RANDOM_START)
        teacher, places, losses = Posterior(self.prior, count), self.prior.candidates, []
        x, y = torch.empty(2, count, 0)
        for step in range(test.points):
            chosen = np.full(count, step * (PLACES - 1))  # the ends come first
            if step >= 2:
                logits, worth = self.policy(x, y), torch.from_numpy(teacher.worth(rng)).float()
                share = (worth / worth.amax(dim=1, keepdim=True)) ** 2
                losses.append(functional.binary_cross_entropy_with_logits(logits, share))
                chosen = logits.argmax(dim=1).numpy()
            chosen = np.where(step < random_steps, rng.integers(PLACES, size=count), chosen)
            answers = ask(places[chosen, None, None])
            teacher.add_candidates(chosen, answers[:, 0])
            x = torch.cat([x, torch.from_numpy(places[chosen, None] / test.x_limit).float()], 1)
            y = torch.cat([y, torch.from_numpy(answers).float()], dim=1)
        return torch.stack(losses).mean()

    def mean_loss(self, batch_size: int) -> float:
        """1 - R^2, so that the checkpoint is chosen by the score and not by the likeness."""
        return 1 - float(self.test(self.policy.design, self.cases, seed=0)["r2"].mean())


def train_adaptive(
    training: Corpus,
    validation: Corpus,
    test: FeatureTest,
    settings: Adaptive,
    pooled: bool,
    run: Run,
) -> tuple[PointerNet, pd.DataFrame]:
    """The policy and its loss curve. The teacher needs `run.device` to be the CPU."""
    policy = run.new(PointerNet, settings.hidden, pooled)
    learn, check = (Imitation(policy, cases, test) for cases in (training, validation))
    return policy, train(policy, learn, check, settings, run.seed, run.resume)
