"""This module draws the numbered figures and tables of the QUOSR paper, from the study's tables.

Each has only the paper's arms, and `supplementary` draws all the others. `catalogue` says which
tables and options each function gets. A `scale` is a sentence on the size of the run, and
`departures` lists how the arm Query departs from the paper's recipe.
"""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.claims import (
    METRIC_LABELS,
    full_budget,
    interval_of,
    sets_in,
    where,
    with_interval,
)
from askfit.studies.common.figures import (
    PAPER_COLOUR,
    TextTable,
    mark_paper,
    set_title,
    shared_legend,
    split_figure,
)
from askfit.studies.quosr import paper
from askfit.studies.quosr.arms import in_order, style_of
from askfit.studies.quosr.curves import MAX_TURNS, shown_range, turning_points
from askfit.studies.quosr.paper import describe_query, describe_seeds, describe_test_set

PAPERS_VALUE = f"The paper's value for Query, on its {paper.TEST_CASES} test functions"

# Figure 4's clusters get Paul Tol's muted palette, and also markers, since nine colours alone are
# hard to tell apart.
CLUSTER_COLOURS = "#332288 #88CCEE #44AA99 #117733 #999933 #DDCC77 #CC6677 #882255 #AA4499".split()  # noqa: SIM905
CLUSTER_MARKERS = "os^vDPX<>"
EMBEDDING_TITLES = {"data": "Embeddings of data points", "form": "Embeddings of symbolic forms"}

# These are the tables' headings and abbreviations, as the paper has them.
HEADINGS = {"solved": "Proportion", "r2": "R²", "isclose": "Isclose"}
SETTING_HEADINGS = ["Intersect", "Sim", "Rep", "Stra"]
ABBREVIATIONS = {"kl": "KL", "cosine": "cos", "distribution": "QBD", "set": "QBS", "point": "QBP"}
OUR_FORMATS = {"solved": "{:.1%}", "r2": "{:.3f}", "isclose": "{:.3f}"}


TRUTH_COLOUR = "#AAAAAA"
Y_MARGIN = 0.2  # A curve's panel has this fraction of the curve's height free above and below it.
SUPERSCRIPTS = {f"**{power}": sign for power, sign in enumerate("²³⁴⁵⁶⁷⁸⁹", start=2)}


@styled
def plot_scores(summary: pd.DataFrame, scale: str, departures: list[str], seeds: int) -> Figure:
    """Draw Figure 2, which shows the four models' fraction solved and mean R^2."""
    rows = _main_scores(summary)
    figure = Figure(figsize=(8, 4.3))
    for axes, (metric, reported) in zip(figure.subplots(1, 2), paper.SCORES.items(), strict=True):
        _draw_bars(axes, rows, metric, departures)
        position = in_order(rows["arm"]).index("query")
        mark_paper(axes, position, reported, PAPERS_VALUE)
        axes.text(position + 0.16, reported, f"{reported:g}", color=PAPER_COLOUR, va="center")
        axes.set_ylim(0, 1.12 * max(reported, where(rows, metric=metric)["high"].max()))
    shared_legend(figure, "Whiskers are 95% intervals.")
    title = "QUOSR, Figure 2: SymbolicGPT before fine-tuning (Origin), and after it on each dataset"
    set_title(figure, title, _scored_on(rows, seeds), describe_query(departures), scale)
    return figure


@styled
def plot_skeleton_match(
    summary: pd.DataFrame, scale: str, departures: list[str], seeds: int
) -> Figure:
    """Draw Figure 6, which shows how often the four models predict the true skeleton."""
    rows = _main_scores(summary)
    figure = Figure(figsize=(5.6, 4.4))
    _draw_bars(figure.subplots(), rows, "skeleton_match", departures)
    note = "Whiskers are 95% intervals. The paper's text gives no values for this figure."
    figure.supxlabel(note, fontsize=9)
    title = "QUOSR, Figure 6: skeleton match of SymbolicGPT"
    set_title(figure, title, _scored_on(rows, seeds), describe_query(departures), scale)
    return figure


def _main_scores(summary: pd.DataFrame, protocol: str = "paper") -> pd.DataFrame:
    """Return the scores of the paper's four models, on the test set `external` if there is one."""
    rows = where(full_budget(summary), protocol=protocol, versus=None)
    rows = rows[rows["arm"].isin(paper.MODELS)]
    return where(rows, test_set=sets_in(rows)[-1])


def _scored_on(rows: pd.DataFrame, seeds: int) -> str:
    return f"Scored on {describe_sample(rows, seeds)}."


def _draw_bars(axes: Axes, rows: pd.DataFrame, metric: str, departures: list[str]) -> None:
    """Draw a bar for each arm, with its interval, and its value at its foot."""
    arms = in_order(rows["arm"])
    for position, arm in enumerate(arms):
        value, low, high = interval_of(rows, arm=arm, metric=metric)
        axes.bar(position, value, 0.7, color=style_of(arm).colour)
        axes.vlines(position, low, high, color="black", linewidth=1.2)
        box = {"facecolor": "white", "linewidth": 0, "pad": 1.5}
        place = axes.get_xaxis_transform()
        axes.text(position, 0.03, f"{value:.3f}", ha="center", bbox=box, transform=place)
    axes.set_xticks(range(len(arms)), [label_of(a, departures).replace(" (", "\n(") for a in arms])
    axes.set(ylabel=METRIC_LABELS[metric], xlim=(-0.6, len(arms) - 0.25), ylim=(0, None))


@styled
def plot_by_points(
    summary: pd.DataFrame, scale: str, departures: list[str], seeds: int, points_per_step: int
) -> Figure:
    """Draw Figure 3, which shows each design's scores against the number of points."""
    rows = rows_by_points(summary)
    rows = rows[rows["arm"].isin(paper.MODELS)]
    figure = Figure(figsize=(8, 4.5))
    for axes, (metric, reported) in zip(figure.subplots(1, 2), paper.SCORES.items(), strict=True):
        draw_lines(axes, where(rows, metric=metric), "points", departures)
        end = points_per_step * (1 + paper.EARLY_STEPS)
        _mark_step(axes, end, f"The paper's gains slow down after query step {paper.EARLY_STEPS}")
        mark_paper(axes, rows["points"].max(), reported, PAPERS_VALUE)
        axes.set(xlabel="Number of data points", ylabel=METRIC_LABELS[metric], ylim=(0, None))
    shared_legend(figure, "Whiskers are 95% intervals.", columns=2)
    title = "QUOSR, Figure 3: SymbolicGPT on different numbers of data points"
    set_title(figure, title, _scored_on(rows, seeds), describe_query(departures), scale)
    return figure


def _mark_step(axes: Axes, x: float, label: str) -> None:
    """Mark a query step that the paper's text names."""
    axes.axvline(x, color=PAPER_COLOUR, linestyle=":", linewidth=1, label=label, zorder=0)


@styled
def plot_embeddings(table: pd.DataFrame, query_scale: str, departures: list[str]) -> Figure:
    """Draw Figure 4, which shows two embeddings, coloured by the shape of each function."""
    figure = Figure(figsize=(10.5, 4.3))
    left, right = split_figure(figure, widths=[2, 1.05])
    for axes, (kind, title) in zip(left.subplots(1, 2), EMBEDDING_TITLES.items(), strict=True):
        rows = where(table, kind=kind)
        for cluster in rows["cluster"].unique():
            members = where(rows, cluster=cluster)
            colour, marker = CLUSTER_COLOURS[cluster], CLUSTER_MARKERS[cluster]
            axes.scatter(members["x"], members["y"], s=11, c=colour, marker=marker, lw=0)
        chance = (rows["cluster"].value_counts(normalize=True) ** 2).sum()
        agreement = f"{rows['agreement'].mean():.0%} of neighbours share a class"
        axes.set(xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])
        axes.set_title(f"{title}\n{agreement} (chance: {chance:.0%})", fontsize=9)

    for cluster, axes in enumerate(right.subplots(3, 3, sharex=True, sharey=True).flat):
        shape = where(table, kind="shape", cluster=cluster)
        colour, marker = CLUSTER_COLOURS[cluster], CLUSTER_MARKERS[cluster]
        axes.plot(shape["x"], shape["y"], color=colour, marker=marker, markevery=13, ms=4)
        axes.fill_between(shape["x"], shape["low"], shape["high"], color=colour, alpha=0.3, lw=0)
    right.suptitle("Classes of functions\nMedian and quartiles", fontsize=9)
    right.supxlabel("x", fontsize=9)
    right.supylabel("asinh(y)", fontsize=9)
    cases = describe_test_set("generated", len(where(table, kind="data")))
    title = "QUOSR, Figure 4: the latent space, coloured by the class of each function"
    sample = f"The points are {cases}, with 1 seed."
    set_title(figure, title, sample, describe_query(departures), query_scale)
    return figure


@styled
def plot_cases(table: pd.DataFrame, scale: str, departures: list[str], x_limit: float) -> Figure:
    """Draw Figure 5, which shows the points and fits of the cases that `tabulate_cases` chose."""
    figure = Figure(figsize=(8, 6.8))
    for number, case in enumerate(table["case"].unique(), start=1):
        rows, axes = where(table, case=case), figure.add_subplot(2, 2, number)
        left, right = rows["x"].min(), rows["x"].max()
        for ends in [(left, -x_limit), (x_limit, right)]:
            axes.axvspan(*ends, color="#F2F2F2", linewidth=0, label="Where fits are scored")
        draw_truth(axes, rows, "True function")
        r2 = {}
        # Both designs start with the same points, so the smaller dots are drawn on top.
        for design, size in {"uniform": 30, "query": 11}.items():
            label, colour = label_of(design, departures), style_of(design).colour
            points, fit = (where(rows, kind=kind, design=design) for kind in ("point", "fit"))
            axes.scatter(points["x"], points["y"], size, colour, lw=0, zorder=3, label=label)
            draw_curve(axes, fit, c=colour, ls="--", lw=1, label=f"Fit to {design} points")
            r2[design] = fit["r2"].iloc[0]
        gain = round(r2["query"] - r2["uniform"], 2)
        outcome = "A tie" if gain == 0 else "Query wins" if gain > 0 else "Query loses"
        scores = f"$R^2$ is {r2['query']:.2f}, and Uniform's {r2['uniform']:.2f}"
        axes.set_title(f"{skeleton_title(rows, 55)}\n{outcome}: {scores}", fontsize=9)
        axes.set(xlabel="x", ylabel="y", xlim=(left, right))
    shared_legend(figure, "", columns=3)
    title = "QUOSR, Figure 5: Query's largest wins and losses, where the paper shows two wins"
    sample = "They are chosen among the generated test functions that are easy to draw."
    set_title(figure, title, sample, describe_query(departures), scale)
    return figure


@styled
def plot_variance(
    table: pd.DataFrame, query_scale: str, departures: list[str], seeds: int
) -> Figure:
    """Draw Figure 7, which shows the log-variance of the latent Gaussian at each step."""
    level, change = (where(table, arm="query", metric=metric) for metric in ("level", "change"))
    figure = Figure(figsize=(5.6, 4.4))
    axes, (_, colour, marker, _) = figure.subplots(), style_of("query")
    label, start = label_of("query", departures), level["value"].iloc[0]
    axes.plot(level["step"], level["value"], color=colour, marker=marker, label=label)
    axes.vlines(change["step"], start + change["low"], start + change["high"], color=colour, lw=0.8)
    _mark_step(axes, paper.EARLY_STEPS, "The paper's variance is stable from here")
    axes.set_xlabel("Query step (0 is the uniform start)")
    axes.set(ylabel=r"Mean $\ln \sigma^2$", xticks=level["step"])
    shared_legend(figure, "Whiskers are 95% intervals of the change since step 0.")
    cases = describe_test_set("generated", level["n"].max() // seeds)
    sample = f"Measured on {cases}, with {describe_seeds(seeds)}."
    title = "QUOSR, Figure 7: variance of the normal distribution in the latent space"
    set_title(figure, title, sample, describe_query(departures), query_scale)
    return figure


def ablation_table(
    summary: pd.DataFrame,
    scale: str,
    departures: list[str],
    seeds: int,
    variants: Mapping[str, Mapping[str, str]],
) -> TextTable:
    """Return Table 1. `variants` has each arm's values of the settings that the paper ablates."""
    arms = [arm for arm in paper.TABLE_1 if arm in variants]
    scores = where(full_budget(summary), protocol="paper")
    scores = where(scores, test_set=sets_in(where(scores, arm=arms[0]))[-1])
    cases = where(scores, arm="query")["n"].max() // seeds

    def row(arm: str) -> list[str]:
        rows, reported = where(scores, arm=arm), paper.TABLE_1[arm]
        cells = [ABBREVIATIONS.get(variants[arm][k], variants[arm][k]) for k in paper.FULL_METHOD]
        for metric, template in {"solved": "{:.2%}", "r2": "{:.4f}"}.items():
            cells.append(template.format(reported[metric]) if reported else "N/A")
            ours = where(rows, metric=metric, versus=None)
            cells.append(with_interval(ours, OUR_FORMATS[metric]))
        gain = with_interval(where(rows, metric="r2", versus="query"), "{:+.3f}")
        return [*cells, gain, str(where(rows, versus=None)["n"].max() // cases)]

    scored = [f"{HEADINGS[metric]}, {who}" for metric in paper.SCORES for who in ("paper", "ours")]
    return TextTable(
        "QUOSR, Table 1: ablations of the query network",
        [*SETTING_HEADINGS, *scored, "R² minus the last row's", "Seeds"],
        [[row(arm) for arm in arms]],
        f"SymbolicGPT is scored on {describe_test_set(scores['test_set'].iloc[0], cases)}. "
        f"The last row is Query, and the others are ablations of it. {describe_query(departures)} "
        f"{scale} Sim is the similarity, Rep the representation, Stra the strategy, and Proportion "
        "the fraction solved. QBD, QBS and QBP query by distribution, by set and by point. "
        "The paper's QBP ran out of memory. Brackets are 95% intervals, and the "
        "difference is paired on the seeds that both rows have.",
    )


def nesymres_table(
    summary: pd.DataFrame, nesymres_scale: str, departures: list[str], seeds: int
) -> TextTable:
    """Return Table 2, which has the scores of NeSymReS on each dataset."""
    scores = _main_scores(summary, protocol="beam")

    def section(metric: str) -> list[list[str]]:
        template = "{:.2%}" if metric == "solved" else "{:.2f}"
        theirs = [template.format(paper.TABLE_2[arm][metric]) for arm in paper.MODELS]
        ours = [
            with_interval(where(scores, arm=arm, metric=metric), OUR_FORMATS[metric])
            for arm in paper.MODELS
        ]
        return [[f"{HEADINGS[metric]}, paper", *theirs], [f"{HEADINGS[metric]}, ours", *ours]]

    return TextTable(
        "QUOSR, Table 2: NeSymReS on each dataset",
        ["Metric", *(label_of(arm, departures) for arm in paper.MODELS)],
        [section(metric) for metric in HEADINGS],
        "The paper's rows and ours have different test sets, since this table's 150 expressions "
        "and its weights are not available. We train NeSymReS on SymbolicGPT's corpus, and score "
        f"it on {describe_sample(scores, seeds)}. {describe_query(departures)} {nesymres_scale} "
        "Proportion is the fraction solved, and brackets are 95% intervals.",
    )


def label_of(arm: str, departures: list[str]) -> str:
    """Return an arm's label, which for Query says if it departs from the paper's recipe."""
    label = style_of(arm).label
    return f"{label} (our variant)" if arm == "query" and departures else label


def describe_sample(rows: pd.DataFrame, seeds: int) -> str:
    """Name the test set of these rows of a summary, with its size and the number of seeds."""
    main = where(rows, arm="query")
    test_set = describe_test_set(main["test_set"].iloc[0], main["n"].max() // seeds)
    return f"{test_set}, with {describe_seeds(seeds)}"


def rows_by_points(summary: pd.DataFrame) -> pd.DataFrame:
    """Return SymbolicGPT's scores for the arms that were scored on several numbers of points."""
    rows = where(summary, protocol="paper", test_set="generated", subset="all", versus=None)
    return rows[rows.groupby("arm")["points"].transform("nunique") > 1]


def draw_lines(axes: Axes, rows: pd.DataFrame, column: str, departures: list[str]) -> None:
    """Draw each arm's value and interval against a column, such as the number of points."""
    arms, ticks = in_order(rows["arm"]), sorted(set(rows[column]))
    gap = 0.006 * (ticks[-1] - ticks[0])  # This keeps the arms' intervals from overlapping.
    for position, arm in enumerate(arms):
        style, line = style_of(arm), where(rows, arm=arm).sort_values(column)
        x, label = line[column] + gap * (position - (len(arms) - 1) / 2), label_of(arm, departures)
        axes.vlines(x, line["low"], line["high"], color=style.colour, linewidth=0.7, alpha=0.6)
        axes.plot(x, line["value"], c=style.colour, marker=style.marker, ms=4, lw=1.1, label=label)
    axes.set_xticks(ticks)


def draw_truth(axes: Axes, rows: pd.DataFrame, label: str | None = None) -> None:
    """Draw a case's true curve, and fix the range of y to suit it."""
    curve = where(rows, kind="curve")
    low, high = shown_range(curve["y"].to_numpy())
    axes.set_ylim(low - Y_MARGIN * (high - low), high + Y_MARGIN * (high - low))
    draw_curve(axes, curve, color=TRUTH_COLOUR, linewidth=3, label=label)


@np.errstate(all="ignore")
def draw_curve(axes: Axes, curve: pd.DataFrame, **style: Any) -> None:
    """Draw a curve with a gap at each pole. One that oscillates fast is drawn only near x = 0."""
    x, y = curve["x"].to_numpy(), curve["y"].to_numpy()
    low, high = axes.get_ylim()
    is_shown = np.append(abs(np.diff(y)) < high - low, True) & (abs(y - low) < 3 * (high - low))
    if len(turns := np.sort(abs(x[turning_points(y)]))) > MAX_TURNS:
        is_shown &= abs(x) < turns[MAX_TURNS // 2]
        note = "Fast oscillations are not drawn."
        if not axes.texts:
            axes.text(0.5, 0.98, note, ha="center", va="top", size=7, transform=axes.transAxes)
    axes.plot(x, np.where(is_shown, y, np.nan), **style)


def skeleton_title(rows: pd.DataFrame, width: int) -> str:
    """Return a case's skeleton in ordinary notation, wrapped to `width` characters."""
    text = where(rows, kind="curve")["skeleton"].iloc[0]
    notation = {"softlog": "log", "x1": "x", **SUPERSCRIPTS, "**": "^", "*": "·", "+": " + "}
    for old, new in notation.items():
        text = text.replace(old, new)
    return fill(text, width)
