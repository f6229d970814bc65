"""Arms side by side: evolution's controls, and the ablations of the repaired method."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import where
from askfit.studies.srne.arms import PARETO, look, readings_in
from askfit.studies.srne.figures.labels import run_of, trials_of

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
    """What evolution and each control add to a trial's founder."""
    readings = readings_in(summary)
    rows = pd.concat(
        where(summary, arm=arm, versus=reading.founder).sort_values("generation")
        for reading in readings
        for arm in (reading.arm, reading.ce_control, reading.gradient_control)
    )
    runs = list(zip(rows["arm"], rows["generation"], strict=True))
    names = {run: f"{look(run[0]).label}, {run_of(summary, *run)}" for run in set(runs)}
    rows = rows.assign(name=[names[run] for run in runs])
    figure = Figure(figsize=(11, 1.6 + 0.4 * rows["name"].nunique()))
    _draw_panels(list(figure.subplots(1, 4, sharey=True)), rows, CONTROL_PANELS, zero=True)
    ends = [where(history, arm=reading.arm, metric="pareto").iloc[-1] for reading in readings]
    shares = " ".join(
        f"{look(end['arm']).label}: Pareto selection in {end['value']:.0%} of generations."
        for end in ends
    )
    figure.supxlabel(f"Minus the trial's founder, with paired 95% intervals.\n{shares}", fontsize=9)
    figure.suptitle(
        "What evolution adds. A control has the compute of the generation that it names"
    )
    return figure


@styled
def plot_variants(summary: pd.DataFrame) -> Figure:
    """What `srne_pareto` and each of its variants add to their own founders."""
    gains = summary[summary["arm"].str.startswith(PARETO.arm)]
    gains = gains[gains["versus"].fillna("").str.endswith(PARETO.founder)]
    rows = where(gains, generation=(generation := gains["generation"].min()))
    names = {arm: f"{arm}, {trials_of(summary, arm, generation)}" for arm in set(rows["arm"])}
    rows = rows.assign(name=rows["arm"].map(names), arm=PARETO.arm)
    figure = Figure(figsize=(11, 1.6 + 0.4 * rows["name"].nunique()))
    _draw_panels(list(figure.subplots(1, 4, sharey=True)), rows, CONTROL_PANELS, zero=True)
    figure.supxlabel(
        f"Minus the trial's founder after {generation:,.0f} generations, "
        "with paired 95% intervals over trials and equations.",
        fontsize=9,
    )
    figure.suptitle("Can evolution help at all? The positive control, and the try to generalise")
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
