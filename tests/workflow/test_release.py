"""A config and results that the first release wrote, in tests/support/release_1."""

import json
import shutil

import pandas as pd
import pytest

from askfit.pipeline.receipts import Receipt
from support.configs import ROOT
from support.project import Project

SCORES = "cases/srne/pretrained/seed0.parquet"


def test_its_results_are_kept_by_touch_and_its_checkpoint_scores_the_same(tmp_path):
    project = Project.create(tmp_path)
    shutil.copytree(ROOT / "tests/support/release_1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "my test.jsonl").write_text('{"EQ": "x1", "Skeleton": "x1", "XT": [4, 5]}')
    target, released = f"results/tiny/tables/{SCORES}", project.table(SCORES)
    assert "8 jobs have results in results/tiny but no receipt" in project.run("--dry-run", target)

    project.run("--touch", "--cores", 1, target)
    earlier, kept = (
        Receipt.load(project.results / folder / "pretrain_srne/seed0.json")
        for folder in ("logs", "receipts")
    )
    assert kept[:6] == earlier[:6]

    (tmp_path / target).unlink()
    assert "Progress: 1 of 1 jobs" in project.run("--cores", 1, target)
    scores, exact = project.table(SCORES), ["test_set", "target", "predicted", "exact", "ted"]
    pd.testing.assert_frame_equal(scores[exact], released[exact])
    assert scores["ce"].tolist() == pytest.approx(released["ce"].tolist(), rel=1e-4)


def test_every_one_of_its_rules_and_targets_is_still_there(tmp_path):
    rules = json.loads((ROOT / "tests/support/release_1/files/interface.json").read_text())["rules"]
    assert len(rules) > 80
    missing = set(rules) - set(Project.create(tmp_path).run("--list-rules").split())
    assert missing == {"evolve_ce_only"}
    assert "`evolve_ce_only`" in (ROOT / "CHANGELOG.md").read_text()


def test_a_workflow_that_it_wrote_says_how_to_upgrade(tmp_path):
    (tmp_path / "Snakefile").write_text("from askfit.pipeline import startup\n")
    output = Project(tmp_path).run("--dry-run", succeeds=False)
    assert "askfit init NEW" in output and "Traceback" not in output
