"""This module records what one network writes as it is trained, for the paper's Figure 7."""

from collections.abc import Mapping

import pandas as pd

from askfit.nets.equations.decoding import write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.nets.settings import Network, Training
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.srne import paper
from askfit.studies.srne.corpus import read_prefix
from askfit.studies.srne.pretraining import new_network, pretrain
from askfit.studies.srne.scoring import score_equations

# These settings belong to Figure 7.
EARLY_FRACTION = 0.1  # The early stage has had this much pretraining: the paper's 5 epochs of 50.
MIN_EXAMPLE_TOKENS, MAX_EXAMPLE_TOKENS = 4, 7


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
