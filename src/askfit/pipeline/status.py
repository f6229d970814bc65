"""The command `askfit status`, which counts each stage's jobs and estimates the time left.

Only Snakemake knows which jobs a run has. So `run_status` starts a dry run, in which a hook passes
the jobs to `describe_run` and writes its report to a temporary file. The state of each job comes
from its receipt and its attempt file (see `receipts`), so no run needs to be going on.
"""

import os
import re
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from askfit.errors import AskfitError
from askfit.pipeline.cache import INPUTS_CHANGED, UNFINISHED
from askfit.pipeline.folders import other_runs
from askfit.pipeline.receipts import Attempt, JobSpec, Receipt
from askfit.text import aligned

STATUS_VARIABLE = "ASKFIT_STATUS_FILE"  # names the file to which the dry run writes the report
# Only these are passed on to Snakemake, because any other option might change something.
ALLOWED_OPTIONS = ("--config", "-C", "--configfile", "--configfiles", "--profile")
MAX_REASONS = 5  # The report lists this many reasons why results are out of date.

State = Literal["done", "running", "failed", "waiting"]
STATES: tuple[State, ...] = ("done", "running", "failed", "waiting")


class PlannedJob(NamedTuple):
    """A planned job is a job of the run, with what the dry run has decided about it."""

    job: JobSpec
    needs_run: bool
    change: str | None = None  # why its results are out of date, if it has any


class JobStatus(NamedTuple):
    """A status says what one job is doing now."""

    job: JobSpec
    state: State
    detail: str = ""  # its progress if it is running, or its error message if it has failed
    seconds_left: float | None = None  # None if there is no estimate


def run_status(arguments: Sequence[str]) -> str:
    """Return the report of `askfit status`, given Snakemake's targets and config options."""
    for argument in arguments:
        if argument.startswith("-") and argument.partition("=")[0] not in ALLOWED_OPTIONS:
            raise AskfitError(
                f"status takes targets, --config and --configfile, not {argument}. See --help."
            )
    if not Path("Snakefile").exists():
        raise AskfitError("There is no Snakefile here. Run this in the workflow's folder.")
    if not find_spec("snakemake"):
        raise ModuleNotFoundError(name="snakemake")
    with TemporaryDirectory() as scratch:
        report = Path(scratch) / "status.txt"
        dry_run = subprocess.run(
            [sys.executable, "-B", "-m", "snakemake", *arguments, "--dry-run", "--quiet", "all"],
            env=os.environ | {STATUS_VARIABLE: str(report)},
            capture_output=True,
            text=True,
        )
        if report.exists():
            return report.read_text(encoding="utf-8")
    if not dry_run.returncode:
        raise AskfitError("The Snakefile here does not run askfit's workflow.")
    raise AskfitError(_plain_error(dry_run.stderr or dry_run.stdout))


def _plain_error(output: str) -> str:
    """Extract the error from Snakemake's output, without its traceback, usage text or banner."""
    if missing := re.search(r"No such file or directory: (.*)", output):
        return f"There is no file {missing[1]}. Targets go before --configfile and --config."
    if unknown := re.search(r"No rule to produce (\S+)", output):
        return f"There is no target {unknown[1]}. `snakemake --list-target-rules` lists them."
    if "Traceback" in output or output.startswith("usage:"):
        return output.strip().splitlines()[-1].rpartition("error: ")[2]
    return output.strip()


def describe_run(folder: Path, plan: Sequence[PlannedJob]) -> str:
    """Return the report on the run in `folder`. `plan` lists each job after those it depends on."""
    mean_seconds = _mean_seconds_by_rule([folder, *other_runs(folder)])
    statuses = [_status_of(planned, mean_seconds.get(planned.job.rule)) for planned in plan]
    stages: defaultdict[str, list[JobStatus]] = defaultdict(list)
    for status in statuses:
        rule = status.job.rule
        stages["plot" if rule.startswith("plot_") else rule].append(status)
    rows = [_stage_row(name, members) for name, members in [*stages.items(), ("all", statuses)]]
    lines = [f"{folder}", "", aligned([["stage", *STATES, "work left"], *rows], numbers=True), ""]

    for state in ("running", "failed"):
        if selected := [status for status in statuses if status.state == state]:
            lines += [f"{state.capitalize()}:", *map(_describe_job, selected), ""]

    waiting = {status.job.name for status in statuses if status.state == "waiting"}
    changes = Counter(planned.change for planned in plan if planned.job.name in waiting)
    del changes[None], changes[INPUTS_CHANGED], changes[UNFINISHED]  # The config causes none.
    if changes:
        reasons = [f"  {n} jobs: {change}" for change, n in changes.most_common(MAX_REASONS)]
        lines += ["Out of date under this config:", *reasons, ""]
    lines.append(_describe_time_left(statuses) if folder.exists() else _describe_unstarted(folder))
    return "\n".join(lines)


def _mean_seconds_by_rule(folders: Iterable[Path]) -> dict[str, float]:
    """Return the mean duration of each rule's finished jobs, in the first folder that has any."""
    means: dict[str, float] = {}
    for folder in folders:
        durations = defaultdict(list)
        for receipt in filter(None, map(Receipt.load, folder.glob("receipts/**/*.json"))):
            durations[receipt.rule].append(receipt.ended - receipt.started)
        means = {rule: fmean(seconds) for rule, seconds in durations.items()} | means
    return means


def _status_of(planned: PlannedJob, mean_seconds: float | None) -> JobStatus:
    """Return the job's status. `mean_seconds` is how long its rule's jobs take, if known."""
    job, attempt = planned.job, Attempt.load(planned.job)
    if attempt and attempt.is_alive(job):
        elapsed = time.time() - attempt.started
        where = f"for {_format_duration(elapsed)} on {attempt.host}"
        if progress := attempt.progress:
            return JobStatus(job, "running", f"{progress} ({where})", progress.seconds_left)
        seconds_left = None if mean_seconds is None else max(mean_seconds - elapsed, 0)
        return JobStatus(job, "running", where, seconds_left)
    if not planned.needs_run:
        return JobStatus(job, "done", seconds_left=0)
    if attempt and attempt.recipe == job.recipe:  # A failure under other settings is not shown.
        message = (
            attempt.error_message or f"It stopped with no error message. {_last_line(job.log)}"
        )
        return JobStatus(job, "failed", message, mean_seconds)
    return JobStatus(job, "waiting", seconds_left=mean_seconds)


def _last_line(log: Path) -> str:
    try:
        return log.read_text(encoding="utf-8", errors="replace").splitlines()[-1]
    except (OSError, IndexError):
        return ""


def _stage_row(name: str, statuses: Sequence[JobStatus]) -> list[str]:
    """Return a row of the table: the name, the number of jobs in each state, and the work left."""
    counts = Counter(status.state for status in statuses)
    estimates = [status.seconds_left for status in statuses if status.seconds_left is not None]
    if counts["done"] == len(statuses):
        work_left = "-"
    elif len(estimates) == len(statuses):
        work_left = _format_duration(sum(estimates))
    else:
        work_left = f"over {_format_duration(sum(estimates))}" if sum(estimates) else "?"
    return [name, *(str(counts[state]) for state in STATES), work_left]


def _describe_job(status: JobStatus) -> str:
    text = f"  {status.job.name}: " + status.detail.strip().replace("\n", "\n    ")
    if status.state == "failed" and status.job.log.exists():
        text += f"\n    Its log is {status.job.log}"
    return text


def _describe_time_left(statuses: Sequence[JobStatus]) -> str:
    """Estimate the wall time left.

    The estimate is the remaining work divided by the number of jobs that are running now, or the
    critical path (the longest chain of dependent jobs) if that takes longer.
    """
    counts = Counter(status.state for status in statuses)
    if counts["done"] == len(statuses):
        return "Everything is up to date."
    if not (running := counts["running"]):
        return "No job is running. On a cluster, some may be waiting in its queue."
    ready_after: dict[Path, float] = {}  # the fewest seconds until each file can exist
    for status in statuses:
        start = max((ready_after.get(path, 0) for path in status.job.inputs), default=0)
        ready_after |= dict.fromkeys(status.job.outputs, start + (status.seconds_left or 0))
    work = sum(status.seconds_left or 0 for status in statuses)
    seconds = max(work / running, *ready_after.values())
    estimate = f"{_format_duration(seconds)} with {running} running at once"
    if untimed := sum(status.seconds_left is None for status in statuses):
        return f"Time left: over {estimate}. {untimed} jobs are of stages that are not timed yet."
    return f"Time left: about {estimate}."


def _describe_unstarted(folder: Path) -> str:
    """Say that the run has not started, and name those that have, in case the user meant one."""
    text = f"{folder} has not been run. Jobs that count as done would be reused from other runs."
    started = [other.name for other in sorted(folder.parent.glob("*")) if (other / "logs").is_dir()]
    if started:
        text += f" These have been run: {', '.join(started)}. Give the --config that you ran with."
    return text


def _format_duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
