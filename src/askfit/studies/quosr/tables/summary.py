"""The QUOSR study's summaries."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.studies.common.metrics.intervals import Statistic
from askfit.studies.common.metrics.skeleton import canonical_skeleton
from askfit.studies.common.metrics.summary import newcomers_in, summarise, summarise_newcomers

METRICS: dict[str, Statistic] = dict.fromkeys(
    ["solved", "r2", "isclose", "skeleton_match", "distinct_x"], "mean"
)
CONTROLS = ("_shuffled", "_misled")  # an arm's control has its name, with one of these endings


def mark_seen(cases: pd.DataFrame, training_skeletons: Iterable[str]) -> pd.DataFrame:
    """The cases, with the column `seen`: whether training had the case's skeleton."""
    known = {canonical_skeleton(parse(text)) for text in training_skeletons}
    seen = {text: canonical_skeleton(parse(text)) in known for text in cases["target"].unique()}
    return cases.assign(seen=cases["target"].map(seen))


def as_summary_rows(cases: pd.DataFrame) -> pd.DataFrame:
    """Each case twice: in the subset `all`, and in `seen` or `unseen`."""
    by_skeleton = cases.assign(subset=np.where(cases["seen"], "seen", "unseen"))
    rows = pd.concat([cases.assign(subset="all"), by_skeleton], ignore_index=True)
    return rows.assign(equation=rows["case"])


def summarise_quosr(cases: pd.DataFrame) -> pd.DataFrame:
    """A researcher's own arms, which name no regressor, are paired by case with every other."""
    rows, arms = as_summary_rows(cases), set(cases["arm"])
    own = newcomers_in(cases)
    summary = summarise(
        rows[~rows["arm"].isin(own)],
        METRICS,
        [pair for arm in arms for pair in comparisons_of(arm)],
        paired_within=["regressor", "protocol"],
        same_seeds=arms,
    )
    return pd.concat([summary, summarise_newcomers(rows, own, METRICS)]) if own else summary


def comparisons_of(arm: str) -> list[tuple[str, str]]:
    """Every arm against `uniform`, `best_fixed` and its own control, and what else it must beat."""
    if arm.endswith(CONTROLS):
        # A misled policy is a fixed design, and shows how much of a gain needs no adapting.
        return [(arm.rpartition("_")[0], arm)] + [(arm, "chebyshev")] * arm.endswith("_misled")
    references = ["uniform", "best_fixed"]
    references += ["query"] * arm.startswith("query_")
    references += ["query_unguarded"] * arm.endswith("_unguarded")
    references += ["normal", "origin"] * (arm in ("query", "query_unguarded"))
    references += ["chebyshev"] * (arm in ("query", "query_improved"))
    return [(arm, reference) for reference in references if reference != arm]
