"""A file's cells as text, whatever its format, and what a cell looks like."""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple, TypeVar

from askfit.errors import AskfitError

MAX_ROWS = 1_000_000
SAMPLE_ROWS = 200  # that show what a file's rows look like

# Case matters: "Na" is a column's name.
MISSING = {"", "-", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None"}
# Spares what spreadsheets write for a failed formula, such as #N/A and #DIV/0!.
COMMENT = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?])(?:#+|%+|//)\s*")
HASH_ID = re.compile(r"\s*#\d+\b")  # such as #12, which may name a row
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
# A number with a sign before it or a unit after it, such as $12, 45% or 12.5 mV.
QUANTITY = re.compile(
    r"(?P<before>[$€£¥#]?) ?(?P<number>[-+]?[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?) ?"
    r"(?P<after>(?:[^\W\d_]|[%‰°$€£/])(?:[\w%°/^*·⁻.()-]| (?=[^\W\d]))*)?"
)
# Roughly a date or a time of day. `times.py` reads them exactly.
MOMENT = re.compile(
    r"(?i)(?:\d{1,4}([-/. ])(?:\d\d?|[a-z]{3,9})\1\d\d?(?:\d\d)?|[a-z]{3,9} \d\d?,? \d{4}"
    r"|\d{4}-\d\d|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*[ -]\d\d(?:\d\d)?)"
    r"(?:[T ]+\d\d?:\d\d[\d:.+Z-]*(?: ?[AP]M| UTC)?)?|\d+:\d\d(?::\d\d,\d+|[\d:.]*)(?: ?[AP]M)?"
)
_NEGATIVE = re.compile(r"\((\d[\d.,]*)\)|(\d[\d.,]*)-")
EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


Item = TypeVar("Item")


class Row(NamedTuple):
    """A row's cells, and its line in the file, counted from 1."""

    line: int
    cells: Sequence[str]


class Grid(NamedTuple):
    """All the rows of a file that are not blank."""

    rows: list[Row]  # None is blank.
    separator: str  # " " for any whitespace, and "" in a workbook.
    notes: tuple[str, ...] = ()
    quoted: Container[int] = ()  # the first lines that start with a quote, as R's row names do


def plain(cell: str) -> str:
    """The cell with ASCII signs and digits, and no space around it."""
    text = cell.translate(PLAIN).strip()
    return as_signed(text) if "." in text or "," in text or "-" in text else text


def as_signed(text: str) -> str:
    """Accountants write -1.5 as (1.5) or 1.5-, and a sign before a currency."""
    if text[1:2] in ("$", "€", "£", "¥") and text[0] == "-":
        return f"{text[1]}-{text[2:]}"
    found = text[-1:] in ")-" and _NEGATIVE.fullmatch(text)
    return f"-{found[1] or found[2]}" if found else text


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return any(pattern.fullmatch(plain(cell)) for pattern in NUMBER.values())


def is_value(cell: str) -> bool:
    """Whether it is a number, one with a unit, a date or a time."""
    if is_number(cell) or is_moment(cell):
        return True
    found = QUANTITY.fullmatch(plain(cell))
    return found is not None and is_number(found["number"]) and not is_word(cell)


def is_moment(cell: str) -> bool:
    """Whether it looks like a date or a time. Spaces alone do not make a date of three numbers."""
    text = plain(cell)
    return bool(MOMENT.fullmatch(text)) and not re.match(r"\d+ \d+ ", text)


def is_word(cell: str) -> bool:
    """False for values, and for mistyped ones such as "<0.1". True for the units 1/s and 10^3."""
    text = plain(cell)
    numeric = re.match(r"(?i)(?!1/\D|10\^)[-+<>~$€£¥#. ]*(\d|inf(inity)?$|∞)", text)
    return text not in MISSING and not numeric and not is_moment(text)


def sample_of(items: Sequence[Item]) -> Sequence[Item]:
    """A few from all over a file, so that what stands above and below its table is outvoted."""
    return items[:: -(len(items) // SAMPLE_ROWS + 1)][::-1]


def list_lines(lines: Sequence[int]) -> str:
    """Such as "lines 3, 4", with the first five only."""
    shown = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
    return f"line{'s' * (len(lines) > 1)} {shown}"


def quote(*cells: str) -> str:
    """Cells in quotes for a message, cut short if they are long."""
    text = " ".join(cell.strip() for cell in cells).strip()
    return repr(text if len(text) <= 50 else text[:47] + "...")


def check_row_count(count: int) -> None:
    """Refuses a table that is past the limit."""
    if count > MAX_ROWS:
        raise AskfitError(f"there are more than {MAX_ROWS:,} rows. Average or thin them first")
