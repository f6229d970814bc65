"""Datasets, a checkpoint and tables that release 1 wrote, in tests/support/release_1/results."""

import shutil

import pandas as pd
import pytest

from support.configs import ROOT
from support.project import Project

SCORES = "cases/srne/pretrained/seed0.parquet"


def test_results_without_receipts_are_kept_by_touch_and_the_checkpoint_scores_the_same(tmp_path):
    project = Project.create(tmp_path)
    shutil.copytree(ROOT / "tests/support/release_1/results", tmp_path / "results")
    target, released = f"results/tiny/tables/{SCORES}", project.table(SCORES)
    assert "8 jobs have results in results/tiny but no receipt" in project.run("--dry-run", target)

    project.run("--touch", "--cores", 1, target)
    assert project.stale(target) == set()

    (tmp_path / target).unlink()
    assert "Progress: 1 of 1 jobs" in project.run("--cores", 1, target)
    scores, exact = project.table(SCORES), ["test_set", "target", "predicted", "exact", "ted"]
    pd.testing.assert_frame_equal(scores[exact], released[exact])
    assert scores["ce"].tolist() == pytest.approx(released["ce"].tolist(), rel=1e-4)
