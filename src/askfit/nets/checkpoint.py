"""Tensors in safetensors files that describe themselves."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from askfit.errors import AskfitError
from askfit.files import HEADER_KEY, atomic, make_header, read_header


def save_tensors(
    path: Path, kind: str, tensors: Mapping[str, Tensor], settings: Mapping[str, Any], **fields: Any
) -> None:
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = make_header(kind, settings, checksum=_checksum(stored), **fields)
    with atomic(path) as partial:
        try:
            save_file(stored, partial, header)
        except SafetensorError as error:
            raise AskfitError(f"Cannot write {path}: {error}") from None


def load_tensors(
    path: Path, kind: str, **expected: Any
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the header, which must hold the `expected` fields."""
    damaged = f"{path} is damaged. Delete it to have it made again."
    try:
        with safe_open(path, "pt") as file:
            header = read_header(path, kind, (file.metadata() or {}).get(HEADER_KEY))
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise AskfitError(f"{damaged} ({error})") from None
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error}") from None
    if header["checksum"] != _checksum(tensors):
        raise AskfitError(f"{damaged} (Its checksum is wrong.)")
    for field, value in expected.items():
        if header.get(field) != value:
            raise AskfitError(f"{path} has {field} {header.get(field)!r}, not {value!r}.")
    return tensors, header


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].flatten().numpy().data, checksum)
    return checksum
