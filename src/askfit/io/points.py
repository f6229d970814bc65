"""Reads the points at which a saved fit is to predict: one for each row, whatever it holds."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

import numpy as np

from askfit.engine.dataset import Column
from askfit.errors import AskfitError
from askfit.io.cells import MISSING, UNIT, loose, plain
from askfit.io.columns import filled_columns, find_named
from askfit.io.header import Shape, find_header, find_named_headers, is_units, name_columns
from askfit.io.numbers import read_numbers, suspected_codes
from askfit.io.table import Table, list_lines
from askfit.io.times import holds_times, read_times_as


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
