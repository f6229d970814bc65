"""`askfit status`. Only Snakemake knows a run's jobs, so a dry run is asked to describe them."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from askfit.errors import AskfitError

STATUS_VARIABLE = "ASKFIT_STATUS_FILE"  # the workflow writes its answer there
# Any other option of Snakemake's might change something.
OPTIONS = ("--config", "-C", "--configfile", "--configfiles", "--profile")


def run_status(arguments: Sequence[str]) -> str:
    for argument in arguments:
        if argument.startswith("-") and argument.partition("=")[0] not in OPTIONS:
            raise AskfitError(f"status takes targets, --config and --configfile, not {argument}.")
    if not Path("Snakefile").exists():
        raise AskfitError("There is no Snakefile here. Run this in the workflow's folder.")
    with TemporaryDirectory() as scratch:
        answer = Path(scratch) / "status.txt"
        done = subprocess.run(
            [sys.executable, "-B", "-m", "snakemake", *arguments, "--dry-run", "--quiet", "all"],
            env=os.environ | {STATUS_VARIABLE: str(answer)},
            capture_output=True,
            text=True,
        )
        if answer.exists():
            return answer.read_text(encoding="utf-8")
    if not done.returncode:
        raise AskfitError(
            "This workflow is older than `askfit status`. `askfit init` writes a new one."
        )
    complaint = (done.stderr or done.stdout).strip()
    # Snakemake answers a missing config file with a traceback, and a bad option with its usage.
    is_noisy = "Traceback" in complaint or complaint.startswith("usage:")
    raise AskfitError(complaint.splitlines()[-1] if is_noisy else complaint)
