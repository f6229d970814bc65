"""Rewriting a tree so that people, and SymPy, read it well.

A formula as LaTeX, term for term as it is printed. SymPy would reorder it and merge numbers.
"""

from collections.abc import Sequence
from fractions import Fraction

from askfit.expr.program import value_of
from askfit.expr.tree import MINUS_ONE, ONE, ZERO, Node, apply, number, with_leaves

LARGE_EXPONENT = 500


def readable(node: Node) -> Node:
    """Without factors of 1 or terms of 0, and with a - b for a + -b."""
    node = node._replace(args=tuple(map(readable, node.args)))
    match node:
        case Node("mul", (first, second)) if first in (ONE, MINUS_ONE):
            return second if first == ONE else readable(apply("neg", second))
        case Node("mul", (first, Node("div", (top, bottom)))) if top == ONE:
            return apply("div", first, bottom)
        case Node("add", (first, second)) if ZERO in (first, second):
            return second if first == ZERO else first
        case Node("mul" | "div" | "pow", (first, second)) if second == ONE:
            return first
        case Node("pow", (_, second)) if second == ZERO:
            return ONE
        case Node("add" | "sub" as op, (first, second)) if positive := _without_minus(second):
            return apply("sub" if op == "add" else "add", first, positive)
        case Node("add", (first, second)) if positive := _without_minus(first):
            return apply("sub", second, positive)
        case Node("neg", (Node("sub", (first, second)),)):
            return apply("sub", second, first)
        case Node("neg", (only,)) if positive := _without_minus(only):
            return positive
    return node


def _without_minus(node: Node) -> Node | None:
    """The node's negative, if the node starts with a minus sign."""
    if node.op == "num":
        return number(-node.value) if node.value < 0 else None
    if node.op == "neg":
        return node.args[0]
    if node.op in ("mul", "div") and (first := _without_minus(node.args[0])):
        return node._replace(args=(first, node.args[1]))
    return None


def for_sympy(node: Node) -> Node:
    """For `to_text` alone: with SymPy's name for a step."""
    op = "Heaviside" if node.op == "step" else node.op
    return node._replace(op=op, args=tuple(map(for_sympy, node.args)))


def with_exact_exponents(node: Node) -> Node:
    """SymPy turns exp(0.5*(x - 2000)) into 5e-435*exp(0.5*x), unless it is given fractions."""
    if node.op == "exp" and abs(_loose_number(node.args[0])) > LARGE_EXPONENT:
        return with_leaves(node, _as_fraction)
    return node._replace(args=tuple(map(with_exact_exponents, node.args)))


def _loose_number(node: Node) -> float:
    """The term with no x that SymPy gets by multiplying numbers into brackets."""
    if not node.has_variable:
        return value_of(node)
    fixed = [not arg.has_variable for arg in node.args]
    if (
        node.op in ("add", "sub", "neg")
        or (node.op == "mul" and any(fixed))
        or (node.op == "div" and fixed[1])
    ):
        return _loose_number(apply(node.op, *(number(_loose_number(arg)) for arg in node.args)))
    return 0.0


def _as_fraction(leaf: Node) -> Node:
    if leaf.op != "num":
        return leaf
    top, bottom = Fraction(repr(leaf.value)).as_integer_ratio()
    whole = Node("num", value=top)  # an int, which is written with no point
    return whole if bottom == 1 else apply("div", whole, Node("num", value=bottom))


_ESCAPES = {letter: "\\" + letter for letter in "{}$&#%_"}
_ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_COMMANDS = {"log": "ln", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}
_COMMANDS |= {name: f"operatorname{{{name}}}" for name in ("erf", "erfc", "asinh", "sign", "step")}


def latex_name(name: str) -> str:
    """A column's name stays text, whatever it holds."""
    if len(name) == 1 and name.isascii() and name.isalpha():
        return name
    return r"\text{" + name.translate(str.maketrans(_ESCAPES)) + "}"


def to_latex(node: Node, x_names: Sequence[str]) -> str:
    """For math mode. The tree has numbers for its constants, and `x_names` names its variables."""
    args = [to_latex(arg, x_names) for arg in node.args]

    def operand(place: int) -> str:
        is_sum, signed = node.args[place].op in ("add", "sub"), args[place].startswith("-")
        return _bracketed(args[place]) if is_sum or (signed and place == -1) else args[place]

    match node.op:
        case "var":
            return latex_name(x_names[int(node.value)])
        case "pi":
            return r"\pi"
        case "num":
            digits, _, power = repr(node.value).removesuffix(".0").partition("e")
            return rf"{digits} \times 10^{{{int(power)}}}" if power else digits
        case "add" | "sub":
            return f"{args[0]} {'+' if node.op == 'add' else '-'} {operand(-1)}"
        case "neg":
            return f"-{operand(-1)}"
        case "mul":
            times = r"\cdot" if operand(-1)[0].isdigit() else r"\,"
            return f"{operand(0)} {times} {operand(-1)}"
        case "div":
            sign = "-" if operand(0).startswith("-") else ""
            return rf"{sign}\frac{{{args[0].removeprefix(sign)}}}{{{args[1]}}}"
        case "pow":
            plain = node.args[0].op in ("var", "pi", "abs") or args[0].replace(".", "").isdigit()
            return f"{args[0] if plain else _bracketed(args[0])}^{{{args[1]}}}"
        case "exp":
            return f"e^{{{args[0]}}}"
        case "sqrt":
            return rf"\sqrt{{{args[0]}}}"
        case "min" | "max":
            return "\\" + node.op + _bracketed(", ".join(args))
        case "abs":
            return rf"\left|{args[0]}\right|"
    argument = args[0] if node.args[0].op == "abs" else _bracketed(args[0])
    return "\\" + _COMMANDS.get(node.op, node.op) + argument


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)"
