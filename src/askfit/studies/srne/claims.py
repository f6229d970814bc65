"""This module lists the SRNE paper's claims, and measures each one in the study's tables.

A `Claim` holds what the paper says, the threshold that a measurement must pass, and the
measurement. `askfit.studies.common.claims` turns it into a verdict, and into a row of `claims.csv`.

The paper's numbers were made with the label leak that it was retracted for. The measurements here
are made without it. CE is cross-entropy, and a "training" loss is one on the equations that
evolution selects on.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from askfit.studies.common.claims import (
    NEGATIVE,
    POSITIVE,
    Claim,
    Measured,
    at_least,
    at_most,
    at_the_end,
    differs_by,
    early_minus_late,
    where,
)
from askfit.studies.srne.arms import LITERAL, Variant, main_variant, style_of, tests_of, variants_in
from askfit.studies.srne.settings import Srne

# If Pareto selection ran in a smaller fraction of the generations, the two objectives did not
# really act together.
MIN_PARETO_FRACTION = 0.5
POSITIVE_CONTROL = "srne_pareto_undertrained"
METRICS = {
    "ce": "CE",
    "ted": "mean tree edit distance",
    "nmse": "median NMSE",
    "one_minus_r2": "median 1 - R²",
    "mse": "median MSE",
    "r2": "mean R²",
}

# These are the numbers that the paper reports.
WIDTH, BLOCKS, GENERATIONS, TRIALS = 512, 8, 10_000, 20
FIRST_CE, LAST_CE, FRONT_CE, FRONT_TEST_CE = 8.44e-5, 2.06e-5, 8.02e-6, (1.13e-5, 0.008)
FIRST_MSE, LAST_MSE, FRONT_MSE = 2.829e-12, 2.819e-12, 2.79e-12
INVALID_FRACTIONS = {0: 0.47, 19: 0}  # by generation, in the paper's one example trial
MEAN_WAIT, LONGEST_WAIT, MOSTLY_DONE_BY = 8.5, 21, 500  # in generations
TABLE_1 = {
    "srne": {"ce": 3.17e-5, "ted": 0, "nmse": 0, "one_minus_r2": 0},
    "symbolicgpt": {"ce": 5.496, "ted": 16.039, "nmse": 1.217, "one_minus_r2": 0.955},
    "symformer": {"ce": 4.121, "ted": 12.460, "nmse": 0.444, "one_minus_r2": 0.049},
    "nesymres": {"ce": 3.508, "ted": 6.430, "nmse": 0.963, "one_minus_r2": 0.105},
}
TABLE_2 = {"srne": {"ted": 0.122, "mse": 0.083}, "pysr": {"ted": 10.435, "mse": 2.920}}
TRAINING_SECONDS = {"pretraining": 10412.50, "evolution": 64644.87}
TESTING_SECONDS, PYSR_SECONDS, CASES, BREAK_EVEN, SIGNIFICANT = 3.76, 25892.41, 125, 363, 0.001


def srne_claims(tables: Mapping[str, pd.DataFrame], settings: Srne, preset: str) -> list[Claim]:
    """Return every claim of the paper, measured in the study's tables, which are given by name."""
    model, last, summary = settings.model, settings.evolve.generations, tables["srne_summary"]
    variant, history = main_variant(summary), tables["srne_history"]
    arm, controls = variant.arm, min(settings.evolve.control_generations, last)
    tests, fronts = tests_of(tables["srne_tests"], arm), where(tables["srne_fronts"], arm=arm)
    # `pooled` follows all the trials, and `longest` only those that reach the last generation.
    pooled, families = _Curves(history, arm), set(tests["family"])
    longest = pooled if pooled.last == last else _Curves(history, f"{arm}_long")

    def scaled(claims: Iterable[Claim], curves: _Curves, end: int, note: str = "") -> list[Claim]:
        """Add the text that says how the size of this run compares with the paper's."""
        scale = (
            f"{preset}: {curves.arm.removesuffix('_long')}, width {model.width} and "
            f"{model.blocks} blocks (paper {WIDTH} and {BLOCKS}); {curves.trials} of {TRIALS} "
            f"trials, {end} of {GENERATIONS} generations, "
            f"{curves.at('pareto', end).value:.1%} of them with Pareto selection{note}"
        )
        return [claim._replace(paper="SRNE", scale=scale) for claim in claims]

    def if_pareto(
        claims: Iterable[Claim], curves: _Curves, end: int, note: str = ""
    ) -> list[Claim]:
        """Add the scale, and mark the claims as untestable if Pareto selection seldom ran."""
        ran = curves.at("pareto", end).value >= MIN_PARETO_FRACTION
        return scaled(given_mechanism(claims, ran), curves, end, note)

    caveat = "; rivals re-implemented, on a corpus of their own, with one seed and no fitting"
    unpaired = "; the others are from another run, and not paired" * ("table1" not in families)
    long_note = f"; {longest.trials} of them go on to {last}" * (longest is not pooled)
    control_note = _positive_control_note(summary)
    ce_note = "; a gain over CE alone can be a smaller loss from the founder"
    gain = partial(_gain, summary, arm, testable=not control_note)
    beside = partial(_table_claims, summary, tests, arm)
    # A small network is fast for being small, which says nothing for a large one.
    full_size = (model.width, model.blocks, last) == (WIDTH, BLOCKS, GENERATIONS)
    times = (claim._replace(testable=full_size) for claim in _times(tables["srne_times"], arm))
    # Figure 2 is about the switch to Pareto selection, which only the literal arm has.
    if LITERAL in variants_in(history):
        literal = _Curves(history, LITERAL.arm)
        validity = if_pareto(_validity(literal), literal, last)
    else:
        scale = f"{preset}: not measured, since the literal arm belongs to the target srne_extras"
        validity = [
            claim._replace(paper="SRNE", measured=Measured(), scale=scale)
            for claim in _validity(pooled)
        ]
    return [
        *validity,
        *scaled(_initial_loss(summary, variant), pooled, pooled.last),
        *if_pareto(_losses(summary, longest, variant), longest, last),
        *if_pareto(_fronts(fronts), pooled, pooled.last, long_note),
        *if_pareto(_dominance(fronts, summary), pooled, pooled.last, long_note + caveat),
        *if_pareto(beside("Table 1", "unseen", TABLE_1), longest, last, caveat + unpaired),
        *if_pareto(beside("Table 2", "benchmark", TABLE_2), longest, last, unpaired),
        *if_pareto(times, longest, last, unpaired),
        *if_pareto(
            gain(variant.initial, "Best founder", pooled.last), pooled, pooled.last, control_note
        ),
        *if_pareto(
            gain(variant.ce_control, "CE only", controls), pooled, controls, ce_note + control_note
        ),
    ]


class _Curves:
    """This holds one arm's rows of the history table, its last generation and its trial count."""

    def __init__(self, history: pd.DataFrame, arm: str) -> None:
        self.arm, self.rows = arm, where(history, arm=arm)
        self.last, self.trials = int(self.rows["generation"].max()), self.rows["n"].max()

    def at(self, metric: str, generation: int) -> Measured:
        """Return a metric at the nearest generation in the table, or nothing beyond the last."""
        kept = min(sorted(set(self.rows["generation"])), key=lambda kept: abs(kept - generation))
        measured = Measured.of(self.rows, metric=metric, generation=kept)
        return measured if generation <= self.last else Measured()


def _validity(curves: _Curves) -> Iterator[Claim]:
    """Yield Figure 2's claims, on how soon all networks write valid equations."""
    started = where(curves.rows, metric="pareto_ever")
    # A trial that never gets there counts its whole length.
    wait = Measured(np.diff(started["generation"]) @ (1 - started["value"].to_numpy()[:-1]))
    text = "Figure 2: mean generations before Pareto selection"
    yield Claim(text, at_most(MEAN_WAIT), wait, curves.last >= LONGEST_WAIT)
    text = f"Figure 2: share of trials with Pareto selection by generation {LONGEST_WAIT}"
    yield Claim(text, at_least(1), curves.at("pareto_ever", LONGEST_WAIT))
    for generation, fraction in INVALID_FRACTIONS.items():
        text = f"Figure 2: share of networks with an invalid equation at generation {generation}"
        # Generation 0 has only the initial networks here. The paper may have counted children too.
        yield Claim(text, at_most(fraction), curves.at("invalid", generation), generation > 0)


def _initial_loss(summary: pd.DataFrame, variant: Variant) -> Iterator[Claim]:
    """Yield Figure 3's claim on the CE of the initial networks."""
    first = Measured.of(
        summary, test_set="evolution", metric="ce", arm=variant.initial, versus=None
    )
    yield Claim("Figure 3: training CE at generation 0", at_most(FIRST_CE), first)


def _losses(summary: pd.DataFrame, curves: _Curves, variant: Variant) -> Iterator[Claim]:
    """Yield the claims of Figures 3 and 4, on how the two training losses fall."""
    ce = partial(Measured.of, summary, test_set="evolution", metric="ce")
    last = curves.last
    end = ce(arm=variant.arm, generation=last, versus=None)
    yield Claim("Figure 3: training CE at the last generation", at_most(LAST_CE), end)
    change = ce(arm=variant.arm, generation=last, versus=variant.initial)
    # The best individual always survives, so this cannot rise. Only the size of a fall is a test.
    yield Claim("Figure 3: change in training CE", NEGATIVE, change, testable=False)
    bar = differs_by(LAST_CE / FIRST_CE - 1)
    yield Claim("Figure 3: relative change in training CE", bar, change.over(curves.at("ce", 0)))
    text = f"Figure 3: change in training CE up to generation {MOSTLY_DONE_BY}, minus that after it"
    split = early_minus_late(*(curves.at("ce", at) for at in (0, MOSTLY_DONE_BY, last)))
    yield Claim(text, NEGATIVE, split)

    early, late = curves.at("mse", LONGEST_WAIT), curves.at("mse", last)
    yield Claim(f"Figure 4: training MSE at generation {LONGEST_WAIT}", at_most(FIRST_MSE), early)
    yield Claim("Figure 4: training MSE at the last generation", at_most(LAST_MSE), late)
    # Selection all but ensures this: the lowest MSE is lost only from a front that is too full.
    yield Claim("Figure 4: change in training MSE", NEGATIVE, late.minus(early), testable=False)


def _fronts(fronts: pd.DataFrame) -> Iterator[Claim]:
    """Yield Figure 5's claims on the losses of the last Pareto fronts."""
    best = fronts.loc[fronts["test_front"], "test_ce"]
    for name, claimed, value in [
        ("lowest training CE of any trial", FRONT_CE, fronts["ce"].min()),
        ("lowest training MSE of any trial", FRONT_MSE, fronts["mse"].min()),
        ("lowest median NMSE of the front on the unseen equations", 0, fronts["nmse"].min()),
        ("lowest CE of that front", FRONT_TEST_CE[0], best.min()),
        ("highest CE of that front", FRONT_TEST_CE[1], best.max()),
    ]:
        yield Claim(f"Figure 5: {name}", at_most(claimed), Measured(value))


def _dominance(fronts: pd.DataFrame, summary: pd.DataFrame) -> Iterator[Claim]:
    """Yield Figure 5's claim that the front dominates every baseline.

    The paper compares CE, which depends on the tokens, so tree edit distance stands in for it.
    """
    front, both = fronts[fronts["test_front"]], ["ted", "nmse"]
    rows = where(summary, test_set="unseen", protocol="greedy", versus=None)
    dominated = [
        front[both].le([Measured.of(rows, arm=arm, metric=m).value for m in both]).all(axis=1).any()
        for arm in TABLE_1
        if arm != "srne"
    ]
    text = "Figure 5: share of the rivals that some network of that front dominates"
    yield Claim(text, at_least(1), Measured(float(np.mean(dominated))))


def _table_claims(
    summary: pd.DataFrame,
    tests: pd.DataFrame,
    arm: str,
    place: str,
    test_set: str,
    table: Mapping[str, Mapping[str, float]],
) -> Iterator[Claim]:
    """Yield the claims of the paper's table named `place`, whose numbers are `table`.

    The neural baselines are taken without constant fitting, since SRNE has none.
    """
    rows, tests = (where(t[t["protocol"] != "fitted"], test_set=test_set) for t in (summary, tests))
    score = partial(Measured.of, at_the_end(rows))
    last = where(rows, generation=where(rows, arm=arm)["generation"].max())
    for metric, claimed in table["srne"].items():
        evolved, name = score(arm=arm, metric=metric), f"{place}: {METRICS[metric]}"
        yield Claim(f"{name} of SRNE", at_most(claimed), evolved)
        for other in [name for name in table if name != "srne"]:
            baseline, label = score(arm=other, metric=metric), style_of(other).label
            # The claim is that it does this badly. Only PySR is the program that the paper ran.
            bar, testable = at_least(table[other][metric]), other == "pysr"
            yield Claim(f"{name} of {label}", bar, baseline, testable, of_mechanism=False)
            options = [  # A paired difference is preferred, whichever way round the summary has it.
                Measured.of(last, arm=arm, versus=other, metric=metric),
                Measured.of(last, arm=other, versus=arm, metric=metric).times(-1),
                evolved.minus(baseline),
            ]
            gap = next((gap for gap in options if not math.isnan(gap.value)), Measured())
            bar = differs_by(claimed - table[other][metric])
            if baseline.value <= -bar.value:  # Not even a loss of 0 would lead by that much.
                bar = NEGATIVE
            yield Claim(f"{name}, SRNE minus {label}", bar, gap)
    wins = (tests["effect"] < 0) & (tests["p_bonferroni"] < SIGNIFICANT)
    text = f"{place}: share of comparisons that SRNE wins with p < {SIGNIFICANT}"
    yield Claim(text, at_least(1), Measured(wins.mean()))


def _times(times: pd.DataFrame, arm: str) -> Iterator[Claim]:
    """Yield Table 2's claims on wall times."""
    row, pysr = where(times, arm=arm).iloc[0], where(times, arm="pysr")["testing_seconds"].max()
    testing, cases = row["testing_seconds"], row["cases"]
    for name, bar, value in [
        *(
            (f"seconds of {s}", at_most(t), row[f"{s}_seconds"])
            for s, t in TRAINING_SECONDS.items()
        ),
        ("SRNE's seconds an equation", at_most(TESTING_SECONDS / CASES), testing / cases),
        ("PySR's seconds an equation", at_least(PYSR_SECONDS / CASES), pysr / cases),
        ("times faster than PySR", at_least(PYSR_SECONDS / TESTING_SECONDS), pysr / testing),
        ("equations to break even with PySR", at_most(BREAK_EVEN), row["break_even"]),
    ]:
        yield Claim(f"Table 2: {name}", bar, Measured(value))


def _positive_control_note(summary: pd.DataFrame) -> str:
    """Return why the study could not have detected a gain, or "" if it could have.

    It could have if evolution improved the positive control's undertrained initial networks.
    """
    pair = {"arm": POSITIVE_CONTROL, "versus": f"{POSITIVE_CONTROL}_founder"}
    change = Measured.of(summary, test_set="held_out", metric="ted", **pair)
    if math.isnan(change.value):
        return "; the positive control was not run"
    return "" if change.high < 0 else "; the positive control shows no gain, so the test is blind"


def _gain(
    summary: pd.DataFrame, arm: str, other: str, label: str, at: int, testable: bool
) -> Iterator[Claim]:
    """Yield the claims that `arm` beats `other` at generation `at`, in form and in function."""
    rows = where(summary, arm=arm, versus=other, generation=at)
    for metric, bar in {"ted": NEGATIVE, "r2": POSITIVE}.items():
        for test_set in ("benchmark", "held_out", "novel"):
            text = f"Conclusion: {METRICS[metric]} on {test_set}, SRNE minus {label}"
            yield Claim(text, bar, Measured.of(rows, test_set=test_set, metric=metric), testable)
