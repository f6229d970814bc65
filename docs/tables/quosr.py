"""The tables of docs/studies/quosr.md. Each function yields a header, and then the rows."""

from askfit.pipeline.publishing import Published
from askfit.studies.common.claims import full_budget, where
from tables.cells import Cells, Rows

DESIGNS = [
    *("origin", "uniform", "normal", "query", "query_as_printed", "query_unguarded"),
    *("grid", "chebyshev", "uniform_shuffled"),
]


def cells(published: Published, **values: object) -> Cells:
    """Return the scores with all 30 points, on the public test functions."""
    summary = full_budget(published.table("quosr_summary", "quosr_extras_summary"))
    return Cells(summary, test_set="external", **values)


def under_noise(published: Published, points: int = 9) -> Cells:
    summary = published.table("quosr_noise_summary")
    return Cells(summary, test_set="generated", subset="all", points=points)


def designs(published: Published) -> Rows:
    rows = cells(published, protocol="paper")
    yield ["Arm", "Distinct x", "Solved", "Mean R²", "Solved minus Uniform's", "R² minus Uniform's"]
    for arm in DESIGNS:
        scores = [rows.value(metric, arm=arm) for metric in ("solved", "r2")]
        gains = [_gain(rows, metric, arm, "uniform") for metric in ("solved", "r2")]
        yield [f"`{arm}`", rows.interval("distinct_x", 1, arm=arm), *scores, *gains]


def gain_from_adapting(published: Published) -> Rows:
    sizes = published.config("quosr_extras").quosr.budgets.room_points
    yield ["Design", "Minus", *(f"{points} points" for points in sizes)]
    for arm in ("query", "query_adaptive", "bayes"):
        for versus, label in {
            "best_fixed": "`best_fixed`",
            f"{arm}_misled": "its shuffled-response control",
        }.items():
            gains = (_gain(under_noise(published, points), "r2", arm, versus) for points in sizes)
            yield [f"`{arm}`" * (versus == "best_fixed"), label, *gains]


def features(published: Published) -> Rows:
    rows = Cells(published.table("quosr_features_summary"), subset="all")
    yield ["Design", "Mean R²", "Minus that of `best_fixed`", "Minus its shuffled-response control"]
    askers = published.config("quosr_extras").quosr.features.askers
    for arm in [
        "uniform",
        "best_fixed",
        *askers,
        "query_adaptive_pooled",
        "query_adaptive",
        "bayes",
    ]:
        gains = [_gain(rows, "r2", arm, versus) for versus in ("best_fixed", f"{arm}_misled")]
        yield [f"`{arm}`", rows.interval("r2", arm=arm), *gains]


def _gain(rows: Cells, metric: str, arm: str, versus: str) -> str:
    """Return a paired difference, or a blank for a pair that the study does not compare."""
    compared = len(where(rows.rows, arm=arm, versus=versus))
    return rows.interval(metric, arm=arm, versus=versus) if compared else ""
