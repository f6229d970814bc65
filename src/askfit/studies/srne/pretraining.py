"""Pretraining one of the networks that evolution starts from."""

import pandas as pd

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import Network, Training
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import Supervised, train_and_check
from askfit.studies.srne.corpus import VOCABULARY


def new_network(shape: Network, run: Run) -> EquationNet:
    """An untrained network that writes SRNE's tokens."""
    return run.new(EquationNet, shape, VOCABULARY).eval()


def pretrain(
    training: Corpus, validation: Corpus, shape: Network, settings: Training, run: Run
) -> tuple[EquationNet, pd.DataFrame]:
    """A network trained from scratch on cross-entropy, and its loss curve."""
    network = new_network(shape, run)
    learn, check = Supervised(network, training), Supervised(network, validation)
    return network, train_and_check(learn, check, settings, run)
