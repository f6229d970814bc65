"""The job that a GPU rule's script gets in a rehearsal. It stops early, and measures itself.

The script and its settings are the real ones. Only its one long loop is cut short, which runs over
training steps, generations or test cases. Everything else runs in full and counts as fixed time.
"""

import math
import os
import resource
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from job import log
from network_job import NetworkJob
from numba.core import event
from torch.optim.optimizer import register_optimizer_step_post_hook

from askfit.nets.training import ShortRun
from askfit.pipeline.receipts import TIME_LIMIT_VARIABLE, deadline
from askfit.pipeline.rehearsal import Measurement
from askfit.studies.common.data.corpus import read_dataset, write_dataset

# A job's loop is cut to this length, by device. On a GPU, the cases fill one batch of beam search.
LENGTHS = {
    "cuda": {"step": 40, "generation": 10, "case": 128},
    "cpu": {"step": 8, "generation": 4, "case": 16},
}


@dataclass
class MeasuredResumeFile(ShortRun):
    """This resume file is saved at the first chance, to measure its size, and is never loaded."""

    chances: list[float] = field(default_factory=list)  # Evolution has one in each generation.
    save_seconds: float = 0
    size_mb: float = 0

    def load(self):
        return None

    def is_due(self, state_bytes=0):
        self.chances.append(time.perf_counter())
        return len(self.chances) == 1

    def save(self, state):
        started = time.perf_counter()
        super().save(state)
        self.save_seconds = time.perf_counter() - started
        self.size_mb = self.path.stat().st_size / 1e6


class RehearsalJob(NetworkJob):
    """`NetworkJob(snakemake)` returns one of these for a GPU rule in a rehearsal."""

    def __enter__(self):
        self._started, self._launch_seconds = time.perf_counter(), _seconds_since_launch()
        super().__enter__()
        self._lengths = LENGTHS[self.device.type]
        self._cleanup, self._step_times = ExitStack(), []
        self._compiling = self._time_numba("numba:compile")
        if generations := self.snakemake.params.get("generations"):
            self._unit, self._full_units = "generation", generations
        elif self.snakemake.resources.resume_file:
            self._unit = "step"
            hook = register_optimizer_step_post_hook(lambda *_: self._note_step())
            self._cleanup.callback(hook.remove)
        else:
            self._unit = "case"
        return self

    def __exit__(self, *failure):
        with self._cleanup:
            if not any(failure):
                measurement = self._measure()
                measurement.save(self.snakemake.log[0])
                log.info("%s", measurement.describe())
        super().__exit__(*failure)

    @cached_property
    def resume(self):
        path = Path(self.snakemake.resources.resume_file)
        self._cleanup.callback(path.unlink, missing_ok=True)
        return MeasuredResumeFile(path, "rehearsal", math.inf, max_steps=self._lengths["step"])

    @property
    def run(self):
        """Switch off the check that the network has learned, which a few steps cannot pass."""
        return super().run._replace(require_learning=False)

    @property
    def generations(self):
        return min(super().generations, self._lengths["generation"])

    def input(self, name=None):
        """Give an evaluation an evenly spaced sample of its cases, and start timing them."""
        path = super().input(name)
        if self._unit != "case" or name != "cases":
            return path
        cases, sample = read_dataset(path), Path(self.snakemake.log[0]).with_suffix(".parquet")
        rows = np.linspace(0, len(cases) - 1, min(len(cases), self._lengths["case"])).astype(int)
        write_dataset(sample, [cases[rows]], self.recipe)
        self._cleanup.callback(sample.unlink)
        self._full_units, self._cases_started = len(cases), time.perf_counter()
        self._loading_kernels = self._time_numba("numba:compiler_lock")
        return sample

    def _time_numba(self, kind):
        """Return a function that gives the seconds spent from now on in one of Numba's events."""
        timer = self._cleanup.enter_context(event.install_listener(kind, event.TimingListener()))
        return lambda: timer.duration if timer.done else 0

    def _note_step(self):
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        self._step_times.append(time.perf_counter())

    def _measure(self):
        """Split the job's time into a cost for each unit of its loop, and a fixed remainder."""
        ended, state = time.perf_counter(), self.resume if self._unit != "case" else None
        seconds = ended - self._started - self._compiling()  # Only a run's first jobs compile.
        full_units = state.full_steps if self._unit == "step" else self._full_units
        units = min(full_units, self._lengths[self._unit])
        if self._unit == "case":
            each = (ended - self._cases_started - self._loading_kernels()) / units
        else:  # The median leaves out the passes that warm up, validate or save.
            intervals = np.diff(self._step_times if self._unit == "step" else state.chances)
            each = float(np.median(intervals)) if len(intervals) else seconds
        on_gpu = self.device.type == "cuda"
        return Measurement(
            unit=self._unit,
            units=full_units,
            rehearsed_units=units,
            seconds_each=each,
            fixed_seconds=self._launch_seconds + max(seconds - units * each, 0),
            memory_mb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
            gpu_memory_mb=torch.cuda.max_memory_reserved() / 1e6 if on_gpu else math.nan,
            state_mb=state.size_mb if state else 0,
            save_seconds=state.save_seconds if state else 0,
            keeps_state=bool(self.snakemake.resources.get("keep_state")),
            device=self.device.type,
            hardware=self.find_hardware(),
        )


def _seconds_since_launch():
    """Return how long a cluster's job took to start Snakemake and import the library.

    A local job is forked from a process that has done both, so it gets zero.
    """
    if not math.isfinite(deadline()):
        return 0
    return max(time.time() - (deadline() - 60 * float(os.environ[TIME_LIMIT_VARIABLE])), 0)
