"""How well each design does with all its points: QUOSR's Figures 2 and 6, and the controls.

Accuracy against the number of measurements: QUOSR's Figure 3, and the same under noise.

The latent space: QUOSR's Figures 4 and 7.

Where the queries fall, and single cases (QUOSR's Figure 5).

QUOSR's Tables 1 and 2.

What adapting gains: on the ordinary corpus, and on `features`.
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
from askfit.studies.common.figures import draw_table, shared_legend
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


@styled
def plot_by_points(summary: pd.DataFrame, designs: Sequence[str]) -> Figure:
    """Figure 3: each design's scores against its number of points."""
    rows = where(summary, protocol="paper", test_set="generated", subset="all", versus=None)
    rows = rows[rows["arm"].isin(designs)]
    figure = Figure(figsize=(10, 4.4))
    for axes, metric in zip(figure.subplots(1, 2), ("solved", "r2"), strict=True):
        _curves(axes, where(rows, metric=metric))
        axes.set(ylabel=METRIC_LABELS[metric])
    shared_legend(figure, f"Lines are 95% intervals, {sample_size(rows['n'].max())}.", columns=6)
    figure.suptitle("SymbolicGPT on fewer points, paper protocol (QUOSR, Figure 3)")
    return figure


@styled
def plot_under_noise(summary: pd.DataFrame) -> Figure:
    """Above, the sweep. Below, the one condition that has every case and seed, paired."""
    rows = where(summary, subset="all", metric="r2")
    sweep = where(rows, test_set="sweep", versus=None)
    sweep = sweep[[not look(arm).control for arm in sweep["arm"]]]
    figure = Figure(figsize=(11, 7.5))
    layout = figure.add_gridspec(2, 1, height_ratios=[3, 2])
    levels = sorted(set(sweep["noise"]))
    panels = layout[0].subgridspec(1, len(levels)).subplots(sharey=True, squeeze=False)[0]
    for axes, noise in zip(panels, levels, strict=True):
        _curves(axes, where(sweep, noise=noise))
        axes.set(title=f"{100 * noise:g}% noise, {sample_size(sweep['n'].max())}")
    panels[0].set(ylabel="Mean $R^2$ beyond the measured range")

    focus = where(rows, test_set="generated")
    focus = where(focus, points=where(focus, arm="uniform")["points"].max()).dropna(subset="versus")
    swept = {*sweep["arm"], *(sweep["arm"] + "_misled")}  # `quosr_room` has the other arms
    focus = focus[focus["arm"].isin(swept) & focus["versus"].isin(swept)]
    pairs = [
        (a, v) for v in in_order(focus["versus"]) for a in in_order(where(focus, versus=v)["arm"])
    ]
    axes = figure.add_subplot(layout[1])
    for place, (arm, versus) in enumerate(pairs):
        value, low, high = interval_of(focus, arm=arm, versus=versus)
        axes.hlines(place, low, high, color=look(arm).colour)
        axes.plot(value, place, look(arm).marker, color=look(arm).colour)
    axes.set_yticks(
        range(len(pairs)), [f"{look(a).label} \N{MINUS SIGN} {look(v).label}" for a, v in pairs]
    )
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.invert_yaxis()
    first = focus.iloc[0]
    condition = (
        f"{first['points']:g} points, {100 * first['noise']:g}% noise, {sample_size(first['n'])}"
    )
    axes.set(xlabel="Paired difference in $R^2$", title=condition)
    note = "Lines are 95% intervals. A misled policy hears another function's answers."
    shared_legend(figure, note, columns=7)
    figure.suptitle("Few, noisy measurements: one regressor, ranked by description length")
    return figure


def _curves(axes: Axes, rows: pd.DataFrame) -> None:
    arms = in_order(rows["arm"])
    for place, arm in enumerate(arms):
        own, (label, colour, marker, _) = where(rows, arm=arm).sort_values("points"), look(arm)
        x = own["points"] + 0.18 * (place - (len(arms) - 1) / 2)  # apart, so that intervals show
        axes.vlines(x, own["low"], own["high"], color=colour, linewidth=0.7, alpha=0.6)
        axes.plot(x, own["value"], color=colour, marker=marker, ms=4, linewidth=1.1, label=label)
    axes.set(xlabel="Measurements", xticks=sorted(set(rows["points"])))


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


CHOICES = {
    "intersection": "Intersect",
    "similarity": "Sim",
    "representation": "Rep",
    "strategy": "Query by",
}
NESYMRES_METRICS = {"solved": "Share solved", "r2": "Mean R²", "isclose": "Share isclose"}


@styled
def plot_ablations(
    summary: pd.DataFrame, variants: Sequence[tuple[str, Mapping[str, str]]]
) -> Figure:
    """`variants`: each arm, with its settings for the keys of `CHOICES`."""
    choices = dict(variants)
    scores = where(full_budget(summary), protocol="paper")
    sets = sets_in(where(scores, arm=variants[0][0]))

    def row(test_set: str, arm: str) -> list[str]:
        own = where(scores, test_set=test_set, arm=arm)
        plain = where(own, versus=None)
        return [
            f"{arm} ({test_set})" if len(sets) > 1 else arm,
            *(choices[arm][key] for key in CHOICES),
            *(with_interval(where(plain, metric=metric)) for metric in ("solved", "r2")),
            with_interval(where(own, metric="r2", versus="uniform"), "{:+.3f}"),
            f"{where(plain, metric='distinct_x')['value'].item():.1f}",
            str(plain["n"].max()),
        ]

    return draw_table(
        "Ablations of the query network (QUOSR, Table 1)",
        [
            "Arm",
            *CHOICES.values(),
            "Share solved",
            "Mean R²",
            "R² minus Uniform's",
            "Distinct x",
            "Cases \N{MULTIPLICATION SIGN} seeds",
        ],
        [[row(test_set, arm) for arm in choices] for test_set in sets],
        f"SymbolicGPT under the paper protocol, on the {' and '.join(sets)} cases. "
        "Brackets are 95% intervals; the last is paired, on the seeds that both arms have.",
    )


@styled
def plot_nesymres(summary: pd.DataFrame) -> Figure:
    """Table 2: NeSymReS on each design's points."""
    scores = where(full_budget(summary), regressor="nesymres")
    arms = where(scores, versus=None)["arm"]

    def row(test_set: str, arm: str) -> list[str]:
        own = where(scores, test_set=test_set, arm=arm)
        return [
            look(arm).label,
            test_set,
            *(with_interval(where(own, metric=metric, versus=None)) for metric in NESYMRES_METRICS),
            with_interval(where(own, metric="r2", versus="uniform"), "{:+.3f}"),
        ]

    return draw_table(
        "A re-implementation of NeSymReS on each design's points (QUOSR, Table 2)",
        ["Arm", "Test set", *NESYMRES_METRICS.values(), "R² minus Uniform's"],
        [[row(name, arm) for arm in in_order(arms)] for name in sets_in(scores)],
        "Trained by this pipeline, not the authors' weights. "
        "Brackets are 95% intervals; the last is paired.",
    )


NOTE = "Paired 95% intervals. A misled design hears another function's answers while it chooses."
FOLLOWED = ["query", "query_slope", "query_adaptive_pooled", "query_adaptive", "bayes"]


@styled
def plot_room(summary: pd.DataFrame) -> Figure:
    """Each design that adapts, beside the best fixed one and beside itself when misled."""
    rows = where(summary, test_set="generated", subset="all", metric="r2")
    rows = rows[rows["arm"].isin(where(rows, versus="best_fixed")["arm"])]
    budgets = sorted(set(rows["points"]))
    asking = [arm for arm, own in rows.groupby("arm") if set(own["points"]) == set(budgets)]
    figure = Figure(figsize=(11, 2.4 + 0.5 * len(asking)))
    panels = figure.subplots(2, len(budgets), sharex="row", sharey=True, squeeze=False)
    for points, column in zip(budgets, panels.T, strict=True):
        _draw_gains(column, where(rows, points=points), in_order(map(str, asking)))
        column[0].set(title=f"{points:g} points")
    figure.supxlabel(NOTE, fontsize=9)
    figure.suptitle(f"The room for adapting on the ordinary corpus: {_condition(rows)}")
    return figure


@styled
def plot_features(summary: pd.DataFrame) -> Figure:
    """The same on `features`, from the paper's recipe to the Bayesian design."""
    rows = where(summary, subset="all", metric="r2")
    arms = in_order(where(rows, versus="best_fixed")["arm"])
    figure = Figure(figsize=(10, 1.6 + 0.35 * len(arms)))
    _draw_gains(figure.subplots(1, 2, sharey=True), rows, arms)
    fixed = where(rows, arm="best_fixed", versus=None)["value"].item()
    figure.supxlabel(f"The best fixed design's mean $R^2$ is {fixed:.3f}.\n{NOTE}", fontsize=9)
    points = rows["points"].max()
    figure.suptitle(f"A sharp feature at an unknown place: {points:g} points, {_condition(rows)}")
    return figure


@styled
def plot_closing_in(table: pd.DataFrame) -> Figure:
    """The adaptive policy's questions on one case of each family, and how near all designs come."""
    curves = where(table, kind="curve")
    figure = Figure(figsize=(12, 5.2))
    layout = figure.add_gridspec(1, 2, width_ratios=[2.6, 1])
    left, right = (figure.add_subfigure(layout[side]) for side in range(2))
    panels = left.subplots(2, curves["family"].nunique(), sharex=True, squeeze=False)
    colour = look("query_adaptive").colour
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
    panels[1, 0].set(ylabel="Question")
    axes = right.subplots()
    for arm in in_order(set(table["arm"]) & set(FOLLOWED)):
        rows, (label, colour, marker, _) = where(table, kind="distance", arm=arm), look(arm)
        axes.plot(rows["step"], rows["y"], color=colour, marker=marker, ms=4, label=label)
    axes.set(xlabel="Question", ylabel="Median distance from the feature", yscale="log")
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, fontsize=8)
    figure.suptitle("The adaptive policy closes in, on the first test case of each family")
    return figure


def _condition(rows: pd.DataFrame) -> str:
    return f"{100 * rows['noise'].max():g}% noise, {sample_size(rows['n'].max())}"


def _draw_gains(panels: list[Axes], rows: pd.DataFrame, arms: list[str]) -> None:
    labels = ["$R^2$ minus the best fixed design's", "$R^2$ minus its own, misled"]
    for place, arm in enumerate(arms):
        _, colour, marker, _ = look(arm)
        for axes, versus in zip(panels, ["best_fixed", f"{arm}_misled"], strict=True):
            gain = where(rows, arm=arm, versus=versus)
            axes.hlines([place] * len(gain), gain["low"], gain["high"], color=colour)
            axes.plot(gain["value"], [place] * len(gain), marker, color=colour)
    for axes, label in zip(panels, labels, strict=True):
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.locator_params(axis="x", nbins=5)
        axes.set_yticks(range(len(arms)), [look(arm).label for arm in arms])
        axes.set(xlabel=label, ylim=(len(arms) - 0.4, -0.6))
