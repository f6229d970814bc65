"""These tests run the commands with several inputs, groups, saved fits and designs."""

import json

import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure
from typer.testing import CliRunner

from askfit.api.report import format_value
from askfit.cli.main import app
from support.configs import ROOT

EXAMPLES = ROOT / "examples"
REACTOR = ["fit", EXAMPLES / "reactor.csv", "--x", "T", "--x", "P", "--y", "rate"]
REACTOR += ["--formula", "A*exp(-E/T)*P/(K+P)", "--errors", "relative", "--effort", 0.05]
ENZYME = ["fit", EXAMPLES / "enzyme.csv", "--by", "condition", "--law", "mm", "--effort", 0.02]
LINE = ["fit", EXAMPLES / "standards.csv", "--law", "quadratic"]


def run(*args, status=0):
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*args):
    return json.loads(run(*args, "--json").stdout)


def save_fit(folder, *args):
    (folder / "fit.json").write_text(run(*args, "--json").stdout)
    return folder / "fit.json"


@pytest.fixture
def drawn(monkeypatch):
    figures = []
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, path, **_: (figures.append(figure), path.touch())
    )
    return figures


def test_y_alone_takes_the_other_numbers_and_says_which(tmp_path, drawn):
    X = np.random.default_rng(0).uniform(1, 5, (30, 3)).round(3)
    rows = [f"{i};s{i};{a};{a * c**2};{b};{c}" for i, (a, b, c) in enumerate(X.tolist(), start=1)]
    (tmp_path / "t.csv").write_text("\n".join(["id;name;m (kg);E;spare;v", *rows]))
    record = run_json("fit", tmp_path / "t.csv", "--y", "e", "--plot", tmp_path / "fit.png")
    assert record["x_names"] == ["m (kg)", "spare", "v"] and record["unused"] == ["spare"]
    assert sympy.sympify(record["formula"]) == sympy.sympify("x1*x3**2")
    assert (
        "The inputs are m (kg), spare, v." in record["notes"][0]
        and "id, name" in record["notes"][0]
    )
    assert r"\text{m (kg)}" in record["latex"]
    assert [axes.get_xlabel() for axes in drawn[0].axes[::2]] == ["Predicted E", *record["x_names"]]


def test_too_many_columns_are_refused(tmp_path):
    np.savetxt(tmp_path / "t.csv", np.random.default_rng(0).random((5, 53)), delimiter=",")
    assert "at most 50" in run("fit", tmp_path / "t.csv", "--y", 1, status=1).stderr


def test_a_saved_fit_of_several_inputs_predicts_however_the_points_are_given(tmp_path):
    path = save_fit(tmp_path, *REACTOR)
    A, E, K = (constant["value"] for constant in json.loads(path.read_text())["constants"])
    (tmp_path / "new.csv").write_text("note,P,T\na,2,350\nb,2,310\n")
    first = run_json("predict", path, "--at", "350,2", "310,2")
    assert first["x"] == [[350, 2], [310, 2]]
    assert first["y"] == pytest.approx(A * np.exp(-E / np.array([350, 310])) * 2 / (K + 2))
    assert first == run_json("predict", path, "--at", "P=2", "T=350,310")
    assert first == run_json("predict", path, "--file", tmp_path / "new.csv")
    new = run_json("predict", path, "--at", 350, 2, "--kind", "prediction")
    assert new["low"] < first["low"][:1] < first["y"][:1] < first["high"][:1] < new["high"]
    assert "each of the others" in run("predict", path, "--inverse", 1, status=1).stderr


def test_inverse_undoes_predict_and_says_when_there_is_none(tmp_path):
    path = save_fit(tmp_path, *LINE)
    (y,) = run_json("predict", path, "--at", 35)["y"]
    back = run_json("predict", path, "--inverse", y, 9)
    assert (
        back["x"] == pytest.approx([35]) and back["y"] == [y] and back["low"] < [35] < back["high"]
    )
    assert "no solution for absorbance = 9" in back["notes"][0]
    assert run_json("predict", path, "--at", -1, "-2e1")["x"] == [-1, -20]


def test_dates_in_a_file_of_points_are_counted_as_the_fits_were(tmp_path):
    days = "\n".join(f"2024-03-{day:02},{2 * day + day % 2 / 10}" for day in range(1, 9))
    (tmp_path / "t.csv").write_text(f"day,y\n{days}")
    (tmp_path / "new.csv").write_text("day\n2024-03-21\n2024-03-11\n")
    path = save_fit(tmp_path, "fit", tmp_path / "t.csv", "--law", "linear")
    assert run_json("predict", path, "--file", tmp_path / "new.csv")["x"] == [20, 10]


def test_a_fit_of_the_first_release_predicts_without_bands(tmp_path):
    released = json.loads((ROOT / "tests/support/release_1/files/interface.json").read_text())
    for record in (one for one in released["answers"].values() if "formula" in one):
        (tmp_path / "old.json").write_text(json.dumps(record))
        result = run_json("predict", tmp_path / "old.json", "--at", 2)
        assert result["y"] == pytest.approx([sympy.lambdify("x", record["formula"])(2.0)])
        assert result["low"] == [None] and "before askfit had bands" in result["notes"][0]
        assert 2 in np.round(
            run_json("predict", tmp_path / "old.json", "--inverse", *result["y"])["x"], 6
        )


def test_a_fit_of_format_version_2_predicts_what_it_did():
    folder = ROOT / "tests/support/release_2"
    then = json.loads((folder / "prediction.json").read_text())
    now = run_json("predict", folder / "fit.json", "--at", *then["x"], "--kind", "prediction")
    for key in ("y", "stderr", "low", "high"):
        assert now[key] == pytest.approx(then[key], 1e-12)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y\n1,2", "not the output"),
        ('{"x": [1]}', "no 'formula'"),
        ('{"format_version": 4}', "newer askfit"),
        ('{"formula": "__import__(1)"}', "Cannot read a formula"),
    ],
)
def test_a_file_that_is_not_a_saved_fit_is_refused(tmp_path, text, words):
    (tmp_path / "fit.json").write_text(text)
    assert words in run("predict", tmp_path / "fit.json", "--at", 1, status=1).stderr


def test_groups_are_named_saved_and_drawn(tmp_path, drawn):
    ratio = "ratio=Vmax[treated]/Vmax[control]"
    path = save_fit(
        tmp_path, *ENZYME, "--shared", "Km", "--derive", ratio, "--plot", tmp_path / "a.png"
    )
    record = json.loads(path.read_text())
    values = {constant["name"]: constant["value"] for constant in record["constants"]}
    assert (
        list(values) == ["Vmax[control]", "Vmax[treated]", "Km"] and record["difference"]["differ"]
    )
    assert set(record["derived"][0]) == {"name", "value", "stderr", "low", "high"}
    half = run_json("predict", path, "--group", "treated", "--at", values["Km"])
    assert half["y"] == pytest.approx([values["Vmax[treated]"] / 2]) and half["stderr"][0] > 0
    assert "control, treated" in run("predict", path, "--at", 1, status=1).stderr
    legend = [text.get_text().strip() for text in drawn[0].legends[0].get_texts()]
    assert {"control", "treated", "95% confidence band"} <= set(legend)


def test_a_search_finds_one_form_for_all_the_groups():
    record = run_json(*ENZYME[:4], "--effort", 0.3, "--shared", "Km")
    assert record["template"] == "Vmax*x/(Km + x)" and len(record["constants"]) == 3


@pytest.mark.parametrize(
    ("name", "log", "scales"),
    [
        ("dose", [], ("symlog", "linear")),
        ("dose", ["--log", "none"], ("linear", "linear")),
        ("standards", ["--log", "Y"], ("linear", "log")),
    ],
)
def test_log_axes(name, log, scales, tmp_path, drawn):
    run(
        "fit",
        EXAMPLES / f"{name}.csv",
        "--law",
        "4pl",
        "--effort",
        0.05,
        "--plot",
        tmp_path / "a.png",
        *log,
    )
    assert (drawn[0].axes[0].get_xscale(), drawn[0].axes[0].get_yscale()) == scales


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("--bounds a=1", "NAME=LOW:HIGH"),
        ("--fix a=1 a=2", "gives a twice"),
        ("--derive a*2", "as in"),
        ("--derive q=a/z", "z is not a constant"),
        ("--shared a", "needs --by"),
        ("--without sin", "search only"),
        ("--without sine", "'sine' is no function"),
        ("--law nothing", "askfit laws"),
        ("--formula log(absorbance)=a*x", "add a column"),
    ],
)
def test_bad_options_name_their_cause(more, words):
    assert words in run(*LINE, *more.split(), status=1).stderr


def test_several_values_follow_one_option_and_the_file_may_come_last():
    record = run_json(
        "fit", "--law", "quadratic", "--bounds", "a=0:", "b=:1", "--fix", "c=0", LINE[1]
    )
    assert [constant["value"] for constant in record["constants"]][::2] == [0, 0]


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (12.1143, 0.185, "12.11"),
        (1234.5, 260, "1230"),
        (2.6, 0.007, "2.6000"),
        (3.14159e-9, 2e-11, "3.142e-09"),
        (-0.001, 0.5, "0.00"),
    ],
)
def test_a_value_is_rounded_to_match_its_error(value, error, text):
    assert format_value(value, error) == text


def test_laws_lists_what_law_takes():
    assert "Vmax*x/(Km + x)" in run("laws").stdout and len(run("laws").stdout.splitlines()) >= 30


def test_suggest_in_a_box_with_fixed_settings(tmp_path, drawn):
    box = ["--range", 280, 420, "--allowed", "P=1,2,30", "--plot", tmp_path / "next.png"]
    T, P = np.transpose(run_json("suggest", *REACTOR[1:8], *box, "-n", 4)["x"])
    assert (
        set(P) <= {1, 2, 30}
        and T.min() >= 280
        and T.max() <= 420
        and len(set(zip(T, P, strict=True))) == 4
    )
    assert drawn[0].axes[0].get_ylabel() == "P"
    assert "each input" in run("suggest", *REACTOR[1:8], "--range", 0, 1, status=1).stderr


@pytest.mark.parametrize("more", ["--at 1,000", "--at 2,5", "--inverse 0,5", "--at 1 2,000,000"])
def test_a_comma_that_may_be_part_of_a_number_is_refused(tmp_path, more):
    path = save_fit(tmp_path, *LINE)
    assert "one number or several" in run("predict", path, *more.split(), status=1).stderr


def test_an_input_can_be_given_by_its_aliases(tmp_path):
    rows = [f"{m},{v},{3 * m / v}" for m in (1, 2, 3) for v in (2, 5)]
    (tmp_path / "t.csv").write_text("\n".join(["mass (kg),flow rate (L/min),y", *rows]))
    for flow in ("flow_rate", "flow rate", "[flow rate (L/min)]", "x2"):
        path = save_fit(
            tmp_path, "fit", tmp_path / "t.csv", "--y", "y", "--formula", f"k*mass/{flow}"
        )
        result = run_json("predict", path, "--at", "Mass=4", "flow_rate=2,6")
        assert result["y"] == pytest.approx([6, 2])
    misspelled = run_json(
        "fit", tmp_path / "t.csv", "--y", "y", "--formula", "k*mass/flow", "--effort", 0.01
    )
    assert "write [flow rate (L/min)]" in misspelled["notes"][1]


def test_a_shallow_dose_response_has_no_pole_at_zero():
    record = run_json(
        "fit", EXAMPLES / "dose.csv", "--law", "4pl", "--fix", "hill=0.4", "--effort", 0.01
    )
    assert not any("pole" in note for note in record["notes"])


def test_a_plain_name_derives_one_value_for_each_group():
    record = run_json(*ENZYME, "--shared", "Km", "--derive", "e=Vmax/Km", "r=e[treated]/e[control]")
    control, treated, Km = (constant["value"] for constant in record["constants"])
    wanted = {"e[control]": control / Km, "e[treated]": treated / Km, "r": treated / control}
    assert {one["name"]: one["value"] for one in record["derived"]} == pytest.approx(wanted)


def test_a_ranking_is_shown_even_if_its_winner_lacks_what_is_derived():
    done = run(*LINE, "--law", "linear", "--derive", "q=2*slope", status=1)
    assert "linear: slope*" in done.stdout and "slope is not a constant" in done.stderr
