"""How a nest and a goal are laid out, so that compiled code can read them.

A nest is a sum of terms. A term is a weight, times a power of each variable, times factors. A
factor is a function of another such sum, to a power. So x1*x2/sqrt(1 - x2**2/x3**2) has one term,
whose one factor is ONE_PLUS of one term, to the power -0.5.

Powers are taken of sizes, and signs are kept apart: x**3 is |x|**3 with an odd sign. An exponent
can then take any value, whatever the sign of x.
"""

from typing import NamedTuple

import numpy as np

MOST_VARIABLES = 10
TERM, ONE_PLUS, BRACKET, EXP, EXP_MINUS_ONE, SIN, COS, TANH, LOG, ASIN, ACOS, ATAN = range(12)
NAMES = {EXP: "exp", SIN: "sin", COS: "cos", TANH: "tanh", LOG: "log"}
NAMES |= {ASIN: "asin", ACOS: "acos", ATAN: "atan"}

# A nest is an array of these. Each is followed by those inside it, which are deeper.
NODE = np.dtype(
    [
        ("kind", np.int64),  # TERM, or a factor's function
        ("depth", np.int64),  # even for a term, and odd for a factor
        ("value", np.float64),  # a term's weight, or a factor's power
        ("odd", np.int64),  # a bit for each variable whose sign counts; for a factor, 1 or 0
        ("free", np.int64),  # likewise, for the exponents that a fit may change
        ("exponents", np.float64, MOST_VARIABLES),
    ]
)

# What is compared with the target: the nest's value itself, its log, or its asinh.
PLAIN_LOSS, LOG_LOSS, ASINH_LOSS = range(3)


class Goal(NamedTuple):
    """The rows that a nest is fitted to, and how a miss is measured."""

    logs: np.ndarray  # (variables, rows): log|x| less its mean, and 0 where x is
    signs: np.ndarray  # (variables, rows): 1, -1 or 0
    signed: int  # a bit for each variable that is ever negative
    zeroed: int  # and for each that is ever zero
    loss: int
    target: np.ndarray  # (rows,) after the loss's function
    sides: np.ndarray  # (rows,) the signs that the nest should have, which a log does not show
    weights: np.ndarray  # (rows,) of the residuals
    scale: np.ndarray  # (rows,) multiplies the nest under an asinh
