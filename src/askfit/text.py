"""Text for people: reading their files, and lining up columns."""

from collections.abc import Sequence
from pathlib import Path

from askfit.errors import AskfitError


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
