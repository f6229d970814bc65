"""All the tables that summarise the SRNE study, and which of their rows each target writes."""

from collections.abc import Mapping, Sequence

import pandas as pd

from askfit.studies.srne.arms import BUILT_IN, EXTRA_ARMS, EXTRAS, PARETO
from askfit.studies.srne.tables.failures import tabulate_failures
from askfit.studies.srne.tables.history import summarise_history, tabulate_fronts
from askfit.studies.srne.tables.mechanism import summarise_mechanism
from askfit.studies.srne.tables.significance import tabulate_tests
from askfit.studies.srne.tables.summary import name_founders, summarise_srne
from askfit.studies.srne.tables.times import tabulate_times, training_costs


def tabulate_study(
    cases: pd.DataFrame,
    curves: Mapping[str, Sequence[pd.DataFrame]],
    pretraining_curves: Sequence[pd.DataFrame],
    populations: pd.DataFrame,
    x_limit: float,
) -> dict[str, pd.DataFrame]:
    """Return the tables by name. `curves` has the history of each trial of each evolved arm."""
    cases = name_founders(cases)
    timed = {arm: trials for arm, trials in curves.items() if not BUILT_IN[arm].control_for}
    return {
        "cases": cases,
        "summary": joined_summaries([summarise_srne(cases), summarise_mechanism(curves)]),
        "tests": tabulate_tests(cases),
        "history": summarise_history(curves),
        "fronts": tabulate_fronts(populations),
        "failures": tabulate_failures(cases[cases["arm"] == PARETO.arm], x_limit),
        "times": tabulate_times(cases, training_costs({"pretrained": pretraining_curves, **timed})),
    }


def joined_summaries(summaries: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of all these summaries, with generations as whole numbers."""
    return pd.concat(summaries).astype({"generation": "Int64"})


def rows_of_target(table: pd.DataFrame, target: str) -> pd.DataFrame:
    """Return the rows that one of the study's two targets writes. No row belongs to both.

    A row belongs to the extras if it names one of their arms. So does the whole family of tests
    against the controls, because its correction depends on how many tests it has.
    """
    is_extra = table.filter(["arm", "versus"]).isin(EXTRA_ARMS).any(axis=1)
    if "family" in table:
        is_extra |= table["family"] == "controls"
    return table[is_extra == (target == EXTRAS)]
