"""Opens a user's file, and names it in every refusal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from askfit.errors import AskfitError
from askfit.io.cells import kinds_of, plain, rough_number
from askfit.io.table import ReadOptions, Row, Table
from askfit.io.text import read_text
from askfit.io.workbook import read_workbook

MAX_MEGABYTES = 100


@contextmanager
def opened(path: Path, options: ReadOptions) -> Iterator[Table]:
    """Yield the file's rows, and turn the reader's clauses into sentences that name the file."""
    name = "Standard input" if str(path) == "-" else path
    try:
        yield _read_table(path, options)
    except UnicodeError:
        fault = f"{name} is not {options.encoding or 'UTF-8'} text"
        raise AskfitError(f"{fault}. Name its --encoding, such as cp1252.") from None
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except AskfitError as error:
        raise AskfitError(f"{name}: {error}.") from None


def _read_table(path: Path, options: ReadOptions) -> Table:
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        content = file.read(MAX_MEGABYTES * 10**6 + 1)  # A pipe has no size to ask for.
    if len(content) > MAX_MEGABYTES * 10**6:
        raise AskfitError(f"this is larger than {MAX_MEGABYTES} MB. Keep fewer rows or columns")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise AskfitError("this is an old .xls workbook, or has a password. Save it as xlsx or CSV")
    is_workbook = content.startswith(b"PK\x03\x04") or (content and path.suffix.lower() == ".xlsx")
    if options.sheet is not None and not is_workbook:
        raise AskfitError("this is text and not a workbook, so it has no sheets. Drop --sheet")
    table = read_workbook(content, options) if is_workbook else read_text(content, options)
    for lines in options.skip_rows:
        table.rows = [row for row in table.rows if row.line not in lines]
    if texts := {*map(plain, options.na)} - {"", "none"}:
        # The bare number -999 also stands for -999.0 and for -999 mV.
        codes = {*texts, *(rough_number(text) for text in texts if kinds_of([text]) == "n")}
        for place, (line, cells, _) in enumerate(table.rows):
            cells = ["#N/A" if {plain(c), rough_number(c)} & codes else c for c in cells]
            table.rows[place] = Row.of(line, cells)
    return table
