"""Testing networks with greedy decoding."""

import time
from collections.abc import Mapping

import pandas as pd

from askfit.nets.decoding.stepwise import Mask, write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.pointnet import as_points
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.supervised import Supervised
from askfit.studies.srne.equations import read_prefix
from askfit.studies.srne.evaluation.scoring import score_equations


def evaluate_greedy(
    network: EquationNet,
    test_sets: Mapping[str, Corpus],
    x_limit: float,
    allowed: Mask | None = None,
) -> pd.DataFrame:
    """One row for each test set and case. `allowed` limits the tokens that may be written."""
    tables = []
    for name, cases in test_sets.items():
        ce = Supervised(network, cases).case_losses()
        started = time.perf_counter()
        texts = write_texts(network, as_points(cases.x, cases.y), allowed=allowed)
        found = [read_prefix(text) for text in texts]
        seconds = (time.perf_counter() - started) / len(cases)
        scores = score_equations(cases, found, x_limit)
        tables.append(scores.assign(test_set=name, ce=ce, seconds=seconds))
    return pd.concat(tables, ignore_index=True).assign(regressor="srne", protocol="greedy")
