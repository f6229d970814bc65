"""This module builds the QUOSR study's tables from the scores and datasets of its arms.

The `summarise` functions return means and paired differences with their intervals. The `tabulate`
functions return the points and curves that the figures of single cases draw, since every figure is
drawn from a table and never from a model.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.studies.common.claims import where
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.statistics import (
    KEYS,
    Statistic,
    as_grid,
    external_arms_in,
    paired,
    summarise,
    summarise_external_arms,
)
from askfit.studies.common.symbolic_metrics import canonical_skeleton
from askfit.studies.quosr.arms import EXTRA_REGRESSORS, arm_named
from askfit.studies.quosr.curves import MAX_TURNS, shown_range, turning_points
from askfit.studies.quosr.features import FAMILIES, feature_locations, scoring_points

METRICS: dict[str, Statistic] = dict.fromkeys(
    ["solved", "r2", "isclose", "skeleton_match", "distinct_x"], "mean"
)

EXAMPLES = 4  # A figure of single cases shows this many.
CURVE_POINTS = 400
MIN_POINTS_HEIGHT = 0.25  # In Figure 5, the points must span this fraction of their curve's height.
HISTOGRAM_BINS = 30
EXAMPLE_COLUMNS = ["kind", "design", "case", "skeleton", "r2", "x", "y"]
NONLINEAR = r"\(|\*\*|/"  # This matches a skeleton that has a function, a power or a division.

# A block becomes one row for each element of its arrays, with its other values repeated.
Blocks = list[dict[str, Any]]


def mark_seen(cases: pd.DataFrame, training_skeletons: Iterable[str]) -> pd.DataFrame:
    """Add the column `seen`, which says whether the training set has the case's skeleton."""
    trained = {canonical_skeleton(parse(text)) for text in training_skeletons}
    seen = {text: canonical_skeleton(parse(text)) in trained for text in cases["target"].unique()}
    return cases.assign(seen=cases["target"].map(seen))


def as_summary_rows(cases: pd.DataFrame) -> pd.DataFrame:
    """Return each case twice: once in the subset `all`, and once in `seen` or `unseen`."""
    by_skeleton = cases.assign(subset=np.where(cases["seen"], "seen", "unseen"))
    rows = pd.concat([cases.assign(subset="all"), by_skeleton], ignore_index=True)
    return rows.assign(equation=rows["case"])


def summarise_quosr(cases: pd.DataFrame) -> pd.DataFrame:
    """Return every arm's metrics, and its paired differences from the arms that it is compared to.

    An external arm, which a user supplied as a file of formulas, is paired with every other arm.
    """
    rows, arms = as_summary_rows(cases), set(cases["arm"])
    external = external_arms_in(cases)
    summary = summarise(
        rows[~rows["arm"].isin(external)],
        METRICS,
        [pair for arm in arms for pair in arm_named(arm).comparisons],
        paired_within=["regressor", "protocol"],
        same_seeds=arms,
    )
    parts = [summary, _later_gains(rows)]
    if external:
        parts.append(summarise_external_arms(rows, external, METRICS))
    return pd.concat(part for part in parts if len(part))


def _later_gains(rows: pd.DataFrame) -> pd.DataFrame:
    """Return how much SymbolicGPT gains from each smaller number of points to the full number.

    The metrics are `later_solved_gain` and `later_r2_gain`, and are paired by case and seed.
    """
    rows = where(rows, protocol="paper", test_set="generated", subset="all")
    labels, gains = [key for key in KEYS if key in rows], []
    for _, scores in rows.groupby("arm"):
        *fewer, full = (group for _, group in scores.groupby("points"))
        for group, metric in product(fewer, ["solved", "r2"]):
            gain = paired(as_grid(full, metric), as_grid(group, metric), same_seeds=True)
            gains.append(
                group[labels].iloc[0].to_dict() | {"metric": f"later_{metric}_gain"} | gain
            )
    return pd.DataFrame(gains)


def summarise_features(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise the test set `features`, over all cases and with each family as a `subset`."""
    rows = pd.concat([cases.assign(subset="all"), cases.assign(subset=cases["target"])])
    arms = set(cases["arm"])
    pairs = [pair for arm in arms for pair in arm_named(arm).comparisons]
    pairs += [("query_adaptive", "bayes"), ("query_adaptive_pooled", "query_adaptive")]
    rows = rows.assign(equation=rows["case"])
    return summarise(rows, {"r2": "mean", "distinct_x": "mean"}, pairs, same_seeds=arms)


def without_papers_rows(table: pd.DataFrame, papers_arms: Collection[str]) -> pd.DataFrame:
    """Return only the rows that involve an arm or a regressor of the extras."""
    arms = table.filter(["arm", "versus"])
    names_extra_arm = (arms.notna() & ~arms.isin(papers_arms)).any(axis=1)
    return table[names_extra_arm | table["regressor"].isin(EXTRA_REGRESSORS)]


def tabulate_queries(datasets: Mapping[str, Corpus], x_limit: float) -> pd.DataFrame:
    """Tabulate where each design measures. `datasets` has each design's version of one test set.

    Rows of kind `density` are a histogram of all of a design's x. Rows of kinds `curve` and `point`
    show the first few cases that have distinct, nonlinear skeletons.
    """
    edges = np.linspace(-x_limit, x_limit, HISTOGRAM_BINS + 1)
    blocks: Blocks = []
    for design, cases in datasets.items():
        density, _ = np.histogram(cases.x.clip(-x_limit, x_limit), edges, density=True)
        centres = (edges[1:] + edges[:-1]) / 2
        blocks.append({"kind": "density", "design": design, "x": centres, "y": density})
    skeletons = pd.Series(datasets["uniform"].target).drop_duplicates()
    for case in skeletons.index[skeletons.str.contains(NONLINEAR)][:EXAMPLES]:
        blocks += _truth_and_points(datasets, case, x_limit)
    return _as_table(blocks)


def tabulate_cases(
    datasets: Mapping[str, Corpus], scores: pd.DataFrame, score_limit: float
) -> pd.DataFrame:
    """Tabulate the two cases where `query` gains most R^2 over `uniform`, and its two worst.

    The scores are those of the protocol `paper`. Cases that are easy to draw come before all the
    others, no two have the same skeleton, and ties go to the earlier case. Each case has its true
    `curve`, and each design's `point` and `fit` rows.
    """
    uniform, x = datasets["uniform"], np.linspace(-score_limit, score_limit, CURVE_POINTS)
    r2, fits = {}, {}
    for arm in datasets:
        rows = where(scores, arm=arm, protocol="paper").sort_values("case")
        r2[arm] = rows["r2"].to_numpy()
        fits[arm] = [
            evaluate(parse(text), x[:, None], constants) if text else x * np.nan
            for text, constants in zip(rows["predicted"], rows["constants"], strict=True)
        ]
    truths = uniform.functions(x[:, None])
    is_easy = list(map(_is_easy_to_draw, uniform.y, truths, fits["uniform"], fits["query"]))
    gain = (r2["query"] - r2["uniform"]).round(6)
    candidates = pd.DataFrame({"skeleton": uniform.target, "is_easy": is_easy, "gain": gain})
    blocks: Blocks = []
    for worst_first in (False, True):
        ranked = candidates.sort_values(["is_easy", "gain"], ascending=[False, worst_first])
        chosen = ranked.drop_duplicates("skeleton").head(EXAMPLES // 2)
        candidates = candidates[~candidates["skeleton"].isin(chosen["skeleton"])]
        for case in chosen.index:
            blocks += _truth_and_points(datasets, case, score_limit)
            for arm in datasets:
                fit = {"r2": r2[arm][case], "x": x, "y": fits[arm][case]}
                blocks.append({"kind": "fit", "design": arm, "case": case} | fit)
    return _as_table(blocks)


def _is_easy_to_draw(measured: np.ndarray, truth: np.ndarray, *fits: np.ndarray) -> bool:
    """Return whether one small panel can show a case's measured y, its true curve and its fits.

    The true curve must have an extremum or a pole, as the paper's examples do, and must not dwarf
    the points. Each fit must exist, and no curve may change direction over `MAX_TURNS` times.
    """
    (low, high), (bottom, top) = shown_range(measured), shown_range(truth)
    turns = [len(turning_points(y)) for y in (truth, *fits)]
    is_visible = high - low >= MIN_POINTS_HEIGHT * (top - bottom)
    fits_exist = all(np.isfinite(y).any() for y in fits)
    return is_visible and fits_exist and turns[0] > 0 and max(turns) <= MAX_TURNS


def _truth_and_points(datasets: Mapping[str, Corpus], case: int, limit: float) -> Blocks:
    """Return one case's true curve within plus or minus `limit`, and each design's points."""
    truth, x = datasets["uniform"][case : case + 1], np.linspace(-limit, limit, CURVE_POINTS)
    y = truth.functions(x[:, None])[0]
    return [{"kind": "curve", "case": case, "skeleton": truth.target[0], "x": x, "y": y}] + [
        {"kind": "point", "design": name, "case": case, "x": rows.x[case, :, 0], "y": rows.y[case]}
        for name, rows in datasets.items()
    ]


def _as_table(blocks: Blocks) -> pd.DataFrame:
    """Expand the blocks into one table."""
    return pd.concat(map(pd.DataFrame, blocks), ignore_index=True).reindex(columns=EXAMPLE_COLUMNS)


def tabulate_localisation(cases: pd.DataFrame, functions: Corpus, x_limit: float) -> pd.DataFrame:
    """Tabulate how the designs locate the feature. `cases` are their scores on `functions`.

    Rows of kind `curve` are the first case of each family, and rows of kind `point` are what the
    first seed of `query_adaptive` measured there. In rows of kind `distance`, y is an arm's median
    distance from the feature at each `step`.
    """
    x, shown = scoring_points(x_limit), cases.query("arm == 'query_adaptive' and seed == 0")
    parts = []
    for row in shown.head(len(FAMILIES)).to_dict("records"):
        (y,) = functions.functions[row["case"] : row["case"] + 1](x[:, None])
        parts.append({"kind": "curve", "family": row["target"], "x": x, "y": y})
        queries = {"step": np.arange(len(row["x"])) + 1, "x": row["x"], "y": row["y"]}
        parts.append({"kind": "point", "family": row["target"], "arm": row["arm"]} | queries)
    for arm, rows in cases.groupby("arm"):
        locations = feature_locations(functions)[rows["case"], None]
        distances = abs(np.stack(list(rows["x"])) - locations)
        steps = np.arange(distances.shape[1]) + 1
        parts.append({"kind": "distance", "arm": arm, "step": steps, "y": np.median(distances, 0)})
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)
