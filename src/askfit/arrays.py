"""Save and load named NumPy arrays as safetensors files.

Every file carries the header that `askfit.files` defines, and a checksum of its arrays, so a
damaged file or one of the wrong kind is refused with a clear message. Checkpoints and resume states
are stored this way. This module does not import torch; `askfit.nets.checkpoint` adds that.
"""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from askfit.errors import AskfitError
from askfit.files import HEADER_KEY, atomic, make_header, read_header


def save_arrays(
    path: Path,
    kind: str,
    arrays: Mapping[str, np.ndarray],
    settings: Mapping[str, Any],
    **fields: Any,
) -> None:
    """Write the arrays to `path` atomically, with a checksum.

    `kind` names the file format, and is a key of `FORMAT_VERSIONS`. `settings` and any further
    `fields` are stored in the header, so they must be serialisable as JSON.
    """
    stored = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = make_header(kind, settings, checksum=_checksum(stored), **fields)
    with atomic(path) as partial:
        try:
            save_file(stored, partial, header)
        except SafetensorError as error:
            raise AskfitError(f"Cannot write {path}: {error}") from None


def load_arrays(
    path: Path, kind: str, **expected: Any
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return the arrays and the header of a file that `save_arrays` wrote.

    Raises AskfitError if the file is unreadable, damaged or of another `kind`, or if a field of its
    header differs from the value given in `expected`.
    """
    damaged = f"{path} is damaged, or is not an askfit {kind}. If the pipeline made it, delete it."
    try:
        with safe_open(path, "np") as file:
            header = read_header(path, kind, (file.metadata() or {}).get(HEADER_KEY))
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise AskfitError(f"{damaged} ({error})") from None
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error}") from None
    if header["checksum"] != _checksum(arrays):
        raise AskfitError(f"{damaged} (Its checksum is wrong.)")
    for field, value in expected.items():
        if header.get(field) != value:
            raise AskfitError(f"{path} has {field} {header.get(field)!r}, not {value!r}.")
    return arrays, header


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    """Return the CRC-32 of the arrays' bytes, taken in the order of their names."""
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].ravel().data, checksum)
    return checksum
