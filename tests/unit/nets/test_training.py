import math
from types import SimpleNamespace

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


class Pull:
    """Pulls a model's one weight toward a goal, and turns NaN after `good_steps`."""

    def __init__(self, model, goal, good_steps=math.inf):
        self.model, self.goal, self.good_steps = model, goal, good_steps
        self.rows = []

    def __len__(self):
        return 8

    def batch_loss(self, rows):
        self.rows.append(rows.tolist())
        poison = 1 if len(self.rows) <= self.good_steps else math.nan
        return (self.model.weight - self.goal).square().sum() * poison

    def mean_loss(self, batch_size):
        return (self.model.weight.item() - self.goal) ** 2


@pytest.fixture
def model():
    layer = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


def test_the_best_validation_epoch_is_kept(model):
    curve = train(model, Pull(model, 10), Pull(model, 0.4), SETTINGS, seed=0)
    assert curve["epoch"].tolist() == [1, 2, 3, 4, 5, 6]
    assert curve["validation_loss"].idxmin() == 1
    assert model.weight.item() == pytest.approx(0.4, abs=0.01)


def test_each_epoch_visits_every_row_in_a_new_order(model):
    objective = Pull(model, 1)
    train(model, objective, Pull(model, 1), SETTINGS, seed=0)
    first, second = torch.tensor(objective.rows).view(6, 8)[:2].tolist()
    assert first != second and sorted(first) == sorted(second) == list(range(8))


def test_a_nan_loss_fails_with_its_reason_and_is_never_saved(model, tmp_path):
    resume = ResumeFile(tmp_path / "state", "key", 0)
    with pytest.raises(AskfitError, match="training loss is NaN by step 8"):
        train(model, Pull(model, 1, good_steps=5), Pull(model, 1), SETTINGS, 0, resume)
    assert resume.load()["model/weight"].isfinite().all()


def test_state_left_by_other_settings_is_not_picked_up(model, tmp_path):
    train(model, Pull(model, 1), Pull(model, 1), SETTINGS, 0, ResumeFile(tmp_path / "s", "one", 0))
    for key, steps in [("one", 0), ("two", 24)]:
        objective = Pull(model, 1)
        train(model, objective, Pull(model, 1), SETTINGS, 0, ResumeFile(tmp_path / "s", key, 0))
        assert len(objective.rows) == steps


def test_the_learning_rate_rises_during_the_warm_up():
    warm = SETTINGS.model_copy(update={"warm_up_steps": 10})
    rates = [learning_rate(warm, step, 100) for step in (1, 5, 10, 100)]
    assert rates == pytest.approx([0.005, 0.025, 0.05, 0.05])
    assert learning_rate(SETTINGS, 1, 100) == 0.05


def test_state_is_saved_once_more_shortly_before_the_deadline(tmp_path, monkeypatch):
    now = 0
    clock = SimpleNamespace(time=lambda: now, monotonic=lambda: now)
    monkeypatch.setattr("askfit.nets.checkpoint.time", clock)
    resume, saves = ResumeFile(tmp_path / "state", "key", 1100, 900, 3600, _last_save=0), []
    for now in range(10, 3600, 10):
        if resume.is_due():
            resume.save({"weight": torch.zeros(1)})
            saves.append(now)
    assert saves == [900, 1800, 2700, 3560]
