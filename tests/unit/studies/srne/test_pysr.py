"""These tests cover the JSON files that are exchanged with PySR. They do not run PySR."""

import json

from askfit.studies.srne.scoring import export_cases, score_formulas
from support.networks import equations

CASES = equations("benchmark", 1)


def test_pysr_gets_every_case_once_and_only_its_points(tmp_path):
    paths = [tmp_path / "0", tmp_path / "1"]
    export_cases(CASES, paths, seed=0)
    rows = [row for path in paths for row in json.loads(path.read_text())]
    assert [row["y"] for row in rows] == CASES.y.tolist()
    assert {key for row in rows for key in row} == {"case", "seed", "x", "y"}


def test_its_formulas_are_read_as_julia_meant_them(tmp_path):
    formulas = [
        "(((x1 ** 3.0) + (x1 * x1)) + (x1 * (-1.0 ** 2.0)))",
        "(x1 * -1.5e-7)",
        "Inf",
        "x1",
        "x1",
    ]
    rows = [{"case": case, "formula": f, "seconds": 1} for case, f in enumerate(formulas)]
    (tmp_path / "f").write_text(json.dumps(rows))
    table = score_formulas(CASES, [tmp_path / "f"], 3)
    assert table["exact"][0]
    assert table["predicted"][1] == "x1*-1.5e-07"
    assert table["valid"].tolist() == [True, True, False, True, True]
