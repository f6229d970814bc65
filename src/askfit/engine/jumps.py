"""Where a formula jumps. The data say only between which rows that is."""

import math
from collections import Counter

import numpy as np

from askfit.expr.program import with_slopes
from askfit.expr.tree import Node, shared_in

# The gaps that are tried, counted from the present one: the near ones, and ever fewer farther off.
OFFSETS = np.unique(np.outer([-1, 0, 1], np.geomspace(1, 1e6, 45).round().astype(int)))


@np.errstate(all="ignore")
def find_jumps(template: Node, values: np.ndarray, X: np.ndarray) -> dict[int, np.ndarray]:
    """For each constant that only places a jump, the sorted values at which a row changes sides."""
    arguments = [node.args[0] for node in template.walk() if node.op in ("step", "sign")]
    if not arguments:
        return {}
    everywhere, inside = (_uses(trees) for trees in ([template], arguments))
    flips = {}
    for argument in arguments:
        level, slopes = with_slopes(argument, X, values)
        is_placed = np.zeros(len(X), bool)  # Groups have a constant each, for their own rows.
        for index in reversed(shared_in(argument)):
            if everywhere[index] == inside[index] and not slopes[is_placed, index].any():
                is_placed |= slopes[:, index] != 0
                found = values[index] - level / slopes[:, index]  # exact where it enters linearly
                if len(found := np.unique(found[np.isfinite(found)])) > 1:
                    flips[index] = found
    return flips


def _uses(trees: list[Node]) -> Counter[int]:
    return Counter(int(node.value) for tree in trees for node in tree.walk() if node.op == "shared")


def gaps_near(flips: np.ndarray, value: float) -> np.ndarray:
    """The middles of gaps around `value`, the nearest first, so that it wins a tie."""
    offsets = OFFSETS[np.argsort(np.abs(OFFSETS), kind="stable")]
    right = [*dict.fromkeys((flips.searchsorted(value) + offsets).clip(1, len(flips) - 1))]
    return (flips[right] + flips[np.subtract(right, 1)]) / 2


def gap_at(flips: np.ndarray, value: float) -> float:
    """The width of the gap that `value` is in. It is infinite beyond all the rows."""
    right = int(flips.searchsorted(value))
    return float(flips[right] - flips[right - 1]) if 0 < right < len(flips) else math.inf
