"""The engine's summary."""

import pandas as pd

from askfit.studies.common.statistics import COLUMNS, Statistic, summarise

SEARCH_METRICS = ["solved", "r2", "r2_inside", "seconds"]
POOLED_METRICS = ["exact", "rss_matches", "stderr_matches", "close_and_small", "form_matches"]
PROBLEM_METRICS = [*POOLED_METRICS, "rss_ratio", "extra_constants"]
PROBLEM_METRICS += ["r2", "is_line", "saturates", "power", "error_ratio", "exponent_miss"]
REAL_NOISE_METRICS = ["true_form", "wrongly_set_aside", "right_errors", "formula_claimed"]
REAL_NOISE_METRICS += ["wild_kept", "misfit_noted", "seconds"]
OUTSIDE = ["formulas", "nist", "measured", "tables"]
PEERS = ["pysr", "pysr_accurate", "operon", "operon_accurate"]
COMPARISONS = [("engine", other) for other in ["no_network", *PEERS]]
COMPARISONS += [(arm, "uniform") for arm in ["chebyshev", "committee", "query"]]
COMPARISONS += [("committee", "chebyshev"), ("query", "chebyshev"), ("committee", "query")]


def summarise_engine(cases: pd.DataFrame, proposer: str, policy: str) -> pd.DataFrame:
    """The column `regressor` gets the checksums of the weights that a row used."""
    is_outside = cases["test_set"].isin(OUTSIDE)
    is_faulty = cases["test_set"] == "real_noise"
    own = {"several": _several, "boxes": _boxes, "intervals": _intervals, "bands": _bands}
    own |= {"defaults": summarise_defaults}
    is_search = ~is_outside & ~is_faulty & ~cases["test_set"].isin(own)
    parts = [_searches(cases[is_search]), summarise_real_noise(cases[is_faulty])]
    parts += [own[name](rows) for name in own if len(rows := cases[cases["test_set"] == name])]
    for _, problems in cases[is_outside].groupby("test_set"):
        parts += [_pooled(problems), _by_problem(problems)]
    summary = pd.concat(parts, ignore_index=True).reindex(columns=COLUMNS)
    uses_weights = ~summary["arm"].isin([*PEERS, "polynomial", "own_formula"])
    uses_policy = (summary["arm"] == "query") | (summary["versus"] == "query")
    names = uses_policy.map({False: "", True: f"+policy-{policy}"})
    return summary.assign(regressor=(f"proposer-{proposer}" + names).where(uses_weights))


def summarise_real_noise(cases: pd.DataFrame) -> pd.DataFrame:
    """Each condition is an arm. Those with wild rows are paired with the same tables without."""
    pairs = [("typo", "equal"), ("wild", "equal")]
    return summarise(cases, _means(cases, REAL_NOISE_METRICS), pairs)


def _searches(cases: pd.DataFrame) -> pd.DataFrame:
    # A peer's second answer becomes an arm, so that `versus` can name it.
    arm = cases["arm"].mask(cases["protocol"] == "accurate", cases["arm"] + "_accurate")
    points = cases.groupby("test_set")["points"].transform("max")
    cases = cases.assign(arm=arm, protocol=cases["protocol"].mask(arm.isin(PEERS)), points=points)
    # Only the engine's rows say whether the library holds a case's true form.
    seen = cases.groupby(["test_set", "case"])["seen"].transform("first")
    by_form = cases.assign(subset=seen.map({True: "seen", False: "unseen"})).dropna(subset="subset")
    cases = pd.concat([cases.assign(subset="all"), by_form], ignore_index=True)
    return summarise(cases, _means(cases, SEARCH_METRICS), COMPARISONS, ["protocol"])


def _several(cases: pd.DataFrame) -> pd.DataFrame:
    """`subset` is a suite, `all`, or `pysr` for the laws that PySR was given."""
    is_pysr = cases["arm"] == "pysr"
    share = cases[cases["case"].isin(cases.loc[is_pysr, "case"])].assign(subset="pysr")
    cases = pd.concat([cases[~is_pysr], cases[~is_pysr].assign(subset="all"), share])
    pairs = [("engine", "pysr"), ("engine", "operon"), ("engine_spare", "engine")]
    return summarise(cases, _means(cases, ["recovered", "compact", "seconds"]), pairs, ["protocol"])


def _boxes(cases: pd.DataFrame) -> pd.DataFrame:
    cases = pd.concat([cases, cases.assign(subset="all")])
    return summarise(cases, _means(cases, ["r2", "r2_inside"]), [("committee", "latin_hypercube")])


def _intervals(cases: pd.DataFrame) -> pd.DataFrame:
    """For each number of points, and with that blank for them all."""
    cases = pd.concat([cases, cases.assign(points=float("nan"))])
    return summarise(cases, _means(cases, ["covered", "covered_if_linear"]), [])


def summarise_defaults(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise each kind of noise as an arm. The ratio of widths is a median."""
    rates = ["covered", "covered_if_plain", "groups_differ", "warned", "is_power_law", "rounded"]
    medians: dict[str, Statistic] = {"width_ratio": "median"}
    return summarise(cases, _means(cases, rates) | medians, [])


def _bands(cases: pd.DataFrame) -> pd.DataFrame:
    metrics = _means(cases, ["covered", "covered_beyond", "width_ratio", "time_added"])
    return summarise(cases, metrics, [("averaged", "best_alone")])


def _pooled(problems: pd.DataFrame) -> pd.DataFrame:
    cases = problems.assign(seed=0, equation=problems["subset"], case=0, subset="all")
    # Not every table has every measure, and only one that all have can be pooled.
    whole = [
        m
        for m in POOLED_METRICS
        if m in cases
        and cases.groupby(["arm", "protocol"], dropna=False)[m]
        .agg(lambda v: v.notna().nunique())
        .max()
        == 1
    ]
    return summarise(cases, _means(cases, [*whole, "seconds"]), [])


def _by_problem(problems: pd.DataFrame) -> pd.DataFrame:
    keys = ["arm", "protocol", "test_set", "subset"]
    long = problems.melt(keys, list(_means(problems, PROBLEM_METRICS)), var_name="metric")
    return long.dropna(subset="value").astype({"value": float}).assign(n=1)


def _means(cases: pd.DataFrame, metrics: list[str]) -> dict[str, Statistic]:
    return {metric: "mean" for metric in metrics if metric in cases}
