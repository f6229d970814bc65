"""This module has helpers for text that users write or read.

They read a user's text file, list the names by which a user may call a column, and align a table
for the terminal. The module imports nothing heavy, so any layer can use it.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from askfit.errors import AskfitError, InputError


def read_utf8(path: Path, max_megabytes: int = 50) -> str:
    """Return the contents of a UTF-8 file, without any byte-order mark.

    Raises AskfitError if the file is too large, cannot be read or has another encoding.
    """
    try:
        if path.stat().st_size > max_megabytes * 1e6:
            raise AskfitError(f"{path} is larger than {max_megabytes} MB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise AskfitError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def aligned(rows: Sequence[Sequence[str]], numbers: bool = False) -> str:
    """Format rows of cells as a table with left-aligned columns.

    With `numbers`, every column but the first is right-aligned.
    """
    first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    pad = str.rjust if numbers else str.ljust
    padded = ([first.ljust(first_width), *map(pad, others, widths)] for first, *others in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in padded)


def input_aliases(names: Sequence[str], with_numbers: bool = True) -> dict[str, int]:
    """Map every name by which a user may refer to an input column to that column's index.

    If the second column is "flow rate (L/min)", it is also "flow rate", "flow_rate" and "x2". A
    single input is "x". A short name that two columns would share is left out, and a column's full
    name takes precedence over another column's alias. "x" and "x2" need `with_numbers`.
    """
    without_units = [re.sub(r"\s*[(\[].*", "", name) for name in names]
    identifiers = ["_".join(name.split()) for name in without_units]
    numbered = ["x"] if len(names) == 1 else [f"x{index + 1}" for index in range(len(names))]
    return {
        alias: index
        for aliases in (numbered if with_numbers else [], identifiers, without_units, list(names))
        for index, alias in enumerate(aliases)
        if alias and aliases.count(alias) == 1
    }


def find_input(option: str, name: str, names: Sequence[str]) -> int:
    """Return the index in `names` of the input that a user calls `name`.

    Any alias that a formula may use for the input will do. An exact match is tried first, and
    then one that ignores letter case.
    """
    for normalize in (str, str.casefold):
        indices = {normalize(alias): index for alias, index in input_aliases(names).items()}
        if normalize(name.strip()) in indices:
            return indices[normalize(name.strip())]
    raise InputError(f"{option} names {name!r}, but the inputs are {', '.join(names)}.")
