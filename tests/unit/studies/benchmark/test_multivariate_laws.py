"""Test the multivariate laws, the criterion for recovering one, and the baselines' refits."""

import numpy as np
import pytest

from askfit.errors import AskfitError
from askfit.expr.parser import parse
from askfit.studies.benchmark.baselines import (
    export_problems,
    out_of_distribution_problems,
    score_fronts,
)
from askfit.studies.benchmark.multivariate import Condition, all_laws, draw_cases

SAMPLING = '"[[""log"",1e-20,1e-18,""both""],[""uniform"",1,5]]"'


@pytest.fixture
def laws(tmp_path):
    rows = [f"law {i},2*pi*x1/x2,{SAMPLING}" for i in range(9)]
    (tmp_path / "mine.csv").write_text("\n".join(["name,formula,sampling", *rows]))
    (tmp_path / "table.csv").write_text("a,b\n1,2")
    return all_laws(tmp_path, 3, seed=0)


def test_recovery_is_scored_in_a_wider_box_and_compactness_by_operations(laws):
    (clean, *_), (noisy, *_) = (draw_cases(laws, Condition(50, noise), 0) for noise in (0, 0.01))
    assert (clean.X == noisy.X).all() and clean.test_X[:, 1].max() > 6 > 5 > clean.X[:, 1].max()
    near, padded = (
        parse("6.28*x1/x2"),
        parse(f"{2 * np.pi}*x1/x2*(sin(x2)**2+cos(x2)**2)*exp(x1**3)"),
    )
    assert noisy.is_recovered_by(near) and not clean.is_recovered_by(near)
    assert clean.is_recovered_by(padded) and not clean.is_compact(padded) and clean.is_compact(near)


def test_irrelevant_columns_change_no_y(laws):
    plain, irrelevant = (draw_cases(laws, Condition(20, 0.01, count), 0)[0] for count in (0, 3))
    assert irrelevant.X.shape == (20, 5) and (irrelevant.y == plain.y).all()


def test_a_baseline_sees_no_truth_and_is_refitted_in_the_users_units(laws):
    problems = out_of_distribution_problems([draw_cases(laws, Condition(50, 0), 0)], {}, 0)
    rows = export_problems(problems, 3, 0)
    assert [row["case"] for row in rows] == [0, 5, 7] and len(export_problems(problems, 1, 0)) == 12
    assert set(rows[0]) == {"case", "seed", "front", "x", "y", "noise_sd", "weights"}
    assert 0.1 < np.median(np.abs(rows[0]["x"]), axis=0)[0] < 10
    fronts = [["x1", "0.003 + 1.7*x1/x2"], ["1.7*x1*x2"]]
    answers = [{"case": 0, "front": front, "cpu_seconds": 1} for front in fronts]
    assert score_fronts(problems, answers)["recovered"].tolist() == [True, False]


def test_a_bad_law_is_named_by_its_line(tmp_path):
    (tmp_path / "mine.csv").write_text(f"name,formula,sampling\na,x1*y,{SAMPLING}")
    with pytest.raises(AskfitError, match="line 2"):
        all_laws(tmp_path, 0, 0)
