"""This module evaluates the repaired method, which `repaired_training` trains.

There are four protocols. Each is given a case's points and nothing of its true equation.

- `greedy` takes the likeliest token among those that can still lead to a complete tree.
- `greedy_unmasked` takes the likeliest token of all, as the other arms do.
- `sampled` draws many distinct equations, and keeps the one that fits the points best.
- `sampled_no_data` does the same, but hides the points from the network. It is the control that
  shows how much of that result is due to the search alone.
"""

import time
from collections.abc import Mapping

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

# An MSE below this fraction of the mean of y² is only rounding error, so all such fits are tied.
PERFECT_FIT = 1e-20


def evaluate_repaired(
    network: EquationNet,
    test_sets: Mapping[str, Corpus],
    x_limit: float,
    settings: Sampling,
    seed: int,
) -> pd.DataFrame:
    """Return a row of scores for each protocol, test set and case.

    The two sampling protocols run only on the test set `benchmark`.
    """
    tables = [
        evaluate_greedy(network, test_sets, x_limit, PrefixGrammar(network).allowed),
        evaluate_greedy(network, test_sets, x_limit).assign(protocol="greedy_unmasked"),
    ]
    cases = test_sets["benchmark"]
    for protocol, hide_points in {"sampled": False, "sampled_no_data": True}.items():
        started = time.perf_counter()
        predictions = [
            best_sample(network, x, y, settings, derive_seed(seed, case), hide_points)
            for case, (x, y) in enumerate(zip(cases.x, cases.y, strict=True))
        ]
        seconds = (time.perf_counter() - started) / len(cases)
        scores = score_equations(cases, predictions, x_limit)
        tables.append(scores.assign(test_set="benchmark", protocol=protocol, seconds=seconds))
    return pd.concat(tables, ignore_index=True).assign(regressor="srne")


@torch.no_grad()
def best_sample(
    network: EquationNet,
    x: np.ndarray,
    y: np.ndarray,
    settings: Sampling,
    seed: int,
    hide_points: bool = False,
) -> Node | None:
    """Sample distinct equations, and return the one with the lowest MSE, or None if none is finite.

    `x` is (points, 1) and `y` is (points,). Among perfect fits the shortest wins. Like PySR, this
    always spends its whole budget. With `hide_points` the network's encoding is zeroed, so it draws
    from its prior, and the points serve only to pick the best sample.
    """
    summary: Tensor = network.encode(as_points(x[None], y[None]))
    if hide_points:
        summary = summary * 0
    generator = torch.Generator(network.device).manual_seed(seed)
    texts = distinct_samples(network, summary, settings.samples, settings.temperature, generator)
    trees = list(filter(None, map(read_prefix, texts)))
    with np.errstate(all="ignore"):
        errors = np.mean((Functions.of(trees)(x) - y) ** 2, axis=1)
        errors = errors.clip(min=PERFECT_FIT * np.mean(y**2))
    ranked = [
        (error, len(text.split()), tree)
        for error, text, tree in zip(errors.tolist(), texts, trees, strict=True)
        if error < np.inf
    ]
    return min(ranked)[-1] if ranked else None
