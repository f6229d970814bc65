"""The note that a job keeps beside its log while it runs, and leaves there if it fails.

`askfit status` reads it, and so does Snakemake, to learn whether another attempt could help.
"""

import json
import os
import socket
import time
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import psutil

from askfit.files import write_file
from askfit.studies.pipeline.reruns.receipt import JobSpec

HEARTBEAT_SECONDS = 20
SILENT_SECONDS = 180  # a shared disk can show a new date a minute late

# What could mend a failure: nothing that a retry does, more memory, another node, or another try.
Remedy = Literal["none", "memory", "node", "retry"]


class Attempt(NamedTuple):
    """A job that has started, and has not finished well."""

    recipe: dict[str, Any]
    host: str
    pid: int
    started: float
    last_words: str | None = None  # once it has failed
    remedy: Remedy = "retry"
    node: str | None = None  # SLURM's name for the host

    @classmethod
    def begin(cls, job: JobSpec) -> Self:
        node = os.environ.get("SLURMD_NODENAME")
        return cls(job.recipe, socket.gethostname(), os.getpid(), time.time(), node=node)

    def save(self, job: JobSpec) -> None:
        write_file(note_of(job), json.dumps(self._asdict()))

    @classmethod
    def load(cls, job: JobSpec) -> Self | None:
        try:
            return cls(**json.loads(note_of(job).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def is_alive(self, job: JobSpec) -> bool:
        """On another machine, a job is known by its heartbeat: it keeps touching its note."""
        try:
            if self.last_words or time.time() - note_of(job).stat().st_mtime > SILENT_SECONDS:
                return False
            here = self.host == socket.gethostname()
            return not here or psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except (FileNotFoundError, psutil.NoSuchProcess):
            return False


def note_of(job: JobSpec) -> Path:
    """The file that holds a job's attempt, beside its log."""
    return job.log.with_suffix(".attempt")


def note_failure(job: JobSpec, last_words: str, remedy: Remedy) -> None:
    """Record why the job failed, and what might mend that."""
    Attempt.begin(job)._replace(last_words=last_words, remedy=remedy).save(job)


def forget_attempt(job: JobSpec) -> None:
    """Remove the record of the job's last attempt, if there is one."""
    note_of(job).unlink(missing_ok=True)
