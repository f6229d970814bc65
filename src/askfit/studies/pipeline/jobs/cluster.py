"""Asking SLURM about its jobs and its limits."""

import getpass
import math
import re
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from askfit.errors import AskfitError

PATIENCE_SECONDS = 120

# Refusals that pass by themselves: the controller is away or busy.
_PASSING = re.compile(
    r"(?i)unable to contact|connect failure|connection (refused|reset)|timed out|temporarily"
    r"|zero bytes|try again|standby mode|authentication error|communication"
)
# A limit on the number of queued jobs is reached. Some are the user's own, and some are shared.
_QUEUE_FULL = re.compile(r"(?i)(max|grp)submit")
_SHARED_LIMIT = re.compile(r"(?i)grpsubmit|submit\w*peraccount")


class SlurmError(AskfitError):
    """One of SLURM's commands failed."""


class Queued(NamedTuple):
    """What `squeue` says of one job."""

    state: str
    reason: str  # why it is pending
    comment: str


class Request(NamedTuple):
    """What a job asks for, or the most that it may."""

    minutes: float = math.inf
    mem_mb: float = math.inf

    def within(self, limit: "Request") -> "Request":
        return Request(*map(min, self, limit))


def will_pass(complaint: str) -> bool:
    """Whether SLURM's complaint is of a passing fault, so that asking again may work."""
    return bool(_PASSING.search(complaint) or _QUEUE_FULL.search(complaint))


def takes_no_jobs(complaint: str) -> bool:
    """Whether the user's own queue is full although it is empty, so that its limit must be zero."""
    is_own_limit = _QUEUE_FULL.search(complaint) and not _SHARED_LIMIT.search(complaint)
    return bool(is_own_limit) and not user_has_jobs()


def slurm(*command: str) -> str:
    """What one of SLURM's commands prints. Raises SlurmError if it fails or hangs."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} timed out") from None
    except OSError as error:
        raise SlurmError(f"Cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise SlurmError(done.stderr.strip() or f"{command[0]} failed")
    return done.stdout


def jobs_named(name: str, clusters: Iterable[str] = ()) -> dict[str, Queued]:
    """By id. The controller remembers a job for some minutes after its end."""
    where = [f"--clusters={joined}"] if (joined := ",".join(clusters)) else []
    options = ["--all", "--states=all", "--noheader", "--format=%i|%T|%r|%k", f"--name={name}"]
    rows = (line.strip().split("|", 3) for line in slurm("squeue", *options, *where).splitlines())
    return {row[0]: Queued(*row[1:]) for row in rows if len(row) == 4}


def user_has_jobs() -> bool:
    """True also if SLURM does not say."""
    try:
        return bool(slurm("squeue", "--noheader", f"--user={getpass.getuser()}").strip())
    except SlurmError:
        return True


def limits_of(partition: str, gpu: bool) -> Request:
    """The most that one job is granted there. Of a list such as `a,b`, what all of them grant."""
    limits = Request()
    for name in partition.split(","):
        fields = dict(re.findall(r"(\w+)=(\S+)", slurm("scontrol", "show", "partition", name)))
        nodes = slurm("sinfo", "--noheader", "--exact", f"--partition={name}", "--format=%m|%G")
        sizes = [
            int(memory[0])
            for line in nodes.splitlines()
            if (memory := re.match(r"\d+", line)) and ("gpu" in line or not gpu)
        ]
        limits = limits.within(Request(mem_mb=max(sizes, default=math.inf)))
        most = fields.get("MaxMemPerNode", "")
        minutes = as_minutes(fields.get("MaxTime", ""))
        limits = limits.within(Request(minutes, int(most) if most.isdigit() else math.inf))
    return limits


def as_minutes(text: str) -> float:
    """Of SLURM's `[days-]hours:minutes:seconds`. Anything else, such as UNLIMITED, is no limit."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", text)):
        return math.inf
    days, hours, minutes = (int(part or 0) for part in match.groups())
    return (24 * days + hours) * 60 + minutes
