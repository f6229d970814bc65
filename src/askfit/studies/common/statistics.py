"""95% bootstrap intervals that resample both seeds and equations.

From one row a test case to a study's summary table.

Mann-Whitney U tests, with effect sizes.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from askfit.seeds import random_stream

RESAMPLES = 2000
CELLS_AT_ONCE = 100_000  # resamples times values, which then fit in the CPU's cache

Statistic = Literal["mean", "median"]


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def estimate(values: np.ndarray, statistic: Statistic = "mean") -> Estimate:
    """values: (seeds, equations, samples). An equation's samples are resampled together."""
    value = values.mean() if statistic == "mean" else np.median(values)
    return _bounded(value, _resampled(values, statistic, "first"))


def difference(first: np.ndarray, second: np.ndarray, same_seeds: bool = False) -> Estimate:
    """The difference of two means over the same equations.

    With `same_seeds`, seed k of one side shares its random draws with seed k of the other, so the
    two are resampled together. Both sides must then have the same seeds.
    """
    if first.shape[1:] != second.shape[1:] or (same_seeds and len(first) != len(second)):
        raise ValueError(f"Cannot pair {first.shape} with {second.shape}")
    side = "first" if same_seeds else "second"
    draws = _resampled(first, "mean", "first") - _resampled(second, "mean", side)
    return _bounded(first.mean() - second.mean(), draws)


def _resampled(values: np.ndarray, statistic: Statistic, side: str) -> np.ndarray:
    n_seeds, n_equations, n_samples = values.shape
    seeds, equations = _counts(n_seeds, side), _counts(n_equations, "equations")
    if statistic == "mean":
        return ((seeds @ values.mean(axis=2)) * equations).sum(axis=1) / (n_seeds * n_equations)
    order = np.argsort(values, axis=None)
    seed, equation, _ = np.unravel_index(order, (n_seeds, n_equations, n_samples))
    middle, at_once = [], max(CELLS_AT_ONCE // values.size, 1)
    for first in range(0, RESAMPLES, at_once):
        some = slice(first, first + at_once)
        ranks = np.cumsum(seeds[some, seed] * equations[some, equation], axis=1)
        halves = [(2 * ranks < size).sum(axis=1) for size in (values.size, values.size + 1)]
        middle.append(np.stack(halves, axis=1))
    return values.ravel()[order][np.concatenate(middle)].mean(axis=1)


@lru_cache(maxsize=32)
def _counts(items: int, name: str) -> np.ndarray:
    """(resamples, items): how often each item is drawn. The same name gives the same draws."""
    return random_stream("bootstrap", name).multinomial(items, np.ones(items) / items, RESAMPLES)


def _bounded(value: float, draws: np.ndarray) -> Estimate:
    # Without interpolation, an infinite draw gives an infinite bound rather than NaN.
    low, high = np.quantile(draws, [0.025, 0.975], method="inverted_cdf")
    return Estimate(float(value), float(low), float(high))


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


def external_arms_in(cases: pd.DataFrame) -> set[str]:
    """The arms that came as files of formulas, and so name no regressor."""
    return set(cases.loc[cases["regressor"].isna(), "arm"]) if "regressor" in cases else set()


def summarise_external_arms(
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


Comparison = tuple[Mapping[str, Any], np.ndarray, np.ndarray]  # its labels, and the two samples


def rank_tests(family: Iterable[Comparison]) -> pd.DataFrame:
    """Two-sided tests, with Bonferroni's correction over the whole family.

    `effect` is the rank-biserial correlation: -1 if every value of the first sample is below every
    value of the second, and 1 if above.
    """
    family, rows = list(family), []
    for labels, first, second in family:
        u, p = mannwhitneyu(first, second)
        p = np.nan_to_num(p, nan=1)  # all values are tied
        rows.append(
            {**labels, "n": len(first), "n_versus": len(second), "u": u, "p": p}
            | {"p_bonferroni": min(p * len(family), 1)}
            | {"effect": 2 * u / (len(first) * len(second)) - 1}
        )
    return pd.DataFrame(rows)
