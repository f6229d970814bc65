"""The rows that the engine is tested on, and the share of them that its peers get too."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from askfit.data.corpus import Corpus
from askfit.data.experiment import spread
from askfit.data.jsonl import read_test_file
from askfit.quosr.corpus import held_out_rows
from askfit.seeds import random_stream
from askfit.settings.quosr import QuosrCorpus


def file_rows(path: Path) -> Corpus:
    """Every row of a test file at its own x, with y recomputed."""
    rows = read_test_file(path, own_x=True)
    x, x_score = _padded([row.x for row in rows]), _padded([row.x_score for row in rows])
    skeletons, formulas = [row.skeleton for row in rows], [row.formula for row in rows]
    cases = Corpus.of(skeletons, formulas, x=x, x_score=x_score)
    # A padded point has no y, even where the function is a constant.
    return replace(cases, y=np.where(np.isnan(x[..., 0]), np.nan, cases.y))


def generated_rows(settings: QuosrCorpus, seed: int, count: int) -> Corpus:
    return held_out_rows(settings, seed, "engine_test", count)


def contest(rows: Corpus, every: int, noise: float, x_limit: float, seed: int) -> Corpus:
    """Rows 0, `every` and so on, with noisy y. Every level scales the same draws."""
    draws = random_stream(seed, "noise").standard_normal(rows.y.shape)[::every]
    cases = rows[::every]
    return replace(cases, y=cases.y + noise_sd(cases, noise, x_limit)[:, None] * draws)


def noise_sd(cases: Corpus, noise: float, x_limit: float) -> np.ndarray:
    return noise * spread(cases.functions, x_limit)


def _padded(rows: list[list[float]]) -> np.ndarray:
    x = np.full((len(rows), max(map(len, rows)), 1), np.nan)
    for padded, row in zip(x, rows, strict=True):
        padded[: len(row), 0] = row
    return x
