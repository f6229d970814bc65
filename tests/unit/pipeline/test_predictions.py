"""Reading and scoring the formulas that a user's own method predicts."""

import numpy as np
import pytest

from askfit.errors import AskfitError
from askfit.expr.parser import parse
from askfit.expr.text import to_text
from askfit.pipeline.prediction_scores import score_predictions, tabulate_points
from askfit.pipeline.predictions import read_predictions
from askfit.studies.common.data.corpus import Corpus
from support.networks import equations

CLEAN = "case,formula\n0,2*x1+1e-3\n1,sin(x1)**2\n"


def read(tmp_path, text, cases=2):
    (tmp_path / "mine.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_predictions(tmp_path / "mine.csv", cases, soft_log=False)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffCase;Formula\r\n0;2*x1+1e-3\r\n1;sin(x1)**2\r\n;\r\n",
        "My method, v2\n\n# formula\tcase\nSIN(X)^2\t1\n\ny = 2*x + 1E-3\t0\n",
        ',case,formula,note\n0,0.0,"2*x0+0.001","a, b"\n1,1.0, sin(x_0)**2,\n',
        "case,formula\n0.000e+00,2*x\xa0+\xa01e\u22123\n1.000e+00,sin(x)^2\n",
        "case;formula\n0;2*x+1e-3\n1;pow(np.sin(x), 2)\n",
        CLEAN + CLEAN,
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    trees = [parse("2*x1+0.001"), parse("sin(x1)**2")]
    assert read(tmp_path, text) == read(tmp_path, CLEAN) == ([(tree, "") for tree in trees], [])


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ("1,sin(x", "line 3: in 'sin(x', it is not a formula"),
        ("1,", "line 3: in '', the formula is blank"),
        ("1,1,5*x", "line 3: there are more cells"),
        ("1,C*x", "line 3: in 'C*x', the formula needs numbers"),
        ("1,x2", "line 3: in 'x2', unknown name 'x2'"),
        ("1,x0*x1", "line 3: in 'x0*x1', the formula has more"),
        ("1,exit(x)", "line 3: in 'exit(x)', it calls exit"),
        ("1,x\n1,2*x", "line 3 and line 4: case 1 has more than one"),
        ("", "case 1 has no row"),
    ],
)
def test_a_bad_row_is_named_and_spoils_no_other(tmp_path, rows, fault):
    (first, bad, last), _ = read(tmp_path, f"case,formula\n0,x\n{rows}\n2,x\n", cases=3)
    assert first.tree == last.tree == parse("x1")
    assert bad.tree is None and bad.fault.startswith(fault)


def test_rows_that_match_no_case_are_reported(tmp_path):
    _, unmatched = read(tmp_path, CLEAN + "mean,x\n7,x\n")
    assert [message.partition(":")[0] for message in unmatched] == ["line 4", "line 5"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,formula\n1,x\n2,x\n", "count its cases from 1"),
        ("0,x\n1,x\n", "header that names"),
        ("case,formula,formula\n0,x,x\n", "two columns are named formula"),
        ("case,formula\n", "no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(AskfitError, match=message):
        read(tmp_path, text)


def test_the_truth_scores_perfectly_and_a_bad_row_fails(tmp_path, caplog):
    cases = equations("held_out", 5)
    rows = [f"{case},{to_text(parse(form))}" for case, form in enumerate(cases.form)]
    (path := tmp_path / "mine.csv").write_text("\n".join(["case,formula", "0,(", *rows[1:]]))
    assert score_predictions(path, cases, 3.0)["exact"].tolist() == [False, *[True] * 4]
    assert "line 2" in caplog.text and "1 of 5 cases" in caplog.text
    assert "another seed" not in caplog.text
    score_predictions(path, equations("evolution", 5), 3.0)
    assert "another seed" in caplog.text


def test_log_is_protected_on_quosrs_test_sets_and_ln_is_not(tmp_path):
    x, form = np.linspace(-2, 2, 6)[None, :, None].repeat(2, 0), ["C*softlog(x1)"] * 2
    cases = Corpus.of(form, form, x, np.full((2, 1), 1.5), x_score=2 * x)
    (path := tmp_path / "mine.csv").write_text("case,formula\n0,1.5*log(x)\n1,1.5*ln(x)")
    scores = score_predictions(path, cases, None)
    assert scores["solved"].tolist() == scores["skeleton_match"].tolist() == [True, False]
    assert list(tabulate_points(cases)) == ["case", "x", "y"]
