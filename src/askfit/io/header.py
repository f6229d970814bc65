"""This module tells a table's header, and the text around the table, from its data.

`RowShape` describes a typical data row, and classifies other rows by comparing them with it. The
functions then pick the header among the lines of text: `find_named_headers` if the user has named
columns, and otherwise `find_header`.

Rows are judged by their `kinds`, one letter for each cell: "n" for a number, "q" for a number with
a unit, "w" for words and "-" for a missing value. See `cells.kinds_of`. A "value" is an n or a q.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from askfit.io.cells import COMMENT, MISSING, UNIT, clean_cell, count_values, guess_number, name_key
from askfit.io.table import SAMPLE_ROWS, Row, Table, sample_of


class RowShape:
    """A row shape is the most common layout of a table's rows. Rows with two values are preferred.

    Attributes:
        sample: The rows that the shape was inferred from.
        width: The number of cells in a typical row.
        kinds: The kinds of those cells.
        value_columns: The indices of the cells that hold values, or of all cells if none does.
        is_spaced: Whether whitespace separates the cells, so that any sentence splits into cells.
    """

    def __init__(self, rows: Sequence[Row], separator: str) -> None:
        self.sample = [row for row in sample_of(rows) if not COMMENT.match(row.cells[0])]
        if not any(row.kinds[:1] == "n" for row in self.sample):  # The ids may be #1, #2.
            self.sample += [row for row in sample_of(rows) if re.match(r"#\w*\d", row.cells[0])]
        typical = self.sample or map(uncommented, rows[-1:])
        counts = Counter((len(row.cells), row.kinds) for row in typical)
        self.width, self.kinds = max(
            counts, key=lambda pair: (min(count_values(pair[1]), 2), counts[pair]), default=(0, "")
        )
        value_columns = [index for index, kind in enumerate(self.kinds) if kind in "nq"]
        self.value_columns = value_columns or list(range(self.width))
        self.is_spaced = separator == " "

    def value_kinds(self, row: Row) -> str:
        """Return the kinds of the row's cells in the value columns, apart from missing ones."""
        return "".join(row.kinds[i : i + 1] for i in self.value_columns).replace("-", "")

    def spans(self, row: Row) -> bool:
        """Return whether the row has cells across the table. R's header is one cell short."""
        has_width = max(self.width - 1, 2) <= len(row.cells) <= self.width
        return has_width if self.is_spaced else any(map(str.strip, row.cells[1:]))

    def is_data(self, row: Row) -> bool:
        """Return whether the row has values where they belong, and nothing faulty there."""
        kinds = self.value_kinds(row)
        return count_values(kinds) == len(kinds) >= (2 if len(self.value_columns) > 1 else 1)

    def is_header(self, row: Row) -> bool:
        """Return whether the row could name the columns. A lone cell is a title."""
        is_wide = self.spans(row) and (len(header_names(row)) >= 2 or len(row.cells) == 2)
        is_sentence = self.is_spaced and re.search(r"[a-z]{5}[.:!]$", row.cells[-1])
        kinds = self.value_kinds(row)
        has_words = "w" in kinds and "n" not in kinds
        return (is_wide or self.width == 1) and has_words and not is_sentence

    def holds_units(self, row: Row) -> bool:
        """Return whether a row that follows the header holds units, whether common or not."""
        return set(self.value_kinds(row)) == {"w"} or (is_units(row) and not self.is_data(row))

    def is_text(self, row: Row) -> bool:
        """Return whether the row is a comment, or has words where its values should start."""
        if mark := COMMENT.match(row.cells[0]):
            if len(row.cells) != self.width or self.kinds[:1] == "n" or not self.is_data(row):
                return True
            # The row may be a sample that is called #2. If it was commented out instead, then
            # without the mark it starts as the others do, apart from its digits.
            start = re.sub(r"\d+", "0", row.cells[0][mark.end() :])
            return any(start == re.sub(r"\d+", "0", other.cells[0]) for other in self.sample)
        if (row.kinds == self.kinds and "n" in row.kinds) or self.is_data(row):
            return False
        start = " ".join(row.cells if self.is_spaced else row.cells[:1])
        if len(row.cells) != self.width and re.search(r"[^\W\d]{3} [^\W\d]{2}", start):
            return True  # This is a sentence, such as "6 rows exported".
        # An id such as QC may stand in a column of numbers that is not read.
        kinds = self.value_kinds(row) if self.spans(row) else row.kinds[:1]
        return self.is_header(row) or (kinds[:1] == "w" and count_values(kinds) < 2)


def header_names(row: Row | None) -> tuple[str, ...]:
    """Return the `name_key` of each non-empty cell, so that headers can be compared."""
    return tuple(filter(None, map(name_key, row.cells))) if row else ()


def uncommented(row: Row, width: int = 0) -> Row:
    """Return the row without its comment mark, unless the mark names the first of `width` columns.

    A comment that is all in one cell is split at its spaces.
    """
    first, rest = COMMENT.sub("", row.cells[0], count=1), row.cells[1:]
    if not COMMENT.match(row.cells[0]) or (not first and len(row.cells) == width):
        return row
    if not any(rest):
        return Row.of(row.line, first.split() or [""])
    return Row.of(row.line, [first, *rest] if first else rest)


def is_units(row: Row) -> bool:
    """Return whether the row holds only common units, and signs that stand for no unit."""
    cells = [cell for cell in map(clean_cell, row.cells) if cell not in {*MISSING, "1", "#"}]
    return bool(cells) and all(map(UNIT.fullmatch, cells))


def find_named_headers(rows: list[Row], names: Sequence[str]) -> list[tuple[Row, list[Row]]]:
    """Find the headers that hold all of the user's names, each with the first data rows below it.

    The most likely header comes first: one with no numbers, and then the one with the most rows.
    Names that are column numbers are ignored, and a repeated header is listed once.
    """
    width = max((len(row.cells) for row in sample_of(rows) if "n" in row.kinds), default=0)
    wanted = set(map(name_key, names)) - {str(index + 1) for index in range(width)}
    if not wanted:
        return []
    first = next((i for i, row in enumerate(rows) if count_values(row.kinds) > 1), len(rows))
    headers: dict[tuple[str, ...], tuple[Row, list[Row]]] = {}
    for index, row in enumerate(rows):
        is_like_above = "n" in row.kinds and row.kinds == rows[index - 1].kinds
        if index > first and (is_like_above or "w" not in row.kinds):
            continue  # A header of numbers, such as 2020,2021, must be the first row of numbers.
        header = row if row.cells[0] in names else uncommented(row, width)
        if wanted <= set(map(name_key, header.cells)) and header_names(header) not in headers:
            below = rows[index + 1 : index + SAMPLE_ROWS]
            start = next((i for i, other in enumerate(below) if count_values(other.kinds)), 0)
            data = list(takewhile(lambda other: count_values(other.kinds), below[start:]))
            # A title or a sentence with these names has another width, or the real header follows.
            is_prose = header != row and data and len(header.cells) != len(data[-1].cells)
            if not is_prose and not any(wanted <= set(header_names(r)) for r in below[:start]):
                headers[header_names(header)] = header, data
    return sorted(headers.values(), key=lambda pair: ("n" in pair[0].kinds, -len(pair[1])))


def find_header(heading: list[Row], shape: RowShape) -> Row | None:
    """Return the header among the lines of text above a table, or None.

    It is the last line that could name the columns, unless that holds the units of the line above.
    """
    # A lone percent sign is more often part of a name, as in `% yield`, than a comment mark.
    is_name = len(heading) == 1 and heading[0].cells[0][:1] == "%" and not shape.is_spaced
    text = [row for row in heading if is_name or not COMMENT.match(row.cells[0])]
    candidates = list(filter(shape.is_header, text))
    if not candidates:
        # Comments name the columns only in their last lines. The others are prose.
        text = [uncommented(r, shape.width) for r in heading if re.search(r"\w", "".join(r.cells))]
        last = takewhile(lambda row: len(row.cells) == shape.width, reversed(text))
        text = list(takewhile(shape.is_header, last))[::-1]
        candidates = text if text and is_units(text[-1]) else text[-1:]
    # A line that follows a header and its units is not the header.
    while len(candidates) > 2 and is_units(candidates[-2]) and _are_adjacent(*candidates[-3:-1]):
        candidates.pop()
    if len(candidates) < 2 or not _are_adjacent(*candidates[-2:]):
        return candidates[-1] if candidates else None
    # These two are either names above their units, or a title or a setting above the names.
    upper, lower = candidates[-2:]
    # A single letter or a word, such as V or counts, may just as well be a name as a unit.
    symbols = [cell for cell in lower.cells if not re.fullmatch(r"\w|[a-z]{5,}", cell)]
    has_unit = is_units(lower) or any(UNIT.fullmatch(c) or c.startswith("1/") for c in symbols)
    is_setting = any(_are_adjacent(row, upper) and shape.spans(row) for row in text)
    is_title = shape.is_spaced or re.search(r":|(^| )\d+( |$)", " ".join(upper.cells))
    is_fuller = len(header_names(lower)) > len(header_names(upper))
    is_letters = max(map(len, lower.cells)) == 1
    return lower if (is_setting or is_title or is_fuller or is_letters) and not has_unit else upper


def _are_adjacent(upper: Row, lower: Row) -> bool:
    """Return whether `lower` is on the line directly below `upper`."""
    return lower.line == upper.line + 1


def is_pandas_header(row: Row, below: list[Row]) -> bool:
    """Return whether the row is the 0, 1, ... that pandas writes above unnamed columns of floats.

    The row "0,1" is a measurement after all if the data lead back to the point (0, 1).
    """
    if ",".join(row.cells).removeprefix(",") != ",".join(map(str, range(row.kinds.count("n")))):
        return False
    columns = zip(*(other.cells for other in sample_of(below)), strict=False)
    has_floats = any(all(re.search("[.,]", cell) for cell in column) for column in columns)
    # Extrapolate the two points of lowest x to x = 0, along a line and along an exponential.
    points = sorted((guess_number(other.cell(0)), guess_number(other.cell(1))) for other in below)
    (x1, y1), (x2, y2) = [*points, (0.0, 0.0), (0.0, 0.0)][:2]
    steps = min(x1 / (x2 - x1), 10) if 0 < x1 < x2 and len(row.cells) == 2 else float("nan")
    intercepts = y1 - steps * (y2 - y1), y1 * min(abs(y1 / (y2 or 1)), 1e9) ** steps
    is_point = any(abs(y - 1) < min(abs(y1 - y) + abs(y2 - y1), 1) / 2 for y in intercepts)
    has_index_column = not row.cells[0]
    return has_index_column or (has_floats and not is_point)


def name_columns(table: Table, header: Row) -> None:
    """Set `table.names` from the header.

    R starts each row with a row name that has no header cell. That column gets the name "".
    """
    table.names, rows = [" ".join(cell.split()) for cell in header.cells], table.filled_rows()
    if not rows or not table.separator or any(len(r.cells) != len(header.cells) + 1 for r in rows):
        return
    ids = [clean_cell(row.cells[0]) for row in rows]
    is_quoted = rows[0].line in table.quoted_lines
    are_words = is_quoted or not any(count_values(row.kinds[:1]) for row in rows)
    # Under x,y the row 1,5,2 may hold 1.5 and 2, and the row 1,5,ok may end in a remark.
    has_points = table.separator != "," or any("." in "".join(row.cells) for row in rows)
    count_up = has_points and all(map(str.isdecimal, ids)) and ids == sorted(ids, key=int)
    are_row_names = are_words or (count_up and not rows[0].kinds.endswith("w"))
    if are_row_names and len(set(ids)) == len(rows) and rows[0].cells[-1].strip():
        table.names.insert(0, "")
        table.notes.append("The header is one name short, so the first column names the rows.")
