"""A formula as LaTeX, term for term as it is printed. SymPy would reorder it and merge numbers."""

from collections.abc import Sequence

from askfit.expr.tree import Node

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
