"""Test how the in-distribution cases are read, given noise and exported."""

import json

import numpy as np
import pytest

from askfit.errors import AskfitError
from askfit.pipeline.startup import engine_files
from askfit.studies.benchmark.univariate import generated_rows, noise_sd, noisy_subsample
from askfit.studies.common.data.exchange import export_points, external_rows
from support.configs import load_config

LINE = {"EQ": "2*x1", "Skeleton": "C*x1", "X": [[1], [2], [3]], "Y": [0, 0, 0], "XT": [[4], [5]]}
CONSTANT = {"EQ": "7", "Skeleton": "C", "X": [[1], [2]], "XT": [[4], [5], [6]]}


def write_rows(path, *rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_a_row_keeps_its_own_x_and_gets_its_y_from_the_formula(tmp_path):
    rows = external_rows(write_rows(tmp_path / "t", LINE, CONSTANT), own_x=True)
    np.testing.assert_array_equal(rows.y, [[2, 4, 6], [7, 7, np.nan]])
    np.testing.assert_array_equal(rows.x_score[..., 0], [[4, 5, np.nan], [4, 5, 6]])


def test_a_baseline_gets_neither_padding_nor_the_formula(tmp_path):
    rows = external_rows(write_rows(tmp_path / "t", LINE, CONSTANT), own_x=True)
    export_points(tmp_path / "points", rows, range(2), 0, np.array([0.1, 0.2]))
    _, case = json.loads((tmp_path / "points").read_text())
    del case["seed"]
    assert case == {"case": 1, "x": [[1], [2]], "y": [7, 7], "noise_sd": 0.2}


def test_every_noise_level_scales_the_same_draws(paper):
    rows = generated_rows(paper.quosr.corpus, seed=0, count=12)
    clean, low, high = (noisy_subsample(rows, 2, noise, 3.0, seed=0) for noise in [0, 0.01, 0.05])
    np.testing.assert_array_equal(clean.y, rows.y[::2])
    np.testing.assert_allclose(high.y - clean.y, 5 * (low.y - clean.y), atol=1e-9)
    sd = noise_sd(clean, 0.05, 3.0)
    assert np.std((high.y - clean.y)[sd > 1e-9] / sd[sd > 1e-9, None]) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("rows", "no_x", "line 1: the key X is missing"),
        ("rows", "undefined", "line 1: EQ has no finite value at any X"),
        ("formulas", "absent", "No such file"),
        ("formulas", "empty", "Is a directory"),
        ("nist", "no_x", "Not a directory"),
        ("measured", "empty", "holds no files"),
    ],
)
def test_a_bad_path_is_refused_under_its_key(tmp_path, key, name, message):
    write_rows(tmp_path / "no_x", {k: v for k, v in LINE.items() if k != "X"})
    write_rows(tmp_path / "undefined", LINE | {"EQ": "x1**0.5", "X": [[-1], [-2]]})
    (tmp_path / "empty").mkdir()
    with pytest.raises(AskfitError, match=f"engine.test.{key}: .*{message}"):
        engine_files(load_config("paper", {f"engine.test.{key}": str(tmp_path / name)}))
