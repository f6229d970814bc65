"""This module reads one sheet of an xlsx workbook into a `Table`.

Every cell is turned into text, so that the rest of the package treats a workbook as it does a CSV
file. A formula gives the value that was saved with it.
"""

import io
import warnings
import zipfile
from datetime import timedelta

from askfit.errors import AskfitError
from askfit.io.cells import AMBIGUOUS_NUMBER, count_values
from askfit.io.columns import find_by_name
from askfit.io.table import ReadOptions, Row, Table, check_row_count
from askfit.io.text import HEADING_LINES
from askfit.io.times import format_clock

MAX_UNPACKED_MEGABYTES = 400  # A workbook is a ZIP archive, and a small one may unpack to a lot.


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    """Read the sheet that the options name or number, or else the one that holds a table."""
    try:
        sheets = _read_sheets(content)
    except AskfitError:
        raise
    except Exception:  # A damaged file raises anything from zlib.error to KeyError.
        raise AskfitError("this is damaged, or not an xlsx workbook. Save it again") from None
    if options.sheet is not None:
        index = find_by_name(dict(enumerate(sheets)), options.sheet, "sheet", "--sheet")
        return Table(list(sheets.values())[index], separator="", options=options)
    filled = [name for name, rows in sheets.items() if any(row.kinds for row in rows)]
    tables = [name for name in filled if any(count_values(row.kinds) > 1 for row in sheets[name])]
    tables = tables or filled
    if len(tables) > 1:
        names = ", ".join(map(repr, tables))
        raise AskfitError(f"several sheets are filled ({names}). Choose one with --sheet")
    table = Table(sheets[tables[0]] if tables else [], separator="", options=options)
    if len(filled) > 1:
        table.notes.append(f"Read the sheet {tables[0]!r}, the only one with rows of numbers.")
    return table


def _read_sheets(content: bytes) -> dict[str, list[Row]]:
    """Return the rows of each sheet, by its name. A workbook that is too large is refused."""
    import openpyxl  # It is slow to import.

    # Rows are counted in the raw XML first, as openpyxl needs half a minute for a million.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 1e6:
            raise AskfitError(f"it unpacks to over {MAX_UNPACKED_MEGABYTES} MB. Save less of it")
        for part in archive.infolist():
            check_row_count(archive.read(part).count(b"</c></row>") - HEADING_LINES)
    sheets = {}
    with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs record a size that cuts the table short.
            rows = enumerate(sheet.iter_rows(values_only=True), start=1)
            sheets[sheet.title] = [Row.of(line, [*map(_as_text, values)]) for line, values in rows]
    return sheets


def _as_text(value: object) -> str:
    """Write a cell's value as text. A duration becomes HH:MM:SS, and an empty cell ""."""
    value = format_clock(value.total_seconds()) if isinstance(value, timedelta) else value
    text = "" if value is None else " ".join(str(value).split())
    # The exponent keeps a stored 1.234 from being read as thousands.
    return text + "e0" if isinstance(value, float) and AMBIGUOUS_NUMBER.fullmatch(text) else text
