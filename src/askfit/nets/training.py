"""The one training loop."""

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
from askfit.progress import Progress
from askfit.seeds import derive_seed, random_stream

log = logging.getLogger(__name__)

CURVE_COLUMNS = ["step", "epoch", "loss", "validation_loss", "seconds"]
STEPS_PER_RECORD = 50  # reading a loss stalls a GPU, so it is read only this often
MIN_VALIDATIONS = 4  # otherwise there is one after each epoch
WARM_UP_SHARE = 0.02
FINAL_RATE_SHARE = 0.1

Net = TypeVar("Net", bound=nn.Module)


class Run(NamedTuple):
    """One training of one network: its seed, where it computes, and where it saves its state.

    With `require_learning`, a network that does not beat its baselines is an error.
    """

    seed: int
    device: torch.device
    resume: ResumeFile | None = None
    require_learning: bool = False

    def new(self, kind: Callable[..., Net], *shape: Any) -> Net:
        """`kind(*shape)` on the device, with the first weights that the seed gives."""
        torch.manual_seed(derive_seed(self.seed, "weights"))
        return kind(*shape).to(self.device)


class Objective(Protocol):
    """A loss on rows of a dataset."""

    def __len__(self) -> int: ...

    def batch_loss(self, rows: np.ndarray) -> Tensor: ...


class Validation(Protocol):
    """Data that gives one loss, by which a checkpoint is chosen."""

    def mean_loss(self, batch_size: int) -> float: ...


def mean_over_batches(objective: Objective, batch_size: int) -> float:
    """For a loss that has no value for a single row."""
    batches = np.array_split(np.arange(len(objective)), max(len(objective) // batch_size, 1))
    return float(np.mean([objective.batch_loss(rows).item() for rows in batches]))


@dataclass
class _State:
    model: nn.Module
    optimizer: torch.optim.Optimizer
    best: dict[str, Tensor] = field(default_factory=dict)
    curve: list[list[float]] = field(default_factory=list)

    def tensors(self) -> dict[str, Tensor]:
        state = {"curve": torch.tensor(self.curve, dtype=torch.float64)}
        for index, moments in self.optimizer.state_dict()["state"].items():
            state |= prefixed(f"optimizer{index}", moments)
        return state | prefixed("model", self.model.state_dict()) | prefixed("best", self.best)

    def restore(self, state: dict[str, Tensor]) -> None:
        self.model.load_state_dict(unprefixed("model", state))
        self.best, self.curve = unprefixed("best", state), state["curve"].tolist()
        moments = {
            index: saved
            for index, _ in enumerate(self.model.parameters())
            if (saved := unprefixed(f"optimizer{index}", state))
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def best_loss(self) -> float:
        return min((row[3] for row in self.curve if not math.isnan(row[3])), default=math.inf)


def train(
    model: nn.Module,
    training: Objective,
    validation: Validation,
    settings: Training,
    seed: int,
    resume: ResumeFile | None = None,
) -> pd.DataFrame:
    """Leave `model` with the weights that did best on `validation`, and return the loss curve."""
    per_epoch = max(len(training) // settings.batch_size, 1)
    total = math.ceil(settings.epochs * per_epoch)
    between_validations = min(per_epoch, math.ceil(total / MIN_VALIDATIONS))
    state = _State(model, make_optimizer(model, settings))
    done, earlier_seconds = 0, 0.0
    if resume and (saved := resume.load()):
        state.restore(saved)
        done, earlier_seconds = int(state.curve[-1][0]), state.curve[-1][-1]
        log.info("Resuming after step %d", done)

    @lru_cache(maxsize=1)
    def order(epoch: int) -> np.ndarray:
        return random_stream(seed, "order", epoch).permutation(len(training))

    progress, started = Progress("step", total, done), time.monotonic()
    losses = []
    for step in range(done + 1, total + 1):
        epoch, batch = divmod(step - 1, per_epoch)
        rows = order(epoch)[batch * settings.batch_size :][: settings.batch_size]
        torch.manual_seed(derive_seed(seed, "step", step))
        for group in state.optimizer.param_groups:
            group["lr"] = learning_rate(settings, step, total)
        model.train()
        losses.append(
            optimizer_step(model, state.optimizer, training.batch_loss(rows), settings.clip)
        )

        validating = step % between_validations == 0 or step == total
        if not validating and step % STEPS_PER_RECORD:
            continue
        loss = _finite("training loss", torch.stack(losses).mean().item(), step)
        losses.clear()
        validation_loss = (
            _validate(state, validation, settings, seed, step) if validating else math.nan
        )
        seconds = earlier_seconds + time.monotonic() - started
        state.curve.append([step, step / per_epoch, loss, validation_loss, seconds])
        progress.update(step, f"loss {loss:.4f}")
        if resume and resume.is_due():
            _finite("largest weight", _largest_weight(model), step)
            resume.save(state.tensors())

    log.info("Best validation loss: %.4f", state.best_loss())
    model.load_state_dict(state.best)
    model.eval()
    return pd.DataFrame(state.curve, columns=CURVE_COLUMNS).astype({"step": int})


def make_optimizer(model: nn.Module, settings: Training) -> torch.optim.Optimizer:
    """Weight decay applies to the matrices of linear layers only."""
    decayed = {id(layer.weight) for layer in model.modules() if isinstance(layer, nn.Linear)}
    groups = [
        {"params": [p for p in model.parameters() if (id(p) in decayed) == kind], "weight_decay": w}
        for kind, w in [(True, settings.weight_decay), (False, 0.0)]
    ]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, settings.learning_rate)
    return torch.optim.AdamW(groups, settings.learning_rate, settings.betas, fused=True)


def learning_rate(settings: Training, step: int, total: int) -> float:
    """The rate at `step`, counted from 1 to `total`."""
    warm_up = step / max(settings.warm_up_steps, 1)
    if settings.schedule == "constant":
        return settings.learning_rate * min(warm_up, 1)
    decay = max((1 + math.cos(math.pi * step / total)) / 2, FINAL_RATE_SHARE)
    return settings.learning_rate * min(warm_up, step / (WARM_UP_SHARE * total), decay)


def optimizer_step(
    model: nn.Module, optimizer: torch.optim.Optimizer, loss: Tensor, clip: float | None
) -> Tensor:
    """One step of the optimiser on `loss`, which is returned without its graph."""
    optimizer.zero_grad()
    loss.backward()
    if clip:
        nn.utils.clip_grad_norm_(model.parameters(), clip, foreach=True)
    optimizer.step()
    return loss.detach()


@torch.no_grad()
def _validate(state: _State, data: Validation, settings: Training, seed: int, step: int) -> float:
    state.model.eval()
    torch.manual_seed(derive_seed(seed, "validation"))
    loss = _finite("validation loss", data.mean_loss(settings.batch_size), step)
    if loss < state.best_loss():
        _finite("largest weight", _largest_weight(state.model), step)
        state.best = {name: value.clone() for name, value in state.model.state_dict().items()}
    return loss


def _largest_weight(model: nn.Module) -> float:
    return float(torch.stack([w.abs().max().float() for w in model.state_dict().values()]).max())


def _finite(name: str, value: float, step: int) -> float:
    if not math.isfinite(value):
        raise AskfitError(
            f"Training diverged: the {name} is {'NaN' if math.isnan(value) else 'infinite'} by "
            f"step {step}, so no checkpoint is written. Try a lower learning_rate, or set clip."
        )
    return value
