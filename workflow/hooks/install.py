"""Where in Snakemake's life each hook is called."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.workflow import Workflow

from askfit.pipeline.receipts import note_deadline
from askfit.pipeline.status import STATUS_VARIABLE
from hooks.forking import fork_scripts
from hooks.frozen_config import pass_to_jobs
from hooks.overview import Overview, answer_status, keep_no_records
from hooks.reruns import Reruns, stop_hopeless_retries
from hooks.scheduler import start_timers_only_when_needed
from hooks.slurm import replace_executor

# A workflow that uses askfit as a module can load it more than once, but the hooks go in once.
_before_any_job: list[Callable[[DAG], None]] = []
_once_up_to_date: list[Callable[[Job], None]] = []
_overview: Overview | None = None


def install(
    workflow: Workflow,
    folder: Path,
    before_any_job: Callable[[DAG], None],
    once_up_to_date: Callable[[Job], None],
    first_figure: str,
) -> Overview:
    """`folder` is that of the results. The jobs behind `first_figure` start before all others."""
    global _overview
    _before_any_job.append(before_any_job)
    _once_up_to_date.append(once_up_to_date)
    if _overview is None:
        _overview = Overview(folder)
        fork_scripts()
        start_timers_only_when_needed()
        if workflow.is_main_process:
            _hook_into_main_process(workflow, _overview, first_figure)
        else:  # This is one job, on a cluster's node.
            note_deadline()
    return _overview


def _hook_into_main_process(workflow: Workflow, overview: Overview, first_figure: str) -> None:
    reruns = Reruns(overview.folder)
    replace_executor()
    stop_hopeless_retries()
    if status_file := os.environ.get(STATUS_VARIABLE):
        keep_no_records(Path(status_file).parent)
    check_incomplete, postprocess, finish = DAG.check_incomplete, DAG.postprocess, DAG.finish

    def report_up_to_date(job: Job) -> None:
        for callback in _once_up_to_date:
            callback(job)

    async def once_jobs_are_known(dag: DAG) -> None:
        reruns.judge(dag)
        dag.priorityfiles = {*dag.priorityfiles, first_figure}
        await check_incomplete(dag)

    async def once_locked(dag: DAG, *args: Any, **options: Any) -> None:
        await postprocess(dag, *args, **options)
        if not options.get("check_initial"):
            return
        if status_file:
            answer_status(dag, overview.folder, Path(status_file))
        reruns.announce(dag)
        for callback in _before_any_job:
            callback(dag)
        if not workflow.dryrun:
            pass_to_jobs(workflow)
            reruns.settle(dag)
            for job in set(dag.jobs) - set(dag.needrun_jobs()):
                report_up_to_date(job)
            if not workflow.touch:
                overview.begin(dag)

    async def once_finished(dag: DAG, job: Job, **options: Any) -> Any:
        if not workflow.dryrun and not workflow.touch:  # A job that was touched has not run.
            reruns.finish(job)
            report_up_to_date(job)
            overview.finish(job)
        return await finish(dag, job, **options)

    DAG.check_incomplete, DAG.postprocess = once_jobs_are_known, once_locked
    DAG.finish = once_finished
