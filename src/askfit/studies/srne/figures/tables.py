"""SRNE's Tables 1 and 2, and the same comparison with PySR for the repaired method."""

import pandas as pd
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.rows import at_the_end, where, with_interval
from askfit.studies.common.figures.style import in_order, look
from askfit.studies.common.figures.text_table import Row, draw_table
from askfit.studies.srne.arms import main_reading, readings_in, tests_of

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
    "r is the effect size of the first SRNE arm against that one, from -1 (always better) to 1.\n"
    "*: Mann-Whitney p < 0.05 after Bonferroni's correction, taking cases as independent."
)


@styled
def plot_rivals(summary: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Table 1: SRNE beside three other networks."""
    scores, own = where(at_the_end(summary), test_set="unseen"), readings_in(summary)
    tests = where(tests_of(tests, own[0].arm), family="table1")

    def row(arm: str, protocol: str) -> Row:
        return [
            look(arm).label + ", re-implemented" * (arm in rivals),
            FITTING[protocol] if arm in rivals else "greedy, no constants",
            *(
                with_interval(where(scores, arm=arm, protocol=protocol, metric=metric), "{:.3g}")
                + _effect(where(tests, versus=arm, protocol=protocol, metric=metric))
                for metric in RIVAL_METRICS
            ),
        ]

    rivals = in_order(where(scores, regressor="reimplementation")["arm"])
    return draw_table(
        "The four unseen equations (SRNE, Table 1)",
        ["Network", "Decoding", *RIVAL_METRICS.values()],
        [
            [row(reading.arm, "greedy") for reading in own],
            *([row(arm, fitting) for arm in rivals] for fitting in FITTING),
        ],
        f"{INTERVALS} This pipeline trained the rivals, on SymbolicGPT's corpus."
        + f"\n{EFFECTS}" * bool(len(tests)),
    )


@styled
def plot_beside_pysr(summary: pd.DataFrame, times: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Table 2: SRNE's times and accuracy beside PySR's."""
    tests = where(tests_of(tests, main_reading(summary).arm), family="table2")
    note = "The literal arm's pretraining is that of the whole pool."
    note += f"\n{EFFECTS}" * bool(len(tests))
    return _beside_pysr(summary, times, tests, "SRNE, Table 2", note)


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
