"""askfit inside other set-ups: as a module, and under an executor that is not its own."""

import os
import sys

import pytest

from support.project import Project

TARGET = "results/tiny/data/quosr/uniform/seed0/train.parquet"
MODULE = """
module askfit:
    snakefile: "../askfit/Snakefile"
    {directive}

use rule * from askfit as askfit_*
"""


@pytest.fixture
def caller(tmp_path):
    Project.create(tmp_path / "askfit")
    (tmp_path / "caller").mkdir()
    (tmp_path / "caller/config.yaml").write_text("samples: [a, b]")
    return Project(tmp_path / "caller")


def test_as_a_module_it_takes_its_own_config_and_the_callers_changes(caller):
    directive = 'config: {"srne": {"trials": 3}}'
    (caller.folder / "Snakefile").write_text(MODULE.format(directive=directive))
    assert sum(job["rule"] == "askfit_evolve_srne" for job in caller.plan("askfit_srne")) == 3
    caller.run(TARGET, "--cores", 1)
    assert (caller.folder / TARGET).exists() and caller.stale(TARGET) == set()


def test_a_module_ignores_the_callers_own_keys_on_the_command_line(caller):
    (caller.folder / "Snakefile").write_text(MODULE.format(directive=""))
    jobs = caller.plan("askfit_srne", "--config", "samples=c", "srne={trials: 2}")
    assert sum(job["rule"] == "askfit_evolve_srne" for job in jobs) == 2


def test_a_module_plans_to_install_pysr(caller):
    (caller.folder / "Snakefile").write_text(MODULE.format(directive=""))
    output = caller.run("--dry-run", "--printshellcmds", "--force", "askfit_install_pysr")
    assert "askfit.pipeline.pysr_env" in output and "pysr.yaml" in output


def test_a_module_with_a_prefix_is_refused(caller):
    (caller.folder / "Snakefile").write_text(MODULE.format(directive='prefix: "mine"'))
    assert "askfit takes no prefix" in caller.run("--dry-run", succeeds=False)


def test_a_job_gets_the_runs_config_without_its_environment(tmp_path):
    """This sbatch edits the config, and then runs the job with an empty environment."""
    project = Project.create(tmp_path / "project")
    sbatch = """
config = open("config.yaml").read()
open("config.yaml", "w").write(config.replace("points: 30", "points: 31"))
job = sys.argv[-1].removeprefix("--wrap=")
subprocess.run(job, shell=True, env={"SLURM_JOB_ID": "1"}, stdout=subprocess.DEVNULL)
print(1)
"""
    for name, code in {"sbatch": sbatch, "sinfo": "", "squeue": "", "scontrol": ""}.items():
        (tmp_path / name).write_text(f"#!{sys.executable}\nimport subprocess, sys\n{code}")
        (tmp_path / name).chmod(0o755)
    project.environment["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    quickly = ["--slurm-init-seconds-before-status-checks", 1, "--latency-wait", 1]
    project.run(TARGET, "--profile", "slurm", *quickly, "--seconds-between-status-checks", 1)
    assert "points: 31" in (project.folder / "config.yaml").read_text()
    assert project.configure().stale(TARGET) == set()


def test_the_scheduler_does_not_wake_more_often_as_jobs_finish(tmp_path):
    project = Project.create(tmp_path)
    with (tmp_path / "Snakefile").open("a") as file:
        file.write('\nrule wait:\n  output: "{n,[0-9]+}"\n  shell: "sleep 0.5; touch {output}"\n')
    output = project.run(*range(10), "--cores", 1, "--verbose")
    assert 10 <= output.count("Resources before job selection") <= 12
