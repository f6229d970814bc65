"""This module exports a fitted formula, so that it can be used without askfit.

Every export keeps all the digits of the constants. None of them evaluates text.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy
from openpyxl.utils import get_column_letter
from scipy import special

from askfit.api.fitted import Fit
from askfit.dataset import default_names
from askfit.errors import InputError
from askfit.expr.operators import FUNCTIONS
from askfit.expr.program import evaluate
from askfit.expr.readable import with_exact_exponents
from askfit.expr.symbolic import to_sympy
from askfit.expr.tree import Node, number

_ARITHMETIC = {name: getattr(operator, name) for name in ("add", "sub", "mul", "pow", "neg")}
_ARITHMETIC["div"] = operator.truediv
# These are the names that NumPy and torch both have for a function, where they differ from ours.
_ARRAY_NAMES = {"min": "minimum", "max": "maximum"}
_SPREADSHEET_NAMES = {"log": "LN", "pow": "POWER"}
_SPREADSHEET_SIGNS = {"add": ("+", 1), "sub": ("-", 1), "mul": ("*", 2), "div": ("/", 2)}


def export(fit: Fit, target: str) -> Any:
    """Return the formula of a fit without groups, in the form that `target` names."""
    exporters = {"numpy": to_numpy, "torch": to_torch, "c": to_c, "spreadsheet": to_spreadsheet}
    if str(target).lower() not in exporters:
        raise InputError(f"The target should be one of {', '.join(exporters)}, not {target!r}.")
    return exporters[target.lower()](fit)


def evaluate_with(library: Any, node: Node, leaf: Callable[[Node], Any]) -> Any:
    """Evaluate a tree with NumPy or with torch. `leaf` returns the array for each leaf."""
    if not node.args:
        return leaf(node)
    args = [evaluate_with(library, arg, leaf) for arg in node.args]
    if node.op == "step":
        return (library.sign(library.sign(args[0]) + 0.5) + 1) / 2
    name = _ARRAY_NAMES.get(node.op, node.op)
    return (_ARITHMETIC.get(name) or getattr(library, name, None) or getattr(special, name))(*args)


def to_numpy(fit: Fit) -> Callable[..., np.ndarray]:
    """Return a function that takes an array for each input, and broadcasts them."""
    return partial(_numpy_formula, fit.curve.tree, [column.name for column in fit.x_columns])


def _numpy_formula(tree: Node, names: Sequence[str], *inputs: Any) -> np.ndarray:
    if len(inputs) != len(names):
        raise InputError(f"Give one array for each input: {', '.join(names)}.")
    arrays = np.broadcast_arrays(*(np.asarray(values, float) for values in inputs))

    def leaf(node: Node) -> Any:
        return arrays[int(node.value)] if node.op == "var" else np.float64(node.value)

    with np.errstate(divide="ignore", over="ignore"):  # A dose of zero may pass through infinity.
        return evaluate_with(np, tree, leaf) + np.zeros(arrays[0].shape)


def to_torch(fit: Fit) -> Any:
    """Return a torch module whose parameters are the fit's constants."""
    try:
        from askfit.api.torch_module import FormulaModule
    except ModuleNotFoundError:
        raise ImportError("This export needs torch, which the light install leaves out.") from None
    return FormulaModule(fit)


def to_c(fit: Fit) -> str:
    """Return the C99 source of a function `formula`, which takes a double for each input."""
    names = default_names(len(fit.x_columns))
    expression = to_sympy(with_exact_exponents(fit.curve.tree), names)
    expression = expression.xreplace({sympy.pi: sympy.pi.evalf(17)})
    code = " ".join(sympy.ccode(expression, standard="c99", math_macros={}).split())
    arguments = ", ".join(f"double {name}" for name in names)
    return f"#include <math.h>\n\ndouble formula({arguments})\n{{\n    return {code};\n}}\n"


def to_spreadsheet(fit: Fit) -> str:
    """Return a formula for Excel, LibreOffice or Google Sheets, with its inputs in A2, B2, ..."""
    tree, zero = fit.curve.tree, np.zeros((1, len(fit.x_columns)))
    text, (limit,) = _spreadsheet_text(tree), fit.curve(zero).tolist()
    # A dose of zero may pass through infinity, which a spreadsheet takes for an error.
    is_singular = not all(np.isfinite(evaluate(node, zero)).all() for node in tree.walk())
    if zero.size == 1 and is_singular and np.isfinite(limit):
        return f"=IF(A2=0,{_spreadsheet_text(number(limit))},{text})"
    return f"={text}"


def _spreadsheet_text(node: Node, min_level: int = 0) -> str:
    """Write a tree for a spreadsheet, in brackets if its precedence is below `min_level`.

    SymPy has no printer for this. Powers use POWER, since a spreadsheet reads -x^2 as (-x)^2.
    """
    match node.op:
        case "var":
            return f"{get_column_letter(int(node.value) + 1)}2"
        case "pi":
            return "PI()"
        case "num":
            text, level = repr(float(node.value)).removesuffix(".0").upper(), 3 * (node.value >= 0)
        case "neg":
            text, level = "-" + _spreadsheet_text(node.args[0], 3), 0
        case "step":
            return f"IF({_spreadsheet_text(node.args[0])}>=0,1,0)"
        case op if op in (*FUNCTIONS, "pow"):
            arguments = ",".join(map(_spreadsheet_text, node.args))
            return f"{_SPREADSHEET_NAMES.get(op, op.upper())}({arguments})"
        case op:
            sign, level = _SPREADSHEET_SIGNS[op]
            left, right = node.args
            text = _spreadsheet_text(left, level) + sign + _spreadsheet_text(right, level + 1)
    return text if level >= min_level else f"({text})"
