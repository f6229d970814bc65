"""What each finished job leaves: what it was made from, what it made, its times and hardware.

Receipts are kept with the results, and they alone say whether a result is up to date.

The note that a job keeps beside its log while it runs, and leaves there if it fails.

`askfit status` reads it, and so does Snakemake, to learn whether another attempt could help.

What surrounds a job's work: its log, its heartbeat, and its receipt or its last words.
"""

import hashlib
import json
import logging
import os
import platform
import re
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import psutil

from askfit.errors import AskfitError, NodeError
from askfit.files import write_file


class JobSpec(NamedTuple):
    """One job of the workflow, as its rule declares it."""

    rule: str
    name: str  # the rule and its wildcards
    recipe: dict[str, Any]  # its settings, its seed and the digest of its code
    inputs: list[Path]
    outputs: list[Path]
    log: Path

    @classmethod
    def of(
        cls,
        rule: str,
        wildcards: Iterable[str],
        params: Mapping[str, Any],
        inputs: Iterable[str],
        outputs: Iterable[str],
        log: str,
    ) -> Self:
        others = {name: value for name, value in params.items() if name != "recipe"}
        # An environment holds the paths of one machine. The recipe has the digest of its pins.
        data = [Path(file) for file in inputs if not file.startswith(".envs/")]
        return cls(
            rule,
            " ".join([rule, *wildcards]),
            json.loads(params["recipe"]) | json.loads(json.dumps(others)),
            data,
            list(map(Path, outputs)),
            Path(log),
        )

    @property
    def receipt(self) -> Path:
        """The log's path, with `receipts` for `logs`."""
        parts = list(self.log.with_suffix(".json").parts)
        parts[parts.index("logs", 2)] = "receipts"
        return Path(*parts)


class Stamp(NamedTuple):
    """A file's digest, with the size and date that spare reading it again."""

    sha256: str
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path, sha256: str | None = None) -> Self:
        status = path.stat()
        return cls(sha256 or content_sha256(path), status.st_size, status.st_mtime_ns)

    def renewed(self, path: Path) -> Self:
        """The file's stamp as it is now."""
        return self if self == self.of(path, self.sha256) else self.of(path)


class Receipt(NamedTuple):
    """What a finished job was made from, what it made, and where and when."""

    rule: str
    inputs: list[str]
    outputs: list[str]
    started: float  # seconds since 1970, of the last attempt
    ended: float
    hardware: str
    # Receipts that lie under `logs/` have none of the following.
    recipe: dict[str, Any] | None = None
    input_sha256: Sequence[str | None] = ()
    stamps: Sequence[Stamp] = ()  # of the outputs
    slurm_job: str | None = None

    def save(self, path: Path) -> None:
        write_file(path, json.dumps(self._asdict()))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if there is none, or it is damaged."""
        try:
            receipt = cls(**json.loads(path.read_bytes()))
            return receipt._replace(stamps=[Stamp(*stamp) for stamp in receipt.stamps])
        except (FileNotFoundError, ValueError, TypeError):
            return None


def content_sha256(path: Path) -> str:
    """Of a file, or of the names and contents of the files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = [(str(file.relative_to(path)), content_sha256(file)) for file in files]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def processor() -> str:
    """`platform` gives no model name on Linux."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"^model name\s*: (.*)", text, re.MULTILINE)
    vectors = re.findall(r"\b(avx2|avx512f)\b", text)  # they set the speed, and the last digits
    return ", ".join([name[1] if name else platform.machine(), *sorted(set(vectors))])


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


log = logging.getLogger("askfit")

TIME_LIMIT_VARIABLE = "ASKFIT_JOB_MINUTES"
DEADLINE_VARIABLE = "ASKFIT_JOB_DEADLINE"
SAVES_PER_TIME_LIMIT = 4

# These are CUDA's words for faults of the hardware or its driver, and not of the code.
_FAULTY_GPU = re.compile(
    r"\bECC\b|NVLink|busy or unavailable|unknown error|launch failure|launch timed out"
    r"|_STATUS_EXEC|_STATUS_NOT_INITIALIZED|initialization error|driver initialization failed"
    r"|system not yet initialized|unsupported display driver|no CUDA-capable device"
    r"|No CUDA GPUs are available|cudaGetDeviceCount"
)


@contextmanager
def recorded(job: JobSpec, find_hardware: Callable[[], str]) -> Iterator[list[str]]:
    """Yields the digests of the job's inputs. A failure is logged, and ends the process."""
    start_log(job)
    try:
        job.receipt.unlink(missing_ok=True)
        attempt = Attempt.begin(job)
        attempt.save(job)
        threading.Thread(target=_keep_beating, args=[job], daemon=True).start()
        hardware = find_hardware()  # first, since a GPU that cannot be used must not be held
        digests = list(map(content_sha256, job.inputs))
        yield digests
        inputs, outputs = (list(map(str, paths)) for paths in (job.inputs, job.outputs))
        receipt = Receipt(job.rule, inputs, outputs, attempt.started, time.time(), hardware)
        receipt._replace(
            recipe=job.recipe,
            input_sha256=digests,
            stamps=list(map(Stamp.of, job.outputs)),
            slurm_job=os.environ.get("SLURM_JOB_ID"),
        ).save(job.receipt)
        forget_attempt(job)
    except Exception as error:
        report_failure(job, error)
        raise SystemExit(1) from None


def start_log(job: JobSpec) -> None:
    """To the job's file and to the terminal."""
    logging.basicConfig(
        format=f"%(asctime)s {job.name}: %(message)s",
        datefmt="%H:%M:%S",
        handlers=[logging.FileHandler(job.log, encoding="utf-8"), logging.StreamHandler()],
    )
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def report_failure(job: JobSpec, error: Exception) -> None:
    """Log the error, with a traceback unless it is a plain one, and record it for the retry."""
    plain = isinstance(error, AskfitError)
    words = str(error) if plain else f"{type(error).__name__}: {error}"
    if "CUDA out of memory" in words:
        plain, words = True, f"{words:.200}... Ask for a larger gpu_model, or lower batch_size."
    log.error("%s", words, exc_info=None if plain else error)
    with suppress(AskfitError):  # the disk may be what failed
        note_failure(job, words, remedy_for(error))


def remedy_for(error: BaseException) -> Remedy:
    """A job is deterministic, so only a fault of the machine can go another way next time."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, MemoryError) or "can't allocate memory" in str(cause):
            return "memory"
        if isinstance(cause, OSError) and cause.errno:
            return "retry"
        cause = cause.__cause__ or cause.__context__
    from_cuda = isinstance(error, RuntimeError) and _FAULTY_GPU.search(str(error))
    return "node" if from_cuda or isinstance(error, NodeError) else "none"


def longest_interval() -> float:
    """Between saves, in seconds: a job that its time limit will stop must have saved by then."""
    return 60 * float(os.environ.get(TIME_LIMIT_VARIABLE, "inf")) / SAVES_PER_TIME_LIMIT


def note_deadline() -> None:
    """Work out when the job's time limit ends. The job's first process calls this as it starts."""
    if minutes := os.environ.get(TIME_LIMIT_VARIABLE):
        by_own_clock = psutil.Process().create_time() + 60 * float(minutes)
        by_slurm = float(os.environ.get("SLURM_JOB_END_TIME", "inf"))  # SLURM 23.02 added it.
        os.environ[DEADLINE_VARIABLE] = str(min(by_own_clock, by_slurm))


def deadline() -> float:
    """Return when the job's time limit ends, in seconds since 1970. Without one it is infinite."""
    return float(os.environ.get(DEADLINE_VARIABLE, "inf"))


def _keep_beating(job: JobSpec) -> None:
    while True:
        time.sleep(HEARTBEAT_SECONDS)
        with suppress(OSError):
            os.utime(note_of(job))
