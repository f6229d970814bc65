"""This module allows for errors in x, by orthogonal distance regression.

The fit minimises the squared errors of y and of x together, each in units of its sigma. It does so
by repeated least squares on working values, as Britt and Luecke do. Each row is moved to the
nearest point of the current curve. Its y is carried there along the tangent, and its variance is
that of y plus that of x times the squared slope. The rest of askfit then needs no change, since the
working values have the optimum and the covariance of the full problem.

If the user gives no sigmas for y, their size is estimated from what the errors in x leave over.
"""

from dataclasses import dataclass, replace

import numpy as np

from askfit.dataset import Dataset
from askfit.error_models import ROUNDING, GivenNoise, noise_for
from askfit.expr.program import Functions, evaluate
from askfit.expr.tree import Node

PROJECTION_STEPS = 12  # The nearest point is sought with this many damped Gauss-Newton steps.
# An estimated sigma of y is at least this fraction of what the errors in x contribute on average.
# Otherwise rows where the curve is flat would get unlimited weight.
MIN_Y_FRACTION = 0.03
UNEQUAL_NATS = 2.0  # Unless they are stated, errors of y that vary must gain this over equal ones.


@dataclass(frozen=True, eq=False)
class EffectiveNoise(GivenNoise):
    """The sigmas combine the errors of y with those of x, and `y` is the working response."""

    y_errors: str  # the error model of y alone

    @property
    def is_known(self) -> bool:
        """Return whether the errors of y were known, and not estimated."""
        return self.y_errors in ("given", "poisson")

    @property
    def name(self) -> str:
        """Return the error model of y alone."""
        return self.y_errors


@np.errstate(all="ignore")
def with_x_errors(
    data: Dataset, template: Node, values: np.ndarray, dof: int, moves_rows: bool = True
) -> Dataset:
    """Return the working values for this curve. `dof` is the fit's residual degrees of freedom.

    The rows keep their order. Without `moves_rows` they also keep their X and y, and only get the
    effective variances, which is good enough to choose a formula.
    """
    measured, X = data.measured, data.X
    assert data.x_sigma is not None
    indicators = ((0, 0), (0, data.indicators))  # These columns are exact.
    x_sigma = np.pad(data.x_sigma, indicators)
    measured_X = data.measured_X

    def linearised(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the curve, its slopes, and y carried along the tangent from the measured x."""
        result = Functions.of([template], values[None]).with_derivatives(X, by_constant=False)
        slopes = np.nan_to_num(result.by_x[0], nan=0, posinf=0, neginf=0)
        return result.y[0], slopes, measured.y + (slopes * (X - measured_X)).sum(axis=1)

    curve, slopes, y = linearised(X)
    from_x = np.hypot.reduce(slopes * x_sigma, axis=1)
    y_errors, y_sigma = _errors_of_y(data, curve, y - curve, from_x, dof)

    def distances(X: np.ndarray) -> np.ndarray:
        along_x = np.nansum(((X - measured_X) / x_sigma) ** 2, axis=1)
        return along_x + ((measured.y - evaluate(template, X, values)) / y_sigma) ** 2

    damping = np.ones((len(X), 1))
    for _ in range(PROJECTION_STEPS if moves_rows else 0):
        pull = (y - curve) / (y_sigma**2 + from_x**2)
        proposal = X + damping * (measured_X + x_sigma**2 * slopes * pull[:, None] - X)
        is_nearer = (distances(proposal) <= distances(X))[:, None]
        X, damping = np.where(is_nearer, proposal, X), np.where(is_nearer, damping, damping / 3)
        curve, slopes, y = linearised(X)
        from_x = np.hypot.reduce(slopes * x_sigma, axis=1)
    sigma, precision, is_stated = (
        np.hypot(y_sigma, from_x),
        data.noise.precision,
        data.noise.is_stated,
    )
    noise = EffectiveNoise(y, sigma, y_errors, precision=precision, is_stated=is_stated)
    return replace(data, X=X, noise=noise, original=measured)


def _errors_of_y(
    data: Dataset, curve: np.ndarray, residuals: np.ndarray, from_x: np.ndarray, dof: int
) -> tuple[str, np.ndarray]:
    """Return the error model of y alone, and its sigmas, (rows,).

    Errors in x can imitate errors of y that vary, so equal ones are tried beside the current model.
    """
    from scipy.optimize import minimize_scalar  # This is slow to import, and seldom needed.

    current, measured = data.noise.name, data.measured.noise
    if current in ("given", "poisson"):
        noise = measured if current == "given" else noise_for(curve, current, measured)
        return current, 1 / noise.weights

    def nats(log_size: float, shape: np.ndarray) -> float:
        """Return minus the log-likelihood, with the constants' share of the rows taken out."""
        sigma = np.hypot(np.exp(log_size) * shape, from_x)
        return float(np.nansum((residuals / sigma) ** 2) / 2 + max(dof, 1) * np.log(sigma).mean())

    smallest = max(MIN_Y_FRACTION * np.median(from_x), ROUNDING * measured.y_spread)
    choices = []
    for kind in {current} if measured.is_stated else {current, "equal"}:
        shape = 1 / noise_for(curve, kind, measured).weights
        shape /= np.median(shape)
        largest = max(2 * np.nanmax(np.abs(residuals) / shape), 2 * smallest)
        limits = np.log([smallest, largest])
        best = minimize_scalar(nats, bounds=limits, args=(shape,), options={"xatol": 1e-9})
        choices.append((best.fun + UNEQUAL_NATS * (kind != "equal"), kind, np.exp(best.x) * shape))
    return min(choices, key=lambda choice: choice[:2])[1:]
