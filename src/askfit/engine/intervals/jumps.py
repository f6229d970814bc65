"""The uncertainty of a jump's position. It has no slope, so each gap between rows is tried."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from askfit.engine.jumps import OFFSETS, find_jumps
from askfit.engine.model import LEVEL, Constant, Model
from askfit.engine.ranges import clamped
from askfit.expr.tree import number, with_shared
from askfit.solve.least_squares import solve
from askfit.solve.marquardt import Descent
from askfit.solve.separable import separate

DESCENT = Descent(max_iterations=30, tolerance=1e-9)
HOPELESS = 40  # Gaps are tried outward until chi-squared has risen by this much.
MIN_PROBABILITY = 0.002


class Placement(NamedTuple):
    """A stretch in which a jump may lie, with the constants that fit best if it does."""

    low: float
    high: float
    values: np.ndarray  # (constants,)
    probability: float


@np.errstate(all="ignore")
def place_jumps(model: Model) -> dict[int, list[Placement]]:
    """Return the probable placements of each jump in ascending order, by its constant's index."""
    fixed = {i: number(c.value) for i, c in enumerate(model.constants) if c.fixed}
    template, placed = with_shared(model.template, fixed), {}
    for index, flips in find_jumps(template, model.values, model.data.X).items():
        if flips[0] < model.values[index] <= flips[-1]:
            found = sorted(_placements(model, index, flips), key=lambda one: one.low)
            total = sum(one.probability for one in found)
            found = [one._replace(probability=one.probability / total) for one in found]
            placed[index] = [one for one in found if one.probability > MIN_PROBABILITY]
    return {index: found for index, found in placed.items() if found}


def _placements(model: Model, index: int, flips: np.ndarray) -> Iterator[Placement]:
    """Yield stretches with unnormalised probabilities. Far off, one gap stands for several."""
    fixed = {i: number(c.value) for i, c in enumerate(model.constants) if c.fixed}
    formula = separate(clamped(with_shared(model.template, fixed), model.bounds))
    variance = float(np.fmax(model.variance, 1e4 * model.data.noise.perfect_variance))
    own, dof = int(flips.searchsorted(model.values[index])) - 1, max(model.dof, 1)
    edges = np.unique((own + OFFSETS).clip(0, len(flips) - 1))
    first, (lowest, highest) = int(edges.searchsorted(own)), model.limits[:, index]
    for stretches in (range(first, len(edges) - 1), range(first - 1, -1, -1)):
        for stretch in stretches:
            low, high = flips[edges[stretch : stretch + 2]].clip(lowest, highest).tolist()
            start = np.where(np.arange(len(model.values)) == index, (low + high) / 2, model.values)
            values, rss, *_ = solve(formula, model.data.weighted, start[None], DESCENT)
            if not (rise := max(rss - model.misfit, 0) / variance) < HOPELESS or low == high:
                break
            likelihood = (1 + rise / dof) ** (-dof / 2)
            yield Placement(low, high, values.clip(*model.limits), (high - low) * likelihood)


def jump_estimate(constant: Constant, placements: list[Placement]) -> Constant:
    """Return the constant with an error and an interval that span its probable placements."""
    low, high, probabilities = np.array([(p.low, p.high, p.probability) for p in placements]).T
    squares = ((low + high) / 2 - constant.value) ** 2 + (high - low) ** 2 / 12
    tails = np.array([1 - LEVEL, 1 + LEVEL]) / 2 * probabilities.sum()
    first, last = probabilities.cumsum().searchsorted(tails)
    return constant._replace(
        stderr=math.sqrt(np.average(squares, weights=probabilities)),
        low=float(np.fmin(constant.low, low[first])),
        high=float(np.fmax(constant.high, high[last])),
    )
