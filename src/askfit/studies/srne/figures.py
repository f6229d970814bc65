"""This module draws the SRNE study's figures from the tables that `tables` makes.

First come the paper's Figures 2 to 7 and its Tables 1 and 2, which are drawn as images too. Then
come askfit's own figures: evolution's controls and variants, the ablations of the repaired method,
and the label leak. `askfit.pipeline.catalogue` says which tables each `plot_` function is given.

CE is cross-entropy, and TED is tree edit distance. The best individual of a generation is the
network with the lowest CE on the equations that evolution selects on.
"""

import math
from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from askfit.api.style import styled
from askfit.studies.common.claims import at_the_end, interval_of, where, with_interval
from askfit.studies.common.figures import Row, TextTable, shared_legend
from askfit.studies.srne.arms import (
    LITERAL,
    PARETO,
    in_order,
    main_variant,
    style_of,
    tests_of,
    variants_in,
)

LONG_ARM = f"{PARETO.arm}_long"  # These are the main variant's trials that outlast the controls.
VARIANT_TITLES = {
    PARETO: "One initial network, always Pareto",
    LITERAL: "Literal: mixed initial networks",
}
EARLY_GENERATIONS = 50  # Figure 2 enlarges the generations up to this one.

# In Figure 5, errors are clipped to a range that a logarithmic axis can show. One bad equation can
# give an MSE of 1e16, which would flatten all the others.
MIN_ERROR = 1e-6
OUTLIER_FACTOR = 30  # An MSE above this many times the median is drawn at the top edge.

FAILURE_COLUMNS = 3  # Figure 6 has this many panels in a row.

# These are the headings and notes of Tables 1 and 2.
BASELINE_METRICS = {"ted": "TED, mean", "nmse": "NMSE, median", "one_minus_r2": "1 - R², median"}
BASELINE_PROTOCOLS = {"greedy": "greedy, no fitting", "fitted": "search, constants fitted"}
REPAIRED_PROTOCOLS = {"greedy": "greedy", "sampled": "sampled", "sampled_no_data": "no data"}
TIME_ROWS = {
    "pretraining_seconds": "Pretraining (s)",
    "evolution_seconds": "Evolution, one trial (s)",
    "testing_seconds": "Testing, all cases (s)",
    "break_even": "Equations to break even",
}
PYSR_METRICS = {
    "ted": "Tree edit distance, mean",
    "mse": "MSE, median",
    "valid": "Fraction valid",
    "exact": "Fraction exact",
}
SIGNIFICANCE_LEVEL = 0.05
INTERVALS_NOTE = "Brackets are 95% intervals over equations and seeds."
EFFECTS_NOTE = (
    "r is the effect size of {arm} at its last generation against that one, from -1 (always "
    "better) to 1.\n"
    "*: Mann-Whitney p < {level} after Bonferroni's correction, taking cases as independent."
)

# Each panel's title maps to the filters that pick its rows from the summary.
CONTROL_PANELS = {
    "CE, evolution": {"test_set": "evolution", "metric": "ce"},
    "CE, held_out": {"test_set": "held_out", "metric": "ce"},
    "Fraction exact, held_out": {"test_set": "held_out", "metric": "exact"},
    "Fraction exact, novel": {"test_set": "novel", "metric": "exact"},
}
ABLATION_PANELS = {
    "held_out, greedy": {"test_set": "held_out", "protocol": "greedy"},
    "novel, greedy": {"test_set": "novel", "protocol": "greedy"},
    "benchmark, greedy": {"test_set": "benchmark", "protocol": "greedy"},
    "benchmark, sampled": {"test_set": "benchmark", "protocol": "sampled"},
}

# The figure of the leak has a bar for each (arm, protocol), and a column for each metric.
LEAK_BARS = {
    ("leaky", "leaked"): "As in\nthe paper",
    ("leaky", "leaked_noise"): "Noise\nfor data",
    ("leaky", "greedy"): "Made to\ndecode",
    ("pretrained", "greedy"): "No leak,\ndecoding",
}
LEAK_METRICS = {
    "ce": "CE (nats a token)",
    "exact": "Fraction exact",
    "ted": "Mean tree edit distance",
}


@styled
def plot_validity(history: pd.DataFrame) -> Figure:
    """Draw Figure 2: how many networks write an invalid equation, with a row for each variant."""
    variants = variants_in(history)
    figure = Figure(figsize=(9, 1.2 + 2.6 * len(variants)))
    panels = figure.subplots(len(variants), 2, sharey=True, squeeze=False)
    for variant, (early, whole) in zip(variants, panels, strict=True):
        all_rows = where(history, arm=variant.arm)
        early_rows = all_rows[all_rows["generation"] <= EARLY_GENERATIONS]
        for axes, rows in [(early, early_rows), (whole, all_rows)]:
            label = "Networks with an invalid equation"
            _draw_curve(axes, rows, "invalid", label, color="black", ls="--")
            label = "Trials in which Pareto selection has run"
            _draw_curve(axes, rows, "pareto_ever", label, color=style_of(PARETO.arm).colour)
            axes.set(xlabel="Generation", ylabel="Fraction", ylim=(-0.03, 1.03))
        early.set(title=f"{VARIANT_TITLES[variant]}, {all_rows['n'].max()} trials")
        whole.set(title="The whole run")
    shared_legend(figure, "Bands are 95% intervals")
    figure.suptitle("Valid equations, without which MSE selects nothing (SRNE, Figure 2)")
    return figure


@styled
def plot_symbolic_loss(history: pd.DataFrame) -> Figure:
    """Draw Figure 3: the best individual's CE over the generations, with a row for each variant."""
    variants = variants_in(history)
    figure = Figure(figsize=(9, 1.2 + 2.8 * len(variants)))
    panels = figure.subplots(len(variants), 2, squeeze=False)
    titles = {"ce": "On the equations that select it", "validation_ce": "On the validation set"}
    for variant, row in zip(variants, panels, strict=True):
        lines = {variant.arm: "-", variant.ce_control: ":"}
        # The long trials go in the last row, since the literal variant's trials are just as long.
        if variant == variants[-1]:
            lines[LONG_ARM] = "-"
        for axes, (metric, title) in zip(row, titles.items(), strict=True):
            for arm, line in lines.items():
                _draw_arm_curve(axes, history, arm, metric, ls=line)
            axes.set(xlabel="Generation", ylabel="Best individual's CE\n(nats a token)")
            axes.set_title(title)
    shared_legend(figure, "Means over the trials, with 95% intervals", columns=3)
    figure.suptitle("Symbolic loss (SRNE, Figure 3)")
    return figure


@styled
def plot_numeric_loss(history: pd.DataFrame) -> Figure:
    """Draw Figure 4: the population's lowest MSE, and how often Pareto selection has run."""
    history = history[history["arm"].isin([PARETO.arm, LONG_ARM, LITERAL.arm])]
    figure = Figure(figsize=(7.5, 5.6))
    loss, selection = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    for arm in in_order(history["arm"]):
        _draw_arm_curve(loss, history, arm, "mse")
        _draw_arm_curve(selection, history, arm, "pareto")
    loss.set(ylabel="Lowest MSE in the population")
    mse = where(history, metric="mse")
    if (mse["low"] > 0).all() and np.isfinite(mse["value"]).any():
        loss.set_yscale("log")
        medians = mse["value"][np.isfinite(mse["value"])]
        # The limits follow the medians, because an initial network's band can reach 1e18.
        loss.set_ylim(medians.min() / 1.5, medians.max() * 2)
        loss.yaxis.set_major_formatter("{x:g}")
        loss.yaxis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 0.5)))
    selection.set(xlabel="Generation", ylim=(-0.05, 1.05))
    selection.set(ylabel="Fraction so far with\nPareto selection")
    if (history["arm"] == LONG_ARM).any():
        selection.set_xscale("symlog", linthresh=10)
        selection.set_xlim(left=0)
    beyond = mse["high"].between(loss.get_ylim()[1], np.inf, inclusive="neither")
    note = "Medians above and means below, with 95% intervals."
    if beyond.any():
        note += " The axis cuts a band off."
    if np.isinf(mse["high"]).any():
        note += "\nA gap means that every network of a trial was invalid."
    shared_legend(figure, note, columns=2)
    figure.suptitle("Numeric loss (SRNE, Figure 4)")
    return figure


def _draw_arm_curve(axes: Axes, history: pd.DataFrame, arm: str, metric: str, **style: Any) -> None:
    """Draw an arm's curve in its own colour, if the history has that arm."""
    if len(rows := where(history, arm=arm)):
        label = f"{style_of(arm).label} ({rows['n'].max()} trials)"
        _draw_curve(axes, rows, metric, label, color=style_of(arm).colour, **style)


def _draw_curve(axes: Axes, history: pd.DataFrame, metric: str, label: str, **style: Any) -> None:
    """Draw one metric over the generations, with its interval as a band. Infinities leave gaps."""
    rows = history[history["metric"] == metric].replace(np.inf, np.nan)
    axes.plot(rows["generation"], rows["value"], label=label, linewidth=1.2, **style)
    axes.fill_between(
        rows["generation"], rows["low"], rows["high"], color=style["color"], alpha=0.18, linewidth=0
    )


class _PlainLogFormatter(LogFormatter):
    """This labels the same ticks as matplotlib does, but writes 0.3 in place of 3e-01."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"


@styled
def plot_fronts(fronts: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Draw Figure 5: the last populations, and their Pareto fronts beside the baselines."""
    fronts = where(fronts, arm=main_variant(fronts).arm)
    figure = Figure(figsize=(10, 5))
    seen, unseen = figure.subplots(1, 2)
    _draw_populations(seen, fronts)
    baselines = where(summary, test_set="unseen", regressor="reimplementation", versus=None)
    _draw_with_baselines(unseen, where(fronts, role="front"), baselines)
    note = (
        "Baselines are re-implemented: filled with search and fitting, hollow without; "
        "95% intervals."
        "\nIn (b) the front of all trials is picked by these same test scores, which flatters it."
    )
    shared_legend(figure, note, columns=3)
    trials = fronts.groupby("generation")["seed"].nunique()
    ends = " and ".join(f"{count} at generation {end:,}" for end, count in trials.items())
    figure.suptitle(f"The last populations of the trials: {ends} (SRNE, Figure 5)")
    return figure


def _draw_populations(axes: Axes, fronts: pd.DataFrame) -> None:
    """Draw Figure 5(a): the MSE of every network in the last populations against its CE."""
    median = fronts["mse"].where(np.isfinite(fronts["mse"])).clip(MIN_ERROR).median()
    height = _ErrorAxis(axes, fronts["mse"], "MSE", OUTLIER_FACTOR * median)
    colour = style_of(PARETO.arm).colour
    dominated = where(fronts, role="dominated")
    ce, mse = dominated["ce"], height(dominated["mse"])
    axes.scatter(ce, mse, s=10, c="#BBBBBB", lw=0, label="Dominated networks")
    for _, front in where(fronts, role="front").sort_values("ce").groupby("seed"):
        ce, mse = front["ce"], height(front["mse"])
        axes.plot(ce, mse, "X-", c=colour, ms=4, mew=0, lw=0.7, label="A trial's front")
    _draw_overall_front(axes, fronts[fronts["meta_front"]], "ce", height(fronts["mse"]))
    axes.set(xlabel="CE (nats a token)", title="(a) On the equations that select them")


def _draw_with_baselines(axes: Axes, fronts: pd.DataFrame, baselines: pd.DataFrame) -> None:
    """Draw Figure 5(b): NMSE against TED on the unseen equations, for fronts and baselines."""
    errors = pd.concat([fronts["nmse"], where(baselines, metric="nmse")["value"]])
    height = _ErrorAxis(axes, errors, f"Median NMSE (at least {MIN_ERROR:g})")
    axes.plot(
        fronts["ted"], height(fronts["nmse"]), "X", c=style_of(PARETO.arm).colour, ms=4, mew=0
    )
    _draw_overall_front(axes, fronts[fronts["test_front"]], "ted", height(fronts["nmse"]))
    for arm in in_order(baselines["arm"]):
        label, colour, marker, _ = style_of(arm)
        for protocol, face in {"greedy": "white", "fitted": colour}.items():
            ted, nmse = (
                where(baselines, arm=arm, protocol=protocol, metric=metric).iloc[0]
                for metric in ("ted", "nmse")
            )
            y, low, high = height(nmse[["value", "low", "high"]].astype(float))
            axes.hlines(y, ted["low"], ted["high"], colour, linewidth=0.7)
            axes.vlines(ted["value"], low, high, colour, linewidth=0.7)
            axes.plot(ted["value"], y, marker, color=colour, markerfacecolor=face, label=label)
    axes.set(xlabel="Mean tree edit distance", title="(b) Those fronts on the unseen equations")


def _draw_overall_front(axes: Axes, front: pd.DataFrame, x: str, heights: pd.Series) -> None:
    """Circle and join the networks of `front`, at its column `x` and the matching `heights`."""
    front = front.sort_values(x)
    label = "The front of all trials"
    axes.plot(front[x], heights[front.index], "ko-", ms=10, mfc="none", lw=1, label=label)


class _ErrorAxis:
    """This sets up a logarithmic y axis for errors, and maps errors to heights on it.

    Errors that are infinite or above `limit` are drawn on a labelled line at the top.
    """

    def __init__(self, axes: Axes, errors: pd.Series, label: str, limit: float = np.inf) -> None:
        is_outlier = np.isfinite(errors) & (errors > limit)
        finite = errors[np.isfinite(errors) & ~is_outlier].clip(MIN_ERROR)
        low, high = (finite.min(), finite.max()) if len(finite) else (1, 1)
        # The margin is a factor: 8% of the range on the logarithmic scale, but at least 1.5.
        margin = max((high / low) ** 0.08, 1.5)
        self.top = high * margin**2
        axes.set(yscale="log", ylabel=label, ylim=(low / margin, self.top * margin))
        if finite.empty:  # Any numbers on the axis would be meaningless.
            axes.set_yticks([self.top], ["infinite"])
            axes.minorticks_off()
        elif len(finite) < len(errors):
            axes.axhline(self.top, color="#999999", linewidth=0.6, linestyle=":")
            edge = axes.get_yaxis_transform()
            text = f"{self.top:.3g} or more, up to infinite" if is_outlier.any() else "infinite"
            axes.text(0.01, self.top, text, transform=edge, va="bottom", fontsize=8)

    def __call__(self, errors: pd.Series) -> pd.Series:
        """Return the height at which each error is drawn."""
        return errors.clip(MIN_ERROR, self.top)


@styled
def plot_failures(failures: pd.DataFrame) -> Figure:
    """Draw Figure 6: the curves of wrong predictions, beside the true ones."""
    figure = Figure(figsize=(10, 6.5))
    figure.suptitle("Wrong predictions of the evolved networks (SRNE, Figure 6)")
    if failures.empty:
        figure.text(0.5, 0.5, "No prediction was both valid and wrong.", ha="center")
        return figure
    cases = failures.groupby(["test_set", "target"], sort=False)
    for panel, ((test_set, target), rows) in enumerate(cases, start=1):
        axes = figure.add_subplot(math.ceil(len(cases) / FAILURE_COLUMNS), FAILURE_COLUMNS, panel)
        axes.plot(rows["x"], rows["y"], color="#999999", linewidth=2, label="Truth")
        low, high = axes.get_ylim()
        axes.plot(
            rows["x"],
            rows["predicted_y"],
            "--",
            color=style_of(PARETO.arm).colour,
            label="Predicted",
        )
        # The axis spans at most three times the true curve, so a prediction cannot flatten it.
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, 2 * low - high), min(top, 2 * high - low))
        first = rows.iloc[0]
        title = f"{test_set}: {target}\npredicted {first['predicted']!s:.32}, TED {first['ted']}"
        axes.set_title(title.replace("x1", "x").replace("**", "^"), fontsize=9)
        axes.set(xlabel="x", ylabel="y")
    shared_legend(figure, "Each test set's first equations with a valid but wrong prediction")
    return figure


@styled
def plot_stages(stages: pd.DataFrame) -> Figure:
    """Draw Figure 7: a table of the tokens that a network writes, from untrained to evolved."""
    sections = [
        [
            [f"Truth ({test_set})", str(target), ""],
            *(
                [
                    row["stage"],
                    shorten(row["written"], 50, placeholder=" ...") or "(nothing)",
                    "exact" if row["exact"] else "wrong" if row["valid"] else "invalid",
                ]
                for row in rows.fillna("").astype({"written": str}).to_dict("records")
            ),
        ]
        for (test_set, target), rows in stages.groupby(["test_set", "target"], sort=False)
    ]
    return TextTable(
        "From untrained to evolved (SRNE, Figure 7)",
        ["Network", "Tokens", "Verdict"],
        sections,
        "The first two networks are from pretraining's seed 0. The others are the first trial's "
        "initial network and its last best individual. The cases are the last two equations of 4 "
        "to 7 tokens to appear in each test set. In held_out they are rare, and harder than most.",
    )


@styled
def plot_baselines(summary: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Draw Table 1: SRNE beside the three neural baselines, on the unseen equations."""
    scores = where(summary, test_set="unseen", versus=None)
    tests, effects_note = _tests_with_note(summary, tests, "table1")

    def cells(arm: str, **filters: object) -> Row:
        rows = where(scores, arm=arm, **filters)
        arm_tests = where(tests, versus=arm, protocol=rows["protocol"].iloc[0])
        return [
            with_interval(where(rows, metric=metric), "{:.3g}")
            + _format_effect(where(arm_tests, metric=metric))
            for metric in BASELINE_METRICS
        ]

    evolved = []
    for arm in (variant.arm for variant in variants_in(summary)):
        for generation in sorted(set(where(scores, arm=arm)["generation"])):
            name = f"{style_of(arm).label}, {_describe_run(summary, arm, generation)}"
            evolved.append([name, "greedy", *cells(arm, generation=generation)])
    baselines = [
        [
            [f"{style_of(arm).label}, re-implemented", decoding, *cells(arm, protocol=protocol)]
            for arm in in_order(where(scores, regressor="reimplementation")["arm"])
        ]
        for protocol, decoding in BASELINE_PROTOCOLS.items()
    ]
    return TextTable(
        "The four unseen equations (SRNE, Table 1)",
        ["Network", "Decoding", *BASELINE_METRICS.values()],
        [evolved, *baselines],
        f"{INTERVALS_NOTE} This pipeline trained the baselines, on SymbolicGPT's corpus."
        + effects_note,
    )


@styled
def plot_beside_pysr(summary: pd.DataFrame, times: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Draw Table 2: SRNE's wall times and accuracy beside PySR's."""
    tests, effects_note = _tests_with_note(summary, tests, "table2")
    arm = main_variant(summary).arm
    last = where(summary, arm=arm)["generation"].max()
    note = f"SRNE is at {_describe_run(summary, arm, last)}."
    if LITERAL in variants_in(summary):
        note += " The literal arm's pretraining is that of the whole pool."
    # Tables that were published from separate runs have no paired difference from PySR.
    if len(tests) and not (where(summary, arm=arm)["versus"] == "pysr").any():
        note += "\nSRNE was timed in a run apart from the other columns, and so has no break-even."
    return _draw_pysr_table(summary, times, tests, "SRNE, Table 2", note + effects_note)


@styled
def plot_repair_beside_pysr(summary: pd.DataFrame, times: pd.DataFrame) -> Figure:
    """Draw the repaired method's wall times and accuracy beside PySR's, as in Table 2."""
    times = times[times["arm"].isin(["repaired", "pysr"]) & times["protocol"].ne("greedy_unmasked")]
    untested = pd.DataFrame(columns=["versus", "metric"])
    note = '"No data" samples from the prior, and the points only pick the best sample.'
    return _draw_pysr_table(summary, times, untested, "the repaired method", note)


def _draw_pysr_table(
    summary: pd.DataFrame, times: pd.DataFrame, tests: pd.DataFrame, name: str, note: str
) -> Figure:
    """Draw a table of wall times and benchmark scores, with a column for each row of `times`."""
    scores = where(at_the_end(summary), test_set="benchmark")
    columns = [row for arm in in_order(times["arm"]) for _, row in where(times, arm=arm).iterrows()]

    def accuracy(metric: str, arm: str, protocol: str) -> str:
        rows = where(scores, metric=metric, arm=arm, protocol=protocol)
        test = where(tests, versus=arm, metric=metric)
        return with_interval(rows, "{:.3g}") + _format_effect(test)

    def heading(arm: str, protocol: str) -> str:
        label = style_of(arm).label
        return f"{label}, {REPAIRED_PROTOCOLS[protocol]}" if arm == "repaired" else label

    time_rows = [
        [label, *(_format_number(column[key]) for column in columns)]
        for key, label in TIME_ROWS.items()
        if times[key].notna().any()
    ]
    score_rows = [
        [label, *(accuracy(metric, column["arm"], column["protocol"]) for column in columns)]
        for metric, label in PYSR_METRICS.items()
    ]
    return TextTable(
        f"{times['cases'].max()} cases of the five benchmark equations ({name})",
        ["", *(heading(column["arm"], column["protocol"]) for column in columns)],
        [time_rows, score_rows],
        f"{INTERVALS_NOTE} Testing is on the CPU. Breaking even is in time alone.\n{note}",
    )


def _tests_with_note(
    summary: pd.DataFrame, tests: pd.DataFrame, family: str
) -> tuple[pd.DataFrame, str]:
    """Return a family's tests for the first variant that has any, and the note on them."""
    for variant in variants_in(summary):
        if len(rows := where(tests_of(tests, variant.arm), family=family)):
            label = f'"{style_of(variant.arm).label}"'
            return rows, "\n" + EFFECTS_NOTE.format(arm=label, level=SIGNIFICANCE_LEVEL)
    return tests[:0], ""


def _format_effect(tests: pd.DataFrame) -> str:
    """Format the effect size of the one test in `tests`, with a star if it is significant."""
    if tests.empty:
        return ""
    ((effect, p),) = tests[["effect", "p_bonferroni"]].to_numpy()
    star = "*" if p < SIGNIFICANCE_LEVEL else ""
    return f"  r = {effect:+.2f}{star}".replace("-", "\N{MINUS SIGN}")


def _describe_trials(summary: pd.DataFrame, arm: str, generation: float) -> str:
    """Return how many trials an arm has at a generation, as text such as `20 trials`."""
    rows = where(summary, test_set="benchmark", metric="ted", versus=None)
    # A row's `n` is trials times cases. The smallest is a baseline's, which has a single seed.
    trials = where(rows, arm=arm, generation=generation)["n"].max() // rows["n"].min()
    return f"{trials} trials" if trials > 1 else f"{trials} trial"


def _describe_run(summary: pd.DataFrame, arm: str, generation: float) -> str:
    """Return text such as `generation 1,000, 20 trials`."""
    return f"generation {generation:,.0f}, {_describe_trials(summary, arm, generation)}"


def _format_number(value: float) -> str:
    """Format a time or a count, or return a dash if it is missing."""
    if pd.isna(value):
        return "\N{EN DASH}"
    return f"{value:,.0f}" if 100 <= value < 1e7 else f"{value:.3g}"


@styled
def plot_controls(summary: pd.DataFrame, history: pd.DataFrame) -> Figure:
    """Draw what evolution and each of its controls add to a trial's initial network."""
    variants = variants_in(summary)
    rows = pd.concat(
        where(summary, arm=arm, versus=variant.initial).sort_values("generation")
        for variant in variants
        for arm in (variant.arm, variant.ce_control, variant.gradient_control)
    )
    runs = list(zip(rows["arm"], rows["generation"], strict=True))
    names = {(a, g): f"{style_of(a).label}, {_describe_run(summary, a, g)}" for a, g in set(runs)}
    rows = rows.assign(name=[names[run] for run in runs])
    figure = Figure(figsize=(11, 1.6 + 0.4 * rows["name"].nunique()))
    _draw_panels(list(figure.subplots(1, 4, sharey=True)), rows, CONTROL_PANELS, zero_line=True)
    ends = [where(history, arm=variant.arm, metric="pareto").iloc[-1] for variant in variants]
    note = " ".join(
        f"{style_of(end['arm']).label}: Pareto selection in {end['value']:.0%} of generations."
        for end in ends
    )
    note = f"Minus the trial's initial network, with paired 95% intervals.\n{note}"
    figure.supxlabel(note, fontsize=9)
    figure.suptitle(
        "What evolution adds. A control has the compute of the generation that it names"
    )
    return figure


@styled
def plot_variants(summary: pd.DataFrame) -> Figure:
    """Draw what `srne_pareto` and each of its variants add to their own initial networks."""
    gains = summary[summary["arm"].str.startswith(PARETO.arm)]
    gains = gains[gains["versus"].fillna("").str.endswith(PARETO.initial)]
    generation = gains["generation"].min()  # Every variant reaches this one.
    rows = where(gains, generation=generation)
    names = {a: f"{a}, {_describe_trials(summary, a, generation)}" for a in set(rows["arm"])}
    rows = rows.assign(name=rows["arm"].map(names), arm=PARETO.arm)  # All are drawn in one style.
    figure = Figure(figsize=(11, 1.6 + 0.4 * rows["name"].nunique()))
    _draw_panels(list(figure.subplots(1, 4, sharey=True)), rows, CONTROL_PANELS, zero_line=True)
    figure.supxlabel(
        f"Minus the trial's initial network after {generation:,.0f} generations, "
        "with paired 95% intervals over trials and equations.",
        fontsize=9,
    )
    figure.suptitle("Can evolution help at all? The positive control, and other variants")
    return figure


@styled
def plot_ablations(summary: pd.DataFrame, times: pd.DataFrame) -> Figure:
    """Draw the scores of the repaired method's ablations, and their paired differences from it."""
    rows = where(summary, metric="exact")
    seconds = rows["arm"].map(times.groupby("arm")["pretraining_seconds"].first())
    names = rows["arm"] + seconds.map(" ({:,.0f} s)".format)
    rows = rows.assign(name=names, arm="repaired").sort_values("name")
    seeds = sorted(set(where(rows, test_set="benchmark")["n"] // times["cases"].max()))
    figure = Figure(figsize=(11, 2.2 + 0.6 * rows["name"].nunique()))
    absolute, paired = figure.subplots(2, 4, sharey="row")
    _draw_panels(absolute, where(rows, versus=None), ABLATION_PANELS, xlabel="Fraction exact")
    differences = where(rows, versus="repaired")
    _draw_panels(paired, differences, ABLATION_PANELS, zero_line=True, xlabel="Minus repaired's")
    figure.supxlabel(
        f"Training times in brackets. Seeds an arm: {' or '.join(map(str, seeds))}. "
        "95% intervals, paired in the lower row; one seed leaves out the luck of training.",
        fontsize=9,
    )
    figure.suptitle("The repaired method, and the same with one part changed")
    return figure


def _draw_panels(
    panels: Sequence[Axes],
    rows: pd.DataFrame,
    panel_filters: Mapping[str, Mapping[str, str]],
    zero_line: bool = False,
    xlabel: str = "Difference",
) -> None:
    """Draw a forest plot in each panel, with one value and its interval for each `name` in `rows`.

    The column `arm` sets the colour and the marker.
    """
    names = list(rows["name"].unique())[::-1]
    for axes, (title, filters) in zip(panels, panel_filters.items(), strict=True):
        axes.locator_params(axis="x", nbins=4)
        for row in where(rows, **filters).to_dict("records"):
            y, style = names.index(row["name"]), style_of(row["arm"])
            axes.hlines(y, row["low"], row["high"], style.colour)
            axes.plot(row["value"], y, style.marker, color=style.colour, markersize=8)
        if zero_line:
            axes.axvline(0, color="black", linewidth=0.6)
        axes.set_yticks(range(len(names)), names)
        axes.set(title=title, xlabel=xlabel, ylim=(-0.6, max(len(names), 1) - 0.4))


@styled
def plot_leak(summary: pd.DataFrame) -> Figure:
    """Draw the leaky network's scores as the paper took them, on noise, and when it must decode."""
    figure = Figure(figsize=(12, 6.2))
    for panels, test_set in zip(figure.subplots(2, 3), ["held_out", "benchmark"], strict=True):
        for axes, (metric, name) in zip(panels, LEAK_METRICS.items(), strict=True):
            rows = where(summary, test_set=test_set, metric=metric, versus=None)
            for x, (arm, protocol) in enumerate(LEAK_BARS):
                label, colour, _, hatched = style_of(arm)
                value, low, high = interval_of(rows, arm=arm, protocol=protocol)
                hatch = "//" if hatched else ""
                axes.bar(x, value, color=colour, hatch=hatch, edgecolor="white", label=label)
                axes.vlines(x, low, high, "black", linewidth=1)
                axes.text(x, high, f"{value:.2g}", ha="center", va="bottom")
            axes.set_xticks(range(len(LEAK_BARS)), LEAK_BARS.values(), fontsize=8)
            axes.set(ylabel=name, title=test_set, yscale="log" if metric == "ce" else "linear")
            axes.margins(y=0.12)
    shared_legend(figure, "Lines are 95% intervals")
    figure.suptitle("The retracted set-up, rebuilt on purpose: its scores are invalid")
    return figure
