"""Trees to and from text such as `C*sin(2*x1)+C`. Text is parsed, never executed."""

import ast
import re
import sys
import warnings

from askfit.errors import AskfitError
from askfit.expr.operators import FUNCTIONS
from askfit.expr.tree import C, Node, apply, number, variable

MAX_CHARACTERS = 5000
MAX_DEPTH = 100

_BINARY = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}
_PRECEDENCE = {"add": 1, "sub": 1, "mul": 2, "div": 2, "neg": 3, "pow": 4}
_ATOM = 5


class FormulaError(AskfitError):
    """Text that is not a formula."""


def parse(text: str) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise FormulaError(f"the formula is longer than {MAX_CHARACTERS} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            syntax = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise FormulaError(f"{text[:60]!r} is not a formula") from error
    return _convert(syntax.body, depth=0)


def _convert(syntax: ast.expr, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise FormulaError(f"the formula is nested more than {MAX_DEPTH} deep")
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
            return _convert(operand, depth + 1)
        case ast.UnaryOp(ast.USub(), operand):
            inner = _convert(operand, depth + 1)
            return number(-inner.value) if inner.op == "num" else apply("neg", inner)
        case ast.BinOp(left, op, right) if type(op) in _BINARY:
            return apply(_BINARY[type(op)], _convert(left, depth + 1), _convert(right, depth + 1))
        case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
            return apply(name, _convert(argument, depth + 1))
        case ast.Name(name) | ast.Call(ast.Name(name)) if name not in FUNCTIONS:
            raise FormulaError(f"unknown name {name!r} (known: x1, C, {', '.join(FUNCTIONS)})")
        case ast.BinOp(op=ast.BitXor()):
            raise FormulaError("write ** for ^")
    raise FormulaError("a formula may hold only numbers, + - * / ** and functions of one argument")


def to_text(node: Node) -> str:
    """Text that `parse` turns back into the same tree."""
    match node.op:
        case "var":
            return f"x{int(node.value) + 1}"
        case "num":
            return repr(node.value).removesuffix(".0")
        case "const":
            return "C"
        case "neg":
            return "-" + _bracket(node.args[0], _PRECEDENCE["neg"])
        case op if op in FUNCTIONS:
            return f"{op}({to_text(node.args[0])})"
    level = _PRECEDENCE[node.op]
    # Powers group from the right, the rest from the left.
    left, right = (level + 1, level) if node.op == "pow" else (level, level + 1)
    return _bracket(node.args[0], left) + _SYMBOLS[node.op] + _bracket(node.args[1], right)


def _bracket(node: Node, needed: int) -> str:
    text = to_text(node)
    negative = node.op == "num" and text.startswith("-")
    level = _PRECEDENCE.get("neg" if negative else node.op, _ATOM)
    return text if level >= needed else f"({text})"
