"""The uncertainty of a jump's position. It has no slope, so each gap between rows is tried.

The constants' standard errors and intervals, with all that makes them uncertain.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askfit.expr.tree import number, shared, with_shared
from askfit.fit.intervals.posterior import ErrorPosterior, LinearFit
from askfit.fit.intervals.profile import estimate
from askfit.fit.model import LEVEL, OFFSETS, Constant, Model, clamped, find_jumps
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import separate

DESCENT = SolverSettings(max_iterations=30, tolerance=1e-9)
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


MIN_DOF = 2  # With fewer, the residuals say nothing of the errors' structure.


def with_intervals(model: Model, profiled: bool = True) -> Model:
    """Return the model with standard errors and 95% intervals. See `with_pooled_intervals`."""
    return with_pooled_intervals([model], profiled)[0]


@np.errstate(all="ignore")
def with_pooled_intervals(models: Sequence[Model], profiled: bool = True) -> list[Model]:
    """Return the models with standard errors and 95% intervals, pooling what shows their errors.

    These allow for correlated and unequal errors, unless the user stated the error model. They
    come from the fit in which no constant is rounded. Without `profiled` they are symmetric.
    """
    free_fits = widened([model.unrounded or model for model in models])
    pairs = zip(models, free_fits, strict=True)
    return [_with_estimates(model, free, profiled) for model, free in pairs]


def widened(models: Sequence[Model]) -> list[Model]:
    """Return the models with covariances that allow for the posterior of their errors."""
    usable = [index for index, model in enumerate(models) if shows_errors(model)]
    found = list(models)
    if usable:
        fits = [linearise(models[index]) for index in usable]
        posterior = ErrorPosterior(fits)
        for place, index in enumerate(usable):
            model = models[index]
            widening = posterior.widening(place, model.variance, model.dof_of_variance)
            if np.isfinite(widening).all():
                found[index] = _with_factor(model, model.plain_factor @ widening)
    return found


def shows_errors(model: Model) -> bool:
    """Return whether the residuals are to be asked about the errors, and can tell anything."""
    if model.data.noise.is_stated or model.dof < MIN_DOF or not 0 < model.misfit < math.inf:
        return False
    return model.plain_factor.shape[1] > 0 and bool(np.isfinite(model.plain_factor).all())


def linearise(model: Model) -> LinearFit:
    """Return the model's linear approximation at its constants."""
    basis = model.jacobian @ model.plain_factor / math.sqrt(model.variance)
    return LinearFit(model.data, model.data.y - model.residuals, basis)


def _with_factor(model: Model, factor: np.ndarray) -> Model:
    """Put in the new covariance, but leave what is undetermined or places a jump as it is."""
    jumps = find_jumps(model.template, model.values, model.data.X)
    is_new = [math.isfinite(c.stderr) and i not in jumps for i, c in enumerate(model.constants)]
    constants = tuple(
        constant._replace(stderr=float(np.hypot.reduce(row))) if changes else constant
        for constant, row, changes in zip(model.constants, factor, is_new, strict=True)
    )
    covariance = np.where(np.outer(is_new, is_new), factor @ factor.T, model.covariance)
    return replace(model, constants=constants, covariance=covariance, widened_factor=factor)


def _with_estimates(model: Model, free: Model, profiled: bool) -> Model:
    size = len(model.constants)
    covariance = free.covariance[:size, :size].copy()
    model = replace(model, unrounded=free) if model.unrounded else free
    jumps, constants = place_jumps(free) if profiled else {}, []
    for index, constant in enumerate(model.constants):
        found = estimate(model, constant.name, shared(index), profiled)
        constant = constant._replace(
            stderr=free.constants[index].stderr,
            low=found.low,
            high=found.high,
            free_value=found.free_value,
        )
        if index in jumps:
            constant = jump_estimate(constant, jumps[index])
            covariance[index, index] = constant.stderr**2
        constants.append(constant)
    return replace(model, constants=tuple(constants), covariance=covariance)
