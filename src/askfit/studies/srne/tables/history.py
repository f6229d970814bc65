"""The course of the trials, and where their populations ended: the paper's Figures 2 to 5."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from askfit.studies.common.metrics.intervals import Statistic, estimate
from askfit.studies.common.metrics.pareto import non_dominated
from askfit.studies.srne.arms import BUILT_IN

CURVES: dict[str, Statistic] = {
    "ce": "mean",
    "validation_ce": "mean",
    "mse": "median",
    "invalid": "mean",
    "pareto": "mean",
    "pareto_ever": "mean",
}
CE_CURVES = ("ce", "validation_ce")  # A control decodes nothing, so it has only these.
MAX_CURVE_POINTS = 101  # so that they fall on round generations
FIRST_GENERATIONS = 50  # all of them are kept, for Figure 2


def summarise_history(trials: Mapping[str, Sequence[pd.DataFrame]]) -> pd.DataFrame:
    """Each arm's curves over its trials, with intervals, at some of the generations.

    `pareto` is the share of the generations so far in which Pareto selection ran, and
    `pareto_ever` the share of trials in which it has run at all. An arm's curves end with its
    shortest trial. Those that go on are followed alone as well, as the arm `<arm>_long`.
    """
    rows = []
    for arm, histories in trials.items():
        shortest = min(map(len, histories))
        rows += _curves(arm, [history[:shortest] for history in histories])
        if longer := [history for history in histories if len(history) > shortest]:
            rows += _curves(f"{arm}_long", longer)
    return pd.DataFrame(rows)


def _curves(arm: str, histories: list[pd.DataFrame]) -> list[dict[str, Any]]:
    last = len(histories[0]) - 1
    is_control = arm in BUILT_IN and BUILT_IN[arm].control_for
    spaced = np.linspace(0, last, MAX_CURVE_POINTS).round().astype(int)
    shown = np.union1d(spaced, range(min(FIRST_GENERATIONS, last) + 1))
    curves = {name: np.stack([history[name] for history in histories]) for name in histories[0]}
    so_far = curves["pareto"].cumsum(axis=1)
    curves |= {"pareto": so_far / curves["generation"].clip(1), "pareto_ever": so_far > 0}
    return [
        {"arm": arm, "generation": generation, "metric": metric, "n": len(histories)}
        | estimate(curves[metric][:, generation, None, None].astype(float), kind)._asdict()
        for generation in shown
        for metric, kind in CURVES.items()
        if metric in CE_CURVES or not is_control
    ]


def tabulate_fronts(populations: pd.DataFrame) -> pd.DataFrame:
    """Every trial's last population, with each arm's front of all its trials marked."""
    arms = populations[populations["role"] == "front"].groupby("arm")
    for name, losses in {"meta_front": ["ce", "mse"], "test_front": ["ted", "nmse"]}.items():
        best = [
            i for _, rows in arms for i in rows.index[non_dominated(*rows[losses].to_numpy().T)]
        ]
        populations = populations.assign(**{name: populations.index.isin(best)})
    return populations
