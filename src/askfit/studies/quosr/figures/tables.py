"""QUOSR's Tables 1 and 2."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import full_budget, sets_in, where, with_interval
from askfit.studies.common.figures.text_table import draw_table
from askfit.studies.quosr.arms import in_order, look

CHOICES = {
    "intersection": "Intersect",
    "similarity": "Sim",
    "representation": "Rep",
    "strategy": "Query by",
}
NESYMRES_METRICS = {"solved": "Share solved", "r2": "Mean R²", "isclose": "Share isclose"}


@styled
def plot_ablations(
    summary: pd.DataFrame, variants: Sequence[tuple[str, Mapping[str, str]]]
) -> Figure:
    """`variants`: each arm, with its settings for the keys of `CHOICES`."""
    choices = dict(variants)
    scores = where(full_budget(summary), protocol="paper")
    sets = sets_in(where(scores, arm=variants[0][0]))

    def row(test_set: str, arm: str) -> list[str]:
        own = where(scores, test_set=test_set, arm=arm)
        plain = where(own, versus=None)
        return [
            f"{arm} ({test_set})" if len(sets) > 1 else arm,
            *(choices[arm][key] for key in CHOICES),
            *(with_interval(where(plain, metric=metric)) for metric in ("solved", "r2")),
            with_interval(where(own, metric="r2", versus="uniform"), "{:+.3f}"),
            f"{where(plain, metric='distinct_x')['value'].item():.1f}",
            str(plain["n"].max()),
        ]

    return draw_table(
        "Ablations of the query network (QUOSR, Table 1)",
        [
            "Arm",
            *CHOICES.values(),
            "Share solved",
            "Mean R²",
            "R² minus Uniform's",
            "Distinct x",
            "Cases \N{MULTIPLICATION SIGN} seeds",
        ],
        [[row(test_set, arm) for arm in choices] for test_set in sets],
        f"SymbolicGPT under the paper protocol, on the {' and '.join(sets)} cases. "
        "Brackets are 95% intervals; the last is paired, on the seeds that both arms have.",
    )


@styled
def plot_nesymres(summary: pd.DataFrame) -> Figure:
    """Table 2: NeSymReS on each design's points."""
    scores = where(full_budget(summary), regressor="nesymres")
    arms = where(scores, versus=None)["arm"]

    def row(test_set: str, arm: str) -> list[str]:
        own = where(scores, test_set=test_set, arm=arm)
        return [
            look(arm).label,
            test_set,
            *(with_interval(where(own, metric=metric, versus=None)) for metric in NESYMRES_METRICS),
            with_interval(where(own, metric="r2", versus="uniform"), "{:+.3f}"),
        ]

    return draw_table(
        "A re-implementation of NeSymReS on each design's points (QUOSR, Table 2)",
        ["Arm", "Test set", *NESYMRES_METRICS.values(), "R² minus Uniform's"],
        [[row(name, arm) for arm in in_order(arms)] for name in sets_in(scores)],
        "Trained by this pipeline, not the authors' weights. "
        "Brackets are 95% intervals; the last is paired.",
    )
