"""The course of the trials, and where their populations ended: the paper's Figures 2 to 5."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from askfit.studies.common.metrics.intervals import Statistic, estimate
from askfit.studies.common.metrics.pareto import non_dominated

CURVES: dict[str, Statistic] = {
    "ce": "mean",
    "validation_ce": "mean",
    "mse": "median",
    "invalid": "mean",
    "pareto": "mean",
    "pareto_ever": "mean",
}
MAX_CURVE_POINTS = 200
FIRST_GENERATIONS = 50  # all of them are kept, for Figure 2


def summarise_history(trials: Mapping[str, Sequence[pd.DataFrame]]) -> pd.DataFrame:
    """Each arm's curves over its trials, with intervals, at a few hundred generations.

    `pareto` is the share of the generations so far in which Pareto selection ran, and
    `pareto_ever` the share of trials in which it has run at all.
    """
    rows = []
    for arm, histories in trials.items():
        last = len(histories[0]) - 1
        spaced = np.linspace(0, last, MAX_CURVE_POINTS).round().astype(int)
        shown = np.union1d(spaced, range(min(FIRST_GENERATIONS, last) + 1))
        curves = {name: np.stack([h[name] for h in histories]) for name in histories[0]}
        so_far = curves["pareto"].cumsum(axis=1)
        curves |= {"pareto": so_far / curves["generation"].clip(1), "pareto_ever": so_far > 0}
        rows += [
            {"arm": arm, "generation": generation, "metric": metric, "n": len(histories)}
            | estimate(curves[metric][:, generation, None, None].astype(float), kind)._asdict()
            for generation in shown
            for metric, kind in CURVES.items()
            if arm == "srne" or metric.endswith("ce")  # `ce_only` decodes nothing
        ]
    return pd.DataFrame(rows)


def tabulate_fronts(populations: pd.DataFrame) -> pd.DataFrame:
    """Every trial's last population, with the fronts of all trials together marked."""
    fronts = populations[populations["role"] == "front"]
    for name, losses in {"meta_front": ["ce", "mse"], "test_front": ["ted", "nmse"]}.items():
        best = fronts.index[non_dominated(*fronts[losses].to_numpy().T)]
        populations = populations.assign(**{name: populations.index.isin(best)})
    return populations
