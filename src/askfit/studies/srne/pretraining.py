"""This module pretrains the networks that evolution starts from.

Pretraining is ordinary supervised learning. A PointNet encodes a case's points, and a transformer
decoder learns to write the equation's prefix tokens, with teacher forcing and a cross-entropy loss.
"""

import pandas as pd

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import Network, Training
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import Supervised, train_and_check
from askfit.studies.srne.corpus import VOCABULARY


def new_network(shape: Network, run: Run) -> EquationNet:
    """Return an untrained network that writes SRNE's tokens, in evaluation mode."""
    return run.new(EquationNet, shape, VOCABULARY).eval()


def pretrain(
    training: Corpus, validation: Corpus, shape: Network, settings: Training, run: Run
) -> tuple[EquationNet, pd.DataFrame]:
    """Train a new network on cross-entropy, and return it with its loss curve."""
    network = new_network(shape, run)
    objective, validator = Supervised(network, training), Supervised(network, validation)
    return network, train_and_check(objective, validator, settings, run)
