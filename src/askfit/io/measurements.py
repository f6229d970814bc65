"""Reads x, y, their errors and their groups from a user's file."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from askfit.engine.dataset import Column, Dataset, plain_names
from askfit.errors import AskfitError
from askfit.io.blocks import Block, is_ordered, narrow_to_data
from askfit.io.cells import MISSING, TIME, count_values, plain, quote, rough_number
from askfit.io.columns import filled_columns, pick_columns
from askfit.io.files import opened
from askfit.io.header import uncommented
from askfit.io.labels import read_labels
from askfit.io.numbers import read_numbers, suspected_codes
from askfit.io.table import ReadOptions, Table, list_lines
from askfit.io.times import holds_times, read_times

ORDERED_ROWS = 20  # The order of x is judged on so many rows above a heading.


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
    with opened(path, options or ReadOptions()) as table:
        found = _measure(table, inputs, asked)
        if not len(found.data) and not allow_empty:
            raise AskfitError(" ".join(["there are no rows of numbers.", *found.notes])[:-1])
    return found


def _measure(table: Table, inputs: list[str], asked: dict[str, str]) -> Measurements:
    blocks = narrow_to_data(table, [*inputs, *asked.values()])
    if not table.names and not table.rows:
        table.names = [*(inputs or ["x"]), *({"y": "y"} | asked).values()]
    columns, gaps = filled_columns(table), []
    x, roles = pick_columns(table, columns, inputs, asked)
    # A run that was stopped early ends in unfilled rows, whose times must not be counted.
    while table.rows and plain(table.rows[-1].cell(roles["y"])) in MISSING:
        gaps.append(table.rows.pop().line)
    by = [roles.pop("by")] if "by" in roles else []
    for place in () if table.options.fill_down or "" in table.options.na else (*x, *by):
        _refuse_merged_cells(table, place, roles["y"], columns[place])
    places = dict(zip(plain_names(len(x)), x, strict=True)) | roles
    table.groups = read_labels(table, *by) if by else ["all"] * len(table.rows)
    found = {role: _read_column(table, i, columns[i] or role, role) for role, i in places.items()}
    values, described = zip(*found.values(), strict=True)
    lines, groups = np.array([row.line for row in table.rows], int), np.array(table.groups, object)
    complete = ~np.isnan(values).any(axis=0) & (groups != "")
    if gaps := sorted(gaps + lines[~complete].tolist()):
        rows = f"{len(gaps):,} row{'s' * (len(gaps) > 1)}"
        table.notes.append(f"Left out {rows} with an empty cell ({list_lines(gaps)}).")
    X, y = np.column_stack(values[: len(x)])[complete], found["y"][0][complete]
    _refuse_stacked_blocks(blocks, X, lines := lines[complete], groups[complete])
    sigma = found["sigma"][0][complete] if "sigma" in found else None
    about = {"x_columns": described[: len(x)], "y_column": found["y"][1], "line_word": "line"}
    about |= {"groups": groups[complete], "group_column": columns[by[0]]} if by else {}
    unread = tuple(name for i, name in columns.items() if name and i not in places.values())
    return Measurements(Dataset.of(X, y, sigma, lines, **about), tuple(table.notes), unread)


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
        if is_code[index]:
            fault = "which may be a code for a missing value. Keep it with --na none"
        elif not unreadable[index]:
            fault = "but errors must be above zero. Drop --sigma"
        elif TIME.fullmatch(cells[index]) or np.isfinite(rough_number(cells[index])):
            fault = "which has another unit, decimal mark or form of date than the rest. Correct it"
        else:
            fault = "which is not a finite number. Correct it"
        hint = "" if index or table.names else ". If it is a header, name columns with --x and --y"
        fault += f", leave such rows out with --na {cell}" if values[index] else ""
        raise AskfitError(
            f"line {line} has {cell} in column {name!r}, {fault}, or skip the line with "
            f"--skip-rows {line}-{line}{hint}"
        )
    return values, column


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
    blocks: list[Block], X: np.ndarray, lines: np.ndarray, groups: np.ndarray
) -> None:
    """Refuse to pool blocks of rows if x starts again below a heading, in the same group."""
    for block in blocks[1:]:
        start = int(np.searchsorted(lines, block.rows[0].line))
        heading = [row for row in block.heading if count_values(uncommented(row).kinds) < 2]
        inputs = X[max(start - ORDERED_ROWS, 0) : start + 1].T.tolist()
        if not heading or start in (0, len(X)) or any(map(is_ordered, inputs)):
            continue
        # Where x is in no order, one remark or a repeated header is no sign of another block.
        is_apart = len(heading) > 1 or (X[start] == X[0]).all() or is_ordered(inputs[0][:-1])
        if is_apart and groups[start] in groups[:start]:
            first, last = heading[0].line, block.heading[-1].line
            raise AskfitError(
                f"line {first} ({quote(*heading[0].cells)}) starts a second table or block, as x "
                f"does not run on below it. Fit the first with --skip-rows {first}-, or pool the "
                f"two with --skip-rows {first}-{last}"
            )
