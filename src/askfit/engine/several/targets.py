"""Functions of y that may be simpler than y is, such as 1/y for 1/(a + b + c)."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from askfit.engine.several import nests
from askfit.engine.several.compiled import layout
from askfit.engine.several.frame import Frame, mean_log
from askfit.engine.several.nests import Nest

WIDEST_LOG = 300.0  # exp of more than this leaves no room to compute in


class Target(NamedTuple):
    """What a nest is fitted to, in units of its own, and how to get y from such a nest."""

    values: np.ndarray  # (rows,)
    undone: Callable[[Nest], Nest]


@np.errstate(all="ignore")
def targets_for(
    y: np.ndarray, frame: Frame, signs: np.ndarray, kinds: list[int]
) -> dict[str, Target]:
    """By name, those that these y and these kinds of factor allow.

    `signs` are the variables': (variables, rows).
    """
    z, found = y / frame.y_unit, {"y": Target(y / frame.y_unit, lambda nest: nest)}

    def offer(name: str, values: np.ndarray, kind: int, power: float, outer: Nest) -> None:
        if kind in kinds and np.isfinite(values).all():
            unit = math.exp(mean_log(values))
            found[name] = Target(values / unit, partial(_wrapped, unit, kind, power, outer))

    offer("1/y", 1 / z, layout.BRACKET, -1, nests.term(1))
    if (side := _sign_of(z, signs)) is not None:
        offer("y**2", z**2, layout.BRACKET, 0.5, side)
        offer("1/y**2", z**-2, layout.BRACKET, -0.5, side)
        offer("log", np.log(np.abs(z)), layout.EXP, 1, side)
    in_units, largest = nests.term(1 / frame.y_unit), np.abs(y).max()
    if largest < WIDEST_LOG and np.ptp(y) > 0.01:
        offer("exp", np.exp(y), layout.LOG, 1, in_units)
    if 0.3 < largest <= math.pi / 2:
        offer("sin", np.sin(y), layout.ASIN, 1, in_units)
        offer("tan", np.tan(y), layout.ATAN, 1, in_units)
    if 0.3 < largest <= math.pi and y.min() >= 0:
        offer("cos", np.cos(y), layout.ACOS, 1, in_units)
    return found


def _wrapped(unit: float, kind: int, power: float, outer: Nest, nest: Nest) -> Nest:
    inner = nests.copied(nest)
    inner["value"][inner["depth"] == 0] *= unit
    return nests.inserted(outer, 0, nests.factor(kind, power, inner))


def _sign_of(y: np.ndarray, signs: np.ndarray) -> Nest | None:
    """A term that is y's sign, if a product of the variables' signs is."""
    products = np.sign(y)[None]
    for sign in signs:
        products = np.concatenate([products, products * np.where(sign < 0, -1, 1)])
    agree = np.flatnonzero(np.abs(products.sum(axis=1)) == np.count_nonzero(y))
    if not len(agree):
        return None
    return nests.term(math.copysign(1, products[agree[0]].sum()), odd=int(agree[0]))
