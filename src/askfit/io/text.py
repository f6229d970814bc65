"""Splits a text file into cells, with the separator that makes a table of it."""

import csv
import re
from itertools import islice
from statistics import mode

from webencodings import decode

from askfit.errors import AskfitError
from askfit.io.cells import COMMENT, UNIT, count_values, kinds_of
from askfit.io.table import MAX_ROWS, ReadOptions, Row, Table, check_row_count, sample_of

SEPARATORS = "\t;|, "  # The earlier one wins a tie.
HEADING_LINES, MAX_LINE_LENGTH = 1000, 1_000_000
# Between spaces, a name is quoted, or is a word with its comment mark and unit, as in `# T (K)`.
_WORD = re.compile(r'"[^"]*"|(?:^[#%/]+\s*)?[^\s(\[]\S*(?: (?:\(.*?\)|\[.*?\]|%(?!\S)))?|\S+')
_DATE_AND_TIME = re.compile(r"(?:\d+[-/.]\w+[-/.]\d+ )?\d+:\S+(?: [AP]M\b)?|\S+")


def read_text(content: bytes, options: ReadOptions) -> Table:
    """Decode a text file, and split each of its lines into cells."""
    lines = _read_lines(content, options.encoding)
    if declared := re.fullmatch(r'(?i)"?sep=(.)"?[\t;, ]*', lines[0]):
        lines[0] = ""
    for skipped in options.skip_rows:
        lines = ["" if number in skipped else line for number, line in enumerate(lines, start=1)]
    try:
        separator = options.sep or (declared[1] if declared else _separator(lines, options))
        rows = _spaced_rows(lines) if separator == " " else _csv_rows(lines, separator)
    except csv.Error:
        raise AskfitError("a cell is far too long. Look for a quote that is not closed") from None
    quoted = {n for n, line in enumerate(lines[:HEADING_LINES], start=1) if line[:1] == '"'}
    return Table(rows, separator, options, quoted=quoted)


def _read_lines(content: bytes, encoding: str | None) -> list[str]:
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
        raise AskfitError(f"a line has over {MAX_LINE_LENGTH:,} characters, so this is no table")
    return lines


def _split(line: str, separator: str) -> list[str]:
    if separator != " ":
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    line = re.sub(r"\s#\s.*", "", line) if "#" in line and not COMMENT.match(line) else line
    if line.lstrip()[:1] in "0123456789-" and '"' not in line:
        return _DATE_AND_TIME.findall(line) if ":" in line else line.split()
    return [word.strip('"') for word in _WORD.findall(line.strip())]


def _separator(lines: list[str], options: ReadOptions) -> str:
    filled = [line for line in lines if line.strip(' \t;|,"')]
    # If there are no rows yet, a commented header is all that shows the separator.
    bare = [line for line in filled if not COMMENT.match(line) or line[1:2].isalnum()]
    sample, numeric, merits = sample_of(bare) or filled[-1:], {}, {}
    is_decimal = options.decimal == "," and not any('"' in line for line in sample)
    for separator in SEPARATORS.replace(",", "" if is_decimal else ","):
        rows = [_split(line, separator) for line in sample]
        kinds = [kinds_of(row).replace("-", "") for row in rows]
        numeric[separator] = sum(count_values(kind) >= 2 for kind in kinds)
        clean = sum(2 <= len(kind) == count_values(kind) for kind in kinds)
        splits = numeric[separator] > 0 or 2 * sum(len(row) >= 2 for row in rows) > len(rows)
        merits[separator] = clean, splits and len(set(map(len, rows))) == 1, splits
    plausible = [sep for sep, count in numeric.items() if 2 * count >= max(numeric.values())]
    if (best := max(plausible, key=merits.__getitem__)) == "," and merits[","] == merits[" "]:
        fault = f"either commas or spaces could separate the columns of {sample[0][:50]!r}"
        if merits[best][0]:
            raise AskfitError(f"{fault}. Choose with --sep comma or --sep space")
    return best


def _spaced_rows(lines: list[str]) -> list[Row]:
    rows = [Row.of(number, _split(line, " ")) for number, line in enumerate(lines, start=1)]
    width = mode([len(row.cells) for row in sample_of(rows) if count_values(row.kinds) > 1] or [0])
    named = {len(row.cells) for row in rows[:HEADING_LINES] if set(row.kinds) == {"w"}}
    for place, (row, line) in enumerate(zip(rows, lines, strict=True)):
        if len(row.cells) > width and len(cells := re.split(r"\s\s+|\t", line.strip())) == width:
            rows[place] = Row.of(row.line, cells)  # Names in aligned columns may hold one space.
        elif "nw" in row.kinds and width not in named:  # A unit belongs to its number.
            cells = _split(re.sub(rf"(?<=\d) ({UNIT.pattern})(?!\S)", r"\1", line), " ")
            rows[place] = Row.of(row.line, cells) if len(cells) in named else row
    return rows


def _csv_rows(lines: list[str], separator: str) -> list[Row]:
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
