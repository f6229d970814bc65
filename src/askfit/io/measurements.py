"""Reads x, y, their errors and their groups from a user's file."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from askfit.engine.dataset import Column, Dataset, plain_names
from askfit.errors import AskfitError
from askfit.io.blocks import Block, narrow_to_data
from askfit.io.cells import MISSING, TIME, count_values, plain, quote, rough_number
from askfit.io.columns import filled_columns, pick_columns
from askfit.io.files import opened
from askfit.io.header import names_in, uncommented
from askfit.io.labels import read_labels
from askfit.io.numbers import read_numbers, suspected_codes
from askfit.io.table import ReadOptions, Table, list_lines
from askfit.io.times import holds_times, read_times


class Measurements(NamedTuple):
    """A file's complete rows, and sentences for the user on how it was read."""

    data: Dataset
    notes: tuple[str, ...]
    unread: tuple[str, ...] = ()  # These are the names of the table's other columns.


def read_measurements(
    path: Path,
    x: str | Sequence[str] | None = None,
    y: str | None = None,
    sigma: str | None = None,
    allow_empty: bool = False,
    by: str | None = None,
    options: ReadOptions | None = None,
) -> Measurements:
    """Read text or a workbook from a file, or from standard input if the path is `-`.

    Columns are picked by name, or by their number from 1. With `y` and no `x`, the inputs are all
    the other columns of numbers. The column `by` holds the rows' groups.
    """
    inputs = [x] if isinstance(x, str) else [*(x or ())]
    roles = {"y": y, "sigma": sigma, "by": by}
    asked = {role: name for role, name in roles.items() if name is not None}
    with opened(path, options or ReadOptions(), names := [*inputs, *asked.values()]) as table:
        blocks = narrow_to_data(table, names)
        if not table.names and not table.rows:
            table.names = [*(inputs or ["x"]), *({"y": "y"} | asked).values()]
        found = _measure(table, blocks, inputs, asked)
        if not len(found.data) and not allow_empty:
            raise AskfitError(" ".join(["there are no rows of numbers.", *found.notes])[:-1])
    return found


def _measure(
    table: Table, blocks: list[Block], inputs: list[str], asked: dict[str, str]
) -> Measurements:
    columns, gaps = filled_columns(table), []
    x, roles = pick_columns(table, columns, inputs, asked)
    # A run that was stopped early ends in unfilled rows, whose times must not be counted.
    while table.rows and plain(table.rows[-1].cell(roles["y"])) in MISSING:
        gaps.append(table.rows.pop().line)
    by = [roles.pop("by")] if "by" in roles else []
    for place in () if table.options.fill_down or "" in table.options.na else (*x, *by):
        _refuse_merged_cells(table, place, roles["y"], columns[place])
    places = dict(zip(plain_names(len(x)), x, strict=True)) | roles
    found = {role: _read_column(table, i, columns[i] or role, role) for role, i in places.items()}
    values = {role: numbers for role, (numbers, _) in found.items()}
    groups = np.array(read_labels(table, *by), object) if by else None
    complete = ~np.isnan([*values.values()]).any(axis=0) & (groups is None or groups != "")
    lines = np.array([row.line for row in table.rows], int)
    if gaps := sorted(gaps + lines[~complete].tolist()):
        rows = f"{len(gaps):,} row{'s' * (len(gaps) > 1)}"
        table.notes.append(f"Left out {rows} with an empty cell ({list_lines(gaps)}).")
    X = np.column_stack([*values.values()][: len(x)])[complete]
    lines, groups = lines[complete], None if groups is None else groups[complete]
    _refuse_stacked_blocks(blocks, X, lines, groups)
    sigma = values["sigma"][complete] if "sigma" in values else None
    described = tuple(column for _, column in found.values())[: len(x)]
    about = {"x_columns": described, "y_column": found["y"][1], "line_word": "line"}
    about["group_column"] = columns[by[0]] if by else ""
    data = Dataset.of(X, values["y"][complete], sigma, lines, groups=groups, **about)
    unread = tuple(name for i, name in columns.items() if name and i not in places.values())
    return Measurements(data, tuple(table.notes), unread)


def _read_column(table: Table, place: int, name: str, role: str) -> tuple[np.ndarray, Column]:
    cells = [*map(plain, table.column(place, may_fill=role.startswith("x")))]
    if holds_times(cells):
        values, column = read_times(table, cells, name)
    else:
        values, unit = read_numbers(table, cells, name)
        column = Column(name, unit or table.units.get(place, ""))
        table.notes += [f"Column {name!r} is in {unit}, as its cells say."] if unit else []
    unreadable = np.isnan(values) & np.array([cell not in MISSING for cell in cells], bool)
    is_code = np.isin(values, [] if column.origin else suspected_codes(table, values))
    for index in np.flatnonzero(unreadable | is_code | ((values <= 0) & (role == "sigma"))):
        line, cell = table.rows[index].line, quote(table.rows[index].cell(place))
        fault = "but errors must be above zero. Drop --sigma"
        if is_code[index]:
            fault = "which may be a code for a missing value. Keep it with --na none"
        elif unreadable[index]:
            fault = f"which {_cause(cells[index], column)}. Correct it"
        hint = "" if index or table.names else ". If it is a header, name columns with --x and --y"
        raise AskfitError(
            f"line {line} has {cell} in column {name!r}, {fault}, leave such rows out with "
            f"--na {cell}, or skip the line with --skip-rows {line}-{line}{hint}"
        )
    return values, column


def _cause(cell: str, column: Column) -> str:
    if column.origin or TIME.fullmatch(cell):
        return "is not a date or a time like the others" if column.origin else "is a date or a time"
    if np.isfinite(rough_number(cell)):
        return "has another unit or decimal mark than the cells around it"
    return "is not a finite number"


def _refuse_merged_cells(table: Table, place: int, y: int, name: str) -> None:
    """Refuse a column that is written once for each run of rows, as merged cells are exported."""
    filled = {row.line: bool(row.cell(place).strip()) for row in table.rows if row.cell(y).strip()}
    starts = [line for above, line in pairwise(filled) if filled[above] and not filled[line]]
    if len(starts) > 1 and 2 * len(starts) > sum(filled.values()):
        raise AskfitError(
            f"{list_lines(starts)} are empty in column {name or place + 1!r}, and look like "
            "replicates. Repeat the value above with --fill-down, or leave them out with --na ''"
        )


def _refuse_stacked_blocks(
    blocks: list[Block], X: np.ndarray, lines: np.ndarray, groups: np.ndarray | None
) -> None:
    """Refuse to pool blocks of rows if x starts again below a heading, in the same group."""
    steps = np.sign(np.diff(X, axis=0))
    total, moves = steps.sum(axis=0), np.abs(steps).sum(axis=0)
    for block in blocks[1:]:
        start = int(np.searchsorted(lines, block.rows[0].line))
        heading = [row for row in block.heading if count_values(uncommented(row).kinds) < 2]
        is_new = groups is not None and start < len(X) and groups[start] not in groups[:start]
        if not heading or start in (0, len(X)) or is_new:
            continue
        first, last, step = heading[0].line, block.heading[-1].line, steps[start - 1]
        is_ordered = 2 * np.abs(total - step) > moves - np.abs(step)  # Most steps go one way.
        runs_on = (step * (total - step) >= 0)[is_ordered].any()
        # Where x is in no order, a remark or a repeated header is no sign of another block.
        has_title = any(names_in(row) != names_in(block.header) for row in heading)
        is_apart = (has_title and last > lines[start - 1] + 1) or (X[start] == X[0]).all()
        if not runs_on and (is_ordered.any() or is_apart):
            raise AskfitError(
                f"line {first} ({quote(*heading[0].cells)}) starts a second table or block, as x "
                f"does not run on below it. Fit the first with --skip-rows {first}-, or pool the "
                f"two with --skip-rows {first}-{last}"
            )
