"""This module creates SymbolicGPT, and trains either it or NeSymReS to predict skeletons.

Each network is pretrained once on uniform points, and then fine-tuned on each design's points.
"""

import pandas as pd

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import Training
from askfit.nets.tokens import CHARACTERS, SYMBOLS, notation_of
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import Supervised, train_and_check
from askfit.studies.quosr.settings import SymbolicGpt


def new_symbolicgpt(settings: SymbolicGpt, run: Run) -> EquationNet:
    """Return an untrained SymbolicGPT, whose tokens are characters or whole symbols."""
    notation = SYMBOLS if settings.tokens == "symbols" else CHARACTERS
    return run.new(EquationNet, settings, notation.vocabulary)


def skeleton_objective(network: EquationNet, corpus: Corpus) -> Supervised:
    """Return the cross-entropy objective for the corpus's skeletons, in the network's notation."""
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
    """Train the network in place, check that it has learned, and return its loss curve.

    With `fine_tuning`, the check does not require the network to use its points, since a design's
    points may be uninformative.
    """
    objective, held_out = (skeleton_objective(network, rows) for rows in (training, validation))
    return train_and_check(objective, held_out, settings, run, must_use_points=not fine_tuning)
