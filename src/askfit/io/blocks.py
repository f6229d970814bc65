"""Splits a file into blocks of data between lines of text, and keeps those of one table."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from askfit.errors import AskfitError
from askfit.io import header as headers
from askfit.io.cells import COMMENT, count_values, quote, rough_number
from askfit.io.header import Shape, names_in
from askfit.io.summaries import find_summaries, label_of
from askfit.io.table import Row, Table, check_row_count

MAX_STRAY_ROWS = 2  # So few rows of numbers under other names are settings, and not a table.


@dataclass
class Block:
    """A run of data rows, with the lines of text and the comments above it."""

    heading: list[Row] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    header: Row | None = None  # It is in this heading, or else it is that of the block above.


def narrow_to_data(table: Table, names: Sequence[str]) -> list[Block]:
    """Keep the rows of the table that has these column names, and return that table's blocks."""
    rows = table.filled_rows()
    candidates = headers.find_named_headers(rows, names)
    named, below = candidates[0] if candidates else (None, [])
    shape = Shape(below if len(below) > MAX_STRAY_ROWS else rows, table.separator)
    blocks = _split_blocks(rows, shape, named)
    largest = max(reversed(blocks), key=lambda block: len(block.rows))
    chosen = names_in(named or largest.header)
    blocks = [block for block in blocks if names_in(block.header) == chosen] or [largest]
    if not (header := blocks[0].header) and (body := blocks[0].rows):
        if headers.is_pandas_header(body[0], body[1:]):
            table.notes.append(f"Took line {body[0].line} for pandas' numbers for the columns.")
            header = body.pop(0)
        _refuse_matrix([*blocks[0].heading[-1:], *body[:1]], shape)
    table.rows, units = _rows_and_units(blocks, shape)
    check_row_count(len(table.rows))
    used = {row.line for row in [*table.rows, *units[:1], *filter(None, [header])]}
    skipped = [row for row in rows if row.line not in used]
    top, bottom = min(used, default=math.inf), max(used, default=0)
    rivals = [r for r, own in candidates[1:] if "n" not in r.kinds and len(own) > MAX_STRAY_ROWS]
    rivals += [row for row in _other_tables(skipped) if not named or row.kinds == shape.kinds]
    if rivals and table.rows:
        line = max(top, rivals[0].line)
        raise AskfitError(
            f"line {line} starts a second table. Name columns that only one table has with --x "
            f"and --y, or keep one with --skip-rows {line}- or --skip-rows {line - 1}"
        )
    above = [row for row in skipped if row.line < top and not COMMENT.match(row.cells[0])]
    table.report(above, "above the table")
    if units:
        table.take_units(units[0])
    table.report([row for row in skipped if top < row.line < bottom], "within the table")
    table.report(summaries := find_summaries(table.rows, shape), "as a summary of the rows above")
    table.report([row for row in skipped if row.line > bottom > 0], "below the table")
    dropped = {row.line for row in summaries}
    table.rows = [row for row in table.rows if row.line not in dropped]
    if header:
        headers.name_columns(table, header)
    for row in table.rows:
        if fault := table.misalignment(row, len(table.names) or shape.width):
            raise AskfitError(fault)
    return blocks


def _split_blocks(rows: list[Row], shape: Shape, named: Row | None) -> list[Block]:
    blocks, has_started = [Block()], False
    for row in rows:
        block = blocks[-1]
        is_text = shape.is_text(row) or (named is not None and row.line == named.line)
        is_text |= not has_started and bool(COMMENT.match(row.cells[0])) and row.kinds[:1] != "q"
        if shape.kinds[:1] + row.kinds[:1] == "-w":  # Above rows with no label, this is a setting.
            is_text |= not block.rows or row.line > block.rows[-1].line + 1
        if is_text and block.rows:
            # Rows with none of the table's shape, such as settings or results, are text too.
            is_data = _has_data(block, shape)
            blocks.append(Block() if is_data else Block(blocks.pop().heading + block.rows))
        (blocks[-1].heading if is_text else blocks[-1].rows).append(row)
        has_started = has_started or not COMMENT.match(row.cells[0])
    if len(blocks) > 1 and not _has_data(blocks[-1], shape):
        blocks.pop()
    for above, block in pairwise([Block(), *blocks]):
        own = [row for row in block.heading if named and names_in(row) == names_in(named)]
        is_named = named and any(row.line == named.line for row in block.heading)
        block.header = named if is_named else own[0] if own else _find_header(block, above, shape)
    return blocks


def _has_data(block: Block, shape: Shape) -> bool:
    whole = (r for r in block.rows if len(r.cells) == shape.width or r.cell(shape.places[0]))
    return any(map(shape.is_data, whole))


def _find_header(block: Block, above: Block, shape: Shape) -> Row | None:
    text = [row for row in block.heading if not (above.rows and COMMENT.match(row.cells[0]))]
    header = headers.find_header(text, shape)
    if not header or not above.rows or {*names_in(header)} & {*names_in(above.header)}:
        return header or above.header
    # Other words, such as "sensor,failed", are a faulty row if the table goes on below them.
    ends = [*above.rows[-2:], block.rows[0]]
    is_amid = above.header and ends[-1].line - ends[-2].line == sum(map(shape.spans, text)) + 1
    *earlier, last, then = (rough_number(row.cell(shape.places[0])) for row in ends)
    goes_on = any(0 < (then - last) / (last - one) <= 3 for one in earlier if one != last)
    is_faulty = is_amid or goes_on or len({*names_in(header)}) < len(names_in(header))
    return above.header if is_faulty and len(block.rows[0].cells) == shape.width else header


def _rows_and_units(blocks: list[Block], shape: Shape) -> tuple[list[Row], list[Row]]:
    """Below the header, text that spans the table holds units or is a row with a faulty cell."""
    rows, units = [], []
    for block in blocks:
        text = [row for row in block.heading if block.header and row.line > block.header.line]
        text = text if block.header or block is blocks[0] else block.heading
        own = [row for row in text if shape.spans(row) and not COMMENT.match(row.cells[0])]
        own = [row for row in own if not label_of(row) or shape.is_data(row)] + block.rows
        if block.header and len(text) < len(block.heading):
            units += (words := [*takewhile(shape.holds_units, own)])
            del own[: len(words)]
        rows += own
    return rows, units


def _other_tables(skipped: list[Row]) -> list[Row]:
    """Find where other tables start. Settings have no header, and a name in their first cell."""
    starts, start = [], None
    for above, row in pairwise([Row(0, [""], ""), *skipped]):
        if count_values(above.kinds) < 2:
            start = above if above.kinds.count("w") > 1 and "n" not in above.kinds else row
        if start and count_values(row.kinds) > 1 and not COMMENT.match(row.cells[0]):
            starts += [start] if "n" not in start.kinds or row.kinds[0] == "n" else []
    return [start for start, count in Counter(starts).items() if count > MAX_STRAY_ROWS]


def _refuse_matrix(rows: list[Row], shape: Shape) -> None:
    """Refuse a table whose first line holds a corner label and then the values of a variable."""
    for row in rows if shape.kinds.startswith("nnnn") else ():
        values = [*map(rough_number, row.cells[1 : len(row.kinds)])]
        is_ordered = values in (sorted(values), sorted(values, reverse=True))
        if is_ordered and row.kinds[1:] == shape.kinds[1:] and row.kinds[0] != "n":
            raise AskfitError(
                f"line {row.line} ({quote(*row.cells)}) looks like the top of a grid or matrix. "
                "Write one row for each point, or name two of its columns with --x and --y"
            )
