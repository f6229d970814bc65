"""How the arms of the engine's study are drawn. It shares its fixed designs with QUOSR's.

The engine against its peers, and the designs that choose its points.
"""

from collections.abc import Iterable

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.arms import ArmStyle, ordered_like, style_from_name
from askfit.studies.common.claims import interval_of, where
from askfit.studies.common.figures import shared_legend
from askfit.studies.quosr import arms as quosr

LOOKS = {name: quosr.look(name) for name in ("uniform", "chebyshev", "query")} | {
    "pysr": ArmStyle("PySR", "#E69F00"),
    "engine": ArmStyle("askfit", "#D55E00", "*"),
    "no_network": ArmStyle("askfit, no network", "#0072B2", "s"),
    "operon": ArmStyle("Operon", "#009E73", "^"),
    "committee": ArmStyle("Committee", "#E69F00", "*"),
}


def look(name: str) -> ArmStyle:
    """Return how an arm is drawn."""
    return LOOKS.get(name) or style_from_name(name)


def in_order(names: Iterable[str]) -> list[str]:
    """Return each arm once, in the order in which figures draw them."""
    return ordered_like(LOOKS, names)


@styled
def plot_accuracy_against_time(summary: pd.DataFrame) -> Figure:
    """Each method's mean R squared against its CPU time, at each level of noise."""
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
    seconds, r2 = where(rows, metric="seconds")["value"].to_numpy(), where(rows, metric=metric)
    r2, style = r2.iloc[seconds.argsort()], look(arm.removesuffix("_accurate"))
    second_answer = arm.endswith("_accurate")  # from the same search, so it is drawn a bit aside
    axes.errorbar(
        sorted(seconds * (1.15 if second_answer else 1)),
        r2["value"],
        [r2["value"] - r2["low"], r2["high"] - r2["value"]],
        color=style.colour,
        marker=style.marker,
        markerfacecolor="white" if second_answer else style.colour,
        elinewidth=0.6,
        label=style.label + ", lowest error (drawn aside)" * second_answer,
    )


@styled
def plot_designs(summary: pd.DataFrame) -> Figure:
    """Each design's paired gain over Uniform."""
    rows = where(summary, test_set="discover", versus="uniform")
    figure = Figure((7, 2.4))
    places = {"r2": "Beyond the measured range", "r2_inside": "Within it"}
    for axes, (metric, place) in zip(
        figure.subplots(1, 2, sharey=True), places.items(), strict=True
    ):
        for arm in in_order(rows["arm"]):
            value, low, high = interval_of(rows, arm=arm, metric=metric)
            style = look(arm)
            axes.errorbar(
                value,
                style.label,
                xerr=[[value - low], [high - value]],
                color=style.colour,
                marker=style.marker,
            )
        axes.axvline(0, color=look("uniform").colour, linewidth=1)
        axes.set(title=place, xlabel="Mean $R^2$ minus Uniform's", ymargin=0.25)
    points, noise, cases = rows[["points", "noise", "n"]].iloc[0]
    figure.suptitle(
        f"{points:g} points, {100 * noise:g}% noise: {cases:g} paired cases, 95% intervals"
    )
    return figure


@styled
def plot_recovery_against_time(summary: pd.DataFrame) -> Figure:
    """Laws of several variables: the share recovered against CPU time, clean and under noise."""
    rows = where(summary, test_set="several", versus=None)
    rows = where(rows, subset="pysr" if "pysr" in set(rows["arm"]) else "all")
    rows = rows[(rows["points"] == rows["points"].max()) & (rows["arm"] != "engine_spare")]
    levels, figure = sorted(set(rows["noise"])), Figure((6.8, 3.7))
    panels = figure.subplots(1, len(levels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, noise in zip(panels, levels, strict=True):
        for arm in in_order(rows["arm"]):
            _draw_arm(axes, where(rows, arm=arm, noise=noise), arm, "recovered")
        axes.set(xscale="log", xlabel="CPU seconds a case", title=f"{100 * noise:g}% noise")
    panels[0].set(ylabel="Share of the laws recovered", ylim=(-0.03, 1.03))
    title = f"{rows['n'].max()} laws, with 95% intervals. askfit's points are levels of effort."
    shared_legend(figure, title, columns=3)
    return figure
