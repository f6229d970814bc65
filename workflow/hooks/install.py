"""Install the hooks, and call each one at the right moment of Snakemake's run.

Three methods of Snakemake's graph of jobs, the `DAG`, mark those moments:

1. `check_incomplete` is called once the jobs are known, before Snakemake picks those to run.
2. `postprocess(check_initial=True)` is called once it has picked them and locked the folder.
3. `finish` is called after each job that succeeds.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.workflow import Workflow

from askfit.pipeline.receipts import set_deadline
from askfit.pipeline.status import STATUS_VARIABLE
from hooks.forking import fork_scripts, start_fork_server
from hooks.frozen_config import pass_to_jobs
from hooks.overview import Overview, redirect_metadata, write_status
from hooks.reruns import Reruns, skip_useless_retries
from hooks.scheduler import start_timers_only_when_needed
from hooks.slurm import replace_executor


class Plan(NamedTuple):
    """A plan tells the rule files what a run is about to do."""

    logs: set[str]  # the log of each job that will run, which identifies it in a module too
    runs_jobs: bool  # False under --dry-run and --touch
    wants_local_gpu: bool  # whether a job asks for a GPU, with no cluster to submit it to


# A workflow that uses askfit as a module can load it more than once. Each load adds its callbacks,
# but the hooks go in only once.
_before_any_job: list[Callable[[Plan], None]] = []
_when_up_to_date: list[Callable[[Sequence[str]], None]] = []
_overview: Overview | None = None


def install(
    workflow: Workflow,
    folder: Path,
    before_any_job: Callable[[Plan], None],
    when_up_to_date: Callable[[Sequence[str]], None],
    first_figure: str,
) -> Overview:
    """Install the hooks for the run whose results are in `folder`, and return its overview.

    `before_any_job` is called once, even in a dry run. `when_up_to_date` is called with the outputs
    of each job that has finished or need not run. The jobs that lead to the file `first_figure`
    start before all others, so that the user has something to look at early.
    """
    global _overview
    _before_any_job.append(before_any_job)
    _when_up_to_date.append(when_up_to_date)
    if _overview is None:
        _overview = Overview(folder)
        fork_scripts()
        start_timers_only_when_needed()
        if workflow.is_main_process:
            _hook_into_main_process(workflow, _overview, first_figure)
        else:  # This process runs one job, on a node of a cluster.
            set_deadline()
            _call_once_locked(start_fork_server)
    return _overview


def _hook_into_main_process(workflow: Workflow, overview: Overview, first_figure: str) -> None:
    reruns = Reruns(overview.folder)
    replace_executor()
    skip_useless_retries()
    if status_file := os.environ.get(STATUS_VARIABLE):
        redirect_metadata(Path(status_file).parent)
    check_incomplete, finish = DAG.check_incomplete, DAG.finish

    def report_up_to_date(job: Job) -> None:
        for callback in _when_up_to_date:
            callback(job.output)

    async def once_jobs_are_known(dag: DAG) -> None:
        reruns.look_up_jobs(dag)
        dag.priorityfiles = {*dag.priorityfiles, first_figure}
        await check_incomplete(dag)

    def once_locked(dag: DAG) -> None:
        if status_file:
            write_status(dag, overview.folder, Path(status_file))
        reruns.announce(dag)
        to_run = set(dag.needrun_jobs())
        plan = Plan(
            logs={log for job in to_run for log in job.log},
            runs_jobs=not workflow.dryrun and not workflow.touch,
            wants_local_gpu=workflow.local_exec and any(job.resources.get("gpu") for job in to_run),
        )
        for callback in _before_any_job:
            callback(plan)
        if not workflow.dryrun:
            pass_to_jobs(workflow)
            reruns.commit(dag)
            for job in set(dag.jobs) - to_run:
                report_up_to_date(job)
        if plan.runs_jobs:
            start_fork_server(dag)
            overview.begin(dag)

    async def once_finished(dag: DAG, job: Job, **options: Any) -> Any:
        if not workflow.dryrun and not workflow.touch:  # A job that was touched has not run.
            reruns.finish(job)
            report_up_to_date(job)
            overview.finish(job)
        return await finish(dag, job, **options)

    DAG.check_incomplete, DAG.finish = once_jobs_are_known, once_finished
    _call_once_locked(once_locked)


def _call_once_locked(callback: Callable[[DAG], None]) -> None:
    """Arrange for the callback to be called after the folder is locked, before any job starts."""
    postprocess = DAG.postprocess

    async def postprocess_and_call(dag: DAG, *args: Any, **options: Any) -> None:
        await postprocess(dag, *args, **options)
        if options.get("check_initial"):
            callback(dag)

    DAG.postprocess = postprocess_and_call
