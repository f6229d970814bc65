"""Faults that a real SLURM shows only with accounting or after hours, from stand-in commands."""

import os
import sys

from support.project import Project

COMMANDS = {
    "sinfo": "print('main*' if '%P' in sys.argv else '64000|(null)')",
    "scontrol": "print('MaxTime=UNLIMITED')",
    "squeue": "print('' if os.path.exists('cancelled.txt') else '4|RUNNING|None|')",
    "scancel": "open('cancelled.txt', 'w').write(sys.argv[1])",
    # A QOS allows 10 minutes. Job 3 is lost, 4 never begins, and 5 runs at once and is forgotten.
    "sbatch": """
minutes = sys.argv[sys.argv.index("-t") + 1]
with open("asked.txt", "a") as file:
    print(minutes, file=file)
if int(minutes) > 10:
    sys.exit("sbatch: error: QOSMaxWallDurationPerJobLimit")
print(number := len(open("asked.txt").readlines()))
if number > 4:
    wrap = sys.argv[-1].removeprefix("--wrap=")
    environment = os.environ | {"SLURM_JOB_ID": str(number)}
    subprocess.run(wrap, shell=True, env=environment, stdout=subprocess.DEVNULL)
""",
}


def test_a_hidden_time_limit_is_found_and_forgotten_jobs_are_judged_by_their_receipts(tmp_path):
    project = Project.create(tmp_path / "project")
    for name, code in COMMANDS.items():
        (tmp_path / name).write_text(f"#!{sys.executable}\nimport os, subprocess, sys\n{code}")
        (tmp_path / name).chmod(0o755)
    project.environment["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    quickly = ["--slurm-init-seconds-before-status-checks", 1, "--latency-wait", 1]
    target = "results/tiny/data/quosr/uniform/seed0/train.parquet"
    output = project.run(
        target, "--profile", "slurm", *quickly, "--seconds-between-status-checks", 1
    )
    assert (project.folder / "asked.txt").read_text().split() == ["30", "15", "7", "7", "7"]
    assert (project.folder / "cancelled.txt").read_text() == "4"
    assert output.count("Error in rule") == 2 and "SLURM has lost it" in output
