"""The examples of the README and the manual are run, and must print what they show."""

import doctest
import re
import shlex
import shutil

import pytest
from reference import PAGE, reference
from typer.testing import CliRunner

from askfit.cli.main import app
from support.configs import ROOT

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/fitting/tutorial.md"])
def test_commands(page):
    examples = re.findall(r"\$ askfit (.*)\n([^$]*)", "".join(blocks(page, "console")))
    assert examples
    for command, shown in examples:
        printed = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False).output
        assert doctest.OutputChecker().check_output(shown, printed, FLAGS), printed


@pytest.mark.parametrize("page", ["docs/fitting/tutorial.md", "docs/fitting/api.md"])
def test_python(page):
    test = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=FLAGS).run(test)
    assert attempted and not failed


def test_the_reference_is_that_of_the_docstrings():
    assert PAGE.read_text("utf-8") == reference(), "Run `make reference`."
