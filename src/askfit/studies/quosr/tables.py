"""The QUOSR study's summaries.

The tables behind the pictures of single cases, and of where each design measures.

The test set `features`: its summary, and where the designs asked.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.statistics import (
    Statistic,
    external_arms_in,
    summarise,
    summarise_external_arms,
)
from askfit.studies.common.symbolic_metrics import canonical_skeleton
from askfit.studies.quosr.arms import EXTRA_REGRESSORS, arm_named
from askfit.studies.quosr.features import FAMILIES, places_of, scoring_points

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
    own = external_arms_in(cases)
    summary = summarise(
        rows[~rows["arm"].isin(own)],
        METRICS,
        [pair for arm in arms for pair in arm_named(arm).comparisons],
        paired_within=["regressor", "protocol"],
        same_seeds=arms,
    )
    return pd.concat([summary, summarise_external_arms(rows, own, METRICS)]) if own else summary


def without_papers_rows(table: pd.DataFrame, papers_arms: Collection[str]) -> pd.DataFrame:
    """Return the rows that name an arm or a regressor of the extras."""
    arms = table.filter(["arm", "versus"])
    names_extra_arm = (arms.notna() & ~arms.isin(papers_arms)).any(axis=1)
    return table[names_extra_arm | table["regressor"].isin(EXTRA_REGRESSORS)]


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
