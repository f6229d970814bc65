"""This module draws the QUOSR study's figures, each from the tables that the pipeline has written.

`pipeline.catalogue` maps each figure's file name to a `plot_` function here. An argument named
`summary` comes from `tables.summarise_quosr` or `tables.summarise_features`, and one named `table`
comes from a `tabulate_` function of `tables` or `latent`. `designs` names the arms to show.
"""

from collections.abc import Mapping, Sequence
from textwrap import fill

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.claims import (
    METRIC_LABELS,
    full_budget,
    interval_of,
    sample_size,
    sets_in,
    where,
    with_interval,
)
from askfit.studies.common.figures import TextTable, shared_legend
from askfit.studies.quosr.arms import arm_named, in_order, style_of

# This maps the label of each group of bars to the column values that select its rows.
Groups = Mapping[str, Mapping[str, str]]

PROTOCOLS = {f"{name} protocol": {"protocol": name} for name in ("paper", "tuned")}
CONTROL_REGRESSORS = {
    "Commonest skeletons,\nno network": {"regressor": "commonest"},
    "SymbolicGPT,\ntuned protocol": {"protocol": "tuned"},
    "The true skeleton\n(a ceiling)": {"regressor": "true_skeleton"},
}
GROUP_WIDTH = 0.9  # A group of bars fills this fraction of the distance between groups.

# Figure 4's clusters get Paul Tol's muted palette, and also markers, since nine colours alone are
# hard to tell apart.
CLUSTER_COLOURS = "#332288 #88CCEE #44AA99 #117733 #999933 #DDCC77 #CC6677 #882255 #AA4499".split()  # noqa: SIM905
CLUSTER_MARKERS = "os^vDPX<>"
EMBEDDING_TITLES = {"data": "Beliefs from data points", "form": "Beliefs from expressions"}

# These are the settings that Table 1 ablates, with their column headings.
ABLATED_SETTINGS = {
    "intersection": "Intersect",
    "similarity": "Sim",
    "representation": "Rep",
    "strategy": "Query by",
}
NESYMRES_METRICS = {"solved": "Fraction solved", "r2": "Mean R²", "isclose": "Fraction isclose"}

CONTROL_NOTE = "With responses shuffled, a design observes another function while it chooses x."
GAINS_NOTE = f"Lines are paired 95% intervals. {CONTROL_NOTE}"
# The figure `quosr_closing_in` shows the distance from the feature for these arms.
LOCALISATION_ARMS = ["query", "query_slope", "query_adaptive_pooled", "query_adaptive", "bayes"]


@styled
def plot_scores(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Draw Figure 2, which shows each design's fraction solved and mean R^2."""
    title = "SymbolicGPT by where its points were measured (QUOSR, Figure 2)"
    return _bar_panels(_main_arms(summary, designs), ["solved", "r2"], PROTOCOLS, title)


@styled
def plot_skeleton_match(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Draw Figure 6, which shows how often each design leads to the true skeleton."""
    title = "Finding the true skeleton (QUOSR, Figure 6)"
    return _bar_panels(_main_arms(summary, designs), ["skeleton_match"], PROTOCOLS, title)


@styled
def plot_controls(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Draw SymbolicGPT between a floor with no network and a ceiling that has the true skeleton."""
    rows = _main_arms(summary, designs)
    title = "The same points with no network, and with the true skeleton given"
    return _bar_panels(rows[rows["arm"].isin(designs)], ["solved", "r2"], CONTROL_REGRESSORS, title)


@styled
def plot_differences(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Draw each design's paired difference in R^2 from Uniform, for seen and unseen skeletons.

    Paired intervals are much narrower than the intervals of the separate arms.
    """
    rows = where(summary, regressor="symbolicgpt", metric="r2", versus="uniform")
    rows = where(rows[rows["arm"].isin(designs)], points=rows["points"].max())
    arms, subsets, sets = in_order(rows["arm"]), ["all", "seen", "unseen"], sets_in(rows)
    figure = Figure(figsize=(9.5, 1.4 + 2.6 * len(sets)))
    grid = figure.subplots(len(sets), len(PROTOCOLS), squeeze=False, sharey=True)
    for panels, test_set in zip(grid, sets, strict=True):
        for axes, (name, selection) in zip(panels, PROTOCOLS.items(), strict=True):
            for row in where(rows, test_set=test_set, **selection).to_dict("records"):
                x = subsets.index(row["subset"]) + _offset(arms, row["arm"], 0.7)
                style = style_of(row["arm"])
                axes.vlines(x, row["low"], row["high"], color=style.colour)
                axes.plot(x, row["value"], style.marker, color=style.colour, label=style.label)
            axes.axhline(0, color=style_of("uniform").colour, linewidth=0.8)
            axes.set_xticks(range(len(subsets)), [f"{subset} skeletons" for subset in subsets])
            axes.set(ylabel="$R^2$ minus Uniform's", title=f"{test_set} test set, {name}")
    shared_legend(figure, "Lines are paired 95% intervals.", columns=5)
    figure.suptitle("Do queries beat random sampling? SymbolicGPT, paired with Uniform")
    return figure


def _main_arms(summary: pd.DataFrame, designs: Sequence[str]) -> pd.DataFrame:
    """Return the full-budget scores of `origin`, the designs and any shuffled-input control."""
    rows = where(full_budget(summary), versus=None)
    shuffled = [arm for arm in set(rows["arm"]) if arm_named(arm).control == "shuffled"]
    return rows[rows["arm"].isin(["origin", *designs, *shuffled])]


def _bar_panels(scores: pd.DataFrame, metrics: list[str], groups: Groups, title: str) -> Figure:
    """Draw a bar chart for each test set and metric, with one bar for each arm in each group."""
    sets, arms = sets_in(scores), in_order(scores["arm"])
    figure = Figure(figsize=(2.5 + 4.5 * len(metrics), 1.3 + 2.8 * len(sets)))
    grid = figure.subplots(len(sets), len(metrics), squeeze=False)
    for panels, test_set in zip(grid, sets, strict=True):
        for axes, metric in zip(panels, metrics, strict=True):
            shown = where(scores, test_set=test_set, metric=metric)
            for centre, selection in enumerate(groups.values()):
                _draw_bars(axes, centre, where(shown, **selection), arms)
            axes.set_xticks(range(len(groups)), list(groups))
            name = f"{test_set} test set, {sample_size(shown['n'].max())}"
            axes.set(ylabel=METRIC_LABELS[metric], ylim=(0, 1.08), title=name)
    shared_legend(figure, "Whiskers are 95% intervals.")
    figure.suptitle(title)
    return figure


def _offset(arms: list[str], arm: str, span: float) -> float:
    """Return an arm's distance from the centre of a group that is `span` wide."""
    return span * ((arms.index(arm) + 0.5) / len(arms) - 0.5)


def _draw_bars(axes: Axes, centre: float, scores: pd.DataFrame, arms: list[str]) -> None:
    """Draw one group of bars, with their intervals and values."""
    width = GROUP_WIDTH / len(arms)
    for arm in in_order(scores["arm"]):
        value, low, high = interval_of(scores, arm=arm)
        label, colour, _, control = style_of(arm)
        x, hatch = centre + _offset(arms, arm, GROUP_WIDTH), "///" if control else None
        axes.bar(x, value, width, color=colour, edgecolor="white", hatch=hatch, label=label)
        axes.vlines(x, low, high, color="white", linewidth=2)
        axes.vlines(x, low, high, color="black", linewidth=0.9)
        axes.text(x, high + 0.01, f"{value:.2f}".lstrip("0"), ha="center", va="bottom", fontsize=7)


@styled
def plot_by_points(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Draw Figure 3, which shows each design's scores against the number of points."""
    rows = where(summary, protocol="paper", test_set="generated", subset="all", versus=None)
    rows = rows[rows["arm"].isin(designs)]
    figure = Figure(figsize=(10, 4.4))
    for axes, metric in zip(figure.subplots(1, 2), ("solved", "r2"), strict=True):
        _draw_by_points(axes, where(rows, metric=metric))
        axes.set(ylabel=METRIC_LABELS[metric])
    shared_legend(figure, f"Lines are 95% intervals, {sample_size(rows['n'].max())}.", columns=6)
    figure.suptitle("SymbolicGPT on fewer points, paper protocol (QUOSR, Figure 3)")
    return figure


@styled
def plot_under_noise(summary: pd.DataFrame) -> Figure:
    """Draw R^2 against the number of points at each noise level, and paired differences below.

    The differences are those of the one condition that has every case and seed.
    """
    rows = where(summary, subset="all", metric="r2")
    sweep = where(rows, test_set="sweep", versus=None)
    sweep = sweep[[not style_of(arm).control for arm in sweep["arm"]]]
    figure = Figure(figsize=(11, 7.5))
    layout = figure.add_gridspec(2, 1, height_ratios=[3, 2])
    levels = sorted(set(sweep["noise"]))
    panels = layout[0].subgridspec(1, len(levels)).subplots(sharey=True, squeeze=False)[0]
    for axes, noise in zip(panels, levels, strict=True):
        _draw_by_points(axes, where(sweep, noise=noise))
        axes.set(title=f"{100 * noise:g}% noise, {sample_size(sweep['n'].max())}")
    panels[0].set(ylabel="Mean $R^2$ beyond the measured range")

    focus = where(rows, test_set="generated")
    focus = where(focus, points=where(focus, arm="uniform")["points"].max()).dropna(subset="versus")
    swept = {
        *sweep["arm"],
        *(sweep["arm"] + "_misled"),
    }
    focus = focus[focus["arm"].isin(swept) & focus["versus"].isin(swept)]
    pairs = [
        (arm, versus)
        for versus in in_order(focus["versus"])
        for arm in in_order(where(focus, versus=versus)["arm"])
    ]
    axes = figure.add_subplot(layout[1])
    for position, (arm, versus) in enumerate(pairs):
        value, low, high = interval_of(focus, arm=arm, versus=versus)
        axes.hlines(position, low, high, color=style_of(arm).colour)
        axes.plot(value, position, style_of(arm).marker, color=style_of(arm).colour)
    labels = [
        f"{style_of(arm).label} \N{MINUS SIGN} {style_of(versus).label}" for arm, versus in pairs
    ]
    axes.set_yticks(range(len(pairs)), labels)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.invert_yaxis()
    title = f"{focus['points'].iloc[0]:g} points, {_condition_label(focus.head(1))}"
    axes.set(xlabel="Paired difference in $R^2$", title=title)
    shared_legend(figure, f"Lines are 95% intervals. {CONTROL_NOTE}", columns=7)
    figure.suptitle("Few, noisy measurements: one regressor, ranked by description length")
    return figure


def _draw_by_points(axes: Axes, rows: pd.DataFrame) -> None:
    """Draw each arm's value and interval against the number of points."""
    arms = in_order(rows["arm"])
    for position, arm in enumerate(arms):
        label, colour, marker, _ = style_of(arm)
        line = where(rows, arm=arm).sort_values("points")
        # The arms are drawn a little apart, so that their intervals do not overlap.
        x = line["points"] + 0.18 * (position - (len(arms) - 1) / 2)
        axes.vlines(x, line["low"], line["high"], color=colour, linewidth=0.7, alpha=0.6)
        axes.plot(x, line["value"], color=colour, marker=marker, ms=4, linewidth=1.1, label=label)
    axes.set(xlabel="Measurements", xticks=sorted(set(rows["points"])))


@styled
def plot_embeddings(table: pd.DataFrame) -> Figure:
    """Draw Figure 4, which shows the beliefs in two dimensions, coloured by function shape."""
    figure = Figure(figsize=(13, 4.6))
    layout = figure.add_gridspec(1, 2, width_ratios=[2, 1.1])
    left, right = (figure.add_subfigure(layout[side]) for side in range(2))
    for axes, (kind, title) in zip(left.subplots(1, 2), EMBEDDING_TITLES.items(), strict=True):
        rows = where(table, kind=kind)
        for cluster in rows["cluster"].unique():
            members = where(rows, cluster=cluster)
            colour, marker = CLUSTER_COLOURS[cluster], CLUSTER_MARKERS[cluster]
            axes.scatter(members["x"], members["y"], s=16, c=colour, marker=marker, lw=0)
        chance = (rows["cluster"].value_counts(normalize=True) ** 2).sum()
        agreement = rows["agreement"].mean()
        axes.set(xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])
        axes.set_title(
            f"{title}\n{agreement:.0%} of neighbours share a cluster (chance {chance:.0%})"
        )

    for cluster, axes in enumerate(right.subplots(3, 3, sharex=True, sharey=True).flat):
        shape = where(table, kind="shape", cluster=cluster)
        colour, marker = CLUSTER_COLOURS[cluster], CLUSTER_MARKERS[cluster]
        axes.plot(shape["x"], shape["y"], color=colour, marker=marker, markevery=13, ms=5)
        axes.fill_between(shape["x"], shape["low"], shape["high"], color=colour, alpha=0.3, lw=0)
    right.suptitle("The clusters of shape: median and quartiles", fontsize=10)
    right.supxlabel("x", fontsize=9)
    right.supylabel("asinh(y)", fontsize=9)
    figure.suptitle("Embeddings, coloured by the shape of the function (QUOSR, Figure 4)")
    return figure


@styled
def plot_variance(table: pd.DataFrame) -> Figure:
    """Draw Figure 7, which shows the belief's log-variance at each step."""
    figure = Figure(figsize=(6, 3.8))
    axes = figure.subplots()
    for arm in in_order(table["arm"]):
        label, colour, marker, _ = style_of(arm)
        rows = where(table, arm=arm, metric="level")
        axes.plot(rows["step"], rows["value"], color=colour, marker=marker, label=label)
        axes.fill_between(rows["step"], rows["low"], rows["high"], color=colour, alpha=0.2, lw=0)
    axes.set_xlabel("Query step (0 is the uniform start)")
    axes.set_ylabel(r"Mean $\ln \sigma^2$ of the belief")
    axes.set_xticks(table["step"].dropna().unique())
    shared_legend(figure, f"Means with 95% intervals, {sample_size(table['n'].max())}")
    figure.suptitle("Latent variance by step (QUOSR, Figure 7)")
    return figure


@styled
def plot_queries(table: pd.DataFrame) -> Figure:
    """Draw the density of each design's x, and where it measures four example functions."""
    density, cases = where(table, kind="density"), table["case"].dropna().unique()
    designs = in_order(density["design"])
    figure = Figure(figsize=(10, 7))
    layout = figure.add_gridspec(2, max(len(cases), 1))

    axes = figure.add_subplot(layout[0, :])
    for design in designs:
        if design not in ("grid", "chebyshev"):  # A histogram of fixed nodes shows only its bins.
            rows, style = where(density, design=design), style_of(design)
            axes.plot(rows["x"], rows["y"], color=style.colour, marker=style.marker, ms=4)
    axes.set_yscale("symlog", linthresh=0.5, linscale=2)
    ticks = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 1, 2, 5]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlabel="x", ylabel="Density (logarithmic above 0.5)", ylim=(0, 6))
    axes.set_title("All generated test cases, for the designs that vary")

    for column, case in enumerate(cases):
        rows, axes = where(table, case=case), figure.add_subplot(layout[1, column])
        low, high, step = _draw_truth(axes, rows)
        for position, design in enumerate(designs, start=2):
            label, colour, marker, _ = style_of(design)
            x = where(rows, kind="point", design=design)["x"]
            y = [low - step * position] * len(x)
            axes.scatter(x, y, s=9, c=colour, marker=marker, lw=0, label=label)
        axes.set(
            ylim=(low - step * (len(designs) + 2), high + step), title=_skeleton_title(rows, 30)
        )
        axes.title.set_fontsize(8)
    shared_legend(figure, "The marks under a curve are the x that were measured.", columns=6)
    figure.suptitle("Where each design measures")
    return figure


@styled
def plot_cases(table: pd.DataFrame) -> Figure:
    """Draw Figure 5, which shows the cases where the queries gain most and lose most."""
    figure = Figure(figsize=(10, 7.5))
    for axes, case in zip(figure.subplots(2, 2).flat, table["case"].unique(), strict=False):
        rows, scores = where(table, case=case), []
        low, high, step = _draw_truth(axes, rows)
        for design in in_order(rows["design"].dropna()):
            label, colour, marker, _ = style_of(design)
            points, fit = (where(rows, kind=kind, design=design) for kind in ("point", "fit"))
            x, y = points["x"], points["y"]
            axes.scatter(
                x, y, s=22, c=colour, marker=marker, lw=0, zorder=3, label=f"{label} points"
            )
            axes.plot(fit["x"], fit["y"], "--", color=colour, linewidth=1.2, label=f"{label} fit")
            scores.append(f"{label} {fit['r2'].iloc[0]:.2f}")
        axes.set(ylim=(low - 3 * step, high + 3 * step))
        axes.set_title(f"{_skeleton_title(rows, 60)}\n$R^2$: {', '.join(scores)}", fontsize=9)
    note = "Above: Query's two largest gains in $R^2$. Below: its largest losses. Truth in grey."
    shared_legend(figure, note)
    figure.suptitle("Wins and losses of SymbolicGPT, tuned protocol (QUOSR, Figure 5)")
    return figure


def _draw_truth(axes: Axes, rows: pd.DataFrame) -> tuple[float, float, float]:
    """Draw a case's true curve, and return the low and high y to show and a margin in y.

    The range leaves out the extreme values, since a pole would flatten all the rest.
    """
    curve = where(rows, kind="curve")
    low, high = curve["y"][curve["y"].abs() < 1e100].quantile([0.02, 0.98]).fillna(0)
    step = 0.09 * max(high - low, 1e-6)
    shown = curve["y"].where(curve["y"].between(low - step, high + step))
    axes.plot(curve["x"], shown, color="#999999", linewidth=2)
    axes.set(xlabel="x", ylabel="y")
    return low, high, step


def _skeleton_title(rows: pd.DataFrame, width: int) -> str:
    """Return a case's skeleton in ordinary notation, wrapped to `width` characters."""
    text = where(rows, kind="curve")["skeleton"].iloc[0]
    return fill(text.replace("softlog", "log").replace("x1", "x"), width)


@styled
def plot_ablations(
    summary: pd.DataFrame, variants: Sequence[tuple[str, Mapping[str, str]]]
) -> Figure:
    """Draw Table 1. `variants` has each arm's name with its values of `ABLATED_SETTINGS`."""
    settings = dict(variants)
    scores = where(full_budget(summary), protocol="paper")
    sets = sets_in(where(scores, arm=variants[0][0]))

    def row(test_set: str, arm: str) -> list[str]:
        rows = where(scores, test_set=test_set, arm=arm)
        means = where(rows, versus=None)
        return [
            f"{arm} ({test_set})" if len(sets) > 1 else arm,
            *(settings[arm][key] for key in ABLATED_SETTINGS),
            *(with_interval(where(means, metric=metric)) for metric in ("solved", "r2")),
            with_interval(where(rows, metric="r2", versus="uniform"), "{:+.3f}"),
            f"{where(means, metric='distinct_x')['value'].item():.1f}",
            str(means["n"].max()),
        ]

    return TextTable(
        "Ablations of the query network (QUOSR, Table 1)",
        [
            "Arm",
            *ABLATED_SETTINGS.values(),
            "Fraction solved",
            "Mean R²",
            "R² minus Uniform's",
            "Distinct x",
            "Cases \N{MULTIPLICATION SIGN} seeds",
        ],
        [[row(test_set, arm) for arm in settings] for test_set in sets],
        f"SymbolicGPT under the paper protocol, on the {' and '.join(sets)} cases. "
        "Brackets are 95% intervals; the last is paired, on the seeds that both arms have.",
    )


@styled
def plot_nesymres(summary: pd.DataFrame) -> Figure:
    """Draw Table 2, which shows the scores of NeSymReS on each design's points."""
    scores = where(full_budget(summary), regressor="nesymres")
    arms = where(scores, versus=None)["arm"]

    def row(test_set: str, arm: str) -> list[str]:
        rows = where(scores, test_set=test_set, arm=arm)
        return [
            style_of(arm).label,
            test_set,
            *(
                with_interval(where(rows, metric=metric, versus=None))
                for metric in NESYMRES_METRICS
            ),
            with_interval(where(rows, metric="r2", versus="uniform"), "{:+.3f}"),
        ]

    return TextTable(
        "A re-implementation of NeSymReS on each design's points (QUOSR, Table 2)",
        ["Arm", "Test set", *NESYMRES_METRICS.values(), "R² minus Uniform's"],
        [[row(name, arm) for arm in in_order(arms)] for name in sets_in(scores)],
        "Trained by this pipeline, not the authors' weights. "
        "Brackets are 95% intervals; the last is paired.",
    )


@styled
def plot_gain_from_adapting(summary: pd.DataFrame) -> Figure:
    """Draw the gain from adapting on the ordinary corpus, at each number of points.

    Each adaptive design is paired with the best fixed design and with its shuffled-response
    control.
    """
    rows = where(summary, test_set="generated", subset="all", metric="r2")
    rows = rows[rows["arm"].isin(where(rows, versus="best_fixed")["arm"])]
    budgets = sorted(set(rows["points"]))
    arms = [arm for arm, group in rows.groupby("arm") if set(group["points"]) == set(budgets)]
    figure = Figure(figsize=(11, 2.4 + 0.5 * len(arms)))
    panels = figure.subplots(2, len(budgets), sharex="row", sharey=True, squeeze=False)
    for points, column in zip(budgets, panels.T, strict=True):
        _draw_gains(column, where(rows, points=points), in_order(map(str, arms)))
        column[0].set(title=f"{points:g} points")
    figure.supxlabel(GAINS_NOTE, fontsize=9)
    figure.suptitle(f"The gain from adapting on the ordinary corpus: {_condition_label(rows)}")
    return figure


@styled
def plot_features(summary: pd.DataFrame) -> Figure:
    """Draw the gain from adapting on `features`, from the paper's recipe to the Bayesian design."""
    rows = where(summary, subset="all", metric="r2")
    arms = in_order(where(rows, versus="best_fixed")["arm"])
    figure = Figure(figsize=(10, 1.6 + 0.35 * len(arms)))
    _draw_gains(figure.subplots(1, 2, sharey=True), rows, arms)
    fixed = where(rows, arm="best_fixed", versus=None)["value"].item()
    note = f"The best fixed design's mean $R^2$ is {fixed:.3f}.\n{GAINS_NOTE}"
    figure.supxlabel(note, fontsize=9)
    points = rows["points"].max()
    figure.suptitle(f"A sharp feature at an unknown x: {points:g} points, {_condition_label(rows)}")
    return figure


@styled
def plot_closing_in(table: pd.DataFrame) -> Figure:
    """Draw the adaptive policy's queries on one case of each family of `features`.

    A further panel shows how near each design's queries come to the feature.
    """
    curves = where(table, kind="curve")
    figure = Figure(figsize=(12, 5.2))
    layout = figure.add_gridspec(1, 2, width_ratios=[2.6, 1])
    left, right = (figure.add_subfigure(layout[side]) for side in range(2))
    panels = left.subplots(2, curves["family"].nunique(), sharex=True, squeeze=False)
    colour = style_of("query_adaptive").colour
    for (family, curve), (shape, order) in zip(
        curves.groupby("family", sort=False), panels.T, strict=True
    ):
        points = where(table, kind="point", family=family)
        shape.plot(curve["x"], curve["y"], color="#999999")
        shape.plot(points["x"], points["y"], "o", color=colour, markersize=4)
        shape.set(title=str(family).capitalize())
        order.plot(points["x"], points["step"], "o-", color=colour, markersize=4, linewidth=0.7)
        order.set(xlabel="x", yticks=points["step"][1::2], ylim=(len(points) + 0.7, 0.3))
    panels[0, 0].set(ylabel="y")
    panels[1, 0].set(ylabel="Query number")
    axes = right.subplots()
    for arm in in_order(set(table["arm"]) & set(LOCALISATION_ARMS)):
        label, colour, marker, _ = style_of(arm)
        rows = where(table, kind="distance", arm=arm)
        axes.plot(rows["step"], rows["y"], color=colour, marker=marker, ms=4, label=label)
    axes.set(xlabel="Query number", ylabel="Median distance from the feature", yscale="log")
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, fontsize=8)
    figure.suptitle("Where the adaptive policy queries the first test case of each family")
    return figure


def _condition_label(rows: pd.DataFrame) -> str:
    """Describe the noise level and the sample size of these rows, for a title."""
    return f"{100 * rows['noise'].max():g}% noise, {sample_size(rows['n'].max())}"


def _draw_gains(panels: list[Axes], rows: pd.DataFrame, arms: list[str]) -> None:
    """Draw two panels: each arm's gain over `best_fixed`, and over its control."""
    labels = ["$R^2$ minus the best fixed design's", "$R^2$ minus that with responses shuffled"]
    for position, arm in enumerate(arms):
        style = style_of(arm)
        for axes, versus in zip(panels, ["best_fixed", f"{arm}_misled"], strict=True):
            gain = where(rows, arm=arm, versus=versus)
            axes.hlines([position] * len(gain), gain["low"], gain["high"], color=style.colour)
            axes.plot(gain["value"], [position] * len(gain), style.marker, color=style.colour)
    for axes, label in zip(panels, labels, strict=True):
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.locator_params(axis="x", nbins=5)
        axes.set_yticks(range(len(arms)), [style_of(arm).label for arm in arms])
        axes.set(xlabel=label, ylim=(len(arms) - 0.4, -0.6))
