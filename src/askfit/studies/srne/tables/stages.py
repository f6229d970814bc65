"""What a network writes, from untrained to evolved: the paper's Figure 7."""

from collections.abc import Mapping

import pandas as pd

from askfit.nets.decoding.stepwise import write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.pointnet import as_points
from askfit.nets.settings import Network, Training
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.srne.equations import read_prefix
from askfit.studies.srne.evaluation.scoring import score_equations
from askfit.studies.srne.pretraining import new_network, pretrain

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
