"""The setting that experimenters face: few points, with noise."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.experiment import Design, run_experiment
from askfit.studies.quosr.evaluation.library import Library
from askfit.studies.quosr.evaluation.scoring import score_fits


def evaluate_under_noise(
    library: Library,
    design: Design,
    cases: Corpus,
    conditions: Iterable[tuple[int, float]],
    seed: int,
    misled: bool = False,
) -> pd.DataFrame:
    """One regressor for every design, at each number of points and level of noise."""
    tables = []
    for points, noise in conditions:
        x, y = run_experiment(design, cases.functions, points, library.x_limit, seed, noise, misled)
        fits, measured = map(library.shortest, x, y), replace(cases, x=x, y=y)
        tables.append(score_fits(measured, fits, "library", "description_length", noise))
    return pd.concat(tables, ignore_index=True)
