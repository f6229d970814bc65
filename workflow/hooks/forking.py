"""Scripts start as forks of a worker that has their imports, and not as new interpreters."""

import atexit
from contextlib import nullcontext
from pathlib import Path
from queue import Empty, LifoQueue
from subprocess import CalledProcessError

from snakemake.benchmark import benchmarked
from snakemake.script import PythonScript

from askfit.pipeline.forkserver import Task, Worker
from askfit.pipeline.receipts import JobSpec

PREAMBLE_IMPORTS = ["snakemake.iocontainers", "snakemake.logging"]

_idle: LifoQueue[Worker] = LifoQueue()  # as many as jobs have run at once


def fork_scripts() -> None:
    start_afresh = PythonScript.execute_script

    def execute_script(script: PythonScript, fname: str, edit: bool = False) -> None:
        elsewhere = script.conda_env or script.container_img or script.env_modules
        if elsewhere or "recipe" not in dict(script.params.items()) or not script.log:
            start_afresh(script, fname, edit)
        else:
            _run(script, Path(fname))

    PythonScript.execute_script = execute_script
    atexit.register(_close_workers)


def _run(script: PythonScript, runnable: Path) -> None:
    params = dict(script.params.items())
    job = JobSpec.of(
        script.rulename, script.wildcards, params, script.input, script.output, script.log[0]
    )
    scratch = script.resources.get("tmpdir")
    environment = {"TMPDIR": scratch} if scratch else {}
    worker = _borrow_worker()
    source = Path(script.local_path).resolve()
    pid = worker.start(Task(job, source, runnable, PREAMBLE_IMPORTS, environment))
    with benchmarked(pid, script.bench_record) if script.bench_record else nullcontext():
        status = worker.wait()
    _idle.put(worker)
    if status:
        raise CalledProcessError(status, job.name)


def _borrow_worker() -> Worker:
    try:
        while not (worker := _idle.get_nowait()).is_alive:
            worker.close()
    except Empty:
        return Worker()
    return worker


def _close_workers() -> None:
    while not _idle.empty():
        _idle.get().close()
