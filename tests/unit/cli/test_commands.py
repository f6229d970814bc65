import json
import subprocess
import sys

import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure
from typer.testing import CliRunner

from askfit.cli.main import app
from askfit.engine.search.proposals.proposer import SHIPPED

X = np.arange(1.0, 13)
Y = 40 * (1 - np.exp(-0.3 * X)) + 0.1 * np.cos(X * X)
NAMES = ["T (K)", r"yield $\frac{ %"]


@pytest.fixture
def table(tmp_path):
    rows = [";".join(NAMES), *(f"{x};{y}".replace(".", ",") for x, y in zip(X, Y, strict=True))]
    (tmp_path / "table.csv").write_text("\n".join([*rows, "13;"]))
    return tmp_path / "table.csv"


def run(*args, status=0):
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_fit_speaks_in_the_users_names_and_draws(table, tmp_path, monkeypatch):
    drawn, savefig = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda *a, **k: (drawn.append(a[0]), savefig(*a, **k)))
    result = run("fit", table, "--effort", 0.3, "--plot", tmp_path / "fit.png")
    assert "*[T (K)]" in result.stdout and "+/-" in result.stdout
    assert r"LaTeX: \text{yield \$\textbackslash{}frac\{ \%} =" in result.stdout
    assert "line 14" in result.stderr
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    curves = [line.get_xydata() for line in drawn[0].axes[0].lines]
    points, fit = min(curves, key=len), max(curves, key=len)
    np.testing.assert_allclose(points[points[:, 0].argsort()], np.c_[X, Y])
    np.testing.assert_allclose(np.interp(X, *fit.T), Y, atol=0.3)


def test_the_json_holds_the_formula_whose_rss_it_gives(table):
    record = json.loads(run("fit", table, "--json", "--effort", 0.3, "--model", SHIPPED).stdout)
    assert sum(candidate["chosen"] for candidate in record["candidates"]) == 1
    for found in [record, *record["candidates"]]:
        predicted = sympy.lambdify("x", sympy.sympify(found["formula"]))(X)
        assert found["rss"] == pytest.approx(np.sum((predicted - Y) ** 2))


@pytest.mark.parametrize(
    "start", ["--start a=30 k=1", "--start a=30 --start k=1", "--start a=30,k=1", ""]
)
def test_the_users_own_formula(table, start):
    result = run("fit", table, "--formula", "a*(1-exp(-k*x))", *start.split(), "--json")
    constants = json.loads(result.stdout)["constants"]
    assert {c["name"]: c["value"] for c in constants} == pytest.approx({"a": 40, "k": 0.3}, 0.01)


def test_the_file_may_come_after_the_starts(table):
    assert "+/-" in run("fit", "--formula", "a*x+b", "--start", "a=1", "b=2", table).stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--formula a+b", "no variable"),
        ("--start a=1", "need a formula"),
        ("--formula a*x --start a=one", "NAME=VALUE"),
        ("--x pressure", "T (K)"),
        ("--plot out.docx", ".png"),
        ("--formula a*x --plot {table}/fit.png", "Cannot write"),
        ("--effort nan", "effort"),
        ("--model {table}", "not an askfit checkpoint"),
        ("--model nowhere", "Cannot read nowhere"),
    ],
)
def test_faults_get_a_message(table, options, words):
    assert words in run("fit", table, *options.format(table=table).split(), status=1).stderr


@pytest.mark.parametrize("strategy", ["committee", "quosr"])
@pytest.mark.parametrize("empty", [False, True])
def test_suggest_answers_and_draws(table, tmp_path, strategy, empty):
    if empty:
        table.write_text("")
    options = ["--range", -2, 30, "-n", 4, "--strategy", strategy, "--plot", tmp_path / "next.svg"]
    record = json.loads(run("suggest", table, *options, "--json").stdout)
    assert len(record["x"]) == len(record["reasons"]) == 4
    assert min(record["x"]) >= -2 and max(record["x"]) <= 30
    assert "<svg" in (tmp_path / "next.svg").read_text()


def test_help_loads_nothing_heavy():
    code = "import sys, askfit.cli.main; assert not {'numpy', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
