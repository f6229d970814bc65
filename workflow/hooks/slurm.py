"""Snakemake's SLURM executor, made to last through a run of days.

The plugin still writes the sbatch command. This decides what a job asks for, and what to do about
each way in which it can end. `askfit.pipeline.cluster` has the rules.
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
from askfit.pipeline import cluster as retries
from askfit.pipeline.cluster import Queued, Request, SlurmError
from askfit.pipeline.receipts import (
    TIME_LIMIT_VARIABLE,
    Attempt,
    Receipt,
    forget_attempt,
    note_failure,
)
from hooks.specs import spec_of

# Resources that the profile can set for all GPU jobs at once, and those that they stand in for.
FOR_GPU_JOBS = {
    "gpu_partition": "slurm_partition",
    "gpu_account": "slurm_account",
    "gpu_qos": "qos",
    "gpu_gres": "gres",
}

LAUNCH_PATIENCE = 10  # times `latency-wait`, for a node's prolog and the shared disk


@dataclass
class Submission:
    """What is remembered of a job from one submission to the next."""

    wanted: Request
    most: Request  # that it can grow to, and be granted
    asked: Request
    state_saved_ns: int = 0  # the date of its resume state, when it was submitted
    missing_since: float | None = None  # from squeue
    logless_since: float | None = None  # while SLURM says that it runs
    not_started_by: float = 0  # the last time at which it was known not to have started
    was_seen_running: bool = False
    is_held: bool = False  # on purpose, by its user or an administrator
    slurm_extra: str | None = None  # the options for sbatch that its rule or the profile gave
    failed_on: set[str] = field(default_factory=set)  # the sick nodes that it has met itself
    avoids: dict[str, str] = field(default_factory=dict)  # those it excludes, with their messages


class Executor(plugin.Executor):
    def __init__(self, workflow: Any, logger: Any) -> None:
        self.submissions: dict[Job, Submission] = {}
        self.held_back: list[Job] = []  # to submit after the next poll that succeeds
        self.polls_failing = False
        self.sick_nodes: dict[str, str] = {}  # with the error message that each one gave
        conf = os.environ.get("SLURM_CONF")
        if "SLURM_JOB_ID" in os.environ:  # Snakemake itself is a job, whose settings are not ours
            plugin.delete_slurm_environment()
            os.environ.update({"SLURM_CONF": conf} if conf else {})
        super().__init__(workflow, logger)
        self.array_jobs: set[str] = set()  # an array's jobs could not be resubmitted one by one

    def additional_general_args(self) -> str:
        """Jobs run in the batch step. The plugin's `srun` loses SLURM_CONF, and costs a start."""
        return "--executor local"

    def get_job_exec_prefix(self, job: Job) -> str:
        minutes = job.resources.get("runtime")
        return f"export {TIME_LIMIT_VARIABLE}={minutes}" if minutes else ""

    def get_account_arg(self, job: Job) -> Iterator[str]:
        """sbatch checks it. The plugin's own check fails whenever the accounting database does."""
        accounts = str(job.resources.get("slurm_account") or "").replace(",", " ").split()
        yield f" -A {shlex.quote(accounts[0])}" if accounts else ""

    def run_job(self, job: Job) -> None:
        try:
            if self._cancel_twins(job):
                self.logger.warning(
                    f"{_name(job)} is still on the cluster, and is cancelled first."
                )
                self.held_back.append(job)
                return
            self._place(job)
            self._ask_within_limits(job)
            self._avoid_sick_nodes(job)
            if spec := spec_of(job):
                forget_attempt(spec)
                write_file(_marker(job), self.run_uuid)
        except Exception as error:  # in this thread it would be lost, and the job with it
            self._report_job_error_threadsafe(SubmittedJobInfo(job), str(error))
        else:
            super().run_job(job)

    def _place(self, job: Job) -> None:
        resources = job.resources
        if not _wants_gpu(job):
            _set(job, "gpu_model", None)  # by itself it would ask for a GPU
            return
        own = self.workflow.resource_settings.overwrite_resources.get(job.name, {})
        for name, meaning in FOR_GPU_JOBS.items():
            if resources.get(name) and meaning not in own:
                _set(job, meaning, resources.get(name))
        if "gpu" in (resources.get("gres") or ""):
            _set(job, "gpu", 0)
            _set(job, "gpu_model", None)

    def _ask_within_limits(self, job: Job) -> None:
        declared = Request(*(job.resources.get(name) or math.inf for name in ("runtime", "mem_mb")))
        most = Request(*(retries.MAX_GROWTH * amount for amount in declared))
        first = Submission(declared, most, declared, slurm_extra=job.resources.get("slurm_extra"))
        own = self.submissions.setdefault(job, first)
        if partition := shlex.split(self.get_partition_arg(job))[1:]:
            try:
                own.most = own.most.within(cluster.limits_of(partition[0], _wants_gpu(job)))
            except SlurmError as error:
                if cluster.will_pass(str(error)):  # otherwise sbatch will say what is wrong
                    raise
        own.asked = own.wanted.within(own.most)
        for name, amount in zip(("runtime", "mem_mb"), own.asked, strict=True):
            if job.resources.get(name):
                _set(job, name, int(amount))
        own.state_saved_ns = _state_saved_ns(job)
        own.missing_since = own.logless_since = None
        own.not_started_by, own.was_seen_running = time.monotonic(), False

    def _avoid_sick_nodes(self, job: Job) -> None:
        """Only GPU jobs avoid them. sbatch obeys only its last --exclude, so this one lists all."""
        own = self.submissions[job]
        own.avoids, options = (
            dict(self.sick_nodes) if _wants_gpu(job) else {},
            own.slurm_extra or "",
        )
        if own.avoids:
            by_user = re.findall(r"(?:--exclude[= ]|(?<!\S)-x ?)['\"]?([^\s'\"]+)", options)
            nodes = ",".join([*by_user, *sorted({*self._failed_nodes, *own.avoids})])
            options += f" --exclude={shlex.quote(nodes)}"
        _set(job, "slurm_extra", options)

    def _report_job_error_threadsafe(self, job_info: SubmittedJobInfo, msg: str) -> None:
        """A submission has failed."""
        quoted = re.search(r"The error message was '(.*?)'\.\n", msg, re.DOTALL)
        complaint = " ".join((quoted[1] if quoted else msg).split())
        if cluster.takes_no_jobs(complaint):
            self._act(job_info, retries.Fail(f"SLURM takes no job of yours: {complaint}.", "retry"))
        elif cluster.will_pass(complaint):
            self.logger.warning(f"Cannot submit {_name(job_info.job)} yet: {complaint}")
            self.held_back.append(job_info.job)
        else:
            self._refused(job_info, complaint)

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        settings = self.workflow.executor_settings
        self.next_seconds_between_status_checks = settings.init_seconds_before_status_checks
        if not active_jobs and not self.held_back:
            return
        queue = await self._poll()
        for info in active_jobs:
            try:
                ended = queue is not None and self._has_ended(info, queue.get(info.external_jobid))
            except OSError as error:  # a shared disk's passing fault must not end the run
                self.logger.warning(f"Cannot read how {_name(info.job)} stands: {error}")
                ended = False
            if not ended:
                yield info
        for job in self.held_back[:] if queue is not None and self.wait else []:
            self.held_back.remove(job)
            self._job_submission_executor.submit(self.run_job, job)

    async def _poll(self) -> dict[str, Queued] | None:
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

    def _has_ended(self, info: SubmittedJobInfo, queued: Queued | None) -> bool:
        job, own = info.job, self.submissions[info.job]
        state = queued.state if queued else self._state_when_forgotten(info)
        if queued:
            own.missing_since = None
            own.was_seen_running = state != "PENDING"
            if state == "PENDING":
                own.not_started_by = time.monotonic()
        if state == "COMPLETED":
            if not self.workflow.executor_settings.keep_successful_logs:
                with suppress(OSError):
                    info.aux["slurm_logfile"].unlink()
            if marker := _marker(job):
                marker.unlink(missing_ok=True)
            self.report_job_success(info)
        elif state in retries.HELD:
            self._cancel(info.external_jobid)
            self._ended_badly(info, state)
        elif state in retries.ENDED_BADLY or state == retries.LOST:
            self._ended_badly(info, state)
        elif queued and state == "PENDING" and retries.can_never_start(queued.reason):
            self._cancel(info.external_jobid)
            self._refused(info, queued.reason)
        elif self._never_launched(info, state):
            self._cancel(info.external_jobid)
            self._act(info, retries.Fail("SLURM lists it as running, but never began it.", "retry"))
        else:
            if queued and state == "PENDING":
                _forget_if_stopped(job)  # SLURM has requeued it
                self._mention_a_hold(info, queued.reason)
            return False
        return True

    def _ended_badly(self, info: SubmittedJobInfo, state: str) -> None:
        own, spec = self.submissions[info.job], spec_of(info.job)
        attempt = spec and Attempt.load(spec)
        if state == "FAILED" and attempt and attempt.remedy == "node" and attempt.node:
            words, node = attempt.last_words, attempt.node
            verdict = retries.after_a_sick_node(words, node, own.failed_on, own.asked)
            own.failed_on.add(node)
            self.sick_nodes[node] = words
        else:
            saved = _state_saved_ns(info.job) != own.state_saved_ns
            verdict = retries.after_ending(state, attempt, saved, own.asked, own.most)
        self._act(info, verdict)

    def _mention_a_hold(self, info: SubmittedJobInfo, reason: str) -> None:
        own = self.submissions[info.job]
        was_held, own.is_held = own.is_held, reason in retries.HELD_ON_PURPOSE
        if own.is_held and not was_held:
            self.logger.warning(
                f"{_name(info.job)} is held ({reason}). The run waits for "
                f"`scontrol release {info.external_jobid}`."
            )

    def _never_launched(self, info: SubmittedJobInfo, state: str | None) -> bool:
        """A controller that stops just as it starts a job holds that job's GPU until its limit."""
        own, spec = self.submissions[info.job], spec_of(info.job)
        if (
            state != "RUNNING"
            or info.aux["slurm_logfile"].exists()
            or (spec and Attempt.load(spec))
        ):
            own.logless_since = None
            return False
        own.logless_since = own.logless_since or time.monotonic()
        patience = LAUNCH_PATIENCE * self.workflow.execution_settings.latency_wait
        return time.monotonic() - own.logless_since > patience

    def _state_when_forgotten(self, info: SubmittedJobInfo) -> str | None:
        """After a long outage SLURM no longer lists a job, but the job's own files tell."""
        own, spec = self.submissions[info.job], spec_of(info.job)
        own.missing_since = own.missing_since or time.monotonic()
        receipt = spec and Receipt.load(spec.receipt)
        if receipt and receipt.slurm_job == info.external_jobid:
            return "COMPLETED"
        attempt = spec and Attempt.load(spec)
        waited = time.monotonic() - own.missing_since
        if waited <= self.workflow.execution_settings.latency_wait:
            return None
        if attempt and attempt.is_alive(spec):
            return None
        seconds = own.missing_since - own.not_started_by if own.was_seen_running else 0
        return retries.state_when_forgotten(attempt, seconds, own.asked)

    def _refused(self, info: SubmittedJobInfo, complaint: str) -> None:
        own = self.submissions.get(info.job)
        if own and own.avoids and retries.no_node_fits(complaint):
            # Every node that could run it is sick. Each gets another chance, as one of its retries.
            self.sick_nodes = {}
            nodes, words = ", ".join(own.avoids), list(own.avoids.values())[-1]
            self._act(info, retries.Fail(f"Only {nodes} can run it, and there: {words}", "retry"))
            return
        verdict = retries.after_refusal(complaint, own.asked if own else Request())
        if own and isinstance(verdict, retries.Resubmit):
            own.most = own.most._replace(minutes=verdict.request.minutes)
        self._act(info, verdict)

    def _act(self, info: SubmittedJobInfo, verdict: retries.Resubmit | retries.Fail) -> None:
        job, spec = info.job, spec_of(info.job)
        if isinstance(verdict, retries.Resubmit):
            self.logger.warning(f"Submitting {_name(job)} again. {verdict.why}")
            _forget_if_stopped(job)
            self.submissions[job].wanted = verdict.request
            self.held_back.append(job)
            return
        with suppress(AskfitError):
            if spec:
                note_failure(spec, verdict.why, verdict.remedy)
        logs = [str(info.aux["slurm_logfile"])] if info.aux else []
        self.report_job_error(info, msg=f"{verdict.why} ", aux_logs=logs)

    def _cancel_twins(self, job: Job) -> bool:
        """Two jobs must not write one file. Returns whether there was another, which is now ending.

        An sbatch that timed out may have gone through, and jobs outlive a Snakemake that is killed.
        """
        if not (marker := _marker(job)) or not marker.exists():
            return False
        wildcards = plugin.get_job_wildcards(job)
        comment = f"rule_{job.name}" + f"_wildcards_{wildcards}" * bool(wildcards)
        queue = cluster.jobs_named(marker.read_text(), list(self._submitted_job_clusters))
        twins = [
            slurm_id
            for slurm_id, queued in queue.items()
            if queued.comment == comment and queued.state not in {*retries.ENDED_BADLY, "COMPLETED"}
        ]
        for slurm_id in twins:
            self._cancel(slurm_id)
        return bool(twins)

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """By the run's name, since `active_jobs` lacks those that are being polled or submitted."""
        self.wait = False
        self._job_submission_executor.shutdown(cancel_futures=True)
        self._cancel(f"--name={self.run_uuid}")

    def _cancel(self, jobs: str) -> None:
        clusters = ",".join(self._submitted_job_clusters)
        try:
            cluster.slurm("scancel", jobs, *[f"--clusters={clusters}"] * bool(clusters))
        except SlurmError as error:
            self.logger.warning(f"`scancel {jobs}` failed. Run it again later: {error}")


def _name(job: Job) -> str:
    return spec.name if (spec := spec_of(job)) else job.name


def _marker(job: Job) -> Path | None:
    """A file that names the run which last submitted the job, until the job is done."""
    return (spec := spec_of(job)) and spec.log.with_suffix(".submitted")


def _wants_gpu(job: Job) -> bool:
    return bool(job.resources.get("gpu")) or "gpu" in (job.resources.get("gres") or "")


def _set(job: Job, resource: str, value: object) -> None:
    setattr(job.resources, resource, value)


def _state_saved_ns(job: Job) -> int:
    """The date of the file that the job resumes from, or 0."""
    with suppress(OSError):
        if name := job.resources.get("resume_file"):
            return Path(name).stat().st_mtime_ns
    return 0


def _forget_if_stopped(job: Job) -> None:
    """So that `askfit status` shows a job that is back in the queue as waiting."""
    spec = spec_of(job)
    attempt = spec and Attempt.load(spec)
    if attempt and attempt.remedy != "none" and not attempt.is_alive(spec):
        forget_attempt(spec)


def replace_executor() -> None:
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor
