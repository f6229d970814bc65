"""This module reads a formula that the user typed, and holds the constraints on its constants.

The text is parsed into an expression tree, and is never executed. Every name in it that is not an
input, a function or pi becomes a constant to fit.
"""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, FormulaError, parse
from askfit.expr.program import value_of
from askfit.expr.tree import PI, Node, apply, shared, shared_in, variable, with_shared
from askfit.text import input_aliases

MAX_DEPTH = 40  # A formula may be nested this deep.
MAX_CONSTANTS = 30

_FUNCTIONS = {name: op for name, op in COMMON_FUNCTIONS.items() if name != "softlog"}
# A name is a function only before a bracket. A constant with such a name is likely a typo.
LIKELY_TYPOS = {"exp", "log", "ln", "log10", "log2", "sqrt", "abs", "erf"}
LIKELY_TYPOS |= {"sin", "cos", "tan", "tanh"}


class UserFormula(NamedTuple):
    """This is a user-specified model: a formula with named constants that are yet to be fitted."""

    template: Node  # the formula, with shared(i) for names[i]
    names: tuple[str, ...]  # the constants, in the order in which they first appear
    label: str = ""  # a law's name, or the text as it was typed
    # This takes the data, the constraints and the effort, and replaces random initial guesses.
    guess: "Callable[[Dataset, Constraints, float], np.ndarray] | None" = None


def read_user_formula(text: str, x_names: Sequence[str] = ("x",)) -> UserFormula:
    """Parse a formula such as "y = A*exp(-t/tau)", or raise InputError.

    `x_names` are the names of the input columns. An input may be called by its column's name, with
    or without the unit, or else x or x1, x2 and so on.
    """
    aliases = input_aliases(x_names)
    # If the only input is called x or by its full name, its short names are free for constants.
    if len(x_names) == 1 and ("x" in re.findall(r"\w+", text) or x_names[0] in text):
        aliases = {x_names[0]: 0, "x": 0}
    variables = {alias: variable(index) for alias, index in aliases.items()}
    symbols = {"pi": PI, "\N{GREEK SMALL LETTER PI}": PI} | variables
    names: list[str] = []

    def leaf(name: str) -> Node:
        if name not in symbols:
            if name in LIKELY_TYPOS and re.search(rf"\b{name}\s*(\^|\*\*)", text):
                raise FormulaError(f"{name} needs its argument in brackets, as in {name}(x)")
            symbols[name] = shared(len(names))
            names.append(name)
        return symbols[name]

    # A column name that is no identifier, such as "T (K)", is replaced by a placeholder. Longer
    # names go first, since they may contain shorter ones.
    parsable = text
    for name, index in sorted(aliases.items(), key=lambda alias: -len(alias[0])):
        if not name.isidentifier() and re.search(r"[^\d\s.+-]", name):
            placeholder, escaped = f"_column_{index}", re.escape(name)
            symbols[placeholder] = variable(index)
            parsable = re.sub(rf"(?<!\w)(\[{escaped}\]|{escaped})(?!\w)", placeholder, parsable)
    try:
        template = parse(_right_side(parsable), Dialect(leaf, _FUNCTIONS, MAX_DEPTH))
    except FormulaError as error:
        raise InputError(f"Cannot read the formula {text[:80]!r}: {error}.") from None
    if "e" in names:
        template, names = _with_eulers_number(template, names)
    if len(names) > MAX_CONSTANTS:
        raise InputError(f"The formula has more than {MAX_CONSTANTS} constants.")
    for node in template.walk():
        if not (node.has_variable or shared_in(node) or math.isfinite(value_of(node))):
            raise InputError("A part of the formula made of numbers alone has no finite value.")
    if not template.has_variable:
        choices = " or ".join(dict.fromkeys(["x", *x_names] if len(x_names) == 1 else x_names))
        raise InputError(f"The formula {text[:80]!r} has no variable. Call it {choices}.")
    return UserFormula(template, tuple(names), label=text)


def _right_side(text: str) -> str:
    """Return the text without any leading "y =". The left side must be a name, not a transform."""
    left, equals, right = text.partition("=")
    if equals and not re.fullmatch(r"\s*(\[.*\]|[^-+*/^()]*(\([^-+*]*\))?)\s*", left):
        raise FormulaError("only a name may stand to the left of =")
    if equals and "(" in left and left.partition("(")[0].strip().lower() in _FUNCTIONS:
        raise FormulaError(f"y is fitted as it is, so add a column that holds {left.strip()}")
    return right if equals else left


def _with_eulers_number(template: Node, names: list[str]) -> tuple[Node, list[str]]:
    """Read `e^u` as `exp(u)`, and return the template with the constants that it still has.

    Any other `e` stays a constant. If there is one, so does the `e` of a numeric power such as
    `e^2`, as in a formula with an orbit's eccentricity.
    """
    e = shared(names.index("e"))
    uses = sum(node == e for node in template.walk())
    exponents = [node.args[1] for node in template.walk() if node.op == "pow" and node.args[0] == e]
    numeric = [u for u in exponents if not (u.has_variable or shared_in(u))]
    if len(numeric) == uses:
        raise InputError(
            "In a power such as e^2, e may be Euler's number or a constant. Write exp(2) for the "
            "one, or give the other a different name."
        )
    kept_powers = numeric if uses > len(exponents) else []

    def rewrite(node: Node) -> Node:
        if node.op == "pow" and node.args[0] == e:
            return node if node.args[1] in kept_powers else apply("exp", rewrite(node.args[1]))
        return node._replace(args=tuple(map(rewrite, node.args)))

    template = rewrite(template)
    renumbered = {old: shared(new) for new, old in enumerate(shared_in(template))}
    return with_shared(template, renumbered), [names[old] for old in renumbered]


@dataclass(frozen=True)
class Constraints:
    """These hold what the user knows of a formula's constants, by the constants' names."""

    start: Mapping[str, float] = field(default_factory=dict)  # initial guesses
    fixed: Mapping[str, float] = field(default_factory=dict)  # values that are not fitted
    # Each is (low, high), with None for an open end.
    bounds: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(len(part) for part in (self.start, self.fixed, self.bounds))

    def limits(self, name: str) -> tuple[float, float]:
        """Return a constant's lower and upper bound. An open end is infinite."""
        low, high = self.bounds.get(name, (None, None))
        return -math.inf if low is None else float(low), math.inf if high is None else float(high)

    def restricted_to(self, names: Collection[str]) -> Self:
        """Return the constraints on these constants only."""
        parts: list[Mapping[str, Any]] = [self.start, self.fixed, self.bounds]
        return type(self)(*({k: v for k, v in part.items() if k in names} for part in parts))

    def check(self, names: Collection[str]) -> None:
        """Raise InputError for a constraint that is impossible, or on a constant not in `names`."""
        values = {"starting value": self.start, "fixed value": self.fixed}
        for what, part in [*values.items(), ("bounds", self.bounds)]:
            if not isinstance(part, Mapping):
                raise InputError(f'Give the {what} with a constant\'s name, as in {{"a": ...}}.')
            for name, value in part.items():
                if name not in names:
                    valid = ", ".join(names) or "none"
                    hint = " A constraint applies to every group." if "[" in str(name) else ""
                    raise InputError(f"The formula has no constant {name}. It has {valid}.{hint}")
                if what in values and not (isinstance(value, Real) and math.isfinite(value)):
                    raise InputError(f"The {what} of {name} should be a finite number.")
        for name in self.bounds:
            try:
                low, high = self.limits(name)
            except (TypeError, ValueError):
                raise InputError(f"The bounds of {name} should be two numbers, or None.") from None
            if not low < high:
                raise InputError(f"The lower bound of {name} should be below its upper bound.")
            for what, given in values.items():
                if name in given and not low <= given[name] <= high:
                    raise InputError(f"The {what} of {name} lies outside its bounds.")
