"""A process that imports what scripts need once, and forks for each job.

Importing torch and Numba takes seconds, which is longer than most jobs work. A fork shares the
imports and nothing else: whatever a job sets or seeds ends with it.
"""

import ast
import gc
import os
import pickle
import runpy
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, NoReturn

from askfit.pipeline.receipts import JobSpec, note_failure, report_failure, start_log

# Sums depend on the number of threads, which must not follow --cores. torch sets its own.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ["OMP", "OPENBLAS", "MKL", "NUMEXPR"]}
# What a module would otherwise load in every job, on its first use.
LOADED_ON_USE = {
    "askfit.nets.training": ["torch._dynamo"],
    "askfit.studies.common.data.corpus": ["pyarrow.pandas_compat"],
    "askfit.api.style": ["matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf"],
}


class Task(NamedTuple):
    """A job for a worker to fork."""

    job: JobSpec
    script: Path  # as its author wrote it
    runnable: Path  # the same, after a preamble that defines `snakemake`
    preamble_imports: list[str]
    environment: dict[str, str]


class Worker:
    """The end that Snakemake holds. It runs one job at a time."""

    def __init__(self) -> None:
        reading, writing = os.pipe()
        self._replies = os.fdopen(reading)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as w; w.serve({writing})"],
            stdin=subprocess.PIPE,
            pass_fds=[writing],
            env=os.environ | ONE_THREAD,
        )
        os.close(writing)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def start(self, task: Task) -> int:
        """Returns the id of the job's process."""
        assert self._process.stdin
        pickle.dump(task, self._process.stdin)  # through a pipe between our own two processes
        self._process.stdin.flush()
        return self._reply()

    def wait(self) -> int:
        """Returns the job's exit status, or minus the signal that killed it."""
        return self._reply()

    def close(self) -> None:
        self._process.communicate()
        self._replies.close()

    def _reply(self) -> int:
        if not (line := self._replies.readline()):
            raise subprocess.CalledProcessError(self._process.wait(), "askfit's worker")
        return int(line)


def serve(descriptor: int) -> NoReturn:
    """The worker's own loop: tasks come on standard input, and replies go to `descriptor`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the job
    gc.disable()  # importing makes many objects and no garbage, so looking for it only costs
    with suppress(EOFError, BrokenPipeError), os.fdopen(descriptor, "w", buffering=1) as replies:
        while True:
            task: Task = pickle.load(sys.stdin.buffer)
            with suppress(Exception):  # the job will meet the same fault, and report it
                _import_for(task.script, task.preamble_imports)
            gc.freeze()  # a collection would copy every page into the job
            if not (pid := os.fork()):
                os.close(descriptor)
                _run(task)
            print(pid, file=replies)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            if status == -signal.SIGKILL:
                note_failure(task.job, "It was killed, most likely for lack of memory.", "memory")
            elif status < 0:
                note_failure(task.job, f"It was ended by {signal.Signals(-status).name}.", "retry")
            print(status, file=replies)
    os._exit(0)


def _import_for(script: Path, modules: list[str]) -> None:
    # The folder above a study's holds what all the scripts share.
    sys.path += [str(folder) for folder in script.parents[:2] if str(folder) not in sys.path]
    for statement in ast.parse(script.read_bytes()).body:
        if isinstance(statement, ast.Import):
            modules += [name.name for name in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            modules.append(statement.module)
    for module in modules:
        import_module(module)
    for user in LOADED_ON_USE.keys() & sys.modules.keys():
        for module in LOADED_ON_USE[user]:
            import_module(module)
    if numba := sys.modules.get("numba"):
        numba.core.registry.cpu_target.target_context.refresh()


def _run(task: Task) -> NoReturn:
    status = 1
    try:
        gc.enable()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.environ.update(task.environment)
        runpy.run_path(str(task.runnable), run_name="__main__")
        status = 0
    except SystemExit as stop:
        status = int(bool(stop.code))
    except KeyboardInterrupt:
        note_failure(task.job, "It was interrupted. Run again to go on.", "retry")
    except Exception as error:  # before its `with Job`, as in an import
        start_log(task.job)
        report_failure(task.job, error)
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)
