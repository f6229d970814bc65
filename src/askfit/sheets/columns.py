"""Turns a column's cells into numbers."""

import contextlib
import math
import re

import numpy as np
from numpy.typing import NDArray

from askfit.errors import AskfitError
from askfit.sheets.grid import EITHER_MARK, MISSING, NUMBER, PLAIN, Row, quote

_TO_PYTHON = {".": str.maketrans("dD", "ee", ", '"), ",": str.maketrans("dD,", "ee.", ". '")}
_DATE = re.compile(r"\d+([-/.])\w+\1\d+\b.*|\d+:\d\d.*")


def read_column(
    rows: list[Row], index: int, name: str, separator: str, notes: list[str]
) -> NDArray[np.float64]:
    """An empty cell becomes NaN."""
    cells = _cells(rows, index)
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
                f"line {row.line} has {quote(row.cells[index])} in column {name!r}, "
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
    return [(cell if cell.isascii() else cell.translate(PLAIN)).strip() for cell in cells]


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
    if _DATE.fullmatch(cell):
        return "which looks like a date or a time. Use a number, such as days since the start"
    fix = "which is not a number. Write a plain number, leave the cell empty, or remove the row"
    return fix + ". If this line is the header, name its columns with --x and --y" * is_first
