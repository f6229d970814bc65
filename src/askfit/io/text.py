"""Splits a text file into cells, with the separator that makes a table of numbers of it."""

import csv
import re
from collections import Counter

from askfit.errors import AskfitError
from askfit.io.grid import (
    COMMENT,
    SAMPLE_ROWS,
    Grid,
    Row,
    check_row_count,
    is_number,
    is_value,
    is_word,
    sample_of,
)

USUAL_ENCODINGS = "cp1252 or utf-16"
SEPARATORS = "\t;|, "  # The earlier wins a tie.
# A quoted name, or a word with its comment mark and its unit: `# T (K)`, `yield %`.
_WORD = re.compile(r'"[^"]*"|(?:^[#%/]+\s*)?[^\s(\[]\S*(?: (?:\(.*?\)|\[.*?\]|%(?!\S)))?|\S+')
_DATE_AND_TIME = re.compile(r"(?:\d+[-/.]\w+[-/.]\d+ )?\d+:\S+(?: [AP]M\b)?|\S+")
_TAGGED = re.compile(r"\s*#\w*\d")
_TRAILING_COMMENT = re.compile(r"\s+#\s.*")


def read_text(content: bytes, encoding: str = "UTF-8") -> Grid:
    """The cells of a text file."""
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise AskfitError(f"there is no encoding {encoding!r}. Try {USUAL_ENCODINGS}") from None
    except ValueError:
        text = "\0"
    if re.search(r"[\0-\x08]", text):
        raise AskfitError(
            f"this is not {encoding} text. Name its encoding with --encoding, such as "
            f"{USUAL_ENCODINGS}, or save it as UTF-8 CSV"
        )
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    filled = [line for line in lines if line.strip(' \t;|,"')]
    tagged = [line for line in filled if _TAGGED.match(line)]
    filled = [line for line in filled if not COMMENT.match(line)]
    filled += tagged if len(tagged) > len(filled) else []  # then they are the rows
    # With no rows yet, a commented header is all there is to go by.
    sample = [*sample_of(filled)] or [line for line in lines if line.strip()][-1:]
    try:
        if declared := re.fullmatch(r'(?i)"?sep=(.)"?[\t;, ]*', lines[0]):
            separator, lines[0] = declared[1], ""
        else:
            separator = _find_separator(sample)
        # Refuse a long file before splitting it. Its first lines with text may not be data.
        head = ([*filter(None, _split(line, separator))] for line in filled[:SAMPLE_ROWS])
        check_row_count(len(filled) - sum(not all(map(is_value, cells)) for cells in head))
        rows = _spaced_rows(lines, sample) if separator == " " else _csv_rows(lines, separator)
    except csv.Error:
        raise AskfitError("a cell is far too long. Look for a quote that is not closed") from None
    quoted = {number for number, line in enumerate(lines[:1000], start=1) if line.startswith('"')}
    return Grid([row for row in rows if "".join(row.cells).strip()], separator, (), quoted)


def _split(line: str, separator: str) -> list[str]:
    if separator != " ":
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    if "#" in line and not COMMENT.match(line):
        line = _TRAILING_COMMENT.sub("", line)
    if line.lstrip()[:1] in "0123456789-" and '"' not in line:
        return _DATE_AND_TIME.findall(line) if ":" in line else line.split()
    return [word.strip('"') for word in _WORD.findall(line.strip())]


def _find_separator(sample: list[str]) -> str:
    numeric, clean, even, splits = {}, {}, {}, {}
    for separator in SEPARATORS:
        rows = [_split(line, separator) for line in sample]
        cells = [[is_value(cell) for cell in row if cell.strip()] for row in rows]
        numeric[separator] = sum(sum(row) >= 2 for row in cells)
        clean[separator] = sum(len(row) >= 2 and all(row) for row in cells)
        # The last line may be an end marker, so the last that has two values speaks for the rest.
        last = [row for row, values in zip(rows, cells, strict=True) if sum(values) >= 2] or rows
        splits[separator] = bool(rows) and len(last[-1]) >= 2
        even[separator] = splits[separator] and len(set(map(len, rows))) == 1

    def merit(separator: str) -> tuple[int, ...]:
        plausible = 2 * numeric[separator] >= max(numeric.values())
        return plausible, clean[separator], even[separator], splits[separator]

    best = max(SEPARATORS, key=merit)
    if best == "," and clean[best] and merit(",") == merit(" "):
        raise AskfitError(
            f"either commas or spaces could separate the columns of {sample[-1][:50]!r}. "
            "Add a first line that says which: 'sep=,' or 'sep= '"
        )
    return best


def _spaced_rows(lines: list[str], sample: list[str]) -> list[Row]:
    widths = Counter(len(_split(line, " ")) for line in reversed(sample))
    width = max(widths, key=widths.__getitem__, default=0)
    rows, units = [], _unit_places(lines, sample, width)
    for number, line in enumerate(lines, start=1):
        cells = _split(line, " ")
        if units and len(cells) == width and is_number(cells[units[0] - 1]):
            for place in units:
                cells[place - 1 : place + 1] = [" ".join(cells[place - 1 : place + 1])]
        if len(cells) > width:  # Names in aligned columns may hold single spaces.
            aligned = re.split(r"\s{2,}|\t", line.strip())
            cells = aligned if len(aligned) == width else cells
        if cells:
            rows.append(Row(number, tuple(cells)))
    return rows


def _unit_places(lines: list[str], sample: list[str], width: int) -> list[int]:
    """From the right: where each row has one word after a number, and the header has no name."""
    rows = [cells for line in sample if len(cells := _split(line, " ")) == width]
    rows = [cells for cells in rows if any(map(is_number, cells))]
    places = [
        place
        for place in range(width - 1, 0, -1)
        if len({cells[place] for cells in rows}) == 1
        and is_word(rows[0][place])
        and is_number(rows[0][place - 1])
    ]
    heads = (_split(line, " ") for line in lines[:SAMPLE_ROWS] if places)
    names = (cells for cells in heads if all(map(is_word, cells)))
    return places if width - len(places) in map(len, names) else []


def _csv_rows(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, first = [], 1
    for cells in reader:
        # A quoted cell may span lines, but one that holds a row has swallowed it.
        for part in "\n".join(cells).split("\n") if reader.line_num > first else []:
            if sum(map(is_number, part.split(separator))) >= 2:
                raise AskfitError(f"line {first} opens a quote and does not close it. Remove it")
        if cells:
            rows.append(Row(first, tuple(cells)))
        first = reader.line_num + 1
    return rows
