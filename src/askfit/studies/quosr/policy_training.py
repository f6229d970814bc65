"""Training the improved policy on the very score that it is judged by.

Training the adaptive policy to ask where the Bayesian design would.
"""

import re

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from askfit.expr.program import Functions, evaluate
from askfit.nets.queries.oracle import as_oracle
from askfit.nets.queries.policies import PLACES, PointerNet, PolicyNet
from askfit.nets.training import Run, train
from askfit.studies.common import metrics as errors
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Instrument, run_experiment
from askfit.studies.quosr.features import FeatureTest
from askfit.studies.quosr.library import Library
from askfit.studies.quosr.reference_designs import Posterior, Prior
from askfit.studies.quosr.settings import Adaptive, Improved, QuosrCorpus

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
