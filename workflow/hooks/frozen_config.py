"""Give every job the config that its run started with.

A job on a cluster reads the rules again, perhaps days later, when config.yaml may have been edited.
So the run saves its config in a file, and names that file on every job's command line, which any
executor passes on.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.workflow import Workflow

from askfit.files import write_file

FOLDER = Path(".snakemake/askfit")

# This holds each config as JSON. A workflow that uses askfit as a module can load more than one.
_loaded: list[str] = []


def load_once(workflow: Workflow, load: Callable[[], Any]) -> Any:
    """Call `load` in the run's main process. In a job's process, return what it gave there."""
    saved = workflow.config_settings.overwrite_config.get(_key(len(_loaded)))
    _loaded.append(Path(saved).read_text(encoding="utf-8") if saved else json.dumps(load()))
    return json.loads(_loaded[-1])


def pass_to_jobs(workflow: Workflow) -> None:
    """Save what was loaded, and add its files to the `--config` that Snakemake gives each job."""
    arguments = list(workflow.config_settings.config_args or [])
    for index, text in enumerate(_loaded):
        path = FOLDER / f"config-{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
        write_file(path, text)
        arguments.append(f"{_key(index)}={path}")
    workflow.config_settings.config_args = arguments


def _key(index: int) -> str:
    """Return the config key that names the file of the config with this index."""
    return f"askfit_frozen_config_{index}"
