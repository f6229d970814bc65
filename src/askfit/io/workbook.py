"""Reads the cells of an xlsx workbook."""

import io
import re
import warnings
import zipfile
from datetime import timedelta

from askfit.errors import AskfitError
from askfit.io.grid import EITHER_MARK, Grid, Row, check_row_count, is_value

MAX_UNPACKED_MEGABYTES = 400
_TWO_NUMBERS = re.compile(rb'(?:<c(?![^>]* t="[^n])[^>]*><v>[^<]+</v></c>){2}')


def read_workbook(content: bytes, sheet: str | None = None) -> Grid:
    """The cells of the sheet with this name or number, or else of the one that holds a table."""
    try:
        _check_size(content)
        sheets = _read_sheets(content)
    except AskfitError:
        raise
    except Exception:  # A damaged file raises anything from zlib.error to KeyError.
        raise AskfitError("this is damaged, or not an xlsx workbook. Save it again") from None
    if sheet is not None:
        return Grid(sheets[_named(list(sheets), sheet)], "")
    sheets = {name: rows for name, rows in sheets.items() if rows}
    if len(sheets) <= 1:
        return Grid(next(iter(sheets.values()), []), "")
    tables = [
        name
        for name, rows in sheets.items()
        if any(sum(map(is_value, row.cells)) >= 2 for row in rows)
    ]
    if len(tables) != 1:
        names = ", ".join(map(repr, tables or sheets))
        raise AskfitError(f"several sheets are filled ({names}). Choose one with --sheet")
    note = f"Read the sheet {tables[0]!r}, the only one with rows of numbers."
    return Grid(sheets[tables[0]], "", (note,))


def _named(names: list[str], asked: str) -> str:
    found = (
        [name for name in names if name == asked]
        or [name for name in names if name.strip().casefold() == asked.strip().casefold()]
        or [name for number, name in enumerate(names, start=1) if str(number) == asked.strip()]
    )
    if not found:
        raise AskfitError(f"no sheet is named {asked!r}. They are {', '.join(map(repr, names))}")
    return found[0]


def _check_size(content: bytes) -> None:
    """Counts rows in the raw XML, as openpyxl needs half a minute to get through a million."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 1e6:
            raise AskfitError(f"it unpacks to over {MAX_UNPACKED_MEGABYTES} MB. Save less of it")
        for name in archive.namelist():
            if "worksheets/" in name and (first := _TWO_NUMBERS.search(xml := archive.read(name))):
                ends = (b"</v></c></row>", b"</is></c></row>")
                check_row_count(sum(xml.count(end, first.start()) for end in ends))


def _read_sheets(content: bytes) -> dict[str, list[Row]]:
    import openpyxl  # Slow to import.

    sheets: dict[str, list[Row]] = {}
    with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for sheet in book.worksheets:
            # Some programs record a wrong size, which would cut the table short.
            sheet.reset_dimensions()
            sheets[sheet.title] = []
            for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
                if any(cells := tuple(map(_as_text, values))):
                    sheets[sheet.title].append(Row(line, cells))
    return sheets


def _as_text(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    text = "" if value is None else " ".join(str(value).split())
    # The exponent keeps a stored 1.234 from being read as thousands.
    return text + "e0" if isinstance(value, float) and EITHER_MARK.fullmatch(text) else text
