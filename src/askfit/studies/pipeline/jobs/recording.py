"""What surrounds a job's work: its log, its heartbeat, and its receipt or its last words."""

import logging
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from askfit.errors import AskfitError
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
SAVES_PER_TIME_LIMIT = 4

_FAULTY_GPU = re.compile(r"\bECC\b|busy or unavailable|unknown error|launch failure|_STATUS_EXEC")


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
    return "retry" if _FAULTY_GPU.search(str(error)) else "none"


def longest_interval() -> float:
    """Between saves, in seconds: a job that its time limit will stop must have saved by then."""
    return 60 * float(os.environ.get(TIME_LIMIT_VARIABLE, "inf")) / SAVES_PER_TIME_LIMIT


def _keep_beating(job: JobSpec) -> None:
    while True:
        time.sleep(HEARTBEAT_SECONDS)
        with suppress(OSError):
            os.utime(note_of(job))
