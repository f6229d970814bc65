"""How a nest and a goal are laid out, so that compiled code can read them.

A nest is a sum of terms. A term is a weight, times a power of each variable, times factors. A
factor is a function of another such sum, to a power. So x1*x2/sqrt(1 - x2**2/x3**2) has one term,
whose one factor is ONE_PLUS of one term, to the power -0.5.

Powers are taken of sizes, and signs are kept apart: x**3 is |x|**3 with an odd sign. An exponent
can then take any value, whatever the sign of x.

The nats that it takes to write a nest down, apart from its constants' digits.
"""

from typing import NamedTuple

import numpy as np

from askfit.compiling import entry, inner

MAX_VARIABLES = 10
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
        ("exponents", np.float64, MAX_VARIABLES),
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


COMMON_FUNCTION_NATS, RARE_FUNCTION_NATS = 1.5, 3.0
ODD_SIGN_NATS = 1.0  # for a sign that its exponent does not imply, as in |x|


@inner
def exponent_nats(exponent: float) -> float:
    """For a multiple of a half."""
    size = abs(exponent)
    if size == 0 or size == 1 or size == 2:
        return 0.6 * (size + 1) if size else 0.0
    return 0.5 * size + (1.5 if size % 1 == 0 else 2.55 if size < 1 else 3.0)


@inner
def _excess(exponent: float) -> float:
    """A huge power imitates an exponential, and should cost more than one."""
    return 0.5 * max(abs(exponent) - 3, 0.0)


@entry
def nest_nats(nest: np.ndarray, signed: int, term_nats: float, free_nats: float) -> float:
    """A term costs `term_nats` with its weight, and a free exponent `free_nats`."""
    nats = 0.0
    for node in nest:
        kind = node["kind"]
        if kind == TERM:
            nats += term_nats
            for variable in range(MAX_VARIABLES):
                exponent, is_odd = node["exponents"][variable], node["odd"] >> variable & 1
                if node["free"] >> variable & 1:
                    nats += free_nats + _excess(exponent)
                    continue
                nats += exponent_nats(exponent)
                if signed >> variable & 1 and is_odd != (exponent % 2 == 1):
                    nats += ODD_SIGN_NATS
            continue
        nats += free_nats + _excess(node["value"]) if node["free"] else exponent_nats(node["value"])
        if kind == BRACKET:  # it has one weight too many
            nats -= term_nats
        elif kind != ONE_PLUS:
            is_common = kind in (EXP, SIN, COS)
            nats += COMMON_FUNCTION_NATS if is_common else RARE_FUNCTION_NATS
    return nats
