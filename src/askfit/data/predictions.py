"""A file of the formulas that someone's own method predicts: the columns `case` and `formula`."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from askfit.errors import AskfitError
from askfit.expr.infix import FormulaError, parse
from askfit.expr.operators import FUNCTIONS
from askfit.expr.tree import Node

MAX_MEGABYTES = 50
SEPARATORS = ",;\t|"
COLUMNS = ("case", "formula")
# How other programs spell what askfit has another word for.
_SPELLINGS = {
    "x": "x1",
    "x0": "x1",
    "x_0": "x1",
    "x_1": "x1",
    "ln": "log",
    "pi": "3.141592653589793",
}
_SPELLINGS |= {"e": "2.718281828459045", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_SIGNS = str.maketrans({"^": "**", "\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})


class Row(NamedTuple):
    line: int
    case: str
    formula: str
    overflows: bool  # it has more cells than the header


class Prediction(NamedTuple):
    tree: Node | None
    fault: str = ""  # why there is no tree, with the line


def read_rows(path: Path) -> list[Row]:
    """Raises for a fault of the whole file. Lines above the header and blank rows are skipped."""
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise AskfitError(f"{path} is larger than {MAX_MEGABYTES} MB.")
    try:
        lines = list(io.StringIO(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise AskfitError(f"{path} is not UTF-8 text. Save it as UTF-8 CSV.") from None
    start, separator, names = _find_header(path, lines)
    rows = []
    for number, line in enumerate(lines[start:], start=start + 1):
        cells = _cells(line, separator)
        if any(cells) and _names(cells) != names and not line.lstrip().startswith("#"):
            padded = cells + [""] * len(names)
            case, formula = (padded[names.index(name)] for name in COLUMNS)
            rows.append(Row(number, case, formula, overflows=any(cells[len(names) :])))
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
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:100], start=1):
        for separator in SEPARATORS:
            names = _names(_cells(line, separator))
            if all(name in names for name in COLUMNS):
                if repeated := [name for name in COLUMNS if names.count(name) > 1]:
                    raise AskfitError(
                        f"{path}, line {number}: two columns are named {repeated[0]}."
                    )
                return number, separator, names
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
        # The parser's own words quote the text as it was respelled.
        reason = re.sub(r"^.* is not a formula$", "it is not a formula", str(error))
        reason = reason.replace("known: x1, C,", "known: x, pi, e, ln,")
        return Prediction(None, f"{where}: in {rows[0].formula[:60]!r}, {reason}")


def _read_formula(text: str, soft_log: bool) -> Node:
    if not text:
        raise FormulaError("the formula is blank")
    text = re.sub(r"^(y|f\(x1?\))\s*=", "", " ".join(text.lower().split())).translate(_SIGNS)
    text = re.sub(r"\b(np|numpy|math|sympy|sp|torch)\.", "", text)
    words = _SPELLINGS | {"log": "softlog" if soft_log else "log", "c": "C"}
    name = r"(?<![\w.])[a-z_]\w*"  # not the e of 1e-3
    if len({word for word in re.findall(name, text) if words.get(word, word) == "x1"}) > 1:
        raise FormulaError("the formula has more than one variable")
    tree = parse(re.sub(name, lambda w: words.get(w[0], w[0]), text), (*FUNCTIONS, "pow"))
    if any(node.op == "var" and node.value for node in tree.walk()):
        raise FormulaError("the formula has a variable other than x")
    if any(node.op == "const" for node in tree.walk()):
        raise FormulaError("the formula needs numbers in place of C")
    return tree
