"""askfit as users install it, away from the checkout."""

import json
import math
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from askfit.studies.pipeline.scaffold import PARTS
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


@pytest.fixture(scope="module")
def python(repository, tmp_path_factory):
    """That of an environment with the wheel installed."""
    folder = tmp_path_factory.mktemp("wheel")
    call(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, repository)
    python = install(*folder.glob("askfit-*.whl"), folder / "environment")
    lend_compiled_kernels(ROOT / "src/askfit", package_of(python))
    return python


def lend_compiled_kernels(source, package):
    """Numba trusts a cache whose source has the same date. Compiling again takes a minute."""
    for path in source.rglob("*"):
        copy = package / path.relative_to(source)
        if path.suffix == ".py":
            shutil.copystat(path, copy)
        elif path.suffix in (".nbi", ".nbc"):
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(path, copy)


def package_of(python):
    (package,) = python.parents[1].glob("lib/python*/site-packages/askfit")
    return package


def contents(package):
    files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(package): path.read_bytes() for path in files if path.is_file()}


def test_a_git_url_installs_the_same_files_as_the_wheel(repository, python, tmp_path):
    other = install(f"git+{repository.as_uri()}", tmp_path)
    assert contents(package_of(other)) == contents(package_of(python))
    assert call(other.with_name("askfit"), "--version").startswith("askfit ")


def test_fit_and_suggest_run(python, tmp_path):
    askfit, table = python.with_name("askfit"), tmp_path / "table.csv"
    table.touch()
    assert "x = 4 " in call(askfit, "suggest", table, "--range", "0", "8")
    table.write_text("x,y\n" + "\n".join(f"{x},{3 * math.exp(-x / 2)}" for x in range(9)))
    assert json.loads(call(askfit, "fit", table, "--json"))["formula"] == "3*exp(-0.5*x)"


def test_init_writes_a_workflow_that_runs(python, tmp_path):
    call(python.with_name("askfit"), "init", "study", cwd=tmp_path)
    assert not list((tmp_path / "study").rglob("__pycache__"))
    project = Project(tmp_path / "study", python).configure()
    project.run("results/tiny/figures/quosr_queries.png", "--cores", 1)
    assert (project.results / "figures/quosr_queries.pdf").exists()
    assert re.search(r"^summarise_srne +0 +0 +0 +1", project.status(), re.MULTILINE)


def test_init_refuses_to_overwrite(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    askfit = shutil.which("askfit", path=sysconfig.get_path("scripts"))
    done = subprocess.run([askfit, "init", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and "already has config.yaml" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
