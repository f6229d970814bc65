"""Save and load tensors, and keep the state from which an interrupted job resumes.

Tensors are stored in the safetensors format of `askfit.arrays`, so nothing is ever unpickled. A
long job, such as training or evolution, holds a `ResumeFile` and saves to it whenever `is_due`.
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

log = logging.getLogger(__name__)

# A state that is larger than this is saved proportionally less often, to spare a shared disk.
BYTES_PER_INTERVAL = 500e6
DEADLINE_MARGIN_SECONDS = 30  # The last save should be complete this long before the time limit.


def save_tensors(
    path: Path, kind: str, tensors: Mapping[str, Tensor], settings: Mapping[str, Any], **fields: Any
) -> None:
    """Write tensors from any device to `path`. The other arguments are those of `save_arrays`."""
    arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    save_arrays(path, kind, arrays, settings, **fields)


def load_tensors(
    path: Path, kind: str, **expected: Any
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return a file's tensors, on the CPU, and its header, after the checks of `load_arrays`."""
    arrays, header = load_arrays(path, kind, **expected)
    return {name: torch.tensor(array) for name, array in arrays.items()}, header


@dataclass
class ResumeFile:
    """A job saves its state to this file from time to time, so that it can resume if it is killed.

    The clock decides only when to save. Random draws are seeded step by step, so results do not
    depend on where a run was interrupted.
    """

    path: Path
    key: str  # identifies all that the state depends on: settings, code, inputs and seed
    interval_seconds: float  # the usual time between saves
    longest_interval: float = math.inf  # the most seconds between saves, however large the state
    deadline: float = math.inf  # when the job will be stopped, in seconds since 1970
    _last_save: float = field(default_factory=time.monotonic)
    _last_check: float | None = None
    _longest_gap: float = 0  # the most seconds between two calls of `is_due`
    _longest_save: float = 0  # the most seconds that a save has taken

    def load(self) -> dict[str, Tensor] | None:
        """Return the saved state, or None if there is none or it was saved under another key."""
        if not self.path.exists():
            return None
        state, header = load_tensors(self.path, "resume state")
        if header["settings"]["key"] != self.key:
            log.info("Starting afresh: %s is from other settings, code or inputs", self.path)
            return None
        return state

    def is_due(self, state_bytes: int = 0) -> bool:
        """Return whether to save now: at regular intervals, and once just before the deadline.

        Call this at every point where the job could save. The time between calls tells it how early
        the last save must start.
        """
        now = time.monotonic()
        self._longest_gap = max(self._longest_gap, now - (self._last_check or now))
        self._last_check = now
        margin = DEADLINE_MARGIN_SECONDS + self._longest_gap + 2 * self._longest_save
        if time.time() + margin >= self.deadline:
            self.deadline = math.inf
            log.info("Saving, because the time limit is near")
            return True
        interval = self.interval_seconds * max(state_bytes / BYTES_PER_INTERVAL, 1)
        return now - self._last_save >= min(interval, self.longest_interval)

    def save(self, state: Mapping[str, Tensor]) -> None:
        """Replace the saved state atomically, and start a new interval."""
        started = time.monotonic()
        save_tensors(self.path, "resume state", state, {"key": self.key})
        self._last_save = self._last_check = time.monotonic()
        self._longest_save = max(self._longest_save, self._last_save - started)


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Rename each tensor to `prefix/name`, so that several groups can share one file."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def unprefixed(prefix: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the tensors that `prefixed` put under `prefix`, with their original names."""
    start = f"{prefix}/"
    return {name[len(start) :]: tensor for name, tensor in state.items() if name.startswith(start)}
