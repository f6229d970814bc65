"""Scoring SymbolicGPT under the `paper` and `tuned` protocols."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.data.corpus import Corpus
from askfit.data.designs import distinct_x
from askfit.expr.infix import parse, to_text
from askfit.expr.program import evaluate
from askfit.expr.skeleton import canonical_skeleton
from askfit.expr.tree import Node
from askfit.metrics import errors
from askfit.nets.equation_net import EquationNet
from askfit.nets.pointnet import as_points
from askfit.progress import Progress
from askfit.quosr.symbolicgpt import read_skeleton
from askfit.regress.beam import distinct_candidates
from askfit.regress.constants import Fit, best_fit, fit_bfgs
from askfit.regress.decoding import nucleus, write_texts
from askfit.seeds import derive_seed, random_stream
from askfit.settings.quosr import Protocols

Fits = Iterator[Fit | None]
CASES_PER_SEARCH = 128


def evaluate_symbolicgpt(
    network: EquationNet, cases: Corpus, settings: Protocols, seed: int, shuffled: bool = False
) -> pd.DataFrame:
    """One row for each protocol and case.

    With `shuffled`, the network reads another case's points while constants are still fitted to
    the right ones. That control shows what guessing common skeletons achieves.
    """
    points = as_points(cases.x, cases.y)
    if shuffled:
        points = points[_derangement(len(cases), seed)]
    # A padded scoring point has no truth, even where the function is a constant.
    truth = np.where(np.isnan(cases.x_score[..., 0]), np.nan, cases.functions(cases.x_score))
    distinct = distinct_x(cases.x[..., 0])
    rows = []
    for protocol, regress in [("paper", paper_protocol), ("tuned", tuned_protocol)]:
        progress = Progress(f"{protocol} protocol, case", len(cases))
        for case, fit in enumerate(regress(network, points, cases.x, cases.y, settings, seed)):
            scores = _score(fit, cases.target[case], cases.x_score[case], truth[case])
            rows.append({"protocol": protocol, "case": case, "distinct_x": distinct[case]} | scores)
            progress.update(case + 1)
    return pd.DataFrame(rows).assign(regressor="symbolicgpt", points=cases.x.shape[1], noise=0.0)


def paper_protocol(
    network: EquationNet,
    points: Tensor,
    x: np.ndarray,
    y: np.ndarray,
    settings: Protocols,
    seed: int,
) -> Fits:
    generator = torch.Generator(network.device).manual_seed(derive_seed(seed, "nucleus"))
    for case, text in enumerate(write_texts(network, points, nucleus(settings.nucleus, generator))):
        skeleton = read_skeleton(text)
        yield skeleton and fit_bfgs(skeleton, x[case], y[case])


def tuned_protocol(
    network: EquationNet,
    points: Tensor,
    x: np.ndarray,
    y: np.ndarray,
    settings: Protocols,
    seed: int,
) -> Fits:
    for start in range(0, len(points), CASES_PER_SEARCH):
        some = points[start : start + CASES_PER_SEARCH]
        candidates = distinct_candidates(network, some, settings.candidates, _meaning)
        for case, texts in enumerate(candidates, start):
            skeletons = filter(None, map(read_skeleton, texts))
            rng = random_stream(seed, "starts", case)
            yield best_fit(skeletons, x[case], y[case], settings.starts, rng)


def _meaning(text: str) -> Node | None:
    skeleton = read_skeleton(text)
    return skeleton and canonical_skeleton(skeleton)


def _score(fit: Fit | None, target: str, x_score: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    predicted = evaluate(fit.skeleton, x_score, fit.constants) if fit else truth * np.nan
    true_skeleton = canonical_skeleton(parse(target))
    return {
        "target": target,
        "predicted": to_text(fit.skeleton) if fit else "",
        "constants": fit.constants if fit else np.empty(0),
        "solved": errors.solved(truth, predicted),
        "r2": errors.r2(truth, predicted),
        "skeleton_match": fit is not None and canonical_skeleton(fit.skeleton) == true_skeleton,
    }


def _derangement(count: int, seed: int) -> Tensor:
    """A random order in which no case keeps its place."""
    cycle = random_stream(seed, "shuffle").permutation(count)
    return torch.from_numpy(np.roll(cycle, 1)[cycle.argsort()])
