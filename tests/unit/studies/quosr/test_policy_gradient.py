"""These tests cover the policy of the arm `query_improved` and its training."""

import numpy as np
import pytest
import torch

from askfit.expr.program import Functions
from askfit.nets.queries.policies import PolicyNet
from askfit.nets.training import train
from askfit.studies.common.data.designs import fixed_design, run_experiment
from askfit.studies.quosr.policy_training import PolicyGradient

FUNCTIONS = Functions.of(["sin(x1)", "exp(x1)", "1/x1", "2"] * 4)


def chosen_x(design, points=9, **options):
    return run_experiment(design, FUNCTIONS, points, 3, 0, **options)[0][..., 0]


@pytest.mark.parametrize("points", [2, 9, 30])
def test_an_untrained_policy_is_the_chebyshev_design(points):
    nodes = np.sort(chosen_x(PolicyNet(4, 3).design, points))
    np.testing.assert_allclose(nodes, chosen_x(fixed_design("chebyshev"), points), atol=1e-6)


def test_it_can_adapt_but_only_to_earlier_responses():
    torch.manual_seed(0)
    policy = PolicyNet(8, 3)
    torch.nn.init.normal_(policy.shift[-1].weight, std=0.3)
    x, control = chosen_x(policy.design), chosen_x(policy.design, shuffled_responses=True)
    assert np.abs(x).max() <= 3
    assert np.array_equal(x[:, 0], control[:, 0])
    assert not np.allclose(x, control, atol=0.01)


def test_the_policy_gradient_increases_its_reward(tiny):
    class PrefersTheRight(PolicyGradient):
        def _r2(self, functions, x, y):
            return x[:, 2, 0] / 3

    torch.manual_seed(0)
    policy = PolicyNet(8, 3)
    objective = PrefersTheRight(policy, FUNCTIONS, None, 5, (9, 0.01), 0.3)
    settings = tiny.quosr.improved.model_copy(update={"epochs": 30, "learning_rate": 0.02})
    train(policy, objective, objective, settings, 0)
    assert chosen_x(policy.design)[:, 2].min() > 0.7
