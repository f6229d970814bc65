"""Each kind of long job is killed halfway, and must resume to the same result."""

import json
import os
import re
import signal
import subprocess

import pytest

from support.project import Project, wait_for

pytestmark = pytest.mark.xdist_group("resume")

LONGER = {
    "quosr.query.epochs": 30,
    "quosr.model.dropout": 0.1,
    "quosr.pretrain.epochs": 60,
    "quosr.finetune.epochs": 60,
    "srne.seeds": 1,
    "srne.pretrain.epochs": 80,
    "srne.evolve.generations": 80,
    "srne.repaired.method.epochs": 0.3,
}
JOBS = {  # model: (resume state, log)
    "query/query/seed0": ("query/query-seed0", "train_quosr/query-seed0"),
    "symbolicgpt/origin": ("symbolicgpt/origin", "pretrain_symbolicgpt"),
    "symbolicgpt/uniform/seed0": (
        "symbolicgpt/uniform-seed0",
        "finetune_symbolicgpt/uniform-seed0",
    ),
    "srne/pretrained/seed0": ("srne/pretrained-seed0", "pretrain_srne/seed0"),
    "srne/srne/seed0": ("srne/srne-seed0", "evolve_srne/srne-seed0"),
    "srne/repaired/seed0": ("srne/repaired-seed0", "train_repaired/repaired-seed0"),
}
TRIAL = "srne/srne/seed0"


def target(model):
    return f"results/tiny/models/{model}.safetensors"


def state_file(project, model):
    return project.results / f"resume/{JOBS[model][0]}.safetensors"


def resumed_after(project, model):
    """Return the step or generation from which the job resumed, or None if it started afresh."""
    log = (project.results / f"logs/{JOBS[model][1]}.log").read_text()
    match = re.search(r"Resuming after \w+ (\d+)", log)
    return match and int(match[1])


def outcome(project, model):
    curve = project.table(f"curves/{model}.csv").drop(columns="seconds")
    return (project.folder / target(model)).read_bytes(), curve.to_csv()


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("uninterrupted"), LONGER)
    project.run("--cores", 1, *map(target, JOBS))
    return project


@pytest.fixture
def project(uninterrupted, tmp_path):
    return uninterrupted.copy(tmp_path / "copy")


@pytest.fixture(scope="module")
def interrupted(uninterrupted, tmp_path_factory):
    """Kill each job once after it has saved, and Snakemake with the last. Then finish the run."""
    project = uninterrupted.copy(tmp_path_factory.mktemp("interrupted") / "copy")
    project.configure(LONGER | {"compute.checkpoint_seconds": 0})
    state_file(project, TRIAL).unlink()
    arguments = ["--cores", 1, "--retries", 1, "--scheduler", "greedy"]
    arguments += ["--force", *map(target, JOBS)]
    process = project.start(*arguments, stdout=subprocess.DEVNULL, start_new_session=True)
    waiting = set(JOBS)
    try:
        while waiting:
            model, *_ = wait_for(
                lambda: [model for model in waiting if state_file(project, model).exists()], process
            )
            if model == TRIAL:  # Its first save is of generation 0.
                first = state_file(project, TRIAL).stat().st_mtime_ns
                wait_for(lambda t=first: state_file(project, TRIAL).stat().st_mtime_ns > t, process)
            waiting.remove(model)
            attempt = json.loads((project.results / f"logs/{JOBS[model][1]}.attempt").read_text())
            if waiting:
                os.kill(attempt["pid"], signal.SIGKILL)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert not (project.folder / target(model)).exists()

    project.configure(LONGER).run("--unlock")
    project.run("--cores", 1, *map(target, JOBS))
    return project


@pytest.mark.parametrize("model", JOBS)
def test_a_killed_job_resumes_to_the_same_bits(uninterrupted, interrupted, model):
    assert (
        0 < resumed_after(interrupted, model) < interrupted.table(f"curves/{model}.csv").iloc[-1, 0]
    )
    assert outcome(interrupted, model) == outcome(uninterrupted, model)


def test_more_generations_continue_a_finished_trial(uninterrupted, project):
    project.configure(LONGER | {"srne.evolve.generations": 20}).run("--cores", 1, target(TRIAL))
    assert resumed_after(project, TRIAL) is None
    project.configure(LONGER).run("--cores", 1, target(TRIAL))
    assert resumed_after(project, TRIAL) == 20
    assert outcome(project, TRIAL) == outcome(uninterrupted, TRIAL)


@pytest.mark.parametrize(
    "change", [{"srne.evolve.mutation_size": 0.02}, {"srne.pretrain.epochs": 2}]
)
def test_state_from_other_settings_or_inputs_is_ignored(project, change):
    project.configure(LONGER | change).run("--cores", 1, target(TRIAL))
    assert resumed_after(project, TRIAL) is None


def test_a_finished_trial_that_is_forced_evolves_again(uninterrupted, project):
    project.run(target(TRIAL), "--cores", 1, "--forcerun", "evolve_srne")
    assert resumed_after(project, TRIAL) is None
    seconds = [
        run.table(f"curves/{TRIAL}.csv")["seconds"].tolist() for run in (project, uninterrupted)
    ]
    assert seconds[0] != seconds[1] and outcome(project, TRIAL) == outcome(uninterrupted, TRIAL)


def test_truncated_state_gives_a_clear_error(project):
    state = state_file(project, TRIAL)
    state.write_bytes(state.read_bytes()[:-100])
    project.configure(LONGER | {"srne.evolve.generations": 81})
    output = project.run("--cores", 1, target(TRIAL), succeeds=False)
    assert "srne-seed0.safetensors is damaged" in output
    assert not (project.folder / target(TRIAL)).exists()
