import numpy as np
import pytest
import torch

from askfit.expr.program import Functions
from askfit.nets.queries.policies import PolicyNet
from askfit.nets.training import train
from askfit.studies.common.data.designs import fixed_design, run_experiment
from askfit.studies.quosr.policy_training import Reward

FUNCTIONS = Functions.of(["sin(x1)", "exp(x1)", "1/x1", "2"] * 4)


def places(design, points=9, **options):
    return run_experiment(design, FUNCTIONS, points, 3, 0, **options)[0][..., 0]


@pytest.mark.parametrize("points", [2, 9, 30])
def test_an_untrained_policy_is_the_chebyshev_design(points):
    nodes = np.sort(places(PolicyNet(4, 3).design, points))
    np.testing.assert_allclose(nodes, places(fixed_design("chebyshev"), points), atol=1e-6)


def test_it_can_adapt_but_only_to_answers_that_it_has_heard():
    torch.manual_seed(0)
    policy = PolicyNet(8, 3)
    torch.nn.init.normal_(policy.shift[-1].weight, std=0.3)
    honest, misled = places(policy.design), places(policy.design, misled=True)
    assert np.abs(honest).max() <= 3
    assert np.array_equal(honest[:, 0], misled[:, 0]) and not np.allclose(honest, misled, atol=0.01)


def test_the_policy_gradient_climbs_its_reward(tiny):
    class PrefersTheRight(Reward):
        def _r2(self, functions, x, y):
            return x[:, 2, 0] / 3

    torch.manual_seed(0)
    policy = PolicyNet(8, 3)
    reward = PrefersTheRight(policy, FUNCTIONS, None, 5, (9, 0.01), 0.3)
    settings = tiny.quosr.improved.model_copy(update={"epochs": 30, "learning_rate": 0.02})
    train(policy, reward, reward, settings, 0)
    assert places(policy.design)[:, 2].min() > 0.7
