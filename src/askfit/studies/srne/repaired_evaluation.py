"""The protocols of `repaired`. Each is given points, and nothing of the truth."""

import time
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.expr.program import Functions
from askfit.expr.tree import Node
from askfit.nets.equations.beam_search import PrefixGrammar, distinct_samples
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.srne.corpus import read_prefix
from askfit.studies.srne.evaluation import evaluate_greedy
from askfit.studies.srne.scoring import score_equations
from askfit.studies.srne.settings import Sampling

PERFECT = 1e-20  # squared error over squared y at which fits differ only by rounding


def evaluate_repaired(
    network: EquationNet,
    test_sets: Mapping[str, Corpus],
    x_limit: float,
    settings: Sampling,
    seed: int,
) -> pd.DataFrame:
    """One row for each protocol, test set and case. Only the benchmarks are sampled for."""
    tables = [
        evaluate_greedy(network, test_sets, x_limit, PrefixGrammar(network).allowed),
        evaluate_greedy(network, test_sets, x_limit).assign(protocol="greedy_unmasked"),
    ]
    cases = test_sets["benchmark"]
    for protocol, blind in {"sampled": False, "sampled_no_data": True}.items():
        started = time.perf_counter()
        search = partial(best_sample, network, settings=settings, blind=blind)
        found = [
            search(x, y, seed=derive_seed(seed, case))
            for case, (x, y) in enumerate(zip(cases.x, cases.y, strict=True))
        ]
        seconds = (time.perf_counter() - started) / len(cases)
        scores = score_equations(cases, found, x_limit)
        tables.append(scores.assign(test_set="benchmark", protocol=protocol, seconds=seconds))
    return pd.concat(tables, ignore_index=True).assign(regressor="srne")


@torch.no_grad()
def best_sample(
    network: EquationNet,
    x: np.ndarray,
    y: np.ndarray,
    settings: Sampling,
    seed: int,
    blind: bool = False,
) -> Node | None:
    """The sample that fits the points best. Among perfect fits, the shortest.

    Like PySR, it spends its whole budget. With `blind` the network gets no data and draws from its
    prior, and the points only pick the best.
    """
    summary: Tensor = network.encode(as_points(x[None], y[None])) * (not blind)
    generator = torch.Generator(network.device).manual_seed(seed)
    texts = distinct_samples(network, summary, settings.samples, settings.temperature, generator)
    trees = list(filter(None, map(read_prefix, texts)))
    with np.errstate(all="ignore"):
        errors = np.mean((Functions.of(trees)(x) - y) ** 2, axis=1).clip(PERFECT * np.mean(y**2))
    ranked = [
        (error, len(text.split()), tree)
        for error, text, tree in zip(errors.tolist(), texts, trees, strict=True)
        if error < np.inf
    ]
    return min(ranked)[-1] if ranked else None
