"""The JSON that goes to PySR's own environment, and the scoring of what comes back."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.peers import export_points, read_formula
from askfit.studies.srne.evaluation.scoring import score_equations


def export_cases(cases: Corpus, paths: list[Path], seed: int) -> None:
    """Split the cases over `paths`. PySR gets their points and nothing else."""
    for path, shard in zip(paths, np.array_split(np.arange(len(cases)), len(paths)), strict=True):
        export_points(path, cases, shard.tolist(), seed)


def score_formulas(cases: Corpus, paths: Iterable[Path], x_limit: float) -> pd.DataFrame:
    """One row a case, from the files that PySR wrote."""
    by_case = {row["case"]: row for path in paths for row in json.loads(path.read_text())}
    rows = [by_case[case] for case in range(len(cases))]
    scores = score_equations(cases, [read_formula(row["formula"]) for row in rows], x_limit)
    return scores.assign(
        seconds=[row["seconds"] for row in rows],
        test_set="benchmark",
        arm="pysr",
        regressor="pysr",
        protocol="search",
        seed=0,
    )
