"""The summary of `srne_pareto`'s variants: the positive control, and the tries to generalise."""

from collections.abc import Mapping, Sequence

import pandas as pd

from askfit.studies.common.metrics.summary import summarise
from askfit.studies.srne.tables.mechanism import summarise_mechanism
from askfit.studies.srne.tables.summary import METRICS, as_summary_rows


def summarise_variants(
    cases: pd.DataFrame, curves: Mapping[str, Sequence[pd.DataFrame]]
) -> pd.DataFrame:
    """Each variant's scores, and what it adds to its own founders: the arm `<variant>_founder`."""
    first = cases["generation"] == 0
    cases = cases.assign(
        arm=cases["arm"].mask(first, cases["arm"] + "_founder"),
        generation=cases["generation"].mask(first),
    )
    pairs = [(arm, f"{arm}_founder") for arm in curves]
    scores = summarise(as_summary_rows(cases), METRICS, pairs, ["generation"], set(cases["arm"]))
    return pd.concat([scores, summarise_mechanism(curves)]).astype({"generation": "Int64"})
