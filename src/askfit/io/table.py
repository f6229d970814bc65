"""This module defines `Table`, which holds a file's cells as text while the file is being read.

The other modules of the package pass one `Table` along. They narrow its rows, fill in its column
names and units, and add notes that tell the user what they did.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeVar

from askfit.errors import AskfitError
from askfit.io.cells import MISSING, clean_cell, kinds_of, quote

MAX_ROWS = 1_000_000
SAMPLE_ROWS = 200  # A file's layout is inferred from up to this many of its rows.
MAX_LISTED_LINES = 5  # A message lists at most this many line numbers.
Item = TypeVar("Item")


class ReadOptions(NamedTuple):
    """Each field is the command-line option of that name. With None, it is inferred."""

    encoding: str | None = None
    sheet: str | None = None
    sep: str | None = None  # This is one character, and " " stands for any whitespace.
    decimal: str | None = None  # This is "." or ",".
    na: Sequence[str] = ()
    skip_rows: Sequence[range] = ()  # These are line numbers, counted from 1.
    fill_down: bool = False
    labels: str | None = None
    date_order: str | None = None
    time_origin: str | None = None


class Row(NamedTuple):
    """A row holds the cells of one line of a file, as text."""

    line: int  # This is its line in the file, counted from 1.
    cells: Sequence[str]
    kinds: str  # This has a letter for each cell, such as "n" for a number. See `kinds_of`.

    @classmethod
    def of(cls, line: int, cells: Sequence[str]) -> Self:
        """Make a row of these cells, and classify them."""
        return cls(line, tuple(cells), kinds_of(cells))

    def cell(self, index: int) -> str:
        """Return the cell in this column, or "" beyond the row's end."""
        return self.cells[index] if index < len(self.cells) else ""


@dataclass
class Table:
    """A table starts with all the rows of a file, and is narrowed to those that hold data."""

    rows: list[Row]
    separator: str  # This is " " for any whitespace, and "" in a workbook.
    options: ReadOptions
    notes: list[str] = field(default_factory=list)  # These are sentences for the user.
    quoted_lines: Container[int] = ()  # These lines start with a quote, as R's row names do.
    names: list[str] = field(default_factory=list)  # This is empty if there is no header.
    units: dict[int, str] = field(default_factory=dict)  # The keys are column indices.
    groups: list[str] = field(default_factory=list)  # It has one label for each row.

    def filled_rows(self) -> list[Row]:
        """Return the rows that hold more than separators."""
        return [row for row in self.rows if row.kinds or "".join(row.cells).strip()]

    def column(self, index: int, may_fill: bool = True) -> list[str]:
        """Return a column's cells. With `may_fill`, `--fill-down` applies to the empty ones."""
        cells = [row.cell(index) for row in self.rows]
        if may_fill and self.options.fill_down:
            for row in range(1, len(cells)):
                cells[row] = cells[row].strip() or cells[row - 1]
        return cells

    def set_units(self, rows: Sequence[Row]) -> None:
        """Give the columns the units in the first of these rows, if there is one."""
        cells = enumerate(clean_cell(cell).strip("()[]") for row in rows[:1] for cell in row.cells)
        self.units = {index: unit for index, unit in cells if unit not in MISSING}
        self.note_skipped(rows[:1], "as units")

    def note_skipped(self, skipped: Sequence[Row], reason: str) -> None:
        """Add a note that these rows were skipped, with a reason such as "above the table"."""
        if lines := [row.line for row in skipped]:
            start = quote(*skipped[0].cells)
            self.notes.append(f"Skipped {list_lines(lines)} {reason}, starting {start}.")

    def misalignment(self, row: Row, width: int) -> str:
        """Explain why the row's cells cannot be matched with `width` columns, or return ""."""
        count, separator = len(row.cells), self.separator
        # A short row is refused if it does not show which of its cells is missing.
        hides_gap = 1 < count < width and separator == "," and not self.names
        is_uneven = separator == " " and count not in (0, 1, width)
        if not separator or not (hides_gap or is_uneven or "n" in row.kinds[width:]):
            return ""
        fix = "Write NA for a missing value"
        if separator == ",":
            fix = "Add --decimal comma" if width == 1 else "Keep commas out of decimals"
        return (
            f"line {row.line} ({quote(separator.join(row.cells))}) has {count} cells, and not "
            f"{width}. {fix}, name another --sep, or add --skip-rows {row.line}-{row.line}"
        )


def sample_of(items: Sequence[Item]) -> Sequence[Item]:
    """Return up to `SAMPLE_ROWS` evenly spaced items, from the last to the first."""
    return items[:: -(len(items) // SAMPLE_ROWS + 1)]


def list_lines(lines: Sequence[int]) -> str:
    """Name the first few of these lines for a message, as in "lines 3, 4"."""
    shown = ", ".join(map(str, lines[:MAX_LISTED_LINES]))
    more = ", ..." if len(lines) > MAX_LISTED_LINES else ""
    return f"lines {shown}{more}" if len(lines) > 1 else f"line {shown}"


def check_row_count(count: int) -> None:
    """Refuse a table that has too many rows."""
    if count > MAX_ROWS:
        raise AskfitError(f"there are more than {MAX_ROWS:,} rows. Average or subsample them first")
