"""Run scripts as forks of a server that has their imports, instead of as new interpreters.

`askfit.pipeline.forkserver` manages the processes. This hook tells it which scripts the run has,
and takes over the step at which Snakemake would start Python.
"""

from contextlib import nullcontext
from pathlib import Path
from subprocess import CalledProcessError

from snakemake.benchmark import benchmarked
from snakemake.dag import DAG
from snakemake.script import PythonScript

from askfit.pipeline import forkserver
from askfit.pipeline.receipts import JobSpec
from hooks.introspection import runs_here, script_path, spec_of

# Snakemake puts a preamble before each script, which imports these.
PREAMBLE_IMPORTS = ["snakemake.iocontainers", "snakemake.logging"]


def start_fork_server(dag: DAG) -> None:
    """Start the server with the imports of the jobs that will run here, if there are any.

    A run whose jobs need no network therefore never imports torch.
    """
    jobs = [job for job in dag.needrun_jobs() if spec_of(job) and job.is_script and runs_here(job)]
    scripts = {script_path(job.rule, job.wildcards, job.params) for job in jobs}
    if scripts := {script for script in scripts if script.suffix == ".py"}:
        forkserver.start_server(scripts, PREAMBLE_IMPORTS)


def fork_scripts() -> None:
    """Make Snakemake fork every script that has a recipe and needs no environment of its own."""
    start_interpreter = PythonScript.execute_script

    def execute_script(script: PythonScript, fname: str, edit: bool = False) -> None:
        has_environment = script.conda_env or script.container_img or script.env_modules
        if has_environment or "recipe" not in dict(script.params.items()) or not script.log:
            start_interpreter(script, fname, edit)
        else:
            _run_in_fork(script, Path(fname))

    PythonScript.execute_script = execute_script


def _run_in_fork(script: PythonScript, runnable: Path) -> None:
    """Run the script to its end, and raise as Snakemake's shell would if it fails."""
    job, source = JobSpec.of(script.rulename, script), Path(script.local_path).resolve()
    process = forkserver.start_job(job, source, runnable, script.resources.get("tmpdir"))
    with benchmarked(process.pid, script.bench_record) if script.bench_record else nullcontext():
        status = forkserver.wait_for_job(job, process)
    if status:
        raise CalledProcessError(status, job.name)
