"""askfit as users install it, away from the checkout."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv

import pytest

from askfit.pipeline.folders import PARTS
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


def install(source, folder, dependencies=None):
    """A new environment that borrows its dependencies, by default this one's, but not askfit."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    call(*PIP, "--python", python, "install", "--no-deps", source)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(str(dependencies or sysconfig.get_path("purelib")))
    assert call(python, "-c", "import askfit; print(askfit.__file__)").startswith(str(packages))
    lend_compiled_kernels(package_of(python))
    return python


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, repository)
    return next(folder.glob("askfit-*.whl"))


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    """That of an environment with the wheel installed."""
    return install(wheel, tmp_path_factory.mktemp("environment"))


@pytest.fixture(scope="module")
def light_packages(tmp_path_factory):
    """The light list, really installed, and nothing else."""
    folder, envs = tmp_path_factory.mktemp("light"), ROOT / "envs"
    lists = ["--requirement", envs / "light.txt", "--constraint", envs / "requirements.txt"]
    call(*PIP, "install", "--no-compile", "--target", folder, *lists)
    assert not {"torch", "snakemake", "pandas"} & {path.name for path in folder.iterdir()}
    return folder


def lend_compiled_kernels(package):
    """Numba trusts a cache whose source is the same. Compiling again takes a quarter minute."""
    source = ROOT / "src/askfit"
    for path in source.rglob("*.nb[ic]"):
        (copy := package / path.relative_to(source)).parent.mkdir(exist_ok=True)
        shutil.copy(path, copy)


def check_fit(python, folder, **environment):
    table, plot = folder / "table.csv", folder / "fit.png"
    table.write_text("x,y\n" + "\n".join(f"{x},{3 * math.exp(-x / 2)}" for x in range(9)))
    command = python.with_name("askfit"), "fit", table, "--json", "--plot", plot
    assert json.loads(call(*command, env=os.environ | environment))["formula"] == "3*exp(-0.5*x)"
    assert plot.exists()


def package_of(python):
    (package,) = python.parents[1].glob("lib/python*/site-packages/askfit")
    return package


def contents(package):
    files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(package): path.read_bytes() for path in files if path.is_file()}


def test_the_wheel_fits_and_suggests(python, tmp_path):
    check_fit(python, tmp_path)
    command = python.with_name("askfit"), "suggest", tmp_path / "table.csv", "--range", "0", "9"
    assert "learned policy" in call(*command, "--strategy", "quosr")


def test_a_git_url_installs_the_same_files_and_fits(repository, python, tmp_path):
    other = install(f"git+{repository.as_uri()}", tmp_path / "environment")
    assert contents(package_of(other)) == contents(package_of(python))
    check_fit(other, tmp_path)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_a_light_install_fits_and_says_what_it_lacks(
    route, wheel, repository, light_packages, tmp_path
):
    source = wheel if route == "wheel" else f"git+{repository.as_uri()}"
    python = install(source, tmp_path / "environment", light_packages)
    check_fit(python, tmp_path)
    code = "import askfit; print(askfit.discover(lambda x: 2 * x, (0, 1), 5).sympy())"
    assert call(python, "-c", code) == "2*x\n"
    command = [python.with_name("askfit"), "suggest", tmp_path / "table.csv", "--range", "0", "9"]
    done = subprocess.run([*command, "--strategy", "quosr"], capture_output=True, text=True)
    assert done.stderr == "This needs torch, which only a full install of askfit has.\n"


def test_the_light_list_has_the_ranges_of_a_full_install():
    full = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(re.findall(r"(?m)^\w.*", (ROOT / "envs/light.txt").read_text())) < set(full)


def test_the_oldest_typer_that_is_accepted_names_a_missing_argument(python, tmp_path):
    (oldest,) = re.findall(r"(?m)^typer>=([0-9.]+)", (ROOT / "envs/light.txt").read_text())
    call(*PIP, "install", "--no-compile", "--no-deps", "--target", tmp_path, f"typer=={oldest}")
    options = {
        "capture_output": True,
        "text": True,
        "env": os.environ | {"PYTHONPATH": str(tmp_path)},
    }
    done = subprocess.run([python.with_name("askfit"), "fit"], **options)
    assert done.returncode == 2 and "Missing argument" in done.stderr


@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install_caches_at_home_or_goes_without(wheel, tmp_path, has_home):
    """Root may write anywhere, so a plain file stands in the way of each folder."""
    python, home = install(wheel, tmp_path / "environment"), tmp_path / "home"
    for cache in list(package_of(python).rglob("__pycache__")):
        shutil.rmtree(cache)
        cache.touch()
    home.mkdir() if has_home else home.touch()
    check_fit(python, tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home / ".cache"))
    assert bool(list(tmp_path.rglob("*.nbc"))) == bool(list(home.rglob("*.nbc"))) == has_home


def test_a_damaged_cache_is_made_again(wheel, tmp_path):
    python = install(wheel, tmp_path / "environment")
    indexes = list(package_of(python).rglob("scoring.*.nbi"))
    assert indexes
    for index in indexes:
        index.write_bytes(b"cut")
    check_fit(python, tmp_path)
    assert any(index.stat().st_size > 100 for index in indexes)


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
