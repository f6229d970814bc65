"""The training loop is tested on a model with a single weight."""

import math

import pytest
import torch
from torch import nn

from askfit.errors import AskfitError
from askfit.nets.checkpoint import ResumeFile
from askfit.nets.settings import Training
from askfit.nets.training import learning_rate, train

SETTINGS = Training(
    epochs=6,
    batch_size=2,
    optimizer="adam",
    learning_rate=0.05,
    schedule="constant",
    betas=(0.9, 0.99),
    weight_decay=0,
    clip=None,
)


class Quadratic:
    """This loss pulls a model's one weight toward a target, and turns NaN after `good_steps`."""

    def __init__(self, model, target, good_steps=math.inf):
        self.model, self.target, self.good_steps = model, target, good_steps
        self.rows = []

    def __len__(self):
        return 8

    def batch_loss(self, rows):
        self.rows.append(rows.tolist())
        factor = 1 if len(self.rows) <= self.good_steps else math.nan
        return (self.model.weight - self.target).square().sum() * factor

    def mean_loss(self, batch_size):
        return (self.model.weight.item() - self.target) ** 2


@pytest.fixture
def model():
    layer = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


def test_the_best_validation_epoch_is_kept(model):
    curve = train(model, Quadratic(model, 10), Quadratic(model, 0.4), SETTINGS, seed=0)
    assert curve["epoch"].tolist() == [1, 2, 3, 4, 5, 6]
    assert curve["validation_loss"].idxmin() == 1
    assert model.weight.item() == pytest.approx(0.4, abs=0.01)


def test_each_epoch_visits_every_row_in_a_new_order(model):
    objective = Quadratic(model, 1)
    train(model, objective, Quadratic(model, 1), SETTINGS, seed=0)
    first, second = torch.tensor(objective.rows).view(6, 8)[:2].tolist()
    assert first != second and sorted(first) == sorted(second) == list(range(8))


def test_a_nan_loss_fails_with_its_reason_and_is_never_saved(model, tmp_path):
    resume = ResumeFile(tmp_path / "state", "key", 0)
    with pytest.raises(AskfitError, match="training loss is NaN by step 8"):
        train(model, Quadratic(model, 1, good_steps=5), Quadratic(model, 1), SETTINGS, 0, resume)
    assert resume.load()["model/weight"].isfinite().all()


def test_state_left_by_other_settings_is_not_picked_up(model, tmp_path):
    train(
        model,
        Quadratic(model, 1),
        Quadratic(model, 1),
        SETTINGS,
        0,
        ResumeFile(tmp_path / "s", "one", 0),
    )
    for key, steps in [("one", 0), ("two", 24)]:
        objective = Quadratic(model, 1)
        train(
            model, objective, Quadratic(model, 1), SETTINGS, 0, ResumeFile(tmp_path / "s", key, 0)
        )
        assert len(objective.rows) == steps


def test_the_learning_rate_rises_during_the_warm_up():
    warm = SETTINGS.model_copy(update={"warm_up_steps": 10})
    rates = [learning_rate(warm, step, 100) for step in (1, 5, 10, 100)]
    assert rates == pytest.approx([0.005, 0.025, 0.05, 0.05])
    assert learning_rate(SETTINGS, 1, 100) == 0.05
