"""From one row a test case to a study's summary table."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from askfit.studies.common.metrics.intervals import Statistic, difference, estimate

KEYS = ["arm", "regressor", "protocol", "test_set", "subset", "points", "noise", "generation"]
COLUMNS = [*KEYS, "versus", "metric", "value", "low", "high", "n"]

# Arms are paired wherever these agree.
_CONDITIONS = ["test_set", "subset", "points", "noise"]


def summarise(
    cases: pd.DataFrame,
    metrics: Mapping[str, Statistic],
    comparisons: Iterable[tuple[str, str]],
    paired_within: Iterable[str] = (),
    same_seeds: Collection[str] = (),
    reported: Collection[str] | None = None,
) -> pd.DataFrame:
    """Every metric of every arm, and paired differences of the means for each (arm, versus).

    `cases` has some of `KEYS`, the columns `seed`, `equation` and `case`, and one per metric.
    A metric that an arm lacks altogether is skipped. A single missing value is an error, since a
    failure must be scored as one.

    Two arms are paired where they agree on `paired_within`, or one leaves it blank and the row
    takes the other's. The arms in `same_seeds` share the random draws of each seed. With
    `reported`, only those arms get rows of their own.
    """
    keys = [key for key in KEYS if key in cases]
    shared = [key for key in [*_CONDITIONS, *paired_within] if key in cases]
    groups: list[tuple[dict[str, Any], dict[str, np.ndarray]]] = [
        (
            dict(zip(keys, labels, strict=True)),
            {name: as_grid(rows, name) for name in metrics if rows[name].notna().any()},
        )
        for labels, rows in cases.groupby(keys, dropna=False)
    ]
    table = [
        {**labels, "metric": name, **estimate(grid, metrics[name])._asdict(), "n": grid.size}
        for labels, grids in groups
        if reported is None or labels["arm"] in reported
        for name, grid in grids.items()
    ]
    pairs = set(comparisons)
    table += [
        labels
        | {key: other[key] for key in shared if pd.isna(labels[key])}
        | {"versus": other["arm"], "metric": name}
        | paired(grid, other_grids[name], {labels["arm"], other["arm"]} <= set(same_seeds))
        for labels, grids in groups
        for other, other_grids in groups
        if (labels["arm"], other["arm"]) in pairs
        and all(pd.isna(labels[k]) or pd.isna(other[k]) or labels[k] == other[k] for k in shared)
        for name, grid in grids.items()
        if metrics[name] == "mean" and name in other_grids
    ]
    return pd.DataFrame(table).reindex(columns=COLUMNS)


def newcomers_in(cases: pd.DataFrame) -> set[str]:
    """The arms that came as files of formulas, and so name no regressor."""
    return set(cases.loc[cases["regressor"].isna(), "arm"]) if "regressor" in cases else set()


def summarise_newcomers(
    cases: pd.DataFrame,
    newcomers: set[str],
    metrics: Mapping[str, Statistic],
) -> pd.DataFrame:
    """Arms with a blank regressor and protocol, each minus every other arm under all of its own."""
    comparisons = [(arm, other) for arm in newcomers for other in set(cases["arm"]) - {arm}]
    within = ["regressor", "protocol", "generation"]
    return summarise(cases, metrics, comparisons, within, reported=newcomers)


def paired(first: np.ndarray, second: np.ndarray, same_seeds: bool) -> dict[str, float]:
    """The difference of two grids' means, with its interval and `n`."""
    if same_seeds:  # an arm with fewer seeds is compared on those that both have
        first, second = first[: len(second)], second[: len(first)]
    return difference(first, second, same_seeds)._asdict() | {"n": first.size}


def as_grid(rows: pd.DataFrame, metric: str) -> np.ndarray:
    """One arm's values as (seeds, equations, samples)."""
    wide = rows.pivot(index="seed", columns=["equation", "case"], values=metric).sort_index(axis=1)
    grid = wide.to_numpy(float).reshape(len(wide), rows["equation"].nunique(), -1)
    if np.isnan(grid).any():
        raise ValueError(f"Some cases of {rows['arm'].iloc[0]} have no {metric}")
    return grid
