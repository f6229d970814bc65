"""Tables drawn from laws, and the rule by which a formula has recovered one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sympy

from askfit.expr.program import evaluate
from askfit.expr.symbolic import to_sympy
from askfit.expr.tree import ONE, Node
from askfit.seeds import random_stream
from askfit.studies.engine.several.laws import Law, generated_law, laws_in

FRESH_POINTS = 500
EXACT = 1e-6
LEAST_SIZE = 1e-3  # of the median |y|; a smaller one counts as that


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
        sizes = np.maximum(np.abs(self.fresh_y), LEAST_SIZE * np.median(np.abs(self.fresh_y)))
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
