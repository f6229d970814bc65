import errno
import signal
import subprocess
from pathlib import Path

from job import Job, log

from askfit.errors import AskfitError

with Job(snakemake) as job:
    search = Path(snakemake.scriptdir) / "run_pysr.py"
    command = [job.input("launcher"), search, job.input("cases"), job.output()]
    # Finished cases are kept there, so that a job that is stopped need not search them again.
    kept = Path(snakemake.resources.resume_file)
    kept.parent.mkdir(parents=True, exist_ok=True)
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*command, kept, snakemake.params.recipe], **output) as pysr:
        for line in pysr.stdout:
            log.info("%s", line.rstrip())
    if pysr.returncode == -signal.SIGKILL:
        raise MemoryError("PySR was killed, most likely for lack of memory.")
    if pysr.returncode < 0:
        raise OSError(errno.EINTR, f"PySR was ended by signal {-pysr.returncode}.")
    if pysr.returncode:
        raise AskfitError(f"PySR failed with status {pysr.returncode}. Its output is above.")
    kept.unlink(missing_ok=True)
