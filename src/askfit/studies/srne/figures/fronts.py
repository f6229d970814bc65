"""SRNE's Figure 5: Pareto fronts, on the equations that evolution saw and on unseen ones."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import where
from askfit.studies.common.figures.style import shared_legend
from askfit.studies.srne.arms import PARETO, in_order, look, main_reading

SMALLEST = 1e-6  # a logarithmic axis draws all smaller errors here
OUTLYING = 30  # times the median MSE. One wild equation can give 1e16, which would flatten all


class _ErrorAxis:
    """Logarithmic, with a line at the top for the errors that are infinite, or over `limit`."""

    def __init__(self, axes: Axes, errors: pd.Series, label: str, limit: float = np.inf) -> None:
        outlying = np.isfinite(errors) & (errors > limit)
        finite = errors[np.isfinite(errors) & ~outlying].clip(SMALLEST)
        low, high = (finite.min(), finite.max()) if len(finite) else (1, 1)
        margin = max((high / low) ** 0.08, 1.5)
        self.top = high * margin**2
        axes.set(yscale="log", ylabel=label, ylim=(low / margin, self.top * margin))
        if finite.empty:  # the scale would be made up
            axes.set_yticks([self.top], ["infinite"])
            axes.minorticks_off()
        elif len(finite) < len(errors):
            axes.axhline(self.top, color="#999999", linewidth=0.6, linestyle=":")
            edge = axes.get_yaxis_transform()
            words = f"{self.top:.3g} or more, up to infinite" if outlying.any() else "infinite"
            axes.text(0.01, self.top, words, transform=edge, va="bottom", fontsize=8)

    def __call__(self, errors: pd.Series) -> pd.Series:
        return errors.clip(SMALLEST, self.top)


@styled
def plot_fronts(fronts: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Figure 5: the last populations, and their fronts beside the rivals."""
    fronts, figure = where(fronts, arm=main_reading(fronts).arm), Figure(figsize=(10, 5))
    seen, unseen = figure.subplots(1, 2)
    _draw_populations(seen, fronts)
    rivals = where(summary, test_set="unseen", regressor="reimplementation", versus=None)
    _draw_beside_rivals(unseen, where(fronts, role="front"), rivals)
    note = (
        "Rivals are re-implemented: filled after search and fitting, hollow without; 95% intervals."
        "\nIn (b) the front of all trials is picked by these same test scores, which flatters it."
    )
    shared_legend(figure, note, columns=3)
    trials = fronts.groupby("generation")["seed"].nunique()
    ends = " and ".join(f"{count} at generation {end:,}" for end, count in trials.items())
    figure.suptitle(f"The last populations of the trials: {ends} (SRNE, Figure 5)")
    return figure


def _draw_populations(axes: Axes, fronts: pd.DataFrame) -> None:
    typical = fronts["mse"].where(np.isfinite(fronts["mse"])).clip(SMALLEST).median()
    place = _ErrorAxis(axes, fronts["mse"], "MSE", OUTLYING * typical)
    colour = look(PARETO.arm).colour
    rest = where(fronts, role="dominated")
    axes.scatter(rest["ce"], place(rest["mse"]), 10, "#BBBBBB", lw=0, label="Dominated networks")
    for _, front in where(fronts, role="front").sort_values("ce").groupby("seed"):
        corners = front["ce"], place(front["mse"])
        axes.plot(*corners, "X-", c=colour, ms=4, mew=0, lw=0.7, label="A trial's front")
    _draw_meta_front(axes, fronts[fronts["meta_front"]], "ce", place(fronts["mse"]))
    axes.set(xlabel="CE (nats a token)", title="(a) On the equations that select them")


def _draw_beside_rivals(axes: Axes, fronts: pd.DataFrame, rivals: pd.DataFrame) -> None:
    errors = pd.concat([fronts["nmse"], where(rivals, metric="nmse")["value"]])
    place = _ErrorAxis(axes, errors, f"Median NMSE (at least {SMALLEST:g})")
    axes.plot(fronts["ted"], place(fronts["nmse"]), "X", c=look(PARETO.arm).colour, ms=4, mew=0)
    _draw_meta_front(axes, fronts[fronts["test_front"]], "ted", place(fronts["nmse"]))
    for arm in in_order(rivals["arm"]):
        label, colour, marker, _ = look(arm)
        for protocol, face in {"greedy": "white", "fitted": colour}.items():
            ted, nmse = (
                where(rivals, arm=arm, protocol=protocol, metric=metric).iloc[0]
                for metric in ("ted", "nmse")
            )
            y, low, high = place(nmse[["value", "low", "high"]].astype(float))
            axes.hlines(y, ted["low"], ted["high"], colour, linewidth=0.7)
            axes.vlines(ted["value"], low, high, colour, linewidth=0.7)
            axes.plot(ted["value"], y, marker, color=colour, markerfacecolor=face, label=label)
    axes.set(xlabel="Mean tree edit distance", title="(b) Those fronts on the unseen equations")


def _draw_meta_front(axes: Axes, front: pd.DataFrame, form: str, function: pd.Series) -> None:
    front = front.sort_values(form)
    label = "The front of all trials"
    axes.plot(front[form], function[front.index], "ko-", ms=10, mfc="none", lw=1, label=label)
