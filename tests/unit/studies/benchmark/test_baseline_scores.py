"""Test how the formulas of PySR and Operon are read and scored."""

import numpy as np
import pytest

from askfit.errors import AskfitError
from askfit.expr.program import evaluate
from askfit.studies.benchmark.baselines import score_baseline
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.exchange import read_formula


@pytest.mark.parametrize(
    ("formula", "at_two"),
    [
        ("(x1 - -1.5e-1)", 2.15),
        ("(-3.0 ** x1)", 9),
        ("square(-3.0)", 9),
        ("(1.0 / square(square(x1) + sin(0.0)))", 1 / 16),
        ("softlog(-1.0 * x1)", np.log(4 + 1e-5) / 2),
        ("(((-1.5) * x1) ^ 2)", 9),
        ("log(abs(((-1.0) * x1)))", np.log(2)),
    ],
)
def test_a_baselines_text_is_read_with_the_baselines_meaning(formula, at_two):
    assert evaluate(read_formula(formula), np.array([[2.0]])) == pytest.approx([at_two])


@pytest.mark.parametrize("formula", ["cube(x1)", "square(x1", ""])
def test_unreadable_text_raises(formula):
    with pytest.raises(AskfitError, match="Cannot read"):
        read_formula(formula)


def test_both_answers_are_scored_on_the_points_that_exist():
    x_score = np.array([[4, 5, 6], [4, 5, np.nan]])[..., None]
    cases = Corpus.of(["C*x1", "C"], ["2*x1", "7"], np.ones((2, 3, 1)), x_score=x_score)
    answers = [
        {"case": 1, "formula": "7 + 0*x1", "accurate": "7", "cpu_seconds": 2.0},
        {"case": 0, "formula": "x1", "accurate": "x1 + x1", "cpu_seconds": 1.0},
    ]
    table = score_baseline(cases, answers, "pysr", 0.01)
    assert table[["protocol", "case", "solved", "r2", "seconds"]].to_numpy().tolist() == [
        ["default", 0, False, 0, 1],
        ["default", 1, True, 1, 2],
        ["accurate", 0, True, 1, 1],
        ["accurate", 1, True, 1, 2],
    ]
