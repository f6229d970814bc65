"""Scoring fitted skeletons against the truth, the same way whatever found them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.expr.text import to_text
from askfit.progress import Progress
from askfit.studies.common import metrics as errors
from askfit.studies.common.constants import Fit
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import distinct_x
from askfit.studies.common.symbolic_metrics import canonical_skeleton


def score_fits(
    cases: Corpus, fits: Iterable[Fit | None], regressor: str, protocol: str, noise: float = 0.0
) -> pd.DataFrame:
    """One row a case, scored against the noise-free y. No fit is a failure."""
    truth, points = cases.y_score, cases.x.shape[1]
    progress, rows = Progress(f"{regressor}, {protocol}, {points} points: case", len(cases)), []
    for case, fit in enumerate(fits):
        rows.append(
            {"case": case} | _score(fit, cases.target[case], cases.x_score[case], truth[case])
        )
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(
        distinct_x=distinct_x(cases.x[..., 0]),
        regressor=regressor,
        protocol=protocol,
        points=points,
        noise=noise,
    )


def _score(fit: Fit | None, target: str, x_score: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    predicted = evaluate(fit.skeleton, x_score, fit.constants) if fit else truth * np.nan
    true_skeleton = canonical_skeleton(parse(target))
    return {
        "target": target,
        "predicted": to_text(fit.skeleton) if fit else "",
        "constants": fit.constants if fit else np.empty(0),
        "solved": errors.solved(truth, predicted),
        "r2": errors.r2(truth, predicted),
        "isclose": errors.isclose(truth, predicted),
        "skeleton_match": fit is not None and canonical_skeleton(fit.skeleton) == true_skeleton,
    }
