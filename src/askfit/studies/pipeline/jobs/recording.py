"""What surrounds a job's work: its log, its heartbeat, and its receipt or its last words."""

import logging
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from askfit.errors import AskfitError, NodeError
from askfit.studies.pipeline.jobs.attempt import (
    HEARTBEAT_SECONDS,
    Attempt,
    Remedy,
    forget_attempt,
    note_failure,
    note_of,
)
from askfit.studies.pipeline.reruns.receipt import JobSpec, Receipt, Stamp, content_sha256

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
