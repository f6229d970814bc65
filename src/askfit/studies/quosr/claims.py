"""This module lists the claims in QUOSR's text, each with the study's measurement of it.

They are judged on the arm `query`, and need only the tables of the target `quosr`. A claim about
several arms or metrics has a part for each, and holds only if all its parts do.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import product

import pandas as pd

from askfit.studies.common.claims import (
    NEGATIVE,
    POSITIVE,
    Claim,
    Measured,
    Threshold,
    all_of,
    at_least,
    differs_by,
    early_minus_late,
    full_budget,
    sets_in,
    where,
)
from askfit.studies.quosr import paper
from askfit.studies.quosr.arms import style_of
from askfit.studies.quosr.settings import Quosr

METRICS = {"solved": "Fraction solved", "r2": "Mean R²", "skeleton_match": "Skeleton match"}
BASELINES = ("uniform", "origin", "normal")  # A claim reports the first comparison that decides it.

# If a smaller fraction of its queries depend on the responses, a network acts as a fixed design.
MIN_MOVED_FRACTION = 0.1

FIXED_QUERIES = "The queries were not shown to depend on the responses."
ONE_SEED = "The ablation has only one seed, and two seeds of one arm can differ by as much."
OTHER_TEST_SET = f"This run did not score the paper's {paper.TEST_CASES} test functions."
NO_MEASURE = "The paper shows one example and defines no measure, and this run includes none."
NOT_AVAILABLE = "The test set of Table 2 and the weights of its NeSymReS are not available."


def quosr_claims(tables: Mapping[str, pd.DataFrame], settings: Quosr, preset: str) -> list[Claim]:
    """Return the paper's claims, measured from the study's tables, which are given by name."""
    run = _Results(tables, settings, preset)
    return [
        _claim(
            "Introduction",
            "QUOSR's points raise SymbolicGPT's mean R² by over 11%, relative to uniform points.",
            run.relative_gains(),
        ),
        _claim(
            "Figure 2",
            "Query beats Origin, Uniform and Normal in both the fraction solved and mean R².",
            run.gains(paper.SCORES),
        ),
        _claim(
            "Figure 2",
            "Fine-tuning on uniform points improves on the pretrained SymbolicGPT.",
            run.gains_from_fine_tuning(),
        ),
        _claim(
            "Figure 3",
            "Query's scores rise most in the first four steps, and keep rising in the next five.",
            run.gains_by_step(),
        ),
        _claim(
            "Figure 4",
            "Embeddings of data points group similar functions better than those of formulas do.",
            run.embeddings(),
        ),
        _claim(
            "Figure 5",
            "QUOSR measures near extrema and discontinuities more often than uniform sampling.",
            run.queries_near_extrema(),
        ),
        _claim(
            "Figure 5",
            "On a periodic function, QUOSR measures many points in one cycle and few in the rest.",
            run.queries_by_cycle(),
        ),
        _claim(
            "Table 1",
            "With QUOSR's points, SymbolicGPT solves 50.41% of the cases at a mean R² of 0.6177.",
            run.main_scores(),
        ),
        _claim(
            "Table 1",
            "Combining the points by attention beats taking their mean or their maximum.",
            run.ablations("query_mean", "query_max"),
        ),
        _claim(
            "Table 1",
            "The KL divergence is a better similarity than the cosine.",
            run.ablations("query_cosine"),
        ),
        _claim(
            "Table 1",
            "Representing a function by data points beats representing it by its formula.",
            run.ablations("query_expr"),
        ),
        _claim(
            "Table 1",
            "Querying by distribution beats querying by set and by point.",
            run.ablations("query_qbs", "query_qbp"),
        ),
        _claim(
            "Figure 6",
            "Query finds the true skeleton more often than Origin, Uniform and Normal.",
            run.gains(["skeleton_match"]),
        ),
        _claim(
            "Figure 7",
            "The latent variance falls gradually as points are added.",
            run.variance_falls(),
        ),
        _claim(
            "Figure 7",
            "The latent variance levels off from the fourth step.",
            run.variance_levels_off(),
        ),
        _claim(
            "Table 2", "QUOSR's points also improve another regressor, NeSymReS.", run.nesymres()
        ),
    ]


def _claim(source: str, text: str, parts: Iterable[Claim]) -> Claim:
    """Return the part that decides a claim, with the claim's source and text."""
    return all_of(parts)._replace(paper="QUOSR", source=source, text=text)


class _Results:
    """This class looks up the results of one run. Each public method yields a claim's parts."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], settings: Quosr, preset: str) -> None:
        self.settings, self.preset = settings, preset
        self.summary = tables["quosr_summary"]
        self.latent = where(tables["quosr_variance"], arm="query")
        self.scores = where(full_budget(self.summary), protocol="paper")
        uniform = where(self.scores, arm="uniform", versus=None)
        self.cases = (uniform.groupby("test_set")["n"].max() // settings.seeds).to_dict()
        self.test_set = sets_in(uniform)[-1]
        self.score = partial(Measured.of, self.scores, test_set=self.test_set, versus=None)

    def relative_gains(self) -> Iterator[Claim]:
        """Yield the relative gain in R^2 over each of the two models that read uniform points."""
        for other in ("uniform", "origin"):
            gain = self.score(arm="query", versus=other, metric="r2")
            measure = f"Query's relative gain in mean R² over {style_of(other).label}"
            base = self.score(arm=other, metric="r2")
            yield self._part(measure, differs_by(paper.R2_GAIN), gain.over(base))

    def gains(self, metrics: Iterable[str]) -> Iterator[Claim]:
        """Yield Query's gain over each baseline in each of these metrics."""
        for other, metric in product(BASELINES, metrics):
            gain = self.score(arm="query", versus=other, metric=metric)
            measure = f"{METRICS[metric]}, Query minus {style_of(other).label}"
            yield self._part(measure, POSITIVE, gain)

    def gains_from_fine_tuning(self) -> Iterator[Claim]:
        """Yield Uniform's gains over Origin, which involve no query network."""
        for metric in paper.SCORES:
            gain = self.score(arm="origin", versus="uniform", metric=metric).times(-1)
            measure = f"{METRICS[metric]}, Uniform minus Origin"
            yield self._part(measure, POSITIVE, gain, uses_queries=False)

    def main_scores(self) -> Iterator[Claim]:
        """Yield Query's scores, which can be compared with the paper's only on its test set."""
        is_same = paper.is_papers_test_set(self.test_set, self.cases[self.test_set])
        for metric, claimed in paper.SCORES.items():
            score = self.score(arm="query", metric=metric)
            part = self._part(f"{METRICS[metric]} of Query", at_least(claimed), score)
            yield part._replace(untested="" if is_same else OTHER_TEST_SET)

    def gains_by_step(self) -> Iterator[Claim]:
        """Yield Query's gain after the early steps, and how far its gain in them exceeds that."""
        rows = where(self.summary, arm="query", protocol="paper", test_set="generated")
        score = partial(Measured.of, rows, subset="all", versus=None)
        start, step = self.settings.query.points_per_step, paper.EARLY_STEPS
        budgets = (start, start * (1 + step), self.settings.corpus.points)
        for metric in paper.SCORES:
            name = f"{METRICS[metric]}, Query's gain"
            later = score(metric=f"later_{metric}_gain", points=budgets[1])
            yield self._part(f"{name} after step {step}", POSITIVE, later, "generated")
            excess = early_minus_late(*(score(metric=metric, points=points) for points in budgets))
            measure = f"{name} up to step {step} minus that after it"
            yield self._part(measure, POSITIVE, excess, "generated")

    def embeddings(self) -> Iterator[Claim]:
        """Yield how much better Query's embeddings group the functions than the ablation's do."""
        measure = "Fraction of neighbours in a function's class, data points minus formulas"
        rows = where(self.latent, metric="agreement_gain")
        yield self._ablation_part(measure, POSITIVE, Measured.of(rows), rows, "generated")

    def queries_near_extrema(self) -> Iterator[Claim]:
        """Yield how much more often Query measures near an extremum or a pole than Uniform."""
        measure = "Fraction of points near a local extremum or a pole, Query minus Uniform"
        gain = Measured.of(self.latent, metric="near_extrema")
        yield self._part(measure, POSITIVE, gain, "generated")

    def queries_by_cycle(self) -> Iterator[Claim]:
        """Yield the observation about periodic functions, which the study does not measure."""
        measure = "Fraction of points in the most measured cycle, Query minus Uniform"
        yield Claim("", "", measure, POSITIVE, Measured(), untested=NO_MEASURE)

    def ablations(self, *arms: str) -> Iterator[Claim]:
        """Yield Query's gain over each of these ablations, in both metrics."""
        test_set = self.test_set if self.settings.ablate_on_file else "generated"
        for arm, (metric, best) in product(arms, paper.SCORES.items()):
            rows = where(self.scores, arm=arm, versus="query", test_set=test_set, metric=metric)
            reported = paper.TABLE_1[arm]
            threshold = differs_by(best - reported[metric]) if reported else POSITIVE
            measure = f"{METRICS[metric]}, Query minus {style_of(arm).label}"
            gain = Measured.of(rows).times(-1)
            yield self._ablation_part(measure, threshold, gain, rows, test_set)

    def variance_falls(self) -> Iterator[Claim]:
        """Yield the change in the log-variance over all steps, and over all but the first."""
        last = self.latent["step"].max()
        for metric, steps in {"change": "over all steps", "later_change": "after step 1"}.items():
            change = Measured.of(self.latent, metric=metric, step=last)
            yield self._part(f"Change in log-variance {steps}", NEGATIVE, change, "generated")

    def variance_levels_off(self) -> Iterator[Claim]:
        """Yield two parts, which show that the early fall exceeds any later fall or rise."""
        measure = f"Change in log-variance up to step {paper.EARLY_STEPS} minus that after it"
        excess = Measured.of(self.latent, metric="early_minus_late", step=paper.EARLY_STEPS)
        yield self._part(measure, NEGATIVE, excess, "generated")
        yield next(self.variance_falls())

    def nesymres(self) -> Iterator[Claim]:
        """Yield Query's gain in R^2 under NeSymReS, on another test set than Table 2's."""
        rows = where(full_budget(self.summary), regressor="nesymres", test_set=self.test_set)
        gain = Measured.of(rows, arm="query", versus="uniform", metric="r2")
        claimed = differs_by(paper.TABLE_2["query"]["r2"] - paper.TABLE_2["uniform"]["r2"])
        measure = "NeSymReS's mean R², Query minus Uniform"
        yield self._part(measure, claimed, gain, regressor="NeSymReS")._replace(
            untested=NOT_AVAILABLE
        )

    def _ablation_part(
        self, measure: str, threshold: Threshold, gain: Measured, rows: pd.DataFrame, test_set: str
    ) -> Claim:
        """Return a difference from an ablation, which is tested only if `rows` have two seeds."""
        seeds = int(rows["n"].sum()) // self.cases[test_set]
        part = self._part(measure, threshold, gain, test_set, seeds=seeds)
        return part._replace(untested=ONE_SEED if seeds == 1 else "")

    def _part(
        self,
        measure: str,
        threshold: Threshold,
        measured: Measured,
        test_set: str = "",
        *,
        seeds: int = 0,
        regressor: str = "SymbolicGPT",
        uses_queries: bool = True,
    ) -> Claim:
        """Return one part of a claim. By default it is on the main test set, with every seed."""
        settings, test_set = self.settings, test_set or self.test_set
        functions = settings.corpus.skeletons * settings.corpus.constant_draws
        scale = (
            f"{paper.describe_scale(settings, self.preset, regressor)} Training has "
            f"{functions:,} functions (paper: 500,000), and "
            f"{paper.describe_seeds(seeds or settings.seeds)}."
        )
        measure += f", on {paper.describe_test_set(test_set, self.cases[test_set])}"
        part = Claim("", "", measure, threshold, measured, scale)
        if not uses_queries:
            return part
        moved = Measured.of(self.latent, metric="moved")
        scale += f" {paper.describe_query(paper.departures_of(settings.query))}"
        if pd.notna(moved.value):
            scale += f" The responses affect {moved.value:.0%} of its queries."
        idle = "" if moved.low > MIN_MOVED_FRACTION else FIXED_QUERIES
        return part._replace(scale=scale, idle_mechanism=idle)
