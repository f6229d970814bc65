"""Run Snakemake's command line in a fork of a process that has imported its dependencies.

askfit itself is imported afresh each time, so a test can put an edited copy first on the path.
"""

import atexit
import multiprocessing
import os
import sys

PRELOADED = ["snakemake.cli", "numba.cpython.listobj", "numba.np.arraymath", "pydantic.main"]
PRELOADED += ["psutil", "pytest", "scipy.linalg"]

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(PRELOADED)


def run_snakemake(arguments, folder, environment, output):
    """Run Snakemake in `folder`, send what it prints to `output`, and return its exit status."""
    process = _context.Process(target=_main, args=(arguments, folder, environment, output))
    process.start()
    process.join()
    return process.exitcode


def _main(arguments, folder, environment, output):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    sys.argv = ["snakemake", *arguments]
    try:
        sys.modules["snakemake.cli"].main(arguments)
    finally:
        atexit._run_exitfuncs()  # A forked process would skip them.
