"""Arms side by side: evolution's controls, and the ablations of the repaired method."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import where
from askfit.studies.common.figures.style import in_order, look

CONTROL_PANELS = {
    "CE, evolution": {"test_set": "evolution", "metric": "ce"},
    "CE, held_out": {"test_set": "held_out", "metric": "ce"},
    "Share exact, held_out": {"test_set": "held_out", "metric": "exact"},
    "Share exact, novel": {"test_set": "novel", "metric": "exact"},
}
ABLATION_PANELS = {
    "held_out, greedy": {"test_set": "held_out", "protocol": "greedy"},
    "novel, greedy": {"test_set": "novel", "protocol": "greedy"},
    "benchmark, greedy": {"test_set": "benchmark", "protocol": "greedy"},
    "benchmark, sampled": {"test_set": "benchmark", "protocol": "sampled"},
}


@styled
def plot_controls(summary: pd.DataFrame, history: pd.DataFrame) -> Figure:
    """What evolution and each control add to a trial's best founder."""
    rows = where(summary, versus="best_founder")
    rows = rows[rows["arm"].isin(["srne", "ce_only", "more_sgd"])]
    labels = rows["arm"].map(lambda arm: look(arm).label)
    rows = rows.assign(name=labels + rows["generation"].map(", generation {:.0f}".format))
    rows = pd.concat(
        where(rows, arm=arm).sort_values("generation") for arm in in_order(rows["arm"])
    )
    figure = Figure(figsize=(11, 3.2))
    _draw_panels(list(figure.subplots(1, 4, sharey=True)), rows, CONTROL_PANELS, zero=True)
    pareto = where(history, arm="srne", metric="pareto").iloc[-1]
    figure.supxlabel(
        f"Minus the trial's best founder, with paired 95% intervals over {pareto['n']} trials. "
        f"SRNE's numeric objective took part in {pareto['value']:.1%} of its generations.",
        fontsize=9,
    )
    figure.suptitle("What evolution adds, beside its controls at equal compute")
    return figure


@styled
def plot_ablations(summary: pd.DataFrame, times: pd.DataFrame) -> Figure:
    """The repaired method, and each ablation's paired difference from it."""
    rows = where(summary, metric="exact")
    seconds = rows["arm"].map(times.groupby("arm")["pretraining_seconds"].first())
    names = rows["arm"] + seconds.map(" ({:,.0f} s)".format)
    rows = rows.assign(name=names, arm="repaired").sort_values("name")
    seeds = sorted(set(where(rows, test_set="benchmark")["n"] // times["cases"].max()))
    figure = Figure(figsize=(11, 2.2 + 0.6 * rows["name"].nunique()))
    plain, paired = figure.subplots(2, 4, sharey="row")
    _draw_panels(plain, where(rows, versus=None), ABLATION_PANELS, xlabel="Share exact")
    differences = where(rows, versus="repaired")
    _draw_panels(paired, differences, ABLATION_PANELS, zero=True, xlabel="Minus repaired's")
    figure.supxlabel(
        f"Training times in brackets. Seeds an arm: {' or '.join(map(str, seeds))}. "
        "95% intervals, paired in the lower row; one seed leaves out the luck of training.",
        fontsize=9,
    )
    figure.suptitle("The repaired method, and the same with one part changed")
    return figure


def _draw_panels(
    panels: Sequence[Axes],
    rows: pd.DataFrame,
    picks: Mapping[str, Mapping[str, str]],
    zero: bool = False,
    xlabel: str = "Difference",
) -> None:
    names = list(rows["name"].unique())[::-1]
    for axes, (title, pick) in zip(panels, picks.items(), strict=True):
        axes.locator_params(axis="x", nbins=4)
        for row in where(rows, **pick).to_dict("records"):
            y, (_, colour, marker, _) = names.index(row["name"]), look(row["arm"])
            axes.hlines(y, row["low"], row["high"], colour)
            axes.plot(row["value"], y, marker, color=colour, markersize=8)
        if zero:
            axes.axvline(0, color="black", linewidth=0.6)
        axes.set_yticks(range(len(names)), names)
        axes.set(title=title, xlabel=xlabel, ylim=(-0.6, max(len(names), 1) - 0.4))
