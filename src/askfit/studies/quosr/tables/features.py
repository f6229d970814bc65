"""The test set `features`: its summary, and where the designs asked."""

import numpy as np
import pandas as pd

from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.metrics.summary import summarise
from askfit.studies.quosr.arms import arm_named
from askfit.studies.quosr.features import FAMILIES, places_of, scoring_points


def summarise_features(cases: pd.DataFrame) -> pd.DataFrame:
    """Over all the cases, and with each family as a `subset`."""
    rows = pd.concat([cases.assign(subset="all"), cases.assign(subset=cases["target"])])
    arms = set(cases["arm"])
    pairs = [pair for arm in arms for pair in arm_named(arm).comparisons]
    pairs += [("query_adaptive", "bayes"), ("query_adaptive_pooled", "query_adaptive")]
    rows = rows.assign(equation=rows["case"])
    return summarise(rows, {"r2": "mean", "distinct_x": "mean"}, pairs, same_seeds=arms)


def tabulate_closing_in(cases: pd.DataFrame, functions: Corpus, x_limit: float) -> pd.DataFrame:
    """Rows of three kinds, each with an `x` and a `y`.

    `curve` and `point` are the first case of each family, and what `query_adaptive`'s first seed
    measured there. `distance` has each arm's median distance from the feature at each `step`.
    """
    x, shown = scoring_points(x_limit), cases.query("arm == 'query_adaptive' and seed == 0")
    parts = []
    for row in shown.head(len(FAMILIES)).to_dict("records"):
        (y,) = functions.functions[row["case"] : row["case"] + 1](x[:, None])
        parts.append({"kind": "curve", "family": row["target"], "x": x, "y": y})
        asked = {"step": np.arange(len(row["x"])) + 1, "x": row["x"], "y": row["y"]}
        parts.append({"kind": "point", "family": row["target"], "arm": row["arm"]} | asked)
    for arm, rows in cases.groupby("arm"):
        distances = abs(np.stack(list(rows["x"])) - places_of(functions)[rows["case"], None])
        steps = np.arange(distances.shape[1]) + 1
        parts.append({"kind": "distance", "arm": arm, "step": steps, "y": np.median(distances, 0)})
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)
