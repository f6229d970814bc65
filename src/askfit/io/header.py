"""Which of the lines above a table names its columns."""

import re
from itertools import pairwise

from askfit.io.grid import COMMENT, MISSING, Grid, Row, is_value, is_word, plain, sample_of
from askfit.io.shape import Shape

_SYMBOL = (
    r"(?:[fpnuµμmcdhkMGT]?(?:mol|Hz|Pa|eV|Wh|bar|rad|cal|[Oo]hm|Bq|Gy|Sv|pc|[msgAKNJWVCFSTHLlMΩ])"
    r"|[°º] ?[CF]?|deg ?[CF]?|%|Å|h|hr|d|yr|min|sec|atm|psi|[Tt]orr|mmHg|pp[mb]|rpm|dB|in|ft|lb|AU"
    r"|a\.?u\.?|(?:second|minute|hour|day|year|met(?:er|re)|gram|volt|degree|count|unit)s?)"
    r"(?:\^?-?\d|[⁻¹²³]+)?"
)
_UNIT = re.compile(rf"\(.*\)|\[.*\]|(?:1/)?{_SYMBOL}(?:[ /*·.]{_SYMBOL})*")
_NAME = re.compile(r"\w|[a-z]{5,}")


def loose(name: str) -> str:
    """A name as it is compared. `% yield` may have lost its sign as a commented header."""
    return " ".join(name.lstrip(" #%").casefold().split())


def find_header(
    above: list[Row], first: list[Row], comments: list[Row], shape: Shape, asked: list[str]
) -> Row | None:
    """`first` has the first row of data, if any. The user's own names for columns settle it."""
    # A lone percent sign is more often part of a name, as in `% yield`.
    lone_percent = len(comments) == 1 and "%" in comments[0].cells[0] and not shape.spaced
    commented = comments if lone_percent else [_uncomment(row, shape.width) for row in comments]
    names = {loose(name) for name in asked} - {str(i + 1) for i in range(shape.width)}
    for row in reversed(commented + above + first if names else []):
        if names <= {*map(loose, row.cells)} and shape.spans(row):
            return row
    whole = [row for row in commented if len(row.cells) == shape.width]
    return _likeliest(above, shape) or _likeliest(whole, shape, units=False)


def _likeliest(rows: list[Row], shape: Shape, units: bool = True) -> Row | None:
    """The last line of names, unless that is their units. Either way the data are the same."""
    found = [row for row in rows if shape.is_header(row)]
    block = [row for i, row in enumerate(found[::-1][:3]) if row.line == found[-1].line - i]
    for lower, upper in pairwise(block):
        if all(known := _known_units(lower)) and known:
            return upper
    if len(block) < 2 or not units:
        return block[0] if block else None
    lower, upper = block[:2]
    in_settings = any(row.line == upper.line - 1 and shape.spans(row) for row in rows)
    symbols = all(len(plain(cell)) == 1 for cell in lower.cells)
    if (
        in_settings
        or symbols
        or shape.spaced
        or re.search(r":|(^| )\d+( |$)", " ".join(upper.cells))
    ):
        return upper if any(map(_is_surely_unit, lower.cells)) else lower
    return upper


def is_units(row: Row) -> bool:
    """Whether each cell is a common unit, or the 1 that stands for none."""
    cells = [cell for cell in row.cells if plain(cell) != "1"]
    return bool(known := _known_units(Row(row.line, cells))) and all(known)


def _is_surely_unit(cell: str) -> bool:
    """A letter or a word, such as V or counts, may just as well be a name."""
    text = plain(cell)
    return text.startswith("1/") or (bool(_UNIT.fullmatch(text)) and not _NAME.fullmatch(text))


def _known_units(row: Row) -> list[bool]:
    return [bool(_UNIT.fullmatch(cell)) for cell in map(plain, row.cells) if cell not in MISSING]


def _uncomment(row: Row, width: int) -> Row:
    first = COMMENT.sub("", row.cells[0], count=1)
    if not first and len(row.cells) > width:
        return Row(row.line, row.cells[1:])
    cells = (first or row.cells[0], *row.cells[1:])
    return Row(row.line, first.split() if len(cells) == 1 else cells)


def is_pandas_header(row: Row, below: list[Row]) -> bool | None:
    """pandas names columns 0, 1, ... unless told otherwise, and writes every float with a point.

    None if it may be that, but the rows below lead up to the point (0, 1).
    """
    cells = [*map(plain, row.cells)]
    indexed = not cells[0]
    if cells[indexed:] != [*map(str, range(len(cells) - indexed))] or not below:
        return False
    columns = zip(*(cells for _, cells in sample_of(below)), strict=False)
    if indexed or not any(all("." in cell or "," in cell for cell in column) for column in columns):
        return indexed
    return None if len(cells) == 2 and _leads_up_to_one(below) else True


def _leads_up_to_one(rows: list[Row]) -> bool:
    try:
        (x1, y1), (x2, y2) = ([float(c.replace(",", ".")) for c in cells] for _, cells in rows[:2])
        at_zero = y1 - x1 * (y2 - y1) / (x2 - x1)
    except (ValueError, ZeroDivisionError):
        return False
    return 0 < x1 < x2 and abs(at_zero - 1) < min(abs(y1 - at_zero) + abs(y2 - y1), 1) / 2


def has_row_names(header: Row, rows: list[Row], grid: Grid) -> bool:
    """R's `write.table` starts each row with a name, for which the header has no cell."""
    if not rows or not grid.separator:
        return False
    if any(len(cells) != len(header.cells) + 1 or not cells[-1].strip() for _, cells in rows[:1]):
        return False
    firsts = [plain(row.cells[0]) for row in rows]
    if len(set(firsts)) < len(firsts) or any(len(r.cells) != len(rows[0].cells) for r in rows):
        return False
    if rows[0].line in grid.quoted or not any(map(is_value, firsts)):
        return True
    # Under x,y the row 1,5,2 may be 1.5 and 2, and 1,5,ok a row with a remark.
    points = grid.separator != "," or any("." in cell for row in rows for cell in row.cells)
    counting = all(map(str.isdigit, firsts)) and firsts == sorted(firsts, key=int)
    return counting and points and not is_word(rows[0].cells[-1])
