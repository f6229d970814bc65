"""Prepare an expression tree for display, and write it as LaTeX.

`readable` removes trivial terms and double signs, and `folded` also does the arithmetic between
numbers. `with_exact_exponents` and `for_sympy` adjust a tree so that SymPy reads it
correctly. `to_latex` writes the terms in the order in which askfit prints them; SymPy's own printer
would reorder them and merge their numbers.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from askfit.expr.program import value_of
from askfit.expr.tree import MINUS_ONE, ONE, ZERO, Node, apply, number, with_leaves

MAX_FOLDED = 1e6  # Every very large float is whole, so a larger number is left as it is written.
LARGE_EXPONENT = 500  # Beyond this, exp() comes close to the limits of a float64.

# These characters are special in LaTeX text.
_ESCAPES = {char: "\\" + char for char in "{}$&#%_"}
_ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_ESCAPES |= {char: f"}}{char}\\text{{" for char in "<>"}  # Only math mode prints these.
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi"
_GREEK += " chi psi omega Gamma Delta Theta Lambda Sigma Phi Psi Omega"
# This matches a Latin or Greek letter with any subscript, as in k, tau2, V_max or Km.
_SYMBOL = re.compile(
    rf"(?:({_GREEK.replace(' ', '|')})|([A-Za-z]))(?:_?([0-9]+)|_([A-Za-z0-9]+)|(max|min)|"
    r"(?<=[EKk])([adeims]))?"
)
# These functions have no LaTeX command of the same name, or are displayed under another.
_COMMANDS = {"log": "ln", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}
_COMMANDS |= {name: f"operatorname{{{name}}}" for name in ("erf", "erfc", "asinh", "sign", "step")}


def readable(node: Node) -> Node:
    """Return an equivalent tree without factors of 1 or terms of 0, and with a - b for a + -b."""
    node = node._replace(args=tuple(map(readable, node.args)))
    match node:
        case Node("mul", (first, second)) if first in (ONE, MINUS_ONE):
            return second if first == ONE else readable(apply("neg", second))
        case Node("mul", (first, Node("div", (numerator, denominator)))) if numerator == ONE:
            return apply("div", first, denominator)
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


def folded(node: Node) -> Node:
    """Return a readable tree in which numbers are added up, and whatever is zero has vanished.

    Any other arithmetic between numbers is done only if it gives a whole number, so 1/3 stays.
    """
    node = node._replace(args=tuple(map(folded, node.args)))
    if node.args and all(arg.op == "num" for arg in node.args):
        if node.op in ("add", "sub"):  # In decimals, 100.2 - 100.1 is 0.1.
            left, right = (Decimal(repr(arg.value)) for arg in node.args)
            return number(float(left + right if node.op == "add" else left - right))
        if (value := value_of(node)) % 1 == 0 and abs(value) < MAX_FOLDED:
            return number(value + 0.0)
    match node:
        case Node("mul" | "div", (first, _)) if first == ZERO:
            return ZERO
        case Node("mul", (_, second)) if second == ZERO:
            return ZERO
        case Node("sub", (first, second)) if ZERO in (first, second):
            return first if second == ZERO else readable(apply("neg", second))
        case Node("pow", (first, _)) if first == ONE:
            return ONE
    return readable(node)


def _without_minus(node: Node) -> Node | None:
    """Return the node's negative if it is printed with a leading minus sign, and otherwise None."""
    if node.op == "num":
        return number(-node.value) if node.value < 0 else None
    if node.op == "neg":
        return node.args[0]
    if node.op in ("mul", "div") and (first := _without_minus(node.args[0])):
        return node._replace(args=(first, node.args[1]))
    return None


def for_sympy(node: Node) -> Node:
    """Return the tree with `step` renamed to `Heaviside`, so that SymPy can read its text.

    `Heaviside` is not one of `OPERATORS`, so the result can only be passed to `to_text`.
    """
    op = "Heaviside" if node.op == "step" else node.op
    return node._replace(op=op, args=tuple(map(for_sympy, node.args)))


def with_exact_exponents(node: Node) -> Node:
    """Return the tree with exact fractions inside every `exp` that has a large constant term.

    Given floats, SymPy turns exp(0.5*(x - 2000)) into 5e-435*exp(0.5*x), whose first factor
    underflows in float64. Given fractions, it leaves the exponent in one piece.
    """
    if node.op == "exp" and abs(_constant_term(node.args[0])) > LARGE_EXPONENT:
        return with_leaves(node, _as_fraction)
    return node._replace(args=tuple(map(with_exact_exponents, node.args)))


def _constant_term(node: Node) -> float:
    """Return the constant term that SymPy gets when it distributes numbers over sums."""
    if not node.has_variable:
        return value_of(node)
    is_constant = [not arg.has_variable for arg in node.args]
    if (
        node.op in ("add", "sub", "neg")
        or (node.op == "mul" and any(is_constant))
        or (node.op == "div" and is_constant[1])
    ):
        return _constant_term(apply(node.op, *(number(_constant_term(arg)) for arg in node.args)))
    return 0.0


def _as_fraction(leaf: Node) -> Node:
    """Return a number as the ratio of integers that equals its decimal form. Other leaves stay."""
    if leaf.op != "num":
        return leaf
    ratio = Fraction(repr(leaf.value))
    # `number` would convert these to floats. As ints, they are written without a decimal point.
    numerator, denominator = (Node("num", value=part) for part in ratio.as_integer_ratio())
    return numerator if ratio.denominator == 1 else apply("div", numerator, denominator)


def latex_name(name: str) -> str:
    """Return a name in LaTeX: a letter with any subscript as a symbol, and all else as text."""
    if not (match := _SYMBOL.fullmatch(name)):
        return r"\text{" + name.translate(str.maketrans(_ESCAPES)) + "}"
    greek, latin, *subscripts = match.groups(default="")
    symbol, subscript = latin or "\\" + greek, "".join(subscripts)
    if not subscript:
        return symbol
    return (
        f"{symbol}_{{{subscript}}}" if subscript.isdigit() else rf"{symbol}_\mathrm{{{subscript}}}"
    )


def to_latex(node: Node, x_names: Sequence[str], constants: Sequence[str] = ()) -> str:
    """Return the tree as LaTeX for math mode, with these names for its variables and constants."""
    args = [to_latex(arg, x_names, constants) for arg in node.args]

    def operand(index: int) -> str:
        """Return the first (0) or last (-1) argument, in brackets if it needs them."""
        is_sum, has_minus = node.args[index].op in ("add", "sub"), args[index].startswith("-")
        return _bracketed(args[index]) if is_sum or (has_minus and index == -1) else args[index]

    match node.op:
        case "var":
            return latex_name(x_names[int(node.value)])
        case "shared":
            return latex_name(constants[int(node.value)])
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
            # A thin space would not separate two numbers, or a word from another name.
            after_name = not re.search(r"[\d)|]$", operand(0))
            has_word = re.search(r"\\text\{[^{}]*\}$", operand(0)) or operand(-1).startswith(
                r"\text"
            )
            times = r"\cdot" if operand(-1)[0].isdigit() or (after_name and has_word) else r"\,"
            return f"{operand(0)} {times} {operand(-1)}"
        case "div":
            sign = "-" if operand(0).startswith("-") else ""
            return rf"{sign}\frac{{{args[0].removeprefix(sign)}}}{{{args[1]}}}"
        case "pow":
            is_atom = node.args[0].op in ("var", "shared", "pi", "abs")
            is_atom |= args[0].replace(".", "").isdigit()
            return f"{args[0] if is_atom else _bracketed(args[0])}^{{{args[1]}}}"
        case "exp":
            if any(part.op in ("div", "pow") for part in node.walk()):  # It would be too small.
                return r"\exp" + _bracketed(args[0])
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
