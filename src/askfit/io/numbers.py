"""This module converts a column's cells to numbers.

It removes a unit that the cells share, and works out whether the decimal mark is a point or a
comma. It also detects values such as -999, which may be codes for a missing measurement.
"""

import re
from collections.abc import Iterable, Sequence
from statistics import mode

import numpy as np

from askfit.errors import AskfitError
from askfit.io.cells import AMBIGUOUS_NUMBER, NUMBER, QUANTITY, TO_PYTHON, clean_cell, guess_number
from askfit.io.table import Table, sample_of

# Loggers write these for a missing value, and bench instruments 9.9e37 when out of range.
CODES = [999, 999.9, 999.99, 999.25, 9999, 9999.9, 9999.99, 99999, 999999, 9.9e37, 9.91e37]
CODES += [-code for code in [*CODES, 99, 99.9, 99.99, 32768]]
CODE_DISTANCE = 3  # A code is suspected beyond this many times the range of the other values.
MIN_OTHER_VALUES = 3  # That range needs this many distinct values.


def read_numbers(table: Table, cells: list[str], name: str) -> tuple[np.ndarray, str]:
    """Return a column's values as (rows,), and the unit that its cells share, or "".

    `cells` have been through `clean_cell`. A cell that is not a finite number gives NaN.
    """
    sample = filter(None, map(QUANTITY.fullmatch, sample_of(cells)))
    affixes = mode([(match["before"], match["after"] or "") for match in sample] or [("", "")])
    if unit := "".join(affixes):
        cells = [_without_unit(cell, affixes) for cell in cells]
    mark = table.options.decimal or _decimal_mark(table, cells, name)
    is_valid, to_python = NUMBER[mark].fullmatch, TO_PYTHON[mark]
    values = np.array([float(c.translate(to_python) if is_valid(c) else "nan") for c in cells])
    return np.where(np.isinf(values), np.nan, values), unit


def suspected_codes(table: Table, values: np.ndarray, trusted: Sequence[float] = ()) -> list[float]:
    """Return the `CODES` among `values` that lie far from the others, or alone have their sign.

    `trusted` holds further values that are known to be real. `--na none` turns this check off.
    """
    is_code = np.isin(values, CODES)
    others = np.union1d(values[~is_code & np.isfinite(values)], trusted)
    if "none" in table.options.na or len(others) < MIN_OTHER_VALUES:
        return []
    distance = np.abs(values - np.clip(values, others[0], others[-1]))
    is_far = distance > CODE_DISTANCE * np.ptp(others)
    has_lone_sign = ~np.isin(np.sign(values), np.sign(others))
    return np.unique(values[is_code & (is_far | has_lone_sign)]).tolist()


def _without_unit(cell: str, affixes: tuple[str, str]) -> str:
    """Return the number in a cell that has the column's usual (prefix, suffix), and otherwise "".

    Only a zero or a missing-value code may lack them.
    """
    if (match := QUANTITY.fullmatch(cell)) and (match["before"], match["after"] or "") == affixes:
        return match["number"]
    return cell if guess_number(cell) in (0, *CODES) else ""


def _decimal_mark(table: Table, cells: list[str], name: str) -> str:
    """Return the column's decimal mark, "." or ",".

    A number such as 1,234 can be read in two ways. The evidence is taken from its own column, then
    from the other columns, and last from the separator. If none of these decides, it is refused.
    """
    mark, ambiguous = _evident_mark(cells), next(filter(AMBIGUOUS_NUMBER.fullmatch, cells), "")
    written_mark, separator = "," if "," in ambiguous else ".", table.separator
    if not ambiguous or mark == written_mark:
        return mark or "."
    if not mark and separator:
        columns = zip(*(map(clean_cell, row.cells) for row in sample_of(table.rows)), strict=False)
        marks = set(map(_evident_mark, columns)) - {""}
        mark = marks.pop() if len(marks) == 1 else ""
    has_evidence = bool(mark)
    if not has_evidence:
        # Beside a bare 951, the number 1.902 may well be in the thousands.
        integers = [abs(int(cell)) for cell in cells if re.fullmatch(r"[-+]?\d{2,3}", cell)]
        is_mixed = separator != "," and max(integers, default=0) > 2 * abs(guess_number(ambiguous))
        usual_mark = "," if separator == ";" else "."
        mark = written_mark if written_mark == usual_mark and not is_mixed else ""
    where = f"{table.rows[cells.index(ambiguous)].line} has {ambiguous!r} in column {name!r}"
    if not mark or not separator:
        raise AskfitError(
            f"line {where}, which may hold a decimal mark or a thousands separator. Name the "
            "decimal mark with --decimal point or --decimal comma"
        )
    # Tell the user if it was read as thousands, or if only the semicolons speak for the comma.
    if mark != written_mark or (mark == "," and not has_evidence):
        value = ambiguous.translate(TO_PYTHON[mark])
        table.notes.append(f"Line {where}, which was read as {value}.")
    return mark


def _evident_mark(cells: Iterable[str]) -> str:
    """Return the decimal mark of the first number that can be read in only one way, or ""."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    marks = ("".join(mark for mark in NUMBER if NUMBER[mark].fullmatch(cell)) for cell in marked)
    return next((mark for mark in marks if len(mark) == 1), "")
