"""This module turns the scores of single test cases into a study's summary table.

Every mean, median and paired difference gets a 95% percentile bootstrap interval. The bootstrap
resamples both the seeds and the equations, so the interval covers the variation between training
runs as well as that between test functions. Scores are held in arrays of shape (seeds, equations,
samples), where a sample is one set of points from an equation. `rank_tests` adds Mann-Whitney U
tests.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from askfit.seeds import random_stream

RESAMPLES = 2000
CELLS_PER_BLOCK = 100_000  # A block of this many resamples times values fits in the CPU's cache.

# The keys identify a group of cases. A row that has `versus` is a paired difference from that arm.
KEYS = ["arm", "regressor", "protocol", "test_set", "subset", "points", "noise", "generation"]
COLUMNS = [*KEYS, "versus", "metric", "value", "low", "high", "n"]
_CONDITIONS = ["test_set", "subset", "points", "noise"]  # Arms are paired only where these agree.

Statistic = Literal["mean", "median"]
Comparison = tuple[Mapping[str, Any], np.ndarray, np.ndarray]  # It holds labels and two samples.


class Estimate(NamedTuple):
    """An estimate has a value and the bounds of its 95% confidence interval."""

    value: float
    low: float
    high: float


def estimate(values: np.ndarray, statistic: Statistic = "mean") -> Estimate:
    """Return the mean or median of `values`, (seeds, equations, samples), with its interval.

    The samples of one equation are resampled together, as a cluster.
    """
    value = values.mean() if statistic == "mean" else np.median(values)
    return _percentile_interval(value, _bootstrap(values, statistic, seed_label="first"))


def difference(first: np.ndarray, second: np.ndarray, same_seeds: bool = False) -> Estimate:
    """Return the mean of `first` minus that of `second`, paired by equation.

    Both are (seeds, equations, samples). With `same_seeds`, seed k of one side shares its random
    draws with seed k of the other, so the two are resampled together. Both sides must then have the
    same number of seeds.
    """
    if first.shape[1:] != second.shape[1:] or (same_seeds and len(first) != len(second)):
        raise ValueError(f"Cannot pair scores of shapes {first.shape} and {second.shape}.")
    second_label = "first" if same_seeds else "second"
    draws = _bootstrap(first, "mean", "first") - _bootstrap(second, "mean", second_label)
    return _percentile_interval(first.mean() - second.mean(), draws)


def resampled_means(values: np.ndarray) -> np.ndarray:
    """Return the mean of each bootstrap resample. All calls draw the same equations."""
    return _bootstrap(values, "mean", seed_label="first")


def _bootstrap(values: np.ndarray, statistic: Statistic, seed_label: str) -> np.ndarray:
    """Return the statistic of each resample, (resamples,).

    All calls draw the same equations, and calls with the same `seed_label` draw the same seeds.
    """
    n_seeds, n_equations, _ = values.shape
    seed_counts = _resample_counts(n_seeds, seed_label)
    equation_counts = _resample_counts(n_equations, "equations")
    if statistic == "mean":
        totals = ((seed_counts @ values.mean(axis=2)) * equation_counts).sum(axis=1)
        return totals / (n_seeds * n_equations)
    # Sort once. A resample's median is then where its cumulative count reaches half of the total.
    order = np.argsort(values, axis=None)
    seed, equation, _ = np.unravel_index(order, values.shape)
    middle_pairs, block_size = [], max(CELLS_PER_BLOCK // values.size, 1)
    for start in range(0, RESAMPLES, block_size):
        block = slice(start, start + block_size)
        ranks = np.cumsum(seed_counts[block, seed] * equation_counts[block, equation], axis=1)
        middle = [(2 * ranks < size).sum(axis=1) for size in (values.size, values.size + 1)]
        middle_pairs.append(np.stack(middle, axis=1))
    return values.ravel()[order][np.concatenate(middle_pairs)].mean(axis=1)


@lru_cache(maxsize=32)
def _resample_counts(items: int, label: str) -> np.ndarray:
    """Return how often each item is drawn, (resamples, items). The label fixes the draws."""
    return random_stream("bootstrap", label).multinomial(items, np.ones(items) / items, RESAMPLES)


def _percentile_interval(value: float, draws: np.ndarray) -> Estimate:
    """Return `value` with the central 95% of the bootstrap draws as its interval."""
    # Without interpolation, an infinite draw gives an infinite bound rather than NaN.
    low, high = np.quantile(draws, [0.025, 0.975], method="inverted_cdf")
    return Estimate(float(value), float(low), float(high))


def as_grid(rows: pd.DataFrame, metric: str) -> np.ndarray:
    """Arrange one arm's values of a metric as (seeds, equations, samples). None may be missing."""
    wide = rows.pivot(index="seed", columns=["equation", "case"], values=metric).sort_index(axis=1)
    grid = wide.to_numpy(float).reshape(len(wide), rows["equation"].nunique(), -1)
    if np.isnan(grid).any():
        raise ValueError(f"Some cases of {rows['arm'].iloc[0]} have no {metric}.")
    return grid


def paired(first: np.ndarray, second: np.ndarray, same_seeds: bool) -> dict[str, float]:
    """Return the columns `value`, `low`, `high` and `n` for the difference of two grids' means."""
    if same_seeds:  # An arm with fewer seeds is compared on the seeds that both have.
        first, second = first[: len(second)], second[: len(first)]
    return difference(first, second, same_seeds)._asdict() | {"n": first.size}


def summarise(
    cases: pd.DataFrame,
    metrics: Mapping[str, Statistic],
    comparisons: Iterable[tuple[str, str]],
    paired_within: Iterable[str] = (),
    same_seeds: Collection[str] = (),
    reported: Collection[str] | None = None,
) -> pd.DataFrame:
    """Return every metric of every arm, and the paired differences of the means.

    `cases` has some of `KEYS`, the columns `seed`, `equation` and `case`, and one for each metric.
    A metric that an arm lacks altogether is skipped. A single missing value is an error, since a
    failure must be scored as a failure.

    `comparisons` lists the pairs (arm, versus). Two arms are paired where they agree on the test
    conditions and on the columns in `paired_within`. A blank agrees with any value, and the row
    takes that value. The arms in `same_seeds` share the random draws of each seed. If `reported` is
    given, only those arms get rows for their scores.
    """
    keys = [key for key in KEYS if key in cases]
    matched = [key for key in [*_CONDITIONS, *paired_within] if key in cases]
    # Each group has its labels, and a grid of values for each metric.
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
    for (labels, grids), (other, other_grids) in product(groups, groups):
        arms = labels["arm"], other["arm"]
        if arms not in pairs or not all(_agree(labels[key], other[key]) for key in matched):
            continue
        filled = labels | {key: other[key] for key in matched if pd.isna(labels[key])}
        for name, grid in grids.items():
            if metrics[name] == "mean" and name in other_grids:
                result = paired(grid, other_grids[name], set(arms) <= set(same_seeds))
                table.append(filled | {"versus": other["arm"], "metric": name} | result)
    return pd.DataFrame(table).reindex(columns=COLUMNS)


def _agree(first: Any, second: Any) -> bool:
    """Return whether two labels are equal, or either is blank."""
    return pd.isna(first) or pd.isna(second) or first == second


def external_arms_in(cases: pd.DataFrame) -> set[str]:
    """Return the arms that a user supplied as files of formulas, and so name no regressor."""
    return set(cases.loc[cases["regressor"].isna(), "arm"]) if "regressor" in cases else set()


def summarise_external_arms(
    cases: pd.DataFrame, newcomers: set[str], metrics: Mapping[str, Statistic]
) -> pd.DataFrame:
    """Summarise the external arms in `newcomers`, and pair each with every other arm.

    An external arm has no regressor, protocol or generation, so it is paired with the other arm
    once for each of these that the other arm has.
    """
    comparisons = [(arm, other) for arm in newcomers for other in set(cases["arm"]) - {arm}]
    within = ["regressor", "protocol", "generation"]
    return summarise(cases, metrics, comparisons, paired_within=within, reported=newcomers)


def rank_tests(family: Iterable[Comparison]) -> pd.DataFrame:
    """Run a two-sided Mann-Whitney U test on each comparison, with Bonferroni's correction.

    The column `effect` is the rank-biserial correlation. It is -1 if every value of the first
    sample is below every value of the second, and 1 if every value is above.
    """
    family, rows = list(family), []
    for labels, first, second in family:
        u, p = mannwhitneyu(first, second)
        p = np.nan_to_num(p, nan=1)  # SciPy gives NaN when all the values are tied.
        rows.append(
            {**labels, "n": len(first), "n_versus": len(second), "u": u, "p": p}
            | {"p_bonferroni": min(p * len(family), 1)}
            | {"effect": 2 * u / (len(first) * len(second)) - 1}
        )
    return pd.DataFrame(rows)
