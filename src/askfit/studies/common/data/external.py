"""A test file as a corpus."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.jsonl import read_test_file


def external_rows(path: Path, own_x: bool = False) -> Corpus:
    """Every row, with y recomputed. Without `own_x` it has no points until a design measures it."""
    rows = read_test_file(path, own_x)
    x, x_score = _padded([row.x for row in rows]), _padded([row.x_score for row in rows])
    skeletons, formulas = [row.skeleton for row in rows], [row.formula for row in rows]
    cases = Corpus.of(skeletons, formulas, x=x, x_score=x_score)
    # A padded point has no y, even where the function is a constant.
    return replace(cases, y=np.where(np.isnan(x[..., 0]), np.nan, cases.y))


def _padded(rows: list[list[float]]) -> np.ndarray:
    x = np.full((len(rows), max(map(len, rows)), 1), np.nan)
    for padded, row in zip(x, rows, strict=True):
        padded[: len(row), 0] = row
    return x
