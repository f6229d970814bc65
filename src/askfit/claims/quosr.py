"""QUOSR's claims, each with the guard against collapse and without it."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from askfit.claims.measured import Measured, early_minus_late
from askfit.claims.rule import NEGATIVE, POSITIVE, Bar, Claim, at_least, differs_by
from askfit.figures.rows import full_budget, where
from askfit.figures.style import look
from askfit.settings.base import Network
from askfit.settings.quosr import AS_PRINTED, Quosr

READINGS = {"with the guard": "", "without the guard": AS_PRINTED}  # each one's ending of an arm
METRICS = {"solved": "share solved", "r2": "mean R²", "isclose": "share isclose"}

# The paper's numbers.
SCORES = {"solved": 0.5041, "r2": 0.6177}
R2_GAIN = 0.11  # it does not say over which arm
TABLE_1 = {
    "query_mean": ("mean for attention", 0.4120, 0.5370),
    "query_max": ("max for attention", 0.4565, 0.5774),
    "query_cosine": ("cosine for KL", 0.4172, 0.5380),
    "query_expr": ("expr for data", 0.4420, 0.5721),
    "query_expr_qbs": ("expr and query by set", 0.4089, 0.5290),
    "query_qbs": ("query by set", 0.4161, 0.5388),
    "query_qbp": ("query by point", None, None),
}
TABLE_2 = {
    "query": (0.6327, 0.86, 0.79),
    "uniform": (0.4490, 0.75, 0.60),
    "normal": (0.6122, 0.80, 0.72),
    "origin": (0.6735, 0.80, 0.76),
}
EARLY_STEPS = 4

Finding = tuple[str, Bar, Measured, str]  # the text, and last the scale


def quosr_claims(tables: Mapping[str, pd.DataFrame], settings: Quosr, preset: str) -> list[Claim]:
    run = _Run(tables, settings)
    both = [
        [(f"{finding[0]}, {reading}", *finding[1:]) for finding in run.findings(ending)]
        for reading, ending in READINGS.items()
    ]
    findings = [run.fine_tuning(), *(one for pair in zip(*both, strict=True) for one in pair)]
    return [
        Claim("QUOSR", text, bar, measured, f"{preset}: {scale}")
        for text, bar, measured, scale in findings
    ]


class _Run:
    def __init__(self, tables: Mapping[str, pd.DataFrame], settings: Quosr) -> None:
        self.settings, self.summary = settings, tables["quosr_summary"]
        self.variance, self.scores = tables["quosr_variance"], full_budget(self.summary)
        self.test_set = "external" if settings.test.file else "generated"
        self.scale = _scale(settings.model, 8, settings.seeds, self.test_set)
        rows = where(self.scores, protocol="paper", test_set=self.test_set)
        self.score = partial(Measured.of, rows)

    def fine_tuning(self) -> Finding:
        gain = self.score(arm="origin", versus="uniform", metric="r2").times(-1)
        return "Figure 2: mean R², Uniform minus Origin (no queries)", POSITIVE, gain, self.scale

    def findings(self, ending: str) -> Iterator[Finding]:
        arm = "query" + ending
        for text, bar, measured in self._main(arm):
            yield text, bar, measured, self.scale
        yield from self._by_step(arm)
        yield from self._ablations(ending)
        yield from self._nesymres(arm)

    def _main(self, arm: str) -> Iterator[tuple[str, Bar, Measured]]:
        for other in ("uniform", "origin"):
            gain = self.score(arm=arm, versus=other, metric="r2")
            gain = gain.over(self.score(arm=other, versus=None, metric="r2"))
            text = f"Introduction: relative gain in mean R² over {look(other).label}"
            yield text, differs_by(R2_GAIN), gain
        for metric, claimed in SCORES.items():
            score = self.score(arm=arm, versus=None, metric=metric)
            yield f"Table 1: {METRICS[metric]}", at_least(claimed), score
        for metric in SCORES:
            for other in ("uniform", "normal", "origin"):
                text = f"Figure 2: {METRICS[metric]}, Query minus {look(other).label}"
                yield text, POSITIVE, self.score(arm=arm, versus=other, metric=metric)
        for other in ("uniform", "normal", "origin"):
            text = f"Figure 6: skeleton match, Query minus {look(other).label}"
            yield text, POSITIVE, self.score(arm=arm, versus=other, metric="skeleton_match")

    def _by_step(self, arm: str) -> Iterator[Finding]:
        settings, step = self.settings, self.settings.query.points_per_step
        rows = where(self.summary, arm=arm, protocol="paper", test_set="generated", versus=None)
        r2 = [
            Measured.of(rows, subset="all", metric="r2", points=points)
            for points in (step, step * (1 + EARLY_STEPS), settings.corpus.points)
        ]
        text = "Figure 3: gain in mean R² up to step 4, minus that after it"
        scale = _scale(settings.model, 8, settings.seeds, "generated")
        yield text, POSITIVE, early_minus_late(*r2), scale

        first, middle, last = (
            Measured.of(self.variance, arm=arm, step=step)
            for step in (0, EARLY_STEPS, self.variance["step"].max())
        )
        scale = f"latent {settings.query.latent} (paper 256), {_seeds(settings.seeds)}"
        yield "Figure 7: log-variance, last step minus first", NEGATIVE, last.minus(first), scale
        text = "Figure 7: change in log-variance up to step 4, minus that after it"
        yield text, NEGATIVE, early_minus_late(first, middle, last), scale

    def _ablations(self, ending: str) -> Iterator[Finding]:
        settings = self.settings
        test_set = self.test_set if settings.ablate_on_file else "generated"
        rows = where(self.scores, protocol="paper", test_set=test_set, versus="query" + ending)
        scale = _scale(settings.model, 8, min(settings.ablation_seeds, settings.seeds), test_set)
        for arm, (change, *theirs) in TABLE_1.items():
            for (metric, best), score in zip(SCORES.items(), theirs, strict=True):
                loss = Measured.of(rows, arm=arm + ending, metric=metric)
                bar = POSITIVE if score is None else differs_by(best - score)
                text = f"Table 1: {METRICS[metric]}, Query minus the same with {change}"
                yield text, bar, loss.times(-1), scale

    def _nesymres(self, arm: str) -> Iterator[Finding]:
        rows = where(self.scores, regressor="nesymres", test_set=self.test_set, arm=arm)
        scale = _scale(self.settings.nesymres.model, 5, self.settings.seeds, self.test_set)
        for other in ("uniform", "normal", "origin"):
            for metric, ours, theirs in zip(METRICS, TABLE_2["query"], TABLE_2[other], strict=True):
                text = f"Table 2: NeSymReS's {METRICS[metric]}, Query minus {look(other).label}"
                gain = Measured.of(rows, versus=other, metric=metric)
                yield text, differs_by(ours - theirs), gain, scale


def _scale(model: Network, papers_blocks: int, seeds: int, test_set: str) -> str:
    size = f"width {model.width} and {model.blocks} blocks (paper 512 and {papers_blocks})"
    return f"{size}, {_seeds(seeds)}, {test_set} test set"


def _seeds(count: int) -> str:
    return f"{count} seed{'s' * (count > 1)}"
