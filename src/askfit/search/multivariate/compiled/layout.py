"""How expressions and objectives are stored for compiled code, and the prior over expressions.

An expression is a sum of terms. A term is a weight, times a power of each variable, times factors.
A factor is a function of another such sum, raised to a power. For example,
x1*x2/sqrt(1 - x2**2/x3**2) has one term. Its one factor is ONE_PLUS of one term, to the power -0.5.

Powers are taken of absolute values, and signs are stored apart: x**3 is |x|**3 with its `odd` bit
set. An exponent can then be fitted as a real number, whatever the sign of x.
"""

from typing import NamedTuple

import numpy as np

from askfit.compiling import entry, inner

MAX_VARIABLES = 10
# These are the kinds of node. All but TERM are factors, named after what they do to their inner sum
# u: ONE_PLUS is 1 + u, BRACKET is u itself, EXP_MINUS_ONE is exp(u) - 1, and LOG is log|u|.
TERM, ONE_PLUS, BRACKET, EXP, EXP_MINUS_ONE, SIN, COS, TANH, LOG, ASIN, ACOS, ATAN = range(12)
FUNCTION_NAMES = {EXP: "exp", SIN: "sin", COS: "cos", TANH: "tanh", LOG: "log"}
FUNCTION_NAMES |= {ASIN: "asin", ACOS: "acos", ATAN: "atan"}

# An expression is an array of these records in pre-order: a node is followed by its descendants.
NODE = np.dtype(
    [
        ("kind", np.int64),
        ("depth", np.int64),  # It is even for a term, and odd for a factor.
        ("value", np.float64),  # This is a term's weight, or a factor's power.
        # A term has a bit for each variable whose sign multiplies it. A factor has one, for itself.
        ("odd", np.int64),
        ("free", np.int64),  # These bits likewise mark the exponents that a fit may change.
        ("exponents", np.float64, MAX_VARIABLES),  # Only a term uses them.
    ]
)

# The loss is the squared difference between the target and the expression's value, the log of its
# absolute value, or its asinh.
PLAIN_LOSS, LOG_LOSS, ASINH_LOSS = range(3)

COMMON_FUNCTION_NATS, RARE_FUNCTION_NATS = 1.5, 3.0  # Only exp, sin and cos are common.
ODD_SIGN_NATS = 1.0  # This is charged for a sign that its exponent does not imply, as in |x|.


class Objective(NamedTuple):
    """A weighted least-squares problem: the rows that an expression is fitted to, and the loss."""

    logs: np.ndarray  # (variables, rows) log|x| less its mean, or 0 where x is 0
    signs: np.ndarray  # (variables, rows) 1, -1 or 0
    negative_bits: int  # It has a bit for each variable that is ever negative.
    zero_bits: int  # It has a bit for each variable that is ever zero.
    loss: int
    target: np.ndarray  # (rows,) the values to fit, after any log or asinh
    target_signs: np.ndarray  # (rows,) their signs from before, which a log loses
    weights: np.ndarray  # (rows,) the factors on the residuals
    scale: np.ndarray  # (rows,) the factors on the expression inside an asinh


@inner
def exponent_length(exponent: float) -> float:
    """Return the nats that state a fixed exponent, which is a multiple of one half.

    Zero is free, and 1 and 2 are the cheapest others. A square root costs less than other halves.
    """
    size = abs(exponent)
    if size == 0 or size == 1 or size == 2:
        return 0.6 * (size + 1) if size else 0.0
    return 0.5 * size + (1.5 if size % 1 == 0 else 2.55 if size < 1 else 3.0)


@inner
def _large_exponent_penalty(exponent: float) -> float:
    """Charge for a huge power, which imitates an exponential and should cost more than one."""
    return 0.5 * max(abs(exponent) - 3, 0.0)


@entry
def structure_length(
    expression: np.ndarray, negative_bits: int, term_nats: float, free_nats: float
) -> float:
    """Return the nats that state an expression, apart from the digits of its constants.

    A term with its weight costs `term_nats`, and a free exponent costs `free_nats`. Signs are
    charged only for the variables in `negative_bits`.
    """
    length = 0.0
    for node in expression:
        kind, power = node["kind"], node["value"]
        if kind == TERM:
            length += term_nats
            for variable in range(MAX_VARIABLES):
                exponent, is_odd = node["exponents"][variable], node["odd"] >> variable & 1
                if node["free"] >> variable & 1:
                    length += free_nats + _large_exponent_penalty(exponent)
                    continue
                length += exponent_length(exponent)
                if negative_bits >> variable & 1 and is_odd != (exponent % 2 == 1):
                    length += ODD_SIGN_NATS
            continue
        if node["free"]:
            length += free_nats + _large_exponent_penalty(power)
        else:
            length += exponent_length(power)
        if kind == BRACKET:  # One of the weights inside it is redundant.
            length -= term_nats
        elif kind != ONE_PLUS:
            length += COMMON_FUNCTION_NATS if kind in (EXP, SIN, COS) else RARE_FUNCTION_NATS
    return length
