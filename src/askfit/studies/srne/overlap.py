"""Telling when two equations are one function, so that a test equation is never learned from."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from askfit.expr.program import Functions
from askfit.expr.tree import Node
from askfit.seeds import random_stream

_PROBE = random_stream("probe").uniform(-1, 1, (24, 1))


def probe(functions: Functions, x_limit: float) -> np.ndarray:
    """(functions, points): values at points that are always the same."""
    return functions(_PROBE * x_limit)


def equal_rows(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which rows of probed values equal a row of `known`, wherever both are defined."""
    equal = np.zeros(len(values), bool)
    first = values[:, 0].copy()
    for other in known:
        rows = np.flatnonzero(_agree(first, other[0]))  # one point rules nearly all of them out
        comparable = (np.isfinite(values[rows]) & np.isfinite(other)).any(axis=1)
        equal[rows] |= comparable & _agree(values[rows], other).all(axis=1)
    return equal


def among(trees: Sequence[Node], others: Iterable[Node], x_limit: float) -> np.ndarray:
    """Which of `trees` are the same function as one of `others`."""
    known = probe(Functions.of(list(set(others))), x_limit)
    return equal_rows(probe(Functions.of(trees), x_limit), known)


def equal_to_any(others: Iterable[Node], x_limit: float) -> Callable[[Node], bool]:
    """As `among`, for one tree at a time."""
    known = probe(Functions.of(list(set(others))), x_limit)

    @lru_cache(maxsize=1 << 16)
    def test(tree: Node) -> bool:
        return bool(equal_rows(known, probe(Functions.of([tree]), x_limit)).any())

    return test


@np.errstate(invalid="ignore", over="ignore")
def _agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    defined = np.isfinite(first) & np.isfinite(second)
    return ~defined | np.isclose(first, second, rtol=1e-6, atol=1e-9)
