"""SRNE's Tables 1 and 2, and the same comparison with PySR for the repaired method."""

import pandas as pd
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import at_the_end, where, with_interval
from askfit.studies.common.figures.text_table import Row, draw_table
from askfit.studies.srne.arms import LITERAL, in_order, look, main_reading, readings_in, tests_of
from askfit.studies.srne.figures.labels import run_of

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
        for arm, *_ in readings_in(summary)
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
    arm = main_reading(summary).arm
    note = f"SRNE is at {run_of(summary, arm, where(summary, arm=arm)['generation'].max())}."
    if LITERAL in readings_in(summary):
        note += " The literal arm's pretraining is that of the whole pool."
    if len(tests) and not (where(summary, arm=arm)["versus"] == "pysr").any():
        note += "\nSRNE was timed in a run apart from the other columns, and so has no break-even."
    return _beside_pysr(summary, times, tests, "SRNE, Table 2", note + effects)


def _family(summary: pd.DataFrame, tests: pd.DataFrame, family: str) -> tuple[pd.DataFrame, str]:
    """The tests of the first reading that has any, and the note that explains them."""
    for arm, *_ in readings_in(summary):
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
