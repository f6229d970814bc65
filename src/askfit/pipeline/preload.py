"""Prepare the fork server that `forkserver` starts. Only that server imports this module.

`multiprocessing` can ask its server to import modules, but not to call a function, so importing
this module does the work. A plain list of modules would not do: one that raised as it was imported
would end the server, and so fail the jobs that do not need it too.
"""

import ast
import gc
import json
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from askfit.pipeline.forkserver import PRELOAD_VARIABLE, add_script_folders

# Each of these modules causes further imports on its first use, which every job would repeat.
LAZY_IMPORTS = {
    "askfit.nets.training": ["torch._dynamo"],
    "askfit.studies.common.data.corpus": ["pyarrow.pandas_compat"],
    "askfit.api.style": ["matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf"],
}


def preload(scripts: list[str], modules: list[str]) -> None:
    """Import the modules, and those that the scripts import at their top level."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the jobs.
    gc.disable()  # Importing makes many objects and no garbage, so collecting only costs time.
    for script in map(Path, scripts):
        add_script_folders(script)
        for statement in ast.parse(script.read_bytes()).body:
            if isinstance(statement, ast.Import):
                modules += [alias.name for alias in statement.names]
            elif isinstance(statement, ast.ImportFrom) and statement.module:
                modules.append(statement.module)
    _import_all(modules)
    for module in LAZY_IMPORTS.keys() & sys.modules.keys():
        _import_all(LAZY_IMPORTS[module])
    if numba := sys.modules.get("numba"):  # It fills its registries on the first compiled call.
        with suppress(AttributeError):  # This only saves time, and is not Numba's public API.
            numba.core.registry.cpu_target.target_context.refresh()
    gc.freeze()  # Otherwise a job's first collection would copy every page of the server.


def _import_all(modules: list[str]) -> None:
    for module in dict.fromkeys(modules):
        with suppress(Exception):  # A job that needs it will meet the same error, and report it.
            import_module(module)


if _request := os.environ.get(PRELOAD_VARIABLE):
    preload(**json.loads(_request))
