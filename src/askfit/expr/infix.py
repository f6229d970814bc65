"""Trees to and from text such as `C*sin(2*x1)+C`. Text is parsed, never executed."""

import ast
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import partial

from askfit.errors import InputError
from askfit.expr.operators import FUNCTIONS
from askfit.expr.tree import C, Node, apply, number, variable

MAX_CHARACTERS = 5000
MAX_DEPTH = 100

_BINARY = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}
_PRECEDENCE = {"add": 1, "sub": 1, "mul": 2, "div": 2, "neg": 3, "pow": 4}
_ATOM = 5


class FormulaError(InputError):
    """Text that is not a formula."""


def parse(text: str, functions: Sequence[str] = FUNCTIONS) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise FormulaError(f"the formula is longer than {MAX_CHARACTERS} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            syntax = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise FormulaError(f"{text[:60]!r} is not a formula") from error
    return _convert(syntax.body, functions, depth=0)


def _convert(syntax: ast.expr, functions: Sequence[str], depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise FormulaError(f"the formula is nested more than {MAX_DEPTH} deep")
    convert = partial(_convert, functions=functions, depth=depth + 1)
    match syntax:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            if value > sys.float_info.max:
                raise FormulaError("a number in the formula is too large")
            return number(value)
        case ast.Name("C"):
            return C
        case ast.Name(name) if re.fullmatch(r"x[1-9][0-9]?", name):
            return variable(int(name[1:]) - 1)
        case ast.UnaryOp(ast.UAdd(), operand):
            return convert(operand)
        case ast.UnaryOp(ast.USub(), operand):
            inner = convert(operand)
            return number(-inner.value) if inner.op == "num" else apply("neg", inner)
        case ast.BinOp(left, op, right) if type(op) in _BINARY:
            return apply(_BINARY[type(op)], convert(left), convert(right))
        case ast.Call(ast.Name("pow" | "div" as name), args, []) if name in functions:
            if len(args) != 2:
                raise FormulaError(f"{name} takes two arguments")
            return apply(name, *map(convert, args))
        case ast.Call(ast.Name(name), [argument], []) if name in functions:
            return apply(name, convert(argument))
        case ast.Name(name) | ast.Call(ast.Name(name)) if name not in functions:
            raise FormulaError(f"unknown name {name!r} (known: x1, C, {', '.join(functions)})")
        case ast.BinOp(op=ast.BitXor()):
            raise FormulaError("write ** for ^")
    raise FormulaError("a formula may hold only numbers, + - * / ** and functions of one argument")


def to_text(node: Node, names: Mapping[Node, str] | None = None) -> str:
    """Text that `parse` turns back into the same tree.

    With `names` for its leaves, it is for people instead, and has spaces around + and -.
    """
    if names and not node.args and node in names:
        return names[node]
    match node.op:
        case "pi":
            return "pi"
        case "var":
            return f"x{int(node.value) + 1}"
        case "num":
            return repr(node.value).removesuffix(".0")
        case "const":
            return "C"
        case "neg":
            return "-" + _bracket(node.args[0], _PRECEDENCE["neg"], names)
        case op if op in FUNCTIONS:
            return f"{op}({to_text(node.args[0], names)})"
    level = _PRECEDENCE[node.op]
    # Powers group from the right, the rest from the left.
    left, right = (level + 1, level) if node.op == "pow" else (level, level + 1)
    symbol = f" {_SYMBOLS[node.op]} " if names and level == 1 else _SYMBOLS[node.op]
    return _bracket(node.args[0], left, names) + symbol + _bracket(node.args[1], right, names)


def _bracket(node: Node, needed: int, names: Mapping[Node, str] | None) -> str:
    text = to_text(node, names)
    negative = node.op == "num" and text.startswith("-")
    level = _PRECEDENCE.get("neg" if negative else node.op, _ATOM)
    return text if level >= needed else f"({text})"
