"""Atomic writes, and the versioned header that askfit's stored files share.

A file appears under its final name only once it is complete, so a killed job or a full disk never
leaves half a result. Checkpoints, datasets, resume states and tables also record their format, its
version and the settings that produced them, as JSON in the file's metadata.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from askfit import __version__
from askfit.errors import AskfitError

HEADER_KEY = "askfit"  # The header is stored under this key of a file's metadata.
# For each kind of file, this is the one version that is written and read.
FORMAT_VERSIONS = {"checkpoint": 1, "dataset": 1, "resume state": 1, "table": 1}


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and move it to `path` once it is complete and on disk.

    If the block raises, `path` is left as it was. An OSError is reported as an AskfitError.
    """
    # The name is fixed, so that the next attempt overwrites what a killed job left behind.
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
    """Write `content` to `path` atomically. Text is encoded as UTF-8."""
    with atomic(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def make_header(kind: str, settings: Mapping[str, Any], **fields: Any) -> dict[str, str]:
    """Return the metadata to store in a file of this `kind` that was made with these `settings`."""
    header = {
        "format": kind,
        "format_version": FORMAT_VERSIONS[kind],
        "askfit_version": __version__,
        "settings": settings,
        **fields,
    }
    return {HEADER_KEY: json.dumps(header, sort_keys=True)}


def read_header(path: Path, kind: str, text: str | bytes | None) -> dict[str, Any]:
    """Parse the header `text` that was stored in `path`, and return its fields.

    Raises AskfitError unless the file is of this `kind` and has the supported format version.
    """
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
