"""The JSON that goes to the peers."""

import json
from pathlib import Path

import numpy as np

from askfit.data.corpus import Corpus
from askfit.files import atomic
from askfit.seeds import derive_seed


def export_points(cases: Corpus, noise_sd: np.ndarray, path: Path, seed: int) -> None:
    """A peer gets the points, and the size of the noise, which Operon's choice of model needs."""
    rows = [
        {
            "case": case,
            "seed": derive_seed(seed, case) % 2**31,
            "x": cases.x[case, known].tolist(),
            "y": cases.y[case, known].tolist(),
            "noise_sd": noise_sd[case],
        }
        for case, known in enumerate(np.isfinite(cases.y))
    ]
    with atomic(path) as partial:
        partial.write_text(json.dumps(rows))
