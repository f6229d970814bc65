"""Mock SLURM commands produce faults that a real one shows only with accounting or after hours."""

import os
import sys

from support.project import Project

COMMANDS = {
    "sinfo": "print('main*' if '%P' in sys.argv else '64000|(null)')",
    "scontrol": "print('MaxTime=UNLIMITED')",
    "squeue": "print('' if os.path.exists('cancelled.txt') else '4|RUNNING|None|')",
    "scancel": "open('cancelled.txt', 'w').write(sys.argv[1])",
    # A QOS allows 10 minutes. Job 3 is lost, 4 never begins, and 5 runs but is never listed.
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


# Two queues are full at first. Then two jobs save their state and vanish, and the third finishes.
NEVER_LISTS_JOBS = COMMANDS | {
    "squeue": "",
    "sbatch": """
with open("asked.txt", "a") as file:
    print(sys.argv[sys.argv.index("-t") + 1], file=file)
number = len(open("asked.txt").readlines())
if number <= 2:
    sys.exit(f"sbatch: error: {['Assoc', 'QOS'][number - 1]}GrpSubmitJobsLimit")
print(number)
state = "results/tiny/resume/srne/pretrained-seed0.safetensors"
os.makedirs(os.path.dirname(state), exist_ok=True)
open(state, "w").close()
if number == 5:
    os.remove(state)
    environment = os.environ | {"SLURM_JOB_ID": str(number)}
    job = sys.argv[-1].removeprefix("--wrap=")
    subprocess.run(job, shell=True, env=environment, stdout=subprocess.DEVNULL)
""",
}


def run_with(commands, tmp_path, target, *options):
    """Run the SLURM profile with each of these Python programs in place of the command."""
    project = Project.create(tmp_path / "project")
    for name, code in commands.items():
        (tmp_path / name).write_text(f"#!{sys.executable}\nimport os, subprocess, sys\n{code}")
        (tmp_path / name).chmod(0o755)
    project.environment["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    quick_polling = ["--slurm-init-seconds-before-status-checks", 1, "--latency-wait", 1]
    quick_polling += ["--seconds-between-status-checks", 1]
    return project, project.run(target, "--profile", "slurm", *quick_polling, *options)


def test_full_queues_and_jobs_unlisted_after_a_save_use_up_no_retry(tmp_path):
    target = "results/tiny/models/srne/pretrained/seed0.safetensors"
    project, output = run_with(NEVER_LISTS_JOBS, tmp_path, target, "--retries", 0)
    assert (project.folder / "asked.txt").read_text().split() == ["30"] * 5
    assert output.count("goes on from its saved state") == 2 and "Error in rule" not in output


def test_a_hidden_time_limit_is_found_and_unlisted_jobs_are_judged_by_their_receipts(tmp_path):
    target = "results/tiny/data/quosr/uniform/seed0/train.parquet"
    project, output = run_with(COMMANDS, tmp_path, target)
    assert (project.folder / "asked.txt").read_text().split() == ["30", "15", "7", "7", "7"]
    assert (project.folder / "cancelled.txt").read_text() == "4"
    assert output.count("Error in rule") == 2 and "SLURM has lost it" in output
