"""Test the scoring of benchmark formulas, NIST's problems and measured tables."""

import json

import numpy as np
import pytest

from askfit.errors import AskfitError
from askfit.search.univariate.proposer import load_proposer
from askfit.studies.benchmark.public_data import evaluate_public_data

X = np.arange(1.0, 11)


def write(path, y):
    np.savetxt(path, np.column_stack([X, y]), delimiter=",", header="x,y", comments="")


def test_exact_needs_the_function_beyond_its_range(tmp_path):
    spec = '"{""all"": {""E"": [1, 3, 0.1]}}"'
    rows = ["name,expression,train_spec", f'ratio,"div(1,pow(x1,2)+1)",{spec}']
    (tmp_path / "known.csv").write_text("\n".join([*rows, f"kink,x1+abs(x1-3.5)*x1,{spec}"]))
    table = evaluate_public_data("formulas", tmp_path / "known.csv", load_proposer(), 0)
    assert table["exact"].tolist() == [True, False]


@pytest.mark.parametrize(("factor", "matches"), [(1, True), (1.01, False)])
def test_certified_values_are_checked(tmp_path, factor, matches):
    write(tmp_path / "Line.csv", y := 2 * X + 5 + 0.1 * np.cos(X * X))
    line, covariance = np.polyfit(X, y, 1, cov=True)
    problem = {"model": "b1*x+b2", "parameters": ["b1", "b2"], "start2": [1, 1]}
    problem["certified_rss"] = factor * np.sum((np.polyval(line, X) - y) ** 2)
    problem["certified_sd"] = list(factor * np.diag(covariance) ** 0.5)
    (tmp_path / "certified.json").write_text(json.dumps({"Line": problem}))
    table = evaluate_public_data("nist", tmp_path, load_proposer(), 0)
    assert table.loc[0, ["rss_matches", "stderr_matches"]].tolist() == [matches] * 2
    assert table["rss_ratio"].dropna().tolist() == pytest.approx([1 / factor] * 3, rel=2e-3)


def test_lines_plateaus_and_power_laws_are_recognised(tmp_path):
    for name, y in {"a": 2 * X + 1, "b": 3 * X**1.25, "c": X / (X + 2)}.items():
        write(tmp_path / f"{name}.csv", y)
    table = evaluate_public_data("measured", tmp_path, load_proposer(), 0)
    assert table["is_line"].tolist() == [True, False, False]
    assert table["saturates"].tolist() == [False, False, True]
    np.testing.assert_allclose(table["power"], [np.nan, 1.25, np.nan])


def test_a_folder_in_the_wrong_format_is_refused_under_its_key(tmp_path):
    with pytest.raises(AskfitError, match=r"engine\.test\.nist"):
        evaluate_public_data("nist", tmp_path, load_proposer(), 0)
