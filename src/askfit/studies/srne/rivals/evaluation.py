"""Each rival without constant fitting, and with its own search. None is given the truth."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np
import pandas as pd
import torch

from askfit.expr.tree import Node, with_constants
from askfit.nets.decoding.stepwise import greedy, top_k, write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.notation import notation_of
from askfit.nets.equations.pointnet import as_points
from askfit.nets.equations.set_transformer import SetTransformerNet
from askfit.nets.equations.symformer import SymformerNet
from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.constants import (
    Fit,
    fit_bfgs_restarts,
    fit_least_squares,
    fit_random_starts,
)
from askfit.studies.quosr.evaluation.symbolicgpt import search_and_fit
from askfit.studies.srne.evaluation.scoring import score_equations
from askfit.studies.srne.rivals.symformer import write_equations

Found = Iterable[Node | None]


NETWORKS: dict[str, type[EquationNet]] = {
    "symbolicgpt": EquationNet,
    "nesymres": SetTransformerNet,
    "symformer": SymformerNet,
}


def evaluate_rival(
    network: EquationNet, cases: Corpus, x_limit: float, search: tuple[int, int], seed: int
) -> pd.DataFrame:
    """`search` is the number of candidates, then the starts for each or Symformer's top k."""
    if isinstance(network, SymformerNet):
        found = _by_symformer(network, cases.x, cases.y, *search, seed)
    else:
        found = _by_skeleton(network, cases.x, cases.y, *search, seed)
    tables = [
        score_equations(cases, list(trees), x_limit).assign(protocol=protocol)
        for protocol, trees in found.items()
    ]
    return pd.concat(tables).assign(test_set="benchmark", regressor="reimplementation", seed=0)


def _by_skeleton(
    network: EquationNet, x: np.ndarray, y: np.ndarray, candidates: int, starts: int, seed: int
) -> dict[str, Found]:
    """Without fitting, every constant of the greedy skeleton is 1."""
    points, read = as_points(x, y), notation_of(network.vocabulary).read
    skeletons = map(read, write_texts(network, points))
    method = fit_bfgs_restarts if isinstance(network, SetTransformerNet) else fit_random_starts
    fits = search_and_fit(network, points, x, y, candidates, starts, seed, method)
    return {
        "greedy": [tree and with_constants(tree, repeat(1)) for tree in skeletons],
        "fitted": map(_filled, fits),
    }


def _by_symformer(
    network: SymformerNet, x: np.ndarray, y: np.ndarray, samples: int, likeliest: int, seed: int
) -> dict[str, Found]:
    """Without fitting, the greedy equation keeps the constants that the network wrote."""
    choose = top_k(likeliest, torch.Generator(network.device).manual_seed(derive_seed(seed, "top")))
    unfitted, fitted = [], []
    for case, points in enumerate(as_points(x, y)):
        first = next(write_equations(network, points, 1, greedy), None)
        unfitted.append(first and with_constants(*first))
        fits = [
            fit_least_squares(skeleton, x[case], y[case], constants[None])
            for skeleton, constants in write_equations(network, points, samples, choose)
        ]
        fitted.append(_filled(min(fits, key=lambda fit: fit.error, default=None)))
    return {"greedy": unfitted, "fitted": fitted}


def _filled(fit: Fit | None) -> Node | None:
    return fit and with_constants(fit.skeleton, fit.constants)
