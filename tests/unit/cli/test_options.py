"""These tests cover the options that take several values."""

import json
import shlex

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from askfit.cli.main import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("data", "T=300.csv", "10"):
        (tmp_path / name).touch()


def parse(line):
    name, *args = shlex.split(line)
    return get_command(app).commands[name].make_context(name, args).params


@pytest.mark.parametrize(
    ("line", "option", "values"),
    [
        ("fit t.csv --start T=2.5 tau=-3 --json", "start", ["T=2.5", "tau=-3"]),
        ("fit --start=a=1 b=2 --seed=1 --start c=3 t.csv", "start", ["a=1", "b=2", "c=3"]),
        ("fit --derive 'u = a, b' v=2*u t.csv", "derive", ["u = a, b", "v=2*u"]),
        ("fit --fix a=1 b=2 T=300.csv", "fix", ["a=1", "b=2"]),
        ("fit --shared K n data", "shared", ["K", "n"]),
        ("fit --without sin cos -", "without", ["sin", "cos"]),
        ("fit --shared K -- absent", "shared", ["K"]),
        ("predict --inverse -0.5 -2e1 fit.json", "inverse", ["-0.5", "-2e1"]),
        ("predict fit.json --at 350,2 -310,4", "at", ["350,2", "-310,4"]),
        ("suggest --range -1 10 --range -9 -2 t.csv -n 2", "ranges", ["-1 10", "-9 -2"]),
        ("suggest --allowed 1 2 --allowed 3 4 t.csv", "allowed", ["1 2", "3 4"]),
        ("suggest --allowed P=1 2 T=3,4 t.csv", "allowed", ["P=1 2", "T=3,4"]),
    ],
)
def test_an_option_takes_its_values_and_leaves_the_rest(line, option, values):
    assert list(parse(line)[option]) == values


def test_an_empty_table_gets_an_input_for_each_list_of_settings():
    arguments = "suggest data --allowed x1=1,2 x2=3,4 -n 4 --json"
    points = json.loads(CliRunner().invoke(app, arguments).stdout)["x"]
    assert sorted(points) == [[1, 3], [1, 4], [2, 3], [2, 4]]
