"""Query SLURM, and decide what to do about a job that failed there or can never start.

The first half wraps SLURM's commands and classifies their error messages. The second half holds
the retry rules, as functions that return a `Resubmit` or a `Fail` and change nothing, so that they
can be tested without a cluster. The executor in `workflow/hooks/slurm.py` carries the decisions
out, and docs/pipeline/slurm.md lists them for users.
"""

import getpass
import math
import re
import subprocess
from collections.abc import Collection, Iterable
from typing import NamedTuple

from askfit.errors import AskfitError
from askfit.pipeline.receipts import Attempt, RetryPolicy

COMMAND_TIMEOUT_SECONDS = 120
MAX_FAULTY_NODES = 3  # When a job fails on this many nodes, the fault is not that of one node.
MAX_GROWTH = 8  # A request may grow by this factor, so that a job that hangs or leaks is given up.

FAILED_STATES = {
    *("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"),
}
HELD_STATES = {"REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD"}  # SLURM never releases these.
LOST = "LOST"  # This state is ours: SLURM no longer lists the job, and it left no receipt.
MANUAL_HOLDS = {"JobHeldUser", "JobHeldAdmin"}  # These are reasons for the state PENDING.

# The controller is down or busy.
_CONTROLLER_UNAVAILABLE = re.compile(
    r"(?i)unable to contact|connect failure|connection (refused|reset)|timed out|temporarily"
    r"|zero bytes|try again|standby mode|authentication error|communication"
)
# A limit on the number of queued jobs is reached. Some are the user's own, and some are shared.
_QUEUE_FULL = re.compile(r"(?i)(max|grp)submit")
_SHARED_LIMIT = re.compile(r"(?i)grpsubmit|submit\w*peraccount")

# The rest appear in sbatch's errors or as reasons for pending. Waiting resolves none of them.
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


class SlurmError(AskfitError):
    """One of SLURM's commands failed."""


class QueueEntry(NamedTuple):
    """An entry holds what `squeue` says of one job."""

    state: str
    reason: str  # why it is pending
    comment: str  # Snakemake puts the rule and its wildcards here.


class Request(NamedTuple):
    """A request holds the time and memory that a job asks for, or the most that it may ask for."""

    minutes: float = math.inf
    mem_mb: float = math.inf

    def within(self, limit: "Request") -> "Request":
        """Return this request with each amount capped at the limit's."""
        return Request(min(self.minutes, limit.minutes), min(self.mem_mb, limit.mem_mb))


def run_slurm(*command: str) -> str:
    """Run one of SLURM's commands and return its output. Raise SlurmError if it fails or hangs."""
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, timeout=COMMAND_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} timed out") from None
    except OSError as error:
        raise SlurmError(f"Cannot run {command[0]}: {error.strerror}") from None
    if result.returncode:
        raise SlurmError(result.stderr.strip() or f"{command[0]} failed")
    return result.stdout


def jobs_named(name: str, clusters: Iterable[str] = ()) -> dict[str, QueueEntry]:
    """Return the jobs with this name, by id. SLURM lists a job for some minutes after its end."""
    options = ["--all", "--states=all", "--noheader", "--format=%i|%T|%r|%k", f"--name={name}"]
    output = run_slurm("squeue", *options, *clusters_option(clusters))
    rows = (line.strip().split("|", 3) for line in output.splitlines())
    return {row[0]: QueueEntry(*row[1:]) for row in rows if len(row) == 4}


def clusters_option(clusters: Iterable[str]) -> list[str]:
    """Return the arguments that address these clusters of a site. There are none by default."""
    return [f"--clusters={names}"] if (names := ",".join(clusters)) else []


def user_has_jobs() -> bool:
    """Return whether the user has any job in the queue. Assume so if SLURM does not answer."""
    try:
        return bool(run_slurm("squeue", "--noheader", f"--user={getpass.getuser()}").strip())
    except SlurmError:
        return True


def partition_limits(partitions: str, gpu: bool) -> Request:
    """Return the largest request that every partition in a comma-separated list grants.

    Memory is limited both by a partition's settings and by its largest node. With `gpu`, only the
    nodes that have a GPU count.
    """
    limits = Request()
    for name in partitions.split(","):
        fields = dict(re.findall(r"(\w+)=(\S+)", run_slurm("scontrol", "show", "partition", name)))
        nodes = run_slurm("sinfo", "--noheader", "--exact", f"--partition={name}", "--format=%m|%G")
        node_mem_mb = [
            int(memory[0])
            for line in nodes.splitlines()
            if (memory := re.match(r"\d+", line)) and ("gpu" in line or not gpu)
        ]
        limits = limits.within(Request(mem_mb=max(node_mem_mb, default=math.inf)))
        mem_mb = fields.get("MaxMemPerNode", "")
        minutes = _parse_minutes(fields.get("MaxTime", ""))
        limits = limits.within(Request(minutes, int(mem_mb) if mem_mb.isdigit() else math.inf))
    return limits


def _parse_minutes(text: str) -> float:
    """Convert `[days-]hours:minutes:seconds`. Anything else, such as UNLIMITED, is infinite."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", text)):
        return math.inf
    days, hours, minutes = (int(part or 0) for part in match.groups())
    return (24 * days + hours) * 60 + minutes


def is_transient(error: str) -> bool:
    """Return whether SLURM's error should pass by itself, so that asking again may work."""
    return bool(_CONTROLLER_UNAVAILABLE.search(error) or _QUEUE_FULL.search(error))


def submit_limit_is_zero(error: str) -> bool:
    """Return whether the error says that the user's own queue is full, although it is empty."""
    is_user_limit = _QUEUE_FULL.search(error) and not _SHARED_LIMIT.search(error)
    return bool(is_user_limit) and not user_has_jobs()


def no_node_fits(error: str) -> bool:
    """Return whether SLURM's error, or its reason for pending, is that no node can run the job."""
    return bool(_NO_NODE_FITS.search(error))


def can_never_start(reason: str) -> bool:
    """Return whether a job that is pending for this reason would wait for ever."""
    return any(kind.search(reason) for kind in (_TOO_LONG, _IMPOSSIBLE, _HELD_AFTER_A_FAULT))


class Resubmit(NamedTuple):
    """Submit the job again. It is not at fault, so this does not count as one of its retries."""

    reason: str  # a sentence for the user
    request: Request


class Fail(NamedTuple):
    """Fail the job. Snakemake then uses up one of its `retries`, unless the policy is "none"."""

    reason: str  # a sentence for the user
    retry_policy: RetryPolicy


def after_failure(
    state: str, attempt: Attempt | None, saved_state: bool, request: Request, limit: Request
) -> Resubmit | Fail:
    """Decide what follows when a job has ended in one of FAILED_STATES or HELD_STATES, or is LOST.

    `saved_state` says whether it saved new state to resume from. `request` is what it asked for,
    and `limit` is the most that it may ask for.
    """
    if state == "PREEMPTED":
        return Resubmit("It was preempted.", request)
    if state == LOST and saved_state:
        return Resubmit("SLURM no longer lists it, and it goes on from its saved state.", request)
    if state in HELD_STATES:
        return Fail(f"SLURM held it in the state {state}, so it was cancelled.", "retry")
    if state == "TIMEOUT":
        if saved_state:
            return Resubmit("It reached its time limit, and goes on from its saved state.", request)
        if request.minutes < limit.minutes:
            longer = request._replace(minutes=2 * request.minutes).within(limit)
            return Resubmit(f"It needs more than {request.minutes:g} minutes.", longer)
        return Fail(
            f"It saved nothing in {request.minutes:g} minutes, the most that it can ask for. "
            "Raise its runtime, or name a partition with a longer limit.",
            "none",
        )
    reported_memory = attempt and attempt.retry_policy == "memory"
    if state == "OUT_OF_MEMORY" or (state == "FAILED" and reported_memory):
        if request.mem_mb < limit.mem_mb:
            larger = request._replace(mem_mb=2 * request.mem_mb).within(limit)
            return Resubmit(f"It needs more than {request.mem_mb:g} MB.", larger)
        return Fail(
            f"It ran out of memory with {request.mem_mb:g} MB, the most that it can ask for. "
            "Raise its mem_mb, or name a partition with larger nodes.",
            "none",
        )
    if state in ("FAILED", LOST) and attempt and attempt.error_message:
        return Fail(attempt.error_message, attempt.retry_policy)
    return Fail("SLURM has lost it." if state == LOST else f"SLURM ended it: {state}.", "retry")


def after_node_fault(
    error: str, node: str, earlier_nodes: Collection[str], request: Request
) -> Resubmit | Fail:
    """Decide what follows when a job blames its node: try another, until several have failed.

    The job has already failed in this way on the `earlier_nodes`.
    """
    if node in earlier_nodes:
        return Fail(error, "retry")
    if len(nodes := sorted({*earlier_nodes, node})) >= MAX_FAULTY_NODES:
        return Fail(
            f"{error} It failed on {', '.join(nodes)}, so one node is not to blame.", "none"
        )
    return Resubmit(f"GPU jobs will now avoid the node {node}: {error}", request)


def after_refusal(error: str, request: Request) -> Resubmit | Fail:
    """Decide what follows when SLURM rejects a job, or would leave it pending for ever.

    The time limit of a QOS or an account cannot be looked up at every site, so it is found by
    halving the request.
    """
    if _TOO_LONG.search(error) and 1 < request.minutes < math.inf:
        shorter = request._replace(minutes=request.minutes // 2)
        return Resubmit(f"SLURM does not grant {request.minutes:g} minutes.", shorter)
    if _HELD_AFTER_A_FAULT.search(error):
        return Fail(f"SLURM could not start it: {error}.", "retry")
    return Fail(f"SLURM will not run it: {error}. Check slurm/config.yaml.", "none")


def infer_final_state(attempt: Attempt | None, seconds_running: float, request: Request) -> str:
    """Infer how a job ended that SLURM no longer lists, and that left no receipt.

    `seconds_running` is the longest that it can have run, as far as the polls have shown.
    """
    if attempt and attempt.error_message and attempt.retry_policy != "retry":
        return "FAILED"
    return "TIMEOUT" if seconds_running >= 60 * request.minutes else LOST
