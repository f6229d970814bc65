"""This module trains the control that spends a trial's compute on gradient descent.

Evolution could improve a network merely because it adds compute and data. So the control starts
from the trial's best initial network, and goes on training it with cross-entropy (CE) for as many
multiplications as the trial spends on scoring its children.
"""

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
    initial_networks: Sequence[EquationNet],
    training: Corpus,
    cases: Corpus,
    validation: Corpus,
    settings: Training,
    generations: int,
    seed: int,
    resume: ResumeFile | None = None,
) -> tuple[EquationNet, pd.DataFrame]:
    """Train the best of `initial_networks` in place, and return it with its loss curve.

    It learns from all the data that a trial has seen: the pretraining set `training`, and the
    `cases` that evolution selects on. Its budget matches a trial of this many `generations`, and
    replaces `settings.epochs`.

    It keeps the checkpoint with the lowest CE on `validation`. Pass `cases` as `validation` to
    choose the final network by the same rule as evolution.
    """
    fitness = Fitness(cases, initial_networks[0], numeric=False)
    network = initial_networks[int(fitness(EquationNet.stack(initial_networks)).ce.argmin())]
    objective = Supervised(network, Corpus.concatenate([training, cases]))
    scored_rows = generations * len(initial_networks) * len(cases)
    cost = scoring_cost(network, points=cases.x.shape[1], tokens=float(objective.mean_length))
    budget = settings.model_copy(update={"epochs": scored_rows * cost / len(objective)})
    return network, train(network, objective, Supervised(network, validation), budget, seed, resume)


def scoring_cost(network: EquationNet, points: int, tokens: float) -> float:
    """Return the cost of scoring a child on one case, as a fraction of the cost of training on it.

    Costs are counted in multiplications, for a case with this many points and tokens. Scoring runs
    the encoder once and the decoder twice. A gradient costs as much as three passes of each.
    """
    assert isinstance(network.encoder, PointNet)
    encoder = points * _matrix_entries(network.encoder.lift, network.encoder.per_point)
    encoder += _matrix_entries(network.encoder.per_set)
    decoder = tokens * _matrix_entries(network.blocks, network.head)
    return (encoder + 2 * decoder) / (3 * (encoder + decoder))


def _matrix_entries(*modules: nn.Module) -> int:
    """Count the entries of the weight matrices, each of which costs one multiplication a pass."""
    return sum(p.numel() for module in modules for p in module.parameters() if p.dim() == 2)
