"""Saying how many trials a row rests on, since that differs between arms and generations.

SRNE's Figures 2 to 4: validity and the two losses over the generations.

SRNE's Figure 5: Pareto fronts, on the equations that evolution saw and on unseen ones.

Single cases: SRNE's Figures 6 and 7.

SRNE's Tables 1 and 2, and the same comparison with PySR for the repaired method.

Arms side by side: evolution's controls, and the ablations of the repaired method.

What the label leak did.
"""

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
from askfit.studies.common.figures import Row, draw_table, shared_legend
from askfit.studies.srne.arms import (
    LITERAL,
    PARETO,
    in_order,
    look,
    main_variant,
    tests_of,
    variants_in,
)


def trials_of(summary: pd.DataFrame, arm: str, generation: float) -> str:
    """Such as `20 trials`. A row's `n` is trials times cases, and the rivals have one seed."""
    rows = where(summary, test_set="benchmark", metric="ted", versus=None)
    trials = where(rows, arm=arm, generation=generation)["n"].max() // rows["n"].min()
    return f"{trials} trial{'s' * int(trials > 1)}"


def run_of(summary: pd.DataFrame, arm: str, generation: float) -> str:
    """Such as `generation 1,000, 20 trials`."""
    return f"generation {generation:,.0f}, {trials_of(summary, arm, generation)}"


EARLY_GENERATIONS = 50
LONG = f"{PARETO.arm}_long"  # its trials that go on beyond the controls
SUBTITLES = {PARETO: "One founder, always Pareto", LITERAL: "Literal: mixed founders"}


@styled
def plot_validity(history: pd.DataFrame) -> Figure:
    """Figure 2: invalid networks over the generations, in a row for each reading."""
    readings = variants_in(history)
    figure = Figure(figsize=(9, 1.2 + 2.6 * len(readings)))
    panels = figure.subplots(len(readings), 2, sharey=True, squeeze=False)
    for reading, (early, whole) in zip(readings, panels, strict=True):
        own = where(history, arm=reading.arm)
        for axes, rows in {early: own[own["generation"] <= EARLY_GENERATIONS], whole: own}.items():
            label = "Networks with an invalid equation"
            _curve(axes, rows, "invalid", label, color="black", ls="--")
            label = "Trials in which Pareto selection has run"
            _curve(axes, rows, "pareto_ever", label, color=look(PARETO.arm).colour)
            axes.set(xlabel="Generation", ylabel="Share", ylim=(-0.03, 1.03))
        early.set(title=f"{SUBTITLES[reading]}, {own['n'].max()} trials")
        whole.set(title="The whole run")
    shared_legend(figure, "Bands are 95% intervals")
    figure.suptitle("Valid equations, without which MSE selects nothing (SRNE, Figure 2)")
    return figure


@styled
def plot_symbolic_loss(history: pd.DataFrame) -> Figure:
    """Figure 3: the champion's cross-entropy over the generations, in a row for each reading."""
    readings = variants_in(history)
    figure = Figure(figsize=(9, 1.2 + 2.8 * len(readings)))
    panels = figure.subplots(len(readings), 2, squeeze=False)
    titles = {"ce": "On the equations that select it", "validation_ce": "On the validation set"}
    for reading, row in zip(readings, panels, strict=True):
        lines = {reading.arm: "-", reading.ce_control: ":"}
        if reading == readings[-1]:  # The literal arm's trials are as long as these.
            lines[LONG] = "-"
        for axes, (metric, title) in zip(row, titles.items(), strict=True):
            for arm, line in lines.items():
                _arm_curve(axes, history, arm, metric, ls=line)
            axes.set(xlabel="Generation", ylabel="Champion's CE (nats a token)", title=title)
    shared_legend(figure, "Means over the trials, with 95% intervals", columns=3)
    figure.suptitle("Symbolic loss (SRNE, Figure 3)")
    return figure


@styled
def plot_numeric_loss(history: pd.DataFrame) -> Figure:
    """Figure 4: the lowest MSE, and how often Pareto selection has run."""
    history = history[history["arm"].isin([PARETO.arm, LONG, LITERAL.arm])]
    figure = Figure(figsize=(7.5, 5.6))
    loss, selection = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    for arm in in_order(history["arm"]):
        _arm_curve(loss, history, arm, "mse")
        _arm_curve(selection, history, arm, "pareto")
    loss.set(ylabel="Lowest MSE in the population")
    mse = where(history, metric="mse")
    if (mse["low"] > 0).all() and np.isfinite(mse["value"]).any():
        loss.set_yscale("log")
        medians = mse["value"][np.isfinite(mse["value"])]
        loss.set_ylim(medians.min() / 1.5, medians.max() * 2)  # a founder's band can reach 1e18
        loss.yaxis.set_major_formatter("{x:g}")
        loss.yaxis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 0.5)))
    selection.set(xlabel="Generation", ylim=(-0.05, 1.05))
    selection.set(ylabel="Share so far with\nPareto selection")
    if (history["arm"] == LONG).any():
        selection.set_xscale("symlog", linthresh=10)
        selection.set_xlim(left=0)
    beyond = mse["high"].between(loss.get_ylim()[1], np.inf, inclusive="neither")
    note = "Medians above and means below, with 95% intervals."
    note += " The axis cuts a band off." * bool(beyond.any())
    gaps = "\nA gap means that every network of a trial was invalid."
    shared_legend(figure, note + gaps * bool(np.isinf(mse["high"]).any()), columns=2)
    figure.suptitle("Numeric loss (SRNE, Figure 4)")
    return figure


def _arm_curve(axes: Axes, history: pd.DataFrame, arm: str, metric: str, **style: Any) -> None:
    if len(rows := where(history, arm=arm)):
        label = f"{look(arm).label} ({rows['n'].max()} trials)"
        _curve(axes, rows, metric, label, color=look(arm).colour, **style)


class _PlainLogFormatter(LogFormatter):
    """Labels the ticks that matplotlib would, as 0.3 rather than 3e-01."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"


def _curve(axes: Axes, history: pd.DataFrame, metric: str, label: str, **style: Any) -> None:
    rows = history[history["metric"] == metric].replace(np.inf, np.nan)
    axes.plot(rows["generation"], rows["value"], label=label, linewidth=1.2, **style)
    axes.fill_between(
        rows["generation"], rows["low"], rows["high"], color=style["color"], alpha=0.18, linewidth=0
    )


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
    fronts, figure = where(fronts, arm=main_variant(fronts).arm), Figure(figsize=(10, 5))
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


COLUMNS = 3


@styled
def plot_failures(failures: pd.DataFrame) -> Figure:
    """Figure 6: wrong predictions beside the truth."""
    figure = Figure(figsize=(10, 6.5))
    figure.suptitle("Wrong predictions of the evolved networks (SRNE, Figure 6)")
    if failures.empty:
        figure.text(0.5, 0.5, "No prediction was both valid and wrong.", ha="center")
        return figure
    cases = failures.groupby(["test_set", "target"], sort=False)
    for place, ((test_set, target), rows) in enumerate(cases, start=1):
        axes = figure.add_subplot(-(-len(cases) // COLUMNS), COLUMNS, place)
        axes.plot(rows["x"], rows["y"], color="#999999", linewidth=2, label="Truth")
        low, high = axes.get_ylim()
        axes.plot(
            rows["x"], rows["predicted_y"], "--", color=look(PARETO.arm).colour, label="Predicted"
        )
        reach = axes.get_ylim()  # a wild prediction must not flatten the truth
        axes.set_ylim(max(reach[0], 2 * low - high), min(reach[1], 2 * high - low))
        first = rows.iloc[0]
        title = f"{test_set}: {target}\npredicted {first['predicted']!s:.32}, TED {first['ted']}"
        axes.set_title(title.replace("x1", "x").replace("**", "^"), fontsize=9)
        axes.set(xlabel="x", ylabel="y")
    shared_legend(figure, "Each test set's first equations with a valid but wrong prediction")
    return figure


@styled
def plot_stages(stages: pd.DataFrame) -> Figure:
    """Figure 7: what a network writes, from untrained to evolved."""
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
    return draw_table(
        "From untrained to evolved (SRNE, Figure 7)",
        ["Network", "Tokens", "Verdict"],
        sections,
        "The first two are pretraining's seed 0. The others are the first trial's founder\n"
        "and its last champion. Cases: the last two equations of 4 to 7 tokens to turn up\n"
        "in each test set. In held_out that makes them rare ones, and harder than most.",
    )


RIVAL_METRICS = {"ted": "TED, mean", "nmse": "NMSE, median", "one_minus_r2": "1 - R², median"}
FITTING = {"greedy": "greedy, no fitting", "fitted": "search, constants fitted"}
TIMES = {
    "pretraining_seconds": "Pretraining (s)",
    "evolution_seconds": "Evolution, one trial (s)",
    "testing_seconds": "Testing, all cases (s)",
    "break_even": "Equations to break even",
}
PYSR_METRICS = {
    "ted": "Tree edit distance, mean",
    "mse": "MSE, median",
    "valid": "Share valid",
    "exact": "Share exact",
}
PROTOCOLS = {"greedy": "greedy", "sampled": "sampled", "sampled_no_data": "no data"}
INTERVALS = "Brackets are 95% intervals over equations and seeds."
EFFECTS = (
    "r is the effect size of {arm} at its last generation against that one, from -1 (always "
    "better) to 1.\n"
    "*: Mann-Whitney p < 0.05 after Bonferroni's correction, taking cases as independent."
)


@styled
def plot_rivals(summary: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Table 1: SRNE beside three other networks."""
    scores = where(summary, test_set="unseen", versus=None)
    tests, effects = _family(summary, tests, "table1")

    def cells(arm: str, **pick: object) -> Row:
        own = where(scores, arm=arm, **pick)
        effect = where(tests, versus=arm, protocol=own["protocol"].iloc[0])
        return [
            with_interval(where(own, metric=metric), "{:.3g}")
            + _effect(where(effect, metric=metric))
            for metric in RIVAL_METRICS
        ]

    evolved = [
        [f"{look(arm).label}, {run_of(summary, arm, at)}", "greedy", *cells(arm, generation=at)]
        for arm, *_ in variants_in(summary)
        for at in sorted(set(where(scores, arm=arm)["generation"]))
    ]
    rivals = [
        [
            [f"{look(arm).label}, re-implemented", decoding, *cells(arm, protocol=protocol)]
            for arm in in_order(where(scores, regressor="reimplementation")["arm"])
        ]
        for protocol, decoding in FITTING.items()
    ]
    return draw_table(
        "The four unseen equations (SRNE, Table 1)",
        ["Network", "Decoding", *RIVAL_METRICS.values()],
        [evolved, *rivals],
        f"{INTERVALS} This pipeline trained the rivals, on SymbolicGPT's corpus.{effects}",
    )


@styled
def plot_beside_pysr(summary: pd.DataFrame, times: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Table 2: SRNE's times and accuracy beside PySR's."""
    tests, effects = _family(summary, tests, "table2")
    arm = main_variant(summary).arm
    note = f"SRNE is at {run_of(summary, arm, where(summary, arm=arm)['generation'].max())}."
    if LITERAL in variants_in(summary):
        note += " The literal arm's pretraining is that of the whole pool."
    if len(tests) and not (where(summary, arm=arm)["versus"] == "pysr").any():
        note += "\nSRNE was timed in a run apart from the other columns, and so has no break-even."
    return _beside_pysr(summary, times, tests, "SRNE, Table 2", note + effects)


def _family(summary: pd.DataFrame, tests: pd.DataFrame, family: str) -> tuple[pd.DataFrame, str]:
    """The tests of the first reading that has any, and the note that explains them."""
    for arm, *_ in variants_in(summary):
        if len(own := where(tests_of(tests, arm), family=family)):
            return own, "\n" + EFFECTS.format(arm=f'"{look(arm).label}"')
    return tests[:0], ""


@styled
def plot_repair_beside_pysr(summary: pd.DataFrame, times: pd.DataFrame) -> Figure:
    """The same for the repaired method."""
    times = times[times["arm"].isin(["repaired", "pysr"]) & times["protocol"].ne("greedy_unmasked")]
    untested = pd.DataFrame(columns=["versus", "metric"])
    note = '"No data" samples from the prior, and the points only pick the best sample.'
    return _beside_pysr(summary, times, untested, "the repaired method", note)


def _beside_pysr(
    summary: pd.DataFrame, times: pd.DataFrame, tests: pd.DataFrame, name: str, note: str
) -> Figure:
    scores = where(at_the_end(summary), test_set="benchmark")
    columns = [row for arm in in_order(times["arm"]) for _, row in where(times, arm=arm).iterrows()]

    def accuracy(metric: str, arm: str, protocol: str) -> str:
        own = where(scores, metric=metric, arm=arm, protocol=protocol)
        return with_interval(own, "{:.3g}") + _effect(where(tests, versus=arm, metric=metric))

    def heading(arm: str, protocol: str) -> str:
        return f"{look(arm).label}, {PROTOCOLS[protocol]}" if arm == "repaired" else look(arm).label

    return draw_table(
        f"{times['cases'].max()} cases of the five benchmark equations ({name})",
        ["", *(heading(column["arm"], column["protocol"]) for column in columns)],
        [
            [
                [label, *(_number(column[key]) for column in columns)]
                for key, label in TIMES.items()
                if times[key].notna().any()
            ],
            [
                [
                    label,
                    *(accuracy(metric, column["arm"], column["protocol"]) for column in columns),
                ]
                for metric, label in PYSR_METRICS.items()
            ],
        ],
        f"{INTERVALS} Testing is on the CPU. Breaking even is in time alone.\n{note}",
    )


def _effect(tests: pd.DataFrame) -> str:
    if tests.empty:
        return ""
    ((effect, p),) = tests[["effect", "p_bonferroni"]].to_numpy()
    return f"  r = {effect:+.2f}{'*' * int(p < 0.05)}".replace("-", "\N{MINUS SIGN}")


def _number(value: float) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    return f"{value:,.0f}" if 100 <= value < 1e7 else f"{value:.3g}"


CONTROL_PANELS = {
    "CE, evolution": {"test_set": "evolution", "metric": "ce"},
    "CE, held_out": {"test_set": "held_out", "metric": "ce"},
    "Share exact, held_out": {"test_set": "held_out", "metric": "exact"},
    "Share exact, novel": {"test_set": "novel", "metric": "exact"},
}
ABLATION_PANELS = {
    "held_out, greedy": {"test_set": "held_out", "protocol": "greedy"},
    "novel, greedy": {"test_set": "novel", "protocol": "greedy"},
    "benchmark, greedy": {"test_set": "benchmark", "protocol": "greedy"},
    "benchmark, sampled": {"test_set": "benchmark", "protocol": "sampled"},
}


@styled
def plot_controls(summary: pd.DataFrame, history: pd.DataFrame) -> Figure:
    """What evolution and each control add to a trial's founder."""
    readings = variants_in(summary)
    rows = pd.concat(
        where(summary, arm=arm, versus=reading.founder).sort_values("generation")
        for reading in readings
        for arm in (reading.arm, reading.ce_control, reading.gradient_control)
    )
    runs = list(zip(rows["arm"], rows["generation"], strict=True))
    names = {run: f"{look(run[0]).label}, {run_of(summary, *run)}" for run in set(runs)}
    rows = rows.assign(name=[names[run] for run in runs])
    figure = Figure(figsize=(11, 1.6 + 0.4 * rows["name"].nunique()))
    _draw_panels(list(figure.subplots(1, 4, sharey=True)), rows, CONTROL_PANELS, zero=True)
    ends = [where(history, arm=reading.arm, metric="pareto").iloc[-1] for reading in readings]
    shares = " ".join(
        f"{look(end['arm']).label}: Pareto selection in {end['value']:.0%} of generations."
        for end in ends
    )
    figure.supxlabel(f"Minus the trial's founder, with paired 95% intervals.\n{shares}", fontsize=9)
    figure.suptitle(
        "What evolution adds. A control has the compute of the generation that it names"
    )
    return figure


@styled
def plot_variants(summary: pd.DataFrame) -> Figure:
    """What `srne_pareto` and each of its variants add to their own founders."""
    gains = summary[summary["arm"].str.startswith(PARETO.arm)]
    gains = gains[gains["versus"].fillna("").str.endswith(PARETO.founder)]
    rows = where(gains, generation=(generation := gains["generation"].min()))
    names = {arm: f"{arm}, {trials_of(summary, arm, generation)}" for arm in set(rows["arm"])}
    rows = rows.assign(name=rows["arm"].map(names), arm=PARETO.arm)
    figure = Figure(figsize=(11, 1.6 + 0.4 * rows["name"].nunique()))
    _draw_panels(list(figure.subplots(1, 4, sharey=True)), rows, CONTROL_PANELS, zero=True)
    figure.supxlabel(
        f"Minus the trial's founder after {generation:,.0f} generations, "
        "with paired 95% intervals over trials and equations.",
        fontsize=9,
    )
    figure.suptitle("Can evolution help at all? The positive control, and the try to generalise")
    return figure


@styled
def plot_ablations(summary: pd.DataFrame, times: pd.DataFrame) -> Figure:
    """The repaired method, and each ablation's paired difference from it."""
    rows = where(summary, metric="exact")
    seconds = rows["arm"].map(times.groupby("arm")["pretraining_seconds"].first())
    names = rows["arm"] + seconds.map(" ({:,.0f} s)".format)
    rows = rows.assign(name=names, arm="repaired").sort_values("name")
    seeds = sorted(set(where(rows, test_set="benchmark")["n"] // times["cases"].max()))
    figure = Figure(figsize=(11, 2.2 + 0.6 * rows["name"].nunique()))
    plain, paired = figure.subplots(2, 4, sharey="row")
    _draw_panels(plain, where(rows, versus=None), ABLATION_PANELS, xlabel="Share exact")
    differences = where(rows, versus="repaired")
    _draw_panels(paired, differences, ABLATION_PANELS, zero=True, xlabel="Minus repaired's")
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
    picks: Mapping[str, Mapping[str, str]],
    zero: bool = False,
    xlabel: str = "Difference",
) -> None:
    names = list(rows["name"].unique())[::-1]
    for axes, (title, pick) in zip(panels, picks.items(), strict=True):
        axes.locator_params(axis="x", nbins=4)
        for row in where(rows, **pick).to_dict("records"):
            y, (_, colour, marker, _) = names.index(row["name"]), look(row["arm"])
            axes.hlines(y, row["low"], row["high"], colour)
            axes.plot(row["value"], y, marker, color=colour, markersize=8)
        if zero:
            axes.axvline(0, color="black", linewidth=0.6)
        axes.set_yticks(range(len(names)), names)
        axes.set(title=title, xlabel=xlabel, ylim=(-0.6, max(len(names), 1) - 0.4))


BARS = {
    ("leaky", "leaked"): "As in\nthe paper",
    ("leaky", "leaked_noise"): "Noise\nfor data",
    ("leaky", "greedy"): "Made to\ndecode",
    ("pretrained", "greedy"): "No leak,\ndecoding",
}
METRICS = {"ce": "CE (nats a token)", "exact": "Share exact", "ted": "Mean tree edit distance"}


@styled
def plot_leak(summary: pd.DataFrame) -> Figure:
    """The leaky network's scores as the paper took them, on noise, and when it must decode."""
    figure = Figure(figsize=(12, 6.2))
    for panels, test_set in zip(figure.subplots(2, 3), ["held_out", "benchmark"], strict=True):
        for axes, (metric, name) in zip(panels, METRICS.items(), strict=True):
            rows = where(summary, test_set=test_set, metric=metric, versus=None)
            for place, (arm, protocol) in enumerate(BARS):
                label, colour, _, invalid = look(arm)
                value, low, high = interval_of(rows, arm=arm, protocol=protocol)
                hatch = "//" * invalid
                axes.bar(place, value, color=colour, hatch=hatch, edgecolor="white", label=label)
                axes.vlines(place, low, high, "black", linewidth=1)
                axes.text(place, high, f"{value:.2g}", ha="center", va="bottom")
            axes.set_xticks(range(len(BARS)), BARS.values(), fontsize=8)
            axes.set(ylabel=name, title=test_set, yscale="log" if metric == "ce" else "linear")
            axes.margins(y=0.12)
    shared_legend(figure, "Lines are 95% intervals")
    figure.suptitle("The retracted set-up, rebuilt on purpose: its scores are invalid")
    return figure
