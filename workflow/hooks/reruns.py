"""Make receipts decide which jobs run again, in place of file dates and Snakemake's metadata.

Dates change with every copy, and `.snakemake/` does not travel with the results.
`askfit.pipeline.cache` compares each job with its receipt, and this hook hands the outcome to
Snakemake as the job's `Reason`, the object in which Snakemake collects why a job must run.
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.dag import DAG
from snakemake.jobs import Job, Reason
from snakemake.logging import logger
from snakemake.settings.types import RerunTrigger
from snakemake_interface_common.exceptions import WorkflowError

from askfit.pipeline import cache
from askfit.pipeline.digest import was_edited
from askfit.pipeline.folders import other_runs
from askfit.pipeline.receipts import Attempt, Receipt, clear_attempt
from hooks.introspection import runs_here, spec_of

MAX_REASONS = 5  # Start-up lists this many reasons why results are out of date.


def _always(make_value: Callable[[], Any]) -> property:
    """Return a property that always has a fresh `make_value()`, and ignores assignments."""
    return property(lambda self: make_value(), lambda self, _: None)


class ReceiptReason(Reason):
    """This reason ignores what Snakemake concludes from file dates and from its own metadata.

    `change` says how the job differs from its receipt, or is None. Missing outputs, forcing, and
    inputs that are about to be made again count as they always do.
    """

    updated_input = _always(set)
    params_changed = input_changed = code_changed = software_stack_changed = _always(bool)
    no_metadata = outdated_metadata = _always(bool)

    def __init__(self, change: str | None) -> None:
        super().__init__()
        self.change = change

    def __bool__(self) -> bool:
        return (bool(self.change) and not self.finished) or super().__bool__()

    def __str__(self) -> str:
        return "; ".join(filter(None, [self.change, super().__str__()]))

    def get_names(self) -> Iterator[str]:
        """Yield the headings under which a dry run's summary lists the job."""
        if self.change:
            yield "out of date"
        yield from super().get_names()


class Reruns:
    """This class applies the cache to a run. `install` calls its methods in the order written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lookups: dict[Job, cache.CacheLookup] = {}

    def look_up_jobs(self, dag: DAG) -> None:
        """Give each job its reason, before Snakemake picks the jobs to run. Write nothing."""
        # `--rerun-triggers mtime` asks to overlook changes. Changed settings still count.
        ignore_code = RerunTrigger.PARAMS not in dag.workflow.rerun_triggers
        self.index = cache.CacheIndex(self.folder, other_runs(self.folder), ignore_code)
        look_up = self.index.mark_as_current if dag.workflow.touch else self.index.look_up
        for job in (job for level in dag.toposorted() for job in level):
            if (spec := spec_of(job)) and spec.outputs:
                self.lookups[job] = look_up(spec)
                dag._reason[job] = ReceiptReason(self.lookups[job].change)
        self._override_file_checks(dag)

    def announce(self, dag: DAG) -> None:
        """Log which results are reused from other runs, and which are out of date and why."""
        reused = Counter(hit.source for job, hit in self.lookups.items() if not dag.needrun(job))
        for source in sorted(filter(None, reused)):
            logger.info(f"Reusing the results of {reused[source]} jobs from {source}.")
        changes = Counter(lookup.change or lookup.replaces for lookup in self.lookups.values())
        causes = changes.keys() - {None, cache.INPUTS_CHANGED, cache.NO_RECEIPT}
        for change in sorted(causes)[:MAX_REASONS]:
            logger.warning(f"{changes[change]} results in {self.folder} are out of date: {change}.")
        if dag.workflow.touch:
            if refused := changes.total() - changes[None]:
                logger.warning(
                    f"--touch accepts changed code only. It leaves {refused} results out of date, "
                    "because their settings or inputs have changed or are not recorded."
                )
        elif unknown := changes[cache.NO_RECEIPT]:
            logger.warning(
                f"{unknown} jobs have results in {self.folder} but no receipt, so they run again. "
                "To keep those that record the same settings, run Snakemake once with --touch."
            )

    def commit(self, dag: DAG) -> None:
        """Put reused results in place, and clear up after earlier attempts. This needs the lock."""
        for job, lookup in self.lookups.items():
            spec = spec_of(job)
            if dag.workflow.touch or not dag.needrun(job):
                self.index.commit(spec, lookup)
                continue
            # A finished job that is forced starts over. From its last state it would do nothing.
            has_finished = spec.receipt_file.exists() or spec.outputs[0].exists()
            if dag.reason(job).forced and has_finished and job.resources.get("resume_file"):
                Path(job.resources.resume_file).unlink(missing_ok=True)
            if (attempt := Attempt.load(spec)) and not attempt.is_alive(spec):
                clear_attempt(spec)
            elif attempt and runs_here(job):  # The SLURM executor cancels its own duplicates.
                raise WorkflowError(
                    f"{spec.name} of an earlier run is still running, as process {attempt.pid} on "
                    f"{attempt.host}. End it, or wait for it."
                )
        self.lookups = {}

    def finish(self, job: Job) -> None:
        """Update a finished job's receipt, since Snakemake has just given its outputs new dates.

        If its code was edited during the run, mark the receipt so that the job runs again.
        """
        if not (spec := spec_of(job)):
            return
        with suppress(OSError):  # The dates only save time.
            if receipt := Receipt.load(spec.receipt_file):
                # A job on a cluster digests the code that it finds when it starts. A job here has
                # the digest from the start of the run, but may have imported newer code.
                if runs_here(job) and was_edited(spec.recipe):
                    logger.warning(f"The code of {spec.name} was edited, so it will run again.")
                    receipt = receipt._replace(recipe=spec.recipe | {"code": "edited"})
                cache.with_current_dates(spec, receipt).save(spec.receipt_file)

    def _override_file_checks(self, dag: DAG) -> None:
        """Keep Snakemake from finding reusable outputs missing, or any of ours incomplete."""
        missing, incomplete = Job.missing_output, dag.workflow.persistence.incomplete

        async def missing_output(job: Job, requested: Iterable[str]) -> AsyncIterator[str]:
            if job not in self.lookups or not self.lookups[job].source:
                async for file in missing(job, requested):
                    yield file

        async def incomplete_output(job: Job) -> list[str]:
            return [] if job in self.lookups else await incomplete(job)

        Job.missing_output = missing_output
        dag.workflow.persistence.incomplete = incomplete_output


def skip_useless_retries() -> None:
    """Keep Snakemake from retrying a job whose retry policy is "none", here or on a cluster."""
    configured_retries = Job.restart_times.fget

    def restart_times(job: Job) -> int:
        attempt = (spec := spec_of(job)) and Attempt.load(spec)
        return 0 if attempt and attempt.retry_policy == "none" else configured_retries(job)

    Job.restart_times = property(restart_times)
