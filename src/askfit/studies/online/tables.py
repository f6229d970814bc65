"""Summarise the scores of single laws as the table `online_summary.csv`.

The metric `recovered` is the fraction of laws recovered, and `query_seconds` the CPU time that a
design takes for a point. `uniform_worth` is the number of uniform points that recover as many laws.
"""

import numpy as np
import pandas as pd

from askfit.studies.common.statistics import COLUMNS, as_grid, resampled_means, summarise
from askfit.studies.online.settings import CONTROL_SUFFIX, Online

# Under this name, the uniform arm at the largest common budget is paired with every other budget.
UNIFORM_IN_FULL = "uniform_in_full"


def summarise_online(cases: pd.DataFrame, settings: Online) -> pd.DataFrame:
    """Summarise every arm on each suite, and on the generated laws of each number of variables."""
    generated = cases[cases["subset"] == "generated"]
    by_size = generated.assign(subset=generated["variables"].astype(str) + " variables")
    cases = pd.concat([cases, by_size]).assign(test_set="online", noise=settings.noise)
    in_full = cases[(cases["arm"] == "uniform") & (cases["points"] == max(settings.points))]
    in_full = in_full.assign(arm=UNIFORM_IN_FULL, points=np.nan)
    adaptive, arms = settings.adaptive_arms, set(cases["arm"])
    pairs = [(arm, arm + CONTROL_SUFFIX) for arm in adaptive]
    for arm in ["latin_hypercube", "best_fixed", *adaptive]:
        pairs += [(arm, other) for other in ("uniform", UNIFORM_IN_FULL, "best_fixed", "committee")]
    pairs = [(arm, other) for arm, other in pairs if arm != other]
    with_seeds = [arm + suffix for arm in settings.trained_arms for suffix in ("", CONTROL_SUFFIX)]
    both = pd.concat([cases, in_full])
    rates = summarise(both, {"recovered": "mean"}, pairs, same_seeds=with_seeds, reported=arms)
    timed = cases[cases["arm"].isin(adaptive) & (cases["points"] == max(settings.points))]
    times = summarise(timed, {"query_seconds": "median"}, [])
    worth = [_uniform_worth(rows) for _, rows in cases.groupby("subset")]
    return pd.concat([rates, times, *worth], ignore_index=True).reindex(columns=COLUMNS)


def _uniform_worth(cases: pd.DataFrame) -> pd.DataFrame:
    """Read each arm's rate off the uniform arm's curve, in the data and in each resample of it."""
    uniform = cases[cases["arm"] == "uniform"].groupby("points")
    budgets = np.array([points for points, _ in uniform])
    curves = np.column_stack([_rates(rows) for _, rows in uniform])
    table = []
    for (arm, points), rows in cases[cases["arm"] != "uniform"].groupby(["arm", "points"]):
        worth = [
            equivalent_points(*pair, budgets) for pair in zip(_rates(rows), curves, strict=True)
        ]
        low, high = np.quantile(worth[1:], [0.025, 0.975])
        labels = rows.iloc[0][["test_set", "subset", "noise"]].to_dict()
        labels |= {"arm": arm, "points": points, "metric": "uniform_worth", "n": len(rows)}
        table.append(labels | {"value": worth[0], "low": low, "high": high})
    return pd.DataFrame(table)


def _rates(rows: pd.DataFrame) -> np.ndarray:
    """Return the fraction recovered, followed by that of each bootstrap resample."""
    grid = as_grid(rows, "recovered")
    return np.append(grid.mean(), resampled_means(grid))


def equivalent_points(rate: float, curve: np.ndarray, budgets: np.ndarray) -> float:
    """Return the budget at which the `curve` of rates first reaches `rate`.

    It is interpolated in the logarithm of the budget. Beyond the curve's ends, it is the smallest
    or the largest budget.
    """
    reached = np.flatnonzero(curve >= rate)
    if not len(reached) or not reached[0]:
        return float(budgets[0 if len(reached) else -1])
    around = slice(reached[0] - 1, reached[0] + 1)
    return float(np.exp(np.interp(rate, curve[around], np.log(budgets[around]))))
