"""Find and load the designs and regressors that a researcher names under `methods` in the config.

A reference is `file.py:name`, or `module:name` for something that is installed. Start-up checks a
reference without running its code, and only the jobs load it. `method_runs` then runs the method,
and `method_comparison` compares it with the studies' own.
"""

import logging
import sys
import traceback
from importlib import import_module
from importlib.util import find_spec
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from askfit.errors import AskfitError

log = logging.getLogger(__name__)


def source_files(reference: str) -> list[str]:
    """Check a reference, and return its file with those beside it that it imports.

    These are the inputs of the method's jobs. An installed module has none, since upgrading a
    dependency reruns nothing.
    """
    source, _, name = reference.rpartition(":")
    if not source.endswith(".py"):
        if not all(map(str.isidentifier, source.split("."))) or not find_spec(source.split(".")[0]):
            raise AskfitError(f"{source} is neither a .py file nor an installed module.")
        return []
    path = Path(source).expanduser()
    finder = ModuleFinder(path=[str(path.parent)])
    try:
        finder.run_script(str(path))
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except SyntaxError as error:
        raise AskfitError(f"{error.filename or path}, line {error.lineno}: {error.msg}.") from None
    main: Any = finder.modules["__main__"]
    if name not in main.globalnames and not main.starimports:
        raise AskfitError(f"{path} does not define {name}.")
    files = [getattr(module, "__file__", None) for module in finder.modules.values()]
    return sorted({file for file in files if file})


def load(reference: str) -> Any:
    """Run the code that a reference names, and return its function, class or object."""
    source, _, name = reference.rpartition(":")
    try:
        module = _run_file(Path(source).expanduser()) if source.endswith(".py") else None
        return getattr(module or import_module(source), name)
    except (Exception, SystemExit) as error:
        log.error("%s", own_traceback(error))
        raise AskfitError(f"Cannot load {reference}: {error!r}") from None


def _run_file(path: Path) -> ModuleType:
    """Run a file as a module, which can import the files beside it."""
    # Python would take the bytecode of a file that was edited twice in one second to be current.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(path.parent.resolve()))
    name = f"askfit_method_{path.stem}"  # The file's own name might be that of a loaded module.
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def own_traceback(error: BaseException) -> str:
    """Return an exception's traceback from where it entered the researcher's code."""
    entry = error.__traceback__
    while entry and Path(entry.tb_frame.f_code.co_filename).parent == Path(__file__).parent:
        entry = entry.tb_next
    return "".join(traceback.format_exception(type(error), error, entry)).rstrip()
