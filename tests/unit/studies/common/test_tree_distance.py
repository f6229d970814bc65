"""These tests cover the tree edit distance between formulas."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askfit.expr.parser import parse
from askfit.expr.tree import X
from askfit.studies.common.symbolic_metrics import tree_edit_distance
from askfit.studies.srne.corpus import OPERATOR_WORDS
from support.trees import numbers, trees


@pytest.mark.parametrize(
    ("truth", "predicted", "distance"),
    [
        ("sin(x1)", "cos(x1)", 1),
        ("sin(x1)", "x1", 1),
        ("x1**3", "x1**4", 1),
        ("x1**3+x1**2+x1", "x1**2+x1", 3),
        ("x1+x1", "2*x1", 0),
        ("x1**3+x1**2+x1", "x1*x1*(x1+cos(x1-x1))+x1", 0),
        ("x1**3+x1**2+x1", "x1*x1*(x1+1.00000001)+x1", 0),
        ("x1+log(x1**4)", "1*x1+1*softlog(x1**4)+1e-9*x1**2+-3e-16", 0),
        ("sin(x1)", "1*sin(1*x1)+1", 2),
        ("log(exp(x1))", "x1", 0),
    ],
)
def test_worked_examples(truth, predicted, distance):
    assert tree_edit_distance(parse(truth), parse(predicted)) == distance


def test_no_prediction_costs_the_size_of_the_truth():
    assert tree_edit_distance(parse("sin(x1*exp(x1))"), None) == 5


def mirrored(node):
    args = tuple(map(mirrored, node.args))
    return node._replace(args=args[::-1] if node.op in ("add", "mul") else args)


@given(trees(st.one_of(st.just(X), numbers), OPERATOR_WORDS))
def test_order_in_sums_and_products_is_free(tree):
    assert tree_edit_distance(tree, mirrored(tree)) == 0


@pytest.mark.parametrize(
    "text", ["x1*4**4**4**4", "(((((x1+sin(x1)+2)**4)**4)**4)**4)**4", "(2*x1)**4**4**2"]
)
def test_formulas_that_would_stall_sympy_still_get_a_distance(text):
    assert tree_edit_distance(X, parse(text)) > 0
