import subprocess
import sys
from collections import Counter

import pandas as pd
import pytest
import yaml

from askfit.pipeline.folders import write_workflow
from askfit.pipeline.rehearsal import GPU_RULES, count_jobs, project
from support.configs import load_config, nested
from support.project import Project


@pytest.fixture(scope="module")
def rehearsed(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("rehearsal"))
    return project, project.run("rehearse", "--cores", 1)


@pytest.mark.xdist_group("rehearsal")
def test_every_gpu_rule_is_measured_in_a_folder_of_its_own(rehearsed):
    project, output = rehearsed
    folder = project.folder / "results/rehearsal/tiny"
    assert [path.name for path in (project.folder / "results").iterdir()] == ["rehearsal"]
    assert (folder / "rehearsal.txt").read_text() in output and "CPU-hours" in output
    table = pd.read_csv(folder / "rehearsal.csv", index_col="rule")
    assert list(table.index) == list(GPU_RULES)
    assert (table[["seconds_each", "memory_mb", "runtime"]] > 0).all(axis=None)
    resumed = {log.stem for log in folder.glob("logs/*.log") if "Resuming after" in log.read_text()}
    assert resumed == set(table.query("unit != 'case' and state_mb > 0").index)
    assert len(resumed) == 14
    assert table["units"][["pretrain_srne", "evolve_srne"]].tolist() == [32, 4]

    requests = yaml.safe_load((folder / "resources.yaml").read_text())["set-resources"]
    planned = project.plan("rehearse", "srne", "--workflow-profile", folder / "resources.yaml")
    (trial,) = (job["resources"] for job in planned if job["rule"] == "evolve_srne")
    assert int(trial["mem_mb"]) == requests["evolve_srne"]["mem_mb"] != 12000
    assert Counter(job["rule"] for job in planned)["rehearse_rule"] == 17  # it measures afresh


def test_its_core_runs_without_snakemake(tmp_path):
    Project.create(tmp_path)
    (tmp_path / "snakemake.py").write_text("raise ImportError")
    command = [sys.executable, "-m", "askfit.studies.pipeline.rehearsal", "evolve_srne"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "s a generation" in done.stdout


@pytest.mark.parametrize(
    ("targets", "changes"),
    [
        (["figures"], {}),
        (["figures", "extras"], {"quosr.test.file": "t.jsonl", "quosr.ablation_seeds": 2}),
    ],
)
def test_the_projection_counts_the_gpu_jobs_that_the_profile_plans(tmp_path, targets, changes):
    write_workflow(tmp_path)
    (tmp_path / "t.jsonl").write_text('{"EQ": "x1", "Skeleton": "x1", "XT": [4, 5]}')
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(nested(changes)))
    jobs = Project(tmp_path).plan(*targets, "--profile", "slurm", "--configfile", "mine.yaml")
    planned = Counter(job["rule"] for job in jobs if job["resources"].get("gpu") == "1")
    assert planned == +Counter(count_jobs(load_config("paper", changes), "extras" in targets))


def test_the_projection_of_a_trial(paper):
    trial = {"rule": "evolve_srne", "seconds_each": 0.3, "units": 10_000, "fixed_seconds": 30}
    trial |= {"output_mb": 500, "dataset_mb": 0, "state_mb": 2000, "memory_mb": 5000}
    row = project(pd.DataFrame([trial]), paper).squeeze()
    assert row[["jobs", "job_minutes", "job_gb", "running_gb"]].tolist() == [20, 51, 2.5, 2]
    assert row[["runtime", "mem_mb"]].tolist() == [80, 7000]
