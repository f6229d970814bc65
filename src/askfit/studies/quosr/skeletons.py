"""Random skeletons, made the way SymbolicGPT's corpus was."""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

_X = sympy.Symbol("x1")
_UNARY: dict[str, Callable[..., Any]] = {
    "id": lambda u: u,
    "sin": sympy.sin,
    "cos": sympy.cos,
    "exp": sympy.exp,
    "log": sympy.log,
}
_BINARY = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
_OPERATORS = [*_UNARY, *_BINARY, "pow"]


def draw_skeleton(
    rng: np.random.Generator, max_depth: int, constant_range: float, max_characters: int
) -> str:
    """Infix text such as `C*sin(C*x1+C)+C`. The depth bounds SymPy's work."""
    while True:
        depth = int(rng.integers(1, max_depth + 1))
        expression = sympy.expand(_draw_expression(rng, depth, constant_range))
        if expression.has(sympy.I, sympy.pi, sympy.E, sympy.zoo, sympy.oo, -sympy.oo, sympy.nan):
            continue
        skeleton = _to_skeleton(str(expression), rng)
        if len(skeleton) <= max_characters:
            return skeleton.replace("log", "softlog")


def _draw_expression(rng: np.random.Generator, depth: int, constant_range: float) -> sympy.Expr:
    if depth == 0:
        weight, bias = rng.uniform(-constant_range, constant_range, 2).tolist()
        weighted, biased = rng.random(2) < 0.5
        return (weight if weighted else 1.0) * _X + (bias if biased else 0)
    name = _OPERATORS[rng.integers(len(_OPERATORS))]
    left = _draw_expression(rng, depth - 1, constant_range)
    if name == "pow":
        return left ** int(rng.integers(3, 7))
    if name in _UNARY:
        return _UNARY[name](left)
    return _BINARY[name](left, _draw_expression(rng, depth - 1, constant_range))


def _to_skeleton(text: str, rng: np.random.Generator) -> str:
    """The original works on text, and its side effects shape the corpus, so this does too.

    `C-C*x1` merges to `C*x1`, and dividing by `sin(u)` becomes `/C*sin(u)`, a product.
    """
    text = re.sub(r"\d+\.\d*(e[+-]?\d+)?", "C", text.replace(" ", ""))
    text = re.sub(r"(?<!\*\*)\b\d+\b", "C", text)  # whole numbers, except exponents
    text = re.sub(r"(^|\()-", r"\1", text).replace("-", "+") + "+C"
    text = re.sub(r"(sin|cos|exp|log)\(", r"C*\1(C*", text)
    text = re.sub(r"C([+*]C)+", "C", text)
    return re.sub(r"(?<=\*\*)(\d\d+|[6-9])", lambda _: str(rng.integers(2, 7)), text)
