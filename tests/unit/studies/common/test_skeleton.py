"""These tests cover deciding whether two skeletons are the same."""

import pytest

from askfit.expr.parser import parse
from askfit.studies.common.symbolic_metrics import canonical_skeleton


def same(first, second):
    return canonical_skeleton(parse(first)) == canonical_skeleton(parse(second))


@pytest.mark.parametrize(
    "pair",
    [
        ("C*x1*C*exp(C*x1)+C", "C+C*exp(x1*C)*x1"),
        ("0+C", "C"),
        ("C*exp(C*x1/(C*x1))+C", "C"),
        ("C*x1**5+C*x1**5+C", "C*x1**5+C"),
        ("C*x1/C*sin(C*x1)", "C*x1*sin(C*x1)"),
        ("C*x1*x1-C", "C*x1**2+C"),
    ],
)
def test_equivalent_skeletons_match(pair):
    assert same(*pair)


@pytest.mark.parametrize(
    "pair",
    [
        ("C*x1+C", "C*x1"),
        ("C*x1+C", "x1+C"),
        ("C*x1**2+C", "C*x1**3+C"),
        ("C*sin(C*x1)+C", "C*sin(C*x1+C)+C"),
        ("C*sin(C*x1)+C*sin(C*x1)", "C*sin(C*x1)"),
        ("C*sin(C*x1)*sin(C*x1)", "C*sin(C*x1)**2"),
        ("(C*x1+C)/(C*x1+C)", "C"),
    ],
)
def test_different_families_differ(pair):
    assert not same(*pair)
