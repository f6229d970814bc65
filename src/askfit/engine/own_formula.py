"""Reading a formula that the user typed. It is parsed, never executed."""

import re
from typing import NamedTuple

import numpy as np

from askfit.errors import InputError
from askfit.expr.infix import MAX_CHARACTERS, FormulaError, parse
from askfit.expr.operators import FUNCTIONS
from askfit.expr.program import evaluate
from askfit.expr.tree import PI, Node, X, apply, number, shared

MAX_DEPTH = 40
MAX_CONSTANTS = 30

_SIGNS = {"^": "**", "\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*", "\N{MIDDLE DOT}": "*"}
_SIGNS |= {"\N{SUPERSCRIPT TWO}": "**2", "\N{SUPERSCRIPT THREE}": "**3"}
_FUNCTIONS = {name: name for name in FUNCTIONS if name != "softlog"}
_FUNCTIONS |= {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_FUNCTIONS |= {"pow": "pow", "power": "pow", "div": "div"}
_LOG_BASES = {"log10": 10, "log2": 2}
_TOKEN = r"(?P<number>(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)|(?P<name>[^\W\d]\w*)(?P<call>\s*\()?"


class OwnFormula(NamedTuple):
    template: Node
    names: tuple[str, ...]  # of its shared constants, in the order first written


def read_own_formula(text: str, x_name: str = "x") -> OwnFormula:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The formula is longer than {MAX_CHARACTERS} characters.")
    names: list[str] = []
    translated = _translated(_right_side(text, x_name), x_name, names)
    try:
        tree = parse(translated, [*_FUNCTIONS.values(), *_LOG_BASES])
    except FormulaError as error:
        reason = str(error)
        if "nested" in reason or translated.count("(") > 4 * MAX_DEPTH:
            reason = f"it is nested more than {MAX_DEPTH} deep"
        elif reason.endswith("is not a formula"):
            reason = "check its brackets, and write * for every product"
        raise InputError(f"Cannot read the formula {text[:80]!r}: {reason}.") from None
    template = _restored(tree, depth=0)
    if not template.has_variable:
        variable = "x" if x_name == "x" else f"x or {x_name}"
        raise InputError(f"The formula {text[:80]!r} has no variable. Call it {variable}.")
    return OwnFormula(template, tuple(names))


def _right_side(text: str, x_name: str) -> str:
    if not x_name.isidentifier() and re.search(r"[^\d\s.+-]", x_name):
        text = re.sub(rf"(?<!\w)(\[{re.escape(x_name)}\]|{re.escape(x_name)})(?!\w)", "x", text)
    text = re.sub(r"\b(np|numpy|math)\.", "", text)
    left, equals, right = text.partition("=")
    if equals and (not re.fullmatch(r"\s*(\[.*\]|[^-+*/^()]*(\([^-+*]*\))?)\s*", left)):
        raise InputError("Only a name may stand to the left of = in the formula.")
    return " ".join((right if equals else left).translate(str.maketrans(_SIGNS)).split())


def _translated(text: str, x_name: str, names: list[str]) -> str:
    """In the notation of `parse`, where x2 stands for pi, and x3 onward for the constants.

    A name such as `lambda` or `C` then means nothing to it.
    """

    def translate(token: re.Match[str]) -> str:
        name = token["name"]
        if token["number"]:
            return token["number"]
        if token["call"]:
            if name.lower() in _LOG_BASES:
                return f" {name.lower()}("
            if name.lower() not in _FUNCTIONS:
                raise InputError(
                    f"The formula calls {name}, which is not one of "
                    f"{', '.join([*_FUNCTIONS, *_LOG_BASES])}. For a product, write {name}*(...)."
                )
            return f" {_FUNCTIONS[name.lower()]}("
        if name in ("x", x_name):
            return " x1"
        if name in ("pi", "\N{GREEK SMALL LETTER PI}"):
            return " x2"
        if name in FUNCTIONS or name == "ln" or name in _LOG_BASES:
            raise InputError(f"{name} needs its argument in brackets, as in {name}(x).")
        names.extend([name] * (name not in names))
        if len(names) > MAX_CONSTANTS:
            raise InputError(f"The formula has more than {MAX_CONSTANTS} constants.")
        return f" x{names.index(name) + 3}"

    return re.sub(_TOKEN, translate, text)


def _restored(node: Node, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise InputError(f"Cannot read the formula: it is nested more than {MAX_DEPTH} deep.")
    if node.op == "var":
        return [X, PI][int(node.value)] if node.value < 2 else shared(int(node.value) - 2)
    node = node._replace(args=tuple(_restored(arg, depth + 1) for arg in node.args))
    if node.op in _LOG_BASES:
        node = apply("div", apply("log", *node.args), apply("log", number(_LOG_BASES[node.op])))
    fixed = not any(part.op in ("var", "shared") for part in node.walk())
    if fixed and not np.isfinite(evaluate(node, np.zeros((1, 1)))[0]):
        raise InputError("A part of the formula made of numbers alone has no finite value.")
    return node
