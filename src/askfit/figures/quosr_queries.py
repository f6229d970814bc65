"""Where the queries fall: over all test cases, and on a few of them."""

from textwrap import fill

import pandas as pd
from matplotlib.figure import Figure

from askfit.figures.style import COLOURS, LABELS, MARKERS, in_order, styled


@styled
def plot_queries(table: pd.DataFrame) -> Figure:
    density, curves, points = (
        table[table["kind"] == kind] for kind in ("density", "curve", "point")
    )
    designs, cases = in_order(density["design"]), curves["case"].unique()
    figure = Figure(figsize=(10, 6))
    layout = figure.add_gridspec(2, max(len(cases), 1))

    axes = figure.add_subplot(layout[0, :])
    for design in designs:
        rows = density[density["design"] == design]
        colour, marker = COLOURS[design], MARKERS[design]
        axes.plot(rows["x"], rows["y"], label=LABELS[design], color=colour, marker=marker, ms=4)
    axes.set(xlabel="x", ylabel="Density of measurements", title="All generated test cases")
    axes.set_ylim(bottom=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))

    for column, case in enumerate(cases):
        curve, measured = curves[curves["case"] == case], points[points["case"] == case]
        axes = figure.add_subplot(layout[1, column])
        # A pole would flatten the rest of the curve. Below it, a row of marks for each design.
        low, high = curve["y"].quantile([0.01, 0.99])
        step = 0.09 * (high - low or 1)
        shown = curve["y"].where(curve["y"].between(low - step, high + step))
        axes.plot(curve["x"], shown, color="black", linewidth=1)
        for row, design in enumerate(designs, start=1):
            x = measured.loc[measured["design"] == design, "x"]
            level = [low - step * (row + 0.5)] * len(x)
            axes.scatter(x, level, 12, COLOURS[design], marker=MARKERS[design], linewidths=0.8)
        axes.set(xlabel="x", ylabel="y", ylim=(low - step * (len(designs) + 1.3), high + step))
        skeleton = curve["skeleton"].iloc[0].replace("softlog", "log").replace("x1", "x")
        axes.set_title(fill(skeleton, 32), fontsize=8)
    figure.suptitle("Where each design measures. Marks under a curve are its measured x.")
    return figure
