"""Each rival without constant fitting, and with its own search. None is given the truth.

How much of SRNE's benchmarks is in each corpus that a network learns from.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
import torch

from askfit.expr.parser import parse
from askfit.expr.program import Functions
from askfit.expr.text import to_text
from askfit.expr.tree import Node, with_constants
from askfit.nets.equations.decoding import greedy, top_k, write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.set_transformer import SetTransformerNet, SymformerNet
from askfit.nets.layers import as_points
from askfit.nets.tokens import notation_of
from askfit.seeds import derive_seed, random_stream
from askfit.studies.common.constants import (
    START_RANGE,
    Fit,
    fit_bfgs_restarts,
    fit_least_squares,
    fit_random_starts,
)
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.evaluation import search_and_fit
from askfit.studies.srne.corpus import BENCHMARKS, equal_rows, probe
from askfit.studies.srne.scoring import score_equations
from askfit.studies.srne.symformer import write_equations

Found = Iterable[Node | None]


NETWORKS: dict[str, type[EquationNet]] = {
    "symbolicgpt": EquationNet,
    "nesymres": SetTransformerNet,
    "symformer": SymformerNet,
}


def evaluate_baseline(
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


STARTS = 3
SAME_CURVE = 1e-10  # of the variance


def tabulate_overlap(corpora: Mapping[str, Iterable[Corpus]], x_limit: float) -> pd.DataFrame:
    """For each corpus and benchmark, the rows that are that function, or that could be.

    A row could be if other constants make its skeleton fit. That count is a lower bound.
    """
    return pd.DataFrame(
        {"corpus": name} | row
        for name, chunks in corpora.items()
        for row in _count(chunks, x_limit)
    )


def _count(chunks: Iterable[Corpus], x_limit: float) -> Iterator[dict[str, Any]]:
    benchmarks = Functions.of(BENCHMARKS)
    known, equal, forms = probe(benchmarks, x_limit), np.zeros(len(BENCHMARKS), int), Counter[str]()
    for chunk in chunks:
        values = probe(chunk.functions, x_limit)
        equal += [equal_rows(values, row[None]).sum() for row in known]
        forms.update(chunk.form)
    x = np.linspace(-x_limit, x_limit, 24)[:, None]
    for tree, y, count in zip(BENCHMARKS, benchmarks(x), equal, strict=True):
        yield {
            "equation": to_text(tree),
            "rows": forms.total(),
            "equal": count,
            "skeleton_fits": sum(rows for form, rows in forms.items() if _fits(form, x, y)),
        }


def _fits(form: str, x: np.ndarray, y: np.ndarray) -> bool:
    starts = random_stream(form).uniform(-START_RANGE, START_RANGE, (STARTS, form.count("C")))
    fit = fit_least_squares(parse(form), x, y, starts, polish=False)
    return bool(fit.error <= SAME_CURVE * len(y) * y.var())
