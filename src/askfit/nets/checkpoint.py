"""Tensors in the files of `askfit.arrays`.

State that lets a killed job go on from where it was.
"""

import logging
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from askfit.arrays import load_arrays, save_arrays


def save_tensors(
    path: Path, kind: str, tensors: Mapping[str, Tensor], settings: Mapping[str, Any], **fields: Any
) -> None:
    """As `save_arrays`, from any device."""
    arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    save_arrays(path, kind, arrays, settings, **fields)


def load_tensors(
    path: Path, kind: str, **expected: Any
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """As `load_arrays`: the tensors, on the CPU, and the header."""
    arrays, header = load_arrays(path, kind, **expected)
    return {name: torch.tensor(array) for name, array in arrays.items()}, header


log = logging.getLogger(__name__)

BYTES_PER_INTERVAL = 500e6  # a larger state is saved that much less often, to spare a shared disk
DEADLINE_MARGIN_SECONDS = 30  # The last save should be complete this long before the time limit.


@dataclass
class ResumeFile:
    """`key` stands for all that the state depends on: settings, code, inputs and seed.

    The clock decides only when to save. Random draws are seeded step by step, so results do not
    depend on where a run was broken.
    """

    path: Path
    key: str
    interval_seconds: float
    longest_interval: float = math.inf
    deadline: float = math.inf  # The job is stopped then, in seconds since 1970.
    _last_save: float = field(default_factory=time.monotonic)
    _last_chance: float | None = None
    _longest_pause: float = 0  # between two chances to save
    _longest_save: float = 0

    def load(self) -> dict[str, Tensor] | None:
        if not self.path.exists():
            return None
        state, header = load_tensors(self.path, "resume state")
        if header["settings"]["key"] != self.key:
            log.info("Starting afresh: %s is from other settings, code or inputs", self.path)
            return None
        return state

    def is_due(self, state_bytes: int = 0) -> bool:
        """Whether to save now. It saves at regular intervals, and just before the deadline."""
        now = time.monotonic()
        self._longest_pause = max(self._longest_pause, now - (self._last_chance or now))
        self._last_chance = now
        margin = DEADLINE_MARGIN_SECONDS + self._longest_pause + 2 * self._longest_save
        if time.time() + margin >= self.deadline:
            self.deadline = math.inf
            log.info("Saving, because the time limit is near")
            return True
        interval = self.interval_seconds * max(state_bytes / BYTES_PER_INTERVAL, 1)
        return now - self._last_save >= min(interval, self.longest_interval)

    def save(self, state: Mapping[str, Tensor]) -> None:
        started = time.monotonic()
        save_tensors(self.path, "resume state", state, {"key": self.key})
        self._last_save = self._last_chance = time.monotonic()
        self._longest_save = max(self._longest_save, self._last_save - started)


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors named `prefix/name`, so that several groups share one file."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def unprefixed(prefix: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The group that `prefixed` named, under its own names."""
    start = f"{prefix}/"
    return {name[len(start) :]: tensor for name, tensor in state.items() if name.startswith(start)}
