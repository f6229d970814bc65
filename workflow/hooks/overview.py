"""What a person watching needs: how far the run is, where its figures are, and what failed."""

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
from askfit.pipeline.status import Planned, describe_run
from hooks.specs import spec_of

SCHEDULING = re.compile(
    r"Select jobs to execute\.\.\.|Execute \d+ jobs\.\.\."
)  # they bury the rest


class Overview:
    def __init__(self, folder: Path) -> None:
        self.folder, self.started = folder, time.monotonic()
        self.jobs: list[Job] = []
        self.finished: set[Job] = set()
        self.has_figures = False

    def begin(self, dag: DAG) -> None:
        self.jobs = [job for job in dag.needrun_jobs() if spec_of(job)]
        self.has_figures = any(map(_figure_of, dag.jobs))
        logger.addFilter(lambda record: not SCHEDULING.fullmatch(str(record.msg)))
        if not len(dag):
            self.end()

    def finish(self, job: Job) -> None:
        if job not in self.jobs:
            return
        self.finished.add(job)
        if figure := _figure_of(job):
            logger.info(f"Figure ready: {figure}")
        figures = [job in self.finished for job in self.jobs if _figure_of(job)]
        logger.info(
            f"Progress: {len(self.finished)} of {len(self.jobs)} jobs"
            + f" and {sum(figures)} of {len(figures)} figures" * bool(figures)
            + f" after {timedelta(seconds=round(time.monotonic() - self.started))}"
        )

    def end(self) -> None:
        for log in (job.log[0] for job in self.finished if "score_predictions" in job.name):
            lines = Path(log).read_text(encoding="utf-8").splitlines()
            if faults := sum(" left" not in line for line in lines):  # the others are progress
                logger.warning(f"Your formulas drew {faults} warnings. They are in {log}.")
        if self.has_figures:
            logger.info(f"The figures are in {self.folder}/figures, and the tables beside them.")

    def list_failures(self) -> None:
        by_words: dict[str, list[str]] = {}
        for spec in filter(None, map(spec_of, self.jobs)):
            if (attempt := Attempt.load(spec)) and attempt.last_words:
                by_words.setdefault(attempt.last_words, []).append(spec.name)
        for words, (first, *others) in by_words.items():
            logger.error(f"{first}{f' and {len(others)} more' * bool(others)} failed: {words}")


def _figure_of(job: Job) -> str | None:
    return next((file for file in job.output if file.endswith(".png")), None)


def keep_no_records(scratch: Path) -> None:
    """For `askfit status`: even a dry run would write under `.snakemake/`."""
    persistence = snakemake.workflow.FilePersistence
    in_scratch = partial(persistence, path=scratch / "records")
    snakemake.workflow.FilePersistence = lambda path, **options: in_scratch(**options)


def answer_status(dag: DAG, folder: Path, answer: Path) -> None:
    jobs = (job for level in dag.toposorted() for job in sorted(level, key=lambda job: job.name))
    plan = [
        Planned(spec, dag.needrun(job), getattr(dag.reason(job), "change", None))
        for job in jobs
        if (spec := spec_of(job)) and job.output
    ]
    answer.write_text(describe_run(folder, plan), encoding="utf-8")
