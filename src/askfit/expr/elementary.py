"""exp, log, sin and cos in plain arithmetic, which the compiler does on several points at once.

The C library's take one number a call, and would be most of a search's time. These are within two
units of the last place. Each reduces its argument to a short interval, and sums a series there.
"""

import math
from typing import Any

import numpy as np

from askfit.compiling import inner_fused

# Adding this rounds a float to a whole number, which then stands in its lowest bits.
ROUNDER = 1.5 * 2.0**52
FRACTION_BITS, BIAS = 52, 1023
# In parts whose products with a small whole number are exact.
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
PI_HIGH, PI_MIDDLE, PI_LOW = 3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21
LARGEST_ANGLE = 1e5  # beyond it, those parts of pi are not enough

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ROUNDER = int(np.float64(ROUNDER).view(np.int64))
# Coefficients, from the highest power down.
_EXP = tuple(1 / math.factorial(n) for n in range(13, 1, -1))
_ATANH = tuple(2 / n for n in range(21, 1, -2))
_SIN = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(21, 1, -2))


@inner_fused
def _bits(number: float) -> Any:
    return np.float64(number).view(np.int64)


@inner_fused
def _from_bits(bits: int) -> Any:
    return np.int64(bits).view(np.float64)


@inner_fused
def exp(u: float) -> float:
    """2**n * exp(r), with r within half of log(2)."""
    u = -746.0 if u < -746 else 710.0 if u > 710 else u
    shifted = u * (1 / math.log(2)) + ROUNDER
    r = u - (shifted - ROUNDER) * LN2_HIGH - (shifted - ROUNDER) * LN2_LOW
    series = 0.0
    for coefficient in _EXP:
        series = series * r + coefficient
    # 2**n comes in two halves, since it may be out of range where the result is not.
    both = _bits(shifted) - _ROUNDER + 2 * BIAS
    first = (both & 0xFFF) >> 1
    halves = _from_bits(first << FRACTION_BITS), _from_bits((both - first) << FRACTION_BITS)
    return (1 + (r + r * r * series)) * halves[0] * halves[1]


@inner_fused
def log(u: float) -> float:
    """n*log(2) + log(1 + f), with 1 + f within a factor of sqrt(2) of 1."""
    is_tiny = u < 1e-300
    bits = _bits(u * 2.0**100 if is_tiny else u)
    biased = (bits + (BIAS << FRACTION_BITS) - _ROOT_HALF) >> FRACTION_BITS & 0xFFF
    f = _from_bits(bits - ((biased - BIAS) << FRACTION_BITS)) - 1
    n = _from_bits(biased + _ROUNDER) - ROUNDER - (BIAS + 100.0 if is_tiny else BIAS)
    s, series = f / (2 + f), 0.0
    for coefficient in _ATANH:
        series = (series + coefficient) * (s * s)
    found = n * LN2_HIGH + (f - s * (f - series) + n * LN2_LOW)
    return found if 0 < u < np.inf else -np.inf if u == 0 else u if u > 0 else np.nan


@inner_fused
def wave(u: float, half_turns: float) -> float:
    """sin(u + half_turns*pi), for |u| up to LARGEST_ANGLE. So 0 gives sin, and 0.5 gives cos."""
    shifted = u * (1 / math.pi) + half_turns + ROUNDER
    turns = shifted - ROUNDER - half_turns
    r = u - turns * PI_HIGH - turns * PI_MIDDLE - turns * PI_LOW
    series = 0.0
    for coefficient in _SIN:
        series = (series + coefficient) * (r * r)
    sine = r + r * series
    sine = 1.0 if sine > 1 else -1.0 if sine < -1 else sine
    return -sine if _bits(shifted) & 1 else sine


@inner_fused
def asinh(u: float) -> float:
    """Near zero, the second term gives back what is lost in adding 1."""
    size = abs(u)
    excess = size + size * size / (1 + math.sqrt(1 + size * size))
    whole = 1 + excess if size < 1e150 else size
    found = log(whole) + ((excess - (whole - 1)) / whole if size < 1e150 else math.log(2))
    return -found if u < 0 else found
