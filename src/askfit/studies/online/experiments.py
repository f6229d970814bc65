"""Letting a design measure each law, and scoring the formula that is fitted to its points.

A design sees only its own noisy measurements of one law. The k-th measurement of a law has the same
relative error under every design, which pairs the arms. An adaptive design runs once, and a smaller
budget gets its first points.

A shuffled-response control is given the points that its design chose for another law. It keeps
whatever the design does regardless of the responses, and loses what it gains by adapting.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.expr.program import evaluate
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.progress import Progress
from askfit.seeds import derangement, random_stream
from askfit.studies.benchmark.multivariate import TEST_POINTS, Case, Law
from askfit.studies.common.data.designs import checked_points
from askfit.studies.online.designs import FIXED_CANDIDATES, Design, from_fractions
from askfit.studies.online.laws import bounds_of

TEST_WIDTH = 1.5  # A formula is tested in a box so many times as wide as the one that is measured.


@dataclass(frozen=True)
class Experiments:
    """These are laws that can be measured with relative noise. A case is a law's index."""

    laws: Sequence[Law]
    noise: float
    seed: int  # It fixes the errors and the test points, and is the same for every arm.

    def measure(self, case: int, x: np.ndarray) -> np.ndarray:
        """Return the measured y, (rows,), at all of a case's points so far, (rows, variables)."""
        errors = random_stream(self.seed, "errors", case).standard_normal(len(x))
        return evaluate(self.laws[case].tree, x) * (1 + self.noise * errors)

    def run(
        self,
        design: Design,
        cases: Sequence[int],
        budgets: Sequence[int],
        design_seed: int,
        on_failure: Callable[[int, BaseException], object] | None = None,
    ) -> pd.DataFrame:
        """Return a row for each case and budget, with the points as fractions of their ranges.

        With `on_failure`, a case in which the design raises an exception gets no points.
        """
        rows, progress = [], Progress("law", len(cases))
        for done, case in enumerate(cases, start=1):
            low, high = bounds_of(self.laws[case]).T
            for size in [max(budgets)] if design.batch_size else budgets:
                try:
                    x, seconds = self._points(design, case, size, random_stream(design_seed, case))
                except (Exception, SystemExit) as error:
                    if not on_failure:
                        raise
                    on_failure(case, error)
                    x, seconds = np.empty((0, len(low))), 0.0
                row = {"case": case, "query_seconds": seconds / size}
                fractions = (x - low) / (high - low)
                for points in budgets if design.batch_size else [size]:
                    rows.append(row | {"points": points, "fractions": fractions[:points].ravel()})
            progress.update(done)
        return pd.DataFrame(rows)

    def score(self, chosen: pd.DataFrame, effort: float, tolerance: float) -> pd.DataFrame:
        """Fit a formula to the points in each row of `run`'s table, and say whether it is the law.

        It is if its relative error is within the `tolerance` at 95% of the test points.
        """
        rows, progress = [], Progress("fit", len(chosen))
        for row in chosen.to_dict("records"):
            law = self.laws[case := row["case"]]
            x = from_fractions(
                np.reshape(row["fractions"], (-1, len(law.sampling))), bounds_of(law)
            )
            y = self.measure(case, x)
            x, y = x[np.isfinite(y)], y[np.isfinite(y)]
            test = law.draw(TEST_POINTS, random_stream(self.seed, "test", case), TEST_WIDTH)
            try:
                tree = fit(Dataset.of(x, y), Options(effort=effort)).chosen.tree
                recovered = Case(law, x, y, tolerance, *test).is_recovered_by(tree)
            except InputError:  # The design left too few points to fit.
                recovered = False
            labels = {"subset": law.suite, "variables": len(law.sampling), "equation": case}
            rows.append(labels | {key: row[key] for key in ("case", "points", "query_seconds")})
            rows[-1]["recovered"] = recovered
            progress.update(len(rows))
        return pd.DataFrame(rows)

    def shuffled(self, chosen: pd.DataFrame) -> pd.DataFrame:
        """Give each case's points to another law of its suite that has as many variables."""
        groups, partners = defaultdict(list), dict[int, int]()
        for case, law in enumerate(self.laws):
            groups[law.suite, len(law.sampling)].append(case)
        for cases in map(np.array, groups.values()):
            partners |= dict(zip(cases, cases[derangement(len(cases), self.seed)], strict=True))
        return chosen.assign(case=chosen["case"].map(partners)).sort_values(["case", "points"])

    def rank_fixed_designs(self, points: int, effort: float, tolerance: float) -> pd.DataFrame:
        """Return the fraction of these laws that each fixed design recovers, the best first."""
        cases, rows = range(len(self.laws)), []
        for name, design in FIXED_CANDIDATES.items():
            scores = self.score(self.run(design, cases, [points], self.seed), effort, tolerance)
            rows.append({"design": name, "recovered": scores["recovered"].mean(), "n": len(cases)})
        return pd.DataFrame(rows).sort_values("recovered", ascending=False, kind="stable")

    def _points(
        self, design: Design, case: int, size: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """Ask the design for batches until there are so many points. Also return its CPU time."""
        bounds, seconds = bounds_of(self.laws[case]), 0.0
        x = np.empty((0, len(bounds)))
        while left := size - len(x):
            n = min(design.batch_size(len(x), len(bounds)), left) if design.batch_size else left
            y, started = self.measure(case, x), time.process_time()
            new = design.choose(x.copy(), y, bounds.copy(), n, rng)
            seconds += time.process_time() - started
            x = np.vstack([x, checked_points(new, n, bounds)])
        return x, seconds
