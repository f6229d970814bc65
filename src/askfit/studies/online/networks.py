"""QUOSR's query network with a vector x: its training on laws, and its use as a design.

A network has a fixed number of inputs, so there is one for each number of variables. It sees each
law's box as the cube of the paper's range, and y as it was measured.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from askfit.expr.text import to_text
from askfit.expr.tree import Node, apply, number, with_leaves
from askfit.nets.queries.query_net import QueryNet
from askfit.nets.queries.suggestions import quosr_queries
from askfit.seeds import random_stream
from askfit.studies.benchmark.multivariate import Law
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.online.designs import Design, from_fractions
from askfit.studies.online.laws import bounds_of


def as_corpus(laws: Sequence[Law], variables: int, points: int, limit: float, seed: int) -> Corpus:
    """Return the laws that have so many variables, as functions on [-limit, limit] in each."""
    forms = [
        to_text(with_leaves(law.tree, partial(_rescaled, bounds_of(law), limit)))
        for law in laws
        if len(law.sampling) == variables
    ]
    x = random_stream(seed, "points").uniform(-limit, limit, (len(forms), points, variables))
    return Corpus.of(forms, forms, x)


def _rescaled(bounds: np.ndarray, limit: float, leaf: Node) -> Node:
    if leaf.op != "var":
        return leaf
    low, high = bounds[int(leaf.value)]
    stretched = apply("mul", number((high - low) / (2 * limit)), leaf)
    return apply("add", number((low + high) / 2), stretched)


def network_design(checkpoints: Sequence[Path]) -> Design:
    """Return the design that asks whichever of these networks has a law's number of variables."""
    loaded = [QueryNet.load(path, torch.device("cpu")) for path in checkpoints]
    networks = {network.variables: network for network in loaded}

    def choose(
        x: np.ndarray, y: np.ndarray, bounds: np.ndarray, n: int, rng: Generator
    ) -> np.ndarray:
        network, (low, high) = networks[len(bounds)], bounds.T
        in_cube = (2 * (x - low) / (high - low) - 1) * network.x_limit
        queries = quosr_queries(network, in_cube, y, n, int(rng.integers(2**31)))
        return from_fractions((queries / network.x_limit + 1) / 2, bounds)

    first_batch, later_batch = loaded[0].settings.points_per_step, loaded[0].per_step
    return Design(choose, lambda done, variables: later_batch if done else first_batch)
