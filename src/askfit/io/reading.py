"""Opens a user's file, and names it in every refusal.

Reads x, y, their errors and their groups from a user's file.

Reads the points at which a saved fit is to predict: one for each row, whatever it holds.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from askfit.dataset import Column, Dataset, default_names
from askfit.errors import AskfitError
from askfit.io.blocks import Block, is_ordered, narrow_to_data
from askfit.io.cells import (
    MISSING,
    TIME,
    UNIT,
    count_values,
    kinds_of,
    loose,
    plain,
    quote,
    rough_number,
)
from askfit.io.columns import filled_columns, find_named, pick_columns, read_labels
from askfit.io.header import (
    Shape,
    find_header,
    find_named_headers,
    is_units,
    name_columns,
    uncommented,
)
from askfit.io.numbers import read_numbers, suspected_codes
from askfit.io.table import ReadOptions, Row, Table, list_lines
from askfit.io.text import read_text
from askfit.io.times import holds_times, read_times, read_times_as
from askfit.io.workbook import read_workbook

MAX_MEGABYTES = 100


@contextmanager
def opened(path: Path, options: ReadOptions) -> Iterator[Table]:
    """Yield the file's rows, and turn the reader's clauses into sentences that name the file."""
    name = "Standard input" if str(path) == "-" else path
    try:
        yield _read_table(path, options)
    except UnicodeError:
        fault = f"{name} is not {options.encoding or 'UTF-8'} text"
        raise AskfitError(f"{fault}. Name its --encoding, such as cp1252.") from None
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except AskfitError as error:
        raise AskfitError(f"{name}: {error}.") from None


def _read_table(path: Path, options: ReadOptions) -> Table:
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        content = file.read(MAX_MEGABYTES * 10**6 + 1)  # A pipe has no size to ask for.
    if len(content) > MAX_MEGABYTES * 10**6:
        raise AskfitError(f"this is larger than {MAX_MEGABYTES} MB. Keep fewer rows or columns")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise AskfitError("this is an old .xls workbook, or has a password. Save it as xlsx or CSV")
    is_workbook = content.startswith(b"PK\x03\x04") or (content and path.suffix.lower() == ".xlsx")
    if options.sheet is not None and not is_workbook:
        raise AskfitError("this is text and not a workbook, so it has no sheets. Drop --sheet")
    table = read_workbook(content, options) if is_workbook else read_text(content, options)
    for lines in options.skip_rows:
        table.rows = [row for row in table.rows if row.line not in lines]
    if texts := {*map(plain, options.na)} - {"", "none"}:
        # The bare number -999 also stands for -999.0 and for -999 mV.
        codes = {*texts, *(rough_number(text) for text in texts if kinds_of([text]) == "n")}
        for place, (line, cells, _) in enumerate(table.rows):
            cells = ["#N/A" if {plain(c), rough_number(c)} & codes else c for c in cells]
            table.rows[place] = Row.of(line, cells)
    return table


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
    places = dict(zip(default_names(len(x)), x, strict=True)) | roles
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


def read_points(table: Table, fitted: dict[Column, list[float]], x: Sequence[str]) -> np.ndarray:
    """Narrow the table to the rows below its header, and return their X, with NaN for a gap.

    `fitted` holds the fit's inputs with the extremes of their data. The columns that are read are
    those that `x` names, or else those with the names of these inputs.
    """
    names = [*(x or (column.name for column in fitted))]
    width, columns = _narrow_to_rows(table, names), filled_columns(table)
    if x or any(columns.values()) or len(places := [*columns]) != len(names):
        places = [find_named(columns, name, "column", "--x") for name in names]
    inputs = dict(zip(fitted, places, strict=True))
    first = {column: plain(table.rows[0].cell(place)) for column, place in inputs.items()}
    if table.rows[1:] and all(UNIT.fullmatch(c) or c == own.unit != "" for own, c in first.items()):
        table.take_units([table.rows.pop(0)])
    X = np.column_stack([_read_input(table, inputs[own], own, fitted[own]) for own in fitted])
    X[_unusable(table, width)] = np.nan
    return X


def _narrow_to_rows(table: Table, names: Sequence[str]) -> int:
    """Keep every row below the header, and return the number of columns."""
    shape = Shape(filled := table.filled_rows(), table.separator)
    above, named = [*takewhile(shape.is_text, filled)], find_named_headers(filled, names)
    header = named[0][0] if named else find_header(above, shape)
    start = header.line if header else above[-1].line if above else 0
    table.report([row for row in filled if row.line < start + (not header)], "above the table")
    rows = [row for row in table.rows if filled and start < row.line <= filled[-1].line]
    # In one column an empty line is an empty cell. In several, an empty row has its separators.
    width = len(header.cells) if header else shape.width
    is_lone = width == 1 or not table.separator
    table.rows = [row for row in rows if is_lone or row.cells[1:] or row.cell(0).strip()]
    if not table.rows:
        raise AskfitError("there are no rows of numbers")
    if header:
        name_columns(table, header)
    return len(table.names) or width


def _read_input(table: Table, place: int, fitted: Column, ends: list[float]) -> np.ndarray:
    cells, name = [*map(plain, table.column(place))], fitted.name
    if holds_times(cells):
        values = read_times_as(table, cells, fitted, max(ends, default=0))
    else:
        values, unit = read_numbers(table, cells, name)
        if fitted.unit and (unit := unit or table.units.get(place, fitted.unit)) != fitted.unit:
            raise AskfitError(f"column {name!r} is in {unit}, but the fit's is in {fitted.unit}")
    gaps = (index for index in np.flatnonzero(np.isnan(values)) if cells[index] not in MISSING)
    if lines := [table.rows[index].line for index in gaps]:
        table.notes.append(f"Column {name!r} cannot be read on {list_lines(lines)}.")
    for code in suspected_codes(table, values, ends):
        values[values == code] = np.nan
        table.notes.append(f"{code:g} may mean a missing {name}. For its answer, add --na none.")
    return values


def _unusable(table: Table, width: int) -> list[int]:
    """Return the places of the rows that do not line up with the header, or are another table's."""
    faults = {i: table.misalignment(r, width) for i, r in enumerate(table.rows) if "n" in r.kinds}
    if places := [place for place, fault in faults.items() if fault]:
        if width == 1 or 2 * len(places) > len(faults):
            raise AskfitError(faults[places[0]])
        table.notes.append(f"There is no answer where {faults[places[0]]}.")
    for place, (above, row) in enumerate(pairwise(table.rows), start=1):
        if "n" not in row.kinds and (row.line > above.line + 1 or "n" not in above.kinds):
            below = next((r.kinds for r in table.rows[place : place + 3] if "n" in r.kinds), "")
            pairs = zip(row.cells, row.kinds, below, strict=False)
            names = {loose(cell) for cell, kind, under in pairs if kind + under == "wn"}
            if len(names) > 1 and not (names <= {*map(loose, table.names)} or is_units(row)):
                table.notes.append(f"Line {row.line} starts another table, which has no answers.")
                return [*places, *range(place, len(table.rows))]
    return places
