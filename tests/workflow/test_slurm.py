"""The literal `snakemake --profile slurm` on a real SLURM. Opt-in, since it starts daemons."""

import os
import re

import pytest

from askfit.nets.checkpoint import load_tensors
from support import cluster
from support.project import Project, wait_for

pytestmark = [
    pytest.mark.skipif(not os.environ.get("ASKFIT_TEST_SLURM"), reason="set ASKFIT_TEST_SLURM=1"),
    pytest.mark.xdist_group("slurm"),
]

CHANGES = {
    "compute.device": "auto",
    "compute.checkpoint_seconds": 0.5,
    "quosr.ablations": [],
    "srne.seeds": 1,
    "srne.evolve.generations": 1000,
}
QUICK_POLLING = "slurm-init-seconds-before-status-checks: 2\nseconds-between-status-checks: 2\n"


def rule_of(job):
    return re.match(r"rule_(\w+?)(_wildcards_|$)", job["Comment"])[1]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A whole run, in which the config is edited and the evolution job is cancelled midway."""
    project = Project.create(tmp_path_factory.mktemp("cluster"), CHANGES)
    with (project.folder / "slurm/config.yaml").open("a") as profile:
        profile.write(QUICK_POLLING)
    log = project.folder / "output.txt"
    with cluster.throwaway_cluster(), log.open("w") as output:
        process = project.start("--profile", "slurm", stdout=output)
        try:
            wait_for((project.results / "resume/srne/srne-seed0.safetensors").exists, process)
            project.configure(CHANGES | {"srne.evolve.mutation_size": 0.5})
            (evolving,) = (job for job in cluster.jobs() if rule_of(job) == "evolve_srne")
            cluster.slurm("scancel", evolving["JobId"])
            process.wait(timeout=1200)
        finally:
            process.terminate()
            print(log.read_text()[-6000:])
        assert process.returncode == 0
        return project, cluster.jobs()


def test_the_run_makes_every_figure(run):
    assert len(list((run[0].results / "figures").iterdir())) == 42


def test_only_gpu_rules_ask_for_a_gpu_and_trivial_jobs_are_not_submitted(run):
    assert {(rule_of(job), job.get("TresPerJob")) for job in run[1]} == {
        ("train_quosr", "gres:gpu:1"),
        ("pretrain_symbolicgpt", "gres:gpu:1"),
        ("finetune_symbolicgpt", "gres:gpu:1"),
        ("evaluate_symbolicgpt", "gres:gpu:1"),
        ("pretrain_srne", "gres:gpu:1"),
        ("evolve_srne", "gres:gpu:1"),
        ("evolve_ce_only", "gres:gpu:1"),
        ("train_more_sgd", "gres:gpu:1"),
        ("run_leaky", "gres:gpu:1"),
        ("pretrain_symformer", "gres:gpu:1"),
        ("evaluate_rival", "gres:gpu:1"),
        ("pretrain_nesymres", "gres:gpu:1"),
        ("finetune_nesymres", "gres:gpu:1"),
        ("evaluate_nesymres", "gres:gpu:1"),
        ("build_dataset", None),
        ("evaluate_fewer_points", None),
        ("evaluate_controls", None),
        ("evaluate_srne", None),
        ("evaluate_trial", None),
        ("tabulate_stages", None),
    }


def test_a_cancelled_job_resumes_with_more_time_and_memory(run):
    project, jobs = run
    attempts = [job for job in jobs if rule_of(job) == "evolve_srne"]
    assert [(job["JobState"], job["TimeLimit"], job["MinMemoryNode"]) for job in attempts] == [
        ("CANCELLED", "04:00:00", "12000M"),
        ("COMPLETED", "08:00:00", "24000M"),
    ]
    assert "Resuming after" in (project.results / "logs/evolve_srne/seed0.log").read_text()


def test_jobs_keep_the_config_that_the_run_started_with(run):
    _, header = load_tensors(run[0].results / "models/srne/srne/seed0.safetensors", "checkpoint")
    assert header["settings"]["breeding"]["mutation_size"] == 0.01
