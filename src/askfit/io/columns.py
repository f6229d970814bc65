"""Turns a column's cells into numbers."""

import contextlib
import math
import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from askfit.engine.dataset import Column
from askfit.errors import AskfitError
from askfit.io.grid import (
    EITHER_MARK,
    MISSING,
    NUMBER,
    PLAIN,
    QUANTITY,
    Row,
    as_signed,
    is_moment,
    is_number,
    is_value,
    list_lines,
    quote,
    sample_of,
)
from askfit.io.times import Unreadable, read_times

_TO_PYTHON = {".": str.maketrans("dD", "ee", ", '"), ",": str.maketrans("dD,", "ee.", ". '")}
CODES = [999, 999.9, 999.99, 999.25, 9999, 9999.9, 9999.99, 99999, 999999]
CODES += [9.9e37, 9.91e37]  # what bench instruments send when out of range
CODES += [-code for code in [*CODES, 99, 99.9, 99.99, 32768]]
FAR_RANGES = 3
FEWEST_BESIDE_CODES = 3
OTHER_UNIT = "\0"  # no cell has it


def read_column(
    rows: list[Row], index: int, column: Column, separator: str, notes: list[str]
) -> tuple[NDArray[np.float64], Column]:
    """The values, with NaN for a gap, and the column with any unit that its cells have."""
    cells, name = _cells(rows, index), column.name
    filled = [cell for cell in sample_of(cells) if cell not in MISSING]
    if 2 * sum(map(is_moment, filled)) > len(filled):
        return _times(rows, cells, name, notes)
    if 2 * sum(map(is_number, filled)) < len(filled):
        cells, unit = _without_unit(cells, filled)
        notes += [f"Column {name!r} is in {unit}, as its cells say."] * bool(unit)
        column = column._replace(unit=unit or column.unit)
    values = _numbers(rows, cells, name, separator, notes)
    for code in _missing_codes(values):
        lines = list_lines([rows[place].line for place in np.flatnonzero(values == code)])
        notes.append(f"Took {code:g} in column {name!r} for a missing value ({lines}).")
        values[values == code] = np.nan
    return values, column


def _times(
    rows: list[Row], cells: list[str], name: str, notes: list[str]
) -> tuple[NDArray[np.float64], Column]:
    filled = [place for place, cell in enumerate(cells) if cell not in MISSING]
    try:
        elapsed, unit, origin, remark = read_times([cells[place] for place in filled])
    except Unreadable as fault:
        place = filled[fault.args[0]]
        raise AskfitError(
            f"line {rows[place].line} has {quote(cells[place])} in column {name!r}, which is not "
            "a date or a time like the others. Write them all as in 2024-03-31 or 14:05:00"
        ) from None
    notes.append(f"Column {name!r} is counted in {unit} since {origin}. {remark}".strip())
    values = np.full(len(cells), np.nan)
    values[filled] = elapsed
    return values, Column(name, unit, origin)


def _without_unit(cells: list[str], sample: list[str]) -> tuple[list[str], str]:
    """A cell with any other unit, or none unless it is 0 or a code, is left to be refused."""
    units = Counter(m.group("before", "after") for m in map(QUANTITY.fullmatch, sample) if m)
    usual = max(units, key=units.__getitem__, default=("", None))
    if not (unit := usual[0] + (usual[1] or "")) or 2 * sum(map(is_value, sample)) < len(sample):
        return cells, ""

    bare_ones = {"0", *(f"{code:g}" for code in CODES)}

    def bare(cell: str) -> str:
        if (found := QUANTITY.fullmatch(cell)) and found.group("before", "after") == usual:
            return found["number"]
        return cell + OTHER_UNIT + unit if found and cell not in bare_ones else cell

    return list(map(bare, cells)), unit


def _missing_codes(values: np.ndarray) -> list[float]:
    """Values such as -999 that lie far from all the others. Loggers write them for a gap."""
    is_code = np.isin(values, CODES)
    others = np.unique(values[~is_code & np.isfinite(values)])
    if len(others) < FEWEST_BESIDE_CODES:
        return []
    return [
        code for code in np.unique(values[is_code]) if _is_apart(abs(code), others * np.sign(code))
    ]


def _is_apart(size: float, others: np.ndarray) -> bool:
    """It has the other sign, or lies far beyond them, and not just next in a series that grows."""
    *_, second, top = np.sort(others).tolist()
    if top <= 0:
        return True
    grows_to = top * (top / second) ** 3 if others.min() > 0 else 0
    return size > max(top + FAR_RANGES * np.ptp(others), grows_to)


def _numbers(
    rows: list[Row], cells: list[str], name: str, separator: str, notes: list[str]
) -> NDArray[np.float64]:
    mark = _decimal_mark(rows, cells, name, separator, notes)
    # Most columns hold nothing but bare numbers, and need no look at each cell.
    if re.fullmatch(rf"[0-9eE+{mark}-]*", "".join(cells)):
        with contextlib.suppress(ValueError):
            bare = np.array([float(cell.replace(",", ".")) for cell in cells], dtype=np.float64)
            if np.isfinite(bare).all():
                return bare
    is_valid, to_python = NUMBER[mark].fullmatch, _TO_PYTHON[mark]
    values: list[float] = []
    for row, cell in zip(rows, cells, strict=True):
        value = float(cell.translate(to_python)) if is_valid(cell) else math.nan
        if not math.isfinite(value) and cell not in MISSING:
            raise AskfitError(
                f"line {row.line} has {quote(cell.partition(OTHER_UNIT)[0])} in column {name!r}, "
                + _fault(cell, mark, is_first=not values)
            )
        values.append(value)
    return np.array(values, dtype=np.float64)


def _decimal_mark(
    rows: list[Row], cells: list[str], name: str, separator: str, notes: list[str]
) -> str:
    """1,234 is settled by its own column, then by the others, then by the separator."""
    mark = _mark_shown(cells)
    doubtful = next(filter(EITHER_MARK.fullmatch, cells), "")
    if doubtful and not mark and separator:
        width = max(len(row.cells) for row in rows)
        shown = {_mark_shown(_cells(rows, other)) for other in range(width)}
        mark = "".join(shown) if len(shown - {""}) == 1 else ""
    if doubtful and mark != ("." if "." in doubtful else ","):
        where = f"line {rows[cells.index(doubtful)].line} has {doubtful!r} in column {name!r}"
        if not separator or (not mark and "," in doubtful and separator != ";"):
            raise AskfitError(
                f"{where}, which may hold a decimal mark or a thousands separator. Write numbers "
                "with a decimal point and no thousands separator"
            )
        mark = mark or ("." if "." in doubtful else ",")
        if mark not in doubtful or separator == ";":
            value = float(doubtful.translate(_TO_PYTHON[mark]))
            notes.append(f"L{where[1:]}, which was read as {value:g}.")
    return mark or "."


def _cells(rows: list[Row], index: int) -> list[str]:
    cells = [row.cells[index] if index < len(row.cells) else "" for row in rows]
    return [as_signed((c if c.isascii() else c.translate(PLAIN)).strip()) for c in cells]


def _mark_shown(cells: list[str]) -> str:
    """The decimal mark of the first number that can be read in only one way."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
    return ""


def _fault(cell: str, mark: str, is_first: bool) -> str:
    if NUMBER[mark].fullmatch(cell) or cell.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return "which is infinite or too large. Remove the row, or leave the cell empty"
    if any(pattern.fullmatch(cell) for pattern in NUMBER.values()):
        return f"but other numbers there have {mark!r} as their decimal mark. Use one mark for all"
    if OTHER_UNIT in cell:
        return f"but other cells there are in {cell.partition(OTHER_UNIT)[2]}. Use one unit for all"
    if is_moment(cell):
        return "which looks like a date or a time, among numbers. Use one kind for all"
    fix = "which is not a number. Write a plain number, leave the cell empty, or remove the row"
    return fix + ". If this line is the header, name its columns with --x and --y" * is_first
