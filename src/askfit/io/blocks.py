"""This module separates a table's data rows from everything else in its file.

A file is a series of blocks: runs of data rows, each below some lines of text. Blocks with the same
header belong to one table. `narrow_to_data` keeps the rows of one table, and reports the rest. It
also drops summary rows, such as a spreadsheet's totals, if their numbers prove what they are.

Rows are judged by their `kinds`, one letter for each cell: "n" for a number, "w" for words and "-"
for a missing value. See `cells.kinds_of`.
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
from askfit.io.cells import COMMENT, clean_cell, count_values, guess_number
from askfit.io.header import RowShape, header_names
from askfit.io.table import Row, Table, check_row_count

MAX_STRAY_ROWS = 2  # Up to this many rows of numbers under other names are settings, not a table.
TREND_ROWS = 5  # The trend of x is judged on this many rows above a line of text.

# A measurement may equal a statistic by chance. A row is dropped only if that is less likely than
# this. A row that also holds words needs less evidence.
MAX_CHANCE, MAX_CHANCE_WITH_TEXT = 1e-4, 5e-3
# A summary without a label needs this many rows above it, and must be one of the last rows.
MIN_ROWS_ABOVE, MAX_CLOSING_ROWS = 5, 12
MAX_LABEL_COUNT = 1000  # A statistic's name that is on more rows than this is part of the data.
MAX_UNLABELLED_ROWS = 10_000  # A longer table is searched only if some row names a statistic.


def _spreads(values: np.ndarray) -> list[np.ndarray]:
    """Return each column's SD, variance, standard error and CV in percent, for ddof 0 and 1."""
    spreads = []
    for ddof in (0, 1):
        sd = np.nanstd(values, 0, ddof=ddof)
        spreads += [sd, sd**2, sd / len(values) ** 0.5, 100 * sd / np.nanmean(values, 0)]
    return spreads


# Each key is a pattern for a summary's label. Its function takes the values above the summary, as
# (rows, columns), and returns the statistics that the label may mean, each as (columns,).
_SUM_OR_MEAN = r"(grand |sub)?totals?|sum(me)?|means?|averages?|avg|mittelwert|moyenne|promedio"
_STATISTICS: dict[str, Callable[[np.ndarray], object]] = {
    _SUM_OR_MEAN: lambda v: [np.nansum(v, 0), np.nanmean(v, 0)],
    r"median": lambda v: np.nanmedian(v, 0),
    r"min(imum)?|max(imum)?|range": lambda v: [np.nanmin(v, 0), np.nanmax(v, 0), np.ptp(v, 0)],
    r"n|count": lambda v: np.isfinite(v).sum(0),
    r"st(d|andard)?\W*(dev|err)\w*|s\.?d|std|s\.?e\.?m?|var(iance)?|rsd|cv": _spreads,
}
_LABEL = re.compile(rf"(?i)\W*({'|'.join(_STATISTICS)})(?:\W*| \D.*)")


class Block(NamedTuple):
    """A block is a run of data rows, with the text above it."""

    heading: list[Row]  # These are the lines of text and the comments since the block above.
    rows: list[Row]
    header: Row | None  # It is in this heading, or else it is inherited from the block above.


def narrow_to_data(table: Table, names: Sequence[str]) -> list[Block]:
    """Narrow `table` to the data rows of one table, set its names and units, and return its blocks.

    That is the table whose header has the column `names`, or else the one with the largest block.
    Skipped rows are reported in `table.notes`. If a second table could be meant, this is an error.
    """
    rows = table.filled_rows()
    candidates = headers.find_named_headers(rows, names)
    named, below = candidates[0] if candidates else (None, [])
    shape = RowShape(below if len(below) > MAX_STRAY_ROWS else rows, table.separator)
    blocks = _split_blocks(rows, shape, named)
    largest = max(reversed(blocks), key=lambda block: len(block.rows))  # The last one wins a tie.
    wanted = header_names(named or largest.header)
    blocks = [block for block in blocks if header_names(block.header) == wanted] or [largest]
    body, header = blocks[0].rows, blocks[0].header
    if body and not header and headers.is_pandas_header(body[0], body[1:]):
        table.notes.append(f"Took line {body[0].line} for the column numbers that pandas writes.")
        header = body.pop(0)
    table.rows, units = _data_and_unit_rows(blocks, shape)
    check_row_count(len(table.rows))

    used = {row.line for row in [*table.rows, *units[:1], header] if row}
    skipped = [row for row in rows if row.line not in used]
    top, bottom = min(used, default=float("inf")), max(used, default=0)
    # Another table is in the way if it has the same names. If none were found, any table is.
    others = [r for r, data in candidates[1:] if "n" not in r.kinds and len(data) > MAX_STRAY_ROWS]
    others += [r for r in _other_tables(skipped, shape) if not named or r.kinds == shape.kinds]
    if others and table.rows:
        line = max(top, others[0].line)
        raise AskfitError(
            f"line {line} starts a second table. Name columns that only one table has with --x "
            f"and --y, or keep one with --skip-rows {line}- or --skip-rows {line - 1}"
        )

    above = [row for row in skipped if row.line < top and not COMMENT.match(row.cells[0])]
    table.note_skipped(above, "above the table")
    table.set_units(units)
    table.note_skipped([row for row in skipped if top < row.line < bottom], "within the table")
    summaries = _find_summaries(table.rows, shape.value_columns)
    table.note_skipped(summaries, "as a summary of the rows above")
    table.note_skipped([row for row in skipped if row.line > bottom > 0], "below the table")
    if summaries:
        table.rows = sorted(set(table.rows) - set(summaries))
    if header:
        headers.name_columns(table, header)
    for row in table.rows:
        if problem := table.misalignment(row, len(table.names) or shape.width):
            raise AskfitError(problem)
    return blocks


def is_monotonic(x: list[float]) -> bool:
    """Return whether the values never rise or never fall."""
    return sorted(x) in (x, x[::-1])


def _split_blocks(rows: list[Row], shape: RowShape, named: Row | None) -> list[Block]:
    """Split the rows into at least one block. `named` is the header that has the user's names."""
    comments = takewhile(lambda row: COMMENT.match(row.cells[0]) and row.kinds[:1] != "q", rows)
    text_lines = {row.line for row in [*comments, named] if row}
    blocks, heading = list[Block](), list[Row]()
    for is_text, group in groupby(rows, lambda row: row.line in text_lines or shape.is_text(row)):
        run = list(group)
        # Above rows that start with an empty cell, a row that starts with a word is a setting.
        settings = list(takewhile(lambda row: shape.kinds[:1] == "-" and row.kinds[:1] == "w", run))
        aligned = (r for r in run if len(r.cells) == shape.width or r.cell(shape.value_columns[0]))
        # A run in which no row has the table's shape, such as settings or results, is text too.
        if is_text or settings == run or not any(map(shape.is_data, aligned)):
            heading += run
        else:
            block = Block(heading + settings, run[len(settings) :], header=None)
            blocks.append(block._replace(header=_block_header(block, blocks, shape, named)))
            heading = []
    top = list(takewhile(lambda row: row.line in text_lines or shape.is_text(row), rows))
    return blocks or [Block(top, rows[len(top) :], named or headers.find_header(top, shape))]


def _block_header(
    block: Block, earlier: list[Block], shape: RowShape, named: Row | None
) -> Row | None:
    """Find a block's header in its heading, or else inherit that of the last `earlier` block."""
    for row in reversed(block.heading):
        if named and (row.line == named.line or header_names(row) == header_names(named)):
            return named._replace(line=row.line)
    text = [row for row in block.heading if not (earlier and COMMENT.match(row.cells[0]))]
    header = headers.find_header(text, shape)
    above, inherited = (earlier[-1].rows, earlier[-1].header) if earlier else ([], None)
    names = header_names(header)
    if not header or not above or set(names) & set(header_names(inherited)):
        return header or inherited
    # New words, such as "sensor,failed", are a faulty row if the table continues below them.
    neighbours = [*above[-TREND_ROWS:], block.rows[0]]
    x = [guess_number(row.cell(shape.value_columns[0])) for row in neighbours]
    is_adjacent = block.rows[0].line - above[-1].line == sum(map(shape.spans, text)) + 1
    continues = is_monotonic(x) and abs(x[-1] - x[-2]) <= 10 * abs(x[-2] - x[0])
    restarts = len(x) > TREND_ROWS and is_monotonic(x[:-1]) and not is_monotonic(x)
    repeats_a_name = len(set(names)) < len(names)
    is_faulty = continues or repeats_a_name or (inherited and is_adjacent and not restarts)
    return inherited if is_faulty and len(block.rows[0].cells) == shape.width else header


def _data_and_unit_rows(blocks: list[Block], shape: RowShape) -> tuple[list[Row], list[Row]]:
    """Return the data rows of one table's blocks, and the rows that hold its units.

    Below the header, text that spans the table either holds units or is a row with a faulty cell.
    A faulty row is kept, so that it is reported when its column is read.
    """
    rows, units = list[Row](), list[Row]()
    for index, (heading, body, header) in enumerate(blocks):
        text = [row for row in heading if (row.line > header.line if header else index > 0)]
        kept = [row for row in text if shape.spans(row) and not COMMENT.match(row.cells[0])]
        kept = [row for row in kept if not _statistic_label(row) or shape.is_data(row)] + body
        has_header = header and text != heading  # Units can only follow the block's own header.
        new_units = list(takewhile(shape.holds_units, kept)) if has_header else []
        if new_units and units and header_names(new_units[0]) != header_names(units[0]):
            line = new_units[0].line
            raise AskfitError(f"line {line} has other units. Stop there with --skip-rows {line}-")
        rows += kept[len(new_units) :]
        units += new_units
    return rows, units


def _other_tables(skipped: list[Row], shape: RowShape) -> list[Row]:
    """Return the first row of each other table among the skipped rows.

    A list of settings is not a table. It has no header, and a name in the first cell of each row.
    """
    sizes, start = Counter[Row](), None
    for above, row in pairwise([Row(0, ("",), ""), *skipped]):
        if count_values(above.kinds) < 2:  # A table may start here, or at a header just above.
            start = above if above.kinds.count("w") > 1 and "n" not in above.kinds else row
        has_values = count_values(row.kinds) > 1 and not COMMENT.match(row.cells[0])
        if start and has_values and ("n" not in start.kinds or row.kinds[0] == "n"):
            # A row of the main table's shape counts double, as it may have been cut off from it.
            sizes[start] += 2 if row.kinds == shape.kinds else 1
    return [start for start, size in sizes.items() if size > MAX_STRAY_ROWS]


def _statistic_label(row: Row) -> str:
    """Return the name of a statistic that one of the row's cells holds, or ""."""
    words = (cell for cell, kind in zip(row.cells, row.kinds, strict=False) if kind == "w")
    return next((match[1] for match in map(_LABEL.fullmatch, words) if match), "")


def _find_summaries(rows: list[Row], columns: list[int]) -> list[Row]:
    """Return the rows whose values in `columns` prove them to be summaries.

    A row that names another statistic directly below a summary needs no proof.
    """
    labels = [_statistic_label(row) if "w" in row.kinds else "" for row in rows]
    counts, closing = Counter(labels), range(max(len(rows) - MAX_CLOSING_ROWS, 0), len(rows))
    labelled = [i for i, label in enumerate(labels) if label and counts[label] <= MAX_LABEL_COUNT]
    if not labelled and len(rows) > MAX_UNLABELLED_ROWS:
        return []
    values = np.array([[guess_number(row.cell(i)) for i in columns] for row in rows])
    summaries, data_labels = list[int](), set()
    for index in sorted({*labelled, *(i for i in closing if not labels[i])}):
        # A total covers all the data above it, and a subtotal the data since the last summary.
        start = summaries[-1] + 1 if summaries else 0
        parts = np.delete(values[:index], summaries, axis=0), values[start:index]
        label, is_last = labels[index], index in closing and all(labels[index:])
        follows = label and start == index > 0 and label != labels[index - 1]
        if follows or any(_is_summary(rows[index], columns, above, is_last) for above in parts):
            summaries.append(index)
        elif label:
            data_labels.add(label)  # It is on a row of data, as a group called "total" would be.
    return [rows[index] for index in summaries if labels[index] not in data_labels]


def _is_summary(row: Row, columns: list[int], above: np.ndarray, is_last: bool) -> bool:
    """Return whether the row's numbers are a statistic to their last digits, and not by chance.

    `above` holds the values to summarise, as (rows, columns). A row with no label may be their sum
    or their mean. `is_last` says that only labelled rows follow this one.
    """
    label, texts = _statistic_label(row), [clean_cell(row.cell(index)) for index in columns]
    if len(above) < (2 if label else MIN_ROWS_ABOVE):
        return False
    statistic = next(f for key, f in _STATISTICS.items() if re.fullmatch(key, label or "sum", re.I))
    numbers = np.array([guess_number(text) for text in texts])
    decimals = np.array([len(re.findall(r"(?:[.,](\d*))?\D*$", text)[0]) for text in texts])
    with warnings.catch_warnings(action="ignore"):  # A column may be empty.
        # The tolerance is half a unit of the last digit. A labelled row also gets a relative one,
        # as the statistic may have been computed before the rows above were rounded.
        tolerance = np.fmax(0.51 * 10.0**-decimals, np.abs(numbers) * (3e-4 if label else 1e-12))
        expected = np.array(statistic(above)).reshape(-1, len(numbers))
        matches = (np.abs(expected - numbers) <= tolerance).any(axis=0)
        # This estimates the probability that a measurement would match in all those columns.
        chance = np.prod((tolerance / (np.nanstd(above, axis=0) + tolerance))[matches])
    all_match = 0 < matches.sum() == np.isfinite(numbers).sum()
    if label:
        return bool((matches[-1] and chance < MAX_CHANCE_WITH_TEXT) or (all_match and is_last))
    limit = MAX_CHANCE_WITH_TEXT if "w" in row.kinds else MAX_CHANCE
    return bool(all_match and matches.sum() > 1 and chance < limit)
