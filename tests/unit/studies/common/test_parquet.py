"""These tests cover storing datasets and tables as Parquet files."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from askfit import __version__, files
from askfit.errors import AskfitError
from askfit.studies.common.data.corpus import (
    Corpus,
    read_dataset,
    read_table,
    write_dataset,
    write_table,
)

X = np.linspace(0, 1, 6).reshape(2, 3, 1)
CHUNKS = [
    Corpus.of(["a", "b"], ["C/x1", "x1"], X, np.array([[2.0], [np.nan]])),
    Corpus.of(["c", "d"], ["C*x1+C"] * 2, X, np.ones((2, 2)), x_score=X[:, :2]),
]


@pytest.fixture
def path(tmp_path):
    write_dataset(tmp_path / "d.parquet", CHUNKS, {"points": 3})
    return tmp_path / "d.parquet"


def test_a_dataset_survives_a_round_trip(path):
    np.testing.assert_equal(asdict(read_dataset(path)), asdict(Corpus.concatenate(CHUNKS)))
    assert read_dataset(path).y[0].tolist() == [np.inf, 10, 5]


def test_it_records_its_format_settings_and_writer(path):
    assert json.loads(pq.read_schema(path).metadata[b"askfit"]) == {
        "format": "dataset",
        "format_version": 1,
        "askfit_version": __version__,
        "settings": {"points": 3},
    }


def test_an_unknown_version_is_refused_by_name(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setitem(files.FORMAT_VERSIONS, "dataset", 7)
        write_dataset(path, CHUNKS, {})
    with pytest.raises(AskfitError, match="dataset format version 7"):
        read_dataset(path)


def test_a_truncated_file_is_refused(path):
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(AskfitError, match=r"Cannot read .*d\.parquet"):
        read_dataset(path)


def test_a_table_is_not_mistaken_for_a_dataset(path):
    table = pd.DataFrame({"solved": [True, False]})
    write_table(path, table, {})
    pd.testing.assert_frame_equal(read_table(path), table)
    with pytest.raises(AskfitError, match="not an askfit dataset"):
        read_dataset(path)
