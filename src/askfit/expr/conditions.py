"""Select the rows of a table by a condition such as `conc > 0 and diet != "control"`.

A condition compares columns, numbers and arithmetic in them, or a column with a label. Comparisons
may be chained, and joined by and, or and not. The text is parsed, and never executed.

A comparison with a missing number is neither true nor false. It has the truth value 1/2, so that
"and" is the minimum, "or" the maximum and "not" the complement, as in SQL.
"""

import ast
import re
import warnings
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from askfit.errors import InputError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, FormulaError, parse
from askfit.expr.program import evaluate
from askfit.expr.tree import PI, Node, variable

MAX_CHARACTERS, MAX_LISTED = 1000, 12
UNKNOWN = 0.5
_COMPARISONS: dict[type, Callable[..., np.ndarray]] = {
    ast.Eq: np.equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
# These are the other ways to write Python's operators.
_SPELLINGS = {"=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "^": "**", "!": "not"}
_SPELLINGS |= {"&": "and", "&&": "and", "|": "or", "||": "or", "~": "not", "\N{MINUS SIGN}": "-"}
_QUOTED = (
    "\"[^\"]*\"|'[^']*'|\u201c[^\u201d]*\u201d|\u2018[^\u2019]*\u2019"  # The last two are curly.
)
_OTHER_TOKENS = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?!\w)|\w+|[<>=!]=|<>|&&|\|\||\*\*|\S"


class Values(NamedTuple):
    """These are the cells of a column, (rows,): floats with NaN for a gap, or else text."""

    cells: np.ndarray
    # This converts a quoted value, such as a date, to the column's numbers.
    convert: Callable[[str], float] = float


class Selected(NamedTuple):
    """These masks, (rows,), mark where a condition holds, and where a gap leaves that unknown."""

    rows: np.ndarray
    unknown: np.ndarray


def select_rows(text: str, columns: Mapping[str, Callable[[], Values]], rows: int) -> Selected:
    """Evaluate a condition on a table with so many `rows`, or raise InputError.

    `columns` maps each name by which a column may be called to a function that reads it.
    """
    try:
        if len(text) > MAX_CHARACTERS:
            raise FormulaError(f"it is longer than {MAX_CHARACTERS} characters")
        condition = _Condition(columns, rows)
        truth = condition.truth(condition.syntax_of(text))
    except FormulaError as error:
        raise InputError(f"Cannot read the condition {text[:80]!r}: {error}.") from None
    if not (truth == 1).any():
        raise InputError(f"No row meets the condition {text[:80]!r}.")
    return Selected(truth == 1, truth == UNKNOWN)


class _Condition:
    """This parses and evaluates one condition. Placeholders stand for its names and its labels."""

    def __init__(self, columns: Mapping[str, Callable[[], Values]], rows: int) -> None:
        self.columns, self.rows = columns, rows
        self.names: dict[str, str] = {}  # from a placeholder to a column's name
        self.labels: dict[str, str] = {}  # from a placeholder to any other word, or quoted text

    def syntax_of(self, text: str) -> ast.expr:
        """Return Python's syntax tree of the condition."""
        # A name such as "T (K)" is one token. Longer names go first, as they may hold shorter ones.
        names = sorted((n for n in self.columns if re.search(r"[^\d\s.+-]", n)), key=len)[::-1]
        known = "|".join(map(re.escape, names)) or "(?!)"
        pattern = rf"(?i){_QUOTED}|`[^`]*`|\[(?:{known})\]|(?:{known})(?!\w)|{_OTHER_TOKENS}"
        source = " ".join(map(self._in_python, re.findall(pattern, text)))
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise FormulaError("check its brackets, and put labels and dates in quotes") from None

    def _in_python(self, token: str) -> str:
        """Return a token as Python spells it, or else a new placeholder."""
        if token.lower() in ("and", "or", "not", "in"):
            return token.lower()
        placeholder = f"_{len(self.names) + len(self.labels)}"
        bare = token[1:-1] if len(token) > 2 and token[0] in "`[" else token
        if not _is_number(token) and (
            name := self._column_called(token) or self._column_called(bare)
        ):
            self.names[placeholder] = name
            return placeholder
        if re.fullmatch(_QUOTED, token):
            self.labels[placeholder] = token[1:-1]
        elif re.fullmatch(r"\w+|`.*`", token) and not _is_number(token):
            self.labels[placeholder] = bare
        else:
            return _SPELLINGS.get(token, token)
        return placeholder

    def _column_called(self, name: str) -> str | None:
        """Return the name as the table spells it. Case counts only to tell two columns apart."""
        alike = [other for other in self.columns if other.casefold() == name.casefold()]
        return name if name in alike else alike[0] if len(alike) == 1 else None

    def truth(self, syntax: ast.expr) -> np.ndarray:
        """Return the truth value of a part of the condition in each row, (rows,)."""
        match syntax:
            case ast.BoolOp(op, parts):
                combine = np.minimum if isinstance(op, ast.And) else np.maximum
                return combine.reduce([self.truth(part) for part in parts])
            case ast.UnaryOp(ast.Not(), part):
                return 1 - self.truth(part)
            case ast.Compare(first, ops, others):
                pairs = zip(ops, pairwise([first, *others]), strict=True)
                return np.minimum.reduce([self._compare(op, *pair) for op, pair in pairs])
            case ast.Tuple():
                raise FormulaError("it has a comma. Write decimal points, and join parts with and")
        raise FormulaError("every part must be a comparison, as in x > 0")

    def _compare(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> np.ndarray:
        """Return the truth values, (rows,), of one comparison."""
        if isinstance(op, ast.NotEq | ast.NotIn):
            return 1 - self._compare(
                ast.In() if isinstance(op, ast.NotIn) else ast.Eq(), left, right
            )
        if isinstance(op, ast.In):
            items = right.elts if isinstance(right, ast.Tuple | ast.List | ast.Set) else [right]
            return np.max(
                [self._compare(ast.Eq(), left, item) for item in items or [right]], axis=0
            )
        sides = (left, right), (right, left)
        for side, other in sides if isinstance(op, ast.Eq) else ():
            if (column := self._column(side)) and column.cells.dtype == object:
                return self._has_label(column.cells, other).astype(float)
        first, second = (self._numbers(side, self._column(other)) for side, other in sides)
        holds = _COMPARISONS[type(op)](first, second)
        return np.where(np.isnan(first) | np.isnan(second), UNKNOWN, holds)

    def _column(self, syntax: ast.expr) -> Values | None:
        name = self.names.get(ast.unparse(syntax))
        return None if name is None else self.columns[name]()

    def _has_label(self, cells: np.ndarray, syntax: ast.expr) -> np.ndarray:
        """Return a mask of the cells that equal a label. One that no cell has is likely a typo."""
        if (other := self._column(syntax)) and other.cells.dtype == object:
            return cells == other.cells
        word = ast.unparse(syntax)
        label = self.labels.get(word, self.names.get(word, word))
        if not (matches := cells == label).any():
            labels = _listing([*dict.fromkeys(cells)])
            raise FormulaError(f"no row has the label {label!r}. That column has {labels}")
        return matches

    def _numbers(self, syntax: ast.expr, compared_with: Values | None) -> np.ndarray:
        """Return the value of some arithmetic in each row, (rows,)."""
        inputs: list[np.ndarray] = []
        convert = compared_with.convert if compared_with else float

        def leaf(placeholder: str) -> Node:
            if placeholder in self.names:
                name = self.names[placeholder]
                if (cells := self.columns[name]().cells).dtype == object:
                    word = next((cell for cell in cells if cell and not _is_number(cell)), "")
                    raise FormulaError(f"{name} holds text, such as {word!r}, and not only numbers")
                inputs.append(cells)
                return variable(len(inputs) - 1)
            if (label := self.labels.get(placeholder, placeholder)) == "pi":
                return PI
            try:
                inputs.append(np.full(self.rows, convert(label)))
            except ValueError:
                names = _listing([*self.columns])
                raise FormulaError(f"{label!r} is no number, and no column among {names}") from None
            return variable(len(inputs) - 1)

        text = re.sub(r"(_\d+)\(", lambda m: f"{self.labels.get(m[1], m[1])}(", ast.unparse(syntax))
        tree = parse(text, Dialect(leaf, COMMON_FUNCTIONS))
        return evaluate(tree, np.reshape(inputs, (len(inputs), self.rows)).T)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text))


def _listing(names: list[str]) -> str:
    return ", ".join(map(repr, names[:MAX_LISTED])) + (", ..." if len(names) > MAX_LISTED else "")
