"""Reads x, y and their errors from a user's file."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from askfit.engine.dataset import Column, Dataset
from askfit.errors import AskfitError
from askfit.sheets.columns import read_column
from askfit.sheets.grid import Grid, is_value, list_lines, quote
from askfit.sheets.header import loose
from askfit.sheets.layout import Table, find_table
from askfit.sheets.text import read_text
from askfit.sheets.workbook import read_workbook

MAX_MEGABYTES = 100
STANDARD_INPUT = Path("-")


class Sheet(NamedTuple):
    """A file's complete rows, and sentences for the user on how it was read."""

    data: Dataset
    notes: tuple[str, ...]
    unread: tuple[str, ...] = ()  # the names of its other columns


def read_measurements(
    path: Path,
    x: str | None = None,
    y: str | None = None,
    sigma: str | None = None,
    allow_empty: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Sheet:
    """From text or a workbook, in a file or on standard input, whose path is `-`.

    Columns and the sheet are picked by name, or by their number from 1.
    """
    name = "Standard input" if path == STANDARD_INPUT else path
    asked = {"x": x, "y": y} | ({} if sigma is None else {"sigma": sigma})
    try:
        found = _measure(_read_grid(path, encoding, sheet), asked)
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except AskfitError as error:
        raise AskfitError(f"{name}: {error}.") from None
    if not len(found.data) and not allow_empty:
        raise AskfitError(" ".join([f"{name} has no rows of numbers.", *found.notes]))
    return found


def _read_grid(path: Path, encoding: str | None, sheet: str | None) -> Grid:
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
        content = file.read(MAX_MEGABYTES * 10**6 + 1)  # Pipes have no size to ask for.
    if len(content) > MAX_MEGABYTES * 10**6:
        raise AskfitError(f"this is larger than {MAX_MEGABYTES} MB. Keep fewer rows or columns")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise AskfitError("this is an old .xls workbook, or has a password. Save it as xlsx or CSV")
    is_workbook = content.startswith(b"PK\x03\x04") or (content and path.suffix.lower() == ".xlsx")
    if sheet is not None and not is_workbook:
        raise AskfitError("this is text and not a workbook, so it has no sheets. Drop --sheet")
    return read_workbook(content, sheet) if is_workbook else read_text(content, encoding or "UTF-8")


def _measure(grid: Grid, asked: dict[str, str | None]) -> Sheet:
    table = find_table(grid, [name for name in asked.values() if name is not None])
    if not table.header and not table.rows:
        x, y = Column(asked["x"] or "x"), Column(asked["y"] or "y")
        empty = Dataset.of(np.empty(0), np.empty(0), x_columns=(x,), y_column=y)
        return Sheet(empty, tuple(table.notes))
    columns = _filled_columns(table)
    picked = _pick(columns, asked, grid.separator, _has_index(table, columns))
    names = {role: columns[index] or role for role, index in picked.items()}
    values, described = {}, {}
    for role in asked:
        column = Column(names[role], table.units.get(picked[role], ""))
        found = read_column(table.rows, picked[role], column, grid.separator, table.notes)
        values[role], described[role] = found
    complete = ~np.isnan(list(values.values())).any(axis=0)
    if "sigma" in values and len(faulty := np.flatnonzero(complete & (values["sigma"] <= 0))):
        line, cells = table.rows[faulty[0]]
        raise AskfitError(
            f"line {line} has {quote(cells[picked['sigma']])} in column {names['sigma']!r}, but "
            "errors must be above zero. Mend it, or fit without --sigma"
        )
    if gaps := [table.rows[i].line for i in np.flatnonzero(~complete)]:
        count = f"{len(gaps):,} row{'s' * (len(gaps) > 1)}"
        table.notes.append(f"Left out {count} with an empty cell ({list_lines(gaps)}).")
    kept = {role: column[complete] for role, column in values.items()}
    lines = np.array([row.line for row in table.rows], int)[complete]
    x, y = described["x"], described["y"]
    data = Dataset.of(kept["x"], kept["y"], kept.get("sigma"), lines, x_columns=(x,), y_column=y)
    unread = [name for index, name in columns.items() if name and index not in picked.values()]
    return Sheet(replace(data, line_word="line"), tuple(table.notes), tuple(unread))


def _has_index(table: Table, columns: dict[int, str]) -> bool:
    """Whether the first column only names the rows, as pandas and R write it: with no name."""
    first, name = next(iter(columns.items()), (0, "?"))
    if not any(columns.values()) or name not in ("", "Unnamed: 0"):
        return False
    cells = [row.cells[first].strip() for row in table.rows if first < len(row.cells)]
    names = (cell.isdigit() or not is_value(cell) for cell in cells)
    return len(set(cells)) == len(cells) and all(names)


def _filled_columns(table: Table) -> dict[int, str]:
    """The name, which may be empty, at each position that holds anything."""
    width = max((len(row.cells) for row in table.rows), default=0)
    names = dict.fromkeys(range(width), "") | dict(enumerate(table.header))
    return {
        i: name
        for i, name in names.items()
        if name or any(i < len(cells) and cells[i].strip() for _, cells in table.rows)
    }


def _pick(
    columns: dict[int, str], asked: dict[str, str | None], separator: str, has_index: bool
) -> dict[str, int]:
    if len(columns) == 1:
        raise AskfitError(
            "the table has just one column, so there is no x. Add a column for it. If there are "
            "two, separate them with commas, semicolons, tabs or spaces"
        )
    if len(columns) < len(asked):
        raise AskfitError(
            f"{' and '.join(asked)} need a column each, but the table has {len(columns)}. "
            "Separate columns with commas, semicolons, tabs or spaces"
        )
    picked = {role: _find(columns, name) for role, name in asked.items() if name is not None}
    if len(set(picked.values())) < len(picked):
        options = " and ".join(f"--{role}" for role in picked)
        raise AskfitError(f"{options} must be different columns among {_listing(columns)}")
    open_roles = [role for role in asked if role not in picked]
    others = [index for index in columns if index not in picked.values()]
    if has_index and len(others) > len(open_roles) and others[0] == min(columns):
        del others[0]
    if open_roles and len(others) > len(open_roles):
        hint = ". If commas also mark decimals, separate columns with semicolons"
        raise AskfitError(
            f"there are {len(columns)} columns: {_listing(columns)}. Choose with --x and --y"
            + hint * (separator == "," and not any(columns.values()))
        )
    return picked | dict(zip(open_roles, others, strict=False))


def _find(columns: dict[int, str], name: str) -> int:
    unnamed_pair = len(columns) == 2 and not any(columns.values())
    known = dict(zip(columns, "xy", strict=True)) if unnamed_pair else columns
    matches = (
        [i for i, column in known.items() if column and column == name]
        or [i for i, column in known.items() if column and loose(column) == loose(name)]
        or [i for number, i in enumerate(columns, start=1) if str(number) == name.strip()]
    )
    if len(matches) == 1:
        return matches[0]
    fault = "several columns are" if matches else "no column is"
    fix = "Pick one by its number" if matches else "Pick one by its name or number"
    raise AskfitError(f"{fault} named {name!r}. {fix}: {_listing(columns)}")


def _listing(columns: dict[int, str]) -> str:
    names = [quote(name) if name else "unnamed" for name in list(columns.values())[:30]]
    listing = ", ".join(f"{name} ({number})" for number, name in enumerate(names, start=1))
    return listing + ", ..." * (len(columns) > len(names))
