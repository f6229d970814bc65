"""This module scores fitted skeletons against the true functions, alike for every regressor."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.expr.text import to_text
from askfit.progress import Progress
from askfit.studies.common import metrics
from askfit.studies.common.constants import Fit
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import distinct_x
from askfit.studies.common.symbolic_metrics import canonical_skeleton


def score_fits(
    cases: Corpus, fits: Iterable[Fit | None], regressor: str, protocol: str, noise: float = 0.0
) -> pd.DataFrame:
    """Return one row of scores for each case, against the noise-free y at its scoring points.

    `fits` has one entry for each case, and None counts as a failure. `regressor`, `protocol` and
    `noise` only label the rows.
    """
    true_y, points = cases.y_score, cases.x.shape[1]
    progress, rows = Progress(f"{regressor}, {protocol}, {points} points: case", len(cases)), []
    for case, fit in enumerate(fits):
        scores = _score(fit, cases.target[case], cases.x_score[case], true_y[case])
        rows.append({"case": case} | scores)
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(
        distinct_x=distinct_x(cases.x[..., 0]),
        regressor=regressor,
        protocol=protocol,
        points=points,
        noise=noise,
    )


def _score(fit: Fit | None, target: str, x_score: np.ndarray, true_y: np.ndarray) -> dict[str, Any]:
    """Return the prediction and its metrics for one case, whose true skeleton is `target`."""
    predicted = evaluate(fit.skeleton, x_score, fit.constants) if fit else true_y * np.nan
    true_skeleton = canonical_skeleton(parse(target))
    return {
        "target": target,
        "predicted": to_text(fit.skeleton) if fit else "",
        "constants": fit.constants if fit else np.empty(0),
        "solved": metrics.solved(true_y, predicted),
        "r2": metrics.r2(true_y, predicted),
        "isclose": metrics.isclose(true_y, predicted),
        "skeleton_match": fit is not None and canonical_skeleton(fit.skeleton) == true_skeleton,
    }
