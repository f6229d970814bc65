"""QUOSR's Figure 2: how well SymbolicGPT does on each design's points."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.figures.style import COLOURS, LABELS, in_order, styled

METRICS = {"solved": r"Share solved (ln MSE$_N$ < $-$10)", "r2": "Mean $R^2$"}


@styled
def plot_scores(summary: pd.DataFrame) -> Figure:
    scores = summary[(summary["subset"] == "all") & summary["versus"].isna()]
    test_sets = sorted(set(scores["test_set"]), reverse=True)
    protocols = sorted(set(scores["protocol"]))
    figure = Figure(figsize=(8.5, 0.8 + 2.9 * len(test_sets)))
    grid = figure.subplots(len(test_sets), len(METRICS), squeeze=False, sharey=True)
    for row, test_set in zip(grid, test_sets, strict=True):
        for axes, (metric, label) in zip(row, METRICS.items(), strict=True):
            shown = scores[(scores["test_set"] == test_set) & (scores["metric"] == metric)]
            for place, protocol in enumerate(protocols):
                _bars(axes, place, shown[shown["protocol"] == protocol].set_index("arm"))
            axes.set_xticks(range(len(protocols)), [f"{name} protocol" for name in protocols])
            axes.set(
                ylabel=label, ylim=(0, 1), title=f"{test_set} test set, n = {shown['n'].max()}"
            )
            axes.tick_params(labelleft=True)
    handles, labels = grid[0, 0].get_legend_handles_labels()
    by_label = dict(zip(labels, handles, strict=True))
    figure.legend(
        by_label.values(),
        by_label.keys(),
        loc="outside lower center",
        ncols=len(by_label),
        title="Whiskers are 95% intervals. The control is Uniform's network on shuffled inputs.",
    )
    figure.suptitle("SymbolicGPT by where its points were measured (QUOSR, Figure 2)")
    return figure


def _bars(axes: Axes, centre: float, scores: pd.DataFrame) -> None:
    width = 0.88 / len(scores)
    for place, arm in enumerate(in_order(scores.index)):
        value, low, high = (float(scores[column][arm]) for column in ("value", "low", "high"))
        x = centre + width * (place - (len(scores) - 1) / 2)
        hatch = "///" if arm == "uniform_shuffled" else None
        axes.bar(
            x, value, width, color=COLOURS[arm], edgecolor="white", hatch=hatch, label=LABELS[arm]
        )
        axes.vlines(x, low, high, color="black", linewidth=1)
        axes.text(x, high + 0.01, f"{value:.2f}", ha="center", va="bottom", fontsize=7.5)
