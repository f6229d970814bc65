"""This module lists QUOSR's claims, each with the study's measurement of it.

Each claim about the queries appears twice: for the query network with the repulsion penalty, which
the rows call "the guard", and for the one without it. `common.claims` gives the verdicts.
"""

import math
from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from askfit.nets.settings import Network
from askfit.studies.common.claims import (
    NEGATIVE,
    POSITIVE,
    Claim,
    Measured,
    at_least,
    differs_by,
    early_minus_late,
    full_budget,
    where,
)
from askfit.studies.quosr.arms import style_of
from askfit.studies.quosr.settings import UNGUARDED, Quosr

# Each variant has the words that end its rows in claims.csv, and the suffix of its arms' names.
VARIANTS = {"with the guard": "", "without the guard": UNGUARDED}
METRICS = {"solved": "share solved", "r2": "mean R²", "isclose": "share isclose"}
BASELINES = ("uniform", "normal", "origin")

# These are the numbers that the paper reports.
SCORES = {"solved": 0.5041, "r2": 0.6177}
R2_GAIN = 0.11  # This is a relative gain, and the paper does not say over which arm.
# Each ablation has a description, and its value for each of `SCORES`.
TABLE_1 = {
    "query_mean": ("mean for attention", 0.4120, 0.5370),
    "query_max": ("max for attention", 0.4565, 0.5774),
    "query_cosine": ("cosine for KL", 0.4172, 0.5380),
    "query_expr": ("expr for data", 0.4420, 0.5721),
    "query_expr_qbs": ("expr and query by set", 0.4089, 0.5290),
    "query_qbs": ("query by set", 0.4161, 0.5388),
    "query_qbp": ("query by point", None, None),
}
# Each arm has a value for each of `METRICS`.
TABLE_2 = {
    "query": (0.6327, 0.86, 0.79),
    "uniform": (0.4490, 0.75, 0.60),
    "normal": (0.6122, 0.80, 0.72),
    "origin": (0.6735, 0.80, 0.76),
}
EARLY_STEPS = 4  # The paper says that most of the gain comes in this many steps.
SYMBOLICGPT_BLOCKS, NESYMRES_BLOCKS = 8, 5  # The paper's networks have this many blocks.

# If a smaller fraction of its queries depend on the responses, a network acts as a fixed design.
MIN_MOVED_FRACTION = 0.1


def quosr_claims(tables: Mapping[str, pd.DataFrame], settings: Quosr, preset: str) -> list[Claim]:
    """Return the paper's claims, measured from the study's tables, which are given by name."""
    run = _Results(tables, settings)
    by_variant = [
        [claim._replace(text=f"{claim.text}, {variant}") for claim in run.of_variant(suffix)]
        for variant, suffix in VARIANTS.items()
    ]
    claims = [claim for pair in zip(*by_variant, strict=True) for claim in pair]
    claims += run.of_baselines()
    return [claim._replace(paper="QUOSR", scale=f"{preset}: {claim.scale}") for claim in claims]


class _Results:
    """This class looks up the results of one run, and builds the claims from them."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], settings: Quosr) -> None:
        self.settings, self.summary = settings, tables["quosr_summary"]
        self.variance, self.scores = tables["quosr_variance"], full_budget(self.summary)
        self.test_set = "external" if "external" in set(self.scores["test_set"]) else "generated"
        rows = where(self.scores, test_set=self.test_set)
        self.score = partial(Measured.of, rows, protocol="paper", versus=None)
        self.nesymres = partial(Measured.of, rows, regressor="nesymres", versus=None)
        self.scale = self._scale(settings.model, SYMBOLICGPT_BLOCKS, settings.seeds, self.test_set)
        self.nesymres_scale = self._scale(
            settings.nesymres.model, NESYMRES_BLOCKS, settings.seeds, self.test_set
        )

    def of_variant(self, suffix: str) -> Iterator[Claim]:
        """Yield one variant's claims, which are untestable if its queries ignore the responses."""
        query = self.settings.query_of("query" + suffix)
        moved = Measured.of(self.variance, arm="query" + suffix, metric="moved")
        optimiser = "the paper's SGD" if query and query.optimizer == "sgd" else "askfit's Adam"
        fraction = "{:.0%} [{:.0%}, {:.0%}]".format(*moved)
        fraction = "not measured" if math.isnan(moved.value) else fraction
        note = f"; trained by {optimiser}; Query's questions that depend on the answers: {fraction}"
        for claim in given_mechanism(self._of_queries(suffix), moved.low > MIN_MOVED_FRACTION):
            yield claim._replace(scale=claim.scale + note)

    def _of_queries(self, suffix: str) -> Iterator[Claim]:
        """Yield every claim about the query network whose arm has this suffix."""
        arm = "query" + suffix
        yield from (claim._replace(scale=self.scale) for claim in self._main(arm))
        yield from self._by_step(arm)
        yield from self._ablations(suffix)
        yield from self._nesymres_scores("query", arm)
        for other in BASELINES:
            for metric, query, base in zip(METRICS, TABLE_2["query"], TABLE_2[other], strict=True):
                text = f"Table 2: NeSymReS's {METRICS[metric]}, Query minus {style_of(other).label}"
                gain = self.nesymres(arm=arm, versus=other, metric=metric)
                yield Claim(text, differs_by(query - base), gain, False, self.nesymres_scale)

    def of_baselines(self) -> Iterator[Claim]:
        """Yield the claims that involve no query network."""
        for metric in SCORES:
            gain = self.score(arm="origin", versus="uniform", metric=metric).times(-1)
            text = f"Figure 2: {METRICS[metric]}, Uniform minus Origin"
            yield Claim(text, POSITIVE, gain, scale=self.scale)
        for arm in BASELINES:
            yield from self._nesymres_scores(arm, arm)

    def _main(self, arm: str) -> Iterator[Claim]:
        """Yield the claims about the main scores, and about their gains over the baselines."""
        for other in ("uniform", "origin"):
            gain = self.score(arm=arm, versus=other, metric="r2")
            text = f"Introduction: relative gain in mean R² over {style_of(other).label}"
            yield Claim(text, differs_by(R2_GAIN), gain.over(self.score(arm=other, metric="r2")))
        for metric, claimed in SCORES.items():
            score = self.score(arm=arm, metric=metric)
            yield Claim(f"Table 1: {METRICS[metric]} of Query", at_least(claimed), score)
        names = {metric: f"Figure 2: {METRICS[metric]}" for metric in SCORES}
        for metric, name in (names | {"skeleton_match": "Figure 6: skeleton match"}).items():
            for other in BASELINES:
                gain = self.score(arm=arm, versus=other, metric=metric)
                yield Claim(f"{name}, Query minus {style_of(other).label}", POSITIVE, gain)

    def _by_step(self, arm: str) -> Iterator[Claim]:
        """Yield the claims of Figures 3 and 7, about how R^2 and the variance change by step."""
        settings, step = self.settings, self.settings.query.points_per_step
        scale = self._scale(settings.model, SYMBOLICGPT_BLOCKS, settings.seeds, "generated")
        claim = partial(Claim, scale=scale)
        rows = where(self.summary, arm=arm, protocol="paper", test_set="generated", versus=None)
        first, middle, last = (
            Measured.of(rows, subset="all", metric="r2", points=points)
            for points in (step, step * (1 + EARLY_STEPS), settings.corpus.points)
        )
        text = "Figure 3: gain in mean R² up to step 4, minus that after it"
        # Any design gains most from its first points.
        yield claim(text, POSITIVE, early_minus_late(first, middle, last), testable=False)
        yield claim("Figure 3: gain in mean R² after step 4", POSITIVE, last.minus(middle))

        change = partial(Measured.of, self.variance, arm=arm, metric="change")
        first, middle, last = (
            change(step=s) for s in (0, EARLY_STEPS, self.variance["step"].max())
        )
        yield claim("Figure 7: change in log-variance over all steps", NEGATIVE, last)
        later = Measured.of(
            self.variance, arm=arm, metric="later_change", step=self.variance["step"].max()
        )
        yield claim("Figure 7: change in log-variance after the first step", NEGATIVE, later)
        text = "Figure 7: change in log-variance up to step 4, minus that after it"
        yield claim(text, NEGATIVE, early_minus_late(first, middle, last))

    def _ablations(self, suffix: str) -> Iterator[Claim]:
        """Yield the claims of Table 1 about the ablations."""
        settings = self.settings
        test_set = self.test_set if settings.ablate_on_file else "generated"
        seeds = settings.ablation_seeds
        scale = self._scale(settings.model, SYMBOLICGPT_BLOCKS, seeds, test_set)
        for arm, (change, *reported) in TABLE_1.items():
            rows = where(self.scores, arm=arm + suffix, protocol="paper", test_set=test_set)
            for (metric, best), claimed in zip(SCORES.items(), reported, strict=True):
                name = f"Table 1: {METRICS[metric]}"
                if claimed:  # The paper's point is the drop in score, which the next row judges.
                    score = Measured.of(rows, versus=None, metric=metric)
                    yield Claim(f"{name} with {change}", at_least(claimed), score, False, scale)
                gain = Measured.of(rows, versus="query" + suffix, metric=metric).times(-1)
                threshold = differs_by(best - claimed) if claimed else POSITIVE
                # Two seeds of one arm can differ by as much as these claims.
                text, replicated = f"{name}, Query minus the same with {change}", seeds > 1
                yield Claim(text, threshold, gain, replicated, scale)

    def _nesymres_scores(self, column: str, arm: str) -> Iterator[Claim]:
        """Yield a column of Table 2, which is untestable since its test set is not available."""
        for metric, claimed in zip(METRICS, TABLE_2[column], strict=True):
            text = f"Table 2: NeSymReS's {METRICS[metric]} on {style_of(column).label}"
            score = self.nesymres(arm=arm, metric=metric)
            yield Claim(text, at_least(claimed), score, False, self.nesymres_scale)

    def _scale(self, model: Network, papers_blocks: int, seeds: int, test_set: str) -> str:
        """Describe the size of this run beside the paper's, for the column `scale`."""
        settings, corpus = self.settings, self.settings.corpus
        cases = where(self.scores, arm="uniform", test_set=test_set)["n"].max() // settings.seeds
        return (
            f"width {model.width} and {model.blocks} blocks (paper 512 and {papers_blocks}), "
            f"latent {settings.query.latent} (256), {settings.query.epochs:g} epochs for the query "
            f"network and {settings.finetune.epochs:g} of fine-tuning, "
            f"{corpus.skeletons * corpus.constant_draws} functions (500000); "
            f"{seeds} seed{'s' * (seeds > 1)} on {cases} {test_set} cases"
        )
