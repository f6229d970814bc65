"""Tell the person who watches a run how far it is, where its figures are, and what has failed.

`Overview` adds those lines to Snakemake's own output. The functions below it serve the dry run
that `askfit status` starts.
"""

import re
import time
from datetime import timedelta
from functools import partial
from pathlib import Path

import snakemake.workflow
from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.logging import logger

from askfit.pipeline.receipts import Attempt
from askfit.pipeline.status import PlannedJob, describe_run
from hooks.introspection import spec_of

# Snakemake prints these so often that they would bury the rest, so they are hidden.
SCHEDULER_MESSAGES = re.compile(r"Select jobs to execute\.\.\.|Execute \d+ jobs\.\.\.")


class Overview:
    """An overview follows the jobs of the run whose results are in `folder`, and logs its state."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.started = folder, time.monotonic()
        self.jobs: list[Job] = []  # those that have to run
        self.finished: set[Job] = set()
        self.has_figures = False  # whether the targets include any, new or not

    def begin(self, dag: DAG) -> None:
        """Note which jobs will run."""
        self.jobs = [job for job in dag.needrun_jobs() if spec_of(job)]
        self.has_figures = any(map(_figure_of, dag.jobs))
        logger.addFilter(lambda record: not SCHEDULER_MESSAGES.fullmatch(str(record.msg)))
        if not len(dag):  # With nothing to do, Snakemake does not call `onsuccess`.
            self.end()

    def finish(self, job: Job) -> None:
        """Log the run's progress after this job, and the job's figure if it drew one."""
        if job not in self.jobs:
            return
        self.finished.add(job)
        if figure := _figure_of(job):
            logger.info(f"Figure ready: {figure}")
        counts = f"{len(self.finished)} of {len(self.jobs)} jobs"
        if plots := set(filter(_figure_of, self.jobs)):
            counts += f" and {len(plots & self.finished)} of {len(plots)} figures"
        elapsed = timedelta(seconds=round(time.monotonic() - self.started))
        logger.info(f"Progress: {counts} after {elapsed}")

    def end(self) -> None:
        """Say where the results are, and point to any warnings about the user's own formulas."""
        for log in (job.log[0] for job in self.finished if "score_predictions" in job.name):
            lines = Path(log).read_text(encoding="utf-8").splitlines()
            if warnings := sum(" left" not in line for line in lines):  # The others are progress.
                logger.warning(f"Scoring your formulas gave {warnings} warnings. See {log}.")
        if self.has_figures:
            logger.info(f"The figures are in {self.folder}/figures, and the tables beside them.")

    def list_failures(self) -> None:
        """Log each distinct error message once, with the first job that failed with it."""
        jobs_by_message: dict[str, list[str]] = {}
        for spec in filter(None, map(spec_of, self.jobs)):
            if (attempt := Attempt.load(spec)) and attempt.error_message:
                jobs_by_message.setdefault(attempt.error_message, []).append(spec.name)
        for message, (first, *others) in jobs_by_message.items():
            names = f"{first} and {len(others)} more" if others else first
            logger.error(f"{names} failed: {message}")


def _figure_of(job: Job) -> str | None:
    """Return the PNG file among the job's outputs, if there is one."""
    return next((file for file in job.output if file.endswith(".png")), None)


def redirect_metadata(scratch: Path) -> None:
    """Keep Snakemake's metadata in `scratch`, since even a dry run would write to `.snakemake/`."""
    in_scratch = partial(snakemake.workflow.FilePersistence, path=scratch / "records")
    snakemake.workflow.FilePersistence = lambda path, **options: in_scratch(**options)


def write_status(dag: DAG, folder: Path, report: Path) -> None:
    """Write what `askfit status` prints to the file `report`."""
    jobs = (job for level in dag.toposorted() for job in sorted(level, key=lambda job: job.name))
    plan = [
        PlannedJob(spec, dag.needrun(job), getattr(dag.reason(job), "change", None))
        for job in jobs
        if (spec := spec_of(job)) and job.output
    ]
    report.write_text(describe_run(folder, plan), encoding="utf-8")
