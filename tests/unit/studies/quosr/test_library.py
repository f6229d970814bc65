"""These tests cover the regressor that selects a skeleton by description length."""

import numpy as np
import pytest

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.expr.text import to_text
from askfit.studies.quosr.library import Library, commonest_skeletons

COUNTS = {"C*x1+C": 5, "C+x1*C*C": 3, "C*x1**3+C*x1**2+C*x1+C": 7, "C*sin(C*x1+C)+C": 4, "C": 1}
X = np.linspace(-3, 3, 9)[:, None]


@pytest.fixture(scope="module")
def library():
    return Library(commonest_skeletons(COUNTS, 4), 3)


def test_equivalent_skeletons_are_pooled_under_the_one_with_fewest_constants():
    assert commonest_skeletons(COUNTS, 1) == {parse("C*x1+C"): 0.4}


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize(
    ("truth", "skeleton"),
    [
        ("1.5*x1-1", "C*x1+C"),
        ("0.3*x1**3-x1", "C*x1**3+C*x1**2+C*x1+C"),
        ("2*sin(1.9*x1+1)", "C*sin(C*x1+C)+C"),
        ("0.7", "C"),
    ],
)
def test_the_true_skeleton_is_shortest_although_others_fit(library, truth, skeleton, noise):
    y = evaluate(parse(truth), X)
    y += noise * y.std() * np.random.default_rng(0).standard_normal(9)
    assert to_text(library.shortest(X, y).skeleton) == skeleton


def test_a_skeleton_needs_more_points_than_constants(library):
    y = np.array([1, 5, -2, 0.5, *[np.nan] * 5])
    assert len(library.shortest(X, y).constants) < 4
    assert library.shortest(X, y * np.nan) is None
