"""The gradient controls: a trial's compute, spent on gradient descent from its best founder."""

from collections.abc import Sequence

import pandas as pd
from torch import nn

from askfit.nets.checkpoint import ResumeFile
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import PointNet
from askfit.nets.settings import Training
from askfit.nets.training import train
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import Supervised
from askfit.studies.srne.evolution.fitness import Fitness


def train_gradient_control(
    founders: Sequence[EquationNet],
    training: Corpus,
    cases: Corpus,
    validation: Corpus,
    settings: Training,
    generations: int,
    seed: int,
    resume: ResumeFile | None = None,
) -> tuple[EquationNet, pd.DataFrame]:
    """It learns from all that a trial has seen: the pretraining pairs, and evolution's `cases`.

    It keeps the checkpoint with the lowest CE on `validation`. Given `cases` for that, it chooses
    its final network by the rule that evolution does.
    """
    ce, _ = Fitness(cases, founders[0], numeric=False)(EquationNet.stack(founders))
    network = founders[int(ce.argmin())]
    learn = Supervised(network, Corpus.concatenate([training, cases]))
    scored = generations * len(founders) * len(cases)
    pairs = scored * scoring_cost(network, cases.x.shape[1], float(learn.mean_length))
    budget = settings.model_copy(update={"epochs": pairs / len(learn)})
    return network, train(network, learn, Supervised(network, validation), budget, seed, resume)


def scoring_cost(network: EquationNet, points: int, tokens: float) -> float:
    """The multiplications that score a child on one pair, over those that train on one.

    Scoring runs the encoder once and the decoder twice. A gradient takes three passes of each.
    """
    assert isinstance(network.encoder, PointNet)
    encoder = points * _weights(network.encoder.lift, network.encoder.per_point)
    encoder += _weights(network.encoder.per_set)
    decoder = tokens * _weights(network.blocks, network.head)
    return (encoder + 2 * decoder) / (3 * (encoder + decoder))


def _weights(*modules: nn.Module) -> int:
    return sum(p.numel() for module in modules for p in module.parameters() if p.dim() == 2)
