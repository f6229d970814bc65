"""Draw the benchmark's figures from its summary table.

Two compare askfit with PySR and Operon by accuracy against CPU time. The third compares the designs
that choose where to measure. Designs that QUOSR's study also has keep their style from there.
"""

from collections.abc import Iterable

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.catalogue import ArmStyle, ordered_like, style_from_name
from askfit.studies.common.claims import interval_of, where
from askfit.studies.common.figures import shared_legend
from askfit.studies.quosr import arms as quosr

STYLES = {name: quosr.style_of(name) for name in ("uniform", "chebyshev", "query")} | {
    "pysr": ArmStyle("PySR", "#E69F00"),
    "engine": ArmStyle("askfit", "#D55E00", "*"),
    "no_network": ArmStyle("askfit, no network", "#0072B2", "s"),
    "operon": ArmStyle("Operon", "#009E73", "^"),
    "committee": ArmStyle("Committee", "#E69F00", "*"),
}


def style_of(name: str) -> ArmStyle:
    """Return how an arm is drawn."""
    return STYLES.get(name) or style_from_name(name)


def in_order(names: Iterable[str]) -> list[str]:
    """Return each arm once, in the order in which figures draw them."""
    return ordered_like(STYLES, names)


@styled
def plot_accuracy_against_time(summary: pd.DataFrame) -> Figure:
    """Plot each method's in-distribution R squared against its CPU time, by level of noise."""
    rows = where(summary, test_set="contest", subset="all", versus=None)
    levels = sorted(set(rows["noise"]))
    figure = Figure((1 + 2.9 * len(levels), 3.7))
    panels = figure.subplots(1, len(levels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, noise in zip(panels, levels, strict=True):
        for arm in in_order(where(rows, noise=noise)["arm"]):
            _draw_arm(axes, where(rows, arm=arm, noise=noise), arm)
        axes.set(xscale="log", xlabel="CPU seconds a case", title=f"{100 * noise:g}% noise")
    panels[0].set_ylabel("Mean $R^2$ beyond the measured range")
    title = f"{rows['n'].max()} cases, with 95% intervals. askfit's points are levels of effort."
    shared_legend(figure, title, columns=3)
    return figure


def _draw_arm(axes: Axes, rows: pd.DataFrame, arm: str, metric: str = "r2") -> None:
    """Draw one arm's `metric` against its CPU time, with a point for each level of effort.

    A baseline's `_accurate` arm comes from the same search as its default one, and takes the same
    time. It is drawn hollow and 15% to the right, so that both can be seen.
    """
    seconds = where(rows, metric="seconds")["value"].to_numpy()
    scores = where(rows, metric=metric).iloc[seconds.argsort()]
    style, is_accurate = style_of(arm.removesuffix("_accurate")), arm.endswith("_accurate")
    axes.errorbar(
        sorted(seconds * (1.15 if is_accurate else 1)),
        scores["value"],
        [scores["value"] - scores["low"], scores["high"] - scores["value"]],
        color=style.colour,
        marker=style.marker,
        markerfacecolor="white" if is_accurate else style.colour,
        elinewidth=0.6,
        label=f"{style.label}, lowest error (drawn aside)" if is_accurate else style.label,
    )


@styled
def plot_designs(summary: pd.DataFrame) -> Figure:
    """Plot each design's paired gain in R squared over uniform sampling."""
    rows = where(summary, test_set="discover", versus="uniform")
    figure = Figure((7, 2.4))
    titles = {"r2": "Beyond the measured range", "r2_inside": "Within it"}
    for axes, metric in zip(figure.subplots(1, 2, sharey=True), titles, strict=True):
        for arm in in_order(rows["arm"]):
            value, low, high = interval_of(rows, arm=arm, metric=metric)
            style = style_of(arm)
            axes.errorbar(
                value,
                style.label,
                xerr=[[value - low], [high - value]],
                color=style.colour,
                marker=style.marker,
            )
        axes.axvline(0, color=style_of("uniform").colour, linewidth=1)
        axes.set(title=titles[metric], xlabel="Mean $R^2$ minus Uniform's", ymargin=0.25)
    points, noise, cases = rows[["points", "noise", "n"]].iloc[0]
    figure.suptitle(
        f"{points:g} points, {100 * noise:g}% noise: {cases:g} paired cases, 95% intervals"
    )
    return figure


@styled
def plot_recovery_against_time(summary: pd.DataFrame) -> Figure:
    """Plot the fraction of multivariate laws recovered against CPU time, with and without noise.

    If PySR ran, every method is shown on only the laws that PySR was given.
    """
    rows = where(summary, test_set="several", versus=None)
    rows = where(rows, subset="pysr" if "pysr" in set(rows["arm"]) else "all")
    rows = rows[(rows["points"] == rows["points"].max()) & (rows["arm"] != "engine_spare")]
    levels, figure = sorted(set(rows["noise"])), Figure((6.8, 3.7))
    panels = figure.subplots(1, len(levels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, noise in zip(panels, levels, strict=True):
        for arm in in_order(rows["arm"]):
            _draw_arm(axes, where(rows, arm=arm, noise=noise), arm, "recovered")
        axes.set(xscale="log", xlabel="CPU seconds a case", title=f"{100 * noise:g}% noise")
    panels[0].set(ylabel="Fraction of the laws recovered", ylim=(-0.03, 1.03))
    title = f"{rows['n'].max()} laws, with 95% intervals. askfit's points are levels of effort."
    shared_legend(figure, title, columns=3)
    return figure
