"""Finds the rows that are statistics of the rows above them, as a spreadsheet's totals are."""

import re
import warnings
from collections import Counter
from collections.abc import Callable

import numpy as np

from askfit.io.cells import plain, rough_number
from askfit.io.table import Row

# A measurement may equal a statistic. A row is dropped only if that is less likely than this.
MAX_CHANCE, MAX_CHANCE_WITH_TEXT = 1e-4, 5e-3
MIN_ROWS_ABOVE, MAX_CLOSING_ROWS, MAX_LABELS, MAX_UNLABELLED_TABLE = 5, 12, 1000, 10_000
_CENTRAL = r"(grand |sub)?totals?|sum(me)?|means?|averages?|avg|mittelwert|moyenne|promedio"
_STATISTICS: dict[str, Callable[[np.ndarray], object]] = {
    _CENTRAL: lambda v: [np.nansum(v, 0), np.nanmean(v, 0)],
    r"median": lambda v: np.nanmedian(v, 0),
    r"min(imum)?|max(imum)?|range": lambda v: [np.nanmin(v, 0), np.nanmax(v, 0), np.ptp(v, 0)],
    r"n|count": lambda v: np.isfinite(v).sum(0),
    r"st(d|andard)?\W*(dev|err)\w*|s\.?d|std|s\.?e\.?m?|var(iance)?|rsd|cv": lambda v: [
        [(sd := np.nanstd(v, 0, ddof=ddof)), sd**2, sd / len(v) ** 0.5, 100 * sd / np.nanmean(v, 0)]
        for ddof in (0, 1)
    ],
}
_LABEL = re.compile(rf"(?i)\W*({'|'.join(_STATISTICS)})(?:\W*| \D.*)")


def label_of(row: Row) -> str:
    """Return the name of a statistic that one of the row's cells holds, or ""."""
    words = (cell for cell, kind in zip(row.cells, row.kinds, strict=False) if kind == "w")
    return next((found[1] for found in map(_LABEL.fullmatch, words) if found), "")


def find_summaries(rows: list[Row], columns: list[int]) -> list[Row]:
    """Return the rows whose numbers prove them to be summaries, and labelled rows below those."""
    labels = [label_of(row) if "w" in row.kinds else "" for row in rows]
    counts, closing = Counter(labels), range(max(len(rows) - MAX_CLOSING_ROWS, 0), len(rows))
    places = [i for i, label in enumerate(labels) if label and counts[label] <= MAX_LABELS]
    if not places and len(rows) > MAX_UNLABELLED_TABLE:
        return []
    values = np.array([[rough_number(row.cell(i)) for i in columns] for row in rows])
    found, unproved = [-1], set()
    for place in sorted({*places, *(i for i in closing if not labels[i])}):
        # A total covers all the data above it, and a subtotal those since the last summary.
        parts = np.delete(values[:place], found[1:], axis=0), values[found[-1] + 1 : place]
        label, is_last = labels[place], place in closing and all(labels[place:])
        follows = label and found[-1] == place - 1 >= 0 and label != labels[place - 1]
        if follows or any(_is_proved(rows[place], columns, above, is_last) for above in parts):
            found.append(place)
        elif label:
            unproved.add(label)  # It is also on a row of data, as a group called total would be.
    return [rows[place] for place in found[1:] if labels[place] not in unproved]


def _is_proved(row: Row, columns: list[int], above: np.ndarray, is_last: bool) -> bool:
    """Return whether the row's numbers are a statistic to their last digits, and not by chance."""
    label, texts = label_of(row), [plain(row.cell(place)) for place in columns]
    if len(above) < (2 if label else MIN_ROWS_ABOVE):
        return False
    statistic = next(f for key, f in _STATISTICS.items() if re.fullmatch(key, label or "sum", re.I))
    numbers = np.array([*map(rough_number, texts)])
    digits = np.array([len(re.findall(r"(?:[.,](\d*))?\D*$", text)[0]) for text in texts])
    with warnings.catch_warnings(action="ignore"):  # A column may be empty.
        # The statistic may have been computed before the rows above were rounded.
        tolerance = np.fmax(0.51 * 10.0**-digits, np.abs(numbers) * (3e-4 if label else 1e-12))
        expected = np.array(statistic(above)).reshape(-1, len(numbers))
        is_equal = (np.abs(expected - numbers) <= tolerance).any(axis=0)
        chance = np.prod((tolerance / (np.nanstd(above, axis=0) + tolerance))[is_equal])
    is_whole = 0 < is_equal.sum() == np.isfinite(numbers).sum()
    if label:
        return bool((is_equal[-1] and chance < MAX_CHANCE_WITH_TEXT) or (is_whole and is_last))
    limit = MAX_CHANCE_WITH_TEXT if "w" in row.kinds else MAX_CHANCE
    return bool(is_whole and is_equal.sum() > 1 and chance < limit)
