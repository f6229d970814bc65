"""Reads x, y and their errors from a user's file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from askfit.engine.dataset import Column, Dataset
from askfit.errors import AskfitError
from askfit.sheets.columns import read_column
from askfit.sheets.grid import Grid, quote
from askfit.sheets.layout import Table, find_table, list_lines, loose
from askfit.sheets.text import read_text
from askfit.sheets.workbook import read_workbook

MAX_MEGABYTES = 100


class Sheet(NamedTuple):
    """A file's complete rows, and sentences for the user on how it was read."""

    data: Dataset
    notes: tuple[str, ...]


def read_measurements(
    path: Path,
    x: str | None = None,
    y: str | None = None,
    sigma: str | None = None,
    allow_empty: bool = False,
) -> Sheet:
    """From a text file or a workbook. Columns are picked by name, or by their number from 1."""
    asked = {"x": x, "y": y} | ({} if sigma is None else {"sigma": sigma})
    try:
        sheet = _measure(_read_grid(path), asked)
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except AskfitError as error:
        raise AskfitError(f"{path}: {error}.") from None
    if not len(sheet.data) and not allow_empty:
        raise AskfitError(" ".join([f"{path} has no rows of numbers.", *sheet.notes]))
    return sheet


def _read_grid(path: Path) -> Grid:
    with path.open("rb") as file:  # Pipes have no size to ask for.
        content = file.read(MAX_MEGABYTES * 10**6 + 1)
    if len(content) > MAX_MEGABYTES * 10**6:
        raise AskfitError(f"this is larger than {MAX_MEGABYTES} MB. Keep fewer rows or columns")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise AskfitError("this is an old .xls workbook, or has a password. Save it as xlsx or CSV")
    is_workbook = content.startswith(b"PK\x03\x04") or (content and path.suffix.lower() == ".xlsx")
    return read_workbook(content) if is_workbook else read_text(content)


def _measure(grid: Grid, asked: dict[str, str | None]) -> Sheet:
    table = find_table(grid, [name for name in asked.values() if name is not None])
    if not table.header and not table.rows:
        x, y = Column(asked["x"] or "x"), Column(asked["y"] or "y")
        empty = Dataset.of(np.empty(0), np.empty(0), x_columns=(x,), y_column=y)
        return Sheet(empty, tuple(table.notes))
    columns = _filled_columns(table)
    picked = _pick(columns, asked, grid.separator)
    names = {role: columns[index] or role for role, index in picked.items()}
    values = {
        role: read_column(table.rows, picked[role], names[role], grid.separator, table.notes)
        for role in asked
    }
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
    x, y = (Column(names[role], table.units.get(picked[role], "")) for role in "xy")
    data = Dataset.of(kept["x"], kept["y"], kept.get("sigma"), lines, x_columns=(x,), y_column=y)
    return Sheet(data, tuple(table.notes))


def _filled_columns(table: Table) -> dict[int, str]:
    """The name, which may be empty, at each position that holds anything."""
    width = max((len(row.cells) for row in table.rows), default=0)
    names = dict.fromkeys(range(width), "") | dict(enumerate(table.header))
    return {
        i: name
        for i, name in names.items()
        if name or any(i < len(cells) and cells[i].strip() for _, cells in table.rows)
    }


def _pick(columns: dict[int, str], asked: dict[str, str | None], separator: str) -> dict[str, int]:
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
    if open_roles and len(columns) > len(asked):
        hint = ". If commas also mark decimals, separate columns with semicolons"
        raise AskfitError(
            f"there are {len(columns)} columns: {_listing(columns)}. Choose with --x and --y"
            + hint * (separator == "," and not any(columns.values()))
        )
    others = [index for index in columns if index not in picked.values()]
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
