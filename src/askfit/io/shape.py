"""What a typical row of a file's table looks like, and what its other rows are by that."""

import re
from collections import Counter

from askfit.io.grid import MISSING, Row, is_moment, is_number, is_value, is_word, plain


class Shape:
    """The commonest width of a row, and the places that then hold values."""

    def __init__(self, sample: list[Row], separator: str) -> None:
        self.spaced = separator == " "
        shapes = Counter(
            (len(cells), tuple(i for i, cell in enumerate(cells) if is_value(cell)))
            for _, cells in reversed(sample)
        )
        self.width, places = max(
            shapes, key=lambda shape: (min(len(shape[1]), 2), shapes[shape]), default=(0, ())
        )
        self.places = places or range(self.width)

    def values(self, row: Row) -> list[str]:
        """What the row has at those places."""
        cells = (plain(row.cells[i]) for i in self.places if i < len(row.cells))
        return [cell for cell in cells if cell not in MISSING]

    def spans(self, row: Row) -> bool:
        """Whether it has cells across the table. R's header is one short."""
        if self.spaced:
            return max(self.width - 1, 2) <= len(row.cells) <= self.width
        return any(map(plain, row.cells[1:]))

    def is_data(self, row: Row) -> bool:
        values = self.values(row)
        return len(row.cells) >= min(self.width, 2) and {*map(is_value, values)} == {True}

    def is_prose(self, row: Row) -> bool:
        """Whether a word stands where values should start. Other rows are data, if faulty."""
        first, is_whole = self.places[0] if self.places else 0, len(row.cells) == self.width
        if is_whole and first < self.width and row.cells[first][:2].isdigit():  # be quick for most
            return False
        if (
            not is_whole
            and re.search(
                r"[^\W\d]{3} [^\W\d]{2}", " ".join(row.cells[: None if self.spaced else 1])
            )
            and not self.is_data(row)
        ):
            return True  # such as "6 rows exported"
        values = self.values(row) if self.spans(row) else [*map(plain, row.cells[:1])]
        # An id such as QC may stand in a column of numbers that is not read.
        return bool(values) and is_word(values[0]) and sum(map(is_value, values)) < 2

    def is_header(self, row: Row) -> bool:
        """Whether it could name the columns."""
        values = self.values(row)
        # A lone cell is a title, even if it is indented. `,y` leaves the first name out.
        names = sum(bool(plain(cell)) for cell in row.cells)
        wide = self.spans(row) and (names >= 2 or len(row.cells) == 2)
        numeric = any(is_number(cell) or is_moment(cell) for cell in values)
        return wide and any(map(is_word, values)) and not numeric
