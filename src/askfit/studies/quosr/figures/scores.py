"""How well each design does with all its points: QUOSR's Figures 2 and 6, and the controls."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import (
    METRIC_LABELS,
    full_budget,
    interval_of,
    sample_size,
    sets_in,
    where,
)
from askfit.studies.common.figures.style import shared_legend
from askfit.studies.quosr.arms import arm_named, in_order, look

Groups = Mapping[
    str, Mapping[str, str]
]  # a group of bars' label, and the values that pick its rows

PROTOCOLS = {f"{name} protocol": {"protocol": name} for name in ("paper", "tuned")}
CONTROLS = {
    "Commonest skeletons,\nno network": {"regressor": "commonest"},
    "SymbolicGPT,\ntuned protocol": {"protocol": "tuned"},
    "The true skeleton\n(a ceiling)": {"regressor": "true_skeleton"},
}


@styled
def plot_scores(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Figure 2: each design's share solved and R squared."""
    title = "SymbolicGPT by where its points were measured (QUOSR, Figure 2)"
    return _panels(_main_arms(summary, designs), ["solved", "r2"], PROTOCOLS, title)


@styled
def plot_skeleton_match(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Figure 6: how often each design leads to the true skeleton."""
    title = "Finding the true skeleton (QUOSR, Figure 6)"
    return _panels(_main_arms(summary, designs), ["skeleton_match"], PROTOCOLS, title)


@styled
def plot_controls(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """SymbolicGPT between a floor with no network and a ceiling that knows the form."""
    rows = _main_arms(summary, designs)
    title = "The same points with no network, and with the answer's form given"
    return _panels(rows[rows["arm"].isin(designs)], ["solved", "r2"], CONTROLS, title)


@styled
def plot_differences(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Paired intervals are much narrower than those of the arms taken one by one."""
    rows = where(summary, regressor="symbolicgpt", metric="r2", versus="uniform")
    rows = where(rows[rows["arm"].isin(designs)], points=rows["points"].max())
    arms, subsets, sets = in_order(rows["arm"]), ["all", "seen", "unseen"], sets_in(rows)
    figure = Figure(figsize=(9.5, 1.4 + 2.6 * len(sets)))
    grid = figure.subplots(len(sets), len(PROTOCOLS), squeeze=False, sharey=True)
    for panels, test_set in zip(grid, sets, strict=True):
        for axes, (name, pick) in zip(panels, PROTOCOLS.items(), strict=True):
            for row in where(rows, test_set=test_set, **pick).to_dict("records"):
                x = subsets.index(row["subset"]) + _offset(arms, row["arm"], 0.7)
                label, colour, marker, _ = look(row["arm"])
                axes.vlines(x, row["low"], row["high"], color=colour)
                axes.plot(x, row["value"], marker, color=colour, label=label)
            axes.axhline(0, color=look("uniform").colour, linewidth=0.8)
            axes.set_xticks(range(len(subsets)), [f"{subset} skeletons" for subset in subsets])
            axes.set(ylabel="$R^2$ minus Uniform's", title=f"{test_set} test set, {name}")
    shared_legend(figure, "Lines are paired 95% intervals.", columns=5)
    figure.suptitle("Does asking beat sampling? SymbolicGPT, paired with Uniform")
    return figure


def _main_arms(summary: pd.DataFrame, designs: Sequence[str]) -> pd.DataFrame:
    rows = where(full_budget(summary), versus=None)
    shuffled = [arm for arm in set(rows["arm"]) if arm_named(arm).control == "shuffled"]
    return rows[rows["arm"].isin(["origin", *designs, *shuffled])]


def _panels(scores: pd.DataFrame, metrics: list[str], groups: Groups, title: str) -> Figure:
    sets, arms = sets_in(scores), in_order(scores["arm"])
    figure = Figure(figsize=(2.5 + 4.5 * len(metrics), 1.3 + 2.8 * len(sets)))
    grid = figure.subplots(len(sets), len(metrics), squeeze=False)
    for panels, test_set in zip(grid, sets, strict=True):
        for axes, metric in zip(panels, metrics, strict=True):
            shown = where(scores, test_set=test_set, metric=metric)
            for centre, pick in enumerate(groups.values()):
                _bars(axes, centre, where(shown, **pick), arms)
            axes.set_xticks(range(len(groups)), list(groups))
            name = f"{test_set} test set, {sample_size(shown['n'].max())}"
            axes.set(ylabel=METRIC_LABELS[metric], ylim=(0, 1.08), title=name)
    shared_legend(figure, "Whiskers are 95% intervals.")
    figure.suptitle(title)
    return figure


def _offset(arms: list[str], arm: str, span: float) -> float:
    return span * ((arms.index(arm) + 0.5) / len(arms) - 0.5)


def _bars(axes: Axes, centre: float, scores: pd.DataFrame, arms: list[str]) -> None:
    for arm in in_order(scores["arm"]):
        value, low, high = interval_of(scores, arm=arm)
        label, colour, _, control = look(arm)
        x, hatch = centre + _offset(arms, arm, 0.9), "///" if control else None
        axes.bar(
            x, value, 0.9 / len(arms), color=colour, edgecolor="white", hatch=hatch, label=label
        )
        axes.vlines(x, low, high, color="white", linewidth=2)
        axes.vlines(x, low, high, color="black", linewidth=0.9)
        axes.text(x, high + 0.01, f"{value:.2f}".lstrip("0"), ha="center", va="bottom", fontsize=7)
