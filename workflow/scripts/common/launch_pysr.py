"""Read a JSON file of cases, run PySR on them in its own environment, and write its formulas."""

import errno
import signal
import subprocess
from pathlib import Path

from job import Job, log

from askfit.errors import AskfitError

with Job(snakemake) as job:
    # The finished cases are saved in this file, so that a stopped job need not search them again.
    resume_file = Path(snakemake.resources.resume_file)
    resume_file.parent.mkdir(parents=True, exist_ok=True)
    script = Path(snakemake.scriptdir) / "run_pysr.py"
    arguments = [job.input("cases"), job.output(), resume_file, snakemake.params.recipe]
    command = [job.input("launcher"), script, *arguments]
    capture = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **capture) as pysr:
        for line in pysr.stdout:
            log.info("%s", line.rstrip())
    # A negative status is a signal. The type of the exception says whether a retry could help.
    if pysr.returncode == -signal.SIGKILL:
        raise MemoryError("PySR was killed, most likely for lack of memory.")
    if pysr.returncode < 0:
        raise OSError(errno.EINTR, f"PySR was ended by signal {-pysr.returncode}.")
    if pysr.returncode:
        raise AskfitError(f"PySR failed with status {pysr.returncode}. Its output is above.")
    resume_file.unlink(missing_ok=True)
