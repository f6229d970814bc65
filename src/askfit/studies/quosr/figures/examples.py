"""Where the queries fall, and single cases (QUOSR's Figure 5)."""

from textwrap import fill

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import where
from askfit.studies.common.figures.style import shared_legend
from askfit.studies.quosr.arms import in_order, look


@styled
def plot_queries(table: pd.DataFrame) -> Figure:
    """The density of each design's x, and where it measures four functions."""
    density, cases = where(table, kind="density"), table["case"].dropna().unique()
    designs = in_order(density["design"])
    figure = Figure(figsize=(10, 7))
    layout = figure.add_gridspec(2, max(len(cases), 1))

    axes = figure.add_subplot(layout[0, :])
    for design in designs:
        if design not in ("grid", "chebyshev"):  # a histogram of fixed nodes shows only its bins
            rows, (_, colour, marker, _) = where(density, design=design), look(design)
            axes.plot(rows["x"], rows["y"], color=colour, marker=marker, ms=4)
    axes.set_yscale("symlog", linthresh=0.5, linscale=2)
    ticks = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 1, 2, 5]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlabel="x", ylabel="Density (logarithmic above 0.5)", ylim=(0, 6))
    axes.set_title("All generated test cases, for the designs that vary")

    for column, case in enumerate(cases):
        rows, axes = where(table, case=case), figure.add_subplot(layout[1, column])
        low, high, step = _draw_truth(axes, rows)
        for place, design in enumerate(designs, start=2):
            label, colour, marker, _ = look(design)
            x = where(rows, kind="point", design=design)["x"]
            axes.scatter(
                x, [low - step * place] * len(x), 9, colour, marker=marker, lw=0, label=label
            )
        axes.set(ylim=(low - step * (len(designs) + 2), high + step), title=_skeleton(rows, 30))
        axes.title.set_fontsize(8)
    shared_legend(figure, "The marks under a curve are the x that were measured.", columns=6)
    figure.suptitle("Where each design measures")
    return figure


@styled
def plot_cases(table: pd.DataFrame) -> Figure:
    """Figure 5: the cases where asking gains most and loses most."""
    figure = Figure(figsize=(10, 7.5))
    for axes, case in zip(figure.subplots(2, 2).flat, table["case"].unique(), strict=False):
        rows, scores = where(table, case=case), []
        low, high, step = _draw_truth(axes, rows)
        for design in in_order(rows["design"].dropna()):
            label, colour, marker, _ = look(design)
            points, fit = (where(rows, kind=kind, design=design) for kind in ("point", "fit"))
            axes.scatter(
                points["x"],
                points["y"],
                22,
                colour,
                marker=marker,
                lw=0,
                zorder=3,
                label=f"{label} points",
            )
            axes.plot(fit["x"], fit["y"], "--", color=colour, linewidth=1.2, label=f"{label} fit")
            scores.append(f"{label} {fit['r2'].iloc[0]:.2f}")
        axes.set(ylim=(low - 3 * step, high + 3 * step))
        axes.set_title(f"{_skeleton(rows, 60)}\n$R^2$: {', '.join(scores)}", fontsize=9)
    rule = "Above: Query's two largest gains in $R^2$. Below: its largest losses. Truth in grey."
    shared_legend(figure, rule)
    figure.suptitle("Wins and losses of SymbolicGPT, tuned protocol (QUOSR, Figure 5)")
    return figure


def _draw_truth(axes: Axes, rows: pd.DataFrame) -> tuple[float, float, float]:
    """Returns the range of y to show, and a small step in it. A pole would flatten all the rest."""
    curve = where(rows, kind="curve")
    low, high = curve["y"][curve["y"].abs() < 1e100].quantile([0.02, 0.98]).fillna(0)
    step = 0.09 * max(high - low, 1e-6)
    shown = curve["y"].where(curve["y"].between(low - step, high + step))
    axes.plot(curve["x"], shown, color="#999999", linewidth=2)
    axes.set(xlabel="x", ylabel="y")
    return low, high, step


def _skeleton(rows: pd.DataFrame, width: int) -> str:
    text = where(rows, kind="curve")["skeleton"].iloc[0]
    return fill(text.replace("softlog", "log").replace("x1", "x"), width)
