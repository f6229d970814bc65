"""Where in Snakemake's life each hook is called."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.workflow import Workflow

from askfit.studies.pipeline.status import STATUS_VARIABLE
from hooks.forking import fork_scripts
from hooks.overview import Overview, answer_status, keep_no_records
from hooks.reruns import Reruns, stop_hopeless_retries
from hooks.slurm import replace_executor


def install(
    workflow: Workflow,
    folder: Path,
    before_any_job: Callable[[DAG], None],
    once_up_to_date: Callable[[Job], None],
    first_figure: str,
) -> Overview:
    """`folder` is that of the results. The jobs behind `first_figure` start before all others."""
    overview, reruns = Overview(folder), Reruns(folder)
    fork_scripts()
    if not workflow.is_main_process:  # one job, on a cluster's node
        return overview
    replace_executor()
    stop_hopeless_retries()
    if status_file := os.environ.get(STATUS_VARIABLE):
        keep_no_records(Path(status_file).parent)
    check_incomplete, postprocess, finish = DAG.check_incomplete, DAG.postprocess, DAG.finish

    async def once_jobs_are_known(dag: DAG) -> None:
        reruns.judge(dag)
        dag.priorityfiles = {*dag.priorityfiles, first_figure}
        await check_incomplete(dag)

    async def once_locked(dag: DAG, *args: Any, **options: Any) -> None:
        await postprocess(dag, *args, **options)
        if not options.get("check_initial"):
            return
        if status_file:
            answer_status(dag, folder, Path(status_file))
        reruns.announce(dag)
        before_any_job(dag)
        if not workflow.dryrun:
            reruns.settle(dag)
            for job in set(dag.jobs) - set(dag.needrun_jobs()):
                once_up_to_date(job)
            overview.begin(dag)

    async def once_finished(dag: DAG, job: Job, **options: Any) -> Any:
        if not workflow.dryrun:
            reruns.finish(job)
            once_up_to_date(job)
            overview.finish(job)
        return await finish(dag, job, **options)

    DAG.check_incomplete, DAG.postprocess = once_jobs_are_known, once_locked
    DAG.finish = once_finished
    return overview
