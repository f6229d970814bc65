"""The nats that it takes to write a nest down, apart from its constants' digits."""

import numpy as np

from askfit.compiling import entry, inner
from askfit.engine.several.compiled import layout
from askfit.engine.several.compiled.layout import MOST_VARIABLES, TERM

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
            for variable in range(MOST_VARIABLES):
                exponent, is_odd = node["exponents"][variable], node["odd"] >> variable & 1
                if node["free"] >> variable & 1:
                    nats += free_nats + _excess(exponent)
                    continue
                nats += exponent_nats(exponent)
                if signed >> variable & 1 and is_odd != (exponent % 2 == 1):
                    nats += ODD_SIGN_NATS
            continue
        nats += free_nats + _excess(node["value"]) if node["free"] else exponent_nats(node["value"])
        if kind == layout.BRACKET:  # it has one weight too many
            nats -= term_nats
        elif kind != layout.ONE_PLUS:
            is_common = kind == layout.EXP or kind == layout.SIN or kind == layout.COS
            nats += COMMON_FUNCTION_NATS if is_common else RARE_FUNCTION_NATS
    return nats
