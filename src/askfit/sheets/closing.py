"""The rows of statistics that spreadsheets end in, which look much like measurements."""

import re

import numpy as np

from askfit.sheets.grid import Row, plain
from askfit.sheets.shape import Shape

MOST_ROWS, FEWEST_ABOVE = 12, 5
_LABEL = re.compile(
    r"(?i)\W*((grand |sub)?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|count|range"
    r"|s\.?d|s\.?e\.?m?|std|st(d|andard)?\W*(dev|err)\w*|var(iance)?|r?sd|cv)\W*"
)


def count_summary_rows(rows: list[Row], shape: Shape) -> int:
    """They start at a label that no row above has, or at the columns' own means or sums."""
    for start in range(max(len(rows) - MOST_ROWS, 1), len(rows)):
        above, closing = rows[:start], rows[start:]
        labelled = [_has_label(row, above[-1000:]) for row in closing]
        if all(labelled) or (_sums_up(closing[0], above, shape) and len(closing) < start):
            return len(closing)
    return 0


def _has_label(row: Row, above: list[Row]) -> bool:
    labels = [cell for cell in row.cells if _LABEL.fullmatch(cell) and not re.search(r"\d", cell)]
    return any(not any(label in other.cells for other in above) for label in labels)


def _sums_up(row: Row, above: list[Row], shape: Shape) -> bool:
    """Whether its values are, to their last digits, the means or the sums of those above."""
    texts = shape.values(row)
    if not FEWEST_ABOVE <= len(above) <= 10_000 or not len(texts) == len(shape.places) >= 2:
        return False
    try:
        table = np.array([[_number(r.cells[i]) for i in shape.places] for r in [*above, row]])
    except (ValueError, IndexError):
        return False
    digits = np.array([len(re.split(r"[.,]", f"{text}.")[1]) for text in texts])
    close, columns = 0.51 * 10.0**-digits, table[:-1]
    # A reading at the middle of a line is its mean too, so chance must be ruled out by digits.
    sharp = np.prod(close / (columns.std(axis=0) + close)) < 1e-4
    return sharp and any(
        (abs(f(columns, axis=0) - table[-1]) <= close).all() for f in (np.mean, np.sum)
    )


def _number(cell: str) -> float:
    return float(plain(cell).replace(",", "."))
