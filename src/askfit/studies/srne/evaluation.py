"""This module evaluates SRNE's networks on the test sets, by greedy decoding.

The decoder is given only a case's points. The true equation is used for the teacher-forced
cross-entropy (CE), and afterwards for scoring, but never while an equation is being written.

The module evaluates a single network, and the networks that a trial of evolution has kept.
"""

import time
from collections.abc import Mapping

import numpy as np
import pandas as pd

from askfit.nets.equations.decoding import Mask, write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import Supervised
from askfit.studies.srne.corpus import UNSEEN, read_prefix
from askfit.studies.srne.scoring import score_equations


def evaluate_greedy(
    network: EquationNet,
    test_sets: Mapping[str, Corpus],
    x_limit: float,
    allowed: Mask | None = None,
) -> pd.DataFrame:
    """Decode one equation for each case and score it, with one row for each test set and case.

    Besides the columns of `score_equations`, `ce` is in nats a token, and `seconds` is the mean
    time to decode a case. `allowed` restricts the tokens that may be written at each step.
    """
    tables = []
    for name, cases in test_sets.items():
        ce = Supervised(network, cases).case_losses()
        started = time.perf_counter()
        texts = write_texts(network, as_points(cases.x, cases.y), allowed=allowed)
        predictions = [read_prefix(text) for text in texts]
        seconds = (time.perf_counter() - started) / len(cases)
        scores = score_equations(cases, predictions, x_limit)
        tables.append(scores.assign(test_set=name, ce=ce, seconds=seconds))
    return pd.concat(tables, ignore_index=True).assign(regressor="srne", protocol="greedy")


def evaluate_trial(
    kept: EquationNet, roster: pd.DataFrame, test_sets: Mapping[str, Corpus], x_limit: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Evaluate the networks of a trial, given the `kept` and `roster` of its `Trial`.

    The first table returned scores every case for the best individual of each kept generation. The
    second has a row for each network of the last population. There, the networks on the Pareto
    front also have their mean CE, mean tree edit distance and median NMSE on the unseen benchmarks.
    """
    is_best = roster["role"] == "champion"
    cases = [
        evaluate_greedy(kept.subset(member), test_sets, x_limit).assign(generation=generation)
        for member, generation in roster.loc[is_best, ["place", "generation"]].to_numpy().tolist()
    ]
    benchmark = test_sets["benchmark"]
    unseen = {"unseen": benchmark[np.isin(benchmark.form, UNSEEN)]}
    population = roster[~is_best].assign(test_ce=np.nan, ted=np.nan, nmse=np.nan)
    for row, member in population.loc[population["role"] == "front", "place"].items():
        scores = evaluate_greedy(kept.subset(member), unseen, x_limit)
        population.at[row, "test_ce"] = scores["ce"].mean()
        population.at[row, "ted"] = scores["ted"].mean()
        population.at[row, "nmse"] = scores["nmse"].median()
    return pd.concat(cases, ignore_index=True), population.drop(columns="place")
