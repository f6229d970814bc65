"""Compiled programs give the right values and derivatives, including at singularities."""

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings

from askfit.expr.operators import OPERATORS
from askfit.expr.parser import parse
from askfit.expr.program import Functions, compile_tree, evaluate
from askfit.expr.symbolic import symbol, to_sympy
from support.trees import trees

SMOOTH = [n for n, op in OPERATORS.items() if op.arity and n not in ("sign", "step", "min", "max")]


@pytest.mark.parametrize(
    ("text", "y", "derivatives"),
    [
        ("min(x1,2*x1)", [-2, 0, 1], [2, 2, 1]),
        ("max(x1,0.5)", [0.5, 0.5, 1], [0, 0, 1]),
        ("sign(x1)", [-1, 0, 1], [0, 0, 0]),
        ("3*step(x1)", [0, 3, 3], [0, 0, 0]),
    ],
)
def test_values_and_derivatives_at_corners_and_jumps(text, y, derivatives):
    result = Functions.of([text]).with_derivatives(np.array([[-1], [0], [1], [np.nan]]))
    np.testing.assert_array_equal(result.y[0], [*y, np.nan])
    assert result.by_x[0, [0, 2], 0].tolist() == derivatives[::2]


@settings(max_examples=200)
@given(trees(operators=SMOOTH))
def test_values_and_derivatives_match_sympy(tree):
    rng = np.random.default_rng(0)
    count = compile_tree(tree).n_constants
    x, constants = rng.uniform(0.2, 2, (2, 2)), rng.uniform(0.2, 2, count)
    for part in tree.walk():  # SymPy goes on into complex numbers and past float64
        values = evaluate(part, x, constants)
        assume(np.isfinite(values).all() and (np.abs(values) < 1e4).all() and values.all())
    y, by_x, by_constant = Functions.of([tree], constants[None]).with_derivatives(x)
    ours = np.column_stack([y[0], by_x[0], by_constant[0]])
    assume(np.isfinite(ours).all())

    symbols = [symbol(0), symbol(1), *sympy.symbols(f"c:{count}", real=True)]
    expression = to_sympy(tree)
    expected = [expression, *(expression.diff(s) for s in symbols)]
    for point, row in zip(x, ours, strict=True):
        at = dict(zip(symbols, map(sympy.Float, [*point, *constants]), strict=True))
        theirs = [complex(w.xreplace(at)) for w in expected]
        np.testing.assert_allclose(row, theirs, rtol=1e-7, atol=1e-7)


@given(trees())
def test_the_unrolled_path_for_three_points_gives_the_same_numbers(tree):
    rng = np.random.default_rng(0)
    functions = Functions.of([tree], rng.uniform(0.2, 2, (1, 8)))
    x = rng.uniform(0.2, 2, (1, 4, 2))  # Only points that are given per row take the unrolled path.
    unrolled, general = functions.with_derivatives(x[:, :3]), functions.with_derivatives(x)
    for three, four in zip(unrolled, general, strict=True):
        np.testing.assert_allclose(three, four[:, :3], rtol=1e-12)


def test_rows_keep_their_own_form_and_constants():
    functions = Functions.of(["C*x1", "x1+C*C", "C*x1"], np.array([[2, np.nan], [3, 4], [5, 0]]))
    x = np.array([[1.0], [2.0]])
    assert functions(x).tolist() == [[2, 4], [13, 14], [5, 10]]
    assert functions[np.array([2, 1])](x).tolist() == [[5, 10], [13, 14]]


@pytest.mark.parametrize(
    ("text", "x", "y"),
    [
        ("1/x1", 0, np.inf),
        ("log(x1)", -1, np.nan),
        ("x1**0.5", -1, np.nan),
        ("exp(x1)", 1000, np.inf),
        ("x1**4", -2, 16),
        ("x1**-1", -2, -0.5),
        ("softlog(x1)", 0, np.log(np.sqrt(1e-5))),
    ],
)
def test_arithmetic_is_unprotected(text, x, y):
    np.testing.assert_allclose(evaluate(parse(text), np.array([[x]])), [y])


def test_shapes_that_the_kernel_would_overrun_are_refused():
    with pytest.raises(ValueError, match="2 constants"):
        Functions.of(["C*x1+C"], np.ones((1, 1)))
    with pytest.raises(ValueError, match="2 variables"):
        Functions.of(["x2"])(np.ones((3, 1)))
