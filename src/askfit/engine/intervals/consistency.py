"""Checks that the parts of a saved fit still belong together, as an edit may have parted them."""

import numpy as np

from askfit.engine.intervals.curve import Curve
from askfit.expr.program import evaluate
from askfit.expr.tree import Node
from askfit.seeds import random_stream

PROBES = 41
ROUNDING = 1e-6  # This fraction of the curve's size is no difference.
# A searched formula is rounded after its band is worked out, which moves it by this much at most.
MAX_STANDARD_ERRORS = 5


@np.errstate(all="ignore")
def find_inconsistency(curve: Curve, from_constants: Node | None) -> str:
    """Return a clause on what is impossible in the curve, or "" if nothing is.

    `from_constants` is the formula as the saved template and constants give it.
    """
    if curve.ends is None:
        return ""
    low, high = curve.ends
    if not (np.isfinite(curve.ends).all() and (low <= high).all()):
        return "its x_range is not a range"
    fractions = np.linspace(0, 1, PROBES)[:, None].repeat(len(low), axis=1)
    X = low * (1 - (fractions := random_stream(0).permuted(fractions, axis=0))) + high * fractions
    y = curve(X)
    if from_constants and _differ(y, evaluate(from_constants, X), 0.0):
        return "its formula does not have the values of its constants"
    if not curve.members:
        return ""
    if not all(np.isfinite([*m.values, *m.factor.flat, m.weight]).all() for m in curve.members):
        return "its band holds a number that is not finite"
    if not (curve.dof >= 1 and all(member.weight > 0 for member in curve.members)):
        return "its band has a weight or degrees of freedom that no fit gives"
    scatter = curve.scatter
    sizes = [scatter.sd, scatter.power, scatter.least, scatter.constant, *scatter.factors]
    if not (np.isfinite([*sizes, *scatter.knots]).all() and min(sizes) >= 0):
        return "its band has a scatter that no fit gives"
    bands = (member.at(X) for member in curve.members)
    if all(_differ(y, centre, MAX_STANDARD_ERRORS * stderr) for centre, stderr in bands):
        return "its band belongs to another formula"
    return ""


def _differ(first: np.ndarray, second: np.ndarray, allowed: np.ndarray | float) -> bool:
    """Return whether two curves differ at over a quarter of the points, as a jump may move."""
    size = np.nanmedian(np.abs(np.append(first[np.isfinite(first)], 0)))
    is_close = np.abs(first - second) <= allowed + ROUNDING * np.fmax(np.abs(first), size)
    return bool(np.mean(np.isfinite(second) & ~is_close) > 0.25)
