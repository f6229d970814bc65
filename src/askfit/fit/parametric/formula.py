"""Reading a formula that the user typed. It is parsed, never executed.

What the user knows of a formula's constants.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple, Self

from askfit.errors import InputError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, FormulaError, parse
from askfit.expr.program import value_of
from askfit.expr.tree import PI, Node, apply, shared, shared_in, variable, with_shared
from askfit.text import input_aliases

MAX_DEPTH = 40
MAX_CONSTANTS = 30

_FUNCTIONS = {name: op for name, op in COMMON_FUNCTIONS.items() if name != "softlog"}
# A name is a function only before a bracket. As constants, these are more likely slips.
SLIPS = ("exp", "log", "ln", "log10", "log2", "sqrt", "abs", "erf", "sin", "cos", "tan", "tanh")


class UserFormula(NamedTuple):
    """The user's formula, whose every unknown name is a constant to fit."""

    template: Node  # with shared(i) for names[i]
    names: tuple[str, ...]  # in the order first written
    label: str = ""  # a law's name, or the text as typed


def read_user_formula(text: str, x_names: Sequence[str] = ("x",)) -> UserFormula:
    """Each variable goes by its column's name, and by x or x1, x2, ... as well."""
    aliases = input_aliases(x_names)
    # A lone input that is called x or by its full name leaves its short names to the constants.
    if len(x_names) == 1 and ("x" in re.findall(r"\w+", text) or x_names[0] in text):
        aliases = {x_names[0]: 0, "x": 0}
    variables = {alias: variable(place) for alias, place in aliases.items()}
    known = {"pi": PI, "\N{GREEK SMALL LETTER PI}": PI} | variables
    names: list[str] = []

    def leaf(name: str) -> Node:
        if name not in known:
            if name in SLIPS and re.search(rf"\b{name}\s*(\^|\*\*)", text):
                raise FormulaError(f"{name} needs its argument in brackets, as in {name}(x)")
            known[name] = shared(len(names))
            names.append(name)
        return known[name]

    spelled = text
    # One such as "T (K)" is given a plain name first.
    for name, index in sorted(aliases.items(), key=lambda alias: -len(alias[0])):
        if not name.isidentifier() and re.search(r"[^\d\s.+-]", name):
            known[plain := f"_column_{index}"], odd = variable(index), re.escape(name)
            spelled = re.sub(rf"(?<!\w)(\[{odd}\]|{odd})(?!\w)", plain, spelled)
    try:
        template = parse(_right_side(spelled), Dialect(leaf, _FUNCTIONS, MAX_DEPTH))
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
        called = " or ".join(dict.fromkeys(["x"] * (len(x_names) == 1) + [*x_names]))
        raise InputError(f"The formula {text[:80]!r} has no variable. Call it {called}.")
    return UserFormula(template, tuple(names), text)


def _with_eulers_number(template: Node, names: list[str]) -> tuple[Node, list[str]]:
    """Read `e^u` as `exp(u)`, and return the template with the names that it still has.

    Any other `e` stays a constant. So does that of `e^2` beside it, as in an orbit's eccentricity.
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

    def rewrite(node: Node) -> Node:
        if node.op == "pow" and node.args[0] == e:
            return node if node.args[1] in of_constant else apply("exp", rewrite(node.args[1]))
        return node._replace(args=tuple(map(rewrite, node.args)))

    of_constant = numeric if uses > len(exponents) else []
    kept = shared_in(template := rewrite(template))
    renumbered = {old: shared(new) for new, old in enumerate(kept)}
    return with_shared(template, renumbered), [names[old] for old in kept]


def _right_side(text: str) -> str:
    left, equals, right = text.partition("=")
    if equals and not re.fullmatch(r"\s*(\[.*\]|[^-+*/^()]*(\([^-+*]*\))?)\s*", left):
        raise FormulaError("only a name may stand to the left of =")
    if equals and "(" in left and left.partition("(")[0].strip().lower() in _FUNCTIONS:
        raise FormulaError(f"y is fitted as it is, so add a column that holds {left.strip()}")
    return right if equals else left


@dataclass(frozen=True)
class Constraints:
    """All by the constants' names. A bound of None is open."""

    start: Mapping[str, float] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    bounds: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(len(part) for part in (self.start, self.fixed, self.bounds))

    def limits(self, name: str) -> tuple[float, float]:
        """Infinite where open."""
        low, high = self.bounds.get(name, (None, None))
        return -math.inf if low is None else float(low), math.inf if high is None else float(high)

    def about(self, names: Collection[str]) -> Self:
        """Of these constants only."""
        parts: list[Mapping[str, Any]] = [self.start, self.fixed, self.bounds]
        return type(self)(*({k: v for k, v in part.items() if k in names} for part in parts))

    def check(self, names: Collection[str]) -> None:
        """Refuses what is not about these constants, or cannot be."""
        for what, part in {
            "start": self.start,
            "fixed value": self.fixed,
            "bounds": self.bounds,
        }.items():
            if not isinstance(part, Mapping):
                raise InputError(f'The {what} should name its constants, as in {{"a": ...}}.')
            for name, value in part.items():
                if name not in names:
                    known = ", ".join(names) or "none"
                    raise InputError(f"The formula has no constant {name}. Its constants: {known}.")
                if what != "bounds" and not (isinstance(value, Real) and math.isfinite(value)):
                    raise InputError(f"The {what} of {name} should be a finite number.")
        for name in self.bounds:
            try:
                low, high = self.limits(name)
            except (TypeError, ValueError):
                raise InputError(f"The bounds of {name} should be two numbers, or None.") from None
            if not low < high:
                raise InputError(f"The lower bound of {name} should be below its upper bound.")
            for what, part in {"start": self.start, "fixed value": self.fixed}.items():
                if name in part and not low <= part[name] <= high:
                    raise InputError(f"The {what} of {name} lies outside its bounds.")
