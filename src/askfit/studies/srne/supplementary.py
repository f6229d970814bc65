"""This module draws the SRNE figures that the paper does not have.

They show the label leak, the literal arm, evolution's controls and variants, the ablations of the
repaired method, and the trial at the paper's size. `scale` is a sentence that names the preset and
the size of the networks. CE is cross-entropy, and TED is tree edit distance.
"""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.claims import interval_of, where
from askfit.studies.common.figures import set_title, shared_legend, split_figure
from askfit.studies.srne.arms import FULL_SIZE, LITERAL, PARETO, style_of, variants_in
from askfit.studies.srne.figures import describe_trials, draw_arm_curve, draw_curve, draw_validity
from askfit.studies.srne.text_tables import count_trials, describe_run

# Each panel's title maps to the filters that pick its rows from the summary.
CONTROL_PANELS = {
    "CE, evolution": {"test_set": "evolution", "metric": "ce"},
    "CE, held_out": {"test_set": "held_out", "metric": "ce"},
    "Fraction exact, held_out": {"test_set": "held_out", "metric": "exact"},
    "Fraction exact, novel": {"test_set": "novel", "metric": "exact"},
}
ABLATION_PANELS = {
    "held_out, greedy": {"test_set": "held_out", "protocol": "greedy"},
    "novel, greedy": {"test_set": "novel", "protocol": "greedy"},
    "benchmark, greedy": {"test_set": "benchmark", "protocol": "greedy"},
    "benchmark, sampled": {"test_set": "benchmark", "protocol": "sampled"},
}

# The figure of the leak has a bar for each (arm, protocol), and a column for each metric.
LEAK_BARS = {
    ("leaky", "leaked"): "As in\nthe paper",
    ("leaky", "leaked_noise"): "Noise\nfor data",
    ("leaky", "greedy"): "Made to\ndecode",
    ("pretrained", "greedy"): "No leak,\ndecoding",
}
LEAK_METRICS = {
    "ce": "CE (nats a token)",
    "exact": "Fraction exact",
    "ted": "Mean tree edit distance",
}


@styled
def plot_leak(summary: pd.DataFrame, scale: str) -> Figure:
    """Draw the leaky network's scores as the paper took them, on noise, and when it must decode."""
    figure = Figure(figsize=(12, 6.2))
    for panels, test_set in zip(figure.subplots(2, 3), ["held_out", "benchmark"], strict=True):
        for axes, (metric, name) in zip(panels, LEAK_METRICS.items(), strict=True):
            rows = where(summary, test_set=test_set, metric=metric, versus=None)
            for x, (arm, protocol) in enumerate(LEAK_BARS):
                label, colour, _, hatched = style_of(arm)
                value, low, high = interval_of(rows, arm=arm, protocol=protocol)
                hatch = "//" if hatched else ""
                axes.bar(x, value, color=colour, hatch=hatch, edgecolor="white", label=label)
                axes.vlines(x, low, high, "black", linewidth=1)
                axes.text(x, high, f"{value:.2g}", ha="center", va="bottom")
            axes.set_xticks(range(len(LEAK_BARS)), LEAK_BARS.values(), fontsize=8)
            axes.set(ylabel=name, title=test_set, yscale="log" if metric == "ce" else "linear")
            axes.margins(y=0.12)
    shared_legend(figure, "Lines are 95% intervals")
    set_title(figure, "The retracted set-up, rebuilt on purpose: its scores are invalid", scale)
    return figure


@styled
def plot_literal(history: pd.DataFrame, scale: str) -> Figure:
    """Draw the paper's Figures 2 and 3 for the literal arm."""
    figure = Figure(figsize=(10, 4.8))
    validity, loss = figure.subplots(1, 2)
    draw_validity(validity, where(history, arm=LITERAL.arm))
    for arm in (LITERAL.arm, LITERAL.ce_control):
        draw_arm_curve(loss, history, arm, "ce")
    loss.set(xlabel="Generation", ylabel="Best individual's CE (nats a token)")
    shared_legend(figure, "Means over the trials, with 95% intervals", columns=2)
    note = (
        "A trial starts from a mix of pretrained networks, and selects on both losses only while "
        "every equation of every network is valid."
    )
    set_title(figure, "Evolution as the paper's text has it", scale, note)
    return figure


@styled
def plot_controls(summary: pd.DataFrame, history: pd.DataFrame, scale: str) -> Figure:
    """Draw what evolution and each of its controls add to a trial's initial network."""
    variants = variants_in(summary)
    rows = pd.concat(
        where(summary, arm=arm, versus=variant.initial).sort_values("generation")
        for variant in variants
        for arm in (variant.arm, variant.ce_control, variant.gradient_control)
    )
    runs = list(zip(rows["arm"], rows["generation"], strict=True))
    names = {(a, g): f"{style_of(a).label}, {describe_run(summary, a, g)}" for a, g in set(runs)}
    rows = rows.assign(name=[names[run] for run in runs])
    figure = Figure(figsize=(11, 1.8 + 0.4 * rows["name"].nunique()))
    _draw_panels(list(figure.subplots(1, 4, sharey=True)), rows, CONTROL_PANELS, zero_line=True)
    ends = [where(history, arm=variant.arm, metric="pareto").iloc[-1] for variant in variants]
    note = " ".join(
        f"{style_of(end['arm']).label}: Pareto selection in {end['value']:.0%} of generations."
        for end in ends
    )
    note = f"Minus the trial's initial network, with paired 95% intervals.\n{note}"
    figure.supxlabel(note, fontsize=9)
    details = "A control has the compute of the generation that it names."
    set_title(figure, "What evolution and its controls add", scale, details)
    return figure


@styled
def plot_variants(summary: pd.DataFrame, scale: str) -> Figure:
    """Draw what `srne_pareto` and each of its variants add to their own initial networks."""
    gains = summary[summary["arm"].str.startswith(PARETO.arm)]
    gains = gains[gains["versus"].fillna("").str.endswith(PARETO.initial)]
    generation = gains["generation"].min()  # Every variant reaches this one.
    rows = where(gains, generation=generation)
    names = {
        arm: f"{arm}, {describe_trials(count_trials(summary, arm, generation))}"
        for arm in set(rows["arm"])
    }
    rows = rows.assign(name=rows["arm"].map(names), arm=PARETO.arm)  # All are drawn in one style.
    figure = Figure(figsize=(11, 1.8 + 0.4 * rows["name"].nunique()))
    _draw_panels(list(figure.subplots(1, 4, sharey=True)), rows, CONTROL_PANELS, zero_line=True)
    figure.supxlabel(
        f"Minus the trial's initial network after {generation:,.0f} generations, "
        "with paired 95% intervals over trials and equations.",
        fontsize=9,
    )
    set_title(figure, "What other variants of evolution add", scale)
    return figure


@styled
def plot_ablations(summary: pd.DataFrame, times: pd.DataFrame, repair_scale: str) -> Figure:
    """Draw the scores of the repaired method's ablations, and their paired differences from it."""
    rows = where(summary, metric="exact")
    seconds = rows["arm"].map(times.groupby("arm")["pretraining_seconds"].first())
    names = rows["arm"] + seconds.map(" ({:,.0f} s)".format)
    rows = rows.assign(name=names, arm="repaired").sort_values("name")
    seeds = sorted(set(where(rows, test_set="benchmark")["n"] // times["cases"].max()))
    figure = Figure(figsize=(11, 2.2 + 0.6 * rows["name"].nunique()))
    absolute, paired = figure.subplots(2, 4, sharey="row")
    _draw_panels(absolute, where(rows, versus=None), ABLATION_PANELS, xlabel="Fraction exact")
    differences = where(rows, versus="repaired")
    _draw_panels(paired, differences, ABLATION_PANELS, zero_line=True, xlabel="Minus repaired's")
    figure.supxlabel(
        f"Training times in brackets. Seeds an arm: {' or '.join(map(str, seeds))}. "
        "95% intervals, paired in the lower row; one seed leaves out the luck of training.",
        fontsize=9,
    )
    set_title(figure, "The repaired method, and the same with one part changed", repair_scale)
    return figure


@styled
def plot_full_size(
    pretraining: pd.DataFrame, history: pd.DataFrame, summary: pd.DataFrame, full_scale: str
) -> Figure:
    """Draw the trial at the paper's size: its pretraining, its evolution, and what that adds."""
    figure = Figure(figsize=(11, 6))
    top, bottom = split_figure(figure, heights=[2.4, 1])
    before, during, validity = top.subplots(1, 3)
    validated = pretraining.dropna(subset="validation_loss")
    before.plot(validated["step"], validated["validation_loss"], color="black")
    before.set(xlabel="Step", ylabel="Validation CE (nats a token)", title="Pretraining")
    draw_curve(during, history, "ce", "Equations that select", color=style_of(PARETO.arm).colour)
    draw_curve(during, history, "validation_ce", "Validation set", color="black")
    during.set(xlabel="Generation", ylabel="Best individual's CE", title="Evolution")
    draw_curve(validity, history, "pareto", "Generations with Pareto selection", color="#0072B2")
    draw_curve(validity, history, "invalid", "Networks with an invalid equation", color="#E69F00")
    validity.set(xlabel="Generation", ylabel="Fraction", title="Selection", ylim=(-0.03, 1.03))
    for axes in (during, validity):
        axes.legend(fontsize=8)
    gains = where(summary, arm=FULL_SIZE).dropna(subset="versus")
    gains = gains.assign(name="Evolved minus pretrained", arm=PARETO.arm)
    _draw_panels(list(bottom.subplots(1, 4, sharey=True)), gains, CONTROL_PANELS, zero_line=True)
    note = "The 95% intervals are over equations, and leave out the luck of a single trial."
    set_title(figure, "One trial of SRNE at the paper's size", full_scale, note)
    return figure


def _draw_panels(
    panels: Sequence[Axes],
    rows: pd.DataFrame,
    panel_filters: Mapping[str, Mapping[str, str]],
    zero_line: bool = False,
    xlabel: str = "Difference",
) -> None:
    """Draw a forest plot in each panel, with one value and its interval for each `name` in `rows`.

    The column `arm` sets the colour and the marker.
    """
    names = list(rows["name"].unique())[::-1]
    for axes, (title, filters) in zip(panels, panel_filters.items(), strict=True):
        axes.locator_params(axis="x", nbins=4)
        for row in where(rows, **filters).to_dict("records"):
            y, style = names.index(row["name"]), style_of(row["arm"])
            axes.hlines(y, row["low"], row["high"], style.colour)
            axes.plot(row["value"], y, style.marker, color=style.colour, markersize=8)
        if zero_line:
            axes.axvline(0, color="black", linewidth=0.6)
        axes.set_yticks(range(len(names)), names)
        axes.set(title=title, xlabel=xlabel, ylim=(-0.6, max(len(names), 1) - 0.4))
