"""SymbolicGPT against the number of measurements: the paper's Figure 3."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.pointnet import as_points
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.experiment import Design, run_experiment
from askfit.studies.quosr.evaluation.scoring import score_fits
from askfit.studies.quosr.evaluation.symbolicgpt import sample_and_fit


def evaluate_on_fewer_points(
    network: EquationNet,
    design: Design,
    cases: Corpus,
    budgets: Iterable[int],
    x_limit: float,
    nucleus: float,
    seed: int,
) -> pd.DataFrame:
    """The network is still the one that was fine-tuned on all the points."""
    tables = []
    for points in budgets:
        x, y = run_experiment(design, cases.functions, points, x_limit, seed)
        fits = sample_and_fit(network, as_points(x, y), x, y, nucleus, seed)
        tables.append(score_fits(replace(cases, x=x, y=y), fits, "symbolicgpt", "paper"))
    return pd.concat(tables, ignore_index=True)
