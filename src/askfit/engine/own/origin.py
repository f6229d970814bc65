"""The user's formula on an x far from zero, such as years or Unix times.

There b*exp(-k*x) needs a b that no start would guess. So the formula is fitted from an origin among
the data, and its constants are then followed as that origin moves back to zero.
"""

import math

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.polish import Polished
from askfit.expr.program import evaluate
from askfit.expr.tree import Node, apply, number, with_leaves

FIRST_MOVE = 0.02  # of the data's width
GROWTH = 2.0  # of the distance moved, at each step
SAME_CURVE = 1e-10  # the share of y's variance by which two spellings of one curve may differ
ROWS = 50  # on which the constants are followed


def counted_from(template: Node, origins: np.ndarray) -> Node:
    """With x - origin in place of each variable."""

    def moved(leaf: Node) -> Node:
        origin = origins[int(leaf.value)] if leaf.op == "var" else 0
        return apply("sub", leaf, number(origin)) if origin else leaf

    return with_leaves(template, moved)


def origins_in(moved: Node, template: Node, variables: int) -> np.ndarray:
    """(variables,) from which `moved` is the template `counted_from`."""
    origins, waiting = np.zeros(variables), [(moved, template)]
    while waiting:
        new, old = waiting.pop()
        if old.op == "var" and new != old:
            origins[int(old.value)] = new.args[1].value
        waiting += zip(new.args, old.args, strict=False)
    return origins


@np.errstate(all="ignore")
def with_best_origin(direct: Polished, moved: Polished, origins: np.ndarray) -> Polished:
    """The formula as it was written wherever that can be had, and otherwise `moved`.

    If moving the origin makes it another function, as for a power law, only `direct` will do.
    """
    data = direct.data
    if not moved.rss * (1 + 1e-6) + data.noise.perfect_rss < direct.rss:
        return direct
    X = data.thinned(ROWS).X
    curve = Dataset.of(X, evaluate(moved.template, X, moved.values))
    # Shares of the way back to zero, and the constants there.
    first = FIRST_MOVE * float((np.ptp(X, axis=0) / np.abs(origins))[origins != 0].min())
    path = [(0.0, moved.values)]
    while (done := path[-1][0]) < 1:
        share = min(first * len(path) if len(path) < 3 else done * GROWTH, 1)
        template = counted_from(direct.template, origins * (1 - share))
        fit = Polished.of(template, _foreseen(path, share), curve)
        if not fit.rss < SAME_CURVE * len(X):
            return direct if len(path) < 3 else moved
        path.append((share, fit.values))
    return Polished.of(direct.template, path[-1][1], data).with_jumps_centred()


def _foreseen(path: list[tuple[float, np.ndarray]], share: float) -> np.ndarray:
    """A place or a phase moves evenly, and the weight of an exponential by even factors."""
    if len(path) < 3:
        return path[-1][1]
    (s0, v0), (s1, v1), (s2, v2) = path[-3:]

    def onward(a: np.ndarray, b: np.ndarray, times: float) -> np.ndarray:
        return np.array([b + (b - a) * times, b * (b / a) ** times])

    misses = np.nan_to_num(np.abs(onward(v0, v1, (s2 - s1) / (s1 - s0)) - v2), nan=math.inf)
    return np.choose(misses.argmin(axis=0), onward(v1, v2, (share - s2) / (s2 - s1)))
