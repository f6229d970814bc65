"""This module measures the shape of a curve, given its y at evenly spaced x."""

import numpy as np

from askfit.studies.common.metrics import ROUNDING_TOLERANCE

MAX_TURNS = 12  # A curve that changes direction more often than this is hard to read in a panel.
MAX_SHOWN_Y = 1e100  # Matplotlib's axes overflow on values near the largest float.


@np.errstate(all="ignore")
def turning_points(y: np.ndarray) -> np.ndarray:
    """Return the indices at which a curve changes direction, as it does at an extremum or a pole.

    Steps that are not finite, or that are only rounding error, have no direction.
    """
    steps = np.diff(y)
    (moving,) = np.nonzero(abs(steps) > ROUNDING_TOLERANCE * np.maximum(abs(y[1:]), 1))
    return moving[1:][np.diff(np.sign(steps[moving])) != 0]


def shown_range(y: np.ndarray) -> tuple[float, float]:
    """Return the low and high y to draw. Extremes are left out, since a pole would flatten all."""
    y = y[abs(y) < MAX_SHOWN_Y]
    low, high = np.quantile(y, [0.02, 0.98]) if len(y) else (0, 0)
    is_constant = high - low <= ROUNDING_TOLERANCE * max(abs(high), 1)
    margin = max(abs(high), 1) / 2 if is_constant else 0
    return float(low - margin), float(high + margin)
