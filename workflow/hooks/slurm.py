"""Extend Snakemake's SLURM executor, so that it lasts through a run of days.

The plugin loses its jobs after failed polls, and waits for ever on a job that is preempted or
cannot start. It still writes the sbatch command here, but this subclass decides what each job asks
for, polls the queue, and acts on each way in which a job can end. The rules that it acts by are in
`askfit.pipeline.cluster`.

The class reads in the order of a job's life: submission, polling, failure and cancellation.
"""

import asyncio
import math
import os
import re
import shlex
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake.jobs import Job
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from askfit.errors import AskfitError
from askfit.files import write_file
from askfit.pipeline import cluster
from askfit.pipeline.cluster import Fail, QueueEntry, Request, Resubmit, SlurmError
from askfit.pipeline.receipts import (
    TIME_LIMIT_VARIABLE,
    Attempt,
    Receipt,
    clear_attempt,
    record_failure,
)
from hooks.introspection import spec_of

# The profile can set each of these keys once for all GPU jobs. It then sets the plugin's resource.
GPU_RESOURCES = {
    "gpu_partition": "slurm_partition",
    "gpu_account": "slurm_account",
    "gpu_qos": "qos",
    "gpu_gres": "gres",
}
REQUEST_RESOURCES = ("runtime", "mem_mb")  # Snakemake's names for the fields of a `Request`

# A running job's log must appear within this many times `latency-wait`, which allows for the
# node's prolog and for the shared disk.
LAUNCH_TIMEOUT_FACTOR = 10


@dataclass
class JobRecord:
    """A record holds what the executor remembers of a job, across its submissions.

    Times are in seconds of `time.monotonic`.
    """

    wanted: Request  # what it would ask for without a limit
    limit: Request  # the most that it may ask for, and that SLURM is known to grant
    request: Request  # what it last asked for
    slurm_extra: str | None = None  # the options for sbatch that its rule or the profile gave
    state_saved_ns: int = 0  # the date of its resume file when it was last submitted
    unlisted_since: float | None = None  # when squeue stopped listing it
    without_log_since: float | None = None  # since when SLURM has said that it runs, with no log
    last_pending: float = 0  # the last time at which it was known not to have started
    was_seen_running: bool = False
    is_held: bool = False  # whether its user or an administrator is holding it
    failed_on: set[str] = field(default_factory=set)  # the faulty nodes that it has met itself
    excluded: dict[str, str] = field(default_factory=dict)  # the nodes it avoids, with their errors


class Executor(plugin.Executor):
    """This executor resubmits a job when the cluster is at fault, and fails it otherwise."""

    def __init__(self, workflow: Any, logger: Any) -> None:
        self.records: dict[Job, JobRecord] = {}
        self.deferred: list[Job] = []  # These are submitted after the next poll that succeeds.
        self.polls_failing = False
        self.faulty_nodes: dict[str, str] = {}  # with the error message that each one gave
        # If Snakemake itself is a SLURM job, the jobs it submits must not inherit its settings.
        if "SLURM_JOB_ID" in os.environ:
            slurm_conf = os.environ.get("SLURM_CONF")
            plugin.delete_slurm_environment()
            if slurm_conf:
                os.environ["SLURM_CONF"] = slurm_conf
        super().__init__(workflow, logger)
        self.array_jobs: set[str] = set()  # An array's jobs could not be resubmitted one by one.

    # Submission

    def additional_general_args(self) -> str:
        """Run jobs in the batch step, since the plugin's `srun` loses SLURM_CONF and takes time."""
        return "--executor local"

    def get_job_exec_prefix(self, job: Job) -> str:
        """Return the shell command that tells a job its time limit, so that it can save in time."""
        minutes = job.resources.get("runtime")
        return f"export {TIME_LIMIT_VARIABLE}={minutes}" if minutes else ""

    def get_account_arg(self, job: Job) -> Iterator[str]:
        """Yield the option for the account, and leave it to sbatch to check that account.

        The plugin's own check fails whenever the accounting database is down.
        """
        accounts = str(job.resources.get("slurm_account") or "").replace(",", " ").split()
        yield f" -A {shlex.quote(accounts[0])}" if accounts else ""

    def run_job(self, job: Job) -> None:
        """Set the job's resources and submit it, or defer it while an earlier copy is ending."""
        try:
            if self._cancel_duplicates(job):
                self.logger.warning(
                    f"{_name(job)} is still on the cluster, and is cancelled first."
                )
                self.deferred.append(job)
                return
            self._set_gpu_resources(job)
            self._set_request(job)
            self._exclude_faulty_nodes(job)
            if spec := spec_of(job):
                clear_attempt(spec)
                write_file(_submission_marker(job), self.run_uuid)
        except Exception as error:  # In this thread the error would be lost, and the job with it.
            self._report_job_error_threadsafe(SubmittedJobInfo(job), str(error))
        else:
            super().run_job(job)

    def _cancel_duplicates(self, job: Job) -> bool:
        """Cancel any copy of the job that is on the cluster, and return whether there was one.

        Two jobs must not write one file. A copy can exist because an sbatch that timed out may
        have gone through, and because submitted jobs outlive a Snakemake that is killed.
        """
        if not (marker := _submission_marker(job)) or not marker.exists():
            return False
        wildcards = plugin.get_job_wildcards(job)
        comment = f"rule_{job.name}_wildcards_{wildcards}" if wildcards else f"rule_{job.name}"
        queue = cluster.jobs_named(marker.read_text(), list(self._submitted_job_clusters))
        duplicates = [
            slurm_id
            for slurm_id, entry in queue.items()
            if entry.comment == comment and entry.state not in {*cluster.FAILED_STATES, "COMPLETED"}
        ]
        for slurm_id in duplicates:
            self._scancel(slurm_id)
        return bool(duplicates)

    def _set_gpu_resources(self, job: Job) -> None:
        """Apply the profile's settings for GPU jobs, unless `set-resources` overrides them."""
        resources = job.resources
        if not _wants_gpu(job):
            resources.gpu_model = None  # By itself it would ask for a GPU.
            return
        overridden = self.workflow.resource_settings.overwrite_resources.get(job.name, {})
        for key, resource in GPU_RESOURCES.items():
            if resources.get(key) and resource not in overridden:
                setattr(resources, resource, resources.get(key))
        if "gpu" in (resources.get("gres") or ""):  # The site wants --gres in place of --gpus.
            resources.gpu, resources.gpu_model = 0, None

    def _set_request(self, job: Job) -> None:
        """Cap the job's time and memory at its partition's limits, and reset its timers."""
        if job not in self.records:
            declared = Request(*(job.resources.get(name) or math.inf for name in REQUEST_RESOURCES))
            limit = Request(*(cluster.MAX_GROWTH * amount for amount in declared))
            extra = job.resources.get("slurm_extra")
            self.records[job] = JobRecord(declared, limit, request=declared, slurm_extra=extra)
        record = self.records[job]
        if partition := shlex.split(self.get_partition_arg(job))[1:]:  # The option is "-p NAME".
            try:
                granted = cluster.partition_limits(partition[0], _wants_gpu(job))
                record.limit = record.limit.within(granted)
            except SlurmError as error:
                if cluster.is_transient(str(error)):  # Otherwise sbatch will say what is wrong.
                    raise
        record.request = record.wanted.within(record.limit)
        for name, amount in zip(REQUEST_RESOURCES, record.request, strict=True):
            if job.resources.get(name):
                setattr(job.resources, name, int(amount))
        record.state_saved_ns = _state_saved_ns(job)
        record.unlisted_since = record.without_log_since = None
        record.last_pending, record.was_seen_running = time.monotonic(), False

    def _exclude_faulty_nodes(self, job: Job) -> None:
        """Keep a GPU job off the nodes on which a GPU has failed during this run."""
        record = self.records[job]
        record.excluded = dict(self.faulty_nodes) if _wants_gpu(job) else {}
        options = record.slurm_extra or ""
        if record.excluded:
            # sbatch obeys only its last --exclude, so this one repeats the user's and the plugin's.
            by_user = re.findall(r"(?:--exclude[= ]|(?<!\S)-x ?)['\"]?([^\s'\"]+)", options)
            nodes = ",".join([*by_user, *sorted({*self._failed_nodes, *record.excluded})])
            options += f" --exclude={shlex.quote(nodes)}"
        job.resources.slurm_extra = options

    def _report_job_error_threadsafe(self, job_info: SubmittedJobInfo, msg: str) -> None:
        """Handle a submission that has failed. The plugin's message quotes sbatch's own."""
        quoted = re.search(r"The error message was '(.*?)'\.\n", msg, re.DOTALL)
        error = " ".join((quoted[1] if quoted else msg).split())
        if cluster.submit_limit_is_zero(error):
            self._apply(job_info, Fail(f"SLURM takes no job of yours: {error}.", "retry"))
        elif cluster.is_transient(error):
            self.logger.warning(f"Cannot submit {_name(job_info.job)} yet: {error}")
            self.deferred.append(job_info.job)
        else:
            self._handle_refusal(job_info, error)

    # Polling

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        """Poll SLURM once, yield the jobs that are still active, and submit the deferred ones."""
        settings = self.workflow.executor_settings
        self.next_seconds_between_status_checks = settings.init_seconds_before_status_checks
        if not active_jobs and not self.deferred:
            return
        queue = await self._poll()
        for info in active_jobs:
            try:
                ended = queue is not None and self._check_job(info, queue.get(info.external_jobid))
            except OSError as error:  # A passing fault of the shared disk must not end the run.
                self.logger.warning(f"Cannot read the state of {_name(info.job)}: {error}")
                ended = False
            if not ended:
                yield info
        if queue is not None and self.wait:  # `wait` is False once the run is shutting down.
            for job in self.deferred.copy():
                self.deferred.remove(job)
                self._job_submission_executor.submit(self.run_job, job)

    async def _poll(self) -> dict[str, QueueEntry] | None:
        """Return this run's jobs by their SLURM id, or None if SLURM does not answer."""
        try:
            clusters = list(self._submitted_job_clusters)
            queue = await asyncio.to_thread(cluster.jobs_named, self.run_uuid, clusters)
        except SlurmError as error:
            if not self.polls_failing:
                self.logger.warning(f"SLURM does not answer. The run goes on asking: {error}")
            self.polls_failing = True
            return None
        if self.polls_failing:
            self.logger.warning("SLURM answers again.")
        self.polls_failing = False
        return queue

    def _check_job(self, info: SubmittedJobInfo, entry: QueueEntry | None) -> bool:
        """Act on what the poll says of one job, and return whether this submission has ended."""
        job, record = info.job, self.records[info.job]
        state = entry.state if entry else self._state_of_unlisted(info)
        if entry:
            record.unlisted_since = None
            record.was_seen_running = state != "PENDING"
            if state == "PENDING":
                record.last_pending = time.monotonic()
        if state == "COMPLETED":
            if not self.workflow.executor_settings.keep_successful_logs:
                with suppress(OSError):
                    info.aux["slurm_logfile"].unlink()
            if marker := _submission_marker(job):
                marker.unlink(missing_ok=True)
            self.report_job_success(info)
        elif state in cluster.HELD_STATES:
            self._scancel(info.external_jobid)
            self._handle_failure(info, state)
        elif state in cluster.FAILED_STATES or state == cluster.LOST:
            self._handle_failure(info, state)
        elif state == "PENDING" and cluster.can_never_start(entry.reason):
            self._scancel(info.external_jobid)
            self._handle_refusal(info, entry.reason)
        elif self._never_launched(info, state):
            self._scancel(info.external_jobid)
            self._apply(info, Fail("SLURM lists it as running, but never began it.", "retry"))
        else:
            if state == "PENDING":
                _clear_stopped_attempt(job)  # SLURM may have requeued it.
                self._warn_if_held(info, entry.reason)
            return False
        return True

    def _state_of_unlisted(self, info: SubmittedJobInfo) -> str | None:
        """Infer from its own files the state of a job that SLURM no longer lists.

        That happens after a long outage, or soon under a short MinJobAge. Return None while the
        job may still be running, or its files may be yet to appear on the shared disk.
        """
        record, spec = self.records[info.job], spec_of(info.job)
        record.unlisted_since = record.unlisted_since or time.monotonic()
        receipt = spec and Receipt.load(spec.receipt_file)
        if receipt and receipt.slurm_job == info.external_jobid:
            return "COMPLETED"
        attempt = spec and Attempt.load(spec)
        waited = time.monotonic() - record.unlisted_since
        if waited <= self.workflow.execution_settings.latency_wait:
            return None
        if attempt and attempt.is_alive(spec):
            return None
        seconds = record.unlisted_since - record.last_pending if record.was_seen_running else 0
        return cluster.infer_final_state(attempt, seconds, record.request)

    def _never_launched(self, info: SubmittedJobInfo, state: str | None) -> bool:
        """Return whether SLURM has long listed the job as running, while it has written nothing.

        A controller that stops just as it starts a job leaves it so, holding a GPU until its limit.
        """
        record, spec = self.records[info.job], spec_of(info.job)
        if (
            state != "RUNNING"
            or info.aux["slurm_logfile"].exists()
            or (spec and Attempt.load(spec))
        ):
            record.without_log_since = None
            return False
        record.without_log_since = record.without_log_since or time.monotonic()
        timeout = LAUNCH_TIMEOUT_FACTOR * self.workflow.execution_settings.latency_wait
        return time.monotonic() - record.without_log_since > timeout

    def _warn_if_held(self, info: SubmittedJobInfo, reason: str) -> None:
        """Warn once if someone is holding the pending job, since the run will wait for it."""
        record = self.records[info.job]
        was_held, record.is_held = record.is_held, reason in cluster.MANUAL_HOLDS
        if record.is_held and not was_held:
            self.logger.warning(
                f"{_name(info.job)} is held ({reason}). The run waits for "
                f"`scontrol release {info.external_jobid}`."
            )

    # Failure

    def _handle_failure(self, info: SubmittedJobInfo, state: str) -> None:
        """Resubmit or fail a job that has ended without success, in this state."""
        record, spec = self.records[info.job], spec_of(info.job)
        attempt = spec and Attempt.load(spec)
        if state == "FAILED" and attempt and attempt.retry_policy == "node" and attempt.node:
            error, node = attempt.error_message, attempt.node
            decision = cluster.after_node_fault(error, node, record.failed_on, record.request)
            record.failed_on.add(node)
            self.faulty_nodes[node] = error
        else:
            saved = _state_saved_ns(info.job) != record.state_saved_ns
            decision = cluster.after_failure(state, attempt, saved, record.request, record.limit)
        self._apply(info, decision)

    def _handle_refusal(self, info: SubmittedJobInfo, error: str) -> None:
        """Resubmit or fail a job that SLURM has rejected, or would never start."""
        record = self.records.get(info.job)
        if record and record.excluded and cluster.no_node_fits(error):
            # All nodes that could run it are excluded. They get another chance, at a retry's cost.
            self.faulty_nodes = {}
            nodes, last_error = ", ".join(record.excluded), list(record.excluded.values())[-1]
            self._apply(info, Fail(f"Only {nodes} can run it, and there: {last_error}", "retry"))
            return
        decision = cluster.after_refusal(error, record.request if record else Request())
        if record and isinstance(decision, Resubmit):
            record.limit = record.limit._replace(minutes=decision.request.minutes)
        self._apply(info, decision)

    def _apply(self, info: SubmittedJobInfo, decision: Resubmit | Fail) -> None:
        """Carry out a decision: defer the job for resubmission, or report its failure."""
        job, spec = info.job, spec_of(info.job)
        if isinstance(decision, Resubmit):
            self.logger.warning(f"Submitting {_name(job)} again. {decision.reason}")
            _clear_stopped_attempt(job)
            self.records[job].wanted = decision.request
            self.deferred.append(job)
            return
        with suppress(AskfitError):  # The disk may be what failed.
            if spec:
                record_failure(spec, decision.reason, decision.retry_policy)
        logs = [str(info.aux["slurm_logfile"])] if info.aux else []
        self.report_job_error(info, msg=f"{decision.reason} ", aux_logs=logs)

    # Cancellation

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """Cancel by the run's name: `active_jobs` lacks those being polled or submitted."""
        self.wait = False
        self._job_submission_executor.shutdown(cancel_futures=True)
        self._scancel(f"--name={self.run_uuid}")

    def _scancel(self, jobs: str) -> None:
        """Cancel the job with this id, or those that this option of scancel selects."""
        try:
            cluster.run_slurm(
                "scancel", jobs, *cluster.clusters_option(self._submitted_job_clusters)
            )
        except SlurmError as error:
            self.logger.warning(f"`scancel {jobs}` failed. Run it again later: {error}")


def replace_executor() -> None:
    """Make `--executor slurm` use this module's executor in place of the plugin's."""
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor


def _name(job: Job) -> str:
    return spec.name if (spec := spec_of(job)) else job.name


def _wants_gpu(job: Job) -> bool:
    return bool(job.resources.get("gpu")) or "gpu" in (job.resources.get("gres") or "")


def _submission_marker(job: Job) -> Path | None:
    """Return the file that names the run which last submitted the job. Success removes it."""
    return (spec := spec_of(job)) and spec.log.with_suffix(".submitted")


def _state_saved_ns(job: Job) -> int:
    """Return the date of the file that the job resumes from, or 0 if there is none."""
    with suppress(OSError):
        if name := job.resources.get("resume_file"):
            return Path(name).stat().st_mtime_ns
    return 0


def _clear_stopped_attempt(job: Job) -> None:
    """Remove the attempt of a job that is back in the queue, so that status shows it as waiting."""
    spec = spec_of(job)
    attempt = spec and Attempt.load(spec)
    if attempt and attempt.retry_policy != "none" and not attempt.is_alive(spec):
        clear_attempt(spec)
