"""Find and load the designs and regressors that a researcher names under `methods` in the config.

A reference is `file.py:name`, or `module:name` for something that is installed. Start-up checks a
reference without running its code, and only the jobs load it. `method_runs` then runs the method,
and `method_comparison` compares it with the studies' own.
"""

import ast
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from symtable import symtable
from types import ModuleType
from typing import Any

from askfit.errors import AskfitError

log = logging.getLogger(__name__)

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def source_files(reference: str) -> list[str]:
    """Check a reference, and return the researcher's files that it runs: its jobs' inputs.

    A library in site-packages has none, since upgrading a dependency reruns nothing.
    """
    source, _, name = reference.rpartition(":")
    if not source.endswith(".py"):
        return _files_of_module(source)
    path = Path(source).expanduser()
    tree = _parse(path)
    has_star = any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree))
    if (
        not has_star
        and name not in symtable(ast.unparse(tree), str(path), "exec").get_identifiers()
    ):
        raise AskfitError(f"{path} does not define {name}.")
    files, pending = set(), [path]
    while pending:
        if (file := pending.pop()) not in files:
            files.add(file)
            pending += filter(Path.is_file, _possible_imports(file, path.parent))
    return sorted(map(str, files))


def _files_of_module(source: str) -> list[str]:
    """Return the files of an importable module's package, unless that is an installed library."""
    top = source.split(".")[0]
    if Path(f"{top}.py").is_file() or Path(top).is_dir():
        raise AskfitError(f"Name a file of your own with its ending: {source.replace('.', '/')}.py")
    if not top.isidentifier() or not (spec := find_spec(top)):
        raise AskfitError(f"{source} is neither a .py file nor an installed module.")
    folders = spec.submodule_search_locations or []
    files = [path for folder in folders for path in Path(folder).rglob("*.py")]
    files += [Path(spec.origin)] if spec.origin and spec.has_location else []
    return sorted({str(path) for path in files if LIBRARY_FOLDERS.isdisjoint(path.parts)})


def _parse(path: Path) -> ast.Module:
    try:
        source = path.read_bytes()
        compile(source, path, "exec")  # This finds faults that parsing alone lets pass.
        return ast.parse(source)
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except SyntaxError as error:
        raise AskfitError(f"{path}, line {error.lineno}: {error.msg}.") from None


def _possible_imports(file: Path, folder: Path) -> Iterator[Path]:
    """Yield every file under `folder` that `file` might import. Most do not exist."""
    for node in ast.walk(_parse(file)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                path = file.parent.joinpath(*[".."] * (level - 1)) if level else folder
                for part in filter(None, f"{module}.{alias.name}".split(".")):
                    path = Path(os.path.normpath(path / part))
                    yield from (path / "__init__.py", path.with_suffix(".py"))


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
