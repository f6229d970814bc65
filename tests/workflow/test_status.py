"""`askfit status` before, during and after a run."""

import json
import os
import re
import signal
import subprocess

from support.project import Project, wait_for

CHANGES = {
    "srne.seeds": 1,
    "srne.pretrain.epochs": 100_000,
    "quosr.query.learning_rate": 1e30,
    "compute.checkpoint_seconds": 0,
}
MODELS = ["srne/pretrained/seed0", "query/query/seed0"]


def counts(status, stage):
    """Return the numbers of the stage's jobs that are done, running, failed and waiting."""
    return list(
        map(int, re.search(rf"^{stage} +(\d+) +(\d+) +(\d+) +(\d+)", status, re.M).groups())
    )


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_status_follows_a_run_and_changes_nothing(tmp_path):
    project = Project.create(tmp_path, CHANGES)
    (tmp_path / "more.yaml").write_text("srne: {seeds: 3, trials: 2}")
    before = snapshot(tmp_path)
    status = project.status("--configfile", "more.yaml", "--config", "srne={trials: 4}")
    assert snapshot(tmp_path) == before
    assert [counts(status, "pretrain_srne"), counts(status, "evolve_srne")] == [
        [0, 0, 0, 3],
        [0, 0, 0, 4],
    ]

    targets = [f"results/tiny/models/{model}.safetensors" for model in MODELS]
    options = ["--cores", 2, "--keep-going", "--retries", 3]
    process = project.start(*targets, *options, stdout=subprocess.PIPE, start_new_session=True)
    try:
        for line in process.stdout:
            assert "Trying to restart" not in line
            if "Error in rule train_quosr" in line:
                break
        attempt = project.results / "logs/pretrain_srne/seed0.attempt"
        wait_for(lambda: attempt.exists() and json.loads(attempt.read_text())["progress"], process)
        attempt.with_suffix(".log").unlink()  # The progress must not come from the log.
        status = project.status()
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        rest, _ = process.communicate()
    assert "Trying to restart" not in rest
    assert counts(status, "generate_expressions") == [4, 0, 0, 5]
    assert counts(status, "pretrain_srne") == [0, 1, 0, 0]
    assert counts(status, "train_quosr") == [0, 0, 1, 1]
    assert re.search(r"pretrain_srne 0: step \d+/400000, [\d:]+ left; loss", status)
    assert "train_quosr query 0: Training diverged" in status
    assert re.search(r"Time left: over [\d:]+ with 1 running", status)
    assert not list(project.results.rglob("query*/*.safetensors"))

    status = project.status("--config", "quosr={query: {learning_rate: 0.01}}")
    assert counts(status, "train_quosr") == [0, 0, 0, 2]
    assert "pretrain_srne 0: It stopped with no error message" in status


def test_status_refuses_what_could_change_something_and_explains_a_bad_config(tmp_path):
    project = Project.create(tmp_path)
    assert "not --delete-all-output" in project.status("--delete-all-output", succeeds=False)
    assert project.status("srn", succeeds=False).startswith("There is no target srn.")
    output = project.status("--config", "srne={trails: 3}", succeeds=False)
    assert "srne.trails: unknown key" in output and "Traceback" not in output
