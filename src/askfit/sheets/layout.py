"""Tells titles, comments, the header and its units from the rows of data."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from askfit.errors import AskfitError
from askfit.sheets.grid import (
    COMMENT,
    MISSING,
    SAMPLE_ROWS,
    Grid,
    Row,
    check_row_count,
    is_number,
    is_word,
    plain,
    quote,
)

_SYMBOL = (
    r"(?:[fpnuµμmcdhkMGT]?(?:mol|Hz|Pa|eV|Wh|bar|rad|cal|[Oo]hm|Bq|Gy|Sv|pc|[msgAKNJWVCFSTHLlMΩ])"
    r"|[°º] ?[CF]?|deg ?[CF]?|%|Å|h|hr|d|yr|min|sec|atm|psi|[Tt]orr|mmHg|pp[mb]|rpm|dB|in|ft|lb|AU"
    r"|a\.?u\.?|(?:second|minute|hour|day|year|met(?:er|re)|gram|volt|degree|count|unit)s?)"
    r"(?:\^?-?\d|[⁻¹²³]+)?"
)
_UNIT = re.compile(rf"\(.*\)|\[.*\]|(?:1/)?{_SYMBOL}(?:[ /*·.]{_SYMBOL})*")
_SUMMARY = re.compile(r"(?i)\s*((grand )?totals?|sum|mean|average)\W*")


class Table(NamedTuple):
    """A grid without its titles and comments."""

    header: Sequence[str]  # Empty if there is none.
    rows: list[Row]
    notes: list[str]
    units: dict[int, str]  # by column


def loose(name: str) -> str:
    """A name as it is compared. `% yield` may have lost its sign as a commented header."""
    return " ".join(name.lstrip(" #%").casefold().split())


def list_lines(lines: Sequence[int]) -> str:
    """Such as "lines 3, 4", with the first five only."""
    shown = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
    return f"line{'s' * (len(lines) > 1)} {shown}"


def find_table(grid: Grid, asked: list[str]) -> Table:
    """`asked` holds the user's column names, which settle which line is the header."""
    rows: list[Row] = []
    comments: list[Row] = []
    for row in grid.rows:
        (comments if COMMENT.match(row.cells[0]) else rows).append(row)
    shape = _Shape(rows[-SAMPLE_ROWS:] or comments[-1:], grid.separator)
    first = next((i for i, row in enumerate(rows) if shape.is_data(row)), len(rows))
    check_row_count(len(rows) - first - 1)
    above = [row for row in comments if first == len(rows) or row.line < rows[first].line]
    # A lone percent sign is more often part of a name, as in `% yield`.
    lone_percent = len(above) == 1 and "%" in above[0].cells[0] and grid.separator != " "
    commented = above if lone_percent else [_uncomment(row, shape.width) for row in above]
    header = (
        shape.named_header(commented + rows[: first + 1], asked)
        or shape.header(rows[:first])
        or shape.header([row for row in commented if len(row.cells) == shape.width], strict=False)
    )
    start = sum(row.line <= header.line for row in rows[: first + 1]) if header else 0
    if not header or header in commented:
        start = next((i for i in range(first) if shape.is_faulty_data(rows[i])), first)
    titles = [row for row in rows[:start] if row != header]
    notes, units = list(grid.notes), {}
    if titles:
        lines = list_lines([row.line for row in titles])
        notes.append(f"Skipped {lines} above the table, starting {quote(*titles[0].cells)}.")
    if header and start < first and _is_units(rows[start]):
        notes.append(f"Skipped line {rows[start].line} as units: {quote(*rows[start].cells)}.")
        cells = enumerate(plain(cell).strip("()[]") for cell in rows[start].cells)
        units, start = {place: unit for place, unit in cells if unit not in MISSING}, start + 1
    if among := [row.line for row in comments[len(above) :]]:
        notes.append(f"Skipped comments on {list_lines(among)}.")
    names = [" ".join(cell.split()) for cell in header.cells] if header else []
    table = Table(names, rows[start:], notes, units)
    check_row_count(len(table.rows))
    _check_rows(table, len(table.header) or shape.width, grid.separator)
    return table


class _Shape:
    """What a typical row of data looks like: its width, and where its numbers are."""

    def __init__(self, sample: list[Row], separator: str) -> None:
        self.spaced = separator == " "
        shapes = Counter(
            (len(cells), tuple(i for i, cell in enumerate(cells) if is_number(cell)))
            for _, cells in reversed(sample)
        )
        self.width, numeric = max(
            shapes, key=lambda shape: (min(len(shape[1]), 2), shapes[shape]), default=(0, ())
        )
        self.numeric = numeric or range(self.width)

    def values(self, row: Row) -> list[str]:
        cells = (plain(row.cells[i]) for i in self.numeric if i < len(row.cells))
        return [cell for cell in cells if cell not in MISSING]

    def spans(self, row: Row) -> bool:
        return len(row.cells) == self.width if self.spaced else any(map(plain, row.cells[1:]))

    def is_data(self, row: Row) -> bool:
        values = self.values(row)
        return len(row.cells) >= min(self.width, 2) and {*map(is_number, values)} == {True}

    def is_faulty_data(self, row: Row) -> bool:
        cells = self.values(row) if self.spans(row) else row.cells[:1]
        return not cells or not all(map(is_word, cells))

    def is_header(self, row: Row) -> bool:
        values = self.values(row)
        # A lone cell is a title, even if it is indented. `,y` leaves the first name out.
        names = sum(bool(plain(cell)) for cell in row.cells)
        wide = self.spans(row) and (names >= 2 or len(row.cells) == 2)
        return wide and any(map(is_word, values)) and not any(map(is_number, values))

    def named_header(self, rows: list[Row], asked: list[str]) -> Row | None:
        positions = {str(i + 1) for i in range(self.width)}
        names = {loose(name) for name in asked} - positions
        named = (row for row in reversed(rows) if names <= {*map(loose, row.cells)})
        return next(filter(self.spans, named), None) if names else None

    def header(self, rows: list[Row], strict: bool = True) -> Row | None:
        found = [row for row in rows if self.is_header(row)]
        if len(found) < 2 or found[-2].line + 1 != found[-1].line:
            return found[-1] if found else None
        upper, lower = found[-2:]
        if _is_units(lower):
            return upper
        prose = re.search(r"[^\W\d]{2} \w|:", (" " if self.spaced else ",").join(upper.cells))
        if strict and not (prose and all(map(is_word, self.values(lower)))):
            raise AskfitError(
                f"line {lower.line} has text ({quote(*lower.cells)}) where numbers should follow "
                f"the names on line {upper.line}. Mend it, or put # before the line that is not "
                "the header"
            )
        return lower


def _uncomment(row: Row, width: int) -> Row:
    first = COMMENT.sub("", row.cells[0], count=1)
    if not first and len(row.cells) > width:
        return Row(row.line, row.cells[1:])
    cells = (first or row.cells[0], *row.cells[1:])
    return Row(row.line, first.split() if len(cells) == 1 else cells)


def _is_units(row: Row) -> bool:
    cells = [cell for cell in map(plain, row.cells) if cell not in MISSING]
    return bool(cells) and all(map(_UNIT.fullmatch, cells))


def _check_rows(table: Table, width: int, separator: str) -> None:
    # In these files a short row does not show which of its cells is missing.
    needs_all = width > 2 and (separator == " " or (separator == "," and not table.header))
    for line, cells in table.rows if separator else []:
        if len(cells) < width:
            ragged = needs_all
        else:
            ragged = len(cells) > width and (separator == " " or any(map(is_number, cells[width:])))
        if ragged:
            fix = "If commas also mark decimals or thousands, separate columns with semicolons"
            raise AskfitError(
                f"line {line} ({quote(separator.join(cells))}) has {len(cells)} cells, but the "
                f"table has {width} columns. "
                + (fix if separator == "," else "Give each column one cell, with NA for a gap")
            )
    # Its label may stand in a column that is not read, beside numbers that look like any others.
    for line, cells in table.rows[1:][-3:]:
        for cell in filter(_SUMMARY.fullmatch, cells):
            if not any(cell in row.cells for row in table.rows[:-3]):
                raise AskfitError(
                    f"line {line} is a summary ({quote(cell)}), not a measurement. Remove it"
                )
