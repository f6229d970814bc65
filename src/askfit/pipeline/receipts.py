"""The description of a job, and the records that a job keeps of itself.

A job's *recipe* is everything besides its input files that determines its results: its settings,
its seed and a digest of its code. A job leaves two kinds of record, both as JSON:

- Its *receipt* is the provenance record that it writes when it succeeds. It holds the recipe and
  the SHA-256 of every input and output. Receipts are kept with the results, and `cache` decides
  from them alone whether a result is up to date.
- Its *attempt* file lies beside its log while it runs, and holds its heartbeat and its progress.
  If the job fails, the file stays, with the error message and whether a retry could help.
  `askfit status` reads it, and so do the hooks that decide on retries.

Every script does its work inside `record_job`, which writes both.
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
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import psutil

from askfit.errors import AskfitError, NodeError
from askfit.files import write_file
from askfit.progress import ProgressReport

log = logging.getLogger("askfit")

HEARTBEAT_SECONDS = 20
HEARTBEAT_TIMEOUT_SECONDS = 180  # A shared disk can show a file's new date a minute late.

TIME_LIMIT_VARIABLE = "ASKFIT_JOB_MINUTES"  # set by the SLURM executor
DEADLINE_VARIABLE = "ASKFIT_JOB_DEADLINE"  # set by `set_deadline`
SAVES_PER_TIME_LIMIT = 4

# A policy says what could make a failed job succeed: nothing that a retry does, more memory,
# another node, or simply another try.
RetryPolicy = Literal["none", "memory", "node", "retry"]

# These are CUDA's messages for faults of the hardware or its driver, and not of the code.
_GPU_FAULT = re.compile(
    r"\bECC\b|NVLink|busy or unavailable|unknown error|launch failure|launch timed out"
    r"|_STATUS_EXEC|_STATUS_NOT_INITIALIZED|initialization error|driver initialization failed"
    r"|system not yet initialized|unsupported display driver|no CUDA-capable device"
    r"|No CUDA GPUs are available|cudaGetDeviceCount"
)


class JobSpec(NamedTuple):
    """A spec describes one job of the workflow, as its rule declares it."""

    rule: str
    name: str  # the rule and its wildcards, such as "pretrain_srne 0"
    recipe: dict[str, Any]
    inputs: list[Path]
    outputs: list[Path]
    log: Path

    @classmethod
    def of(cls, rule: str, job: Any) -> Self:
        """Describe a job of this rule, given as any of Snakemake's objects for a job or a script.

        `job` must have `wildcards`, `params`, `input`, `output` and `log`. Its param `recipe` is
        the recipe as JSON, and any other params are added to the recipe.
        """
        params = dict(job.params.items())
        recipe = json.loads(params.pop("recipe")) | json.loads(json.dumps(params))
        # An environment's files hold the paths of one machine, so they are not counted as inputs.
        # The recipe has the digest of the environment's pinned versions instead.
        inputs = [Path(file) for file in map(str, job.input) if not file.startswith(".envs/")]
        outputs = [Path(file) for file in map(str, job.output)]
        name = " ".join([rule, *job.wildcards])
        return cls(rule, name, recipe, inputs, outputs, Path(str(job.log[0])))

    @property
    def receipt_file(self) -> Path:
        """Return the path of the job's receipt, which mirrors its log's under `receipts/`."""
        parts = list(self.log.with_suffix(".json").parts)
        parts[parts.index("logs", 2)] = "receipts"  # The first two parts are results/<preset>.
        return Path(*parts)

    @property
    def attempt_file(self) -> Path:
        """Return the path of the file that holds the job's `Attempt`."""
        return self.log.with_suffix(".attempt")


class Stamp(NamedTuple):
    """A stamp holds a file's digest, with the size and date that show whether it is still valid."""

    sha256: str
    size: int  # in bytes
    modified_ns: int

    @classmethod
    def of(cls, path: Path, sha256: str | None = None) -> Self:
        """Return the file's stamp. The file is read unless its `sha256` is given."""
        status = path.stat()
        return cls(sha256 or content_sha256(path), status.st_size, status.st_mtime_ns)

    def refreshed(self, path: Path) -> Self:
        """Return the file's present stamp, reading the file only if its size or date changed."""
        return self if self == self.of(path, self.sha256) else self.of(path)


class Receipt(NamedTuple):
    """A receipt records what a finished job was made from, what it made, and where and when."""

    rule: str
    inputs: list[str]  # paths
    outputs: list[str]
    started: float  # when the last attempt started, in seconds since 1970
    ended: float
    hardware: str  # the name of the processor or the GPU
    recipe: Mapping[str, Any] = {}
    input_sha256: Sequence[str | None] = ()  # one for each input
    stamps: Sequence[Stamp] = ()  # one for each output
    slurm_job: str | None = None  # SLURM's id, if the job ran on a cluster

    def save(self, path: Path) -> None:
        """Write the receipt as JSON."""
        write_file(path, json.dumps(self._asdict()))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """Read a receipt. Return None if the file is missing, damaged or of another format."""
        try:
            fields = json.loads(path.read_bytes())
            if set(fields) != set(cls._fields):
                return None
            return cls(**fields)._replace(stamps=[Stamp(*stamp) for stamp in fields["stamps"]])
        except (FileNotFoundError, ValueError, TypeError):
            return None


class Attempt(NamedTuple):
    """An attempt records a job that has started, and is still running or has failed."""

    recipe: dict[str, Any]
    host: str
    pid: int
    started: float  # in seconds since 1970
    error_message: str | None = None  # set when the job fails
    retry_policy: RetryPolicy = "retry"
    node: str | None = None  # SLURM's name for the host
    progress: ProgressReport | None = None  # the job's latest report

    @classmethod
    def begin(cls, job: JobSpec) -> Self:
        """Return an attempt that starts now, in this process."""
        node = os.environ.get("SLURMD_NODENAME")
        return cls(job.recipe, socket.gethostname(), os.getpid(), time.time(), node=node)

    def save(self, job: JobSpec) -> None:
        """Write the job's attempt file."""
        progress = self.progress._asdict() if self.progress else None
        write_file(job.attempt_file, json.dumps(self._asdict() | {"progress": progress}))

    @classmethod
    def load(cls, job: JobSpec) -> Self | None:
        """Read the job's attempt file. Return None if it is missing or damaged."""
        try:
            fields = json.loads(job.attempt_file.read_bytes())
            progress = ProgressReport(**fields["progress"]) if fields["progress"] else None
            return cls(**fields)._replace(progress=progress)
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    def is_alive(self, job: JobSpec) -> bool:
        """Return whether the job is still running.

        A running job keeps touching its attempt file, and on another machine that heartbeat is
        the only evidence. On this machine, its process must also exist.
        """
        try:
            silent_seconds = time.time() - job.attempt_file.stat().st_mtime
            if self.error_message or silent_seconds > HEARTBEAT_TIMEOUT_SECONDS:
                return False
            is_remote = self.host != socket.gethostname()
            return is_remote or psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except (FileNotFoundError, psutil.NoSuchProcess):
            return False


@contextmanager
def record_job(job: JobSpec, find_hardware: Callable[[], str]) -> Iterator[list[str]]:
    """Keep the job's log and attempt file during the block, and write its receipt afterwards.

    Yield the SHA-256 of each input. If the block raises, log and record the error, and exit with
    status 1.
    """
    start_log(job)
    attempt = Attempt.begin(job)
    progress_writer = _ProgressWriter(job, attempt)
    try:
        job.receipt_file.unlink(missing_ok=True)
        attempt.save(job)
        log.addHandler(progress_writer)
        threading.Thread(target=_send_heartbeats, args=[job], daemon=True).start()
        hardware = find_hardware()  # This comes first, so that an unusable GPU is not held.
        input_sha256 = [content_sha256(path) for path in job.inputs]
        yield input_sha256
        Receipt(
            rule=job.rule,
            inputs=list(map(str, job.inputs)),
            outputs=list(map(str, job.outputs)),
            started=attempt.started,
            ended=time.time(),
            hardware=hardware,
            recipe=job.recipe,
            input_sha256=input_sha256,
            stamps=[Stamp.of(path) for path in job.outputs],
            slurm_job=os.environ.get("SLURM_JOB_ID"),
        ).save(job.receipt_file)
        clear_attempt(job)
    except Exception as error:
        report_failure(job, error)
        raise SystemExit(1) from None
    finally:
        log.removeHandler(progress_writer)


class _ProgressWriter(logging.Handler):
    """This handler copies each progress report that a job logs into its attempt file."""

    def __init__(self, job: JobSpec, attempt: Attempt) -> None:
        super().__init__()
        self.job, self.attempt = job, attempt

    def emit(self, record: logging.LogRecord) -> None:
        if report := getattr(record, "progress", None):
            with suppress(AskfitError):  # A report that cannot be written must not end the job.
                self.attempt._replace(progress=report).save(self.job)


def _send_heartbeats(job: JobSpec) -> None:
    """Touch the job's attempt file regularly, until the process ends."""
    while True:
        time.sleep(HEARTBEAT_SECONDS)
        with suppress(OSError):
            os.utime(job.attempt_file)


def start_log(job: JobSpec) -> None:
    """Send log messages and warnings both to the job's log file and to the terminal."""
    logging.basicConfig(
        format=f"%(asctime)s {job.name}: %(message)s",
        datefmt="%H:%M:%S",
        handlers=[logging.FileHandler(job.log, encoding="utf-8"), logging.StreamHandler()],
    )
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def report_failure(job: JobSpec, error: Exception) -> None:
    """Log the error and record it. A traceback is shown only if the error is unexpected."""
    is_expected = isinstance(error, AskfitError)
    message = str(error) if is_expected else f"{type(error).__name__}: {error}"
    if "CUDA out of memory" in message:
        is_expected = True
        message = f"{message:.200}... Ask for a larger gpu_model, or lower batch_size."
    log.error("%s", message, exc_info=None if is_expected else error)
    with suppress(AskfitError):  # The disk may be what failed.
        record_failure(job, message, retry_policy_for(error))


def record_failure(job: JobSpec, error_message: str, retry_policy: RetryPolicy) -> None:
    """Write to the job's attempt file why it failed, and what could make it succeed."""
    Attempt.begin(job)._replace(error_message=error_message, retry_policy=retry_policy).save(job)


def clear_attempt(job: JobSpec) -> None:
    """Remove the job's attempt file, if there is one."""
    job.attempt_file.unlink(missing_ok=True)


def retry_policy_for(error: BaseException) -> RetryPolicy:
    """Classify an error by what could prevent it next time.

    Jobs are deterministic, so only a fault of the machine is worth a retry.
    """
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, MemoryError) or "can't allocate memory" in str(cause):
            return "memory"
        if isinstance(cause, OSError) and cause.errno:
            return "retry"
        cause = cause.__cause__ or cause.__context__
    is_gpu_fault = isinstance(error, RuntimeError) and _GPU_FAULT.search(str(error))
    return "node" if is_gpu_fault or isinstance(error, NodeError) else "none"


def content_sha256(path: Path) -> str:
    """Return the SHA-256 of a file, or of the names and contents of the files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = [(str(file.relative_to(path)), content_sha256(file)) for file in files]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def processor() -> str:
    """Return the CPU's model and its vector extensions, such as "AMD EPYC, avx2".

    The extensions affect both the speed and the last digits of results.
    """
    cpuinfo = Path("/proc/cpuinfo")  # The module `platform` gives no model name on Linux.
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    model = re.search(r"^model name\s*: (.*)", text, re.MULTILINE)
    extensions = re.findall(r"\b(avx2|avx512f)\b", text)
    return ", ".join([model[1] if model else platform.machine(), *sorted(set(extensions))])


def set_deadline() -> None:
    """Work out when a cluster job's time limit ends. Its first process calls this as it starts."""
    if minutes := os.environ.get(TIME_LIMIT_VARIABLE):
        by_process_start = psutil.Process().create_time() + 60 * float(minutes)
        by_slurm = float(os.environ.get("SLURM_JOB_END_TIME", "inf"))  # SLURM 23.02 added it.
        os.environ[DEADLINE_VARIABLE] = str(min(by_process_start, by_slurm))


def deadline() -> float:
    """Return when the job's time limit ends, in seconds since 1970. Without one it is infinite."""
    return float(os.environ.get(DEADLINE_VARIABLE, "inf"))


def max_save_interval() -> float:
    """Return the most seconds between saves that let a job save several times within its limit."""
    return 60 * float(os.environ.get(TIME_LIMIT_VARIABLE, "inf")) / SAVES_PER_TIME_LIMIT
