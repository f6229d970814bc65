"""Test the search on SRBench's terms: its rule of equality, its noise, and tables with no law.

`LawTable` is one noisy table of a known law, on which askfit and the baselines are scored alike.
`evaluate_tabular` compares askfit with two usual regressors on real tables.
"""

import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from askfit.dataset import Dataset
from askfit.errors import AskfitError
from askfit.expr.program import evaluate
from askfit.expr.tree import Node
from askfit.fit.fitting import fit
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.progress import Progress
from askfit.seeds import random_stream
from askfit.studies.benchmark.baselines import Problem, Refit
from askfit.studies.benchmark.composite_laws import composite_law
from askfit.studies.benchmark.equality import Equality, equality
from askfit.studies.benchmark.multivariate import TEST_POINTS, Case, all_laws
from askfit.studies.common.statistics import COLUMNS, summarise

TEST_FRACTION = 0.25  # So much of a real table is held out, as in SRBench.
MIN_ROWS = 8  # With fewer, R squared is undefined on the rows that are held out.
# A formula that differs from the law by a constant or a factor correlates with it. Requiring this
# correlation saves SymPy's time, and keeps rounding from hiding a large term with a small weight.
MIN_CORRELATION = 0.999
INVERSE_FUNCTIONS = {"asin", "acos", "atan"}  # The baselines have no such operators.


class LawTable(NamedTuple):
    """This is one table of a law. Its noise is a fraction of y's root mean square."""

    number: int  # This is the law's place among the laws.
    case: Case  # Its test points are from a box twice as wide, and it has no noise of its own.
    noise: float
    inside: np.ndarray  # (TEST_POINTS, variables) fresh points from the law's own range

    @property
    def labels(self) -> dict[str, Any]:
        """Return the columns that identify the table among the scores."""
        labels = {"test_set": "laws", "subset": self.case.law.suite, "noise": self.noise, "seed": 0}
        labels["has_inverse"] = any(n.op in INVERSE_FUNCTIONS for n in self.case.law.tree.walk())
        return labels | {"case": self.number, "equation": self.number, "points": len(self.case.y)}

    def score(self, formulas: Sequence[Node]) -> dict[str, Any]:
        """Say whether any formula is the law by SRBench's rule, and on clean data by ours."""
        best = Equality(symbolic=False, symbolic_by_values=False)
        for tree in dict.fromkeys(formulas):
            if not best.symbolic and self._correlation(tree) > MIN_CORRELATION:
                best = max(best, equality(tree, self.case.law.tree, self.inside))
        recovered = np.nan if self.noise else any(map(self.case.is_recovered_by, formulas))
        return best._asdict() | {"recovered": float(recovered)}

    def as_problem(self) -> Problem:
        """Return the table for a baseline, which may have the law anywhere on its Pareto front."""

        def score(front: Sequence[Refit]) -> dict[str, Any]:
            return self.score([refit.tree for refit in front])

        return Problem(self.labels, self.case.X, self.case.y, score)

    @np.errstate(all="ignore")
    def _correlation(self, tree: Node) -> float:
        """Return the correlation of a formula with the law, which is NaN for a constant."""
        values = [evaluate(formula, self.inside) for formula in (tree, self.case.law.tree)]
        return float(np.corrcoef(values)[0, 1])


def law_tables(
    folder: Path | None, suites: Collection[str], composite: int, rows: int, noise: float, seed: int
) -> list[LawTable]:
    """Measure the laws of these public suites and, if there is no noise, some generated ones."""
    laws = [law for law in all_laws(folder, 0, seed) if law.suite in suites]
    if folder and (missing := set(suites) - {law.suite for law in laws}):
        raise AskfitError(
            f"{folder} has no laws in {min(missing)}.csv, which srbench.suites names."
        )
    # Without a suite, the generated laws stand in for it at every level of noise.
    laws += [composite_law(case, seed) for case in range(0 if noise and laws else composite)]
    tables = []
    for index, law in enumerate(laws):
        rng = random_stream(seed, law.suite, law.name)
        X, y = law.draw(rows, rng)
        inside, wider = law.draw(TEST_POINTS, rng)[0], law.draw(TEST_POINTS, rng, widen=2)
        y = rng.normal(y, noise * np.sqrt(np.mean(y**2)))
        tables.append(LawTable(index, Case(law, X, y, 0.0, *wider), noise, inside))
    return tables


def evaluate_laws(tables: Sequence[LawTable], effort: float) -> pd.DataFrame:
    """Search each table, with no word of its noise, and score the one formula that is chosen."""
    _load_kernels()
    rows, progress = [], Progress("law", len(tables))
    for table in tables:
        model, seconds = _timed_fit(table.case.X, table.case.y, effort)
        found = {"arm": "engine", "predicted": model.text(), "seconds": seconds}
        rows.append(table.labels | table.score([model.tree]) | found)
        progress.update(len(rows))
    return pd.DataFrame(rows)


def evaluate_tabular(folder: Path, splits: int, effort: float, seed: int) -> pd.DataFrame:
    """Score askfit and the two baselines on each CSV file, whose last column is y."""
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-3, 1e3, 25)))
    baselines = {"forest": RandomForestRegressor(random_state=0), "ridge": ridge}
    if not (paths := sorted(folder.glob("*.csv"))):
        raise AskfitError(f"{folder} holds no CSV file.")
    _load_kernels()
    rows, progress = [], Progress("table", len(paths))
    for index, path in enumerate(paths):
        X, y = _read_numbers(path)
        splitter = ShuffleSplit(splits, test_size=TEST_FRACTION, random_state=seed % 2**32)
        for case, (train, test) in enumerate(splitter.split(X)):
            labels = {"subset": path.stem, "table": index, "case": case}
            model, seconds = _timed_fit(X[train], y[train], effort)
            predicted = model.predict(X[test])
            # A formula that is undefined at a test row scores as the mean of the training y would.
            r2 = r2_score(y[test], np.where(np.isfinite(predicted), predicted, y[train].mean()))
            own = {"r2": r2, "nodes": model.tree.size, "seconds": seconds}
            own["undefined"] = np.mean(~np.isfinite(predicted))
            rows.append(labels | own | {"arm": "engine"})
            for arm, baseline in baselines.items():
                r2 = baseline.fit(X[train], y[train]).score(X[test], y[test])
                rows.append(labels | {"arm": arm, "r2": r2})
        progress.update(index + 1)
    return pd.DataFrame(rows).assign(test_set="tabular", seed=0)


def _read_numbers(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return X and y from a file in PMLB's layout: a header, and then only numbers and commas."""
    try:
        frame = pd.read_csv(path)
        table = frame.to_numpy(float)
    except ValueError as error:
        raise AskfitError(f"{path} should have a header, and then only numbers: {error}") from None
    if pd.to_numeric(frame.columns.to_series(), errors="coerce").notna().all():
        raise AskfitError(f"{path} should begin with a header that names its columns.")
    if table.shape[1] < 2 or len(table) < MIN_ROWS or not np.isfinite(table).all():
        raise AskfitError(f"{path} needs 2 columns and {MIN_ROWS} rows or more, of finite numbers.")
    return table[:, :-1], table[:, -1]


def _load_kernels() -> None:
    """Fit two small tables, so that no later time includes compiling or loading code."""
    for variables in (1, 2):
        X = random_stream(0).random((30, variables))
        fit(Dataset.of(X, np.sin(5 * X).sum(axis=1) ** 2), Options(effort=0.01))


def _timed_fit(X: np.ndarray, y: np.ndarray, effort: float) -> tuple[Model, float]:
    started = time.process_time()
    return fit(Dataset.of(X, y), Options(effort=effort)).chosen, time.process_time() - started


def summarise_srbench(cases: pd.DataFrame) -> pd.DataFrame:
    """Summarise each suite and each real table, with askfit paired against each baseline.

    A suite's name with `_pysr` stands for the laws that PySR was given, and with `_no_inverse` for
    those without the inverse trigonometric functions that the baselines lack. The interval of one
    real table resamples its splits, and that of `all` resamples the tables.
    """
    laws = cases[cases["test_set"] == "laws"]
    is_pysr = laws["arm"] == "pysr"
    given = laws.merge(laws.loc[is_pysr, ["case", "noise"]])
    laws = pd.concat([laws[~is_pysr], given.assign(subset=given["subset"] + "_pysr")])
    plain = laws[laws["subset"].str.startswith("composite") & ~laws["has_inverse"].astype(bool)]
    laws = pd.concat([laws, plain.assign(subset=plain["subset"] + "_no_inverse")])
    rates: Any = dict.fromkeys(["symbolic", "symbolic_by_values", "recovered", "seconds"], "mean")
    parts = [summarise(laws, rates, [("engine", "operon"), ("engine", "pysr")])]
    if len(tabular := cases[cases["test_set"] == "tabular"]):
        each, pooled = tabular.assign(equation=tabular["case"]), tabular.assign(subset="all")
        both = pd.concat([each, pooled.assign(equation=pooled["table"])])
        scores: Any = {"r2": "mean", "undefined": "mean", "nodes": "median", "seconds": "mean"}
        parts.append(summarise(both, scores, [("engine", "forest"), ("engine", "ridge")]))
    return pd.concat(parts, ignore_index=True).reindex(columns=COLUMNS)
