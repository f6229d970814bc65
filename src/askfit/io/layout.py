"""Finds a file's table: the longest run of rows of one shape. All else is skipped with a note."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from askfit.errors import AskfitError
from askfit.io.closing import count_summary_rows
from askfit.io.grid import (
    COMMENT,
    HASH_ID,
    MISSING,
    Grid,
    Row,
    check_row_count,
    is_number,
    is_value,
    is_word,
    list_lines,
    plain,
    quote,
    sample_of,
)
from askfit.io.header import find_header, has_row_names, is_pandas_header, is_units
from askfit.io.shape import Shape

STRAY_ROWS = 2  # so few, beyond a line of words, are settings that happen to have the table's shape


class Table(NamedTuple):
    """A grid without its titles, comments and summaries."""

    header: Sequence[str]  # Empty if there is none.
    rows: list[Row]
    notes: list[str]
    units: dict[int, str]  # by column


def find_table(grid: Grid, asked: list[str]) -> Table:
    """`asked` holds the user's column names, which settle which line is the header."""
    rows, comments = _without_comments(grid)
    shape = Shape([*sample_of(rows)] or comments[-1:], grid.separator)
    start, stop = _extent(rows, shape)
    check_row_count(stop - start - 1)
    first = next((i for i in range(start, stop) if shape.is_data(rows[i])), stop)
    leading = [row for row in comments if first == len(rows) or row.line < rows[first].line]
    header = find_header(rows[:first], rows[first : first + 1], leading, shape, asked)
    notes = list(grid.notes)
    units: dict[int, str] = {}

    def skip(skipped: list[Row], what: str) -> None:
        if skipped:
            lines = list_lines([row.line for row in skipped])
            notes.append(f"Skipped {lines} {what}, starting {quote(*skipped[0].cells)}.")

    if header is None and first < stop:
        line, verdict = rows[first].line, is_pandas_header(rows[first], rows[first + 1 : stop])
        if verdict:
            header, fix = rows[first], "If it is a point, write it with decimals."
            notes.append(f"Took line {line} for the numbers that pandas names columns by. {fix}")
        elif verdict is None:
            notes.append(f"Took line {line} for a point. If it is pandas' header, remove it.")
    if header in rows[: first + 1]:
        start = rows.index(header) + 1
    skip([row for row in rows[:start] if row != header], "above the table")
    while (
        header and start < first and (_has_words_only(row := rows[start], shape) or is_units(row))
    ):
        if shape.spans(row) and not units:
            cells = enumerate(plain(cell).strip("()[]") for cell in row.cells)
            units = {place: unit for place, unit in cells if unit not in MISSING}
        notes.append(f"Skipped line {row.line} as units: {quote(*row.cells)}.")
        start += 1
    under = [row for row in leading if header and row.line > header.line]
    under = [row for row in under if any(map(is_value, row.cells[1:]))]  # they could pass for rows
    if among := [row.line for row in [*under, *comments[len(leading) :]]]:
        notes.append(f"Skipped comments on {list_lines(among)}.")
    end = stop - count_summary_rows(rows[start:stop], shape)
    skip(rows[end:stop], "as a summary of the rows above")
    skip(rows[stop:], "below the table")
    names = [" ".join(cell.split()) for cell in header.cells] if header else []
    if header and has_row_names(header, rows[start:end], grid):
        names = ["", *names]
        notes.append("The header is one name short, so the first column is taken to name the rows.")
    check_row_count(end - start)
    _check_rows(rows[start:end], names, shape, grid.separator)
    return Table(names, rows[start:end], notes, units)


def _without_comments(grid: Grid) -> tuple[list[Row], list[Row]]:
    """A row that starts with # is data if most rows do, or if #12 stands among other names."""
    marked = [bool(COMMENT.match(row.cells[0])) for row in grid.rows]
    if not any(marked):
        return grid.rows, []
    tagged = [row for row in grid.rows if row.cells[0].lstrip()[1:2].isalnum()]
    tagged = [
        row
        for row in tagged
        if row.cells[0].lstrip()[0] == "#" and any(map(is_value, row.cells[1:]))
    ]
    bare = [row for row, mark in zip(grid.rows, marked, strict=True) if not mark]
    bare = [row for row in bare if any(map(is_value, row.cells[1:]))] if tagged else bare
    among_names = all(not is_value(row.cells[0]) for row in sample_of(bare))
    if len(tagged) <= len(bare) + (not bare) or not among_names:
        tagged = [row for row in tagged if among_names and HASH_ID.match(row.cells[0])]
    data = {row.line for row in tagged}
    rows: list[Row] = []
    comments: list[Row] = []
    for row, mark in zip(grid.rows, marked, strict=True):
        (comments if mark and row.line not in data else rows).append(row)
    return rows, comments


def _extent(rows: list[Row], shape: Shape) -> tuple[int, int]:
    """From the first run of data to the last. Words between those are faults, to be named later."""
    runs, place = [], 0
    for is_prose, group in groupby(rows, shape.is_prose):
        run = list(group)
        if not is_prose and any(map(shape.is_data, run)):
            runs.append(range(place, place + len(run)))
        place += len(run)
    if not runs:
        return len(rows), len(rows)
    longest = max(reversed(runs), key=len)

    def is_stray(run: range, between: list[Row]) -> bool:
        # A logger's ERR,ERR is a row that failed, and no heading.
        headings = [
            row for row in between if len(set(row.cells) - {""}) == len([*filter(None, row.cells)])
        ]
        parted = any(_has_words_only(row, shape) for row in headings)
        # Nor is one line of words in the midst of a table that has its header already.
        lines = [row.line for row in rows[max(run.start - 1, 0) : longest.start + 1]]
        is_headed = run.start < longest.start and run.start and shape.is_header(rows[run.start - 1])
        in_midst = is_headed and len(between) == 1 and lines[-1] - lines[0] == len(lines) - 1
        return parted and len(run) <= STRAY_ROWS and run != longest and not in_midst

    while len(runs) > 1 and is_stray(runs[0], rows[runs[0].stop : longest.start]):
        del runs[0]
    while len(runs) > 1 and is_stray(runs[-1], rows[longest.stop : runs[-1].start]):
        del runs[-1]
    return runs[0].start, runs[-1].stop


def _has_words_only(row: Row, shape: Shape) -> bool:
    values = shape.values(row) if shape.spans(row) else row.cells[:1]
    return bool(values) and all(map(is_word, values))


def _check_rows(rows: list[Row], names: list[str], shape: Shape, separator: str) -> None:
    width = len(names) or shape.width
    # In these files a short row does not show which of its cells is missing.
    needs_all = width > 2 and (separator == " " or (separator == "," and not names))
    for line, cells in rows:
        if names and cells[0] == names[0] and [*cells] == names and any(map(is_word, cells)):
            raise AskfitError(f"line {line} starts a second table. Keep one table in a file")
        if len(cells) < width:
            ragged = needs_all
        else:
            ragged = len(cells) > width and (separator == " " or any(map(is_number, cells[width:])))
        if ragged and separator:
            fix = "If commas also mark decimals or thousands, separate columns with semicolons"
            raise AskfitError(
                f"line {line} ({quote(separator.join(cells))}) has {len(cells)} cells, but the "
                f"table has {width} columns. "
                + (fix if separator == "," else "Give each column one cell, with NA for a gap")
            )
