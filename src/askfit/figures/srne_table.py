"""SRNE's Table 2: time and accuracy beside PySR, on the benchmark equations."""

import pandas as pd
from matplotlib.figure import Figure

from askfit.figures.rows import where, with_interval
from askfit.figures.style import in_order, look, styled
from askfit.figures.text_table import draw_table

TIMES = {
    "pretraining_seconds": "Pretraining (s)",
    "evolution_seconds": "Evolution, one trial (s)",
    "testing_seconds": "Testing, all cases (s)",
}
METRICS = {
    "ted": "Tree edit distance, mean",
    "mse": "MSE, median",
    "valid": "Share valid",
    "exact": "Share exact",
}


@styled
def plot_comparison(summary: pd.DataFrame, times: pd.DataFrame) -> Figure:
    scores, times = where(summary, test_set="benchmark", versus=None), times.set_index("arm")
    arms = in_order(times.index)
    timing = [[label, *(_number(times[key][arm]) for arm in arms)] for key, label in TIMES.items()]
    accuracy = [
        [label, *(with_interval(where(scores, metric=metric, arm=arm), "{:.3g}") for arm in arms)]
        for metric, label in METRICS.items()
    ]
    return draw_table(
        f"{times['cases'].max()} cases of the five benchmark equations (SRNE, Table 2)",
        ["", *(look(arm).label for arm in arms)],
        [timing, accuracy],
        "Brackets are 95% intervals over equations and seeds. Testing is on the CPU.\n"
        "SRNE's pretraining is that of the whole pool.",
    )


def _number(value: float) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    return f"{value:,.0f}" if 100 <= value < 1e7 else f"{value:.3g}"
