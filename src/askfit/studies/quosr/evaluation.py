"""This module evaluates SymbolicGPT and NeSymReS (Biggio et al.) on a test set.

A network reads a case's points and predicts skeletons, whose constants are then fitted to those
points. A protocol says how this is done. `paper` is SymbolicGPT's own: it samples one skeleton and
runs BFGS once. `tuned` and NeSymReS's `beam` find several skeletons by beam search and keep the
best fit. A protocol is given only the points, and never the true function.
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

CASES_PER_SEARCH = 128  # Beam search decodes this many cases at once.


def evaluate_symbolicgpt(
    network: EquationNet, cases: Corpus, settings: Protocols, seed: int, shuffled: bool = False
) -> pd.DataFrame:
    """Score SymbolicGPT under `paper` and `tuned`, and return one row for each protocol and case.

    With `shuffled`, the network reads another case's points, while the constants are still fitted
    to the right ones. That control shows what guessing common skeletons achieves.
    """
    x, y = cases.x, cases.y
    points = as_points(x, y)
    if shuffled:
        points = points[torch.from_numpy(derangement(len(cases), seed, "shuffle"))]
    fits = {
        "paper": sample_and_fit(network, points, x, y, settings.nucleus, seed),
        "tuned": search_and_fit(network, points, x, y, settings.candidates, settings.starts, seed),
    }
    tables = [score_fits(cases, fits[protocol], "symbolicgpt", protocol) for protocol in fits]
    return pd.concat(tables, ignore_index=True)


def sample_and_fit(
    network: EquationNet, points: Tensor, x: np.ndarray, y: np.ndarray, top_p: float, seed: int
) -> Iterator[Fit | None]:
    """Sample one skeleton for each case by nucleus sampling, and yield its fit by BFGS.

    The arrays are those of `search_and_fit`. A sample that is not a valid formula yields None, as
    does a case that has no finite y.
    """
    read = notation_of(network.vocabulary).read
    generator = torch.Generator(network.device).manual_seed(derive_seed(seed, "nucleus"))
    is_measured = np.isfinite(y).any(axis=1)
    for case, text in enumerate(write_texts(network, points, nucleus(top_p, generator))):
        skeleton = read(text)
        yield fit_bfgs(skeleton, x[case], y[case]) if skeleton and is_measured[case] else None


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
    """Yield each case's best fit among `candidates` distinct skeletons from beam search, or None.

    The network reads `points`, (cases, points, variables + 1). `method` fits the constants to x,
    (cases, points, variables), and y, (cases, points), from `starts` initial guesses.
    """
    read = notation_of(network.vocabulary).read

    def canonical(text: str) -> Node | None:
        skeleton = read(text)
        return canonical_skeleton(skeleton) if skeleton else None

    for first in range(0, len(points), CASES_PER_SEARCH):
        batch = points[first : first + CASES_PER_SEARCH]
        beams = distinct_candidates(network, batch, candidates, canonical)
        for case, texts in enumerate(beams, first):
            rng = random_stream(seed, "starts", case)
            skeletons = filter(None, map(read, texts if np.isfinite(y[case]).any() else []))
            yield best_fit(skeletons, x[case], y[case], starts, rng, method)


def evaluate_nesymres(
    network: SetTransformerNet, cases: Corpus, beams: int, starts: int, seed: int
) -> pd.DataFrame:
    """Score NeSymReS for the paper's Table 2, and return one row for each case.

    It keeps the best of `beams` skeletons, each fitted by BFGS from `starts` initial guesses.
    """
    points = as_points(cases.x, cases.y)
    fits = search_and_fit(network, points, cases.x, cases.y, beams, starts, seed, fit_bfgs_restarts)
    return score_fits(cases, fits, regressor="nesymres", protocol="beam")


def evaluate_on_fewer_points(
    network: EquationNet,
    design: Design,
    cases: Corpus,
    budgets: Iterable[int],
    x_limit: float,
    top_p: float,
    seed: int,
) -> pd.DataFrame:
    """Score SymbolicGPT under `paper` at each number of points in `budgets`, for Figure 3.

    The network is still the one that was fine-tuned on the full number of points.
    """
    tables = []
    for points in budgets:
        x, y = run_experiment(design, cases.functions, points, x_limit, seed)
        fits = sample_and_fit(network, as_points(x, y), x, y, top_p, seed)
        tables.append(score_fits(replace(cases, x=x, y=y), fits, "symbolicgpt", "paper"))
    return pd.concat(tables, ignore_index=True)
