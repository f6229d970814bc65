"""Reads the cells of an xlsx workbook."""

import io
import warnings
import zipfile
from datetime import timedelta

from askfit.errors import AskfitError
from askfit.io.cells import AMBIGUOUS_NUMBER, count_values
from askfit.io.columns import find_named
from askfit.io.table import ReadOptions, Row, Table, check_row_count
from askfit.io.text import HEADING_LINES
from askfit.io.times import as_clock

MAX_UNPACKED_MEGABYTES = 400


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    """Read the sheet that the options name or number, or else the one that holds a table."""
    try:
        sheets = _read_sheets(content)
    except AskfitError:
        raise
    except Exception:  # A damaged file raises anything from zlib.error to KeyError.
        raise AskfitError("this is damaged, or not an xlsx workbook. Save it again") from None
    if options.sheet is not None:
        place = find_named(dict(enumerate(sheets)), options.sheet, "sheet", "--sheet")
        return Table([*sheets.values()][place], "", options)
    filled = [name for name, rows in sheets.items() if any(row.kinds for row in rows)]
    tables = [name for name in filled if any(count_values(row.kinds) > 1 for row in sheets[name])]
    if len(tables := tables or filled) > 1:
        names = ", ".join(map(repr, tables))
        raise AskfitError(f"several sheets are filled ({names}). Choose one with --sheet")
    notes = [f"Read the sheet {name!r}, the only one with rows of numbers." for name in tables]
    return Table(sheets[tables[0]] if tables else [], "", options, notes if filled[1:] else [])


def _read_sheets(content: bytes) -> dict[str, list[Row]]:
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
    value = as_clock(value.total_seconds()) if isinstance(value, timedelta) else value
    text = "" if value is None else " ".join(str(value).split())
    # The exponent keeps a stored 1.234 from being read as thousands.
    return text + "e0" if isinstance(value, float) and AMBIGUOUS_NUMBER.fullmatch(text) else text
