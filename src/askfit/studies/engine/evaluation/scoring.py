"""Scoring predictions against the truth, the same way for the engine and its peers."""

import numpy as np
import pandas as pd

from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.metrics import errors


def score_predictions(cases: Corpus, predicted: np.ndarray) -> pd.DataFrame:
    """One row a case, against the noise-free y. `predicted`: (rows, scoring points)."""
    pairs = list(zip(cases.y_score, predicted, strict=True))
    return pd.DataFrame(
        {
            "case": np.arange(len(cases)),
            "equation": np.arange(len(cases)),
            "points": np.isfinite(cases.y).sum(axis=1),
            "solved": [errors.solved(*pair) for pair in pairs],
            "r2": [errors.r2(*pair) for pair in pairs],
        }
    )
