"""Compare a user's own method with the studies' methods, as one more arm.

`tabulate_points` exports a test set's points for that method to see. `score_predictions` then
scores the formulas that it predicted (see `predictions`) with the code that scores every other arm.
"""

import logging
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from askfit.expr.program import evaluate
from askfit.expr.tree import Node
from askfit.pipeline.predictions import read_predictions
from askfit.studies.common import metrics
from askfit.studies.common.constants import Fit
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.scoring import score_fits
from askfit.studies.srne.scoring import score_equations

log = logging.getLogger(__name__)

# A formula fits its case roughly if its R² on the case's points exceeds ROUGH_FIT_R2. If fewer than
# this fraction of the formulas do, they were probably made for other cases, which gives a warning.
ROUGH_FIT_R2 = 0.5
MIN_ROUGH_FIT_FRACTION = 0.25


def tabulate_points(cases: Corpus) -> pd.DataFrame:
    """Return the columns case, x and y, with a row for each finite point and no true formula."""
    case = np.arange(len(cases)).repeat(cases.y.shape[1])
    points = pd.DataFrame({"case": case, "x": cases.x.ravel(), "y": cases.y.ravel()})
    return points[np.isfinite(points["y"])]


def score_predictions(path: Path, cases: Corpus, srne_x_limit: float | None) -> pd.DataFrame:
    """Score the formulas in the file, and return a row for each case, as for any arm of its study.

    For a test set of SRNE, `srne_x_limit` is the largest |x| of its corpus. For one of QUOSR it is
    None. A case whose row is bad or missing counts as a failure, and the column `fault` says why.
    """
    predictions, unmatched = read_predictions(path, len(cases), soft_log=srne_x_limit is None)
    faults = [prediction.fault for prediction in predictions]
    for fault in filter(None, [*faults, *unmatched]):
        log.warning("%s: %s", path, fault)
    if failed := sum(map(bool, faults)):
        log.warning(
            "%d of %d cases have no usable formula, and count as failures.", failed, len(cases)
        )
    trees = [prediction.tree for prediction in predictions]
    if (fraction := _rough_fit_fraction(trees, cases)) < MIN_ROUGH_FIT_FRACTION:
        log.warning(
            "Only %.0f%% of the formulas in %s come near their own case's points. Were they made "
            "for another seed, preset or test set?",
            100 * fraction,
            path,
        )
    if srne_x_limit is None:
        # The formulas have no constants left to fit, and which x the method used is unknown.
        fits = (Fit(tree, np.empty(0), np.nan) if tree else None for tree in trees)
        table = score_fits(cases, fits, "own", "own").assign(distinct_x=np.nan)
    else:
        table = score_equations(cases, trees, srne_x_limit)
    return table.assign(fault=faults, regressor=None, protocol=None, seed=0)


def _rough_fit_fraction(trees: list[Node | None], cases: Corpus) -> float:
    """Return the fraction of the readable formulas that fit roughly, or 1 if none is readable."""
    rows = zip(trees, cases.x, cases.y, strict=True)
    fits_roughly = [metrics.r2(y, evaluate(tree, x)) > ROUGH_FIT_R2 for tree, x, y in rows if tree]
    return fmean(fits_roughly) if fits_roughly else 1
