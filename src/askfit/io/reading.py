"""This module opens a user's file, and reads it for one of two purposes.

`read_measurements` reads the data to fit: x, y, and any errors and labels. It leaves out incomplete
rows, and refuses a cell that it cannot read. `read_points` reads the inputs at which a saved fit is
to predict. It keeps every row, with NaN for what it cannot read, so that the predictions line up
with the file. Both work on the table that `open_table` yields.

A row's `kinds` has one letter for each cell, such as "n" for a number and "w" for words. See
`cells.kinds_of`.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from askfit.dataset import Column, Dataset, default_names
from askfit.errors import AskfitError
from askfit.io import header as headers
from askfit.io.blocks import Block, is_monotonic, narrow_to_data
from askfit.io.cells import (
    MISSING,
    TIME,
    UNIT,
    clean_cell,
    count_values,
    guess_number,
    kinds_of,
    name_key,
    quote,
)
from askfit.io.columns import filled_columns, find_by_name, pick_columns, read_labels
from askfit.io.conversion import (
    holds_times,
    read_numbers,
    read_times,
    read_times_like,
    suspected_codes,
)
from askfit.io.table import ReadOptions, Row, Table, list_lines
from askfit.io.text import read_text, read_workbook
from askfit.io.where import rows_where
from askfit.text import input_aliases

MAX_MEGABYTES = 100
# An xlsx file starts as a ZIP archive does. An .xls or an encrypted xlsx starts as an OLE file.
ZIP_SIGNATURE, OLE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
ORDERED_ROWS = 20  # The order of x is judged on this many rows above a heading.


class Measurements(NamedTuple):
    """This is what `read_measurements` finds in a file."""

    data: Dataset  # It holds the complete rows.
    notes: tuple[str, ...]  # These sentences tell the user how the file was read.
    other_columns: tuple[str, ...] = ()  # These name the columns that are not x, y or sigma.


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    """Yield all the rows of a file, or of standard input if the path is `-`.

    An `AskfitError` in the body of the `with` is raised again as a sentence that names the file.
    """
    name = "Standard input" if str(path) == "-" else path
    try:
        yield _read_table(path, options)
    except UnicodeError:
        problem = f"{name} is not {options.encoding or 'UTF-8'} text"
        raise AskfitError(f"{problem}. Name its --encoding, such as cp1252.") from None
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except AskfitError as error:
        raise AskfitError(f"{name}: {str(error).removesuffix('.')}.") from None


def _read_table(path: Path, options: ReadOptions) -> Table:
    """Split the file into cells, and apply `--skip-rows` and `--na`."""
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        content = file.read(MAX_MEGABYTES * 10**6 + 1)  # A pipe has no size to ask for.
    if len(content) > MAX_MEGABYTES * 10**6:
        raise AskfitError(f"this is larger than {MAX_MEGABYTES} MB. Keep fewer rows or columns")
    if content.startswith(OLE_SIGNATURE):
        raise AskfitError("this is an old .xls workbook, or has a password. Save it as xlsx or CSV")
    is_workbook = content.startswith(ZIP_SIGNATURE) or (content and path.suffix.lower() == ".xlsx")
    if options.sheet is not None and not is_workbook:
        raise AskfitError("this is text and not a workbook, so it has no sheets. Drop --sheet")
    table = read_workbook(content, options) if is_workbook else read_text(content, options)
    for lines in options.skip_rows:
        table.rows = [row for row in table.rows if row.line not in lines]
    if texts := set(map(clean_cell, options.na)) - {"", "none"}:
        # The bare number -999 also stands for -999.0 and for -999 mV.
        codes = {*texts, *(guess_number(text) for text in texts if kinds_of([text]) == "n")}
        for index, row in enumerate(table.rows):
            cells = ["#N/A" if {clean_cell(c), guess_number(c)} & codes else c for c in row.cells]
            table.rows[index] = Row.of(row.line, cells)
    return table


def read_measurements(
    path: Path,
    x: str | Sequence[str] | None = None,
    y: str | None = None,
    sigma: str | None = None,
    allow_empty: bool = False,
    by: str | None = None,
    options: ReadOptions | None = None,
    subject: str | None = None,
    trials: str | None = None,
    x_sigma: Sequence[str] = (),
    where: str | None = None,
) -> Measurements:
    """Read text or a workbook from a file, or from standard input if the path is `-`.

    Most arguments pick a column by name, or by its number from 1, as the options of `askfit fit`
    do. With `y` and no `x`, the inputs are all the other columns of numbers. `x_sigma` has a column
    for each input, or INPUT=COLUMN for some. Only the rows that meet the condition `where` are to
    be fitted. A file with no complete row is refused, unless `allow_empty` is set.
    """
    inputs = [x] if isinstance(x, str) else list(x or ())
    roles = {"y": y, "sigma": sigma, "by": by, "subject": subject, "trials": trials}
    requested = {role: name for role, name in roles.items() if name is not None}
    uncertain, _, names = np.array([text.rpartition("=") for text in x_sigma]).reshape(-1, 3).T
    requested |= {f"x-sigma {index}": name for index, name in enumerate(names.tolist())}
    with open_table(path, options or ReadOptions()) as table:
        result = _extract_data(table, inputs, requested, uncertain.tolist(), where)
        if not len(result.data) and not allow_empty:
            raise AskfitError(" ".join(["there are no rows of numbers.", *result.notes]))
    return result


def _extract_data(
    table: Table,
    inputs: list[str],
    requested: dict[str, str],
    uncertain: list[str],
    where: str | None,
) -> Measurements:
    """Find the data in the table, and convert it.

    `inputs` and `requested` are as for `pick_columns`. `uncertain` names the input that each column
    of errors in x belongs to, or holds "" where their order says so.
    """
    blocks = narrow_to_data(table, [*inputs, *requested.values()])
    if not table.names and not table.rows:  # An empty file has whatever columns the user names.
        table.names = [*(inputs or ["x"]), *({"y": "y"} | requested).values()]
    columns, incomplete = filled_columns(table), []
    x, roles = pick_columns(table, columns, inputs, requested)
    # A run that was stopped early ends in unfilled rows, whose times must not be counted.
    while table.rows and clean_cell(table.rows[-1].cell(roles["y"])) in MISSING:
        incomplete.append(table.rows.pop().line)
    sources: dict[str, str] = {
        role: columns[roles[role]] for role in ("by", "subject", "trials") if role in roles
    }
    labelled = {role: roles.pop(role) for role in ("by", "subject") if role in roles}
    if not table.options.fill_down and "" not in table.options.na:
        for index in [*x, *labelled.values()]:
            _refuse_merged_cells(table, index, roles["y"], columns[index])
    labels = {role: np.array(read_labels(table, i), object) for role, i in labelled.items()}
    # Each group, and each subject within it, is a series in which x may start again.
    table.groups = [*map(str, zip(*labels.values(), strict=True))] or ["all"] * len(table.rows)
    lines, series = np.array([row.line for row in table.rows], int), np.array(table.groups, object)

    # The roles are now "x", or "x1", "x2" and so on, then "y" and any errors or trials.
    x_roles, values, described = default_names(len(x)), {}, {}
    roles, selected = dict(zip(x_roles, x, strict=True)) | roles, np.ones(len(lines), bool)
    if where is not None and table.rows:
        selected, sources["where"] = rows_where(table, where, columns, roles), where
    for role, index in roles.items():
        name = columns[index] or role
        values[role], described[role] = _read_column(table, index, name, role, selected)
    complete = ~np.isnan(list(values.values())).any(axis=0)
    complete &= np.all([texts != "" for texts in labels.values()], axis=0)
    if incomplete := sorted(incomplete + lines[selected & ~complete].tolist()):
        rows = f"{len(incomplete):,} rows" if len(incomplete) > 1 else "1 row"
        table.notes.append(f"Left out {rows} with an empty cell ({list_lines(incomplete)}).")

    X, x_columns = np.column_stack([values[r] for r in x_roles]), [described[r] for r in x_roles]
    fitted = selected & complete
    _refuse_stacked_blocks(blocks, X[fitted], lines[fitted], series[fitted])
    x_sigma = None
    if errors := [role for role in roles if role.startswith("x-sigma")]:
        x_sigma, sources["x_sigma"] = np.zeros_like(X), ", ".join(described[r].name for r in errors)
        for role, index in zip(errors, _uncertain_inputs(uncertain, x_columns), strict=True):
            _refuse_relative_errors(described[role], x_columns[index])
            x_sigma[:, index] = values[role]
    if "sigma" in roles:
        _refuse_relative_errors(described["sigma"], described["y"])
    by_row = {"sigma": values.get("sigma"), "trials": values.get("trials"), "x_sigma": x_sigma}
    by_row |= {"groups": labels.get("by"), "subjects": labels.get("subject"), "selected": selected}
    rowwise: dict[str, Any] = {k: None if v is None else v[complete] for k, v in by_row.items()}
    data = Dataset.of(
        X[complete],
        values["y"][complete],
        lines=lines[complete],
        x_columns=tuple(x_columns),
        y_column=described["y"],
        line_word="line",
        sources=sources,
        **rowwise,
    )
    others = tuple(name for index, name in columns.items() if name and index not in roles.values())
    return Measurements(data, tuple(table.notes), others)


def _refuse_relative_errors(errors: Column, measured: Column) -> None:
    """Refuse errors in percent, which may be relative or in percentage points."""
    if errors.is_percentage and not measured.is_percentage:
        raise AskfitError(
            f"column {errors.name!r} is in percent, but errors must have the unit of "
            f"{measured.name!r}. Convert them, or put a % in that name if it is a percentage too"
        )


def _uncertain_inputs(names: Sequence[str], inputs: Sequence[Column]) -> list[int]:
    """Return the index of the input that each column of errors in x belongs to."""
    if not any(names) and len(names) == len(inputs):
        return list(range(len(inputs)))
    aliases = input_aliases([column.name for column in inputs])
    indices = [aliases.get(name.strip(), -1) for name in names]
    if -1 in indices or len(set(indices)) < len(indices):
        listing = ", ".join(column.name for column in inputs)
        raise AskfitError(
            f"give --x-sigma once for each input ({listing}), or name the input that has errors, "
            f"as in --x-sigma {inputs[0].name}=COL"
        )
    return indices


def _read_column(
    table: Table, index: int, name: str, role: str, selected: np.ndarray
) -> tuple[np.ndarray, Column]:
    """Return a column's values as (rows,), with NaN for a missing one, and its name and unit.

    A cell that cannot be read, a likely missing-value code and an impossible sigma are refused in
    the `selected` rows. In the others they give NaN.
    """
    is_input = bool(re.fullmatch(r"x\d*", role))
    cells = list(map(clean_cell, table.column(index, may_fill=is_input)))
    if holds_times(cells):
        values, column = read_times(table, cells, name)
    else:
        values, unit = read_numbers(table, cells, name)
        column = Column(name, unit or table.units.get(index, ""))
        if unit:
            table.notes.append(f"Column {name!r} is in {unit}, as its cells say.")
    unreadable = np.isnan(values) & np.array([cell not in MISSING for cell in cells], bool)
    is_code = np.isin(values, [] if column.origin else suspected_codes(table, values))
    is_bad = unreadable | is_code | ((values <= 0) & (role == "sigma"))
    is_bad |= (values < 0) & role.startswith("x-sigma")
    if not (is_bad & selected).any():
        return np.where(is_bad, np.nan, values), column
    row = int((is_bad & selected).argmax())
    line, cell = table.rows[row].line, quote(table.rows[row].cell(index))
    if is_input and table.names and np.isnan(values).all() and not re.search(r"^\W*\d", cells[row]):
        raise AskfitError(
            f"column {name!r} holds text, such as {cell} on line {line}, so it cannot be an input. "
            f"To fit each of its groups, give it to --by"
        )
    if is_code[row]:
        advice = "which may be a code for a missing value. Keep it with --na none"
    elif not unreadable[row]:
        advice = f"but errors must be above zero. Drop --{role.split()[0]}"
    elif TIME.fullmatch(cells[row]) or np.isfinite(guess_number(cells[row])):
        advice = "which has another unit, decimal mark or form of date than the rest. Correct it"
    else:
        advice = "which is not a finite number. Correct it"
    if values[row] != 0:  # `--na 0` would also drop the zeros of every other column.
        advice += f", leave such rows out with --na {cell}"
    hint = "" if row or table.names else ". If it is a header, name columns with --x and --y"
    raise AskfitError(
        f"line {line} has {cell} in column {name!r}, {advice}, or skip the line with "
        f"--skip-rows {line}-{line}{hint}"
    )


def _refuse_merged_cells(table: Table, index: int, y_index: int, name: str) -> None:
    """Refuse a column that is written once for each run of rows, as merged cells are exported.

    That is assumed if at least two of its filled cells, and over half, have an empty one below.
    """
    rows = (row for row in table.rows if row.cell(y_index).strip())
    filled = {row.line: bool(row.cell(index).strip()) for row in rows}
    starts = [line for above, line in pairwise(filled) if filled[above] and not filled[line]]
    if len(starts) > 1 and 2 * len(starts) > sum(filled.values()):
        raise AskfitError(
            f"{list_lines(starts)} are empty in column {name or index + 1!r}, and look like "
            "replicates. Repeat the value above with --fill-down, or leave them out with --na ''"
        )


def _refuse_stacked_blocks(
    blocks: list[Block], X: np.ndarray, lines: np.ndarray, groups: np.ndarray
) -> None:
    """Refuse to pool blocks of rows if x starts again below a heading, in the same group.

    X is (rows, variables), and `lines` and `groups` are (rows,), all in the order of the file.
    """
    for block in blocks[1:]:
        start = int(np.searchsorted(lines, block.rows[0].line))
        # Rows that were commented out are not a heading.
        heading = [row for row in block.heading if count_values(headers.uncommented(row).kinds) < 2]
        inputs = X[max(start - ORDERED_ROWS, 0) : start + 1].T.tolist()
        if not heading or start in (0, len(X)) or any(map(is_monotonic, inputs)):
            continue
        # Where x is in no order, one remark or a repeated header is no sign of another block.
        is_separate = len(heading) > 1 or (X[start] == X[0]).all() or is_monotonic(inputs[0][:-1])
        if is_separate and groups[start] in groups[:start]:
            first, last = heading[0].line, block.heading[-1].line
            raise AskfitError(
                f"line {first} ({quote(*heading[0].cells)}) starts a second table or block, as x "
                f"does not continue below it. Fit the first with --skip-rows {first}-, or pool the "
                f"two with --skip-rows {first}-{last}"
            )


def read_points(table: Table, fitted: dict[Column, list[float]], x: Sequence[str]) -> np.ndarray:
    """Narrow the table to the rows below its header, and return their inputs as (rows, variables).

    `fitted` maps each of the fit's inputs to the extremes of its data. The columns that are read
    are those that `x` names, or else those with the names of these inputs. A file with no header
    must have just one column for each input. A value that is missing or unreadable is NaN.
    """
    names = list(x) or [column.name for column in fitted]
    width = _narrow_to_rows(table, names)
    columns = filled_columns(table)
    indices = list(columns)
    if x or any(columns.values()) or len(indices) != len(names):
        indices = [find_by_name(columns, name, "column", "--x") for name in names]
    inputs = dict(zip(fitted, indices, strict=True))
    first = {column: clean_cell(table.rows[0].cell(index)) for column, index in inputs.items()}
    are_units = (UNIT.fullmatch(c) or (c and c == column.unit) for column, c in first.items())
    if len(table.rows) > 1 and all(are_units):
        table.set_units([table.rows.pop(0)])
    X = np.column_stack([_read_input(table, i, col, fitted[col]) for col, i in inputs.items()])
    X[_unusable_rows(table, width)] = np.nan
    return X


def _narrow_to_rows(table: Table, names: Sequence[str]) -> int:
    """Keep every row below the header, and return the number of columns."""
    filled = table.filled_rows()
    shape = headers.RowShape(filled, table.separator)
    text, named = list(takewhile(shape.is_text, filled)), headers.find_named_headers(filled, names)
    header = named[0][0] if named else headers.find_header(text, shape)
    start = header.line if header else max((row.line for row in text), default=0)
    above = [row for row in filled if row.line < start] if header else text
    table.note_skipped(above, "above the table")
    rows = [row for row in table.rows if filled and start < row.line <= filled[-1].line]
    # In one column an empty line is an empty cell. In several, an empty row has its separators.
    width = len(header.cells) if header else shape.width
    keeps_empty = width == 1 or not table.separator
    table.rows = [row for row in rows if keeps_empty or len(row.cells) > 1 or row.cell(0).strip()]
    if not table.rows:
        raise AskfitError("there are no rows of numbers")
    if header:
        headers.name_columns(table, header)
    return len(table.names) or width


def _read_input(table: Table, index: int, fitted: Column, extremes: list[float]) -> np.ndarray:
    """Return a column as (rows,), in the unit of the fit's input. Unreadable cells give NaN."""
    cells, name = list(map(clean_cell, table.column(index))), fitted.name
    if holds_times(cells):
        values = read_times_like(table, cells, fitted, max(extremes, default=0))
    else:
        values, unit = read_numbers(table, cells, name)
        unit = unit or table.units.get(index, fitted.unit)
        if fitted.unit and unit != fitted.unit:
            raise AskfitError(f"column {name!r} is in {unit}, but the fit's is in {fitted.unit}")
    unreadable = (row for row in np.flatnonzero(np.isnan(values)) if cells[row] not in MISSING)
    if lines := [table.rows[row].line for row in unreadable]:
        table.notes.append(f"Column {name!r} cannot be read on {list_lines(lines)}.")
    for code in suspected_codes(table, values, extremes):
        values[values == code] = np.nan
        table.notes.append(f"{code:g} may mean a missing {name}. To predict there, add --na none.")
    return values


def _unusable_rows(table: Table, width: int) -> list[int]:
    """Return the indices of the rows that do not line up with the header, or are another table's.

    If most rows do not line up, the file is refused.
    """
    problems = {i: table.misalignment(r, width) for i, r in enumerate(table.rows) if "n" in r.kinds}
    if misaligned := [index for index, problem in problems.items() if problem]:
        if width == 1 or 2 * len(misaligned) > len(problems):
            raise AskfitError(problems[misaligned[0]])
        table.notes.append(f"There is no prediction where {problems[misaligned[0]]}.")
    # Another table starts with new names above numbers, after an empty line or a line of text.
    header_keys = set(map(name_key, table.names))
    for index, (above, row) in enumerate(pairwise(table.rows), start=1):
        if "n" not in row.kinds and (row.line > above.line + 1 or "n" not in above.kinds):
            below = next((r.kinds for r in table.rows[index : index + 3] if "n" in r.kinds), "")
            cells = zip(row.cells, row.kinds, below, strict=False)
            names = {name_key(cell) for cell, kind, under in cells if kind == "w" and under == "n"}
            if len(names) > 1 and not (names <= header_keys or headers.is_units(row)):
                table.notes.append(f"Line {row.line} starts another table, which is not predicted.")
                return [*misaligned, *range(index, len(table.rows))]
    return misaligned
