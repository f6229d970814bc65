"""Test that `snakemake rehearse` runs the real GPU rules briefly, and projects the real run."""

import os
import shutil
from collections import Counter

import pandas as pd
import pytest
import yaml

from askfit.pipeline.digest import code_digest
from askfit.pipeline.folders import write_workflow
from askfit.pipeline.rehearsal import Measurement, PlannedJob, project
from support.cluster import throwaway_cluster
from support.configs import ROOT
from support.gpu_work import GPU_RULES, PAPERS_GPU_RULES
from support.project import Project

pytestmark = pytest.mark.xdist_group("rehearsal")

# These budgets are longer than a rehearsal's. A named run also plans a comparison with other runs.
CHANGES = {"srne.evolve.generations": 50, "quosr.test.cases": 20, "srne.trials": 2, "run": "mine"}
FOLDER = "results/rehearsal/tiny@mine"


@pytest.fixture(scope="module")
def rehearsed(tmp_path_factory):
    study = Project.create(tmp_path_factory.mktemp("rehearsal"), CHANGES)
    study.output = study.run("rehearse", "--cores", 1)
    study.kinds = pd.read_csv(study.folder / FOLDER / "rehearsal.csv").fillna({"rehearsed": ""})
    return study


def gpu_jobs(study, *arguments):
    return [job for job in study.plan(*arguments) if "gpu" in job["resources"]]


def test_every_gpu_rule_is_measured_and_reported(rehearsed):
    text, kinds = (rehearsed.folder / FOLDER / "rehearsal.txt").read_text(), rehearsed.kinds
    assert text in rehearsed.output and "CPU-hours" in text
    assert set(kinds["rule"]) == GPU_RULES
    assert (kinds[["seconds_each", "memory_mb", "runtime", "job_gb"]] > 0).all(axis=None)
    assert ((kinds["state_mb"] > 0) == (kinds["unit"] != "case")).all()


def test_jobs_stop_early_and_report_their_full_length(rehearsed):
    kinds = rehearsed.kinds.set_index(["rule", "rehearsed"])
    for job, lengths, last_progress in [
        (("pretrain_srne", "0"), [8, 32], "step 8/8"),
        (("evolve_srne", "srne_pareto 0"), [4, 50], "generation 4/4"),
        (("evolve_srne", "ce_only 0"), [2, 2], "generation 2/2"),
        (("evaluate_nesymres", "origin 0 generated"), [16, 20], "case 16/16"),
    ]:
        assert kinds.loc[job, ["rehearsed_units", "units"]].tolist() == lengths
        lines = [line for line in rehearsed.output.splitlines() if f"{' '.join(job)}: " in line]
        assert any(last_progress in line for line in lines)


def test_the_projection_counts_the_jobs_of_the_real_run(rehearsed):
    counts = rehearsed.kinds.groupby("rule")[["jobs", "extra_jobs"]].sum()
    default = Counter(job["rule"] for job in gpu_jobs(rehearsed, "figures"))
    everything = Counter(job["rule"] for job in gpu_jobs(rehearsed, "figures", "extras"))
    assert +Counter(counts["jobs"].to_dict()) == default and set(default) == PAPERS_GPU_RULES
    assert counts.sum(axis=1).to_dict() == everything


def test_a_real_run_cannot_use_what_a_rehearsal_made(rehearsed, tmp_path):
    assert [path.name for path in (rehearsed.folder / "results").iterdir()] == ["rehearsal"]
    assert not list((rehearsed.folder / FOLDER).rglob("*.safetensors"))
    copy = rehearsed.copy(tmp_path / "copy")
    shutil.copytree(copy.folder / FOLDER, copy.folder / "results/tiny@mine")
    dataset = "results/tiny@mine/data/srne/expressions/train-0.parquet"
    assert (copy.folder / dataset).exists()
    assert copy.stale(dataset) == {"generate_expressions srne train 0"}


def test_a_second_rehearsal_measures_afresh_on_the_same_data(rehearsed):
    jobs = rehearsed.plan("rehearse")
    assert sum("gpu" in job["resources"] for job in jobs) == len(rehearsed.kinds)
    assert "generate_expressions" not in {job["rule"] for job in jobs}


def test_the_suggested_resources_work_as_a_profile(rehearsed):
    profile = rehearsed.folder / FOLDER / "resources.yaml"
    requests = yaml.safe_load(profile.read_text())["set-resources"]
    jobs = rehearsed.plan("srne", "--workflow-profile", profile)
    (memory,) = {job["resources"]["mem_mb"] for job in jobs if job["rule"] == "evolve_srne"}
    assert int(memory) == requests["evolve_srne"]["mem_mb"] != 12000


def test_it_cannot_be_combined_with_a_real_target(rehearsed):
    assert "by itself" in rehearsed.run("rehearse", "srne", "--dry-run", succeeds=False)


def test_at_the_papers_size_it_takes_one_seed_of_each_kind_of_job(tmp_path):
    write_workflow(tmp_path)
    jobs = gpu_jobs(Project(tmp_path), "rehearse", "--profile", "slurm")
    assert {job["rule"] for job in jobs} == GPU_RULES
    assert {job["resources"]["gpu"] for job in jobs} == {"1"}
    assert {job["wildcards"].get("seed", "0") for job in jobs} == {"0"}
    evolved = {job["wildcards"]["arm"] for job in jobs if job["rule"] == "evolve_srne"}
    assert evolved > {"srne_pareto", "srne", "ce_only", "srne_pareto_fresh"}
    assert sum(job["rule"] == "finetune_nesymres" for job in jobs) == 1  # Designs cost the same.


def test_editing_the_rehearsal_reruns_no_real_job(tmp_path):
    scripts = shutil.copytree(ROOT / "workflow/scripts", tmp_path / "scripts")
    with (scripts / "rehearsal_job.py").open("a") as file:
        file.write("EDITED = True\n")
    script = "srne/pretrain_srne.py"
    assert code_digest(scripts / script) == code_digest(ROOT / "workflow/scripts" / script)


def test_each_kind_is_projected_at_its_own_cost_and_the_request_suits_the_costliest(tmp_path):
    (tmp_path / "model").write_bytes(bytes(1_000_000))
    trial = Measurement(
        "generation", 10_000, 10, 0.3, 60, 5000, 9000, 2000, 3, True, "cuda", "a GPU"
    )
    kinds = {"main": trial, "control": trial._replace(seconds_each=0.06, keeps_state=False)}
    plan = []
    for (kind, measurement), count in zip(kinds.items(), [20, 40], strict=True):
        measurement.save(log := str(tmp_path / f"{kind}.log"))
        job = PlannedJob("evolve_srne", [str(tmp_path / "model")], kind == "control", "", log, kind)
        plan += [job] * count
    table = project(plan)
    assert table[["jobs", "extra_jobs"]].to_numpy().tolist() == [[20, 0], [0, 40]]
    assert table["job_minutes"].tolist() == pytest.approx([51, 11])
    assert table["job_gb"].tolist() == pytest.approx([2.001, 0.001])
    assert table["running_gb"].tolist() == [2, 4]
    assert table[["runtime", "mem_mb"]].to_numpy().tolist() == [[80, 7000]] * 2


@pytest.mark.skipif(not os.environ.get("ASKFIT_TEST_SLURM"), reason="set ASKFIT_TEST_SLURM=1")
def test_one_rule_is_rehearsed_on_a_cluster(tmp_path):
    study = Project.create(tmp_path)
    with (tmp_path / "slurm/config.yaml").open("a") as profile:
        profile.write("slurm-init-seconds-before-status-checks: 1\n")
    with throwaway_cluster() as cluster:
        study.environment |= cluster.environment
        study.run("rehearse", "--profile", "slurm", "--until", "pretrain_srne")
        assert [job["rule"] for job in cluster.jobs()] == ["pretrain_srne"]
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["rehearsal"]
    measured = Measurement.load(tmp_path / "results/rehearsal/tiny/logs/pretrain_srne/seed0.log")
    assert (measured.rehearsed_units, measured.units) == (8, 32)
    assert measured.fixed_seconds > 2  # It includes starting Snakemake and importing torch.
