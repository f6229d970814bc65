"""SRBench's test of whether a formula is the true law, which is the one that papers report.

Every number in both formulas is rounded to three decimals. Their difference or their ratio must
then be a constant, and R² must exceed 0.5. SymPy is told nothing about the variables' signs, as in
SRBench. It misses some equal spellings and can hang, so its time is limited, and the same test is
also made numerically. That test passes before the rounding too, since rounding spoils some correct
spellings, such as a cosine with a phase of pi/2.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import sympy

from askfit.expr.program import evaluate
from askfit.expr.symbolic import to_sympy
from askfit.expr.tree import Node
from askfit.studies.common import metrics

DECIMALS, MIN_R2 = 3, 0.5
SYMPY_SECONDS = 10  # This is CPU time. A formula that takes longer counts as wrong.
CONSTANT_TOLERANCE = 1e-7  # Numerically, a constant varies by less than this fraction of y.


class Equality(NamedTuple):
    """This says whether the formula is the law, by SymPy and by its values."""

    symbolic: bool
    symbolic_by_values: bool


@np.errstate(all="ignore")
def equality(formula: Node, law: Node, X: np.ndarray) -> Equality:
    """Apply both tests. `X`, (points, variables), holds fresh points from the law's own range."""
    found_y, true_y = evaluate(formula, X), evaluate(law, X)
    if not metrics.r2(true_y, found_y) > MIN_R2:
        return Equality(False, False)
    is_equal_unrounded = _differ_by_constant(found_y, true_y)
    names = [f"x{index + 1}" for index in range(X.shape[1])]
    found, true = (_rounded(to_sympy(tree, names, integers=True)) for tree in (formula, law))
    if found.has(sympy.zoo, sympy.nan) or true.has(sympy.zoo, sympy.nan) or 0 in (found, true):
        return Equality(False, is_equal_unrounded)
    found_y, true_y = (sympy.lambdify(names, e, "scipy")(*X.T) + 0 * X[:, 0] for e in (found, true))
    if not _differ_by_constant(found_y, true_y):  # SymPy would only spend its time on it.
        return Equality(False, is_equal_unrounded)
    return Equality(_simplifies_to_constant(found, true), True)


def _differ_by_constant(found_y: np.ndarray, true_y: np.ndarray) -> bool:
    """Tell whether the difference or the ratio of these values is constant."""
    ratios = (found_y / true_y)[(found_y != 0) | (true_y != 0)]
    pairs = (found_y - true_y, true_y), (ratios, ratios)
    return any(
        np.abs(values - np.median(values)).max() <= CONSTANT_TOLERANCE * np.median(abs(scale))
        for values, scale in pairs
        if len(values)
    )


def _rounded(expression: sympy.Expr) -> sympy.Expr:
    """Return the expression with pi evaluated, and each number as an exact short decimal."""
    expression = expression.evalf()
    numbers = expression.atoms(sympy.Float)
    return expression.xreplace({n: sympy.Rational(f"{float(n):.{DECIMALS}f}") for n in numbers})


def _simplifies_to_constant(found: sympy.Expr, true: sympy.Expr) -> bool:
    both = found - true, found / true
    with suppress(_OutOfTime, ArithmeticError, RecursionError), _time_limit(SYMPY_SECONDS):
        is_constant = any(not part.free_symbols for part in both)
        return is_constant or any(not sympy.simplify(part).free_symbols for part in both)
    return False


class _OutOfTime(BaseException):
    """SymPy catches ordinary exceptions in many places, so this is not one."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        raise _OutOfTime

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
