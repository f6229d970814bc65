"""Jobs are forks of one server, but must behave as separate processes would."""

import json
import os
import signal
import subprocess

import psutil
import pytest

from support.project import Project, wait_for

RULE = """
rule probe:
    output: "results/tiny/{name}.probe"
    log: "results/tiny/logs/{name}.log"
    resources: tmpdir=lambda wildcards: f"scratch_{wildcards.name}"
    params: recipe=recipe()
    script: "workflow/scripts/pipeline/{wildcards.name}.py"
"""
HEADER = "import json, os, signal, sys, tempfile, time\nfrom job import Job\n"
DESCRIBE_ITSELF = """
import numpy
with Job(snakemake) as job:
    facts = {"tmpdir": tempfile.gettempdir(), "server": os.getppid(), "environment": {**os.environ}}
    job.output().write_text(json.dumps(facts | {"modules": list(sys.modules)}))
    os.environ["LEFT_BY_A_JOB"] = "1"
"""
WAIT = "with Job(snakemake):\n    open('pid', 'w').write(str(os.getpid()))\n    time.sleep(300)\n"


def project_with(tmp_path, **scripts):
    """Return a project that has a job for each of these scripts, and those jobs' outputs."""
    project = Project.create(tmp_path / "project")
    with (project.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(RULE)
    for name, code in scripts.items():
        (project.folder / f"workflow/scripts/pipeline/{name}.py").write_text(HEADER + code)
    return project, [f"results/tiny/{name}.probe" for name in scripts]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_jobs_share_a_server_without_torch_and_have_their_own_environments(tmp_path):
    project, targets = project_with(tmp_path, a=DESCRIBE_ITSELF, b=DESCRIBE_ITSELF)
    (too_long_for_a_socket := tmp_path / ("long" * 25)).mkdir()
    project.environment = {"TMPDIR": str(too_long_for_a_socket), "OMP_NUM_THREADS": "7"}
    options = {"cwd": project.folder, "env": project.whole_environment}
    subprocess.run(["snakemake", *targets, "--cores", "1"], check=True, **options)
    a, b = (json.loads((project.folder / target).read_text()) for target in targets)
    assert a["server"] == b["server"]
    assert a["tmpdir"].endswith("scratch_a") and b["tmpdir"].endswith("scratch_b")
    for job in (a, b):
        assert "askfit.pipeline.preload" in job["modules"]
        assert not {"torch", "snakemake.cli"} & set(job["modules"])
        assert job["environment"]["OMP_NUM_THREADS"] == "1"
        assert not {"LEFT_BY_A_JOB", "PYTHONSAFEPATH"} & set(job["environment"])


def test_each_kind_of_failure_reaches_snakemake_and_spares_the_other_jobs(tmp_path):
    project, targets = project_with(
        tmp_path,
        killed="os.kill(os.getpid(), signal.SIGKILL)",
        terminated="os.kill(os.getpid(), signal.SIGTERM)",
        interrupted="os.kill(os.getpid(), signal.SIGINT); time.sleep(300)",
        exits="sys.exit(3)",
        imports="import broken",
        healthy=DESCRIBE_ITSELF,
    )
    (project.folder / "workflow/scripts/broken.py").write_text("1 / 0")
    output = project.run(*targets, "--cores", 3, "--keep-going", succeeds=False)
    for message in [
        "probe killed failed: It was killed, most likely for lack of memory.",
        "probe terminated failed: It was ended by SIGTERM.",
        "probe interrupted failed: It was interrupted.",
        "'probe exits' returned non-zero exit status 3",
        "probe imports failed: ZeroDivisionError",
    ]:
        assert message in output
    assert [path.stem for path in project.results.glob("*.probe")] == ["healthy"]


@pytest.mark.parametrize(
    ("send", "signal_number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)],
    ids=["Ctrl-C", "Snakemake alone is killed"],
)
def test_a_job_and_its_server_end_with_their_run(tmp_path, send, signal_number):
    project, targets = project_with(tmp_path, waits=WAIT)
    run = project.start(*targets, "--cores", 1, stdout=subprocess.PIPE, start_new_session=True)
    pid_file = project.folder / "pid"
    pid = int(wait_for(lambda: pid_file.exists() and pid_file.read_text(), run))
    send(run.pid, signal_number)
    run.communicate(timeout=60)  # The job and the server hold this pipe open while they live.
    assert run.returncode and not is_running(pid)


def test_a_job_whose_code_is_edited_during_the_run_is_out_of_date(tmp_path):
    edit_itself = "with open(__file__, 'a') as file:\n    file.write('EDITED = True')\n"
    project, targets = project_with(tmp_path, edits=edit_itself + DESCRIBE_ITSELF)
    script = project.folder / "workflow/scripts/pipeline/edits.py"
    original = script.read_text()
    assert "The code of probe edits was edited" in project.run(*targets, "--cores", 1)
    script.write_text(original)
    assert project.stale(*targets) == {"probe edits"}
