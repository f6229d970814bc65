"""Whether evolution's mechanism ran: two rows of the summary for each arm, from its curves."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from askfit.studies.common.metrics.intervals import estimate

METRICS = {"pareto_share": "pareto", "children_surviving": "surviving"}  # and each one's column


def summarise_mechanism(trials: Mapping[str, Sequence[pd.DataFrame]]) -> pd.DataFrame:
    """Each trial gives its mean over all its generations, and `n` counts the trials.

    `pareto_share` is the share of generations in which Pareto selection ran, with two or more
    finite MSEs to compare. `children_surviving` is the share of children that became parents.
    """
    rows = [
        {"arm": arm, "metric": metric, "n": len(curves)}
        | estimate(np.array([[[curve[column][1:].mean()]] for curve in curves]))._asdict()
        for arm, curves in trials.items()
        for metric, column in METRICS.items()
        if all(column in curve for curve in curves)  # the first release kept no survivors
    ]
    return pd.DataFrame(rows).assign(regressor="srne", protocol="greedy", test_set="evolution")
