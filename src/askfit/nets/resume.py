"""State that lets a killed job go on from where it was."""

import logging
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from torch import Tensor

from askfit.nets.checkpoint import load_tensors, save_tensors

log = logging.getLogger(__name__)

BYTES_PER_INTERVAL = 500e6  # a larger state is saved that much less often, to spare a shared disk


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
    _last_save: float = field(default_factory=time.monotonic)

    def load(self) -> dict[str, Tensor] | None:
        if not self.path.exists():
            return None
        state, header = load_tensors(self.path, "resume state")
        if header["settings"]["key"] != self.key:
            log.info("Starting afresh: %s is from other settings, code or inputs", self.path)
            return None
        return state

    def is_due(self, state_bytes: int = 0) -> bool:
        interval = self.interval_seconds * max(state_bytes / BYTES_PER_INTERVAL, 1)
        return time.monotonic() - self._last_save >= min(interval, self.longest_interval)

    def save(self, state: Mapping[str, Tensor]) -> None:
        save_tensors(self.path, "resume state", state, {"key": self.key})
        self._last_save = time.monotonic()


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors named `prefix/name`, so that several groups share one file."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def unprefixed(prefix: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The group that `prefixed` named, under its own names."""
    start = f"{prefix}/"
    return {name[len(start) :]: tensor for name, tensor in state.items() if name.startswith(start)}
