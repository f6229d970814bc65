"""A file of the formulas that someone's own method predicts: the columns `case` and `formula`."""

import csv
import io
import math
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from askfit.errors import AskfitError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, FormulaError, parse
from askfit.expr.tree import Node, X, number
from askfit.text import read_utf8

MAX_MEGABYTES = 50
SEPARATORS = ",;\t|"
COLUMNS = ("case", "formula")
VARIABLES = ("x", "x0", "x1", "x_0", "x_1")  # what other programs call the one variable
NUMBERS = {"pi": math.pi, "e": math.e}


class Row(NamedTuple):
    """One line of the file, as text."""

    line: int
    case: str
    formula: str
    overflows: bool  # it has more cells than the header


class Prediction(NamedTuple):
    """One case's formula, or the reason why it has none."""

    tree: Node | None
    fault: str = ""  # why there is no tree, with the line


def read_rows(path: Path) -> list[Row]:
    """Raises for a fault of the whole file. Lines above the header and blank rows are skipped."""
    lines = list(io.StringIO(read_utf8(path, MAX_MEGABYTES)))
    start, separator, names = _find_header(path, lines)
    rows = []
    for place, line in enumerate(lines[start:], start=start + 1):
        cells = _cells(line, separator)
        if any(cells) and _names(cells) != names and not line.lstrip().startswith("#"):
            padded = cells + [""] * len(names)
            case, formula = (padded[names.index(name)] for name in COLUMNS)
            rows.append(Row(place, case, formula, overflows=any(cells[len(names) :])))
    if not rows:
        raise AskfitError(f"{path} has no rows under its header.")
    return rows


def read_predictions(path: Path, cases: int, soft_log: bool) -> tuple[list[Prediction], list[str]]:
    """One prediction for each case, and the faults of rows that belong to no case.

    With `soft_log`, `log` is SymbolicGPT's, as it is in that corpus. `ln` is always the plain one.
    """
    by_case: defaultdict[int, list[Row]] = defaultdict(list)
    strays = []
    for row in read_rows(path):
        if (case := _whole_number(row.case)) is not None:
            by_case[case].append(row)
        else:
            strays.append(f"line {row.line}: the case {row.case[:30]!r} is not 0, 1, 2 or so on")
    if 0 not in by_case and cases in by_case:
        raise AskfitError(
            f"{path} seems to count its cases from 1. They run from 0 to {cases - 1}."
        )
    strays += [
        f"line {row.line}: there is no case {case}, as they run from 0 to {cases - 1}"
        for case, rows in by_case.items()
        for row in rows
        if case >= cases
    ]
    return [_prediction(case, by_case[case], soft_log) for case in range(cases)], strays


def _whole_number(text: str) -> int | None:
    """As an integer, or as programs write a float: 3.0, 3,0 or 3.000e+00, but not 3,000."""
    if not re.fullmatch(r"\d{1,9}([.,]0{0,2})?|\d([.,]\d+)?[eE]\+?0?\d", text):
        return None
    value = float(text.replace(",", "."))
    return int(value) if value.is_integer() else None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for place, line in enumerate(lines[:100], start=1):
        for separator in SEPARATORS:
            names = _names(_cells(line, separator))
            if all(name in names for name in COLUMNS):
                if repeated := [name for name in COLUMNS if names.count(name) > 1]:
                    raise AskfitError(f"{path}, line {place}: two columns are named {repeated[0]}.")
                return place, separator, names
    raise AskfitError(
        f"{path} should be CSV, with a header that names the columns case and formula."
    )


def _cells(line: str, separator: str) -> list[str]:
    """A line at a time, so that a quote left open spoils one row and not all that follow."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def _names(cells: list[str]) -> list[str]:
    return [cell.lstrip("# ").lower() for cell in cells]


def _prediction(case: int, rows: list[Row], soft_log: bool) -> Prediction:
    if not rows:
        return Prediction(None, f"case {case} has no row")
    where = "line " + " and line ".join(str(row.line) for row in rows)
    if len({row.formula for row in rows}) > 1:
        return Prediction(None, f"{where}: case {case} has more than one formula")
    if rows[0].overflows:
        return Prediction(None, f"{where}: there are more cells than the header has")
    try:
        return Prediction(_read_formula(rows[0].formula, soft_log))
    except FormulaError as error:
        return Prediction(None, f"{where}: in {rows[0].formula[:60]!r}, {error}")


def _read_formula(text: str, soft_log: bool) -> Node:
    if not text:
        raise FormulaError("the formula is blank")
    variables = set()

    def leaf(name: str) -> Node:
        if name == "c":
            raise FormulaError("the formula needs numbers in place of C")
        if name in NUMBERS:
            return number(NUMBERS[name])
        if name not in VARIABLES:
            raise FormulaError(f"unknown name {name!r} (known: x, pi, e)")
        variables.add(name)
        if len(variables) > 1:
            raise FormulaError("the formula has more than one variable")
        return X

    functions = COMMON_FUNCTIONS | {"log": "softlog" if soft_log else "log"}
    return parse(re.sub(r"^(y|f\(x1?\))\s*=", "", text.lower()), Dialect(leaf, functions))
