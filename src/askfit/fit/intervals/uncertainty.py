"""This module gives a fitted model's constants their standard errors and 95% intervals.

`with_intervals` starts from the least-squares covariance of the fit in which nothing is rounded.
It widens that covariance for errors that may be correlated or unequal (see `posterior`), or
replaces it for repeated measures (see `subjects`). It then finds each constant's profile-likelihood
interval (see `profile`).

The position of a jump has no gradient, so least squares gives it no error. Its posterior comes from
refitting with the jump in each nearby gap between rows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askfit.error_models import EXACT_MARGIN
from askfit.expr.program import evaluate_with_jacobian
from askfit.expr.tree import shared
from askfit.fit.intervals.posterior import ErrorPosterior, LinearFit
from askfit.fit.intervals.profile import estimate
from askfit.fit.intervals.subjects import Subjects, basis_of
from askfit.fit.model import CONFIDENCE_LEVEL, GAP_OFFSETS, Constant, Model, clamped, find_jumps
from askfit.solve.least_squares import SolverSettings, solve
from askfit.solve.separable import separate

MIN_DOF = 2  # With fewer degrees of freedom, the residuals say nothing of the errors' structure.
JUMP_SOLVER = SolverSettings(max_iterations=30, tolerance=1e-9)
MAX_CHI2_RISE = 40  # A jump is moved outward, gap by gap, until chi-squared has risen by this much.
MIN_PROBABILITY = 0.002  # A less probable position of a jump is dropped.


def with_intervals(model: Model, profiled: bool = True) -> Model:
    """Return the model with standard errors and 95% intervals for its constants.

    They allow for correlated and unequal errors, unless the user stated the error model. Without
    `profiled`, they are the symmetric intervals of the linearised model, which are quicker.
    """
    return with_pooled_intervals([model], profiled)[0]


@np.errstate(all="ignore")
def with_pooled_intervals(models: Sequence[Model], profiled: bool = True) -> list[Model]:
    """Do as `with_intervals` for models, such as groups' fits, that share one error structure."""
    unrounded = _with_widened_covariances([model.unrounded or model for model in models])
    pairs = zip(models, unrounded, strict=True)
    return [_with_estimates(model, free, profiled) for model, free in pairs]


def shows_errors(model: Model) -> bool:
    """Return whether the structure of the errors should and can be inferred from the residuals.

    That needs errors that the user did not state, spare rows, and a fit that is not exact. The
    covariance of repeated measures needs no such structure.
    """
    if model.data.subjects is not None:
        return False
    if model.data.noise.is_stated or model.dof < MIN_DOF or not 0 < model.misfit < math.inf:
        return False
    return model.plain_factor.shape[1] > 0 and bool(np.isfinite(model.plain_factor).all())


@np.errstate(all="ignore")
def linearise(model: Model) -> LinearFit:
    """Return the model's linear approximation at its fitted constants.

    Errors in x move each row by a multiple of its own residual, which would then seem to explain
    that residual. So the model is linearised at the x that were measured.
    """
    data, to_basis = model.data, model.plain_factor / math.sqrt(model.variance)
    if data.x_sigma is not None:
        curve, jacobian = evaluate_with_jacobian(model.template, data.measured_X, model.values)
        if np.isfinite(basis := jacobian @ to_basis * data.noise.weights[:, None]).all():
            left, _, right = np.linalg.svd(basis, full_matrices=False)
            noise = replace(data.noise, y=curve + model.residuals)
            return LinearFit(replace(data, X=data.measured_X, noise=noise), curve, left @ right)
    return LinearFit(data, data.y - model.residuals, model.jacobian @ to_basis)


def _with_widened_covariances(models: Sequence[Model]) -> list[Model]:
    """Return the models with covariances that allow for the posterior over error structures."""
    if models and models[0].data.subjects is not None:
        return [with_subject_covariance(model) for model in models]
    usable = [index for index, model in enumerate(models) if shows_errors(model)]
    posterior = ErrorPosterior([linearise(models[index]) for index in usable])
    widened = list(models)
    for fit_index, index in enumerate(usable):
        model = models[index]
        widening = posterior.widening(fit_index, model.variance, model.dof_of_variance)
        if np.isfinite(widening).all():
            widened[index] = _with_factor(model, model.plain_factor @ widening)
    return widened


def with_subject_covariance(model: Model) -> Model:
    """Return a model of repeated measures with its cluster-robust covariance."""
    subjects, unit_factor = Subjects(model.data, basis_of(model)), model.unit_covariance.factor
    factor = unit_factor @ subjects.factor(model.residuals * model.data.noise.weights)
    model = _with_factor(model, factor)
    constants = tuple(
        constant if subjects.dof(direction) or constant.fixed else constant._replace(stderr=np.inf)
        for constant, direction in zip(model.constants, unit_factor, strict=True)
    )
    return replace(model, constants=constants)


def _with_factor(model: Model, factor: np.ndarray) -> Model:
    """Return the model with the covariance factor @ factor.T, and the errors that follow from it.

    A constant that is undetermined, or that positions a jump, keeps the error that it has.
    """
    jumps = find_jumps(model.template, model.values, model.data.X)
    is_new = [math.isfinite(c.stderr) and i not in jumps for i, c in enumerate(model.constants)]
    constants = tuple(
        constant._replace(stderr=float(np.hypot.reduce(row))) if changes else constant
        for constant, row, changes in zip(model.constants, factor, is_new, strict=True)
    )
    covariance = np.where(np.outer(is_new, is_new), factor @ factor.T, model.covariance)
    return replace(model, constants=constants, covariance=covariance, widened_factor=factor)


def _with_estimates(model: Model, unrounded: Model, profiled: bool) -> Model:
    """Return the model with the errors and intervals of `unrounded`, its widened free fit."""
    size = len(model.constants)
    covariance = unrounded.covariance[:size, :size].copy()
    model = replace(model, unrounded=unrounded) if model.unrounded else unrounded
    jumps = jump_posteriors(unrounded) if profiled else {}
    constants = []
    for index, constant in enumerate(model.constants):
        interval = estimate(model, constant.name, shared(index), profiled)
        constant = constant._replace(
            stderr=unrounded.constants[index].stderr,
            low=interval.low,
            high=interval.high,
            free_value=interval.free_value,
        )
        if index in jumps:
            constant = _with_jump_interval(constant, jumps[index])
            covariance[index, index] = constant.stderr**2
        constants.append(constant)
    return replace(model, constants=tuple(constants), covariance=covariance)


class JumpGap(NamedTuple):
    """A jump may lie anywhere from `low` to `high`, with this probability in all."""

    low: float
    high: float
    values: np.ndarray  # (constants,) These fit best if it does.
    probability: float


@np.errstate(all="ignore")
def jump_posteriors(model: Model) -> dict[int, list[JumpGap]]:
    """Return the probable gaps of each jump in ascending order, by its constant's index."""
    template, posteriors = model.with_fixed_values(model.template), {}
    for index, breakpoints in find_jumps(template, model.values, model.data.X).items():
        if breakpoints[0] < model.values[index] <= breakpoints[-1]:
            gaps = sorted(_nearby_gaps(model, index, breakpoints), key=lambda gap: gap.low)
            total = sum(gap.probability for gap in gaps)
            gaps = [gap._replace(probability=gap.probability / total) for gap in gaps]
            posteriors[index] = [gap for gap in gaps if gap.probability > MIN_PROBABILITY]
    return {index: gaps for index, gaps in posteriors.items() if gaps}


def _nearby_gaps(model: Model, index: int, breakpoints: np.ndarray) -> Iterator[JumpGap]:
    """Refit with one jump in each gap, outward on both sides, and yield the plausible gaps.

    Their probabilities are not normalised. Far from the fitted position, gaps are merged.
    """
    formula = separate(clamped(model.with_fixed_values(model.template), model.bounds))
    variance = float(np.fmax(model.variance, EXACT_MARGIN * model.data.noise.perfect_variance))
    fitted_gap, dof = int(breakpoints.searchsorted(model.values[index])) - 1, max(model.dof, 1)
    edges = np.unique((fitted_gap + GAP_OFFSETS).clip(0, len(breakpoints) - 1))
    first = int(edges.searchsorted(fitted_gap))
    for outward in (range(first, len(edges) - 1), range(first - 1, -1, -1)):
        for gap in outward:
            low, high = breakpoints[edges[gap : gap + 2]].clip(*model.limits[:, index]).tolist()
            guess = np.where(np.arange(len(model.values)) == index, (low + high) / 2, model.values)
            fit = solve(formula, model.data.weighted, guess[None], JUMP_SOLVER)
            chi2_rise = max(fit.rss - model.misfit, 0) / variance
            if not chi2_rise < MAX_CHI2_RISE or low == high:
                break
            # The variance is integrated out of the likelihood, and the position has a flat prior.
            likelihood = (1 + chi2_rise / dof) ** (-dof / 2)
            yield JumpGap(low, high, fit.constants.clip(*model.limits), (high - low) * likelihood)


def _with_jump_interval(constant: Constant, gaps: list[JumpGap]) -> Constant:
    """Return a jump's position with a standard error and an interval that span its posterior."""
    low, high, probabilities = np.array([(gap.low, gap.high, gap.probability) for gap in gaps]).T
    squares = ((low + high) / 2 - constant.value) ** 2 + (high - low) ** 2 / 12
    tails = np.array([1 - CONFIDENCE_LEVEL, 1 + CONFIDENCE_LEVEL]) / 2 * probabilities.sum()
    first, last = probabilities.cumsum().searchsorted(tails)
    return constant._replace(
        stderr=math.sqrt(np.average(squares, weights=probabilities)),
        low=float(np.fmin(constant.low, low[first])),
        high=float(np.fmax(constant.high, high[last])),
    )
