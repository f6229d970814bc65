"""Read the CSV file in which a user gives the formulas that their own method predicts.

The file has the columns `case` and `formula`. The reader accepts what spreadsheets and other
programs write, and a bad row spoils only its own case. Formulas are parsed, never executed.
`prediction_scores` scores them. This module is apart from it so that start-up can check the file
without loading the scoring code. `read_equations` reads a plain list of test equations.
"""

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
MAX_HEADER_LINE = 100  # The header must be among this many first lines.
SEPARATORS = ",;\t|"
COLUMNS = ("case", "formula")
EQUATION_HEADERS = ("equation", "formula", "expression")
MAX_EQUATIONS = 1000
VARIABLES = ("x", "x0", "x1", "x_0", "x_1")  # what other programs call the one variable
NAMED_NUMBERS = {"pi": math.pi, "e": math.e}


class Row(NamedTuple):
    """A row holds one line of the file, with its cells still as text."""

    line: int  # counted from 1
    case: str
    formula: str
    overflows: bool  # whether it has more cells than the header


class Prediction(NamedTuple):
    """A prediction holds one case's formula, or the reason why it has none."""

    tree: Node | None
    fault: str = ""  # why there is no tree, with the number of the line


def read_rows(path: Path) -> list[Row]:
    """Return the rows below the header, without blank lines, comments and repeated headers.

    Raise AskfitError if the file as a whole cannot be read.
    """
    lines = list(io.StringIO(read_utf8(path, MAX_MEGABYTES)))
    header_line, separator, names = _find_header(path, lines)
    rows = []
    for line_number, line in enumerate(lines[header_line:], start=header_line + 1):
        cells = _cells(line, separator)
        if any(cells) and _names(cells) != names and not line.lstrip().startswith("#"):
            padded = cells + [""] * len(names)
            case, formula = (padded[names.index(name)] for name in COLUMNS)
            rows.append(Row(line_number, case, formula, overflows=any(cells[len(names) :])))
    if not rows:
        raise AskfitError(f"{path} has no rows under its header.")
    return rows


def read_predictions(path: Path, cases: int, soft_log: bool) -> tuple[list[Prediction], list[str]]:
    """Return a prediction for each of the `cases`, and a message for each row that matches none.

    With `soft_log`, `log` means the protected logarithm of SymbolicGPT's corpus, which is defined
    for every argument. `ln` always means the natural logarithm.
    """
    by_case: defaultdict[int, list[Row]] = defaultdict(list)
    unmatched = []
    for row in read_rows(path):
        if (case := _whole_number(row.case)) is not None:
            by_case[case].append(row)
        else:
            unmatched.append(f"line {row.line}: the case {row.case[:30]!r} is not 0, 1, 2 or so on")
    if 0 not in by_case and cases in by_case:
        raise AskfitError(
            f"{path} seems to count its cases from 1. They run from 0 to {cases - 1}."
        )
    unmatched += [
        f"line {row.line}: there is no case {case}, as they run from 0 to {cases - 1}"
        for case, rows in by_case.items()
        for row in rows
        if case >= cases
    ]
    return [_prediction(case, by_case[case], soft_log) for case in range(cases)], unmatched


def read_equations(path: Path) -> list[Node]:
    """Return the distinct equations of a file that has one on each line, or refuse a faulty line.

    Empty lines and comments after # are skipped, as is a header such as `equation`.
    """
    equations: list[Node] = []
    for line_number, line in enumerate(read_utf8(path, 1).splitlines(), start=1):
        text = line.partition("#")[0].strip(f' "{SEPARATORS}')  # A spreadsheet adds these.
        if not text or (not equations and text.lower().removesuffix("s") in EQUATION_HEADERS):
            continue
        try:
            equations.append(read_formula(text, soft_log=False))
        except FormulaError as error:
            raise AskfitError(f"{path}, line {line_number}: in {text[:60]!r}, {error}.") from None
    if not 1 <= len(equations) <= MAX_EQUATIONS:
        raise AskfitError(f"{path} should hold from 1 to {MAX_EQUATIONS:,} equations.")
    return list(dict.fromkeys(equations))


def _whole_number(text: str) -> int | None:
    """Parse a case's number, which may be written 3, 3.0, 3,0 or 3.000e+00, but not 3,000."""
    if not re.fullmatch(r"\d{1,9}([.,]0{0,2})?|\d([.,]\d+)?[eE]\+?0?\d", text):
        return None
    value = float(text.replace(",", "."))
    return int(value) if value.is_integer() else None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the number of the header's line, the separator, and the names of the columns."""
    for line_number, line in enumerate(lines[:MAX_HEADER_LINE], start=1):
        for separator in SEPARATORS:
            names = _names(_cells(line, separator))
            if all(name in names for name in COLUMNS):
                if repeated := [name for name in COLUMNS if names.count(name) > 1]:
                    where = f"{path}, line {line_number}"
                    raise AskfitError(f"{where}: two columns are named {repeated[0]}.")
                return line_number, separator, names
    raise AskfitError(
        f"{path} should be CSV, with a header that names the columns case and formula."
    )


def _cells(line: str, separator: str) -> list[str]:
    """Split one line by itself, so that a quote left open does not spoil the rows that follow."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def _names(cells: list[str]) -> list[str]:
    """Return the cells as column names, in lower case and without a leading comment mark."""
    return [cell.lstrip("# ").lower() for cell in cells]


def _prediction(case: int, rows: list[Row], soft_log: bool) -> Prediction:
    """Return the prediction of one case, given all the rows that name it."""
    if not rows:
        return Prediction(None, f"case {case} has no row")
    where = "line " + " and line ".join(str(row.line) for row in rows)
    if len({row.formula for row in rows}) > 1:
        return Prediction(None, f"{where}: case {case} has more than one formula")
    if rows[0].overflows:
        return Prediction(None, f"{where}: there are more cells than the header has")
    try:
        return Prediction(read_formula(rows[0].formula, soft_log))
    except FormulaError as error:
        return Prediction(None, f"{where}: in {rows[0].formula[:60]!r}, {error}")


def read_formula(text: str, soft_log: bool) -> Node:
    """Parse a formula in one variable, which may start with `y =` or `f(x) =`."""
    if not text:
        raise FormulaError("the formula is blank")
    variables = set()

    def leaf(name: str) -> Node:
        if name == "c":
            raise FormulaError("the formula needs numbers in place of C")
        if name in NAMED_NUMBERS:
            return number(NAMED_NUMBERS[name])
        if name not in VARIABLES:
            raise FormulaError(f"unknown name {name!r} (known: x, pi, e)")
        variables.add(name)
        if len(variables) > 1:
            raise FormulaError("the formula has more than one variable")
        return X

    functions = COMMON_FUNCTIONS | {"log": "softlog" if soft_log else "log"}
    return parse(re.sub(r"^(y|f\(x1?\))\s*=", "", text.lower()), Dialect(leaf, functions))
