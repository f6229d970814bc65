"""The latent space: QUOSR's Figures 4 and 7."""

import pandas as pd
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import sample_size, where
from askfit.studies.common.figures.style import shared_legend
from askfit.studies.quosr.arms import in_order, look

# Paul Tol's muted palette, with a marker each, since nine colours alone are hard to tell apart.
COLOURS = "#332288 #88CCEE #44AA99 #117733 #999933 #DDCC77 #CC6677 #882255 #AA4499".split()  # noqa: SIM905
MARKERS = "os^vDPX<>"
TITLES = {"data": "Beliefs from data points", "form": "Beliefs from written forms"}


@styled
def plot_embeddings(table: pd.DataFrame) -> Figure:
    """Figure 4: beliefs in two dimensions, coloured by the function's shape."""
    figure = Figure(figsize=(13, 4.6))
    layout = figure.add_gridspec(1, 2, width_ratios=[2, 1.1])
    left, right = (figure.add_subfigure(layout[side]) for side in range(2))
    for axes, (kind, title) in zip(left.subplots(1, 2), TITLES.items(), strict=True):
        rows = where(table, kind=kind)
        for cluster in rows["cluster"].unique():
            own = where(rows, cluster=cluster)
            axes.scatter(own["x"], own["y"], 16, COLOURS[cluster], marker=MARKERS[cluster], lw=0)
        chance = (rows["cluster"].value_counts(normalize=True) ** 2).sum()
        agreement = (
            f"{rows['agreement'].mean():.0%} of neighbours share a cluster (chance {chance:.0%})"
        )
        axes.set(
            xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[], title=f"{title}\n{agreement}"
        )

    for cluster, axes in enumerate(right.subplots(3, 3, sharex=True, sharey=True).flat):
        shape, colour = where(table, kind="shape", cluster=cluster), COLOURS[cluster]
        axes.plot(shape["x"], shape["y"], color=colour, marker=MARKERS[cluster], markevery=13, ms=5)
        axes.fill_between(shape["x"], shape["low"], shape["high"], color=colour, alpha=0.3, lw=0)
    right.suptitle("The clusters of shape: median and quartiles", fontsize=10)
    right.supxlabel("x", fontsize=9)
    right.supylabel("asinh(y)", fontsize=9)
    figure.suptitle("Embeddings, coloured by the shape of the function (QUOSR, Figure 4)")
    return figure


@styled
def plot_variance(table: pd.DataFrame) -> Figure:
    """Figure 7: the belief's log-variance at each step."""
    figure = Figure(figsize=(6, 3.8))
    axes = figure.subplots()
    for arm in in_order(table["arm"]):
        rows, (label, colour, marker, _) = where(table, arm=arm, metric="level"), look(arm)
        axes.plot(rows["step"], rows["value"], color=colour, marker=marker, label=label)
        axes.fill_between(rows["step"], rows["low"], rows["high"], color=colour, alpha=0.2, lw=0)
    axes.set(
        xlabel="Query step (0 is the uniform start)", ylabel=r"Mean $\ln \sigma^2$ of the belief"
    )
    axes.set_xticks(table["step"].dropna().unique())
    shared_legend(figure, f"Means with 95% intervals, {sample_size(table['n'].max())}")
    figure.suptitle("Latent variance by step (QUOSR, Figure 7)")
    return figure
