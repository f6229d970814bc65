"""The QUOSR study's summaries."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.studies.common.metrics.intervals import Statistic
from askfit.studies.common.metrics.skeleton import canonical_skeleton
from askfit.studies.common.metrics.summary import newcomers_in, summarise, summarise_newcomers
from askfit.studies.quosr.arms import EXTRA_REGRESSORS, arm_named

METRICS: dict[str, Statistic] = dict.fromkeys(
    ["solved", "r2", "isclose", "skeleton_match", "distinct_x"], "mean"
)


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
        [pair for arm in arms for pair in arm_named(arm).comparisons],
        paired_within=["regressor", "protocol"],
        same_seeds=arms,
    )
    return pd.concat([summary, summarise_newcomers(rows, own, METRICS)]) if own else summary


def without_papers_rows(table: pd.DataFrame, papers_arms: Collection[str]) -> pd.DataFrame:
    """Return the rows that name an arm or a regressor of the extras."""
    arms = table.filter(["arm", "versus"])
    names_extra_arm = (arms.notna() & ~arms.isin(papers_arms)).any(axis=1)
    return table[names_extra_arm | table["regressor"].isin(EXTRA_REGRESSORS)]
