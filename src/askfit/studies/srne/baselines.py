"""This module evaluates the neural baselines of Table 1: SymbolicGPT, NeSymReS and Symformer.

Each is scored under two protocols, neither of which is given the true equation. `greedy` decodes
one equation and fits no constants, as SRNE does. `fitted` is the baseline's own search, with
constant fitting.

The baselines learn from a different corpus than SRNE. So the module also counts the benchmark
equations in each corpus, which shows whether a network could have memorised them.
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
from askfit.studies.srne.corpus import BENCHMARKS, matching_rows, probe_values
from askfit.studies.srne.scoring import score_equations
from askfit.studies.srne.symformer import decode_equations

NETWORK_CLASSES: dict[str, type[EquationNet]] = {
    "symbolicgpt": EquationNet,
    "nesymres": SetTransformerNet,
    "symformer": SymformerNet,
}

# A skeleton can express a benchmark if a fit to this many points, from one of this many initial
# guesses, leaves at most this fraction of the variance unexplained.
OVERLAP_POINTS = 24
OVERLAP_GUESSES = 3
OVERLAP_TOLERANCE = 1e-10

# For each protocol, this holds each case's predicted equation, or None where there is none.
Predictions = dict[str, Iterable[Node | None]]


def evaluate_baseline(
    network: EquationNet, cases: Corpus, x_limit: float, search: tuple[int, int], seed: int
) -> pd.DataFrame:
    """Score a baseline on the benchmark `cases`, with one row for each protocol and case.

    `search` is the budget of the protocol `fitted`. For Symformer it is the number of samples and
    the k of top-k sampling. For the others it is the number of candidate skeletons and the number
    of initial guesses for each.
    """
    predictions = predict_equations(network, cases.x, cases.y, search, seed)
    tables = [
        score_equations(cases, list(trees), x_limit).assign(protocol=protocol)
        for protocol, trees in predictions.items()
    ]
    return pd.concat(tables).assign(test_set="benchmark", regressor="reimplementation", seed=0)


def predict_equations(
    network: EquationNet, x: np.ndarray, y: np.ndarray, search: tuple[int, int], seed: int
) -> Predictions:
    """Predict an equation for each case of x, (cases, points, variables), and y, (cases, points).

    `search` is as in `evaluate_baseline`.
    """
    if isinstance(network, SymformerNet):
        return _predict_with_symformer(network, x, y, search, seed)
    return _predict_skeletons(network, x, y, search, seed)


def _predict_skeletons(
    network: EquationNet, x: np.ndarray, y: np.ndarray, search: tuple[int, int], seed: int
) -> Predictions:
    """Predict with a network that writes skeletons. Without fitting, every constant is set to 1."""
    candidates, initial_guesses = search
    points, read = as_points(x, y), notation_of(network.vocabulary).read
    skeletons = map(read, write_texts(network, points))
    method = fit_bfgs_restarts if isinstance(network, SetTransformerNet) else fit_random_starts
    fits = search_and_fit(network, points, x, y, candidates, initial_guesses, seed, method)
    return {
        "greedy": [with_constants(tree, repeat(1)) if tree else None for tree in skeletons],
        "fitted": map(_equation_of, fits),
    }


def _predict_with_symformer(
    network: SymformerNet, x: np.ndarray, y: np.ndarray, search: tuple[int, int], seed: int
) -> Predictions:
    """Predict with Symformer, which writes its own constants.

    Without fitting, the greedy equation keeps them. With fitting, they are the initial guess.
    """
    samples, k = search
    sampler = top_k(k, torch.Generator(network.device).manual_seed(derive_seed(seed, "top")))
    unfitted, fitted = [], []
    for case, points in enumerate(as_points(x, y)):
        first = next(decode_equations(network, points, 1, greedy), None)
        unfitted.append(with_constants(first.skeleton, first.constants) if first else None)
        fits = [
            fit_least_squares(skeleton, x[case], y[case], constants[None])
            for skeleton, constants in decode_equations(network, points, samples, sampler)
        ]
        fitted.append(_equation_of(min(fits, key=lambda fit: fit.error, default=None)))
    return {"greedy": unfitted, "fitted": fitted}


def _equation_of(fit: Fit | None) -> Node | None:
    return with_constants(fit.skeleton, fit.constants) if fit else None


def tabulate_overlap(corpora: Mapping[str, Iterable[Corpus]], x_limit: float) -> pd.DataFrame:
    """Count the benchmark equations in each corpus, which is given by name as a series of chunks.

    The table has one row for each corpus and benchmark. `equal` counts the corpus's rows that are
    the same function. `skeleton_fits` counts those whose skeleton is that function for some
    constants. It is a lower bound, since a fit can end in a local minimum.
    """
    return pd.DataFrame(
        {"corpus": name} | row
        for name, chunks in corpora.items()
        for row in _count_overlap(chunks, x_limit)
    )


def _count_overlap(chunks: Iterable[Corpus], x_limit: float) -> Iterator[dict[str, Any]]:
    """Yield one corpus's counts for each benchmark."""
    benchmarks = Functions.of(BENCHMARKS)
    references = probe_values(benchmarks, x_limit)
    equal, form_counts = np.zeros(len(BENCHMARKS), int), Counter[str]()
    for chunk in chunks:
        values = probe_values(chunk.functions, x_limit)
        equal += [matching_rows(values, reference[None]).sum() for reference in references]
        form_counts.update(chunk.form)
    x = np.linspace(-x_limit, x_limit, OVERLAP_POINTS)[:, None]
    for tree, y, count in zip(BENCHMARKS, benchmarks(x), equal, strict=True):
        yield {
            "equation": to_text(tree),
            "rows": form_counts.total(),
            "equal": count,
            "skeleton_fits": sum(n for form, n in form_counts.items() if _can_fit(form, x, y)),
        }


def _can_fit(form: str, x: np.ndarray, y: np.ndarray) -> bool:
    """Return whether some constants make the skeleton `form` pass through the points."""
    shape = (OVERLAP_GUESSES, form.count("C"))
    initial_guesses = random_stream(form).uniform(-START_RANGE, START_RANGE, shape)
    fit = fit_least_squares(parse(form), x, y, initial_guesses, polish=False)
    return bool(fit.error <= OVERLAP_TOLERANCE * len(y) * y.var())
