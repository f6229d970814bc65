"""This module chooses where to measure next when the user specifies the formula.

The designs are locally optimal: the formula is linearised at its fitted constants, or at the user's
starting values. A D-optimal design determines all the constants best. For derived quantities, the
design minimises the sum of their scaled variances, which for one quantity is c-optimality. Both are
found by an exchange algorithm on a fine grid.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from askfit.dataset import Dataset
from askfit.design.box import Box
from askfit.design.committee import Suggestions, discriminating_design, fill_space
from askfit.error_models import Scatter
from askfit.errors import InputError
from askfit.expr.program import evaluate_with_jacobian
from askfit.fit.fitting import fit
from askfit.fit.intervals.profile import NO_INPUTS, Quantity, read_quantities
from askfit.fit.model import Constant, Model, with_values
from askfit.fit.options import Options
from askfit.fit.parametric.formula import UserFormula
from askfit.solve.separable import WEIGHT, separate

GRID_POINTS, GRID_STEPS = 1001, 2000  # The grid's values are rounded to this many steps of a range.
# This fraction of a candidate's mean information keeps the information matrix invertible.
RIDGE = 1e-9
MAX_PASSES, MAX_EXCHANGED = 30, 50  # A design of more than MAX_EXCHANGED points gets one pass.

# It takes the constants' covariance so far, and returns what each candidate would gain.
Criterion = Callable[[np.ndarray], np.ndarray]


def suggest_for_formulas(
    data: Dataset,
    box: Box,
    count: int,
    formulas: Sequence[UserFormula],
    options: Options,
    derive: Sequence[str],
) -> Suggestions:
    """Return `count` points that best determine one formula, or that tell several apart.

    `derive` defines quantities to determine in place of the constants. With too few points for a
    fit and no starting values, the points cover the box instead.
    """
    quantities = read_quantities(derive, formulas[0].names)
    needed = max(len({*formula.names} - {*options.known.fixed}) for formula in formulas)
    if len(formulas) > 1:
        needed += 1  # Telling formulas apart needs a residual.
    if len(data) and data.distinct >= max(needed, 2):
        results = []
        for formula in formulas:
            constraints = options.known.restricted_to(formula.names)
            results.append(fit(data, replace(options, formula=formula, known=constraints)))
        if len(formulas) > 1:
            design = discriminating_design([result.chosen for result in results], box, count)
        else:
            design = optimal_design(results[0].chosen, box, count, quantities)
        return design._replace(outliers=results[0].outliers if results[0].set_aside else None)
    reason = "there are too few points to fit, so this covers the range"
    if len(formulas) == 1:
        if model := _model_at_guesses(formulas[0], data, options):
            return optimal_design(model, box, count, quantities, options.errors)
        reason += ". A starting value for each constant would give better points"
    return fill_space(box, data.X, count)._replace(reasons=[reason] * count)


@np.errstate(all="ignore")
def optimal_design(
    model: Model, box: Box, count: int, quantities: list[Quantity], errors: str | None = None
) -> Suggestions:
    """Return the `count` points that best determine the quantities, given the model's data.

    With no quantities they are the D-optimal points, of which there are as many as constants. The
    data then decide only their order, and which of them to repeat. If the model has no data,
    `errors` names the error model to assume.
    """
    is_free = [not constant.fixed for constant in model.constants]
    if not any(is_free):
        raise InputError("The formula has no free constant for a measurement to determine.")
    grid = _candidate_grid(box)
    y, jacobian = evaluate_with_jacobian(model.template, grid, model.values)
    scatter = model.data.noise.scatter(1.0) if len(model.data) else _assumed_scatter(errors, y)
    # Each candidate would add one of these rows to the weighted Jacobian.
    rows = jacobian[:, is_free] / scatter.at(y, grid)[:, None]
    rows = np.where(np.isfinite(y)[:, None], rows, 0).clip(-1e100, 1e100)
    if not rows.any():
        raise InputError("Within this range, the formula does not depend on its constants.")
    units = np.sqrt((rows**2).mean(axis=0)).clip(1e-300)  # They make the columns alike in size.
    rows = rows / units
    information = ridge = RIDGE * np.eye(sum(is_free))
    if len(model.data):
        measured = model.jacobian[:, is_free] / units
        information = ridge + measured.T @ measured

    def prediction_variance(covariance: np.ndarray) -> np.ndarray:
        return ((rows @ covariance) * rows).sum(axis=1)

    if quantities:
        jacobians = [evaluate_with_jacobian(q.tree, NO_INPUTS, model.values)[1] for q in quantities]
        gradients = np.vstack(jacobians)[:, is_free] / units
        if not gradients.any(axis=1).all():
            raise InputError("A derived quantity must depend on a constant that is fitted.")
        # Each quantity is scaled by the standard error that measuring the whole grid would give.
        variances = ((gradients @ np.linalg.inv(rows.T @ rows + ridge)) * gradients).sum(axis=1)
        gradients /= np.sqrt(variances)[:, None]

        def variance_reduction(covariance: np.ndarray) -> np.ndarray:
            squares = ((rows @ covariance @ gradients.T) ** 2).sum(axis=1)
            return squares / (1 + prediction_variance(covariance))

        chosen = _exchange(rows, information, count, variance_reduction)
        reason = f"this most reduces the uncertainty of {' and '.join(q.name for q in quantities)}"
    else:
        # The point with the largest prediction variance raises the determinant the most.
        support = _exchange(rows, ridge, sum(is_free), prediction_variance)
        chosen, reason = [], "this is one of the points that fix the constants best (D-optimal)"
        for _ in range(count):
            untried = [index for index in support if index not in chosen] or support
            gains = prediction_variance(np.linalg.inv(information + rows[chosen].T @ rows[chosen]))
            chosen.append(untried[int(gains[untried].argmax())])
    return Suggestions(grid[chosen], [reason] * count, grid, y[None], model.data.noise.kind)


def _candidate_grid(box: Box) -> np.ndarray:
    """Return the candidate points, (candidates, variables).

    One input gets a logarithmic grid as well, since a half-saturation constant may be a thousandth
    of the range.
    """
    if len(box.ranges) > 1:
        return box.candidates(GRID_POINTS)
    span, fractions = box.ranges[0], np.linspace(0, 1, GRID_POINTS)
    # Beyond its `knee`, a span's points are evenly spaced on a logarithmic scale.
    log_span = span._replace(knee=1e-7 * np.ptp(box.ends))
    return np.union1d(span.at(fractions, GRID_STEPS), log_span.at(fractions, GRID_STEPS))[:, None]


def _assumed_scatter(errors: str | None, y: np.ndarray) -> Scatter:
    """Return the shape of an error model's scatter about the curve `y`, with no data to go by."""
    power = {"relative": 1.0, "lognormal": 1.0, "combined": 1.0, "poisson": 0.5}.get(
        errors or "", 0.0
    )
    floor = 0.1 if errors == "combined" else 1e-3  # It is a fraction of the largest |y|.
    return Scatter(1.0, power, least=floor * np.abs(y[np.isfinite(y)]).max(initial=0))


def _exchange(rows: np.ndarray, information: np.ndarray, count: int, gain: Criterion) -> list[int]:
    """Return the indices of the `count` best `rows` to add to this information matrix.

    The first pass chooses them greedily. Each later pass replaces every one in turn by the best
    given all the others, until nothing changes.
    """
    chosen: list[int] = []
    for _ in range(MAX_PASSES if count <= MAX_EXCHANGED else 1):
        before = list(chosen)
        for slot in range(count):
            others = rows[chosen[:slot] + chosen[slot + 1 :]]
            best = int(gain(np.linalg.inv(information + others.T @ others)).argmax())
            chosen[slot : slot + 1] = [best]
        if chosen == before:
            break
    return chosen


def _model_at_guesses(formula: UserFormula, data: Dataset, options: Options) -> Model | None:
    """Return a model with no rows at the user's starting values, or None if they gave none.

    A constant that only scales a term needs no starting value, and is set to 1.
    """
    start, fixed = options.known.start, options.known.fixed
    linear = separate(formula.template).parts[:, WEIGHT]
    values = {formula.names[index]: 1.0 for index in linear if index >= 0} | {**start, **fixed}
    if missing := [name for name in formula.names if name not in values]:
        if start:
            raise InputError(f"With so few points, {missing[0]} needs a starting value too.")
        return None
    constants = tuple(Constant(n, values[n], np.inf, fixed=n in fixed) for n in formula.names)
    tree = with_values(formula.template, [constant.value for constant in constants])
    return Model(tree, formula.template, constants, np.empty((0, 0)), data[np.arange(0)])
