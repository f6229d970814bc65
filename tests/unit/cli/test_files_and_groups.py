"""These tests run the commands on files of points, many groups, edited fits and a full disk."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from askfit.api.report import format_value
from askfit.cli.main import app

LINE = "load,strain\n" + "".join(f"{x},{3 * x + 1 + (-1) ** x / 500}\n" for x in range(1, 9))
GROUPS = "lot,load,strain\n" + "".join(
    f"{lot},{x},{slope * x + (-1) ** x / 500}\n"
    for lot, slope in [("old", 2), ("new", 5)]
    for x in range(1, 7)
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*args, status=0):
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def fit(content, *options):
    Path("data.csv").write_text(content)
    options = options or ("--law", "linear")
    Path("fit.json").write_text(text := run("fit", "data.csv", *options, "--json").stdout)
    return json.loads(text)


def predict(content, *options, status=0):
    Path("new.csv").write_text(content)
    done = run("predict", "fit.json", "--file", "new.csv", *options, "--json", status=status)
    return done.stderr if status else json.loads(done.stdout)


def rounded(result):
    return [y and round(y, 1) for y in result["y"]]


@pytest.mark.parametrize(
    ("content", "y"),
    [
        ("id,load\nA,\nB,2\nC,\n", [None, 7, None]),
        ("id,load\n#7 again,1\n% blank,2\nMean,1.5\nTotal,3\n", [4, 7, 5.5, 10]),
        ("load\n\n1\n\nnot done\n2\n\n\n", [None, 4, None, None, 7]),
        ("Batch 4\n\nLOAD;id\n1,5;a\n;\n\n<2;c\ninf;d\n3;e\n", [5.5, None, None, None, 10]),
        ("load,id\nkN,\n1,a\nload,id\n2,b\n", [4, None, 7]),
        ("id,load\nA,\nB,soon\nC,3\n", [None, None, 10]),
        ("load\n2\n-999\n", [7, None]),
        ("1\nNA\n2\n", [4, None, 7]),
        ("id load temp\na 1 20\nb 21\nc 2 22\n", [4, None, 7]),
        ("load,temp\n1,20\n\nlow,high\n5,6\n", [4, None, None]),
    ],
)
def test_each_row_of_a_file_gets_one_prediction(content, y):
    fit(LINE)
    assert rounded(predict(content)) == y


def test_a_column_of_another_name_or_with_decimal_commas_needs_an_option():
    fit(LINE)
    assert "'load'" in predict("strain\n1\n2\n", status=1)
    assert rounded(predict("strain\n1\n2\n", "--x", "strain")) == [4, 7]
    assert "--decimal comma" in predict("load\n1,5\n2\n", status=1)
    assert rounded(predict("load\n1,5\n2\n", "--decimal", "comma")) == [5.5, 7]


def test_a_time_after_midnight_lies_within_a_fit_that_ran_over_it():
    fit("t,v\n21:00,1\n23:00,3\n01:00,5\n03:00,7\n")
    assert rounded(predict("t\n02:00\nlate\n22:00\n20:30\n")) == [6, None, 2, 0.5]


def test_elapsed_times_in_any_order_never_pass_midnight():
    fit("t,v\n" + "".join(f"{hour}:00:00,{hour}\n" for hour in range(0, 48, 6)))
    assert rounded(predict("t\n20:00:00\n2:00:00\n")) == [20, 2]


def test_a_clock_time_is_refused_if_it_occurred_twice_in_the_fit():
    fit("t,v\n" + "".join(f"{(9 + hour) % 24:02}:00,{hour}\n" for hour in range(40)))
    assert "hours since 09:00:00" in predict("t\n11:00\n", status=1)
    assert rounded(predict("t\n26\n")) == [26]


def test_each_row_is_predicted_with_its_groups_curve():
    fit(GROUPS, "--by", 1, "--law", "linear")
    content = "load,lot\n2,new\n2,old\n2,other\n3,NEW\n"
    result = predict(content)
    assert rounded(result) == [10, 4, None, None] and result["groups"][:2] == ["new", "old"]
    assert "'other'" in result["notes"][0]
    assert rounded(predict(content, "--labels", "ignore-case")) == [10, 4, None, 15]
    assert rounded(predict(content, "--group", "old")) == [4, 4, 4, 6]
    assert "--by" in predict("load,batch\n2,new\n", status=1)
    assert rounded(predict("load,batch\n2,new\n", "--by", "batch")) == [10]


def test_a_prediction_repeats_the_fits_warnings_but_not_its_notes_on_the_file():
    record = fit("Title\nload,strain\n" + "".join(f"{x},{x * x}\n" for x in range(-9, 10)))
    warning = record["warnings"][0]
    assert "fits badly" in warning
    assert predict("load\n1\n")["notes"] == [f"From the fit: {w}" for w in record["warnings"]]
    assert warning in run("predict", "fit.json", "--at", 1).stdout


def test_the_options_for_reading_reach_every_command():
    content = "9:9\nload:strain\n1:1.100\n2:2.200\n3:oops\n4:4.400\n7:7\n"
    options = ["--sep", ":", "--decimal", ",", "--na", "oops", "--skip-rows", "1,7-"]
    assert fit(content, "--formula", "a*x", *options)["constants"][0]["value"] == pytest.approx(
        1100
    )
    assert rounded(predict(content, *options)) == [1100, 2200, 3300, 4400]
    assert "Measure next" in run("suggest", "data.csv", "--range", 0, 5, *options).stdout


@pytest.mark.parametrize(
    "option", ["--sep ab", "--decimal ;", "--skip-rows x", "--skip-rows 5-2", "--encoding klingon"]
)
def test_a_bad_option_for_reading_is_quoted(option):
    assert repr(option.split()[1]) in run("fit", "data.csv", *option.split(), status=1).stderr


def test_hundreds_of_groups_are_fitted_saved_and_drawn():
    rows = [f"w{n},{x},{n * x + (-1) ** x / 50}\n" for n in range(1, 161) for x in range(5)]
    options = "--by", "well", "--formula", "a*x+b", "--derive", "twice=2*a", "--plot", "a.png"
    record = fit("well,load,strain\n" + "".join(rows), *options)
    twice = [quantity["value"] for quantity in record["derived"]]
    assert twice == pytest.approx(2 * np.arange(1, 161)) and record["difference"]["differ"]
    assert record["rss"] == pytest.approx(sum(group["rss"] for group in record["groups"]))
    assert rounded(predict("well,load\nw160,2\nw3,1\n")) == [320, 3]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("odd,1,4\n", "--law linear"),
        ("odd,1,4\n", "--law quadratic --shared a"),
        ("odd,-1,4\nodd,-2,5\nodd,-3,5\n", "--formula a*sqrt(x)^2"),
        ("odd,1,4\nodd,2,5\n", "--law linear --law quadratic"),
    ],
)
def test_a_group_that_cannot_be_fitted_is_left_out(rows, options):
    options = ["--by", "lot", "--effort", 0.05, *options.split()]
    without, record = fit(GROUPS, *options), fit(GROUPS + rows, *options)
    assert record["left_out"] == ["odd"] and any("odd" in note for note in record["notes"])
    assert (record["points"], record["set_aside"]) == (12, [])
    assert record["aicc"] == pytest.approx(without["aicc"])


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["formula"], "5*x + 1"),
        (["constants", 0, "value"], 9),
        (["band", "members", 0, "values"], [9, 9]),
        (["band", "members", 0, "weight"], -1),
        (["band", "members", 0, "factor"], [[None, 0], [0, 1]]),
        (["band", "dof"], -3),
        (["band", "scatter", "sd"], -1),
        (["band", "x_range"], [[8, 1]]),
    ],
)
def test_an_edited_fit_is_refused(path, value):
    part = record = fit(LINE)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    Path("fit.json").write_text(json.dumps(record))
    assert "edited" in run("predict", "fit.json", "--at", 2, status=1).stderr


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(1622, 4e8, "1600"), (1622, 2e5, "1600"), (-3.14e-9, 2e-6, "-3.1e-09"), (0.4, 900, "0.4")],
)
def test_a_value_far_below_its_error_is_not_printed_as_zero(value, error, text):
    assert format_value(value, error) == text


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full.")
@pytest.mark.parametrize("arguments", ["fit data.csv --law linear", "fit --help", "--version"])
@pytest.mark.parametrize("is_closed", [False, True])
def test_a_failed_write_is_an_error_with_a_message(arguments, is_closed):
    Path("data.csv").write_text(LINE)
    command = [sys.executable, "-c", "from askfit.cli.main import app; app()", *arguments.split()]
    with Path("/dev/full").open("w") as full:
        close = (lambda: os.close(1)) if is_closed else None
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, preexec_fn=close)
    assert done.returncode == 1
    assert done.stderr.startswith(b"Cannot write to standard") and done.stderr.count(b"\n") == 1


def test_ranges_out_of_order_are_refused_but_ranges_beyond_the_data_are_not(tmp_path):
    (tmp_path / "a.csv").write_text("T,P,rate\n310,1,2\n350,4,3\n390,2,5\n")
    command = ["suggest", tmp_path / "a.csv", "--y", "rate"]
    refusal = run(*command, "--range", 1, 5, "--range", 300, 400, status=1).stderr
    assert "T would run from 1 to 5. Give them in this order: T, P." in refusal
    beyond = run(*command, "--range", 400, 500, "--range", 5, 9, "--json")
    assert all(T >= 400 and P >= 5 for T, P in json.loads(beyond.stdout)["x"])
