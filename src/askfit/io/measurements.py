"""Reads x, y and their errors from a user's file."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from askfit.engine.dataset import Column, Dataset, plain_names
from askfit.errors import AskfitError
from askfit.io.columns import read_column
from askfit.io.grid import Grid, list_lines, quote
from askfit.io.layout import Table, find_table
from askfit.io.picking import Asked, filled_columns, find_column, pick_columns
from askfit.io.text import read_text
from askfit.io.times import recounted
from askfit.io.workbook import read_workbook

MAX_MEGABYTES = 100
STANDARD_INPUT = Path("-")


class Sheet(NamedTuple):
    """A file's complete rows, and sentences for the user on how it was read."""

    data: Dataset
    notes: tuple[str, ...]
    unread: tuple[str, ...] = ()  # the names of its other columns


def read_measurements(
    path: Path,
    x: str | Sequence[str] | None = None,
    y: str | None = None,
    sigma: str | None = None,
    allow_empty: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    by: str | None = None,
) -> Sheet:
    """From text or a workbook, in a file or on standard input, whose path is `-`.

    Columns and the sheet are picked by name, or by their number from 1. With `y` and no `x`, the
    inputs are all the other columns of numbers. `by` holds the rows' groups.
    """
    asked = Asked((x,) if isinstance(x, str) else tuple(x or ()), y, sigma, by)
    with _naming(path) as name:
        found = _measure(_read_grid(path, encoding, sheet), asked)
    if not len(found.data) and not allow_empty:
        raise AskfitError(" ".join([f"{name} has no rows of numbers.", *found.notes]))
    return found


def read_inputs(
    path: Path,
    wanted: Sequence[Column],
    named: Sequence[str],
    encoding: str | None,
    sheet: str | None,
) -> tuple[np.ndarray, list[str]]:
    """X: (rows, variables) in the file's order, with NaN for a gap, and the notes on the file.

    The columns are those `named`, or else those with the names of a fit's `wanted` ones.
    """
    with _naming(path):
        grid = _read_grid(path, encoding, sheet)
        table = find_table(grid, names := [*(named or (column.name for column in wanted))])
        if not table.rows:
            raise AskfitError("there are no rows of numbers")
        columns, values = filled_columns(table), []
        by_order = len(columns) == len(wanted) and not named
        by_order &= len(columns) == 1 or not any(columns.values())
        places = [*columns] if by_order else [find_column(columns, name) for name in names]
        for place, theirs in zip(places, wanted, strict=True):
            own = Column(columns[place] or theirs.name, table.units.get(place, ""))
            found = read_column(table.rows, place, own, grid.separator, table.notes)
            values.append(_in_units_of(theirs, *found))
    return np.column_stack(values), [note for note in table.notes if "is counted in" not in note]


def _in_units_of(wanted: Column, values: np.ndarray, own: Column) -> np.ndarray:
    """Dates are counted from each file's earliest, so they are brought to the fit's origin."""
    if wanted.origin and own.origin:
        return recounted(values, (own.unit, own.origin), (wanted.unit, wanted.origin))
    if own.origin or (own.unit and wanted.unit and own.unit != wanted.unit):
        theirs = f"is in {wanted.unit}" if wanted.unit else "has plain numbers"
        raise AskfitError(f"column {own.name!r} is in {own.unit}, but the fit's {theirs}")
    return values


@contextmanager
def _naming(path: Path) -> Iterator[str]:
    """Turns the clauses that the reader raises into sentences that name the file."""
    name = "Standard input" if path == STANDARD_INPUT else str(path)
    try:
        yield name
    except OSError as error:
        raise AskfitError(f"Cannot read {path}: {error.strerror}.") from None
    except AskfitError as error:
        raise AskfitError(f"{name}: {error}.") from None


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


def _measure(grid: Grid, asked: Asked) -> Sheet:
    table = find_table(grid, asked.names)
    if not table.header and not table.rows:
        inputs, y = tuple(map(Column, asked.x or ["x"])), Column(asked.y or "y")
        empty = Dataset.of(np.empty((0, len(inputs))), np.empty(0), x_columns=inputs, y_column=y)
        return Sheet(empty, tuple(table.notes))
    columns = filled_columns(table)
    picked = pick_columns(table, columns, asked, grid.separator)
    roles = [*plain_names(len(picked.x)), "y", "sigma"]
    places = [place for place in (*picked.x, picked.y, picked.sigma) if place is not None]
    found = [
        read_column(
            table.rows,
            i,
            Column(columns[i] or role, table.units.get(i, "")),
            grid.separator,
            table.notes,
        )
        for i, role in zip(places, roles, strict=False)
    ]
    values, described = np.array([v for v, _ in found]), [column for _, column in found]
    complete, count, groups = ~np.isnan(values).any(axis=0), len(picked.x), None
    if picked.by is not None:
        groups = _labels(table, picked.by)
        complete &= groups != ""
    if picked.sigma is not None and len(faulty := np.flatnonzero(complete & (values[-1] <= 0))):
        line, cells = table.rows[faulty[0]]
        raise AskfitError(
            f"line {line} has {quote(cells[picked.sigma])} in column {described[-1].name!r}, but "
            "errors must be above zero. Mend it, or fit without --sigma"
        )
    if gaps := [table.rows[i].line for i in np.flatnonzero(~complete)]:
        rows = f"{len(gaps):,} row{'s' * (len(gaps) > 1)}"
        table.notes.append(f"Left out {rows} with an empty cell ({list_lines(gaps)}).")
    kept, lines = values[:, complete], np.array([row.line for row in table.rows], int)[complete]
    data = Dataset.of(
        kept[:count].T,
        kept[count],
        None if picked.sigma is None else kept[-1],
        lines,
        x_columns=tuple(described[:count]),
        y_column=described[count],
        line_word="line",
        groups=None if groups is None else groups[complete],
    )
    unread = [name for place, name in columns.items() if name and place not in places]
    return Sheet(data, tuple(table.notes), tuple(unread))


def _labels(table: Table, place: int) -> np.ndarray:
    """Labels that only look different to a computer are one group, in its usual spelling."""
    cells = [
        " ".join(cells[place].split()) if place < len(cells) else "" for _, cells in table.rows
    ]
    if all(re.fullmatch(r"(-?\d+(\.\d+)?)?", cell) for cell in cells):  # 7 is 7.0
        cells = [cell.rstrip("0").rstrip(".") if "." in cell else cell for cell in cells]
    usual: dict[str, str] = {}
    keys = {cell: _label_key(cell) for cell in cells}
    for cell, _ in Counter(cells).most_common():
        if usual.setdefault(keys[cell], cell) != cell:
            table.notes.append(f"Took {quote(cell)} for the group {usual[keys[cell]]}.")
    return np.array([usual[keys[cell]] for cell in cells], object)


def _label_key(label: str) -> str:
    letters = unicodedata.normalize("NFKC", label).casefold()
    return "".join(filter(str.isprintable, letters)).removesuffix(".")
