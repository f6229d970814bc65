"""Turns a column's cells into numbers."""

import re
from collections.abc import Iterable, Sequence
from statistics import mode

import numpy as np

from askfit.errors import AskfitError
from askfit.io.cells import AMBIGUOUS_NUMBER, NUMBER, QUANTITY, TO_PYTHON, plain, rough_number
from askfit.io.table import Table, sample_of

# Loggers write these for a missing value, and bench instruments 9.9e37 when out of range.
CODES = [999, 999.9, 999.99, 999.25, 9999, 9999.9, 9999.99, 99999, 999999, 9.9e37, 9.91e37]
CODES += [-code for code in [*CODES, 99, 99.9, 99.99, 32768]]
FAR_RANGES, MIN_OTHER_VALUES = 3, 3


def read_numbers(table: Table, cells: list[str], name: str) -> tuple[np.ndarray, str]:
    """Return the values, which are NaN where there is none, and the unit that the cells share."""
    sample = filter(None, map(QUANTITY.fullmatch, sample_of(cells)))
    usual = mode([(found["before"], found["after"] or "") for found in sample] or [("", "")])
    if unit := "".join(usual):
        cells = [_without_unit(cell, usual) for cell in cells]
    mark = table.options.decimal or _decimal_mark(table, cells, name)
    is_valid, to_python = NUMBER[mark].fullmatch, TO_PYTHON[mark]
    values = np.array([float(c.translate(to_python) if is_valid(c) else "nan") for c in cells])
    return np.where(np.isinf(values), np.nan, values), unit


def suspected_codes(table: Table, values: np.ndarray, known: Sequence[float] = ()) -> list[float]:
    """Return the values such as -999 that lie far from the other values and the `known` ones."""
    is_code = np.isin(values, CODES) & ("none" not in table.options.na)
    if len(others := np.union1d(values[~is_code & np.isfinite(values)], known)) < MIN_OTHER_VALUES:
        return []
    is_far = np.abs(values - np.clip(values, others[0], others[-1])) > FAR_RANGES * np.ptp(others)
    has_lone_sign = ~np.isin(np.sign(values), np.sign(others))
    return np.unique(values[is_code & (is_far | has_lone_sign)]).tolist()


def _without_unit(cell: str, usual: tuple[str, str]) -> str:
    """Only a zero or a code may lack the usual unit. Any other cell is made unreadable."""
    if (found := QUANTITY.fullmatch(cell)) and (found["before"], found["after"] or "") == usual:
        return found["number"]
    return cell if rough_number(cell) in (0, *CODES) else ""


def _decimal_mark(table: Table, cells: list[str], name: str) -> str:
    """A number such as 1,234 is settled by its own column, by the others or by the separator."""
    mark, doubtful = _mark_shown(cells), next(filter(AMBIGUOUS_NUMBER.fullmatch, cells), "")
    own, separator = "," if "," in doubtful else ".", table.separator
    if not doubtful or mark == own:
        return mark or "."
    is_settled = bool(mark)
    if not mark and separator:
        columns = zip(*(map(plain, row.cells) for row in sample_of(table.rows)), strict=False)
        shown = {*map(_mark_shown, columns)} - {""}
        # Beside a bare 951, the number 1.902 may well be in the thousands.
        bare = [abs(int(cell)) for cell in cells if re.fullmatch(r"[-+]?\d{2,3}", cell)]
        is_mixed = separator != "," and max(bare, default=0) > 2 * abs(rough_number(doubtful))
        is_usual = own == ("," if separator == ";" else ".") and not is_mixed
        mark = shown.pop() if (is_settled := len(shown) == 1) else own if is_usual else ""
    where = f"{table.rows[cells.index(doubtful)].line} has {doubtful!r} in column {name!r}"
    if not mark or not separator:
        raise AskfitError(
            f"line {where}, which may hold a decimal mark or a thousands separator. Name the "
            "decimal mark with --decimal point or --decimal comma"
        )
    if mark != own or not (is_settled or own == "."):
        value = doubtful.translate(TO_PYTHON[mark])
        table.notes.append(f"Line {where}, which was read as {value}.")
    return mark


def _mark_shown(cells: Iterable[str]) -> str:
    """Return the decimal mark of the first number that can be read in only one way."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    marks = ("".join(mark for mark in NUMBER if NUMBER[mark].fullmatch(cell)) for cell in marked)
    return next((mark for mark in marks if len(mark) == 1), "")
