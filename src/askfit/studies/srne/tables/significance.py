"""The paper's significance tests, and the same for the controls."""

from collections.abc import Iterator, Sequence

import pandas as pd

from askfit.studies.common.metrics.ranks import Comparison, rank_tests
from askfit.studies.srne.arms import NEURAL_BASELINES, readings_in
from askfit.studies.srne.tables.summary import with_unseen


def tabulate_tests(cases: pd.DataFrame) -> pd.DataFrame:
    """Each reading of SRNE against other arms. All are losses, so a negative effect wins."""
    cases, tables = with_unseen(cases.assign(inexact=1 - cases["exact"].astype(float))), []
    for arm, *controls in readings_in(cases):
        own = cases[cases["arm"] == arm]
        families = {
            "table1": _by_case(
                own, cases, "unseen", NEURAL_BASELINES, ["ted", "nmse", "one_minus_r2"]
            ),
            "table2": _by_case(own, cases, "benchmark", ["pysr"], ["ted", "mse"]),
            "controls": _by_trial(own, cases, controls),
        }
        tested = pd.concat({name: rank_tests(f) for name, f in families.items()}, names=["family"])
        tables.append(tested.reset_index(level="family").assign(arm=arm))
    return pd.concat(tables)


def _by_case(
    own: pd.DataFrame,
    cases: pd.DataFrame,
    test_set: str,
    arms: Sequence[str],
    metrics: Sequence[str],
) -> Iterator[Comparison]:
    """As in the paper, a sample is the cases. Each is the median over the trials."""
    cases = cases[cases["test_set"] == test_set]
    for (arm, protocol), other in cases[cases["arm"].isin(arms)].groupby(["arm", "protocol"]):
        for metric in metrics:
            labels = {"test_set": test_set, "versus": arm, "protocol": protocol, "metric": metric}
            ours, theirs = (
                rows.groupby("case")[metric].median().to_numpy(float)
                for rows in (_beside(own, other), other)
            )
            yield labels, ours, theirs


def _by_trial(own: pd.DataFrame, cases: pd.DataFrame, arms: Sequence[str]) -> Iterator[Comparison]:
    """A sample is the trials that both arms have. Each is a mean, so the metrics must be finite."""
    cases = cases[cases["test_set"].isin(["evolution", "held_out", "novel"])]
    trials = own.groupby("generation")["seed"].transform("nunique")
    own = own[trials == trials.max()]  # not the generation that only the longest trials reach
    for (arm, test_set), other in cases[cases["arm"].isin(arms)].groupby(["arm", "test_set"]):
        for metric in ("ce", "ted", "inexact"):
            labels = {"test_set": test_set, "versus": arm, "protocol": "greedy", "metric": metric}
            ours, theirs = (
                rows.groupby("seed")[metric].mean().to_numpy(float)
                for rows in (_beside(own[own["seed"].isin(other["seed"])], other), other)
            )
            yield labels, ours, theirs


def _beside(own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """On the other's test set, at its generation if it has one, and otherwise at the last."""
    generation = (other if other["generation"].notna().any() else own)["generation"].max()
    return own[(own["generation"] == generation) & own["test_set"].isin(other["test_set"])]
