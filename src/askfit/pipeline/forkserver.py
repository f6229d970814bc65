"""Run each job's script as a fork of a server process that has already imported what it needs.

Importing torch and Numba takes seconds, which is longer than most small jobs work. So a run starts
one `multiprocessing` fork server, in which `preload` imports the modules of the run's scripts. A
fork shares those imports and nothing else: whatever a job sets or seeds ends with it. The server
itself computes nothing, so it never initialises CUDA, which a fork could then no longer use.
"""

import gc
import json
import multiprocessing
import multiprocessing.connection
import multiprocessing.forkserver
import os
import runpy
import signal
import sys
import tempfile
import threading
from collections.abc import Iterable, Mapping
from importlib.machinery import ModuleSpec
from multiprocessing.process import BaseProcess
from pathlib import Path

from askfit.pipeline.receipts import JobSpec, record_failure, report_failure, start_log

PRELOAD_VARIABLE = "ASKFIT_PRELOAD"  # tells `preload` what to import

# The rounding of a sum depends on the number of threads, so that number must not follow --cores.
# A job that runs a network sets torch's own number from the config.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ["OMP", "OPENBLAS", "MKL", "NUMEXPR"]}

# The server's socket lies under the temporary folder, and a socket's path has at most 103 bytes.
MAX_TEMPORARY_PATH = 70

_context = multiprocessing.get_context("forkserver")
# Starting a process polls all the others, which could take an exit code from a thread in `join`.
_lock = threading.Lock()


def start_server(scripts: Iterable[Path], modules: Iterable[str]) -> None:
    """Start the server, and have it import these modules and whatever these scripts import.

    The imports go on in the background. Call this before any job starts, because it changes the
    environment for a moment. If the server is killed, the next job starts one with no imports.
    """
    preload = json.dumps({"scripts": sorted(map(str, scripts)), "modules": list(modules)})
    # PYTHONSAFEPATH keeps files in the working folder from shadowing the server's modules.
    environment = ONE_THREAD | {PRELOAD_VARIABLE: preload, "PYTHONSAFEPATH": "1"}
    _context.set_forkserver_preload(["askfit.pipeline.preload"])
    original_environment, original_folder = dict(os.environ), tempfile.gettempdir()
    try:
        os.environ.update(environment)
        if len(tempfile.gettempdirb()) > MAX_TEMPORARY_PATH:
            tempfile.tempdir = "/tmp"
        multiprocessing.forkserver.ensure_running()
    finally:
        _replace_environment(original_environment)
        tempfile.tempdir = original_folder


def start_job(job: JobSpec, script: Path, runnable: Path, tmpdir: str | None) -> BaseProcess:
    """Start the job in a fork of the server, with this process's environment and `tmpdir`.

    `script` is the file that the rule names. `runnable` is Snakemake's copy of it, which starts
    with a preamble that defines the variable `snakemake`.
    """
    environment = os.environ | ONE_THREAD | ({"TMPDIR": tmpdir} if tmpdir else {})
    process = _context.Process(target=_run_job, args=(job, script, runnable, environment))
    main = sys.modules["__main__"]
    with _lock:
        # Unless the main module has this name, each fork runs it again, and so imports Snakemake.
        original_spec, main.__spec__ = main.__spec__, ModuleSpec("__main__", loader=None)
        try:
            process.start()
        finally:
            main.__spec__ = original_spec
    return process


def wait_for_job(job: JobSpec, process: BaseProcess) -> int:
    """Wait for the job to end. Return its exit status, or minus the signal that killed it."""
    multiprocessing.connection.wait([process.sentinel])
    with _lock:
        process.join()
        status = process.exitcode or 0
        process.close()
    if status == -signal.SIGKILL:
        record_failure(job, "It was killed, most likely for lack of memory.", "memory")
    elif status < 0:
        record_failure(job, f"It was ended by {signal.Signals(-status).name}.", "retry")
    return status


def add_script_folders(script: Path) -> None:
    """Let a script import from its own folder, and from the one above, which all scripts share."""
    sys.path += [str(folder) for folder in script.parents[:2] if str(folder) not in sys.path]


def _run_job(job: JobSpec, script: Path, runnable: Path, environment: Mapping[str, str]) -> None:
    """Run the script. This is the main function of the forked process."""
    gc.enable()  # `preload` turned off both this and Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _replace_environment(environment)
    tempfile.tempdir = None  # This makes it read the job's own TMPDIR.
    add_script_folders(script)
    try:
        runpy.run_path(str(runnable), run_name="__main__")
    except KeyboardInterrupt:
        record_failure(job, "It was interrupted. Run again to go on.", "retry")
        sys.exit(1)
    except Exception as error:  # The script failed outside its `with Job`, as in an import.
        start_log(job)
        report_failure(job, error)
        sys.exit(1)


def _replace_environment(environment: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)


def _exit_with_parent() -> None:
    """End this job if the process that started it is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
