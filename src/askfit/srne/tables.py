"""The SRNE study's result tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from askfit.metrics.intervals import Statistic, estimate
from askfit.metrics.pareto import non_dominated
from askfit.metrics.summary import summarise
from askfit.srne.equations import UNSEEN

# Numeric errors have no upper bound, so they are summarised by medians, as in the paper.
METRICS: dict[str, Statistic] = {
    "ce": "mean",
    "valid": "mean",
    "exact": "mean",
    "ted": "mean",
    "mse": "median",
    "nmse": "median",
    "one_minus_r2": "median",
}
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

RIVALS = ["symbolicgpt", "nesymres", "symformer"]
SHARING_FOUNDERS = ["best_founder", "srne", "ce_only", "more_sgd"]
COMPARISONS = [
    *(("srne", other) for other in ["pretrained", "ce_only", "more_sgd", "pysr"]),
    *((rival, "srne") for rival in RIVALS),  # this way round, a row names the rival's protocol
    *((arm, "best_founder") for arm in SHARING_FOUNDERS[1:]),
]


def name_founders(cases: pd.DataFrame) -> pd.DataFrame:
    """A trial's champion at generation 0 is the arm `best_founder`. Its controls share it."""
    first = cases["generation"] == 0
    founders = cases[first & (cases["arm"] == "srne")].assign(arm="best_founder", generation=np.nan)
    return pd.concat([cases[~first], founders], ignore_index=True)


def with_unseen(cases: pd.DataFrame) -> pd.DataFrame:
    """The test set `unseen` is a part of `benchmark`."""
    unseen = cases[(cases["test_set"] == "benchmark") & cases["target"].isin(UNSEEN)]
    return pd.concat([cases, unseen.assign(test_set="unseen")], ignore_index=True)


def summarise_srne(cases: pd.DataFrame) -> pd.DataFrame:
    rows = _with_equations(with_unseen(cases))
    summary = summarise(rows, METRICS, COMPARISONS, ["generation"], SHARING_FOUNDERS)
    return summary.astype({"generation": "Int64"})


def summarise_repair(cases: pd.DataFrame) -> pd.DataFrame:
    arms = set(cases["arm"])
    comparisons = [(arm, "repaired") for arm in arms - {"repaired"}]
    return summarise(_with_equations(cases), METRICS, comparisons, ["protocol"], arms)


def _with_equations(cases: pd.DataFrame) -> pd.DataFrame:
    """A benchmark case is one of several samples of an equation. Any other is a draw of its own."""
    repeated = cases["test_set"].isin(["benchmark", "unseen"])
    return cases.assign(equation=cases["target"].where(repeated, cases["case"].astype(str)))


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
