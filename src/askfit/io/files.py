"""Opens a user's file, and names it in every refusal."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from askfit.errors import AskfitError
from askfit.io.cells import plain, rough_number
from askfit.io.table import ReadOptions, Row, Table
from askfit.io.text import read_text
from askfit.io.workbook import read_workbook

MAX_MEGABYTES = 100


@contextmanager
def opened(path: Path, options: ReadOptions, names: Sequence[str]) -> Iterator[Table]:
    """Yield the file's rows, and turn the reader's clauses into sentences that name the file."""
    try:
        yield _read_table(path, options, names)
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except AskfitError as error:
        raise AskfitError(f"{'Standard input' if str(path) == '-' else path}: {error}.") from None


def _read_table(path: Path, options: ReadOptions, names: Sequence[str]) -> Table:
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        content = file.read(MAX_MEGABYTES * 10**6 + 1)  # A pipe has no size to ask for.
    if len(content) > MAX_MEGABYTES * 10**6:
        raise AskfitError(f"this is larger than {MAX_MEGABYTES} MB. Keep fewer rows or columns")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise AskfitError("this is an old .xls workbook, or has a password. Save it as xlsx or CSV")
    is_workbook = content.startswith(b"PK\x03\x04") or (content and path.suffix.lower() == ".xlsx")
    if options.sheet is not None and not is_workbook:
        raise AskfitError("this is text and not a workbook, so it has no sheets. Drop --sheet")
    table = read_workbook(content, options) if is_workbook else read_text(content, options, names)
    for lines in options.skip_rows:
        table.rows = [row for row in table.rows if row.line not in lines]
    if codes := {*map(_as_code, options.na)} - {"", "none"}:
        for place, (line, cells, _) in enumerate(table.rows):
            table.rows[place] = Row.of(line, ["#N/A" if _as_code(c) in codes else c for c in cells])
    return table


def _as_code(cell: str) -> float | str:
    return plain(cell) if math.isnan(number := rough_number(cell)) else number
