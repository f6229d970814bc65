"""A researcher's own designs, regressors, equations and sweeps, and the curves of a running job."""

import struct
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.ensemble import RandomForestRegressor
from tensorboardX.proto.event_pb2 import Event

from askfit.errors import AskfitError
from askfit.expr.parser import parse
from askfit.pipeline import startup
from askfit.pipeline.curves import CurveWriter, live_folder
from askfit.pipeline.method_runs import OwnDesign, score_regressor
from askfit.pipeline.methods import load, source_files
from askfit.pipeline.predictions import read_equations
from askfit.pipeline.sweep import plan_sweep
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import run_experiment
from askfit.studies.srne.own_equations import sample_equations, summarise_equations
from askfit.studies.srne.scoring import score_equations
from support.configs import load_config
from support.networks import SMALL

X = np.tile(np.linspace(-3, 3, 10)[:, None], (3, 1, 1))
FORMS = ["2*x1+1", "x1**2", "7"]
CASES = Corpus.of(["C*x1+C", "C*x1**2+C", "C"], FORMS, X, x_score=1.7 * X)


def measured(function, points=8):
    design = OwnDesign(function, "mine.py:f", step=3)
    x, y = run_experiment(design, CASES.functions, points, 3.0, seed=0)
    (chunk,) = design.without_failed_cases([Corpus(**vars(CASES[:]) | {"x": x, "y": y})])
    return chunk


def test_a_design_sees_its_own_measurements_and_nothing_else():
    calls = []

    def design(x, y, bounds, n, rng):
        calls.append((x, y, n))
        assert x.base is None and y.base is None and bounds.tolist() == [[-3, 3]]
        return rng.uniform(-3, 3, (n, 1))

    chunk = measured(design)
    assert [(len(y), n) for _, y, n in calls] == [(0, 3)] * 3 + [(3, 3)] * 3 + [(6, 2)] * 3
    for index, (x, y, _) in enumerate(calls):
        np.testing.assert_array_equal(x, chunk.x[index % 3, : len(y)])
        np.testing.assert_array_equal(y, chunk.y[index % 3, : len(y)])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: [0, 1, 3.5], "the point 3.5 is outside [-3, 3]"),
        (lambda: [0, 1, np.nan], "the point nan is outside"),
        (lambda: [0, 1], "returned shape (2,), and not (3, 1)"),
        (lambda: None, "returned shape ()"),
        (lambda: 1 / 0, "in <lambda>"),
        (sys.exit, "SystemExit"),
    ],
)
def test_a_fault_in_a_design_fails_only_its_case(answer, message, caplog):
    # The constant function is finite even at an x of NaN, so it is the hard one to fail.
    chunk = measured(lambda x, y, *_: answer() if set(y) == {7} else [-1, 0, 1], points=9)
    assert np.isfinite(chunk.y).sum(axis=1).tolist() == [9, 9, 0] and np.isfinite(chunk.x).all()
    assert message in caplog.text and "failed on 1 of 3 cases" in caplog.text
    assert 'method_runs.py", line' not in caplog.text


def test_a_method_that_fails_on_every_case_stops_its_job():
    with pytest.raises(AskfitError, match="failed on every case, first with TypeError"):
        measured(lambda: 0)
    with pytest.raises(AskfitError, match="failed on every case, first with AttributeError"):
        score_regressor(object, "mine.py:f", CASES, 0, None)


class Line:
    def fit(self, x, y):
        if np.ptp(y) == 0:
            raise ValueError("y is flat")
        self.slope, self.intercept = np.polyfit(x[:, 0], y, 1).round(9)

    def predict(self, x):
        return self.slope * x + self.intercept

    def sympy(self):
        return self.slope * sympy.Symbol("time") + self.intercept


def test_a_regressor_is_scored_as_the_studies_score_its_formulas():
    quosr = score_regressor(Line, "Line", CASES, 0, None)
    assert quosr["solved"].tolist() == quosr["skeleton_match"].tolist() == [True, False, False]
    assert quosr["fault"].tolist() == ["", "", "ValueError: y is flat"]
    srne = score_regressor(Line(), "Line", CASES, 0, 3.0)
    formulas = [parse("2*x1+1"), parse(f"{np.mean(X**2):.9f}"), None]
    expected = score_equations(CASES, formulas, 3.0).drop(columns=["target", "predicted"])
    pd.testing.assert_frame_equal(srne[expected.columns], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("inner", "matches"),
    [("2.1*x+1", True), ("Abs(2.1*x+1)", True), ("(2.1*x+1)**2+1e-5", True), ("x**2+1", False)],
)
def test_a_logarithm_matches_the_corpuss_protected_one(inner, matches):
    class Logarithm(Line):
        def sympy(self):
            return sympy.sympify(f"0.4*log({inner})+3")

    cases = Corpus.of(["C*softlog(C*x1+C)+C"], ["0.4*softlog(2.1*x1+1)+3"], X[:1], x_score=X[:1])
    assert score_regressor(Logarithm, "f", cases, 0, None)["skeleton_match"].item() == matches


def test_a_random_regressor_repeats_and_gets_no_symbolic_score():
    forest = RandomForestRegressor(2)
    first, again, other = (score_regressor(forest, "f", CASES, seed, 3.0) for seed in (0, 0, 1))
    assert first.equals(again) and not first.equals(other) and "ted" not in first


def test_a_methods_files_are_its_own_and_those_that_it_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", sys.dont_write_bytecode)
    (tmp_path / "no_init").mkdir()
    (tmp_path / "json.py").write_text("import numpy\nfrom no_init.helper import f")
    (tmp_path / "no_init/helper.py").write_text("from .five import FIVE\ndef f(): return FIVE")
    (tmp_path / "no_init/five.py").write_text("FIVE = 5")
    (tmp_path / "unused.py").write_text("")
    reference = f"{tmp_path}/json.py:f"
    assert [Path(file).stem for file in source_files(reference)] == ["json", "five", "helper"]
    assert load(reference)() == 5 and hasattr(sys.modules["json"], "dumps")
    # Loading has put the folder on the path, where it stands for a package under development.
    assert [Path(file).stem for file in source_files("no_init.helper:f")] == ["five", "helper"]
    assert source_files("sklearn.svm:SVR") == []


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"designs": {"a": "mine.py"}}, "as in mine.py:steepest"),
        ({"designs": {"a": "none.py:f"}}, "methods.designs.a: Cannot read none.py"),
        ({"designs": {"a": "mine.py:g"}}, "mine.py does not define g"),
        ({"designs": {"a": "bad.py:f"}}, "bad.py, line 2"),
        ({"regressors": {"a": "no_such_package.x:F"}}, "nor an installed module"),
        ({"designs": {"grid": "mine.py:f"}}, "kept for askfit's own arms"),
        ({"designs": {"a": "mine.py:f"}, "regressors": {"a": "mine.py:f"}}, "two of your methods"),
        ({"regressors": {"a": "mine:f"}}, "with its ending: mine.py"),
        ({"regressors": {"nesymres_fitted": "mine.py:f"}}, "kept for askfit's own arms"),
        ({"design": {}}, "Did you mean designs?"),
    ],
)
def test_a_faulty_method_is_refused_at_the_start(methods, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("def f(): pass\nraise SystemExit('Start-up must not run this.')")
    Path("bad.py").write_text("import numpy\ndef f(:")
    with pytest.raises(AskfitError, match=message):
        config = load_config("tiny", {"methods": methods})
        startup.check_arm_names(config)
        startup.check_named_files(config)


@pytest.mark.parametrize(
    "text",
    [
        "x^2 + 1\nsin(x)",
        '\ufeffEquation;\r\n"y = X**2 + 1";\r\n;\r\nSIN(x);\r\n',
        "# Mine\n\nf(x) = x^2+1  # the first\nsin(x)\nsin(x1)\n",
    ],
)
def test_equations_are_read_as_they_are_typed(text, tmp_path):
    (path := tmp_path / "equations.txt").write_text(text, encoding="utf-8")
    assert read_equations(path) == [parse("x1**2+1"), parse("sin(x1)")]


@pytest.mark.parametrize("text", ["", "x\n1,5*x", "x\nname,x^2", "x\na*x"])
def test_a_faulty_file_of_equations_is_refused(text, tmp_path):
    (path := tmp_path / "equations.txt").write_text(text)
    with pytest.raises(AskfitError, match="line 2" if text else "from 1 to"):
        read_equations(path)


def test_equations_are_sampled_where_they_are_defined_and_marked_if_they_were_learned():
    trees = [parse("log(x1)"), parse("x1*x1")]
    cases = sample_equations(trees, SMALL.corpus, 2, seed=0)
    assert len(cases) == 4 and np.isfinite(cases.y).all() and (cases.x[:2] > 0).all()
    scores = score_equations(cases, [trees[1]] * 4, 3.0).assign(arm="a", seed=0)
    exact = summarise_equations(scores, cases, [CASES], 3.0).query("metric == 'exact'")
    assert exact["value"].tolist() == [0.5, 0, 1]
    assert exact["in_training"].tolist()[1:] == [False, True]
    with pytest.raises(AskfitError, match="undefined nearly everywhere"):
        sample_equations([parse("log(x1-9)")], SMALL.corpus, 1, seed=0)


def test_a_sweep_has_one_run_for_each_distinct_value():
    sweep = {"srne": {"evolve": {"mutation_size": ["3e-3", 0.003, 0.03]}}, "seed": [1]}
    runs = plan_sweep(load_config("tiny", {"sweep": sweep}))
    assert [run.config.srne.evolve.mutation_size for run in runs] == [0.003, 0.03, 0.01]
    assert [(run.config.seed, run.studies) for run in runs[1:]] == [
        (0, ["srne"]),
        (1, ["quosr", "srne"]),
    ]
    assert runs[0].config.run == "srne.evolve.mutation_size-0.003" and not runs[0].config.sweep


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"srne.evolve.mutation_sise": [1]}, "Did you mean mutation_size?"),
        ({"srne.trials": [2, 0]}, "srne.trials cannot be 0"),
        ({"srne.trials": 2}, "should be a list"),
        ({"srne.trials.x": [2]}, "trials is a value"),
        ({"srne.repaired.seeds": [1]}, "none of the papers' own arms"),
        ({"quosr.variants.query_slope.slope_clip": [1]}, "none of the papers' own arms"),
        ({"figures.dpi": [50]}, "should start with"),
    ],
)
def test_a_faulty_sweep_is_refused(sweep, message):
    with pytest.raises(AskfitError, match=message):
        plan_sweep(load_config("tiny", {"sweep": sweep}))


def scalars_in(folder):
    (path,) = folder.glob("events.out.tfevents.*")
    data, scalars = path.read_bytes(), []
    while data:  # A record has its length, a checksum, the event and another checksum.
        (length,) = struct.unpack("Q", data[:8])
        event, data = Event.FromString(data[12 : 12 + length]), data[16 + length :]
        scalars += [(event.step, value.tag, value.simple_value) for value in event.summary.value]
    return scalars


def test_a_curve_can_be_read_while_it_grows_and_has_each_row_once_after_a_resume(tmp_path):
    folder = live_folder(tmp_path / "tables/curves/net/seed0.csv")
    assert folder == tmp_path / "curves/net/seed0"
    columns = ["step", "loss", "validation_loss"]
    killed = CurveWriter(folder)
    killed(columns, [[1, 4.0, np.nan], [2, 9.0, np.nan]])
    assert scalars_in(folder) == [(1, "loss", 4), (2, "loss", 9)]
    assert pd.read_csv(folder / "curve.csv")["loss"].tolist() == [4, 9]
    killed.close()

    resumed, rows = CurveWriter(folder), [[1, 4.0, np.nan]]
    for row in [[2, 3.0, np.nan], [3, 2.0, 2.5]]:
        rows.append(row)
        resumed(columns, rows)
    resumed.close()
    assert [value for *_, value in scalars_in(folder)] == [4, 3, 2, 2.5]
    assert pd.read_csv(folder / "curve.csv")["loss"].tolist() == [4, 3, 2]
