"""Receipts decide what reruns, in place of file dates and of the records in `.snakemake/`."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.dag import DAG
from snakemake.jobs import Job, Reason
from snakemake.logging import logger
from snakemake.settings.types import RerunTrigger
from snakemake_interface_common.exceptions import WorkflowError

from askfit.pipeline.cache import (
    INPUTS_CHANGED,
    NO_RECEIPT,
    Ledger,
    Verdict,
    restamped,
)
from askfit.pipeline.digest import was_edited
from askfit.pipeline.folders import other_runs
from askfit.pipeline.receipts import Attempt, Receipt, forget_attempt
from hooks.specs import spec_of


def _ignored(value: Any) -> property:
    return property(lambda self: value(), lambda self, _: None)


class ByReceipt(Reason):
    """Why a job runs. It is deaf to what Snakemake concludes from dates and from its own records.

    Missing outputs, forcing, and inputs that are about to be made again count as always.
    """

    updated_input = _ignored(set)
    params_changed = input_changed = code_changed = software_stack_changed = _ignored(bool)
    no_metadata = outdated_metadata = _ignored(bool)

    def __init__(self, change: str | None) -> None:
        super().__init__()
        self.change = change

    def __bool__(self) -> bool:
        return (bool(self.change) and not self.finished) or super().__bool__()

    def __str__(self) -> str:
        return "; ".join(filter(None, [self.change, super().__str__()]))

    def get_names(self) -> Iterator[str]:
        yield from ["out of date"] * bool(self.change)
        yield from super().get_names()


class Reruns:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.verdicts: dict[Job, Verdict] = {}

    def judge(self, dag: DAG) -> None:
        """Once the jobs are known, and before Snakemake picks those to run. It writes nothing."""
        dates_only = RerunTrigger.PARAMS not in dag.workflow.rerun_triggers
        self.ledger = Ledger(self.folder, other_runs(self.folder), ignore_code=dates_only)
        judge = self.ledger.vouch if dag.workflow.touch else self.ledger.judge
        for job in (job for level in dag.toposorted() for job in level):
            if (spec := spec_of(job)) and spec.outputs:
                self.verdicts[job] = judge(spec)
                dag._reason[job] = ByReceipt(self.verdicts[job].change)
        self._hide_what_receipts_cover(dag)

    def announce(self, dag: DAG) -> None:
        donors = Counter(own.donor for job, own in self.verdicts.items() if not dag.needrun(job))
        for donor in sorted(filter(None, donors)):
            logger.info(f"Reusing the results of {donors[donor]} jobs from {donor}.")
        changes = Counter(verdict.change or verdict.replaces for verdict in self.verdicts.values())
        for change in sorted(filter(None, changes.keys() - {INPUTS_CHANGED, NO_RECEIPT}))[:5]:
            logger.warning(f"{changes[change]} results in {self.folder} are out of date: {change}.")
        if dag.workflow.touch:
            if refused := changes.total() - changes[None]:
                logger.warning(
                    f"--touch accepts changed code only. It leaves {refused} results out of date, "
                    "because their settings or inputs have changed or are not recorded."
                )
        elif unknown := changes[NO_RECEIPT]:
            logger.warning(
                f"{unknown} jobs have results in {self.folder} but no receipt, so they run again. "
                "To keep those that record the same settings, run Snakemake once with --touch."
            )

    def settle(self, dag: DAG) -> None:
        """Once the run holds its lock."""
        for job, verdict in self.verdicts.items():
            spec = spec_of(job)
            if dag.workflow.touch or not dag.needrun(job):
                self.ledger.settle(spec, verdict)
                continue
            if dag.reason(job).forced and (spec.receipt.exists() or spec.outputs[0].exists()):
                _discard_saved_state(job)
            if (attempt := Attempt.load(spec)) and not attempt.is_alive(spec):
                forget_attempt(spec)
            elif attempt and (dag.workflow.local_exec or job.is_local):  # SLURM's are cancelled
                raise WorkflowError(
                    f"{spec.name} of an earlier run is still running, as process {attempt.pid} on "
                    f"{attempt.host}. End it, or wait for it."
                )
        self.verdicts = {}

    def finish(self, job: Job) -> None:
        """Snakemake has just given the job's outputs new dates."""
        if not (spec := spec_of(job)):
            return
        with suppress(OSError):  # the dates only save time
            if receipt := Receipt.load(spec.receipt):
                # A cluster's job digests the code that it finds. One here has the start's digest.
                if (job.is_local or job.dag.workflow.local_exec) and was_edited(spec.recipe):
                    logger.warning(f"The code of {spec.name} was edited, so it will run again.")
                    receipt = receipt._replace(recipe=spec.recipe | {"code": "edited"})
                restamped(spec, receipt).save(spec.receipt)

    def _hide_what_receipts_cover(self, dag: DAG) -> None:
        """What a donor has is not missing, and what has a receipt is not incomplete."""
        missing, incomplete = Job.missing_output, dag.workflow.persistence.incomplete

        async def missing_output(job: Job, requested: Iterable[str]) -> AsyncIterator[str]:
            if not self.verdicts.get(job, Verdict()).donor:
                async for file in missing(job, requested):
                    yield file

        async def incomplete_output(job: Job) -> list[str]:
            return [] if job in self.verdicts else await incomplete(job)

        Job.missing_output = missing_output
        dag.workflow.persistence.incomplete = incomplete_output


def _discard_saved_state(job: Job) -> None:
    """A finished job that is forced starts over. From its last state it would compute nothing."""
    if name := job.resources.get("resume_file"):
        Path(name).unlink(missing_ok=True)


def stop_hopeless_retries() -> None:
    """A job whose failure has no remedy is not tried again, here or on a cluster."""
    allowed = Job.restart_times.fget

    def restart_times(job: Job) -> int:
        attempt = (spec := spec_of(job)) and Attempt.load(spec)
        return 0 if attempt and attempt.remedy == "none" else allowed(job)

    Job.restart_times = property(restart_times)
