"""Testing networks with greedy decoding.

What is kept of a trial of evolution, and how that is scored.

What a network writes, from untrained to evolved: the paper's Figure 7.
"""

import time
from collections.abc import Mapping

import numpy as np
import pandas as pd

from askfit.nets.equations.decoding import Mask, write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.nets.settings import Network, Training
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import Supervised
from askfit.studies.srne.corpus import UNSEEN, read_prefix
from askfit.studies.srne.pretraining import new_network, pretrain
from askfit.studies.srne.scoring import score_equations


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


TRACED_PER_SET = 2
EARLY_SHARE = 0.1  # of pretraining: the paper's 5 epochs of 50


def early_stages(
    training: Corpus, validation: Corpus, shape: Network, settings: Training, run: Run
) -> dict[str, EquationNet]:
    """A network before and early in its pretraining, each under its label in Figure 7."""
    brief = settings.model_copy(update={"epochs": EARLY_SHARE * settings.epochs})
    early, _ = pretrain(training, validation, shape, brief, run._replace(require_learning=False))
    return {"Untrained": new_network(shape, run), f"{brief.epochs:g} epochs": early}


def tabulate_stages(
    networks: Mapping[str, EquationNet], test_sets: Mapping[str, Corpus], x_limit: float
) -> pd.DataFrame:
    """What each network writes for a few cases: the last of 4 to 7 tokens to turn up in a set."""
    tables = []
    for name, cases in test_sets.items():
        targets = pd.Series(cases.target).drop_duplicates()
        middling = targets[targets.str.count(" ").between(3, 6)]
        cases = cases[(middling if len(middling) else targets).index[-TRACED_PER_SET:].to_numpy()]
        for stage, network in networks.items():
            written = write_texts(network, as_points(cases.x, cases.y))
            scores = score_equations(cases, [read_prefix(text) for text in written], x_limit)
            tables.append(
                scores[["valid", "exact"]].assign(
                    test_set=name, stage=stage, target=cases.target, written=written
                )
            )
    return pd.concat(tables, ignore_index=True)
