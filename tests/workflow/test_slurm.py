"""The literal `snakemake --profile slurm` on a real SLURM. Opt-in, since it starts daemons."""

import json
import os
import re
import shutil
import signal
from contextlib import contextmanager

import pytest
import torch

from askfit.pipeline.catalogue import STUDIES
from askfit.pipeline.receipts import Receipt
from support import stand_in_gpu
from support.cluster import throwaway_cluster
from support.gpu_work import PAPERS_GPU_RULES
from support.project import Project, assert_same_results, wait_for

pytestmark = [
    pytest.mark.skipif(not os.environ.get("ASKFIT_TEST_SLURM"), reason="set ASKFIT_TEST_SLURM=1"),
    pytest.mark.xdist_group("slurm"),
]

QUICK_POLLING = "slurm-init-seconds-before-status-checks: 1\n"
LONG_TRIAL = {"srne.seeds": 1, "srne.evolve.generations": 200}
TRIAL = "results/tiny/models/srne/srne/seed0.safetensors"
GATED_SBATCH = """#!/bin/sh
while grep -q "has been submitted" {folder}/output.txt && [ ! -e {gate} ]; do sleep 0.1; done
exec {sbatch} "$@"
"""


def on_cluster(folder, cluster, changes, faulty_nodes=None):
    """Given a list of `faulty_nodes`, jobs on all the other nodes get the stand-in GPU."""
    project = Project.create(folder, changes)
    if faulty_nodes is not None:
        if reason := stand_in_gpu.why_unavailable():
            pytest.skip(reason)
        project.environment |= stand_in_gpu.environment()
        project.environment[stand_in_gpu.SICK_NODES_VARIABLE] = " ".join(faulty_nodes)
    project.environment |= cluster.environment
    with (folder / "slurm/config.yaml").open("a") as profile:
        profile.write(QUICK_POLLING)
    return project


def delay_later_submissions(project):
    """After the first submission, make sbatch wait until the file that is returned exists."""
    (folder := project.folder / "bin").mkdir()
    gate, script = folder / "open", folder / "sbatch"
    sbatch = shutil.which("sbatch")
    script.write_text(GATED_SBATCH.format(folder=project.folder, gate=gate, sbatch=sbatch))
    script.chmod(0o755)
    project.environment["PATH"] = f"{folder}{os.pathsep}{project.whole_environment['PATH']}"
    return gate


@contextmanager
def running(project, *targets):
    """Start Snakemake, and yield its process, and a function that reads what it has printed."""
    log = project.folder / "output.txt"
    with log.open("w") as output:
        process = project.start(*targets, "--profile", "slurm", stdout=output)
        try:
            yield process, log.read_text
            assert process.wait(timeout=1800) == 0
        finally:
            process.terminate()
            print(log.read_text()[-6000:])


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    """A node is faulty, a job is held, the config is edited, and the controller goes down."""
    changes = {"quosr.ablations": [], "srne.seeds": 1, "compute.device": "auto"}
    changes["quosr.test.file"] = os.environ.get("ASKFIT_TEST_FILE")
    with throwaway_cluster(nodes=["node1", "node2"]) as cluster:
        project = on_cluster(tmp_path_factory.mktemp("cluster"), cluster, changes, ["node1"])
        gate = delay_later_submissions(project)  # Some job must still be left to submit.

        def just_started():
            """Return a job on the healthy node that is too young to finish before it is held."""
            for job in cluster.jobs():
                is_young = job["JobState"] == "RUNNING" and job["RunTime"] <= "00:00:01"
                if is_young and job["NodeList"] == "node2":
                    return job["JobId"]
            return None

        with running(project, "--latency-wait", 3) as (process, printed):
            wait_for(lambda: "has been submitted" in printed(), process)
            project.configure(changes | {"srne.evolve.mutation_size": 0.5})
            cluster.stop_controller()
            gate.touch()
            wait_for(lambda: "SLURM does not answer" in printed(), process)
            wait_for(lambda: "Cannot submit" in printed(), process)
            cluster.start_controller()
            wait_for(lambda: "GPU jobs will now avoid the node node1" in printed(), process)
            for state in ([], ["State=SpecialExit"]):
                cluster("scontrol", "requeuehold", *state, wait_for(just_started, process))
        project.output = printed()
        return project.configure(changes), cluster.jobs()


def test_a_run_outlasts_the_controller_and_held_jobs_and_makes_every_figure(whole_run):
    project, _ = whole_run
    drawn = {path.stem for path in (project.results / "figures").glob("*.png")}
    assert drawn == {*STUDIES["quosr"].figures, *STUDIES["srne"].figures}
    assert "SLURM held it in the state SPECIAL_EXIT" in project.output
    assert re.search("REQUEUE_HOLD|requeued in held state", project.output)


def test_gpu_jobs_leave_the_faulty_node_and_run_on_the_other(whole_run):
    project, jobs = whole_run
    failed = [job for job in jobs if job["JobState"] == "FAILED"]
    assert {(job["NodeList"], job["TresPerJob"]) for job in failed} == {("node1", "gres:gpu:1")}
    assert {job["ExcNodeList"] for job in jobs if "TresPerJob" not in job} == {"(null)"}
    assert [job for job in jobs if "TresPerJob" in job][-1]["ExcNodeList"] == "node1"
    receipts = map(Receipt.load, project.results.glob("receipts/**/*.json"))
    assert {r.rule for r in receipts if r.hardware == "Stand-in GPU"} == PAPERS_GPU_RULES


def test_jobs_keep_the_config_that_the_run_started_with(whole_run):
    assert whole_run[0].stale() == set()


def test_requests_fit_the_partition_and_trivial_jobs_are_not_submitted(whole_run):
    jobs = whole_run[1]
    on_the_cpu = {"build_dataset", "evaluate_fewer_points", "tabulate_stages"}
    on_the_cpu |= {"evaluate_srne", "evaluate_trial"}
    assert {job["rule"] for job in jobs if "TresPerJob" not in job} == on_the_cpu
    assert {job["rule"] for job in jobs if "TresPerJob" in job} == PAPERS_GPU_RULES
    assert {job["TimeLimit"] for job in jobs} == {"00:20:00"}
    assert {job["MinMemoryNode"] for job in jobs} == {"4000M", "8000M", "10000M"}


def test_a_job_resumes_through_preemptions_a_cancel_and_its_time_limit(tmp_path):
    with throwaway_cluster() as cluster:
        project = on_cluster(tmp_path / "disturbed", cluster, LONG_TRIAL)
        project.run("--cores", 1, TRIAL)
        undisturbed = project.copy(tmp_path / "undisturbed")
        project.configure(LONG_TRIAL | {"compute.checkpoint_seconds": 0})
        (state := project.results / "resume/srne/srne-seed0.safetensors").unlink()
        attempt, frozen = project.results / "logs/evolve_srne/srne-seed0.attempt", []

        def new_pid():
            pid = attempt.exists() and json.loads(attempt.read_text())["pid"]
            return pid not in [process.pid, *frozen] and pid

        def freeze_after_a_save():
            """Pause the job, so that it is still there to disturb, and return its SLURM id."""
            frozen.append(wait_for(new_pid, process))
            last = state.exists() and state.stat().st_mtime_ns
            wait_for(lambda: state.exists() and state.stat().st_mtime_ns != last, process)
            os.kill(frozen[-1], signal.SIGSTOP)
            return cluster.jobs()[-1]["JobId"]

        with running(project, TRIAL, "--force", "--retries", 1) as (process, _):
            freeze_after_a_save()
            cluster.preempt_everything()
            cluster("scontrol", "requeue", freeze_after_a_save())
            cluster("scancel", freeze_after_a_save())
            cluster("scontrol", "update", f"JobId={freeze_after_a_save()}", "EndTime=now+2")
        jobs = cluster.jobs()
    assert [job["JobState"] for job in jobs] == ["PREEMPTED", "CANCELLED", "TIMEOUT", "COMPLETED"]
    assert jobs[1]["Restarts"] == "1"
    assert not any(job.get("TresPerJob") for job in jobs)  # compute.device is cpu
    assert (jobs[-1]["TimeLimit"], jobs[-1]["MinMemoryNode"]) == ("00:20:00", "10000M")
    assert "Resuming after" in (project.results / "logs/evolve_srne/srne-seed0.log").read_text()
    assert_same_results(project, undisturbed)


def test_a_job_that_outlived_its_snakemake_is_cancelled_before_it_is_submitted_again(tmp_path):
    target = "results/tiny/data/quosr/uniform/seed0/train.parquet"
    with throwaway_cluster() as cluster:
        project = on_cluster(tmp_path, cluster, {})
        cluster("scontrol", "update", "PartitionName=main", "State=DOWN")
        killed = project.start(target, "--profile", "slurm", start_new_session=True)
        wait_for(cluster.jobs, killed)
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
        with running(project, target, "--nolock") as (process, _):
            wait_for(lambda: len(cluster.jobs()) == 2, process)
            cluster("scontrol", "update", "PartitionName=main", "State=UP")
        assert [job["JobState"] for job in cluster.jobs()] == ["CANCELLED", "COMPLETED"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine's GPU may work")
def test_a_job_that_cannot_use_its_gpu_fails_once_with_the_cause(tmp_path):
    with throwaway_cluster() as cluster:
        project = on_cluster(tmp_path, cluster, {"compute.device": "auto"})
        profile = tmp_path / "slurm/config.yaml"
        lines = profile.read_text().replace("# slurm_account", "slurm_account")
        lines = lines.replace("# gpu_partition: gpu", "gpu_partition: accelerated")
        profile.write_text(lines.replace("# gpu_model: h100", "gpu_model: fake"))
        files = [
            "models/srne/pretrained/seed0.safetensors",
            "data/quosr/uniform/seed0/train.parquet",
        ]
        targets = [f"results/tiny/{file}" for file in files]
        output = project.run(*targets, "--profile", "slurm", succeeds=False)
        keys = ["rule", "JobState", "Account", "Partition", "TresPerJob"]
        assert sorted(tuple(map(job.get, keys)) for job in cluster.jobs()) == [
            ("build_dataset", "COMPLETED", "my_account", "main", None),
            ("pretrain_srne", "FAILED", "my_account", "accelerated", "gres:gpu:fake:1"),
        ]
    assert "pretrain_srne 0 failed: This job is meant for a GPU, and cannot use one" in output
    assert "step" not in (project.results / "logs/pretrain_srne/seed0.log").read_text()


@pytest.mark.parametrize(
    ("nodes", "failures", "message"),
    [
        (["a", "b", "c", "d"], 3, "so one node is not to blame"),
        (["a"], 2, "Only a can run it, and there: This job is meant for a GPU"),
    ],
)
def test_a_job_gives_up_when_every_node_is_faulty(tmp_path, nodes, failures, message):
    target = "results/tiny/models/srne/pretrained/seed0.safetensors"
    with throwaway_cluster(nodes=nodes) as cluster:
        project = on_cluster(tmp_path, cluster, {"compute.device": "auto"}, faulty_nodes=nodes)
        output = project.run(target, "--profile", "slurm", "--retries", 1, succeeds=False)
        started = [job for job in cluster.jobs() if job["NodeList"] in nodes]
        assert [job["JobState"] for job in started] == ["FAILED"] * failures
    assert message in output and "Error 802" in output
