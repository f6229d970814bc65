"""How a run stands: for each stage, the jobs that are done, running, failed and waiting.

`askfit status`. Only Snakemake knows a run's jobs, so a dry run is asked to describe them.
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
from askfit.progress import last_report
from askfit.text import aligned

State = Literal["done", "running", "failed", "waiting"]
STATES: tuple[State, ...] = ("done", "running", "failed", "waiting")


class Planned(NamedTuple):
    """A job of the run, and whether it has yet to run."""

    job: JobSpec
    to_run: bool
    change: str | None = None  # why its results are out of date, if it has any


class Standing(NamedTuple):
    """How one job stands now."""

    job: JobSpec
    state: State
    words: str = ""  # its progress, or its last words
    seconds_left: float | None = None  # if known


def describe_run(folder: Path, plan: Sequence[Planned]) -> str:
    """`plan` has each job after those that make its inputs."""
    typical = _typical_seconds([folder, *other_runs(folder)])
    jobs = [_standing(job, to_run, typical.get(job.rule)) for job, to_run, _ in plan]
    stages: defaultdict[str, list[Standing]] = defaultdict(list)
    for standing in jobs:
        rule = standing.job.rule
        stages["plot" if rule.startswith("plot_") else rule].append(standing)
    rows = [_row(name, members) for name, members in [*stages.items(), ("all", jobs)]]
    lines = [f"{folder}", "", aligned([["stage", *STATES, "work left"], *rows], numbers=True), ""]
    for state in ("running", "failed"):
        if chosen := [standing for standing in jobs if standing.state == state]:
            lines += [f"{state.capitalize()}:", *map(_detail, chosen), ""]
    waiting = {standing.job.name for standing in jobs if standing.state == "waiting"}
    changes = Counter(change for job, _, change in plan if job.name in waiting)
    del changes[None], changes[INPUTS_CHANGED], changes[UNFINISHED]
    if changes:
        reasons = [f"  {count} jobs: {change}" for change, count in changes.most_common(5)]
        lines += ["Out of date under this config:", *reasons, ""]
    return "\n".join([*lines, _outlook(jobs) if folder.exists() else _not_started(folder)])


def _not_started(folder: Path) -> str:
    started = [other.name for other in sorted(folder.parent.glob("*")) if (other / "logs").is_dir()]
    others = f" These have: {', '.join(started)}. Give the --config that you ran with."
    return f"{folder} has not been run. What counts as done would be reused." + others * bool(
        started
    )


def _standing(job: JobSpec, to_run: bool, typical: float | None) -> Standing:
    attempt = Attempt.load(job)
    if attempt and attempt.is_alive(job):
        elapsed = time.time() - attempt.started
        progress, left = last_report(_log_lines(job))
        if left is None and typical is not None:
            left = max(typical - elapsed, 0)
        where = f"for {_clock(elapsed)} on {attempt.host}"
        return Standing(job, "running", f"{progress} ({where})" if progress else where, left)
    if not to_run:
        return Standing(job, "done", seconds_left=0)
    if attempt and attempt.recipe == job.recipe:
        words = attempt.last_words or " ".join(
            ["It stopped without a word.", *_log_lines(job)[-1:]]
        )
        return Standing(job, "failed", words, typical)
    return Standing(job, "waiting", seconds_left=typical)


def _log_lines(job: JobSpec) -> list[str]:
    try:
        return job.log.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return []


def _typical_seconds(folders: Iterable[Path]) -> dict[str, float]:
    """The mean time of each rule's finished jobs, in the first folder that has any."""
    typical: dict[str, float] = {}
    for folder in folders:
        times = defaultdict(list)
        for receipt in filter(None, map(Receipt.load, folder.glob("receipts/**/*.json"))):
            times[receipt.rule].append(receipt.ended - receipt.started)
        typical = {rule: fmean(seconds) for rule, seconds in times.items()} | typical
    return typical


def _row(name: str, jobs: Sequence[Standing]) -> list[str]:
    counts = Counter(standing.state for standing in jobs)
    known = [standing.seconds_left for standing in jobs if standing.seconds_left is not None]
    if counts["done"] == len(jobs):
        left = "-"
    elif len(known) == len(jobs):
        left = _clock(sum(known))
    else:
        left = f"over {_clock(sum(known))}" if sum(known) else "?"
    return [name, *(str(counts[state]) for state in STATES), left]


def _detail(standing: Standing) -> str:
    line = f"  {standing.job.name}: " + standing.words.strip().replace("\n", "\n    ")
    has_log = standing.state == "failed" and standing.job.log.exists()
    return line + f"\n    Its log is {standing.job.log}" * has_log


def _outlook(jobs: Sequence[Standing]) -> str:
    """The work left, shared among as many jobs as run now, but no less than its longest chain."""
    counts = Counter(standing.state for standing in jobs)
    if counts["done"] == len(jobs):
        return "Everything is up to date."
    if not counts["running"]:
        return "No job is running. On a cluster, some may be waiting in its queue."
    ready: dict[Path, float] = {}
    for job, _, _, seconds in jobs:
        start = max((ready.get(path, 0) for path in job.inputs), default=0)
        ready |= dict.fromkeys(job.outputs, start + (seconds or 0))
    shared = sum(standing.seconds_left or 0 for standing in jobs) / counts["running"]
    left = f"{_clock(max(shared, *ready.values()))} with {counts['running']} running at once"
    if untimed := sum(standing.seconds_left is None for standing in jobs):
        return f"Time left: over {left}. {untimed} jobs are of stages that are not timed yet."
    return f"Time left: about {left}."


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


STATUS_VARIABLE = "ASKFIT_STATUS_FILE"  # the workflow writes its answer there
# Any other option of Snakemake's might change something.
OPTIONS = ("--config", "-C", "--configfile", "--configfiles", "--profile")


def run_status(arguments: Sequence[str]) -> str:
    """The text of `askfit status`, for these targets and settings."""
    for argument in arguments:
        if argument.startswith("-") and argument.partition("=")[0] not in OPTIONS:
            raise AskfitError(
                f"status takes targets, --config and --configfile, not {argument}. See --help."
            )
    if not Path("Snakefile").exists():
        raise AskfitError("There is no Snakefile here. Run this in the workflow's folder.")
    if not find_spec("snakemake"):
        raise ModuleNotFoundError(name="snakemake")
    with TemporaryDirectory() as scratch:
        answer = Path(scratch) / "status.txt"
        done = subprocess.run(
            [sys.executable, "-B", "-m", "snakemake", *arguments, "--dry-run", "--quiet", "all"],
            env=os.environ | {STATUS_VARIABLE: str(answer)},
            capture_output=True,
            text=True,
        )
        if answer.exists():
            return answer.read_text(encoding="utf-8")
    if not done.returncode:
        raise AskfitError(
            "This workflow is older than `askfit status`. `askfit init` writes a new one."
        )
    raise AskfitError(_plain(done.stderr or done.stdout))


def _plain(complaint: str) -> str:
    """Snakemake wraps these faults in a traceback, its usage or its banner."""
    if missing := re.search(r"No such file or directory: (.*)", complaint):
        return f"There is no file {missing[1]}. Targets go before --configfile and --config."
    if unknown := re.search(r"No rule to produce (\S+)", complaint):
        return f"There is no target {unknown[1]}. `snakemake --list-target-rules` lists them."
    if "Traceback" in complaint or complaint.startswith("usage:"):
        return complaint.strip().splitlines()[-1].rpartition("error: ")[2]
    return complaint.strip()
