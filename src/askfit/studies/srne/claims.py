"""This module lists the claims in SRNE's text, each with the study's measurement of it.

They are judged on the arm `srne_pareto`, without the label leak that the paper's numbers had. Two
need the tables of `srne_extras`. A claim about several arms or metrics has a part for each, and
holds only if all its parts do. CE is cross-entropy, and TED is tree edit distance.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from askfit.studies.common.claims import (
    NEGATIVE,
    POSITIVE,
    Claim,
    Measured,
    Threshold,
    all_of,
    at_least,
    at_most,
    at_the_end,
    differs_by,
    early_minus_late,
    where,
)
from askfit.studies.srne import paper
from askfit.studies.srne.arms import LITERAL, LONG_TRIALS, NEURAL_BASELINES, PARETO, style_of
from askfit.studies.srne.settings import Srne

# If Pareto selection ran in a smaller fraction of the generations, the two losses did not really
# act together.
MIN_PARETO_FRACTION = 0.5

METRICS = {
    "ce": "CE",
    "ted": "Mean TED",
    "nmse": "Median NMSE",
    "one_minus_r2": "Median 1 - R²",
    "mse": "Median MSE",
    "r2": "Mean R²",
}
TABLE_1_METRICS = ["ted", "nmse", "one_minus_r2", "ce"]
TABLE_2_METRICS = ["ted", "mse"]
# Two arms are paired on these metrics of form and of fit. The paper's medians cannot be paired.
GAINS = {"ted": NEGATIVE, "r2": POSITIVE}

NEEDS_EXTRAS = "It needs an arm of the target srne_extras."
NO_WEIGHTS = "The weights of the paper's three baselines are not available."
TOO_SMALL = "A small network is fast for being small, which says nothing about the paper's."
OWN_BASELINES = "The baselines are small re-implementations, with one seed and no constant fitting."


def srne_claims(tables: Mapping[str, pd.DataFrame], settings: Srne, preset: str) -> list[Claim]:
    """Return the paper's claims, measured from the study's tables, which are given by name."""
    run = _Results(tables, settings, preset)
    return [
        _claim(
            "Figure 2",
            "In every trial, all networks write valid equations at once within 21 generations.",
            run.start_of_pareto_selection(),
        ),
        _claim(
            "Figure 2",
            "From generation 19 on, no network writes an invalid equation.",
            run.invalid_networks(),
        ),
        _claim(
            "Figure 3",
            "The best individual's CE ends at 2.06e-5.",
            run.last_loss("ce", paper.LAST_CE),
        ),
        _claim(
            "Figure 3",
            "Evolution lowers the best individual's CE by three quarters.",
            run.relative_fall(),
        ),
        _claim(
            "Figure 3",
            "Most of the fall in CE comes in the first 500 generations.",
            run.early_fall(),
        ),
        _claim(
            "Figure 4",
            "The lowest MSE in the population ends at 2.8e-12.",
            run.last_loss("mse", paper.LAST_MSE),
        ),
        _claim(
            "Figure 5",
            "The Pareto front of all trials reaches a CE of 8.02e-6 and an MSE of 2.79e-12.",
            run.lowest_losses(),
        ),
        _claim(
            "Figure 5",
            "On the unseen equations, the Pareto front dominates all three neural baselines.",
            run.dominance(),
        ),
        _claim(
            "Table 1",
            "SRNE recovers the unseen equations exactly.",
            run.scores("unseen", PARETO.arm, paper.TABLE_1["srne"], TABLE_1_METRICS),
        ),
        _claim(
            "Table 1",
            "SRNE beats SymbolicGPT, Symformer and NeSymReS in form and in fit, with p < 0.001.",
            run.leads("table1", "unseen", NEURAL_BASELINES),
        ),
        _claim(
            "Table 1",
            "The three neural baselines have a mean TED of 6 to 16 on the unseen equations.",
            run.baselines_scores(),
        ),
        _claim(
            "Table 2",
            "On the five test equations, SRNE has a TED of 0.122 and an MSE of 0.083.",
            run.scores("benchmark", PARETO.arm, paper.TABLE_2["srne"], TABLE_2_METRICS),
        ),
        _claim(
            "Table 2",
            "SRNE is more accurate than PySR in form and in fit, with p < 0.001.",
            run.leads("table2", "benchmark", ["pysr"]),
        ),
        _claim(
            "Table 2",
            "Training included, SRNE takes less time than PySR from 363 equations on.",
            run.break_even(),
        ),
        _claim(
            "Discussion",
            "Evolution makes a pretrained network's equations more accurate in form and in fit.",
            run.gains_over(PARETO.initial),
        ),
        _claim(
            "Conclusion",
            "Selecting on both losses beats selecting on CE alone, in form and in fit.",
            run.gains_over(PARETO.ce_control),
        ),
    ]


def _claim(source: str, text: str, parts: Iterable[Claim]) -> Claim:
    return all_of(parts)._replace(paper="SRNE", source=source, text=text)


class _Trials:
    """This holds one arm's rows of the history table, its last generation and its trial count."""

    def __init__(self, history: pd.DataFrame, arm: str) -> None:
        self.rows = where(history, arm=arm)
        self.last, self.count = int(self.rows["generation"].max()), int(self.rows["n"].max())

    def at(self, metric: str, generation: int) -> Measured:
        """Return a metric at the nearest generation in the table, or nothing beyond the last."""
        kept = min(sorted(set(self.rows["generation"])), key=lambda kept: abs(kept - generation))
        measured = Measured.of(self.rows, metric=metric, generation=kept)
        return measured if generation <= self.last else Measured()


class _Results:
    """This holds the tables of one run. Each public method yields the parts of one claim.

    Attributes:
        all_trials: The main arm's trials, as far as the shortest of them goes.
        long_trials: Those of them that reach the last generation.
        literal: The literal arm's trials, if the tables of the extras were given.
    """

    def __init__(self, tables: Mapping[str, pd.DataFrame], settings: Srne, preset: str) -> None:
        self.tables, self.settings = tables, settings
        self.summary, self.size = (
            tables["srne_summary"],
            paper.describe_scale(settings.model, preset),
        )
        history = tables["srne_history"]
        trials = {arm: _Trials(history, arm) for arm in history["arm"].unique()}
        self.all_trials, self.literal = trials[PARETO.arm], trials.get(LITERAL.arm)
        self.long_trials = trials.get(LONG_TRIALS, self.all_trials)
        self.fronts = where(tables["srne_fronts"], arm=PARETO.arm, generation=self.long_trials.last)

    def _part(
        self, trials: _Trials, measure: str, bar: Threshold, measured: Measured, note: str = ""
    ) -> Claim:
        """Return a part of a claim, which is inconclusive if Pareto selection seldom ran."""
        ran = trials.at("pareto", trials.last).value
        scale = (
            f"{self.size} It rests on {trials.count} of {paper.TRIALS} trials and {trials.last:,} "
            f"of {paper.GENERATIONS:,} generations, {ran:.0%} of them with Pareto selection. {note}"
        )
        idle = f"Pareto selection ran in only {ran:.0%} of the generations."
        idle_mechanism = idle if ran < MIN_PARETO_FRACTION else ""
        return Claim("", "", measure, bar, measured, scale.strip(), idle_mechanism=idle_mechanism)

    def start_of_pareto_selection(self) -> Iterator[Claim]:
        """Only the literal arm waits for valid equations before it selects on both losses."""
        measure = f"Fraction of the literal arm's trials, by generation {paper.LONGEST_WAIT}"
        if self.literal is None:
            yield Claim("", "", measure, at_least(1), Measured(), untested=NEEDS_EXTRAS)
            return
        started = self.literal.at("pareto_ever", paper.LONGEST_WAIT)
        # Whether Pareto selection runs is the claim itself here, and so is no condition for it.
        yield self._part(self.literal, measure, at_least(1), started)._replace(idle_mechanism="")

    def invalid_networks(self) -> Iterator[Claim]:
        generation = paper.ALL_VALID_FROM
        measure = f"Fraction of networks with an invalid equation at generation {generation}"
        invalid = self.all_trials.at("invalid", generation)
        yield self._part(self.all_trials, measure, at_most(0), invalid)

    def last_loss(self, metric: str, claimed: float) -> Iterator[Claim]:
        trials, measure = self.long_trials, f"{METRICS[metric]} on the equations that select"
        yield self._part(trials, measure, at_most(claimed), trials.at(metric, trials.last))

    def relative_fall(self) -> Iterator[Claim]:
        trials, pair = self.long_trials, {"arm": PARETO.arm, "versus": PARETO.initial}
        change = Measured.of(
            self.summary, test_set="evolution", metric="ce", generation=trials.last, **pair
        )
        bar = differs_by(paper.LAST_CE / paper.FIRST_CE - 1)
        measure = "Relative change in CE on the equations that select"
        yield self._part(trials, measure, bar, change.over(trials.at("ce", 0)))

    def early_fall(self) -> Iterator[Claim]:
        trials, middle = self.long_trials, paper.MOSTLY_DONE_BY
        losses = (trials.at("ce", generation) for generation in (0, middle, trials.last))
        split = early_minus_late(*losses) if trials.last > middle else Measured()
        measure = f"Change in CE up to generation {middle}, minus the change after it"
        yield self._part(trials, measure, NEGATIVE, split)

    def lowest_losses(self) -> Iterator[Claim]:
        for metric, claimed in paper.FRONT.items():
            lowest = Measured(self.fronts[metric].min())
            yield self._part(self.long_trials, f"Lowest {metric.upper()}", at_most(claimed), lowest)

    def dominance(self) -> Iterator[Claim]:
        """The paper compares CE, which depends on the tokens, so TED stands in for it."""
        losses = ["ted", "nmse"]
        front = self.fronts.loc[self.fronts["test_front"], losses]
        rows = where(self.summary, test_set="unseen", protocol="greedy", versus=None)
        dominated = []
        for arm in NEURAL_BASELINES:
            baseline = [Measured.of(rows, arm=arm, metric=metric).value for metric in losses]
            dominated.append(front.le(baseline).all(axis="columns").any())
        measure = "Fraction of the baselines that a network of the front dominates in TED and NMSE"
        fraction = Measured(float(np.mean(dominated)))
        yield self._part(self.long_trials, measure, at_least(1), fraction, OWN_BASELINES)

    def scores(
        self, test_set: str, arm: str, claimed: Mapping[str, float], metrics: Iterable[str]
    ) -> Iterator[Claim]:
        rows = where(at_the_end(self.summary), test_set=test_set, arm=arm, protocol="greedy")
        for metric in metrics:
            score = Measured.of(rows, metric=metric)
            yield self._part(self.long_trials, METRICS[metric], at_most(claimed[metric]), score)

    def baselines_scores(self) -> Iterator[Claim]:
        bar = at_least(paper.TABLE_1["nesymres"]["ted"])
        yield Claim("", "", "Mean TED of the best baseline", bar, Measured(), untested=NO_WEIGHTS)

    def leads(self, family: str, test_set: str, baselines: Sequence[str]) -> Iterator[Claim]:
        """The neural baselines are taken without constant fitting, since SRNE has none."""
        trials, note = self.long_trials, OWN_BASELINES if family == "table1" else ""
        rows = where(self.summary, test_set=test_set, generation=trials.last)
        difference = partial(Measured.of, rows[rows["protocol"] != "fitted"])
        for metric, bar in GAINS.items():
            for arm in baselines:
                if arm in NEURAL_BASELINES:  # The summary has these pairs the other way round.
                    gap = difference(arm=arm, versus=PARETO.arm, metric=metric).times(-1)
                else:
                    gap = difference(arm=PARETO.arm, versus=arm, metric=metric)
                measure = f"{METRICS[metric]}, SRNE minus {style_of(arm).label}"
                yield self._part(trials, measure, bar, gap, note)
        tests = where(self.tables["srne_tests"], arm=PARETO.arm, family=family)
        tests = tests[tests["protocol"] != "fitted"]
        wins = (tests["effect"] < 0) & (tests["p_bonferroni"] < paper.SIGNIFICANCE_LEVEL)
        measure = "Fraction of the Mann-Whitney tests that SRNE wins"
        yield self._part(trials, measure, at_least(1), Measured(wins.mean()), note)

    def break_even(self) -> Iterator[Claim]:
        model = self.settings.model
        size = (model.width, model.blocks, self.long_trials.last)
        equations = where(self.tables["srne_times"], arm=PARETO.arm)["break_even"].max()
        bar = at_most(paper.TABLE_2["srne"]["break_even"])
        part = self._part(self.long_trials, "Equations to break even", bar, Measured(equations))
        is_full_size = size == (paper.WIDTH, paper.BLOCKS, paper.GENERATIONS)
        yield part if is_full_size else part._replace(untested=TOO_SMALL)

    def gains_over(self, other: str) -> Iterator[Claim]:
        """All the trials are compared, on new equations from the generator of the training set."""
        trials = self.all_trials
        rows = where(self.summary, arm=PARETO.arm, versus=other, generation=trials.last)
        is_missing = other == PARETO.ce_control and rows.empty
        for metric, bar in GAINS.items():
            measure = f"{METRICS[metric]} on held_out, SRNE minus {style_of(other).label}"
            gain = Measured.of(rows, test_set="held_out", metric=metric)
            part = self._part(trials, measure, bar, gain)
            yield part._replace(untested=NEEDS_EXTRAS) if is_missing else part
