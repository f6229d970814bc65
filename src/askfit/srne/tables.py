"""The SRNE study's result tables."""

import numpy as np
import pandas as pd

from askfit.metrics.intervals import Statistic, estimate
from askfit.metrics.summary import summarise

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
}
MAX_CURVE_POINTS = 200


def summarise_srne(cases: pd.DataFrame) -> pd.DataFrame:
    # A benchmark case is one of several samples of an equation. Any other is a draw of its own.
    equation = cases["target"].where(cases["test_set"] == "benchmark", cases["case"].astype(str))
    comparisons = [("srne", "pretrained"), ("srne", "pysr")]
    return summarise(cases.assign(equation=equation), METRICS, comparisons)


def summarise_history(history: pd.DataFrame) -> pd.DataFrame:
    """Each curve over the trials, with its interval, at up to `MAX_CURVE_POINTS` generations.

    `pareto` is the share of the generations so far in which Pareto selection ran.
    """
    last = history["generation"].max()
    shown = np.unique(np.linspace(0, last, MAX_CURVE_POINTS).round().astype(int))
    so_far = history.groupby("seed")["pareto"].cumsum() / history["generation"].clip(lower=1)
    history = history.assign(pareto=so_far)[history["generation"].isin(shown)]
    return pd.DataFrame(
        {"generation": generation, "metric": metric, "n": len(trials)}
        | estimate(trials[metric].to_numpy(float)[:, None, None], statistic)._asdict()
        for generation, trials in history.groupby("generation")
        for metric, statistic in CURVES.items()
    )


def tabulate_times(
    cases: pd.DataFrame, pretraining: pd.DataFrame, history: pd.DataFrame
) -> pd.DataFrame:
    """Wall times for Table 2: all pretraining, one trial, and one pass over the benchmark cases."""
    pretrain = pretraining.groupby("seed")["seconds"].max()
    training = {
        "pretrained": (pretrain.mean(), np.nan),
        "srne": (pretrain.sum(), history.groupby("seed")["seconds"].max().mean()),
    }
    benchmark = cases[cases["test_set"] == "benchmark"]
    testing = benchmark.groupby(["arm", "seed"])["seconds"].sum().groupby("arm").mean()
    return pd.DataFrame(
        [
            (arm, *training.get(str(arm), (np.nan, np.nan)), seconds)
            for arm, seconds in testing.items()
        ],
        columns=["arm", "pretraining_seconds", "evolution_seconds", "testing_seconds"],
    ).assign(cases=benchmark["case"].nunique())
