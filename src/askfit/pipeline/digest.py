"""A module's source without what cannot change a result, for the digest of a job's code.

Only comments, docstrings, formatting, the literal text of messages and askfit's version number are
left out. Everything else counts, since a needless rerun costs less than a stale result.

A digest of the code that a script runs, so that an edit reruns just the stages it touches.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import askfit

_LOGGERS = {"log", "logger", "logging", "warnings"}
_LOG_METHODS = {"debug", "info", "warning", "warn", "error", "exception", "critical"}


def bare_tree(source: bytes) -> ast.Module:
    """Return the module's syntax tree, without docstrings and the text of messages."""
    return _Stripper().visit(ast.parse(source))


def _takes_a_message(call: ast.Call) -> bool:
    match call.func:
        case ast.Attribute(ast.Name(owner), method):
            return owner in _LOGGERS and method in _LOG_METHODS
        case ast.Name("print"):
            files = [ast.unparse(option.value) for option in call.keywords if option.arg == "file"]
            return files in ([], ["sys.stderr"])
    return False


def _without_text(argument: ast.expr) -> ast.expr:
    """An f-string keeps the expressions in its braces, since those can have effects."""
    match argument:
        case ast.Constant(str()):
            return ast.Constant("")
        case ast.JoinedStr(parts):
            computed = [part.value for part in parts if isinstance(part, ast.FormattedValue)]
            return ast.Tuple(computed) if computed else ast.Constant("")
    return argument


class _Stripper(ast.NodeTransformer):
    """A visit that returns None removes its node."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        if isinstance(node.value, ast.Constant):
            return None
        if isinstance(node.value, ast.Call) and _takes_a_message(node.value):
            node.value.args[:1] = map(_without_text, node.value.args[:1])
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call) and ast.unparse(node.exc.func).endswith("Error"):
            node.exc.args[:1] = map(_without_text, node.exc.args[:1])
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        is_version = [ast.unparse(target) for target in node.targets] == ["__version__"]
        return None if is_version and isinstance(node.value, ast.Constant) else node


PACKAGE = Path(askfit.__file__).resolve().parent
# A job that reads the shipped weights has them as inputs. The jobs that train them must not.
_NOT_DATA = {"__pycache__", "template", "weights"}

_covered: dict[str, dict[Path, int]] = {}  # for each digest so far, its files with their dates
_edited: set[Path] = set()


class _Module(NamedTuple):
    source: str  # bare
    reaches: list[Path]  # the modules that it imports, and the data files that it names


@cache
def code_digest(*scripts: Path) -> str:
    """Covers the scripts, and all that they reach in askfit or beside them, however indirectly.

    A module reaches what it imports, the `__init__.py` files on the way there, and every other
    file whose name, or whose folder's name, it spells out in a string.
    """
    reached, waiting = set(), list(scripts)
    while waiting:
        if (path := waiting.pop()) not in reached:
            reached.add(path)
            waiting += _module(path).reaches if path.suffix == ".py" else []
    digest = _digest(*sorted(map(_content, reached)))
    _covered[digest] = {path: path.stat().st_mtime_ns for path in reached}
    return digest


def was_edited(recipe: Mapping[str, Any]) -> bool:
    """Whether the code behind a recipe's digests has changed since this process took them.

    An edit that was seen stays one when it is undone, since a worker may have imported it.
    """
    digests = [value for key, value in recipe.items() if key.endswith("code")]
    files = {path: date for digest in digests for path, date in _covered.get(digest, {}).items()}
    for path, date in files.items():
        try:
            if path.stat().st_mtime_ns != date and _content_now(path) != _content(path):
                _edited.add(path)
        except (OSError, SyntaxError):
            _edited.add(path)
    return not _edited.isdisjoint(files)


def design_digest(name: str) -> str:
    """Covers one of the fixed designs, all of which `code_digest` leaves out."""
    return _digest(_module(PACKAGE / "studies/common/data/designs.py", name).source)


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(filter(None, texts)).encode()).hexdigest()[:16]


@cache
def _content(path: Path) -> str:
    return _module(path).source if path.suffix == ".py" else _content_now(path)


def _content_now(path: Path) -> str:
    if path.suffix == ".py":
        return _module.__wrapped__(path).source
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _module(path: Path, design: str | None = None) -> _Module:
    tree = bare_tree(path.read_bytes())
    nodes = list(ast.walk(tree))
    imported = [file for node in nodes for file in _imported_files(node, path) if file.is_file()]
    # Each design has a digest of its own, so that adding one leaves the others' results alone.
    if any(map(_design_name, tree.body)):
        needed = {None, design}
        while more := _names_used(n for n in tree.body if _design_name(n) in needed) - needed:
            needed |= more
        tree.body = [node for node in tree.body if _design_name(node) in needed]
    return _Module(ast.unparse(tree), imported + _named_files(nodes, path))


def _imported_files(node: ast.AST, importer: Path) -> Iterator[Path]:
    """Every file that the node might import. Most do not exist."""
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
        if home := askfit._HOMES.get(dotted.removeprefix("askfit.")):  # loaded on first use
            dotted = f"askfit.api.{home}"
        top, *rest = dotted.split(".")
        if top != PACKAGE.name and importer.is_relative_to(PACKAGE):
            continue
        # A script imports from its study's folder, and from the one that holds all the studies'.
        for place in [PACKAGE.parent] if top == PACKAGE.name else importer.parents[:2]:
            for part in [top, *rest]:
                place /= part
                yield from (place / "__init__.py", place.with_suffix(".py"))


def _named_files(nodes: list[ast.AST], module: Path) -> list[Path]:
    root = PACKAGE if module.is_relative_to(PACKAGE) else module.parent
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    named = {part for text in texts if isinstance(text, str) for part in text.split("/")}
    return [file for file, names in _data_files(root).items() if names & named]


@cache
def _data_files(root: Path) -> dict[Path, set[str]]:
    """Each file that is not Python, with its name and those of the data folders that hold it."""
    found = {}
    for file in root.rglob("*"):
        inside = file.relative_to(root)
        if file.suffix != ".py" and not _NOT_DATA & set(inside.parts) and file.is_file():
            folders = [f for f in inside.parents[:-1] if not (root / f / "__init__.py").exists()]
            found[file] = {file.name, *(folder.name for folder in folders)}
    return found


def _design_name(node: ast.stmt) -> str | None:
    if isinstance(node, ast.FunctionDef) and "design" in map(ast.unparse, node.decorator_list):
        return node.name
    return None


def _names_used(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}
