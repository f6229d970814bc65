"""Choose the jobs of a rehearsal, and project the cost of the real run from their measurements.

`snakemake rehearse` takes the real run's jobs from Snakemake's DAG, and groups the GPU jobs into
kinds that cost the same. One job of each kind then runs its real script, with its real data and
settings, but stops after a few steps (see workflow/scripts/rehearsal_job.py). A real job is
projected to take that job's fixed time, plus its time for one step times the full number of steps.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import yaml

from askfit.files import write_file
from askfit.pipeline.receipts import JobSpec
from askfit.text import aligned

TIME_MARGIN, MEMORY_MARGIN = 1.5, 1.3  # A job should ask for this many times what is projected.
LONGEST_REQUEST_MINUTES = 24 * 60  # A job that needs longer resumes from its saved state.
JOBS_AT_ONCE = 50  # This is `jobs` in the SLURM profile.


class PlannedJob(NamedTuple):
    """A `PlannedJob` is one job of the real run. Only GPU jobs have the fields with defaults."""

    rule: str
    outputs: list[str]
    is_extra: bool  # It is true if the default target does not need the job.
    wildcards: str = ""
    log: str = ""
    kind: str = ""  # Jobs of one kind cost the same. See `kind_of`.
    prerequisites: int = 0  # This counts the jobs that it depends on, however indirectly.


class Measurement(NamedTuple):
    """A `Measurement` holds what one rehearsed job found out about itself."""

    unit: str  # Its loop runs over a "step", a "generation" or a "case" at a time.
    units: int  # The real job has this many.
    rehearsed_units: int
    seconds_each: float
    fixed_seconds: float  # This is the time outside the loop: starting, loading and writing.
    memory_mb: float  # This is the peak on the host.
    gpu_memory_mb: float  # It is NaN on a CPU.
    state_mb: float  # This is the size of the file from which the job would resume.
    save_seconds: float
    keeps_state: bool  # A trial keeps that file when it finishes, so that it can be continued.
    device: str
    hardware: str

    @property
    def minutes(self) -> float:
        """Return the projected time of the real job."""
        return (self.fixed_seconds + self.units * self.seconds_each) / 60

    def describe(self) -> str:
        """Return the measurement and its projection as sentences for the job's log."""
        on_gpu = f", and {self.gpu_memory_mb:,.0f} MB on the GPU" if self.device == "cuda" else ""
        return (
            f"Rehearsed {self.rehearsed_units} of {self.units:,} {self.unit}s, at "
            f"{self.seconds_each:.3g} s each plus {self.fixed_seconds:.1f} s in all. The real job "
            f"would take {self.minutes:,.1f} minutes. It used {self.memory_mb:,.0f} MB{on_gpu}."
        )

    def save(self, log: str) -> None:
        """Write the measurement beside the job's log."""
        write_file(Path(log).with_suffix(".measured"), json.dumps(self._asdict()))

    @classmethod
    def load(cls, log: str) -> Self:
        """Read the measurement that lies beside a job's log."""
        return cls(**json.loads(Path(log).with_suffix(".measured").read_bytes()))


def kind_of(job: JobSpec, source_rules: Iterable[str], test_set: str | None) -> str:
    """Return a key that is equal for GPU jobs that cost the same.

    Those have the same rule and settings, and differ at most in their seed or in the design that
    measured their data. `source_rules` are the rules that make the job's inputs, which tell apart
    the networks that one rule evaluates. Test sets differ in their number of cases.
    """
    settings = {key: value for key, value in job.recipe.items() if key != "seed"}
    return json.dumps([job.rule, settings, sorted(set(source_rules)), test_set], sort_keys=True)


def representatives(plan: Sequence[PlannedJob]) -> list[PlannedJob]:
    """Return one GPU job of each kind: the one that needs the fewest other jobs to run first."""
    by_kind: dict[str, list[PlannedJob]] = {}
    for job in plan:
        if job.kind:
            by_kind.setdefault(job.kind, []).append(job)
    return [
        min(jobs, key=lambda job: (job.prerequisites, job.is_extra, job.wildcards))
        for jobs in by_kind.values()
    ]


def project(plan: Sequence[PlannedJob]) -> pd.DataFrame:
    """Return one row for each kind of GPU job, with its measurement and projected cost.

    `jobs` counts those of the default target, and `extra_jobs` those that the extras add. `runtime`
    (in minutes) and `mem_mb` are what the rule should ask for, which must suit its costliest kind.
    """
    counts = Counter((job.kind, job.is_extra) for job in plan)
    rows = []
    for job in representatives(plan):
        measured = Measurement.load(job.log)
        kept_gb = measured.state_mb / 1000 if measured.keeps_state else 0
        rows.append(
            {
                "rule": job.rule,
                "rehearsed": job.wildcards,
                **measured._asdict(),
                "jobs": counts[job.kind, False],
                "extra_jobs": counts[job.kind, True],
                "job_minutes": measured.minutes,
                "job_gb": _output_gb(job) + kept_gb,
                # While a job saves, its old state and its new one are both on the disk.
                "running_gb": 2 * measured.state_mb / 1000 - kept_gb,
            }
        )
    table = pd.DataFrame(rows)
    worst = table.groupby("rule")[["job_minutes", "memory_mb"]].transform("max")
    minutes = 10 * np.ceil(TIME_MARGIN * worst["job_minutes"] / 10)
    table["runtime"] = minutes.clip(upper=LONGEST_REQUEST_MINUTES).astype(int)
    table["mem_mb"] = (1000 * np.ceil(MEMORY_MARGIN * worst["memory_mb"] / 1000)).astype(int)
    return table


def write_report(plan: Sequence[PlannedJob], folder: Path) -> str:
    """Write `rehearsal.csv`, `rehearsal.txt` and `resources.yaml`, and return the text."""
    table = project(plan)
    requests = table.groupby("rule", sort=False)[["runtime", "mem_mb"]].first().to_dict("index")
    profile = yaml.safe_dump({"set-resources": requests}, default_flow_style=None, sort_keys=False)
    hours = "GPU-hours" if (table["device"] == "cuda").all() else "CPU-hours"
    disk = table["job_gb"] @ table["jobs"] + _dataset_gb(plan, extras=False)
    extra_disk = table["job_gb"] @ table["extra_jobs"] + _dataset_gb(plan, extras=True)
    while_saving = np.sort(np.repeat(table["running_gb"], table["jobs"]))[-JOBS_AT_ONCE:].sum()
    lines = [
        f"Rehearsed on {'; '.join(table['hardware'].unique())}",
        "",
        _format_rules(table, hours),
        "",
        f"The default target has {table['jobs'].sum()} of these jobs. They take "
        f"{table['job_minutes'] @ table['jobs'] / 60:,.1f} {hours} and {disk:.1f} GB of disk, "
        f"or {disk + while_saving:.1f} GB if {JOBS_AT_ONCE} jobs save at once.",
        f"The extras add {table['extra_jobs'].sum()} jobs, "
        f"{table['job_minutes'] @ table['extra_jobs'] / 60:,.1f} {hours} and {extra_disk:.1f} GB.",
        "The networks were barely trained, so evaluation and evolution are the least certain.",
        f"To request the last two columns, add --workflow-profile {folder / 'resources.yaml'}",
    ]
    write_file(folder / "rehearsal.csv", table.to_csv(index=False))
    write_file(folder / "resources.yaml", profile)
    write_file(folder / "rehearsal.txt", "\n".join(lines) + "\n")
    return "\n".join(lines)


def delete_gpu_outputs(plan: Iterable[PlannedJob]) -> None:
    """Delete the rehearsal's networks and scores, which are large and mean nothing.

    The next rehearsal, perhaps on other nodes, then measures afresh. It reuses the datasets.
    """
    for job in plan:
        if job.kind:
            for file in job.outputs:
                Path(file).unlink(missing_ok=True)


def _format_rules(table: pd.DataFrame, hours: str) -> str:
    """Lay out one line for each rule. Its minutes are those of its longest job."""
    header = ["rule", "measured", "peak MB", "on GPU", "jobs", "extras", "minutes", hours]
    lines = [[*header, "disk GB", "runtime", "mem_mb"]]
    for rule, kinds in table.groupby("rule", sort=False):
        jobs, on_gpu = kinds["jobs"] + kinds["extra_jobs"], kinds["gpu_memory_mb"].max()
        fastest, slowest = (f"{s:.2g}" for s in kinds["seconds_each"].agg(["min", "max"]))
        seconds = slowest if fastest == slowest else f"{fastest} to {slowest}"
        lines.append(
            [
                str(rule),
                f"{seconds} s a {kinds['unit'].iloc[0]}",
                f"{kinds['memory_mb'].max():,.0f}",
                "-" if math.isnan(on_gpu) else f"{on_gpu:,.0f}",
                str(kinds["jobs"].sum()),
                str(kinds["extra_jobs"].sum()),
                f"{kinds['job_minutes'].max():,.1f}",
                f"{kinds['job_minutes'] @ jobs / 60:,.1f}",
                f"{kinds['job_gb'] @ jobs:.1f}",
                str(kinds["runtime"].max()),
                str(kinds["mem_mb"].max()),
            ]
        )
    return aligned(lines, numbers=True)


def _dataset_gb(plan: Iterable[PlannedJob], extras: bool) -> float:
    """Project the disk that the jobs without a GPU fill, for the default target or the extras.

    The rehearsal has made some of their datasets in full. A job that has not run is taken to write
    the mean of its rule's jobs that have, and rules that have not run at all write little.
    """
    rows = [(job.rule, job.is_extra, _output_gb(job) or np.nan) for job in plan if not job.kind]
    jobs = pd.DataFrame(rows, columns=["rule", "is_extra", "gb"])
    sizes = jobs["gb"].fillna(jobs.groupby("rule")["gb"].transform("mean"))
    return float(sizes[jobs["is_extra"] == extras].sum())


def _output_gb(job: PlannedJob) -> float:
    return sum(path.stat().st_size for path in map(Path, job.outputs) if path.is_file()) / 1e9
