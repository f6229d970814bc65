"""The SRNE study's summaries."""

import numpy as np
import pandas as pd

from askfit.studies.common.metrics.intervals import Statistic
from askfit.studies.common.metrics.summary import newcomers_in, summarise, summarise_newcomers
from askfit.studies.srne.arms import LITERAL, NEURAL_BASELINES, PARETO
from askfit.studies.srne.equations import UNSEEN

# Numeric errors have no upper bound, so they are summarised by medians, as in the paper.
METRICS: dict[str, Statistic] = {
    "ce": "mean",
    "valid": "mean",
    "exact": "mean",
    "ted": "mean",
    "mse": "median",
    "nmse": "median",
    "one_minus_r2": "median",
    "r2": "mean",  # clipped at 0, so that arms can be paired on a numeric score too
}
COMPARISONS = [
    *((r.arm, other) for r in (PARETO, LITERAL) for other in [*r[2:], "pretrained", "pysr"]),
    *((arm, r.founder) for r in (PARETO, LITERAL) for arm in r if arm != r.founder),
    # This way round, a row names the rival's protocol.
    *((rival, r.arm) for r in (PARETO, LITERAL) for rival in NEURAL_BASELINES),
]


def name_founders(cases: pd.DataFrame) -> pd.DataFrame:
    """A trial's champion at generation 0 becomes an arm of its own. Its controls share it."""
    first, names = cases["generation"] == 0, {r.arm: r.founder for r in (PARETO, LITERAL)}
    founders = cases[first & cases["arm"].isin(names)].replace({"arm": names})
    return pd.concat([cases[~first], founders.assign(generation=np.nan)], ignore_index=True)


def with_unseen(cases: pd.DataFrame) -> pd.DataFrame:
    """The test set `unseen` is a part of `benchmark`."""
    unseen = cases[(cases["test_set"] == "benchmark") & cases["target"].isin(UNSEEN)]
    return pd.concat([cases, unseen.assign(test_set="unseen")], ignore_index=True)


def as_summary_rows(cases: pd.DataFrame) -> pd.DataFrame:
    """The cases with the set `unseen` added, and the equation that each is a sample of."""
    return _with_equations(_with_r2(with_unseen(cases)))


def summarise_srne(cases: pd.DataFrame) -> pd.DataFrame:
    """A researcher's own arms, which name no regressor, are paired with every valid other."""
    rows = as_summary_rows(cases)
    own = newcomers_in(cases)
    built_in = rows[~rows["arm"].isin(own)]
    summary = summarise(built_in, METRICS, COMPARISONS, ["generation"], [*PARETO, *LITERAL])
    if own:
        valid = rows[rows["arm"] != "leaky"]
        summary = pd.concat([summary, summarise_newcomers(valid, own, METRICS)])
    return summary.astype({"generation": "Int64"})


def summarise_repair(cases: pd.DataFrame) -> pd.DataFrame:
    """Every arm's scores, and each ablation's paired difference from `repaired`."""
    arms = set(cases["arm"])
    comparisons = [(arm, "repaired") for arm in arms - {"repaired"}]
    return summarise(_with_equations(_with_r2(cases)), METRICS, comparisons, ["protocol"], arms)


def _with_r2(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.assign(r2=(1 - cases["one_minus_r2"]).clip(lower=0))


def _with_equations(cases: pd.DataFrame) -> pd.DataFrame:
    """A benchmark case is one of several samples of an equation. Any other is a draw of its own."""
    repeated = cases["test_set"].isin(["benchmark", "unseen"])
    return cases.assign(equation=cases["target"].where(repeated, cases["case"].astype(str)))
