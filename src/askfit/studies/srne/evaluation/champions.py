"""What is kept of a trial of evolution, and how that is scored."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from askfit.nets.equations.equation_net import EquationNet
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.srne.equations import UNSEEN
from askfit.studies.srne.evaluation.greedy import evaluate_greedy


def evaluate_trial(
    kept: EquationNet, roster: pd.DataFrame, test_sets: Mapping[str, Corpus], x_limit: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each champion's cases, and the last population with its Pareto front's scores on `unseen`.

    `roster` says what the members of `kept` are. It has the columns that `evolve` gives it.
    """
    champions = roster[roster["role"] == "champion"]
    cases = [
        evaluate_greedy(kept.subset(place), test_sets, x_limit).assign(generation=generation)
        for place, generation in zip(champions["place"], champions["generation"], strict=True)
    ]
    benchmark = test_sets["benchmark"]
    unseen = {"unseen": benchmark[np.isin(benchmark.form, UNSEEN)]}
    population = roster[roster["role"] != "champion"].assign(
        test_ce=np.nan, ted=np.nan, nmse=np.nan
    )
    for row, place in population.loc[population["role"] == "front", "place"].items():
        scores = evaluate_greedy(kept.subset(place), unseen, x_limit)
        population.at[row, "test_ce"] = scores["ce"].mean()
        population.at[row, "ted"] = scores["ted"].mean()
        population.at[row, "nmse"] = scores["nmse"].median()
    return pd.concat(cases, ignore_index=True), population.drop(columns="place")
