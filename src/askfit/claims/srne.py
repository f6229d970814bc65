"""SRNE's claims. The paper is retracted, and these are judged without its leak."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from askfit.claims.measured import Measured, early_minus_late
from askfit.claims.rule import NEGATIVE, Bar, Claim, at_least, at_most, differs_by
from askfit.figures.rows import at_the_end, where
from askfit.figures.style import look
from askfit.settings.srne import Srne

METRICS = {
    "ce": "CE",
    "ted": "mean tree edit distance",
    "nmse": "median NMSE",
    "one_minus_r2": "median 1 - R²",
    "mse": "median MSE",
}

# The paper's numbers.
WIDTH, BLOCKS, GENERATIONS, TRIALS = 512, 8, 10_000, 20
FIRST_CE, LAST_CE, FRONT_CE = 8.44e-5, 2.06e-5, 8.02e-6
FIRST_MSE, LAST_MSE, FRONT_MSE = 2.829e-12, 2.819e-12, 2.79e-12
ALL_VALID_BY, MOSTLY_DONE_BY = 21, 500  # generations
TABLE_1 = {
    "srne": {"ce": 3.17e-5, "ted": 0, "nmse": 0, "one_minus_r2": 0},
    "symbolicgpt": {"ce": 5.496, "ted": 16.039, "nmse": 1.217, "one_minus_r2": 0.955},
    "symformer": {"ce": 4.121, "ted": 12.460, "nmse": 0.444, "one_minus_r2": 0.049},
    "nesymres": {"ce": 3.508, "ted": 6.430, "nmse": 0.963, "one_minus_r2": 0.105},
}
TABLE_2 = {"srne": {"ted": 0.122, "mse": 0.083}, "pysr": {"ted": 10.435, "mse": 2.920}}
TRAINING_SECONDS, TESTING_SECONDS, PYSR_SECONDS, CASES = 75057.37, 3.76, 25892.41, 125
BREAK_EVEN = 363

Finding = tuple[str, Bar, Measured]


def srne_claims(tables: Mapping[str, pd.DataFrame], settings: Srne, preset: str) -> list[Claim]:
    model, evolve, summary = settings.model, settings.evolve, tables["srne_summary"]

    def claims(findings: Iterator[Finding], generations: int, testable: bool = True) -> list[Claim]:
        scale = (
            f"{preset}: width {model.width} and {model.blocks} blocks "
            f"(paper {WIDTH} and {BLOCKS}), "
            f"{settings.trials} of {TRIALS} trials, {generations} of {GENERATIONS} generations"
        )
        return [Claim("SRNE", *finding, scale, testable) for finding in findings]

    last, controls = evolve.generations, min(evolve.control_generations, evolve.generations)
    # A small network is fast for being small, which says nothing for a large one.
    full_size = (model.width, model.blocks, last) == (WIDTH, BLOCKS, GENERATIONS)
    return [
        *claims(_course(summary, where(tables["srne_history"], arm="srne"), last), last),
        *claims(_fronts(tables["srne_fronts"]), last),
        *claims(_beside_others(summary, "Table 1", "unseen", TABLE_1), last),
        *claims(_beside_others(summary, "Table 2", "benchmark", TABLE_2), last),
        *claims(_times(tables["srne_times"]), last, full_size),
        *claims(_control(summary, "best_founder", last), last),
        *claims(_control(summary, "ce_only", controls), controls),
    ]


def _course(summary: pd.DataFrame, history: pd.DataFrame, last: int) -> Iterator[Finding]:
    def curve(metric: str, generation: int) -> Measured:
        """At the nearest generation that the table keeps."""
        if generation > last:
            return Measured()
        kept = min(set(history["generation"]), key=lambda kept: abs(kept - generation))
        return Measured.of(history, metric=metric, generation=kept)

    ce = partial(Measured.of, summary, test_set="evolution", metric="ce")
    first = ce(arm="best_founder", versus=None)
    yield "Figure 3: CE at generation 0", at_most(FIRST_CE), first
    end = ce(arm="srne", generation=last, versus=None)
    yield "Figure 3: CE at the last generation", at_most(LAST_CE), end
    change = ce(arm="srne", generation=last, versus="best_founder").over(first)
    yield "Figure 3: relative change in CE", differs_by(LAST_CE / FIRST_CE - 1), change
    text = f"Figure 3: change in CE up to generation {MOSTLY_DONE_BY}, minus that after it"
    yield text, NEGATIVE, early_minus_late(*(curve("ce", at) for at in (0, MOSTLY_DONE_BY, last)))

    text = f"Figure 2: share of trials with Pareto selection by generation {ALL_VALID_BY}"
    yield text, at_least(1), curve("pareto_ever", ALL_VALID_BY)
    text = "Figure 2: share of networks with an invalid equation at the last generation"
    yield text, at_most(0), curve("invalid", last)

    early, late = curve("mse", ALL_VALID_BY), curve("mse", last)
    yield f"Figure 4: MSE at generation {ALL_VALID_BY}", at_most(FIRST_MSE), early
    yield "Figure 4: MSE at the last generation", at_most(LAST_MSE), late
    yield (
        "Figure 4: change in MSE",
        differs_by(LAST_MSE - FIRST_MSE),
        late.minus(early),
    )


def _fronts(fronts: pd.DataFrame) -> Iterator[Finding]:
    yield "Figure 5: lowest CE of any trial", at_most(FRONT_CE), Measured(fronts["ce"].min())
    yield "Figure 5: lowest MSE of any trial", at_most(FRONT_MSE), Measured(fronts["mse"].min())
    text = "Figure 5: lowest median NMSE of any front on the unseen equations"
    yield text, at_most(0), Measured(fronts["nmse"].min())


def _beside_others(
    summary: pd.DataFrame, place: str, test_set: str, table: Mapping[str, Mapping[str, float]]
) -> Iterator[Finding]:
    """The rivals go without constant fitting, which favours SRNE."""
    rows = where(summary[summary["protocol"] != "fitted"], test_set=test_set)
    plain = partial(Measured.of, at_the_end(rows))
    last = where(rows, generation=where(rows, arm="srne")["generation"].max())
    for metric, claimed in table["srne"].items():
        own, name = plain(arm="srne", metric=metric), f"{place}: {METRICS[metric]}"
        yield f"{name} on the {test_set} equations", at_most(claimed), own
        for other in [arm for arm in table if arm != "srne"]:
            options = [  # paired where the summary has that, either way round
                Measured.of(last, arm="srne", versus=other, metric=metric),
                Measured.of(last, arm=other, versus="srne", metric=metric).times(-1),
                own.minus(plain(arm=other, metric=metric)),
            ]
            gap = next((gap for gap in options if not math.isnan(gap.value)), Measured())
            bar = differs_by(claimed - table[other][metric])
            yield f"{name}, SRNE minus {look(other).label}", bar, gap


def _times(times: pd.DataFrame) -> Iterator[Finding]:
    own, pysr = where(times, arm="srne").iloc[0], where(times, arm="pysr")["testing_seconds"].max()
    training = Measured(own["pretraining_seconds"] + own["evolution_seconds"])
    yield "Table 2: seconds of training", at_most(TRAINING_SECONDS), training
    each = Measured(own["testing_seconds"] / own["cases"])
    yield "Table 2: seconds an equation", at_most(TESTING_SECONDS / CASES), each
    ratio = Measured(pysr / own["testing_seconds"])
    yield "Table 2: times faster than PySR", at_least(PYSR_SECONDS / TESTING_SECONDS), ratio
    even = Measured(own["break_even"])
    yield "Table 2: equations to break even with PySR", at_most(BREAK_EVEN), even


def _control(summary: pd.DataFrame, other: str, generation: int) -> Iterator[Finding]:
    rows = where(summary, arm="srne", versus=other, generation=generation, metric="ted")
    for test_set in ("benchmark", "held_out"):
        text = f"Conclusion: {METRICS['ted']} on {test_set}, SRNE minus {look(other).label}"
        yield text, NEGATIVE, Measured.of(rows, test_set=test_set)
