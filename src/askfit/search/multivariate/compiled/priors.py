"""The prior on the constants, which is broad, with spikes at the weights that laws often have."""

import numpy as np

from askfit.compiling import allocating, entry
from askfit.search.multivariate.compiled.edits import Expression
from askfit.search.multivariate.compiled.program import WEIGHT
from askfit.solve.covariance import MIN_SCALE, RANK_TOLERANCE
from askfit.solve.vectors import dot, fill, l1_norm, remove_component, scale, subtract

# A weight's prior is so many times as wide as the weight is large. An exponent's has a fixed width.
WEIGHT_PRIOR_WIDTH, EXPONENT_PRIOR_WIDTH = 3.0, 1.5
# Laws often have a weight of 1, 2 or 1/2 in the user's units, so the prior has spikes there.
SPIKES = ((1.0, 0.3), (2.0, 0.04), (0.5, 0.04))  # Each pair is a weight and its probability.


def prior_widths(constants: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Return the standard deviation of the broad prior of each of a `Fit`'s constants."""
    weight_widths = WEIGHT_PRIOR_WIDTH * np.abs(constants)
    return np.where(slots[:, 1] == WEIGHT, weight_widths, EXPONENT_PRIOR_WIDTH)


@entry
def spike_saving(
    expression: Expression,
    slots: np.ndarray,
    jacobian: np.ndarray,
    variance: float,
    centres: np.ndarray,
    y_unit: float,
) -> float:
    """Return the nats that the spikes save, by the Savage-Dickey density ratio.

    `slots` and `jacobian` are a `Fit`'s, and `centres` and `y_unit` are a `LogScaler`'s.
    """
    errors, saving = _standard_errors(jacobian), 0.0
    for constant in range(len(slots)):
        if slots[constant, 1] != WEIGHT:
            continue
        term, odds = expression[slots[constant, 0]], 1.0
        size = abs(term["value"])
        error = errors[constant] * np.sqrt(variance) / size  # It is relative.
        log_size = np.log(size) + (0.0 if term["depth"] else np.log(y_unit))  # in the user's units
        for variable in range(len(centres)):
            log_size -= term["exponents"][variable] * centres[variable]
        for spike, probability in SPIKES:
            z_score = (log_size - np.log(spike)) / error
            ratio = WEIGHT_PRIOR_WIDTH / error * np.exp(-z_score * z_score / 2)
            odds += probability * (ratio - 1 if 0 < ratio < np.inf and not term["free"] else -1.0)
        saving += np.log(odds)
    return saving


@allocating
def _standard_errors(jacobian: np.ndarray) -> np.ndarray:
    """Return those of `Covariance`, but by Gram-Schmidt. An undetermined constant's is huge."""
    size, rows = jacobian.shape
    augmented, inverse = np.empty((size, rows + size)), np.empty((size, size))
    for i in range(size):
        unit = max(l1_norm(jacobian[i]), MIN_SCALE)
        fill(augmented[i], 0.0)
        fill(inverse[i], 0.0)
        for row in range(rows):
            augmented[i, row] = jacobian[i, row] / unit
        augmented[i, rows + i], inverse[i, i] = RANK_TOLERANCE, 1 / unit
        for j in range(i):  # The same steps on the identity give the triangular factor's inverse.
            subtract(inverse[i], remove_component(augmented[i], augmented[j]), inverse[j])
        norm = np.sqrt(dot(augmented[i], augmented[i]))
        scale(augmented[i], 1 / norm)
        scale(inverse[i], 1 / norm)
    errors = np.empty(size)
    for i in range(size):
        errors[i] = 0.0
        for j in range(i, size):
            errors[i] = np.hypot(errors[i], inverse[j, i])
    return errors
