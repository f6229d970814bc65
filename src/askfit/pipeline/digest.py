"""A digest of the code that a script runs, so that an edit reruns just the stages it touches."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


@cache
def code_digest(script: Path) -> str:
    """Covers the script and all that it imports from askfit or from beside it, however indirectly.

    Comments, docstrings and formatting do not count.
    """
    reached, waiting = set(), [script]
    while waiting:
        if (path := waiting.pop()) not in reached:
            reached.add(path)
            waiting += _imported_files(path)
    sources = sorted(_bare_source(path) for path in reached)
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()[:16]


def design_digest(name: str) -> str:
    """Covers one of the fixed designs, all of which `code_digest` leaves out."""
    source = _bare_source(PACKAGE / "data/designs.py", name)
    return hashlib.sha256(source.encode()).hexdigest()[:16]


@cache
def _imported_files(path: Path) -> list[Path]:
    files = []
    for module in _imported_names(ast.parse(path.read_bytes())):
        top, *rest = module.split(".")
        if top != PACKAGE.name:
            files += [] if path.is_relative_to(PACKAGE) else [path.with_name(f"{top}.py")]
        # Settings reach a job as values, and a package's `__init__` holds no logic.
        elif rest and rest[0] != "settings":
            files.append(PACKAGE.joinpath(*rest).with_suffix(".py"))
    return [file for file in files if file.is_file()]


def _imported_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def _bare_source(path: Path, design: str | None = None) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    # Each design has a digest of its own, so that adding one leaves the others' results alone.
    needed = {None, design}
    while more := _names_used(node for node in tree.body if _design_name(node) in needed) - needed:
        needed |= more
    tree.body = [node for node in tree.body if _design_name(node) in needed]
    return ast.unparse(tree)


def _names_used(nodes: Iterable[ast.stmt]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _design_name(node: ast.stmt) -> str | None:
    if isinstance(node, ast.FunctionDef) and "design" in map(ast.unparse, node.decorator_list):
        return node.name
    return None
