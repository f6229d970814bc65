"""The paper's significance tests, and the same for the controls."""

from collections.abc import Iterator, Sequence

import pandas as pd

from askfit.studies.common.metrics.ranks import Comparison, rank_tests
from askfit.studies.srne.tables.summary import RIVALS, with_unseen


def tabulate_tests(cases: pd.DataFrame) -> pd.DataFrame:
    """`srne` against the other arms. Every metric is a loss, so a negative effect favours it."""
    cases = with_unseen(cases.assign(inexact=1 - cases["exact"].astype(float)))
    families = {
        "table1": _by_case(cases, "unseen", RIVALS, ["ted", "nmse", "one_minus_r2"]),
        "table2": _by_case(cases, "benchmark", ["pysr"], ["ted", "mse"]),
        "controls": _by_trial(cases, ["best_founder", "ce_only", "more_sgd"]),
    }
    tables = {name: rank_tests(family) for name, family in families.items()}
    return pd.concat(tables, names=["family"]).reset_index(level="family")


def _by_case(
    cases: pd.DataFrame, test_set: str, arms: Sequence[str], metrics: Sequence[str]
) -> Iterator[Comparison]:
    """As in the paper, a sample is the cases. Each is the median over the trials."""
    cases = cases[cases["test_set"] == test_set]
    for (arm, protocol), other in cases[cases["arm"].isin(arms)].groupby(["arm", "protocol"]):
        for metric in metrics:
            labels = {"test_set": test_set, "versus": arm, "protocol": protocol, "metric": metric}
            ours, theirs = (
                rows.groupby("case")[metric].median().to_numpy(float)
                for rows in (_srne_beside(cases, other), other)
            )
            yield labels, ours, theirs


def _by_trial(cases: pd.DataFrame, arms: Sequence[str]) -> Iterator[Comparison]:
    """A sample is the trials. Each is the mean over the cases, so the metrics must be finite."""
    cases = cases[cases["test_set"].isin(["evolution", "held_out"])]
    for (arm, test_set), other in cases[cases["arm"].isin(arms)].groupby(["arm", "test_set"]):
        own = _srne_beside(cases[cases["test_set"] == test_set], other)
        for metric in ("ce", "ted", "inexact"):
            labels = {"test_set": test_set, "versus": arm, "protocol": "greedy", "metric": metric}
            ours, theirs = (
                rows.groupby("seed")[metric].mean().to_numpy(float) for rows in (own, other)
            )
            yield labels, ours, theirs


def _srne_beside(cases: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The arm `srne` at the other's generation if that has one, and otherwise at its last."""
    own = cases[cases["arm"] == "srne"]
    generation = (other if other["generation"].notna().any() else own)["generation"].max()
    return own[own["generation"] == generation]
