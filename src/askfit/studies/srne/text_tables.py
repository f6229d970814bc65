"""This module lays out the SRNE paper's Tables 1 and 2 and its Figure 7, which is text too.

Each function returns a `TextTable`, which is saved as an image, as LaTeX and as CSV. `scale` is a
sentence that names the preset and the size of the networks. CE is cross-entropy, and TED is tree
edit distance.
"""

from collections.abc import Mapping
from textwrap import shorten

import pandas as pd

from askfit.studies.common.claims import at_the_end, where, with_interval
from askfit.studies.common.figures import Row, TextTable
from askfit.studies.srne import paper
from askfit.studies.srne.arms import NEURAL_BASELINES, PARETO, in_order, style_of
from askfit.studies.srne.figures import describe_trials

DASH = "\N{EN DASH}"
MAX_WRITTEN_CHARACTERS = 30

BASELINE_METRICS = {
    "ce": "CE",
    "ted": "TED, mean",
    "nmse": "NMSE, median",
    "one_minus_r2": "1 - R², median",
}
BASELINE_PROTOCOLS = {"greedy": "no fitting", "fitted": "constants fitted"}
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
INTERVALS_NOTE = "Brackets are 95% intervals over equations and trials."
TARGETS_NOTE = (
    "The first target is the paper's, which its evolved network writes exactly with the leak. The "
    "second is the commonest equation of medium length in held_out."
)
TESTS_NOTE = (
    "* marks a score that is worse than SRNE's at its last generation, and † one that is better, "
    f"with a Mann-Whitney p < {paper.SIGNIFICANCE_LEVEL} after Bonferroni's correction. As in the "
    "paper, the test takes the samples of one equation as independent."
)


def stages_table(stages: pd.DataFrame, scale: str) -> TextTable:
    """Lay out Figure 7: what a network writes for two equations, from untrained to evolved."""
    sections = []
    for (test_set, target), rows in stages.groupby(["test_set", "target"], sort=False):
        section = [[f"Target, in {test_set}", str(target), "", "", ""]]
        for row in rows.fillna({"written": ""}).to_dict("records"):
            tokens = shorten(str(row["written"]), MAX_WRITTEN_CHARACTERS, placeholder=" ...")
            verdict = "exact" if row["exact"] else "wrong" if row["valid"] else "invalid"
            fractions = (f"{row[name]:.0%}" for name in ("valid_fraction", "exact_fraction"))
            section.append([row["stage"], tokens or "(nothing)", verdict, *fractions])
        sections.append(section)
    return TextTable(
        "From untrained to evolved (SRNE, Figure 7)",
        ["Network", "Prefix tokens", "This equation", "Whole set, valid", "Whole set, exact"],
        sections,
        f"{scale} The networks are those of the first trial. {TARGETS_NOTE}",
    )


def baselines_table(summary: pd.DataFrame, tests: pd.DataFrame, scale: str) -> TextTable:
    """Lay out Table 1: SRNE beside the three neural baselines, on the unseen equations."""
    scores = where(summary, test_set="unseen", versus=None)
    tests = where(tests, arm=PARETO.arm, family="table1")

    def cells(arm: str, protocol: str, **filters: object) -> Row:
        rows = where(scores, arm=arm, protocol=protocol, **filters).dropna(subset="value")
        return [
            with_interval(where(rows, metric=metric), "{:.3g}")
            + _significance(where(tests, versus=arm, protocol=protocol, metric=metric))
            for metric in BASELINE_METRICS
        ]

    baselines = [
        [[f"{style_of(arm).label}, {how}", *cells(arm, protocol)] for arm in NEURAL_BASELINES]
        for protocol, how in BASELINE_PROTOCOLS.items()
    ]
    evolved = [
        [
            f"SRNE, {describe_run(summary, PARETO.arm, generation)}",
            *cells(PARETO.arm, "greedy", generation=generation),
        ]
        for generation in sorted(set(where(scores, arm=PARETO.arm)["generation"]))
    ]
    reported = [
        [_papers_heading(arm), *(f"{paper.TABLE_1[arm][name]:g}" for name in BASELINE_METRICS)]
        for arm in [*NEURAL_BASELINES, "srne"]
    ]
    cases = where(scores, arm=NEURAL_BASELINES[0])["n"].max()
    return TextTable(
        f"{cases} samples of the four unseen equations (SRNE, Table 1)",
        ["Network", *BASELINE_METRICS.values()],
        [*baselines, evolved, reported],
        f"{scale} {paper.DEPARTURE} The baselines are small re-implementations, trained on "
        "SymbolicGPT's corpus. They have no CE, since their tokens can spell an equation in many "
        f"ways. {INTERVALS_NOTE} {_note_on(tests)}",
    )


def pysr_table(
    summary: pd.DataFrame, times: pd.DataFrame, tests: pd.DataFrame, scale: str
) -> TextTable:
    """Lay out Table 2: SRNE's wall times and accuracy beside PySR's."""
    last = where(summary, arm=PARETO.arm)["generation"].max()
    note = (
        f"{scale} {paper.DEPARTURE} It is at {describe_run(summary, PARETO.arm, last)}. The "
        f"paper tests {paper.TABLE_2_CASES} samples. {_note_on(tests)}"
    )
    times = times[times["arm"].isin(["pysr", PARETO.arm])]
    tests = where(tests, arm=PARETO.arm, family="table2")
    reported = {_papers_heading(arm): paper.TABLE_2[arm] for arm in ("pysr", "srne")}
    return _times_and_scores(summary, times, tests, reported, "SRNE, Table 2", note)


def repair_table(summary: pd.DataFrame, times: pd.DataFrame, repair_scale: str) -> TextTable:
    """Lay out the repaired method's wall times and accuracy beside PySR's, as in Table 2."""
    times = times[times["arm"].isin(["repaired", "pysr"]) & times["protocol"].ne("greedy_unmasked")]
    untested = pd.DataFrame(columns=["versus", "metric"])
    note = f'{repair_scale} "No data" samples from the prior, and the points only pick a sample.'
    return _times_and_scores(summary, times, untested, {}, "the repaired method", note)


def _times_and_scores(
    summary: pd.DataFrame,
    times: pd.DataFrame,
    tests: pd.DataFrame,
    reported: Mapping[str, Mapping[str, float]],
    name: str,
    note: str,
) -> TextTable:
    """Lay out a column for each row of `times`, and then one for each heading in `reported`."""
    scores = where(at_the_end(summary), test_set="benchmark")
    columns = [row for arm in in_order(times["arm"]) for _, row in where(times, arm=arm).iterrows()]

    def accuracy(metric: str, column: pd.Series) -> str:
        rows = where(scores, metric=metric, arm=column["arm"], protocol=column["protocol"])
        test = where(tests, versus=column["arm"], metric=metric)
        return with_interval(rows, "{:.3g}") + _significance(test)

    def heading(column: pd.Series) -> str:
        label = style_of(column["arm"]).label
        if column["arm"] == "repaired":
            return f"{label}, {REPAIRED_PROTOCOLS[column['protocol']]}"
        return label

    def papers_cells(key: str) -> Row:
        return [_format_number(values.get(key)) for values in reported.values()]

    time_rows = [
        [label, *(_format_number(column[key]) for column in columns), *papers_cells(key)]
        for key, label in TIME_ROWS.items()
        if times[key].notna().any()
    ]
    score_rows = [
        [label, *(accuracy(metric, column) for column in columns), *papers_cells(metric)]
        for metric, label in PYSR_METRICS.items()
    ]
    return TextTable(
        f"{times['cases'].max()} samples of the five test equations ({name})",
        ["", *map(heading, columns), *reported],
        [time_rows, score_rows],
        f"{note} {INTERVALS_NOTE} Testing is on the CPU. Breaking even is in time alone.",
    )


def _papers_heading(arm: str) -> str:
    return "Paper: SRNE, with the leak" if arm == "srne" else f"Paper: {style_of(arm).label}"


def _note_on(tests: pd.DataFrame) -> str:
    return TESTS_NOTE if PARETO.arm in set(tests["arm"]) else "This run made no rank tests of SRNE."


def _significance(tests: pd.DataFrame) -> str:
    """Return the mark for the one test in `tests`, or nothing if it is not significant."""
    if tests.empty:
        return ""
    ((effect, p),) = tests[["effect", "p_bonferroni"]].to_numpy()
    if p >= paper.SIGNIFICANCE_LEVEL:
        return ""
    return " *" if effect < 0 else " †"


def count_trials(summary: pd.DataFrame, arm: str, generation: float) -> int:
    """Return how many trials an arm has at a generation."""
    rows = where(summary, test_set="benchmark", metric="ted", versus=None)
    # A row's `n` is trials times cases. The smallest is a baseline's, which has a single seed.
    return int(where(rows, arm=arm, generation=generation)["n"].max() // rows["n"].min())


def describe_run(summary: pd.DataFrame, arm: str, generation: float) -> str:
    """Return text such as `generation 1,000, 20 trials`."""
    trials = describe_trials(count_trials(summary, arm, generation))
    return f"generation {generation:,.0f}, {trials}"


def _format_number(value: float | None) -> str:
    """Format a time or a count, or return a dash if it is missing."""
    if value is None or pd.isna(value):
        return DASH
    return f"{value:,.0f}" if 100 <= value < 1e7 else f"{value:.3g}"
