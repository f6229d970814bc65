"""Identify trained weights by their checksum, and copy them into the package to be shipped."""

from collections.abc import Mapping
from pathlib import Path

from askfit.arrays import load_arrays
from askfit.errors import AskfitError
from askfit.files import write_file

MAX_BYTES = 10_000_000  # This limits all the shipped weights together.


def checksum_of(path: Path) -> str:
    """Return the CRC-32 of a checkpoint's tensors, as eight hexadecimal digits."""
    _, header = load_arrays(path, "checkpoint")
    return f"{header['checksum']:08x}"


def export_weights(files: Mapping[Path, Path]) -> None:
    """Copy checkpoints into the package. `files` maps each destination to its source.

    If the checkpoints together exceed `MAX_BYTES`, raise an error and copy none of them.
    """
    if (size := sum(source.stat().st_size for source in files.values())) > MAX_BYTES:
        raise AskfitError(
            f"The weights take {size / 1e6:.1f} MB, and the package may hold {MAX_BYTES / 1e6:g}. "
            "Shrink engine.proposer, engine.policy or engine.corpus."
        )
    for destination, source in files.items():
        write_file(destination, source.read_bytes())
