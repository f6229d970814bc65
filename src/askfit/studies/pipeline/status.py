"""`askfit status`. Only Snakemake knows a run's jobs, so a dry run is asked to describe them."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from askfit.errors import AskfitError

STATUS_VARIABLE = "ASKFIT_STATUS_FILE"  # the workflow writes its answer there
# Any other option of Snakemake's might change something.
OPTIONS = ("--config", "-C", "--configfile", "--configfiles", "--profile")


def run_status(arguments: Sequence[str]) -> str:
    """The text of `askfit status`, for these targets and settings."""
    for argument in arguments:
        if argument.startswith("-") and argument.partition("=")[0] not in OPTIONS:
            raise AskfitError(
                f"status takes targets, --config and --configfile, not {argument}. See --help."
            )
    if not Path("Snakefile").exists():
        raise AskfitError("There is no Snakefile here. Run this in the workflow's folder.")
    if not find_spec("snakemake"):
        raise ModuleNotFoundError(name="snakemake")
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
    raise AskfitError(_plain(done.stderr or done.stdout))


def _plain(complaint: str) -> str:
    """Snakemake wraps these faults in a traceback, its usage or its banner."""
    if missing := re.search(r"No such file or directory: (.*)", complaint):
        return f"There is no file {missing[1]}. Targets go before --configfile and --config."
    if unknown := re.search(r"No rule to produce (\S+)", complaint):
        return f"There is no target {unknown[1]}. `snakemake --list-target-rules` lists them."
    if "Traceback" in complaint or complaint.startswith("usage:"):
        return complaint.strip().splitlines()[-1].rpartition("error: ")[2]
    return complaint.strip()
