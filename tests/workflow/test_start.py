"""The paper-scale plan, and what stops a run before any job starts."""

from collections import Counter

import pytest
import torch

from askfit.pipeline.folders import write_workflow
from support.configs import TINY, load_config
from support.project import Project

GPU_RULES = {
    "train_quosr": 27,
    "pretrain_symbolicgpt": 1,
    "finetune_symbolicgpt": 33,
    "evaluate_symbolicgpt": 72,
    "pretrain_nesymres": 1,
    "finetune_nesymres": 12,
    "evaluate_nesymres": 30,
    "pretrain_srne": 25,
    "evolve_srne": 20,
    "run_leaky": 3,
    "pretrain_symformer": 1,
    "evaluate_rival": 3,
}
CPU_RULES = {
    "download_test_file": 1,
    "generate_expressions": 18,
    "build_dataset": 33,
    "evaluate_controls": 0,
    "evaluate_srne": 25,
    "evaluate_trial": 20,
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
    arms = {job["wildcards"].get("arm") or job["wildcards"].get("design") for job in jobs}
    assert arms - {None, *load_config("paper").quosr.ablations} == {
        *("origin", "uniform", "normal", "query", "query_as_printed"),
        *("pretrained", "srne_pareto", "symbolicgpt", "nesymres", "symformer"),
    }
    assert not (project.folder / "results").exists()  # A dry run downloads nothing.


def test_the_extras_plan_every_other_arm_and_control(project):
    jobs = project.plan("quosr_extras", "srne_extras", "--profile", "slurm")

    def arms_of(*rules):
        return Counter(job["wildcards"]["arm"] for job in jobs if job["rule"] in rules)

    full = ["srne_pareto", "ce_pareto_control", "sgd_pareto_control", "srne", "ce_only", "more_sgd"]
    variants = {"srne_pareto_undertrained": 5, "srne_pareto_fresh": 5}
    assert arms_of("evolve_srne", "train_more_sgd") == dict.fromkeys(full, 20) | variants
    extra_designs = {"grid", "chebyshev", "query_unguarded"}
    assert extra_designs | {"uniform_shuffled"} < set(arms_of("evaluate_symbolicgpt"))
    assert extra_designs < set(arms_of("evaluate_fewer_points"))
    assert set(arms_of("evaluate_controls")) == {"uniform", "query"}


def test_gpu_rules_take_their_threads_from_the_config(project):
    output = project.run("--dry-run", "--cores", 8, "--config", "compute={threads: 3}")
    assert output.count("    threads: 3\n") >= sum(GPU_RULES.values())


def test_later_layers_of_config_win(project):
    (project.folder / "mine.yaml").write_text("srne: {seeds: 7, trials: 6}")
    jobs = project.plan("--configfile", "mine.yaml", "--config", "preset=demo", "srne={trials: 4}")
    counts = Counter(job["rule"] for job in jobs)
    assert (counts["train_quosr"], counts["pretrain_srne"], counts["evolve_srne"]) == (9, 7, 4)


def test_start_up_says_which_keys_the_preset_masks(project):
    output = project.run("--list-rules", "--config", "preset=demo")
    assert "  srne.pretrain: epochs, warm_up_steps\n" in output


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


def test_a_network_that_has_not_learned_stops_the_jobs_that_would_build_on_it(project):
    stalled = {"srne.pretrain.learning_rate": 1e-9, "srne.seeds": 1}
    trial = "results/tiny/models/srne/srne_pareto/seed0.safetensors"
    output = project.configure(stalled).run("--cores", 1, "--retries", 2, trial, succeeds=False)
    assert "pretrain_srne 0 failed: The network has not learned: its validation loss is" in output
    assert "Traceback" not in output and "Trying to restart" not in output
    assert not list(project.results.rglob("*.safetensors"))
    project.configure(stalled | {"compute.require_learning": False}).run("--cores", 1, trial)


@pytest.mark.parametrize("end", [0, 1e12])
def test_a_job_on_a_node_saves_when_slurm_is_about_to_stop_it(project, end):
    model = "results/tiny/models/srne/pretrained/seed0.safetensors"
    project.configure().run("--cores", 1, model)
    project.environment = {"ASKFIT_JOB_MINUTES": "600", "SLURM_JOB_END_TIME": str(end)}
    project.run("--cores", 1, "--mode", "remote", "--force", model)
    log = (project.results / "logs/pretrain_srne/seed0.log").read_text()
    assert ("the time limit is near" in log) == (end == 0)


@pytest.mark.parametrize(
    ("changes", "options", "threads"),
    [
        ({}, ["--cores", 3, "--set-threads", "pretrain_srne=3"], "3 threads"),
        ({"compute.threads": 2}, ["--cores", 1], "2 threads"),
    ],
)
def test_set_threads_decides_a_jobs_threads_and_cores_does_not(project, changes, options, threads):
    model = "results/tiny/models/srne/pretrained/seed0.safetensors"
    assert f"Computing on the CPU with {threads}" in project.configure(changes).run(model, *options)
