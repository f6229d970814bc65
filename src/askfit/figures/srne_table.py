"""SRNE's Table 2: time and accuracy beside PySR, on the benchmark equations."""

import pandas as pd
from matplotlib.figure import Figure

from askfit.figures.style import LABELS, in_order, styled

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
    scores = summary[(summary["test_set"] == "benchmark") & summary["versus"].isna()]
    scores, times = scores.set_index(["metric", "arm"]), times.set_index("arm")
    arms = in_order(times.index)
    rows = [[label, *(_number(times[key][arm]) for arm in arms)] for key, label in TIMES.items()]
    for metric, label in METRICS.items():
        cells = scores.loc[[(metric, arm) for arm in arms], ["value", "low", "high"]].to_numpy()
        rows.append([label, *("{} [{}, {}]".format(*map(_number, cell)) for cell in cells)])

    figure = Figure(figsize=(2.3 + 2.2 * len(arms), 2.9))
    axes = figure.subplots()
    axes.set_axis_off()
    header = ["", *(LABELS[arm] for arm in arms)]
    table = axes.table([header, *rows], loc="center", cellLoc="center", edges="open")
    table.auto_set_font_size(False)
    table.scale(1, 1.45)
    for (row, column), cell in table.get_celld().items():
        cell.visible_edges = "B" if row in (0, len(TIMES), len(rows)) else ""
        cell.set_text_props(ha="center" if column else "left", weight="normal" if row else "bold")
    figure.suptitle(f"{times['cases'].max()} cases of the five benchmark equations (SRNE, Table 2)")
    figure.supxlabel(
        "Brackets are 95% intervals over equations and seeds. Testing is on the CPU.\n"
        "SRNE's pretraining is that of the whole pool.",
        fontsize=8,
    )
    return figure


def _number(value: float) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    return f"{value:,.0f}" if 100 <= value < 1e7 else f"{value:.3g}"
