"""askfit as users install it, away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from askfit.pipeline.scaffold import PARTS
from support.configs import ROOT
from support.project import Project

pytestmark = pytest.mark.xdist_group("install")

PIP = [sys.executable, "-m", "pip", "--quiet"]


def call(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for part in [*PARTS, "src", "pyproject.toml", "README.md", ".gitignore"]:
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, folder / part)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "test"]):
        call("git", *command, cwd=folder)
    return folder


def install(source, folder):
    """A new environment that borrows this one's dependencies, but not its askfit."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    call(*PIP, "--python", python, "install", "--no-deps", source)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert call(python, "-c", "import askfit; print(askfit.__file__)").startswith(str(packages))
    return python


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_init_writes_a_workflow_that_runs(repository, tmp_path, route):
    source = f"git+{repository.as_uri()}"
    if route == "wheel":
        call(*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        (source,) = tmp_path.glob("askfit-*.whl")
    python = install(source, tmp_path / "environment")
    call(python.with_name("askfit"), "init", "study", cwd=tmp_path)
    assert not list((tmp_path / "study").rglob("__pycache__"))

    (tmp_path / "empty.csv").touch()  # this reads the shipped weights, and compiles nothing
    advice = call(
        python.with_name("askfit"), "suggest", "empty.csv", "--range", "0", "8", cwd=tmp_path
    )
    assert "x = 4 " in advice

    project = Project(tmp_path / "study", python).configure()
    project.run("results/tiny/figures/quosr_queries.png", "--cores", 2)
    assert (project.results / "figures/quosr_queries.pdf").exists()
    assert {"summarise_quosr", "summarise_srne"} <= project.stale()


def test_init_refuses_to_overwrite(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    askfit = shutil.which("askfit", path=sysconfig.get_path("scripts"))
    done = subprocess.run([askfit, "init", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and "already has config.yaml" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
