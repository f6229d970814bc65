"""Summarise the benchmark's scores for single cases as the table `engine_summary.csv`.

The column `test_set` says which experiment a case belongs to. Each experiment has its own metrics,
which are averaged with 95% bootstrap intervals, and its own pairs of arms to compare.
"""

import pandas as pd

from askfit.studies.common.statistics import COLUMNS, Statistic, summarise

PUBLIC_TEST_SETS = ["formulas", "nist", "measured", "tables"]
BASELINES = ["pysr", "pysr_accurate", "operon", "operon_accurate"]

SEARCH_METRICS = ["solved", "r2", "r2_inside", "seconds"]
ROBUSTNESS_METRICS = ["true_form", "wrongly_set_aside", "right_errors", "formula_claimed"]
ROBUSTNESS_METRICS += ["wild_kept", "misfit_noted", "seconds"]
# Public problems are reported one by one, and their pass-or-fail metrics are also pooled.
POOLED_METRICS = ["exact", "rss_matches", "stderr_matches", "close_and_small", "form_matches"]
PROBLEM_METRICS = [*POOLED_METRICS, "rss_ratio", "extra_constants"]
PROBLEM_METRICS += ["r2", "is_line", "saturates", "power", "error_ratio", "exponent_miss"]

# The univariate experiments report the paired difference of each of these (arm, versus).
COMPARISONS = [("engine", other) for other in ["no_network", *BASELINES]]
COMPARISONS += [(arm, "uniform") for arm in ["chebyshev", "committee", "query"]]
COMPARISONS += [("committee", "chebyshev"), ("query", "chebyshev"), ("committee", "query")]


def summarise_engine(cases: pd.DataFrame, proposer: str, policy: str) -> pd.DataFrame:
    """Summarise every experiment in `cases`.

    `proposer` and `policy` are the checksums of the two networks. The summary's column `regressor`
    names those that each row depends on.
    """
    summarisers = {
        "real_noise": _robustness,
        "several": _multivariate,
        "boxes": _boxes,
        "intervals": _intervals,
        "bands": _bands,
        "defaults": _defaults,
    }
    parts = [_univariate(cases[~cases["test_set"].isin([*PUBLIC_TEST_SETS, *summarisers])])]
    for test_set, summariser in summarisers.items():
        if len(rows := cases[cases["test_set"] == test_set]):
            parts.append(summariser(rows))
    for _, problems in cases[cases["test_set"].isin(PUBLIC_TEST_SETS)].groupby("test_set"):
        parts += [_pooled(problems), _by_problem(problems)]
    summary = pd.concat(parts, ignore_index=True).reindex(columns=COLUMNS)
    uses_proposer = ~summary["arm"].isin([*BASELINES, "polynomial", "own_formula"])
    uses_policy = (summary["arm"] == "query") | (summary["versus"] == "query")
    suffix = uses_policy.map({False: "", True: f"+policy-{policy}"})
    return summary.assign(regressor=(f"proposer-{proposer}" + suffix).where(uses_proposer))


def _univariate(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise all cases, and separately those whose true form the library has or lacks."""
    # A baseline's most accurate formula becomes an arm of its own, so that `versus` can name it.
    arm = cases["arm"].mask(cases["protocol"] == "accurate", cases["arm"] + "_accurate")
    protocol = cases["protocol"].mask(arm.isin(BASELINES))
    points = cases.groupby("test_set")["points"].transform("max")
    cases = cases.assign(arm=arm, protocol=protocol, points=points)
    # Only askfit's rows say whether the library has a case's true form, so the others copy that.
    seen = cases.groupby(["test_set", "case"])["seen"].transform("first")
    by_form = cases.assign(subset=seen.map({True: "seen", False: "unseen"})).dropna(subset="subset")
    cases = pd.concat([cases.assign(subset="all"), by_form], ignore_index=True)
    return summarise(cases, _means(cases, SEARCH_METRICS), COMPARISONS, ["protocol"])


def _robustness(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise each condition, and pair the tables with outliers with the same tables without."""
    pairs = [("typo", "equal"), ("wild", "equal")]
    return summarise(cases, _means(cases, ROBUSTNESS_METRICS), pairs)


def _multivariate(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise each suite, `all` the laws, and the subset `pysr` of those that PySR was given."""
    is_pysr = cases["arm"] == "pysr"
    given_to_pysr = cases[cases["case"].isin(cases.loc[is_pysr, "case"])].assign(subset="pysr")
    cases = pd.concat([cases[~is_pysr], cases[~is_pysr].assign(subset="all"), given_to_pysr])
    pairs = [("engine", "pysr"), ("engine", "operon"), ("engine_spare", "engine")]
    return summarise(cases, _means(cases, ["recovered", "compact", "seconds"]), pairs, ["protocol"])


def _boxes(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise the multivariate designs for each number of variables, and for all together."""
    cases = pd.concat([cases, cases.assign(subset="all")])
    return summarise(cases, _means(cases, ["r2", "r2_inside"]), [("committee", "latin_hypercube")])


def _intervals(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise the coverage for each size of table, and for all sizes with `points` left blank."""
    cases = pd.concat([cases, cases.assign(points=float("nan"))])
    return summarise(cases, _means(cases, ["covered", "covered_if_linear"]), [])


def _bands(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise each kind of band, and compare the averaged band with the best formula's."""
    metrics = _means(cases, ["covered", "covered_beyond", "width_ratio", "time_added"])
    return summarise(cases, metrics, [("averaged", "best_alone")])


def _defaults(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise each kind of noise as an arm. The ratio of widths is a median."""
    rates = ["covered", "covered_if_plain", "groups_differ", "warned", "is_power_law", "rounded"]
    medians: dict[str, Statistic] = {"width_ratio": "median"}
    return summarise(cases, _means(cases, rates) | medians, [])


def _pooled(problems: pd.DataFrame) -> pd.DataFrame:
    """Average over public problems each metric that every arm has for all of them or for none."""
    cases = problems.assign(seed=0, equation=problems["subset"], case=0, subset="all")
    by_arm = cases.groupby(["arm", "protocol"], dropna=False)
    poolable = [
        metric
        for metric in POOLED_METRICS
        if metric in cases and by_arm[metric].agg(lambda v: v.notna().nunique()).max() == 1
    ]
    return summarise(cases, _means(cases, [*poolable, "seconds"]), [])


def _by_problem(problems: pd.DataFrame) -> pd.DataFrame:
    """List each public problem's own scores, which have no intervals."""
    keys = ["arm", "protocol", "test_set", "subset"]
    long = problems.melt(keys, list(_means(problems, PROBLEM_METRICS)), var_name="metric")
    return long.dropna(subset="value").astype({"value": float}).assign(n=1)


def _means(cases: pd.DataFrame, metrics: list[str]) -> dict[str, Statistic]:
    """Ask `summarise` for the mean of each of these metrics that the cases have."""
    return {metric: "mean" for metric in metrics if metric in cases}
