"""What the label leak did."""

import pandas as pd
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import interval_of, where
from askfit.studies.common.figures.style import shared_legend
from askfit.studies.srne.arms import look

BARS = {
    ("leaky", "leaked"): "As in\nthe paper",
    ("leaky", "leaked_noise"): "Noise\nfor data",
    ("leaky", "greedy"): "Made to\ndecode",
    ("pretrained", "greedy"): "No leak,\ndecoding",
}
METRICS = {"ce": "CE (nats a token)", "exact": "Share exact", "ted": "Mean tree edit distance"}


@styled
def plot_leak(summary: pd.DataFrame) -> Figure:
    """The leaky network's scores as the paper took them, on noise, and when it must decode."""
    figure = Figure(figsize=(12, 6.2))
    for panels, test_set in zip(figure.subplots(2, 3), ["held_out", "benchmark"], strict=True):
        for axes, (metric, name) in zip(panels, METRICS.items(), strict=True):
            rows = where(summary, test_set=test_set, metric=metric, versus=None)
            for place, (arm, protocol) in enumerate(BARS):
                label, colour, _, invalid = look(arm)
                value, low, high = interval_of(rows, arm=arm, protocol=protocol)
                hatch = "//" * invalid
                axes.bar(place, value, color=colour, hatch=hatch, edgecolor="white", label=label)
                axes.vlines(place, low, high, "black", linewidth=1)
                axes.text(place, high, f"{value:.2g}", ha="center", va="bottom")
            axes.set_xticks(range(len(BARS)), BARS.values(), fontsize=8)
            axes.set(ylabel=name, title=test_set, yscale="log" if metric == "ce" else "linear")
            axes.margins(y=0.12)
    shared_legend(figure, "Lines are 95% intervals")
    figure.suptitle("The retracted set-up, rebuilt on purpose: its scores are invalid")
    return figure
