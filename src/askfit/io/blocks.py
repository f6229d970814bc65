"""Finds the rows that are statistics of the rows above them, as a spreadsheet's totals are.

Splits a file into blocks of data between lines of text, and keeps those of one table.
"""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from askfit.errors import AskfitError
from askfit.io import header as headers
from askfit.io.cells import COMMENT, count_values, plain, rough_number
from askfit.io.header import Shape, names_in
from askfit.io.table import Row, Table, check_row_count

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


MAX_STRAY_ROWS = 2  # So few rows of numbers under other names are settings, and not a table.


class Block(NamedTuple):
    """A run of data rows, with the lines of text and the comments above it."""

    heading: list[Row]
    rows: list[Row]
    header: Row | None  # It is in this heading, or else it is that of the block above.


def narrow_to_data(table: Table, names: Sequence[str]) -> list[Block]:
    """Keep the rows of the table that has these column names, and return that table's blocks."""
    candidates = headers.find_named_headers(rows := table.filled_rows(), names)
    named, below = candidates[0] if candidates else (None, [])
    shape = Shape(below if len(below) > MAX_STRAY_ROWS else rows, table.separator)
    blocks = _split_blocks(rows, shape, named)
    largest = max(reversed(blocks), key=lambda block: len(block.rows))
    blocks = [b for b in blocks if names_in(b.header) == names_in(named or largest.header)]
    _, body, header = (blocks := blocks or [largest])[0]
    if body and not header and headers.is_pandas_header(body[0], body[1:]):
        table.notes.append(f"Took line {body[0].line} for pandas' numbers for the columns.")
        header = body.pop(0)
    table.rows, units = _rows_and_units(blocks, shape)
    check_row_count(len(table.rows))
    used = {row.line for row in [*table.rows, *units[:1], header] if row}
    skipped = [row for row in rows if row.line not in used]
    top, bottom = min(used, default=float("inf")), max(used, default=0)
    others = [r for r, own in candidates[1:] if "n" not in r.kinds and len(own) > MAX_STRAY_ROWS]
    others += [r for r in _other_tables(skipped, shape) if not named or r.kinds == shape.kinds]
    if others and table.rows:
        line = max(top, others[0].line)
        raise AskfitError(
            f"line {line} starts a second table. Name columns that only one table has with --x "
            f"and --y, or keep one with --skip-rows {line}- or --skip-rows {line - 1}"
        )
    above = [row for row in skipped if row.line < top and not COMMENT.match(row.cells[0])]
    table.report(above, "above the table")
    table.take_units(units)
    table.report([row for row in skipped if top < row.line < bottom], "within the table")
    summaries = find_summaries(table.rows, shape.places)
    table.report(summaries, "as a summary of the rows above")
    table.report([row for row in skipped if row.line > bottom > 0], "below the table")
    table.rows = sorted({*table.rows} - {*summaries}) if summaries else table.rows
    if header:
        headers.name_columns(table, header)
    for row in table.rows:
        if fault := table.misalignment(row, len(table.names) or shape.width):
            raise AskfitError(fault)
    return blocks


def is_ordered(x: list[float]) -> bool:
    """Return whether the values never rise or never fall."""
    return sorted(x) in (x, x[::-1])


def _split_blocks(rows: list[Row], shape: Shape, named: Row | None) -> list[Block]:
    comments = takewhile(lambda row: COMMENT.match(row.cells[0]) and row.kinds[:1] != "q", rows)
    text = {row.line for row in [*comments, named] if row}
    blocks, heading = list[Block](), list[Row]()
    for is_text, group in groupby(rows, lambda row: row.line in text or shape.is_text(row)):
        run = [*group]
        # Above rows that start with an empty cell, a row that starts with a word is a setting.
        settings = [*takewhile(lambda row: shape.kinds[:1] + row.kinds[:1] == "-w", run)]
        whole = (r for r in run if len(r.cells) == shape.width or r.cell(shape.places[0]))
        # Rows with none of the table's shape, such as settings or results, are text too.
        if is_text or settings == run or not any(map(shape.is_data, whole)):
            heading += run
        else:
            block = Block(heading + settings, run[len(settings) :], None)
            blocks.append(block._replace(header=_find_header(block, blocks, shape, named)))
            heading = []
    top = [*takewhile(lambda row: row.line in text or shape.is_text(row), rows)]
    return blocks or [Block(top, rows[len(top) :], named or headers.find_header(top, shape))]


def _find_header(block: Block, blocks: list[Block], shape: Shape, named: Row | None) -> Row | None:
    """Find a block's header in its heading, or else take that of the last of the `blocks` above."""
    for row in reversed(block.heading):
        if named and (row.line == named.line or names_in(row) == names_in(named)):
            return named._replace(line=row.line)
    text = [row for row in block.heading if not (blocks and COMMENT.match(row.cells[0]))]
    header = headers.find_header(text, shape)
    _, above, inherited = blocks[-1] if blocks else Block([], [], None)
    if not header or not above or {*names_in(header)} & {*names_in(inherited)}:
        return header or inherited
    # Other words, such as "sensor,failed", are a faulty row if the table goes on below them.
    x = [rough_number(row.cell(shape.places[0])) for row in [*above[-5:], block.rows[0]]]
    is_amid = block.rows[0].line - above[-1].line == sum(map(shape.spans, text)) + 1
    goes_on = is_ordered(x) and abs(x[-1] - x[-2]) <= 10 * abs(x[-2] - x[0])
    starts_again = len(x) > 5 and is_ordered(x[:-1]) and not is_ordered(x)
    is_repetitive = len({*names_in(header)}) < len(names_in(header))
    is_faulty = goes_on or is_repetitive or (inherited and is_amid and not starts_again)
    return inherited if is_faulty and len(block.rows[0].cells) == shape.width else header


def _rows_and_units(blocks: list[Block], shape: Shape) -> tuple[list[Row], list[Row]]:
    """Below the header, text that spans the table holds units or is a row with a faulty cell."""
    rows, units = list[Row](), list[Row]()
    for place, (heading, body, header) in enumerate(blocks):
        text = [row for row in heading if (row.line > header.line if header else place > 0)]
        own = [row for row in text if shape.spans(row) and not COMMENT.match(row.cells[0])]
        own = [row for row in own if not label_of(row) or shape.is_data(row)] + body
        words = [*takewhile(shape.holds_units, own)] if header and text != heading else []
        if words and units and names_in(words[0]) != names_in(units[0]):
            line = words[0].line
            raise AskfitError(f"line {line} has other units. Stop there with --skip-rows {line}-")
        rows += own[len(words) :]
        units += words
    return rows, units


def _other_tables(skipped: list[Row], shape: Shape) -> list[Row]:
    """Find where other tables start. Settings have no header, and a name in their first cell."""
    counts, start = Counter[Row](), None
    for above, row in pairwise([Row(0, ("",), ""), *skipped]):
        if count_values(above.kinds) < 2:
            start = above if above.kinds.count("w") > 1 and "n" not in above.kinds else row
        is_row = start and count_values(row.kinds) > 1 and not COMMENT.match(row.cells[0])
        if start and is_row and ("n" not in start.kinds or row.kinds[0] == "n"):
            # A row of the table's own shape counts double, as it may have been cut off from it.
            counts[start] += 2 if row.kinds == shape.kinds else 1
    return [start for start, count in counts.items() if count > MAX_STRAY_ROWS]
