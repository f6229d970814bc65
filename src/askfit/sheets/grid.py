"""A file's cells as text, whatever its format, and what a cell looks like."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from askfit.errors import AskfitError

MAX_ROWS = 1_000_000
SAMPLE_ROWS = 200  # Taken from the end of a file, where there are no titles.

# Case matters: "Na" is a column's name.
MISSING = {"", "-", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None"}
# Spares what spreadsheets write for a failed formula, such as #N/A and #DIV/0!.
COMMENT = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?])(?:#+|%+|//)\s*")
PLAIN = str.maketrans("\u2212\u2013\u2014\xa0\u202f\u2009\u2019", "---   '")
PLAIN |= {ord(sign) + 0xFEE0: ord(sign) for sign in "0123456789+-.,"}  # Full-width forms.

_NUMBER = (
    r"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:[{mark}]\d*)?"
    r"|(?:\d+(?:[{mark}]\d{digits})?|[{mark}]\d+)(?:[eEdD][+-]?\d+)?)"
)
# By decimal mark. "1." is a number, but "1," is a cell and its separator.
NUMBER = {
    ".": re.compile(_NUMBER.format(mark=".", group=",", digits="*")),
    ",": re.compile(_NUMBER.format(mark=",", group=".", digits="+")),
}
EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    """A row's cells, and its line in the file, counted from 1."""

    line: int
    cells: Sequence[str]


class Grid(NamedTuple):
    """All the rows of a file that are not blank."""

    rows: list[Row]  # None is blank.
    separator: str  # " " for any whitespace, and "" in a workbook.
    notes: tuple[str, ...] = ()


def plain(cell: str) -> str:
    """The cell with ASCII signs and digits, and no space around it."""
    return cell.translate(PLAIN).strip()


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return any(pattern.fullmatch(plain(cell)) for pattern in NUMBER.values())


def is_word(cell: str) -> bool:
    """False for mistyped numbers too, such as "1.5 kg" and "<0.1"."""
    text = plain(cell)
    return text not in MISSING and not re.match(r"(?i)[-+<>~$€£. ]*(\d|inf(inity)?$|∞)", text)


def quote(*cells: str) -> str:
    """Cells in quotes for a message, cut short if they are long."""
    text = " ".join(cell.strip() for cell in cells).strip()
    return repr(text if len(text) <= 50 else text[:47] + "...")


def check_row_count(count: int) -> None:
    """Refuses a table that is past the limit."""
    if count > MAX_ROWS:
        raise AskfitError(f"there are more than {MAX_ROWS:,} rows. Average or thin them first")
