"""Arrays in safetensors files that describe themselves."""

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
    """Write named arrays with a checksum. `kind` is the format; the rest goes in the header."""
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
    """The arrays and the header, which must hold the `expected` fields."""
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
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].ravel().data, total)
    return total
