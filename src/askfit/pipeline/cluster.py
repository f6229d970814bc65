"""Asking SLURM about its jobs and its limits.

What to do about a cluster job that ended badly, or can never start.
"""

import getpass
import math
import re
import subprocess
from collections.abc import Collection, Iterable
from typing import NamedTuple

from askfit.errors import AskfitError
from askfit.pipeline.receipts import Attempt, Remedy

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


ENDED_BADLY = {
    *("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"),
}
HELD = {"REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD"}  # SLURM never releases these by itself.
HELD_ON_PURPOSE = {"JobHeldUser", "JobHeldAdmin"}  # These are reasons for pending.
MAX_SICK_NODES = 3  # When a job fails on this many nodes, the fault is not that of one node.
LOST = "LOST"  # SLURM has forgotten the job, and it left no receipt
MAX_GROWTH = 8  # of a request, so that a job that hangs or leaks is given up

# As sbatch's complaints, and as reasons for pending. Waiting mends neither.
_TOO_LONG = re.compile(
    r"PartitionTimeLimit|MaxWallDurationPerJob|Max\w*Min(ute)?sPerJob"
    r"|Requested time limit is invalid"
)
_IMPOSSIBLE = re.compile(
    r"Max\w+Per(Job|Node|Limit)|QOSMin|(QOS|Account)NotAllowed|Invalid(Account|QOS)"
    r"|PartitionConfig|BadConstraints"
)
_HELD_AFTER_A_FAULT = re.compile(
    r"failed.requeued.held|requeued.in.(held|special)|JobHoldMaxRequeue"
)
_NO_NODE_FITS = re.compile(r"node configuration is not available|BadConstraints")


class Resubmit(NamedTuple):
    """The job is not at fault, so this does not count as one of its retries."""

    why: str
    request: Request


class Fail(NamedTuple):
    """Snakemake tries again, as often as `retries` says, unless the remedy is `none`."""

    why: str
    remedy: Remedy


def after_ending(
    state: str, attempt: Attempt | None, saved: bool, asked: Request, most: Request
) -> Resubmit | Fail:
    """`saved` says whether the job saved new state, and `most` is what it could be granted."""
    if state == "PREEMPTED":
        return Resubmit("It was preempted.", asked)
    if state == LOST and saved:
        return Resubmit("SLURM has forgotten it, and it goes on from its saved state.", asked)
    if state in HELD:
        return Fail(f"SLURM held it in the state {state}, so it was cancelled.", "retry")
    if state == "TIMEOUT":
        if saved:
            return Resubmit("It reached its time limit, and goes on from its saved state.", asked)
        if asked.minutes < most.minutes:
            longer = asked._replace(minutes=2 * asked.minutes).within(most)
            return Resubmit(f"It needs more than {asked.minutes:g} minutes.", longer)
        return Fail(
            f"It saved nothing in {asked.minutes:g} minutes, the most that it can ask for. "
            "Raise its runtime, or name a partition with a longer limit.",
            "none",
        )
    words, remedy = (attempt.last_words, attempt.remedy) if attempt else (None, "retry")
    if state == "OUT_OF_MEMORY" or (state == "FAILED" and remedy == "memory"):
        if asked.mem_mb < most.mem_mb:
            larger = asked._replace(mem_mb=2 * asked.mem_mb).within(most)
            return Resubmit(f"It needs more than {asked.mem_mb:g} MB.", larger)
        return Fail(
            f"It ran out of memory with {asked.mem_mb:g} MB, the most that it can ask for. "
            "Raise its mem_mb, or name a partition with larger nodes.",
            "none",
        )
    if state in ("FAILED", LOST) and words:
        return Fail(words, remedy)
    return Fail("SLURM has lost it." if state == LOST else f"SLURM ended it: {state}.", "retry")


def state_when_forgotten(attempt: Attempt | None, seconds_running: float, asked: Request) -> str:
    """Infer how a job ended that SLURM no longer lists, and that left no receipt.

    `seconds_running` is the longest that it can have run, as far as the polls have shown.
    """
    if attempt and attempt.last_words and attempt.remedy != "retry":
        return "FAILED"
    return "TIMEOUT" if seconds_running >= 60 * asked.minutes else LOST


def after_a_sick_node(
    words: str, node: str, earlier: Collection[str], asked: Request
) -> Resubmit | Fail:
    """Try another node, until several agree. The job has already failed on the `earlier` ones."""
    if node in earlier:
        return Fail(words, "retry")
    if len(nodes := sorted({*earlier, node})) >= MAX_SICK_NODES:
        return Fail(
            f"{words} It failed on {', '.join(nodes)}, so one node is not to blame.", "none"
        )
    return Resubmit(f"GPU jobs will now avoid the node {node}: {words}", asked)


def no_node_fits(complaint: str) -> bool:
    """Whether SLURM's complaint, or its reason for pending, is that no node could run the job."""
    return bool(_NO_NODE_FITS.search(complaint))


def after_refusal(complaint: str, asked: Request) -> Resubmit | Fail:
    """A limit of a QOS or an account cannot be looked up everywhere, so it is found by halving."""
    if _TOO_LONG.search(complaint) and 1 < asked.minutes < float("inf"):
        shorter = asked._replace(minutes=asked.minutes // 2)
        return Resubmit(f"SLURM does not grant {asked.minutes:g} minutes.", shorter)
    if _HELD_AFTER_A_FAULT.search(complaint):
        return Fail(f"SLURM could not start it: {complaint}.", "retry")
    return Fail(f"SLURM will not run it: {complaint}. Check slurm/config.yaml.", "none")


def can_never_start(reason: str) -> bool:
    """Whether waiting cannot mend this reason for a job to be pending."""
    return any(kind.search(reason) for kind in (_TOO_LONG, _IMPOSSIBLE, _HELD_AFTER_A_FAULT))
