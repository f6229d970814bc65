import subprocess
from pathlib import Path

from job import Job, log

from askfit.errors import AskfitError

with Job(snakemake) as job:
    search = Path(snakemake.scriptdir) / "run_pysr.py"
    command = [job.input("launcher"), search, job.input("cases"), job.output()]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*command, snakemake.params.recipe], **output) as pysr:
        for line in pysr.stdout:
            log.info("%s", line.rstrip())
    if pysr.returncode:
        raise AskfitError(f"PySR failed with status {pysr.returncode}. Its output is above.")
