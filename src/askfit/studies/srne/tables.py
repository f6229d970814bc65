"""Wrong predictions beside the truth: the paper's Figure 6.

The course of the trials, and where their populations ended: the paper's Figures 2 to 5.

Whether evolution's mechanism ran: two rows of the summary for each arm, from its curves.

The SRNE study's summaries.

The paper's significance tests, and the same for the controls.

Wall times beside PySR's: the paper's Table 2.

The summary of `srne_pareto`'s variants: the positive control, and the tries to generalise.

All the tables that summarise the SRNE study, and which of their rows each target writes.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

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

FAILURES_PER_SET = 3
SHOWN_SETS = ["held_out", "benchmark"]


def tabulate_failures(cases: pd.DataFrame, x_limit: float) -> pd.DataFrame:
    """Both curves, for each test set's first few equations with a valid but wrong prediction."""
    last = cases[cases["generation"] == cases["generation"].max()]
    wrong = last[last["valid"] & ~last["exact"] & last["test_set"].isin(SHOWN_SETS)]
    shown = wrong.drop_duplicates("target").groupby("test_set").head(FAILURES_PER_SET)
    x = np.linspace(-x_limit, x_limit, 200)
    curves = shown[["test_set", "case", "target", "predicted", "ted"]].merge(
        pd.DataFrame({"x": x}), how="cross"
    )
    return curves.assign(
        **{
            column: np.ravel([evaluate(parse(text), x[:, None]) for text in shown[source]])
            for column, source in {"y": "target", "predicted_y": "predicted"}.items()
        }
    )


CURVES: dict[str, Statistic] = {
    "ce": "mean",
    "validation_ce": "mean",
    "mse": "median",
    "invalid": "mean",
    "pareto": "mean",
    "pareto_ever": "mean",
}
CE_CURVES = ("ce", "validation_ce")  # A control decodes nothing, so it has only these.
MAX_CURVE_POINTS = 101  # so that they fall on round generations
FIRST_GENERATIONS = 50  # all of them are kept, for Figure 2


def summarise_history(trials: Mapping[str, Sequence[pd.DataFrame]]) -> pd.DataFrame:
    """Each arm's curves over its trials, with intervals, at some of the generations.

    `pareto` is the share of the generations so far in which Pareto selection ran, and
    `pareto_ever` the share of trials in which it has run at all. An arm's curves end with its
    shortest trial. Those that go on are followed alone as well, as the arm `<arm>_long`.
    """
    rows = []
    for arm, histories in trials.items():
        shortest = min(map(len, histories))
        rows += _curves(arm, [history[:shortest] for history in histories])
        if longer := [history for history in histories if len(history) > shortest]:
            rows += _curves(f"{arm}_long", longer)
    return pd.DataFrame(rows)


def _curves(arm: str, histories: list[pd.DataFrame]) -> list[dict[str, Any]]:
    last = len(histories[0]) - 1
    is_control = arm in BUILT_IN and BUILT_IN[arm].control_for
    spaced = np.linspace(0, last, MAX_CURVE_POINTS).round().astype(int)
    shown = np.union1d(spaced, range(min(FIRST_GENERATIONS, last) + 1))
    curves = {name: np.stack([history[name] for history in histories]) for name in histories[0]}
    so_far = curves["pareto"].cumsum(axis=1)
    curves |= {"pareto": so_far / curves["generation"].clip(1), "pareto_ever": so_far > 0}
    return [
        {"arm": arm, "generation": generation, "metric": metric, "n": len(histories)}
        | estimate(curves[metric][:, generation, None, None].astype(float), kind)._asdict()
        for generation in shown
        for metric, kind in CURVES.items()
        if metric in CE_CURVES or not is_control
    ]


def tabulate_fronts(populations: pd.DataFrame) -> pd.DataFrame:
    """Every trial's last population, with each arm's front of all its trials marked."""
    arms = populations[populations["role"] == "front"].groupby("arm")
    for name, losses in {"meta_front": ["ce", "mse"], "test_front": ["ted", "nmse"]}.items():
        best = [
            i for _, rows in arms for i in rows.index[non_dominated(*rows[losses].to_numpy().T)]
        ]
        populations = populations.assign(**{name: populations.index.isin(best)})
    return populations


MECHANISM_METRICS = {
    "pareto_share": "pareto",
    "children_surviving": "surviving",
}  # and each one's column


def summarise_mechanism(trials: Mapping[str, Sequence[pd.DataFrame]]) -> pd.DataFrame:
    """Each trial gives its mean over all its generations, and `n` counts the trials.

    `pareto_share` is the share of generations in which Pareto selection ran, with two or more
    finite MSEs to compare. `children_surviving` is the share of children that became parents.
    """
    rows = [
        {"arm": arm, "metric": metric, "n": len(curves)}
        | estimate(np.array([[[curve[column][1:].mean()]] for curve in curves]))._asdict()
        for arm, curves in trials.items()
        for metric, column in MECHANISM_METRICS.items()
        if all(column in curve for curve in curves)  # the first release kept no survivors
    ]
    return pd.DataFrame(rows).assign(regressor="srne", protocol="greedy", test_set="evolution")


# Numeric errors have no upper bound, so they are summarised by medians, as in the paper.
METRICS: dict[str, Statistic] = {
    "ce": "mean",
    "valid": "mean",
    "exact": "mean",
    "ted": "mean",
    "mse": "median",
    "nmse": "median",
    "one_minus_r2": "median",
    "r2": "mean",  # clipped at 0, so that arms can be paired on a numeric score too
}
COMPARISONS = [
    *((r.arm, other) for r in (PARETO, LITERAL) for other in [*r[2:], "pretrained", "pysr"]),
    *((arm, r.founder) for r in (PARETO, LITERAL) for arm in r if arm != r.founder),
    # This way round, a row names the rival's protocol.
    *((rival, r.arm) for r in (PARETO, LITERAL) for rival in NEURAL_BASELINES),
]


def name_founders(cases: pd.DataFrame) -> pd.DataFrame:
    """A trial's champion at generation 0 becomes an arm of its own. Its controls share it."""
    first, names = cases["generation"] == 0, {r.arm: r.founder for r in (PARETO, LITERAL)}
    founders = cases[first & cases["arm"].isin(names)].replace({"arm": names})
    return pd.concat([cases[~first], founders.assign(generation=np.nan)], ignore_index=True)


def with_unseen(cases: pd.DataFrame) -> pd.DataFrame:
    """The test set `unseen` is a part of `benchmark`."""
    unseen = cases[(cases["test_set"] == "benchmark") & cases["target"].isin(UNSEEN)]
    return pd.concat([cases, unseen.assign(test_set="unseen")], ignore_index=True)


def as_summary_rows(cases: pd.DataFrame) -> pd.DataFrame:
    """The cases with the set `unseen` added, and the equation that each is a sample of."""
    return _with_equations(_with_r2(with_unseen(cases)))


def summarise_srne(cases: pd.DataFrame) -> pd.DataFrame:
    """A researcher's own arms, which name no regressor, are paired with every valid other."""
    rows = as_summary_rows(cases)
    own = external_arms_in(cases)
    built_in = rows[~rows["arm"].isin(own)]
    summary = summarise(built_in, METRICS, COMPARISONS, ["generation"], [*PARETO, *LITERAL])
    if own:
        valid = rows[rows["arm"] != "leaky"]
        summary = pd.concat([summary, summarise_external_arms(valid, own, METRICS)])
    return summary.astype({"generation": "Int64"})


def summarise_repair(cases: pd.DataFrame) -> pd.DataFrame:
    """Every arm's scores, and each ablation's paired difference from `repaired`."""
    arms = set(cases["arm"])
    comparisons = [(arm, "repaired") for arm in arms - {"repaired"}]
    return summarise(_with_equations(_with_r2(cases)), METRICS, comparisons, ["protocol"], arms)


def _with_r2(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.assign(r2=(1 - cases["one_minus_r2"]).clip(lower=0))


def _with_equations(cases: pd.DataFrame) -> pd.DataFrame:
    """A benchmark case is one of several samples of an equation. Any other is a draw of its own."""
    repeated = cases["test_set"].isin(["benchmark", "unseen"])
    return cases.assign(equation=cases["target"].where(repeated, cases["case"].astype(str)))


def tabulate_tests(cases: pd.DataFrame) -> pd.DataFrame:
    """Each reading of SRNE against other arms. All are losses, so a negative effect wins."""
    cases, tables = with_unseen(cases.assign(inexact=1 - cases["exact"].astype(float))), []
    for arm, *controls in variants_in(cases):
        own = cases[cases["arm"] == arm]
        families = {
            "table1": _by_case(
                own, cases, "unseen", NEURAL_BASELINES, ["ted", "nmse", "one_minus_r2"]
            ),
            "table2": _by_case(own, cases, "benchmark", ["pysr"], ["ted", "mse"]),
            "controls": _by_trial(own, cases, controls),
        }
        tested = pd.concat({name: rank_tests(f) for name, f in families.items()}, names=["family"])
        tables.append(tested.reset_index(level="family").assign(arm=arm))
    return pd.concat(tables)


def _by_case(
    own: pd.DataFrame,
    cases: pd.DataFrame,
    test_set: str,
    arms: Sequence[str],
    metrics: Sequence[str],
) -> Iterator[Comparison]:
    """As in the paper, a sample is the cases. Each is the median over the trials."""
    cases = cases[cases["test_set"] == test_set]
    for (arm, protocol), other in cases[cases["arm"].isin(arms)].groupby(["arm", "protocol"]):
        for metric in metrics:
            labels = {"test_set": test_set, "versus": arm, "protocol": protocol, "metric": metric}
            ours, theirs = (
                rows.groupby("case")[metric].median().to_numpy(float)
                for rows in (_beside(own, other), other)
            )
            yield labels, ours, theirs


def _by_trial(own: pd.DataFrame, cases: pd.DataFrame, arms: Sequence[str]) -> Iterator[Comparison]:
    """A sample is the trials that both arms have. Each is a mean, so the metrics must be finite."""
    cases = cases[cases["test_set"].isin(["evolution", "held_out", "novel"])]
    trials = own.groupby("generation")["seed"].transform("nunique")
    own = own[trials == trials.max()]  # not the generation that only the longest trials reach
    for (arm, test_set), other in cases[cases["arm"].isin(arms)].groupby(["arm", "test_set"]):
        for metric in ("ce", "ted", "inexact"):
            labels = {"test_set": test_set, "versus": arm, "protocol": "greedy", "metric": metric}
            ours, theirs = (
                rows.groupby("seed")[metric].mean().to_numpy(float)
                for rows in (_beside(own[own["seed"].isin(other["seed"])], other), other)
            )
            yield labels, ours, theirs


def _beside(own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """On the other's test set, at its generation if it has one, and otherwise at the last."""
    generation = (other if other["generation"].notna().any() else own)["generation"].max()
    return own[(own["generation"] == generation) & own["test_set"].isin(other["test_set"])]


Costs = Mapping[str, tuple[float, float]]  # an arm's seconds of pretraining, and of what follows


def training_costs(curves: Mapping[str, Sequence[pd.DataFrame]]) -> Costs:
    """From each arm's loss curves, and its longest trials. `srne` is charged the whole pool."""
    seconds = {
        arm: np.array([c["seconds"].max() for c in runs if len(c) == max(map(len, runs))])
        for arm, runs in curves.items()
    }
    pool = seconds.get("pretrained", np.array([np.nan]))
    founders = {"srne": pool.sum(), "srne_pareto": pool.mean()}
    return {
        arm: (founders[arm], runs.mean()) if arm in founders else (runs.mean(), np.nan)
        for arm, runs in seconds.items()
    }


def tabulate_times(cases: pd.DataFrame, costs: Costs) -> pd.DataFrame:
    """One row for each arm and protocol. Testing is one pass over the benchmark cases.

    `break_even` is the number of equations after which an arm has taken less time than PySR,
    whether or not its answers are as good.
    """
    cases = cases[(cases["test_set"] == "benchmark") & cases["arm"].isin([*costs, "pysr"])]
    count = cases["case"].nunique()
    testing = count * cases.groupby(["arm", "protocol"])["seconds"].mean()
    table = testing.rename("testing_seconds").reset_index()
    training = np.array([costs.get(arm, (np.nan, np.nan)) for arm in table["arm"]])
    pysr = table.loc[table["arm"] == "pysr", "testing_seconds"].max()
    saved = (pysr - table["testing_seconds"]) / count
    return table.assign(
        pretraining_seconds=training[:, 0],
        evolution_seconds=training[:, 1],
        break_even=np.ceil(np.nansum(training, axis=1) / saved.where(saved > 0)),
        cases=count,
    )


def summarise_variants(
    cases: pd.DataFrame, curves: Mapping[str, Sequence[pd.DataFrame]]
) -> pd.DataFrame:
    """Each variant's scores, and what it adds to its own founders: the arm `<variant>_founder`."""
    first = cases["generation"] == 0
    cases = cases.assign(
        arm=cases["arm"].mask(first, cases["arm"] + "_founder"),
        generation=cases["generation"].mask(first),
    )
    pairs = [(arm, f"{arm}_founder") for arm in curves]
    scores = summarise(as_summary_rows(cases), METRICS, pairs, ["generation"], set(cases["arm"]))
    return pd.concat([scores, summarise_mechanism(curves)]).astype({"generation": "Int64"})


def tabulate_study(
    cases: pd.DataFrame,
    curves: Mapping[str, Sequence[pd.DataFrame]],
    pretraining_curves: Sequence[pd.DataFrame],
    populations: pd.DataFrame,
    x_limit: float,
) -> dict[str, pd.DataFrame]:
    """Return the tables by name. `curves` has the history of each trial of each evolved arm."""
    cases = name_founders(cases)
    timed = {arm: trials for arm, trials in curves.items() if not BUILT_IN[arm].control_for}
    return {
        "cases": cases,
        "summary": joined_summaries([summarise_srne(cases), summarise_mechanism(curves)]),
        "tests": tabulate_tests(cases),
        "history": summarise_history(curves),
        "fronts": tabulate_fronts(populations),
        "failures": tabulate_failures(cases[cases["arm"] == PARETO.arm], x_limit),
        "times": tabulate_times(cases, training_costs({"pretrained": pretraining_curves, **timed})),
    }


def joined_summaries(summaries: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of all these summaries, with generations as whole numbers."""
    return pd.concat(summaries).astype({"generation": "Int64"})


def rows_of_target(table: pd.DataFrame, target: str) -> pd.DataFrame:
    """Return the rows that one of the study's two targets writes. No row belongs to both.

    A row belongs to the extras if it names one of their arms. So does the whole family of tests
    against the controls, because its correction depends on how many tests it has.
    """
    is_extra = table.filter(["arm", "versus"]).isin(EXTRA_ARMS).any(axis=1)
    if "family" in table:
        is_extra |= table["family"] == "controls"
    return table[is_extra == (target == EXTRAS)]
