"""Benchmark the search on laws of two or more variables.

A law is a formula with a range for each input. Laws come from CSV files, such as the Feynman
database, or from a generator that is defined here. A formula recovers a law if it agrees with it
numerically on test points from a wider box than the data came from.

`evaluate_recovery` fits tables of random points. `evaluate_boxes` compares askfit's own choice of
points with a Latin hypercube.
"""

import csv
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy.stats import qmc

from askfit.api.experiments import run_queries
from askfit.api.suggestions import Suggester, as_box
from askfit.dataset import Dataset
from askfit.errors import AskfitError
from askfit.expr.parser import COMMON_FUNCTIONS, CORPUS, parse
from askfit.expr.program import evaluate
from askfit.expr.symbolic import to_sympy
from askfit.expr.tree import ONE, PI, Node
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.progress import Progress
from askfit.seeds import random_stream
from askfit.studies.common import metrics
from askfit.text import read_utf8

# A file of laws uses the variables x1, x2 and so on, the common functions, and `pi`.
LAW_SYNTAX = CORPUS._replace(
    leaf=lambda name: PI if name == "pi" else CORPUS.leaf(name), functions=COMMON_FUNCTIONS
)
# The generator multiplies these factors, of one input (unary) or of two (binary). In them, a and b
# are inputs, c is a random constant, and p is one of the exponents.
UNARY = ["{a}**{p}", "{a}**{p}", "{a}", "{a}/({c} + {a})", "exp(-{a}/{c})", "exp(-{c}/{a})"]
UNARY += ["log(1 + {a}/{c})", "(1 - exp(-{a}/{c}))", "({c} + sin({a}))", "({c} + {a}**2)"]
BINARY = ["({a} + {c}*{b})**{p}", "exp(-{a}*{b}/({c} + 3))", "{a}/({c} + {a} + {b})"]
BINARY += ["sqrt({a}**2 + {c}*{b}**2)", "tanh({a}/({c}*{b}))"]
EXPONENTS = [-2, -1, -0.5, 0.5, 1.5, 2, 0.7, -1.3]

OVERSAMPLING = 50  # This many points are drawn for each one needed, since a law may be undefined.
TEST_POINTS = 500
CLEAN_TOLERANCE = 1e-6  # This relative error is allowed when the data have no noise.
MIN_MAGNITUDE = 1e-3  # In a relative error, |y| counts as at least this fraction of its median.


class Law(NamedTuple):
    """A `Law` is a formula together with the distribution of each of its inputs."""

    suite: str  # It is the stem of the law's file, or "generated".
    name: str
    tree: Node
    # Each input has ["uniform", low, high], ["int", low, high] or ["log", low, high, sign].
    sampling: list[list[Any]]

    def draw(
        self, rows: int, rng: np.random.Generator, widen: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw X of shape (rows, variables) and its finite y, in a box `widen` times as wide."""
        count = OVERSAMPLING * rows
        X = np.column_stack([_draw_input(entry, count, rng, widen) for entry in self.sampling])
        y = evaluate(self.tree, X)
        if (finite := np.isfinite(y)).sum() < rows:
            raise AskfitError(f"{self.name} is undefined at too many points of its range.")
        return X[finite][:rows], y[finite][:rows]


class Condition(NamedTuple):
    """A `Condition` says how a law is measured."""

    rows: int
    noise: float  # It is the standard deviation, as a fraction of each y.
    irrelevant_columns: int = 0  # These are extra inputs on which y does not depend.


class Case(NamedTuple):
    """A `Case` is one measured table of a law, with noise-free test points to score a formula."""

    law: Law
    X: np.ndarray  # (rows, columns)
    y: np.ndarray  # (rows,)
    noise: float
    test_X: np.ndarray  # (TEST_POINTS, columns)
    test_y: np.ndarray  # (TEST_POINTS,)

    @np.errstate(all="ignore")
    def is_recovered_by(self, tree: Node) -> bool:
        """Say whether the formula agrees with the law on the test points.

        For clean data, the relative error must be within `CLEAN_TOLERANCE` at 99% of them. For
        noisy data, it must be within the level of noise at 95% of them.
        """
        magnitudes = np.abs(self.test_y)
        magnitudes = np.maximum(magnitudes, MIN_MAGNITUDE * np.median(magnitudes))
        errors = np.abs(evaluate(tree, self.test_X) - self.test_y)
        is_close = errors <= (self.noise or CLEAN_TOLERANCE) * magnitudes
        return bool(is_close.mean() >= (0.95 if self.noise else 0.99))

    def is_compact(self, tree: Node) -> bool:
        """Say whether the formula has at most 1.5 times the law's operations, plus 3."""
        return _count_operations(tree) <= 1.5 * _count_operations(self.law.tree) + 3


def _count_operations(tree: Node) -> int:
    return int(sympy.count_ops(to_sympy(tree, integers=True)))


def _draw_input(
    sampling: Sequence[Any], count: int, rng: np.random.Generator, widen: float
) -> np.ndarray:
    """Draw `count` values of one input, from its range widened about the middle.

    A range that starts at or above zero stays there: its low end falls at most to low / `widen`.
    """
    kind, low, high, *sign = sampling
    if kind == "log":
        low, high = np.log([low, high])
    margin = (high - low) * (widen - 1) / 2
    start = max(low - margin, low / widen) if kind != "log" and low >= 0 else low - margin
    x = rng.uniform(start, high + margin, count)
    if kind == "log":
        return np.exp(x) * {"pos": 1, "neg": -1, "both": rng.choice([-1, 1], count)}[sign[0]]
    return {"int": x.round(), "uniform": x}[kind]


def all_laws(folder: Path | None, generated: int, seed: int) -> list[Law]:
    """Return the laws in the files of `folder`, followed by `generated` random ones."""
    from_files = list(_read_laws(folder)) if folder else []
    return from_files + [generate_law(case, seed) for case in range(generated)]


def _read_laws(folder: Path) -> Iterator[Law]:
    """Yield the laws of each CSV file that has the columns `name`, `formula` and `sampling`."""
    for path in sorted(folder.glob("*.csv")):
        rows = csv.DictReader(read_utf8(path).splitlines())
        if "sampling" not in (rows.fieldnames or ()):
            continue
        for row in rows:
            try:
                tree, sampling = parse(row["formula"], LAW_SYNTAX), json.loads(row["sampling"])
                law = Law(path.stem, row["name"], tree, sampling)
                law.draw(2, random_stream(0))  # This fails if the sampling does not suit the law.
            except (ValueError, LookupError, TypeError) as error:
                where = f"{path}, line {rows.line_num}"
                raise AskfitError(f"{where}, is not a valid law: {error!r}.") from None
            yield law


def generate_law(case: int, seed: int, variables: int | None = None) -> Law:
    """Generate a product of powers, saturations and decays, or in 30% of cases a sum of two.

    Each input belongs to exactly one factor. By default, cases have 2, 3 and 4 inputs in turn.
    """
    rng = random_stream(seed, "law", case)
    unused = [f"x{i + 1}" for i in rng.permutation(variables or 2 + case % 3)]
    sampling = [["uniform", 0.5, float(rng.choice([3, 4, 6]))] for _ in unused]
    factors = []
    while unused:
        is_binary = len(unused) > 1 and rng.random() < 0.3
        inputs = {"a": unused.pop(), "b": unused.pop() if is_binary else ""}
        numbers = {"c": f"{rng.uniform(1.2, 4):.2f}", "p": f"({rng.choice(EXPONENTS)})"}
        factors.append(str(rng.choice(BINARY if is_binary else UNARY)).format(**inputs, **numbers))
    products = [factors]
    if len(factors) > 1 and rng.random() < 0.3:
        split = int(rng.integers(1, len(factors)))
        products = [factors[:split], factors[split:]]
    terms = ["*".join([f"{rng.uniform(0.5, 5):.2f}", *product]) for product in products]
    return Law("generated", f"law {case}", parse(" + ".join(terms)), sampling)


def draw_cases(laws: Sequence[Law], condition: Condition, seed: int) -> list[Case]:
    """Measure each law once. All conditions use the same random stream, so that they are paired.

    The test points come from a box twice as wide as the data's, or 1.5 times as wide under noise.
    """
    noise, cases = condition.noise, []
    for law in laws:
        rng = random_stream(seed, law.suite, law.name)
        X, y = law.draw(condition.rows, rng)
        y = y * (1 + noise * rng.standard_normal(condition.rows))
        test_X, test_y = law.draw(TEST_POINTS, rng, widen=1.5 if noise else 2)
        if extra := condition.irrelevant_columns:
            # Irrelevant columns are distributed like real ones, and are shuffled in among them.
            sampling = [law.sampling[i] for i in rng.integers(len(law.sampling), size=extra)]
            irrelevant = law._replace(tree=ONE, sampling=sampling)
            order = rng.permutation(X.shape[1] + extra)
            X = np.hstack([X, irrelevant.draw(len(X), rng)[0]])[:, order]
            test_X = np.hstack([test_X, irrelevant.draw(len(test_X), rng)[0]])[:, order]
        cases.append(Case(law, X, y, noise, test_X, test_y))
    return cases


def evaluate_recovery(cases: Sequence[Case], effort: float) -> pd.DataFrame:
    """Search each case, and return one row that says whether the chosen formula recovers its law.

    The search is told nothing about the noise.
    """
    for variables in (1, 2):  # These warm-up fits keep compilation out of the timings.
        X = random_stream(0).random((30, variables))
        fit(Dataset.of(X, np.sin(X).sum(axis=1)), Options(effort=0.01))
    rows, progress = [], Progress("case", len(cases))
    for index, case in enumerate(cases):
        started = time.process_time()
        model = fit(Dataset.of(case.X, case.y), Options(effort=effort)).chosen
        seconds, recovered = time.process_time() - started, case.is_recovered_by(model.tree)
        scores = {"recovered": recovered, "compact": recovered and case.is_compact(model.tree)}
        labels = {"subset": case.law.suite, "case": index, "equation": index}
        rows.append(labels | scores | {"predicted": model.text(), "seconds": seconds})
        progress.update(index + 1)
    table = pd.DataFrame(rows).assign(test_set="several", protocol=f"effort_{effort:g}", seed=0)
    return table.assign(points=len(cases[0].y), noise=cases[0].noise)


def evaluate_boxes(
    arm: str, cases: int, points: int, noise: float, effort: float, seed: int
) -> pd.DataFrame:
    """Let a design choose `points` measurements of each law, and score the formula fitted to them.

    `arm` is `committee` (query by committee) or `latin_hypercube`. The laws are generated, with 2
    and 3 variables in turn. `noise` is a fraction of y's standard deviation, and the k-th
    measurement gets the same error in both arms. `r2` is measured in a box 1.5 times as wide.
    """
    rows, progress = [], Progress("case", cases)
    for case in range(cases):
        law = generate_law(case, seed, variables=2 + case % 2)
        rng = random_stream(seed, "points", case)
        inside_X, inside_y = law.draw(TEST_POINTS, rng)
        wider_X, wider_y = law.draw(TEST_POINTS, rng, widen=1.5)
        errors = iter(noise * inside_y.std() * rng.standard_normal(points))

        def measure(*x: float, law: Law = law, errors: Iterator[float] = errors) -> float:
            return float(evaluate(law.tree, np.array([x]))[0] + next(errors))

        box = as_box([entry[1:] for entry in law.sampling])
        if arm == "committee":
            data = run_queries(measure, Suggester(box, options=Options(seed=case)), points)
        else:
            X = qmc.scale(qmc.LatinHypercube(len(box.ranges), seed=rng).random(points), *box.ends)
            data = Dataset.of(X, np.array([measure(*x) for x in X]))
        model = fit(data, Options(effort=effort)).chosen
        r2_inside = metrics.r2(inside_y, model.predict(inside_X))
        r2 = metrics.r2(wider_y, model.predict(wider_X))
        labels = {"subset": f"{len(box.ranges)} variables", "case": case, "equation": case}
        rows.append(labels | {"predicted": model.text(), "r2": r2, "r2_inside": r2_inside})
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(arm=arm, test_set="boxes", points=points, noise=noise, seed=0)
