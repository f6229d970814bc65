"""This module evaluates SRNE's networks on the test sets, by greedy decoding.

The decoder is given only a case's points. The true equation is used for the teacher-forced
cross-entropy (CE), and afterwards for scoring, but never while an equation is being written.

The module evaluates a single network, and the networks that a trial of evolution has kept. It
also records what one network writes from untrained to evolved, for the paper's Figure 7.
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
from askfit.studies.srne import paper
from askfit.studies.srne.corpus import UNSEEN, read_prefix
from askfit.studies.srne.pretraining import new_network, pretrain
from askfit.studies.srne.scoring import score_equations

# These settings belong to Figure 7.
EARLY_FRACTION = 0.1  # The early stage has had this much pretraining: the paper's 5 epochs of 50.
MIN_EXAMPLE_TOKENS, MAX_EXAMPLE_TOKENS = 4, 7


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


def early_stages(
    training: Corpus, validation: Corpus, shape: Network, settings: Training, run: Run
) -> dict[str, EquationNet]:
    """Return an untrained network and a briefly pretrained one, by their labels in Figure 7."""
    brief = settings.model_copy(update={"epochs": EARLY_FRACTION * settings.epochs})
    early, _ = pretrain(training, validation, shape, brief, run._replace(require_learning=False))
    return {"Untrained": new_network(shape, run), f"{brief.epochs:g} epochs": early}


def tabulate_stages(
    networks: Mapping[str, EquationNet], test_sets: Mapping[str, Corpus], x_limit: float
) -> pd.DataFrame:
    """Return the tokens that each named network writes for one equation of each test set.

    The columns `valid_fraction` and `exact_fraction` score the network on the whole test set.
    """
    rows = []
    for name, cases in test_sets.items():
        example = _choose_example(pd.Series(cases.target))
        for stage, network in networks.items():
            written = write_texts(network, as_points(cases.x, cases.y))
            scores = score_equations(cases, [read_prefix(text) for text in written], x_limit)
            verdicts = scores[["valid", "exact"]]
            rows.append(
                {"test_set": name, "target": cases.target[example], "stage": stage}
                | {"written": written[example], **verdicts.iloc[example].to_dict()}
                | verdicts.mean().add_suffix("_fraction").to_dict()
            )
    return pd.DataFrame(rows)


def _choose_example(targets: pd.Series) -> int:
    """Return the first case of the paper's equation, or else of the commonest of medium length.

    If no equation has a medium length, any length will do. No prediction enters the choice.
    """
    tokens = targets.str.count(" ") + 1
    medium = targets[tokens.between(MIN_EXAMPLE_TOKENS, MAX_EXAMPLE_TOKENS)]
    commonest = (medium if len(medium) else targets).mode()[0]
    chosen = paper.EXAMPLE if paper.EXAMPLE in set(targets) else commonest
    return int((targets == chosen).argmax())
