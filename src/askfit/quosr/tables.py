"""The QUOSR study's result tables."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from askfit.data.corpus import Corpus
from askfit.expr.infix import parse
from askfit.expr.skeleton import canonical_skeleton
from askfit.metrics.intervals import Statistic
from askfit.metrics.summary import summarise

METRICS: dict[str, Statistic] = dict.fromkeys(
    ["solved", "r2", "skeleton_match", "distinct_x"], "mean"
)
EXAMPLES = 4
CURVE_POINTS = 400
HISTOGRAM_BINS = 30


def mark_seen(cases: pd.DataFrame, training_skeletons: Iterable[str]) -> pd.DataFrame:
    known = {canonical_skeleton(parse(text)) for text in training_skeletons}
    seen = {text: canonical_skeleton(parse(text)) in known for text in cases["target"].unique()}
    return cases.assign(seen=cases["target"].map(seen))


def summarise_quosr(cases: pd.DataFrame) -> pd.DataFrame:
    """Each arm is paired with `uniform`, and `uniform` with its control on shuffled inputs."""
    by_skeleton = cases.assign(subset=np.where(cases["seen"], "seen", "unseen"))
    rows = pd.concat([cases.assign(subset="all"), by_skeleton], ignore_index=True)
    comparisons = [(arm, "uniform") for arm in set(cases["arm"]) - {"uniform", "uniform_shuffled"}]
    return summarise(
        rows.assign(equation=rows["case"]),
        METRICS,
        [*comparisons, ("uniform", "uniform_shuffled")],
        paired_within=["regressor", "protocol"],
        same_seeds=True,
    )


def tabulate_queries(datasets: Mapping[str, Corpus], x_limit: float) -> pd.DataFrame:
    """Where each design measured, as rows of three kinds.

    `density`: y is the density of all points near x. `curve` and `point`: the first few cases
    whose skeletons differ and are not straight lines, and the points measured on them.
    """
    parts = []
    edges = np.linspace(-x_limit, x_limit, HISTOGRAM_BINS + 1)
    first = next(iter(datasets.values()))
    curved = (
        pd.Series(first.target).drop_duplicates().loc[lambda text: text.str.contains(r"\(|\*\*|/")]
    )
    examples = curved.index[:EXAMPLES].tolist()
    for design, cases in datasets.items():
        density, _ = np.histogram(cases.x.clip(-x_limit, x_limit), edges, density=True)
        centres = (edges[1:] + edges[:-1]) / 2
        parts.append({"kind": "density", "design": design, "x": centres, "y": density})
        parts += [
            {
                "kind": "point",
                "design": design,
                "case": case,
                "x": cases.x[case, :, 0],
                "y": cases.y[case],
            }
            for case in examples
        ]
    grid = np.linspace(-x_limit, x_limit, CURVE_POINTS)
    curves = first.functions[np.array(examples, int)](grid[:, None])
    parts += [
        {"kind": "curve", "case": case, "skeleton": first.target[case], "x": grid, "y": curve}
        for case, curve in zip(examples, curves, strict=True)
    ]
    table = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    return table.reindex(columns=["kind", "design", "case", "skeleton", "x", "y"])
