"""The minibatch training loop that all networks share.

`train` minimises an `Objective`, validates at least once per epoch, and keeps the weights with the
lowest validation loss. The data order and every step's random draws are seeded separately, so a run
that resumes from its saved state gives the same result as one that was never interrupted.
"""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from askfit.errors import AskfitError
from askfit.nets.checkpoint import ResumeFile, prefixed, unprefixed
from askfit.nets.settings import Training
from askfit.progress import Progress, report_curve
from askfit.seeds import derive_seed, random_stream

log = logging.getLogger(__name__)

STEPS_PER_RECORD = 50  # Reading a loss stalls a GPU, so it is read only this often.
MIN_VALIDATIONS = 4  # A run of fewer epochs than this validates more than once per epoch.
WARM_UP_FRACTION = 0.02  # The cosine schedule warms up over this fraction of the steps.
MIN_RATE_FRACTION = 0.1  # It then decays to this fraction of the learning rate.

Net = TypeVar("Net", bound=nn.Module)


class Run(NamedTuple):
    """A run holds what one training of one network needs besides its data and its settings."""

    seed: int
    device: torch.device
    resume: ResumeFile | None = None  # where the state is saved, if it is to be resumable
    require_learning: bool = False  # whether it is an error if the network does not beat baselines

    def new(self, kind: Callable[..., Net], *shape: Any) -> Net:
        """Build the network `kind(*shape)` on the device, with initial weights from the seed."""
        torch.manual_seed(derive_seed(self.seed, "weights"))
        return kind(*shape).to(self.device)


@dataclass
class ShortRun(ResumeFile):
    """A rehearsal passes this as the resume file, to make `train` stop after `max_steps`."""

    max_steps: int = 1
    full_steps: int = 0  # `train` sets this to the number of steps that the settings ask for.


class Objective(Protocol):
    """An objective is a training loss on a dataset. Its length is the number of rows."""

    def __len__(self) -> int: ...

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        """Return the scalar loss on the rows with these indices, ready for backpropagation."""


class Validation(Protocol):
    """A validation set gives the loss by which the best weights are chosen."""

    def mean_loss(self, batch_size: int) -> float:
        """Return the model's current loss on the whole set, computed in batches of this size."""


class Record(NamedTuple):
    """A record is one row of the loss curve."""

    step: float
    epoch: float
    loss: float  # the mean training loss since the previous record
    validation_loss: float  # NaN if this step was not validated
    seconds: float  # the training time so far, including that of earlier attempts


def mean_over_batches(objective: Objective, batch_size: int) -> float:
    """Return the mean of the batch losses, for a loss such as InfoNCE that has no value per row."""
    batches = np.array_split(np.arange(len(objective)), max(len(objective) // batch_size, 1))
    return float(np.mean([objective.batch_loss(rows).item() for rows in batches]))


def train(
    model: nn.Module,
    training: Objective,
    validation: Validation,
    settings: Training,
    seed: int,
    resume: ResumeFile | None = None,
) -> pd.DataFrame:
    """Train `model` in place, and return the loss curve, with the columns of `Record`.

    The model is left in evaluation mode, with the weights that did best on `validation`. Rows that
    do not fill a last batch are skipped in that epoch. Raises AskfitError if training diverges.
    """
    steps_per_epoch = max(len(training) // settings.batch_size, 1)
    total = math.ceil(settings.epochs * steps_per_epoch)
    if isinstance(resume, ShortRun):
        resume.full_steps, total = total, min(total, resume.max_steps)
    validation_interval = min(steps_per_epoch, math.ceil(total / MIN_VALIDATIONS))
    state = _State(model, make_optimizer(model, settings))
    done, earlier_seconds = 0, 0.0
    if resume and (saved := resume.load()):
        state.restore(saved)
        done, earlier_seconds = int(state.curve[-1].step), state.curve[-1].seconds
        log.info("Resuming after step %d", done)

    @lru_cache(maxsize=1)
    def order(epoch: int) -> np.ndarray:
        return random_stream(seed, "order", epoch).permutation(len(training))

    progress, started = Progress("step", total, done), time.monotonic()
    losses = []
    for step in range(done + 1, total + 1):
        epoch, batch = divmod(step - 1, steps_per_epoch)
        rows = order(epoch)[batch * settings.batch_size :][: settings.batch_size]
        torch.manual_seed(derive_seed(seed, "step", step))
        for group in state.optimizer.param_groups:
            group["lr"] = learning_rate(settings, step, total)
        model.train()
        batch_loss = training.batch_loss(rows)
        losses.append(optimizer_step(model, state.optimizer, batch_loss, settings.clip))

        validating = step % validation_interval == 0 or step == total
        if not validating and step % STEPS_PER_RECORD:
            continue
        loss = _require_finite("training loss", torch.stack(losses).mean().item(), step)
        losses.clear()
        validation_loss = math.nan
        if validating:
            validation_loss = _validate(state, validation, settings, seed, step)
        seconds = earlier_seconds + time.monotonic() - started
        state.curve.append(Record(step, step / steps_per_epoch, loss, validation_loss, seconds))
        report_curve(Record._fields, state.curve)
        progress.update(step, f"loss {loss:.4f}")
        if resume and resume.is_due():
            _require_finite("largest weight", _largest_weight(model), step)
            resume.save(state.tensors())

    log.info("Best validation loss: %.4f", state.best_loss())
    model.load_state_dict(state.best)
    model.eval()
    return pd.DataFrame(state.curve).astype({"step": int})


def make_optimizer(model: nn.Module, settings: Training) -> torch.optim.Optimizer:
    """Return SGD or AdamW for the model, with weight decay on its linear layers' matrices only."""
    decayed = {id(layer.weight) for layer in model.modules() if isinstance(layer, nn.Linear)}
    matrices = [p for p in model.parameters() if id(p) in decayed]
    others = [p for p in model.parameters() if id(p) not in decayed]
    groups = [
        {"params": matrices, "weight_decay": settings.weight_decay},
        {"params": others, "weight_decay": 0.0},
    ]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, settings.learning_rate)
    return torch.optim.AdamW(groups, settings.learning_rate, settings.betas, fused=True)


def learning_rate(settings: Training, step: int, total: int) -> float:
    """Return the scheduled learning rate at `step`, which counts from 1 to `total`."""
    warm_up = step / max(settings.warm_up_steps, 1)
    if settings.schedule == "constant":
        return settings.learning_rate * min(warm_up, 1)
    decay = max((1 + math.cos(math.pi * step / total)) / 2, MIN_RATE_FRACTION)
    return settings.learning_rate * min(warm_up, step / (WARM_UP_FRACTION * total), decay)


def optimizer_step(
    model: nn.Module, optimizer: torch.optim.Optimizer, loss: Tensor, clip: float | None
) -> Tensor:
    """Take one step on `loss`, with the gradient norm clipped to `clip`. Return it detached."""
    optimizer.zero_grad()
    loss.backward()
    if clip:
        nn.utils.clip_grad_norm_(model.parameters(), clip, foreach=True)
    optimizer.step()
    return loss.detach()


@dataclass
class _State:
    """This is everything that must be saved for training to resume."""

    model: nn.Module
    optimizer: torch.optim.Optimizer
    best: dict[str, Tensor] = field(default_factory=dict)  # the best weights so far
    curve: list[Record] = field(default_factory=list)

    def tensors(self) -> dict[str, Tensor]:
        """Return the state as named tensors, for a `ResumeFile`."""
        state = {"curve": torch.tensor(self.curve, dtype=torch.float64)}
        for index, moments in self.optimizer.state_dict()["state"].items():
            state |= prefixed(f"optimizer{index}", moments)
        return state | prefixed("model", self.model.state_dict()) | prefixed("best", self.best)

    def restore(self, state: dict[str, Tensor]) -> None:
        """Load what `tensors` returned into the model, the optimiser and this object."""
        self.model.load_state_dict(unprefixed("model", state))
        self.best = unprefixed("best", state)
        self.curve = [Record(*row) for row in state["curve"].tolist()]
        moments = {
            index: saved
            for index, _ in enumerate(self.model.parameters())
            if (saved := unprefixed(f"optimizer{index}", state))
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def best_loss(self) -> float:
        """Return the lowest validation loss so far, or infinity before the first validation."""
        losses = (record.validation_loss for record in self.curve)
        return min((loss for loss in losses if not math.isnan(loss)), default=math.inf)


@torch.no_grad()
def _validate(state: _State, data: Validation, settings: Training, seed: int, step: int) -> float:
    """Return the validation loss, and copy the weights to `state.best` if it is the lowest yet."""
    state.model.eval()
    torch.manual_seed(derive_seed(seed, "validation"))
    loss = _require_finite("validation loss", data.mean_loss(settings.batch_size), step)
    if loss < state.best_loss():
        _require_finite("largest weight", _largest_weight(state.model), step)
        state.best = {name: value.clone() for name, value in state.model.state_dict().items()}
    return loss


def _largest_weight(model: nn.Module) -> float:
    return float(torch.stack([w.abs().max().float() for w in model.state_dict().values()]).max())


def _require_finite(name: str, value: float, step: int) -> float:
    """Return `value`, or report that training has diverged if it is NaN or infinite."""
    if not math.isfinite(value):
        raise AskfitError(
            f"Training diverged: the {name} is {'NaN' if math.isnan(value) else 'infinite'} by "
            f"step {step}, so no checkpoint is written. Try a lower learning_rate, or set clip."
        )
    return value
