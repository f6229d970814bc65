"""How often the multivariate search prints the law, and how well it predicts where there is none.

    python benchmarks/laws.py symbolic FOLDER [--suite feynman] [--rows 1000] [--seed 0]
    python benchmarks/laws.py composite [--cases 80] [--rows 1000] [--seed 0]
    python benchmarks/laws.py jobs [--cases 80] [--rows 1000] [--seed 0]
    python benchmarks/laws.py tabular FOLDER [--splits 5] [--seed 0]

The first folder is as for `engine.test.several`. The second has CSV files whose last column is y.
Every fit has the default settings, and is told nothing about the noise.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from experiments import fraction
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import median_with_interval

from askfit.dataset import Dataset
from askfit.fit.fitting import fit
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.seeds import random_stream
from askfit.studies.benchmark.composite_laws import composite_law
from askfit.studies.benchmark.equality import equality
from askfit.studies.benchmark.multivariate import TEST_POINTS, Condition, all_laws, draw_cases

NOISE_LEVELS = (0, 0.01, 0.1)  # These are fractions of y's root mean square, as in SRBench.


def timed_fit(X: np.ndarray, y: np.ndarray) -> tuple[Model, float]:
    started = time.process_time()
    return fit(Dataset.of(X, y), Options()).chosen, time.process_time() - started


def symbolic(given: argparse.Namespace) -> None:
    """Print how many of a suite's laws pass SRBench's test, at each level of noise."""
    laws = [law for law in all_laws(given.folder, 0, 0) if law.suite == given.suite]
    for noise in NOISE_LEVELS:
        results = []
        for law in laws:
            rng = random_stream(given.seed, "symbolic", law.name)
            X, y = law.draw(given.rows, rng)
            model, seconds = timed_fit(X, rng.normal(y, noise * np.sqrt(np.mean(y**2))))
            results.append(
                (*equality(model.tree, law.tree, law.draw(TEST_POINTS, rng)[0]), seconds)
            )
        by_sympy, by_values, times = np.transpose(results)
        print(f"{noise:.0%} noise: {by_sympy.sum():.0f}, or {fraction(list(by_sympy))}")
        print(f"    {by_values.sum():.0f} by their values; {times.mean():.1f} s a law", flush=True)


def composite(given: argparse.Namespace) -> None:
    """Print how many generated laws are recovered from clean data, by the numeric test."""
    laws, rows = [composite_law(case, given.seed) for case in range(given.cases)], []
    for case in draw_cases(laws, Condition(given.rows, 0), given.seed):
        model, seconds = timed_fit(case.X, case.y)
        recovered = case.is_recovered_by(model.tree)
        scores = {"recovered": recovered, "compact": recovered and case.is_compact(model.tree)}
        rows.append({"family": case.law.name.split()[0], **scores, "seconds": seconds})
    table = pd.DataFrame(rows)
    print(table.groupby("family").mean().round(2))
    print(f"Recovered: {fraction(list(table['recovered']))}; {table['seconds'].mean():.1f} s a law")
    print(f"Compact too: {fraction(list(table['compact']))}")


def jobs(given: argparse.Namespace) -> None:
    """Print how much faster two cores are, for the generated laws that take one over a second."""
    laws, times = [composite_law(case, given.seed) for case in range(given.cases)], []
    for case in draw_cases(laws, Condition(given.rows, 0.01), given.seed):
        seconds, formulas = [], set()
        for count in (1, 2):
            started = time.perf_counter()
            formulas.add(fit(Dataset.of(case.X, case.y), Options(jobs=count)).chosen.text())
            seconds.append(time.perf_counter() - started)
        assert len(formulas) == 1, formulas
        times += [seconds] * (seconds[0] > 1)
    one, two = np.transpose(times)
    print(f"{len(times)} fits: speed-up {one.sum() / two.sum():.2f} in all, and at the median")
    print(median_with_interval(one / two))


def tabular(given: argparse.Namespace) -> None:
    """Print the mean R² on a random quarter of each table, beside two baselines."""
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-3, 1e3, 25)))
    baselines, rows = {"forest": RandomForestRegressor(random_state=0), "ridge": ridge}, []
    for path in sorted(given.folder.glob("*.csv")):
        table = pd.read_csv(path).to_numpy(float)
        X, y = table[:, :-1], table[:, -1]
        splits = ShuffleSplit(given.splits, test_size=0.25, random_state=given.seed)
        for train, test in splits.split(X):
            model, seconds = timed_fit(X[train], y[train])
            row = {"table": path.stem, "askfit": r2_score(y[test], model.predict(X[test]))}
            for name, baseline in baselines.items():
                row[name] = baseline.fit(X[train], y[train]).score(X[test], y[test])
            rows.append(row | {"nodes": len(list(model.tree.walk())), "seconds": seconds})
    scores = pd.DataFrame(rows)
    means = scores.groupby("table").mean()
    print(means.round(3).to_string(), means.mean().round(3).to_dict(), sep="\n")
    print(f"The median formula has {scores['nodes'].median():g} nodes.")


if __name__ == "__main__":
    tests = {test.__name__: test for test in (symbolic, composite, jobs, tabular)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=tests)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--suite", default="feynman")
    for option, default in {"rows": 1000, "cases": 80, "splits": 5, "seed": 0}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    arguments = parser.parse_args()
    if arguments.test in ("symbolic", "tabular") and not arguments.folder:
        parser.error("Name the folder of tables.")
    timed_fit(np.random.default_rng(0).random((30, 2)), np.arange(30.0))  # This loads the kernels.
    tests[arguments.test](arguments)
