"""Numba's cache must be discarded when any file that went into the compiled code changes.

Numba itself watches only the file of the cached function. These tests read the source to find the
other files that each entry function depends on, so they compile nothing.
"""

import ast
from functools import cache
from pathlib import Path

import pytest

from askfit import compiling

PACKAGE = Path(compiling.__file__).parent


def file_of(module):
    """Return the file of an askfit module, or None if there is no such module."""
    package, *parts = module.split(".")
    path = PACKAGE.joinpath(*parts).with_suffix(".py")
    return path if package == "askfit" and path.is_file() else None


@cache
def statements(path):
    return ast.parse(path.read_bytes()).body


@cache
def imported_names(path):
    """Map each name imported from askfit to (file, name), or to (file, None) for a module."""
    names = {}
    for statement in statements(path):
        if isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                if module := file_of(f"{statement.module}.{alias.name}"):
                    names[alias.asname or alias.name] = module, None
                elif module := file_of(statement.module):
                    names[alias.asname or alias.name] = module, alias.name
    return names


def code_of(path, name):
    """Yield the syntax that defines a top-level function or constant, without annotations."""
    for statement in statements(path):
        if isinstance(statement, ast.FunctionDef) and statement.name == name:
            yield from statement.body
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            stored = (n for n in ast.walk(statement) if isinstance(n, ast.Name))
            if any(n.id == name and isinstance(n.ctx, ast.Store) for n in stored):
                yield statement.value


def references(path, name):
    """Yield (file, name) for every function, class or constant that a definition refers to."""
    imported = imported_names(path)
    if name in imported:
        yield imported[name]
    for code in code_of(path, name):
        for node in ast.walk(code):
            match node:
                case ast.Attribute(ast.Name(owner), attribute) if owner in imported:
                    yield imported[owner][0], attribute
                case ast.Name(other):
                    yield path, other


def dependencies(path, name):
    """Return the files that a function reaches, directly or through other definitions."""
    seen, pending = set(), [(path, name)]
    while pending:
        if (definition := pending.pop()) not in seen:
            seen.add(definition)
            pending += references(*definition)
    return {file for file, _ in seen}


def unwatched(path, name):
    return dependencies(path, name) - {path, *compiling.watched_sources(path.parent)}


ENTRY_FUNCTIONS = [
    (path, statement.name)
    for path in sorted(PACKAGE.rglob("*.py"))
    for statement in statements(path)
    if isinstance(statement, ast.FunctionDef)
    and any("entry" in ast.unparse(decorator) for decorator in statement.decorator_list)
]


def test_every_file_that_an_entry_function_depends_on_is_watched():
    missing = {(path, name): unwatched(path, name) for path, name in ENTRY_FUNCTIONS}
    assert len(missing) >= 10
    assert not {function: files for function, files in missing.items() if files}


@pytest.mark.parametrize("file", ["expr/kernel.py", "expr/elementary.py", "expr/operators.py"])
def test_the_check_notices_a_file_that_is_not_watched(monkeypatch, file):
    others = [pattern for pattern in compiling._SHARED_SOURCES if pattern != file]
    monkeypatch.setattr(compiling, "_SHARED_SOURCES", others)
    assert any(PACKAGE / file in unwatched(path, name) for path, name in ENTRY_FUNCTIONS)


def test_every_watched_pattern_matches_a_file():
    assert all(list(PACKAGE.glob(pattern)) for pattern in compiling._SHARED_SOURCES)


def test_an_edit_in_a_compiled_folder_changes_the_digest(tmp_path):
    digest = compiling._source_digest.__wrapped__  # The cache would hide the edit.
    folder = tmp_path / "compiled"
    folder.mkdir()
    (folder / "callee.py").write_text("LIMIT = 1\n")
    before = digest(folder)
    (folder / "callee.py").write_text("LIMIT = 2\n")
    assert digest(folder) != before
