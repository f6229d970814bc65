"""This module splits a text file, or one sheet of an xlsx workbook, into a `Table` of text cells.

For a text file, each possible separator is tried on a sample of the lines, and the one that gives
the cleanest table of numbers wins. The separator " " stands for any whitespace, and has its own
rules for names and dates that contain a space.

A workbook's cells are turned into text, so that the rest of the package treats it as it does a CSV
file. A formula gives the value that was saved with it.
"""

import csv
import io
import re
import warnings
import zipfile
from datetime import timedelta
from itertools import islice
from statistics import mode

from webencodings import decode

from askfit.errors import AskfitError
from askfit.io.cells import AMBIGUOUS_NUMBER, COMMENT, UNIT, count_values, kinds_of
from askfit.io.columns import find_by_name
from askfit.io.conversion import format_clock
from askfit.io.table import MAX_ROWS, ReadOptions, Row, Table, check_row_count, sample_of

SEPARATORS = "\t;|, "  # The earlier one wins a tie.
HEADING_LINES = 1000  # This many lines are allowed for the text above a table.
MAX_LINE_LENGTH = 1_000_000
# Between spaces, a name is quoted, or is a word with its comment mark and unit, as in `# T (K)`.
_WORD = re.compile(r'"[^"]*"|(?:^[#%/]+\s*)?[^\s(\[]\S*(?: (?:\(.*?\)|\[.*?\]|%(?!\S)))?|\S+')
# In a line of data, a date and the time after it are one cell, and so is 2:05 PM.
_DATE_AND_TIME = re.compile(r"(?:\d+[-/.]\w+[-/.]\d+ )?\d+:\S+(?: [AP]M\b)?|\S+")


MAX_UNPACKED_MEGABYTES = 400  # A workbook is a ZIP archive, and a small one may unpack to a lot.


def read_text(content: bytes, options: ReadOptions) -> Table:
    """Decode a text file, and split each of its lines into cells."""
    lines = _read_lines(content, options.encoding)
    # Excel lets the first line declare the separator, as in `sep=;`.
    if declared := re.fullmatch(r'(?i)"?sep=(.)"?[\t;, ]*', lines[0]):
        lines[0] = ""
    for skipped in options.skip_rows:
        lines = ["" if number in skipped else line for number, line in enumerate(lines, start=1)]
    try:
        separator = options.sep or (declared[1] if declared else _detect_separator(lines, options))
        rows = _spaced_rows(lines) if separator == " " else _csv_rows(lines, separator)
    except csv.Error:
        raise AskfitError("a cell is far too long. Look for a quote that is not closed") from None
    quoted = {n for n, line in enumerate(lines[:HEADING_LINES], start=1) if line[:1] == '"'}
    return Table(rows, separator, options, quoted_lines=quoted)


def _read_lines(content: bytes, encoding: str | None) -> list[str]:
    """Decode the file into lines. By default it is UTF-8, or what its byte-order mark says."""
    text = content.decode(encoding) if encoding else decode(content, "utf-8", "strict")[0]
    text = text.removeprefix("\N{BYTE ORDER MARK}")
    if re.search(r"[\0-\x08]", text):
        raise AskfitError("this has control characters. If it is text, try --encoding utf-16-le")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # A file that is too long is refused before it is split, which takes much time and memory.
    filled = sum(1 for _ in islice(re.finditer(r"\w.*", text), 2 * MAX_ROWS))
    check_row_count(max(filled, text.count("\n") // 3) - HEADING_LINES)
    if re.search(r"##XYDATA *= *\(X\+\+", text):
        raise AskfitError("this is JCAMP-DX with several y on a line. Export it as XYPOINTS or CSV")
    if max(map(len, lines := text.split("\n"))) > MAX_LINE_LENGTH:
        raise AskfitError(f"a line has over {MAX_LINE_LENGTH:,} characters, so this is not a table")
    return lines


def _split(line: str, separator: str) -> list[str]:
    """Split one line into cells. Between spaces, a trailing `# remark` is dropped."""
    if separator != " ":
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    line = re.sub(r"\s#\s.*", "", line) if "#" in line and not COMMENT.match(line) else line
    if line.lstrip()[:1] in "0123456789-" and '"' not in line:
        return _DATE_AND_TIME.findall(line) if ":" in line else line.split()
    return [word.strip('"') for word in _WORD.findall(line.strip())]


def _detect_separator(lines: list[str], options: ReadOptions) -> str:
    """Return the separator that gives the cleanest table. A tie of comma and space is refused."""
    filled = [line for line in lines if line.strip(' \t;|,"')]
    uncommented = [line for line in filled if not COMMENT.match(line) or line[1:2].isalnum()]
    # If there are no rows yet, a commented header is all that shows the separator.
    sample = sample_of(uncommented) or filled[-1:]
    comma_is_decimal = options.decimal == "," and not any('"' in line for line in sample)
    numeric_rows, scores = {}, {}
    for separator in SEPARATORS.replace(",", "") if comma_is_decimal else SEPARATORS:
        rows = [_split(line, separator) for line in sample]
        kinds = [kinds_of(row).replace("-", "") for row in rows]  # Missing values do not count.
        numeric_rows[separator] = sum(count_values(kind) >= 2 for kind in kinds)
        clean_rows = sum(2 <= len(kind) == count_values(kind) for kind in kinds)
        splits = numeric_rows[separator] > 0 or 2 * sum(len(row) >= 2 for row in rows) > len(rows)
        is_rectangular = splits and len(set(map(len, rows))) == 1
        scores[separator] = clean_rows, is_rectangular, splits  # They are compared in this order.
    most = max(numeric_rows.values())
    best = max((s for s in scores if 2 * numeric_rows[s] >= most), key=scores.__getitem__)
    clean_rows, _, _ = scores[best]
    if best == "," and scores[","] == scores[" "] and clean_rows:
        problem = f"either commas or spaces could separate the columns of {sample[0][:50]!r}"
        raise AskfitError(f"{problem}. Choose with --sep comma or --sep space")
    return best


def _spaced_rows(lines: list[str]) -> list[Row]:
    """Split the lines at whitespace, and then repair the rows that got too many cells."""
    rows = [Row.of(number, _split(line, " ")) for number, line in enumerate(lines, start=1)]
    width = mode([len(row.cells) for row in sample_of(rows) if count_values(row.kinds) > 1] or [0])
    header_widths = {len(row.cells) for row in rows[:HEADING_LINES] if set(row.kinds) == {"w"}}
    for index, (row, line) in enumerate(zip(rows, lines, strict=True)):
        if len(row.cells) > width and len(cells := re.split(r"\s\s+|\t", line.strip())) == width:
            rows[index] = Row.of(row.line, cells)  # Names in aligned columns may hold one space.
        elif "nw" in row.kinds and width not in header_widths:
            # A word follows a number, and no header has room for it. So it may be a unit.
            cells = _split(re.sub(rf"(?<=\d) ({UNIT.pattern})(?!\S)", r"\1", line), " ")
            rows[index] = Row.of(row.line, cells) if len(cells) in header_widths else row
    return rows


def _csv_rows(lines: list[str], separator: str) -> list[Row]:
    """Split the lines by the rules of CSV. A row that spans lines has the number of its first."""
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, first = [], 1
    for cells in reader:
        # A quoted cell may span lines, but one that holds a row of numbers has swallowed it.
        for part in "\n".join(cells).split("\n") if reader.line_num > first else []:
            if kinds_of(part.split(separator)).count("n") >= 2:
                raise AskfitError(f"line {first} opens a quote and does not close it. Remove it")
        rows.append(Row.of(first, cells))
        first = reader.line_num + 1
    return rows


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
