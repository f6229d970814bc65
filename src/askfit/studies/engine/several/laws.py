"""Formulas of several variables with the ranges to sample: from a file, or from a generator."""

import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from askfit.errors import AskfitError
from askfit.expr.parser import COMMON_FUNCTIONS, CORPUS, parse
from askfit.expr.program import evaluate
from askfit.expr.tree import PI, Node
from askfit.seeds import random_stream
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
