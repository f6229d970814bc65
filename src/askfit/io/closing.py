"""The rows of statistics that spreadsheets end in, which look much like measurements."""

import re

import numpy as np

from askfit.io.grid import Row, plain
from askfit.io.shape import Shape

CHANCE, CHANCE_WITH_LABEL = 1e-4, 5e-3  # about that of a reading which equals the means
MOST_ROWS, FEWEST_ABOVE = 12, 5
# These words start a summary whatever follows them. The others could be a sample's name.
_STATISTIC = re.compile(
    r"(?i)\W*((grand |sub)?totals?|sum(me)?|mean|average|avg|median|mittelwert|moyenne|promedio"
    r"|st(d|andard)?\W*(dev|err)\w*)(\W*| \D.*)"
)
_SHORT_LABEL = re.compile(
    r"(?i)\W*(min(imum)?|max(imum)?|count|range|s\.?d|s\.?e\.?m?|std|var(iance)?|rsd|cv)\W*"
)


def count_summary_rows(rows: list[Row], shape: Shape) -> int:
    """They start at a label that no row above has, or at the columns' own means or sums."""
    for start in range(max(len(rows) - MOST_ROWS, 1), len(rows)):
        above, closing = rows[:start], rows[start:]
        labels = [_label(row, above[-1000:]) for row in closing]
        is_short = len(closing) <= max(start, FEWEST_ABOVE)
        if all(labels) or (is_short and _STATISTIC.fullmatch(labels[0])):
            return len(closing)
        if is_short and _sums_up(closing[0], above, shape):
            return len(closing)
    return 0


def _label(row: Row, above: list[Row]) -> str:
    cells = [cell for cell in row.cells if cell.strip()]
    labels = [*filter(_STATISTIC.fullmatch, cells), *filter(_SHORT_LABEL.fullmatch, cells[:1])]
    return next((new for new in labels if not any(new in other.cells for other in above)), "")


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
    chance = CHANCE_WITH_LABEL if len(row.cells) > len(texts) else CHANCE
    # A reading at the middle of a line is its mean too, so chance must be ruled out by digits.
    sharp = np.prod(close / (columns.std(axis=0) + close)) < chance
    return sharp and any(
        (abs(f(columns, axis=0) - table[-1]) <= close).all() for f in (np.mean, np.sum)
    )


def _number(cell: str) -> float:
    return float(plain(cell).replace(",", "."))
