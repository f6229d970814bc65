"""Parse text such as `C*sin(2*x1)+C` into an expression tree.

Every formula that askfit reads passes through `parse`, whether it comes from a dataset, a saved fit
or a user. Python's `ast` module supplies the grammar, and only numbers, names, arithmetic and calls
of known functions are accepted. The text is never executed. A `Dialect` says what the names mean.
"""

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

# This maps the usual names of each function, in lower case, to its operator.
COMMON_FUNCTIONS = {name: name for name in [*FUNCTIONS, "pow", "div", "log10", "log2", "heaviside"]}
COMMON_FUNCTIONS |= {"ln": "log", "power": "pow", "minimum": "min", "maximum": "max"}
COMMON_FUNCTIONS |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arcsinh": "asinh"}

_BINARY = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
# Formulas that are pasted from documents often contain typographic signs.
_TO_PYTHON_SIGNS = str.maketrans(
    {"^": "**", "\N{SUPERSCRIPT TWO}": "**2", "\N{SUPERSCRIPT THREE}": "**3"}
    | dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-")
    | dict.fromkeys("\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}", "*")
)
# Group 1 is a name. Numbers are matched too, so that the e in 1e-3 is not taken for a name.
_NUMBER_OR_NAME = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|([^\W\d]\w*)")
_MODULE_PREFIX = re.compile(r"\b(np|numpy|math|sympy|sp|torch)\.")
# These functions have no operator of their own, and are built from other operators.
_COMPOSITES: dict[str, Callable[[Node], Node]] = {
    "square": lambda u: apply("pow", u, number(2)),
    "log2": lambda u: apply("div", apply("log", u), apply("log", number(2))),
    "log10": lambda u: apply("div", apply("log", u), apply("log", number(10))),
}


class FormulaError(InputError):
    """The text is not a valid formula. The message is a clause that callers put in a sentence."""


class Dialect(NamedTuple):
    """A dialect defines the names in one kind of text. All share the same numbers and signs."""

    leaf: Callable[[str], Node]  # returns the leaf for a name, or raises FormulaError
    functions: Mapping[str, str]  # maps each function's name, in lower case, to its operator
    max_depth: int = 100  # the deepest nesting that is accepted


def _corpus_leaf(name: str) -> Node:
    if name != "C" and not re.fullmatch(r"x[1-9][0-9]?", name):
        raise FormulaError(f"unknown name {name!r} (known: x1, C)")
    return C if name == "C" else variable(int(name[1:]) - 1)


# Datasets hold this dialect and `to_text` writes it. It has variables x1, x2, ... and constants C.
CORPUS = Dialect(_corpus_leaf, {name: name for name in FUNCTIONS})


def parse(text: str, dialect: Dialect = CORPUS) -> Node:
    """Return the tree of the formula in `text`, or raise FormulaError.

    `dialect.leaf` is called for the names from left to right, so it may number them as they appear.
    """
    if len(text) > MAX_CHARACTERS:
        raise FormulaError(f"it is longer than {MAX_CHARACTERS} characters")
    too_deep = FormulaError(f"it is nested more than {dialect.max_depth} deep")
    names: dict[str, str] = {}  # from each placeholder to the text that it replaces

    def to_placeholder(token: re.Match[str]) -> str:
        """Replace a name, so that Python does not read `lambda` or `in` as a keyword."""
        placeholder = f"_{len(names)}"
        names[placeholder] = token[0]
        return f" {placeholder}" if token[1] else token[0]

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
            case ast.UnaryOp(ast.UAdd(), operand):
                return convert(operand, depth + 1)
            case ast.UnaryOp(ast.USub(), operand):
                inner = convert(operand, depth + 1)
                return number(-inner.value) if inner.op == "num" else apply("neg", inner)
            case ast.BinOp(left, op, right) if type(op) in _BINARY:
                return apply(_BINARY[type(op)], convert(left, depth + 1), convert(right, depth + 1))
            case ast.Call(ast.Name(name), args, []) if name in names:
                operator = _look_up_function(names[name], len(args), dialect)
                return _build_call(operator, [convert(arg, depth + 1) for arg in args])
        raise FormulaError("a formula may hold only numbers, names, + - * / ** and functions")

    source = _MODULE_PREFIX.sub("", text.translate(_TO_PYTHON_SIGNS))
    source = _NUMBER_OR_NAME.sub(to_placeholder, source)
    try:
        with warnings.catch_warnings(action="ignore"):
            syntax = ast.parse(" ".join(source.split()), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        if "nested" in str(error) or isinstance(error, RecursionError | MemoryError):
            raise too_deep from None
        hint = "check its brackets, and write * for every product"
        hint = "write only what follows the ~, with its constants" if "~" in source else hint
        raise FormulaError(f"it is not a formula: {hint}") from None
    return convert(syntax.body, depth=0)


def _look_up_function(name: str, n_args: int, dialect: Dialect) -> str:
    """Return the operator for a call of `name`, after checking its number of arguments."""
    if not (operator := dialect.functions.get(name.lower())):
        raise FormulaError(
            f"it calls {name}, which is not one of {', '.join(dialect.functions)}. "
            f"For a product, write {name}*(...)"
        )
    if (operator in ("min", "max") and n_args > 2) or (operator == "heaviside" and n_args == 2):
        return operator
    arity = OPERATORS[operator].arity if operator in OPERATORS else 1
    if n_args != arity:
        raise FormulaError(f"{name} takes {'one argument' if arity == 1 else 'two arguments'}")
    return operator


def _build_call(operator: str, args: list[Node]) -> Node:
    """Return the tree for a function call, rewritten in the operators that the kernel has."""
    if operator == "heaviside":
        if len(args) == 2 and args[1] != ONE:  # The second argument is the value at zero.
            raise FormulaError("Heaviside is read as step, which is 1 at zero")
        return apply("step", args[0])
    if operator in ("min", "max"):
        return reduce(partial(apply, operator), args)
    if operator in _COMPOSITES:
        return _COMPOSITES[operator](*args)
    return apply(operator, *args)
