"""The names by which a user may call an input's column.

Text for people: reading their files, and lining up columns.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from askfit.errors import AskfitError


def input_aliases(names: Sequence[str]) -> dict[str, int]:
    """Each one's place. "flow rate (L/min)" is also "flow rate", "flow_rate", and x or x2."""
    bare = [re.sub(r"\s*[(\[].*", "", name) for name in names]
    numbered = ["x"] if len(names) == 1 else [f"x{place + 1}" for place in range(len(names))]
    spellings = [numbered, ["_".join(name.split()) for name in bare], bare, list(names)]
    return {
        alias: place
        for aliases in spellings
        for place, alias in enumerate(aliases)
        if alias and aliases.count(alias) == 1
    }


def aligned(rows: Sequence[Sequence[str]], numbers: bool = False) -> str:
    """Columns set to the left, or with `numbers` all but the first set to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    pad = str.rjust if numbers else str.ljust
    lines = ("  ".join([name.ljust(first), *map(pad, cells, widths)]) for name, *cells in rows)
    return "\n".join(line.rstrip() for line in lines)


def read_utf8(path: Path, most_megabytes: int = 50) -> str:
    """A user's text file, or an AskfitError that says what is wrong with it."""
    try:
        if path.stat().st_size > most_megabytes * 1e6:
            raise AskfitError(f"{path} is larger than {most_megabytes} MB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise AskfitError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
