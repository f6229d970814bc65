"""SymbolicGPT's `paper` and `tuned` protocols. Each is given points, and nothing of the truth."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.expr.tree import Node
from askfit.nets.decoding.beam import distinct_candidates
from askfit.nets.decoding.stepwise import nucleus, write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.notation import notation_of
from askfit.nets.equations.pointnet import as_points
from askfit.seeds import derangement, derive_seed, random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.metrics.skeleton import canonical_skeleton
from askfit.studies.common.regress.constants import Fit, best_fit, fit_bfgs, fit_random_starts
from askfit.studies.quosr.evaluation.scoring import score_fits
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
