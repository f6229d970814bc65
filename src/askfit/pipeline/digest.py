"""Digest the code that a script runs, so that an edit reruns only the stages that it affects.

`code_digest` follows a script's imports statically, and hashes the syntax tree of every module of
askfit that it reaches. The digest becomes part of the job's recipe (see `receipts`).

Only comments, docstrings, formatting, the literal text of messages and askfit's version number are
left out. Everything else counts, since a needless rerun costs less than a stale result.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import askfit

PACKAGE = Path(askfit.__file__).resolve().parent
DIGEST_LENGTH = 16  # hexadecimal digits

# Files in these folders are never dependencies. A job that reads the shipped weights declares them
# as inputs, and the jobs that train those weights must not depend on them.
_IGNORED_FOLDERS = {"__pycache__", "template", "weights"}

# A call such as `log.info(...)` is recognised as a message by these names.
_LOGGERS = {"log", "logger", "logging", "warnings"}
_LOG_METHODS = {"debug", "info", "warning", "warn", "error", "exception", "critical"}

# For `was_edited`: the files behind each digest with their dates, and the files seen to be edited.
_files_by_digest: dict[str, dict[Path, int]] = {}
_edited_files: set[Path] = set()


class _Module(NamedTuple):
    source: str  # without anything that cannot change a result
    dependencies: list[Path]  # the modules that it imports, and the data files that it names


@cache
def code_digest(*scripts: Path) -> str:
    """Return a digest of the scripts and of all that they depend on, however indirectly.

    A module depends on what it imports from askfit or from the scripts' folders, on the
    `__init__.py` files on the way there, and on every data file whose name, or whose folder's name,
    appears in one of its strings.
    """
    files, pending = set(), list(scripts)
    while pending:
        if (path := pending.pop()) not in files:
            files.add(path)
            if path.suffix == ".py":
                pending += _parse_module(path).dependencies
    digest = _hash(*sorted(map(_initial_content, files)))
    _files_by_digest[digest] = {path: path.stat().st_mtime_ns for path in files}
    return digest


def design_digest(name: str) -> str:
    """Return a digest of one function that is marked `@design`, and of the code that it uses.

    `code_digest` leaves all such functions out, so that adding or editing one fixed design does
    not rerun the others.
    """
    return _hash(_parse_module(PACKAGE / "studies/common/data/designs.py", name).source)


def was_edited(recipe: Mapping[str, Any]) -> bool:
    """Return whether the code behind a recipe's digests has changed since this process took them.

    An edit that was seen once still counts after it is undone, since a job may have imported it.
    """
    dates: dict[Path, int] = {}
    for key, digest in recipe.items():
        if key.endswith("code"):
            dates |= _files_by_digest.get(digest, {})
    for path, date in dates.items():
        try:
            if path.stat().st_mtime_ns != date and _present_content(path) != _initial_content(path):
                _edited_files.add(path)
        except (OSError, SyntaxError):
            _edited_files.add(path)
    return not _edited_files.isdisjoint(dates)


def _hash(*texts: str) -> str:
    return hashlib.sha256("\0".join(filter(None, texts)).encode()).hexdigest()[:DIGEST_LENGTH]


@cache
def _initial_content(path: Path) -> str:
    """Return what `_present_content` was when this process first read the file."""
    return _parse_module(path).source if path.suffix == ".py" else _present_content(path)


def _present_content(path: Path) -> str:
    """Return a module's stripped source, or the SHA-256 of a data file, bypassing the caches."""
    if path.suffix == ".py":
        return _parse_module.__wrapped__(path).source
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _parse_module(path: Path, design: str | None = None) -> _Module:
    """Strip a module and find its dependencies. Of its designs, keep `design` and those in use."""
    tree = _Stripper().visit(ast.parse(path.read_bytes()))
    nodes = list(ast.walk(tree))
    imported = [file for node in nodes for file in _possible_imports(node, path) if file.is_file()]
    if any(map(_design_name, tree.body)):
        needed = {None, design}  # None stands for the statements that are not designs.
        while used := _names_used(n for n in tree.body if _design_name(n) in needed) - needed:
            needed |= used
        tree.body = [node for node in tree.body if _design_name(node) in needed]
    return _Module(ast.unparse(tree), imported + _named_data_files(nodes, path))


def _design_name(node: ast.stmt) -> str | None:
    """Return the function's name if the statement defines a design, and otherwise None."""
    if isinstance(node, ast.FunctionDef) and "design" in map(ast.unparse, node.decorator_list):
        return node.name
    return None


def _names_used(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _possible_imports(node: ast.AST, importer: Path) -> Iterator[Path]:
    """Yield every file that this node of the file `importer` might import. Most do not exist."""
    match node:
        case ast.Import(names):
            modules = [name.name for name in names]
        case ast.ImportFrom(module, names, level):
            if level and importer.is_relative_to(PACKAGE):
                package = importer.parents[level - 1].relative_to(PACKAGE.parent)
                module = ".".join(filter(None, [*package.parts, module]))
            modules = [f"{module}.{name.name}" for name in names]
        case ast.Attribute(ast.Name("askfit"), attribute):
            modules = [f"askfit.{attribute}"]
        case _:
            return
    for dotted in modules:
        # A public name such as `askfit.suggest` imports its module on first use.
        if api_module := askfit._HOMES.get(dotted.removeprefix("askfit.")):
            dotted = f"askfit.api.{api_module}"
        top, *rest = dotted.split(".")
        if top != PACKAGE.name and importer.is_relative_to(PACKAGE):
            continue
        # A script imports from its own folder, and from the one above, which all scripts share.
        for path in [PACKAGE.parent] if top == PACKAGE.name else importer.parents[:2]:
            for part in [top, *rest]:
                path /= part
                yield from (path / "__init__.py", path.with_suffix(".py"))


def _named_data_files(nodes: list[ast.AST], module: Path) -> list[Path]:
    """Return the data files that are named in the string literals among a module's nodes."""
    root = PACKAGE if module.is_relative_to(PACKAGE) else module.parent
    literals = (node.value for node in nodes if isinstance(node, ast.Constant))
    mentioned = {part for text in literals if isinstance(text, str) for part in text.split("/")}
    return [file for file, names in _data_files(root).items() if names & mentioned]


@cache
def _data_files(root: Path) -> dict[Path, set[str]]:
    """Map each file that is not Python to its name and those of its folders, packages aside."""
    names = {}
    for file in root.rglob("*"):
        inside = file.relative_to(root)
        if file.suffix != ".py" and _IGNORED_FOLDERS.isdisjoint(inside.parts) and file.is_file():
            folders = [f for f in inside.parents[:-1] if not (root / f / "__init__.py").exists()]
            names[file] = {file.name, *(folder.name for folder in folders)}
    return names


class _Stripper(ast.NodeTransformer):
    """This transformer removes what cannot change a result. Returning None removes a node."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        """Remove a docstring, or the text of a message that is logged or printed."""
        if isinstance(node.value, ast.Constant):
            return None
        if isinstance(node.value, ast.Call) and _is_message(node.value):
            node.value.args[:1] = map(_without_text, node.value.args[:1])
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        """Remove the text of an error message."""
        if isinstance(node.exc, ast.Call) and ast.unparse(node.exc.func).endswith("Error"):
            node.exc.args[:1] = map(_without_text, node.exc.args[:1])
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        """Remove the version number."""
        is_version = [ast.unparse(target) for target in node.targets] == ["__version__"]
        return None if is_version and isinstance(node.value, ast.Constant) else node


def _is_message(call: ast.Call) -> bool:
    """Return whether the call logs a message or prints to the terminal."""
    match call.func:
        case ast.Attribute(ast.Name(owner), method):
            return owner in _LOGGERS and method in _LOG_METHODS
        case ast.Name("print"):
            files = [ast.unparse(option.value) for option in call.keywords if option.arg == "file"]
            return files in ([], ["sys.stderr"])
    return False


def _without_text(argument: ast.expr) -> ast.expr:
    """Blank a string literal. An f-string keeps its expressions, which can have side effects."""
    match argument:
        case ast.Constant(str()):
            return ast.Constant("")
        case ast.JoinedStr(parts):
            computed = [part.value for part in parts if isinstance(part, ast.FormattedValue)]
            return ast.Tuple(computed) if computed else ast.Constant("")
    return argument
