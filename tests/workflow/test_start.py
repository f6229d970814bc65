"""The paper-scale plan, and what stops a run before any job starts."""

from collections import Counter

import pytest
import torch

from askfit.studies.pipeline.scaffold import write_workflow
from support.configs import TINY
from support.project import Project

GPU_RULES = {
    "train_quosr": 30,
    "pretrain_symbolicgpt": 1,
    "finetune_symbolicgpt": 42,
    "evaluate_symbolicgpt": 48,
    "pretrain_nesymres": 1,
    "finetune_nesymres": 21,
    "evaluate_nesymres": 24,
    "pretrain_srne": 25,
    "evolve_srne": 20,
    "evolve_ce_only": 20,
    "train_more_sgd": 20,
    "evolve_pareto": 20,
    "evolve_pareto_control": 20,
    "train_pareto_control": 20,
    "run_leaky": 3,
    "pretrain_symformer": 1,
    "evaluate_rival": 3,
}
CPU_RULES = {
    "generate_expressions": 18,
    "build_dataset": 42,
    "evaluate_srne": 65,
    "evaluate_trial": 80,
    "run_pysr": 5,
}


@pytest.fixture
def project(tmp_path):
    write_workflow(tmp_path)
    return Project(tmp_path)


def test_the_slurm_profile_plans_the_papers_jobs(project):
    jobs = project.plan("--profile", "slurm")
    counts = Counter(job["rule"] for job in jobs)
    assert {rule: counts[rule] for rule in GPU_RULES | CPU_RULES} == GPU_RULES | CPU_RULES
    for job in jobs:
        resources = job["resources"]
        assert resources.get("gpu") == ("1" if job["rule"] in GPU_RULES else None)
        if job["rule"] in GPU_RULES:
            assert int(resources["mem_mb"]) >= 8000 and int(resources["runtime"]) >= 30


def test_gpu_rules_take_their_threads_from_the_config(project):
    output = project.run("--dry-run", "--cores", 8, "--config", "compute={threads: 3}")
    assert output.count("    threads: 3\n") >= sum(GPU_RULES.values())


def test_later_layers_of_config_win(project):
    (project.folder / "mine.yaml").write_text("srne: {seeds: 7, trials: 6}")
    jobs = project.plan("--configfile", "mine.yaml", "--config", "preset=demo", "srne={trials: 4}")
    counts = Counter(job["rule"] for job in jobs)
    assert (counts["train_quosr"], counts["pretrain_srne"], counts["evolve_srne"]) == (10, 7, 4)


def test_start_up_says_which_keys_the_preset_masks(project):
    output = project.run("--list-rules", "--config", "preset=demo")
    assert "  srne.pretrain: epochs\n" in output


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("srne={trails: 3}", "srne.trails: unknown key"),
        ("srne={trials: many}", "srne.trials: should be a valid integer"),
        ("quosr={designs: [uniform, query, sobol]}", "quosr.designs: sobol is not one of"),
        ("predictions={pysr: {novel: a.csv}}", "predictions: the name pysr is kept"),
        ("predictions={mine: {novel: config.yaml}}", "predictions.mine.novel: config.yaml should"),
        ("preset=lapdog", "preset: should be one of demo, laptop, paper"),
        ("quosr={test: {file: absent.jsonl}}", "quosr.test.file: Cannot read absent.jsonl"),
        ("quosr={test: {file: config.yaml}}", "quosr.test.file: config.yaml, line 1"),
    ],
)
def test_bad_input_stops_the_run_with_one_message(project, setting, message):
    output = project.run("--cores", 1, "--configfile", TINY, "--config", setting, succeeds=False)
    assert output.count(message) == 1 and "Traceback" not in output
    assert not (project.folder / "results").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_the_paper_preset_does_not_start_without_a_gpu_or_a_cluster(project):
    output = project.run("--cores", 1, succeeds=False)
    assert "preset=demo" in output and "preset=laptop" in output and "Traceback" not in output
    assert not (project.folder / "results").exists()


def test_a_diverging_job_fails_with_its_reason_and_leaves_no_checkpoint(project):
    project.configure({"srne.pretrain.learning_rate": 1e30, "compute.checkpoint_seconds": 0})
    model = "results/tiny/models/srne/pretrained/seed0.safetensors"
    output = project.run("--cores", 1, model, succeeds=False)
    assert "Training diverged: the training loss is NaN" in output
    assert not list(project.results.rglob("*.safetensors"))
