"""The shortest of a nest's equal spellings, by a best-first search among them."""

import heapq
from contextlib import suppress

import numpy as np

from askfit.engine.several.judge import Verdict
from askfit.engine.several.spelling.algebra import Algebra, Sum, from_nest
from askfit.engine.several.spelling.rewrites import rewritten
from askfit.engine.several.spelling.writing import Writer, cost
from askfit.expr.program import evaluate
from askfit.expr.tree import Node

ROWS = 20_000  # that signs are judged on


@np.errstate(all="ignore")
def spelled(verdict: Verdict, X: np.ndarray, patience: int) -> tuple[Node, np.ndarray]:
    """A tree with shared constants in the user's units, and their values.

    `X` is the user's. The search ends after `patience` spellings in a row led to no shorter one.
    """
    frame, origins = verdict.frame, np.zeros(X.shape[1])
    origins[frame.columns] = frame.origins
    algebra = Algebra(X[:: len(X) // ROWS + 1] - origins)
    few = verdict.data.X
    wanted = verdict.at(few)[0]

    def written(terms: Sum) -> tuple[Node, np.ndarray]:
        writer = Writer(algebra, origins)
        return writer.tree(terms), np.array(writer.values)

    def is_same(terms: Sum) -> bool:
        """A division by a variable that has zeros is not, nor is a weight that underflows."""
        tree, values = written(terms)
        found, least = evaluate(tree, few, values), 1e-7 * np.median(np.abs(wanted))
        return bool((np.abs(found - wanted) <= 1e-5 * np.abs(wanted) + least).all())

    best = algebra.normal(from_nest(verdict.nest, frame))
    least, seen, idle = cost(best, algebra), {best}, 0
    waiting = [(least, 0, best)]
    while waiting and idle < patience:
        length, _, terms = heapq.heappop(waiting)
        with suppress(ArithmeticError):  # a weight out of range
            if length < least - 1e-9 and is_same(terms):
                best, least, idle = terms, length, 0
            for other in map(algebra.normal, rewritten(terms, algebra)):
                if other not in seen:
                    seen.add(other)
                    heapq.heappush(waiting, (cost(other, algebra), len(seen), other))
        idle += 1
    return written(best)
