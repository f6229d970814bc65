"""Run the CUDA tests and every GPU rule on the stand-in GPU, which needs processes of its own."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from askfit.pipeline.receipts import Receipt
from askfit.pipeline.rehearsal import Measurement
from support import stand_in_gpu
from support.configs import ROOT
from support.gpu_work import GPU_RULES
from support.project import Project

REASON = stand_in_gpu.why_unavailable()
pytestmark = pytest.mark.skipif(bool(REASON), reason=str(REASON))

PRETRAINED = "models/srne/pretrained/seed0.safetensors"
EVOLVED = ["srne_pareto", "ce_only", "srne_pareto_undertrained", "srne_pareto_fresh"]
OUTPUTS = [  # With what they need, these take in every GPU rule.
    *(f"models/srne/{arm}/seed0.safetensors" for arm in [*EVOLVED, "more_sgd", "repaired"]),
    *(
        f"tables/cases/srne/rivals/{arm}.parquet"
        for arm in ["symbolicgpt", "nesymres", "symformer"]
    ),
    "tables/cases/srne/leaky/seed0.parquet",
    "tables/cases/quosr/symbolicgpt/query_expr/seed0-generated.parquet",
    "tables/cases/quosr/symbolicgpt/uniform_shuffled/seed0-generated.parquet",
    "tables/cases/quosr/nesymres/uniform/seed0-generated.parquet",
    "models/features/query_slope/seed0.safetensors",
    "models/engine/proposer.safetensors",
    "models/engine/policy.safetensors",
]


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path / "project", {"compute.device": "cuda", "srne.seeds": 1})
    project.environment |= stand_in_gpu.environment()
    return project


def test_the_cuda_tests_pass():
    files = ["tests/unit/test_cuda.py", "tests/gpu/test_inside_the_stand_in.py"]
    environment = os.environ | stand_in_gpu.environment()
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *files]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert re.search(r"= \d+ passed in", done.stdout), done.stdout[-6000:]  # None is skipped.


def test_every_gpu_rules_script_runs(project):
    """One worker forks all the jobs, so this also fails if it uses CUDA before it forks."""
    project.run(*(f"results/tiny/{output}" for output in OUTPUTS), "--cores", 1)
    receipts = map(Receipt.load, project.results.glob("receipts/**/*.json"))
    assert {r.rule for r in receipts if r.hardware == "Stand-in GPU"} == GPU_RULES


def test_a_rehearsal_measures_steps_and_cases_on_the_gpu(project):
    project.run("rehearse", "--cores", 1, "--until", "pretrain_srne", "evaluate_rival")
    logs = project.folder / "results/rehearsal/tiny/logs"
    for name in ["pretrain_srne/seed0.log", "evaluate_rival/symbolicgpt.log"]:
        measured = Measurement.load(logs / name)
        assert (measured.device, measured.hardware) == ("cuda", "Stand-in GPU")
        assert measured.seconds_each > 0 and measured.gpu_memory_mb >= 0


@pytest.mark.parametrize(
    ("module", "right", "wrong", "error"),
    [
        ("nets/tokens.py", ".to(device, non_blocking=True)", "", "on the same device"),
        ("nets/device.py", "log = logging", "torch.cuda.is_available()\nlog = logging", "forked"),
    ],
    ids=["a tensor left on the CPU", "CUDA before the fork"],
)
def test_it_catches_a_planted_fault(project, tmp_path, module, right, wrong, error):
    shutil.copytree(ROOT / "src/askfit", tmp_path / "src/askfit")
    path = tmp_path / "src/askfit" / module
    assert right in path.read_text()
    path.write_text(path.read_text().replace(right, wrong))
    project.environment["PYTHONPATH"] += f"{os.pathsep}{tmp_path / 'src'}"
    assert error in project.run(f"results/tiny/{PRETRAINED}", "--cores", 1, succeeds=False)
