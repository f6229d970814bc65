"""This module turns the SRNE study's raw results into its summary tables.

It reads two kinds of input. `cases` has a row of scores for each arm, protocol, seed, generation
and test case, where the column `seed` numbers an evolved arm's trials. A *curve* is one run's
training history, with a row for each generation of evolution or each validation of training.

`tabulate_study` is the entry point. The tables that it returns are made in the order of this file:
the summary with bootstrap intervals, the significance tests, the history of the trials, the Pareto
fronts, examples of wrong predictions, and wall times. All figures and claims are made from tables.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.studies.common.metrics import non_dominated
from askfit.studies.common.statistics import (
    Comparison,
    Statistic,
    estimate,
    external_arms_in,
    rank_tests,
    summarise,
    summarise_external_arms,
)
from askfit.studies.srne.arms import (
    BUILT_IN,
    EXTRA_ARMS,
    EXTRAS,
    LITERAL,
    NEURAL_BASELINES,
    PARETO,
    variants_in,
)
from askfit.studies.srne.corpus import UNSEEN

# Each metric is summarised by this statistic. Numeric errors have no upper bound, so they get
# medians, as in the paper.
METRICS: dict[str, Statistic] = {
    "ce": "mean",
    "valid": "mean",
    "exact": "mean",
    "ted": "mean",
    "mse": "median",
    "nmse": "median",
    "one_minus_r2": "median",
    "r2": "mean",  # It is clipped at 0, so that arms can be paired on a numeric score too.
}
# Each metric of the mechanism is the mean of this column of a trial's curve.
MECHANISM_METRICS = {"pareto_share": "pareto", "children_surviving": "surviving"}

HISTORY_METRICS: dict[str, Statistic] = {
    "ce": "mean",
    "validation_ce": "mean",
    "mse": "median",
    "invalid": "mean",
    "pareto": "mean",
    "pareto_ever": "mean",
}
CONTROL_HISTORY_METRICS = ("ce", "validation_ce")  # A CE-only control decodes no equations.
HISTORY_POINTS = 101  # With 100 intervals, the points fall on round generations.
EARLY_GENERATIONS = 50  # The history also keeps every generation up to this one, for Figure 2.

# Figure 6 shows this many wrong predictions from each of these test sets, at this many x.
FAILURES_PER_SET = 3
FAILURE_SETS = ["held_out", "benchmark"]
FAILURE_POINTS = 200

Curves = Mapping[str, Sequence[pd.DataFrame]]  # For each arm, it has the curve of every run.


class TrainingTime(NamedTuple):
    """These are the wall-clock seconds that it takes to make one of an arm's networks."""

    pretraining: float
    evolution: float = np.nan


def tabulate_study(
    cases: pd.DataFrame,
    curves: Curves,
    pretraining_curves: Sequence[pd.DataFrame],
    populations: pd.DataFrame,
    x_limit: float,
) -> dict[str, pd.DataFrame]:
    """Return the study's tables by name.

    `curves` has the evolved arms. `populations` has every trial's last population, as
    `evaluate_trial` returns it.
    """
    cases = _relabel_initial_networks(cases)
    timed = {arm: trials for arm, trials in curves.items() if not BUILT_IN[arm].control_for}
    return {
        "cases": cases,
        "summary": concat_summaries([summarise_srne(cases), summarise_mechanism(curves)]),
        "tests": tabulate_tests(cases),
        "history": summarise_history(curves),
        "fronts": tabulate_fronts(populations),
        "failures": tabulate_failures(cases[cases["arm"] == PARETO.arm], x_limit),
        "times": tabulate_times(cases, training_times({"pretrained": pretraining_curves, **timed})),
    }


def rows_of_target(table: pd.DataFrame, target: str) -> pd.DataFrame:
    """Return the rows that one of the study's two targets writes. No row belongs to both.

    A row belongs to the extras if it names one of their arms. So does the whole family of tests
    against the controls, because its correction depends on how many tests it has.
    """
    is_extra = table.filter(["arm", "versus"]).isin(EXTRA_ARMS).any(axis=1)
    if "family" in table:
        is_extra |= table["family"] == "controls"
    return table[is_extra if target == EXTRAS else ~is_extra]


def _relabel_initial_networks(cases: pd.DataFrame) -> pd.DataFrame:
    """Turn each variant's generation 0 into an arm of its own, which has no generation.

    The controls start from the same networks, so their rows for generation 0 are dropped.
    """
    initial_arms = {variant.arm: variant.initial for variant in (PARETO, LITERAL)}
    is_initial = cases["generation"] == 0
    initial = cases[is_initial & cases["arm"].isin(initial_arms)].replace({"arm": initial_arms})
    return pd.concat([cases[~is_initial], initial.assign(generation=np.nan)], ignore_index=True)


def summarise_srne(cases: pd.DataFrame) -> pd.DataFrame:
    """Return every arm's scores and the paired differences between arms, with 95% intervals.

    A user's own arms, which name no regressor, are paired with every other arm but `leaky`.
    """
    rows = as_summary_rows(cases)
    external = external_arms_in(cases)
    built_in = rows[~rows["arm"].isin(external)]
    summary = summarise(
        built_in, METRICS, _pairs(), paired_within=["generation"], same_seeds=[*PARETO, *LITERAL]
    )
    if external:
        valid = rows[rows["arm"] != "leaky"]
        summary = pd.concat([summary, summarise_external_arms(valid, external, METRICS)])
    return summary.astype({"generation": "Int64"})


def _pairs() -> Iterator[tuple[str, str]]:
    """Yield each (arm, versus) whose paired difference the summary reports."""
    for variant in (PARETO, LITERAL):
        controls = [variant.ce_control, variant.gradient_control]
        yield from ((variant.arm, other) for other in [*controls, "pretrained", "pysr"])
        yield from ((arm, variant.initial) for arm in [variant.arm, *controls])
        # The baseline comes first, so that the row names the baseline's protocol.
        yield from ((baseline, variant.arm) for baseline in NEURAL_BASELINES)


def summarise_variants(cases: pd.DataFrame, curves: Curves) -> pd.DataFrame:
    """Summarise the arms of `srne.pareto.variants`, each paired with its own initial networks.

    Those networks become the arm `<variant>_founder`.
    """
    is_initial = cases["generation"] == 0
    cases = cases.assign(
        arm=cases["arm"].mask(is_initial, cases["arm"] + "_founder"),
        generation=cases["generation"].mask(is_initial),
    )
    pairs = [(arm, f"{arm}_founder") for arm in curves]
    rows, arms = as_summary_rows(cases), set(cases["arm"])
    scores = summarise(rows, METRICS, pairs, paired_within=["generation"], same_seeds=arms)
    return concat_summaries([scores, summarise_mechanism(curves)])


def summarise_repair(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise the repaired method and its ablations, each of which is paired with it."""
    rows, arms = _with_summary_columns(cases), set(cases["arm"])
    pairs = [(arm, "repaired") for arm in arms - {"repaired"}]
    return summarise(rows, METRICS, pairs, paired_within=["protocol"], same_seeds=arms)


def summarise_mechanism(curves: Curves) -> pd.DataFrame:
    """Return two rows of the summary for each arm, which say whether evolution really acted.

    `pareto_share` is the fraction of generations in which Pareto selection ran, with two or more
    finite MSEs to compare. `children_surviving` is the fraction of children that became parents.
    Each trial contributes its mean over the generations after 0, and `n` counts the trials.
    """
    rows = [
        {"arm": arm, "metric": metric, "n": len(trials)}
        | _over_trials(np.array([trial[column][1:].mean() for trial in trials]), "mean")
        for arm, trials in curves.items()
        for metric, column in MECHANISM_METRICS.items()
    ]
    return pd.DataFrame(rows).assign(regressor="srne", protocol="greedy", test_set="evolution")


def _over_trials(values: np.ndarray, statistic: Statistic) -> dict[str, float]:
    """Return the `value`, `low` and `high` of a statistic of one number for each trial."""
    return estimate(values[:, None, None].astype(float), statistic)._asdict()


def concat_summaries(summaries: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of all these summaries, with generations as whole numbers."""
    return pd.concat(summaries).astype({"generation": "Int64"})


def as_summary_rows(cases: pd.DataFrame) -> pd.DataFrame:
    """Prepare cases for `summarise`: add the test set `unseen`, and the columns that it needs."""
    return _with_summary_columns(_with_unseen(cases))


def _with_unseen(cases: pd.DataFrame) -> pd.DataFrame:
    """Append the test set `unseen`, which is a copy of a part of `benchmark`."""
    unseen = cases[(cases["test_set"] == "benchmark") & cases["target"].isin(UNSEEN)]
    return pd.concat([cases, unseen.assign(test_set="unseen")], ignore_index=True)


def _with_summary_columns(cases: pd.DataFrame) -> pd.DataFrame:
    """Add the metric `r2`, and the column `equation`, which is the unit that the bootstrap draws.

    The samples of one benchmark equation are drawn together. Any other case is a unit of its own.
    """
    is_benchmark = cases["test_set"].isin(["benchmark", "unseen"])
    return cases.assign(
        r2=(1 - cases["one_minus_r2"]).clip(lower=0),
        equation=cases["target"].where(is_benchmark, cases["case"].astype(str)),
    )


def tabulate_tests(cases: pd.DataFrame) -> pd.DataFrame:
    """Test each variant of SRNE against other arms, with Mann-Whitney U tests.

    Bonferroni's correction is applied within each family: the paper's Table 1, its Table 2, and the
    controls. Every metric is a loss, so a negative effect favours SRNE.
    """
    cases = _with_unseen(cases.assign(inexact=1 - cases["exact"].astype(float)))
    tables = []
    for variant in variants_in(cases):
        evolved = cases[cases["arm"] == variant.arm]
        controls = [variant.initial, variant.ce_control, variant.gradient_control]
        families = {
            "table1": _compare_by_case(
                evolved, cases, "unseen", NEURAL_BASELINES, ["ted", "nmse", "one_minus_r2"]
            ),
            "table2": _compare_by_case(evolved, cases, "benchmark", ["pysr"], ["ted", "mse"]),
            "controls": _compare_by_trial(evolved, cases, controls),
        }
        tests = pd.concat({name: rank_tests(f) for name, f in families.items()}, names=["family"])
        tables.append(tests.reset_index(level="family").assign(arm=variant.arm))
    return pd.concat(tables)


def _compare_by_case(
    evolved: pd.DataFrame,
    cases: pd.DataFrame,
    test_set: str,
    arms: Sequence[str],
    metrics: Sequence[str],
) -> Iterator[Comparison]:
    """Yield a pair of samples for each protocol of each of `arms`, and for each metric.

    As in the paper, a sample has one value for each case. That value is the median over the trials.
    """
    cases = cases[cases["test_set"] == test_set]
    for (arm, protocol), other in cases[cases["arm"].isin(arms)].groupby(["arm", "protocol"]):
        for metric in metrics:
            labels = {"test_set": test_set, "versus": arm, "protocol": protocol, "metric": metric}
            evolved_sample, other_sample = (
                rows.groupby("case")[metric].median().to_numpy(float)
                for rows in (_comparable_rows(evolved, other), other)
            )
            yield labels, evolved_sample, other_sample


def _compare_by_trial(
    evolved: pd.DataFrame, cases: pd.DataFrame, arms: Sequence[str]
) -> Iterator[Comparison]:
    """Yield a pair of samples for each of `arms`, each generated test set and each metric.

    A sample has one value for each trial that both arms have. That value is the mean over the
    cases, so only metrics that are always finite are compared.
    """
    cases = cases[cases["test_set"].isin(["evolution", "held_out", "novel"])]
    # Leave out the generation that only the long trials reach.
    trials = evolved.groupby("generation")["seed"].transform("nunique")
    evolved = evolved[trials == trials.max()]
    for (arm, test_set), other in cases[cases["arm"].isin(arms)].groupby(["arm", "test_set"]):
        same_trials = evolved[evolved["seed"].isin(other["seed"])]
        for metric in ("ce", "ted", "inexact"):
            labels = {"test_set": test_set, "versus": arm, "protocol": "greedy", "metric": metric}
            evolved_sample, other_sample = (
                rows.groupby("seed")[metric].mean().to_numpy(float)
                for rows in (_comparable_rows(same_trials, other), other)
            )
            yield labels, evolved_sample, other_sample


def _comparable_rows(evolved: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `evolved` on the other arm's test set and at its generation.

    If the other arm has no generations, the last one of `evolved` is taken.
    """
    generation = (other if other["generation"].notna().any() else evolved)["generation"].max()
    same_set = evolved["test_set"].isin(other["test_set"])
    return evolved[same_set & (evolved["generation"] == generation)]


def summarise_history(curves: Curves) -> pd.DataFrame:
    """Summarise each arm's trials at a selection of generations, with 95% intervals.

    `pareto` is the fraction of the generations so far in which Pareto selection ran, and
    `pareto_ever` is the fraction of trials in which it has run at all. An arm's rows end with its
    shortest trial. Any longer trials are also summarised alone, as the arm `<arm>_long`.
    """
    rows = []
    for arm, trials in curves.items():
        shortest = min(map(len, trials))
        rows += _history_rows(arm, [trial[:shortest] for trial in trials])
        if longer := [trial for trial in trials if len(trial) > shortest]:
            rows += _history_rows(f"{arm}_long", longer)
    return pd.DataFrame(rows)


def _history_rows(arm: str, trials: list[pd.DataFrame]) -> list[dict[str, Any]]:
    """Summarise trials of equal length, with one row for each selected generation and metric."""
    last = len(trials[0]) - 1
    is_control = arm in BUILT_IN and BUILT_IN[arm].control_for
    evenly_spaced = np.linspace(0, last, HISTORY_POINTS).round().astype(int)
    generations = np.union1d(evenly_spaced, range(min(EARLY_GENERATIONS, last) + 1))
    # Each column becomes an array of shape (trials, generations).
    columns = {name: np.stack([trial[name] for trial in trials]) for name in trials[0]}
    pareto_so_far = columns["pareto"].cumsum(axis=1)
    columns["pareto"] = pareto_so_far / columns["generation"].clip(min=1)
    columns["pareto_ever"] = pareto_so_far > 0
    return [
        {"arm": arm, "generation": generation, "metric": metric, "n": len(trials)}
        | _over_trials(columns[metric][:, generation], statistic)
        for generation in generations
        for metric, statistic in HISTORY_METRICS.items()
        if metric in CONTROL_HISTORY_METRICS or not is_control
    ]


def tabulate_fronts(populations: pd.DataFrame) -> pd.DataFrame:
    """Mark the networks that are non-dominated among the Pareto fronts of equally long trials.

    The new column `meta_front` judges by CE and MSE on the equations that evolution selects on.
    `test_front` judges by tree edit distance and NMSE on the unseen benchmarks.
    """
    fronts = populations[populations["role"] == "front"].groupby(["arm", "generation"])
    for column, losses in {"meta_front": ["ce", "mse"], "test_front": ["ted", "nmse"]}.items():
        best: list[int] = []
        for _, rows in fronts:
            best.extend(rows.index[non_dominated(*rows[losses].to_numpy().T)])
        populations = populations.assign(**{column: populations.index.isin(best)})
    return populations


def tabulate_failures(cases: pd.DataFrame, x_limit: float) -> pd.DataFrame:
    """Return the true and the predicted y on a grid of x, for a few wrong predictions.

    They are each test set's first equations with a valid but inexact prediction at the last
    generation. The table has one row for each of them and each x.
    """
    last = cases[cases["generation"] == cases["generation"].max()]
    wrong = last[last["valid"] & ~last["exact"] & last["test_set"].isin(FAILURE_SETS)]
    examples = wrong.drop_duplicates("target").groupby("test_set").head(FAILURES_PER_SET)
    x = np.linspace(-x_limit, x_limit, FAILURE_POINTS)

    def values_of(equations: pd.Series) -> np.ndarray:
        return np.ravel([evaluate(parse(text), x[:, None]) for text in equations])

    labels = examples[["test_set", "case", "target", "predicted", "ted"]]
    table = labels.merge(pd.DataFrame({"x": x}), how="cross")
    return table.assign(y=values_of(labels["target"]), predicted_y=values_of(labels["predicted"]))


def training_times(curves: Curves) -> dict[str, TrainingTime]:
    """Return each arm's training time, as the mean over its longest runs.

    The evolved arms also need pretraining, whose time is that of the arm `pretrained`. A trial of
    `srne_pareto` is charged for one pretrained network. A literal trial draws on all of them, and
    is charged for all.
    """
    seconds = {
        arm: np.array([run["seconds"].max() for run in runs if len(run) == max(map(len, runs))])
        for arm, runs in curves.items()
    }
    pool = seconds.get("pretrained", np.array([np.nan]))
    times = {arm: TrainingTime(pretraining=runs.mean()) for arm, runs in seconds.items()}
    for arm, pretraining in {LITERAL.arm: pool.sum(), PARETO.arm: pool.mean()}.items():
        if arm in seconds:
            times[arm] = TrainingTime(pretraining, evolution=seconds[arm].mean())
    return times


def tabulate_times(cases: pd.DataFrame, times: Mapping[str, TrainingTime]) -> pd.DataFrame:
    """Return the wall times of PySR and of the arms in `times`, for the paper's Table 2.

    There is one row for each arm and protocol. `testing_seconds` is for one pass over the benchmark
    cases. `break_even` is the number of equations after which an arm, training included, has taken
    less time than PySR, whether or not its answers are as good.
    """
    cases = cases[(cases["test_set"] == "benchmark") & cases["arm"].isin([*times, "pysr"])]
    count = cases["case"].nunique()
    testing = count * cases.groupby(["arm", "protocol"])["seconds"].mean()
    table = testing.rename("testing_seconds").reset_index()
    training = np.array([times.get(arm, TrainingTime(np.nan)) for arm in table["arm"]])
    pysr_seconds = table.loc[table["arm"] == "pysr", "testing_seconds"].max()
    saved_per_case = (pysr_seconds - table["testing_seconds"]) / count
    return table.assign(
        pretraining_seconds=training[:, 0],
        evolution_seconds=training[:, 1],
        break_even=np.ceil(np.nansum(training, axis=1) / saved_per_case.where(saved_per_case > 0)),
        cases=count,
    )
