"""The rows that the engine is tested on, and the share of them that its peers get too."""

from dataclasses import replace

import numpy as np

from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.experiment import spread
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.settings import QuosrCorpus


def generated_rows(settings: QuosrCorpus, seed: int, count: int) -> Corpus:
    """Test functions of SymbolicGPT's kind, from draws that no training has."""
    return held_out_rows(settings, seed, "engine_test", count)


def contest(rows: Corpus, every: int, noise: float, x_limit: float, seed: int) -> Corpus:
    """Rows 0, `every` and so on, with noisy y. Every level scales the same draws."""
    draws = random_stream(seed, "noise").standard_normal(rows.y.shape)[::every]
    cases = rows[::every]
    return replace(cases, y=cases.y + noise_sd(cases, noise, x_limit)[:, None] * draws)


def noise_sd(cases: Corpus, noise: float, x_limit: float) -> np.ndarray:
    """(cases,) in y's units, for noise that is a share of each function's spread."""
    return noise * spread(cases.functions, x_limit)
