"""Making SymbolicGPT, and training either of the networks that write skeletons."""

import pandas as pd

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import Training
from askfit.nets.tokens import CHARACTERS, SYMBOLS, notation_of
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import Supervised, train_and_check
from askfit.studies.quosr.settings import SymbolicGpt


def new_symbolicgpt(settings: SymbolicGpt, run: Run) -> EquationNet:
    """An untrained SymbolicGPT."""
    notation = SYMBOLS if settings.tokens == "symbols" else CHARACTERS
    return run.new(EquationNet, settings, notation.vocabulary)


def skeleton_objective(network: EquationNet, corpus: Corpus) -> Supervised:
    """The cross-entropy of the corpus's skeletons, as this network spells them."""
    write = notation_of(network.vocabulary).write
    return Supervised(network, corpus, [write(skeleton) for skeleton in corpus.target])


def train_regressor(
    network: EquationNet,
    training: Corpus,
    validation: Corpus,
    settings: Training,
    run: Run,
    fine_tuning: bool = False,
) -> pd.DataFrame:
    """Train the network in place, and return its loss curve."""
    learn, check = (skeleton_objective(network, rows) for rows in (training, validation))
    return train_and_check(learn, check, settings, run, must_use_points=not fine_tuning)
