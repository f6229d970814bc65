"""Testing one network with greedy decoding."""

import time
from collections.abc import Mapping

import pandas as pd

from askfit.data.corpus import Corpus
from askfit.nets.equation_net import EquationNet
from askfit.regress.decoding import write_texts
from askfit.regress.supervised import Supervised
from askfit.srne.equations import read_prefix
from askfit.srne.scoring import score_equations


def evaluate_network(
    network: EquationNet, test_sets: Mapping[str, Corpus], x_limit: float
) -> pd.DataFrame:
    tables = []
    for name, cases in test_sets.items():
        objective = Supervised(network, cases)
        ce = objective.case_losses()
        started = time.perf_counter()
        found = [read_prefix(text) for text in write_texts(network, objective.points)]
        seconds = (time.perf_counter() - started) / len(cases)
        scores = score_equations(cases, found, x_limit)
        tables.append(scores.assign(test_set=name, ce=ce, seconds=seconds))
    return pd.concat(tables, ignore_index=True).assign(regressor="srne", protocol="greedy")
