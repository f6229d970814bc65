"""Timing a job's steps, through one save and one resume."""

import math
import resource
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook

from askfit.errors import AskfitError
from askfit.nets.resume import ResumeFile
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.parquet import CHUNK_ROWS
from askfit.studies.common.settings import SectionType
from askfit.studies.pipeline.config import Config
from askfit.studies.quosr.corpus import held_out_rows, training_rows
from askfit.studies.quosr.evaluation.symbolicgpt import CASES_PER_SEARCH
from askfit.studies.srne.corpus import generate

SAMPLE_SKELETONS = 100
VALIDATION_ROWS = 4  # a real job's validation is a few per cent of its time at most


class Length(NamedTuple):
    """How much of each job is played."""

    steps: int
    generations: int
    cases: int


ON_GPU, ON_CPU = (
    Length(steps=40, generations=10, cases=CASES_PER_SEARCH),
    Length(steps=3, generations=1, cases=1),
)


class Timing(NamedTuple):
    """What a rehearsal measured of one rule."""

    unit: str  # step, generation or case
    seconds_each: float
    units: float  # in a real job
    fixed_seconds: float  # that a real job spends besides
    output_mb: float = 0
    state_mb: float = 0  # that it resumes from
    save_seconds: float = 0


class _Stopped(Exception):
    """Stands in for a preemption."""


@dataclass
class StopsOnce(ResumeFile):
    """Saves at the first chance and stops the job. Given to it again, it lets it finish."""

    save_seconds: float | None = None
    was_resumed: bool = False

    def load(self) -> dict[str, Tensor] | None:
        state = super().load()
        self.was_resumed = state is not None
        return state

    def is_due(self, state_bytes: int = 0) -> bool:
        return self.save_seconds is None

    def save(self, state: Mapping[str, Tensor]) -> None:
        started = time.perf_counter()
        super().save(state)
        if self.save_seconds is None:
            self.save_seconds = time.perf_counter() - started
            raise _Stopped


@dataclass
class Bench:
    """What a rehearsed job works with. `folder` should be on the disk that the run will use."""

    config: Config
    device: torch.device
    folder: Path

    @property
    def length(self) -> Length:
        return ON_GPU if self.device.type == "cuda" else ON_CPU

    @cached_property
    def quosr_sample(self) -> Corpus:
        corpus = self.config.quosr.corpus
        few = corpus.model_copy(update={"skeletons": SAMPLE_SKELETONS, "shards": 1})
        return Corpus.concatenate(list(training_rows(few, seed=0, shard=0)))

    @cached_property
    def quosr_rows(self) -> Corpus:
        """The sample again and again, in chunks as they are read: the real size in memory."""
        sample, wanted = self.quosr_sample, self.config.quosr.corpus.skeletons / SAMPLE_SKELETONS
        rows = np.arange(math.ceil(wanted * len(sample))) % len(sample)
        chunks = np.array_split(rows, math.ceil(len(rows) / CHUNK_ROWS))
        return Corpus.concatenate([sample[chunk] for chunk in chunks])

    def quosr_cases(self, count: int = VALIDATION_ROWS) -> Corpus:
        return held_out_rows(self.config.quosr.corpus, 0, "rehearsal", count)

    def srne_rows(self, count: int = VALIDATION_ROWS, split: str = "rehearsal") -> Corpus:
        return generate(self.config.srne.corpus, 0, split, count)

    def brief(self, training: SectionType, rows: int) -> tuple[SectionType, int]:
        """Training cut to the rehearsal's steps, and the steps that it has in full."""
        settings = dict(training)
        per_epoch = max(rows // settings["batch_size"], 1)
        few = {"epochs": (self.length.steps - 0.5) / per_epoch}
        return training.model_copy(update=few), math.ceil(settings["epochs"] * per_epoch)

    def now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    @contextmanager
    def after_a_stop(self, job: Callable[[Run], Any]) -> Iterator[StopsOnce]:
        """Runs `job` up to its first save. The body must take it up from there."""
        resume = StopsOnce(self.folder / "state.safetensors", "rehearsal", 0)
        resume.path.unlink(missing_ok=True)
        with suppress(_Stopped):
            job(Run(0, self.device, resume))
        yield resume
        if not resume.was_resumed:
            raise AskfitError(f"The job did not resume from {resume.path}.")

    def time_training(self, job: Callable[[Run], Any], steps: float) -> Timing:
        """`job` trains briefly, and returns any network that it keeps. In full it takes `steps`."""
        ticks: list[float] = []
        with self.after_a_stop(job) as resume:
            hook = register_optimizer_step_post_hook(lambda *_: ticks.append(self.now()))
            try:
                started = self.now()
                network = job(Run(0, self.device, resume))
            finally:
                hook.remove()
        each = float(np.median(np.diff(ticks)))
        setting_up = max(ticks[0] - started - each, 0)
        timing = Timing("step", each, steps, setting_up, self.saved_mb(network) if network else 0)
        return with_state(timing, resume)

    def saved_mb(self, network: Any) -> float:
        network.save(path := self.folder / "network.safetensors", {})
        return path.stat().st_size / 1e6


def with_state(timing: Timing, resume: StopsOnce) -> Timing:
    """The timing, with the size of the saved state and the seconds that saving took."""
    size = resume.path.stat().st_size / 1e6
    return timing._replace(state_mb=size, save_seconds=resume.save_seconds or 0)


def peak_memory_mb(device: torch.device) -> tuple[float, float]:
    """Of this process, and on its GPU."""
    on_gpu = torch.cuda.max_memory_reserved(device) if device.type == "cuda" else math.nan
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, on_gpu / 1e6
