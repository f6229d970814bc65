"""A file's rows of text cells, with the options that they are read under and the notes on them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeVar

from askfit.errors import AskfitError
from askfit.io.cells import MISSING, kinds_of, plain, quote

MAX_ROWS, SAMPLE_ROWS = 1_000_000, 200
Item = TypeVar("Item")


class ReadOptions(NamedTuple):
    """Each field is the command-line option of that name. None leaves the matter to the file."""

    encoding: str | None = None
    sheet: str | None = None
    sep: str | None = None
    decimal: str | None = None
    na: Sequence[str] = ()
    skip_rows: Sequence[range] = ()
    fill_down: bool = False
    labels: str | None = None
    date_order: str | None = None
    time_origin: str | None = None


class Row(NamedTuple):
    """A row's line in the file, counted from 1, its cells, and their `kinds_of`."""

    line: int
    cells: Sequence[str]
    kinds: str

    @classmethod
    def of(cls, line: int, cells: Sequence[str]) -> Self:
        """Make a row of these cells."""
        return cls(line, tuple(cells), kinds_of(cells))

    def cell(self, place: int) -> str:
        """Return the cell at this place, which is empty beyond the row's end."""
        return self.cells[place] if place < len(self.cells) else ""


@dataclass
class Table:
    """It starts with all the rows of a file, and is narrowed to those that hold data."""

    rows: list[Row]
    separator: str  # This is " " for any whitespace, and "" in a workbook.
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    quoted: Container[int] = ()  # These lines start with a quote, as R's row names do.
    names: list[str] = field(default_factory=list)  # This is empty if there is no header.
    units: dict[int, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)  # It has one label for each row.

    def filled_rows(self) -> list[Row]:
        """Return the rows that hold more than separators."""
        return [row for row in self.rows if row.kinds or "".join(row.cells).strip()]

    def column(self, place: int, may_fill: bool = True) -> list[str]:
        """Return a column's cells. Under `fill_down`, an empty one repeats the cell above."""
        cells = [row.cell(place) for row in self.rows]
        for index in range(1, len(cells)) if may_fill and self.options.fill_down else ():
            cells[index] = cells[index].strip() or cells[index - 1]
        return cells

    def take_units(self, rows: Sequence[Row]) -> None:
        """Give the columns the units in the first of these rows, if there is one."""
        cells = enumerate(plain(cell).strip("()[]") for row in rows[:1] for cell in row.cells)
        self.units = {place: unit for place, unit in cells if unit not in MISSING}
        self.report(rows[:1], "as units")

    def report(self, skipped: Sequence[Row], reason: str) -> None:
        """Note that these rows were skipped."""
        if lines := [row.line for row in skipped]:
            start = quote(*skipped[0].cells)
            self.notes.append(f"Skipped {list_lines(lines)} {reason}, starting {start}.")

    def misalignment(self, row: Row, width: int) -> str:
        """Explain why the row's cells cannot be matched with `width` columns, or return ""."""
        count, separator = len(row.cells), self.separator
        hides_gap = 1 < count < width and separator == "," and not self.names
        is_uneven = separator == " " and count not in (0, 1, width)
        if not separator or not (hides_gap or is_uneven or "n" in row.kinds[width:]):
            return ""
        fix = "Keep commas out of decimals" if separator == "," else "Write NA for a gap"
        fix = "Add --decimal comma" if separator == "," and width == 1 else fix
        return (
            f"line {row.line} ({quote(separator.join(row.cells))}) has {count} cells, and not "
            f"{width}. {fix}, name another --sep, or add --skip-rows {row.line}-{row.line}"
        )


def sample_of(items: Sequence[Item]) -> Sequence[Item]:
    """Return a few items from all over a file, from last to first."""
    return items[:: -(len(items) // SAMPLE_ROWS + 1)]


def list_lines(lines: Sequence[int]) -> str:
    """Name the first five of these lines, as in "lines 3, 4"."""
    shown = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
    return f"line{'s' * (len(lines) > 1)} {shown}"


def check_row_count(count: int) -> None:
    """Refuse a table that has too many rows."""
    if count > MAX_ROWS:
        raise AskfitError(f"there are more than {MAX_ROWS:,} rows. Average or thin them first")
