"""Small corpora and trained networks, which are built once and shared between tests."""

from functools import cache

import numpy as np
import torch

from askfit.expr.program import Functions
from askfit.nets.training import Run
from askfit.studies.srne.corpus import generate
from askfit.studies.srne.pretraining import pretrain
from support.configs import load_config

CPU = torch.device("cpu")
SMALL = load_config(
    "tiny",
    {
        "srne.corpus.train": 1000,
        "srne.model.width": 16,
        "srne.pretrain.batch_size": 32,
        "srne.pretrain.learning_rate": 0.005,
        "srne.evolve.parents": 6,
    },
).srne


@cache
def equations(split, count):
    """Return `count` cases of one split of a small SRNE corpus."""
    return generate(SMALL.corpus, 0, split, count)


@cache
def trained(seed=0):
    """Return a small SRNE network that has learned the commonest equations. Do not modify it."""
    data = equations("train", 1000), equations("validation", 100)
    return pretrain(*data, SMALL.model, SMALL.pretrain, Run(seed, CPU))[0]


def overlap(forms, others):
    """Count the pairs of forms that are the same function.

    They are compared on a different grid from the one that askfit itself uses for this.
    """
    grid = np.linspace(-2.9, 2.7, 50)[:, None]
    first, second = (Functions.of(list(set(group)))(grid) for group in (forms, others))
    return sum(np.isclose(first, row, equal_nan=True).all(axis=1).sum() for row in second)
