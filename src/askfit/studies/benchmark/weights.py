"""Naming trained weights, and writing them into the package."""

from collections.abc import Mapping
from pathlib import Path

from askfit.arrays import load_arrays
from askfit.errors import AskfitError
from askfit.files import write_file

MAX_BYTES = 10_000_000


def checksum_of(path: Path) -> str:
    """The CRC-32 of a checkpoint's tensors, in hexadecimal."""
    return f"{load_arrays(path, 'checkpoint')[1]['checksum']:08x}"


def export_weights(files: Mapping[Path, Path]) -> None:
    """`files` maps each place in the package to its checkpoint. Too large a set writes nothing."""
    if (size := sum(source.stat().st_size for source in files.values())) > MAX_BYTES:
        raise AskfitError(
            f"The weights take {size / 1e6:.1f} MB, and the package may hold {MAX_BYTES / 1e6:g}. "
            "Shrink engine.proposer, engine.policy or engine.corpus."
        )
    for destination, source in files.items():
        write_file(destination, source.read_bytes())
