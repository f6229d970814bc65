"""Description length: the nats that it takes to send a form, its constants and the residuals."""

import math

import numpy as np
from numba import njit

from askfit.engine.forms import Form
from askfit.engine.proposer import Proposer

LIBRARY_SHARE = 0.75  # of the prior; the rest goes to every form that the grammar can write
TERM_NATS, X_NATS, POWER_NATS, FUNCTION_NATS = 1.3, 0.5, 0.5, 2.3
RARE_NATS = {"logsq": 3.0, "abs": 2.0, "atan": 1.5, "tanh": 1.0, "rise": 1.0, "sqrt": 0.5}
POLE_NATS = 2.0  # for each pole among the points
INNER_SIZE = 2.0  # of a constant inside a function, where x reaches 1


def form_nats(form: Form, text: str, proposer: Proposer) -> float:
    """`text` is the form's key. The network has no say here: it has already seen the data."""
    anywhere = math.log(1 - LIBRARY_SHARE) - grammar_nats(form)
    # A rounded logarithm is a variant of the plain one.
    rounded = text.count("logsq")
    place = proposer.places.get(text.replace("logsq", "log"))
    if place is None:
        return -anywhere
    drawn = math.log(LIBRARY_SHARE) + proposer.log_shares[place] - rounded * RARE_NATS["logsq"]
    return -max(anywhere, drawn) - math.log1p(math.exp(-abs(anywhere - drawn)))


def grammar_nats(form: Form) -> float:
    nats = TERM_NATS * len(form)
    for term in form:
        for kind, inner, power, _ in term.factors:
            nats += (
                FUNCTION_NATS + RARE_NATS.get(kind, 0) + grammar_nats(inner) if inner else X_NATS
            )
            nats += POWER_NATS * abs(power - 1)
    return nats


@njit(cache=True, error_model="numpy")
def constant_nats(
    slopes: np.ndarray,
    constants: np.ndarray,
    parts: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    variance: float,
) -> float:
    """Each constant's size, and its digits to the precision that the data fix (Laplace's method).

    A constant that others make redundant costs nothing. y has a standard deviation of 1.
    """
    size, points = slopes.shape
    usual = np.full(size, INNER_SIZE)
    for part in range(len(parts)):
        curve = slopes[parts[part, 3]] / weights
        # An outer weight is expected to give its term about the spread of y, or else its level.
        spread, level = curve.std(), abs(curve[0]) / np.hypot(1, y.mean())
        usual[parts[part, 3]] = 1 / (spread if spread > 1e-9 * abs(curve[0]) else level)
    stacked = np.zeros((size, points + size))
    nats = 0.0
    for i in range(size):
        reach = np.hypot(usual[i], constants[i])
        for p in range(points):
            stacked[i, p] = slopes[i, p] * reach / np.sqrt(variance)
        stacked[i, points + i] = 1
        for j in range(i):  # Gram-Schmidt, for half the log-determinant of I + J'J
            along = 0.0
            for p in range(points + size):
                along += stacked[i, p] * stacked[j, p]
            for p in range(points + size):
                stacked[i, p] -= along * stacked[j, p]
        norm = np.sqrt((stacked[i] ** 2).sum())
        stacked[i] /= norm
        nats += np.log(norm) + np.log(reach / usual[i])
    return nats


def residual_nats(error: float, points: int, variance: float) -> float:
    return (points * math.log(variance) + error / variance) / 2
