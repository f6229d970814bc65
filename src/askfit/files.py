"""What all stored files share: they appear whole or not at all, and say what they are."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from askfit import __version__
from askfit.errors import AskfitError

HEADER_KEY = "askfit"
FORMAT_VERSIONS = {"checkpoint": 1, "dataset": 1, "resume state": 1, "table": 1}


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a file to write, which replaces `path` only once it is complete and on disk."""
    # A fixed name, so that what a killed job left is overwritten by its next attempt.
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise AskfitError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_file(path: Path, content: str | bytes) -> None:
    """Whole or not at all. Text is written as UTF-8."""
    with atomic(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def make_header(kind: str, settings: Mapping[str, Any], **fields: Any) -> dict[str, str]:
    """The metadata of a file of this format, made with these settings."""
    header = {
        "format": kind,
        "format_version": FORMAT_VERSIONS[kind],
        "askfit_version": __version__,
        "settings": settings,
        **fields,
    }
    return {HEADER_KEY: json.dumps(header, sort_keys=True)}


def read_header(path: Path, kind: str, text: str | bytes | None) -> dict[str, Any]:
    """The header's fields. Raises unless `path` is of this format, at a version that is read."""
    header = json.loads(text or "{}")
    if header.get("format") != kind:
        raise AskfitError(f"{path} is not an askfit {kind}.")
    if header.get("format_version") != FORMAT_VERSIONS[kind]:
        raise AskfitError(
            f"{path} has {kind} format version {header.get('format_version')}, written by askfit "
            f"{header.get('askfit_version')}. This askfit ({__version__}) reads version "
            f"{FORMAT_VERSIONS[kind]}."
        )
    return header
