"""The one parser, from text such as `C*sin(2*x1)+C` to a tree. Text is never executed."""

import ast
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import NamedTuple

from askfit.errors import InputError
from askfit.expr.operators import FUNCTIONS, OPERATORS
from askfit.expr.tree import ONE, C, Node, apply, number, variable

MAX_CHARACTERS = 5000

_BINARY = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_SIGNS = str.maketrans(
    {"^": "**", "\N{SUPERSCRIPT TWO}": "**2", "\N{SUPERSCRIPT THREE}": "**3"}
    | dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-")
    | dict.fromkeys("\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}", "*")
)
_NUMBER_OR_NAME = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|([^\W\d]\w*)")
_MODULE = re.compile(r"\b(np|numpy|math|sympy|sp|torch)\.")
# Functions that have no operator of their own.
_SPELLED_OUT: dict[str, Callable[[Node], Node]] = {
    "square": lambda u: apply("pow", u, number(2)),
    "log2": lambda u: apply("div", apply("log", u), apply("log", number(2))),
    "log10": lambda u: apply("div", apply("log", u), apply("log", number(10))),
}

# What people call each function, in lower case, and its operator.
COMMON_FUNCTIONS = {name: name for name in [*FUNCTIONS, "pow", "div", "log10", "log2", "heaviside"]}
COMMON_FUNCTIONS |= {"ln": "log", "power": "pow", "minimum": "min", "maximum": "max"}
COMMON_FUNCTIONS |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arcsinh": "asinh"}


class FormulaError(InputError):
    """Text that is not a formula. The message is a clause that says why."""


class Dialect(NamedTuple):
    """What the names in one kind of text mean. Numbers, signs and brackets are the same in all."""

    leaf: Callable[[str], Node]  # the meaning of a name that no bracket follows; it may raise
    functions: Mapping[str, str]  # each one's name in lower case, and its operator
    max_depth: int = 100


def _corpus_leaf(name: str) -> Node:
    if name != "C" and not re.fullmatch(r"x[1-9][0-9]?", name):
        raise FormulaError(f"unknown name {name!r} (known: x1, C)")
    return C if name == "C" else variable(int(name[1:]) - 1)


# The text that `to_text` writes and datasets hold: variables x1, x2, ... and free constants C.
CORPUS = Dialect(_corpus_leaf, {name: name for name in FUNCTIONS})


def parse(text: str, dialect: Dialect = CORPUS) -> Node:
    """The tree that `text` spells. Names are looked up from left to right. Raises FormulaError."""
    if len(text) > MAX_CHARACTERS:
        raise FormulaError(f"it is longer than {MAX_CHARACTERS} characters")
    too_deep = FormulaError(f"it is nested more than {dialect.max_depth} deep")
    names: dict[str, str] = {}

    def hide(token: re.Match[str]) -> str:
        """Python's parser sees no real name, since it has its own ideas about `lambda` or `in`."""
        names[stand_in := f"_{len(names)}"] = token[0]
        return f" {stand_in}" if token[1] else token[0]

    def convert(syntax: ast.expr, depth: int) -> Node:
        if depth > dialect.max_depth:
            raise too_deep
        match syntax:
            case ast.Constant(int() | float() as value):
                if value > sys.float_info.max:
                    raise FormulaError("a number in it is too large")
                return number(value)
            case ast.Name(name) if name in names:
                return dialect.leaf(names[name])
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                inner = convert(operand, depth + 1)
                negative = number(-inner.value) if inner.op == "num" else apply("neg", inner)
                return inner if isinstance(sign, ast.UAdd) else negative
            case ast.BinOp(left, op, right) if type(op) in _BINARY:
                return apply(_BINARY[type(op)], convert(left, depth + 1), convert(right, depth + 1))
            case ast.Call(ast.Name(name), args, []) if name in names:
                operator = _operator(names[name], len(args), dialect)
                trees = [convert(arg, depth + 1) for arg in args]
                if operator == "heaviside":
                    return _heaviside(*trees)
                if operator in ("min", "max"):
                    return reduce(partial(apply, operator), trees)
                spell_out = _SPELLED_OUT.get(operator)
                return spell_out(*trees) if spell_out else apply(operator, *trees)
        raise FormulaError("a formula may hold only numbers, names, + - * / ** and functions")

    hidden = _NUMBER_OR_NAME.sub(hide, _MODULE.sub("", text.translate(_SIGNS)))
    try:
        with warnings.catch_warnings(action="ignore"):
            syntax = ast.parse(" ".join(hidden.split()), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        if "nested" in str(error) or not isinstance(error, SyntaxError | ValueError):
            raise too_deep from None
        hint = "check its brackets, and write * for every product"
        raise FormulaError(f"it is not a formula: {hint}") from None
    return convert(syntax.body, depth=0)


def _heaviside(u: Node, at_zero: Node = ONE) -> Node:
    if at_zero != ONE:
        raise FormulaError("Heaviside is read as step, which is 1 at zero")
    return apply("step", u)


def _operator(name: str, arguments: int, dialect: Dialect) -> str:
    if not (operator := dialect.functions.get(name.lower())):
        raise FormulaError(
            f"it calls {name}, which is not one of {', '.join(dialect.functions)}. "
            f"For a product, write {name}*(...)"
        )
    if (operator in ("min", "max") and arguments > 2) or (operator, arguments) == ("heaviside", 2):
        return operator
    if arguments != (arity := OPERATORS[operator].arity if operator in OPERATORS else 1):
        raise FormulaError(f"{name} takes {'one argument' if arity == 1 else 'two arguments'}")
    return operator
