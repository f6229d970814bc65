"""This module trains askfit's two alternatives to QUOSR's query network.

The policy of the arm `query_improved` is trained by a policy gradient on R^2, the score by which it
is evaluated. The policy of `query_adaptive` is trained to imitate the Bayesian design on the curves
of `features`.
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
from askfit.studies.common import metrics
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Instrument, run_experiment
from askfit.studies.quosr.features import FeatureTest
from askfit.studies.quosr.library import Library
from askfit.studies.quosr.reference_designs import Posterior, Prior, extrapolation_points
from askfit.studies.quosr.settings import Adaptive, Improved, QuosrCorpus

# This matches a form that has a function, a division or a power above 2. Any design recovers the
# other forms, which are lines and parabolas, so they would teach the policy nothing.
BEYOND_QUADRATIC = re.compile(r"[(/3-6]")

TEACHER_CURVES = 4000  # For speed, the teacher's prior has fewer curves than the regressor's,
TEACHER_STRIDE = 4  # and the teacher predicts only every fourth scoring point.
RANDOM_START_FRACTION = 0.25  # These rows begin with random points, as a user's table may.


class PolicyGradient:
    """This objective trains a policy to raise the library's R^2 beyond the measured range.

    The gradient is estimated by antithetic sampling. Each function is measured twice, with the same
    noise and with opposite Gaussian perturbations of the policy's actions, and the policy moves
    toward the better of the two. `exploration` is the standard deviation of those perturbations,
    in node spacings. `condition` is the number of points and the noise level.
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
        self.points, self.noise = condition
        self.exploration = exploration
        self.x_score = extrapolation_points(policy.x_limit, score_limit)[:, None]

    def __len__(self) -> int:
        return len(self.functions)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        """Return a surrogate loss, whose value is 1 - R^2 and whose gradient is the estimate."""
        functions, limit = self.functions[np.tile(rows, 2)], self.policy.x_limit
        noise, jitter = torch.randn(2, len(rows), self.points)
        noise, jitter = self.noise * noise.repeat(2, 1), torch.cat([jitter, -jitter])
        measure = Instrument(functions, limit, noise.numpy())
        plan = self.policy.inquire(as_oracle(measure), self.exploration * jitter)
        x = plan.x.double().numpy()
        r2 = self._r2(functions, x, Instrument(functions, limit, noise.numpy())(x))
        # Rolling by half of the batch lines each run up with its antithetic partner.
        advantage = torch.from_numpy(r2 - np.roll(r2, len(rows))).float() / 2
        gain = (advantage[:, None] * jitter * plan.shifts).sum(dim=1).mean() / self.exploration
        return 1 - r2.mean() - (gain - gain.detach())

    def mean_loss(self, batch_size: int) -> float:
        """Return 1 - R^2 over all the functions, with no exploration."""
        design, limit = self.policy.design, self.policy.x_limit
        x, y = run_experiment(design, self.functions, self.points, limit, seed=0, noise=self.noise)
        return 1 - float(self._r2(self.functions, x, y).mean())

    def _r2(self, functions: Functions, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Fit each row with the library, and return its R^2, (rows,). A failed fit scores 0."""
        r2 = np.zeros(len(functions))
        for row, true_y in enumerate(functions(self.x_score)):
            if fit := self.library.shortest(x[row], y[row]):
                r2[row] = metrics.r2(true_y, evaluate(fit.skeleton, self.x_score, fit.constants))
        return r2


def train_policy(
    training: Corpus,
    validation: Corpus,
    library: Library,
    corpus: QuosrCorpus,
    condition: tuple[int, float],
    settings: Improved,
    run: Run,
) -> tuple[PolicyNet, pd.DataFrame]:
    """Train the policy of `query_improved`, and return it with its loss curve.

    `condition` is the number of points and the noise level. The library's fits need `run.device` to
    be the CPU.
    """
    policy = run.new(PolicyNet, settings.hidden, corpus.x_limit)
    hard_rows = np.flatnonzero([bool(BEYOND_QUADRATIC.search(form)) for form in training.form])
    splits = training.functions[hard_rows], validation.functions[: settings.validation]
    objective, held_out = (
        PolicyGradient(policy, split, library, corpus.score_limit, condition, settings.exploration)
        for split in splits
    )
    return policy, train(policy, objective, held_out, settings, run.seed, run.resume)


class Imitation:
    """This objective trains a policy to imitate a teacher, the Bayesian design.

    The policy chooses the points, and the teacher labels each state that it reaches, so the policy
    also learns to recover from its mistakes (DAgger: Ross, Gordon and Bagnell, 2011). It predicts
    the utility of every candidate x and not only the best one, so that it makes a safe choice when
    it is uncertain.
    """

    def __init__(self, policy: PointerNet, cases: Corpus, test: FeatureTest) -> None:
        self.policy, self.cases, self.test = policy, cases, test
        curves = test.prior.functions[:TEACHER_CURVES]
        self.prior = Prior(curves, test.x_limit, test.x_score[::TEACHER_STRIDE], test.noise)

    def __len__(self) -> int:
        return len(self.cases)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        """Run the policy on these rows, and return its cross-entropy with the teacher's labels."""
        test, count, candidates = self.test, len(rows), self.prior.candidates
        # Seeding from torch's generator makes these draws repeat when training is resumed.
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        noise = test.noise * rng.standard_normal((count, test.points))
        measure = Instrument(self.cases.functions[rows], test.x_limit, noise)
        random_steps = rng.integers(test.points, size=count)
        random_steps[rng.random(count) >= RANDOM_START_FRACTION] = 0
        teacher, losses = Posterior(self.prior, count), []
        x, y = torch.empty(2, count, 0)
        for step in range(test.points):
            if step < 2:  # The two ends of the range come first.
                chosen = np.full(count, step * (PLACES - 1))
            else:
                logits, utility = self.policy(x, y), torch.from_numpy(teacher.utility(rng)).float()
                labels = (utility / utility.amax(dim=1, keepdim=True)) ** 2
                losses.append(functional.binary_cross_entropy_with_logits(logits, labels))
                chosen = logits.argmax(dim=1).numpy()
            chosen = np.where(step < random_steps, rng.integers(PLACES, size=count), chosen)
            responses = measure(candidates[chosen, None, None])
            teacher.update_at_candidates(chosen, responses[:, 0])
            scaled_x = candidates[chosen, None] / test.x_limit
            x = torch.cat([x, torch.from_numpy(scaled_x).float()], dim=1)
            y = torch.cat([y, torch.from_numpy(responses).float()], dim=1)
        return torch.stack(losses).mean()

    def mean_loss(self, batch_size: int) -> float:
        """Return 1 - R^2, so that a checkpoint is chosen by its score and not by its imitation."""
        return 1 - float(self.test.evaluate(self.policy.design, self.cases, seed=0)["r2"].mean())


def train_adaptive(
    training: Corpus,
    validation: Corpus,
    test: FeatureTest,
    settings: Adaptive,
    pooled: bool,
    run: Run,
) -> tuple[PointerNet, pd.DataFrame]:
    """Train the policy of `query_adaptive`, and return it with its loss curve.

    With `pooled`, the policy encodes each point alone and pools them, as QUOSR's network does. The
    teacher needs `run.device` to be the CPU.
    """
    policy = run.new(PointerNet, settings.hidden, pooled)
    objective, held_out = Imitation(policy, training, test), Imitation(policy, validation, test)
    return policy, train(policy, objective, held_out, settings, run.seed, run.resume)
