"""These tests run `askfit fit` and `askfit suggest` on a table with one input."""

import json
import subprocess
import sys

import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure
from typer.testing import CliRunner

from askfit.cli.main import app
from askfit.search.univariate.proposer import SHIPPED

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


def test_fit_uses_the_columns_names_and_draws(table, tmp_path, monkeypatch):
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
    for model in [record, *record["candidates"]]:
        predicted = sympy.lambdify("x", sympy.sympify(model["formula"]))(X)
        assert model["rss"] == pytest.approx(np.sum((predicted - Y) ** 2))


@pytest.mark.parametrize(
    "start", ["--start a=30 k=1", "--start a=30 --start k=1", "--start a=30,k=1", ""]
)
def test_a_user_specified_formula(table, start):
    result = run("fit", table, "--formula", "a*(1-exp(-k*x))", *start.split(), "--json")
    constants = json.loads(result.stdout)["constants"]
    assert {c["name"]: c["value"] for c in constants} == pytest.approx({"a": 40, "k": 0.3}, 0.01)


def test_the_file_may_come_after_the_initial_guesses(table):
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
def test_bad_options_get_a_message(table, options, words):
    assert words in run("fit", table, *options.format(table=table).split(), status=1).stderr


@pytest.mark.parametrize("strategy", ["committee", "quosr"])
@pytest.mark.parametrize("empty", [False, True])
def test_suggest_prints_points_and_draws(table, tmp_path, strategy, empty):
    if empty:
        table.write_text("")
    options = ["--range", -2, 30, "-n", 4, "--strategy", strategy, "--plot", tmp_path / "next.svg"]
    record = json.loads(run("suggest", table, *options, "--json").stdout)
    assert len(record["x"]) == len(record["reasons"]) == 4
    assert min(record["x"]) >= -2 and max(record["x"]) <= 30
    assert "<svg" in (tmp_path / "next.svg").read_text()


def test_help_loads_nothing_heavy():
    code = (
        "import sys, askfit.cli.main; assert not {'numba', 'numpy', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_standard_input_in_another_encoding_with_dates():
    text = "day;T (\N{DEGREE SIGN}C)\n" + "".join(f"{d}.03.2024;{2 * d}\n" for d in range(5, 9))
    done = CliRunner().invoke(
        app, ["fit", "-", "--encoding", "cp1252", "--json"], text.encode("cp1252")
    )
    record = json.loads(done.stdout)
    assert (record["formula"], record["y_name"]) == ("2*x + 10", "T (\N{DEGREE SIGN}C)")
    assert (record["x_unit"], record["x_origin"]) == ("days", "2024-03-05")


@pytest.mark.parametrize("command", [["fit"], ["suggest", "--range", 0, 1]])
@pytest.mark.parametrize("option", ["--sigma", "--y", "--seed", "--encoding"])
def test_an_option_given_twice_is_refused(table, command, option):
    assert (
        f"{option} is given 2 times" in run(*command, table, option, 1, option, 2, status=2).stderr
    )


def test_a_constant_with_a_columns_name_stays_one_with_a_note(tmp_path):
    (tmp_path / "gas.csv").write_text("v,Temp (K),p\n1,300,6\n2,310,3\n3,290,2\n6,280,1\n")
    options = "--x", "v", "--y", "p", "--formula", "temp/v", "--json"
    record = json.loads(run("fit", tmp_path / "gas.csv", *options).stdout)
    assert record["constants"][0]["value"] == pytest.approx(6)
    assert record["notes"][0].startswith("temp is also a column")


def test_an_outlier_is_named_by_its_line_and_marked(tmp_path, monkeypatch):
    rows = [f"{x},{(3 * x + np.cos(x * x) / 9) * (10 if x == 5 else 1)}" for x in X]
    (tmp_path / "typo.csv").write_text("\n".join(["Title", "x,y", *rows]))
    figures = []
    for module in "fit", "suggestions":
        monkeypatch.setattr(f"askfit.api.plots.{module}.save", lambda f, *_: figures.append(f))
    for command in ["fit"], ["suggest", "--range", 0, 20]:
        done = run(*command, tmp_path / "typo.csv", "--json", "--plot", tmp_path / "a.png")
        record = json.loads(done.stdout)
        assert record["set_aside"] == [7] and any("line 7" in note for note in record["notes"])
        (mark,) = figures.pop().axes[0].texts
        assert mark.get_text().startswith("line 7") and mark.xy[0] == 5


@pytest.mark.parametrize("low", [0, 0.01])
def test_suggestions_for_a_dilution_series_are_spread_over_its_decades(tmp_path, low):
    (tmp_path / "a.csv").write_text(
        "\n".join(f"{x},{x / (x + 0.3)}" for x in np.logspace(-2, 3, 6))
    )
    points = json.loads(
        run("suggest", tmp_path / "a.csv", "--range", low, 1000, "-n", 6, "--json").stdout
    )["x"]
    assert sum(x < 10 for x in points) >= 3 and low <= min(points) and max(points) <= 1000
