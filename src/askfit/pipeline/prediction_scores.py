"""A researcher's own method as an arm: the points that it gets, and its scores."""

import logging
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from askfit.expr.program import evaluate
from askfit.expr.tree import Node
from askfit.pipeline.predictions import read_predictions
from askfit.studies.common import metrics as errors
from askfit.studies.common.constants import Fit
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.scoring import score_fits
from askfit.studies.srne.scoring import score_equations

log = logging.getLogger(__name__)

MIN_NEAR_THEIR_POINTS = 0.25


def tabulate_points(cases: Corpus) -> pd.DataFrame:
    """What a method may see: one row a point, and nothing of the truth."""
    case = np.arange(len(cases)).repeat(cases.y.shape[1])
    points = pd.DataFrame({"case": case, "x": cases.x.ravel(), "y": cases.y.ravel()})
    return points[np.isfinite(points["y"])]


def score_own_formulas(path: Path, cases: Corpus, srne_x_limit: float | None) -> pd.DataFrame:
    """One row a case, as for any arm of its study. `srne_x_limit` is None for QUOSR's sets.

    A case whose row is bad or missing is a failure, and the column `fault` says why.
    """
    predictions, strays = read_predictions(path, len(cases), soft_log=srne_x_limit is None)
    faults = [prediction.fault for prediction in predictions]
    for fault in filter(None, [*faults, *strays]):
        log.warning("%s: %s", path, fault)
    if failed := sum(map(bool, faults)):
        log.warning(
            "%d of %d cases have no usable formula, and count as failures", failed, len(cases)
        )
    trees = [prediction.tree for prediction in predictions]
    if (share := _share_near_their_points(trees, cases)) < MIN_NEAR_THEIR_POINTS:
        log.warning(
            "Only %.0f%% of the formulas in %s come near their own case's points. Were they made "
            "for another seed, preset or test set?",
            100 * share,
            path,
        )
    if srne_x_limit is None:
        fits = (tree and Fit(tree, np.empty(0), np.nan) for tree in trees)
        table = score_fits(cases, fits, "own", "own").assign(distinct_x=np.nan)  # its x are unknown
    else:
        table = score_equations(cases, trees, srne_x_limit)
    return table.assign(fault=faults, regressor=None, protocol=None, seed=0)


def _share_near_their_points(trees: list[Node | None], cases: Corpus) -> float:
    """Of the formulas that could be read, those that explain half of their y's variance."""
    rows = zip(trees, cases.x, cases.y, strict=True)
    return fmean([errors.r2(y, evaluate(tree, x)) > 0.5 for tree, x, y in rows if tree] or [1])
