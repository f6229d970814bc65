"""The tables behind the pictures of single cases, and of where each design measures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.studies.common.data.corpus import Corpus

EXAMPLES = 4
CURVE_POINTS = 400
HISTOGRAM_BINS = 30
COLUMNS = ["kind", "design", "case", "skeleton", "r2", "x", "y"]

Rows = list[dict[str, Any]]


def tabulate_queries(datasets: Mapping[str, Corpus], x_limit: float) -> pd.DataFrame:
    """The `density` of all x, and the first few cases with different, curved skeletons."""
    edges = np.linspace(-x_limit, x_limit, HISTOGRAM_BINS + 1)
    rows: Rows = []
    for design, cases in datasets.items():
        density, _ = np.histogram(cases.x.clip(-x_limit, x_limit), edges, density=True)
        centres = (edges[1:] + edges[:-1]) / 2
        rows.append({"kind": "density", "design": design, "x": centres, "y": density})
    skeletons = pd.Series(datasets["uniform"].target).drop_duplicates()
    for case in skeletons.index[skeletons.str.contains(r"\(|\*\*|/")][:EXAMPLES]:
        rows += _truth_and_points(datasets, case, x_limit)
    return _as_table(rows)


def tabulate_cases(
    datasets: Mapping[str, Corpus], scores: pd.DataFrame, score_limit: float
) -> pd.DataFrame:
    """The two cases where `query` gains most R^2 over `uniform`, then the two where it loses most.

    Ties go to the earlier case. Each has its truth, both sets of points, and both predictions.
    """
    tuned = scores[scores["protocol"] == "tuned"]
    arms = {str(arm): rows.set_index("case") for arm, rows in tuned.groupby("arm")}
    gain = (arms["query"]["r2"] - arms["uniform"]["r2"]).round(6)
    wins = gain.nlargest(EXAMPLES // 2).index
    losses = gain.drop(wins).nsmallest(EXAMPLES // 2).index
    x = np.linspace(-score_limit, score_limit, CURVE_POINTS)
    rows: Rows = []
    for case in [*wins, *losses]:
        rows += _truth_and_points(datasets, case, score_limit)
        for arm, results in arms.items():
            text, constants, r2 = (results[name][case] for name in ("predicted", "constants", "r2"))
            y = evaluate(parse(text), x[:, None], constants) if text else x * np.nan
            rows.append({"kind": "fit", "design": arm, "case": case, "r2": r2, "x": x, "y": y})
    return _as_table(rows)


def _truth_and_points(datasets: Mapping[str, Corpus], case: int, limit: float) -> Rows:
    truth, x = datasets["uniform"][case : case + 1], np.linspace(-limit, limit, CURVE_POINTS)
    y = truth.functions(x[:, None])[0]
    return [{"kind": "curve", "case": case, "skeleton": truth.target[0], "x": x, "y": y}] + [
        {"kind": "point", "design": name, "case": case, "x": rows.x[case, :, 0], "y": rows.y[case]}
        for name, rows in datasets.items()
    ]


def _as_table(rows: Rows) -> pd.DataFrame:
    return pd.concat(map(pd.DataFrame, rows), ignore_index=True).reindex(columns=COLUMNS)
