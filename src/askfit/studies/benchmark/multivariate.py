"""Formulas of several variables with the ranges to sample: from a file, or from a generator.

Tables drawn from laws, and the rule by which a formula has recovered one.

The engine on laws of several variables, with points that are given and that it chooses.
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
from askfit.studies.common import metrics as errors
from askfit.text import read_utf8

_WITH_PI = CORPUS._replace(
    leaf=lambda name: PI if name == "pi" else CORPUS.leaf(name), functions=COMMON_FUNCTIONS
)
# The generator multiplies and adds these. a and b are inputs, and c and p are drawn.
OF_ONE = ["{a}**{p}", "{a}**{p}", "{a}", "{a}/({c} + {a})", "exp(-{a}/{c})", "exp(-{c}/{a})"]
OF_ONE += ["log(1 + {a}/{c})", "(1 - exp(-{a}/{c}))", "({c} + sin({a}))", "({c} + {a}**2)"]
OF_TWO = ["({a} + {c}*{b})**{p}", "exp(-{a}*{b}/({c} + 3))", "{a}/({c} + {a} + {b})"]
OF_TWO += ["sqrt({a}**2 + {c}*{b}**2)", "tanh({a}/({c}*{b}))"]
POWERS = [-2, -1, -0.5, 0.5, 1.5, 2, 0.7, -1.3]


class Law(NamedTuple):
    """A formula, and how to draw each of its inputs."""

    suite: str
    name: str
    tree: Node
    sampling: list[list[Any]]  # ["uniform" or "int", low, high], or ["log", low, high, sign]

    def draw(
        self, rows: int, rng: np.random.Generator, wider: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """X: (rows, variables) and y, where that is finite, in a box so many times as wide."""
        X = np.column_stack([_draw(entry, 50 * rows, rng, wider) for entry in self.sampling])
        y = evaluate(self.tree, X)
        if (known := np.isfinite(y)).sum() < rows:
            raise AskfitError(f"{self.name} has a value at too few of its points.")
        return X[known][:rows], y[known][:rows]


def _draw(entry: Sequence[Any], count: int, rng: np.random.Generator, wider: float) -> np.ndarray:
    """A range widens about its middle. One above zero keeps at least its low end / `wider`."""
    kind, low, high, *sign = entry
    if kind == "log":
        low, high = np.log([low, high])
    margin = (high - low) * (wider - 1) / 2
    start = max(low - margin, low / wider) if kind != "log" and low >= 0 else low - margin
    x = rng.uniform(start, high + margin, count)
    if kind == "log":
        return np.exp(x) * {"pos": 1, "neg": -1, "both": rng.choice([-1, 1], count)}[sign[0]]
    return {"int": x.round(), "uniform": x}[kind]


def laws_in(folder: Path) -> Iterator[Law]:
    """Of each CSV file that has the columns `name`, `formula` and `sampling`. A file is a suite."""
    for path in sorted(folder.glob("*.csv")):
        rows = csv.DictReader(read_utf8(path).splitlines())
        for row in rows if "sampling" in (rows.fieldnames or ()) else ():
            try:
                tree, sampling = parse(row["formula"], _WITH_PI), json.loads(row["sampling"])
                law = Law(path.stem, row["name"], tree, sampling)
                law.draw(2, random_stream(0))
            except (ValueError, LookupError, TypeError) as error:
                raise AskfitError(f"{path}, line {rows.line_num}, is no law: {error!r}.") from None
            yield law


def generated_law(case: int, seed: int, variables: int | None = None) -> Law:
    """A product of powers, saturations, decays and the like, or a sum of two, in 2 to 4 inputs."""
    rng = random_stream(seed, "law", case)
    waiting = [f"x{i + 1}" for i in rng.permutation(variables or 2 + case % 3)]
    sampling = [["uniform", 0.5, float(rng.choice([3, 4, 6]))] for _ in waiting]
    parts = []
    while waiting:
        is_pair = len(waiting) > 1 and rng.random() < 0.3
        inputs = {"a": waiting.pop(), "b": waiting.pop() if is_pair else ""}
        numbers = {"c": f"{rng.uniform(1.2, 4):.2f}", "p": f"({rng.choice(POWERS)})"}
        parts.append(str(rng.choice(OF_TWO if is_pair else OF_ONE)).format(**inputs, **numbers))
    split = int(rng.integers(1, len(parts))) if len(parts) > 1 and rng.random() < 0.3 else 0
    terms = [
        [f"{rng.uniform(0.5, 5):.2f}", *some] for some in (parts[:split], parts[split:]) if some
    ]
    return Law("generated", f"law {case}", parse(" + ".join(map("*".join, terms))), sampling)


FRESH_POINTS = 500
EXACT = 1e-6
MIN_SIZE = 1e-3  # of the median |y|; a smaller one counts as that


class Condition(NamedTuple):
    """How a law is measured."""

    rows: int
    noise: float  # as a share of each y
    spare: int = 0  # columns that y does not depend on


class Case(NamedTuple):
    """A table, and the fresh points at which its formula is judged."""

    law: Law
    X: np.ndarray
    y: np.ndarray
    noise: float
    fresh_X: np.ndarray
    fresh_y: np.ndarray

    @np.errstate(all="ignore")
    def is_recovered_by(self, tree: Node) -> bool:
        """Within 1e-6 at 99% of the points, or under noise within that noise at 95% of them."""
        sizes = np.maximum(np.abs(self.fresh_y), MIN_SIZE * np.median(np.abs(self.fresh_y)))
        is_close = (
            np.abs(evaluate(tree, self.fresh_X) - self.fresh_y) <= (self.noise or EXACT) * sizes
        )
        return bool(is_close.mean() >= (0.95 if self.noise else 0.99))

    def is_compact(self, tree: Node) -> bool:
        """With at most 1.5 times the law's operations plus 3."""
        own, law = (sympy.count_ops(to_sympy(one, integers=True)) for one in (tree, self.law.tree))
        return bool(own <= 1.5 * law + 3)


def all_laws(folder: Path | None, generated: int, seed: int) -> list[Law]:
    """Those of the folder's suites, and then so many of the generator's."""
    return [
        *(laws_in(folder) if folder else ()),
        *(generated_law(i, seed) for i in range(generated)),
    ]


def draw_cases(laws: Sequence[Law], condition: Condition, seed: int) -> list[Case]:
    """Conditions share their draws. The fresh box is twice as wide, or 1.5 times under noise."""
    (rows, noise, spare), cases = condition, []
    for law in laws:
        rng = random_stream(seed, law.suite, law.name)
        (X, y), draws = law.draw(rows, rng), rng.standard_normal(rows)
        fresh_X, fresh_y = law.draw(FRESH_POINTS, rng, 1.5 if noise else 2)
        # The spare columns look like the real ones, and take places among them.
        like = [law.sampling[i] for i in rng.integers(len(law.sampling), size=spare)]
        if spare:
            idle, order = law._replace(tree=ONE, sampling=like), rng.permutation(X.shape[1] + spare)
            X, fresh_X = (
                np.hstack([own, idle.draw(len(own), rng)[0]])[:, order] for own in (X, fresh_X)
            )
        cases.append(Case(law, X, y * (1 + noise * draws), noise, fresh_X, fresh_y))
    return cases


def evaluate_several(cases: Sequence[Case], effort: float) -> pd.DataFrame:
    """One row a case. It is told nothing of the noise, and its chosen formula is what counts."""
    for variables in (1, 2):  # compiling is left out
        X = random_stream(0).random((30, variables))
        fit(Dataset.of(X, np.sin(X).sum(axis=1)), Options(effort=0.01))
    rows, progress = [], Progress("case", len(cases))
    for place, case in enumerate(cases):
        started = time.process_time()
        model = fit(Dataset.of(case.X, case.y), Options(effort=effort)).chosen
        seconds, recovered = time.process_time() - started, case.is_recovered_by(model.tree)
        scores = {"recovered": recovered, "compact": recovered and case.is_compact(model.tree)}
        names = {"subset": case.law.suite, "case": place, "equation": place}
        rows.append(names | scores | {"predicted": model.text(), "seconds": seconds})
        progress.update(place + 1)
    table = pd.DataFrame(rows).assign(test_set="several", protocol=f"effort_{effort:g}", seed=0)
    return table.assign(points=len(cases[0].y), noise=cases[0].noise)


def evaluate_boxes(
    arm: str, cases: int, points: int, noise: float, effort: float, seed: int
) -> pd.DataFrame:
    """`committee` or `latin_hypercube`, on generated laws of 2 and 3 variables by turns.

    The noise is a share of y's spread, and both arms' k-th answer meets the same draw.
    """
    rows, progress = [], Progress("case", cases)
    for case in range(cases):
        law, rng = generated_law(case, seed, 2 + case % 2), random_stream(seed, "points", case)
        inside, wider = law.draw(FRESH_POINTS, rng), law.draw(FRESH_POINTS, rng, 1.5)
        draws = iter(noise * inside[1].std() * rng.standard_normal(points))

        def measure(*x: float, law: Law = law, draws: Iterator[float] = draws) -> float:
            return float(evaluate(law.tree, np.array([x]))[0] + next(draws))

        box = as_box([entry[1:] for entry in law.sampling])
        if arm == "committee":
            data = run_queries(measure, Suggester(box, options=Options(seed=case)), points)
        else:
            X = qmc.scale(qmc.LatinHypercube(len(box.ranges), seed=rng).random(points), *box.ends)
            data = Dataset.of(X, np.array([measure(*x) for x in X]))
        model = fit(data, Options(effort=effort)).chosen
        r2_inside, r2 = (errors.r2(y, model.predict(X)) for X, y in (inside, wider))
        names = {"subset": f"{len(box.ranges)} variables", "case": case, "equation": case}
        rows.append(names | {"predicted": model.text(), "r2": r2, "r2_inside": r2_inside})
        progress.update(case + 1)
    return pd.DataFrame(rows).assign(arm=arm, test_set="boxes", points=points, noise=noise, seed=0)
