"""The constants' standard errors and intervals, with all that makes them uncertain."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from askfit.engine.intervals.jumps import jump_estimate, place_jumps
from askfit.engine.intervals.posterior import ErrorPosterior, LinearFit
from askfit.engine.intervals.profile import estimate
from askfit.engine.jumps import find_jumps
from askfit.engine.model import Model
from askfit.expr.tree import shared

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
