"""Description length: the nats that it takes to send a form and its constants.

A nat is 1.44 bits. One nat fewer makes a formula e times as probable. `Noise` prices the residuals.
"""

import math
from collections.abc import Mapping

import numpy as np

from askfit.compiling import entry
from askfit.engine.forms.form import Form
from askfit.engine.forms.shapes import LOG_SHARES
from askfit.solve.covariance import precision_nats
from askfit.solve.separable import WEIGHT
from askfit.solve.vectors import dot, fill

LIBRARY_SHARE = 0.75  # of the prior; the rest goes to every form that the grammar can write
TERM_NATS, X_NATS, POWER_NATS, FUNCTION_NATS = 1.3, 0.5, 0.5, 2.3
RARE_NATS = {"logsq": 3.0, "abs": 2.0, "atan": 1.5, "tanh": 1.0, "rise": 1.0, "sqrt": 0.5}
RARE_NATS |= {"ramp": 1.0, "step": 1.0, "clip": 1.5}
ORIGIN_NATS = 4.0  # for each variable that is not counted from zero
POLE_NATS = 2.0  # for each pole among the points
INNER_SIZE = 2.0  # of a constant inside a function, where x reaches 1


def form_nats(form: Form, key: str, log_prior: Mapping[str, float]) -> float:
    """`log_prior` has the library's shares. The network, which saw the data, has no say."""
    anywhere = math.log(1 - LIBRARY_SHARE) - _grammar_nats(form)
    # A rounded logarithm is a variant of the plain one.
    if (log_share := log_prior.get(key.replace("logsq", "log"), LOG_SHARES.get(key))) is None:
        return -anywhere
    drawn = math.log(LIBRARY_SHARE) + log_share - key.count("logsq") * RARE_NATS["logsq"]
    return -max(anywhere, drawn) - math.log1p(math.exp(-abs(anywhere - drawn)))


def _grammar_nats(form: Form) -> float:
    nats = TERM_NATS * len(form)
    for term in form:
        for kind, inner, power, _ in term.factors:
            nats += (
                FUNCTION_NATS + RARE_NATS.get(kind, 0) + _grammar_nats(inner) if inner else X_NATS
            )
            nats += POWER_NATS * abs(power - 1)
    return nats


@entry
def constant_nats(
    jacobian: np.ndarray,
    constants: np.ndarray,
    parts: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    variance: float,
) -> float:
    """Each constant's size, and its digits to the precision that the data fix.

    The arguments are those of a `Solution`, its `Separable` and its `Noise`, in the search's units.
    """
    widths, curve, nats = np.empty(len(constants)), np.empty(len(y)), 0.0
    fill(widths, INNER_SIZE)
    for part in range(len(parts)):
        weight, mean, mean_y = parts[part, WEIGHT], 0.0, 0.0
        for row in range(len(y)):
            curve[row] = jacobian[weight, row] / weights[row]
            mean, mean_y = mean + curve[row] / len(y), mean_y + y[row] / len(y)
        size = abs(curve[0])
        for row in range(len(y)):
            curve[row] -= mean
        # An outer weight is expected to give its term about the spread of y, or else its level.
        spread = math.sqrt(dot(curve, curve) / len(y))
        widths[weight] = 1 / (spread if spread > 1e-9 * size else size / math.hypot(1, mean_y))
    for i in range(len(constants)):
        reach = math.hypot(widths[i], constants[i])
        nats, widths[i] = nats + math.log(reach / widths[i]), reach
    return nats + precision_nats(jacobian, widths, variance)
