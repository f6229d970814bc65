"""SymbolicGPT against the number of measurements: the paper's Figure 3."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from askfit.data.corpus import Corpus
from askfit.data.experiment import Design, run_experiment
from askfit.nets.equation_net import EquationNet
from askfit.nets.pointnet import as_points
from askfit.quosr.evaluation import sample_and_fit
from askfit.quosr.scoring import score_fits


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
