"""Tells a table's header and the text around it from its data, by the shape of a typical row."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from askfit.io.cells import COMMENT, MISSING, UNIT, count_values, loose, plain, rough_number
from askfit.io.table import SAMPLE_ROWS, Row, Table, sample_of


class Shape:
    """The commonest width of a row, and the places in it that hold values."""

    def __init__(self, rows: Sequence[Row], separator: str) -> None:
        self.sample = [row for row in sample_of(rows) if not COMMENT.match(row.cells[0])]
        if not any(row.kinds[:1] == "n" for row in self.sample):  # The ids may be #1, #2.
            self.sample += [r for r in sample_of(rows) if re.match(r"#\w*\d", r.cells[0])]
        typical = self.sample or map(uncommented, rows[-1:])
        shapes = Counter((len(row.cells), row.kinds) for row in typical)
        self.width, self.kinds = max(
            shapes, key=lambda one: (min(count_values(one[1]), 2), shapes[one]), default=(0, "")
        )
        places = [place for place, kind in enumerate(self.kinds) if kind in "nq"]
        self.places, self.is_spaced = places or [*range(self.width)], separator == " "

    def filled(self, row: Row) -> str:
        """Return the kinds of the cells that the row has where the values belong."""
        return "".join(row.kinds[place : place + 1] for place in self.places).replace("-", "")

    def spans(self, row: Row) -> bool:
        """Return whether the row has cells across the table. R's header is one cell short."""
        is_even = max(self.width - 1, 2) <= len(row.cells) <= self.width
        return is_even if self.is_spaced else any(map(str.strip, row.cells[1:]))

    def is_data(self, row: Row) -> bool:
        """Return whether the row has values where they belong, and nothing faulty there."""
        kinds = self.filled(row)
        return count_values(kinds) == len(kinds) >= (2 if len(self.places) > 1 else 1)

    def is_header(self, row: Row) -> bool:
        """Return whether the row could name the columns. A lone cell is a title."""
        is_wide = self.spans(row) and (len(names_in(row)) >= 2 or len(row.cells) == 2)
        is_sentence = self.is_spaced and re.search(r"[a-z]{5}[.:!]$", row.cells[-1])
        has_words = "w" in (kinds := self.filled(row)) and "n" not in kinds
        return (is_wide or self.width == 1) and has_words and not is_sentence

    def holds_units(self, row: Row) -> bool:
        """Return whether a row that follows the header holds units, whether common or not."""
        return set(self.filled(row)) == {"w"} or (is_units(row) and not self.is_data(row))

    def is_text(self, row: Row) -> bool:
        """Return whether the row is a comment or has words where values should start."""
        if mark := COMMENT.match(row.cells[0]):
            # A sample may be called #2. A row that was commented out starts as the others do.
            if len(row.cells) != self.width or self.kinds[:1] == "n" or not self.is_data(row):
                return True
            start = re.sub(r"\d+", "0", row.cells[0][mark.end() :])
            return any(start == re.sub(r"\d+", "0", other.cells[0]) for other in self.sample)
        if (row.kinds == self.kinds and "n" in row.kinds) or self.is_data(row):
            return False
        start = " ".join(row.cells if self.is_spaced else row.cells[:1])
        if len(row.cells) != self.width and re.search(r"[^\W\d]{3} [^\W\d]{2}", start):
            return True  # This is a sentence, such as "6 rows exported".
        # An id such as QC may stand in a column of numbers that is not read.
        kinds = self.filled(row) if self.spans(row) else row.kinds[:1]
        return self.is_header(row) or (kinds[:1] == "w" and count_values(kinds) < 2)


def names_in(row: Row | None) -> tuple[str, ...]:
    """Return a header's names as they are compared."""
    return tuple(filter(None, map(loose, row.cells))) if row else ()


def uncommented(row: Row, width: int = 0) -> Row:
    """Return the row without its comment mark, unless that names the first of `width` columns."""
    first, rest = COMMENT.sub("", row.cells[0], count=1), row.cells[1:]
    if not COMMENT.match(row.cells[0]) or (not first and len(row.cells) == width):
        return row
    return Row.of(row.line, [first, *rest][not first :] if any(rest) else first.split() or [""])


def is_units(row: Row) -> bool:
    """Return whether each cell is a common unit, or a sign that stands for none."""
    cells = [cell for cell in map(plain, row.cells) if cell not in {*MISSING, "1", "#"}]
    return bool(cells) and all(map(UNIT.fullmatch, cells))


def find_named_headers(rows: list[Row], names: Sequence[str]) -> list[tuple[Row, list[Row]]]:
    """Find the lines that hold the user's names, each with its first rows. The likeliest leads."""
    width = max((len(row.cells) for row in sample_of(rows) if "n" in row.kinds), default=0)
    wanted = {*map(loose, names)} - {str(place + 1) for place in range(width)}
    first = next((i for i, row in enumerate(rows) if count_values(row.kinds) > 1), len(rows))
    found: dict[tuple[str, ...], tuple[Row, list[Row]]] = {}
    for place, row in enumerate(rows if wanted else ()):
        is_run = "n" in row.kinds and row.kinds == rows[place - 1].kinds
        if place > first and (is_run or "w" not in row.kinds):
            continue  # A header of numbers, such as 2020,2021, must be the first row of numbers.
        header = row if row.cells[0] in names else uncommented(row, width)
        if wanted <= {*map(loose, header.cells)} and names_in(header) not in found:
            below = rows[place + 1 : place + SAMPLE_ROWS]
            start = next((i for i, one in enumerate(below) if count_values(one.kinds)), 0)
            values = [*takewhile(lambda one: count_values(one.kinds), below[start:])]
            # A title or a sentence with these names has another width, or the real header follows.
            is_prose = header != row and values and len(header.cells) != len(values[-1].cells)
            if not is_prose and not any(wanted <= {*names_in(one)} for one in below[:start]):
                found[names_in(header)] = header, values
    return sorted(found.values(), key=lambda one: ("n" in one[0].kinds, -len(one[1])))


def find_header(heading: list[Row], shape: Shape) -> Row | None:
    """Find the last line of names above a table, unless that holds the units of the line above."""
    # A lone percent sign is more often part of a name, as in `% yield`.
    is_name = len(heading) == 1 and heading[0].cells[0][:1] == "%" and not shape.is_spaced
    text = [row for row in heading if is_name or not COMMENT.match(row.cells[0])]
    if not (found := [*filter(shape.is_header, text)]):
        # Comments name the columns only in their last lines. The others are prose.
        text = [uncommented(r, shape.width) for r in heading if re.search(r"\w", "".join(r.cells))]
        last = takewhile(lambda row: len(row.cells) == shape.width, reversed(text))
        text = found = [*takewhile(shape.is_header, last)][::-1]
        found = found if found and is_units(found[-1]) else found[-1:]
    while len(found) > 2 and is_units(found[-2]) and found[-3].line == found[-2].line - 1:
        found.pop()
    if len(found) < 2 or found[-2].line < found[-1].line - 1:
        return found[-1] if found else None
    upper, lower = found[-2:]
    # A single letter or a word, such as V or counts, may just as well be a name.
    symbols = [cell for cell in lower.cells if not re.fullmatch(r"\w|[a-z]{5,}", cell)]
    has_unit = is_units(lower) or any(UNIT.fullmatch(c) or c.startswith("1/") for c in symbols)
    is_setting = any(row.line == upper.line - 1 and shape.spans(row) for row in text)
    is_title = shape.is_spaced or re.search(r":|(^| )\d+( |$)", " ".join(upper.cells))
    is_fuller = len(names_in(lower)) > len(names_in(upper)) or max(map(len, lower.cells)) == 1
    return lower if (is_setting or is_title or is_fuller) and not has_unit else upper


def is_pandas_header(row: Row, below: list[Row]) -> bool:
    """Return whether the row is the 0, 1, ... that pandas writes above columns of floats."""
    if ",".join(row.cells).removeprefix(",") != ",".join(map(str, range(row.kinds.count("n")))):
        return False
    columns = zip(*(one.cells for one in sample_of(below)), strict=False)
    has_floats = any(all(re.search("[.,]", cell) for cell in column) for column in columns)
    # The row is a measurement after all if a line or an exponential leads back to (0, 1).
    points = sorted((rough_number(one.cell(0)), rough_number(one.cell(1))) for one in below)
    (x1, y1), (x2, y2) = [*points, (0.0, 0.0), (0.0, 0.0)][:2]
    back = min(x1 / (x2 - x1), 10) if 0 < x1 < x2 and len(row.cells) == 2 else float("nan")
    line, curve = y1 - back * (y2 - y1), y1 * min(abs(y1 / (y2 or 1)), 1e9) ** back
    is_point = any(abs(y - 1) < min(abs(y1 - y) + abs(y2 - y1), 1) / 2 for y in (line, curve))
    return not row.cells[0] or (has_floats and not is_point)


def name_columns(table: Table, header: Row) -> None:
    """Give the table the header's names. R starts each row with a name that has no header cell."""
    table.names, rows = [" ".join(cell.split()) for cell in header.cells], table.filled_rows()
    if not rows or not table.separator or any(len(r.cells) != len(header.cells) + 1 for r in rows):
        return
    firsts = [plain(row.cells[0]) for row in rows]
    are_words = rows[0].line in table.quoted or not any(count_values(r.kinds[:1]) for r in rows)
    # Under x,y the row 1,5,2 may hold 1.5 and 2, and the row 1,5,ok may end in a remark.
    has_points = table.separator != "," or any("." in "".join(row.cells) for row in rows)
    counts = has_points and all(map(str.isdecimal, firsts)) and firsts == sorted(firsts, key=int)
    is_named = are_words or (counts and not rows[0].kinds.endswith("w"))
    if is_named and len(set(firsts)) == len(rows) and rows[0].cells[-1].strip():
        table.names.insert(0, "")
        table.notes.append("The header is one name short, so the first column names the rows.")
