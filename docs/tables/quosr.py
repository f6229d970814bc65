from askfit.pipeline.publishing import Published
from askfit.studies.common.claims import full_budget, where
from askfit.studies.quosr.settings import UNGUARDED
from tables.cells import Cells, Rows

ADAPTING = "quosr_adapting"


def cells(published: Published, **values: object) -> Cells:
    """With all 30 points, on the public rows."""
    summary = full_budget(published.tables("quosr")["quosr_summary"])
    return Cells(summary, test_set="external", **values)


def under_noise(published: Published, points: int = 9) -> Cells:
    summary = published.tables("quosr")["quosr_noise_summary"]
    return Cells(summary, test_set="generated", subset="all", points=points)


def designs(published: Published) -> Rows:
    rows = cells(published, protocol="paper")
    yield ["Arm", "Distinct x", "Solved", "Mean R²", "Solved minus Uniform's", "R² minus Uniform's"]
    for arm in ["origin", *published.config("quosr").quosr.designs, "uniform_shuffled"]:
        scores = [rows.value(metric, arm=arm) for metric in ("solved", "r2")]
        gains = [_gain(rows, metric, arm, "uniform") for metric in ("solved", "r2")]
        yield [f"`{arm}`", rows.interval("distinct_x", 1, arm=arm), *scores, *gains]


def beliefs(published: Published) -> Rows:
    rows = Cells(published.tables("quosr")["quosr_variance"].assign(versus=None))
    last = rows.rows["step"].max()
    yield ["Arm", "Questions that move", "Change in log-variance at the first step", "After it"]
    for arm in ("query", "query_unguarded", "query_as_printed"):
        yield [
            f"`{arm}`",
            rows.interval("moved", 2, arm=arm),
            rows.interval("change", arm=arm, step=1),
            rows.interval("later_change", arm=arm, step=last),
        ]


def regressors(published: Published) -> Rows:
    summary = published.tables("quosr")["quosr_summary"]
    usual = {"test_set": "external", "subset": "all", "points": 30}
    paper = {"protocol": "paper"}
    yield ["Regressor", "Solved on Uniform", "Query's gain", "Grid's gain", "Chebyshev's gain"]
    for label, pick in {
        "SymbolicGPT, `paper`": paper,
        "The same, on unseen skeletons": paper | {"subset": "unseen"},
        "The same, with 9 points on generated cases": paper
        | {"points": 9, "test_set": "generated"},
        "SymbolicGPT, `tuned`": {"protocol": "tuned"},
        "NeSymReS": {"regressor": "nesymres"},
        "The commonest skeletons, with no network": {"regressor": "commonest"},
        "The true skeleton": {"regressor": "true_skeleton"},
    }.items():
        rows = Cells(summary, **usual | pick)
        gains = [_gain(rows, "r2", arm, "uniform") for arm in ("query", "grid", "chebyshev")]
        yield [label, rows.interval("solved", arm="uniform"), *gains]


def ablations(published: Published) -> Rows:
    rows = cells(published, protocol="paper")
    yield ["Arm", "R² minus Query's", "Distinct x", "Without the guard", "Distinct x"]
    for arm in published.config("quosr").quosr.ablations:
        yield [
            f"`{arm}`",
            _gain(rows, "r2", arm, "query"),
            rows.value("distinct_x", 1, arm=arm),
            _gain(rows, "r2", arm + UNGUARDED, "query" + UNGUARDED),
            rows.value("distinct_x", 1, arm=arm + UNGUARDED),
        ]


def noise(published: Published) -> Rows:
    rows = under_noise(published)
    yield ["Design", "Mean R²", "Minus Uniform's", "Minus Chebyshev's", "Minus its own, misled"]
    for arm in ("uniform", "chebyshev", "query", "query_improved"):
        gains = [_gain(rows, "r2", arm, v) for v in ("uniform", "chebyshev", f"{arm}_misled")]
        yield [f"`{arm}`", rows.interval("r2", arm=arm), *gains]


def room(published: Published) -> Rows:
    sizes = published.config(ADAPTING).quosr.budgets.room_points
    yield ["Design", "Minus", *(f"{points} points" for points in sizes)]
    for arm in ("query", "query_slope", "query_slope_unguarded", "query_adaptive", "bayes"):
        for versus, label in {
            "best_fixed": "`best_fixed`",
            f"{arm}_misled": "its own, misled",
        }.items():
            gains = (_gain(under_noise(published, points), "r2", arm, versus) for points in sizes)
            yield [f"`{arm}`" * (versus == "best_fixed"), label, *gains]


def features(published: Published) -> Rows:
    rows = Cells(published.tables("quosr")["quosr_features_summary"], subset="all")
    yield ["Design", "Mean R²", "Minus that of `best_fixed`", "Minus its own, misled"]
    askers = published.config(ADAPTING).quosr.features.askers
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
    """Blank for a pair that the study does not compare."""
    compared = len(where(rows.rows, arm=arm, versus=versus))
    return rows.interval(metric, arm=arm, versus=versus) if compared else ""
