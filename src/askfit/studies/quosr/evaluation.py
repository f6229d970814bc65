"""SymbolicGPT's `paper` and `tuned` protocols. Each is given points, and nothing of the truth.

A re-implementation of NeSymReS (Biggio et al.), for the paper's Table 2.

SymbolicGPT against the number of measurements: the paper's Figure 3.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.expr.tree import Node
from askfit.nets.equations.beam_search import distinct_candidates
from askfit.nets.equations.decoding import nucleus, write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.set_transformer import SetTransformerNet
from askfit.nets.layers import as_points
from askfit.nets.tokens import notation_of
from askfit.seeds import derangement, derive_seed, random_stream
from askfit.studies.common.constants import (
    Fit,
    best_fit,
    fit_bfgs,
    fit_bfgs_restarts,
    fit_random_starts,
)
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Design, run_experiment
from askfit.studies.common.symbolic_metrics import canonical_skeleton
from askfit.studies.quosr.scoring import score_fits
from askfit.studies.quosr.settings import Protocols

CASES_PER_SEARCH = 128


def evaluate_symbolicgpt(
    network: EquationNet, cases: Corpus, settings: Protocols, seed: int, shuffled: bool = False
) -> pd.DataFrame:
    """One row for each protocol and case.

    With `shuffled`, the network reads another case's points while constants are still fitted to
    the right ones. That control shows what guessing common skeletons achieves.
    """
    x, y = cases.x, cases.y
    points = as_points(x, y)
    if shuffled:
        points = points[torch.from_numpy(derangement(len(cases), seed, "shuffle"))]
    fits = {
        "paper": sample_and_fit(network, points, x, y, settings.nucleus, seed),
        "tuned": search_and_fit(network, points, x, y, settings.candidates, settings.starts, seed),
    }
    return pd.concat(
        [score_fits(cases, fits[name], "symbolicgpt", name) for name in fits], ignore_index=True
    )


def sample_and_fit(
    network: EquationNet, points: Tensor, x: np.ndarray, y: np.ndarray, mass: float, seed: int
) -> Iterator[Fit | None]:
    """The protocol `paper`: one sampled skeleton a case, fitted once. None if it is no formula."""
    read = notation_of(network.vocabulary).read
    generator = torch.Generator(network.device).manual_seed(derive_seed(seed, "nucleus"))
    for case, text in enumerate(write_texts(network, points, nucleus(mass, generator))):
        skeleton = read(text)
        yield skeleton and fit_bfgs(skeleton, x[case], y[case])


def search_and_fit(
    network: EquationNet,
    points: Tensor,
    x: np.ndarray,
    y: np.ndarray,
    candidates: int,
    starts: int,
    seed: int,
    method: Callable[..., Fit] = fit_random_starts,
) -> Iterator[Fit | None]:
    """For each case, the best fit among its `candidates` likeliest skeletons.

    The network reads `points`, and constants are fitted to x: (cases, points, variables) and y.
    """
    read = notation_of(network.vocabulary).read

    def meaning(text: str) -> Node | None:
        skeleton = read(text)
        return skeleton and canonical_skeleton(skeleton)

    for first in range(0, len(points), CASES_PER_SEARCH):
        found = distinct_candidates(network, points[first:][:CASES_PER_SEARCH], candidates, meaning)
        for case, texts in enumerate(found, first):
            rng = random_stream(seed, "starts", case)
            yield best_fit(filter(None, map(read, texts)), x[case], y[case], starts, rng, method)


def evaluate_nesymres(
    network: SetTransformerNet, cases: Corpus, beams: int, starts: int, seed: int
) -> pd.DataFrame:
    """One row a case: the best of `beams` skeletons, each fitted by BFGS from `starts` starts."""
    points = as_points(cases.x, cases.y)
    fits = search_and_fit(network, points, cases.x, cases.y, beams, starts, seed, fit_bfgs_restarts)
    return score_fits(cases, fits, regressor="nesymres", protocol="beam")


def evaluate_on_fewer_points(
    network: EquationNet,
    design: Design,
    cases: Corpus,
    budgets: Iterable[int],
    x_limit: float,
    nucleus: float,
    seed: int,
) -> pd.DataFrame:
    """The network is still the one that was fine-tuned on all the points."""
    tables = []
    for points in budgets:
        x, y = run_experiment(design, cases.functions, points, x_limit, seed)
        fits = sample_and_fit(network, as_points(x, y), x, y, nucleus, seed)
        tables.append(score_fits(replace(cases, x=x, y=y), fits, "symbolicgpt", "paper"))
    return pd.concat(tables, ignore_index=True)
